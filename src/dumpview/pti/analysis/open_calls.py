"""Calls that were entered and never left, and what the recording can say of them."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from dumpview.model.joins import NO_ROW
from dumpview.pti.analysis.calls import Calls, Entered
from dumpview.pti.formats import schemas
from dumpview.pti.formats.process import Process

Row = dict[str, Any]
STANDING, AT_END, UNKNOWN, RECENT = STATES = ("standing", "at_end", "unknown", "recent")  # the most telling first
_MANY_FLUSHES = 3
_MOST_AROUND = 8
_POINT_TO_POINT = (10, 11, 12)  # the ids of HcclSend, HcclRecv and HcclBatchSendRecv, in which not all ranks take part


def _function_name(process: Process, row: int) -> str:
    table = process.tables[schemas.CALLBACK]
    return process.texts[table["name"][row]] or f"{process.texts[table['domain'][row]]} call {table['cbid'][row]}"


def _times_entered(process: Process, name: str, rows: slice) -> int:
    table, is_named = process.tables[schemas.CALLBACK], np.array([text == name for text in process.texts])
    return int(np.count_nonzero(is_named[table["name"][rows]] & (table["callbackSite"][rows] == schemas.ENTER)))


def _state(process: Process, row: int, stood_long: bool) -> str:
    if process.rest_is_lost or _precedes_a_gap(process, row):
        return UNKNOWN
    if process.ended:
        return AT_END
    return STANDING if stood_long else RECENT


def _precedes_a_gap(process: Process, row: int) -> bool:
    return bool(process.tables[schemas.CALLBACK]["at"].item(row) < process.callbacks_lost_at)


def _open_call(process: Process, stack: list[Entered], known_until: int) -> Row:
    """A thread is where its innermost call is that has stood for long, or else where its innermost call is."""
    table = process.tables[schemas.CALLBACK]
    stood = [max(known_until - table["timestamp"].item(entered.row), 0) for entered in stack]
    long_ones = [depth for depth, ns in enumerate(stood) if ns >= _MANY_FLUSHES * process.flush_ns]
    depth = max(long_ones, default=len(stack) - 1)
    row, _, before = stack[depth]
    name, domain = _function_name(process, row), process.texts[table["domain"][row]]
    is_collective = domain == "hccl" and table["cbid"][row] not in _POINT_TO_POINT
    follows_an_exit = before != NO_ROW and table["callbackSite"][before] == schemas.EXIT
    return {
        "source": process.source,
        "processId": process.pid,
        "threadId": table["threadId"].item(row),
        "name": name,
        "domain": domain,
        "state": _state(process, row, stood_long=bool(long_ones)),
        "timestamp": table["timestamp"].item(row),
        "stood_us": None if _precedes_a_gap(process, row) else stood[depth] / 1000,
        "outer_calls": [_function_name(process, outer.row) for outer in stack[:depth][-_MOST_AROUND:]],
        "inner_calls": [_function_name(process, inner.row) for inner in stack[depth + 1 :][:_MOST_AROUND]],
        "previous_call": _function_name(process, before) if follows_an_exit else None,
        "collective_number": _times_entered(process, name, slice(row + 1)) if is_collective else None,
    }


def _of_process(process: Process, calls: Calls) -> Iterator[Row]:
    times, known_until = process.tables[schemas.CALLBACK]["timestamp"], process.alive
    if process.ended:  # until then, one thread's records can be ahead of another's in the file
        known_until = max(known_until, int(times.max(initial=0)))
    for thread_id, stack in sorted(calls.stacks.items()):
        if stack:
            yield _open_call(process, stack, max(known_until, times.item(calls.last_rows[thread_id])))


def open_calls(calls_by_process: Mapping[Process, Calls]) -> list[Row]:
    """A row for each thread that is in a call."""
    rows = (row for process, calls in calls_by_process.items() for row in _of_process(process, calls))
    return sorted(rows, key=lambda row: STATES.index(row["state"]))


def _open_names(process: Process, calls: Calls) -> list[str]:
    names = (_function_name(process, entered.row) for stack in calls.stacks.values() for entered in stack)
    return list(dict.fromkeys(names))


def not_in_collective(calls_by_process: Mapping[Process, Calls], rows: list[Row]) -> Iterator[Row]:
    """For each collective in which a process stands, the recordings that do not have it open."""
    waiting = (row for row in rows if row["collective_number"] is not None and row["state"] in (STANDING, AT_END))
    for name in dict.fromkeys(row["name"] for row in waiting):
        for process, calls in calls_by_process.items():
            if process.pid is None or name in (open_names := _open_names(process, calls)):
                continue
            times = process.tables[schemas.CALLBACK]["timestamp"]
            last_row = max(calls.last_rows.values(), key=times.item, default=None)
            yield {
                "name": name,
                "source": process.source,
                "processId": process.pid,
                "ended": process.ended,
                "times_entered": _times_entered(process, name, slice(None)),
                "open_calls": open_names[:_MOST_AROUND],
                "last_call": None if last_row is None else _function_name(process, last_row),
            }
