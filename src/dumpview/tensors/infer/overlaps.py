"""Two cases in which a tile's values, and not its neighbours, show where it ends."""

from dataclasses import replace

import numpy as np

from dumpview.model.columns import ints
from dumpview.tensors.fractal import TILE
from dumpview.tensors.infer.extents import matching_extents
from dumpview.tensors.infer.score import Match
from dumpview.tensors.infer.sides import is_most

_MOST_READ = 1024  # tiles, as each is read in full


def without_padding_on_holes(match: Match) -> Match:
    """Where a neighbour was not dumped, padding falls on its cells. That is a hole, and no wrong value."""
    wrong = np.flatnonzero(match.wrong & (match.agreement.bits > 0))
    if not 0 < len(wrong) < _MOST_READ or match.tiles.has_addresses or match.is_whole:
        return match
    tiles, tiling, grid = match.tiles, match.tiling.copy(), match.grid
    extents, is_solid = matching_extents(tiles, match.target, tiling, wrong)
    cut = tiling.valid[wrong] - extents
    # Alignment is less than a block, and it is the same in all tiles.
    is_small = (cut < (1, 1 if grid.usual.order == "nd" else TILE, max(tiles.c0, TILE))).all(axis=1)
    widest = np.vstack([extents[is_solid], tiling.valid[~match.wrong], [(0, 0, 0)]]).max(axis=0)
    is_alignment = is_small & ((cut == 0) | (extents == widest)).all(axis=1)
    # A few tiles can be ragged at the end of a core's share.
    beyond = tiling.starts[wrong, None] + tiling.valid[wrong] * grid.strides
    meets_a_hole = ((cut == 0) | match.coverage.in_hole(beyond)).all(axis=1)
    at_an_end = tiles.ends_its_core[wrong] | bool(tiles.idle_cores)
    is_ragged = meets_a_hole & at_an_end & (2 * len(wrong) <= len(tiling))
    is_padding = is_solid & (is_alignment | is_ragged)
    tiling.valid[wrong[is_padding]] = extents[is_padding]
    return replace(match, tiling=tiling) if is_padding.any() else match


def with_halos(match: Match) -> Match:
    """Where most tiles overlap and match all the same, as in pooling, the overlap is no padding.

    If only some overlaps do not match, the result of the kernel decides later whether they are wrong.
    """
    if not is_most(match.tiling.sizes < match.tiling.counts) or match.tiles.has_addresses:
        return match
    whole = replace(match, tiling=match.grid.tiling(match.tiling.starts, neighbours=ints()))
    overlaps = (whole.tiling.sizes > match.tiling.sizes) & match.agreement.equal
    if not is_most(overlaps) or overlaps.sum() < 2 or not is_most(is_halo := whole.agreement.equal[overlaps]):
        return match
    if is_halo.all():
        return whole
    match.stricter = whole
    return match
