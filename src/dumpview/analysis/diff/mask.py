"""Marks on some of many values. A bit for each keeps those of a 1 GiB array within 32 MiB."""

from collections.abc import Callable, Iterator

import numpy as np

from dumpview.model.columns import Ints, chunks_of, ints, rows_by_group
from dumpview.model.dtypes import Array
from dumpview.tensors.scale import even_places

BLOCK = 1 << 16  # values that are unpacked at once


class Mask:
    """`marks_in` is called once for each block of positions, in order, and returns a boolean for each."""

    def __init__(self, size: int, marks_in: Callable[[slice], Array] | None = None) -> None:
        self._size, self._bits = size, np.zeros(size // 8 + 1, "u1")
        counts = np.zeros(size // BLOCK + 2, np.int64)
        for number, marks in enumerate(map(marks_in, chunks_of(size, BLOCK)) if marks_in else ()):
            counts[number + 1] = np.count_nonzero(marks)
            if counts[number + 1]:  # pages that are never written take no memory
                self._bits[number * BLOCK // 8 :][: -(-len(marks) // 8)] = np.packbits(marks)
        self._before = counts.cumsum()  # the marks before each block
        self.count = int(self._before[-1])

    @staticmethod
    def of(marks: Array) -> "Mask":
        return Mask(len(marks), marks.__getitem__)

    @staticmethod
    def marking(size: int, positions: Ints) -> "Mask":
        """`positions` rise."""

        def marks_in(block: slice) -> Array:
            marks, (first, stop) = (
                np.zeros(block.stop - block.start, bool),
                positions.searchsorted([block.start, block.stop]),
            )
            marks[positions[first:stop] - block.start] = True
            return marks

        return Mask(size, marks_in)

    def __len__(self) -> int:
        return self._size

    @property
    def share(self) -> float:
        return self.count / self._size

    def __getitem__(self, span: slice) -> Array:
        start, stop, _ = span.indices(self._size)
        return np.unpackbits(self._bits[start // 8 : -(-stop // 8)])[start % 8 :][: stop - start].view(bool)

    def at(self, positions: Ints) -> Array:
        return (self._bits[positions // 8] >> (7 - positions % 8) & 1).astype(bool)

    def _in_block(self, number: int) -> Ints:
        return number * BLOCK + np.flatnonzero(self[number * BLOCK : (number + 1) * BLOCK])

    def count_before(self, positions: Ints) -> Ints:
        blocks = positions // BLOCK
        counts = self._before[blocks]
        inner = np.flatnonzero((positions % BLOCK > 0) & (self._before[blocks + 1] > counts))
        for some in (inner[some] for some in rows_by_group(blocks[inner])):
            counts[some] += self._in_block(int(blocks[some[0]])).searchsorted(positions[some])
        return counts

    def count_between(self, bounds: Ints) -> Ints:
        return np.diff(self.count_before(bounds))

    def shares(self, parts: int, span: slice = slice(None)) -> Array:
        """Return the share that is marked in each of some equal parts."""
        start, stop, _ = span.indices(self._size)
        bounds = start + ints(np.linspace(0, stop - start, min(parts, stop - start) + 1).round())
        return self.count_between(bounds) / np.maximum(np.diff(bounds), 1)

    def nth(self, ranks: Ints) -> Ints:
        """Return the positions of the marks that have these numbers among all marks."""
        positions, blocks = np.empty_like(ranks), self._before.searchsorted(ranks, "right") - 1
        for some in rows_by_group(blocks):
            number = int(blocks[some[0]])
            positions[some] = self._in_block(number)[ranks[some] - self._before[number]]
        return positions

    def first(self, most: int | None = None, span: slice = slice(None)) -> Ints:
        """Return the positions of the first marks in the span, by default of all."""
        first, stop = self.count_before(ints(span.indices(self._size)[:2])).tolist()
        return self.nth(np.arange(first, stop if most is None else min(stop, first + most)))

    def sample(self, most: int, span: slice = slice(None)) -> Ints:
        """Return the positions of all marks in the span, or of `most` from all over it."""
        first, stop = self.count_before(ints(span.indices(self._size)[:2])).tolist()
        return self.nth(first + (np.arange(stop - first) if stop - first <= most else even_places(stop - first, most)))

    def blocks_from_last(self) -> Iterator[Ints]:
        """Yield the positions of the marks in each block that has any, from the last block on."""
        return map(self._in_block, np.flatnonzero(np.diff(self._before))[::-1].tolist())

    def __or__(self, other: "Mask") -> "Mask":
        return Mask(self._size, lambda block: self[block] | other[block])

    def __sub__(self, other: "Mask") -> "Mask":
        return Mask(self._size, lambda block: self[block] & ~other[block])

    def only_in(self, is_kept: Array, bounds: Ints) -> "Mask":
        """Return the marks in some of the spans between the bounds."""

        def marks_in(block: slice) -> Array:
            spans, lengths = spans_in(bounds, block)
            return self[block] & np.repeat(is_kept[spans], lengths)

        return Mask(self._size, marks_in)


def spans_in(bounds: Ints, block: slice) -> tuple[slice, Ints]:
    """Return which of the spans between the bounds reach into this block, and how many values each has there."""
    first, last = bounds.searchsorted(block.start, "right") - 1, bounds.searchsorted(block.stop)
    return slice(first, last), np.diff(bounds[first : last + 1].clip(block.start, block.stop))
