"""PTO's `TPRINT`, and the printers of tilelang and PyPTO that build on it: a header, and rows of bare numbers."""

import math
import re
from typing import Any, NamedTuple

from dumpview.formats.log.printers.tensors import PrintedTensor, Result, shape_in
from dumpview.formats.log.values import MAX_FOREIGN_LINES
from dumpview.messages import Text

HEADER = (
    r"=== \[TPRINT [\w ]{1,40}\] Data Type: \w|=== \[dump_t(?:ile|ensor)\] dtype: \w"
    r"|=== DumpTensor \[desc=\d{1,18}\] GM tensor|\bTPRINT \d{1,9}x\d{1,9}\s*$"
)
_DESC = re.compile(r"=== DumpTensor \[desc=(?P<desc>\d{1,18})\] (?P<position>\w+) ")
_FLAG = re.compile(r"=== \[flag\] (?P<label>.{1,200}?) ===")
_FIELD = re.compile(
    r"(?P<key>[A-Za-z][A-Za-z ]{0,20})(?:: ?|=)(?P<value>\[ ?\d{1,9}(?:, ?\d{1,9}){0,31} ?\]|\w{1,18})", re.ASCII
)
_SHAPE_LINE = re.compile(r"\s*(?:Logical |Source )?Shape: \[")
_NO_VALUES = re.compile(r"[-|\s]*|\s*Batch \[[\d, ]*\]:\s*")
_NUMBER = re.compile(r"[-+]?(?:\d+(?:\.\d*)?(?:e[-+]?\d+)?|nan|inf)", re.ASCII | re.IGNORECASE)
_DETAILS = {"layout": "tile_layout", "tiletype": "tile_type"}
_WINDOW_DETAILS = {"source shape": "source_shape", "window offsets": "window_offsets"}


class Title(NamedTuple):
    """What a line before a tile says of it."""

    desc: int | None = None
    position: str | None = None
    label: str | None = None


def title_in(line: str) -> Title | None:
    if found := _DESC.search(line):
        return Title(desc=int(found["desc"]), position=found["position"])
    if found := _FLAG.search(line):
        return Title(label=found["label"])
    return None


class OpenTile:
    def __init__(self, origin: dict[str, Any], header: str, title: Title) -> None:
        self.done = False
        own = title_in(header) or title
        self._tensor = PrintedTensor(origin=origin, desc=own.desc, position=own.position, label=title.label)
        self._fields: dict[str, str] = {}
        self._shape: tuple[int, ...] = ()
        self._valid: tuple[int, ...] = ()
        self._size: int | None = None
        self._words: list[str] = []
        self._row_lengths: set[int] = set()
        self._foreign_lines = 0
        self._has_whole_rows = "TPRINT" in header  # the others may break their lines anywhere
        if header.startswith("TPRINT"):
            self._fields["shape"] = header
        self._take_fields(header)
        # A cube buffer is not given as the position, as that would suggest the order of its memory.
        if "GlobalTensor" in header or "[dump_tensor]" in header:
            self._tensor.position = "GM"
        elif self._fields.get("tiletype") == "Vec":
            self._tensor.position = "UB"

    def _take_fields(self, text: str) -> None:
        fields = self._fields
        fields.update((found["key"].lower(), found["value"]) for found in _FIELD.finditer(text))
        shape = fields.get("logical shape") or fields.get("requested shape") or fields.get("shape", "")
        self._shape = shape_in(shape)
        valid = shape_in(fields.get("valid shape") or fields.get("valid", ""))
        self._valid = tuple(map(min, valid, self._shape)) if len(valid) == len(self._shape) else self._shape
        if self._shape:
            self._size = min(math.prod(self._shape), 1 << 62)
        elif fields.get("dumpsize", "").isdigit():
            self._size = int(fields["dumpsize"])
        self.done = self._size == 0

    def take_line(self, line: str, ending: str) -> bool:
        """Whether the line is the tile's."""
        if not self._words and _SHAPE_LINE.match(line):
            self._take_fields(line)
            return True
        if line.strip() and _NO_VALUES.fullmatch(line):
            return True
        words = line.replace("|", " ").split()
        if not self._is_row(words):
            self._foreign_lines += 1
            self.done = self._foreign_lines > MAX_FOREIGN_LINES or self._has_only_valid_cells()
            return not words and not self.done
        self._row_lengths.add(len(words))
        self._words += words
        if not ending and _lacks_decimals(self._words):
            self._words.pop()  # the log ends inside this number
        self.done = len(self._words) == self._size
        return True

    def _is_row(self, words: list[str]) -> bool:
        if not words or self._size is None or not all(map(_NUMBER.fullmatch, words)):
            return False
        if len(self._words) + len(words) > self._size:
            return False
        if self._has_whole_rows:
            return len(words) in (self._row_lengths or {*self._shape[-1:], *self._valid[-1:]})
        return not self._foreign_lines or not self._row_lengths or len(words) in self._row_lengths

    def _has_only_valid_cells(self) -> bool:
        """Whether the printer left the padding out."""
        if self._valid == self._shape or len(self._words) != math.prod(self._valid):
            return False
        return self._row_lengths <= {self._valid[-1], len(self._words)} - {self._shape[-1]} or (
            self._valid[1:] == self._shape[1:]
        )

    def result(self) -> Result:
        tensor, fields = self._tensor, self._fields
        tensor.data_type = fields.get("data type") or fields.get("dtype")
        tensor.shape, tensor.size = self._shape or self._shape_of_rows(), self._size
        if self._has_only_valid_cells():
            tensor.shape, tensor.size = self._valid, len(self._words)
        elif self._valid != self._shape:
            tensor.details["valid_shape"] = self._valid
        tensor.details.update((name, fields[key]) for key, name in _DETAILS.items() if key in fields)
        tensor.details.update((name, shape_in(fields[key])) for key, name in _WINDOW_DETAILS.items() if key in fields)
        return tensor.with_values(",".join(self._words), Text("its shape is missing") if self._size is None else None)

    def _shape_of_rows(self) -> tuple[int, ...] | None:
        """tilelang's header gives only the number of dimensions."""
        if self._fields.get("dim") != "2" or len(self._row_lengths) != 1 or len(self._words) != self._size:
            return None
        (columns,) = self._row_lengths
        return len(self._words) // columns, columns


def _lacks_decimals(words: list[str]) -> bool:
    """Whether the last has fewer than all the others have."""
    others = {len(word.partition(".")[2]) for word in words[:-1] if word[-1].isdigit()}
    return len(others) == 1 and not words[-1][-1].isalpha() and len(words[-1].partition(".")[2]) < min(others)
