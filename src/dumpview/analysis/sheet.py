"""Lay tensors out as one sheet of rows and columns, for `show`."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import group_rows, rows_by_group, starts_of
from dumpview.model.dtypes import Array
from dumpview.model.errors import OptionError
from dumpview.model.names import checkpoint_name, core_list, counted, place_name
from dumpview.tensors.collect import dump_order
from dumpview.tensors.shapes import Shape, format_shape
from dumpview.tensors.view import View

Slices = list[slice | int]
_MOST_CELLS = 1 << 28


@dataclass
class Sheet:
    title: str
    values: Array
    present: Array | None  # where rows are of unequal length
    row_name: Callable[[int], str]
    column_names: range
    wrapped: bool = False  # one flat tensor, whose columns count on from each row's name

    def column_name(self, column: int) -> str:
        return f"{'+' * self.wrapped}{self.column_names[column]}"

    def reduced(self, down: int, across: int) -> Array:
        """The mean of each block. NaN in a block wins, then infinity; a block without values is masked."""
        lefts = np.arange(0, self.values.shape[1], across)
        cells = []
        for top in range(0, len(self.values), down):
            band = self.values[top : top + down]
            there = np.ones(band.shape, bool) if self.present is None else self.present[top : top + down]
            count = np.add.reduceat(there.sum(axis=0), lefts)
            with np.errstate(all="ignore"):
                mean = np.add.reduceat(band.sum(axis=0, dtype="f8"), lefts) / np.maximum(count, 1)
            mean[np.isnan(mean) & ~np.logical_or.reduceat(np.isnan(band).any(axis=0), lefts)] = np.inf
            cells.append(np.ma.masked_array(mean, count == 0))
        return np.ma.stack(cells)


def parse_slices(text: str | None) -> Slices:
    slices: Slices = []
    for word in text.strip("[] ").replace(" ", "").split(",") if text else ():
        if not re.fullmatch(r"-?[0-9]{1,18}|(-?[0-9]{1,18})?:(-?[0-9]{1,18})?(:([1-9][0-9]{0,17})?)?", word):
            raise OptionError(f"slice: {word!r} is no index or slice, such as 3, 0:8 or -4:")
        slices.append(slice(*(int(n) if n else None for n in word.split(":"))) if ":" in word else int(word))
    return slices


def _axes(shape: Shape, slices: Slices) -> list[range]:
    if len(slices) > len(shape):
        raise OptionError(
            f"slice: {len(slices)} indices for the shape {format_shape(shape)}; --shape gives it more axes"
        )
    axes = []
    for size, chosen in zip(shape, [*slices, *[slice(None)] * len(shape)], strict=False):
        axes.append(range(size)[slice(chosen, chosen + 1 or None) if isinstance(chosen, int) else chosen])
    return axes


def _cut(values: Array, shape: Shape, axes: list[range]) -> Array:
    """Tensors of one shape, end to end, as [tensor, row, column]."""
    picked = values.reshape(-1, *shape)[(slice(None), *(slice(axis.start, axis.stop, axis.step) for axis in axes))]
    return picked.reshape(len(picked), math.prod(map(len, axes[:-1])), len(axes[-1]))


def _row_index(axes: list[range], row: int) -> str:
    place = np.unravel_index(row, [len(axis) for axis in axes[:-1]]) if axes[:-1] else ()
    return ",".join(str(axis[int(at)]) for axis, at in zip(axes, place, strict=False))


def _numbers(rows: TensorRows) -> Array:
    data_type = dtypes.named(rows.shared_fields[rows.shared_index[0]].data_type)
    numbers = data_type.numbers(rows.raw(data_type))
    return numbers.astype({"float16": "f4", "bool": "u1"}.get(data_type.name, numbers.dtype), copy=False)


def sheet_of(rows: TensorRows, view: View, slices: Slices) -> Sheet:
    rows = view.apply(rows.take(rows.count > 0))[0]
    rows = rows.take(dump_order(rows))
    first, shared_fields = rows.record(0), rows.shared_in_use()
    types = sorted({shared.data_type for shared in shared_fields})
    if len(rows) == 1:
        title = place_name(None, first.launch, first.core, first.desc, first.label, first.loop)
    else:
        title = f"{checkpoint_name(first.desc, first.label)}{' and more' * bool(np.ptp(rows.desc))}"
        title += f", {counted(len(rows), 'tensor')} on {core_list(shared.core for shared in shared_fields)}"
    if len(types) == 1 and (whole := view.claim(int(rows.count.sum()), first.label)):
        sheet = _single(_numbers(rows), whole, slices)
    elif len(rows) == 1:
        sheet = _single(_numbers(rows), first.shape or (int(rows.count[0]),), slices)
    else:
        sheet = _stacked(rows, slices)
    if not sheet.values.size:
        raise OptionError("the slice leaves no values")
    return replace(sheet, title=f"{title}: {', '.join(types)}{sheet.title}")


def _single(numbers: Array, shape: Shape, slices: Slices) -> Sheet:
    axes = _axes(shape, slices)
    values, title = _cut(numbers, shape, axes)[0], f", {format_shape(shape)}"
    width = 8 if values.size <= 128 else 16 if values.size <= 512 else 64
    if len(shape) > 1 or values.size <= width:
        return Sheet(title, values, None, lambda row: _row_index(axes, row), axes[-1])
    padded = np.append(values, np.zeros(-values.size % width, values.dtype)).reshape(-1, width)
    present = (np.arange(padded.size) < values.size).reshape(padded.shape)
    steps = range(0, width * axes[0].step, axes[0].step)
    return Sheet(title, padded, present, lambda row: str(axes[0][row * width]), steps, wrapped=True)


def _stacked(rows: TensorRows, slices: Slices) -> Sheet:
    firsts, variant = group_rows(rows.shared_index, rows.count)
    shapes = [rows.shared_fields[rows.shared_index[row]].shape or (int(rows.count[row]),) for row in firsts.tolist()]
    axes = [_axes(shape, slices) for shape in shapes]
    heights = np.array([math.prod(map(len, one[:-1])) for one in axes])[variant]
    columns, tops = max((one[-1] for one in axes), key=len), starts_of(heights)
    if int(heights.sum()) * len(columns) > _MOST_CELLS:
        raise OptionError("these tensors are too many or too unequal for one sheet; pick fewer, or use --slice")
    plans = zip(rows_by_group(variant), shapes, axes, strict=True)
    blocks = [_cut(_numbers(rows.take(some)), shape, kept) for some, shape, kept in plans]
    values = np.zeros((heights.sum(), len(columns)), np.result_type(*{block.dtype for block in blocks}))
    present = np.zeros(values.shape, bool)
    for some, block in zip(rows_by_group(variant), blocks, strict=True):
        lines = tops[some, None] + np.arange(block.shape[1])
        values[lines, : block.shape[2]], present[lines, : block.shape[2]] = block, True
    varies = {name: len({getattr(f, name) for f in rows.shared_fields}) > 1 for name in ("source", "launch")}
    varies.update(desc=bool(np.ptp(rows.desc)), loop=bool(np.ptp(rows.loop)))

    def row_name(line: int) -> str:
        row = int(tops.searchsorted(line, "right")) - 1
        tensor = rows.record(row)
        parts = [tensor.core or tensor.label, *(f"{name} {getattr(tensor, name)}" for name in varies if varies[name])]
        index = _row_index(axes[variant[row]], line - int(tops[row]))
        return " ".join(filter(None, [*parts, index and f"[{index}]"]))

    return Sheet(
        f", each {format_shape(shapes[0])}" * (len(set(shapes)) == 1),
        values,
        None if present.all() else present,
        row_name,
        columns,
    )
