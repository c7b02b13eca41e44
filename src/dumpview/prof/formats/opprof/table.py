"""A CSV file by the names of its columns, also after a spreadsheet has saved it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from dumpview.io.text import decode_file
from dumpview.prof.formats.opprof.launch import Reading, number
from dumpview.prof.formats.packed import CapturePath
from dumpview.prof.formats.spreadsheet import Header, decimal_mark, find_header

_MOST_PROBLEMS = 3  # named for each file
_NUMBER_LIKE = re.compile(r"[0-9.,%\s]+")


@dataclass
class Row:
    cells: dict[str, str]  # by the column's name in lower case
    line: int
    table: "Table"

    def text(self, column: str) -> str:
        return self.cells.get(column, "").strip()

    def number(self, column: str) -> float | None:
        if not (text := self.cells.get(column)):
            return None
        try:
            return number(text.rstrip("% ") if "(%)" in column else text, self.table.mark)
        except ValueError as error:
            self.problem(f"in the column {column}, {error}")
            return None

    def problem(self, text: str) -> None:
        self.table.problem(f"line {self.line}: {text}")


class Table:
    """Its header is the first line that names one of the `known` columns."""

    def __init__(self, path: CapturePath, reading: Reading, known: tuple[str, ...]) -> None:
        self._path, self._reading, self._known = path, reading, known
        self._problems = 0
        self.mark = "."  # the decimal one

    def problem(self, text: str) -> None:
        self._problems += 1
        if self._problems <= _MOST_PROBLEMS:
            self._reading.problem(self._path, text)
        elif self._problems == _MOST_PROBLEMS + 1:
            self._reading.problem(self._path, "more of its lines are damaged")

    def rows(self, may_be_empty: bool = False) -> Iterator[Row]:
        if (data := self._reading.read(self._path)) is None:
            return
        if b"\n" not in data:  # as Excel on a Mac saves it
            data = data.replace(b"\r", b"\n")
        text = decode_file(data)
        if not (header := find_header(text, self._is_header)):
            self.problem(f"line 1: there is no header with the column {self._known[0]}")
            return
        lines = io.StringIO(text).readlines()[header.line :]
        if not may_be_empty and not "".join(lines).strip():
            self.problem(f"it ends after its header, in line {header.line}")
        rows = list(self._rows(lines, header))
        if header.separator != "," or '"' in text:  # else no cell can hold a comma
            self.mark = decimal_mark(
                [cell for row in rows for cell in filter(_NUMBER_LIKE.fullmatch, row.cells.values())]
            )
        yield from rows

    def _is_header(self, titles: list[str]) -> bool:
        return len(titles) > 1 and any(column in title.lower() for title in titles for column in self._known)

    def _rows(self, lines: list[str], header: Header) -> Iterator[Row]:
        names = [unicodedata.normalize("NFKC", title).strip().lower() for title in header.titles]
        named = max(index + 1 for index, name in enumerate(names) if name)
        reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
        try:
            for cells in reader:
                row = Row(dict(zip(names, cells, strict=False)), header.line + reader.line_num, self)
                if not any(map(str.strip, cells)) or cells == header.titles:
                    continue
                # Without its closing comma, the last line may have been cut inside its last number.
                is_open = reader.line_num == len(lines) and not lines[-1].endswith("\n")
                if len(cells) < (len(names) if is_open else named) or any(map(str.strip, cells[len(names) :])):
                    row.problem(f"it has {len(cells)} cells where the header has {len(names)}, and is left out")
                else:
                    yield row
        except csv.Error as error:
            self.problem(f"line {header.line + reader.line_num}: {error}; the rest is left out")
