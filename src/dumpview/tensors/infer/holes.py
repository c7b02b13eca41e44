"""The parts of a golden that no tile covers: which are no finding, and which tile is missing."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dumpview.model.columns import most_common
from dumpview.model.records import CUBE, VECTOR, CoreRank
from dumpview.tensors.infer.groups import Group
from dumpview.tensors.infer.score import Match
from dumpview.tensors.infer.sides import Tiles

_REGULAR_STEPS = 4  # different steps between tiles that a grid with ragged edges can have
_MOST_MISSING = 1 / 8  # of the tiles; more are a choice of what to dump, such as every other loop


class Gap(NamedTuple):
    """A tile that is missing next to the one with the number `tile`."""

    tile: int
    is_before: bool
    is_between: bool  # whether its core dumped tiles on both sides of it


def excuse_holes(groups: Sequence[Group], result: Group) -> None:
    """Mark the checkpoints whose holes are in the nature of the kernel, as all the work is seen to be done."""
    if not result.match or result.doubt or result.match.wrong.any():
        return
    if not result.match.is_whole:
        result.may_leave_holes = any(group.match and _is_scattered_copy(result.match, group.match) for group in groups)
        if not result.may_leave_holes:
            return
    for group in groups:
        if group is not result and group.match and not group.match.is_whole:
            group.may_leave_holes = not _has_fewer_tiles(group.tiles, result.tiles)


def _is_scattered_copy(result: Match, source: Match) -> bool:
    """For example, a whole input is written to some slots of a cache."""
    if source.coverage.uncovered:
        return False
    steps = len(np.unique(np.diff(result.tiling.starts)))
    if source.target.size == result.coverage.covered and len(source.tiles) == len(result.tiles):
        return steps > 2 or int(np.count_nonzero(result.target.values)) <= result.coverage.covered
    is_sparse = result.tiles.has_addresses and 2 * result.coverage.covered <= result.target.size
    return is_sparse and not source.repeats and steps > max(_REGULAR_STEPS, len(result.tiles) / _REGULAR_STEPS)


def _has_fewer_tiles(tiles: Tiles, result: Tiles) -> bool:
    """In a MIX kernel, a cube core is held against the vector cores that go with it."""
    ours, theirs = (Counter(dict(zip(side.cores, side.per_core.tolist(), strict=True))) for side in (tiles, result))
    kind, their_kind = tiles.cores[0].kind, result.cores[0].kind
    if {kind, their_kind} != {CUBE, VECTOR}:
        return bool(theirs - ours)
    cubes, vectors = (sum(core.kind == one for core in tiles.launch.cores) for one in (CUBE, VECTOR))
    ratio = 2 if vectors > cubes else 1
    for (_, number), count in theirs.items():
        partners = [number // ratio] if kind == CUBE else range(number * ratio, (number + 1) * ratio)
        if any(ours[CoreRank(kind, partner)] < count for partner in partners):
            return True
    return False


def first_gap(match: Match, others: Sequence[Match]) -> Gap | None:
    """Return the first tile that is missing, if a few such tiles are all that the holes amount to."""
    tiles, uncovered = match.tiles, match.coverage.uncovered
    fuller = [other.tiles for other in others if other.tiles.cores == tiles.cores and len(other.tiles) > len(tiles)]
    for gaps in (*(_gaps_beside(tiles, other) for other in sorted(fuller, key=len)[:1]), _gaps_in_steps(match)):
        is_few = len(gaps) <= max(1, _MOST_MISSING * len(tiles))
        if gaps and is_few and uncovered <= len(gaps) * tiles.counts.max():
            return min(gaps, key=lambda gap: (not gap.is_between, tiles.index_in_core[gap.tile]))
    return None


def _gaps_beside(tiles: Tiles, other: Tiles) -> list[Gap]:
    """The other checkpoint is dumped once in each loop, so two of its tiles in a row show a loop without ours."""
    gaps, comes_first = [], other.rows.order.min() < tiles.rows.order.min()
    for core in tiles.cores:
        ours, theirs = tiles.on_core(core), other.on_core(core)
        before = tiles.rows.order[ours].searchsorted(other.rows.order[theirs])
        edges = np.append(before, len(ours)) if comes_first else np.append(0, before)
        for turn in edges[:-1][np.diff(edges) == 0].tolist()[: len(theirs) - len(ours)]:
            gaps.append(Gap(int(ours[min(turn, len(ours) - 1)]), turn < len(ours), 0 < turn < len(ours)))
    return gaps


def _gaps_in_steps(match: Match) -> list[Gap]:
    """A core that moves on by twice its usual step has left out the tile in between."""
    tiles, starts = match.tiles, match.tiling.starts
    steps, is_inner = np.diff(starts, append=0), ~tiles.ends_its_core
    usual = most_common(steps[is_inner])
    is_short = (tiles.per_core[tiles.core] < tiles.per_core.max()) | (len(tiles.cores) == 1)
    after = match.coverage.in_hole(starts + usual) & np.where(is_inner, steps == 2 * usual, is_short)
    before = match.coverage.in_hole(starts - usual) & (tiles.index_in_core == 0) & is_short
    gaps = [Gap(tile, False, bool(is_inner[tile])) for tile in np.flatnonzero(after).tolist()]
    return gaps + [Gap(tile, True, False) for tile in np.flatnonzero(before).tolist()]
