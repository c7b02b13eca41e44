"""The result of `stats` as tables, JSON or CSV."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from typing import Any

import numpy as np

from dumpview.analysis.stats.results import CoreRow, TensorRow
from dumpview.analysis.stats.rows import Stats
from dumpview.analysis.stats.summary import Summary
from dumpview.model.names import core_list, short_location
from dumpview.output import json_out
from dumpview.output.csv_out import csv_lines
from dumpview.output.quantities import short_number
from dumpview.output.tables import Cell, Column, print_table
from dumpview.output.terminal import Terminal

_SPARK_WIDTH = 10
_PLACE_KEYS = ("source", "launch", "core", "desc", "loop", "label", "data_type", "dumps")
_NUMBER_KEYS = ("count", "nan", "inf", "zero", "min", "max", "mean", "std")
_CORE_KEYS = ("records", "bytes_used", "overflowed")


def row_fields(row: TensorRow) -> dict[str, Any]:
    summary = row.summary
    numbers = (
        summary.count,
        summary.nan,
        summary.inf,
        summary.zero,
        summary.low,
        summary.high,
        summary.mean,
        summary.std,
    )
    return {
        **{key: getattr(row, key) for key in _PLACE_KEYS},
        **dict(zip(_NUMBER_KEYS, numbers, strict=True)),
        "location": row.location,
    }


def _json_row(row: TensorRow) -> dict[str, Any]:
    fields, histogram = row_fields(row), row.summary.histogram
    fields.update(mean=json_out.number(fields["mean"]), std=json_out.number(fields["std"]), histogram=None)
    if histogram:
        width = math.ldexp(1, histogram.exponent)
        fields["histogram"] = {
            "start": histogram.first * width,
            "width": width,
            "counts": histogram.trimmed().tolist(),
        }
    return fields


def print_json(terminal: Terminal, stats: Stats) -> None:
    def cores() -> Iterator[dict[str, Any]]:
        yield from ({**asdict(core), "label": None} for core in stats.cores())

    if stats.by == "tensor":  # these rows stream, and the cores are known only after them
        document = {"tensors": map(_json_row, stats.tensors()), "cores": cores()}
    else:
        document = {"cores": cores(), "tensors": map(_json_row, stats.tensors())}
    json_out.write(terminal, json_out.document(document))


def print_csv(terminal: Terminal, stats: Stats) -> None:
    """One table: by core, each row also has its core's figures, and a core without tensors has a row too."""
    header = [*_PLACE_KEYS, *_NUMBER_KEYS]
    table: Iterator[dict[str, Any]] = map(row_fields, stats.tensors())
    if stats.by == "core":
        header += _CORE_KEYS
        table = _with_core_figures(table, stats.cores())
    terminal.write_text(csv_lines(header, ([row.get(key) for key in header] for row in table)))


def _with_core_figures(table: Iterator[dict[str, Any]], cores: list[CoreRow]) -> Iterator[dict[str, Any]]:
    figures = {core.core: {**asdict(core), "overflowed": str(core.overflowed).lower()} for core in cores}
    named = set()
    for row in table:
        named.add(row["core"])
        yield figures[row["core"]] | row
    yield from (row for name, row in figures.items() if name not in named)


def spark(summary: Summary, unicode: bool) -> str:
    """The histogram from the lowest value to the highest; a bar that is not empty always shows."""
    if not summary.histogram or summary.low == summary.high:
        return ""
    counts = summary.histogram.trimmed()
    edges = np.linspace(0, len(counts), _SPARK_WIDTH + 1)
    heights = np.diff(np.interp(edges, np.arange(len(counts) + 1), np.append(0, np.cumsum(counts))))
    bars = " ▁▂▃▄▅▆▇█" if unicode else " .:-=+*#@"
    return "".join([bars[level] for level in np.ceil(heights / heights.max() * 8 - 1e-9).astype(int).tolist()])


def summary_cells(summary: Summary, unicode: bool) -> list[Cell]:
    """The cells from `count` to `histogram`."""
    return [
        str(summary.count),
        *(short_number(value) for value in (summary.low, summary.high, summary.mean, summary.std)),
        *((str(count or ""), "bold red") for count in (summary.nan, summary.inf)),
        ("all", "yellow") if summary.zero == summary.count > 0 else str(summary.zero),
        spark(summary, unicode),
    ]


def print_tables(terminal: Terminal, stats: Stats) -> None:
    each = stats.by == "tensor"
    columns = (
        Column("launch", right=True, optional=True, usual="0"),
        Column("core", optional=True),
        Column("desc", right=True, optional=True),
        Column("label", least=8, optional=True),
        Column("location", least=14, keeps_end=True, optional=True),
        Column("loop", right=True, optional=True),
        Column("type", spare=1),
        Column("dumps", right=True, spare=6, optional=True),
        Column("count", right=True, spare=2),
        Column("min", right=True),
        Column("max", right=True),
        Column("mean", right=True, spare=1),
        Column("std", right=True, spare=4),
        Column("NaN", right=True, optional=True),
        Column("inf", right=True, optional=True),
        Column("zero", right=True, spare=5),
        Column("histogram", spare=3, optional=True),
    )

    def cells(row: TensorRow) -> list[Cell]:
        launch = row.launch if each else None
        place = (launch, row.core, row.desc, row.label, short_location(row.location), row.loop, row.data_type)
        return [
            *("" if value is None else str(value) for value in (*place, None if each else row.dumps)),
            *summary_cells(row.summary, terminal.unicode),
        ]

    if each:
        print_table(terminal, columns, map(cells, stats.tensors()))
        terminal.line()
        print_cores(terminal, stats.cores())
    else:
        rows = stats.tensors()
        print_cores(terminal, stats.cores())
        if first := next(rows, None):
            terminal.line()
            print_table(terminal, columns, map(cells, chain([first], rows)))


def print_cores(terminal: Terminal, cores: list[CoreRow], *, fold: bool = False) -> None:
    """With `fold`, cores that have the same figures share a row."""
    titles = ("records", "bytes used", "buffer full")
    columns = [
        Column("cores", least=20) if fold else Column("core"),
        *(Column(title, right=True, optional=True) for title in titles),
        Column("overflow"),
    ]
    if not fold:
        print_table(terminal, columns, ([core.core or "-", *_core_cells(core)] for core in cores))
        return
    alike: dict[tuple[Cell, ...], list[str | None]] = {}
    for core in cores:
        alike.setdefault(_core_cells(core), []).append(core.core)
    print_table(
        terminal, columns, ([core_list(names) if any(names) else "-", *cells] for cells, names in alike.items())
    )


def _core_cells(core: CoreRow) -> tuple[Cell, ...]:
    return (
        str(core.records),
        "" if core.bytes_used is None else str(core.bytes_used),
        "" if core.peak_use is None else f"{core.peak_use:.1%}",
        ("YES", "bold red") if core.overflowed else "no",
    )
