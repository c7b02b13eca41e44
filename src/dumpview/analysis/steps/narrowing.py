"""`diff` checks the steps that have no golden against their operands, which can move the first wrong place up."""

from collections.abc import Sequence

import numpy as np

from dumpview.analysis.diff.misread import Unsure
from dumpview.analysis.diff.outcome import Judged, Outcome
from dumpview.analysis.diff.pairing import Pairing
from dumpview.analysis.diff.tolerance import Tolerance
from dumpview.analysis.steps.flow import Judging, found_rules
from dumpview.analysis.steps.run import Run
from dumpview.messages import SEMICOLON, Text, joined
from dumpview.model.batch import TensorRows
from dumpview.model.verdict import Verdict
from dumpview.tensors.labels import Labels

_MOST_CHECKED = 8  # checkpoints, counted back from the first wrong one


def narrow(outcome: Outcome, rows: TensorRows, labels: Labels, unsure: Unsure, *, has_losses: bool) -> None:
    """`rows` are all the tensors, in dump order."""
    wrong = outcome.first_wrong
    if not wrong or not (gap := _gap(outcome, wrong)):
        return
    launch = (wrong.point.source, wrong.point.launch)
    rows = rows.take(np.flatnonzero(rows.broadcast([(one.source, one.launch) == launch for one in rows.shared_fields])))
    descs = np.concatenate([pairing.members.desc for _, pairing in gap])
    run = Run(rows, np.isin(rows.desc, descs), has_losses=has_losses)
    names = [name for name in run.checkpoints if run.chosen[run.tiles_of(name)].all()][-_MOST_CHECKED:]
    flow = Judging([run], Tolerance(), labels, unsure).flow(
        list(found_rules(run, names, lambda: None)), are_given=False
    )
    if holding := [row.rule for row in flow.rows if not row.broken]:
        template = "these steps have no golden, but each follows a rule. Check that it is what you meant: {rules}"
        outcome.notes.append(Text(template, rules=joined(holding, SEMICOLON)))
    if (broken := flow.outcome.first_wrong) and _is_the_origin(broken, wrong):
        place = next(place for place, pairing in gap if pairing.members.desc[0] in broken.point.descs)
        _put_first(outcome, broken, place)


def _gap(outcome: Outcome, wrong: Judged) -> list[tuple[int, Pairing]]:
    """Return the checkpoints without a golden before the first one that is known to be wrong."""
    if wrong.flaws[0].verdict is Verdict.INCOMPLETE or not len(wrong.pairing.members):
        return []
    launch = wrong.pairing.rank_of(wrong.pairing.members, 0)[:2]
    known = (one.flow for one in outcome.judged if one.flaws and one.point.compared and one.flow >= wrong.flow)
    end, without = min(known, default=wrong.flow), [*outcome.without_golden]
    without += [] if wrong.point.compared else [(wrong.flow, wrong.pairing)]
    return [(place, one) for place, one in without if place <= end and one.rank_of(one.members, 0)[:2] == launch]


def _is_the_origin(broken: Judged, wrong: Judged) -> bool:
    """A tile that is only in doubt counts if the tile that is known to be wrong follows it on its core."""
    ours, theirs = broken.flaws[0], wrong.flaws[0]
    follows = ours.rank.core == theirs.rank.core and ours.rank.order_within_core < theirs.rank.order_within_core
    is_same_turn = follows and ours.difference.loop == theirs.difference.loop and theirs.verdict is Verdict.DIFFERENT
    return is_same_turn or (ours.verdict is Verdict.DIFFERENT and (follows or not wrong.point.compared))


def _put_first(outcome: Outcome, broken: Judged, place: int) -> None:
    flaw, first = broken.flaws[0], broken.flaws[0].difference
    flaw.verdict, flaw.priority, broken.point.verdict = Verdict.DIFFERENT, (-1,), Verdict.DIFFERENT.value
    first.kind, broken.flow = "value", place
    template = "{actual:.6g}, where the rule {rule} gives {expected:.6g}. Its other tiles follow that rule"
    first.message = Text(template, actual=first.actual, expected=first.expected, rule=broken.point.rule)
    kept: Sequence[Judged] = [one for one in outcome.judged if one.point.compared or not one.is_bracketed]
    launch = (broken.point.source, broken.point.launch)
    before = [at for at, one in enumerate(kept) if (one.point.source, one.point.launch) == launch and one.flow > place]
    outcome.judged = [*kept[: before[0]], broken, *kept[before[0] :]] if before else [*kept, broken]
    outcome.not_compared = [name for name in outcome.not_compared if name != broken.point.name]
    outcome.origin = None
