"""Gather one tensor from the lines after its header, passing over what others printed in between."""

import math
import re
from typing import Any

from dumpview.formats.log.values import MAX_RANK, Values, all_fixed, read_values
from dumpview.io.text import MAX_LINE
from dumpview.model import dtypes
from dumpview.model.records import Notice, Record, Tensor

KEYS = "desc|addr|data_type|position|dump_size|label|format"
FIELDS = re.compile(rf"(?:[\s,]{{0,9}}(?:{KEYS}) ?= ?[^\s,\[]{{0,200}}){{1,9}},?")
_FIELD = re.compile(rf"({KEYS}) ?= ?([^\s,\[]*)")
_NUMBERS = {"desc": (r"[0-9]{1,18}", 10), "addr": (r"(0[xX])?[0-9a-fA-F]{1,15}", 16), "dump_size": (r"[0-9]{1,18}", 10)}
_SHAPE_NOTICE = re.compile(
    rf"\s*shape is \[((?:\d{{1,20}}, ?){{0,{MAX_RANK}}}\d{{1,20}})\], dumpSize is (\d{{1,18}})[^.\[]*\.?"
)
_WORD = r"(?:[-+]?(?:[0-9][0-9a-fx]*\.?[0-9]*(?:e[-+]?[0-9]+)?|nan|inf)|-|\.\.\.|…)"
_STARTS_LIKE_VALUES = re.compile(rf"[\s\[]{{0,99}}(?:{_WORD}\s*[,\]]|\]|\.\.\.|…)")
_VALUE_CHARACTERS = re.compile(r"[-+0-9a-fxin.,\[\] \t…]*")
_BRACKET = re.compile(r"[\[\]]")
_PATIENCE = 200  # lines of others, after which the rest of the values is not going to come
_FIRST_LINE, _LATER_LINES = 31, 30  # values on them, when there is no shape


def parse_fields(text: str) -> dict[str, Any] | None:
    """None if this is no header of the runtime's, but say the format string in someone's source."""
    fields: dict[str, Any] = {key: value.removesuffix(".") for key, value in _FIELD.findall(text)}
    if "%" in text or "{" in text:
        return None
    for key, (pattern, base) in _NUMBERS.items():
        fields[key] = int(fields[key], base) if re.fullmatch(pattern, fields.get(key, "")) else None
    return fields


def starts_values(text: str) -> bool:
    bracketed_or_too_large = text.lstrip().startswith("[") or text.endswith("...")
    return bool((bracketed_or_too_large and _STARTS_LIKE_VALUES.match(text)) or _SHAPE_NOTICE.match(text))


class OpenTensor:
    def __init__(self, origin: dict[str, Any], fields: dict[str, Any]) -> None:
        self.done = False
        self.pieces: list[str] = []
        self._origin, self._fields = origin, fields
        self._shape: tuple[int, ...] | None = None
        self._depth = self._size = self._strangers = 0
        self._nested = False
        self._undisturbed: int | None = None  # how many pieces came before the first line of another's
        self._stand_in: list[str] | None = None

    def offer(self, text: str) -> str | None:
        """Take what belongs to the tensor and return the rest, or None if the text is someone else's."""
        if not self.pieces:
            text = self._take_preamble(text)
        if not text or text.isspace():
            return ""
        run = _VALUE_CHARACTERS.match(text)[0]  # type: ignore[index]
        if not self._fits(run, whole=len(run) == len(text)):
            self._strangers += 1
            self._undisturbed = len(self.pieces) if self._undisturbed is None else self._undisturbed
            self.done = self._strangers > _PATIENCE or self._stand_in is not None
            return None
        taken = self.append(run)
        self.done |= len(run) < len(text) or (self._depth <= 0 and run.rstrip().endswith(("...", "…")))
        if self.done and len(self.pieces) == 1 and self._stand_in is None and not self._convincing():
            # A host array can slip in right after the header; see whether the next line does better.
            self._stand_in, self.pieces, self._depth, self.done = self.pieces, [], 0, False
        return text[taken:]

    def append(self, run: str) -> int:
        """Add value text up to the closing bracket, unchecked. Returns how much that was."""
        if not self.pieces:
            self._nested = run.replace(" ", "").startswith("[[")
        for bracket in _BRACKET.finditer(run):
            self._depth += 1 if bracket[0] == "[" else -1
            if self._depth <= 0:
                run, self.done = run[: bracket.end()], True
                break
        self.pieces.append(run)
        self._size += len(run)
        self.done |= self._size > MAX_LINE
        return len(run)

    def _take_preamble(self, text: str) -> str:
        if (more := FIELDS.match(text)) and (fields := parse_fields(more[0])):  # a header broken over lines
            self._fields.update({key: value for key, value in fields.items() if value is not None})
            text = text[more.end() :]
        if notice := _SHAPE_NOTICE.match(text):
            self._shape = tuple(map(int, notice[1].split(",")))
            self._fields["dump_size"] = int(notice[2])
            text = text[notice.end() :]
        return text

    def _fits(self, run: str, whole: bool) -> bool:
        bare = run.strip()
        if not self.pieces:
            if not _STARTS_LIKE_VALUES.match(run):
                return False
            if not bare.startswith("["):  # only a tensor that is too large prints without brackets
                return whole and not self._strangers and self._stand_in is None and " " not in bare
            return (not self._strangers and self._stand_in is None) or self._spelled_right(bare)
        last = self.pieces[-1].rstrip()
        if not last.endswith(","):  # a terminal wrapped the line, maybe inside a number
            return not self._strangers and ("," in bare or "]" in bare or (whole and bare in ("...", "…")))
        if not _STARTS_LIKE_VALUES.match(run):
            return False
        if bare.startswith("[") and not self._nested:
            return False
        if bare.startswith("[") and bare.endswith("]") and bare.count("]") - bare.count("[") < self._depth:
            return False  # an array on its own, with no comma to continue ours
        return not (bare.startswith("[") or self._strangers or not whole or "]" in bare) or self._like_the_first(bare)

    def _like_the_first(self, run: str) -> bool:
        first = self.pieces[0].rpartition(",")[0]
        # The last word can be cut or followed by a remark.
        sample = run.partition("]")[0] if "]" in run else run.rpartition(",")[0]
        return (
            self._data_type_name() not in dtypes.KNOWN or not all_fixed(first) or all_fixed(sample.replace("...", ""))
        )

    def _data_type_name(self) -> str:
        return dtypes.canonical_name(self._fields.get("data_type", ""))

    def _spelled_right(self, run: str) -> bool:
        if dtypes.named(self._data_type_name()).kind != "float":
            return "." not in run
        return self._fields["dump_size"] is None or all_fixed(run if "]" in run else run.rpartition(",")[0])

    def _convincing(self) -> bool:
        size, text = self._fields["dump_size"], self.pieces[0]
        if self._shape or not text.endswith("]") or "..." in text:
            return True
        return self._spelled_right(text) and size in (None, text.count(",") + 1)

    def finish(self) -> list[Record]:
        """The tensor as far as it came, and what was wrong with it."""
        name, doubt = self._data_type_name(), None
        values = self._read(self.pieces or self._stand_in or [], name)
        if self._stand_in and self.pieces and self._flaw(values):
            values = self._read(self._stand_in, name)
        if name not in dtypes.KNOWN and (not name or "is no bytes" in (values.flaw or "")):
            guess = "float64" if re.search("[.n]", "".join(self.pieces or self._stand_in or [])) else "int64"
            doubt = f"its data type is {name or 'missing'}, so its values are read as {guess}"
            name, values = guess, self._read(self.pieces or self._stand_in or [], guess)
        flaw = self._flaw(values)
        if flaw and self._undisturbed is not None and self._stand_in is None:
            values = self._read(self.pieces[: self._undisturbed], name)  # what came later may not be its own
            flaw += ", with other output in between"
        return finished(self._origin, {**self._fields, "data_type": name}, values, self._shape, flaw, doubt)

    def _read(self, pieces: list[str], name: str) -> Values:
        return read_values("".join(pieces).strip(), dtypes.named(name), self._fields["dump_size"] is not None)

    def _flaw(self, values: Values) -> str | None:
        size, count = self._fields["dump_size"], len(values.raw)
        printed = min(size, math.prod(self._shape)) if self._shape else size
        if not self.pieces and not self._stand_in:
            return None if printed == 0 else "none follow the header"
        if values.flaw or printed is not None:
            return values.flaw or (None if count in (printed, size) else f"there are {count}")
        lines = [piece.count(",") for piece in self.pieces[:-1]]
        usual = [_FIRST_LINE, *[_LATER_LINES] * len(lines)][: len(lines)]
        return "their lines are of unusual length" if self._strangers and not self._nested and lines != usual else None


def finished(
    origin: dict[str, Any],
    fields: dict[str, Any],
    values: Values,
    shape: tuple[int, ...] | None = None,
    flaw: str | None = None,
    doubt: str | None = None,
) -> list[Record]:
    size = fields["dump_size"]
    raw = values.raw if size is None else values.raw[:size]
    tensor = Tensor(
        **origin,
        desc=fields["desc"],
        label=fields.get("label"),
        addr=fields["addr"],
        data_type=fields["data_type"],
        position=fields.get("position") or None,
        dump_size=len(raw) if size is None else size,
        shape=shape or (None if flaw else values.shape),
        rounding=values.rounding,
        complete=not flaw and size in (None, len(raw)),
        details=(("format", fields["format"]),) if "format" in fields else (),
        _raw=raw,
    )
    records: list[Record] = [tensor]
    if tensor.complete and not doubt:
        return records
    name = "a tensor" if tensor.desc is None else f"the tensor with desc {tensor.desc}"
    kept = f"{len(raw)}" if size is None else f"{len(raw)} of {size}"
    if flaw:
        records.append(
            Notice(**origin, type="problem", message=f"the values of {name} are not whole: {flaw}; {kept} are kept")
        )
    elif not tensor.complete:
        message = f"the runtime printed only {kept} values of {name}, as many as its shape holds"
        records.append(Notice(**origin, type="warning", message=message))
    if doubt:
        records.append(Notice(**origin, type="warning", message=f"{name}: {doubt}"))
    return records
