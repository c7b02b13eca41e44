"""NumPy idioms for treating many records as columns."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import repeat
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from dumpview.model.dtypes import Array

Ints = NDArray[np.int64]
T = TypeVar("T")
_WORTH_NARROWING = 1024  # rows
CHUNK = 1 << 15  # values; as float64, a few arrays of this size stay in the cache


def ints(values: Any = ()) -> Ints:
    return np.asarray(values, np.int64)


def windows(buffer: Any, width: int) -> Array:
    """A view whose item i is the `width` bytes at offset i: one index gathers or scatters whole fields."""
    size = memoryview(buffer).nbytes
    return np.ndarray((max(size - width + 1, 0),), f"V{width}", buffer, strides=(1,))


def take(columns: dict[str, Any], rows: Any) -> dict[str, Any]:
    return {name: column[rows] for name, column in columns.items()}


class GrowingColumn:
    """A column that comes a piece at a time. Its type widens to hold what is added."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._room: Array = np.empty(0, dtype)
        self._count = 0

    @property
    def values(self) -> Array:
        """A view, which later additions leave as it is."""
        return self._room[: self._count]

    def extend(self, values: Array) -> None:
        dtype, count = np.promote_types(self._room.dtype, values.dtype), self._count + len(values)
        if count > len(self._room) or dtype != self._room.dtype:
            room = np.empty(2 * count, dtype)  # the half that is not written to takes no memory
            room[: self._count] = self.values
            self._room = room
        self._room[self._count : count] = values
        self._count = count


def gathered(parts: Iterable[dict[str, Array]]) -> dict[str, Array]:
    """At least one set of columns, end to end, in the types of the first. The parts are not held all at once."""
    columns: dict[str, tuple[np.dtype[Any], bytearray]] = {}  # a bytearray grows in place
    for part in parts:
        for name, values in part.items():
            dtype, data = columns.setdefault(name, (values.dtype, bytearray()))
            data += values.astype(dtype, copy=False).tobytes()
    return {name: np.frombuffer(data, dtype) for name, (dtype, data) in columns.items()}


def as_dicts(columns: Mapping[str, Iterable[Any]]) -> Iterator[dict[str, Any]]:
    """Return each row as a dict. There must be a column."""
    return map(dict, map(zip, repeat(tuple(columns)), zip(*columns.values(), strict=True)))


def index_of_each(items: Iterable[T]) -> dict[T, int]:
    """0, 1, 2 ... for the distinct items, in order of appearance."""
    return {item: number for number, item in enumerate(dict.fromkeys(items))}


def _narrowed(column: Array) -> Array:
    """In 8 or 16 bits if its numbers fit, as NumPy sorts those in linear time."""
    if len(column) < _WORTH_NARROWING or column.dtype.kind not in "iu" or column.min() < 0:
        return column
    narrowest = np.min_scalar_type(column.max())
    return column.astype(narrowest, copy=False) if narrowest.itemsize <= 2 else column


def stable_order(*columns: Array) -> Ints:
    """The rows by rising value; equal ones keep their order. The first column counts most."""
    if len(columns) == 1:
        return _narrowed(columns[0]).argsort(kind="stable")
    return ints(np.lexsort([_narrowed(column) for column in reversed(columns)]))


def opens_run(*columns: Array) -> Array:
    """Whether each row differs from the one before."""
    opens = np.zeros(len(columns[0]), bool)
    opens[:1] = True
    for column in columns:
        opens[1:] |= column[1:] != column[:-1]
    return opens


def group_rows(*columns: Array) -> tuple[Ints, Ints]:
    """Group equal rows: the first row of each group, in order of appearance, and each row's group."""
    count = len(columns[0])
    varying = [_narrowed(column) for column in columns if count and (column != column[0]).any()]
    if not varying:
        return np.zeros(min(count, 1), np.int64), np.zeros(count, np.int64)
    order = np.lexsort(varying)
    opens = opens_run(*(column[order] for column in varying))
    firsts = order[opens]
    group = np.empty(count, np.int64)
    sizes = np.diff(np.append(np.flatnonzero(opens), count))
    group[order] = firsts.argsort().argsort().repeat(sizes)
    return np.sort(firsts), group


def rows_by_group(group: Array) -> Iterator[Ints]:
    """The rows of each group that has any, by rising group number."""
    if len(group) and (group == group[0]).all():
        yield np.arange(len(group))
    elif len(group):
        order = stable_order(group)
        yield from np.split(order, np.flatnonzero(opens_run(group[order]))[1:])


def starts_of(counts: Array) -> Ints:
    """Where each of some runs starts when they are laid end to end."""
    return ints(np.cumsum(counts) - counts)


def ranks_within(counts: Array) -> Ints:
    """0, 1, 2 ... counted afresh in each run."""
    return ints(np.arange(counts.sum()) - np.repeat(starts_of(counts), counts))


def ranks_in_groups(group: Ints) -> Ints:
    """For each row, how many of its group come before it."""
    ranks = np.empty(len(group), np.int64)
    ranks[stable_order(group)] = ranks_within(np.bincount(group))
    return ranks


def continue_ranks(group: Ints, keys: Iterable[Any], counted: Counter[Any]) -> Ints:
    """The same, going on from what is `counted` under each group's key, which it adds to."""
    earlier = []
    for key, count in zip(keys, np.bincount(group).tolist(), strict=True):
        earlier.append(counted[key])
        counted[key] += count
    return ranks_in_groups(group) + ints(earlier)[group]


def chunks(counts: Array, size: int) -> Iterator[slice]:
    """Split rows into stretches whose counts add up to at most `size`; a larger row stands alone."""
    totals, start = np.cumsum(counts), 0
    while start < len(counts):
        stop = max(int(np.searchsorted(totals, totals[start] - counts[start] + size, "right")), start + 1)
        yield slice(start, stop)
        start = stop


def chunks_of(count: int, size: int = CHUNK) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def most_common(values: Array, default: int = 0) -> int:
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()]) if len(values) else default


def divisors(count: int) -> Ints:
    """Return them in rising order."""
    small = np.arange(1, math.isqrt(count) + 1)
    small = small[count % small == 0]
    return np.union1d(small, count // small)
