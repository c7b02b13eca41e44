"""CSV as every command writes it: streamed, and with no text that a spreadsheet would run."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from types import SimpleNamespace
from typing import Any

_PAGE = 2048  # rows to a write


def _without_formula(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    return f"'{text}" if text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")) else text


def csv_lines(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[bytes]:
    """UTF-8 in blocks of whole lines, each of which ends in a line feed."""
    lines: list[str] = []
    # The writer keeps its own line ending, as before Python 3.13 it quotes only the line breaks that are part of that.
    # Python 3.10 refuses NUL unless there is an escape character, so it gets one that no UTF-8 text holds.
    writer = csv.writer(SimpleNamespace(write=lines.append), escapechar="\ud800")
    remaining = chain([header], rows)
    while page := list(islice(remaining, _PAGE)):
        writer.writerows([_without_formula(cell) if isinstance(cell, str) else cell for cell in row] for row in page)
        yield "".join([line.removesuffix("\r\n") + "\n" for line in lines]).encode()
        lines.clear()
