"""`pti parse`: every record, in the order of its buffers. There are millions, so they are worked on as columns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise, repeat
from typing import NamedTuple

import numpy as np
import orjson

from dumpview.model.columns import group_rows, ints, rows_by_group, stable_order, take
from dumpview.model.dtypes import Array
from dumpview.output import json_out
from dumpview.output.quantities import duration
from dumpview.output.tables import Column, print_pages
from dumpview.output.terminal import Terminal
from dumpview.pti.analysis.activity import Activity
from dumpview.pti.analysis.joins import marker_texts
from dumpview.pti.analysis.select import Masks
from dumpview.pti.formats import schemas
from dumpview.pti.formats.process import NULL, Process, Table
from dumpview.pti.formats.schemas import ALL_KINDS, NO_ID, POINTERS

PAGE_BYTES = 1 << 18  # of the records that are worked on at once
_LINES_AT_ONCE = 1024
_LINES_TO_AN_ITEM = 16
_PLACES = {"threadId": "thread", "deviceId": "NPU", "streamId": "stream"}
_NOT_IN_DESCRIPTION = ("start", "end", "processId", "correlationId", *_PLACES)
_COLUMNS = (
    Column("source", least=10, spare=3, optional=True),
    Column("kind"),
    Column("at us", right=True),
    Column("took", right=True),
    Column("where", spare=1),
    Column("id", right=True, spare=2),
    Column("what", least=20),
)


class _Records(NamedTuple):
    """Records of one kind that are printed with the same keys."""

    kind: int
    at: Array
    fields: Table
    unresolved: list[str]  # the fields whose texts are only addresses


class _Listing:
    """The selected records of one process, in each of the formats."""

    def __init__(self, process: Process, masks: Masks, *, for_people: bool, with_source: bool) -> None:
        """For people, a marker's end bears its start's name."""
        self._process, self._masks, self._with_source = process, masks, with_source
        self._tables = {kind: table for kind, table in process.tables.items() if masks[kind].any()}
        if for_people and (markers := self._tables.get(schemas.MARKER)):
            self._tables[schemas.MARKER] = {**markers, **marker_texts(markers)}
        self._buffer_starts = ints([buffer.at for buffer in process.buffers])
        self._sources = _objects(buffer.source for buffer in process.buffers)
        self._quoted_sources = _objects(map(_json, self._sources))
        self._quoted_buffers = _objects(_json(buffer.name) for buffer in process.buffers)
        self._texts = _objects(process.texts)
        self._quoted_texts = _objects(map(_json, [None, *process.texts[NULL + 1 :]]))
        self._is_unresolved = np.isin(np.arange(len(self._texts)), list(process.unresolved))

    def _pages(self, columns_of: Callable[[_Records], Sequence[Iterable[str]]]) -> Iterator[list[list[str]]]:
        """Return the columns that `columns_of` makes, a page at a time, with their rows in the order of the buffers."""
        cuts = np.arange(0, self._process.size + PAGE_BYTES, PAGE_BYTES)
        bounds = (pairwise(table["at"].searchsorted(cuts).tolist()) for table in self._tables.values())
        for spans in zip(*bounds, strict=True):
            page = [some for kind, span in zip(self._tables, spans, strict=True) for some in self._records(kind, *span)]
            if page:
                order = stable_order(np.concatenate([ints(some.at) for some in page]))
                columns = zip(*map(columns_of, page), strict=True)
                yield [_objects(chain(*parts))[order].tolist() for parts in columns]

    def _records(self, kind: int, start: int, stop: int) -> Iterator[_Records]:
        table = take(self._tables[kind], start + np.flatnonzero(self._masks[kind][start:stop]))
        at = table.pop("at")
        unresolved = {name: self._is_unresolved[table[name]] for name in table if name in POINTERS}
        on_device = table["sourceKind"] == schemas.DEVICE if kind == schemas.MARKER else np.zeros(len(at), bool)
        for rows in rows_by_group(group_rows(on_device, *unresolved.values())[1]):
            renamed = schemas.DEVICE_MARKER_FIELDS if on_device[rows[0]] else {}
            fields = {renamed.get(name, name): column[rows] for name, column in table.items()}
            yield _Records(kind, at[rows], fields, [name for name, mask in unresolved.items() if mask[rows[0]]])

    def _buffers(self, records: _Records) -> Array:
        return self._buffer_starts.searchsorted(records.at, "right") - 1

    def _values(self, records: _Records, *, as_json: bool) -> dict[str, Iterable[object]]:
        """Return each field's values, ready for `%s`."""
        values: dict[str, Iterable[object]] = {}
        for name, column in records.fields.items():
            if name in records.unresolved:
                values[name] = ["null"] * len(column) if as_json else self._texts[column]
            elif name in POINTERS:
                values[name] = self._quoted_texts[column].tolist()
            elif column.dtype.kind == "f":
                values[name] = map(_json if as_json else str, map(json_out.number, column.tolist()))
            else:
                values[name] = column.tolist()
        return values

    def _json_lines(self, records: _Records) -> list[Iterable[str]]:
        buffers, values = self._buffers(records), self._values(records, as_json=True)
        offsets = ints(records.at) - self._buffer_starts[buffers]
        columns = [self._quoted_sources[buffers], self._quoted_buffers[buffers], offsets.tolist(), *values.values()]
        kind = f'"kind":{records.kind},"kind_name":"{ALL_KINDS[records.kind].name}"'
        members = ['"source":%s,"buffer":%s,"offset":%s', kind, *(f'"{name}":%s' for name in values)]
        if records.unresolved:
            members.append('"pointers":{' + ",".join(f'"{name}":%s' for name in records.unresolved) + "}")
            columns += [self._quoted_texts[records.fields[name]] for name in records.unresolved]
        return [_filled("{" + ",".join(members) + "}", columns)]

    def json_lines(self) -> Iterator[str]:
        """A notice stands among the records, before any at the same place."""
        records = chain.from_iterable(lines for (lines,) in self._pages(self._json_lines))
        notices = sorted(self._process.notices, key=lambda notice: notice.at)
        places = ints([notice.at for notice in notices])
        records_before = np.zeros(len(notices), np.int64)
        for kind, table in self._tables.items():
            records_before += table["at"][self._masks[kind]].searchsorted(places)
        for notice, count in zip(notices, np.diff(records_before, prepend=0).tolist(), strict=True):
            yield from islice(records, count)
            place = {"source": notice.source, "buffer": notice.buffer, "offset": notice.offset}
            yield _json({**place, "kind": None, "kind_name": None, "type": notice.type, "message": notice.message})
        yield from records

    def _assignments(self, records: _Records, lead: str = "", left_out: Iterable[str] = ()) -> Iterator[str]:
        """Return `name=value` for the fields of each record."""
        values = {name: own for name, own in self._values(records, as_json=False).items() if name not in left_out}
        return _filled(lead + " ".join(f"{name}=%s" for name in values), values.values())

    def _text_lines(self, records: _Records) -> list[Iterable[str]]:
        lines = self._assignments(records, lead=f"{ALL_KINDS[records.kind].name} ")
        return [_filled("%s: %s", [self._sources[self._buffers(records)], lines]) if self._with_source else lines]

    def text_lines(self) -> Iterator[str]:
        return chain.from_iterable(lines for (lines,) in self._pages(self._text_lines))

    def _descriptions(self, records: _Records) -> Iterable[str]:
        fields = records.fields
        if "name" not in fields:
            return self._assignments(records, left_out=_NOT_IN_DESCRIPTION)
        names = self._texts[fields["name"]]
        if records.kind == schemas.CALLBACK:
            return _filled("%s %s", [_objects(schemas.SITES)[fields["callbackSite"]], names])
        if records.kind == schemas.MARKER:
            domains = repeat("") if "domain" in records.unresolved else self._texts[fields["domain"]]
            return map(_marker_description, names, domains, fields["flag"].tolist())
        return names.tolist()

    def _cells(self, records: _Records, first_time: int) -> list[Iterable[str]]:
        fields, count = records.fields, len(records.at)
        absent = np.zeros(count, np.uint64)
        start: Array = fields.get("start" if "start" in fields else "timestamp", absent)
        end: Array = fields.get("end", absent)
        since_first = np.where(start > 0, (start - np.uint64(first_time)) / 1000, -1)
        is_timed = (start > 0) & (end > 0)
        ns = np.where(end < start, -1.0 * (start - end), end - start) * is_timed
        places = [fields.get(name, absent + NO_ID) for name in _PLACES]
        return [
            self._sources[self._buffers(records)] if self._with_source else [""] * count,
            [ALL_KINDS[records.kind].name.removesuffix("_CORRELATION")] * count,
            [f"{us:.3f}" if us >= 0 else "" for us in since_first.tolist()],
            _once_for_each(_took, is_timed, ns),
            _once_for_each(_where, *places),
            [str(number) if number else "" for number in fields.get("correlationId", absent).tolist()],
            self._descriptions(records),
        ]

    def table_pages(self, first_time: int) -> Iterator[list[list[str]]]:
        return self._pages(lambda records: self._cells(records, first_time))


def _objects(items: Iterable[str]) -> Array:
    return np.fromiter(items, object)


def _json(value: object) -> str:
    return json_out.dumps(value).decode()


def _filled(template: str, columns: Iterable[Iterable[object]]) -> Iterator[str]:
    return map(template.__mod__, zip(*columns, strict=True))


def _blocks(lines: Iterator[str]) -> Iterator[bytes]:
    return iter(lambda: "\n".join([*islice(lines, _LINES_AT_ONCE), ""]).encode(), b"")


def _once_for_each(text_of: Callable[..., str], *columns: Array) -> list[str]:
    """Return `text_of` each row, which is called only once for rows that are equal."""
    firsts, group = group_rows(*columns)
    return _objects(map(text_of, *(column[firsts].tolist() for column in columns)))[group].tolist()


def _took(is_known: bool, ns: float) -> str:
    return duration(ns / 1000) if is_known else ""


def _where(*ids: int) -> str:
    return " ".join(f"{word} {number}" for word, number in zip(_PLACES.values(), ids, strict=True) if number != NO_ID)


def _marker_description(name: str, domain: str, flag: int) -> str:
    text = f"{name} ({domain})" if domain else name
    if flag & schemas.RANGE_END:
        return f"end of {text}"
    return f"start of {text}" if flag & schemas.RANGE_START else text


def print_records(terminal: Terminal, activity: Activity, output_format: str) -> None:
    for_people, with_source = output_format in ("text", "table"), len(activity.processes) > 1
    listings = (_Listing(*one, for_people=for_people, with_source=with_source) for one in activity.masks.items())
    if output_format == "text":
        terminal.write_text(_blocks(chain.from_iterable(map(_Listing.text_lines, listings))))
    elif output_format == "table":
        times = (times for process in activity.processes for times in process.columns("start", "timestamp"))
        first_time = min((int(some[some > 0].min()) for some in times if some.any()), default=0)
        print_pages(terminal, _COLUMNS, (page for listing in listings for page in listing.table_pages(first_time)))
    else:
        lines = chain.from_iterable(map(_Listing.json_lines, listings))
        # The array is written an item to a line, so several lines can pass for one item, which is quicker.
        items = iter(lambda: ",\n".join(islice(lines, _LINES_TO_AN_ITEM)), "")
        as_array = json_out.document(map(orjson.Fragment, items))
        json_out.write(terminal, as_array if output_format == "json" else _blocks(lines))
