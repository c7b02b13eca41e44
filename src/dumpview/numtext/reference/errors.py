"""Measuring how far floats lie from the expected ones. The twins may add in another order, and so round otherwise.

A *pair* holds the actual floats and their itemsize, the expected ones and theirs, and the *excess* as float64: each
distance less what rounding explains. An empty excess stands for the distances. A *bound* is an rtol and an atol.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Buffer = bytes | NDArray[Any]
Pair = tuple[Buffer, int, Buffer, int, Buffer]
Bound = tuple[float, float]


def _widened(pair: Pair) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    actual, actual_size, expected, expected_size, given = pair
    a = np.frombuffer(actual, f"<f{actual_size}").astype("f8")
    g = np.frombuffer(expected, f"<f{expected_size}").astype("f8")
    return a, g, np.frombuffer(given, "f8") if len(given) else np.abs(a - g)


def error_figures(pair: Pair, allowed: Bound, floor: Bound, /) -> tuple[Any, ...]:
    """Return a byte for each value that says whether its excess lies beyond `allowed`, and then seven figures.

    They are the largest distance, the largest finite relative one, the most by which an excess lies beyond `allowed`,
    the most by which one lies between `floor` and `allowed`, and the sums of a * g, a * a and g * g. If a value is not
    finite, the last two show it, and the rest has no meaning.
    """
    with np.errstate(all="ignore"):
        a, g, excess = _widened(pair)
        distance, size = np.abs(a - g), np.abs(g)
        beyond, beyond_floor = (excess - (size * rtol + atol) for rtol, atol in (allowed, floor))
        relative, wrong = distance / size, beyond > 0
        errors = (distance, relative[np.isfinite(relative)], beyond, np.minimum(-beyond, beyond_floor))
        # `numpy.dot` would start threads, which costs more than it saves here.
        sums = [float(np.einsum("i,i", left, right)) for left, right in ((a, g), (a, a), (g, g))]
        return wrong.tobytes(), *(float(values.max(initial=0)) for values in errors), *sums


def error_sums(pair: Pair, ceiling: Bound, floor: Bound, lengths: Buffer, lost_share: float, /) -> tuple[bytes, bytes]:
    """Return a mark for each value, and five sums for each of the parts whose int64 `lengths` are given.

    A value is *lost* if its excess is at least `lost_share` of its size. Its mark is 0 unless its excess lies between
    `floor` and `ceiling`; then it is 1, or 2 if it is lost. The sums are over the values within `ceiling` that are not
    lost. With the error e, the expected value g and 1 each divided by the ceiling, they are of ee, eg, gg, e1 and 11.
    """
    with np.errstate(all="ignore"):
        a, g, excess = _widened(pair)
        size, counts = np.abs(g), np.frombuffer(lengths, "i8")
        allowed = size * ceiling[0] + ceiling[1]
        passes, is_lost = (excess <= allowed) & (size < np.inf), (excess >= lost_share * size) & (size > 0)
        marks = (passes & (excess > size * floor[0] + floor[1])) * (1 + is_lost)
        error, golden, one = (np.where(passes & ~is_lost, term * (1 / allowed), 0) for term in (a - g, g, 1))
        part = np.repeat(np.arange(len(counts)), counts)
        terms = ((error, error), (error, golden), (golden, golden), (error, one), (one, one))
        sums = np.column_stack([np.bincount(part, left * right, len(counts)) for left, right in terms])
    return marks.astype("u1").tobytes(), sums.astype("f8").tobytes()


def most_steps(actual: Buffer, expected: Buffer, itemsize: int, /) -> int:
    """Return the largest distance between floats that have a sign and a magnitude, in units of the last place."""
    sign = np.array(1 << 8 * itemsize - 1, f"<u{itemsize}")
    patterns = (np.frombuffer(side, sign.dtype) for side in (actual, expected))
    ours, theirs = (np.where(bits & sign, -bits, bits | sign) for bits in patterns)
    return int((np.maximum(ours, theirs) - np.minimum(ours, theirs)).max(initial=0))
