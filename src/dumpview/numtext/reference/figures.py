"""Counting values for statistics. Sums that round are left to NumPy, so both twins give the same last digit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def count_patterns(data: bytes | NDArray[Any], itemsize: int, /) -> tuple[bytes, bytes]:
    """The distinct unsigned numbers of 1 or 2 bytes in `data`, rising, and how often each occurs; both as uint32."""
    if itemsize not in (1, 2) or len(np.frombuffer(data, "u1")) >= 1 << 32:
        raise ValueError("impossible size")
    counts = np.bincount(np.frombuffer(data, f"<u{itemsize}"))
    patterns = np.flatnonzero(counts != 0)
    return patterns.astype("u4").tobytes(), counts[patterns].astype("u4").tobytes()


def count_bins(
    values: bytes | NDArray[Any],
    weights: bytes | NDArray[Any],
    counts: bytes,
    scales: bytes,
    firsts: bytes,
    bins: int,
    /,
) -> bytes:
    """A histogram of `bins` bins for each of the groups that lie end to end in `values`.

    `counts`, `scales` and `firsts` have an item for each group. A value adds its weight, or 1 if `weights` is empty,
    to bin `floor(value * scale) - first`. `counts` is int64, and all else is float64, the result too.
    """
    value, weight, scale, first = (np.frombuffer(column, "f8") for column in (values, weights, scales, firsts))
    count = np.frombuffer(counts, "i8")
    if len(weight) not in (0, len(value)) or not len(count) == len(scale) == len(first) or not 1 <= bins <= 256:
        raise ValueError("impossible size")
    misfit = ValueError("the values do not fit the groups and their bins")
    with np.errstate(all="ignore"):
        if sum(count.tolist()) != len(value) or not ((count >= 0) & (abs(first) < 1e15) & (first % 1 == 0)).all():
            raise misfit

        def for_each_value(per_group: NDArray[Any]) -> NDArray[Any]:
            return per_group if len(count) == 1 else per_group.repeat(count)

        place = value * for_each_value(scale)
        np.floor(place, out=place)
        place -= for_each_value(first)
    if len(place) and not 0 <= place.min() <= place.max() < bins:
        raise misfit
    index = place.astype(np.intp)
    index += for_each_value(bins * np.arange(len(count)))
    return np.bincount(index, weight if len(weight) else None, bins * len(count)).astype("f8").tobytes()
