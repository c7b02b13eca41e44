"""The schedule of last resort: each tile lies where its values are found, and the others go into the holes."""

from collections.abc import Iterator

import numpy as np

from dumpview.model.columns import Ints
from dumpview.model.dtypes import Array
from dumpview.tensors.infer.evidence import agreement
from dumpview.tensors.infer.extents import Grid, matching_extents
from dumpview.tensors.infer.score import HALF, Located, Match
from dumpview.tensors.tiling import NOWHERE, Coverage

_MOST_FILLED = 256  # tiles, and also holes, as every tile is tried in every hole
_MOST_ALONE = 2  # tiles; if more start in columns of their own, that is how the kernel is tiled
_MOST_ROUNDS = 48  # each fills the corners of the holes that are left


def free_orders(grid: Grid, located: Located, scheduled: Match | None) -> Iterator[tuple[Ints, Array]]:
    """Yield starts, and which tiles were put into holes."""
    starts, is_equal = located.starts.copy(), located.share == 1
    none, gives_way = np.zeros((2, len(starts)), bool)
    yield starts, none
    if scheduled and scheduled.misplaced.any():  # the schedule may be right for the tiles that cannot be located
        yield np.where(scheduled.misplaced, starts, scheduled.tiling.starts), none
    # Of several tiles at one start, the first equal one stays.
    order = np.lexsort((~is_equal, starts))
    gives_way[order[1:]] = np.diff(starts[order]) == 0
    # A tile from a wrong offset starts in a column in which no other tile starts.
    _, column, counts = np.unique(starts % grid.strides[1], return_inverse=True, return_counts=True)
    is_alone = (counts[column] == 1) & (np.count_nonzero(counts == 1) <= _MOST_ALONE)
    leaving = [gives_way & ~is_equal, gives_way | ~is_equal, gives_way | is_alone]
    for kept in np.unique(np.where(leaving, NOWHERE, starts), axis=0):
        if (kept == NOWHERE).any() and (kept != NOWHERE).any():
            yield kept, none
            yield (filled := _filled(grid, kept)), filled != kept


def _filled(grid: Grid, starts: Ints) -> Ints:
    starts, found = starts.copy(), starts != NOWHERE
    for _ in range(_MOST_ROUNDS):
        left = np.flatnonzero(starts == NOWHERE)
        if not 0 < len(left) <= _MOST_FILLED or not len(corners := _corners(grid, starts, found)):
            break
        tile, corner = np.repeat(left, len(corners)), np.tile(corners, len(left))
        tiling = grid.tiling(corner, tile, neighbours=starts[starts != NOWHERE])
        fit = agreement(grid.tiles, grid.target, tiling, tile)
        # Equal tiles go first, then those that fit in part, and then those whose size fits the hole.
        fitting = np.where(fit.share > HALF, fit.share * tiling.sizes, 0) + fit.bits + tiling.sizes / tiling.counts
        pairs = np.flatnonzero(fit.equal) if fit.equal.any() else np.arange(len(tile))
        taken = set()
        for pair in pairs[np.argsort(-fitting[pairs], kind="stable")].tolist():
            if starts[tile[pair]] == NOWHERE and corner[pair] not in taken:
                starts[tile[pair]], found[tile[pair]] = corner[pair], fit.share[pair] > HALF
                taken.add(corner[pair])
    return starts


def _corners(grid: Grid, starts: Ints, found: Array) -> Ints:
    """Return where holes begin. Padding lies over them, so each tile counts only as far as it matches."""
    tiling = grid.tiling(starts)
    unequal = np.flatnonzero(found & ~agreement(grid.tiles, grid.target, tiling).equal)[:_MOST_FILLED]
    extents, is_solid = matching_extents(grid.tiles, grid.target, tiling, unequal)
    tiling.valid[unequal[is_solid]] = extents[is_solid]
    holes = Coverage.of(tiling, grid.size)
    corners = holes.hole_starts
    for stride in {grid.usual.row_stride, grid.usual.plane_stride} - {0}:
        corners = corners[~holes.in_hole(corners - stride)]
    crossings = np.setdiff1d(grid.crossings(starts[found]), starts)
    if len(crossings) == np.count_nonzero(starts == NOWHERE):
        corners = np.union1d(corners, crossings)
    return corners[:_MOST_FILLED]
