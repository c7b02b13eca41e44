"""What changed in one operator, and what that does to the run."""

from typing import NamedTuple

import numpy as np

from dumpview.prof.analysis.changes.matching import Operator, Pair
from dumpview.prof.analysis.changes.noise import NoiseTest, Rise, rise_of
from dumpview.prof.analysis.timings import quantile

NEW, GONE = "new", "gone"


class Measured(NamedTuple):
    name: str
    launches: int
    median_us: float
    mean_us: float
    pipes: dict[str, float]


class Change(NamedTuple):
    name: str
    shapes: str | None
    verdict: str  # on the time of a launch
    guess: str | None
    before: Measured | None
    after: Measured | None
    change: float | None = None  # of the median, as a share of the one before
    rise: Rise | None = None
    launch_ratio: float = 1  # how many times as often it is launched for the same work
    before_us: float = 0  # the time that it would have taken before, for the work of the second run

    @property
    def effect_us(self) -> float:
        return (self.after.mean_us * self.after.launches if self.after else 0) - self.before_us

    def for_work(self, factor: float) -> "Change":
        """Return the change if the second run holds `factor` times as much work."""
        return self._replace(launch_ratio=self.launch_ratio / factor, before_us=self.before_us * factor)


def _measured(operator: Operator) -> Measured:
    times = np.sort(operator.durations)
    return Measured(operator.name, len(times), quantile(times, 0.5) / 1e3, float(times.mean()) / 1e3, operator.pipes)


def change_of(pair: Pair, test: NoiseTest) -> Change:
    """It takes both runs to hold the same work."""
    old, new = pair.before, pair.after
    if not (old and new):
        operator = old or new
        assert operator
        own = _measured(operator)
        if new:
            return Change(own.name, operator.shapes, NEW, None, None, own)
        return Change(own.name, operator.shapes, GONE, None, own, None, before_us=own.mean_us * own.launches)
    before, after, rise = _measured(old), _measured(new), rise_of(old.durations, new.durations)
    ratio = (after.launches + new.skipped) / (before.launches + old.skipped)
    return Change(
        name=new.name,
        shapes=new.shapes,
        verdict=test.verdict(np.sort(old.durations), np.sort(new.durations), rise),
        guess=pair.guess,
        before=before,
        after=after,
        change=after.median_us / before.median_us - 1 if before.median_us else None,
        rise=rise,
        launch_ratio=ratio,
        before_us=before.mean_us * after.launches / ratio,
    )
