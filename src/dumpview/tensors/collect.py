"""Keep the selected tensors of a whole input in memory, for the commands that must see them all."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from dumpview.model.batch import TENSOR_COLUMNS, Batch, TensorRows
from dumpview.model.columns import Ints, group_rows, index_of_each, ints, starts_of
from dumpview.model.names import checkpoint_name
from dumpview.model.records import Tensor, core_rank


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


def dump_order(rows: TensorRows) -> Ints:
    """Source by source and launch by launch; in each, core by core and then as the core dumped them."""
    sources = index_of_each(shared.source for shared in rows.shared_fields)
    keys = [(sources[shared.source], shared.launch or 0, core_rank(shared.core)) for shared in rows.shared_fields]
    ranks = {key: rank for rank, key in enumerate(sorted(set(keys)))}
    return ints(np.argsort(rows.broadcast([ranks[key] for key in keys]), kind="stable"))


def checkpoint_names(rows: TensorRows) -> list[str]:
    firsts, _ = group_rows(rows.shared_index, rows.desc)
    tensors = map(rows.record, firsts.tolist())
    return list(dict.fromkeys(checkpoint_name(tensor.desc, tensor.label) for tensor in tensors))
