"""Lay an assembled tensor out for `show`, alone or beside its golden."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dumpview.analysis.diff.worst import absolute_errors
from dumpview.analysis.matrix import Matrix, Slices, block_maxima, single_matrix
from dumpview.model.dtypes import Array
from dumpview.model.errors import OptionError
from dumpview.tensors.whole import Whole


class SideBySide(NamedTuple):
    """Three matrices of one shape. The error is the absolute one."""

    title: str
    actual: Matrix
    expected: Matrix
    error: Matrix

    def largest_wrong(self, down: int, across: int) -> Array:
        """The largest error among the wrong values of each block; masked where none is wrong."""
        assert self.error.wrong is not None
        errors = block_maxima(np.where(self.error.wrong, self.error.values, -1), down, across)
        return np.ma.masked_less(errors, 0)


def _printable(values: Array) -> Array:
    if values.dtype == np.float16:  # whose shortest digits are too few to tell its value
        return values.astype(np.float32)
    return values.astype(np.uint8) if values.dtype == bool else values


def _laid_out(values: Array, slices: Slices) -> Matrix:
    matrix = single_matrix(values.ravel(), values.shape, slices)
    if not matrix.values.size:
        raise OptionError("the slice leaves no values")
    return matrix


def matrix_of_whole(whole: Whole, slices: Slices) -> Matrix:
    matrix = _laid_out(_printable(whole.values), slices)
    launch = f"launch {whole.launch}, " if whole.launch else ""
    matrix.title = f"{launch}{whole.name}: {whole.data_type}{matrix.title}"
    if whole.holes:
        matrix.holes = _laid_out(~whole.covered, slices).values
        matrix.present = _laid_out(whole.covered, slices).values
        matrix.title += f", {whole.holes:,} not covered"
    return matrix


def _widened(values: Array) -> Array:
    return values if values.itemsize == 8 else values.astype("f8")


def side_by_side(whole: Whole, slices: Slices) -> SideBySide:
    assert whole.expected is not None and whole.wrong is not None
    actual, expected = matrix_of_whole(whole, slices), _laid_out(_printable(whole.expected), slices)
    with np.errstate(invalid="ignore"):
        errors = absolute_errors(_widened(actual.values), _widened(expected.values))
    if actual.present is not None:
        errors[~actual.present] = 0
    actual.wrong = _laid_out(whole.wrong, slices).values
    wrong, shown = np.count_nonzero(whole.wrong), np.count_nonzero(actual.wrong)
    title = f"{actual.title}, {wrong:,} wrong" + (f" ({shown:,} in this slice)" if shown < wrong else "")
    return SideBySide(
        title,
        actual=replace(actual, title="actual"),
        expected=replace(expected, title="expected"),
        error=replace(actual, title="absolute error", values=errors),
    )
