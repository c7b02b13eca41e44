"""How long a whole run took, and how much work it held."""

from typing import NamedTuple

import numpy as np

from dumpview.model.columns import Ints, ints, rows_by_group
from dumpview.model.dtypes import Array
from dumpview.prof.analysis.activity import activity_of
from dumpview.prof.analysis.changes.noise import pieces
from dumpview.prof.analysis.overview import has_fine_starts
from dumpview.prof.analysis.timings import Timing
from dumpview.prof.runs import DeviceRun, Steps


class Figures(NamedTuple):
    """Without the warm-up. Of several devices, their mean. What the input does not tell is None."""

    launches: float
    steps: float | None = None
    step_us: float | None = None  # from the start of one step to the start of the next
    span_us: float | None = None
    computing_us: float | None = None
    communication_us: float | None = None
    idle_us: float | None = None


class Whole(NamedTuple):
    """Of one device. Times are in ns."""

    figures: Figures
    all_steps: int = 0  # with the warm-up
    periods: Array | None = None  # of the steps
    intervals: Array | None = None  # from each launch to the next; they add up to the steps, or else to the span


def _step_edges(steps: Steps) -> Ints:
    """A step lasts until the next starts, so that the host's time between them counts. The last gets the usual gap."""
    rows = max(rows_by_group(steps.model), key=lambda rows: int((steps.end - steps.start)[rows].sum()))
    start, end = steps.start[rows], steps.end[rows]
    gap = max(int(np.median(start[1:] - end[:-1])), 0) if len(rows) > 1 else 0
    return np.append(start, end[-1] + gap)


def whole_of(device: DeviceRun, every: list[Timing], skip: int) -> Whole:
    skipped, launches = sum(one.skipped for one in every), sum(len(one.durations) for one in every)
    activity = activity_of(device) if has_fine_starts(device, every) else None
    if not (activity and launches and activity.end > activity.start):
        return Whole(Figures(launches))
    starts = np.sort(np.concatenate([piece.start for piece in device.launches() if piece.start is not None]))
    edges = _step_edges(device.steps) if device.steps and len(device.steps.start) else ints()
    steps = max(len(edges) - 1, 0)
    if steps and edges[-1] > edges[-2]:
        edges = edges[min(skip, steps - 1) :]
        first = int(edges[0]) if skip else activity.start
    else:
        steps, edges = 0, ints([starts[skipped], activity.end])
        first = int(edges[0])
    parts = activity.parts(ints([first]), ints([max(activity.end, first)]))
    times = {name: int(part[0]) / 1e3 for name, part in parts.items() if part is not None}
    periods = np.diff(edges).astype(float)
    figures = Figures(
        launches=int((starts >= first).sum()),
        steps=len(periods) if steps else None,
        step_us=float(periods.mean()) / 1e3 if steps else None,
        span_us=max(activity.end - first, 0) / 1e3,
        computing_us=times["computing"],
        communication_us=times["communication"],
        idle_us=times["idle"],
    )
    inside = starts[(edges[0] < starts) & (starts < edges[-1])]
    intervals = np.diff(np.concatenate([edges[:1], inside, edges[-1:]])).astype(float)
    return Whole(figures, steps, periods, intervals) if intervals.any() else Whole(figures)


def mean_figures(wholes: list[Whole]) -> Figures:
    columns = zip(*(whole.figures for whole in wholes), strict=True)
    return Figures._make(None if None in column else round(sum(column) / len(column), 3) for column in columns)


def has_steps(wholes: list[Whole]) -> bool:
    return all(whole.all_steps for whole in wholes)


def time_series(wholes: list[Whole], *, of_steps: bool, by_launch: bool, by_place: bool) -> Array | None:
    """Return a series whose mean is the time a step, or else the span. Ranks move together, so they are averaged.

    `by_place` sorts it by the place within a step, so that it lines up with a run of more steps.
    """
    series = []
    for whole in wholes:
        if whole.periods is None or whole.intervals is None:
            return None
        own = whole.intervals if by_launch else whole.periods
        if by_place:
            steps = len(whole.periods)
            own = pieces(own, steps * max(len(own) // steps, 1)).reshape(steps, -1).T.ravel()
        series.append(own * len(own) / (len(whole.periods) if of_steps else 1))
    count = min(map(len, series))
    return np.mean([pieces(own, count) for own in series], axis=0)
