"""The user's msproftx marks and ranges, on the host and where a device logged them."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dumpview.prof.formats import codes, schemas
from dumpview.prof.formats.folder import Folder
from dumpview.prof.formats.names import Names

_MARK_POINTS = (11, 12)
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

    @property
    def connection(self) -> int:
        return _FIRST_CONNECTION + (1 + self.info["mark"] % (1 << 48) if self.domain else 0)


def marks(host: Folder, names: Names, points: dict[int, list[tuple[int, ...]]]) -> list[Mark]:
    """`points` are each device's step points."""
    records = host.records("additional.msproftx", schemas.Mark)
    segments: dict[Any, list[dict[str, Any]]] = defaultdict(list)
    times = (host.clock.host(records[name]).tolist() for name in ("start", "end"))
    for number, (values, start, end) in enumerate(zip(records.tolist(), *times, strict=True)):
        info = {**dict(zip(schemas.Mark.names, values, strict=True)), "start": start, "end": max(start, end)}
        segments[("id", info["mark"]) if info["extended"] else number].append(info)
    found = {}
    for key, parts in segments.items():
        parts.sort(key=lambda part: part["segment"])
        text, info = (
            b"".join(part["text"].split(b"\0")[0] for part in parts).decode(errors="backslashreplace"),
            parts[0],
        )
        domain = (names.of_hash(info["domain"]) or "default") if info["extended"] else ""
        found[key] = Mark(
            text, codes.name_in(codes.MARK_EVENTS, info["event"]), domain, info["start"], info["end"], info
        )
    for device, own in points.items():
        logged = defaultdict(list)
        for time, point, _, index, stream, task in own:
            if point in _MARK_POINTS:
                logged[index].append(DeviceMark(device, stream, task, time, time))
        for index, some in logged.items():
            if mark := found.get(("id", index)):
                step = 2 if len(some) == 2 or mark.end > mark.start else 1
                mark.on_devices += [some[n]._replace(end=some[n : n + step][-1].end) for n in range(0, len(some), step)]
    return list(found.values())
