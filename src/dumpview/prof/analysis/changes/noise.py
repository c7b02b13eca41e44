"""Whether two sets of launch times differ by more than their own spread."""

from math import comb, sqrt
from statistics import NormalDist
from typing import NamedTuple

from dumpview.model.dtypes import Array
from dumpview.prof.analysis.timings import quantile

SLOWER, FASTER, NOISE, TOO_FEW = "slower", "faster", "within_noise", "too_few"
_FALSE_ALARMS = 0.01  # for all operators together
_TICK = 20  # ns
# Launches are not independent, so a whole run drifts, however long it is.
_DRIFT_OF_SPREAD, _DRIFT_OF_MEDIAN = 0.25, 0.01


class Range(NamedTuple):
    low: float
    high: float


def _median_range(times: Array, deviations: float) -> Range:
    """The number of launches below the true median is binomial, whatever their distribution."""
    rank = max(int((len(times) + 1 - deviations * sqrt(len(times))) / 2), 1)
    return Range(float(times[rank - 1]), float(times[-rank]))


class NoiseTest:
    def __init__(self, operators: int) -> None:
        self._chance = _FALSE_ALARMS / max(operators, 1)
        self._deviations = NormalDist().inv_cdf(1 - self._chance / 2)
        self.launches_needed = next(count for count in range(1, 100) if self._can_tell(count, count))

    def _can_tell(self, before: int, after: int) -> bool:
        """Whether it is unlikely enough that all of one side lie beyond the other by chance."""
        if min(before, after) < 3:  # they have no spread to speak of
            return False
        return min(before, after) > 50 or comb(before + after, before) >= 2 / self._chance

    def verdict(self, before: Array, after: Array) -> str:
        """The times are sorted, and in ns."""
        if not self._can_tell(len(before), len(after)):
            return TOO_FEW
        # The two ranges add up, whereas the errors of the two medians add in quadrature.
        deviations = self._deviations * sqrt(len(before) + len(after)) / (sqrt(len(before)) + sqrt(len(after)))
        old, new = _median_range(before, deviations), _median_range(after, deviations)
        spread = max(quantile(times, 0.75) - quantile(times, 0.25) for times in (before, after))
        margin = max(_DRIFT_OF_SPREAD * spread, 1.5 * _TICK)
        if abs(quantile(after, 0.5) - quantile(before, 0.5)) <= _DRIFT_OF_MEDIAN * quantile(before, 0.5):
            return NOISE
        if new.low - old.high > margin:
            return SLOWER
        return FASTER if old.low - new.high > margin else NOISE
