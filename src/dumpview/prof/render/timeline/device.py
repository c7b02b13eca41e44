"""The layers of a device's tasks, collectives and iterations, and of when it was busy."""

from functools import partial
from typing import Any

import numpy as np

from dumpview.model.columns import Ints, ints
from dumpview.model.dtypes import Array
from dumpview.model.joins import NO_ROW, pieces, taken
from dumpview.output import trace
from dumpview.output.trace import Event, Track
from dumpview.prof.analysis.activity import ROWS, overlap
from dumpview.prof.analysis.calls import NO_CALL
from dumpview.prof.analysis.communication import Collectives
from dumpview.prof.analysis.profile import Device
from dumpview.prof.analysis.steps import NO_TIME, Iterations
from dumpview.prof.analysis.tasks import TaskKind, Tasks
from dumpview.prof.formats import codes
from dumpview.prof.formats.codes import NA, name_in
from dumpview.prof.render.timeline.layout import COPY, EVENT_CALLS, NO_CONNECTION, Layout, arrow_ends
from dumpview.prof.render.timeline.text import (
    Events,
    Json,
    Many,
    digits,
    inner_texts,
    members,
    named,
    replaced,
    string,
    values,
)


def _kind_args(kind: TaskKind) -> dict[str, Any]:
    return {
        "Model Id": kind.model,
        "Task Type": kind.entry if kind.type == COPY else kind.engine,
        "Physic Stream Id": kind.stream,
    }


def _copy_args(records: Array, duration: Array) -> dict[str, Any]:
    return {
        "size(B)": records["size"],
        "bandwidth(GB/s)": np.divide(records["size"], duration, out=np.zeros(len(duration)), where=duration != 0),
        "operation": named(lambda kind: codes.MEMCPY_KINDS.get(kind, "other"), records["kind"]),
    }


class _Streams:
    """One device's rows of tasks. Its arrays are by kind of task."""

    def __init__(self, layout: Layout, device: Device) -> None:
        self._layout, self._device = layout, device.number
        tasks, logical = device.tasks, layout.profile.logical_streams
        self._tids = tasks.of_kinds(lambda kind: logical.get(kind.stream, kind.stream), np.int64)
        self._names = values(kind.operator.name if kind.operator else kind.type for kind in tasks.kinds)
        self._args = inner_texts(map(_kind_args, tasks.kinds))
        self._was_queued = tasks.of_kinds(lambda kind: kind.host is not None, bool)
        self._has_arrow = tasks.of_kinds(lambda kind: kind.operator is not None or kind.type == COPY, bool)
        self._copies = tasks.of_kinds(lambda kind: kind.type == COPY and not kind.communicates, bool) & self._was_queued
        self._is_event_api = layout.profile.calls.of_apis(lambda api: api.name in EVENT_CALLS, bool)

    def _connections(self, tasks: Tasks) -> Array:
        """A task that no call encloses gets a number that no call has."""
        calls = np.where(tasks.call == NO_CALL, len(self._layout.profile.calls), tasks.call).astype(np.uint64)
        return np.where(self._was_queued[tasks.kind], calls, np.uint64(NO_CONNECTION))

    def _spans(self, tasks: Tasks, more_args: dict[str, Any]) -> Many:
        layout = self._layout
        track = layout.rows(layout.hardware(self._device), self._tids[tasks.kind], "Stream {}".format)
        args = {
            **members(self._args[tasks.kind]),
            "Task Id": tasks.id,
            "Batch Id": tasks.batch,
            "Subtask Id": tasks.context,
            "connection_id": self._connections(tasks),
            **more_args,
        }
        return Many(trace.span(track, self._names[tasks.kind], layout.times(tasks.start), tasks.duration / 1000, args))

    def events(self, tasks: Tasks) -> Events:
        layout, profile = self._layout, self._layout.profile
        is_copy = self._copies[tasks.kind] & (tasks.details != NO_ROW)
        if profile.copies and is_copy.any():
            copies = tasks.take(is_copy)
            yield self._spans(copies, _copy_args(profile.copies.take(copies.details), copies.duration))
            yield self._spans(tasks.take(~is_copy), {})
        else:
            yield self._spans(tasks, {})
        from_event_call = taken(self._is_event_api, profile.calls.api_codes(tasks.call), False)
        launched = tasks.take(self._has_arrow[tasks.kind] | from_event_call)
        track = layout.hardware(self._device), self._tids[launched.kind]
        arrivals = layout.arrivals(launched.call, launched.start, launched.end)
        yield arrow_ends(track, self._connections(launched), arrivals, head=True)


def task_events(layout: Layout, device: Device) -> Events:
    streams = _Streams(layout, device)
    for _, tasks in device.tasks.pieces(lambda kind: not kind.hidden):
        yield from streams.events(tasks)


def overlap_events(layout: Layout, device: Device) -> Events:
    for tid, (name, spans) in enumerate(zip(ROWS, overlap(device.tasks, device.collectives), strict=False)):
        track = layout.row(layout.layer("Overlap Analysis", 31, device.number), tid, name)
        for piece in pieces(len(spans.start)):
            yield layout.spans(track, name, spans.start[piece], spans.end[piece], {})


def _group_rows(layout: Layout, pid: int, collectives: Collectives) -> Ints:
    """The tid by kind. Groups stand in the order in which they first ran."""
    last_planes = np.zeros(len(collectives.kinds), np.int64)
    np.maximum.at(last_planes, collectives.kind, ints(collectives.last_plane))
    kinds, firsts = np.unique(collectives.kind, return_index=True)
    planes: dict[str, int] = {}
    for kind in kinds[firsts.argsort()].tolist():
        group = collectives.kinds[kind].group
        planes[group] = max(planes.get(group, 0), int(last_planes[kind]))
    tids, tid = {}, 0
    for group, last_plane in planes.items():
        tids[group] = tid
        layout.row(pid, tid, f"Group {group} Communication")
        tid += last_plane + 2
    return ints([tids[kind.group] for kind in collectives.kinds])


def _collectives(layout: Layout, pid: int, tids: Ints, own: Collectives) -> Events:
    prefixes, ranks = inner_texts(kind.name_prefix for kind in own.kinds), values(kind.ranks for kind in own.kinds)
    facts = inner_texts(
        {
            "model id": kind.model,
            "data_type": name_in(codes.HCCL_DATA_TYPES, kind.data_type),
            "alg_type": kind.algorithm,
        }
        for kind in own.kinds
    )
    flags = inner_texts(
        {"relay": "yes" if kind.flags & 1 else "no", "retry": "yes" if kind.flags & 2 else "no"} for kind in own.kinds
    )
    for piece in pieces(len(own)):
        kind, call, start = own.kind[piece], own.call[piece], own.start[piece]
        name = string(prefixes[kind], "_", own.number[piece], "_", own.execution[piece])
        args = {
            "rank_size": ranks[kind],
            "connection_id": call,
            **members(facts[kind]),
            "count": own.count[piece],
            **members(flags[kind]),
        }
        yield layout.spans((pid, tids[kind]), name, start, own.end[piece], args)
        yield arrow_ends((pid, tids[kind]), call, layout.arrivals(call, start, own.end[piece]), head=True)


def _transfers(layout: Layout, pid: int, group_tids: Ints, device: Device) -> Events:
    collectives = device.collectives
    names = values(kind.name for kind in collectives.transfer_kinds)
    streams = device.tasks.of_kinds(lambda kind: kind.stream, np.int64)
    models = device.tasks.of_kinds(lambda kind: kind.model, np.int64)
    for own in collectives.transfers():
        info, tasks, name = own.info, own.tasks, names[own.kind]
        planes = np.maximum(ints(info["plane"]), 0)
        tids = group_tids[collectives.kind[own.collective]] + 1 + planes
        for row in np.unique(tids, return_index=True)[1].tolist():
            layout.row(pid, int(tids[row]), f"Plane {planes[row]}")
        args = {
            "notify_id": string(info["notify"].astype(np.uint64)),
            "duration estimated(us)": info["estimate"],
            "stream id": streams[tasks.kind],
            "task id": tasks.id,
            "context id": tasks.context,
            "task type": name,
            "src rank": info["local_rank"],
            "dst rank": info["remote_rank"],
            "transport type": named(partial(name_in, codes.TRANSPORTS), info["transport"]),
            "size(Byte)": info["size"],
            "data type": named(partial(name_in, codes.HCCL_DATA_TYPES), info["data_type"]),
            "link type": named(partial(name_in, codes.LINKS), info["link"]),
            "bandwidth(GB/s)": own.bandwidth,
            "model id": models[tasks.kind],
        }
        yield Many(trace.span((pid, tids), name, layout.times(tasks.start), tasks.duration / 1000, args))


def collective_events(layout: Layout, device: Device) -> Events:
    """For each group a row of its own, and below it a row for each plane of its tasks."""
    if len(device.collectives):
        pid = layout.layer("Communication", 16, device.number)
        tids = _group_rows(layout, pid, device.collectives)
        yield from _collectives(layout, pid, tids, device.collectives)
        yield from _transfers(layout, pid, tids, device)


_FIRST_STEP_ROW = 70000
_DATA_WAIT = "Data_aug Bound"


def _step_track(pid: int, models: Ints) -> Track:
    return pid, _FIRST_STEP_ROW + ints(models)


def _phases(layout: Layout, pid: int, steps: Iterations) -> Events:
    points = {"FP Start": steps.forward, "BP End": steps.backward, "Iteration End": steps.end}
    for name, category, starts, ends, shown in (
        ("Iteration", "Iteration Time", steps.start, steps.end, ("FP Start", "BP End", "Iteration End")),
        ("FP_BP Time", "FP_BP Time", steps.forward, steps.backward, ("FP Start", "BP End")),
        ("Iteration Refresh", "Iteration Refresh", steps.backward, steps.end, ("BP End", "Iteration End")),
    ):
        known = (starts != NO_TIME) & (ends != NO_TIME)
        start, end, number = starts[known], ends[known], steps.number[known]
        times = {key: _optional_times(layout, points[key][known]) for key in shown}
        args = {"Iteration ID": number, **times, f"{category}(us)": (end - start) / 1000}
        yield layout.spans(
            _step_track(pid, steps.model[known]), string(f"{name} ", number), start, end, args, cat=category
        )


def _optional_times(layout: Layout, times: Ints) -> Json:
    return replaced(layout.times(times), times == NO_TIME, f'"{NA}"')


def _data_waits(layout: Layout, pid: int, steps: Iterations) -> Events:
    """An arrow from each iteration to the forward pass of the next."""
    steps = steps.take(steps.forward != NO_TIME)
    track = _step_track(pid, steps.model)
    if layout.is_relative:  # Perfetto takes only a number as an id, which the vendor's is not
        flow = string(steps.model.astype(np.uint64) << np.uint64(10) | np.uint64(pid % (1 << 10)))
    else:
        flow = string(f"{_DATA_WAIT} {pid}_", _FIRST_STEP_ROW + ints(steps.model))

    def arrow_ends(numbers: Json, times: Ints) -> Event:
        name = string(f"{_DATA_WAIT} ", numbers)
        return trace.arrow_end(track, name, _DATA_WAIT, flow, layout.times(times), head=False)

    previous = replaced(digits(steps.number - 1), steps.number == 0, "-1")
    yield Many({**arrow_ends(previous, steps.forward), "ph": "t", "args": {"Iteration ID": steps.number}})
    wait = np.where(steps.previous_end == NO_TIME, 0, steps.forward - steps.previous_end)
    departure = np.where(steps.backward == NO_TIME, steps.end, steps.backward) + wait // 2
    yield Many({**arrow_ends(digits(steps.number), departure), "args": {f"{_DATA_WAIT}(us)": wait / 1000}})


def _reduces(layout: Layout, pid: int, steps: Iterations) -> Events:
    for piece in pieces(len(steps.reduces.row)):
        row, start, end = (column[piece] for column in steps.reduces)
        number, serial = steps.number[row], digits(np.arange(piece.start, piece.stop))
        args = {
            "Iteration ID": number,
            string("Reduce Start ", serial): string(start - layout.origin),
            string("Reduce End ", serial): string(end - layout.origin),
        }
        name = string("Reduce_", number, "_", serial)
        yield layout.spans(_step_track(pid, steps.model[row]), name, start, end, args, cat="Reduce")


def _get_nexts(layout: Layout, pid: int, steps: Iterations) -> Events:
    for piece in pieces(len(steps.get_nexts.row)):
        row, start, end = (column[piece] for column in steps.get_nexts)
        args = {"Iteration ID": steps.number[row]}
        yield layout.spans(_step_track(pid, steps.model[row]), "GetNext", start, end, args, cat="GetNext Time")


def step_events(layout: Layout, device: Device) -> Events:
    if not len(steps := device.iterations):
        return
    pid = layout.hardware(device.number)
    for model in np.unique(steps.model).tolist():
        layout.row(pid, _FIRST_STEP_ROW + model, f"Step Trace(Model ID:{model})")
    for piece in pieces(len(steps)):
        some = steps.take(piece)
        yield from _phases(layout, pid, some)
        yield from _data_waits(layout, pid, some)
    yield from _reduces(layout, pid, steps)
    yield from _get_nexts(layout, pid, steps)
