"""Tell rounding noise from a small fault.

Between the floor and the ceiling of a tolerance there is room for noise only. An error that needs this room is wrong
if it stands far out from the other errors, or if the errors go with the expected values.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from dumpview.analysis.diff.mask import Mask, spans_in
from dumpview.analysis.diff.patterns.causes import Pattern
from dumpview.analysis.diff.segments import spans_at
from dumpview.analysis.diff.tolerance import Bound, Rule, scaled_atol
from dumpview.messages import OR, Text, joined
from dumpview.model.columns import Ints
from dumpview.model.dtypes import FLOAT32, Array
from dumpview.numtext import loops
from dumpview.tensors.scale import HUGE, is_number

_NOISE_SAMPLE, _FEWEST_SAMPLED = 1 << 16, 16  # values; fewer have no bulk, and get the ceiling
_BULK = 0.75  # the quantile of the errors that is taken for the noise, so that a quarter may be wrong
_STANDS_OUT = 24  # times that; rows of a correct result differ in their noise by about a factor of 5
_AROUND = 16  # values on each side, which are taken for a value's row
_FEWEST = 4  # values that need the room, below which any rule would fit
_SMALLEST_TILE = 12  # values, below which a factor fits noise too often
_EXPLAINED, _ALL_EXPLAINED = 0.6, 0.9  # the share of the squared errors that a factor or an offset accounts for
_PURE = 0.999  # the same share, where it leaves only the rounding of the type itself
_ROUNDED_CONSTANT = 0.75  # steps by which rounding a scale or a sum can move a whole tile
_FAR_WORSE = 4  # times the figure of the other tiles, or of the slightly larger values
_HIGH_QUANTILE = 0.9  # stands for the worst of the peers, but for a few that may be wrong too
_LONG_ROW, _PART = 8192, 512  # a tensor longer than any one row is judged in parts of this many values
_LOST = 0.25  # a value whose error is this share of it has lost its digits
_FEWEST_LOST, _WITNESSES = 8, 64  # lost values, and the next larger values whose errors show the noise
_BIAS_SAMPLE, _FEWEST_BIASED, _ONE_SIDED = 1 << 14, 32, 0.95  # noise leans that far once in 10 million tries


class Noise:
    """What the errors within the ceiling are like, from a sample that is sorted by the size of the expected values."""

    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        a, g = rule.actual.sample(_NOISE_SAMPLE), rule.expected.sample(_NOISE_SAMPLE)
        with np.errstate(all="ignore"):
            sizes, errors = np.abs(g, dtype="f8"), np.maximum(rule.excess(a, g, rule.distance(a, g)), 0)
            kept = (errors <= rule.ceiling.at(sizes)) & (sizes > 0) & is_number(g)
        # What many places hold, such as the result of a mask, is usually exact. It counts once.
        once = np.flatnonzero(kept)[np.unique(g[kept], return_index=True)[1]]
        self._sizes, self._errors = sizes[once], errors[once]
        self.bound = self._bound() if len(self._sizes) >= _FEWEST_SAMPLED else rule.ceiling

    def _bound(self) -> Bound:
        """Return the largest error that does not stand out. It can lie beyond the ceiling."""
        rule, sizes = self._rule, self._sizes
        beyond_rounding = np.maximum(self._errors - rule.own_step / 2 * sizes, 0)
        # Larger values pass by their own tolerance, and so show how large the noise gets among the small ones.
        shown = beyond_rounding.max(where=self._errors <= rule.floor.at(sizes), initial=0)
        hidden = scaled_atol(FLOAT32.usual_rtol if rule.own_step > FLOAT32.eps else 2 * rule.own_step, rule.typical)
        atol = max(_STANDS_OUT * _quantile(beyond_rounding, _BULK), 2 * shown, hidden)
        is_large = sizes >= _quantile(sizes, 0.5)
        return Bound(_STANDS_OUT * _quantile((beyond_rounding / sizes)[is_large], _BULK), float(atol))

    def earned(self) -> Bound:
        parts = zip(self._rule.floor, self.bound, self._rule.ceiling, strict=True)
        return Bound(*(min(max(floor, noise), ceiling) for floor, noise, ceiling in parts))

    def just_above(self, size: float) -> float:
        """Return the noise of the smallest values from this size on."""
        larger = np.flatnonzero(self._sizes >= size)
        witnesses = larger[np.argsort(self._sizes[larger])[:_WITNESSES]]
        return _quantile(self._errors[witnesses], _HIGH_QUANTILE) if len(witnesses) >= _FEWEST_LOST else np.inf


def among_large_values(rule: Rule, positions: Ints) -> Array:
    """Return which of these errors are noise, given that a row of larger values has larger noise."""
    around = np.clip(positions[:, None] + np.arange(-_AROUND, _AROUND + 1), 0, len(rule.expected) - 1)
    sizes = np.abs(rule.expected.at(around.ravel()), dtype="f8").reshape(around.shape)
    a, g = rule.at(positions)
    nearby = np.median(np.where(sizes < HUGE, sizes, 0), axis=1)
    # The rounding of the values nearby hides noise of its own size in them.
    grown = rule.allowed.at(np.abs(g)) * np.maximum(nearby / rule.typical, 1) + rule.own_step / 2 * nearby
    return rule.excess(a, g, rule.distance(a, g)) <= np.minimum(grown, rule.allowance(g))


def _quantile(values: Array, share: float) -> float:
    place = round(share * (len(values) - 1))
    return float(np.partition(values, place)[place])


class Finding(NamedTuple):
    pattern: Pattern
    wrong: Mask


class _Sums(NamedTuple):
    """Sums of products, one for each tile. Every term is first divided by the tolerance at its place."""

    error_error: Array
    error_golden: Array
    golden_golden: Array
    error_one: Array
    one_one: Array


class Slack:
    """The errors within the tolerance, tile by tile. `bounds` are the positions between the tiles."""

    def __init__(self, rule: Rule, noise: Noise, bounds: Ints) -> None:
        if len(bounds) <= 3 and bounds[-1] > _LONG_ROW:  # a whole array has no peers, but its parts have
            cuts = np.sort(np.append(bounds, np.arange(0, bounds[-1], _PART)), kind="stable")
            bounds = cuts[np.diff(cuts, prepend=-1) > 0]  # `union1d` hashes, which takes 50 times as long
        self._rule, self._noise, self._bounds, self._counts = rule, noise, bounds, np.diff(bounds)
        self._sums_by_tile = np.zeros((len(self._counts), len(_Sums._fields)))
        self._sums = _Sums(*self._sums_by_tile.T)
        self._lost: list[tuple[Ints, Array, Array]] = []  # positions, errors, and errors as a share of the expected
        # As a share of a value, what rounding a number that a whole tile shares can do.
        self._rounding = max(_ROUNDED_CONSTANT * rule.step, rule.floor.rtol)
        self._own_rounding = max(_ROUNDED_CONSTANT * rule.own_step, rule.floor.rtol)
        with np.errstate(all="ignore"):
            self._needed = Mask(len(rule.actual), self._add)
        self._needed_in_tile = self._needed.count_between(bounds)

    def _add(self, block: slice) -> Array:
        """Return which of these values pass only by lying within the ceiling."""
        rule, (tiles, lengths) = self._rule, spans_in(self._bounds, block)
        raw, their_raw = rule.actual.raw(block.start, block.stop), rule.expected.raw(block.start, block.stop)
        found, sums = loops.error_sums(rule.pair(raw, their_raw), rule.ceiling, rule.floor, lengths, _LOST)
        self._sums_by_tile[tiles] += np.frombuffer(sums).reshape(len(lengths), -1)
        marks = np.frombuffer(found, "u1")
        if len(lost := np.flatnonzero(marks > 1)):  # these are judged on their own, as any factor can fit them
            a, g = rule.actual.data_type.widen(raw[lost]), rule.expected.data_type.widen(their_raw[lost])
            self._lost.append((lost + block.start, rule.excess(a, g, np.abs(a - g)), (a - g) / g))
        return marks > 0

    def finding(self) -> Finding | None:
        with np.errstate(all="ignore"):
            return self._small_values() or self._factor() or self._offset() or self._outlier()

    def _small_values(self) -> Finding | None:
        """Noise takes the digits of small values too, but in both directions, and it shows in larger ones as well."""
        if not self._lost:
            return None
        positions, errors, shares = map(np.concatenate, zip(*self._lost, strict=True))
        level = _quantile(errors, _HIGH_QUANTILE)
        noise = _FAR_WORSE * self._noise.just_above(level / _LOST)
        blamed = errors > noise
        tiles = spans_at(self._bounds, positions)
        is_dense = (2 * np.bincount(tiles, minlength=len(self._counts)) >= self._counts)[tiles]
        if blamed.sum() < _FEWEST_LOST or 2 * noise > level:
            return None
        if (1 - _ONE_SIDED) < (shares[blamed] > 0).mean() < _ONE_SIDED and not (blamed := blamed & is_dense).any():
            return None
        wrong = Mask.marking(len(self._needed), positions[blamed])
        if (shares[blamed] == -1).all():
            return Finding(Pattern("zeros", Text("the wrong values are zero, where small ones are expected")), wrong)
        return Finding(
            Pattern("outlier", Text("small values have much larger errors than slightly larger values")), wrong
        )

    def _factor(self) -> Finding | None:
        tiles, factor = self._fit(self._sums.error_golden, self._sums.golden_golden, self._rounding)
        text = Text("the wrong values are about {factor:.6g} times the expected ones", factor=1 + factor)
        return self._in_tiles(tiles, "factor", text)

    def _offset(self) -> Finding | None:
        tiles, offset = self._fit(self._sums.error_one, self._sums.one_one, self._rounding * self._rule.typical)
        return self._in_tiles(tiles, "offset", Text("the wrong values are off by about {offset:+.2g}", offset=offset))

    def _fit(self, products: Array, squares: Array, rounding: float) -> tuple[Array, float]:
        """Return the tiles whose errors are a multiple of one term, and that multiple.

        A row can have a few rounded numbers, such as a sum and its reciprocal; but then so has every other row.
        """
        errors = self._sums.error_error
        overall = products.sum() / squares.sum()
        enough = self._needed_in_tile.sum() >= _FEWEST and self._counts.sum() >= _SMALLEST_TILE
        may_be_one_row = len(self._counts) < 3 and self._counts.sum() <= _LONG_ROW
        rounding *= 2 if self._is_mostly_one_value else 1
        # A factor without any noise does not come from the rounding of an earlier step.
        is_pure = overall * products.sum() >= _PURE * errors.sum() and not may_be_one_row
        rounding *= self._own_rounding / self._rounding if is_pure else 1
        is_large = abs(overall) > rounding * (2 if may_be_one_row else 1)
        if enough and is_large and overall * products.sum() >= _EXPLAINED * errors.sum():
            return (self._needed_in_tile > 0) & (products / squares / overall > 0.5), float(overall)
        fitted = np.nan_to_num(products / squares)
        explained, size = fitted * products / errors, np.abs(fitted)
        stands_out = size > max(rounding, _FAR_WORSE * _of_peers(size[squares > 0]))
        beyond_rounding = (size > _FAR_WORSE * rounding) & (explained > _ALL_EXPLAINED)
        tiles = self._large_enough() & (explained >= _EXPLAINED) & (stands_out | beyond_rounding)
        return tiles, float(fitted[tiles.argmax()])

    @cached_property
    def _is_mostly_one_value(self) -> bool:
        """Where a function saturates, the rounding of one number comes again and again."""
        values = self._rule.expected.at(self._needed.sample(_WITNESSES))
        return bool(2 * np.unique(values, return_counts=True)[1].max(initial=0) > len(values))

    def _outlier(self) -> Finding | None:
        """Tiles differ in the size of their values, so one has to be far worse both in all and for its size."""
        sums = self._sums
        peers = sums.golden_golden > 0
        absolute, relative = np.sqrt(sums.error_error / self._counts), np.sqrt(sums.error_error / sums.golden_golden)
        tiles = peers & self._large_enough() & (10 * self._needed_in_tile >= self._counts)
        tiles &= absolute > _FAR_WORSE * _of_peers(absolute[peers])
        tiles &= relative > max(self._rounding / 2, _FAR_WORSE * _of_peers(relative[peers]))
        text = Text("these errors are much larger than those in the rest of the checkpoint")
        return self._in_tiles(tiles, "outlier", text)

    def _large_enough(self) -> Array:
        return (self._needed_in_tile >= _FEWEST) & (self._counts >= _SMALLEST_TILE)

    def _in_tiles(self, tiles: Array, name: str, message: str) -> Finding | None:
        if not tiles.any():
            return None
        return Finding(Pattern(name, message), self._needed.only_in(tiles, self._bounds))


def _of_peers(figures: Array) -> float:
    """A high figure among the tiles, but never the highest. Infinite if there are too few to tell."""
    if len(figures) < 3:
        return np.inf
    place = min(round(_HIGH_QUANTILE * (len(figures) - 1)), len(figures) - 2)
    return float(np.partition(figures, place)[place])


def one_sided(actual: Array, expected: Array, share: float) -> str | None:
    """The way in which at least this share of the values lies from the expected ones, in words."""
    ways = {
        Text("up"): actual > expected,
        Text("down"): actual < expected,
        Text("toward zero"): np.abs(actual) < np.abs(expected),
        Text("away from zero"): np.abs(actual) > np.abs(expected),
    }
    fitting = [way for way, holds in ways.items() if holds.mean() >= share]
    return joined(fitting, OR) if fitting else None


def bias(rule: Rule) -> str | None:
    """The way in which a float's errors lean, where it is not the nearest value to the expected one."""
    data_type = rule.actual.data_type
    if rule.exact or len(rule.actual) < _FEWEST_BIASED:
        return None
    a, g = rule.actual.sample(_BIAS_SAMPLE), rule.expected.sample(_BIAS_SAMPLE)
    with np.errstate(all="ignore"):
        nearest = data_type.widen(data_type.nearest(g))
        off = (a != nearest) & (rule.excess(a, g, rule.distance(a, g)) > 0)
    if len(np.unique(g[off])) < _FEWEST_BIASED:
        return None
    return one_sided(a[off], g[off], _ONE_SIDED)
