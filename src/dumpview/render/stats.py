"""The result of `stats` as tables, JSON or CSV."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import chain, repeat
from typing import Any

import numpy as np

from dumpview.analysis.stats.rows import CoreRow, Stats
from dumpview.analysis.stats.table import Table, bins_in_use, figures, finite_count, or_none
from dumpview.messages import Text
from dumpview.model.batch import ABSENT
from dumpview.model.columns import chunks_of, take
from dumpview.model.names import core_list, short_location
from dumpview.output import json_out
from dumpview.output.csv_out import csv_pages
from dumpview.output.quantities import known, short_numbers, texts_of
from dumpview.output.tables import LAUNCH, LOCATION, Cell, Column, print_pages, print_table
from dumpview.output.terminal import Terminal

Row = dict[str, Any]
Fields = dict[str, list[Any]]  # the values of some rows, by their key
Cells = dict[str, Sequence[Cell]]  # by their column's title
_PAGE = 4096  # rows
_SPARK_WIDTH = 10
_ALL_ZERO, _YES, _NO = (Text("all"), "yellow"), (Text("YES"), "bold red"), Text("no")
_KEYS = (
    *("source", "launch", "core", "desc", "loop", "label", "data_type", "dumps"),
    *("count", "nan", "inf", "zero", "min", "max", "mean", "std"),
)
_CORE_KEYS = ("records", "bytes_used", "overflowed")
_COLUMNS = (
    LAUNCH,
    Column(Text("core"), optional=True),
    Column("desc", right=True, optional=True),
    Column(Text("label"), least=8, optional=True),
    LOCATION,
    Column(Text("loop"), right=True, optional=True),
    Column(Text("type"), spare=1),
    Column(Text("dumps"), right=True, spare=6, optional=True),
    Column(Text("count"), right=True, spare=2),
    Column(Text("min"), right=True),
    Column(Text("max"), right=True),
    Column(Text("mean"), right=True, spare=1),
    Column(Text("std"), right=True, spare=4),
    Column("NaN", right=True, optional=True),
    Column("inf", right=True, optional=True),
    Column(Text("zero"), right=True, spare=5),
    Column(Text("histogram"), spare=3, optional=True),
)


def pages_of(tables: Iterable[Table]) -> Iterator[Table]:
    return (take(table, chunk) for table in tables for chunk in chunks_of(len(table["count"]), _PAGE))


def _fields(page: Table) -> Fields:
    columns = page | figures(page) | {key: or_none(page[key], page[key] != ABSENT) for key in ("desc", "loop")}
    return {key: columns[key].tolist() for key in (*_KEYS, "location")}


def _as_rows(fields: Fields) -> Iterator[Row]:
    return map(dict, map(zip, repeat(list(fields)), zip(*fields.values(), strict=True)))


def tensor_rows(stats: Stats) -> list[Row]:
    return [row for page in pages_of(stats.tensors()) for row in _as_rows(_fields(page))]


def _json_rows(page: Table) -> Iterator[Row]:
    fields = _fields(page)
    if not np.isfinite(page["mean_above_base"] + page["squares"]).all():  # a sum of float64 can overflow
        fields |= {key: list(map(json_out.number, fields[key])) for key in ("mean", "std")}
    width = np.ldexp(1.0, page["exponent"])
    columns = (page["first"] * width, width, page["bins"], bins_in_use(page), finite_count(page))
    fields["histogram"] = [
        {"start": start, "width": width, "counts": counts[:used]} if finite else None
        for start, width, counts, used, finite in zip(*(column.tolist() for column in columns), strict=True)
    ]
    return _as_rows(fields)


def print_json(terminal: Terminal, stats: Stats) -> None:
    def cores() -> Iterator[Row]:
        yield from ({**asdict(core), "label": None} for core in stats.cores())

    rows = chain.from_iterable(map(_json_rows, pages_of(stats.tensors())))
    # The rows of single tensors stream, and the cores are known only after them.
    document = {"tensors": rows, "cores": cores()} if stats.by == "tensor" else {"cores": cores(), "tensors": rows}
    json_out.write(terminal, json_out.document(document))


def print_csv(terminal: Terminal, stats: Stats) -> None:
    """One table: by core, each row also has its core's figures, and a core without tensors has a row too."""
    pages: Iterable[Fields] = map(_fields, pages_of(stats.tensors()))
    header = [*_KEYS]
    if stats.by == "core":
        pages, header = _with_core_figures(pages, stats.cores()), [*_KEYS, *_CORE_KEYS]
    terminal.write_text(csv_pages(header, ([page[key] for key in header] for page in pages)))


def _with_core_figures(pages: Iterable[Fields], cores: list[CoreRow]) -> Iterator[Fields]:
    by_name = {core.core: {**asdict(core), "overflowed": str(core.overflowed).lower()} for core in cores}
    named = set()
    for page in pages:
        named.update(page["core"])
        yield page | {key: [by_name[core][key] for core in page["core"]] for key in _CORE_KEYS}
    yield {key: [row.get(key) for name, row in by_name.items() if name not in named] for key in (*_KEYS, *_CORE_KEYS)}


def _sparks(page: Table, unicode: bool) -> list[str]:
    """Each histogram from the lowest value to the highest; a bar that is not empty always shows."""
    rows, used = np.arange(len(page["bins"]))[:, None], bins_in_use(page)[:, None]
    edges = used * np.arange(_SPARK_WIDTH + 1) / _SPARK_WIDTH
    bins = np.minimum(edges.astype(int), used - 1)  # that each edge lies in
    below = page["bins"].cumsum(axis=1)[rows, bins] - page["bins"][rows, bins] * (bins + 1 - edges)
    heights = np.diff(below)
    levels = np.ceil(heights / np.maximum(heights.max(axis=1, keepdims=True), 1e-9) * 8 - 1e-9).astype(int)
    bars = np.array(list(" ▁▂▃▄▅▆▇█" if unicode else " .:-=+*#@"))[levels].view(f"U{_SPARK_WIDTH}").ravel()
    return list(np.where(page["low"] < page["high"], bars, "").tolist())


def cells_of(page: Table, unicode: bool) -> Cells:
    zero = texts_of(page["zero"], str)
    for row in np.flatnonzero((page["zero"] == page["count"]) & (page["count"] > 0)).tolist():
        zero[row] = _ALL_ZERO
    nan, inf = (texts_of(page[key], lambda count: (str(count), "bold red") if count else "") for key in ("nan", "inf"))
    return {
        **{key: texts_of(page[key], known) for key in ("launch", "core", "desc", "label", "loop", "dumps", "count")},
        **{key: short_numbers(column) for key, column in figures(page).items()},
        "location": texts_of(page["location"], short_location),
        "type": texts_of(page["data_type"], str),
        "NaN": nan,
        "inf": inf,
        "zero": zero,
        "histogram": _sparks(page, unicode),
    }


def print_cells(terminal: Terminal, columns: Sequence[Column], pages: Iterable[Cells]) -> None:
    print_pages(terminal, columns, ([page[column.title] for column in columns] for page in pages))


def print_tables(terminal: Terminal, stats: Stats) -> None:
    left_out = "dumps" if stats.by == "tensor" else "launch"
    columns = [column for column in _COLUMNS if column.title != left_out]
    pages = (cells_of(page, terminal.unicode) for page in pages_of(stats.tensors()))
    if stats.by == "tensor":
        print_cells(terminal, columns, pages)
        terminal.line()
        print_cores(terminal, stats.cores())
    else:
        print_cores(terminal, stats.cores())
        if first := next(pages, None):
            terminal.line()
            print_cells(terminal, columns, chain([first], pages))


def print_cores(terminal: Terminal, cores: list[CoreRow], *, fold: bool = False) -> None:
    """With `fold`, cores that have the same figures share a row."""
    columns = [
        Column(Text("cores"), least=20) if fold else Column(Text("core")),
        Column(Text("records"), right=True, optional=True),
        Column(Text("bytes used"), right=True, optional=True),
        Column(Text("buffer used"), right=True, optional=True),
        Column(Text("overflowed")),
    ]
    alike: dict[tuple[object, tuple[Cell, ...]], list[str | None]] = {}
    for core in cores:
        alike.setdefault((fold or core.core, _core_cells(core)), []).append(core.core)
    print_table(terminal, columns, ([cores_cell(names) or "-", *cells] for (_, cells), names in alike.items()))


def cores_cell(cores: Sequence[str | None]) -> str:
    return core_list(cores) if any(cores) else ""


def _core_cells(core: CoreRow) -> tuple[Cell, ...]:
    return (
        str(core.records),
        "" if core.bytes_used is None else str(core.bytes_used),
        "" if core.peak_use is None else f"{core.peak_use:.1%}",
        _YES if core.overflowed else _NO,
    )
