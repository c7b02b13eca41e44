"""Wrong values only where rows or equal parts meet inside a block of 32 bytes: `alignment`."""

import math
from typing import NamedTuple

import numpy as np

from dumpview.analysis.diff.compared import Compared
from dumpview.analysis.diff.patterns import FEWEST
from dumpview.analysis.diff.result import Pattern
from dumpview.messages import Text
from dumpview.model.columns import Ints, divisors
from dumpview.tensors.fractal import block_width

_BY_CHANCE = 0.002  # for one length; many lengths are tried
_FIRST_LOOK = 64  # wrong values, which rule most lengths out


class _Band(NamedTuple):
    """The columns that hold all wrong values if the array is cut into parts of this length."""

    length: int
    start: int
    width: int
    hit: Ints  # the parts in which the band has wrong values

    def is_at_shared_blocks(self, block: int) -> bool:
        before = -self.start % self.length  # its columns that lie before an end
        touches_ends = before <= block and 0 <= self.width - before <= block
        # In a short part, every value is near an end.
        is_narrow = 2 * self.width <= self.length or self.width == -self.length % block
        return touches_ends and is_narrow and self.length > block and self.length % block != 0


def alignment(compared: Compared, wrong: Ints) -> Pattern | None:
    """`wrong` is a sample of the wrong values' positions."""
    rule, shape = compared.rule, compared.pairing.golden_shape
    data_type, size = rule.actual.data_type, len(rule.expected)
    if compared.pairing.golden:
        wrong, size = np.unique(rule.expected.places(wrong)), len(rule.expected.store)
    block, row = block_width(data_type), shape[-1] if shape and len(shape) > 1 else 0
    wrong = wrong[(wrong >= block) & (wrong < size - block)]  # the array's own ends fit every length
    if len(wrong) < FEWEST:
        return None

    def log_chance(band: _Band) -> float:
        """That as many runs of wrong values line up so well, at this length or at one that is as likely."""
        rivals = band.length if size % band.length else min(band.length, size // band.length)
        rivals = 1 if band.length == row else rivals
        play = band.width - len(wrong) / len(band.hit) + 1
        return math.log(rivals * play * band.width / band.length) + (len(band.hit) - 1) * math.log(play / band.length)

    # Lengths of whole blocks compete too, or else their halves would be named.
    ends = range(int(wrong[0]) - block + 1, int(wrong[0]) + block + 1)
    lengths = np.unique(np.concatenate([divisors(end) for end in ends]))
    few = wrong[:: len(wrong) // _FIRST_LOOK + 1]
    lengths = lengths[((few[:, None] + block) % lengths < 2 * block).all(axis=0)]
    bands = (_band(wrong, length) for length in lengths.tolist())
    best = min((band for band in bands if band.width < band.length), key=log_chance, default=None)
    if not best or log_chance(best) > math.log(_BY_CHANCE) or not best.is_at_shared_blocks(block):
        return None
    # The middle column of a matrix is also at every second end of its half rows.
    if np.gcd.reduce(np.diff(best.hit)) > 1 and (len(best.hit) == len(wrong) or best.length < row):
        return None
    template = "only within 32 bytes of the ends of parts of {length:,} values ({bytes:,.12g} bytes, no multiple of 32)"
    return Pattern("alignment", Text(template, length=best.length, bytes=best.length * data_type.bit_width / 8))


def _band(wrong: Ints, length: int) -> _Band:
    """The band starts after the widest gap, and may go on into the next part."""
    columns = np.unique(wrong % length)
    gaps = np.diff(columns, prepend=columns[-1] - length)
    start = int(columns[gaps.argmax()])
    return _Band(length, start, length - int(gaps.max()) + 1, np.unique((wrong - start) // length))
