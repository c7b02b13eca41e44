"""Joins on integer keys. Row numbers have 32 bits, and the work goes a piece at a time, to spare memory."""

from collections.abc import Callable, Iterator

import numpy as np

from dumpview.model.columns import chunks_of, group_rows, opens_run, ranks_within, stable_order, starts_of
from dumpview.model.dtypes import Array

NO_ROW = -1
PIECE = 1 << 16  # rows
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def pieces(length: int) -> Iterator[slice]:
    return chunks_of(length, PIECE)


def piecewise(work: Callable[..., Array], *columns: Array) -> Array:
    """`work(*columns)` for work that treats each row by itself, without its temporary arrays at full length."""
    first = work(*(column[:PIECE] for column in columns))
    result = np.empty(len(columns[0]), first.dtype)
    for piece in pieces(len(result)):
        result[piece] = work(*(column[piece] for column in columns)) if piece.start else first
    return result


def row_type(length: int) -> type:
    """The type for the row numbers of a table."""
    return np.int32 if length < 1 << 31 else np.int64


def rows_where(mask: Array) -> Array:
    return np.flatnonzero(mask).astype(row_type(len(mask)))


def order_by(*columns: Array) -> Array:
    """Stable. The first column counts most."""
    return stable_order(*columns).astype(row_type(len(columns[0])))


def taken(column: Array, rows: Array, missing: object) -> Array:
    """`column[rows]`, with `missing` for NO_ROW."""
    found = column[rows] if len(column) else np.empty(len(rows), column.dtype)
    found[rows == NO_ROW] = missing
    return found


class Coder:
    """Numbers the distinct rows of some integer columns as they first appear. The columns come a piece at a time."""

    def __init__(self) -> None:
        self._codes: dict[tuple[int, ...], int] = {}

    @property
    def keys(self) -> list[tuple[int, ...]]:
        """By code."""
        return list(self._codes)

    def codes(self, *columns: Array) -> Array:
        examples, group = _groups(columns)
        order, codes = np.argsort(examples), np.empty(len(examples), np.int32)
        keys = zip(*(column[examples[order]].tolist() for column in columns), strict=True)
        codes[order] = [self._codes.setdefault(key, len(self._codes)) for key in keys]
        return codes[group]


def _groups(columns: tuple[Array, ...]) -> tuple[Array, Array]:
    """The first row of each distinct kind, and each row's kind. Sorting a hash is quicker than sorting each column."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    varying = [column for column in columns if (column != column[:1]).any()]
    for column in varying:
        hashes = (hashes + column.astype(np.uint64)) * _MIXER
    ordered = np.sort(hashes)
    distinct = ordered[opens_run(ordered)]
    group = distinct.searchsorted(hashes)
    firsts = np.full(len(distinct), len(group))
    np.minimum.at(firsts, group, np.arange(len(group)))
    if all((column[firsts][group] == column).all() for column in varying):
        return firsts, group
    return group_rows(*varying)


def sums_before(keys: Array, amounts: Array | None = None) -> Array:
    """For each row, how many earlier rows have its key, or the sum of their `amounts`."""
    order = order_by(keys)
    opens = opens_run(keys[order])
    if amounts is None:
        running: Array = np.arange(len(keys), dtype=np.int32)
    else:
        running = starts_of(amounts[order])
    sums = np.empty_like(running)
    sums[order] = running - np.maximum.accumulate(np.where(opens, running, 0))
    return sums


class SortedKeys:
    """Finds the rows that have a key. They count in the order of their `times`, or else in their own.

    With `among`, only those rows are found, and their order there takes the place of their own.
    """

    def __init__(self, keys: Array, times: Array | None = None, *, among: Array | None = None) -> None:
        columns = [keys] if times is None else [keys, times]
        self.order = order_by(*columns) if among is None else among[order_by(*(column[among] for column in columns))]
        self._keys, self._times = keys[self.order], times

    def span(self, keys: Array) -> tuple[Array, Array]:
        """Where the rows of each key start and stop in `order`."""
        return self._keys.searchsorted(keys), self._keys.searchsorted(keys, "right")

    def first(self, keys: Array) -> Array:
        def find(keys: Array) -> Array:
            # In our keys' type, or they would be converted for each search. What does not fit fails the test below.
            places = self._keys.searchsorted(keys.astype(self._keys.dtype, copy=False)).clip(max=len(self._keys) - 1)
            return np.where(self._keys[places] == keys, self.order[places], NO_ROW)

        return piecewise(find, keys) if len(self._keys) else np.full(len(keys), NO_ROW, self.order.dtype)

    def nth(self, keys: Array, numbers: Array | int) -> Array:
        def find(keys: Array, numbers: Array) -> Array:
            start, stop = self.span(keys)
            return taken(self.order, np.where(start + numbers < stop, start + numbers, NO_ROW), NO_ROW)

        return piecewise(find, keys, np.broadcast_to(numbers, len(keys)))

    def last(self, keys: Array) -> Array:
        start, stop = self.span(keys)
        return taken(self.order, np.where(start < stop, stop - 1, NO_ROW), NO_ROW)

    def every(self, keys: Array) -> tuple[Array, Array]:
        """All pairs of a place in `keys` and a row that has that key."""
        start, stop = self.span(keys)
        places = np.repeat(np.arange(len(keys)), stop - start)
        return places, self.order[start[places] + ranks_within(stop - start)]

    def latest(self, keys: Array, times: Array) -> Array:
        """The last row of each key that is no later than its time."""
        return piecewise(self._latest, keys, times)

    def _latest(self, keys: Array, times: Array) -> Array:
        assert self._times is not None
        start, high = self.span(keys)
        low = start.copy()
        while len(unsettled := np.flatnonzero(low < high)):
            middle = (low[unsettled] + high[unsettled]) // 2
            early = self._times[self.order[middle]] <= times[unsettled]
            low[unsettled[early]] = middle[early] + 1
            high[unsettled[~early]] = middle[~early]
        return taken(self.order, np.where(low > start, low - 1, NO_ROW), NO_ROW)
