"""`pti timeline`: host threads and device streams, with an arrow from each launch to what it started."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import count, groupby, repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dumpview.model.columns import (
    as_dicts,
    chunks_of,
    group_rows,
    index_of_each,
    ints,
    rows_by_group,
    stable_order,
    take,
)
from dumpview.model.dtypes import Array
from dumpview.model.joins import NO_ROW
from dumpview.output import json_out, trace
from dumpview.output.trace import Event, Track, Tracks
from dumpview.pti.analysis.spans import Spans
from dumpview.pti.formats import schemas
from dumpview.pti.formats.process import Process, Table
from dumpview.pti.formats.schemas import ALL_KINDS, NO_ID, POINTERS

_HOST_CALLS = (schemas.MEMORY, schemas.MEMSET, schemas.MEMCPY)  # timed on the host, but with no thread
_ARGS = ("correlationId", "type", "commName", "algType", "count", "bandWidth", "bytes", "domain", "streamId")
_TRACK_FIELDS = ("sourceKind", "processId", "threadId", "deviceId", "streamId", "domain")
_MOST_LANES = 64
_ITEMS_AT_ONCE = 512
_HOST = -1  # in place of a device's number
# A span or an instant, as a plain tuple since there are millions. It begins with its start, its negated end, the number
# of its `Spans` and its place in the data, so items sort as they are drawn.
_Item = tuple[Any, ...]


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


def _items(spans: Spans, block: int, rows: Array, last: int) -> Iterator[_Item]:
    """Return these rows in order. A range or a call that never ended lasts until the `last` record."""
    ends = spans.table["end"][rows]
    if "open" in spans.table:
        ends[spans.table["open"][rows]] = last
    order = stable_order(spans.table["start"][rows], -ends)
    for piece in chunks_of(len(rows), _ITEMS_AT_ONCE):
        table, absent = take(spans.table, rows[order[piece]]), np.zeros_like(order[piece])
        yield from zip(
            table["start"].tolist(),
            (-ends[order[piece]]).tolist(),
            repeat(block),
            table["at"].tolist(),
            map(spans.texts.__getitem__, table["name"].tolist()),
            repeat(ALL_KINDS[spans.kind].name),
            _args(table, spans.texts),
            table.get("instant", absent).tolist(),
            table.get("launch_at", absent + NO_ROW).tolist(),
            table.get("launch_start", absent).tolist(),
            strict=False,
        )


def _items_by_track(of_process: list[Spans]) -> dict[_TrackKey, Iterator[_Item]]:
    by_track = defaultdict(list)
    last = max(int(spans.table["end"].max()) for spans in of_process)
    for block, spans in enumerate(of_process):
        firsts, group = group_rows(*(spans.table[name] for name in _TRACK_FIELDS if name in spans.table))
        keys = [_track_key(spans, row) for row in firsts.tolist()]
        numbers = index_of_each(keys)
        for key, rows in zip(numbers, rows_by_group(ints([numbers[key] for key in keys])[group]), strict=True):
            by_track[key].append(_items(spans, block, rows, last))
    return {key: heapq.merge(*by_track[key]) for key in sorted(by_track)}


def _lanes(items: Iterator[_Item]) -> Iterator[tuple[int, _Item]]:
    """Perfetto drops a span that overlaps another only in part, so that one moves to a lane below."""
    open_ends: list[list[int]] = [[] for _ in range(_MOST_LANES)]
    for item in items:
        start, end = item[0], -item[1]
        for lane, ends in enumerate(open_ends):  # noqa: B007
            while ends and ends[-1] <= start:
                ends.pop()
            if not ends or end <= ends[-1]:
                break
        ends.append(end)
        yield lane, item


def _args(table: Table, texts: list[str]) -> list[dict[str, Any]]:
    columns = {name: table[name].tolist() for name in _ARGS if name in table}
    for name in columns.keys() & POINTERS:
        columns[name] = map(texts.__getitem__, columns[name])
    if "bandWidth" in columns:
        columns["bandWidth"] = map(json_out.number, columns["bandWidth"])
    args = list(as_dicts(columns))
    for row in np.flatnonzero(table.get("open", ())).tolist():
        args[row]["never ended"] = True
    return args


def _events(
    of_process: list[Spans], title: str, *, first_time: int, tracks: Tracks, arrow_ids: Iterator[int]
) -> Iterator[Event]:
    call_tracks: dict[int, Track] = {}  # the calls, which are drawn first, by their place in the data
    for (device, name), items in _items_by_track(of_process).items():
        process = f"{title}, host" if device == _HOST else f"{title}, NPU {device}"
        lane_tracks: list[Track] = []
        for lane, (start, negated_end, _, at, text, kind, args, is_instant, launch_at, launch_start) in _lanes(items):
            if lane == len(lane_tracks):
                lane_tracks.append(tracks(process, f"{name} ({lane + 1})" if lane else name))
            track, time = lane_tracks[lane], (start - first_time) / 1000
            if is_instant:
                yield trace.instant(track, text, time, args)
                continue
            yield trace.span(track, text, time, (-negated_end - start) / 1000, args, cat=kind)
            if device == _HOST:
                call_tracks[at] = track
            elif call_track := call_tracks.get(launch_at):
                arrow, launched = next(arrow_ids), (launch_start - first_time) / 1000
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
