"""When a device computed, communicated, or stood idle."""

from collections.abc import Iterable, Iterator

from dumpview.prof.analysis.communication import Collective
from dumpview.prof.analysis.tasks import Task

Spans = list[tuple[int, int]]
ROWS = ("Computing", "Communication", "Communication(Not Overlapped)", "Free")


def _union(spans: Iterable[tuple[int, int]]) -> Spans:
    merged: Spans = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged


def _without(spans: Spans, holes: Spans) -> Iterator[tuple[int, int]]:
    at = 0
    for start, end in spans:
        while at < len(holes) and start < end:
            hole_start, hole_end = holes[at]
            if hole_start >= end:
                break
            if hole_start > start:
                yield start, hole_start
            start = max(start, hole_end)
            if hole_end <= end:
                at += 1
        if start < end:
            yield start, end


def overlap(tasks: list[Task], collectives: list[Collective]) -> list[Spans]:
    """The spans of each of `ROWS`; none at all for a device with no tasks."""
    real = [task for task in tasks if task.type not in ("PROFILING_ENABLE", "PROFILING_DISABLE")]
    if not real:
        return []
    whole = [(min(task.start for task in real), max(task.start + int(task.duration) for task in real))]
    computing = _union((t.start, t.start + int(t.duration)) for t in real if t.operator and not t.communicates)
    communicating = _union((one.start, one.end) for one in collectives)
    exposed, free = _without(communicating, computing), _without(whole, _union(computing + communicating))
    return [computing, communicating, list(exposed), list(free)]
