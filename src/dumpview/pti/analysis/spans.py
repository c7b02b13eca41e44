"""The selected records as stretches of time, each thing once. `stats` and `timeline` start from here."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dumpview.model.columns import ints, take
from dumpview.model.dtypes import Array
from dumpview.model.names import counted
from dumpview.pti.analysis import joins
from dumpview.pti.analysis.joins import NONE
from dumpview.pti.analysis.select import Masks
from dumpview.pti.formats import schemas
from dumpview.pti.formats.process import Process, Table


class _Operations(NamedTuple):
    """Memory records have no name, so they are called after the code in one of their fields."""

    field: str
    names: list[str]  # by code; the last is for every code beyond


_OPERATIONS = {
    schemas.MEMORY: _Operations("memoryOperationType", ["allocate", "release", "other"]),
    schemas.MEMCPY: _Operations(
        "copyKind",
        ["copy", "copy host to host", "copy host to device", "copy device to host", "copy device to device", "copy"],
    ),
}


class Spans(NamedTuple):
    """Of one kind in one process. `name` is a number in `texts`, and `start` and `end` are signed.

    Kernels and collectives add `launch_at`, `launch_start` and `launch_end`; markers `instant` and `open`.
    """

    process: Process
    kind: int
    table: Table
    texts: list[str]


def _markers(table: Table) -> tuple[Table, Array, Array]:
    """With each range's end; which records are starts or instants; and which are ends without a start."""
    ends, instant = joins.marker_ends(table), table["flag"] & schemas.INSTANT > 0
    never_ended = ~instant & (ends == NONE)
    end = np.where(instant | never_ended, table["timestamp"], table["timestamp"][ends])
    is_start = table["flag"] & schemas.RANGE_END == 0
    orphan = ~is_start & ~np.isin(np.arange(len(ends)), ends[is_start])
    more = {"start": table["timestamp"], "end": end, "instant": instant, "open": never_ended}
    return {**table, **joins.marker_texts(table), **more}, is_start, orphan


def _selected_tables(process: Process, masks: Masks) -> dict[int, Table]:
    markers, is_start, orphan = _markers(process.tables[schemas.MARKER])
    if orphans := int(np.count_nonzero(orphan & masks[schemas.MARKER])):
        process.report("warning", f"left out, as they began before the recording: {counted(orphans, 'marker range')}")
    tables = {
        kind: take(table, masks[kind])
        for kind, table in process.tables.items()
        if kind not in (schemas.EXTERNAL, schemas.CALLBACK)
    }
    tables[schemas.MARKER] = take(markers, masks[schemas.MARKER] & is_start)
    for kind, other, repeats in (
        (schemas.NODE_API, schemas.API, joins.repeats_a_call),
        (schemas.HCCL, schemas.COMMUNICATION, joins.repeats_a_collective),
    ):
        if len(tables[kind]["at"]):
            tables[kind] = take(tables[kind], ~repeats(tables[kind], tables[other]))
    return tables


def spans_of(process: Process, masks: Masks) -> Iterator[Spans]:
    for kind, table in _selected_tables(process, masks).items():
        table.update(start=table["start"].view(np.int64), end=table["end"].view(np.int64))
        if not (timed := (table["start"] > 0) & (table["end"] >= table["start"])).all():
            left_out = counted(int(np.count_nonzero(~timed)), f"{schemas.KINDS[kind].name} record")
            process.report("warning", f"left out, as their times are unknown or run backwards: {left_out}")
            table = take(table, timed)
        texts = process.texts
        if kind in (schemas.KERNEL, schemas.COMMUNICATION):
            table.update(
                {f"launch_{key}": column for key, column in joins.launches(process, table["correlationId"]).items()}
            )
        elif kind == schemas.MEMSET:
            table["name"], texts = np.zeros(len(table["at"]), np.int64), ["set"]
        elif kind in _OPERATIONS:
            field, texts = _OPERATIONS[kind]
            table["name"] = ints(table[field].clip(max=len(texts) - 1))
        if len(table["at"]):
            yield Spans(process, kind, table, texts)
