"""An assembled tensor by runs of cells, which is far quicker for millions of values than cell by cell."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dumpview.analysis.diff.assembled import HOLE, Assembled
from dumpview.analysis.diff.segments import Segments, count_between
from dumpview.model import dtypes
from dumpview.model.columns import Ints, chunks_of, ints, rows_by_group
from dumpview.model.dtypes import Array


class Runs(NamedTuple):
    """Rising stretches of cells, each from one tile at evenly spaced indices."""

    start: Ints
    length: Ints
    position: Ints  # of the first cell, as in `Assembled`


class Owners(NamedTuple):
    """For each run."""

    tile: Ints
    element: Ints  # of its first cell, in the tile as it was dumped
    step: Ints


def _usual_step(places: Ints) -> int:
    return max(int(places[1] - places[0]), 1) if len(places) > 1 else 1


class Layout:
    """The arrays are flat, and zero in the holes."""

    def __init__(self, assembled: Assembled) -> None:
        self.assembled = assembled
        self.rows = assembled.pairing.rows
        self.cells = math.prod(assembled.shape)

    @cached_property
    def runs(self) -> Runs:
        cuts = self._cuts()
        starts = self.assembled.cells_at(cuts[:-1])
        order = np.argsort(starts, kind="stable")
        runs = Runs(starts[order], np.diff(cuts)[order], cuts[:-1][order])
        if (runs.start[1:] >= (runs.start + runs.length)[:-1]).all():
            return runs
        return self._runs_of_overlapping_tiles(cuts)

    def _runs_of_overlapping_tiles(self, cuts: Ints) -> Runs:
        positions = self.assembled.positions.ravel()
        cells = np.flatnonzero(positions != HOLE)
        positions = positions[cells]
        is_cut = np.zeros(cuts[-1] + 1, bool)
        is_cut[cuts] = True
        opens = is_cut[positions]
        opens[0] = True
        opens[1:] |= (np.diff(positions) != 1) | (np.diff(cells) != 1)
        firsts = np.flatnonzero(opens)
        return Runs(cells[firsts], np.diff(firsts, append=len(cells)), positions[firsts])

    def _cuts(self) -> Ints:
        """The positions at which a run must start, and the end."""
        bounds = self.assembled.bounds
        is_cut = np.zeros(bounds[-1] + 1, bool)
        is_cut[bounds] = True
        if self.assembled.pairing.golden:
            is_cut[self.assembled.expected_values.bounds] = True
        for tiles, places in self._reordered(self.rows.shared_index):
            jumps = np.flatnonzero(np.diff(places) != _usual_step(places)) + 1
            cuts = bounds[tiles, None] + jumps
            is_cut[cuts[cuts < bounds[tiles + 1, None]]] = True
        return np.flatnonzero(is_cut)

    def _reordered(self, shared_index: Ints) -> list[tuple[Ints, Ints]]:
        """The entries whose tiles were reordered or trimmed alike, with where their values were dumped."""
        known = [shared._dumped_at for shared in self.rows.shared_fields]
        if all(places is None for places in known):
            return []
        groups = ((some, known[shared_index[some[0]]]) for some in rows_by_group(shared_index))
        return [(some, places) for some, places in groups if places is not None]

    @cached_property
    def owners(self) -> Owners:
        tile = self.assembled.tiles_at(self.runs.position)
        element, step = self.runs.position - self.assembled.bounds[tile], np.ones_like(tile)
        for some, places in self._reordered(self.rows.shared_index[tile]):
            element[some], step[some] = places[element[some]], _usual_step(places)
        return Owners(tile, element, step)

    def _laid_out(self, by_position: Array) -> Array:
        runs = self.runs
        laid_out = np.zeros(self.cells, by_position.dtype)
        segments = Segments(dtypes.BYTES, np.ascontiguousarray(by_position), runs.position, runs.length)
        if len(segments) == self.cells:
            for chunk in chunks_of(self.cells, 1 << 20):
                laid_out[chunk] = segments.raw(chunk.start, chunk.stop)
            return laid_out
        edges = np.column_stack([runs.start, runs.start + runs.length]).ravel()
        lengths = np.diff(edges, prepend=0, append=self.cells)
        laid_out[np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)] = segments.raw(0, len(segments))
        return laid_out

    @cached_property
    def actual_by_position(self) -> Array:
        values = self.assembled.actual_values
        return values.raw(0, len(values))

    @cached_property
    def actual(self) -> Array:
        return self._laid_out(self.actual_by_position)

    @cached_property
    def expected(self) -> Array:
        values = self.assembled.expected_values
        return values.store if self.assembled.pairing.golden else self._laid_out(values.raw(0, len(values)))

    @cached_property
    def wrong(self) -> Array | None:
        by_position = self.assembled.wrong_by_position
        return None if by_position is None else self._laid_out(by_position)

    @cached_property
    def wrong_in_tiles(self) -> Ints:
        by_position = self.assembled.wrong_by_position
        if by_position is None:
            return np.zeros(len(self.rows), np.int64)
        return count_between(by_position, self.assembled.bounds)

    def first_wrong_cell(self, core: str | None, loop: int | None) -> int | None:
        """In the wrong tile of this core and loop, or else in the first wrong tile."""
        by_position, rows, bounds = self.assembled.wrong_by_position, self.rows, self.assembled.bounds
        if by_position is None:
            return None
        is_wrong = self.wrong_in_tiles > 0
        is_named = is_wrong & (rows.loop == loop) & rows.broadcast([one.core == core for one in rows.shared_fields])
        tile = (is_named if is_named.any() else is_wrong).argmax()
        position = bounds[tile] + by_position[bounds[tile] : bounds[tile + 1]].argmax()
        return int(self.assembled.cells_at(ints([position]))[0])

    @cached_property
    def worst_cell(self) -> int | None:
        """The wrong one with the largest absolute error. NaN counts as the largest."""
        if self.wrong is None:
            return None
        actual_type, expected_type = self.assembled.actual_values.data_type, self.assembled.expected_values.data_type
        worst, largest = None, -1.0
        for chunk in chunks_of(self.cells):
            if not (wrong := self.wrong[chunk]).any():
                continue
            with np.errstate(all="ignore"):
                actual, expected = actual_type.widen(self.actual[chunk]), expected_type.widen(self.expected[chunk])
                errors = np.where(wrong, np.abs(np.subtract(actual, expected, dtype="f8")), -1)
            at = int(errors.argmax())
            if np.isnan(errors[at]):
                return chunk.start + at
            if errors[at] > largest:
                worst, largest = chunk.start + at, errors[at]
        return worst
