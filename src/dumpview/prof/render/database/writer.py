"""Rows into SQLite, many in each statement: every statement gives up the GIL, and must then wait to get it back."""

import sqlite3
import threading
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from dumpview.model.dtypes import Array

KEY = "INTEGER PRIMARY KEY"
_SETTINGS = (
    "page_size = 16384",
    "journal_mode = OFF",  # the file takes its place only when it is whole
    "synchronous = OFF",
    "secure_delete = OFF",
    "temp_store = MEMORY",  # a scratch table holds one piece
)


class Table:
    """`NAME(column TYPE, ...)`. The type defaults to INTEGER, and a column marked * holds its text's id."""

    def __init__(self, schema: str, index: str | None = None) -> None:
        self.name, _, listed = schema.removesuffix(")").partition("(")
        self.index = index
        parts = [column.partition(" ") for column in listed.split(", ")]
        self.columns = [name.removesuffix("*") for name, _, _ in parts]
        self.types = [type_ or "INTEGER" for _, _, type_ in parts]
        self.text_places = [place for place, (name, _, _) in enumerate(parts) if name.endswith("*")]


_STRINGS = Table(f"STRING_IDS(id {KEY}, value TEXT)")


def _rows_at_once(variables_a_row: int) -> int:
    """A power of two, so that one statement serves all of a whole piece."""
    # SQLite took 999 variables before 3.32, and 500 rows before 3.8.8.
    variables, rows = (32766, 4096) if sqlite3.sqlite_version_info >= (3, 32) else (999, 500)
    return 1 << min(variables // variables_a_row, rows).bit_length() - 1


class Writer:
    """A table exists only once it has rows."""

    def __init__(self, connection: sqlite3.Connection, stop: threading.Event | None) -> None:
        self._connection, self._stop = connection, stop
        self._created: set[str] = set()
        self._text_ids: dict[str, int] = {}
        self._text_count = 0
        for setting in _SETTINGS:
            self.execute(f"PRAGMA {setting}")
        self.execute("BEGIN")

    def execute(self, statement: str, values: Sequence[Any] = ()) -> None:
        if self._stop and self._stop.is_set():
            raise InterruptedError("the export was stopped")
        self._connection.execute(statement, values)

    def create(self, table: Table) -> None:
        if table.name in self._created:
            return
        self._created.add(table.name)
        columns = ", ".join(f"{name} {type_}" for name, type_ in zip(table.columns, table.types, strict=True))
        self.execute(f"CREATE TABLE {table.name} ({columns})")
        if table.index:
            # The rows come nearly in its order. To make it afterwards would take a sort, and temporary files.
            self.execute(f"CREATE INDEX {table.index}")

    def text_id(self, text: str) -> int:
        if text not in self._text_ids:
            self._text_ids[text] = self._text_count
            self._text_count += 1
        return self._text_ids[text]

    def text_ids(self, texts: Iterable[str]) -> Array:
        return np.fromiter(map(self.text_id, texts), np.int32)

    def add_distinct_texts(self, texts: Iterable[str], count: int) -> int:
        """For texts that are too many to remember. Their ids count up from the result."""
        first = self._text_count
        self._text_count += count
        self.add_rows(_STRINGS, enumerate(texts, first))
        return first

    def add_rows(self, table: Table, rows: Iterable[Sequence[Any]]) -> None:
        """The rows hold texts, not their ids."""
        rest, width = iter(rows), len(table.columns)
        while values := list(chain.from_iterable(islice(rest, _rows_at_once(width)))):
            for place in table.text_places:
                values[place::width] = map(self.text_id, values[place::width])
            self._insert(table, dict.fromkeys(table.columns, "?"), len(values) // width, values)

    def add_columns(self, table: Table, **columns: Array | int) -> None:
        """The columns hold ids, not texts. An integer stands for a column that is the same throughout."""
        cells = {name: str(column) if isinstance(column, int) else "?" for name, column in columns.items()}
        arrays = [column for column in columns.values() if not isinstance(column, int)]
        length, step = len(arrays[0]), _rows_at_once(len(arrays))
        for start in range(0, length, step):
            # As objects, integers and floats keep their types side by side.
            block = np.empty((min(step, length - start), len(arrays)), object)
            for place, array in enumerate(arrays):
                block[:, place] = array[start : start + step]
            self._insert(table, cells, len(block), block.ravel().tolist())

    def _insert(self, table: Table, cells: dict[str, str], count: int, values: list[Any]) -> None:
        self.create(table)
        rows = ",".join([f"({','.join(cells.values())})"] * count)
        self.execute(f"INSERT INTO {table.name} ({','.join(cells)}) VALUES {rows}", values)

    def finish(self) -> None:
        self.add_rows(_STRINGS, ((number, text) for text, number in self._text_ids.items()))
        self.execute("COMMIT")
