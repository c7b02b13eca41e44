"""Lay tensors out as one matrix of rows and columns, for `show`."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import zip_longest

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


@dataclass(kw_only=True)
class Matrix:
    title: str
    values: Array
    present: Array | None = None  # where rows are of unequal length
    holes: Array | None = None  # of an assembled tensor; these are not present either
    wrong: Array | None = None
    row_name: Callable[[int], str]
    column_names: range
    wrapped: bool = False  # one flat tensor, whose columns count on from each row's name

    def column_name(self, column: int) -> str:
        name = self.column_names[column]
        return f"+{name}" if self.wrapped else str(name)

    def blocks_with_holes(self, down: int, across: int) -> Array:
        if self.holes is None:
            return np.zeros((math.ceil(len(self.values) / down), math.ceil(self.values.shape[1] / across)), bool)
        return block_maxima(self.holes, down, across)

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


def block_maxima(values: Array, down: int, across: int) -> Array:
    height, width = values.shape
    narrowed = np.maximum.reduceat(values, np.arange(0, width, across), axis=1)
    return np.maximum.reduceat(narrowed, np.arange(0, height, down), axis=0)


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
            f"slice: {len(slices)} indices for the shape {format_shape(shape)}; use fewer, or a --shape with more axes"
        )
    axes = []
    for size, index in zip_longest(shape, slices):
        if isinstance(index, int):
            index = slice(index, None if index == -1 else index + 1)
        axes.append(range(size)[index or slice(None)])
    return axes


def _cut(values: Array, shape: Shape, axes: list[range]) -> Array:
    """Tensors of one shape, end to end, as [tensor, row, column]."""
    picked = values.reshape(-1, *shape)[(slice(None), *(slice(axis.start, axis.stop, axis.step) for axis in axes))]
    return picked.reshape(len(picked), math.prod(map(len, axes[:-1])), len(axes[-1]))


def _row_index(axes: list[range], row: int) -> str:
    place = np.unravel_index(row, [len(axis) for axis in axes[:-1]]) if axes[:-1] else ()
    return ",".join(str(axis[int(at)]) for axis, at in zip(axes, place, strict=False))


def _numbers(rows: TensorRows) -> Array:
    data_type = dtypes.named(rows.shared_of(0).data_type)
    numbers = data_type.numbers(rows.raw(data_type))
    if numbers.dtype == np.float16:  # whose shortest digits are too few to tell its value
        return numbers.astype(np.float32)
    return numbers.astype(np.uint8) if data_type.kind == "bool" else numbers


def matrix_of(rows: TensorRows, view: View, slices: Slices) -> Matrix:
    rows = view.apply(rows.take(rows.count > 0))
    rows = rows.take(dump_order(rows))
    first, shared_fields = rows.record(0), rows.shared_in_use()
    types = sorted({shared.data_type for shared in shared_fields})
    if len(rows) == 1:
        title = place_name(None, first.launch, first.core, first.desc, first.label, first.loop)
    else:
        title = checkpoint_name(first.desc, first.label) + (" and more" if np.ptp(rows.desc) else "")
        title += f", {counted(len(rows), 'tensor')} on {core_list(shared.core for shared in shared_fields)}"
    if len(types) == 1 and (whole := view.claim(int(rows.count.sum()), first.label)):
        matrix = single_matrix(_numbers(rows), whole, slices)
    elif len(rows) == 1:
        matrix = single_matrix(_numbers(rows), first.shape or (int(rows.count[0]),), slices)
    else:
        matrix = _stacked(rows, slices)
    if not matrix.values.size:
        raise OptionError("the slice leaves no values")
    return replace(matrix, title=f"{title}: {', '.join(types)}{matrix.title}")


def single_matrix(numbers: Array, shape: Shape, slices: Slices) -> Matrix:
    axes = _axes(shape, slices)
    values, title = _cut(numbers, shape, axes)[0], f", {format_shape(shape)}"
    width = 8 if values.size <= 128 else 16 if values.size <= 512 else 64
    if len(shape) > 1 or values.size <= width:
        return Matrix(title=title, values=values, row_name=lambda row: _row_index(axes, row), column_names=axes[-1])
    padded = np.append(values, np.zeros(-values.size % width, values.dtype)).reshape(-1, width)
    present = (np.arange(padded.size) < values.size).reshape(padded.shape)
    steps = range(0, width * axes[0].step, axes[0].step)
    return Matrix(
        title=title,
        values=padded,
        present=present,
        row_name=lambda row: str(axes[0][row * width]),
        column_names=steps,
        wrapped=True,
    )


def _stacked(rows: TensorRows, slices: Slices) -> Matrix:
    firsts, variant = group_rows(rows.shared_index, rows.count)
    shapes = [rows.shared_of(row).shape or (int(rows.count[row]),) for row in firsts.tolist()]
    axes = [_axes(shape, slices) for shape in shapes]
    heights = np.array([math.prod(map(len, one[:-1])) for one in axes])[variant]
    columns, tops = max((one[-1] for one in axes), key=len), starts_of(heights)
    if int(heights.sum()) * len(columns) > _MOST_CELLS:
        cut = "a smaller slice" if slices else "use --slice"
        raise OptionError(f"these tensors are too many or too unequal for one picture; pick fewer, or {cut}")
    plans = zip(rows_by_group(variant), shapes, axes, strict=True)
    blocks = [_cut(_numbers(rows.take(alike)), shape, kept) for alike, shape, kept in plans]
    values = np.zeros((heights.sum(), len(columns)), np.result_type(*{block.dtype for block in blocks}))
    present = np.zeros(values.shape, bool)
    for alike, block in zip(rows_by_group(variant), blocks, strict=True):
        lines = tops[alike, None] + np.arange(block.shape[1])
        values[lines, : block.shape[2]], present[lines, : block.shape[2]] = block, True
    varying = _varying_fields(rows)

    def row_name(line: int) -> str:
        row = int(tops.searchsorted(line, "right")) - 1
        tensor = rows.record(row)
        parts = [tensor.core or tensor.label, *(f"{name} {getattr(tensor, name)}" for name in varying)]
        if index := _row_index(axes[variant[row]], line - int(tops[row])):
            parts.append(f"[{index}]")
        return " ".join(filter(None, parts))

    return Matrix(
        title=f", each {format_shape(shapes[0])}" if len(set(shapes)) == 1 else "",
        values=values,
        present=None if present.all() else present,
        row_name=row_name,
        column_names=columns,
    )


def _varying_fields(rows: TensorRows) -> list[str]:
    """Those that a row's name needs, besides the core."""
    shared_fields = rows.shared_in_use()
    varying = [name for name in ("source", "launch") if len({getattr(shared, name) for shared in shared_fields}) > 1]
    return varying + [name for name in ("desc", "loop") if np.ptp(getattr(rows, name))]
