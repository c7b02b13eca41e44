"""How each step's time was spent, and which steps are unlike the others of their model."""

import numpy as np

from dumpview.model.columns import Ints, rows_by_group
from dumpview.model.dtypes import Array
from dumpview.prof.analysis.joins import sums_before
from dumpview.prof.analysis.overview.activity import Activity
from dumpview.prof.analysis.overview.rows import Row, microseconds, spread
from dumpview.prof.formats.codes import NO_ID
from dumpview.prof.runs import Steps

_FEWEST_TO_COMPARE = 3
_LEAST_DEVIATION = 0.1  # of the median
_USUAL_DEVIATIONS = 7.5  # median absolute deviations, which are five standard deviations of a normal distribution
_PARTS = ("computing", "communication", "waiting", "idle")


def _model(number: int) -> int | None:
    return None if number == NO_ID else int(number)


def _are_unusual(lengths: Ints, median: float) -> Array:
    if len(lengths) < _FEWEST_TO_COMPARE or not median:
        return np.zeros(len(lengths), bool)
    deviations = np.abs(lengths - median)
    return deviations > max(_LEAST_DEVIATION * median, _USUAL_DEVIATIONS * float(np.median(deviations)))


def _times(parts: dict[str, Ints | None], rows: Ints) -> Row:
    """The medians of those rows."""
    columns = {name: parts.get(name) for name in _PARTS}
    return {f"{name}_us": None if one is None else microseconds(np.median(one[rows])) for name, one in columns.items()}


def by_step(steps: Steps | None, activity: Activity | None, top: int, skip: int) -> Row:
    """`top` steps in their order: the most unusual, and the first ones if there is room."""
    if steps is None:
        return {"models": [], "steps": [], "steps_left_out": 0, "steps_skipped": 0}
    kept = sums_before(steps.model) >= skip
    model, number, start, end = (column[kept] for column in steps)
    lengths, parts = end - start, activity.parts(start, end) if activity else {}
    medians, unusual, gaps = np.zeros(len(start)), np.zeros(len(start), bool), np.full(len(start), -1)
    models = []
    for rows in rows_by_group(model) if len(model) else ():
        lower, median, upper = np.quantile(lengths[rows], [0.25, 0.5, 0.75]).tolist()
        medians[rows], unusual[rows] = median, _are_unusual(lengths[rows], median)
        gaps[rows[1:]] = np.maximum(start[rows[1:]] - end[rows[:-1]], 0)
        typical = {
            "model": _model(model[rows[0]]),
            "count": len(rows),
            "median_us": microseconds(median),
            "min_us": microseconds(lengths[rows].min()),
            "max_us": microseconds(lengths[rows].max()),
            "spread": spread(len(rows), lower, median, upper),
            **_times(parts, rows),
            "unusual": int(unusual[rows].sum()),
        }
        models.append(typical)
    shown = np.sort(np.argsort(-np.where(unusual, np.abs(lengths - medians), 0), kind="stable")[:top])
    listed = [
        {
            "model": _model(model[row]),
            "step": int(number[row]),
            "duration_us": microseconds(lengths[row]),
            **{f"{name}_us": None if (one := parts.get(name)) is None else microseconds(one[row]) for name in _PARTS},
            "gap_us": None if gaps[row] < 0 else microseconds(gaps[row]),
            "unusual": bool(unusual[row]),
            "times_median": float(lengths[row] / medians[row]) if medians[row] else None,
        }
        for row in shown.tolist()
    ]
    left_out = {"steps_left_out": len(start) - len(listed), "steps_skipped": len(kept) - len(start)}
    return {"models": models, "steps": listed, **left_out}
