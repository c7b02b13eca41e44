"""`pti parse`: every record, in the order of its buffers."""

import heapq
import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from dumpview.output import json_out
from dumpview.output.tables import Cell, Column, duration, print_table
from dumpview.output.terminal import Terminal
from dumpview.pti.analysis.joins import marker_texts
from dumpview.pti.analysis.select import Chosen
from dumpview.pti.formats import schemas
from dumpview.pti.formats.process import NULL, Notice, Process
from dumpview.pti.formats.schemas import KINDS, NO_ID, POINTERS

Record = dict[str, Any]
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


def _of_kind(process: Process, kind: int, mask: Any, fill_markers: bool) -> Iterator[tuple[int, int, Record]]:
    table, (kind_name, layout), rows = process.tables[kind], KINDS[kind], np.flatnonzero(mask)
    table = {**table, **marker_texts(table)} if fill_markers and kind == schemas.MARKER else table
    names, pointers = layout.names[1:], [name for name in layout.names if name in POINTERS]
    on_device = [schemas.DEVICE_MARKER_FIELDS.get(name, name) for name in names]
    for top in range(0, len(rows), _CHUNK):
        for at, *values in zip(
            *(table[name][rows[top : top + _CHUNK]].tolist() for name in ("at", *names)), strict=True
        ):
            buffer = process.buffer_at(at)
            record = {
                "source": buffer.source,
                "buffer": buffer.name,
                "offset": at - buffer.at,
                "kind": kind,
                "kind_name": kind_name,
            }
            record.update(zip(on_device if kind == schemas.MARKER and values[1] == 1 else names, values, strict=True))
            for name in pointers:
                _resolve(process, record, name)
            if kind == schemas.HCCL:
                record["bandWidth"] = json_out.number(record["bandWidth"])
            yield at, 1, record


def _resolve(process: Process, record: Record, name: str) -> None:
    number = record[name]
    record[name] = None if number == NULL or number in process.unresolved else process.texts[number]
    if number in process.unresolved:
        record.setdefault("pointers", {})[name] = process.texts[number]


def _notice(notice: Notice) -> Record:
    place = {"source": notice.source, "buffer": notice.buffer, "offset": notice.offset}
    return {**place, "kind": None, "kind_name": None, "type": notice.type, "message": notice.message}


def records(selected: Iterable[tuple[Process, Chosen]], for_people: bool) -> Iterator[Record]:
    """For people, a marker's end bears its start's name, and the notices go to standard error alone."""
    for process, chosen in selected:
        kinds = [_of_kind(process, kind, mask, for_people) for kind, mask in chosen.items()]
        notices = [(n.at, 0, _notice(n)) for n in process.notices if not for_people]
        merged = heapq.merge(sorted(notices, key=lambda entry: entry[0]), *kinds, key=lambda entry: entry[:2])
        yield from (record for *_, record in merged)


def _fields(record: Record, left_out: Iterable[str] = _NOT_IN_TEXT) -> str:
    addresses = record.get("pointers", {})
    return " ".join(
        f"{name}={addresses.get(name) or json.dumps(value, ensure_ascii=False) if name in POINTERS else value}"
        for name, value in record.items()
        if name not in left_out
    )


def print_text(terminal: Terminal, found: Iterator[Record], several: bool) -> None:
    lines = (
        f"{record['source'] + ': ' if several else ''}{record['kind_name']} {_fields(record)}\n" for record in found
    )
    terminal.write_text(iter(lambda: "".join(islice(lines, _CHUNK)).encode(), b""))


def _what(record: Record) -> str:
    if "name" not in record:
        return _fields(record, (*_NOT_IN_TEXT, "start", "end", "processId", "deviceId", "streamId", "correlationId"))
    name = record["name"] or record.get("pointers", {}).get("name", "")
    if record["kind"] == schemas.MARKER:
        role = (
            "end of "
            if record["flag"] & schemas.RANGE_END
            else "start of " * bool(record["flag"] & schemas.RANGE_START)
        )
        return f"{role}{name}" + f" ({record['domain']})" * bool(record["domain"])
    return str(name)


def _cells(record: Record, zero: int, several: bool) -> list[Cell]:
    start, end = record.get("start") or record.get("timestamp"), record.get("end")
    places = (("thread", "threadId"), ("NPU", "deviceId"), ("stream", "streamId"))
    return [
        record["source"] if several else "",
        record["kind_name"].removesuffix("_CORRELATION"),
        f"{(start - zero) / 1000:.3f}" if start else "",
        duration((end - start) / 1000) if start and end else "",
        " ".join(f"{word} {record[key]}" for word, key in places if record.get(key, NO_ID) != NO_ID),
        str(record.get("correlationId") or ""),
        _what(record),
    ]


def print_records(terminal: Terminal, found: Iterable[Record], processes: list[Process]) -> None:
    times = (
        table[name]
        for one in processes
        for table in one.tables.values()
        for name in ("start", "timestamp")
        if name in table
    )
    zero = min((int(some[some > 0].min()) for some in times if some.any()), default=0)
    print_table(terminal, _COLUMNS, (_cells(record, zero, len(processes) > 1) for record in found))
