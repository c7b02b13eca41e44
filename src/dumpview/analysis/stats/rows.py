"""What is in a dump, per core and per checkpoint."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from dumpview.analysis.stats.summary import Summary, summarise
from dumpview.model.batch import ABSENT, Batch, TensorRows
from dumpview.model.columns import Ints, chunks, group_rows, ints
from dumpview.model.dtypes import DataType
from dumpview.model.records import OVERFLOWED, Head, Located, Notice, core_rank

_CHUNK = 1 << 16  # values at a time: enough to pay for the calls, few enough to stay in the cache
_LARGEST_CHUNK = 1 << 20


@dataclass(slots=True)
class CoreRow:
    core: str | None
    source: str | None
    launch: int | None
    records: int = 0
    bytes_used: int | None = None
    peak_use: float | None = None  # the fullest that its buffer was in one launch, from 0 to 1
    overflowed: bool = False


@dataclass(slots=True)
class TensorRow:
    core: str | None
    source: str | None
    launch: int | None
    desc: int | None
    loop: int | None
    label: str | None
    data_type: str
    dumps: int
    summary: Summary


def _widen(row: CoreRow | TensorRow, record: Located | TensorRow) -> None:
    """A row that spans several sources or launches names none."""
    row.source = row.source if row.source == record.source else None
    row.launch = row.launch if row.launch == record.launch else None


def _core_order(row: CoreRow | TensorRow) -> tuple[int, int]:
    kind, number = core_rank(row.core)
    return (1 - kind if kind < 2 else kind), number  # vector cores first, as the runtime prints them


class Stats:
    """`by` is `core` (a row per core, desc and type), `desc` (across cores) or `tensor` (each on its own)."""

    def __init__(self, by: str) -> None:
        self.by = by
        self._cores: dict[str | None, CoreRow] = {}

    def cores(self) -> list[CoreRow]:
        """Complete once `tensors` has been run through."""
        return sorted(self._cores.values(), key=_core_order)

    def tensors(self, batches: Iterable[Batch]) -> Iterator[TensorRow]:
        """With `by="tensor"` the rows come as they are read, so that memory stays flat."""
        merged: dict[Any, TensorRow] = {}
        for batch in batches:
            self._count(batch)
            for row in self._rows(batch.tensors):
                if self.by == "tensor":
                    yield row
                    continue
                key = (row.core if self.by == "core" else None, row.desc, row.label, row.data_type)
                if (known := merged.setdefault(key, row)) is not row:
                    _widen(known, row)
                    known.dumps += row.dumps
                    known.summary.absorb(row.summary)
        if self.by == "desc":
            for row in merged.values():
                row.core = None
        yield from sorted(merged.values(), key=_core_order)

    def _core(self, record: Located) -> CoreRow:
        row = self._cores.get(record.core)
        if row is None:
            row = self._cores[record.core] = CoreRow(record.core, record.source, record.launch)
        _widen(row, record)
        return row

    def _count(self, batch: Batch) -> None:
        for rows in (batch.tensors, batch.messages):
            for shared, count in zip(rows.shared_fields, np.bincount(rows.shared_index).tolist(), strict=False):
                if count:
                    self._core(shared).records += count
        for _, record in batch.others:
            if isinstance(record, Head):
                self._count_head(record)
            elif not isinstance(record, Notice):
                self._core(record).records += 1
            elif record.kind == "overflow":
                self._core(record).overflowed = True

    def _count_head(self, head: Head) -> None:
        row = self._core(head)
        row.overflowed |= head.rsv == OVERFLOWED
        if head.block_initial_space and head.block_remain_len is not None:
            used = head.block_initial_space - head.block_remain_len
            row.bytes_used = (row.bytes_used or 0) + used
            row.peak_use = max(row.peak_use or 0, used / head.block_initial_space)

    def _rows(self, rows: TensorRows) -> list[TensorRow]:
        found: list[tuple[int, TensorRow]] = []
        for data_type, typed in rows.by_data_type():
            if self.by == "tensor":
                firsts = group = np.arange(len(typed))
            else:
                firsts, group = group_rows(rows.shared_index[typed], rows.desc[typed])
            dumps = np.bincount(group)
            summaries = _summarise_groups(rows.take(typed[np.argsort(group, kind="stable")]), data_type, dumps)
            columns = (
                column[typed[firsts]].tolist() for column in (rows.order, rows.shared_index, rows.desc, rows.loop)
            )
            for order, number, desc, loop, count, summary in zip(*columns, dumps.tolist(), summaries, strict=True):
                shared = rows.shared_fields[number]
                place = (shared.core, shared.source, shared.launch, None if desc == ABSENT else desc)
                loop = loop if self.by == "tensor" else None
                found.append((order, TensorRow(*place, loop, shared.label, shared.data_type, count, summary)))
        return [row for _, row in sorted(found, key=lambda pair: pair[0])]


def _summarise_groups(rows: TensorRows, data_type: DataType, members: Ints) -> Iterator[Summary]:
    """`rows` holds each group's tensors together, `members` of them at a time."""
    bounds = np.append(0, np.cumsum(members))
    counts = np.add.reduceat(rows.count, bounds[:-1])
    for some in chunks(counts, _CHUNK):
        raw = rows.take(slice(bounds[some.start], bounds[some.stop])).raw(data_type)
        if len(raw) <= _LARGEST_CHUNK:
            yield from summarise(data_type, raw, counts[some])
            continue
        whole = Summary()
        for start in range(0, len(raw), _LARGEST_CHUNK):
            part = raw[start : start + _LARGEST_CHUNK]
            whole.absorb(summarise(data_type, part, ints([len(part)]))[0])
        yield whole
