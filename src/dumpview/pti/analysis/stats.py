"""Time by kernel, call, collective, marker range and external id. The keys are those of `pti stats -f json`."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from dumpview.columns import group_rows, members
from dumpview.dtypes import Array
from dumpview.pti.analysis.joins import CALL_KINDS, NONE, first_with, take
from dumpview.pti.analysis.spans import Spans
from dumpview.pti.formats import schemas
from dumpview.pti.formats.process import Process, Table
from dumpview.pti.formats.schemas import EXTERNAL_KINDS, KINDS

Row = dict[str, Any]
# By kind: its section, and the texts besides the name that tell its rows apart.
_SECTIONS: dict[int, tuple[str, tuple[str, ...]]] = {
    schemas.KERNEL: ("kernels", ("type",)),
    **dict.fromkeys(CALL_KINDS, ("apis", ())),
    **dict.fromkeys((schemas.COMMUNICATION, schemas.HCCL), ("collectives", ("commName",))),
    schemas.MARKER: ("ranges", ("domain",)),
    **dict.fromkeys((schemas.MEMORY, schemas.MEMSET, schemas.MEMCPY), ("memory", ())),
}


def _figures(ns: Array) -> Row:
    us = ns / 1000
    figures = (
        [round(float(figure), 3) for figure in (us.sum(), us.mean(), us.min(), us.max())] if len(us) else [None] * 4
    )
    return {"count": len(us), **dict(zip(("total_us", "mean_us", "min_us", "max_us"), figures, strict=True))}


def _measures(table: Table) -> Table:
    found: Table = {
        "length": table["end"] - table["start"],
        **{name: table[name] for name in ("open", "bytes") if name in table},
    }
    if "launch_at" in table:
        found["launched"] = (table["launch_start"] > 0) & (table["launch_end"] > 0)
        found.update({side: table["start"] - table[f"launch_{side}"] for side in ("start", "end")})
    return found


def _delays(measures: Table) -> Row:
    return {f"delay_from_{side}": _figures(measures[side][measures["launched"]]) for side in ("start", "end")}


def _row(measures: Table) -> Row:
    if "open" in measures:
        return {**_figures(measures["length"][~measures["open"]]), "open": int(measures["open"].sum())}
    more = {"bytes": sum(measures["bytes"].tolist())} if "bytes" in measures else {}
    return {**_figures(measures["length"]), **more, **(_delays(measures) if "launched" in measures else {})}


def _joined(parts: list[Table]) -> Table:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _groups(spans: Spans) -> Iterator[tuple[Row, Table]]:
    table, fields = spans.table, ("name", *_SECTIONS[spans.kind][1])
    table = take(table, ~table["instant"]) if spans.kind == schemas.MARKER else table
    measures, side = _measures(table), table["sourceKind" if spans.kind == schemas.MARKER else "kind"]
    for rows in members(group_rows(side, *(table[name] for name in fields))[1]):
        key = {name: spans.texts[table[name][rows[0]]] for name in fields}
        key.update({"side": "device" if side[rows[0]] else "host"} if spans.kind == schemas.MARKER else {})
        yield {**key, "kind_name": KINDS[spans.kind].name}, take(measures, rows)


def _external(process: Process, own: dict[int, Table]) -> Iterator[Row]:
    """A record has at most one id of each kind: the innermost."""
    links = process.tables[schemas.EXTERNAL]
    for kind in np.unique(links["externalKind"]).tolist():
        some = take(links, links["externalKind"] == kind)
        ids, number = np.unique(some["externalId"], return_inverse=True)
        columns: dict[str, Array] = {}
        first, last = np.full(len(ids), np.iinfo(np.int64).max), np.zeros(len(ids), np.int64)
        for code, noun in ((schemas.KERNEL, "kernel"), (schemas.COMMUNICATION, "collective")):
            table = own.get(code) or dict.fromkeys(("correlationId", "start", "end"), np.empty(0, np.int64))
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
    groups: dict[str, dict[Any, list[Table]]] = {section: defaultdict(list) for section, _ in _SECTIONS.values()}
    by_process: dict[Process, dict[int, Table]] = defaultdict(dict)
    for spans in every:
        by_process[spans.process][spans.kind] = spans.table
        for key, measures in _groups(spans):
            groups[_SECTIONS[spans.kind][0]][tuple(key.items())].append(measures)
    found: Row = {
        section: sorted(
            ({**dict(key), **_row(_joined(parts))} for key, parts in own.items()),
            key=lambda row: -(row["total_us"] or 0),
        )
        for section, own in groups.items()
    }
    launched = [_measures(spans.table) for spans in every if "launch_at" in spans.table]
    found["launches"] = None
    if launched:
        measures = _joined(launched)
        found["launches"] = {**_delays(measures), "unmatched": int(np.count_nonzero(~measures["launched"]))}
    found["external"] = [row for process, own in by_process.items() for row in _external(process, own)]
    return found
