"""`pti stats` as tables or JSON."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, islice
from operator import itemgetter
from typing import NamedTuple

from dumpview.output import json_out
from dumpview.output.quantities import TIME_COLUMNS, duration, time_cells
from dumpview.output.tables import Cell, Column, print_table
from dumpview.output.terminal import Terminal
from dumpview.pti.analysis.stats import Row
from dumpview.pti.render.open_calls import print_open_calls

_DELAY = Column("delay", right=True, spare=1, optional=True)


def _delay(row: Row) -> str:
    mean = row.get("delay_from_start", {}).get("mean_us")
    return "" if mean is None else duration(mean)


class _Table(NamedTuple):
    """A row has a name, a detail, the times and one last cell."""

    title: str
    detail_column: Column
    detail: Callable[[Row], str]
    last_column: Column = _DELAY
    last: Callable[[Row], str] = _delay


_TABLES = {
    "kernels": _Table("kernel", Column("type", spare=4), itemgetter("type")),
    "collectives": _Table("collective", Column("group", spare=4), itemgetter("commName")),
    "apis": _Table("host call", Column("kind"), itemgetter("kind_name")),
    "callbacks": _Table(
        "callback",
        Column("domain", spare=4),
        itemgetter("domain"),
        last_column=Column("never left", right=True, optional=True),
        last=lambda row: str(row["open"] or ""),
    ),
    "memory": _Table(
        "memory call",
        Column("kind", spare=4),
        itemgetter("kind_name"),
        last_column=Column("bytes", right=True),
        last=lambda row: f"{row['bytes']:,}",
    ),
    "ranges": _Table(
        "marker range",
        Column("domain", least=16),
        lambda row: f"{row['domain']}, {row['side']}",
        last_column=Column("never ended", right=True, optional=True),
        last=lambda row: str(row["open"] or ""),
    ),
}
_EXTERNAL = (
    Column("source", least=10, optional=True),
    Column("external id"),
    *(Column(title, right=True) for title in ("kernels", "their time")),
    *(Column(title, right=True, optional=True) for title in ("collectives", "their time")),
    Column("span", right=True, spare=1),
)


def _external_cells(row: Row, with_source: bool) -> list[Cell]:
    collectives = [str(row["collectives"]), duration(row["collective_us"])] if row["collectives"] else ["", ""]
    lead = [row["source"] if with_source else "", f"{row['external_kind_name']} {row['externalId']}"]
    return [*lead, str(row["kernels"]), duration(row["kernel_us"]), *collectives, duration(row["span_us"])]


def _print_section(terminal: Terminal, section: str, rows: Iterator[Row], top: int) -> None:
    shown = list(islice(rows, top))
    not_shown = Counter(row.get("source") for row in rows)
    if table := _TABLES.get(section):
        columns = (Column(table.title, least=20), table.detail_column, *TIME_COLUMNS, table.last_column)
        cells = ([row["name"], table.detail(row), *time_cells(row), table.last(row)] for row in shown)
        print_table(terminal, columns, cells)
    else:
        with_source = len({*not_shown, *(row["source"] for row in shown)}) > 1
        print_table(terminal, _EXTERNAL, (_external_cells(row, with_source) for row in shown))
    if not_shown:
        terminal.line(f"and {not_shown.total():,} more; see --top")


def _print_launches(terminal: Terminal, launches: Row) -> None:
    delay = launches["delay_from_start"]
    text = f"From the start of a launch call to the start on the device: mean {duration(delay['mean_us'])}"
    text += f", at most {duration(delay['max_us'])}."
    if launches["unmatched"]:
        text += f" With no call: {launches['unmatched']:,}."
    terminal.line()
    terminal.paragraph(text)


def print_stats(terminal: Terminal, stats: Row, output_format: str, top: int) -> None:
    if output_format == "json":
        json_out.write(terminal, json_out.document(stats))
        return
    print_open_calls(terminal, stats, top)
    has_printed = bool(stats["open_calls"])
    for section in (*_TABLES, "external"):
        rows = iter(stats[section])
        if first := next(rows, None):
            if has_printed:
                terminal.line()
            _print_section(terminal, section, chain([first], rows), top)
            has_printed = True
    if stats["launches"] and stats["launches"]["delay_from_start"]["count"]:
        _print_launches(terminal, stats["launches"])
