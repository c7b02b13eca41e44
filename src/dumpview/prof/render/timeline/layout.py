"""Where an event goes: its layer, its row and its time."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from dumpview.model.columns import Ints, ints
from dumpview.model.dtypes import Array
from dumpview.output import trace
from dumpview.output.trace import Event, Track
from dumpview.prof.analysis.calls import NO_CALL
from dumpview.prof.analysis.profile import Profile
from dumpview.prof.analysis.steps import NO_TIME
from dumpview.prof.render.frames import format_us
from dumpview.prof.render.timeline.text import Json, Many, digits, microseconds, replaced, string

_HOST = 31  # in place of a device's number


def _first_times(profile: Profile) -> Iterator[Any]:
    for calls in profile.calls.pieces():
        yield calls.start
    for device in profile.devices:
        steps = device.iterations
        yield from (device.tasks.start, steps.start, steps.reduces.start, steps.get_nexts.start)
        yield from (times[times != NO_TIME] for times in (steps.forward, steps.backward, steps.end))
        yield [point.time for point in device.frequencies]
    yield [mark.start for mark in profile.marks]
    yield [logged.start for mark in profile.marks for logged in mark.on_devices]
    yield from (sampled.samples.time for sampled in profile.sampled)


def earliest_time(profile: Profile) -> int:
    """The capture's start, unless an event comes before it: Perfetto drops those with a negative time."""
    return min([profile.capture.main.begin, *(int(np.min(times)) for times in _first_times(profile) if len(times))])


class Layout:
    """One file's. Layers and rows are named after the events, when it is known which have any."""

    def __init__(self, profile: Profile, origin: int | None) -> None:
        self.profile = profile
        self.is_relative = origin is not None
        self.origin = origin or 0  # epoch ns
        self._layers: dict[int, tuple[str, int, int | None]] = {}  # by pid: the title, number and device
        self._rows: dict[Track, str] = {}

    def layer(self, title: str, number: int, device: int | None) -> int:
        """Its pid."""
        pid = (self.profile.pid << 10 | number << 5 | (_HOST if device is None else device)) & 0xFFFFFFFF
        self._layers[pid] = title, number, device
        return pid

    def hardware(self, device: int) -> int:
        return self.layer("Ascend Hardware", 14, device)

    def row(self, pid: int, tid: int, name: str) -> Track:
        self._rows[pid, tid] = name
        return pid, tid

    def rows(self, pid: int, tids: Ints, name_of: Callable[[int], str]) -> Track:
        for tid in np.unique(tids).tolist():
            self.row(pid, tid, name_of(tid))
        return pid, tids

    def stream(self, device: int, physical: int) -> Track:
        stream = self.profile.logical_streams.get(physical, physical)
        return self.row(self.hardware(device), stream, f"Stream {stream}")

    def time(self, ns: int) -> str:
        return format_us(ns - self.origin)

    def times(self, ns: Ints) -> Json:
        return microseconds(ns - self.origin)

    def arrivals(self, calls: Array, start: Ints, end: Ints) -> Json:
        """Where arrows from these calls end. Perfetto drops one that points back in time, as the clocks can make it."""
        if not self.is_relative:
            return self.times(start)
        called, known = start.copy(), calls != NO_CALL
        called[known] = self.profile.calls.starts(calls[known])
        return self.times(np.where((start < called) & (called < end), called, start))

    def spans(self, track: Track, name: Any, start: Ints, end: Ints, args: dict[Any, Any], **more: Any) -> Many:
        return Many(trace.span(track, name, self.times(start), (end - start) / 1000, args, **more))

    def metadata(self) -> Iterator[Event]:
        for pid, (title, number, device) in self._layers.items():
            yield from trace.process_names(pid, title, number)
            yield trace.about((pid, 0), "process_labels", labels="CPU" if device is None else f"NPU {device}")
        for track, name in self._rows.items():
            yield from trace.thread_names(track, name)
        if self.is_relative and self._layers:
            start = self.time(self.profile.capture.main.begin)
            track = next(iter(self._layers)), 0
            yield trace.about(track, "time_origin", epoch_us=format_us(self.origin), capture_start_us=start)


EVENT_CALLS = ("aclrtRecordEvent", "aclrtStreamWaitEvent")
COPY = "MEMCPY_ASYNC"
NO_CONNECTION = (1 << 64) - 1  # of a task that the host has no record of


def arrow_ends(track: Track, connections: Array, times: Json, head: bool) -> Many:
    flow = digits(ints(connections) << 32)
    if connections.dtype == np.uint64:
        flow = replaced(flow, connections == np.uint64(NO_CONNECTION), str(NO_CONNECTION << 32))
    return Many(trace.arrow_end(track, string("HostToDevice", flow), "HostToDevice", string(flow), times, head))
