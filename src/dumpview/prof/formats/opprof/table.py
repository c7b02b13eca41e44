"""A CSV file by the names of its columns, also after a spreadsheet has saved it."""

import csv
import io
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from dumpview.io.text import decode_file
from dumpview.prof.formats.opprof.launch import Reading, number
from dumpview.prof.formats.packed import CapturePath

_DELIMITERS = ",;\t"
_MOST_PROBLEMS = 3  # named for each file
_MOST_TITLE_LINES = 10


@dataclass
class Row:
    cells: dict[str, str]  # by the column's name in lower case
    line: int
    table: "Table"

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def number(self, column: str) -> float | None:
        text = self.text(column)
        if self.table.delimiter != ",":
            text = text.replace(",", ".")
        try:
            value = number(text.removesuffix("%"))
        except ValueError as error:
            self.problem(f"in the column {column}, {error}")
            return None
        if value is not None and text.endswith("%") and "(%)" not in column:
            return value / 100
        return value

    def problem(self, text: str) -> None:
        self.table.problem(f"line {self.line}: {text}")


class Table:
    """Its header is the first line that names one of the `known` columns."""

    def __init__(self, path: CapturePath, reading: Reading, known: tuple[str, ...]) -> None:
        self._path, self._reading, self._known = path, reading, known
        self._problems = 0
        self.delimiter = ","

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
        lines = io.StringIO(decode_file(data)).readlines()
        for index, line in enumerate(lines[:_MOST_TITLE_LINES]):
            if any(column in line.lower() for column in self._known):
                self.delimiter = max(_DELIMITERS, key=line.count)
                if not may_be_empty and not "".join(lines[index + 1 :]).strip():
                    self.problem(f"it ends after its header, in line {index + 1}")
                yield from self._rows(lines[index:], skipped=index)
                return
        self.problem(f"line 1: there is no header with the column {self._known[0]}")

    def _rows(self, lines: list[str], skipped: int) -> Iterator[Row]:
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        try:
            header = [unicodedata.normalize("NFKC", name).strip().lower() for name in next(reader)]
            named = max((index + 1 for index, name in enumerate(header) if name), default=0)
            for raw in reader:
                cells = [cell.strip() for cell in raw]
                row = Row(dict(zip(header, cells, strict=False)), skipped + reader.line_num, self)
                if not any(cells) or [cell.lower() for cell in cells] == header:
                    continue
                # Without its closing comma, the last line may have been cut inside its last number.
                is_open = reader.line_num == len(lines) and not lines[-1].endswith("\n")
                if len(cells) < (len(header) if is_open else named) or any(cells[len(header) :]):
                    row.problem(f"it has {len(cells)} cells where the header has {len(header)}, and is left out")
                else:
                    yield row
        except csv.Error as error:
            self.problem(f"line {skipped + reader.line_num}: {error}; the rest is left out")
