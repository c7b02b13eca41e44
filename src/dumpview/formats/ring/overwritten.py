"""Tell that the device went round its ring again before the runtime had saved it, as CANN 9.0 lets it.

The runtime then copies a whole ring from where it had stopped, so the newest records come before older ones. Records
of one size still line up, and only their contents give it away: a clock that runs backwards, or a counter that
goes 487..499, 419..486 within just one ring's worth of bytes.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dumpview.formats.device import codes
from dumpview.formats.device.framing import heads_at
from dumpview.formats.device.schemas import Cell, RecordHead, RingMessageHead, RingTensorHead, RingTimeStamp
from dumpview.messages import Text
from dumpview.model.columns import Ints, group_rows, ints, windows
from dumpview.model.dtypes import Array

_MAX_ARGUMENTS = 6
_MAX_SERIES = 32  # in a piece of the file
_LEAST_PER_LAP = 4


class _Series(NamedTuple):
    """The records of one `printf` or `DumpTensor` call."""

    places: Ints  # in the file without its stale runs
    numbers: Array  # a row for each record, and a column for each number that may be a counter


class OverwriteWatch:
    """Takes one file's real records in turn."""

    def __init__(self, ring_size: int) -> None:
        self._ring_size = ring_size
        self._passed = 0  # bytes
        self._last_cycle = np.zeros(1, np.uint64)
        self._recent: dict[tuple[int, ...], _Series] = {}

    def sign_in(self, data: bytes, offsets: Ints) -> str | None:
        """What shows that records were overwritten, if anything does."""
        heads = heads_at(data, offsets)
        tags, sizes = heads["tag"], ints(heads["length"]) + RecordHead.size
        start, places = self._passed, self._passed + sizes.cumsum() - sizes
        self._passed += int(sizes.sum())
        stamps = offsets[(tags == codes.TIME_STAMP) & (sizes >= RingTimeStamp.size)]
        cycles = np.concatenate([self._last_cycle, RingTimeStamp.gather(data, stamps)["cycle"]])
        self._last_cycle = cycles[-1:]
        if self._passed + sizes.max(initial=0) > self._ring_size and (cycles[1:] < cycles[:-1]).any():
            return Text("time stamps run backwards")
        tensors = (tags == codes.TENSOR) & (sizes > RingTensorHead.size)
        prints = (tags == codes.PRINT) & (sizes > RingMessageHead.size + 2 * Cell.size)
        earlier, self._recent = self._recent, {}
        for key, series in (
            *_tensor_series(data, offsets[tensors], places[tensors]),
            *_print_series(data, offsets[prints], places[prints], sizes[prints]),
        ):
            if key in earlier:
                series = _Series(*map(np.concatenate, zip(earlier[key], series, strict=True)))
            old = series.places.searchsorted(self._passed - 3 * self._ring_size)
            self._recent[key] = _Series(series.places[old:], series.numbers[old:])
            if any(self._is_rotated(series.places, column, start) for column in series.numbers.T):
                return Text("a counter in the records goes back by exactly one lap")
        return None

    def _is_rotated(self, places: Ints, numbers: Array, start: int) -> bool:
        """Whether one lap's worth of a counter stands with its later part first, and ends after `start`."""
        drops = np.count_nonzero(numbers[1:] < numbers[:-1])
        if not drops or drops * _LEAST_PER_LAP > len(numbers):
            return False
        with np.errstate(invalid="ignore"):
            steps = np.diff(numbers)
            step = np.partition(steps, len(steps) // 2)[len(steps) // 2]
            if not 0 < step < np.inf:
                return False
            edges = np.concatenate([[0], np.flatnonzero(steps != step) + 1, [len(numbers)]])
            first, last = edges[:-2], edges[2:] - 1
            count = last - first + 1
            rotated = (numbers[last] + step == numbers[first]) & (count >= _LEAST_PER_LAP) & (places[last] >= start)
        span = places[last] - places[first]
        fills_ring = (span < self._ring_size) & (span + 2 * span // (count - 1) >= self._ring_size)
        return bool((rotated & fills_ring).any())


def _calls(*columns: Array) -> Iterator[tuple[tuple[int, ...], Ints]]:
    if len(columns[0]):
        firsts, group = group_rows(*columns)
        for common in np.flatnonzero(np.bincount(group) * _MAX_SERIES >= len(group)):
            yield tuple(int(column[firsts[common]]) for column in columns), np.flatnonzero(group == common)


def _tensor_series(data: bytes, offsets: Ints, places: Ints) -> Iterator[tuple[tuple[int, ...], _Series]]:
    """An address can count, and so can the first value if the data is a ramp."""
    heads = RingTensorHead.gather(data, offsets)
    first = windows(data, 4)[offsets + RingTensorHead.size]
    with np.errstate(invalid="ignore"):
        numbers = np.array([heads["addr"], first.view("<i4"), first.view("<f4")], float)
    for key, rows in _calls(heads["block"], heads["desc"]):
        yield key, _Series(places[rows], numbers.take(rows, axis=1).T)


def _print_series(data: bytes, offsets: Ints, places: Ints, sizes: Ints) -> Iterator[tuple[tuple[int, ...], _Series]]:
    if not len(offsets):
        return
    cells, tables = windows(data, Cell.size).view("<i8"), offsets + RingMessageHead.size
    distance = np.clip(cells[tables], Cell.size, sizes - RingMessageHead.size - Cell.size)
    blocks = RingMessageHead.gather(data, offsets)["block"]
    format_start = cells[tables + distance].astype("u4")
    for key, rows in _calls(blocks, sizes, distance, format_start):
        arguments = np.arange(1, min(distance[rows[0]] // Cell.size, _MAX_ARGUMENTS + 1))
        yield key, _Series(places[rows], cells[tables[rows, None] + Cell.size * arguments].astype(float))
