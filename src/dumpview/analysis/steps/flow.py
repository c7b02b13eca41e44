"""The data flow of a dump: a rule for each checkpoint, and the verdict on all of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from dumpview.analysis.diff.judge import judge
from dumpview.analysis.diff.misread import Unsure
from dumpview.analysis.diff.outcome import Judged, Outcome
from dumpview.analysis.diff.pairing import Pairing
from dumpview.analysis.diff.patterns.causes import Pattern
from dumpview.analysis.diff.tolerance import Tolerance
from dumpview.analysis.steps.check import Budget, Checked, check, pairings_of
from dumpview.analysis.steps.exceptions import settle
from dumpview.analysis.steps.run import Run
from dumpview.analysis.steps.search import search
from dumpview.analysis.steps.syntax import Rule, RuleError, place_of
from dumpview.messages import Text
from dumpview.model.batch import ABSENT
from dumpview.model.columns import Ints, group_rows, rows_by_group
from dumpview.model.names import short_list
from dumpview.model.verdict import Verdict
from dumpview.tensors.labels import Labels


@dataclass(kw_only=True)
class StepRow:
    """One checkpoint and its rule. Each field is a JSON key."""

    source: str | None
    launch: int | None
    desc: int | None  # the lowest one, if a label joins several
    label: str | None
    location: str | None
    rule: str  # text that `--rule` takes
    operands: list[int]  # descs
    given: bool
    verdict: str = Verdict.OK.value
    tiles: int = 0  # that were judged
    broken: int = 0
    not_judged: int = 0  # tiles that lack an operand, or that the rule's condition leaves out
    patterns: list[Pattern] = field(default_factory=list)


@dataclass
class Line:
    """`name` is the checkpoint's in a rule. One with no rule has no `row`."""

    run: Run
    name: str
    row: StepRow | None = None


@dataclass
class DataFlow:
    outcome: Outcome
    lines: list[Line]

    @property
    def rows(self) -> list[StepRow]:
        return [line.row for line in self.lines if line.row]


def found_rules(run: Run, names: Sequence[str], on_step: Callable[[], None]) -> Iterator[Checked]:
    for name in names:
        on_step()
        if (rule := search(run, name, run.tiles_of(name))) and settle(checked := check(run, rule, None)):
            yield checked


def given_rules(runs: Sequence[Run], rule: Rule, budget: Budget) -> list[Checked]:
    """Return the rule in each kernel that has its checkpoint."""
    runs = [run for run in runs if len(run.tiles_of(rule.name))] or runs
    for name in (rule.name, *(operand.name for operand in rule.all_operands)):
        if not any(len(run.tiles_of(name)) for run in runs):
            names = short_list(list(dict.fromkeys(one for run in runs for one in run.checkpoints)), 30)
            error = RuleError(place_of(name, rule), Text("the dump has no checkpoint {name}", name=name))
            raise rule.error(
                error, Text("its checkpoints are {names}" if names else "it has no checkpoints", names=names)
            )
    every = [check(run, rule, budget) for run in runs]
    if not any(checked.batches for checked in every) and not any(run.has_losses for run in runs):
        why = Text("it applies to no tile. Its operands must be dumped before its left side, on the same core")
        raise rule.error(RuleError(None, why + Text(", and its condition must hold") if rule.condition else why))
    for checked in every:
        if checked.run.has_losses and checked.is_running:
            checked.doubt = Text("it breaks its rule, but records were lost, and the previous loop may be among them")
    return every


class Judging:
    def __init__(self, runs: Sequence[Run], tolerance: Tolerance, labels: Labels, unsure: Unsure) -> None:
        self._unsure = unsure
        self._runs, self._tolerance, self._labels = runs, tolerance, labels
        self._sources = list(dict.fromkeys(shared.source for run in runs for shared in run.rows.shared_fields))

    def flow(self, rules: Sequence[Checked], *, are_given: bool) -> DataFlow:
        """A found rule that is only nearly right is dropped, so that the others also pass when they are given."""
        pairings = {pairing: checked for checked in rules for pairing in pairings_of(checked, self._sources)}
        outcome = judge(
            [*self._without_a_rule(rules), *pairings], self._tolerance, labels=self._labels, unsure=self._unsure
        )
        judged: dict[int, list[Judged]] = {id(checked): [] for checked in rules}
        for one in outcome.judged:
            judged[id(pairings[one.pairing])].append(one)
        exact = [one for one in rules if one.has_exceptions or not any(part.flaws for part in judged[id(one)])]
        if not are_given and len(exact) < len(rules):
            return self.flow(exact, are_given=False)
        outcome.passed = Verdict.OK
        lines = []
        for run in self._runs:
            own = [Line(run, one.rule.name, _row(one, judged[id(one)], are_given)) for one in rules if one.run is run]
            ruled = {run.names[run.checkpoint[run.tiles_of(line.name)[0]]] for line in own}
            own += [Line(run, name) for name in run.checkpoints if name not in ruled]
            own = [line for line in own if run.chosen[run.tiles_of(line.name)].any()]
            lines += sorted(own, key=lambda line: line.run.rows.order[line.run.tiles_of(line.name)].min())
        return DataFlow(outcome, lines)

    def _without_a_rule(self, rules: Sequence[Checked]) -> Iterator[Pairing]:
        """The types of the other checkpoints also set the tolerance."""
        for run in self._runs:
            is_ruled = np.zeros(len(run.rows), bool)
            for checked in (one for one in rules if one.run is run and one.batches):
                is_ruled[checked.tiles] = True
            rest = np.flatnonzero(~is_ruled)
            for some in rows_by_group(group_rows(run.launch[rest], run.checkpoint[rest], run.type_number[rest])[1]):
                members = run.rows.take(rest[some])
                source = self._sources.index(members.shared_of(0).source)
                yield Pairing(source=source, members=members, judged=run.chosen[rest[some]])


def _lowest_desc(run: Run, tiles: Ints) -> int | None:
    return None if not len(tiles) or (desc := int(run.rows.desc[tiles].min())) == ABSENT else desc


def _row(checked: Checked, judged: list[Judged], is_given: bool) -> StepRow:
    run, rule, first = checked.run, checked.rule, checked.run.rows.shared_of(checked.tiles[0])
    descs = (_lowest_desc(run, run.tiles_of(operand.name)) for operand in rule.operands)
    is_one_launch = not np.ptp(run.launch)
    row = StepRow(
        source=first.source if is_one_launch else None,
        launch=first.launch if is_one_launch else None,
        desc=_lowest_desc(run, checked.tiles),
        label=first._name,
        location=first.location,
        rule=rule.text,
        operands=list(dict.fromkeys(desc for desc in descs if desc is not None)),
        given=is_given,
        tiles=int(run.chosen[checked.judged].sum()),
    )
    row.not_judged = int(run.chosen[checked.tiles].sum()) - row.tiles
    for one in judged:
        one.point.rule = rule.text
    for one in sorted((one for one in judged if one.flaws), key=lambda one: one.flaws[0].priority, reverse=True):
        row.verdict, row.patterns = one.point.verdict, one.point.patterns
        if one.assembled:
            row.broken += int(np.count_nonzero(one.assembled.mask.count_between(one.assembled.bounds)))
    return row
