"""Which records belong together. Ids are unique within a process only, and records come in no order."""

import numpy as np

from dumpview.model.columns import Ints, ints
from dumpview.model.dtypes import Array
from dumpview.pti.formats import schemas
from dumpview.pti.formats.process import Process, Table

NONE = -1
CALL_KINDS = (schemas.API, schemas.NODE_API, schemas.RUNTIME_API, schemas.ACL_API)  # as preferred for a launch


def first_with(keys: Array, wanted: Array) -> Ints:
    """For each wanted value the first row of `keys` that has it, or NONE."""
    if not len(keys):
        return np.full(len(wanted), NONE)
    order = np.argsort(keys, kind="stable")
    found = order[keys[order].searchsorted(wanted).clip(max=len(keys) - 1)]
    return ints(np.where(keys[found] == wanted, found, NONE))


def marker_texts(markers: Table) -> Table:
    """Each record's name and domain. Only the host's start or instant has them."""
    naming = np.flatnonzero((markers["sourceKind"] == schemas.HOST) & (markers["flag"] & schemas.RANGE_END == 0))
    found = first_with(markers["id"][naming], markers["id"])
    rows = np.where(found == NONE, np.arange(len(found)), np.append(naming, 0)[found])
    return {name: markers[name][rows] for name in ("name", "domain")}


def marker_ends(markers: Table) -> Ints:
    """For each record the one that ends its range on the same side, or NONE."""
    found = np.full(len(markers["id"]), NONE)
    for side in (markers["sourceKind"] == schemas.HOST, markers["sourceKind"] != schemas.HOST):
        ends = np.flatnonzero(side & (markers["flag"] & schemas.RANGE_END > 0))
        found[side] = np.append(ends, NONE)[first_with(markers["id"][ends], markers["id"][side])]
    return found


def launches(process: Process, ids: Array) -> Table:
    """The place, start and end of the call that launched each id; `at` is NONE where there is none.

    Later calls of a thread repeat its last id, so of the preferred kind the one that ends first counts.
    """
    found = {"at": np.full(len(ids), NONE), **{name: np.zeros(len(ids), np.int64) for name in ("start", "end")}}
    for kind in CALL_KINDS:
        calls, unmatched = process.tables[kind], np.flatnonzero((found["at"] == NONE) & (ids != 0))
        order = np.argsort(calls["end"] - np.uint64(1), kind="stable")  # 0 is unknown, and so wraps to the back
        rows = first_with(calls["correlationId"][order], ids[unmatched])
        for name, column in found.items():
            column[unmatched[rows != NONE]] = calls[name][order[rows[rows != NONE]]]
    return found


def repeats_a_call(nodes: Table, calls: Table) -> Array:
    """Which NODE_API records an API record describes too. Their ids can differ, but not their thread and times."""

    def keys(table: Table) -> Array:
        return np.column_stack([table[name].astype("u8") for name in ("start", "end", "threadId")]).view("S24").ravel()

    return first_with(keys(calls), keys(nodes)) != NONE


def repeats_a_collective(hccl: Table, collectives: Table) -> Array:
    """Which HCCL records overlap a COMMUNICATION record on their stream, and so are the same collective."""
    found = np.zeros(len(hccl["at"]), bool)
    for device, stream in set(zip(hccl["deviceId"].tolist(), hccl["streamId"].tolist(), strict=True)):
        ours, theirs = ((table["deviceId"] == device) & (table["streamId"] == stream) for table in (hccl, collectives))
        begun = np.sort(collectives["start"][theirs]).searchsorted(hccl["end"][ours])
        found[ours] = begun > np.sort(collectives["end"][theirs]).searchsorted(hccl["start"][ours], "right")
    return found
