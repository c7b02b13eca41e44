"""Keep the selected tensors of a whole input in memory, for the commands that must see them all."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from dumpview.model.batch import TENSOR_COLUMNS, Batch, TensorRows
from dumpview.model.columns import Ints, group_rows, index_of_each, ints, starts_of
from dumpview.model.dtypes import Array, DataType
from dumpview.model.names import checkpoint_name
from dumpview.model.records import CoreRank, Tensor, core_rank


def collect_tensors(batches: Iterable[Batch]) -> TensorRows:
    """Each tensor's values start at a multiple of their size, so that `data` can be indexed as any type."""
    shared_fields: list[Tensor] = []
    data: Any = bytearray()
    # These grow in place. A list of parts, joined at the end, would double the peak.
    columns = {name: bytearray() for name in TENSOR_COLUMNS}
    for rows in (batch.tensors for batch in batches if len(batch.tensors)):
        start = np.empty_like(rows.start)
        for data_type, typed in rows.by_data_type():
            data += bytes(-len(data) % 8)
            start[typed] = len(data) + starts_of(rows.count[typed]) * data_type.itemsize
            data += rows.take(typed).raw(data_type).view("u1").data
        moved = replace(rows, shared_index=rows.shared_index + len(shared_fields), start=start)
        shared_fields += rows.shared_fields
        for name, column in columns.items():
            column += ints(getattr(moved, name)).tobytes()
    arrays = {name: np.frombuffer(column, np.int64) for name, column in columns.items()}
    return TensorRows(shared_fields=shared_fields, data=data, **arrays)


def numbered(rows: TensorRows, key: Callable[[Tensor], Hashable], numbers: dict[Any, int] | None = None) -> Ints:
    """Return a number for each row, which is the same where its shared fields give the same key.

    `numbers` has those of earlier calls, and gets the new ones.
    """
    numbers = {} if numbers is None else numbers
    return ints(rows.broadcast([numbers.setdefault(key(shared), len(numbers)) for shared in rows.shared_fields]))


def launches_in(rows: TensorRows) -> Iterator[tuple[tuple[str, int | None], Ints]]:
    """Yield each source and launch, with its rows."""
    return rows.grouped_by(attrgetter("source", "launch"))


def sources_in(rows: TensorRows) -> list[str]:
    return list(dict.fromkeys(shared.source for shared in rows.shared_fields))


def core_order(rows: TensorRows, sources: Mapping[str, int]) -> Ints:
    """Return numbers that sort the rows by source, then by launch, and then by core."""

    def place(shared: Tensor) -> tuple[int, int, CoreRank]:
        return sources[shared.source], shared.launch or 0, core_rank(shared.core)

    return numbered(rows, place, index_of_each(sorted(map(place, rows.shared_fields))))


def dump_order(rows: TensorRows) -> Ints:
    """Return the rows core by core, and on each core in the order in which it dumped them."""
    return ints(np.argsort(core_order(rows, index_of_each(sources_in(rows))), kind="stable"))


def store_of(rows: TensorRows, data_type: DataType) -> tuple[Array, Ints]:
    """Return the data of collected tensors as raw values of this type, and where each row starts in them."""
    size = data_type.itemsize
    return np.frombuffer(rows.data, data_type.storage, len(rows.data) // size), rows.start // size


def values_at(rows: TensorRows, index: Ints, default: float) -> Array:
    """Return a row of float64 for each tensor, whatever its type. An index beyond its end gives the default."""
    values = np.full((len(rows), len(index)), default, "f8")
    for data_type, some in rows.by_data_type():
        store, starts = store_of(rows, data_type)
        tile, column = np.nonzero(index < rows.count[some, None])
        values[some[tile], column] = data_type.widen(store[starts[some[tile]] + index[column]])
    return values


def checkpoint_names(rows: TensorRows) -> list[str]:
    firsts, _ = group_rows(rows.shared_index, rows.desc)
    tensors = map(rows.record, firsts.tolist())
    return list(dict.fromkeys(checkpoint_name(tensor.desc, tensor.label) for tensor in tensors))
