"""Leave out the values that a labels file, or the printer of a tile, calls padding."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, group_rows, rows_by_group
from dumpview.model.names import checkpoint_name, counted
from dumpview.model.records import Tensor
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


def valid_shape(tensor: Tensor) -> Shape | None:
    """The part of its shape that holds data, if the tensor's printer has said that this is not all of it."""
    valid = dict(tensor.details).get("valid_shape") if tensor.details else None
    if not tensor.shape or not isinstance(valid, tuple) or len(valid) != len(tensor.shape) or valid == tensor.shape:
        return None
    fits = all(type(size) is int and 0 <= size <= whole for size, whole in zip(valid, tensor.shape, strict=True))
    return valid if fits else None


def within_valid_shapes(rows: TensorRows) -> Rearranged:
    plans = _valid_shape_plans(rows)
    return rearranged(rows, plans) if plans else Rearranged(rows, {})


def _valid_shape_plans(rows: TensorRows) -> list[tuple[Ints, Plan]]:
    is_padded = [valid_shape(shared) is not None for shared in rows.shared_fields]
    if not any(is_padded) or not len(padded := np.flatnonzero(rows.broadcast(is_padded))):
        return []
    plans = []
    for some in rows_by_group(group_rows(rows.shared_index[padded], rows.count[padded])[1]):
        first = padded[some[0]]
        shared, count = rows.shared_of(first), int(rows.count[first])
        shape, valid = shared.shape or (), valid_shape(shared) or ()
        outer, inside = np.arange(count), np.ones(count, bool)
        for size, kept in zip(shape[:0:-1], valid[:0:-1], strict=True):
            outer, coordinate = np.divmod(outer, min(max(size, 1), count + 1))
            inside &= coordinate < kept
        places = np.flatnonzero(inside & (outer < valid[0]))
        plans.append((padded[some], Plan(valid if len(places) == math.prod(valid) else None, places)))
    return plans


def _label_that_says_padding(shared: Tensor) -> str | None:
    # With no desc it is an array whose key only happens to be a label, such as the label's golden.
    return None if shared.desc is None or valid_shape(shared) else shared.label


class Padding:
    """`warn` hears once of each checkpoint that its label does not fit."""

    def __init__(self, labels: Labels, warn: Callable[[str], None]) -> None:
        self._labels = {name: label for name, label in labels.by_name.items() if label.describes_padding}
        self._warn = warn
        self._misfits: set[str] = set()

    def leave_out(self, rows: TensorRows, *, keep_listed: bool = False) -> Rearranged:
        """The same tensors with only their valid values, in row-major order."""
        if not self._labels:
            return within_valid_shapes(rows)
        plans = _valid_shape_plans(rows)
        for name, own in rows.grouped_by(_label_that_says_padding):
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
