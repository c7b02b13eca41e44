"""When a device of a `Run` computed, communicated and waited."""

from typing import NamedTuple

import numpy as np

from dumpview.model.columns import Ints, ints
from dumpview.prof.analysis.joins import gathered, order_by
from dumpview.prof.analysis.overlap import union, without
from dumpview.prof.runs import COMMUNICATION, DeviceRun, OperatorKind, Spans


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
