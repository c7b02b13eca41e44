"""`pti timeline`: host threads and device streams, with an arrow from each launch to what it started."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import count, groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dumpview.model.columns import group_rows
from dumpview.output import json_out, trace
from dumpview.output.trace import Event, Track, Tracks
from dumpview.pti.analysis.spans import Spans
from dumpview.pti.formats import schemas
from dumpview.pti.formats.process import Process
from dumpview.pti.formats.schemas import ALL_KINDS, NO_ID, POINTERS

_HOST_CALLS = (schemas.MEMORY, schemas.MEMSET, schemas.MEMCPY)  # timed on the host, but with no thread
_ARGS = ("correlationId", "type", "commName", "algType", "count", "bandWidth", "bytes", "domain", "streamId")
_TRACK_FIELDS = ("sourceKind", "processId", "threadId", "deviceId", "streamId", "domain")
_MOST_LANES = 64
_HOST = -1  # in place of a device's number


class _Item(NamedTuple):
    start: int
    end: int
    spans: Spans
    row: int


class _TrackKey(NamedTuple):
    """They sort as they are drawn: the host first."""

    device: int  # or _HOST
    name: str


def _process_name(process: Process, of_process: list[Spans]) -> str:
    if process.pid is not None:
        return f"pid {process.pid}"
    for spans in of_process:
        starts_on_device = spans.kind == schemas.MARKER and spans.table["sourceKind"][0] != schemas.HOST
        if "processId" in spans.table and not starts_on_device:
            return f"pid {spans.table['processId'][0]}"
    return Path(process.source).name


def _marker_track(spans: Spans, row: int) -> _TrackKey:
    table = spans.table
    place = f"{table['threadId'][row]}, {spans.texts[table['domain'][row]] or 'markers'}"
    if table["sourceKind"][row] == schemas.HOST:
        return _TrackKey(_HOST, f"Thread {place}")
    return _TrackKey(int(table["processId"][row]), f"Stream {place}")  # see schemas.DEVICE_MARKER_FIELDS


def _track_key(spans: Spans, row: int) -> _TrackKey:
    table = spans.table
    if spans.kind == schemas.MARKER:
        return _marker_track(spans, row)
    if spans.kind in _HOST_CALLS:
        return _TrackKey(_HOST, "Memory calls")
    if "threadId" in table:
        return _TrackKey(_HOST, f"Thread {table['threadId'][row]}")
    stream = table["streamId"][row]
    return _TrackKey(int(table["deviceId"][row]), "No stream" if stream == NO_ID else f"Stream {stream}")


def _items_by_track(of_process: list[Spans]) -> dict[_TrackKey, list[_Item]]:
    """A range or a call that never ended lasts until the last record."""
    by_track: dict[_TrackKey, list[_Item]] = defaultdict(list)
    last = max(int(spans.table["end"].max()) for spans in of_process)
    for spans in of_process:
        table = spans.table
        firsts, group = group_rows(*(table[name] for name in _TRACK_FIELDS if name in table))
        items_of_group = [by_track[_track_key(spans, row)] for row in firsts.tolist()]
        ends = np.where(table["open"], last, table["end"]) if "open" in table else table["end"]
        for row, (number, start, end) in enumerate(
            zip(group.tolist(), table["start"].tolist(), ends.tolist(), strict=True)
        ):
            items_of_group[number].append(_Item(start, end, spans, row))
    return by_track


def _lanes(items: list[_Item]) -> Iterator[tuple[int, _Item]]:
    """Perfetto drops a span that overlaps another only in part, so that one moves to a lane below."""
    open_ends: list[list[int]] = [[] for _ in range(_MOST_LANES)]
    for item in sorted(items, key=lambda item: (item.start, -item.end)):
        for lane, ends in enumerate(open_ends):  # noqa: B007
            while ends and ends[-1] <= item.start:
                ends.pop()
            if not ends or item.end <= ends[-1]:
                break
        ends.append(item.end)
        yield lane, item


def _args(spans: Spans, row: int) -> dict[str, Any]:
    values = ((name, spans.table[name].item(row)) for name in _ARGS if name in spans.table)
    args = {name: spans.texts[value] if name in POINTERS else json_out.number(value) for name, value in values}
    return {**args, "never ended": True} if "open" in spans.table and spans.table["open"][row] else args


def _events(
    of_process: list[Spans], title: str, *, first_time: int, tracks: Tracks, arrow_ids: Iterator[int]
) -> Iterator[Event]:
    by_track = _items_by_track(of_process)
    call_tracks: dict[int, Track] = {}  # the calls, which are drawn first, by their place in the data
    for device, name in sorted(by_track):
        process = f"{title}, host" if device == _HOST else f"{title}, NPU {device}"
        for lane, (start, end, spans, row) in _lanes(by_track[_TrackKey(device, name)]):
            track = tracks(process, f"{name} ({lane + 1})" if lane else name)
            table, time = spans.table, (start - first_time) / 1000
            text, args = spans.texts[table["name"][row]], _args(spans, row)
            if spans.kind == schemas.MARKER and table["instant"][row]:
                yield trace.instant(track, text, time, args)
                continue
            yield trace.span(track, text, time, (end - start) / 1000, args, cat=ALL_KINDS[spans.kind].name)
            if device == _HOST:
                call_tracks[table["at"].item(row)] = track
            elif "launch_at" in table and (call_track := call_tracks.get(table["launch_at"].item(row))):
                arrow, launched = next(arrow_ids), (table["launch_start"].item(row) - first_time) / 1000
                yield trace.arrow_end(call_track, "launch", "launch", arrow, launched, head=False)
                yield trace.arrow_end(track, "launch", "launch", arrow, time, head=True)


def _all_events(all_spans: list[Spans], tracks: Tracks) -> Iterator[Event]:
    first_time = min(int(spans.table["start"].min()) for spans in all_spans)
    arrow_ids, times_used = count(1), Counter[str]()
    for process, group in groupby(all_spans, lambda spans: spans.process):
        of_process = list(group)
        title = _process_name(process, of_process)
        times_used[title] += 1
        if times_used[title] > 1:
            title += f" ({times_used[title]})"
        yield from _events(of_process, title, first_time=first_time, tracks=tracks, arrow_ids=arrow_ids)


def write_trace(path: Path, all_spans: list[Spans]) -> None:
    tracks = Tracks()
    trace.write_trace(path, _all_events(all_spans, tracks), tracks)
