"""Where the runtime puts brackets, line breaks and fillers among a tensor's values."""

import math
from functools import lru_cache
from itertools import accumulate
from operator import mul
from typing import NamedTuple

import numpy as np

from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, ints, ranks_within, starts_of
from dumpview.numtext.numbers import Breaks

_WRAP = 30  # values on a line of a shapeless tensor; the first line has one more
_NEVER = 1 << 62


def _row_break(depth: int) -> bytes:
    return b"]" * depth + b",\n" + b"[" * depth


def _periods(shape: tuple[int, ...]) -> list[int]:
    """How many values each inner level of brackets holds, innermost first."""
    return [min(max(size, 1), _NEVER) for size in accumulate(shape[:0:-1], mul)]


class _Boundaries(NamedTuple):
    row: Ints
    values_before: Ints  # in that row's tensor
    after: Ints  # the index of the value that it follows, among all that are being formatted


def _boundaries(rows: TensorRows, first: int, counts: Ints, *, period: Ints, phase: int) -> _Boundaries:
    """The places that come every `period` values."""
    earliest = np.maximum(first - phase, 0) // period + 1
    latest = (np.minimum(first + counts, rows.count - 1) - phase) // period
    per_row = np.maximum(latest - earliest + 1, 0)
    row = np.repeat(np.arange(len(rows)), per_row)
    before = (ranks_within(per_row) + earliest[row]) * period[row] + phase
    return _Boundaries(row, values_before=before, after=starts_of(counts)[row] + before - first - 1)


def wrap_breaks(rows: TensorRows, first: int, counts: Ints) -> Breaks:
    after = _boundaries(rows, first, counts, period=np.full(len(rows), _WRAP), phase=1).after
    return Breaks(after, np.zeros_like(after), [b", \n"])


def shape_breaks(rows: TensorRows, first: int, counts: Ints) -> Breaks:
    in_use, shape_index = np.unique(rows.shared_index, return_inverse=True)
    levels = [_periods(rows.shared_fields[shared_index].shape or ()) for shared_index in in_use.tolist()]
    deepest = max(1, *map(len, levels))
    periods = ints([level + [_NEVER] * (deepest - len(level)) for level in levels])[shape_index]
    boundaries = _boundaries(rows, first, counts, period=periods[:, 0], phase=0)
    outer_levels_closed = np.zeros_like(boundaries.after)
    for level in range(1, deepest):
        outer_levels_closed += boundaries.values_before % periods[boundaries.row, level] == 0
    return Breaks(boundaries.after, outer_levels_closed, [_row_break(depth + 1) for depth in range(deepest)])


@lru_cache(maxsize=16)
def fillers(shape: tuple[int, ...], present: int) -> bytes:
    """A dash for each element of the shape after the first `present`."""
    missing = np.arange(present, math.prod(shape))
    depths = np.zeros_like(missing)
    for period in _periods(shape):
        depths += missing % period == 0
    dashes = [b",-"] + [_row_break(depth) + b"-" for depth in range(1, len(shape))]
    if present:
        return b"".join([dashes[depth] for depth in depths.tolist()])
    return b"-" + b"".join([dashes[depth] for depth in depths[1:].tolist()])
