"""`pti parse`: every record, in the order of its buffers."""

import heapq
import json
from collections.abc import Iterable, Iterator
from itertools import islice
from operator import itemgetter
from typing import Any

import numpy as np

from dumpview.model.dtypes import Array
from dumpview.output import json_out
from dumpview.output.quantities import duration
from dumpview.output.tables import Cell, Column, print_table
from dumpview.output.terminal import Terminal
from dumpview.pti.analysis.activity import Activity
from dumpview.pti.analysis.joins import marker_texts
from dumpview.pti.formats import schemas
from dumpview.pti.formats.process import NULL, Notice, Process, Table
from dumpview.pti.formats.schemas import ALL_KINDS, NO_ID, POINTERS

Record = dict[str, Any]
_Entry = tuple[int, Record]  # with its place in the process's data; a plain pair, as there are millions
_place_of = itemgetter(0)
_CHUNK = 4096
_NOT_IN_TEXT = ("source", "buffer", "offset", "kind", "kind_name", "pointers")
_COLUMNS = (
    Column("source", least=10, spare=3, optional=True),
    Column("kind"),
    Column("at us", right=True),
    Column("took", right=True),
    Column("where", spare=1),
    Column("id", right=True, spare=2),
    Column("what", least=20),
)


def _rows(table: Table, names: Iterable[str], mask: Array) -> Iterator[tuple[Any, ...]]:
    rows = np.flatnonzero(mask)
    for first in range(0, len(rows), _CHUNK):
        yield from zip(*(table[name][rows[first : first + _CHUNK]].tolist() for name in names), strict=True)


def _entries_of_kind(process: Process, kind: int, mask: Array, *, name_marker_ends: bool) -> Iterator[_Entry]:
    table, (kind_name, layout), is_marker = process.tables[kind], ALL_KINDS[kind], kind == schemas.MARKER
    if is_marker and name_marker_ends:
        table = {**table, **marker_texts(table)}
    names = [name for name in layout.names if name != "kind"]
    pointers = [name for name in names if name in POINTERS]
    device_names = [schemas.DEVICE_MARKER_FIELDS.get(name, name) for name in names]
    side = names.index("sourceKind") if is_marker else None
    for at, *values in _rows(table, ["at", *names], mask):
        buffer = process.buffer_at(at)
        record = {
            "source": buffer.source,
            "buffer": buffer.name,
            "offset": at - buffer.at,
            "kind": kind,
            "kind_name": kind_name,
        }
        on_device = side is not None and values[side] == schemas.DEVICE
        record.update(zip(device_names if on_device else names, values, strict=True))
        for name in pointers:
            _resolve(process, record, name)
        if kind == schemas.HCCL:
            record["bandWidth"] = json_out.number(record["bandWidth"])
        yield at, record


def _resolve(process: Process, record: Record, name: str) -> None:
    number = record[name]
    record[name] = None if number == NULL or number in process.unresolved else process.texts[number]
    if number in process.unresolved:
        record.setdefault("pointers", {})[name] = process.texts[number]


def _notice(notice: Notice) -> Record:
    place = {"source": notice.source, "buffer": notice.buffer, "offset": notice.offset}
    return {**place, "kind": None, "kind_name": None, "type": notice.type, "message": notice.message}


def _records(activity: Activity, *, for_people: bool) -> Iterator[Record]:
    """For people, a marker's end bears its start's name, and the notices go to standard error alone."""
    for process, masks in activity.selected:
        kinds = [_entries_of_kind(process, kind, mask, name_marker_ends=for_people) for kind, mask in masks.items()]
        notices = [] if for_people else [(notice.at, _notice(notice)) for notice in process.notices]
        # The merge is stable, so a notice comes before a record at the same place.
        for _, record in heapq.merge(sorted(notices, key=_place_of), *kinds, key=_place_of):
            yield record


def _fields(record: Record, left_out: Iterable[str] = _NOT_IN_TEXT) -> str:
    addresses = record.get("pointers", {})
    return " ".join(
        f"{name}={addresses.get(name) or json.dumps(value, ensure_ascii=False) if name in POINTERS else value}"
        for name, value in record.items()
        if name not in left_out
    )


def _print_text(terminal: Terminal, records: Iterator[Record], with_source: bool) -> None:
    lines = (
        f"{record['source'] + ': ' if with_source else ''}{record['kind_name']} {_fields(record)}\n"
        for record in records
    )
    terminal.write_text(iter(lambda: "".join(islice(lines, _CHUNK)).encode(), b""))


def _description(record: Record) -> str:
    if "name" not in record:
        return _fields(record, (*_NOT_IN_TEXT, "start", "end", "processId", "deviceId", "streamId", "correlationId"))
    name = record["name"] or record.get("pointers", {}).get("name", "")
    if record["kind"] == schemas.CALLBACK:
        return f"{'enter' if record['callbackSite'] == schemas.ENTER else 'exit'} {name}"
    if record["kind"] != schemas.MARKER:
        return str(name)
    text = f"{name} ({record['domain']})" if record["domain"] else str(name)
    if record["flag"] & schemas.RANGE_END:
        return f"end of {text}"
    return f"start of {text}" if record["flag"] & schemas.RANGE_START else text


def _cells(record: Record, first_time: int, with_source: bool) -> list[Cell]:
    start, end = record.get("start") or record.get("timestamp"), record.get("end")
    places = (("thread", "threadId"), ("NPU", "deviceId"), ("stream", "streamId"))
    return [
        record["source"] if with_source else "",
        record["kind_name"].removesuffix("_CORRELATION"),
        f"{(start - first_time) / 1000:.3f}" if start else "",
        duration((end - start) / 1000) if start and end else "",
        " ".join(f"{word} {record[key]}" for word, key in places if record.get(key, NO_ID) != NO_ID),
        str(record.get("correlationId") or ""),
        _description(record),
    ]


def _print_table(terminal: Terminal, records: Iterable[Record], processes: list[Process]) -> None:
    times = (
        table[name]
        for one in processes
        for table in one.tables.values()
        for name in ("start", "timestamp")
        if name in table
    )
    first_time = min((int(some[some > 0].min()) for some in times if some.any()), default=0)
    print_table(terminal, _COLUMNS, (_cells(record, first_time, len(processes) > 1) for record in records))


def print_records(terminal: Terminal, activity: Activity, output_format: str) -> None:
    records = _records(activity, for_people=output_format in ("text", "table"))
    if output_format == "text":
        _print_text(terminal, records, with_source=len(activity.processes) > 1)
    elif output_format == "table":
        _print_table(terminal, records, activity.processes)
    else:
        json_out.write(terminal, json_out.document(records) if output_format == "json" else json_out.lines(records))
