"""The selected records as stretches of time, each thing once. `stats` and `timeline` start from here."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dumpview.model.columns import ints, take
from dumpview.model.dtypes import Array
from dumpview.model.joins import NO_ROW, pieces
from dumpview.model.names import counted
from dumpview.pti.analysis import joins
from dumpview.pti.analysis.calls import LOST, Calls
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
    """A block of one kind in one process. `name` is a number in `texts`, and `start` and `end` are signed.

    Kernels and collectives add `launch_at`, `launch_start` and `launch_end`; markers `instant` and `open`;
    callbacks `open`.
    """

    process: Process
    kind: int
    table: Table
    texts: list[str]


def _leave_out(process: Process, rows: Array, noun: str, reason: str) -> None:
    if count := int(np.count_nonzero(rows)):
        process.report("warning", f"left out, as {reason}: {counted(count, noun)}")


def _marker_ranges(process: Process, mask: Array) -> tuple[Table, Array]:
    """The markers with each range's end, and which of them are selected starts or instants."""
    table = process.tables[schemas.MARKER]
    texts, ends, instant = joins.marker_texts(table), joins.marker_ends(table), table["flag"] & schemas.INSTANT > 0
    is_start = table["flag"] & schemas.RANGE_END == 0
    orphan = ~is_start
    orphan[ends[is_start & (ends != NO_ROW)]] = False
    _leave_out(process, orphan & mask, "marker range", "they began before the recording")
    never_ended = ~instant & (ends == NO_ROW)
    end = table["timestamp"][ends]
    np.copyto(end, table["timestamp"], where=instant | never_ended)
    more = {"start": table["timestamp"], "end": end, "instant": instant, "open": never_ended}
    return {**table, **texts, **more}, mask & is_start


def _whole_calls(process: Process, mask: Array, calls: Calls) -> tuple[Table, Array]:
    """The callbacks with each call's end, and which of them are selected enters."""
    table = process.tables[schemas.CALLBACK]
    enters, unpaired, lost = table["callbackSite"] == schemas.ENTER, calls.partners == NO_ROW, calls.partners == LOST
    _leave_out(process, mask & ~enters & unpaired, "call", "their enters are not in the recording")
    _leave_out(process, mask & lost, "call", "they returned but their exits are not in the recording")
    end = table["timestamp"].take(calls.partners, mode="clip")
    end[unpaired] = np.maximum(table["timestamp"][unpaired], np.uint64(min(process.alive, np.iinfo(np.int64).max)))
    return {**table, "start": table["timestamp"], "end": end, "open": unpaired}, mask & enters & ~lost


def _each_thing_once(process: Process, kind: int, masks: Masks, calls: Calls) -> tuple[Table, Array]:
    table, mask = process.tables[kind], masks[kind]
    if kind == schemas.MARKER:
        return _marker_ranges(process, mask)
    if kind == schemas.CALLBACK:
        return _whole_calls(process, mask, calls)
    if kind == schemas.NODE_API:
        return table, mask & ~joins.repeats_a_call(table, process.tables[schemas.API], masks[schemas.API])
    if kind == schemas.HCCL:
        other = schemas.COMMUNICATION
        return table, mask & ~joins.repeats_a_collective(table, process.tables[other], masks[other])
    return table, mask


def _named(process: Process, kind: int, table: Table) -> Spans:
    if kind == schemas.MEMSET:
        return Spans(process, kind, {**table, "name": np.zeros(len(table["at"]), np.int64)}, ["set"])
    if kind in _OPERATIONS:
        field, texts = _OPERATIONS[kind]
        return Spans(process, kind, {**table, "name": ints(table[field].clip(max=len(texts) - 1))}, texts)
    return Spans(process, kind, table, process.texts)


def spans_of(process: Process, masks: Masks, calls: Calls) -> Iterator[Spans]:
    launches = joins.Launches(process)
    for kind in process.tables:
        if kind == schemas.EXTERNAL or not masks[kind].any():
            continue
        table, mask = _each_thing_once(process, kind, masks, calls)
        table = {**table, "start": table["start"].view(np.int64), "end": table["end"].view(np.int64)}
        timed = (table["start"] > 0) & (table["end"] >= table["start"])
        noun = f"{schemas.ALL_KINDS[kind].name} record"
        _leave_out(process, mask & ~timed, noun, "their times are unknown or run backwards")
        for block in pieces(len(mask)):
            if not (kept := mask[block] & timed[block]).any():
                continue
            some = take(table, block) if kept.all() else take(table, block.start + np.flatnonzero(kept))
            if kind in (schemas.KERNEL, schemas.COMMUNICATION):
                some.update({f"launch_{key}": column for key, column in launches.of(some["correlationId"]).items()})
            yield _named(process, kind, some)
