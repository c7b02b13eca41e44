"""A raw capture as a `Run`."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from dumpview.model.columns import Ints, gathered, opens_run, rows_by_group
from dumpview.model.joins import NO_ROW, order_by
from dumpview.prof.analysis import keys
from dumpview.prof.analysis.activity import computing_spans, union
from dumpview.prof.analysis.communication import Collectives
from dumpview.prof.analysis.profile import Device, Profile
from dumpview.prof.analysis.steps import NO_TIME, Iterations
from dumpview.prof.analysis.tasks import TaskKind, Tasks
from dumpview.prof.analysis.totals import by_api
from dumpview.prof.formats.codes import NA
from dumpview.prof.runs import (
    COMMUNICATION,
    CallTotal,
    DeviceRun,
    Launches,
    OperatorKind,
    Run,
    Spans,
    Steps,
    Unfinished,
    is_housekeeping,
)

_CORE_TIMES = {"aic_total_time": "aic", "aiv_total_time": "aiv", "total_time": "aic"}
_KERNEL_ENTRIES = ("AI_CORE", "AI_CPU", "AIV_SQE", "AIC", "AIV", "MIX_AIC", "MIX_AIV")


def _known(text: str) -> str | None:
    return None if text == NA else text


def _operator_kind(kind: TaskKind) -> OperatorKind:
    assert kind.operator
    shapes, data_types = kind.operator.tensors[:2]
    return OperatorKind(
        kind.operator.name, _known(kind.operator.type), kind.engine, _known(shapes.strip('"')), _known(data_types)
    )


def _kinds(device: Device) -> list[OperatorKind]:
    operators = [_operator_kind(kind) for kind in device.tasks.kinds if kind.is_listed]
    return operators + [OperatorKind(one.type, one.type, COMMUNICATION, None, None) for one in device.collectives.kinds]


def _launches(device: Device) -> Iterator[Launches]:
    is_listed = device.tasks.of_kinds(lambda kind: kind.is_listed, bool)
    numbers = np.cumsum(is_listed) - 1
    for _, tasks in device.tasks.pieces(lambda kind: kind.is_listed):
        columns, known = device.pmu.columns(tasks), np.where(tasks.pmu == NO_ROW, np.nan, 1)
        yield Launches(
            kind=numbers[tasks.kind],
            start=tasks.start,
            duration=tasks.duration,
            pipes={one.pipe: one.values * known for one in columns if one.pipe},
            core_times={_CORE_TIMES[one.name]: one.values * known * 1000 for one in columns if one.name in _CORE_TIMES},
        )
    if len(own := device.collectives):
        yield Launches(own.kind + is_listed.sum(), own.start, own.end - own.start, pipes={}, core_times={})


def _is_the_programs(kind: TaskKind) -> bool:
    """The host has no record of some of the profiler's tasks, but they are placeholders, which do no work."""
    if kind.operator or kind.communicates:
        return not kind.hidden
    return not (kind.hidden or is_housekeeping(kind.type) or is_housekeeping(kind.entry))


def _next_starts(tasks: Tasks, unfinished: Tasks) -> Ints:
    """For each unfinished task, the start of the next task of its stream that ended, or NO_TIME."""
    streams = unfinished.of_kinds(lambda kind: kind.stream, np.int64)[unfinished.kind]
    stream_of_kind = tasks.of_kinds(lambda kind: kind.stream if _is_the_programs(kind) else -1, np.int64)
    found = np.full(len(unfinished), NO_TIME)
    for rows in rows_by_group(streams):
        own = np.flatnonzero((stream_of_kind == streams[rows[0]])[tasks.kind])
        places = tasks.start[own].searchsorted(unfinished.start[rows], "right")
        # The sub-tasks of one task run side by side, so one that ends says nothing of the others.
        if len(own):
            ids = keys.ids_of(tasks.key[own], tasks.long_ids)
            run_ends = np.append(np.flatnonzero(opens_run(ids))[1:], len(own))
            is_sibling = (places < len(own)) & (ids[places.clip(max=len(own) - 1)] == unfinished.id[rows])
            places[is_sibling] = run_ends[run_ends.searchsorted(places[is_sibling], "right")]
        found[rows] = np.append(tasks.start[own], NO_TIME)[places]
    return found


def _is_kernel(kind: TaskKind) -> bool:
    if kind.host is None:
        return kind.entry in _KERNEL_ENTRIES
    return kind.is_listed or kind.type.startswith("KERNEL")


def _unfinished(device: Device, capture_end: int) -> list[Unfinished]:
    tasks = device.unfinished.take(device.unfinished.where(_is_the_programs))
    if not len(tasks):
        return []
    kinds = [tasks.kinds[kind] for kind in tasks.kind.tolist()]
    columns = (tasks.id.tolist(), tasks.start.tolist(), _next_starts(device.tasks, tasks).tolist())
    return [
        Unfinished(
            name=kind.operator.name if kind.operator else None,
            type=kind.type,
            is_kernel=_is_kernel(kind),
            stream=kind.stream,
            task=task,
            start=start,
            followed_at=None if next_start == NO_TIME else next_start,
            watched=capture_end - start if capture_end >= start else None,
        )
        for kind, task, start, next_start in zip(kinds, *columns, strict=True)
    ]


def _waits(collectives: Collectives) -> Spans | None:
    """Only on a collective's main stream: its other streams wait for that one, and not for another rank."""
    if not len(collectives):
        return None
    is_wait = np.array([kind.name == "Notify_Wait" and kind.master for kind in collectives.transfer_kinds])
    parts = (piece.tasks.take(is_wait[piece.kind]) for piece in collectives.transfers())
    found = gathered({"start": tasks.start, "end": tasks.end} for tasks in parts)
    order = order_by(found["start"])
    return Spans(found["start"][order], found["end"][order])


def _steps(iterations: Iterations) -> Steps | None:
    if not len(iterations):
        return None
    order = order_by(iterations.start)
    return Steps(iterations.model[order], iterations.number[order], iterations.start[order], iterations.end[order])


def _device_run(device: Device, capture_end: int) -> DeviceRun:
    return DeviceRun(
        number=device.number,
        chip=device.folder.chip.name,
        kinds=_kinds(device),
        launches=partial(_launches, device),
        computing=computing_spans(device.tasks),
        communicating=union(device.collectives.start, device.collectives.end),
        waits=_waits(device.collectives),
        steps=_steps(device.iterations),
        unfinished=_unfinished(device, device.folder.end or capture_end),
    )


def run_of(profile: Profile) -> Run:
    calls = [
        CallTotal(name=one.key[0], level=one.key[1], launches=one.launches, total=one.total, most=one.most)
        for one in by_api(profile.calls)
    ]
    return Run(
        path=str(profile.capture.path),
        read_from="a raw capture",
        rank=profile.capture.rank,
        devices=[_device_run(device, profile.end) for device in profile.devices],
        calls=calls,
    )
