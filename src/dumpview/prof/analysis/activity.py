"""When a device computed, communicated, waited or stood idle."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from dumpview.model.columns import Ints, gathered, ints, ranks_within
from dumpview.model.joins import order_by
from dumpview.prof.analysis.communication import Collectives
from dumpview.prof.analysis.tasks import TaskKind, Tasks
from dumpview.prof.runs import COMMUNICATION, DeviceRun, OperatorKind, Spans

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


def _gaps_in(spans: Spans, start: int, end: int) -> Spans:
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
    gaps = _gaps_in(holes, -_EVER, _EVER)
    first = gaps.end.searchsorted(spans.start, "right")
    counts = np.maximum(gaps.start.searchsorted(spans.end) - first, 0)
    span = np.repeat(np.arange(len(counts)), counts)
    gap = first[span] + ranks_within(counts)
    return _not_empty(Spans(np.maximum(spans.start[span], gaps.start[gap]), np.minimum(spans.end[span], gaps.end[gap])))


def _is_real(kind: TaskKind) -> bool:
    return not kind.hidden and kind.type not in ("PROFILING_ENABLE", "PROFILING_DISABLE")


def _computes(kind: TaskKind) -> bool:
    return _is_real(kind) and kind.operator is not None and not kind.communicates


def _union_of_pieces(pieces: Iterable[Spans]) -> Spans:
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
    return _union_of_pieces(_spans_of(tasks, _computes))


def _extent(tasks: Tasks, test: Callable[[TaskKind], bool]) -> tuple[int, int] | None:
    """From the first start to the last end of the tasks that pass."""
    extents = [(int(own.start[0]), int(own.end.max())) for own in _spans_of(tasks, test)]
    return (extents[0][0], max(end for _, end in extents)) if extents else None


def overlap(tasks: Tasks, collectives: Collectives) -> list[Spans]:
    """The spans of each of `ROWS`; none at all for a device with no tasks."""
    if not (whole := _extent(tasks, _is_real)):
        return []
    computing, communicating = computing_spans(tasks), union(collectives.start, collectives.end)
    free = _gaps_in(joined(computing, communicating), *whole)
    return [computing, communicating, without(communicating, computing), free]


class Activity(NamedTuple):
    start: int
    end: int
    computing: Spans
    communication: Spans  # that no computing hides
    waiting: Spans | None  # the part of `communication` that was spent waiting for another rank
    unfinished: Spans  # in which nothing else ran, but a task without an end may have

    def parts(self, start: Ints, end: Ints) -> dict[str, Ints | None]:
        """How the time from each start to its end was spent. Waiting is a part of communication."""
        busy = {name: _within(getattr(self, name), start, end) for name in ("computing", "communication", "unfinished")}
        waiting = None if self.waiting is None else _within(self.waiting, start, end)
        return {**busy, "waiting": waiting, "idle": end - start - sum(busy.values())}


def _within(spans: Spans, start: Ints, end: Ints) -> Ints:
    if not len(spans.start):
        return np.zeros(len(start), np.int64)
    sums = spans.end - spans.start
    sums.cumsum(out=sums)

    def until(time: Ints) -> Ints:
        last = spans.start.searchsorted(time, "right") - 1
        return np.where(last < 0, 0, sums[last] - np.maximum(spans.end[last] - time, 0))

    return until(end) - until(start)


def _communicates(kind: OperatorKind) -> bool:
    return kind.engine == COMMUNICATION or kind.name.endswith("AivKernel")


def _busy(device: DeviceRun, *, communicating: bool) -> Spans | None:
    """None if the starts are not known."""
    is_wanted = np.array([_communicates(kind) == communicating for kind in device.kinds], bool)
    parts = [Spans(ints(), ints())._asdict()]
    for piece in device.launches() if is_wanted.any() else ():
        if piece.start is None:
            return None
        start, duration = piece.start[is_wanted[piece.kind]], piece.duration[is_wanted[piece.kind]]
        parts.append({"start": start, "end": start + ints(duration)})
    found = gathered(iter(parts))
    order = order_by(found["start"])
    return union(found["start"][order], found["end"][order])


def _left_open(device: DeviceRun, end: int) -> Spans:
    """A task that only waits leaves the device idle, whether it ends or not."""
    kernels = sorted((task for task in device.unfinished if task.is_kernel), key=lambda task: task.start)
    return union(ints([task.start for task in kernels]), ints([task.followed_at or end for task in kernels]))


def activity_of(device: DeviceRun) -> Activity | None:
    """From the first operator to the last, which every input tells alike. None if it lacks the starts."""
    computing = _busy(device, communicating=False) if device.computing is None else device.computing
    communicating = _busy(device, communicating=True) if device.communicating is None else device.communicating
    if computing is None or communicating is None:
        return None
    extents = [(int(spans.start[0]), int(spans.end[-1])) for spans in (computing, communicating) if len(spans.start)]
    extents += [(task.start, task.start) for task in device.unfinished]
    end, exposed = max((end for _, end in extents), default=0), without(communicating, computing)
    waits = device.waits if device.waits is not None and len(device.waits.start) else None
    return Activity(
        start=min((start for start, _ in extents), default=0),
        end=end,
        computing=computing,
        communication=exposed,
        waiting=None if waits is None else without(exposed, without(exposed, union(*waits))),
        unfinished=without(without(_left_open(device, end), computing), exposed),
    )
