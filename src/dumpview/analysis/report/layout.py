"""An assembled tensor by runs of cells, which is far quicker for millions of values than cell by cell."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dumpview.analysis.diff.assembled import Assembled
from dumpview.analysis.diff.segments import Segments, count_between, spans_at
from dumpview.model import dtypes
from dumpview.model.columns import Ints, chunks_of, ints, ranks_in_groups, ranks_within, rows_by_group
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


def _in_layers(runs: Runs, layer_size: int) -> Runs:
    """Return runs that do not overlap: a cell's second value moves to a second layer of cells, and so on."""
    ends = runs.start + runs.length
    edges = np.union1d(runs.start, ends)
    first_edges = edges.searchsorted(runs.start)
    pieces = edges.searchsorted(ends) - first_edges
    edge = np.repeat(first_edges, pieces) + ranks_within(pieces)
    position = edges[edge] + np.repeat(runs.position - runs.start, pieces)
    return Runs(edges[edge] + ranks_in_groups(edge) * layer_size, np.diff(edges)[edge], position)


def _rising(runs: Runs) -> Runs:
    order = np.argsort(runs.start, kind="stable")
    return Runs(*(column[order] for column in runs))


class Layout:
    """Every value has a cell of its own. Where tiles overlap, the first axis counts layers of the golden's shape.

    The arrays are flat, and zero in the holes.
    """

    def __init__(self, assembled: Assembled) -> None:
        self.assembled, self.rows = assembled, assembled.pairing.rows
        self.layer_size, cuts = math.prod(assembled.shape), self._cuts()
        self._as_dumped = Runs(assembled.cells_at(cuts[:-1]), np.diff(cuts), cuts[:-1])
        runs = _rising(self._as_dumped)
        if (runs.start[1:] < (runs.start + runs.length)[:-1]).any():
            self._as_dumped = _in_layers(self._as_dumped, self.layer_size)
            runs = _rising(self._as_dumped)
        self.runs, self.layers = runs, int(runs.start[-1]) // self.layer_size + 1
        self.shape = (self.layers, *assembled.shape) if self.layers > 1 else assembled.shape
        self.cells = self.layers * self.layer_size

    def cells_at(self, positions: Ints) -> Ints:
        runs = self._as_dumped
        run = spans_at(runs.position, positions)
        return ints(runs.start[run] + positions - runs.position[run])

    def is_covered(self, cell: int) -> bool:
        run = spans_at(self.runs.start, cell)
        return bool(run >= 0 and cell < self.runs.start[run] + self.runs.length[run])

    def cell_of(self, tile: int, index: int = 0) -> int:
        """`index` counts in the tile as it was dumped. Padding has no cell, so the tile's first one stands for it."""
        if (places := self.rows.shared_of(tile)._dumped_at) is not None:
            index = int((places == index).argmax())
        position = self.assembled.bounds[tile] + (index if index < self.rows.count[tile] else 0)
        return int(self.cells_at(ints([position]))[0])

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
        if not self.assembled.pairing.golden:
            return self._laid_out(values.raw(0, len(values)))
        return np.tile(values.store, self.layers) if self.layers > 1 else values.store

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
