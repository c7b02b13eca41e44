"""Numbers saved as text: `numpy.savetxt`, `tofile(sep=...)`, and the CSV of pandas or a spreadsheet."""

import io
import re
from array import array
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import chain, islice

import numpy as np

from dumpview.formats.golden.stored import Contents, from_array
from dumpview.io.paths import OPENING
from dumpview.io.stream import PIECE
from dumpview.io.text import looks_like_text, wide_encoding
from dumpview.messages import Text
from dumpview.model.dtypes import Array
from dumpview.model.errors import InputError
from dumpview.model.records import EXACT
from dumpview.model.rounding import with_decimals, with_digits

_NUMBER = re.compile(r"[-+]?(?:(?:\d{1,60}(?:\.\d{0,60})?|\.\d{1,60})(?:e[-+]?\d{1,4})?|nan|inf(?:inity)?)", re.ASCII)
_INTEGER = re.compile(r"[-+]?\d{1,20}", re.ASCII)
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*")  # a spreadsheet writes its errors as #N/A or #DIV/0!
_PARTS = re.compile(r"[-+]?(?P<whole>\d*)\.?(?P<fraction>\d*)(?:e(?P<exponent>[-+]?\d{1,4}))?", re.ASCII)
_ALL_DIGITS = 16  # of a float64
_INDEX_NAMES = ("", "index", "idx", "i", "id", "row", "unnamed: 0")
_SPELLINGS = {"\ufeff": "", '"': "", "\N{MINUS SIGN}": "-", "true": "1", "false": "0"}
_MOST_HEADERS = 2  # lines, such as a title and the columns' names
_LEAST_SHARE = 2 / 3  # of the cells are numbers. A table with a few other cells gets an error that names their line.
_WORDS_SEEN = 20_000  # that tell how the numbers were written


class TableError(InputError):
    """A table cannot be read, and is not to be tried as raw numbers."""


_Row = tuple[int, list[str]]  # a line's number, and its cells


def _cells(line: str) -> list[str]:
    line = line.rstrip().rstrip(",;")
    if (";" in line or "\t" in line) and "." not in line:
        line = _DECIMAL_COMMA.sub(".", line)
    if ";" in line or "," in line:
        return list(map(str.strip, line.split(";" if ";" in line else ",")))
    return ["", *line.split()] if line.startswith("\t0\t1") else line.split()  # pandas leaves its index unnamed


def _decoded(data: bytes | memoryview) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), wide_encoding(bytes(data[:OPENING])) or "utf-8", "replace")


def _rows(data: bytes | memoryview) -> Iterator[_Row]:
    file, number = _decoded(data), 0
    while text := file.read(PIECE // 16) + file.readline():
        text = _COMMENT.sub("", text).lower()
        for written, meant in _SPELLINGS.items():
            text = text.replace(written, meant)
        for line in text.removesuffix("\n").split("\n"):
            number += 1
            if cells := _cells(line):
                yield number, cells


def _is_header(cells: list[str]) -> bool:
    """A first row of numbers with a mistake in it is no header."""
    if cells[0][:1].isdigit() or _NUMBER.fullmatch(cells[0]):
        return False
    return not any("." in cell and _NUMBER.fullmatch(cell) for cell in cells)


def _body(data: bytes | memoryview) -> Iterator[_Row]:
    """Leave out the headers, and the first column if they call it an index."""
    rows, has_index, width = _rows(data), False, 0
    for line, cells in islice(rows, _MOST_HEADERS + 1):
        if not _is_header(cells):
            # An empty cell at the end of a row looks like a closing comma, unless the header has a name for it.
            yield line, cells[has_index:] + [""] * (has_index and len(cells) < width)
            yield from ((line, cells[1:]) for line, cells in rows) if has_index else rows
            return
        width = len(cells)
        has_index = width > 1 and cells[0] in _INDEX_NAMES


def _words(data: bytes | memoryview, skipped: int = 0) -> Iterator[str]:
    return islice(chain.from_iterable(cells for _, cells in _body(data)), skipped, None)


def opens_table(opening: bytes) -> bool:
    text = _decoded(opening).read()
    if "\0" in text or not looks_like_text(text.encode()):
        return False
    cells = list(filter(None, _words(opening)))
    is_one_word = len(cells) == 1 and "\n" not in text  # as a few raw bytes may be
    return not is_one_word and sum(map(bool, map(_NUMBER.fullmatch, cells))) > _LEAST_SHARE * len(cells)


def read_table(data: bytes | memoryview) -> Contents:
    data = bytes(data)  # it is gone through several times, and `BytesIO` would copy anything else each time
    values, width = _floats(_body(data))
    line, first = next(_body(data))
    skipped, notes = 0, []
    if len(values) > width and _numbers_the_columns(first, list(islice(_words(data, width), _WORDS_SEEN))):
        skipped, values = width, values[width:]
        notes.append(Text("line {line} of the text is read as column numbers, not as values", line=line))
    not_zero = list(islice(filter(float, _words(data, skipped)), _WORDS_SEEN))
    rounding = _rounding_in(not_zero or [next(_words(data, skipped))])
    if all(map(_INTEGER.fullmatch, _words(data, skipped))):
        values = _integers(values, _words(data, skipped))
    is_matrix = 1 < width < len(values) and len(values) % width == 0
    stored = from_array(values.reshape(-1, width) if is_matrix else values)
    return Contents({None: stored._replace(rounding=rounding)}, notes=tuple(notes))


def _floats(rows: Iterator[_Row]) -> tuple[Array, int]:
    """Return all values, and the length of a row. Only the last row may be shorter."""
    values, width = array("d"), 0
    uneven = None
    for line, cells in rows:
        width = width or len(cells)
        if uneven or len(cells) > width:
            line, cells = uneven or (line, cells)
            template = "line {line}: the row's length is {length:,}, and the first row's is {width:,}"
            raise TableError(Text(template, line=line, length=len(cells), width=width))
        uneven = (line, cells) if len(cells) < width else None
        try:
            values.extend(map(float, cells))
        except ValueError:
            cell = next(cell for cell in cells if not _NUMBER.fullmatch(cell))
            template = (
                "line {line}: {cell!r} is not a number" if cell else "line {line}: a cell is empty; for NaN, write nan"
            )
            raise TableError(Text(template, line=line, cell=cell[:24])) from None
    if not values:
        raise TableError(Text("it holds no numbers"))
    return np.frombuffer(values), width


def _numbers_the_columns(first: list[str], below: list[str]) -> bool:
    """pandas calls its columns 0, 1, 2, and writes every float with a point. A lone 0 may also come from `%g`."""
    if first != list(map(str, range(len(first)))) or any(map(_INTEGER.fullmatch, below)):
        return False
    return len(first) > 1 or max(map(_significant_digits, below)) > 6


def _integers(values: Array, cells: Iterator[str]) -> Array:
    """A float64 holds whole numbers only up to 2**53, so larger ones are read again."""
    if np.abs(values).max() < 2**53:
        return values.astype(np.int64)
    integers = list(map(int, cells))
    for name in ("int64", "uint64"):
        if np.iinfo(name).min <= min(integers) and max(integers) <= np.iinfo(name).max:
            return np.array(integers, name)
    return values


def _significant_digits(word: str) -> int:
    parts = _PARTS.fullmatch(word)
    return len((parts["whole"] + parts["fraction"]).lstrip("0")) if parts else 0


def _rounding_in(words: Sequence[str]) -> str:
    """`%.4f` and `round` limit the decimals, and `%g` and `%.4e` the digits. Most numbers then reach that limit."""
    finite = [parts for parts in map(_PARTS.fullmatch, words) if parts]
    decimals = [len(parts["fraction"]) - int(parts["exponent"] or 0) for parts in finite]
    digits = [_significant_digits(parts[0]) for parts in finite]
    has_exponents = any(parts["exponent"] for parts in finite)
    if not has_exponents and len(set(decimals)) == 1 and 1 < decimals[0] < _ALL_DIGITS:
        return with_decimals(decimals[0])
    # Rounded numbers are seldom floats just as they are written, as 3, 0.5 and 0.25 are.
    if not has_exponents and all(Decimal(parts[0]) == Decimal(float(parts[0])) for parts in finite):
        return EXACT
    if not 0 < max(digits) < _ALL_DIGITS:
        return EXACT
    is_fixed = 0 < max(decimals) < _ALL_DIGITS and decimals.count(max(decimals)) >= digits.count(max(digits))
    return with_decimals(max(decimals)) if is_fixed else with_digits(max(digits))
