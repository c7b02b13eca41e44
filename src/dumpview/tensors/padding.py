"""Leave out the values that a labels file calls padding."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, group_rows, rows_by_group
from dumpview.model.names import checkpoint_name, counted
from dumpview.tensors.labels import Label, Labels
from dumpview.tensors.shapes import Shape
from dumpview.tensors.tiling import Extent, TileLayout


class Plan(NamedTuple):
    """How some like tensors are to be seen."""

    shape: Shape | None
    places: Ints | None = None  # where the values to keep were dumped, unless all are kept in their order


class Rearranged(NamedTuple):
    rows: TensorRows
    dumped_places: dict[int, Ints]  # by shared index, for the tensors whose values were moved or left out


def rearranged(rows: TensorRows, plans: Iterable[tuple[Ints, Plan]]) -> Rearranged:
    """Each plan is for rows with the same shared fields and count. Rows that have none stay as they are."""
    changing = {name: getattr(rows, name).copy() for name in ("shared_fields", "shared_index", "start", "count")}
    result = replace(rows, **changing)
    pieces, size, dumped_places = [rows.data], len(rows.data), {}
    for some, plan in plans:
        shared, index = rows.shared_of(some[0]), len(result.shared_fields)
        result.shared_fields.append(replace(shared, shape=plan.shape))
        result.shared_index[some] = index
        if plan.places is None:
            continue
        kept = rows.take(some).raw(dtypes.named(shared.data_type)).reshape(len(some), -1).take(plan.places, axis=1)
        alignment = -size % 8
        pieces += [bytes(alignment), kept.tobytes()]
        result.start[some] = size + alignment + np.arange(len(some)) * kept[0].nbytes
        result.count[some], dumped_places[index] = len(plan.places), plan.places
        size += alignment + kept.nbytes
    if dumped_places:
        result.data = b"".join(pieces)
    firsts, shared_index = group_rows(result.shared_index)
    in_use = result.shared_index[firsts].tolist()
    result.shared_fields, result.shared_index = [result.shared_fields[index] for index in in_use], shared_index
    return Rearranged(result, {new: dumped_places[old] for new, old in enumerate(in_use) if old in dumped_places})


class Padding:
    """`warn` hears once of each checkpoint that its label does not fit."""

    def __init__(self, labels: Labels, warn: Callable[[str], None]) -> None:
        self._labels = {name: label for name, label in labels.by_name.items() if label.describes_padding}
        self._warn = warn
        self._misfits: set[str] = set()

    def leave_out(self, rows: TensorRows, *, keep_listed: bool = False) -> Rearranged:
        """The same tensors with only their valid values, in row-major order."""
        if not self._labels:
            return Rearranged(rows, {})
        plans = []
        # With no desc it is an array whose key only happens to be a label, such as the label's golden.
        for name, own in rows.grouped_by(lambda shared: None if shared.desc is None else shared.label):
            label = self._labels.get(name or "")
            if label and not (keep_listed and label.tiles):
                plans += [(own[some], plan) for some, plan in self._plans(label, rows.take(own))]
        return rearranged(rows, plans)

    def _plans(self, label: Label, rows: TensorRows) -> Iterable[tuple[Ints, Plan]]:
        tiling = label.extents(rows)
        _, variant = group_rows(rows.shared_index, rows.count, tiling.layout_index, *tiling.valid.T)
        for some in rows_by_group(variant):
            first = some[0]
            layout, count = tiling.layouts[tiling.layout_index[first]], int(rows.count[first])
            valid = Extent(*tiling.valid[first].tolist())
            if count > math.prod(layout.extent):
                self._warn_of_misfit(label, int(rows.desc[first]), count, math.prod(layout.extent))
            elif count and not (layout.is_flat and valid.columns >= count):
                yield some, _valid_part(layout, valid, count)

    def _warn_of_misfit(self, label: Label, desc: int, count: int, room: int) -> None:
        if label.name not in self._misfits:
            self._misfits.add(label.name)
            has = f"{checkpoint_name(desc, label.name)} has {counted(count, 'value')}"
            self._warn(f"{has}, and its label's shape holds only {room:,}; no padding is left out of such a tensor")


def _valid_part(layout: TileLayout, valid: Extent, count: int) -> Plan:
    places = layout.valid_places(valid, count)
    if layout.is_flat or len(places) < math.prod(valid):
        return Plan(None, places)
    return Plan(tuple(valid) if layout.planes > 1 else (valid.rows, valid.columns), places)
