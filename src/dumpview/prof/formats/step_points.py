"""The points that a model, or its user, logged on a device."""

from typing import Any, NamedTuple

import numpy as np

from dumpview.model.columns import Ints
from dumpview.model.dtypes import Array
from dumpview.prof.formats import schemas
from dumpview.prof.formats.codes import NO_ID
from dumpview.prof.formats.folder import Folder

_TAG = 10


class StepPoints(NamedTuple):
    """Columns. Except for the time, each is of the smallest unsigned type that holds its values."""

    time: Ints
    point: Array  # what happened
    model: Array
    index_id: Array  # the number of a user's step, or the id of a mark
    stream: Array
    task: Array

    def take(self, rows: Any) -> "StepPoints":
        return StepPoints(*(column[rows] for column in self))


def _narrowed(column: Array) -> Array:
    return column.astype(np.min_scalar_type(column.max(initial=0)))


def _points_in(records: Array, folder: Folder, stream_bits: int) -> StepPoints:
    rows = records["tag"] == _TAG
    return StepPoints(
        time=folder.clock.device(records["stamp"][rows]),
        point=_narrowed(records["point"][rows]),
        model=_narrowed(records["model"][rows] & np.uint64(NO_ID)),
        index_id=_narrowed(records["index"][rows]),
        stream=_narrowed(records["stream"][rows] & stream_bits),
        task=_narrowed(records["task"][rows]),
    )


def step_points(folder: Folder, wide_streams: bool) -> StepPoints:
    """In time order."""
    if folder.chip.family == "950":
        layout, stream_bits = schemas.StepPoint950, 0xFFFF
    else:
        layout, stream_bits = schemas.StepPoint, 0x7FFF if wide_streams else 0x7FF
    parts = [_points_in(records, folder, stream_bits) for records in folder.pieces("ts_track.data", layout)]
    points = StepPoints(*map(np.concatenate, zip(*parts, strict=True)))
    del parts
    if (points.time[1:] < points.time[:-1]).any():
        return points.take(points.time.argsort(kind="stable"))
    return points
