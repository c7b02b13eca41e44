"""Where a run's time went. The keys are those of `prof summary -f json`."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from dumpview.model.columns import Ints, ints, rows_by_group
from dumpview.model.dtypes import Array
from dumpview.model.joins import sums_before
from dumpview.prof.analysis.activity import Activity, activity_of
from dumpview.prof.analysis.timings import Choice, Timing, pooled, quantile, timings
from dumpview.prof.formats.codes import NO_ID
from dumpview.prof.runs import COMMUNICATION, DeviceRun, OperatorKind, Run, Steps, Unfinished

Row = dict[str, Any]
_FEWEST_FOR_A_SPREAD = 3


def microseconds(ns: float | None) -> float | None:
    return None if ns is None else round(float(ns) / 1000, 3)


def _total_times(launches: int, total: float, most: float) -> Row:
    return {
        "count": launches,
        "total_us": microseconds(total),
        "mean_us": microseconds(total / launches),
        "max_us": microseconds(most),
    }


def spread(count: int, lower: float, median: float, upper: float) -> float | None:
    """From the quartiles, so that a few slow launches do not move it."""
    return (upper - lower) / median if count >= _FEWEST_FOR_A_SPREAD and median else None


BOUND_FROM = 0.8  # the vendor's rule
_LEAST_TIME = 0.5  # of the longer side's


def _minor_sides(timing: Timing) -> tuple[str, ...]:
    """A share is of its own side's cycles, so it can be large on a side of a mixed kernel that hardly ran."""
    longest = max(timing.core_times.values(), default=0)
    return tuple(f"{side}_" for side, time in timing.core_times.items() if time < _LEAST_TIME * longest)


def _busiest_pipe(timing: Timing) -> str | None:
    if 2 * timing.impossible >= len(timing.durations):  # then the others cannot be trusted either
        return None
    minor = _minor_sides(timing)
    pipes = [pipe for pipe, share in timing.pipes.items() if share and not pipe.startswith(minor)]
    return max(pipes, key=timing.pipes.__getitem__, default=None)


def by_type(timings: list[Timing]) -> list[Timing]:
    """Those of one type and engine as one, which has the type as its name. One without a type keeps its name."""
    groups: dict[OperatorKind, list[Timing]] = defaultdict(list)
    for timing in timings:
        groups[timing.operator._replace(name=timing.operator.type or timing.name)].append(timing)
    types = [pooled(operator, alike) for operator, alike in groups.items()]
    return [timing._replace(durations=np.sort(timing.durations)) for timing in types]


def _operator_row(timing: Timing, whole: float) -> Row:
    count, total, pipe = len(timing.durations), float(timing.durations.sum()), _busiest_pipe(timing)
    ratio = round(timing.pipes[pipe], 9) if pipe else None
    is_bound = ratio is not None and ratio >= BOUND_FROM
    return {
        "name": timing.name,
        "type": timing.operator.type,
        "engine": timing.operator.engine,
        "shapes": timing.operator.shapes,
        "data_types": timing.operator.data_types,
        **_total_times(count, total, timing.durations[-1]),
        "median_us": microseconds(timing.median),
        "min_us": microseconds(timing.durations[0]),
        "spread": spread(count, quantile(timing.durations, 0.25), timing.median, quantile(timing.durations, 0.75)),
        "skipped": timing.skipped,
        "share": total / whole if whole else 0.0,
        "bound": pipe if is_bound else None,
        "bound_ratio": ratio if is_bound else None,
        "busiest_pipe": pipe,
        "busiest_ratio": ratio,
        "impossible_counters": timing.impossible,
    }


def impossible_counters(timings: list[Timing]) -> Row | None:
    """How many launches have them, and one as an example."""
    flagged = [timing for timing in timings if timing.impossible]
    if not flagged or not (example := flagged[0].first_impossible):
        return None
    return {
        "launches": sum(timing.impossible for timing in flagged),
        "operators": len(flagged),
        "name": flagged[0].operator.name,
        "duration_us": microseconds(example.duration),
        "core_time_us": microseconds(example.core_time),
        "ratio": example.share,
    }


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


def _median_times(parts: dict[str, Ints | None], rows: Ints) -> Row:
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
            **_median_times(parts, rows),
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


NEVER_ENDED, CUT_OFF, END_LOST = CAUSES = ("never_ended", "cut_off", "end_lost")
_MOST_LISTED = 100


def _cause(task: Unfinished, longest: float | None) -> str:
    if task.followed_at is not None:  # a stream runs its tasks one after another
        return END_LOST
    if task.watched is not None and longest is not None and task.watched <= longest:
        return CUT_OFF
    return NEVER_ENDED


def _unfinished_tasks(tasks: list[Unfinished], timings: list[Timing]) -> Row:
    """The gravest come first."""
    longest: dict[str | None, float] = {}
    for timing in timings if tasks else ():
        longest[timing.name] = max(longest.get(timing.name, 0), timing.durations[-1])

    def gravity(task: Unfinished) -> tuple[int, bool, int]:
        return CAUSES.index(_cause(task, longest.get(task.name))), not task.is_kernel, task.start

    rows = [
        {
            "name": task.name,
            "type": task.type,
            "is_kernel": task.is_kernel,
            "stream": task.stream,
            "task": task.task,
            "cause": _cause(task, longest.get(task.name)),
            "watched_us": microseconds(task.watched),
            "longest_us": microseconds(longest.get(task.name)),
        }
        for task in sorted(tasks, key=gravity)[:_MOST_LISTED]
    ]
    return {"unfinished": rows, "unfinished_left_out": len(tasks) - len(rows)}


_TIMES = ("start", "span", "computing", "communication", "waiting", "unfinished", "idle")
_FINE_TIME_STEP = 1000  # ns
_MOST_TIME_STEP = 0.1  # of the mean launch
MOST_NAMES = 8


class View(NamedTuple):
    choice: Choice = Choice()
    by_step: bool = False
    by_type: bool = False


_EVERYTHING = View()


def _launches(timings: list[Timing]) -> int:
    return sum(len(timing.durations) + timing.skipped for timing in timings)


def has_fine_starts(device: DeviceRun, counted: list[Timing]) -> bool:
    """Rounded starts would invent both overlaps and gaps."""
    if device.time_step <= _FINE_TIME_STEP:
        return True
    total, count = sum(one.durations.sum() for one in counted), sum(len(one.durations) for one in counted)
    return bool(device.time_step * count <= _MOST_TIME_STEP * total)


def _device_times(activity: Activity | None) -> Row:
    if activity is None:
        return {**{f"{name}_us": None for name in _TIMES}, "idle_share": None}
    span, parts = activity.end - activity.start, activity.parts(ints([activity.start]), ints([activity.end]))
    times = {name: None if part is None else int(part[0]) for name, part in parts.items()}
    times.update(start=activity.start or None, span=span)
    idle_share = (times["idle"] or 0) / span if span else None
    return {**{f"{name}_us": microseconds(times[name]) for name in _TIMES}, "idle_share": idle_share}


def _longest_first(timings: list[Timing]) -> list[Timing]:
    return sorted(timings, key=lambda timing: -timing.durations.sum())


def _operators(every: list[Timing], top: int, view: View) -> Row:
    """A share is of all operators, whichever are chosen by name."""
    whole, every = sum(float(timing.durations.sum()) for timing in every), _longest_first(every)
    chosen = [timing for timing in every if view.choice.takes(timing.name, timing.operator.type)]
    named = [timing for timing in chosen if len(timing.durations)]
    types = [timing for timing in _longest_first(by_type(chosen)) if len(timing.durations)]
    ranked = types if view.by_type else named
    found = {
        "operators_total_us": microseconds(whole),
        "operators": [_operator_row(timing, whole) for timing in ranked[:top]],
        "operators_left_out": max(len(ranked) - top, 0),
        "types": [_operator_row(timing, whole) for timing in types[:top]],
        "types_left_out": max(len(types) - top, 0),
        "launches_skipped": sum(timing.skipped for timing in chosen),
        "operators_skipped": len(chosen) - len(named),
        "impossible_counters": impossible_counters(named),
    }
    if view.choice.names and not chosen:
        names = list(dict.fromkeys(timing.name for timing in every))
        return {**found, "unmatched": {"names": names[:MOST_NAMES], "count": len(names)}}
    return found


def _device(device: DeviceRun, top: int, view: View) -> Row:
    every = timings(device, view.choice._replace(names=()))
    counted = [timing for timing in every if len(timing.durations)]
    activity = activity_of(device) if has_fine_starts(device, counted) else None
    return {
        "device": device.number,
        "chip": device.chip,
        **_unfinished_tasks(device.unfinished, counted),
        **_device_times(activity),
        "launches": _launches(every),
        "collectives": _launches([timing for timing in every if timing.operator.engine == COMMUNICATION]),
        "slow": None,
        **_operators(every, top, view),
        **(by_step(device.steps, activity, top, view.choice.skip) if view.by_step else {}),
    }


def overview(run: Run, top: int, view: View = _EVERYTHING) -> Row:
    """`ranks` and `slow` are left for `compare_ranks`, which needs all overviews."""
    calls = [
        {"name": call.name, "level": call.level, **_total_times(call.launches, call.total, call.most)}
        for call in run.calls
    ]
    return {
        "capture": run.path,
        "read_from": run.read_from,
        "rank": run.rank,
        "ranks": None,
        "devices": [_device(device, top, view) for device in run.devices],
        "calls": sorted(calls, key=lambda row: -row["total_us"])[:top],
        "calls_left_out": max(len(calls) - top, 0),
    }
