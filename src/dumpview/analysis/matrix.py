"""Lay tensors out as rows and columns for `show`: as they were dumped, assembled, or beside their golden."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from dumpview.analysis.diff.worst import absolute_errors
from dumpview.formats.golden.mapping import about_to_read
from dumpview.messages import COLON, Text, joined, plural
from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import chunks_of, group_rows, rows_by_group, starts_of
from dumpview.model.dtypes import Array, DataType
from dumpview.model.errors import OptionError
from dumpview.model.names import checkpoint_name, core_list, place_name
from dumpview.tensors.collect import dump_order
from dumpview.tensors.shapes import Shape, format_shape
from dumpview.tensors.view import View
from dumpview.tensors.whole import Whole

Slices = list[slice | int]
_MOST_CELLS = 1 << 28
_AT_ONCE = 1 << 18  # values
_EMPTY_SLICE = Text("the slice leaves no values")


class Plane:
    """Rows and columns that are computed only when a part of them is read, as the whole may not fit into memory."""

    def __init__(self, shape: tuple[int, ...], read: Callable[[slice, slice], Array]) -> None:
        self.shape, self.read = shape, read

    @staticmethod
    def of(values: Array) -> "Plane":
        return Plane(values.shape, lambda rows, columns: about_to_read(values[rows, columns]))

    @staticmethod
    def wrapping(flat: Array, width: int) -> "Plane":
        """The last row is filled up with zeros."""

        def read(rows: slice, columns: slice) -> Array:
            values = about_to_read(flat[rows.start * width : rows.stop * width])
            return np.pad(values, (0, -len(values) % width)).reshape(-1, width)[:, columns]

        return Plane((-(-len(flat) // width), width), read)

    def __len__(self) -> int:
        return self.shape[0]

    def map(self, function: Callable[..., Array], *others: "Plane") -> "Plane":
        return Plane(self.shape, lambda *part: function(*(plane.read(*part) for plane in (self, *others))))

    def reduce(self, operation: np.ufunc, down: int, across: int, dtype: Any = None) -> Array:
        """Return what the operation makes of each block of so many rows and columns."""
        (height, width), bands = self.shape, []
        lefts, step = np.arange(0, width, across), max(_AT_ONCE // width, 1)
        for top in range(0, height, down):
            bottom = min(top + down, height)
            parts = (self.read(slice(row, min(row + step, bottom)), slice(None)) for row in range(top, bottom, step))
            with np.errstate(all="ignore"):
                cells = [operation.reduceat(operation.reduce(part, axis=0, dtype=dtype), lefts) for part in parts]
                bands.append(operation.reduce(cells))
        return np.array(bands)

    def count(self) -> int:
        bands = chunks_of(len(self), max(_AT_ONCE // self.shape[1], 1))
        return sum(int(np.count_nonzero(self.read(rows, slice(None)))) for rows in bands)


@dataclass(kw_only=True)
class Matrix:
    title: str
    values: Plane
    present: Plane | None = None  # where rows are of unequal length
    holes: Plane | None = None  # of an assembled tensor; these are not present either
    wrong: Plane | None = None
    row_name: Callable[[int], str]
    column_names: range
    wrapped: bool = False  # one flat tensor, whose columns count on from each row's name

    def column_name(self, column: int) -> str:
        name = self.column_names[column]
        return f"+{name}" if self.wrapped else str(name)

    def blocks_with_holes(self, down: int, across: int) -> Array:
        if self.holes is None:
            return np.zeros((math.ceil(len(self.values) / down), math.ceil(self.values.shape[1] / across)), bool)
        return self.holes.reduce(np.logical_or, down, across)

    def reduced(self, down: int, across: int) -> Array:
        """The mean of each block. NaN in a block wins, then infinity; a block without values is masked."""
        sums = self.values.reduce(np.add, down, across, "f8")
        if self.present:
            counts = self.present.reduce(np.add, down, across, "i4")
        else:
            edges = zip(self.values.shape, (down, across), strict=True)
            counts = np.outer(*(np.diff(np.arange(0, size, step), append=size) for size, step in edges))
        if np.isnan(sums).any():  # infinities of both signs add up to NaN too
            sums[np.isnan(sums) & ~self.values.map(np.isnan).reduce(np.logical_or, down, across)] = np.inf
        return np.ma.masked_array(sums / np.maximum(counts, 1), counts == 0)

    @cached_property
    def non_finite(self) -> dict[str, int]:
        """How many values are NaN, and how many are infinite."""
        if self.values.map(np.isfinite).count() == math.prod(self.values.shape):
            return {"NaN": 0, "inf": 0}
        return {"NaN": self.values.map(np.isnan).count(), "inf": self.values.map(np.isinf).count()}


def parse_slices(text: str | None) -> Slices:
    slices: Slices = []
    for word in text.strip("[] ").replace(" ", "").split(",") if text else ():
        if not re.fullmatch(r"-?[0-9]{1,18}|(-?[0-9]{1,18})?:(-?[0-9]{1,18})?(:([1-9][0-9]{0,17})?)?", word):
            raise OptionError(Text("slice: {word!r} is not an index or a slice, such as 3, 0:8 or -4:", word=word))
        slices.append(slice(*(int(n) if n else None for n in word.split(":"))) if ":" in word else int(word))
    return slices


def _axes(shape: Shape, slices: Slices) -> list[range]:
    if len(slices) > len(shape):
        template = "slice: {count} indices are too many for the shape {shape}; use fewer, or a --shape with more axes"
        raise OptionError(Text(template, count=len(slices), shape=format_shape(shape)))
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


def _printable(data_type: DataType, raw: Array) -> Array:
    numbers = data_type.numbers(raw)
    if numbers.dtype == np.float16:  # whose shortest digits are too few to tell its value
        return data_type.widen(raw).astype(np.float32)
    return numbers.astype(np.uint8) if data_type.kind == "bool" else numbers


def _numbers(rows: TensorRows) -> Array:
    data_type = dtypes.named(rows.shared_of(0).data_type)
    return _printable(data_type, rows.raw(data_type))


def matrix_of(rows: TensorRows, view: View, slices: Slices) -> Matrix:
    rows = view.apply(rows.take(rows.count > 0))
    rows = rows.take(dump_order(rows))
    first, shared_fields = rows.record(0), rows.shared_in_use()
    types = sorted({shared.data_type for shared in shared_fields})
    if len(rows) == 1:
        title = place_name(None, first.launch, first.core, first.desc, first.label, first.loop)
    else:
        title = Text(
            "{name} and more, {tensors} on {cores}" if np.ptp(rows.desc) else "{name}, {tensors} on {cores}",
            name=checkpoint_name(first.desc, first.label),
            tensors=plural(len(rows), "1 tensor", "{count:,} tensors"),
            cores=core_list(shared.core for shared in shared_fields),
        )
    if len(types) == 1 and (whole := view.claim(int(rows.count.sum()), first.label)):
        matrix = single_matrix(_numbers(rows), whole, slices)
    elif len(rows) == 1:
        matrix = single_matrix(_numbers(rows), first.shape or (int(rows.count[0]),), slices)
    else:
        matrix = _stacked(rows, slices)
    return replace(matrix, title=title + COLON + joined(filter(None, [*types, matrix.title])))


def single_matrix(numbers: Array, shape: Shape, slices: Slices) -> Matrix:
    axes = _axes(shape, slices)
    values, title = _cut(numbers, shape, axes)[0], format_shape(shape)
    if not values.size:
        raise OptionError(_EMPTY_SLICE)
    width = 8 if values.size <= 128 else 16 if values.size <= 512 else 64
    if len(shape) > 1 or values.size <= width:
        return Matrix(
            title=title, values=Plane.of(values), row_name=lambda row: _row_index(axes, row), column_names=axes[-1]
        )
    steps = range(0, width * axes[0].step, axes[0].step)
    return Matrix(
        title=title,
        values=Plane.wrapping(values[0], width),
        present=Plane.wrapping(np.broadcast_to(True, values.size), width),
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
        template = (
            "these tensors are too many or too unequal in size for one picture; select fewer, or a smaller slice"
            if slices
            else "these tensors are too many or too unequal in size for one picture; select fewer, or use --slice"
        )
        raise OptionError(Text(template))
    if not heights.sum() * len(columns):
        raise OptionError(_EMPTY_SLICE)
    plans = zip(rows_by_group(variant), shapes, axes, strict=True)
    blocks = [_cut(_numbers(rows.take(alike)), shape, kept) for alike, shape, kept in plans]
    values = np.zeros((heights.sum(), len(columns)), np.result_type(*{block.dtype for block in blocks}))
    present = np.zeros(values.shape, bool)
    for alike, block in zip(rows_by_group(variant), blocks, strict=True):
        lines = tops[alike, None] + np.arange(block.shape[1])
        values[lines, : block.shape[2]], present[lines, : block.shape[2]] = block, True
    # Besides the core, a row's name has only the fields that differ between the rows.
    in_use, descs_vary, loops_vary = rows.shared_in_use(), np.ptp(rows.desc), np.ptp(rows.loop)
    varying = [name for name in ("source", "launch") if len({getattr(shared, name) for shared in in_use}) > 1]

    def row_name(line: int) -> str:
        row = int(tops.searchsorted(line, "right")) - 1
        shared, index = rows.shared_of(row), _row_index(axes[variant[row]], line - int(tops[row]))
        parts = [shared.core or shared.label, *(f"{name} {getattr(shared, name)}" for name in varying)]
        if descs_vary and shared.desc is not None:
            parts.append(f"desc {rows.desc[row]}")
        before, after = "".join(f"{part} " for part in parts if part), f"[{index}]" if index else ""
        if loops_vary:
            return Text("{before}loop {loop}{after}", before=before, loop=rows.loop[row], after=after and f" {after}")
        return (before + after).rstrip()

    return Matrix(
        title=Text("each {shape}", shape=format_shape(shapes[0])) if len(set(shapes)) == 1 else "",
        values=Plane.of(values),
        present=None if present.all() else Plane.of(present),
        row_name=row_name,
        column_names=columns,
    )


class SideBySide(NamedTuple):
    """Three matrices of one shape. The error is the absolute one."""

    title: str
    actual: Matrix
    expected: Matrix
    error: Matrix

    def largest_wrong(self, down: int, across: int) -> Array:
        """The largest error among the wrong values of each block; masked where none is wrong."""
        assert self.error.wrong is not None
        errors, wrong = self.error.values, self.error.wrong

        def read(*part: slice) -> Array:
            marks = wrong.read(*part)
            return np.where(marks, errors.read(*part), -1) if marks.any() else np.broadcast_to(-1.0, marks.shape)

        return np.ma.masked_less(Plane(errors.shape, read).reduce(np.maximum, down, across), 0)


def _laid_out(values: Array, slices: Slices, data_type: DataType | None = None) -> Matrix:
    matrix = single_matrix(values.reshape(-1), values.shape, slices)
    return replace(matrix, values=matrix.values.map(partial(_printable, data_type))) if data_type else matrix


def matrix_of_whole(whole: Whole, slices: Slices) -> Matrix:
    matrix = _laid_out(whole.values, slices, whole.data_type)
    name = joined([f"launch {whole.launch}", whole.name]) if whole.launch else whole.name
    matrix.title = name + COLON + joined([whole.data_type.name, matrix.title])
    if whole.holes:
        covered = _laid_out(whole.covered, slices).values
        matrix.holes = matrix.present.map(np.greater, covered) if matrix.present else covered.map(np.logical_not)
        matrix.present = covered
        matrix.title = Text("{title}, {count:,} not covered", title=matrix.title, count=whole.holes)
    return matrix


def _errors(actual: Array, expected: Array, present: Array | bool = True) -> Array:
    with np.errstate(invalid="ignore"):
        errors = absolute_errors(*(side if side.itemsize == 8 else side.astype("f8") for side in (actual, expected)))
    return np.where(present, errors, 0)


def side_by_side(whole: Whole, slices: Slices) -> SideBySide:
    assert whole.expected is not None and whole.wrong is not None
    actual, expected = matrix_of_whole(whole, slices), _laid_out(whole.expected, slices, whole.expected_type)
    errors = actual.values.map(_errors, expected.values, *filter(None, [actual.present]))
    actual.wrong = _laid_out(whole.wrong, slices).values
    wrong, shown = np.count_nonzero(whole.wrong), actual.wrong.count()
    template = "{title}, {wrong:,} wrong ({shown:,} in this slice)" if shown < wrong else "{title}, {wrong:,} wrong"
    return SideBySide(
        Text(template, title=actual.title, wrong=wrong, shown=shown),
        actual=replace(actual, title=Text("actual")),
        expected=replace(expected, title=Text("expected")),
        error=replace(actual, title=Text("absolute error"), values=errors),
    )
