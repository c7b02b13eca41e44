"""What is in a dump, per core and per checkpoint."""

from collections.abc import Iterable, Iterator
from operator import itemgetter

import numpy as np

from dumpview.analysis.select import Filtered
from dumpview.analysis.stats.merging import MergedRows
from dumpview.analysis.stats.results import CoreRow, TensorRow, core_order, forget_differing_origin
from dumpview.analysis.stats.summary import Summary, is_worth_counting, summarise
from dumpview.model.batch import ABSENT, Batch, TensorRows
from dumpview.model.columns import Ints, chunks, group_rows, ints, stable_order
from dumpview.model.dtypes import DataType
from dumpview.model.records import OVERFLOWED, Head, Located, Notice, Timestamp

_CHUNK = 1 << 16  # values at a time: enough to pay for the calls, few enough to stay in the cache
_COUNTED_CHUNK = 1 << 19  # of these, only the distinct values have to stay in the cache
_LARGEST_CHUNK = 1 << 20


class Stats:
    """`by` is `core` (a row per core, desc and type), `desc` (across cores) or `tensor` (each on its own)."""

    def __init__(self, batches: Iterable[Filtered], by: str) -> None:
        self.by = by
        self._batches = batches
        self._cores: dict[str | None, CoreRow] = {}
        self._selected_cores: set[str | None] = set()  # those of which the filters keep something

    def cores(self) -> list[CoreRow]:
        """Complete once `tensors` has read the input."""
        selected = (row for row in self._cores.values() if row.core in self._selected_cores)
        return sorted(selected, key=lambda row: core_order(row.core))

    def tensors(self) -> Iterator[TensorRow]:
        """With `by="tensor"` the rows come as they are read, so that memory stays flat. Else this call reads all."""
        if self.by == "tensor":
            return self._read_rows()
        merged = MergedRows()
        for row in self._read_rows():
            merged.add(row)
        return iter(merged)

    def _read_rows(self) -> Iterator[TensorRow]:
        for batch in self._batches:
            for head in batch.heads():
                self._count_head(head)
            self._count_records(batch.kept)
            yield from self._rows(batch.kept.tensors)

    def _core(self, record: Located) -> CoreRow:
        row = self._cores.get(record.core)
        if row is None:
            row = self._cores[record.core] = CoreRow(core=record.core, source=record.source, launch=record.launch)
        forget_differing_origin(row, record)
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

    def _rows(self, rows: TensorRows) -> list[TensorRow]:
        found: list[tuple[int, TensorRow]] = []
        for data_type, typed in rows.by_data_type():
            if self.by == "tensor":
                firsts = group = np.arange(len(typed))
            else:
                firsts, group = group_rows(rows.shared_index[typed], rows.desc[typed])
            dumps = np.bincount(group)
            summaries = _summarise_groups(rows.take(typed[stable_order(group)]), data_type, dumps)
            first = rows.take(typed[firsts])
            columns = (column.tolist() for column in (first.order, first.shared_index, first.desc, first.loop, dumps))
            for order, shared_index, desc, loop, count, summary in zip(*columns, summaries, strict=True):
                shared = rows.shared_fields[shared_index]
                row = TensorRow(
                    core=None if self.by == "desc" else shared.core,
                    source=shared.source,
                    launch=shared.launch,
                    desc=None if desc == ABSENT else desc,
                    loop=loop if self.by == "tensor" else None,
                    label=shared.label,
                    location=shared.location,
                    data_type=shared.data_type,
                    dumps=count,
                    summary=summary,
                )
                found.append((order, row))
        return [row for _, row in sorted(found, key=itemgetter(0))]


def _summarise_groups(rows: TensorRows, data_type: DataType, members: Ints) -> Iterator[Summary]:
    """`rows` holds each group's tensors together, `members` of them at a time."""
    bounds = np.append(0, np.cumsum(members))
    counts = np.add.reduceat(rows.count, bounds[:-1])
    for chunk in chunks(counts, _COUNTED_CHUNK if is_worth_counting(data_type, counts) else _CHUNK):
        raw = rows.take(slice(bounds[chunk.start], bounds[chunk.stop])).raw(data_type)
        if len(raw) <= _LARGEST_CHUNK:
            yield from summarise(data_type, raw, counts[chunk])
            continue
        whole = Summary()
        for start in range(0, len(raw), _LARGEST_CHUNK):
            part = raw[start : start + _LARGEST_CHUNK]
            whole.absorb(summarise(data_type, part, ints([len(part)]))[0])
        yield whole
