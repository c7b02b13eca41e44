"""Whether a checkpoint that differs from the golden that it was found in is wrong, or is another step of the kernel."""

import numpy as np

from dumpview.analysis.diff.compared import Compared
from dumpview.analysis.diff.pairing import Claim
from dumpview.messages import Text
from dumpview.tensors.infer.score import MOSTLY_RIGHT
from dumpview.tensors.scale import even_sample, is_mask

_OTHERWISE_EQUAL = 1 / 3  # of the tiles; a step before a result can equal it in its first tiles, but in no more
_GUESSED = (Claim.FOUND, Claim.SECOND_RESULT, Claim.REPEAT)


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
            "it resembles {golden}, but differs from it. It is a wrong result, or else a step that has no golden. "
            "If it is meant to be {golden}, say so in a labels file. If not, leave that golden out"
        )
        golden.doubt = Text(template, golden=golden.key)
    return golden.claim is Claim.FOUND


def is_masked(compared: Compared) -> bool:
    """Return whether it is the golden with a mask laid over it."""
    return bool(is_mask(compared.rule.actual.at(even_sample(np.flatnonzero(compared.errors.wrong), 1024))).all())
