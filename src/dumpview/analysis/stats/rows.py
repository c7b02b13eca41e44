"""What is in a dump, per core and per checkpoint."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import TypeVar

import numpy as np

from dumpview.analysis.select import Filtered
from dumpview.analysis.stats.table import Table, end_to_end, merged, summaries_of
from dumpview.model.batch import ABSENT, Batch, TensorRows
from dumpview.model.columns import Ints, group_rows, ints, stable_order, take
from dumpview.model.records import OVERFLOWED, VECTOR, Head, Located, Notice, Timestamp, core_rank

T = TypeVar("T")
_SHARED = ("source", "launch", "core", "label", "location", "data_type")
_LEAST_WAITING = 1 << 14  # rows, before they are merged


@dataclass(slots=True, kw_only=True)
class CoreRow:
    core: str | None
    source: str | None
    launch: int | None
    records: int = 0
    bytes_used: int | None = None
    peak_use: float | None = None  # the fullest that its buffer was in one launch, from 0 to 1
    overflowed: bool = False


def _core_order(core: str | None) -> tuple[bool, int, int]:
    """Vector cores first, as the runtime prints them."""
    rank = core_rank(core)
    return rank.kind != VECTOR, rank.kind, rank.number


class Stats:
    """`by` is `core` (a row per core, desc and type), `desc` (across cores) or `tensor` (each on its own)."""

    def __init__(self, batches: Iterable[Filtered], by: str) -> None:
        self.by = by
        self._batches = batches
        self._cores: dict[str | None, CoreRow] = {}
        self._selected_cores: set[str | None] = set()  # those of which the filters keep something
        self._kinds: dict[tuple[str | None, str], int] = {}  # numbers each label and data type
        self._core_numbers: dict[str | None, int] = {}

    def cores(self) -> list[CoreRow]:
        """Complete once `tensors` has read the input."""
        selected = (row for row in self._cores.values() if row.core in self._selected_cores)
        return sorted(selected, key=lambda row: _core_order(row.core))

    def tensors(self) -> Iterator[Table]:
        """With `by="tensor"` the rows come as they are read, so that memory stays flat. Else this call reads all.

        Beside its summary, a row has `desc`, `loop`, `dumps` and the fields in `_SHARED`. Its `kind` is a number that
        stands for its label and type. No table is empty.
        """
        if self.by == "tensor":
            return self._read_rows()
        waiting: list[Table] = []
        rows_to_go = _LEAST_WAITING
        for table in self._read_rows():
            waiting.append(table)
            rows_to_go -= len(table["desc"])
            if rows_to_go <= 0:
                waiting = [_merge(waiting)]
                rows_to_go = max(len(waiting[0]["desc"]), _LEAST_WAITING)
        if not waiting:
            return iter(())
        table = _merge(waiting)
        ranks = np.array([_core_order(core) for core in self._core_numbers])[table["core_number"]]
        order = stable_order(*ranks.T)
        return iter([{name: table.pop(name)[order] for name in list(table)}])  # no column is held twice

    def _read_rows(self) -> Iterator[Table]:
        for batch in self._batches:
            for head in batch.heads():
                self._count_head(head)
            self._count_records(batch.kept)
            if len(batch.kept.tensors):
                yield self._rows(batch.kept.tensors)

    def _core(self, record: Located) -> CoreRow:
        row = self._cores.get(record.core)
        if row is None:
            row = self._cores[record.core] = CoreRow(core=record.core, source=record.source, launch=record.launch)
        # A row that spans several sources or launches names none.
        row.source = row.source if row.source == record.source else None
        row.launch = row.launch if row.launch == record.launch else None
        return row

    def _selected_core(self, record: Located) -> CoreRow:
        self._selected_cores.add(record.core)
        return self._core(record)

    def _count_records(self, batch: Batch) -> None:
        for rows in (batch.tensors, batch.messages):
            for shared, count in zip(rows.shared_fields, np.bincount(rows.shared_index).tolist(), strict=False):
                if count:
                    self._selected_core(shared).records += count
        for _, record in batch.others:
            if isinstance(record, Head):
                self._selected_cores.add(record.core)
            elif isinstance(record, Timestamp):
                self._selected_core(record).records += 1
            elif isinstance(record, Notice) and record.kind == "overflow":
                self._selected_core(record).overflowed = True

    def _count_head(self, head: Head) -> None:
        row = self._core(head)
        row.overflowed |= head.rsv == OVERFLOWED
        if head.block_initial_space and head.block_remain_len is not None:
            used = head.block_initial_space - head.block_remain_len
            row.bytes_used = (row.bytes_used or 0) + used
            row.peak_use = max(row.peak_use or 0, used / head.block_initial_space)

    def _rows(self, rows: TensorRows) -> Table:
        tables = []
        for data_type, typed in rows.by_data_type():
            if self.by == "tensor":
                firsts = group = np.arange(len(typed))
            else:
                firsts, group = group_rows(rows.shared_index[typed], rows.desc[typed])
            dumps = np.bincount(group)
            summaries = summaries_of(rows.take(typed[stable_order(group)]), data_type, dumps)
            tables.append(summaries | {"dumps": dumps, "row": typed[firsts]})
        table = end_to_end(tables)
        if len(tables) > 1:
            table = take(table, stable_order(table["row"]))
        first = rows.take(table.pop("row"))
        loop = first.loop if self.by == "tensor" else np.full(len(first), ABSENT)
        return table | take(self._shared_columns(rows), first.shared_index) | {"desc": first.desc, "loop": loop}

    def _shared_columns(self, rows: TensorRows) -> Table:
        table = {name: np.fromiter(map(attrgetter(name), rows.shared_fields), object) for name in _SHARED}
        if self.by == "desc":
            table["core"][:] = None
        kinds = numbered(zip(table["label"], table["data_type"], strict=True), self._kinds)
        return table | {"kind": kinds, "core_number": numbered(table["core"], self._core_numbers)}


def numbered(keys: Iterable[T], numbers: dict[T, int]) -> Ints:
    """Return each key's number, giving new keys the next ones."""
    return ints([numbers.setdefault(key, len(numbers)) for key in keys])


def _merge(tables: list[Table]) -> Table:
    table = end_to_end(tables)
    return merged(table, group_rows(table["core_number"], table["kind"], table["desc"])[1])
