"""A raw capture as a `Run`."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from dumpview.prof.analysis.communication import Collectives
from dumpview.prof.analysis.joins import NO_ROW, gathered, order_by
from dumpview.prof.analysis.overlap import computing_spans, extent, union
from dumpview.prof.analysis.profile import Device, Profile
from dumpview.prof.analysis.steps import Iterations
from dumpview.prof.analysis.tasks import TaskKind
from dumpview.prof.analysis.totals import by_api
from dumpview.prof.formats.codes import NA
from dumpview.prof.runs import COMMUNICATION, CallTotal, DeviceRun, Launches, OperatorKind, Run, Spans, Steps

_CORE_TIMES = {"aic_total_time": "aic", "aiv_total_time": "aiv", "total_time": "aic"}


def _known(text: str) -> str | None:
    return None if text == NA else text


def _operator_kind(kind: TaskKind) -> OperatorKind:
    assert kind.operator
    inputs = kind.operator.inputs
    return OperatorKind(
        name=kind.operator.name,
        type=_known(kind.operator.type),
        engine=kind.engine,
        shapes=_known(inputs.shapes.strip('"')),
        data_types=_known(inputs.data_types),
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
    return not kind.hidden and kind.type not in ("PROFILING_ENABLE", "PROFILING_DISABLE")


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


def _device_run(device: Device) -> DeviceRun:
    return DeviceRun(
        number=device.number,
        chip=device.folder.chip.name,
        kinds=_kinds(device),
        launches=partial(_launches, device),
        extent=extent(device.tasks, _is_the_programs),
        computing=computing_spans(device.tasks),
        communicating=union(device.collectives.start, device.collectives.end),
        waits=_waits(device.collectives),
        steps=_steps(device.iterations),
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
        devices=[_device_run(device) for device in profile.devices],
        calls=calls,
    )
