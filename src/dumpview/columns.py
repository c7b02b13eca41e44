"""NumPy idioms for treating many records as columns."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dumpview.dtypes import Array

Ints = NDArray[np.int64]


def ints(values: Any = ()) -> Ints:
    return np.asarray(values, np.int64)


def windows(buffer: Any, width: int) -> Array:
    """A view whose item i is the `width` bytes at offset i: one index gathers or scatters whole fields."""
    size = memoryview(buffer).nbytes
    return np.ndarray((max(size - width + 1, 0),), f"V{width}", buffer, strides=(1,))


def group_rows(*columns: Array) -> tuple[Ints, Ints]:
    """Group equal rows: the first row of each group, in order of appearance, and each row's group."""
    count = len(columns[0])
    varying = [column for column in columns if count and (column != column[0]).any()]
    if not varying:
        return np.zeros(min(count, 1), np.int64), np.zeros(count, np.int64)
    order = np.lexsort(varying)
    opens = np.zeros(count, bool)
    opens[0] = True
    for column in varying:
        ordered = column[order]
        opens[1:] |= ordered[1:] != ordered[:-1]
    firsts = order[opens]
    group = np.empty(count, np.int64)
    group[order] = firsts.argsort().argsort()[opens.cumsum() - 1]
    return np.sort(firsts), group


def members(group: Array) -> Iterator[Ints]:
    """The rows of each group that has any, by rising group number."""
    if len(group):
        order = np.argsort(group, kind="stable")
        ordered = group[order]
        yield from np.split(order, np.flatnonzero(ordered[1:] != ordered[:-1]) + 1)


def starts_of(counts: Array) -> Ints:
    """Where each of some runs starts when they are laid end to end."""
    return ints(np.cumsum(counts) - counts)


def ranks_within(counts: Array) -> Ints:
    """0, 1, 2 ... counted afresh in each run."""
    return ints(np.arange(counts.sum()) - np.repeat(starts_of(counts), counts))


def chunks(counts: Array, size: int) -> Iterator[slice]:
    """Split rows into stretches whose counts add up to at most `size`; a larger row stands alone."""
    totals, start = np.cumsum(counts), 0
    while start < len(counts):
        stop = max(int(np.searchsorted(totals, totals[start] - counts[start] + size, "right")), start + 1)
        yield slice(start, stop)
        start = stop
