"""Where the runtime puts brackets, line breaks and fillers among a tensor's values."""

import math
from functools import lru_cache
from itertools import accumulate
from operator import mul

import numpy as np

from dumpview.numtext.templates import Breaks, periods_of

ONE_LINE = Breaks(b", ")
WRAPPED = Breaks(b", ", line_break=b", \n", periods=periods_of([30]), phase=1)  # the first line has one value more


def _periods(shape: tuple[int, ...]) -> list[int]:
    """How many values each inner level of brackets holds, innermost first."""
    return list(accumulate(shape[:0:-1], mul))


def nested(shape: tuple[int, ...]) -> Breaks:
    return Breaks(b",", line_break=b",\n", periods=periods_of(_periods(shape)), brackets=True)


@lru_cache(maxsize=16)
def fillers(shape: tuple[int, ...], present: int) -> bytes:
    """A dash for each element of the shape after the first `present`."""
    missing = np.arange(present, math.prod(shape))
    depths = np.zeros_like(missing)
    for period in _periods(shape):
        depths += missing % max(period, 1) == 0
    dashes = [b",-"] + [b"]" * depth + b",\n" + b"[" * depth + b"-" for depth in range(1, len(shape))]
    if present:
        return b"".join([dashes[depth] for depth in depths.tolist()])
    return b"-" + b"".join([dashes[depth] for depth in depths[1:].tolist()])
