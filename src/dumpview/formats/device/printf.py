"""Turn message records into the text that C's printf would give."""

import math
import re
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from dumpview.formats.device.framing import heads_at, walk, words_at
from dumpview.formats.device.schemas import RECORD_ALIGNMENT, Cell, RecordHead
from dumpview.messages import Text
from dumpview.model.batch import EncodedTexts, MessageRows
from dumpview.model.columns import Ints, group_rows, ints, rows_by_group
from dumpview.model.dtypes import Array
from dumpview.model.records import Message
from dumpview.numtext import loops
from dumpview.numtext.rows import Rows
from dumpview.numtext.templates import SKIP, Template

MAX_WIDTH = 1024  # of a field or a precision
_CONVERSION = re.compile(
    r"%(?:%|([-+ #0]{0,9})(\*|[1-9]\d*)?(?:\.(\*|\d*))?(hh|h|ll|l|z|j|t|L)?([diuoxXpcsfFeEgGaA]))", re.ASCII
)
_PLAIN = {"d": "%d", "i": "%d", "u": "%u", "x": "%x", "p": "0x%x", "f": "%f"}  # as a template spells them
_SKIP = SKIP.decode()
_INTEGER_BYTES = {"hh": 1, "h": 2}
_UNENDED_FORMAT = Text("a message is lost: its format string has no end")
_MISPLACED_FORMAT = Text("a message is lost: its format string lies outside the record")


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
        has_options = self.flags or self.width or self.precision is not None or self.size in _INTEGER_BYTES
        return self.letter in _PLAIN and not has_options


class Messages:
    """The texts of the messages whose argument tables lie at `starts`, and whose records end at `ends`.

    `doubles` is for a chip that can print them. On the others, the high half of a float's cell means nothing.
    """

    def __init__(self, data: bytes, starts: Ints, ends: Ints, *, doubles: bool = False) -> None:
        self.lost: dict[int, str] = {}  # row: why it has no text
        self.warnings: dict[int, str] = {}
        self._data, self._starts, self._ends, self._doubles = data, starts, ends, doubles
        self._cells = np.frombuffer(data, "<i8", len(data) // Cell.size)
        distance = words_at(data, starts)
        format_starts = starts + distance
        format_strings, which = self._strings_at(format_starts, ends)
        self._strings_end = format_starts + ints([len(string) + 1 for string in format_strings] + [0]).take(which)
        firsts, self._group = group_rows(which, distance)
        templates = []
        for group, row in enumerate(firsts.tolist()):
            index, table_size = which.item(row), distance.item(row)
            if index < 0 or table_size <= 0 or table_size % Cell.size:
                self._lose(self._rows_by_group[group], table_size)
                templates.append(Template())
            else:
                templates.append(self._template(group, *_parse(format_strings[index], table_size // Cell.size - 1)))
        data = data if not self._cells.flags.writeable else self._cells.tobytes()
        templates = [template._replace(data=data, fields_in_data=True) for template in templates]
        text, text_ends = Rows.of(templates, self._group, start=starts, count=0).whole()
        text_starts = np.append(0, text_ends)[:-1]
        self.texts = EncodedTexts(text, text_starts, text_ends - text_starts)

    def rows(self, place: Ints, shared_fields: Callable[..., Message], *columns: Array) -> MessageRows:
        """Those that are not lost. `shared_fields` is given a row's items in `columns`."""
        firsts, index = group_rows(*columns)
        shared = list(map(shared_fields, *(column[firsts].tolist() for column in columns)))
        rows = MessageRows(shared_fields=shared, texts=self.texts, shared_index=index, order=place, place=place)
        return rows.take(np.delete(np.arange(len(rows)), list(self.lost))) if self.lost else rows

    def swallowed(self) -> Iterator[tuple[int, int]]:
        """Each row that has other records in place of the padding after its strings, and the size of those."""
        rows = np.flatnonzero(self._ends - self._strings_end >= RecordHead.size + RECORD_ALIGNMENT)
        starts = self._strings_end[rows] + -self._strings_end[rows] % RECORD_ALIGNMENT
        heads = heads_at(self._data, starts)
        plausible = (heads["tag"] != 0) & (heads["length"] != 0) & (heads["length"] < self._ends[rows] - starts)
        for row, start in zip(rows[plausible].tolist(), starts[plausible].tolist(), strict=True):
            if walk(self._data, start, end := int(self._ends[row]))[-1] == end:
                yield row, end - start

    @cached_property
    def _rows_by_group(self) -> list[Ints]:
        return list(rows_by_group(self._group))

    @cached_property
    def _string_budget(self) -> Ints:
        return 16 * (self._ends - self._starts)

    def _lose(self, rows: Ints, table_size: int) -> None:
        self._strings_end[rows] = self._ends[rows]
        for row, size in zip(rows.tolist(), (self._ends[rows] - self._starts[rows]).tolist(), strict=True):
            is_inside = 0 < table_size < size and not table_size % Cell.size
            self.lost[row] = _UNENDED_FORMAT if is_inside else _MISPLACED_FORMAT

    def _strings_at(self, starts: Ints, ends: Ints) -> tuple[list[bytes], Ints]:
        strings, which = loops.find_strings(self._data, starts, ends)
        return strings, np.frombuffer(which, np.int64)

    def _template(self, group: int, literals: list[str], conversions: list[Conversion]) -> Template:
        """Its fields are the argument table. A cell that it cannot print is replaced by one that it can."""
        opening = _SKIP + literals[0]
        words: list[bytes] = []
        for conversion, literal in zip(conversions, literals[1:], strict=True):
            if conversion.is_plain and not (conversion.letter == "f" and self._doubles):
                opening += _PLAIN[conversion.letter] + literal
                continue
            rows = self._rows_by_group[group]
            tables = self._starts[rows] // Cell.size
            *stars, cells = (self._cells.take(tables + cell) for cell in conversion.cells)
            values = _arguments_as_read_by(cells.view("<u8"), conversion, doubles=self._doubles)
            self._cells = np.require(self._cells, requirements="W")
            if conversion.is_plain:
                opening += "%F" + literal
                self._cells[tables + conversion.cells[-1]] = values.view(np.int64)
            else:
                own, which = self._words(rows, conversion, stars, values)
                opening += _SKIP * len(stars) + "%s" + literal
                self._cells[tables + conversion.cells[-1]] = len(words) + which
                words += own
        return Template(opening.encode(), words=tuple(words))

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
        usable = (distance > 0) & (starts > 0) & (starts < ends) & (self._string_budget[rows] > 0)
        strings, which = self._strings_at(np.where(usable, starts, -1), ends)
        stops = np.where(which >= 0, starts + ints([*map(len, strings), 0])[which], ends)
        # Each string is stored once, so the budget runs out only if many cells point at the same long one.
        self._string_budget[rows] -= np.where(usable, stops - starts, 0)
        self._strings_end[rows] = np.maximum(self._strings_end[rows], np.where(which >= 0, stops + 1, 0))
        return strings, which

    def _convert(self, conversion: Conversion, row: int, value: Any, *stars: int) -> str:
        width = stars[0] if conversion.width == "*" else int(conversion.width[:9] or 0)
        precision = None
        if conversion.precision is not None:
            precision = stars[-1] if conversion.precision == "*" else int(conversion.precision[:9] or 0)
        if max(abs(width), precision or 0) > MAX_WIDTH:
            template = "in a message, {conversion} is wider than {width} characters, so it is shown unformatted"
            self.warnings[row] = Text(template, conversion=conversion.written[:24], width=MAX_WIDTH)
            return conversion.written
        if value is None:
            template = "in a message, the argument of {conversion} is not a string, so it is shown unformatted"
            self.warnings[row] = Text(template, conversion=conversion.written)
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
        with np.errstate(invalid="ignore"):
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
