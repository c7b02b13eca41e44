"""Joins on integer keys. Row numbers have 32 bits, and the work goes a piece at a time, to spare memory."""

from collections.abc import Callable, Iterator

import numpy as np

from dumpview.model.dtypes import Array

NO_ROW = -1
PIECE = 1 << 16  # rows


def pieces(length: int) -> Iterator[slice]:
    return (slice(start, min(start + PIECE, length)) for start in range(0, length, PIECE))


def piecewise(work: Callable[..., Array], *columns: Array) -> Array:
    """`work(*columns)` for work that treats each row by itself, without its temporary arrays at full length."""
    first = work(*(column[:PIECE] for column in columns))
    result = np.empty(len(columns[0]), first.dtype)
    for piece in pieces(len(result)):
        result[piece] = work(*(column[piece] for column in columns)) if piece.start else first
    return result


def rows_where(mask: Array) -> Array:
    return np.flatnonzero(mask).astype(np.int32)


def order_by(*columns: Array) -> Array:
    """Stable. The first column counts most."""
    return np.lexsort(columns[::-1]).astype(np.int32)


def taken(column: Array, rows: Array, missing: object) -> Array:
    """`column[rows]`, with `missing` for NO_ROW."""
    found = np.full(len(rows), missing, column.dtype)
    found[rows != NO_ROW] = column[rows[rows != NO_ROW]]
    return found


def sums_before(keys: Array, amounts: Array | None = None) -> Array:
    """For each row, how many earlier rows have its key, or the sum of their `amounts`."""
    order = order_by(keys)
    opens = np.ones(len(keys), bool)
    opens[1:] = piecewise(lambda row, before: keys[row] != keys[before], order[1:], order[:-1])
    if amounts is None:
        running = np.arange(len(keys), dtype=np.int32)
    else:
        running = np.cumsum(amounts[order], dtype=np.int64) - amounts[order]
    sums = np.empty_like(running)
    sums[order] = running - np.maximum.accumulate(np.where(opens, running, 0))
    return sums


class SortedKeys:
    """Finds the rows that have a key. They count in the order of their `times`, or else in their own."""

    def __init__(self, keys: Array, times: Array | None = None) -> None:
        self.order = order_by(keys) if times is None else order_by(keys, times)
        self._keys, self._times = keys[self.order], times

    def span(self, keys: Array) -> tuple[Array, Array]:
        """Where the rows of each key start and stop in `order`."""
        return self._keys.searchsorted(keys), self._keys.searchsorted(keys, "right")

    def nth(self, keys: Array, numbers: Array | int) -> Array:
        def find(keys: Array, numbers: Array) -> Array:
            start, stop = self.span(keys)
            return taken(self.order, np.where(start + numbers < stop, start + numbers, NO_ROW), NO_ROW)

        return piecewise(find, keys, np.broadcast_to(numbers, len(keys)))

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
