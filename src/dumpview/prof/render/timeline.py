"""The timeline's events, layer by layer."""

from collections.abc import Callable, Collection, Iterator
from itertools import count
from typing import Any

import numpy as np

from dumpview.output import trace
from dumpview.output.trace import Event, Track
from dumpview.prof.analysis.calls import NO_CALL
from dumpview.prof.analysis.communication import Collective, Transfer
from dumpview.prof.analysis.overlap import ROWS
from dumpview.prof.analysis.profile import Device, Profile
from dumpview.prof.analysis.steps import Iteration
from dumpview.prof.analysis.tasks import Task
from dumpview.prof.formats import codes
from dumpview.prof.formats.codes import name_in
from dumpview.prof.render.cells import micros
from dumpview.prof.render.layers import LAYERS

Events = Iterator[Event]
_HOST = 31  # in place of a device's number
_HARDWARE = ("Ascend Hardware", 14)
_FIRST_STEP_ROW = 70000
_EVENT_CALLS = ("aclrtRecordEvent", "aclrtStreamWaitEvent")
_CHUNK = 1 << 14


def _span(track: Track, name: str, start: int, end: int, args: dict[str, Any], **more: Any) -> Event:
    return trace.span(track, name, micros(start), (end - start) / 1000, args, **more)


def _launch(track: Track, connection: int, time: str, head: bool) -> Event:
    return trace.arrow_end(track, f"HostToDevice{connection << 32}", "HostToDevice", str(connection << 32), time, head)


def _mark_arrow(track: Track, connection: int, time: int, head: bool) -> Event:
    return trace.arrow_end(track, f"MsTx_{connection}", "MsTx", str(connection), micros(time), head)


class Timeline:
    """One file's. Layers and rows are named after the events, when it is known which have any."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._layers: dict[int, tuple[str, int, int | None]] = {}
        self._rows: dict[Track, str] = {}

    def events(self, switches: Collection[str]) -> Events:
        profile = self._profile
        for switch in switches:
            if switch in _OF_THE_HOST:
                yield from _OF_THE_HOST[switch](self)
            for device in profile.devices if switch in _OF_A_DEVICE else ():
                yield from _OF_A_DEVICE[switch](self, device)
        for folder, name, samples in profile.samples:
            if name in switches and samples and (layer := LAYERS[name].timeline):
                pid = self._pid(layer.title, layer.number, folder.device)
                for sample in samples:
                    for counter, series in layer.counters(sample).items():
                        yield trace.counter((pid, layer.thread(sample)), counter, micros(sample.time), series)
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
        return (1 << 64) - 1 if not task.host else len(self._profile.calls) if task.call == NO_CALL else task.call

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
                (name, args), time = kinds[api], micros(start)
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
            type_, connection, time = task.type, self._connection(task), micros(task.start)
            copies = type_ == "MEMCPY_ASYNC"
            args: dict[str, Any] = {
                "Model Id": task.model,
                "Task Type": task.entry if copies else task.engine,
                "Physic Stream Id": task.stream,
                "Task Id": task.key[1],
                "Batch Id": task.key[3],
                "Subtask Id": task.key[2],
                "connection_id": connection,
            }
            if copies and task.host and task.host.details is not None and not task.communicates:
                size, kind = (int(task.host.details[name]) for name in ("size", "kind"))
                args.update({"size(B)": size, "bandwidth(GB/s)": size / task.duration if task.duration else 0})
                args["operation"] = codes.MEMCPY_KINDS.get(kind, "other")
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
            name = "AI Core Freq" + f" Die {die}" * (die >= 0)
            yield trace.counter((self._pid("AI Core Freq", 15, device.number), 0), name, micros(time), {"MHz": mhz})

    def steps(self, device: Device) -> Events:
        reduces = count()
        for one in device.iterations:
            pid = self._pid(*_HARDWARE, device.number)
            track = self._row(pid, _FIRST_STEP_ROW + one.model, f"Step Trace(Model ID:{one.model})")
            yield from _iteration(track, one)
            for (start, end), n in zip(one.reduces, reduces, strict=False):
                args = {"Iteration ID": one.number, f"Reduce Start {n}": str(start), f"Reduce End {n}": str(end)}
                yield _span(track, f"Reduce_{one.number}_{n}", start, end, args, cat="Reduce")
            for start, end in one.get_nexts:
                yield _span(track, "GetNext", start, end, {"Iteration ID": one.number}, cat="GetNext Time")

    def communication(self, device: Device) -> Events:
        planes: dict[str, int] = {}
        for one in device.collectives:
            planes[one.group] = max(planes.get(one.group, 0), *(t.info["plane"] for t in one.transfers))
        tids = dict(zip(planes, np.cumsum([0, *(last + 2 for last in planes.values())]).tolist(), strict=False))
        for one in device.collectives:
            pid, tid = self._pid("Communication", 16, device.number), tids[one.group]
            track = self._row(pid, tid, f"Group {one.group} Communication")
            yield _span(track, one.name, one.start, one.end, _collective_args(one))
            yield _launch(track, one.first.call, micros(one.start), head=True)
            for transfer in one.transfers:
                plane, task = max(transfer.info["plane"], 0), transfer.task
                track = self._row(pid, tid + 1 + plane, f"Plane {plane}")
                yield trace.span(
                    track, transfer.name, micros(task.start), task.duration / 1000, _transfer_args(transfer)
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
            for one in mark.on_devices:
                track = self._stream(one.device, one.stream)
                yield _span(track, mark.text, one.start, one.end, {"Physic Stream Id": one.stream, "Task Id": one.task})
                yield _mark_arrow(track, mark.connection, one.start, head=True)


def _iteration(track: Track, one: Iteration) -> Events:
    points = {"FP Start": one.forward, "BP End": one.backward, "Iteration End": one.end}
    for name, category, start, end, shown in (
        ("Iteration", "Iteration Time", one.start, one.end, slice(3)),
        ("FP_BP Time", "FP_BP Time", one.forward, one.backward, slice(2)),
        ("Iteration Refresh", "Iteration Refresh", one.backward, one.end, slice(1, 3)),
    ):
        if start is not None and end is not None:
            times = {key: codes.NA if time is None else micros(time) for key, time in list(points.items())[shown]}
            args = {"Iteration ID": one.number, **times, f"{category}(us)": (end - start) / 1000}
            yield _span(track, f"{name} {one.number}", start, end, args, cat=category)
    if one.forward is not None and one.data_wait is not None:
        for phase, number, time, shown_args in (
            ("t", one.number - 1, one.forward, {"Iteration ID": one.number}),
            (
                "s",
                one.number,
                (one.backward or one.end) + one.data_wait // 2,
                {"Data_aug Bound(us)": one.data_wait / 1000},
            ),
        ):
            name, flow = "Data_aug Bound", "Data_aug Bound {}_{}".format(*track)
            yield {
                **trace.arrow_end(track, f"{name} {number}", name, flow, micros(time), False),
                "ph": phase,
                "args": shown_args,
            }


def _collective_args(one: Collective) -> dict[str, Any]:
    return {
        "rank_size": one.ranks,
        "connection_id": one.first.call,
        "model id": one.first.model,
        "data_type": name_in(codes.HCCL_DATA_TYPES, one.info["data_type"]),
        "alg_type": one.algorithm,
        "count": one.info["count"],
        "relay": "yes" if one.info["flags"] & 1 else "no",
        "retry": "yes" if one.info["flags"] & 2 else "no",
    }


def _transfer_args(transfer: Transfer) -> dict[str, Any]:
    info, task = transfer.info, transfer.task
    return {
        "notify_id": str(info["notify"] % (1 << 64)),
        "duration estimated(us)": info["estimate"],
        "stream id": task.stream,
        "task id": task.key[1],
        "context id": task.key[2],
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
