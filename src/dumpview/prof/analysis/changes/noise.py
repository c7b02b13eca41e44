"""Whether two series of times differ by more than their own spread."""

from math import ceil, comb, expm1, log, sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from dumpview.model.dtypes import Array
from dumpview.prof.analysis.timings import quantile

SLOWER, FASTER, NOISE, TOO_FEW = "slower", "faster", "within_noise", "too_few"
_FALSE_ALARMS = 0.01  # for all operators together
_USUAL_DEVIATIONS = 1.645  # one-sided, a mean lies beyond them once in 20 times
_MOST_PIECES = 20  # enough to know their spread, and long enough to be nearly independent
_TRIMMED = 0.1  # of the pieces, at each end
_TICK = 20  # ns
# Launches are not independent, so a whole run drifts, however long it is.
_DRIFT_OF_SPREAD, DRIFT = 0.25, 0.01


def pieces(times: Array, count: int) -> Array:
    """Cut a series into equal pieces, and return the mean of each."""
    sums = np.interp(np.linspace(0, len(times), count + 1), np.arange(len(times) + 1), np.append(0, times.cumsum()))
    return np.diff(sums) * count / len(times)


def _student(deviations: float, count: int) -> float:
    """Widen normal deviations for a spread that is known from few pieces, by Wallace's approximation of Student's t."""
    freedom = min(count, _MOST_PIECES) - 1
    wider = deviations * (8 * freedom + 3) / (8 * freedom + 1)
    return sqrt(freedom * expm1(wider**2 / freedom)) if freedom else 0


class Rise(NamedTuple):
    """Of a mean, as a share of the one before."""

    share: float
    error: float  # the standard error; 0 from a single launch
    samples: int  # the launches or steps of the side with fewer
    likely: float  # `share`, or more if a stall in the first run hides a rise
    margin: float  # by how much the true rise may exceed `likely`

    @property
    def most(self) -> float:
        return self.likely + self.margin

    def scaled(self, factor: float) -> "Rise":
        share, likely = ((1 + own) * factor - 1 for own in (self.share, self.likely))
        return Rise(share, self.error * factor, self.samples, likely, self.margin * factor)


def rise_of(before: Array, after: Array) -> Rise:
    """Each piece is compared with its counterpart, so what both runs do alike, such as warming up, is not noise."""
    count, mean = min(len(before), len(after)), float(before.mean())
    share, cuts = float(after.mean()) / mean - 1, min(count, _MOST_PIECES)
    if cuts == 1:
        return Rise(share, 0, count, share, 0)
    old = pieces(before, cuts)
    shifts = pieces(after, cuts) - old
    error = float(shifts.std(ddof=1)) / sqrt(cuts) / mean
    # Most runs have a stall or two. Their time counts in `share`, but they must not widen the margin too.
    trimmed = int(cuts * _TRIMMED)
    usual = shifts.argsort()[trimmed : cuts - trimmed]
    usual_error = float(shifts.clip(*shifts[usual[[0, -1]]]).std(ddof=1)) * sqrt(cuts) / len(usual)
    usual_mean = min(float(old[usual].mean()), mean) or mean
    likely = max(share, float(shifts[usual].mean()) / usual_mean)
    return Rise(share, error, count, likely, usual_error / usual_mean * _student(_USUAL_DEVIATIONS, len(usual)))


def _lead(first: Array, second: Array, margin: float) -> float:
    """Return the largest share by which more of `first` than of `second` lie below some time. Both are sorted."""
    below = second.searchsorted(first + margin, "right") / len(second)
    return float((np.arange(1, len(first) + 1) / len(first) - below).max())


class NoiseTest:
    def __init__(self, operators: int) -> None:
        self._chance = _FALSE_ALARMS / max(operators, 1)
        self._deviations = NormalDist().inv_cdf(1 - self._chance / 20)  # the mean gets a tenth of the chance
        self.launches_needed = next(count for count in range(1, 100) if self._can_tell(count, count))

    def _can_tell(self, before: int, after: int) -> bool:
        """Whether it is unlikely enough that all of one side lie beyond the other by chance."""
        if min(before, after) < 3:  # they have no spread to speak of
            return False
        return min(before, after) > 50 or comb(before + after, before) >= 2 / self._chance

    def of_mean(self, rise: Rise, least: float = 0) -> str:
        if rise.samples < self.launches_needed:
            return TOO_FEW
        if abs(rise.share) - rise.error * _student(self._deviations, rise.samples) <= max(DRIFT, least):
            return NOISE
        return SLOWER if rise.share > 0 else FASTER

    def verdict(self, before: Array, after: Array, rise: Rise) -> str:
        """The times are sorted, and in ns. The mean finds a slow minority, and the ranks see past outliers."""
        if not self._can_tell(len(before), len(after)):
            return TOO_FEW
        if (verdict := self.of_mean(rise, 1.5 * _TICK / before.mean())) in (SLOWER, FASTER):
            return verdict
        spread = max(quantile(times, 0.75) - quantile(times, 0.25) for times in (before, after))
        margin = max(_DRIFT_OF_SPREAD * spread, 1.5 * _TICK)
        # Kolmogorov and Smirnov's limit. A lead of 1 is always enough, as `_can_tell` has shown.
        limit = min(sqrt(log(2 / self._chance) / 2 * (1 / len(before) + 1 / len(after))), 1)
        rises = (rise.share, quantile(after, 0.5) / max(quantile(before, 0.5), 1) - 1)
        if max(rises) > DRIFT and _lead(before, after, margin) >= limit:
            return SLOWER if rise.share > 0 or _lead(after, before, margin) < limit else FASTER
        if min(rises) < -DRIFT and _lead(after, before, margin) >= limit:
            return FASTER if rise.share <= DRIFT else NOISE  # most launches may be faster, but the whole is not
        return NOISE

    def needed(self, rise: Rise, limit: float) -> int:
        """Estimate how many launches would prove the rise, or show that it is below the limit."""
        if rise.share > limit:
            error, deviations, gap = rise.error, self._deviations, rise.share - DRIFT
        else:
            error = rise.margin / (_student(_USUAL_DEVIATIONS, rise.samples) or 1)
            deviations, gap = _USUAL_DEVIATIONS, abs(limit - rise.likely)
        count = max(self.launches_needed, ceil(1.2 * rise.samples))
        while error * sqrt(rise.samples / count) * _student(deviations, count) > max(gap, DRIFT):
            count = ceil(1.2 * count)
        return count
