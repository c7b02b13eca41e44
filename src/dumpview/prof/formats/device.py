"""A device's task logs and PMU records, in one form for every chip."""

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
_FLIP, _BLOCKS = 14, 15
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


def task_logs(folder: Folder, wide_streams: bool) -> Columns:
    """stream, task, context, stamp, type, and whether it is an end."""
    if folder.chip.family == "hwts":
        records = folder.records("hwts.data", schemas.OldTaskLog)
        records = records[records["head"] & 7 < 2]
        own = {"type": ints(records["type"]), "end": records["head"] & 1 > 0}
        return {**_old_ids(records), **own, "stamp": records["stamp"]}
    records = folder.records("stars_soc.data", schemas.TaskLog950 if folder.chip.family == "950" else schemas.TaskLog)
    records = records[np.isin(records["head"] & 63, (0, 1, 34, 35))]
    sub = records["head"] & 63 > 1
    return {
        **_ids(folder, records, wide_streams),
        "context": np.where(sub, ints(records["context"]), NO_ID),
        "type": np.where(sub, SUB_TASK + ints(records["sub_type"]), records["head"] >> 10),
        "end": records["head"] & 1 > 0,
        "stamp": records["stamp"],
    }


def pmu_records(folder: Folder, wide_streams: bool) -> Columns:
    """stream, task, context, role, vector (the side), start, end, cycles, counters, and whether they overflowed."""
    if folder.chip.family == "hwts":
        records = folder.records("aicore.data", schemas.OldPmu)
        zero = np.zeros(len(records), np.int64)
        own = {
            **_old_ids(records),
            "role": zero,
            "vector": zero > 0,
            "overflowed": zero > 0,
            "start": zero,
            "end": zero,
        }
        return {**own, "cycles": records["cycles"], "counters": records["counters"]}
    records = folder.records("ffts_profile.data", schemas.Pmu950 if folder.chip.family == "950" else schemas.Pmu)
    kind = records["head"] & 63
    if folder.chip.family == "950":
        role = np.where(records["flags"] & 3 == 2, OTHER_SIDE, MAIN)
        wanted, vector, context = kind == 42, records["core"] & 1 > 0, np.full(len(records), NO_ID)
    else:
        role, mode = np.where(kind == 41, BLOCK, MAIN), records["mode"] >> 5
        cube = np.isin(mode, (0, 5)) | ((mode == 4) & np.isin(records["sub_type"], (0, 6)))
        wanted, vector = np.isin(kind, (40, 41)), np.where(role == BLOCK, records["core"] & 1 > 0, ~cube)
        context = np.where(mode == 4, ints(records["context"]), NO_ID)
    if overflowed := np.count_nonzero(wanted & (records["flags"] & 4 > 0)):
        folder.report("warning", folder.path, f"PMU records left out because their counters overflowed: {overflowed:,}")
    plain = {name: records[name] for name in ("start", "end", "cycles", "counters")}
    columns = {**_ids(folder, records, wide_streams), "context": context, "role": role, "vector": vector, **plain}
    return take({**columns, "overflowed": records["flags"] & 4 > 0}, wanted)


def _track(folder: Folder, layout: Any, tag: int) -> Array:
    records = folder.records("ts_track.data", layout)
    return records[records["tag"] == tag]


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
