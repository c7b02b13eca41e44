"""Chrome's trace format, which Perfetto opens. Times are in microseconds."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from dumpview.output import json_out

Event = dict[str, Any]
Track = tuple[int, Any]  # process and thread; for many events at once, a column of threads


def about(track: Track, name: str, /, **args: Any) -> Event:
    """A metadata event."""
    pid, tid = track
    return {"name": name, "pid": pid, "tid": tid, "args": args, "ph": "M"}


def process_names(pid: int, name: str, place: int) -> list[Event]:
    return [about((pid, 0), "process_name", name=name), about((pid, 0), "process_sort_index", sort_index=place)]


def thread_names(track: Track, name: str) -> list[Event]:
    _, tid = track
    return [about(track, "thread_name", name=name), about(track, "thread_sort_index", sort_index=tid)]


def span(track: Track, name: Any, start: Any, length: Any, args: dict[Any, Any], **more: Any) -> Event:
    pid, tid = track
    return {"name": name, "pid": pid, "tid": tid, "ts": start, "dur": length, "ph": "X", "args": args, **more}


def instant(track: Track, name: str, time: Any, args: dict[str, Any]) -> Event:
    pid, tid = track
    return {"name": name, "pid": pid, "tid": tid, "ts": time, "ph": "i", "s": "t", "args": args}


def counter(track: Track, name: str, time: Any, args: dict[str, Any]) -> Event:
    pid, tid = track
    return {"name": name, "ts": time, "pid": pid, "tid": tid, "args": args, "ph": "C"}


def arrow_end(track: Track, name: Any, category: str, number: Any, time: Any, head: bool) -> Event:
    """An arrow's tail, or its head, on the span that holds this time."""
    pid, tid = track
    kind = {"ph": "f", "bp": "e"} if head else {"ph": "s"}
    return {"name": name, "cat": category, "id": number, "pid": pid, "tid": tid, "ts": time, **kind}


class Tracks:
    """Numbers named tracks, and lists them in the order of their first use."""

    def __init__(self) -> None:
        self._processes: dict[str, int] = {}
        self._threads: dict[tuple[str, str], Track] = {}

    def __call__(self, process: str, thread: str) -> Track:
        if (process, thread) not in self._threads:
            pid = self._processes.setdefault(process, len(self._processes) + 1)
            self._threads[process, thread] = pid, len(self._threads) + 1000
        return self._threads[process, thread]

    def names(self) -> Iterator[Event]:
        for name, pid in self._processes.items():
            yield from process_names(pid, name, pid)
        for (_, name), track in self._threads.items():
            yield from thread_names(track, name)


def write_trace(path: Path, events: Iterable[Event], tracks: Tracks | None = None) -> None:
    """With no `tracks` to name, a bare array as the vendor's tools write."""
    document = {"displayTimeUnit": "ns", "traceEvents": chain(events, tracks.names())} if tracks else events
    with path.open("wb") as file:
        file.writelines(json_out.document(document))
