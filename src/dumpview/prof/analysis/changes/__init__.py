"""What changed between two sets of profiled runs."""

from typing import NamedTuple

from dumpview.prof.analysis.changes.gate import NOT_PROFILED, OPERATOR, SPAN, STEP, Finding, Gate, agreed
from dumpview.prof.analysis.changes.noise import NoiseTest, Rise, rise_of
from dumpview.prof.analysis.changes.operators import GONE, Change, Pair, as_one, change_of, numbered_types
from dumpview.prof.analysis.changes.whole import Figures, Whole, has_steps, mean_figures, time_series

NOT_COMPARED, REGRESSION, CANNOT_TELL, PASSED = "NOT COMPARED", "REGRESSION", "CANNOT TELL", "PASSED"


class Runs(NamedTuple):
    """Both runs as wholes."""

    before: Figures
    after: Figures
    devices: tuple[int, int]
    by_step: bool
    work: float  # how many times as many steps the second run has, on all its devices; without steps, devices
    rise: Rise | None  # of the time a step, or else of the span
    unit: str  # what `rise` counts: steps or launches
    verdict: str | None


class Comparison(NamedTuple):
    runs: Runs | None  # None for `msprof op`, which profiles single launches
    operators: list[Change]  # by name; the largest effect first
    types: list[Change]  # of the operators with numbered names
    rows: list[Change]  # the types and the other operators
    work_is_unknown: bool
    launches_needed: int
    threshold: float | None
    findings: list[Finding]
    only_operators: bool  # whether the gate leaves out the time of the run
    damaged: bool = False

    @property
    def regressions(self) -> list[Finding]:
        return [finding for finding in self.findings if not finding.doubt]

    @property
    def unproven(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.doubt]

    @property
    def verdict(self) -> str | None:
        if not any(change.rise for change in self.rows):
            return NOT_COMPARED
        if self.threshold is None:
            return None
        return REGRESSION if self.regressions else CANNOT_TELL if self.unproven or self.damaged else PASSED


def _runs(before: list[Whole], after: list[Whole]) -> Runs:
    test, sides, by_step = NoiseTest(1), (before, after), has_steps(before + after)
    figures = [mean_figures(side) for side in sides]
    by_launch = not by_step or min(own.steps or 0 for own in figures) < test.launches_needed
    by_place = by_step and figures[0].steps != figures[1].steps
    old, new = (time_series(side, of_steps=by_step, by_launch=by_launch, by_place=by_place) for side in sides)
    rise = None if old is None or new is None else rise_of(old, new)
    work = [sum(whole.all_steps if by_step else 1 for whole in side) for side in sides]
    return Runs(
        before=figures[0],
        after=figures[1],
        devices=(len(before), len(after)),
        by_step=by_step,
        work=work[1] / work[0],
        rise=rise,
        unit="launches" if by_launch else "steps",
        verdict=test.of_mean(rise) if rise else None,
    )


def _usual_ratio(changes: list[Change]) -> float:
    """Return the median of the launch ratios, weighted by time."""
    matched = sorted((change for change in changes if change.rise), key=lambda change: change.launch_ratio)
    left = sum(change.before_us for change in matched) / 2
    for change in matched:
        if (left := left - change.before_us) <= 0:
            return change.launch_ratio
    return 1


def _findings(gate: Gate, runs: Runs | None, rows: list[Change], members: list[Change], work: float) -> list[Finding]:
    """`work` says how many times as much work the second run holds as its steps and devices suggest."""
    rows, members = ([change.for_work(work) for change in changes] for changes in (rows, members))
    total_us = sum(change.before_us for change in rows)
    if not total_us:
        return []
    found = [finding for change in rows + members for finding in gate.of_operator(change, total_us)]
    if runs and runs.rise:
        found += gate.of_time(STEP if runs.by_step else SPAN, runs.rise.scaled(1 / work), runs.unit)
    return found + gate.of_operators(rows, total_us)


def compare(
    pairs: list[Pair],
    wholes: tuple[list[Whole], list[Whole]] | None,
    threshold: float | None,
    *,
    warmed_up: bool,
    only_operators: bool,
) -> Comparison:
    runs, numbered = _runs(*wholes) if wholes else None, numbered_types(pairs)
    test = NoiseTest(sum(1 for pair in pairs if pair.before and pair.after) + len(numbered))

    def measure(pair: Pair) -> Change:
        change = change_of(pair, test)
        return change.for_work(runs.work if runs else change.launch_ratio)  # single launches are compared one to one

    def ranked(changes: list[Change]) -> list[Change]:
        return sorted(changes, key=lambda change: -abs(change.effect_us))

    by_name = {id(pair): measure(pair) for pair in pairs}
    types = ranked([measure(as_one(type_, group)) for type_, group in numbered.items()])
    pooled = {id(pair) for group in numbered.values() for pair in group}
    rows = ranked(types + [change for key, change in by_name.items() if key not in pooled])
    # If a number came or went, the others may have moved, so that equal names are different operators.
    stable = [group for group in numbered.values() if all(pair.before and pair.after for pair in group)]
    members = ranked([by_name[id(pair)] for group in stable for pair in group])
    # Without steps, more launches may be more work, or the same work done in more launches.
    other_work = 1 if runs and runs.by_step else _usual_ratio(rows)
    findings = []
    if threshold is not None:
        gate, timed = Gate(threshold, test, warmed_up), None if only_operators else runs
        findings = _findings(gate, timed, rows, members, 1)
        if other_work != 1:
            findings = agreed(findings, _findings(gate, timed, rows, members, other_work))
        if not runs:  # a kernel that is missing from a profile may have failed
            findings += [Finding(OPERATOR, None, one.name, doubt=NOT_PROFILED) for one in rows if one.verdict == GONE]
    return Comparison(
        runs=runs,
        operators=ranked(list(by_name.values())),
        types=types,
        rows=rows,
        work_is_unknown=other_work != 1,
        launches_needed=test.launches_needed,
        threshold=threshold,
        findings=findings,
        only_operators=only_operators or not (runs and runs.rise),
    )
