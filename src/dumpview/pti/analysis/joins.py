"""Which records belong together. Ids are unique within a process only, and records come in no order."""

import numpy as np

from dumpview.model.dtypes import Array
from dumpview.model.joins import NO_ROW, SortedKeys, order_by, pieces, row_type, rows_where
from dumpview.pti.formats import schemas
from dumpview.pti.formats.process import Process, Table

CALL_KINDS = (schemas.API, schemas.NODE_API, schemas.RUNTIME_API, schemas.ACL_API)  # as preferred for a launch


def marker_texts(markers: Table) -> Table:
    """Each record's name and domain. Only the host's start or instant has them."""
    naming = (markers["sourceKind"] == schemas.HOST) & (markers["flag"] & schemas.RANGE_END == 0)
    rows = SortedKeys(markers["id"], among=rows_where(naming)).first(markers["id"])
    return {name: np.where(rows == NO_ROW, markers[name], markers[name][rows]) for name in ("name", "domain")}


def marker_ends(markers: Table) -> Array:
    """For each record the one that ends its range on the same side, or NO_ROW."""
    found: Array = np.full(len(markers["id"]), NO_ROW, row_type(len(markers["id"])))
    for side in (markers["sourceKind"] == schemas.HOST, markers["sourceKind"] != schemas.HOST):
        ends = np.flatnonzero(side & (markers["flag"] & schemas.RANGE_END > 0))
        found[side] = SortedKeys(markers["id"], among=ends).first(markers["id"][side])
    return found


class Launches:
    """Later calls of a thread repeat its last id, so of the preferred kind the one that ends first counts."""

    def __init__(self, process: Process) -> None:
        self._tables = process.tables
        self._indexes: dict[int, SortedKeys] = {}

    def _index(self, kind: int) -> SortedKeys:
        if kind not in self._indexes:
            calls = self._tables[kind]
            order = order_by(calls["end"] - np.uint64(1))  # 0 is unknown, and so wraps to the back
            self._indexes[kind] = SortedKeys(calls["correlationId"], among=order)
        return self._indexes[kind]

    def of(self, ids: Array) -> Table:
        """The place, start and end of the call that launched each id; `at` is NO_ROW where there is none."""
        found = {"at": np.full(len(ids), NO_ROW), **{name: np.zeros(len(ids), np.int64) for name in ("start", "end")}}
        for kind in CALL_KINDS:
            if len(unmatched := np.flatnonzero((found["at"] == NO_ROW) & (ids != 0))):
                rows = self._index(kind).first(ids[unmatched])
                for name, column in found.items():
                    column[unmatched[rows != NO_ROW]] = self._tables[kind][name][rows[rows != NO_ROW]]
        return found


def repeats_a_call(nodes: Table, calls: Table, selected_calls: Array) -> Array:
    """Which NODE_API records a selected API record describes too. Their ids can differ, but not thread and times."""

    def keys(table: Table, rows: Array) -> Array:
        columns = [table[name][rows].astype("u8") for name in ("start", "end", "threadId")]
        return np.column_stack(columns).view("S24").ravel()

    rows = SortedKeys(calls["start"], among=rows_where(selected_calls)).first(nodes["start"])
    if not (begin_alike := rows != NO_ROW).any():
        return begin_alike
    found = begin_alike & (calls["end"][rows] == nodes["end"]) & (calls["threadId"][rows] == nodes["threadId"])
    # Few calls begin in the same nanosecond, so only those are compared in full.
    doubtful = np.flatnonzero(begin_alike & ~found)
    rivals = selected_calls & (SortedKeys(nodes["start"], among=doubtful).first(calls["start"]) != NO_ROW)
    found[doubtful] = SortedKeys(keys(calls, rivals)).first(keys(nodes, doubtful)) != NO_ROW
    return found


def repeats_a_collective(hccl: Table, collectives: Table, selected_collectives: Array) -> Array:
    """Which HCCL records overlap a selected COMMUNICATION record on their stream, and so are the same collective."""
    found, streams = np.zeros(len(hccl["at"]), bool), set[tuple[int, int]]()
    for block in pieces(len(found)):
        streams.update(zip(hccl["deviceId"][block].tolist(), hccl["streamId"][block].tolist(), strict=True))
    for device, stream in streams:
        ours, theirs = ((table["deviceId"] == device) & (table["streamId"] == stream) for table in (hccl, collectives))
        theirs &= selected_collectives
        begun = np.sort(collectives["start"][theirs]).searchsorted(hccl["end"][ours])
        found[ours] = begun > np.sort(collectives["end"][theirs]).searchsorted(hccl["start"][ours], "right")
    return found
