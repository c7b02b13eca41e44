"""When a device computed, communicated, or stood idle."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from dumpview.model.columns import Ints, ints, ranks_within
from dumpview.prof.analysis.communication import Collectives
from dumpview.prof.analysis.joins import gathered
from dumpview.prof.analysis.tasks import TaskKind, Tasks

ROWS = ("Computing", "Communication", "Communication(Not Overlapped)", "Free")
_EVER = 1 << 62


class Spans(NamedTuple):
    start: Ints
    end: Ints

    @property
    def total(self) -> int:
        return int((self.end - self.start).sum())


def union(start: Ints, end: Ints) -> Spans:
    """Spans that touch are merged. They must come in order of their start."""
    reach = np.maximum.accumulate(end)
    opens = np.ones(len(start), bool)
    opens[1:] = start[1:] > reach[:-1]
    return Spans(start[opens], reach[np.roll(opens, -1)])


def _joined(first: Spans, second: Spans) -> Spans:
    if not len(second.start):
        return first
    places = first.start.searchsorted(second.start)
    return union(np.insert(first.start, places, second.start), np.insert(first.end, places, second.end))


def _gaps(spans: Spans, start: int, end: int) -> Spans:
    gaps = Spans(np.append(start, spans.end), np.append(spans.start, end))
    gaps.start.clip(start, out=gaps.start)
    gaps.end.clip(None, end, out=gaps.end)
    return _not_empty(gaps)


def _not_empty(spans: Spans) -> Spans:
    lasts = spans.start < spans.end
    return spans if lasts.all() else Spans(spans.start[lasts], spans.end[lasts])


def without(spans: Spans, holes: Spans) -> Spans:
    if not len(spans.start):
        return spans
    gaps = _gaps(holes, -_EVER, _EVER)
    first = gaps.end.searchsorted(spans.start, "right")
    counts = np.maximum(gaps.start.searchsorted(spans.end) - first, 0)
    span = np.repeat(np.arange(len(counts)), counts)
    gap = first[span] + ranks_within(counts)
    return _not_empty(Spans(np.maximum(spans.start[span], gaps.start[gap]), np.minimum(spans.end[span], gaps.end[gap])))


def _is_real(kind: TaskKind) -> bool:
    return not kind.hidden and kind.type not in ("PROFILING_ENABLE", "PROFILING_DISABLE")


def _computes(kind: TaskKind) -> bool:
    return _is_real(kind) and kind.operator is not None and not kind.communicates


def _union_of_tasks(pieces: Iterable[tuple[Ints, Tasks]]) -> Spans:
    def parts() -> Iterator[dict[str, Ints]]:
        last = Spans(ints(), ints())  # it may go on in the next piece
        for _, own in pieces:
            start, end = union(np.append(last.start, own.start), np.append(last.end, own.start + ints(own.duration)))
            last = Spans(start[-1:], end[-1:])
            yield {"start": start[:-1], "end": end[:-1]}
        yield last._asdict()

    return Spans(**gathered(parts()))


def overlap(tasks: Tasks, collectives: Collectives) -> list[Spans]:
    """The spans of each of `ROWS`; none at all for a device with no tasks."""
    extents = [(own.start[0], (own.start + ints(own.duration)).max()) for _, own in tasks.pieces(_is_real)]
    if not extents:
        return []
    computing = _union_of_tasks(tasks.pieces(_computes))
    communicating = union(collectives.start, collectives.end)
    free = _gaps(_joined(computing, communicating), extents[0][0], max(end for _, end in extents))
    return [computing, communicating, without(communicating, computing), free]
