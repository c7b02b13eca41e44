"""CSV as every command writes it: streamed, and with no text that a spreadsheet would run."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import Any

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


def _line(row: Sequence[Any]) -> str:
    # The `csv` module takes twice as long, as it looks at each character of every number and repeated name.
    fields = ["" if cell is None else _text_field(cell) if isinstance(cell, str) else str(cell) for cell in row]
    return '""' if fields == [""] else ",".join(fields)


def csv_lines(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[bytes]:
    """UTF-8 in blocks of whole lines, each of which ends in a line feed."""
    lines = map(_line, chain([header], rows))
    while page := list(islice(lines, _PAGE)):
        yield ("\n".join(page) + "\n").encode()
