"""Keep the chosen tensors of a whole input in memory, for the commands that must see them all."""

from collections.abc import Iterable
from dataclasses import fields, replace

import numpy as np

from dumpview.batch import Batch, TensorRows
from dumpview.columns import Ints, group_rows, ints, starts_of
from dumpview.names import checkpoint_name
from dumpview.records import Tensor, core_rank


def hold(batches: Iterable[Batch]) -> TensorRows:
    """Each tensor's values start at a multiple of their size, so that `data` can be indexed as any type."""
    held, data = TensorRows(), bytearray()
    names = [column.name for column in fields(held)[2:]]
    columns = {name: bytearray() for name in names}  # these grow in place; a list of parts would double the peak
    for batch in batches:
        rows = batch.tensors
        start = np.empty_like(rows.start)
        for data_type, typed in rows.by_data_type():
            data += bytes(-len(data) % 8)
            start[typed] = len(data) + starts_of(rows.count[typed]) * data_type.itemsize
            data += rows.take(typed).raw(data_type).view("u1").data
        moved = replace(rows, form=rows.form + len(held.forms), start=start)
        held.forms += rows.forms if len(rows) else []
        for name in names:
            columns[name] += ints(getattr(moved, name)).tobytes()
    return TensorRows(held.forms, data, *(np.frombuffer(columns[name], np.int64) for name in names))  # type: ignore[arg-type]


def in_order(rows: TensorRows) -> Ints:
    """Source by source and launch by launch; in each, core by core and then as the core dumped them."""
    sources: dict[str, int] = {}
    keys = [(sources.setdefault(f.source, len(sources)), f.launch or 0, core_rank(f.core)) for f in rows.forms]
    ranks = {key: rank for rank, key in enumerate(sorted(set(keys)))}
    return ints(np.argsort(rows.per_form([ranks[key] for key in keys]), kind="stable"))


def forms_of(rows: TensorRows) -> list[Tensor]:
    """Those that some row has."""
    return [rows.forms[number] for number in np.unique(rows.form).tolist()]


def checkpoint_names(rows: TensorRows) -> list[str]:
    tensors = map(rows.record, group_rows(rows.form, rows.desc)[0].tolist())
    return list(dict.fromkeys(checkpoint_name(tensor.desc, tensor.label) for tensor in tensors))
