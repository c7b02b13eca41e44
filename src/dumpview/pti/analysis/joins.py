"""Which records belong together. Ids are unique within a process only, and records come in no order."""

from collections.abc import Iterator

import numpy as np

from dumpview.model.dtypes import Array
from dumpview.pti.formats import schemas
from dumpview.pti.formats.process import Process, Table

NONE = -1
CALL_KINDS = (schemas.API, schemas.NODE_API, schemas.RUNTIME_API, schemas.ACL_API)  # as preferred for a launch
BLOCK = 1 << 18  # rows that are worked on at once, so that what is made on the way stays small


def blocks(count: int) -> Iterator[slice]:
    return (slice(first, first + BLOCK) for first in range(0, count, BLOCK))


def _row_type(count: int) -> type:
    return np.int32 if count < 1 << 31 else np.int64


def no_rows(count: int) -> Array:
    """NONE for each row of a table, in a type that can hold any of its rows."""
    return np.full(count, NONE, _row_type(count))


class Index:
    """Finds the first row that has a key, among all rows or among `rows` in their order."""

    def __init__(self, keys: Array, rows: Array | None = None) -> None:
        row_type = _row_type(len(keys))
        if rows is not None:
            keys = keys[rows]
        order: Array = np.argsort(keys, kind="stable").astype(row_type)
        self._keys = keys[order]
        self._rows = order if rows is None else rows.astype(row_type, copy=False)[order]

    def first_with(self, wanted: Array) -> Array:
        """A row, or NONE, for each."""
        found = np.full(len(wanted), NONE, self._rows.dtype)
        if len(self._keys):
            for block in blocks(len(wanted)):
                # In the keys' type, or they would be converted for each search. What does not fit fails the test below.
                places = self._keys.searchsorted(wanted[block].astype(self._keys.dtype)).clip(max=len(self._keys) - 1)
                found[block] = np.where(self._keys[places] == wanted[block], self._rows[places], NONE)
        return found


def marker_texts(markers: Table) -> Table:
    """Each record's name and domain. Only the host's start or instant has them."""
    naming = (markers["sourceKind"] == schemas.HOST) & (markers["flag"] & schemas.RANGE_END == 0)
    rows = Index(markers["id"], np.flatnonzero(naming)).first_with(markers["id"])
    return {name: np.where(rows == NONE, markers[name], markers[name][rows]) for name in ("name", "domain")}


def marker_ends(markers: Table) -> Array:
    """For each record the one that ends its range on the same side, or NONE."""
    found = no_rows(len(markers["id"]))
    for side in (markers["sourceKind"] == schemas.HOST, markers["sourceKind"] != schemas.HOST):
        ends = np.flatnonzero(side & (markers["flag"] & schemas.RANGE_END > 0))
        found[side] = Index(markers["id"], ends).first_with(markers["id"][side])
    return found


class Launches:
    """Later calls of a thread repeat its last id, so of the preferred kind the one that ends first counts."""

    def __init__(self, process: Process) -> None:
        self._tables = process.tables
        self._indexes: dict[int, Index] = {}

    def _index(self, kind: int) -> Index:
        if kind not in self._indexes:
            calls = self._tables[kind]
            order = np.argsort(calls["end"] - np.uint64(1), kind="stable")  # 0 is unknown, and so wraps to the back
            self._indexes[kind] = Index(calls["correlationId"], order)
        return self._indexes[kind]

    def of(self, ids: Array) -> Table:
        """The place, start and end of the call that launched each id; `at` is NONE where there is none."""
        found = {"at": np.full(len(ids), NONE), **{name: np.zeros(len(ids), np.int64) for name in ("start", "end")}}
        for kind in CALL_KINDS:
            if len(unmatched := np.flatnonzero((found["at"] == NONE) & (ids != 0))):
                rows = self._index(kind).first_with(ids[unmatched])
                for name, column in found.items():
                    column[unmatched[rows != NONE]] = self._tables[kind][name][rows[rows != NONE]]
        return found


def repeats_a_call(nodes: Table, calls: Table, selected_calls: Array) -> Array:
    """Which NODE_API records a selected API record describes too. Their ids can differ, but not thread and times."""

    def keys(table: Table, rows: Array) -> Array:
        columns = [table[name][rows].astype("u8") for name in ("start", "end", "threadId")]
        return np.column_stack(columns).view("S24").ravel()

    rows = Index(calls["start"], np.flatnonzero(selected_calls)).first_with(nodes["start"])
    if not (begin_alike := rows != NONE).any():
        return begin_alike
    found = begin_alike & (calls["end"][rows] == nodes["end"]) & (calls["threadId"][rows] == nodes["threadId"])
    # Few calls begin in the same nanosecond, so only those are compared in full.
    doubtful = np.flatnonzero(begin_alike & ~found)
    rivals = selected_calls & (Index(nodes["start"], doubtful).first_with(calls["start"]) != NONE)
    found[doubtful] = Index(keys(calls, rivals)).first_with(keys(nodes, doubtful)) != NONE
    return found


def repeats_a_collective(hccl: Table, collectives: Table, selected_collectives: Array) -> Array:
    """Which HCCL records overlap a selected COMMUNICATION record on their stream, and so are the same collective."""
    found, streams = np.zeros(len(hccl["at"]), bool), set[tuple[int, int]]()
    for block in blocks(len(found)):
        streams.update(zip(hccl["deviceId"][block].tolist(), hccl["streamId"][block].tolist(), strict=True))
    for device, stream in streams:
        ours, theirs = ((table["deviceId"] == device) & (table["streamId"] == stream) for table in (hccl, collectives))
        theirs &= selected_collectives
        begun = np.sort(collectives["start"][theirs]).searchsorted(hccl["end"][ours])
        found[ours] = begun > np.sort(collectives["end"][theirs]).searchsorted(hccl["start"][ours], "right")
    return found
