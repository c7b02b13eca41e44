"""Where a run's time went. The keys are those of `prof summary -f json`."""

from typing import NamedTuple

from dumpview.model.columns import ints
from dumpview.prof.analysis.overview.activity import Activity, activity_of
from dumpview.prof.analysis.overview.operators import by_type, impossible_counters, operator_row
from dumpview.prof.analysis.overview.rows import Row, microseconds, total_times
from dumpview.prof.analysis.overview.steps import by_step
from dumpview.prof.analysis.overview.unfinished import unfinished_tasks
from dumpview.prof.analysis.timings import Choice, Timing, timings
from dumpview.prof.runs import COMMUNICATION, DeviceRun, Run

__all__ = ["MOST_NAMES", "Row", "View", "overview"]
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
    chosen = [timing for timing in every if view.choice.takes(timing.operator.name, timing.operator.type)]
    named = [timing for timing in chosen if len(timing.durations)]
    types = [timing for timing in _longest_first(by_type(chosen)) if len(timing.durations)]
    ranked = types if view.by_type else named
    found = {
        "operators_total_us": microseconds(whole),
        "operators": [operator_row(timing, whole) for timing in ranked[:top]],
        "operators_left_out": max(len(ranked) - top, 0),
        "types": [operator_row(timing, whole) for timing in types[:top]],
        "types_left_out": max(len(types) - top, 0),
        "launches_skipped": sum(timing.skipped for timing in chosen),
        "operators_skipped": len(chosen) - len(named),
        "impossible_counters": impossible_counters(named),
    }
    if view.choice.names and not chosen:
        names = list(dict.fromkeys(timing.operator.name for timing in every))
        return {**found, "unmatched": {"names": names[:MOST_NAMES], "count": len(names)}}
    return found


def _device(device: DeviceRun, top: int, view: View) -> Row:
    every = timings(device, view.choice._replace(names=()))
    counted = [timing for timing in every if len(timing.durations)]
    activity = activity_of(device) if has_fine_starts(device, counted) else None
    return {
        "device": device.number,
        "chip": device.chip,
        **unfinished_tasks(device.unfinished, counted),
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
        {"name": call.name, "level": call.level, **total_times(call.launches, call.total, call.most)}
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
