"""Tell rounding noise from a small fault.

Where the default tolerance is wider than the fixed one, it is room for noise only. Errors that need the room and
follow a pattern are wrong after all.
"""

from typing import NamedTuple

import numpy as np

from dumpview.analysis.diff.result import Pattern
from dumpview.analysis.diff.segments import chunks_of, count_between, spans_in
from dumpview.analysis.diff.tolerance import Rule
from dumpview.model.columns import Ints
from dumpview.model.dtypes import Array

_FEWEST = 4  # values that need the room, below which any rule would fit
_SMALLEST_TILE = 12  # values
_EXPLAINED = 0.6  # the share of the squared errors that a factor or an offset has to account for
_FAR_WORSE = 4  # times the peers' figure
_HIGH_QUANTILE = 0.9
_LONG_ROW, _PART = 8192, 512  # values
_RUN_OF_ZEROS = 8
_BIAS_SAMPLE, _FEWEST_BIASED, _ONE_SIDED = 1 << 14, 32, 0.95


class Finding(NamedTuple):
    pattern: Pattern
    wrong: Array


class _Sums(NamedTuple):
    """Sums of products, one for each tile. Every term is first divided by the tolerance at its place."""

    error_error: Array
    error_golden: Array
    golden_golden: Array
    error_one: Array
    one_one: Array


class Room:
    """The errors within the tolerance, tile by tile. `bounds` are the positions between the tiles."""

    def __init__(self, rule: Rule, bounds: Ints) -> None:
        if len(bounds) <= 3 and bounds[-1] > _LONG_ROW:  # a whole array has no peers, but its parts have
            bounds = np.union1d(bounds, np.arange(0, bounds[-1], _PART))
        self._rule, self._bounds, self._counts = rule, bounds, np.diff(bounds)
        self._needed = np.zeros(len(rule.actual), bool)
        self._sums = _Sums(*np.zeros((len(_Sums._fields), len(self._counts))))
        self._zeros: list[Ints] = []  # the positions of zeros that need the room
        self._zero_errors: list[Array] = []
        self._worst_noise = 0.0  # of the values that are not zero, as a share of the tolerance
        with np.errstate(all="ignore"):
            for chunk in chunks_of(len(rule.actual), 1 << 14):
                self._add(chunk)
        self._needed_in_tile = count_between(self._needed, bounds)

    def _add(self, chunk: slice) -> None:
        rule = self._rule
        a, g = (side.data_type.widen(side.raw(chunk.start, chunk.stop)) for side in (rule.actual, rule.expected))
        error, size = a - g, np.abs(g, dtype="f8")
        excess, allowance = rule.excess(a, g, np.abs(error)), size * rule.rtol + rule.atol
        passes = (excess <= allowance) & (size < np.inf)
        needed = self._needed[chunk] = passes & (excess > (size + 1) * rule.fixed)
        one = 1 / allowance
        error, golden = error * one, g * one
        if not passes.all():
            error, golden, one = (np.where(passes, term, 0) for term in (error, golden, one))
        tiles, starts = spans_in(self._bounds, chunk)
        terms = ((error, error), (error, golden), (golden, golden), (error, one), (one, one))
        for total, (left, right) in zip(self._sums, terms, strict=True):
            total[tiles] += np.add.reduceat(left * right, starts)
        is_zero = a == 0
        if len(zeros := np.flatnonzero(is_zero & needed)):
            self._zeros.append(zeros + chunk.start)
            self._zero_errors.append(np.abs(error[zeros]).astype("f4"))
        self._worst_noise = max(self._worst_noise, float(np.abs(error * ~is_zero).max()))

    def finding(self) -> Finding | None:
        with np.errstate(all="ignore"):
            return self._zeroed() or self._factor() or self._offset() or self._outlier()

    def _zeroed(self) -> Finding | None:
        """Noise gives a zero here and there too, after a ReLU or a cancellation, but no worse than its other errors."""
        if not self._zeros:
            return None
        zeros, errors, span = np.concatenate(self._zeros), np.concatenate(self._zero_errors), _RUN_OF_ZEROS - 1
        blamed = errors > 2 * self._worst_noise
        if np.count_nonzero(blamed) < _FEWEST:
            blamed[:] = False
        run_starts = np.flatnonzero(zeros[span:] - zeros[:-span] == span)
        for place in range(_RUN_OF_ZEROS):
            blamed[run_starts + place] = True
        if not blamed.any():
            return None
        wrong = np.zeros(len(self._needed), bool)
        wrong[zeros[blamed]] = True
        return Finding(Pattern("zeros", "the wrong values are zero, where small ones are expected"), wrong)

    def _factor(self) -> Finding | None:
        tiles, factor = self._fit(self._sums.error_golden, self._sums.golden_golden, self._rule.step)
        return self._in_tiles(tiles, "factor", f"the wrong values are about {1 + factor:.6g} times the expected ones")

    def _offset(self) -> Finding | None:
        tiles, offset = self._fit(self._sums.error_one, self._sums.one_one, self._rule.step * self._rule.typical)
        return self._in_tiles(tiles, "offset", f"the wrong values are off by about {offset:+.2g}")

    def _fit(self, products: Array, squares: Array, step: float) -> tuple[Array, float]:
        """The tiles whose errors are a multiple of one term, and that multiple.

        Rounding one number makes up to half a step. A row can have a few such numbers, such as a sum and its
        reciprocal; but then so has every other row.
        """
        errors = self._sums.error_error
        overall = products.sum() / squares.sum()
        enough = self._needed_in_tile.sum() >= _FEWEST and self._counts.sum() >= _SMALLEST_TILE
        may_be_one_row = len(self._counts) < 3 and self._counts.sum() <= _LONG_ROW
        rounding = step if may_be_one_row else step / 2
        if enough and abs(overall) > rounding and overall * products.sum() >= _EXPLAINED * errors.sum():
            return (self._needed_in_tile > 0) & (products / squares / overall > 0.5), float(overall)
        fitted = np.nan_to_num(products / squares)
        explained, size = fitted * products / errors, np.abs(fitted)
        stands_out = size > max(step / 2, _FAR_WORSE * _of_peers(size[squares > 0]))
        beyond_rounding = (size > 2 * step) & (explained > 0.9)
        tiles = self._large_enough() & (explained >= _EXPLAINED) & (stands_out | beyond_rounding)
        return tiles, float(fitted[tiles.argmax()])

    def _outlier(self) -> Finding | None:
        """Tiles differ in the size of their values, so one has to be far worse both in all and for its size."""
        sums = self._sums
        peers = sums.golden_golden > 0
        absolute, relative = np.sqrt(sums.error_error / self._counts), np.sqrt(sums.error_error / sums.golden_golden)
        tiles = peers & self._large_enough() & (10 * self._needed_in_tile >= self._counts)
        tiles &= absolute > _FAR_WORSE * _of_peers(absolute[peers])
        tiles &= relative > max(self._rule.step / 2, _FAR_WORSE * _of_peers(relative[peers]))
        text = "the wrong values are far further off than those in the rest of the checkpoint"
        return self._in_tiles(tiles, "outlier", text)

    def _large_enough(self) -> Array:
        return (self._needed_in_tile >= _FEWEST) & (self._counts >= _SMALLEST_TILE)

    def _in_tiles(self, tiles: Array, name: str, message: str) -> Finding | None:
        if not tiles.any():
            return None
        return Finding(Pattern(name, message), self._needed & np.repeat(tiles, self._counts))


def _of_peers(figures: Array) -> float:
    """A high figure among the tiles, but never the highest. Infinite if there are too few to tell."""
    if len(figures) < 3:
        return np.inf
    place = min(round(_HIGH_QUANTILE * (len(figures) - 1)), len(figures) - 2)
    return float(np.partition(figures, place)[place])


def one_sided(actual: Array, expected: Array, share: float) -> str | None:
    """The way in which at least this share of the values lies from the expected ones, in words."""
    ways = {
        "up": actual > expected,
        "down": actual < expected,
        "toward zero": np.abs(actual) < np.abs(expected),
        "away from zero": np.abs(actual) > np.abs(expected),
    }
    fitting = [way for way, holds in ways.items() if holds.mean() >= share]
    return " or ".join(fitting) or None


def bias(rule: Rule) -> str | None:
    """The way in which a float's errors lean, where it is not the nearest value to the expected one."""
    data_type = rule.actual.data_type
    if rule.exact or len(rule.actual) < _FEWEST_BIASED:
        return None
    a, g = (side.data_type.widen(side.sample(_BIAS_SAMPLE)) for side in (rule.actual, rule.expected))
    with np.errstate(all="ignore"):
        nearest = data_type.widen(data_type.nearest(g))
        off = (a != nearest) & (rule.excess(a, g, rule.distance(a, g)) > 0)
    if len(np.unique(g[off])) < _FEWEST_BIASED:
        return None
    return one_sided(a[off], g[off], _ONE_SIDED)
