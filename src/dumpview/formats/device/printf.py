"""Turn message records into the text that C's printf would give."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from dumpview.formats.device.framing import heads_at, walk
from dumpview.formats.device.schemas import RECORD_ALIGNMENT, Cell, RecordHead
from dumpview.model.batch import EncodedTexts
from dumpview.model.columns import Ints, group_rows, ints, rows_by_group
from dumpview.model.dtypes import Array
from dumpview.numtext import loops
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
    cells: range  # those of the argument table that it takes: one for each `*`, and then its value's

    @property
    def is_plain(self) -> bool:
        return self.letter in _PLAIN and not self.flags and not self.width and self.precision is None


class Messages:
    """The texts of the messages whose argument tables lie at `starts`, and whose records end at `ends`.

    `doubles` is for a chip that can print them. On the others, the high half of a float's cell means nothing.
    """

    def __init__(self, data: bytes, starts: Ints, ends: Ints, *, doubles: bool = False) -> None:
        self.lost: dict[int, str] = {}  # row: why it has no text
        self.doubts: dict[int, str] = {}
        self._data, self._starts, self._ends, self._doubles = data, starts, ends, doubles
        self._cells = np.frombuffer(data, "<i8", len(data) // Cell.size)
        self._strings_end = ends.copy()
        self._string_room = 16 * (ends - starts)
        self.texts = EncodedTexts(b"", np.zeros_like(starts), np.zeros_like(starts))
        parts, size = [], 0
        for rows, literals, conversions in self._by_format():
            with np.errstate(invalid="ignore"):
                text, text_ends = self._fill_in(rows, literals, conversions).whole()
            self.texts.size[rows] = sizes = np.diff(text_ends, prepend=0)
            self.texts.start[rows] = size + text_ends - sizes
            parts.append(text)
            size += len(text)
        self.texts.data = b"".join(parts)

    def swallowed(self) -> Iterator[tuple[int, int]]:
        """Each row that has other records in place of the padding after its strings, and the size of those."""
        starts = (self._strings_end + RECORD_ALIGNMENT - 1) & -RECORD_ALIGNMENT
        rows = np.flatnonzero(self._ends - starts > RecordHead.size)
        heads = heads_at(self._data, starts[rows])
        for row in rows[(heads["tag"] != 0) & (heads["length"] != 0) & (heads["length"] < len(self._data))].tolist():
            start, end = int(starts[row]), int(self._ends[row])
            if walk(self._data, start, end)[-1] == end:
                yield row, end - start

    def _by_format(self) -> Iterator[tuple[Ints | slice, list[str], list[Conversion]]]:
        distance = self._cells.take(self._starts // Cell.size)
        starts = self._starts + distance
        sound = (distance >= Cell.size) & (distance & Cell.size - 1 == 0) & (distance < self._ends - self._starts)
        format_strings, which = self._strings_at(np.where(sound, starts, -1), self._ends)
        for row in np.flatnonzero(which < 0).tolist():
            self.lost[row] = "its format string " + ("has no end" if sound[row] else "lies outside the record")
        for alike in rows_by_group(group_rows(which, distance)[1]):
            if (index := which[alike[0]]) >= 0:
                rows = slice(None) if len(alike) == len(which) else alike
                self._strings_end[rows] = starts[rows] + (len(format_strings[index]) + 1)
                yield rows, *_parse(format_strings[index], int(distance[alike[0]]) // Cell.size - 1)

    def _strings_at(self, starts: Ints, ends: Ints) -> tuple[list[bytes], Ints]:
        strings, which = loops.find_strings(self._data, starts, ends)
        return strings, np.frombuffer(which, np.int64)

    def _fill_in(self, rows: Ints | slice, literals: list[str], conversions: list[Conversion]) -> Rows:
        """A conversion that a template lacks is worked out here, and goes into the template as a word."""
        tables = self._starts[rows] // Cell.size
        opening, fields = literals[0], []
        words: list[bytes] = []
        for conversion, literal in zip(conversions, literals[1:], strict=True):
            *stars, cells = (self._cells.take(tables + cell) for cell in conversion.cells)
            values = _arguments_as_read_by(cells.view("<u8"), conversion, doubles=self._doubles)
            if conversion.is_plain:
                opening += _PLAIN[conversion.letter] + literal
                fields.append(values.astype(f"{values.dtype.kind}8", copy=False).view(np.int64))
            else:
                own, which = self._words(np.arange(len(self._starts))[rows], conversion, stars, values)
                opening += "%s" + literal
                fields.append(len(words) + which)
                words += own
        template = Template(opening.encode(), words=tuple(words))
        return Rows.of([template], np.zeros_like(tables), start=0, count=0, fields=fields)

    def _words(self, rows: Ints, conversion: Conversion, stars: list[Ints], values: Array) -> tuple[list[bytes], Ints]:
        """The texts that the conversion gives, and which of them each row has."""
        if _python_agrees(conversion, values):
            spec = (conversion.written[: -1 - len(conversion.size)] + conversion.letter).encode()
            return [spec % value for value in values.tolist()], np.arange(len(rows))
        if conversion.letter == "s":
            strings, values = self._string_arguments(rows, Cell.size * conversion.cells[-1], values.view(np.int64))
        firsts, which = group_rows(values.view(f"u{values.itemsize}"), *stars)
        arguments = values[firsts].tolist()
        if conversion.letter == "s":
            arguments = [strings[index] if index >= 0 else None for index in arguments]
        sizes = [star[firsts].astype("i4").tolist() for star in stars]
        cases = zip(rows[firsts].tolist(), arguments, *sizes, strict=True)
        return [self._convert(conversion, *case).encode() for case in cases], which

    def _string_arguments(self, rows: Ints, cell_at: int, distance: Ints) -> tuple[list[bytes], Ints]:
        """The distinct strings, and the index of each row's, or -1. A distance counts from its cell."""
        starts, ends = self._starts[rows] + cell_at + distance, self._ends[rows]
        usable = (distance > 0) & (starts > 0) & (starts < ends) & (self._string_room[rows] > 0)
        strings, which = self._strings_at(np.where(usable, starts, -1), ends)
        stops = np.where(which >= 0, starts + ints([*map(len, strings), 0])[which], ends)
        # Each string is stored once, so room runs out only if many cells point at the same long one.
        self._string_room[rows] -= np.where(usable, stops - starts, 0)
        self._strings_end[rows] = np.maximum(self._strings_end[rows], np.where(which >= 0, stops + 1, 0))
        return strings, which

    def _convert(self, conversion: Conversion, row: int, value: Any, *stars: int) -> str:
        width = stars[0] if conversion.width == "*" else int(conversion.width[:9] or 0)
        precision = None
        if conversion.precision is not None:
            precision = stars[-1] if conversion.precision == "*" else int(conversion.precision[:9] or 0)
        if max(abs(width), precision or 0) > MAX_WIDTH:
            self.doubts[row] = f"{conversion.written[:24]} is wider than {MAX_WIDTH}, so it stays as written"
            return conversion.written
        if value is None:
            self.doubts[row] = f"the argument of {conversion.written} is no string, so it stays as written"
            return conversion.written
        flags = conversion.flags + "-" if width < 0 else conversion.flags
        precision = None if precision is None or precision < 0 else precision
        if conversion.letter not in "sc":
            return _format_number(value, conversion.letter, flags, abs(width), precision)
        text = bytes([value & 255]) if conversion.letter == "c" else value[:precision]
        return _decode(text.ljust(abs(width)) if "-" in flags else text.rjust(abs(width)))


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
        cells = range(cell, cell + needs)
        conversions.append(Conversion(match[0], flags, width or "", precision, size or "", letter, cells))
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
