"""Turn message records into the text that C's printf would give."""

import math
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from dumpview.formats.device.framing import walk
from dumpview.formats.device.schemas import RECORD_ALIGNMENT, Cell, RecordHead
from dumpview.model.columns import Ints, group_rows, ints, rows_by_group, windows
from dumpview.model.dtypes import Array
from dumpview.numtext.rows import Rows
from dumpview.numtext.templates import Template

MAX_WIDTH = 1024  # of a field or a precision
_CONVERSION = re.compile(r"%(?:%|([-+ #0]{0,9})(\*|[1-9]\d*)?(?:\.(\*|\d*))?(hh|h|ll|l|z|j|t|L)?([diuoxXpcsfFeEgGaA]))")
_PLAIN = {"d": "%d", "i": "%d", "u": "%u", "x": "%x", "p": "0x%x", "f": "%f"}  # as a template spells them
_INTEGER_BYTES = {"hh": 1, "h": 2}


class Conversion(NamedTuple):
    written: str
    flags: str
    width: str
    precision: str | None
    size: str
    letter: str
    cell: int  # the first that it takes: `*` takes one too

    @property
    def is_plain(self) -> bool:
        return self.letter in _PLAIN and not self.flags and not self.width and self.precision is None


class _SameFormat(NamedTuple):
    rows: Ints
    format_string: bytes
    arguments: int


class Messages:
    """The texts of the messages whose argument tables lie at `starts`, and whose records end at `ends`.

    `doubles` is for a chip that can print them. On the others, the high half of a float's cell means nothing.
    """

    def __init__(self, data: bytes, starts: Ints, ends: Ints, *, doubles: bool = False) -> None:
        self._doubles = doubles
        self.lost: dict[int, str] = {}  # row: why it has no text
        self.doubts: dict[int, str] = {}
        self.swallowed: dict[int, int] = {}  # row: the bytes of other records that its wrong length takes in
        self._data, self._starts, self._ends = data, starts, ends
        self._cells = windows(data, Cell.size).view("<u8")
        self._string_room = 16 * (ends - starts)
        with np.errstate(invalid="ignore"):
            groups = list(self._by_format())
            parts = [self._fill_in(*group) for group in groups]
        self.texts: list[str] = parts[0] if parts else []
        if len(self.texts) < len(starts):
            texts = np.full(len(starts), "", object)
            for group, part in zip(groups, parts, strict=True):
                texts[group.rows] = part
            self.texts = texts.tolist()

    def _by_format(self) -> Iterator[_SameFormat]:
        data, starts, ends = self._data, self._starts, self._ends
        distance = windows(data, Cell.size)[starts].view("<i8")
        sound = (distance >= Cell.size) & (distance % Cell.size == 0) & (distance < ends - starts)
        for row in np.flatnonzero(~sound).tolist():
            self.lost[row] = "its format string lies outside the record"
        good = np.flatnonzero(sound)
        _, group = group_rows(distance[good], (ends - starts)[good])
        for some in rows_by_group(group):
            rows = good[some]
            at, arguments = starts[rows] + distance[rows], int(distance[rows[0]]) // Cell.size - 1
            first, terminator, _ = data[at[0] : ends[rows[0]]].partition(b"\0")
            if terminator and windows(data, len(first) + 1)[at].tobytes() == (first + terminator) * len(rows):
                yield _SameFormat(rows, first, arguments)
                continue
            alike: dict[bytes, list[int]] = {}
            for row, start, end in zip(rows.tolist(), at.tolist(), ends[rows].tolist(), strict=True):
                if (stop := data.find(0, start, end)) < 0:
                    self.lost[row] = "its format string has no end"
                else:
                    alike.setdefault(data[start:stop], []).append(row)
            for format_string, same in alike.items():
                yield _SameFormat(ints(same), format_string, arguments)

    def _fill_in(self, rows: Ints, format_string: bytes, arguments: int) -> list[str]:
        literals, conversions = _parse(format_string, arguments)
        self._look_past_strings(int(rows[0]), format_string, conversions)
        if all(conversion.is_plain for conversion in conversions) and (
            texts := self._plain(rows, literals, conversions)
        ):
            return texts
        template, columns = literals[0], []
        for conversion, literal in zip(conversions, literals[1:], strict=True):
            spec, column = self._column(rows, conversion)
            template += spec + literal
            columns.append(column)
        return [template % values for values in zip(*columns, strict=True)]

    def _plain(self, rows: Ints, literals: list[str], conversions: list[Conversion]) -> list[str] | None:
        """By the loop that fills in header lines, unless a NaN is among the arguments: there it would have no sign."""
        opening, fields = literals[0], []
        size = Cell.size * (1 + len(conversions))
        cells = windows(self._data, size)[self._starts[rows]].view("<u8").reshape(len(rows), -1)
        for conversion, literal in zip(conversions, literals[1:], strict=True):
            values = _arguments_as_read_by(cells[:, conversion.cell], conversion, doubles=self._doubles)
            if np.isnan(values).any():
                return None
            opening += _PLAIN[conversion.letter] + literal
            fields.append(values.astype(f"{values.dtype.kind}8").view(np.int64))
        template = Template(opening.encode(), closing=b"\0")  # which no format string holds
        text = b"".join(Rows.of([template], np.zeros_like(rows), start=0, count=0, fields=fields).blocks())
        return text[:-1].decode().split("\0")

    def _look_past_strings(self, row: int, format_string: bytes, conversions: Iterable[Conversion]) -> None:
        """Only padding should follow them. A wrong length sets a row apart, so one row can stand for its group."""
        start, end = int(self._starts[row]), int(self._ends[row])
        used = start + int(self._cells[start]) + len(format_string) + 1
        for cell in (start + Cell.size * one.cell for one in conversions if one.letter == "s"):
            used = max(used, self._data.find(0, min(cell + int(self._cells[cell]), end), end) + 1)
        at = used + (start - used) % RECORD_ALIGNMENT
        if end - at > RecordHead.size and not at % RECORD_ALIGNMENT:
            first = RecordHead.read(self._data, at)
            if first.tag and first.length and walk(self._data, at, end)[-1] == end:
                self.swallowed[row] = end - at

    def _column(self, rows: Ints, conversion: Conversion) -> tuple[str, list[Any]]:
        """A conversion of Python's and its argument for each row."""
        at = self._starts[rows] + Cell.size * conversion.cell
        sizes: list[Iterable[int | None]] = []
        for written in (conversion.width or "0", conversion.precision):
            if written == "*":
                sizes.append(self._cells[at].astype("i4").tolist())
                at = at + Cell.size
            else:
                sizes.append(repeat(None if written is None else int(written[:9] or 0), len(rows)))
        values = _arguments_as_read_by(self._cells[at], conversion, doubles=self._doubles)
        if _python_agrees(conversion, values):
            return conversion.written[: -1 - len(conversion.size)] + conversion.letter, values.tolist()
        cases = zip(rows.tolist(), at.tolist(), values.tolist(), *sizes, strict=True)
        return "%s", [self._convert(conversion, *case) for case in cases]

    def _convert(self, conversion: Conversion, row: int, at: int, value: Any, width: int, precision: int | None) -> str:
        if max(abs(width), precision or 0) > MAX_WIDTH:
            self.doubts[row] = f"{conversion.written[:24]} is wider than {MAX_WIDTH}, so it stays as written"
            return conversion.written
        flags = conversion.flags + "-" if width < 0 else conversion.flags
        precision = None if precision is None or precision < 0 else precision
        if conversion.letter not in "sc":
            return _format_number(value, conversion.letter, flags, abs(width), precision)
        text = bytes([value & 255]) if conversion.letter == "c" else self._string(row, at, value)
        if text is None:
            self.doubts[row] = f"the argument of {conversion.written} is no string, so it stays as written"
            return conversion.written
        text = text[:precision] if conversion.letter == "s" else text
        return _decode(text.ljust(abs(width)) if "-" in flags else text.rjust(abs(width)))

    def _string(self, row: int, at: int, distance: int) -> bytes | None:
        start, end = at + distance, int(self._ends[row])
        if not at < start < end or self._string_room[row] <= 0:
            return None
        stop = self._data.find(0, start, end)
        # Each string is stored once, so room runs out only if many cells point at the same long one.
        self._string_room[row] -= (end if stop < 0 else stop) - start
        return None if stop < 0 else self._data[start:stop]


def _decode(text: bytes) -> str:
    return text.decode("utf-8", "backslashreplace")


@lru_cache(maxsize=256)
def _parse(format_string: bytes, arguments: int) -> tuple[list[str], list[Conversion]]:
    """The conversions that get an argument, and the text around them, escaped for Python's `%`."""
    text = _decode(format_string)
    literals: list[list[str]] = [[]]
    conversions, cell, done = [], 1, 0
    for match in _CONVERSION.finditer(text):
        literals[-1].append(text[done : match.start()])
        done = match.end()
        needs = 1 + match[0].count("*")
        if match[0] == "%%" or cell + needs - 1 > arguments:
            literals[-1].append("%" if match[0] == "%%" else match[0])
            continue
        flags, width, precision, size, letter = match.groups()
        conversions.append(Conversion(match[0], flags, width or "", precision, size or "", letter, cell))
        literals.append([])
        cell += needs
    literals[-1].append(text[done:])
    return ["".join(parts).replace("%", "%%") for parts in literals], conversions


def _arguments_as_read_by(cells: Array, conversion: Conversion, *, doubles: bool) -> Array:
    if conversion.letter in "fFeEgGaA":
        floats = cells.astype("<u4").view("<f4")
        return np.where(cells >> 32 != 0, cells.view("<f8"), floats) if doubles else floats
    size = _INTEGER_BYTES.get(conversion.size, 8) if conversion.letter not in "ps" else 8
    return cells.astype(f"{'i' if conversion.letter in 'di' else 'u'}{size}")


def _python_agrees(conversion: Conversion, values: Array) -> bool:
    """Whether Python's `%` gives C's result for all these values."""
    if "*" in conversion.written or max(len(conversion.width), len(conversion.precision or "")) > 3:
        return False
    if conversion.letter in "fFeEgG":
        return bool(np.isfinite(values).all())
    plain_flags = conversion.letter in "di" or not conversion.flags.strip("-0")
    return conversion.letter in "diuoxX" and conversion.precision is None and plain_flags


def _sign(value: float, flags: str) -> str:
    if math.copysign(1, value) < 0:
        return "-"
    if "+" in flags:
        return "+"
    return " " if " " in flags else ""


def _format_number(value: Any, letter: str, flags: str, width: int, precision: int | None) -> str:
    sign = _sign(value, flags)
    zero_fill = "0" in flags
    if isinstance(value, float):
        prefix, digits = _float_digits(abs(value), letter.lower(), "#" in flags, precision)
        zero_fill &= math.isfinite(value)
    else:
        prefix, digits = _integer_digits(abs(value), letter.lower(), "#" in flags, precision)
        sign = sign if letter in "di" else ""
        zero_fill &= precision is None
    if zero_fill and "-" not in flags:
        digits = digits.rjust(width - len(sign + prefix), "0")
    text = sign + (prefix + digits).upper() if letter.isupper() else sign + prefix + digits
    return text.ljust(width) if "-" in flags else text.rjust(width)


def _integer_digits(size: int, letter: str, alternate: bool, precision: int | None) -> tuple[str, str]:
    digits = format(size, {"o": "o", "x": "x", "p": "x"}.get(letter, "d"))
    if precision is not None:
        digits = digits.lstrip("0").rjust(precision, "0")
    if letter == "o" and alternate and not digits.startswith("0"):
        digits = "0" + digits
    return "0x" if letter == "p" or (letter == "x" and alternate and size) else "", digits


def _float_digits(size: float, letter: str, alternate: bool, precision: int | None) -> tuple[str, str]:
    if not math.isfinite(size):
        return "", str(size)
    if letter != "a":
        flag = "#" if alternate else ""
        return "", f"%{flag}.{6 if precision is None else precision}{letter}" % size
    digits, exponent = size.hex()[2:].split("p")
    whole, fraction = digits.split(".")
    if precision is None:
        fraction = fraction.rstrip("0")
    elif precision < len(fraction):
        rounded = round(int(whole + fraction, 16) / 16 ** (len(fraction) - precision))
        digits = f"{rounded:0{precision + 1}x}"
        whole, fraction = digits[0], digits[1:]
    fraction = fraction.ljust(precision or 0, "0")
    point = "." if fraction or alternate else ""
    return "0x", f"{whole}{point}{fraction}p{exponent}"
