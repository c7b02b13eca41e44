"""Where each tile's values are found in one golden, whatever the schedule."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dumpview.model.columns import Ints, group_rows, ints, rows_by_group
from dumpview.model.dtypes import Array
from dumpview.tensors.infer.evidence import agreement, is_near
from dumpview.tensors.infer.extents import Grid, usual_extent
from dumpview.tensors.infer.index import FIRST_RUN, Hits, Index
from dumpview.tensors.infer.layouts import LayoutSearch, Seeds, resized
from dumpview.tensors.infer.score import FOUND_SHARE, Located, Match
from dumpview.tensors.infer.sides import Tiles
from dumpview.tensors.scale import even_sample
from dumpview.tensors.tiling import NOWHERE, TileLayout

MIN_RUN = 3  # matching neighbours, from which a hit is worth a closer look
FOUND_BITS = 8  # beyond those that name the place, so that one tile in 256 at most is found by chance
SEED_BUDGET = 1 << 16  # places that are tried for the first few tiles, which takes milliseconds
FEW_ANCHORS, _MANY_ANCHORS = 4, 32  # values of a tile that are looked up; many find a tile that is mostly padding
_BUDGET = 1 << 23  # places that are tried for all tiles, which takes a few seconds
_MOST_ANCHORS = {FEW_ANCHORS: 1 << 15, _MANY_ANCHORS: 1 << 9}  # tiles; more than these must follow a schedule
_FEW, _SEED_VALUES = 4, 256  # so many tiles tell a layout, or as many more as hold so many values
_RIVALS = 3  # hits of one tile that are rated, as repeated values give several
_MOST_RESEMBLING = 256  # tiles, as each is held against every place
_THROUGHOUT = 4  # times its evidence counts a place where all of a tile matches, against one where only a part does


def seeds_of(tiles: Tiles) -> Ints:
    """Return the tiles to look for first: the first few, which show every step of a loop, and some from all over."""
    return np.union1d(np.arange(min(len(tiles), _FEW)), tiles.some(2 * _FEW))


class Locator:
    """`index` is that of one golden. `located` grows as more is found."""

    def __init__(self, tiles: Tiles, index: Index) -> None:
        self._tiles, self._index, self._target = tiles, index, index.targets[0]
        self.located = Located(np.full(len(tiles), NOWHERE), *np.zeros((2, len(tiles))))
        self.unsearched = np.zeros(len(tiles), bool)  # the tiles whose values are too common to try every place

    def grids(self, scheduled: Match | None, *, by_likeness: bool) -> Iterator[Grid]:
        """Find the layout from a few tiles: those whose values are found, or else those that `scheduled` places."""
        tiles = self._tiles
        seeds = np.union1d(seeds_of(tiles), even_sample(np.flatnonzero(tiles.counts == tiles.counts.max()), _FEW))
        hits, _ = self._index.hits(tiles, seeds, anchors=_MANY_ANCHORS // 2, budget=SEED_BUDGET, most=1)
        runs = hits.take(hits.run >= MIN_RUN)
        if len(runs.tile):
            yield self._grid_from(runs, hits, by_likeness=False)
        if by_likeness and not self.located.is_found.any():
            alike = self._index.resembling_starts(tiles, seeds, FOUND_BITS / 2)
            if len(alike.tile):
                yield self._grid_from(alike, hits, by_likeness=True)
                return
        if scheduled and scheduled.tiling.placed.any() and not (self.located.share == 1).any():
            seeds = even_sample(np.flatnonzero(scheduled.tiling.placed), _FEW * _FEW)
            placed = Hits(seeds, 0 * seeds, 0 * seeds, scheduled.tiling.starts[seeds], np.zeros(len(seeds)))
            yield self._grid_from(placed, hits, by_likeness=not (len(runs.tile) and scheduled.agreement.bits.any()))

    def _grid_from(self, found: Hits, hits: Hits, *, by_likeness: bool) -> Grid:
        count = int(self._tiles.counts[found.tile].max())
        full = found.take(self._tiles.counts[found.tile] == count)
        full = full.take(np.argsort(-full.run, kind="stable")[: max(_FEW, _SEED_VALUES // count)])
        seeds = Seeds(full.tile, full.element, full.place)
        usual = LayoutSearch(self._tiles, self._target, seeds, by_likeness=by_likeness).best()
        self._note(grid := Grid(self._tiles, self._target, usual, count), hits)
        return grid

    def other_grids(self, best: Match) -> Iterator[Grid]:
        """A layout that fits the first tiles may not fit those at the golden's edges, whose padding lies outside."""
        is_seed = (self._tiles.counts == best.grid.length) & self.located.is_found
        wrong, right = (even_sample(np.flatnonzero(is_seed & some), _FEW) for some in (best.wrong, ~best.wrong))
        tile = np.append(wrong, right[: _FEW // 2])
        if not len(tile) or not (len(wrong) or best.could_be_whole):
            return
        seeds = Seeds(tile, 0 * tile, self.located.starts[tile])
        usual = LayoutSearch(self._tiles, self._target, seeds, thorough=True).best()
        yield replace(best.grid, usual=usual)
        # Rows that are padded to just the golden's width look like one long row.
        width = min(self._target.strides, default=usual.columns)
        if usual.order == "nd" and usual.planes == 1 and usual.columns > width and not usual.columns % width:
            rows = usual.columns // width
            yield replace(best.grid, usual=TileLayout("nd", rows, width, width, usual.c0, usual.rows, usual.row_stride))

    def lie_elsewhere(self, match: Match) -> bool:
        """Look for some of its wrong tiles, and return whether any tile is found at another place."""
        wrong, steps = even_sample(np.flatnonzero(match.wrong), _FEW * _FEW), _steps_of(match.grid)
        hits, _ = self._index.hits(
            self._tiles, wrong, anchors=FEW_ANCHORS, budget=SEED_BUDGET, most=_RIVALS, steps=steps
        )
        self._note(match.grid, hits.take(hits.run >= MIN_RUN))
        return bool((self.located.is_found & (self.located.starts != match.tiling.starts)).any())

    def locate_the_rest(self, grid: Grid, *, by_likeness: bool) -> None:
        tiles, located = self._tiles, self.located
        for anchors, most_tiles in _MOST_ANCHORS.items():
            left = np.flatnonzero(located.share < 1)
            self.unsearched[left] = True
            if 0 < len(left) <= most_tiles and located.is_found.any():
                budget = min(_BUDGET, len(left) * SEED_BUDGET // (2 * _FEW))
                hits, self.unsearched = self._index.hits(
                    tiles, left, anchors=anchors, budget=budget, most=_RIVALS, steps=_steps_of(grid)
                )
                self._note(grid, hits)
                # The tiles do better without the padding that lies on each other's cells.
                cut = agreement(tiles, self._target, grid.tiling(located.starts))
                located.bits, located.share = np.maximum(located.bits, cut.bits), np.maximum(located.share, cut.share)
        left = np.flatnonzero(~located.is_found & (tiles.counts == grid.length))
        if by_likeness and 0 < len(left) <= _MOST_RESEMBLING and grid.length >= FIRST_RUN:
            valid = usual_extent(grid.tiling(ints([0]), left[:1]))
            hits = self._index.resembling(tiles, left, *grid.usual.spread_cells(valid, grid.length, 2 * FIRST_RUN))
            self._update(hits.tile, hits.place, hits.run + np.log2(self._target.size), np.zeros(len(hits.tile)))

    def learn_from(self, match: Match) -> None:
        """A tile that is right in one tiling keeps that evidence in the others, as a misplaced one."""
        right = np.flatnonzero(match.agreement.share >= FOUND_SHARE)
        self._update(right, match.tiling.starts[right], match.agreement.bits[right], match.agreement.share[right])

    def settle_on(self, match: Match) -> None:
        """Its tiles are all right, and fill the golden."""
        located = self.located
        located.starts[:], located.bits[:], located.share[:] = match.tiling.starts, match.agreement.bits, 1
        located.is_complete = True

    def _note(self, grid: Grid, hits: Hits) -> None:
        """Try each hit in each layout that its tile can have."""
        tiles, parts = self._tiles, []
        for some in rows_by_group(group_rows(tiles.counts[hits.tile])[1]):
            count = int(tiles.counts[hits.tile[some[0]]])
            for layout in [grid.usual] if count == grid.length else resized(grid.usual, count):
                starts = hits.place[some] - layout.offset_of(layout.cells_at(hits.element[some]))
                parts.append(np.column_stack([hits.tile[some], starts]))
        if not parts:
            return
        pairs = np.concatenate(parts)
        tile, starts = pairs[group_rows(*pairs.T)[0]].T
        # The first value is never padding, so a tile that matches without it shows only what its buffer held before.
        opens_right = is_near(tiles, self._target, tiles.values(tile, 0), starts)
        tile, starts = tile[opens_right], starts[opens_right]
        found = agreement(tiles, self._target, grid.tiling(starts, tile, neighbours=ints()), tile)
        self._update(tile, starts, found.bits, found.share)

    def _update(self, tile: Ints, starts: Ints, bits: Array, share: Array) -> None:
        """Keep the better place of each tile."""
        located, merit = self.located, _merit(bits, share)
        is_enough = (bits > np.log2(self._target.size) + FOUND_BITS) & (not located.is_complete)
        better = np.flatnonzero(is_enough & (merit > _merit(located.bits[tile], located.share[tile])))
        better = better[np.argsort(merit[better], kind="stable")]  # of two for one tile, the later one stays
        for column, values in ((located.starts, starts), (located.bits, bits), (located.share, share)):
            column[tile[better]] = values[better]


def _merit(bits: Array, share: Array) -> Array:
    return bits * np.where(share == 1, _THROUGHOUT, 1)


def _steps_of(grid: Grid) -> list[int]:
    return [grid.tiles.c0 if grid.usual.order == "zn" or grid.usual.row_stride == 1 else 1]
