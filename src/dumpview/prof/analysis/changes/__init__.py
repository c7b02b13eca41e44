"""What changed between two sets of profiled runs."""

from typing import NamedTuple

from dumpview.prof.analysis.changes.matching import Operator, Pair
from dumpview.prof.analysis.changes.noise import FASTER, NOISE, SLOWER, TOO_FEW, NoiseTest
from dumpview.prof.analysis.timings import quantile

NEW, GONE = "new", "gone"
# `msprof op` gives one launch a run, so a gate that waited for more could never fail. A rule of thumb stands in.
GROSS_RISE, _GROSS_RISE_US = 0.25, 1


class Measured(NamedTuple):
    name: str
    launches: int
    median_us: float
    pipes: dict[str, float]


class Change(NamedTuple):
    name: str
    shapes: str | None
    verdict: str
    guess: str | None
    before: Measured | None
    after: Measured | None
    change: float | None  # of the median, as a share of the one before
    effect_us: float  # the change of the median times the launches; of one that came or went, all its time


class Comparison(NamedTuple):
    changes: list[Change]  # largest effect first, and those within noise last
    launches_needed: int
    threshold: float | None
    warmed_up: bool  # whether both sides come from `msprof op`, or both from its simulator

    @property
    def matched(self) -> list[Change]:
        return [change for change in self.changes if change.before and change.after]

    def _above_threshold(self, *verdicts: str) -> list[Change]:
        if self.threshold is None:
            return []
        return [own for own in self.changes if own.verdict in verdicts and (own.change or 0) > self.threshold]

    def _is_gross(self, change: Change) -> bool:
        assert change.before and change.after
        rise_us = change.after.median_us - change.before.median_us
        return self.warmed_up and (change.change or 0) > GROSS_RISE and rise_us >= _GROSS_RISE_US

    @property
    def regressions(self) -> list[Change]:
        return self._above_threshold(SLOWER) + list(filter(self._is_gross, self._above_threshold(TOO_FEW)))

    @property
    def unproven(self) -> list[Change]:
        return [own for own in self._above_threshold(TOO_FEW) if not self._is_gross(own)] + self._above_threshold(NOISE)


def _measured(operator: Operator) -> Measured:
    return Measured(operator.name, len(operator.durations), quantile(operator.durations, 0.5) / 1e3, operator.pipes)


def _change(pair: Pair, test: NoiseTest) -> Change:
    operator = pair.after or pair.before
    assert operator
    own = _measured(operator)
    alone = Change(own.name, operator.shapes, NEW, pair.guess, None, own, None, own.median_us * own.launches)
    if not pair.before:
        return alone
    if not pair.after:
        return alone._replace(verdict=GONE, before=own, after=None, effect_us=-alone.effect_us)
    before = _measured(pair.before)
    shift = own.median_us - before.median_us
    return alone._replace(
        verdict=test.verdict(pair.before.durations, pair.after.durations),
        before=before,
        change=shift / before.median_us if before.median_us else None,
        effect_us=shift * own.launches,
    )


def compare(pairs: list[Pair], threshold: float | None, *, warmed_up: bool) -> Comparison:
    test = NoiseTest(sum(1 for pair in pairs if pair.before and pair.after))
    order = {SLOWER: 0, FASTER: 0, NEW: 0, GONE: 0, TOO_FEW: 1, NOISE: 2}
    changes = [_change(pair, test) for pair in pairs]
    changes.sort(key=lambda change: (order[change.verdict], -abs(change.effect_us)))
    return Comparison(changes, test.launches_needed, threshold, warmed_up)
