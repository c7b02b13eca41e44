"""The timeline's events, layer by layer."""
# mypy: ignore-errors

from collections.abc import Callable, Collection, Iterator
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

import numpy as np

from dumpview.output import trace
from dumpview.output.trace import Event, Track
from dumpview.prof.analysis.calls import NO_CALL
from dumpview.prof.analysis.overlap import ROWS
from dumpview.prof.analysis.steps import Iteration
from dumpview.prof.formats import codes
from dumpview.prof.formats.codes import name_in
from dumpview.prof.formats.device import NO_DIE
from dumpview.prof.render.cells import format_us
from dumpview.prof.render.objects import Collective, Device, Profile, Task, Transfer
from dumpview.prof.sampling.registry import LAYERS, Sampled

Events = Iterator[Event]
_HOST = 31  # in place of a device's number
_HARDWARE = ("Ascend Hardware", 14)
_FIRST_STEP_ROW = 70000
_EVENT_CALLS = ("aclrtRecordEvent", "aclrtStreamWaitEvent")
_CHUNK = 1 << 14


def _span(track: Track, name: str, start: int, end: int, args: dict[str, Any], **more: Any) -> Event:
    return trace.span(track, name, format_us(start), (end - start) / 1000, args, **more)


def _launch(track: Track, connection: int, time: str, head: bool) -> Event:
    return trace.arrow_end(track, f"HostToDevice{connection << 32}", "HostToDevice", str(connection << 32), time, head)


def _mark_arrow(track: Track, connection: int, time: int, head: bool) -> Event:
    return trace.arrow_end(track, f"MsTx_{connection}", "MsTx", str(connection), format_us(time), head)


class Timeline:
    """One file's. Layers and rows are named after the events, when it is known which have any."""

    def __init__(self, profile: Any) -> None:
        self._profile = Profile(profile)
        self._layers: dict[int, tuple[str, int, int | None]] = {}  # by pid: the title, number and device
        self._rows: dict[Track, str] = {}

    def events(self, switches: Collection[str]) -> Events:
        profile = self._profile
        for switch in switches:
            if switch in _OF_THE_HOST:
                yield from _OF_THE_HOST[switch](self)
            for device in profile.devices if switch in _OF_A_DEVICE else ():
                yield from _OF_A_DEVICE[switch](self, device)
        for sampled in profile.sampled:
            if sampled.layer in switches:
                yield from self._counters(sampled)
        yield from self._names()

    def _counters(self, sampled: Sampled) -> Events:
        if sampled.samples and (layer := LAYERS[sampled.layer].timeline):
            pid = self._pid(layer.title, layer.number, sampled.folder.device)
            for sample in sampled.samples:
                for counter, series in layer.counters(sample).items():
                    yield trace.counter((pid, layer.thread(sample)), counter, format_us(sample.time), series)

    def _names(self) -> Events:
        for pid, (title, number, device_number) in self._layers.items():
            yield from trace.process_names(pid, title, number)
            yield trace.about(
                (pid, 0), "process_labels", labels="CPU" if device_number is None else f"NPU {device_number}"
            )
        for track, name in self._rows.items():
            yield from trace.thread_names(track, name)

    def _pid(self, title: str, number: int, device: int | None) -> int:
        pid = (self._profile.pid << 10 | number << 5 | (_HOST if device is None else device)) & 0xFFFFFFFF
        self._layers[pid] = title, number, device
        return pid

    def _row(self, pid: int, tid: int, name: str) -> Track:
        self._rows[pid, tid] = name
        return pid, tid

    def _stream(self, device: int, stream: int) -> Track:
        stream = self._profile.logical_streams.get(stream, stream)
        return self._row(self._pid(*_HARDWARE, device), stream, f"Stream {stream}")

    def _connection(self, task: Task) -> int:
        """A task that no call encloses gets a number that no call has."""
        if not task.host:
            return (1 << 64) - 1
        return len(self._profile.calls) if task.call == NO_CALL else task.call

    def calls(self) -> Events:
        calls = self._profile.calls
        arrows = np.append((calls.level == codes.NODE) | calls.named(*_EVENT_CALLS), False)
        arrows[[t.call for device in self._profile.devices for t in device.tasks if t.type == "MEMCPY_ASYNC"]] = True
        threads = np.unique(calls.thread[calls.shown]).tolist()
        tracks = {thread: self._row(self._pid("CANN", 7, None), thread, f"Thread {thread}") for thread in threads}
        kinds = [
            (
                f"{'AscendCL' if api.level == codes.ACL else api.level_name.title()}@{api.name}",
                {
                    "Mode": api.mode,
                    "level": api.level_name,
                    "id": api.name if api.level == codes.ACL else "0",
                    "item_id": api.item or "0",
                },
            )
            for api in calls.apis
        ]
        shown = np.flatnonzero(calls.shown)
        for rows in np.split(shown, range(_CHUNK, len(shown), _CHUNK)):
            columns = (column[rows].tolist() for column in (calls.api, calls.thread, calls.start, calls.end, arrows))
            for row, api, thread, start, end, arrow in zip(rows.tolist(), *columns, strict=True):
                (name, args), time = kinds[api], format_us(start)
                yield trace.span(
                    tracks[thread],
                    name,
                    time,
                    (end - start) / 1000,
                    {"Thread Id": thread, **args, "connection_id": row},
                )
                if arrow:
                    yield _launch(tracks[thread], row, time, head=False)

    def tasks(self, device: Device) -> Events:
        from_event_call = [*self._profile.calls.named(*_EVENT_CALLS).tolist(), False]
        tracks = {stream: self._stream(device.number, stream) for stream in {task.stream for task in device.tasks}}
        for task in device.tasks:
            type_, connection, time = task.type, self._connection(task), format_us(task.start)
            copies = type_ == "MEMCPY_ASYNC"
            args: dict[str, Any] = {
                "Model Id": task.model,
                "Task Type": task.entry if copies else task.engine,
                "Physic Stream Id": task.stream,
                "Task Id": task.key.task,
                "Batch Id": task.key.batch,
                "Subtask Id": task.key.context,
                "connection_id": connection,
            }
            if copies:
                args.update(_copy_args(task))
            yield trace.span(
                tracks[task.stream], task.operator.name if task.operator else type_, time, task.duration / 1000, args
            )
            if task.operator or copies or from_event_call[task.call]:
                yield _launch(tracks[task.stream], connection, time, head=True)

    def overlap(self, device: Device) -> Events:
        for tid, (name, spans) in enumerate(zip(ROWS, device.overlap, strict=False)):
            track = self._row(self._pid("Overlap Analysis", 31, device.number), tid, name)
            yield from (_span(track, name, start, end, {}) for start, end in spans)

    def frequencies(self, device: Device) -> Events:
        for time, mhz, die in device.frequencies:
            name = "AI Core Freq" if die == NO_DIE else f"AI Core Freq Die {die}"
            yield trace.counter((self._pid("AI Core Freq", 15, device.number), 0), name, format_us(time), {"MHz": mhz})

    def steps(self, device: Device) -> Events:
        reduces = count()
        for step in device.iterations:
            pid = self._pid(*_HARDWARE, device.number)
            track = self._row(pid, _FIRST_STEP_ROW + step.model, f"Step Trace(Model ID:{step.model})")
            yield from _iteration(track, step)
            for (start, end), n in zip(step.reduces, reduces, strict=False):
                args = {"Iteration ID": step.number, f"Reduce Start {n}": str(start), f"Reduce End {n}": str(end)}
                yield _span(track, f"Reduce_{step.number}_{n}", start, end, args, cat="Reduce")
            for start, end in step.get_nexts:
                yield _span(track, "GetNext", start, end, {"Iteration ID": step.number}, cat="GetNext Time")

    def communication(self, device: Device) -> Events:
        planes: dict[str, int] = {}
        for collective in device.collectives:
            planes[collective.group] = max(
                planes.get(collective.group, 0), *(t.info["plane"] for t in collective.transfers)
            )
        tids = dict(zip(planes, np.cumsum([0, *(last + 2 for last in planes.values())]).tolist(), strict=False))
        for collective in device.collectives:
            pid, tid = self._pid("Communication", 16, device.number), tids[collective.group]
            track = self._row(pid, tid, f"Group {collective.group} Communication")
            yield _span(track, collective.name, collective.start, collective.end, _collective_args(collective))
            yield _launch(track, collective.first.call, format_us(collective.start), head=True)
            for transfer in collective.transfers:
                plane, task = max(transfer.info["plane"], 0), transfer.task
                track = self._row(pid, tid + 1 + plane, f"Plane {plane}")
                yield trace.span(
                    track, transfer.name, format_us(task.start), task.duration / 1000, _transfer_args(transfer)
                )

    def host_marks(self) -> Events:
        for mark in self._profile.marks:
            info, pid = mark.info, self._pid(self._profile.capture.main.info.text("pid_name") or "msproftx", 6, None)
            track = self._row(pid, info["tid"], f"Thread {info['tid']}")
            plain = {"Category": str(info["category"]), "Payload_type": info["payload_type"]}
            plain.update(Payload_value=info["payload"], Message_type=info["message_type"])
            args = {"event_type": mark.event, **({"domain": mark.domain} if mark.domain else plain)}
            yield _span(track, mark.text, mark.start, mark.end, args)
            if mark.on_devices:
                yield _mark_arrow(track, mark.connection, mark.start, head=False)

    def device_marks(self) -> Events:
        for mark in self._profile.marks:
            for logged in mark.on_devices:
                track = self._stream(logged.device, logged.stream)
                yield _span(
                    track,
                    mark.text,
                    logged.start,
                    logged.end,
                    {"Physic Stream Id": logged.stream, "Task Id": logged.task},
                )
                yield _mark_arrow(track, mark.connection, logged.start, head=True)


def _iteration(track: Track, step: Iteration) -> Events:
    points = {"FP Start": step.forward, "BP End": step.backward, "Iteration End": step.end}
    for name, category, start, end, shown in (
        ("Iteration", "Iteration Time", step.start, step.end, ("FP Start", "BP End", "Iteration End")),
        ("FP_BP Time", "FP_BP Time", step.forward, step.backward, ("FP Start", "BP End")),
        ("Iteration Refresh", "Iteration Refresh", step.backward, step.end, ("BP End", "Iteration End")),
    ):
        if start is not None and end is not None:
            times = {key: codes.NA if time is None else format_us(time) for key, time in points.items() if key in shown}
            args = {"Iteration ID": step.number, **times, f"{category}(us)": (end - start) / 1000}
            yield _span(track, f"{name} {step.number}", start, end, args, cat=category)
    if step.forward is not None and step.data_wait is not None:
        arrival = _data_wait_arrow(track, step.number - 1, step.forward)
        yield {**arrival, "ph": "t", "args": {"Iteration ID": step.number}}
        departure = _data_wait_arrow(track, step.number, (step.backward or step.end) + step.data_wait // 2)
        yield {**departure, "args": {"Data_aug Bound(us)": step.data_wait / 1000}}


def _data_wait_arrow(track: Track, number: int, time: int) -> Event:
    name, flow = "Data_aug Bound", "Data_aug Bound {}_{}".format(*track)
    return trace.arrow_end(track, f"{name} {number}", name, flow, format_us(time), head=False)


def _copy_args(task: Task) -> dict[str, Any]:
    if not task.host or task.host.details is None or task.communicates:
        return {}
    size, kind = (int(task.host.details[name]) for name in ("size", "kind"))
    return {
        "size(B)": size,
        "bandwidth(GB/s)": size / task.duration if task.duration else 0,
        "operation": codes.MEMCPY_KINDS.get(kind, "other"),
    }


def _collective_args(collective: Collective) -> dict[str, Any]:
    return {
        "rank_size": collective.ranks,
        "connection_id": collective.first.call,
        "model id": collective.first.model,
        "data_type": name_in(codes.HCCL_DATA_TYPES, collective.info["data_type"]),
        "alg_type": collective.algorithm,
        "count": collective.info["count"],
        "relay": "yes" if collective.info["flags"] & 1 else "no",
        "retry": "yes" if collective.info["flags"] & 2 else "no",
    }


def _transfer_args(transfer: Transfer) -> dict[str, Any]:
    info, task = transfer.info, transfer.task
    return {
        "notify_id": str(info["notify"] % (1 << 64)),
        "duration estimated(us)": info["estimate"],
        "stream id": task.stream,
        "task id": task.key.task,
        "context id": task.key.context,
        "task type": transfer.name,
        "src rank": info["local_rank"],
        "dst rank": info["remote_rank"],
        "transport type": name_in(codes.TRANSPORTS, info["transport"]),
        "size(Byte)": info["size"],
        "data type": name_in(codes.HCCL_DATA_TYPES, info["data_type"]),
        "link type": name_in(codes.LINKS, info["link"]),
        "bandwidth(GB/s)": transfer.bandwidth,
        "model id": task.model,
    }


_OF_THE_HOST: dict[str, Callable[[Timeline], Events]] = {
    "cann": Timeline.calls,
    "msproftx": Timeline.host_marks,
    "device_tx": Timeline.device_marks,
}
_OF_A_DEVICE: dict[str, Callable[[Timeline, Device], Events]] = {
    "ascend": Timeline.tasks,
    "overlap_analyse": Timeline.overlap,
    "freq": Timeline.frequencies,
    "step_trace": Timeline.steps,
    "communication": Timeline.communication,
}
SWITCHES = (*_OF_THE_HOST, *_OF_A_DEVICE, *(name for name, layer in LAYERS.items() if layer.timeline))
EXCERPTS = {"step_trace": ["step_trace"], "msprof_tx": ["msproftx", "device_tx"]}


def write_timelines(folder: Path, stamp: str, profile: Any, switches: Collection[str], relative_time: bool) -> None:
    trace.write_trace(folder / f"msprof_{stamp}.json", Timeline(profile).events(switches))
    for name, own_switches in EXCERPTS.items():
        events = Timeline(profile).events(own_switches)
        if first := list(islice(events, 1)):
            trace.write_trace(folder / f"{name}_{stamp}.json", chain(first, events))
