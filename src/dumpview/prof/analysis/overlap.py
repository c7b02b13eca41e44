"""When a device computed, communicated, or stood idle."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from dumpview.model.columns import Ints, ints, ranks_within
from dumpview.prof.analysis.communication import Collectives
from dumpview.prof.analysis.joins import gathered
from dumpview.prof.analysis.tasks import TaskKind, Tasks
from dumpview.prof.runs import Spans

ROWS = ("Computing", "Communication", "Communication(Not Overlapped)", "Free")
_EVER = 1 << 62


def union(start: Ints, end: Ints) -> Spans:
    """Spans that touch are merged. They must come in order of their start."""
    reach = np.maximum.accumulate(end)
    opens = np.ones(len(start), bool)
    opens[1:] = start[1:] > reach[:-1]
    return Spans(start[opens], reach[np.roll(opens, -1)])


def joined(first: Spans, second: Spans) -> Spans:
    if not len(second.start):
        return first
    places = first.start.searchsorted(second.start)
    return union(np.insert(first.start, places, second.start), np.insert(first.end, places, second.end))


def gaps_in(spans: Spans, start: int, end: int) -> Spans:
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
    gaps = gaps_in(holes, -_EVER, _EVER)
    first = gaps.end.searchsorted(spans.start, "right")
    counts = np.maximum(gaps.start.searchsorted(spans.end) - first, 0)
    span = np.repeat(np.arange(len(counts)), counts)
    gap = first[span] + ranks_within(counts)
    return _not_empty(Spans(np.maximum(spans.start[span], gaps.start[gap]), np.minimum(spans.end[span], gaps.end[gap])))


def _is_real(kind: TaskKind) -> bool:
    return not kind.hidden and kind.type not in ("PROFILING_ENABLE", "PROFILING_DISABLE")


def _computes(kind: TaskKind) -> bool:
    return _is_real(kind) and kind.operator is not None and not kind.communicates


def union_of_pieces(pieces: Iterable[Spans]) -> Spans:
    """They must come in order of their start."""

    def parts() -> Iterator[dict[str, Ints]]:
        last = Spans(ints(), ints())  # it may go on in the next piece
        for piece in pieces:
            start, end = union(np.append(last.start, piece.start), np.append(last.end, piece.end))
            last = Spans(start[-1:], end[-1:])
            yield {"start": start[:-1], "end": end[:-1]}
        yield last._asdict()

    return Spans(**gathered(parts()))


def _spans_of(tasks: Tasks, test: Callable[[TaskKind], bool]) -> Iterator[Spans]:
    return (Spans(own.start, own.start + ints(own.duration)) for _, own in tasks.pieces(test))


def computing_spans(tasks: Tasks) -> Spans:
    return union_of_pieces(_spans_of(tasks, _computes))


def extent(tasks: Tasks, test: Callable[[TaskKind], bool]) -> tuple[int, int] | None:
    """From the first start to the last end of the tasks that pass."""
    extents = [(int(own.start[0]), int(own.end.max())) for own in _spans_of(tasks, test)]
    return (extents[0][0], max(end for _, end in extents)) if extents else None


def overlap(tasks: Tasks, collectives: Collectives) -> list[Spans]:
    """The spans of each of `ROWS`; none at all for a device with no tasks."""
    if not (whole := extent(tasks, _is_real)):
        return []
    computing, communicating = computing_spans(tasks), union(collectives.start, collectives.end)
    free = gaps_in(joined(computing, communicating), *whole)
    return [computing, communicating, without(communicating, computing), free]
