"""The user's msproftx marks and ranges, on the host and where a device logged them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from dumpview.prof.formats import codes, schemas
from dumpview.prof.formats.device import StepPoints
from dumpview.prof.formats.folder import Folder, Names

_MARK, _RANGE = 11, 12
_FIRST_CONNECTION = 4_000_000_000


class DeviceMark(NamedTuple):
    device: int
    stream: int
    task: int
    start: int
    end: int


@dataclass
class Mark:
    text: str
    event: str
    domain: str  # only an extended one has it
    start: int
    end: int
    info: dict[str, Any]  # the fields of its record
    on_devices: list[DeviceMark] = field(default_factory=list)

    def overlaps(self, start: int, end: int) -> bool:
        """On the host or on any device."""
        spans: list[Mark | DeviceMark] = [self, *self.on_devices]
        return any(span.end >= start and span.start <= end for span in spans)

    @property
    def connection(self) -> int:
        return _FIRST_CONNECTION + (1 + self.info["mark"] % (1 << 48) if self.domain else 0)


def _segments(host: Folder) -> dict[Any, list[dict[str, Any]]]:
    """The records of each mark. An extended one can have several, and is found by ("id", its id)."""
    records = host.records("additional.msproftx", schemas.Mark)
    segments: dict[Any, list[dict[str, Any]]] = defaultdict(list)
    times = (host.clock.host(records[name]).tolist() for name in ("start", "end"))
    for number, (values, start, end) in enumerate(zip(records.tolist(), *times, strict=True)):
        info = {**dict(zip(schemas.Mark.names, values, strict=True)), "start": start, "end": max(start, end)}
        segments[("id", info["mark"]) if info["extended"] else number].append(info)
    return segments


def _mark(segments: list[dict[str, Any]], names: Names) -> Mark:
    segments = sorted(segments, key=lambda segment: segment["segment"])
    info = segments[0]
    return Mark(
        text=b"".join(segment["text"].split(b"\0")[0] for segment in segments).decode(errors="backslashreplace"),
        event=codes.name_in(codes.MARK_EVENTS, info["event"]),
        domain=(names.of_hash(info["domain"]) or "default") if info["extended"] else "",
        start=info["start"],
        end=info["end"],
        info=info,
    )


def _on_device(mark: Mark, instants: list[DeviceMark]) -> Iterator[DeviceMark]:
    """A range logs two points each time it runs, and an instant one."""
    step = 2 if len(instants) == 2 or mark.end > mark.start else 1
    for at in range(0, len(instants), step):
        yield instants[at]._replace(end=instants[at : at + step][-1].end)


def _instants_by_mark(device: int, points: StepPoints) -> dict[int, list[DeviceMark]]:
    points = points.take(np.flatnonzero((points.point == _MARK) | (points.point == _RANGE)))
    by_mark = defaultdict(list)
    columns = (column.tolist() for column in (points.index_id, points.stream, points.task, points.time))
    for mark_id, stream, task, time in zip(*columns, strict=True):
        by_mark[mark_id].append(DeviceMark(device, stream, task, start=time, end=time))
    return by_mark


def marks(host: Folder, names: Names, points_by_device: dict[int, StepPoints]) -> list[Mark]:
    by_key = {key: _mark(segments, names) for key, segments in _segments(host).items()}
    for device, points in points_by_device.items():
        for mark_id, instants in _instants_by_mark(device, points).items():
            if mark := by_key.get(("id", mark_id)):
                mark.on_devices += _on_device(mark, instants)
    return list(by_key.values())
