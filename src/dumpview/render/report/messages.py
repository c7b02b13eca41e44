"""The kernel's printf, asserts and faults, and its time stamps, for the page."""

from collections import defaultdict
from collections.abc import Sequence

from dumpview.analysis.timeline import Interval, Timeline, stamp_name
from dumpview.model.batch import Batch
from dumpview.model.chips import chip_named
from dumpview.model.records import CoreLaunch, Fault
from dumpview.render.report import budget
from dumpview.render.report.packing import Json, packed_json

_Lines = list[tuple[str, str]]  # the type and the text of each


def messages_data(batches: Sequence[Batch], *, full: bool) -> Json:
    """Above the budget, each core keeps its first and last prints, and every assert and fault."""
    by_core = _lines_by_core(batches)
    count = sum(map(len, by_core.values()))
    most = count if full or count <= budget.MOST_MESSAGES else budget.MOST_MESSAGES // len(by_core)
    while True:
        rows = [
            {"type": kind, "source": source, "launch": launch, "core": core, "text": text}
            for (source, launch, core), lines in by_core.items()
            for kind, text in _ends_of(lines, most)
        ]
        packed = packed_json(rows)
        if full or not most or len(packed["json"]) <= budget.MOST_BYTES_OF_MESSAGES:
            return {"count": count, "left_out": count - len(rows), "rows": packed}
        most = min(most, max(map(len, by_core.values()))) // 2


def _lines_by_core(batches: Sequence[Batch]) -> dict[CoreLaunch, _Lines]:
    by_core: dict[CoreLaunch, _Lines] = defaultdict(list)
    for batch in batches:
        messages = batch.messages
        shared = [(one._core_launch, one.type) for one in messages.shared_fields]
        for index, text in zip(messages.shared_index.tolist(), messages.texts, strict=True):
            core_launch, kind = shared[index]
            by_core[core_launch].append((kind, text))
        for _, record in batch.others:
            if isinstance(record, Fault):
                by_core[record._core_launch].append(("fault", record.text or record.reason or ""))
    return by_core


def _ends_of(lines: _Lines, most: int) -> _Lines:
    if len(lines) <= most:
        return lines
    start, stop = most // 2, len(lines) - (most - most // 2)
    return [*lines[:start], *((kind, text) for kind, text in lines[start:stop] if kind != "print"), *lines[stop:]]


def timeline_data(timeline: Timeline | None, chip: str | None, *, full: bool) -> Json | None:
    if not timeline or not timeline.intervals:
        return None
    count = sum(map(len, timeline.intervals.values()))
    most = count if full or count <= budget.MOST_INTERVALS else budget.MOST_INTERVALS // len(timeline.intervals)
    origins = timeline.earliest(lambda key: (key.source, key.launch))
    lanes = [
        key._asdict() | {"intervals": [_interval(one, origins[key.source, key.launch]) for one in intervals[:most]]}
        for key, intervals in timeline.intervals.items()
    ]
    return {
        "mhz": (chip_named(chip) or timeline.chip).counter_mhz,
        "mhz_is_guess": not chip,
        "left_out": count - sum(len(lane["intervals"]) for lane in lanes),
        "lanes": packed_json(lanes),
    }


def _interval(interval: Interval, origin: int) -> Json:
    names = {"from": stamp_name(interval.start), "to": stamp_name(interval.end)}
    return {**names, "start": interval.start.cycle - origin, "cycles": interval.cycles}
