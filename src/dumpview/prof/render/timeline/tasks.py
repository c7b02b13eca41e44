"""The layers of a device's tasks, and of when it was busy."""

from typing import Any

import numpy as np

from dumpview.model.dtypes import Array
from dumpview.output import trace
from dumpview.prof.analysis.calls import NO_CALL
from dumpview.prof.analysis.joins import NO_ROW, pieces, taken
from dumpview.prof.analysis.overlap import ROWS, overlap
from dumpview.prof.analysis.profile import Device
from dumpview.prof.analysis.tasks import TaskKind, Tasks
from dumpview.prof.formats import codes
from dumpview.prof.render.timeline.launches import COPY, EVENT_CALLS, NO_CONNECTION, arrow_ends
from dumpview.prof.render.timeline.layout import Layout
from dumpview.prof.render.timeline.text import Events, Many, inner_texts, members, named, values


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


def events(layout: Layout, device: Device) -> Events:
    streams = _Streams(layout, device)
    for _, tasks in device.tasks.pieces(lambda kind: not kind.hidden):
        yield from streams.events(tasks)


def overlap_events(layout: Layout, device: Device) -> Events:
    for tid, (name, spans) in enumerate(zip(ROWS, overlap(device.tasks, device.collectives), strict=False)):
        track = layout.row(layout.layer("Overlap Analysis", 31, device.number), tid, name)
        for piece in pieces(len(spans.start)):
            yield layout.spans(track, name, spans.start[piece], spans.end[piece], {})
