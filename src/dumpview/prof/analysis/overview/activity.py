"""When a device of a `Run` computed, communicated and waited."""

from typing import NamedTuple

import numpy as np

from dumpview.model.columns import ints
from dumpview.prof.analysis.joins import gathered, order_by
from dumpview.prof.analysis.overlap import union, without
from dumpview.prof.runs import COMMUNICATION, DeviceRun, OperatorKind, Spans


class Activity(NamedTuple):
    start: int
    end: int
    computing: Spans
    communication: Spans  # that no computing hides
    waiting: Spans | None  # the part of `communication` that was spent waiting for another rank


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


def activity_of(device: DeviceRun) -> Activity | None:
    """None if the input does not tell when its launches started."""
    computing = _busy(device, communicating=False) if device.computing is None else device.computing
    communicating = _busy(device, communicating=True) if device.communicating is None else device.communicating
    if computing is None or communicating is None:
        return None
    extents = [(int(spans.start[0]), int(spans.end[-1])) for spans in (computing, communicating) if len(spans.start)]
    if device.extent:
        extents.append(device.extent)
    exposed = without(communicating, computing)
    return Activity(
        start=min((start for start, _ in extents), default=0),
        end=max((end for _, end in extents), default=0),
        computing=computing,
        communication=exposed,
        waiting=None if device.waits is None else without(exposed, without(exposed, union(*device.waits))),
    )
