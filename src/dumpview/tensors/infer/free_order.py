"""The schedule of last resort: each tile lies where its values are found, and the others go into the holes."""

from collections.abc import Iterator

import numpy as np

from dumpview.model.columns import Ints
from dumpview.model.dtypes import Array
from dumpview.tensors.infer.evidence import COUNTED_VALUES, agreement, correlation
from dumpview.tensors.infer.extents import Grid, matching_extents
from dumpview.tensors.infer.score import HALF, Located, Match
from dumpview.tensors.infer.sides import Tiles
from dumpview.tensors.scale import even_sample
from dumpview.tensors.tiling import NOWHERE, Coverage

_RUNNING_SHARE = 0.25  # of the tiles; fewer that are in no golden are wrong ones, and no series
_RUNNING_LIKENESS = 0.3  # the least correlation between unfinished values and their results
_MOST_FILLED = 256  # tiles, and also holes, as every tile is tried in every hole
_MOST_ROUNDS = 48  # each fills the corners of the holes that are left
_MOST_ALONE = 2  # tiles; if more start in columns of their own, that is how the kernel is tiled


def ends_of_series(tiles: Tiles, is_final: Array) -> Ints:
    """Return for each tile the next final one on its core, which may be itself, or -1."""
    finals = np.append(np.flatnonzero(is_final), -1)
    ends = finals[finals[:-1].searchsorted(np.arange(len(tiles)))]
    return np.where(tiles.core[ends] == tiles.core, ends, -1)


def lead_up_to(tiles: Tiles, running: Ints, ends: Ints) -> bool:
    """Return whether these tiles resemble the ends of their series, as partial sums and running maxima do."""
    running = even_sample(running, _MOST_FILLED)[:, None]
    count = int(tiles.counts[running].min())
    index = np.arange(min(count, COUNTED_VALUES) if count > tiles.c0 else 1)  # a block may hold just one scalar
    ours, finals = tiles.values(running, index).ravel(), tiles.values(ends[running], index).ravel()
    return bool(correlation(ours, finals)[0] >= _RUNNING_LIKENESS or np.all((ours > 0) & (ours <= finals)))


class FreeOrder:
    def __init__(self, grid: Grid, located: Located) -> None:
        self.grid, self.tiles, self.target, self.located = grid, grid.tiles, grid.target, located

    def proposals(self, scheduled: Match | None) -> Iterator[tuple[Ints, Array, Array]]:
        """Yield starts, with the tiles that are running values and those that were put into holes."""
        located, none = self.located, np.zeros(len(self.tiles), bool)
        yield located.starts.copy(), none, none
        if scheduled and scheduled.misplaced.any():  # the schedule may be right for the tiles that cannot be located
            yield np.where(scheduled.misplaced, located.starts, scheduled.tiling.starts), none, none
        tried: set[bytes] = set()
        for leaving in self._doubtful():
            kept = np.where(leaving, NOWHERE, located.starts)
            if (kept == NOWHERE).any() and (kept != NOWHERE).any() and kept.tobytes() not in tried:
                tried.add(kept.tobytes())
                yield kept, self._running(kept), none
                yield (filled := self._filled(kept)), none, filled != kept

    def _doubtful(self) -> Iterator[Array]:
        """Yield sets of tiles that may not belong where they were found."""
        starts, is_equal = self.located.starts, self.located.share == 1
        # Of several tiles at one start, an equal one stays. Of unequal ones the last stays, as it may end a series.
        order = np.lexsort((np.where(is_equal, 1, -1) * np.arange(len(starts)), ~is_equal, starts))
        gives_way = np.zeros(len(starts), bool)
        gives_way[order[1:]] = np.diff(starts[order]) == 0
        yield gives_way & ~is_equal
        yield gives_way | ~is_equal
        # A tile from a wrong offset starts in a column in which no other tile starts.
        _, column, counts = np.unique(starts % self.grid.strides[1], return_inverse=True, return_counts=True)
        if 0 < np.count_nonzero(counts == 1) <= _MOST_ALONE:
            yield gives_way | (counts[column] == 1)

    def _running(self, starts: Ints) -> Array:
        ends = ends_of_series(self.tiles, starts != NOWHERE)
        running = (starts == NOWHERE) & (ends >= 0)
        is_series = running.mean() >= _RUNNING_SHARE and lead_up_to(self.tiles, np.flatnonzero(running), ends)
        return running & is_series

    def _filled(self, starts: Ints) -> Ints:
        tiles, starts, found = self.tiles, starts.copy(), starts != NOWHERE
        for _ in range(_MOST_ROUNDS):
            left = np.flatnonzero(starts == NOWHERE)
            if not 0 < len(left) <= _MOST_FILLED or not len(corners := self._corners(starts, found)):
                break
            tile, corner = np.repeat(left, len(corners)), np.tile(corners, len(left))
            tiling = self.grid.tiling(corner, tile, neighbours=starts[starts != NOWHERE])
            fit = agreement(tiles, self.target, tiling, tile)
            # Equal tiles go first, then those that fit in part, and then those whose size fits the hole.
            fitting = np.where(fit.share > HALF, fit.share * tiling.sizes, 0) + fit.bits + tiling.sizes / tiling.counts
            pairs = np.flatnonzero(fit.equal) if fit.equal.any() else np.arange(len(tile))
            taken = set()
            for pair in pairs[np.argsort(-fitting[pairs], kind="stable")].tolist():
                if starts[tile[pair]] == NOWHERE and corner[pair] not in taken:
                    starts[tile[pair]], found[tile[pair]] = corner[pair], fit.share[pair] > HALF
                    taken.add(corner[pair])
        return starts

    def _corners(self, starts: Ints, found: Array) -> Ints:
        """Return where holes begin. Padding lies over them, so each tile counts only as far as it matches."""
        tiling = self.grid.tiling(starts)
        unequal = np.flatnonzero(found & ~agreement(self.tiles, self.target, tiling).equal)[: 4 * _MOST_FILLED]
        extents, is_solid = matching_extents(self.tiles, self.target, tiling, unequal)
        tiling.valid[unequal[is_solid]] = extents[is_solid]
        holes = Coverage.of(tiling, self.target.size)
        corners = holes.hole_starts
        for stride in {self.grid.usual.row_stride, self.grid.usual.plane_stride} - {0}:
            corners = corners[~holes.in_hole(corners - stride)]
        crossings = np.setdiff1d(self.grid.crossings(starts[found]), starts)
        if len(crossings) == np.count_nonzero(starts == NOWHERE):
            corners = np.union1d(corners, crossings)
        return np.unique(corners)[:_MOST_FILLED]
