"""Where a tile should lie, going by the others: its neighbours' progression, and whole orders that fit the rest."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from dumpview.model.columns import Ints, group_rows, ints
from dumpview.model.dtypes import Array
from dumpview.tensors.finding.orders import Order
from dumpview.tensors.finding.sides import Tiles
from dumpview.tensors.tiling import Tiling

_FOR_AN_ORDER = 3
_USUAL = 0.4  # of the steps between neighbours


class Votes(NamedTuple):
    tile: Ints
    start: Ints
    weight: Ints


def agreement(order: Order, tiling: Tiling) -> float:
    """The share of the placed tiles that this order puts at the same start."""
    placed = tiling.placed
    return float(np.mean(order.tiling.starts[placed] == tiling.starts[placed])) if placed.any() else 0.0


def most_common(values: Array) -> tuple[Any, float]:
    """The value, and the share that has it. Of equally common ones, the largest."""
    distinct, counts = np.unique(values, return_counts=True)
    best = len(counts) - 1 - int(counts[::-1].argmax())
    return distinct[best], counts[best] / len(values)


def votes_for(wanted: Ints, tiles: Tiles, tiling: Tiling, orders: Sequence[Order]) -> Votes:
    """The starts that are proposed for the wanted tiles. They can lie outside the golden."""
    proposals = [Votes(ints(), ints(), ints())]
    for order in orders:
        known = wanted[order.tiling.placed[wanted]]
        proposals.append(Votes(known, order.tiling.starts[known], np.full(len(known), _FOR_AN_ORDER)))
    for known, starts in _Progression(tiles, tiling).proposals(wanted):
        proposals.append(Votes(wanted[known], starts[known], np.ones(np.count_nonzero(known), np.int64)))
    tile, start, count = map(np.concatenate, zip(*proposals, strict=True))
    firsts, group = group_rows(tile, start)
    return Votes(tile[firsts], start[firsts], ints(np.bincount(group, count)))


class _Progression:
    def __init__(self, tiles: Tiles, tiling: Tiling) -> None:
        self._tiles, self._starts = tiles, tiling.starts
        self._placed = np.append(tiling.placed, False)  # the last one is for the tile -1

    def proposals(self, wanted: Ints) -> Iterator[tuple[Array, Ints]]:
        tiles, starts = self._tiles, self._starts
        core, turn = tiles.core[wanted], tiles.turn[wanted]
        in_core, across = self._usual_step(0, 1), self._usual_step(1, 0)
        for near in self._nearest_in_core(wanted):
            known = self._placed[near]
            if in_core is not None:
                yield known, starts[near] + (turn - tiles.turn[near]) * in_core
            for side in (-1, 1):  # the neighbouring core took the same step between these two turns
                there, then = tiles.at_turn(core + side, turn), tiles.at_turn(core + side, tiles.turn[near])
                yield known & self._placed[there] & self._placed[then], starts[near] + starts[there] - starts[then]
        if across is None:
            return
        for side in (-1, 1, -2, 2):
            there = tiles.at_turn(core + side, turn)
            yield self._placed[there], starts[there] - side * across

    def _usual_step(self, cores: int, turns: int) -> int | None:
        following = self._tiles.at_turn(self._tiles.core + cores, self._tiles.turn + turns)
        both = self._placed[:-1] & self._placed[following]
        if not both.any():
            return None
        step, share = most_common(self._starts[following[both]] - self._starts[both])
        return int(step) if share >= _USUAL else None

    def _nearest_in_core(self, wanted: Ints) -> Iterator[Ints]:
        """The placed tile of the same core before each, and then the one after it; or -1."""
        placed = np.flatnonzero(self._placed)
        for side in (-1, 0):
            near = np.append(placed, -1)[placed.searchsorted(wanted) + side]
            yield np.where(self._tiles.core[near] == self._tiles.core[wanted], near, -1)
