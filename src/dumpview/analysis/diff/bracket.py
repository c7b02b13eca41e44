"""Which checkpoints to blame when their goldens were found by values, as the steps of a script are.

For example, a kernel dumps a sum where the script has only the mean. The sum differs from the step that it resembles,
and the kernel is right. So a difference from a step counts only if the checkpoint is otherwise equal to that step, or
if nothing after it is right.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dumpview.analysis.diff.compared import Compared
from dumpview.analysis.diff.pairing import Claim, Pairing
from dumpview.messages import Text
from dumpview.model.verdict import Verdict
from dumpview.tensors.infer.score import FOUND_SHARE, MOSTLY_RIGHT
from dumpview.tensors.scale import is_mask

# Errors of up to this share of a value's size are what a few float16 steps or an approximate function leave.
_SLIGHT = 0.02
_DENSE = 0.25  # of the values of the wrong tiles; noise is scattered, and spares no tile
_SAMPLE = 1 << 14  # of the wrong values
_NO_STEP = Text(
    "it equals no step of the script, and no later checkpoint is right. So the error begins here or in a later "
    "checkpoint"
)
_UNPROVED = Text(
    "it resembles a step of the script but differs from it, and no later checkpoint is right. The error probably "
    "begins here, but no checkpoint is known to be the kernel's result. Dump the result, or give its golden a key "
    "such as desc5"
)
_OTHERWISE_EQUAL = 1 / 3  # of the tiles; a step before a result can equal it in its first tiles, but in no more
_GUESSED = (Claim.FOUND, Claim.SECOND_RESULT, Claim.REPEAT)


class Seen(NamedTuple):
    """A checkpoint. `compared` is None if it has no golden."""

    pairing: Pairing
    compared: Compared | None

    @property
    def claim(self) -> Claim | None:
        return self.pairing.golden.claim if self.pairing.golden else None

    @property
    def fails(self) -> bool:
        return bool(self.compared and self.compared.errors.fails)

    @property
    def is_in_doubt(self) -> bool:
        golden = self.pairing.golden
        has_flaw = any(flaw.verdict is Verdict.CANNOT_TELL for flaw in self.pairing.flaws)
        return bool(has_flaw or (golden and golden.doubt) or (self.compared and self.compared.doubt))

    @property
    def is_mostly_right(self) -> bool:
        """Whether it shows that the checkpoints before it are right in most tiles."""
        if not (compared := self.compared):
            return False
        is_right_in_places = 1 - compared.errors.wrong.share >= FOUND_SHARE
        return bool(self.claim is Claim.EARLIER_STEP or compared.right_share >= MOSTLY_RIGHT or is_right_in_places)

    @property
    def is_right_at_times(self) -> bool:
        """Whether some core starts right. That takes two tiles, as a bug in a recurrence spares the first one."""
        if not (compared := self.compared):
            return False
        cores, wrong = compared.cores, compared.wrong_tiles
        return len(np.unique(cores.of_row[wrong[cores.index_in_core[wrong] < 2]])) < len(cores.names)


class Bracket(NamedTuple):
    cleared: list[Pairing]  # which count as having no golden
    first: Pairing | None = None  # the one after the last right one, if the fault is in every tile from there on


def bracket(flow: Sequence[Seen]) -> Bracket:
    """`flow` has the checkpoints of one launch, in order. The first wrong one may get a flaw or a doubt."""
    count = max((number + 1 for number, one in enumerate(flow) if one.is_mostly_right), default=0)
    proved, suspects = flow[:count], flow[count:]
    results = [one for one in flow if one.claim is not Claim.STEP and (one.fails or one.is_in_doubt)]
    cleared = [one for one in proved if one.claim is Claim.STEP and not _is_evidence(one, has_effect=bool(results))]
    steps = [one for one in suspects if one.claim is Claim.STEP]
    is_open = any(one in results for one in suspects)
    is_known = any(one.fails and not one.is_in_doubt for one in results)
    is_traced = any(one.pairing.golden and one.pairing.golden.step for one in results)
    if not is_open or not (proved or (is_known and is_traced)):  # with nothing right, the inputs may be other ones
        return Bracket([one.pairing for one in cleared + steps])
    if any(one.is_right_at_times for one in suspects):
        cleared += [one for one in steps if not one.compared or not one.compared.right_share]
        return Bracket([one.pairing for one in cleared])
    for golden in (one.pairing.golden for one in steps if not is_known):
        assert golden is not None
        golden.doubt = _UNPROVED
    first = suspects[0].pairing
    if not first.golden:
        verdict, size = Verdict.DIFFERENT if is_known else Verdict.CANNOT_TELL, int(first.members.count.sum())
        rows = first.members if first.judged is None else first.members.take(first.judged)
        if len(rows):
            first.add_flaw(rows, "unplaced", verdict, _NO_STEP, actual=size, expected=0)
    return Bracket([one.pairing for one in cleared], first)


def _is_evidence(step: Seen, *, has_effect: bool) -> bool:
    """Return whether it is right, or has errors that only a fault explains. With `has_effect`, a result is wrong."""
    if step.is_in_doubt or not step.compared or not step.is_mostly_right:
        return False
    compared = step.compared
    if not step.fails:
        return True
    if is_masked(compared) or (compared.right_share < MOSTLY_RIGHT and not has_effect):
        return False
    rule = compared.rule
    actual, expected = rule.at(compared.errors.wrong.sample(_SAMPLE))
    with np.errstate(all="ignore"):
        is_slight = rule.distance(actual, expected) <= _SLIGHT * (np.abs(expected) + rule.typical)
    is_dense = compared.errors.wrong.count >= _DENSE * compared.whole.rows.count[compared.wrong_tiles].sum()
    return bool(not is_slight.all() or (is_dense and has_effect))


def is_cleared(compared: Compared, result: Compared | None) -> bool:
    """Return whether it merely resembles its golden. If it may be a result of its own, its golden gets a doubt."""
    golden = compared.whole.golden
    if not golden or golden.claim not in _GUESSED or not compared.errors.fails or compared.doubt:
        return False
    is_result_right = result is not None and not result.errors.fails
    if is_result_right and is_masked(compared):
        return True
    if golden.claim is Claim.REPEAT:
        return compared.right_share < MOSTLY_RIGHT
    # A step that is wrong nearly everywhere cannot be the cause of a result that is mostly right.
    if compared.right_share >= _OTHERWISE_EQUAL or result is None or result.right_share < MOSTLY_RIGHT:
        return False
    if golden.claim is Claim.SECOND_RESULT:
        template = (
            "it resembles {golden}, but differs from it. It is either a wrong result or a step that has no golden. "
            "If it should equal {golden}, say so in a labels file. If not, leave that golden out"
        )
        golden.doubt = Text(template, golden=golden.key)
    return golden.claim is Claim.FOUND


def is_masked(compared: Compared) -> bool:
    """Return whether it is the golden with a mask laid over it."""
    return bool(is_mask(compared.rule.actual.at(compared.errors.wrong.sample(1024))).all())
