"""What `--fail-above` finds: a rise that is proven, or one that cannot be ruled out."""

from math import hypot
from typing import NamedTuple

from dumpview.prof.analysis.changes.noise import DRIFT, NOISE, SLOWER, TOO_FEW, NoiseTest, Rise
from dumpview.prof.analysis.changes.operators import Change

OPERATOR, ALL_OPERATORS, STEP, SPAN = "operator", "all_operators", "step", "span"
FEW, UNKNOWN_WORK, NOT_PROFILED = "noise", "unknown_work", "not_profiled"
# `msprof op` gives one launch a run, so a gate that waited for more could never decide. A rule of thumb stands in.
GROSS_RISE, _GROSS_RISE_US = 0.25, 1
_GROSS_ERRORS = 3  # standard errors; a single slow launch makes a rise of only one


class Finding(NamedTuple):
    subject: str
    rise: float | None
    name: str | None = None  # of an operator
    shapes: str | None = None
    doubt: str | None = None  # why it is not proven
    needed: int | None = None  # the launches or steps on each side that would settle it
    needed_unit: str = "launches"
    by_rule_of_thumb: bool = False

    @property
    def key(self) -> tuple[str, str | None, str | None]:
        return self.subject, self.name, self.shapes


class Gate(NamedTuple):
    limit: float
    test: NoiseTest
    warmed_up: bool  # whether both sides come from `msprof op`, or both from its simulator

    def of_time(self, subject: str, rise: Rise, unit: str) -> list[Finding]:
        if rise.share > self.limit and self.test.of_mean(rise) == SLOWER:
            return [Finding(subject, rise.share)]
        if rise.most > self.limit:
            return [
                Finding(subject, rise.share, doubt=FEW, needed=self.test.needed(rise, self.limit), needed_unit=unit)
            ]
        return []

    def of_operator(self, change: Change, total_us: float) -> list[Finding]:
        if not (change.rise and change.before):
            return []
        # Fewer and longer launches are no regression. More launches are judged by their effect on the whole.
        fewer = min(change.launch_ratio, 1)
        rise = change.rise.scaled(fewer)
        finding = Finding(OPERATOR, rise.share, change.name, change.shapes)
        if change.verdict == SLOWER and rise.share > self.limit:
            return [finding]
        if change.verdict == SLOWER and fewer == 1 and (change.change or 0) > self.limit:  # outliers hid it in the mean
            return [finding._replace(rise=change.change)]
        is_large = rise.share > max(self.limit, GROSS_RISE) and rise.share * change.before.mean_us >= _GROSS_RISE_US
        if is_large and self.warmed_up and change.verdict == TOO_FEW:
            return [finding._replace(by_rule_of_thumb=True)]
        # Among hundreds of small operators some always look slower, so a doubt must be gross, or matter to the run.
        has_doubled = (1 + (change.change or 0)) * fewer > 2
        is_gross = is_large and (
            has_doubled or (rise.samples > 1 and rise.share - _GROSS_ERRORS * rise.error > GROSS_RISE)
        )
        if is_gross or (rise.most - self.limit) * change.before_us > DRIFT * total_us:
            return [finding._replace(doubt=FEW, needed=self.test.needed(rise, self.limit))]
        return []

    def of_operators(self, changes: list[Change], total_us: float) -> list[Finding]:
        """Judge their summed time, which includes more launches and new operators."""
        share = sum(change.effect_us for change in changes) / total_us
        noise_us = sum(
            change.rise.share * change.launch_ratio * change.before_us
            for change in changes
            if change.rise and change.verdict in (NOISE, TOO_FEW)
        )
        if min(share, share - noise_us / total_us) > self.limit:
            return [Finding(ALL_OPERATORS, share)]
        rises = [(one.rise.scaled(one.launch_ratio), one.before_us / total_us) for one in changes if one.rise]
        noisiest = max(rises, key=lambda one: (one[0].margin * one[1], one[1]), default=None)
        whole = Rise(
            share=share,
            error=hypot(*(rise.error * weight for rise, weight in rises)),
            samples=noisiest[0].samples if noisiest else 1,
            likely=share,
            margin=hypot(*(rise.margin * weight for rise, weight in rises)),
        )
        is_lone = sum(rise.samples for rise, _ in rises) == 1 and share != 0  # then nothing tells the noise
        if whole.most > self.limit or (is_lone and not self.warmed_up):
            return [Finding(ALL_OPERATORS, share, doubt=FEW, needed=self.test.needed(whole, self.limit))]
        return []


def agreed(first: list[Finding], second: list[Finding]) -> list[Finding]:
    """Join the findings under two guesses of the amount of work. What only one of them proves is in doubt."""
    firsts, seconds = ({finding.key: finding for finding in side} for side in (first, second))
    joined = []
    for key, finding in (seconds | firsts).items():
        both = [side[key] for side in (firsts, seconds) if key in side]
        is_alike = len(both) == 2 and both[0].doubt == both[1].doubt
        is_only_noise = all(one.doubt for one in both)
        joined.append(finding if is_alike or is_only_noise else finding._replace(doubt=UNKNOWN_WORK, needed=None))
    return joined
