"""The chosen records as stretches of time, each thing once. `stats` and `timeline` start from here."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dumpview.model.columns import ints, take
from dumpview.model.dtypes import Array
from dumpview.model.names import counted
from dumpview.pti.analysis import joins
from dumpview.pti.analysis.joins import NONE
from dumpview.pti.analysis.select import Chosen
from dumpview.pti.formats import schemas
from dumpview.pti.formats.process import Process, Table

_OPERATIONS = {
    schemas.MEMORY: ("memoryOperationType", ("allocate", "release")),
    schemas.MEMCPY: (
        "copyKind",
        ("copy", "copy host to host", "copy host to device", "copy device to host", "copy device to device"),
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
    open_ = ~instant & (ends == NONE)
    end = np.where(instant | open_, table["timestamp"], table["timestamp"][ends])
    opening = table["flag"] & schemas.RANGE_END == 0
    orphan = ~opening & ~np.isin(np.arange(len(ends)), ends[opening])
    more = {"start": table["timestamp"], "end": end, "instant": instant, "open": open_}
    return {**table, **joins.marker_texts(table), **more}, opening, orphan


def _chosen_tables(process: Process, chosen: Chosen) -> dict[int, Table]:
    markers, opening, orphan = _markers(process.tables[schemas.MARKER])
    if orphans := int(np.count_nonzero(orphan & chosen[schemas.MARKER])):
        process.tell("warning", f"left out, as they began before the recording: {counted(orphans, 'marker range')}")
    tables = {kind: take(table, chosen[kind]) for kind, table in process.tables.items() if kind != schemas.EXTERNAL}
    tables[schemas.MARKER] = take(markers, chosen[schemas.MARKER] & opening)
    for kind, other, repeats in (
        (schemas.NODE_API, schemas.API, joins.repeats_a_call),
        (schemas.HCCL, schemas.COMMUNICATION, joins.repeats_a_collective),
    ):
        if len(tables[kind]["at"]):
            tables[kind] = take(tables[kind], ~repeats(tables[kind], tables[other]))
    return tables


def spans_of(process: Process, chosen: Chosen) -> Iterator[Spans]:
    for kind, table in _chosen_tables(process, chosen).items():
        table.update(start=table["start"].view(np.int64), end=table["end"].view(np.int64))
        if not (timed := (table["start"] > 0) & (table["end"] >= table["start"])).all():
            left_out = counted(int(np.count_nonzero(~timed)), f"{schemas.KINDS[kind].name} record")
            process.tell("warning", f"left out, as their times are unknown or run backwards: {left_out}")
            table = take(table, timed)
        texts = process.texts
        if kind in (schemas.KERNEL, schemas.COMMUNICATION):
            table.update(
                {f"launch_{key}": column for key, column in joins.launches(process, table["correlationId"]).items()}
            )
        elif kind == schemas.MEMSET:
            table["name"], texts = np.zeros(len(table["at"]), np.int64), ["set"]
        elif kind in _OPERATIONS:
            field, names = _OPERATIONS[kind]
            table["name"], texts = (
                ints(table[field].clip(max=len(names))),
                [*names, "copy" if kind == schemas.MEMCPY else "other"],
            )
        if len(table["at"]):
            yield Spans(process, kind, table, texts)
