"""A device's task logs, PMU records and step points, in one form for every chip."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dumpview.model.columns import Ints, ints, take
from dumpview.model.dtypes import Array
from dumpview.prof.formats import schemas
from dumpview.prof.formats.codes import NO_ID
from dumpview.prof.formats.folder import Folder

Columns = dict[str, Any]
NO_STREAM = 65535
NO_DIE = -1
SUB_TASK = 256  # added to a sub-task's type, to tell it from a queue entry's
MAIN, BLOCK, OTHER_SIDE = range(3)  # the roles of PMU records
_STEP_POINT, _FLIP, _BLOCKS = 10, 14, 15  # tags in ts_track.data
_STREAM_BITS = 0x7FF


def _ids(folder: Folder, records: Array, wide_streams: bool) -> Columns:
    """Stream and task ids share 32 bits, in a way that flags in the first half choose."""
    a, b = ints(records["a"]), ints(records["b"])
    entry = records["head"] >> 10 if "head" in (records.dtype.names or ()) else np.zeros_like(a)
    if folder.chip.family == "950":
        return {"stream": np.full(len(a), NO_STREAM), "task": a | b << 16}
    if wide_streams:
        swapped = (a & 0x8000 > 0) & (entry != 3) & (entry != 4)
        return {"stream": np.where(swapped, b, a) & 0x7FFF, "task": np.where(swapped, b & 0x8000 | a & 0x7FFF, b)}
    cases = [a & 0x1000 > 0, a & 0x2000 > 0]
    tasks = [b & 0x1FFF | a & 0xE000, a & 0xFFF | b & 0xF000]
    return {"stream": np.select(cases, [a, b], a) & _STREAM_BITS, "task": np.select(cases, tasks, b)}


def _old_ids(records: Array) -> Columns:
    ids = {"stream": ints(records["stream"]) & _STREAM_BITS, "task": ints(records["task"])}
    return {**ids, "context": np.full(len(records), NO_ID)}


def task_logs(folder: Folder, wide_streams: bool) -> Iterator[Columns]:
    """In pieces: stream, task, context, stamp, type, and whether it is an end."""
    if folder.chip.family == "hwts":
        return map(_old_task_logs, folder.pieces("hwts.data", schemas.OldTaskLog))
    layout = schemas.TaskLog950 if folder.chip.family == "950" else schemas.TaskLog
    return (_task_logs(folder, records, wide_streams) for records in folder.pieces("stars_soc.data", layout))


def _old_task_logs(records: Array) -> Columns:
    own = {"type": records["type"], "end": records["head"] & 1 > 0, "stamp": records["stamp"]}
    return take({**_old_ids(records), **own}, records["head"] & 7 < 2)


def _task_logs(folder: Folder, records: Array, wide_streams: bool) -> Columns:
    head = records["head"].copy()
    sub = head & 62 == 34
    columns = {
        **_ids(folder, records, wide_streams),
        "context": np.where(sub, ints(records["context"]), NO_ID),
        "type": np.where(sub, SUB_TASK + ints(records["sub_type"]), head >> 10),
        "end": head & 1 > 0,
        "stamp": records["stamp"],
    }
    return _only(columns, sub | (head & 62 == 0))


def _only(columns: Columns, wanted: Array) -> Columns:
    return columns if wanted.all() else take(columns, wanted)


def pmu_records(folder: Folder, wide_streams: bool) -> Iterator[Columns]:
    """In pieces: stream, task, context, role, vector (the side), start, end, cycles, counters and overflowed."""
    if folder.chip.family == "hwts":
        return map(_old_pmu_records, folder.pieces("aicore.data", schemas.OldPmu))
    layout = schemas.Pmu950 if folder.chip.family == "950" else schemas.Pmu
    return (_pmu_records(folder, records, wide_streams) for records in folder.pieces("ffts_profile.data", layout))


def _old_pmu_records(records: Array) -> Columns:
    zero = np.zeros(len(records), np.int64)
    unknown = {"role": zero, "vector": zero > 0, "overflowed": zero > 0, "start": zero, "end": zero}
    return {**_old_ids(records), **unknown, "cycles": records["cycles"], "counters": records["counters"]}


def _pmu_records(folder: Folder, records: Array, wide_streams: bool) -> Columns:
    kind = records["head"] & 63
    if folder.chip.family == "950":
        role = np.where(records["flags"] & 3 == 2, OTHER_SIDE, MAIN)
        wanted, vector, context = kind == 42, records["core"] & 1 > 0, np.full(len(records), NO_ID)
    else:
        role, mode = np.where(kind == 41, BLOCK, MAIN), records["mode"] >> 5
        cube = np.isin(mode, (0, 5)) | ((mode == 4) & np.isin(records["sub_type"], (0, 6)))
        wanted, vector = np.isin(kind, (40, 41)), np.where(role == BLOCK, records["core"] & 1 > 0, ~cube)
        context = np.where(mode == 4, ints(records["context"]), NO_ID)
    plain = {name: records[name] for name in ("start", "end", "cycles", "counters")}
    columns = {**_ids(folder, records, wide_streams), "context": context, "role": role, "vector": vector, **plain}
    return _only({**columns, "overflowed": records["flags"] & 4 > 0}, wanted)


def _track(folder: Folder, layout: Any, tag: int) -> Array:
    return np.concatenate([records[records["tag"] == tag] for records in folder.pieces("ts_track.data", layout)])


def flips(folder: Folder) -> Columns:
    records = _track(folder, schemas.Flip, _FLIP)
    return {name: ints(records[name]) for name in ("stream", "task", "stamp", "flip")}


def block_counts(folder: Folder, wide_streams: bool) -> Columns:
    records = _track(folder, schemas.BlockCount, _BLOCKS)
    return {**_ids(folder, records, wide_streams), "stamp": records["stamp"], "blocks": records["blocks"]}


class FrequencySamples(NamedTuple):
    counters: Ints  # the device's, in rising order
    mhz: Ints
    dies: Ints  # NO_DIE, except on the 950


def frequencies(folder: Folder) -> FrequencySamples:
    if folder.chip.family == "950":
        records = folder.records("stars_soc_profile.data", schemas.Frequency950)
        if others := np.count_nonzero(records["head"] & 63 != 29):
            folder.report(
                "note", folder.path, f"skipped, of unknown layout: {others:,} records of stars_soc_profile.data"
            )
        slots = records[(records["head"] & 63 == 29) & (records["head"] >> 10 < 2)]
        dies = ints(slots["head"] >> 10)
    else:
        new, old = (folder.records(f"lpm{name}Conv.data", schemas.Frequencies) for name in ("Info", "Freq"))
        records = np.concatenate([new[new["kind"] == 0], old])
        slots = records["slots"][np.arange(records["slots"].shape[1]) < records["count"][:, None]]
        dies = np.full(len(slots), NO_DIE)
    order = np.argsort(slots["stamp"], kind="stable")
    return FrequencySamples(ints(slots["stamp"][order]), ints(slots["mhz"][order]), dies[order])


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
    rows = records["tag"] == _STEP_POINT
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
