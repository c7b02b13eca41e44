"""Where a profile's time went. The keys are those of `prof summary -f json`."""

from typing import Any

import numpy as np

from dumpview.prof.analysis.joins import NO_ROW
from dumpview.prof.analysis.overlap import overlap
from dumpview.prof.analysis.profile import Device, Profile
from dumpview.prof.analysis.tasks import TaskKind
from dumpview.prof.analysis.totals import Total, by_api, by_collective, by_operator, with_shares
from dumpview.prof.formats.codes import NA

Row = dict[str, Any]


def _operator_key(kind: TaskKind) -> tuple[str, str | None, str] | None:
    operator = kind.operator
    return (operator.name, None if operator.type == NA else operator.type, kind.engine) if operator else None


def _busiest_pipes(device: Device, keys: list[Any]) -> list[tuple[str | None, float | None]]:
    """For each key, over all its executions, each weighted by its length."""
    numbers = {key: number for number, key in enumerate(keys)}
    group_of = device.tasks.of_kinds(lambda kind: numbers.get(_operator_key(kind), len(keys)), np.int64)
    pipes = [column.pipe for column in device.pmu.layout if column.pipe]
    busy, lengths = np.zeros((len(pipes), len(keys) + 1)), np.zeros(len(keys) + 1)
    for _, tasks in device.tasks.pieces(lambda kind: kind.is_listed) if pipes else ():
        group, weights = group_of[tasks.kind], tasks.duration * (tasks.pmu != NO_ROW)
        lengths += np.bincount(group, weights, len(lengths))
        ratios = [column.values for column in device.pmu.columns(tasks) if column.pipe]
        busy += [np.bincount(group, weights * ratio, len(lengths)) for ratio in ratios]
    return [
        (pipes[times.argmax()], float(times.max() / length)) if times.any() else (None, None)
        for times, length in zip(busy.T[:-1], lengths[:-1], strict=True)
    ]


def _operators(device: Device, top: int) -> tuple[list[Row], int]:
    """Those that took most time, and how many there are in all."""
    collectives = by_collective(device.collectives, lambda kind: (kind.type, kind.type, "COMMUNICATION"))
    ranked = with_shares(by_operator(device.tasks, _operator_key) + collectives)
    pipes = _busiest_pipes(device, [total.key for total, _ in ranked[:top]])
    rows = [
        {
            **dict(zip(("name", "type", "engine"), total.key, strict=True)),
            **_times(total),
            "share": share,
            "bound": pipe,
            "bound_ratio": busy,
        }
        for (total, share), (pipe, busy) in zip(ranked, pipes, strict=False)
    ]
    return rows, len(ranked)


def _times(total: Total) -> Row:
    return {
        "count": total.launches,
        "total_us": round(total.total / 1000, 3),
        "mean_us": round(total.total / 1000 / total.launches, 3),
        "max_us": round(total.most / 1000, 3),
    }


def _device(device: Device, top: int) -> Row:
    operators, count = _operators(device, top)
    computing, _, exposed, idle = [spans.total for spans in overlap(device.tasks, device.collectives)] or [0] * 4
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
    calls = [{"name": total.key[0], "level": total.key[1], **_times(total)} for total in by_api(profile.calls)]
    return {
        "capture": str(profile.capture.path),
        "devices": [_device(device, top) for device in profile.devices],
        "calls": sorted(calls, key=lambda row: -row["total_us"])[:top],
        "calls_left_out": max(len(calls) - top, 0),
    }
