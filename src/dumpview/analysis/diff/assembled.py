"""A checkpoint's tiles put together as one tensor, beside what it should be."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dumpview.analysis.diff.mask import Mask
from dumpview.analysis.diff.pairing import Pairing
from dumpview.analysis.diff.segments import bounds_of, spans_at
from dumpview.model.columns import Ints, chunks_of, ints
from dumpview.model.dtypes import Array
from dumpview.model.records import Tensor
from dumpview.tensors.whole import sparse_zeros

HOLE = -1  # in `positions` and `owners`, where no tile has a value


class Owner(NamedTuple):
    tile: Tensor  # as it was dumped
    element: int  # flat within it, padding included


class Assembled:
    """The arrays have the golden's shape. With no golden, the first axis counts the tiles, in the order dumped.

    Of several tiles at one place, a wrong one is shown. A *position* counts along the compared values.
    """

    def __init__(self, pairing: Pairing, mask: Mask | None) -> None:
        """`mask` marks the wrong values, by position."""
        assert pairing.expected is not None
        self.pairing, self.mask = pairing, mask or Mask(len(pairing.expected))
        self.actual_values, self.expected_values = pairing.actual, pairing.expected

    @cached_property
    def wrong_by_position(self) -> Array | None:
        return self.mask[:] if self.mask.count else None

    @cached_property
    def bounds(self) -> Ints:
        """The position at which each row of the pairing starts, and the end."""
        return bounds_of(self.pairing.rows)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        rows = self.pairing.rows
        if golden := self.pairing.golden:
            return golden.shape or (len(self.expected_values.store),)
        longest, shapes = int(rows.count.max()), {shared.shape for shared in rows.shared_in_use()}
        tile = shapes.pop() if len(shapes) == 1 else None
        tile = tile if tile and math.prod(tile) == longest else (longest,)
        return tile if len(rows) == 1 else (len(rows), *tile)

    def tiles_at(self, positions: Ints) -> Ints:
        """Rows of the pairing."""
        return ints(spans_at(self.bounds, positions))

    def cells_at(self, positions: Ints) -> Ints:
        """Flat indices into `shape`."""
        if self.pairing.golden:
            return self.expected_values.places(positions)
        tiles = self.tiles_at(positions)
        return tiles * int(self.pairing.rows.count.max()) + positions - self.bounds[tiles]

    def _laid_out(self, values_in: Callable[[slice], Array]) -> Array:
        """Put a value for each position into its cell. Holes are zero."""
        if self.pairing.golden and self.expected_values.is_whole():
            return values_in(slice(0, len(self.mask))).reshape(self.shape)
        cells = sparse_zeros(math.prod(self.shape), values_in(slice(0, 1)).dtype)
        for chunk in chunks_of(len(self.mask), 1 << 18):
            cells[self.cells_at(np.arange(chunk.start, chunk.stop))] = values_in(chunk)
        for wrong in self.mask.blocks_from_last():
            cells[self.cells_at(wrong[::-1])] = values_in(slice(wrong[0], wrong[-1] + 1))[wrong[::-1] - wrong[0]]
        return cells.reshape(self.shape)

    @cached_property
    def positions(self) -> Ints:
        return self._laid_out(lambda span: np.arange(span.start, span.stop) - HOLE) + HOLE

    @cached_property
    def covered(self) -> Array:
        return self._laid_out(lambda span: np.broadcast_to(True, span.stop - span.start))

    @property
    def owners(self) -> Ints:
        return np.where(self.covered, self.tiles_at(self.positions), HOLE)

    @property
    def wrong(self) -> Array:
        return self._laid_out(self.mask.__getitem__) if self.mask.count else sparse_zeros(self.shape, bool)

    @property
    def raw_actual(self) -> Array:
        return self._laid_out(lambda span: self.actual_values.raw(span.start, span.stop))

    @property
    def raw_expected(self) -> Array:
        if self.pairing.golden:
            return self.expected_values.store.reshape(self.shape)
        return self._laid_out(lambda span: self.expected_values.raw(span.start, span.stop))

    def owner_at(self, position: int) -> Owner:
        pairing, row = self.pairing, int(self.tiles_at(ints([position]))[0])
        index = position - int(self.bounds[row])
        trimmed = tile = pairing.rows.record(row)
        if (same := np.flatnonzero(self._is_same_record(row))).size:
            tile = pairing.members.record(int(same[0]))
        return Owner(tile, int(trimmed._dumped_index(index)))

    def _is_same_record(self, row: int) -> Array:
        """Among the members, which still have their padding."""
        rows, members = self.pairing.rows, self.pairing.members
        shared = rows.shared_of(row)
        on_its_core = members.broadcast([one._core_launch == shared._core_launch for one in members.shared_fields])
        return np.asarray(on_its_core & (members.order == rows.order[row]))
