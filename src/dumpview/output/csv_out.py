"""CSV as every command writes it: streamed, and with no text that a spreadsheet would run."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import Any

import orjson

_PAGE = 2048  # rows to a write
FORMULA_START = r"^( *[=+\-@\t\r])"  # of text that a spreadsheet would run
_NEEDS_QUOTES = re.compile('[",\r\n]')


def _without_formula(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    return f"'{text}" if re.match(FORMULA_START, text) else text


@lru_cache(1024)
def _text_field(text: str) -> str:
    text = _without_formula(text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _fields(cells: Sequence[Any]) -> list[str]:
    # The `csv` module takes twice as long, as it looks at each character of every number and repeated name.
    types = set(map(type, cells))
    if types == {float}:
        # orjson finds the digits of `repr` five times as fast, but differs where that has an exponent or no digits.
        words = orjson.dumps(cells).decode()[1:-1].split(",")
        return [word if 1e-4 <= abs(cell) < 1e16 else repr(cell) for word, cell in zip(words, cells, strict=True)]
    if types == {int}:
        return list(map(str, cells))
    return ["" if cell is None else _text_field(cell) if isinstance(cell, str) else str(cell) for cell in cells]


def _block(rows: Iterable[Sequence[str]]) -> bytes:
    """A row of one empty field is quoted, as a blank line would be no row."""
    return "".join([(",".join(row) or '""' * len(row)) + "\n" for row in rows]).encode()


def csv_lines(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[bytes]:
    """UTF-8 in blocks of whole lines, each of which ends in a line feed."""
    lines = map(_fields, chain([header], rows))
    while block := _block(islice(lines, _PAGE)):
        yield block


def csv_pages(header: Sequence[str], pages: Iterable[Sequence[Sequence[Any]]]) -> Iterator[bytes]:
    """The same for a caller that has its cells by column, which is quicker."""
    opening = _block([_fields(header)])
    for page in pages:
        yield opening + _block(zip(*map(_fields, page), strict=True))
        opening = b""
    yield opening
