"""Gather one tensor from the lines after its header, passing over what others printed in between."""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from dumpview.formats.log.process import ProcessState
from dumpview.formats.log.values import (
    MAX_FOREIGN_LINES,
    MAX_RANK,
    Values,
    all_fixed,
    damaged_values,
    read_values,
    wrong_count,
)
from dumpview.io.text import LONG_LINE, MAX_LINE
from dumpview.messages import COLON, Text
from dumpview.model import dtypes
from dumpview.model.names import checkpoint_name
from dumpview.model.records import Details, Notice, Tensor
from dumpview.model.rounding import with_decimals

_KEYS = "desc|addr|data_type|position|dump_size|label|format|argument|valid_shape|decimals"
FIELDS = re.compile(rf"(?:[\s,]{{0,9}}(?:{_KEYS}) ?= ?[^\s,\[]{{0,200}}){{1,9}},?")
_FIELD = re.compile(rf"({_KEYS}) ?= ?([^\s,\[]*)")
_SIZES = re.compile(r"[0-9]{1,18}(?:x[0-9]{1,18}){0,31}")
_NUMBERS = {
    "decimals": (re.compile("[0-5]"), 10),
    "desc": (re.compile(r"[0-9]{1,18}"), 10),
    "addr": (re.compile(r"(0[xX])?[0-9a-fA-F]{1,15}"), 16),
    "dump_size": (re.compile(r"[0-9]{1,18}"), 10),
}
_SHAPE_NOTICE = re.compile(
    rf"\s*shape is \[((?:\d{{1,20}}, ?){{0,{MAX_RANK}}}\d{{1,20}})\], dumpSize is (\d{{1,18}})[^.\[]*\.?"
)
_WORD = r"(?:[-+]?(?:[0-9][0-9a-fx]*\.?[0-9]*(?:e[-+]?[0-9]+)?|nan|inf)|-|\.\.\.|…)"
_STARTS_LIKE_VALUES = re.compile(rf"[\s\[]{{0,99}}(?:{_WORD}\s*[,\]]|\]|\.\.\.|…)")
_VALUE_CHARACTERS = re.compile(r"[-+0-9a-fxin.,\[\] \t…]*")
_BRACKET = re.compile(r"[\[\]]")
_FIRST_LINE, _LATER_LINES = 31, 30  # values on them, when there is no shape


def parse_fields(text: str) -> dict[str, Any] | None:
    """None if this is no header of the runtime's, but say the format string in someone's source."""
    fields: dict[str, Any] = {key: value.removesuffix(".") for key, value in _FIELD.findall(text)}
    if "%" in text or "{" in text:
        return None
    for key, (pattern, base) in _NUMBERS.items():
        fields[key] = int(fields[key], base) if pattern.fullmatch(fields.get(key, "")) else None
    return fields


def _details(fields: dict[str, Any]) -> Details:
    """These, and `decimals`, stand only in our own text."""
    details: dict[str, Any] = {key: fields[key] for key in ("format", "argument") if key in fields}
    if "valid_shape" in fields and _SIZES.fullmatch(fields["valid_shape"]):
        details["valid_shape"] = tuple(map(int, fields["valid_shape"].split("x")))
    return tuple(details.items())


def starts_values(text: str) -> bool:
    bracketed_or_too_large = text.lstrip().startswith("[") or text.endswith("...")
    return bool((bracketed_or_too_large and _STARTS_LIKE_VALUES.match(text)) or _SHAPE_NOTICE.match(text))


class OpenTensor:
    def __init__(self, origin: dict[str, Any], fields: dict[str, Any]) -> None:
        self.done = False
        self.pieces: list[str] = []
        self._origin, self._fields = origin, fields
        self._shape: tuple[int, ...] | None = None
        self._depth = self._size = self._foreign_lines = 0
        self._nested = False
        self._read_early: list[Values] = []  # from a long line, whose text has made room for them
        self._more_digits = ""  # a line after the header that may be the rest of its `dump_size`
        self._undisturbed_pieces: int | None = None  # how many pieces came before the first line of another's
        self._first_attempt: list[str] | None = None  # an array right after the header that may be the host's

    def take_line(self, text: str) -> str | None:
        if not self.pieces:
            text = self._take_preamble(text)
        if not text or text.isspace():
            return ""
        part = _VALUE_CHARACTERS.match(text)[0]  # type: ignore[index]
        fits = self._can_continue if self.pieces else self._can_open
        if not fits(part, fills_line=len(part) == len(text)):
            self._foreign_lines += 1
            if self._undisturbed_pieces is None:
                self._undisturbed_pieces = len(self.pieces)
            self.done = self._foreign_lines > MAX_FOREIGN_LINES or self._first_attempt is not None
            return None
        taken = self.append(part)
        self.done |= len(part) < len(text) or (self._depth <= 0 and part.rstrip().endswith(("...", "…")))
        if self.done and len(self.pieces) == 1 and self._first_attempt is None and not self._is_convincing():
            # A host array can slip in right after the header; see whether the next line does better.
            self._first_attempt, self.pieces = self.pieces, []
            self._depth, self.done = 0, False
        if not self.done and len(part) > LONG_LINE // 2:
            self._read_so_far()
        return text[taken:]

    def _read_so_far(self) -> None:
        """Only the last value stays as text, for the next piece to go on from."""
        name, text = self._data_type_name(), "".join(self.pieces).strip()
        if name not in dtypes.KNOWN or self._nested or self._foreign_lines or self._first_attempt:
            return
        before, _, last = text.removesuffix(",").rpartition(",")
        values = read_values(before + "]", dtypes.named(name), self._fields["dump_size"] is not None)
        if text.startswith("[") and text.endswith(",") and not values.damage:
            self._read_early.append(values)
            self.pieces = [f"[{last.strip()},"]

    def append(self, part: str) -> int:
        """Add value text up to the closing bracket, unchecked. Returns how much that was."""
        if not self.pieces:
            self._nested = part.replace(" ", "").startswith("[[")
        for bracket in _BRACKET.finditer(part):
            self._depth += 1 if bracket[0] == "[" else -1
            if self._depth <= 0:
                part, self.done = part[: bracket.end()], True
                break
        self.pieces.append(part)
        self._size += len(part)
        self.done |= self._size > MAX_LINE
        return len(part)

    def _take_preamble(self, text: str) -> str:
        if not self._foreign_lines and text.isascii() and text.isdigit() and len(text) < 10:
            self._more_digits = text
        if (more := FIELDS.match(text)) and (fields := parse_fields(more[0])):  # a header broken over lines
            self._fields.update({key: value for key, value in fields.items() if value is not None})
            text = text[more.end() :]
        if notice := _SHAPE_NOTICE.match(text):
            self._shape = tuple(map(int, notice[1].split(",")))
            self._fields["dump_size"] = int(notice[2])
            text = text[notice.end() :]
        return text

    def _can_open(self, part: str, fills_line: bool) -> bool:
        if not _STARTS_LIKE_VALUES.match(part):
            return False
        bare = part.strip()
        follows_header = not self._foreign_lines and self._first_attempt is None
        if not bare.startswith("["):  # only a tensor that is too large prints without brackets
            return fills_line and follows_header and " " not in bare
        return follows_header or self._printed_as_its_type(bare)

    def _can_continue(self, part: str, fills_line: bool) -> bool:
        bare = part.strip()
        if not self.pieces[-1].rstrip().endswith(","):  # a terminal wrapped the line, maybe inside a number
            return not self._foreign_lines and ("," in bare or "]" in bare or (fills_line and bare in ("...", "…")))
        if not _STARTS_LIKE_VALUES.match(part):
            return False
        if bare.startswith("["):
            return self._can_be_row(bare) and self._is_like_first_line(bare)
        beyond_doubt = fills_line and not self._foreign_lines and "]" not in bare
        return beyond_doubt or self._is_like_first_line(bare)

    def _can_be_row(self, text: str) -> bool:
        # An array on its own has no comma at its end to continue ours.
        stands_alone = text.endswith("]") and text.count("]") - text.count("[") < self._depth
        return self._nested and not stands_alone

    def _is_like_first_line(self, part: str) -> bool:
        first = self.pieces[0].rpartition(",")[0]
        # The last word can be cut or followed by a remark.
        sample = part.partition("]")[0] if "]" in part else part.rpartition(",")[0]
        return (
            self._data_type_name() not in dtypes.KNOWN or not all_fixed(first) or all_fixed(sample.replace("...", ""))
        )

    def _data_type_name(self) -> str:
        return dtypes.canonical_name(self._fields.get("data_type", ""))

    def _printed_as_its_type(self, part: str) -> bool:
        if dtypes.named(self._data_type_name()).kind != "float":
            return "." not in part
        return self._fields["dump_size"] is None or all_fixed(part if "]" in part else part.rpartition(",")[0])

    def _is_convincing(self) -> bool:
        size, text = self._fields["dump_size"], self.pieces[0]
        if self._shape or not text.endswith("]") or "..." in text:
            return True
        return self._printed_as_its_type(text) and size in (None, text.count(",") + 1)

    def close(self, state: ProcessState) -> None:
        """Emit the tensor as far as it came, and what was wrong with it."""
        name, type_guess = self._data_type_name(), None
        pieces = self.pieces or self._first_attempt or []
        values = self._read(pieces, name)
        if self._more_digits and f"{self._fields['dump_size']}{self._more_digits}" == str(len(values.raw)):
            self._fields["dump_size"] = len(values.raw)
        if self._first_attempt and self.pieces and self._damage(values):
            values = self._read(self._first_attempt, name)
        if name not in dtypes.KNOWN and (not name or values.has_wrong_value):
            guess = "float64" if re.search("[.n]", "".join(pieces)) else "int64"
            template = (
                "its data type {data_type} is unknown, so its values are read as {guess}"
                if name
                else "its data type is missing, so its values are read as {guess}"
            )
            type_guess = Text(template, data_type=name, guess=guess)
            name, values = guess, self._read(pieces, guess)
        damage = self._damage(values)
        if damage and self._undisturbed_pieces is not None and self._first_attempt is None:
            values = self._read(self.pieces[: self._undisturbed_pieces], name)  # what came later may not be its own
            damage = Text("{damage}, with other output in between", damage=damage)
        tensor = self._tensor(name, values, damage)
        state.emit([tensor, *self._notices(tensor, damage, type_guess)])

    def _read(self, pieces: list[str], name: str) -> Values:
        values = read_values("".join(pieces).strip(), dtypes.named(name), self._fields["dump_size"] is not None)
        if not self._read_early:
            return values
        raw = np.concatenate([part.raw for part in (*self._read_early, values)])
        return self._read_early[0]._replace(raw=raw, shape=raw.shape if values.shape else None, damage=values.damage)

    def _damage(self, values: Values) -> str | None:
        size, count = self._fields["dump_size"], len(values.raw)
        printed = min(size, math.prod(self._shape)) if self._shape else size
        if not self.pieces and not self._first_attempt:
            return None if printed == 0 else Text("no values follow the header")
        if values.damage or printed is not None:
            return values.damage or (None if count in (printed, size) else wrong_count(count))
        lines = [piece.count(",") for piece in self.pieces[:-1]]
        usual = [_LATER_LINES if index else _FIRST_LINE for index in range(len(lines))]
        is_unusual = self._foreign_lines and not self._nested and lines != usual
        return Text("their lines are of unusual length") if is_unusual else None

    def _tensor(self, data_type: str, values: Values, damage: str | None) -> Tensor:
        fields, size = self._fields, self._fields["dump_size"]
        raw = values.raw if size is None else values.raw[:size]
        return Tensor(
            **self._origin,
            desc=fields["desc"],
            label=fields.get("label"),
            addr=fields["addr"],
            data_type=data_type,
            position=fields.get("position") or None,
            dump_size=len(raw) if size is None else size,
            shape=self._shape or (None if damage else values.shape),
            rounding=values.rounding if fields["decimals"] is None else with_decimals(fields["decimals"]),
            complete=not damage and size in (None, len(raw)),
            details=_details(fields),
            _raw=raw,
        )

    def _notices(self, tensor: Tensor, damage: str | None, type_guess: str | None) -> Iterator[Notice]:
        if tensor.complete and not type_guess:
            return
        name = checkpoint_name(tensor.desc, None)
        size, count = self._fields["dump_size"], len(tensor._raw)
        if damage:
            yield Notice(**self._origin, type="problem", message=damaged_values(name, damage, count, size))
        elif not tensor.complete:
            template = "the runtime printed only {count} of {size} values of {name}, because its shape holds no more"
            message = Text(template, count=count, size=size, name=name)
            yield Notice(**self._origin, type="warning", message=message)
        if type_guess:
            yield Notice(**self._origin, type="warning", message=name + COLON + type_guess)
