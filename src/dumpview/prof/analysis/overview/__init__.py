"""Where a run's time went. The keys are those of `prof summary -f json`."""

from typing import Any, NamedTuple

from dumpview.prof.analysis.overview.activity import activity_of
from dumpview.prof.analysis.timings import Choice, Timing, timings
from dumpview.prof.runs import DeviceRun, Run

Row = dict[str, Any]


class View(NamedTuple):
    choice: Choice = Choice()
    by_step: bool = False


_EVERYTHING = View()


def _times(launches: int, total: float, most: float) -> Row:
    return {
        "count": launches,
        "total_us": round(total / 1000, 3),
        "mean_us": round(total / 1000 / launches, 3),
        "max_us": round(most / 1000, 3),
    }


def _operator(timing: Timing, whole: float) -> Row:
    total = float(timing.durations.sum())
    pipe = max(timing.pipes, key=timing.pipes.__getitem__) if any(timing.pipes.values()) else None
    return {
        "name": timing.operator.name,
        "type": timing.operator.type,
        "engine": timing.operator.engine,
        **_times(len(timing.durations), total, float(timing.durations[-1])),
        "share": total / whole,
        "bound": pipe,
        "bound_ratio": timing.pipes[pipe] if pipe else None,
    }


def _device(device: DeviceRun, top: int, view: View) -> Row:
    ranked = [timing for timing in timings(device, view.choice) if len(timing.durations)]
    ranked.sort(key=lambda timing: -timing.durations.sum())
    whole = float(sum(timing.durations.sum() for timing in ranked)) or 1
    times = dict.fromkeys(("span", "computing", "communication", "idle"), 0)
    if activity := activity_of(device):
        span, computing, exposed = activity.end - activity.start, activity.computing.total, activity.communication.total
        times = {"span": span, "computing": computing, "communication": exposed, "idle": span - computing - exposed}
    return {
        "device": device.number,
        "chip": device.chip,
        **{f"{name}_us": ns / 1000 for name, ns in times.items()},
        "idle_share": times["idle"] / times["span"] if times["span"] else None,
        "operators": [_operator(timing, whole) for timing in ranked[:top]],
        "operators_left_out": max(len(ranked) - top, 0),
    }


def overview(run: Run, top: int, view: View = _EVERYTHING) -> Row:
    calls = [{"name": one.name, "level": one.level, **_times(one.launches, one.total, one.most)} for one in run.calls]
    return {
        "capture": run.path,
        "devices": [_device(device, top, view) for device in run.devices],
        "calls": sorted(calls, key=lambda row: -row["total_us"])[:top],
        "calls_left_out": max(len(calls) - top, 0),
    }
