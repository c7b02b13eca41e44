"""`pti timeline`: host threads and device streams, with an arrow from each launch to what it started."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count, groupby
from pathlib import Path
from typing import Any, NamedTuple

from dumpview.output import json_out, trace
from dumpview.output.trace import Event, Track, Tracks
from dumpview.pti.analysis.spans import Spans
from dumpview.pti.formats import schemas
from dumpview.pti.formats.process import Process
from dumpview.pti.formats.schemas import KINDS, NO_ID, POINTERS

_HOST_CALLS = (schemas.MEMORY, schemas.MEMSET, schemas.MEMCPY)  # timed on the host, but with no thread
_ARGS = ("correlationId", "type", "commName", "algType", "count", "bandWidth", "bytes", "domain", "streamId")
_MOST_LANES = 64


class _Item(NamedTuple):
    start: int
    end: int
    spans: Spans
    row: int


def _process_name(process: Process, own: list[Spans]) -> str:
    pids = (s.table["processId"][0] for s in own if "processId" in s.table and not s.table.get("sourceKind", [0])[0])
    pid = next(pids, None) if process.pid is None else process.pid
    return Path(process.source).name if pid is None else f"pid {pid}"


def _track_names(spans: Spans) -> Iterator[tuple[int | None, str]]:
    """Each row's device, or None for the host, and its track there."""
    table = spans.table
    if spans.kind == schemas.MARKER:
        for side, first, second, domain in zip(
            *(table[n].tolist() for n in ("sourceKind", "processId", "threadId", "domain")), strict=True
        ):
            yield (
                first if side else None,
                f"{'Stream' if side else 'Thread'} {second}, {spans.texts[domain] or 'markers'}",
            )
    elif spans.kind in _HOST_CALLS:
        yield from [(None, "Memory calls")] * len(table["at"])
    elif "threadId" in table:
        yield from ((None, f"Thread {thread}") for thread in table["threadId"].tolist())
    else:
        for device, stream in zip(table["deviceId"].tolist(), table["streamId"].tolist(), strict=True):
            yield device, "No stream" if stream == NO_ID else f"Stream {stream}"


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
    return {**args, "never ended": True} if spans.kind == schemas.MARKER and spans.table["open"][row] else args


def _events(own: list[Spans], title: str, zero: int, tracks: Tracks, arrows: Iterator[int]) -> Iterator[Event]:
    by_track, last = defaultdict(list), max(int(spans.table["end"].max()) for spans in own)
    for spans in own:
        ends = (spans.table["end"] + (last - spans.table["end"]) * spans.table.get("open", 0)).tolist()
        for row, (key, start, end) in enumerate(
            zip(_track_names(spans), spans.table["start"].tolist(), ends, strict=True)
        ):
            by_track[key].append(_Item(start, end, spans, row))
    drawn: dict[int, Track] = {}  # the calls, which come first, by their place in the data
    for device, name in sorted(by_track, key=lambda key: (-1 if key[0] is None else key[0], key[1])):
        for lane, (start, end, spans, row) in _lanes(by_track[device, name]):
            track = tracks(
                f"{title}, {'host' if device is None else f'NPU {device}'}", name + f" ({lane + 1})" * bool(lane)
            )
            table, time = spans.table, (start - zero) / 1000
            text, args = spans.texts[table["name"][row]], _args(spans, row)
            if spans.kind == schemas.MARKER and table["instant"][row]:
                yield trace.instant(track, text, time, args)
                continue
            yield trace.span(track, text, time, (end - start) / 1000, args, cat=KINDS[spans.kind].name)
            if device is None:
                drawn[table["at"].item(row)] = track
            elif "launch_at" in table and (call := drawn.get(table["launch_at"].item(row))):
                number = next(arrows)
                yield trace.arrow_end(
                    call, "launch", "launch", number, (table["launch_start"].item(row) - zero) / 1000, False
                )
                yield trace.arrow_end(track, "launch", "launch", number, time, True)


def write_trace(path: Path, every: list[Spans]) -> None:
    tracks, arrows, zero = Tracks(), count(1), min(int(spans.table["start"].min()) for spans in every)

    def events() -> Iterator[Event]:
        titles: list[str] = []
        for process, some in groupby(every, lambda spans: spans.process):
            titles.append(title := _process_name(process, own := list(some)))
            yield from _events(
                own, title + f" ({titles.count(title)})" * (titles.count(title) > 1), zero, tracks, arrows
            )

    trace.write_trace(path, events(), tracks)
