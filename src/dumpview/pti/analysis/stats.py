"""Time by kernel, call, collective, marker range and external id. The keys are those of `pti stats -f json`."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from dumpview.model.columns import group_rows, ints, take
from dumpview.model.dtypes import Array
from dumpview.pti.analysis import external
from dumpview.pti.analysis.joins import CALL_KINDS
from dumpview.pti.analysis.spans import Spans
from dumpview.pti.formats import schemas
from dumpview.pti.formats.process import Process, Table
from dumpview.pti.formats.schemas import ALL_KINDS

Row = dict[str, Any]
_FIGURES = ("total_us", "mean_us", "min_us", "max_us")
_LAUNCHED = ("kernels", "collectives")
_SUMMED = ("open", "bytes")


class _Section(NamedTuple):
    name: str
    text_fields: tuple[str, ...]  # those that tell its rows apart


_SECTIONS = {
    schemas.KERNEL: _Section("kernels", ("name", "type")),
    **dict.fromkeys(CALL_KINDS, _Section("apis", ("name",))),
    **dict.fromkeys((schemas.COMMUNICATION, schemas.HCCL), _Section("collectives", ("name", "commName"))),
    schemas.MARKER: _Section("ranges", ("name", "domain")),
    **dict.fromkeys((schemas.MEMORY, schemas.MEMSET, schemas.MEMCPY), _Section("memory", ("name",))),
    schemas.CALLBACK: _Section("callbacks", ("name", "domain")),
}


def _padded(column: Array, size: int, value: float = 0) -> Array:
    """With room for `size` groups, and for as many again, so that growing takes linear time."""
    if size <= len(column):
        return column
    return np.append(column, np.full(2 * size - len(column), value, column.dtype))


class _Times:
    """The count, total, least and most of each group's nanoseconds."""

    def __init__(self) -> None:
        self._counts: Array = ints()
        self._total: Array = np.empty(0)
        self._low: Array = np.empty(0)
        self._high: Array = np.empty(0)

    def add(self, group: Array, ns: Array, size: int) -> None:
        self._counts, self._total = _padded(self._counts, size), _padded(self._total, size)
        self._low, self._high = _padded(self._low, size, np.inf), _padded(self._high, size, -np.inf)
        ns = ns.astype(float)
        np.add.at(self._counts, group, 1)
        np.add.at(self._total, group, ns)
        np.minimum.at(self._low, group, ns)
        np.maximum.at(self._high, group, ns)

    def rows(self, size: int) -> list[Row]:
        total, low, high = (column[:size] / 1000 for column in (self._total, self._low, self._high))
        counts = self._counts[:size]
        figures = np.column_stack([total, total / np.maximum(counts, 1), low, high]).round(3).tolist()
        return [
            {"count": count, **(dict(zip(_FIGURES, some, strict=True)) if count else dict.fromkeys(_FIGURES))}
            for count, some in zip(counts.tolist(), figures, strict=True)
        ]


class _Delays:
    """From each end of the launch call to the start on the device."""

    def __init__(self) -> None:
        self.records = self.unmatched = 0
        self._times = {"start": _Times(), "end": _Times()}

    def add(self, group: Array, table: Table, size: int) -> None:
        call = {side: table.get(f"launch_{side}", np.zeros_like(table["start"])) for side in self._times}
        launched = (call["start"] > 0) & (call["end"] > 0)
        self.records += len(launched)
        self.unmatched += int(np.count_nonzero(~launched))
        for side, times in self._times.items():
            times.add(group[launched], (table["start"] - call[side])[launched], size)

    def columns(self, size: int) -> dict[str, list[Row]]:
        return {f"delay_from_{side}": times.rows(size) for side, times in self._times.items()}


def _groups(spans: Spans, table: Table, numbers: dict[Any, int]) -> Array:
    """Each record's row of the result. `numbers` has the rows so far, by the fields that name them."""
    fields, is_marker = _SECTIONS[spans.kind].text_fields, spans.kind == schemas.MARKER
    firsts, group = group_rows(*(table[name] for name in (*fields, "sourceKind") if name in table))
    columns = [[(name, spans.texts[text]) for text in table[name][firsts].tolist()] for name in fields]
    if is_marker:
        columns.append([("side", "device" if side else "host") for side in table["sourceKind"][firsts].tolist()])
    keys = ((*key, ("kind_name", ALL_KINDS[spans.kind].name)) for key in zip(*columns, strict=True))
    return ints([numbers.setdefault(key, len(numbers)) for key in keys])[group]


class _SectionTotals:
    def __init__(self, name: str) -> None:
        self._numbers: dict[Any, int] = {}
        self._times = _Times()
        self._delays = _Delays() if name in _LAUNCHED else None
        self._sums: dict[str, Array] = {}

    def add(self, spans: Spans) -> None:
        table = spans.table
        if spans.kind == schemas.MARKER:
            table = take(table, ~table["instant"])
        group = _groups(spans, table, self._numbers)
        size = len(self._numbers)
        ended = ~table["open"] if "open" in table else slice(None)
        self._times.add(group[ended], (table["end"] - table["start"])[ended], size)
        if self._delays:
            self._delays.add(group, table, size)
        for name in table.keys() & _SUMMED:
            self._sums[name] = _padded(self._sums.get(name, np.empty(0)), size)
            np.add.at(self._sums[name], group, table[name].astype(float))

    def rows(self) -> list[Row]:
        size = len(self._numbers)
        extra: dict[str, list[Any]] = {name: list(map(int, sums[:size].tolist())) for name, sums in self._sums.items()}
        if self._delays:
            extra.update(self._delays.columns(size))
        rows = zip(self._numbers, self._times.rows(size), *extra.values(), strict=True)
        found = ({**dict(key), **figures, **dict(zip(extra, rest, strict=True))} for key, figures, *rest in rows)
        return sorted(found, key=lambda row: -(row["total_us"] or 0))


def statistics(every: Iterable[Spans]) -> Row:
    """Rows of one name join across processes; external ids do not, and their rows are an iterator."""
    sections = {section.name: _SectionTotals(section.name) for section in _SECTIONS.values()}
    launches = _Delays()
    external_ids: dict[Process, list[external.ExternalIds]] = {}
    for spans in every:
        sections[_SECTIONS[spans.kind].name].add(spans)
        if "launch_at" in spans.table:
            launches.add(np.zeros_like(spans.table["start"]), spans.table, 1)
            if spans.process not in external_ids:
                external_ids[spans.process] = external.external_ids_of(spans.process)
            for ids in external_ids[spans.process]:
                ids.add(spans)
    found: Row = {name: totals.rows() for name, totals in sections.items()}
    found["launches"] = None
    if launches.records:
        found["launches"] = {
            **{key: rows[0] for key, rows in launches.columns(1).items()},
            "unmatched": launches.unmatched,
        }
    found["external"] = (row for of_process in external_ids.values() for ids in of_process for row in ids.rows())
    return found
