"""Where a profile's time went. The keys are those of `prof summary -f json`."""

from collections import defaultdict
from typing import Any

from dumpview.prof.analysis.profile import Device, Profile
from dumpview.prof.analysis.tasks import Task
from dumpview.prof.analysis.totals import by_api, totals
from dumpview.prof.formats.codes import NA

Row = dict[str, Any]


def _busiest_pipe(device: Device, tasks: list[Task]) -> tuple[str | None, float | None]:
    """Over all executions, each weighted by its length."""
    rows, weights = (
        [task.pmu for task in tasks if task.pmu is not None],
        [task.duration for task in tasks if task.pmu is not None],
    )
    shares = {
        column.pipe: float(column.values[rows] @ weights) / sum(weights)
        for column in device.pmu
        if column.pipe and sum(weights)
    }
    return max(shares.items(), key=lambda pair: pair[1]) if any(shares.values()) else (None, None)


def _operators(device: Device, top: int) -> tuple[list[Row], int]:
    """Those that took most time, and how many there are in all."""
    executions: dict[Any, list[Task]] = defaultdict(list)
    for task in device.operators:
        if operator := task.operator:
            executions[operator.name, None if operator.type == NA else operator.type, task.engine].append(task)
    durations = [(key, task.duration) for key, tasks in executions.items() for task in tasks]
    durations += [
        ((collective.type, collective.type, "COMMUNICATION"), collective.end - collective.start)
        for collective in device.collectives
    ]
    ranked, rows = totals(durations), []
    for key, lengths, share in ranked[:top]:
        pipe, busy = _busiest_pipe(device, executions[key])
        row = {
            **dict(zip(("name", "type", "engine"), key, strict=True)),
            **_times(len(lengths), sum(lengths) / 1000, max(lengths) / 1000),
            "share": share,
            "bound": pipe,
            "bound_ratio": busy,
        }
        rows.append(row)
    return rows, len(ranked)


def _times(count: int, total: float, longest: float) -> Row:
    return {
        "count": count,
        "total_us": round(total, 3),
        "mean_us": round(total / count, 3),
        "max_us": round(longest, 3),
    }


def _device(device: Device, top: int) -> Row:
    operators, count = _operators(device, top)
    computing, _, exposed, idle = (sum(end - start for start, end in spans) for spans in device.overlap or [[]] * 4)
    times = {"span": computing + exposed + idle, "computing": computing, "communication": exposed, "idle": idle}
    return {
        "device": device.number,
        "chip": device.folder.chip.name,
        **{f"{name}_us": ns / 1000 for name, ns in times.items()},
        "idle_share": idle / times["span"] if times["span"] else None,
        "operators": operators,
        "operators_left_out": max(count - top, 0),
    }


def overview(profile: Profile, top: int) -> Row:
    calls = [
        {"name": name, "level": level, **_times(len(us), float(us.sum()), float(us.max()))}
        for name, level, us in by_api(profile.calls)
    ]
    return {
        "capture": str(profile.capture.path),
        "devices": [_device(device, top) for device in profile.devices],
        "calls": sorted(calls, key=lambda row: -row["total_us"])[:top],
        "calls_left_out": max(len(calls) - top, 0),
    }
