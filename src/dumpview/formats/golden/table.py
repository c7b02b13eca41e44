"""Numbers saved as text: `numpy.savetxt`, `tofile(sep=...)`, and the CSV of pandas or a spreadsheet."""

import io
import re
from array import array
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from dumpview.formats.golden.signatures import SAMPLE
from dumpview.formats.golden.stored import Contents, from_array
from dumpview.formats.golden.table_digits import rounding_in, significant_digits
from dumpview.io.text import looks_like_text, wide_encoding
from dumpview.messages import Text
from dumpview.model.dtypes import Array
from dumpview.model.errors import InputError

_NUMBER = re.compile(r"[-+]?(?:(?:\d{1,60}(?:\.\d{0,60})?|\.\d{1,60})(?:e[-+]?\d{1,4})?|nan|inf(?:inity)?)", re.ASCII)
_INTEGER = re.compile(r"[-+]?\d{1,20}", re.ASCII)
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*")  # a spreadsheet writes its errors as #N/A or #DIV/0!
_INDEX_NAMES = ("", "index", "idx", "i", "id", "row", "unnamed: 0")
_MOST_HEADERS = 2  # lines, such as a title and the columns' names
_LEAST_SHARE = 2 / 3  # of the cells are numbers. A table with a few other cells gets an error that names their line.
_WORDS_SEEN = 20_000  # that tell how the numbers were written


class TableError(InputError):
    """A table cannot be read, and is not to be tried as raw numbers."""


class _Row(NamedTuple):
    line: int
    cells: list[str]


def _encoding_of(opening: bytes) -> str:
    return wide_encoding(opening) or "utf-8"


def _cells(line: str) -> list[str]:
    line = line.lower().replace('"', "").replace("true", "1").replace("false", "0").rstrip().rstrip(",;")
    if (";" in line or "\t" in line) and "." not in line:
        line = _DECIMAL_COMMA.sub(".", line)
    for separator in ";,":
        if separator in line:
            return [cell.strip() for cell in line.split(separator)]
    return [""] * line.startswith("\t0\t1") + line.split()  # pandas leaves the name of its index empty


def _rows(lines: Iterable[str]) -> Iterator[_Row]:
    for number, line in enumerate(lines, 1):
        line = line.lstrip("\ufeff").replace("\N{MINUS SIGN}", "-")
        if cells := _cells(_COMMENT.sub("", line) if "#" in line else line):
            yield _Row(number, cells)


def _is_header(row: _Row) -> bool:
    """A first row of numbers with a mistake in it is no header."""
    first = row.cells[0]
    if first[:1].isdigit() or _NUMBER.fullmatch(first):
        return False
    return not any("." in cell and _NUMBER.fullmatch(cell) for cell in row.cells)


def _below_headers(rows: Iterator[_Row]) -> Iterator[_Row]:
    """Leave out the headers, and the first column if they call it an index."""
    has_index, width = False, 0
    for row in islice(rows, _MOST_HEADERS + 1):
        if not _is_header(row):
            # An empty cell at the end of a row looks like a closing comma, unless the header has a name for it.
            yield _Row(row.line, row.cells[has_index:] + [""] * (has_index and len(row.cells) < width))
            break
        width = len(row.cells)
        has_index = width > 1 and row.cells[0] in _INDEX_NAMES
    else:
        return
    yield from (_Row(line, cells[1:]) for line, cells in rows) if has_index else rows


def opens_table(opening: bytes) -> bool:
    text = opening[:SAMPLE].decode(_encoding_of(opening), "replace")
    if "\0" in text or not looks_like_text(text.encode()):
        return False
    cells = [cell for row in _below_headers(_rows(text.splitlines())) for cell in row.cells if cell]
    is_one_word = len(cells) == 1 and "\n" not in text  # as a few raw bytes may be
    return not is_one_word and sum(map(bool, map(_NUMBER.fullmatch, cells))) > _LEAST_SHARE * len(cells)


def read_table(data: bytes | memoryview) -> Contents:
    def rows() -> Iterator[_Row]:
        return _below_headers(_rows(io.TextIOWrapper(io.BytesIO(data), _encoding_of(bytes(data[:SAMPLE])), "replace")))

    values, width = _floats(rows())
    first, *_ = rows_seen = list(islice(rows(), 2))
    words = list(islice((cell for row in islice(rows(), 1, None) for cell in row.cells), _WORDS_SEEN))
    skipped, notes = 0, []
    if len(rows_seen) > 1 and _numbers_the_columns(first.cells, words):
        skipped = width
        notes.append(Text("line {line} of the text is taken for the numbers of its columns", line=first.line))

    def cells() -> Iterator[str]:
        return islice((cell for row in rows() for cell in row.cells), skipped, None)

    values = values[skipped:]
    rounding = rounding_in(list(islice(filter(float, cells()), _WORDS_SEEN)) or list(islice(cells(), 1)))
    if all(map(_INTEGER.fullmatch, cells())):
        values = _integers(values, cells())
    is_matrix = 1 < width < len(values) and len(values) % width == 0
    stored = from_array(values.reshape(-1, width) if is_matrix else values)
    return Contents({None: stored._replace(rounding=rounding)}, notes=tuple(notes))


def _floats(rows: Iterator[_Row]) -> tuple[Array, int]:
    """Return all values, and the length of a row. Only the last row may be shorter."""
    values, width = array("d"), 0
    uneven = None
    for row in rows:
        width = width or len(row.cells)
        if uneven or len(row.cells) > width:
            line, cells = uneven or row
            template = "line {line}: the row's length is {length:,}, and the first row's is {width:,}"
            raise TableError(Text(template, line=line, length=len(cells), width=width))
        uneven = row if len(row.cells) < width else None
        try:
            values.extend(map(float, row.cells))
        except ValueError:
            cell = next(cell for cell in row.cells if not _NUMBER.fullmatch(cell))
            template = (
                "line {line}: {cell!r} is no number" if cell else "line {line}: a cell is empty; for NaN, write nan"
            )
            raise TableError(Text(template, line=row.line, cell=cell[:24])) from None
    if not values:
        raise TableError(Text("it holds no numbers"))
    return np.frombuffer(values), width


def _numbers_the_columns(first: list[str], below: list[str]) -> bool:
    """pandas calls its columns 0, 1, 2, and writes every float with a point. A lone 0 may also come from `%g`."""
    if first != list(map(str, range(len(first)))) or any(map(_INTEGER.fullmatch, below)):
        return False
    return len(first) > 1 or max(map(significant_digits, below)) > 6


def _integers(values: Array, cells: Iterator[str]) -> Array:
    """A float64 holds whole numbers only up to 2**53, so larger ones are read again."""
    if np.abs(values).max() < 2**53:
        return values.astype(np.int64)
    integers = list(map(int, cells))
    for name in ("int64", "uint64"):
        if np.iinfo(name).min <= min(integers) and max(integers) <= np.iinfo(name).max:
            return np.array(integers, name)
    return values
