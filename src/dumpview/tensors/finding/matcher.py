"""When a tile's value counts as found in the golden, and how much that says.

Evidence is in bits. A value that one in 1,024 of the golden's values would match gives about 9 bits if it matches, and
one that does not match costs 1. Chance gives a sum of n bits once in 2^n tries, wherever the sum stops.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dumpview.model.dtypes import Array
from dumpview.tensors.finding.sides import Target, Tiles

MISMATCH = -1.0
_LEAST_CHANCE = 2.0**-20
_NEIGHBOURS = 4  # on each side, from which the density of the golden's values is taken
_AGAIN = 0.1
_PRINTED = 1e-6
_RANK_SLACK = 0.05

Bounds = Callable[[Array], tuple[Array, Array]]


class Wanted(NamedTuple):
    """Some values of tiles, each with the range of golden values that match it."""

    values: Array
    low: Array
    high: Array

    def take(self, index: Any) -> "Wanted":
        return Wanted(self.values[index], self.low[index], self.high[index])

    def matches(self, golden: Array) -> Array:
        return ((golden >= self.low) & (golden <= self.high)) | (np.isnan(golden) & np.isnan(self.values))


class Matcher:
    def __init__(self, tiles: Tiles, target: Target, bounds: Bounds) -> None:
        self.tiles, self.target, self._bounds = tiles, target, bounds

    def for_target(self, target: Target) -> "Matcher":
        return Matcher(self.tiles, target, self._bounds)

    def wanted(self, tiles: Any, index: Any) -> Wanted:
        values = self.tiles.values(tiles, index)
        return Wanted(values, *self._bounds(values))

    def bits(self, wanted: Wanted) -> Array:
        """The evidence that each value gives if it matches."""
        sample = self.target.sample
        first, stop = sample.searchsorted(wanted.low), sample.searchsorted(wanted.high, "right")
        # A narrow range holds none of the sample, or just the value itself, so its chance comes from the density there.
        below, above = sample.take(first - _NEIGHBOURS, mode="clip"), sample.take(stop + _NEIGHBOURS, mode="clip")
        with np.errstate(all="ignore"):
            by_density = np.fmin((wanted.high - wanted.low) / (above - below) * 2 * _NEIGHBOURS, 1)
        count = np.where(stop - first > 1, stop - first, by_density)
        bits = np.log2(0.5 / np.maximum(count / len(sample), _LEAST_CHANCE) + 0.5)
        if bits.ndim:  # in a mask or on a gentle slope, a value that is like the one before it says little more
            before = wanted.values[..., :-1]
            bits[..., 1:] *= np.where((before >= wanted.low[..., 1:]) & (before <= wanted.high[..., 1:]), _AGAIN, 1)
        return bits


def within(tiles: Tiles, target: Target, rtol: float, whole_steps: int = 0) -> Matcher:
    """Floats match within `rtol` and the absolute tolerance that goes with it, and integers within `whole_steps`."""
    if tiles.data_type.kind != "float":
        return Matcher(tiles, target, lambda values: (values - (whole_steps + 0.5), values + (whole_steps + 0.5)))
    printed = max(_PRINTED if tiles.printed else 0, tiles.decimal_error)
    atol = 4 * rtol * target.scale + printed + tiles.data_type.smallest_step

    def bounds(values: Array) -> tuple[Array, Array]:
        room = np.where(np.isfinite(values), atol + rtol * np.abs(values), 0)
        return values - room, values + room

    return Matcher(tiles, target, bounds)


def by_rank(tiles: Tiles, target: Target) -> Matcher | None:
    """Values match if they are about as large among the tiles' as among the golden's. That sees through a factor."""
    ours = tiles.values(tiles.some(512)[:, None], np.arange(min(int(tiles.counts.max()), 8192 // min(len(tiles), 512))))
    ours, theirs = (np.sort(values[np.isfinite(values) & (values != 0)]) for values in (ours, target.sample))
    if min(len(np.unique(ours)), len(np.unique(theirs))) < 16:
        return None
    padded = np.concatenate([[-np.inf], theirs, [np.inf]])

    def bounds(values: Array) -> tuple[Array, Array]:
        low = (ours.searchsorted(values) / len(ours) - _RANK_SLACK) * len(padded)
        high = (ours.searchsorted(values, "right") / len(ours) + _RANK_SLACK) * len(padded)
        ordinary = np.isfinite(values) & (values != 0)
        return tuple(np.where(ordinary, padded.take(at.astype(int), mode="clip"), values) for at in (low, high))  # type: ignore[return-value]

    return Matcher(tiles, target, bounds)


def best_prefix(gains: Array) -> tuple[Array, Array]:
    """Along the last axis: the largest sum from the start, and the shortest length that gives it."""
    sums = np.cumsum(gains, axis=-1)
    return sums.max(axis=-1), sums.argmax(axis=-1) + 1
