"""Time by kernel, call, collective, marker range and external id. The keys are those of `pti stats -f json`."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dumpview.model.columns import group_rows, ints, take
from dumpview.model.dtypes import Array
from dumpview.pti.analysis.joins import CALL_KINDS, NONE, first_with
from dumpview.pti.analysis.spans import Spans
from dumpview.pti.formats import schemas
from dumpview.pti.formats.process import Process, Table
from dumpview.pti.formats.schemas import EXTERNAL_KINDS, KINDS

Row = dict[str, Any]
_FIGURES = ("total_us", "mean_us", "min_us", "max_us")
_LAUNCHED = ("kernels", "collectives")


class _Section(NamedTuple):
    name: str
    text_fields: tuple[str, ...]  # those that tell its rows apart


_SECTIONS = {
    schemas.KERNEL: _Section("kernels", ("name", "type")),
    **dict.fromkeys(CALL_KINDS, _Section("apis", ("name",))),
    **dict.fromkeys((schemas.COMMUNICATION, schemas.HCCL), _Section("collectives", ("name", "commName"))),
    schemas.MARKER: _Section("ranges", ("name", "domain")),
    **dict.fromkeys((schemas.MEMORY, schemas.MEMSET, schemas.MEMCPY), _Section("memory", ("name",))),
}


def _figures(group: Array, ns: Array, size: int) -> list[Row]:
    """For each of `size` groups."""
    low, high = np.full(size, np.inf), np.full(size, -np.inf)
    np.minimum.at(low, group, us := ns / 1000)
    np.maximum.at(high, group, us)
    counts, total = np.bincount(group, minlength=size), np.bincount(group, ns, size) / 1000
    figures = np.column_stack([total, total / np.maximum(counts, 1), low, high]).round(3).tolist()
    return [
        {"count": count, **(dict(zip(_FIGURES, some, strict=True)) if count else dict.fromkeys(_FIGURES))}
        for count, some in zip(counts.tolist(), figures, strict=True)
    ]


def _since_launch(table: Table) -> Table:
    start, end = (table.get(f"launch_{side}", np.zeros_like(table["start"])) for side in ("start", "end"))
    return {"launched": (start > 0) & (end > 0), "start": table["start"] - start, "end": table["start"] - end}


def _groups(spans: Spans, table: Table, numbers: dict[Any, int]) -> Array:
    """Each record's row of the result. `numbers` has the rows so far, by the fields that name them."""
    fields, is_marker = _SECTIONS[spans.kind].text_fields, spans.kind == schemas.MARKER
    firsts, group = group_rows(*(table[name] for name in (*fields, "sourceKind") if name in table))
    columns = [[(name, spans.texts[text]) for text in table[name][firsts].tolist()] for name in fields]
    if is_marker:
        columns.append([("side", "device" if side else "host") for side in table["sourceKind"][firsts].tolist()])
    keys = ((*key, ("kind_name", KINDS[spans.kind].name)) for key in zip(*columns, strict=True))
    return ints([numbers.setdefault(key, len(numbers)) for key in keys])[group]


def _measures(spans: Spans, numbers: dict[Any, int]) -> Table:
    table = spans.table
    if spans.kind == schemas.MARKER:
        table = take(table, ~table["instant"])
    found: Table = {name: table[name] for name in ("open", "bytes") if name in table}
    found.update(group=_groups(spans, table, numbers), length=table["end"] - table["start"])
    if _SECTIONS[spans.kind].name in _LAUNCHED:
        found.update(_since_launch(table))
    return found


def _joined(parts: list[Table]) -> Table:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _delays(measures: Table, size: int) -> dict[str, list[Row]]:
    launched = take(measures, measures["launched"])
    return {f"delay_from_{side}": _figures(launched["group"], launched[side], size) for side in ("start", "end")}


def _section_rows(of_section: list[Spans]) -> list[Row]:
    numbers: dict[Any, int] = {}
    measures = _joined([_measures(spans, numbers) for spans in of_section])
    group, size, extra_columns = measures["group"], len(numbers), dict[str, list[Any]]()
    if "launched" in measures:
        extra_columns.update(_delays(measures, size))
    for name in measures.keys() & {"open", "bytes"}:
        extra_columns[name] = list(map(int, np.bincount(group, measures[name], size).tolist()))
    ended = ~measures["open"] if "open" in measures else slice(None)
    rows = zip(numbers, _figures(group[ended], measures["length"][ended], size), *extra_columns.values(), strict=True)
    found = ({**dict(key), **figures, **dict(zip(extra_columns, rest, strict=True))} for key, figures, *rest in rows)
    return sorted(found, key=lambda row: -(row["total_us"] or 0))


def _launches(every: list[Spans]) -> Row | None:
    if not (parts := [_since_launch(spans.table) for spans in every if "launch_at" in spans.table]):
        return None
    measures = _joined(parts)
    delays = _delays({**measures, "group": np.zeros_like(measures["start"])}, 1)
    return {**{key: rows[0] for key, rows in delays.items()}, "unmatched": int((~measures["launched"]).sum())}


def _external(process: Process, tables: dict[int, Table]) -> Iterator[Row]:
    """A record has at most one id of each kind: the innermost."""
    links = process.tables[schemas.EXTERNAL]
    for kind in np.unique(links["externalKind"]).tolist():
        some = take(links, links["externalKind"] == kind)
        ids, number = np.unique(some["externalId"], return_inverse=True)
        columns: dict[str, Array] = {}
        first, last = np.full(len(ids), np.iinfo(np.int64).max), np.zeros(len(ids), np.int64)
        for code, noun in ((schemas.KERNEL, "kernel"), (schemas.COMMUNICATION, "collective")):
            table = tables.get(code) or dict.fromkeys(("correlationId", "start", "end"), np.empty(0, np.int64))
            link = first_with(some["correlationId"], table["correlationId"])
            group, start, end = number[link[link != NONE]], table["start"][link != NONE], table["end"][link != NONE]
            columns[f"{noun}s"] = np.bincount(group, minlength=len(ids))
            columns[f"{noun}_us"] = np.bincount(group, end - start, len(ids)) / 1000
            np.minimum.at(first, group, start)
            np.maximum.at(last, group, end)
        columns.update(span_us=(last - first) / 1000)
        place = {
            "source": process.source,
            "externalKind": kind,
            "external_kind_name": EXTERNAL_KINDS.get(kind, str(kind)),
        }
        for id_, *values in zip(*(column[last > 0].tolist() for column in (ids, *columns.values())), strict=True):
            yield {**place, "externalId": id_, **dict(zip(columns, values, strict=True))}


def statistics(every: list[Spans]) -> Row:
    """Rows of one name join across processes; external ids do not."""
    sections: dict[str, list[Spans]] = {section.name: [] for section in _SECTIONS.values()}
    by_process: dict[Process, dict[int, Table]] = defaultdict(dict)
    for spans in every:
        by_process[spans.process][spans.kind] = spans.table
        sections[_SECTIONS[spans.kind].name].append(spans)
    found: Row = {section: _section_rows(spans) if spans else [] for section, spans in sections.items()}
    found["launches"] = _launches(every)
    found["external"] = [row for process, tables in by_process.items() for row in _external(process, tables)]
    return found
