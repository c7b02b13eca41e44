"""What the parts of an overview have in common."""

from typing import Any

Row = dict[str, Any]
_FEWEST_FOR_A_SPREAD = 3


def microseconds(ns: float | None) -> float | None:
    return None if ns is None else round(float(ns) / 1000, 3)


def total_times(launches: int, total: float, most: float) -> Row:
    return {
        "count": launches,
        "total_us": microseconds(total),
        "mean_us": microseconds(total / launches),
        "max_us": microseconds(most),
    }


def spread(count: int, lower: float, median: float, upper: float) -> float | None:
    """From the quartiles, so that a few slow launches do not move it."""
    return (upper - lower) / median if count >= _FEWEST_FOR_A_SPREAD and median else None
