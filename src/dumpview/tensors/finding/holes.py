"""Places for the tiles that were not found: where their neighbours point, or the holes that the others leave."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dumpview.model.columns import Ints, group_rows, ints, ranks_within, rows_by_group
from dumpview.model.dtypes import Array
from dumpview.tensors.finding.coverage import could_be_a_sample, is_sample
from dumpview.tensors.finding.layouts import resized
from dumpview.tensors.finding.matcher import MISMATCH, Matcher, best_prefix
from dumpview.tensors.finding.neighbours import most_common, votes_for
from dumpview.tensors.finding.orders import Order
from dumpview.tensors.finding.padding import (
    COLUMNS,
    cell_bits,
    check_cells,
    clipped,
    inside_golden,
    matching_extent,
    sample_cells,
)
from dumpview.tensors.tiling import Cells, Coverage, Extent, TileLayout, Tiling

_MOST_ROUNDS = 40
_MOST_PAIRS = 40_000  # of tiles and holes that are scored in one round
_STRONG = 24  # bits
_CELLS = 40


class _Scored(NamedTuple):
    tile: Ints
    start: Ints
    layout: Ints  # an index into `Holes._layouts`
    votes: Ints
    bits: Array
    clean: Array  # whether every cell that falls into a hole matches
    filled: Array  # how many cells fall into holes, by estimate

    def take(self, pairs: Array) -> "_Scored":
        return _Scored(*(column[pairs] for column in self))


class Holes:
    """Gives the unplaced tiles of `tiling` their places. `orders` are those that fit the found ones."""

    def __init__(
        self, matcher: Matcher, tiling: Tiling, orders: Sequence[Order], usual: TileLayout, found: Array
    ) -> None:
        self._matcher, self._tiling, self._orders, self._usual = matcher, tiling, orders, usual
        self._tiles, self._size = matcher.tiles, matcher.target.size
        self._found = found & tiling.placed
        found = np.flatnonzero(self._found)
        # A found tile's padding can lie over the place of one that was not found, so only what matches counts.
        self._matching = matching_extent(matcher, tiling, found, clipped(tiling, self._size))
        self._extent = self._usual_extent(found)
        self._is_sample = could_be_a_sample(self._tiles, matcher.target)
        self.repeats = len(found) - len(np.unique(tiling.starts[found])) >= max(len(found) / 4, 1)
        self._layouts: list[TileLayout] = []

    def _usual_extent(self, found: Ints) -> Extent:
        if not len(found):
            return self._usual.extent
        firsts, group = group_rows(*self._matching[found].T)
        weights = np.bincount(group) * self._matching[found[firsts]].prod(axis=1)
        usual = Extent(*self._matching[found[firsts[weights.argmax()]]].tolist())
        # Padding matches by chance for a value or two.
        columns = self._matching[:, COLUMNS]
        columns[(columns > usual.columns) & (columns <= usual.columns + 2) & (usual.columns > 2)] = usual.columns
        return usual

    def coverage(self) -> Coverage:
        """Without what may be padding."""
        tiling = self._tiling.copy()
        valid = clipped(tiling, self._size)
        is_usual = np.array([layout == self._usual for layout in tiling.layouts])[tiling.layout_index]
        assumed = np.where(is_usual[:, None], ints(self._extent), valid)
        tiling.valid = np.minimum(valid, np.where(self._found[:, None], self._matching, assumed))
        return Coverage.of(tiling, self._size)

    def has_room_for(self, repeats: int) -> bool:
        """Whether tiles that repeat others belong into holes: a few into any, and many if they would fill them."""
        uncovered, usual = self.coverage().uncovered, int(np.prod(self._extent))
        if not self.repeats:
            return 2 * uncovered >= usual or Coverage.of(self._clipped(), self._size).uncovered > 0
        if self._is_sample:
            return 2 * repeats <= len(self._tiles) and not is_sample(self._tiles, self._matcher.target, self._clipped())
        wanted = (repeats + np.count_nonzero(~self._tiling.placed)) * usual
        return bool(0.5 * wanted <= uncovered <= 1.5 * wanted)

    def candidates(self, tile: int) -> list[tuple[int, TileLayout]]:
        """The likeliest few places for the one tile that has none."""
        coverage = self.coverage()
        scored = self._score(ints([tile]), self._spots(coverage, 4), coverage)
        best = np.lexsort((-scored.filled, -scored.votes))[:6].tolist()
        return [(int(scored.start[pair]), self._layouts[scored.layout[pair]]) for pair in best]

    def _clipped(self) -> Tiling:
        tiling = self._tiling.copy()
        tiling.valid = clipped(tiling, self._size)
        return tiling

    def fill(self) -> None:
        self._found = self._found & self._tiling.placed
        for _ in range(_MOST_ROUNDS):
            pending = np.flatnonzero(~self._tiling.placed)
            if not len(pending) or not self._place_the_surest(pending):
                return

    def _place_the_surest(self, pending: Ints) -> bool:
        coverage = self.coverage()
        spots = self._spots(coverage, len(pending))
        scored = self._score(pending, spots, coverage)
        is_spot, free = np.isin(scored.start, spots), coverage.in_hole(scored.start)
        allowed = free | (self.repeats & (scored.votes > 0))
        found, clean, voted = (scored.bits >= _STRONG) & allowed, scored.clean & allowed, (scored.votes > 0) & allowed
        at_spots = (clean & voted & is_spot, clean & is_spot, voted & is_spot)
        classes = (clean & voted, voted, is_spot) if self.repeats else (*at_spots, clean & voted, voted, is_spot)
        for surest in (found, *classes):
            if surest.any():
                self._assign(scored.take(surest), free[surest])
                return True
        return False

    def _assign(self, scored: _Scored, free: Array) -> None:
        """The best pairs first. Among equals, the k-th tile goes to the k-th hole."""
        ranks = [
            np.unique(column, return_inverse=True)[1] for column in (self._tile_ranks()[scored.tile], scored.start)
        ]
        strong = np.where(scored.bits >= _STRONG, scored.bits // 8, 0)
        order = np.lexsort((np.abs(ranks[0] - ranks[1]), -scored.filled, -scored.votes, -strong, ~scored.clean))
        tiles: set[int] = set()
        starts: set[int] = set()
        chosen = []
        for pair, tile, start in zip(
            order.tolist(), scored.tile[order].tolist(), scored.start[order].tolist(), strict=True
        ):
            if tile not in tiles and (start not in starts or (self.repeats and (scored.votes[pair] or not free[pair]))):
                tiles.add(tile)
                starts.add(start)
                chosen.append(pair)
        picked = scored.take(ints(chosen))
        for alike in rows_by_group(picked.layout):
            self._tiling.put(picked.tile[alike], picked.start[alike], self._layouts[picked.layout[alike[0]]])

    def _tile_ranks(self) -> Ints:
        """Core by core or loop by loop, whichever the placed tiles follow more closely."""
        by_loop, placed = np.argsort(self._tiles.loop_by_loop), self._tiling.placed
        candidates = (np.arange(len(by_loop)), by_loop)
        order = np.argsort(self._tiling.starts[placed], kind="stable")
        return min(candidates, key=lambda ranks: np.count_nonzero(np.diff(ranks[placed][order]) < 0))

    def _spots(self, coverage: Coverage, wanted: int) -> Ints:
        """The starts of usual tiles that would fill the holes, from each hole's corner on."""
        if self._is_sample and np.count_nonzero(self._tiling.placed) > 2:
            return self._gaps_in_the_pitch()
        stride, (planes, rows, columns) = self._usual.row_stride, self._extent
        if not stride or (columns >= stride and planes == 1):
            step = max(rows * stride or columns, 1)
            counts = np.minimum(-((coverage.hole_starts - coverage.hole_ends) // step), wanted)
            return np.repeat(coverage.hole_starts, counts) + ranks_within(counts) * step
        next_rows = coverage.hole_starts + -coverage.hole_starts % stride
        frontier = np.union1d(coverage.hole_starts, next_rows[next_rows < coverage.hole_ends])
        frontier = spots = frontier[~coverage.in_hole(frontier - stride)]
        if planes > 1:
            frontier = spots = frontier[~coverage.in_hole(frontier - self._usual.plane_stride)]
        while len(frontier) and len(spots) < 4 * wanted:
            right = frontier[frontier % stride + columns < stride] + columns
            reached = np.concatenate([right, frontier + rows * stride, frontier + planes * self._usual.plane_stride])
            frontier = np.setdiff1d(reached[coverage.in_hole(reached)], spots)
            spots = np.union1d(spots, frontier)
        return spots

    def _gaps_in_the_pitch(self) -> Ints:
        starts = np.unique(self._tiling.starts[self._tiling.placed])
        gaps = np.diff(starts, append=self._size)
        pitch = int(most_common(gaps)[0])
        counts = np.maximum((gaps - pitch // 2) // pitch, 0)
        later = np.repeat(starts, counts) + (ranks_within(counts) + 1) * pitch
        return np.append(np.arange(starts[0] % pitch, starts[0], pitch), later)

    def _score(self, pending: Ints, spots: Ints, coverage: Coverage) -> _Scored:
        votes = votes_for(pending, self._tiles, self._tiling, self._orders)
        near_tiles, near_starts = self._near_pairs(pending, spots)
        tile, start = np.append(votes.tile, near_tiles), np.append(votes.start, near_starts)
        firsts, _ = group_rows(tile, start)
        firsts = firsts[(start[firsts] >= 0) & (start[firsts] < self._size)]
        tile, start, count = tile[firsts], start[firsts], np.append(votes.weight, 0 * near_tiles)[firsts]
        parts = [_Scored(ints(), ints(), ints(), ints(), np.zeros(0), np.zeros(0, bool), np.zeros(0))]
        for alike in rows_by_group(self._tiles.counts[tile]):
            for layout in self._layouts_for(int(self._tiles.counts[tile[alike[0]]])):
                if layout not in self._layouts:
                    self._layouts.append(layout)
                for some in np.array_split(alike, -(-len(alike) // 8192)):
                    index = np.full(len(some), self._layouts.index(layout))
                    scores = self._score_cells(tile[some], start[some], layout, coverage)
                    parts.append(_Scored(tile[some], start[some], index, count[some], *scores))
        return _Scored(*map(np.concatenate, zip(*parts, strict=True)))

    def _near_pairs(self, pending: Ints, spots: Ints) -> tuple[Ints, Ints]:
        """Every tile with every spot; or, of very many, with the spots that are about as far along."""
        width = min(max(_MOST_PAIRS // len(pending), 1), len(spots))
        pending = pending[np.argsort(self._tile_ranks()[pending])]
        first = (np.arange(len(pending)) * len(spots) // len(pending) - width // 2).clip(0, len(spots) - width)
        return np.repeat(pending, width), np.sort(spots)[(first[:, None] + np.arange(width)).ravel()]

    def _layouts_for(self, count: int) -> list[TileLayout]:
        usual, alike = self._usual, self._tiling.placed & (self._tiles.counts == count)
        known = [self._tiling.layouts[index] for index in np.unique(self._tiling.layout_index[alike])[:3]]
        if usual.is_flat:
            return [TileLayout.flat(count)]
        if count == np.prod(usual.extent) or len(self._tiles) > 20_000:
            return list(dict.fromkeys([resized(usual, count)[0], *(one for one in known if not one.is_flat)]))
        return list(dict.fromkeys([*known, *resized(usual, count)]))[:12]

    def _score_cells(
        self, tiles: Ints, starts: Ints, layout: TileLayout, coverage: Coverage
    ) -> tuple[Array, Any, Array]:
        trial = Tiling(self._tiles.counts[tiles], starts, [layout], 0 * tiles, ints([layout.extent]))
        inside = inside_golden(trial, self._size)
        box = np.minimum(inside, self._extent) if layout == self._usual and self._found.any() else inside
        first_row = np.minimum(np.arange(8), box[:, COLUMNS, None] - 1)
        spread = sample_cells(box, _CELLS)
        cells = Cells(
            *(np.hstack(pair) for pair in zip((0 * first_row, 0 * first_row, first_row), spread, strict=True))
        )
        matched, dumped = check_cells(self._matcher, tiles, starts, layout, cells)
        open_cells = coverage.in_hole(starts[:, None] + layout.offset_of(cells)) & dumped
        counted = np.where(open_cells.any(axis=1, keepdims=True), open_cells, dumped)
        once = np.minimum(box.prod(axis=1) / (_CELLS + 8), 1)
        bits, _ = best_prefix(np.where(matched, cell_bits(self._matcher, tiles, layout, cells), MISMATCH) * counted)
        clean = (matched | ~counted).all(axis=1)
        return bits * once, clean, open_cells[:, 8:].mean(axis=1) * box.prod(axis=1)
