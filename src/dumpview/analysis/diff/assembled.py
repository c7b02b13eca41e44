"""A checkpoint's tiles put together as one tensor, beside what it should be."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dumpview.analysis.diff.pairing import Pairing
from dumpview.analysis.diff.segments import bounds_of
from dumpview.model.columns import Ints, chunks_of, ints
from dumpview.model.dtypes import Array
from dumpview.model.records import Tensor

HOLE = -1  # in `positions` and `owners`, where no tile has a value


class Owner(NamedTuple):
    tile: Tensor  # as it was dumped
    element: int  # flat within it, padding included


class Assembled:
    """The arrays have the golden's shape. With no golden, the first axis counts the tiles, in the order dumped.

    Of several tiles at one place, a wrong one is shown. A *position* counts along the compared values.
    """

    def __init__(self, pairing: Pairing, wrong: Array | None) -> None:
        """`wrong` is by position, and None if no value is."""
        assert pairing.expected is not None
        self.pairing, self.wrong_by_position = pairing, wrong
        self.actual_values, self.expected_values = pairing.actual, pairing.expected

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
        return ints(self.bounds.searchsorted(positions, "right") - 1)

    def cells_at(self, positions: Ints) -> Ints:
        """Flat indices into `shape`."""
        if self.pairing.golden:
            return self.expected_values.places(positions)
        tiles = self.tiles_at(positions)
        return tiles * int(self.pairing.rows.count.max()) + positions - self.bounds[tiles]

    @cached_property
    def positions(self) -> Ints:
        positions = np.full(math.prod(self.shape), HOLE, np.int64)
        for chunk in chunks_of(len(self.actual_values), 1 << 20):
            some = np.arange(chunk.start, chunk.stop)
            positions[self.cells_at(some)] = some
        if self.wrong_by_position is not None:
            wrong = np.flatnonzero(self.wrong_by_position)[::-1]
            positions[self.cells_at(wrong)] = wrong
        return positions.reshape(self.shape)

    @cached_property
    def covered(self) -> Array:
        return self.positions != HOLE

    @property
    def owners(self) -> Ints:
        return np.where(self.covered, self.tiles_at(self.positions), HOLE)

    @property
    def wrong(self) -> Array:
        if self.wrong_by_position is None:
            return np.zeros(self.shape, bool)
        return self.wrong_by_position[self.positions] & self.covered

    @property
    def raw_actual(self) -> Array:
        """Zero in the holes."""
        return self._laid_out(self.actual_values.raw(0, len(self.actual_values)))

    @property
    def raw_expected(self) -> Array:
        if self.pairing.golden:
            return self.expected_values.store.reshape(self.shape)
        return self._laid_out(self.expected_values.raw(0, len(self.expected_values)))

    def _laid_out(self, by_position: Array) -> Array:
        laid_out = by_position[self.positions]
        laid_out[~self.covered] = 0
        return laid_out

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
