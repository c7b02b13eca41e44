"""The inverse of `tile_list`: many tiles as few entries, by joining those that follow each other at even steps."""

from typing import Any, NamedTuple

import numpy as np

from dumpview.model.columns import Ints, group_rows, ints, take

_LONGEST_PERIOD = 4096
_TILES_FOR_A_PERIOD = 4 * _LONGEST_PERIOD

Columns = dict[str, Ints]


class _Axis(NamedTuple):
    """The names of three columns."""

    first: str
    size: str
    stride: str


_REPEATS = _Axis("loop", "count", "step")
_RANGES = (
    _Axis("loop", "loops", "loop_stride"),
    _Axis("desc", "descs", "desc_stride"),
    _Axis("core", "cores", "core_stride"),
)


def runs_of(tiles: Columns) -> list[dict[str, Any]]:
    """`tiles` has the columns core, desc, loop, start and shape; tiles are joined only if all others are equal too.

    Each run has these, and `every`, and the size and the stride of each axis.
    """
    runs = _joined(tiles, 1)
    for period in sorted(_periods(tiles) - {1}):
        periodic = _joined(tiles, period)
        if 2 * len(periodic["start"]) < len(runs["start"]):  # these are harder to read
            runs = periodic
    return [dict(zip(runs, row, strict=True)) for row in zip(*(runs[name].tolist() for name in runs), strict=True)]


def _joined(tiles: Columns, every: int) -> Columns:
    runs = _joined_along({**tiles, "phase": tiles["loop"] % every}, _REPEATS, every)
    del runs["phase"]
    runs["every"] = np.where(runs["count"] > 1, every, 1)
    for axis in _RANGES:
        runs = _joined_along(runs, axis, 1)
    return runs


def _joined_along(runs: Columns, axis: _Axis, distance: int) -> Columns:
    _, group = group_rows(*(column for name, column in runs.items() if name not in (axis.first, "start")))
    order = np.lexsort((runs[axis.first], group))
    runs = take(runs, order)
    linked = (np.diff(group[order]) == 0) & (np.diff(runs[axis.first]) == distance)
    steps = np.diff(runs["start"])
    firsts = _firsts_of_runs(linked, steps)
    sizes = np.diff(firsts, append=len(order))
    return {**take(runs, firsts), axis.size: sizes, axis.stride: np.where(sizes > 1, np.append(steps, 0)[firsts], 0)}


def _firsts_of_runs(linked: Any, steps: Ints) -> Ints:
    """Link i joins item i to the next. A run is a stretch of links with one step, and no item is in two."""
    opens = np.ones(len(linked) + 1, bool)
    same_as_next = linked[:-1] & linked[1:] & (steps[:-1] == steps[1:])
    firsts = np.flatnonzero(linked & ~np.append(False, same_as_next)[: len(linked)])
    lasts = np.flatnonzero(linked & ~np.append(same_as_next, False)[: len(linked)]) + 1
    free = 0
    for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True):
        first = max(first, free)
        robs_a_longer_run = last == first + 1 and last < len(same_as_next) and same_as_next[last]
        if last > first and not robs_a_longer_run:
            opens[first + 1 : last + 1] = False
            free = last + 1
    return np.flatnonzero(opens)


def _periods(tiles: Columns) -> set[int]:
    """After how many loops the steps and shapes may come round again, on the core that has most tiles."""
    _, group = group_rows(*(column for name, column in tiles.items() if name not in ("loop", "start", "shape")))
    own = np.flatnonzero(group == np.bincount(group).argmax())
    own = own[np.argsort(tiles["loop"][own])][:_TILES_FOR_A_PERIOD]
    _, moves = group_rows(np.diff(tiles["start"][own]), tiles["shape"][own[1:]])
    periods = np.arange(1, min(len(moves) // 2, _LONGEST_PERIOD) + 1)
    if not len(periods):
        return set()
    breaks = ints([np.count_nonzero(moves[period:] != moves[:-period]) for period in periods])
    # The most exact period, and the one that needs the fewest runs before those are joined in their turn.
    return {int(periods[breaks.argmin()]), int(periods[(periods + breaks).argmin()])}
