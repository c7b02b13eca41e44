"""`pti stats` as tables."""

from collections.abc import Callable

from dumpview.output.tables import TIME_COLUMNS, Cell, Column, duration, print_table, time_cells
from dumpview.output.terminal import Terminal
from dumpview.pti.analysis.stats import Row

_DELAY = Column("delay", right=True, spare=1, optional=True)


def _delay(row: Row) -> str:
    mean = row.get("delay_from_start", {}).get("mean_us")
    return "" if mean is None else duration(mean)


def _named(title: str, detail: Column, last: Column) -> tuple[Column, ...]:
    return Column(title, least=20), detail, *TIME_COLUMNS, last


# Each section's columns, and the two cells that stand before and after its times.
_TABLES: dict[str, tuple[tuple[Column, ...], Callable[[Row], tuple[str, str]]]] = {
    "kernels": (_named("kernel", Column("type", spare=4), _DELAY), lambda row: (row["type"], _delay(row))),
    "collectives": (_named("collective", Column("group", spare=4), _DELAY), lambda row: (row["commName"], _delay(row))),
    "apis": (_named("host call", Column("kind"), _DELAY), lambda row: (row["kind_name"], "")),
    "memory": (
        _named("memory call", Column("kind", spare=4), Column("bytes", right=True)),
        lambda row: (row["kind_name"], f"{row['bytes']:,}"),
    ),
    "ranges": (
        _named("marker range", Column("domain", least=16), Column("never ended", right=True, optional=True)),
        lambda row: (f"{row['domain']}, {row['side']}", str(row["open"] or "")),
    ),
}
_EXTERNAL = (
    Column("source", least=10, optional=True),
    Column("external id"),
    *(Column(title, right=True) for title in ("kernels", "their time")),
    *(Column(title, right=True, optional=True) for title in ("collectives", "their time")),
    Column("span", right=True, spare=1),
)


def _external_cells(row: Row, several: bool) -> list[Cell]:
    collectives = [str(row["collectives"]), duration(row["collective_us"])] if row["collectives"] else ["", ""]
    lead = [row["source"] if several else "", f"{row['external_kind_name']} {row['externalId']}"]
    return [*lead, str(row["kernels"]), duration(row["kernel_us"]), *collectives, duration(row["span_us"])]


def print_stats(terminal: Terminal, found: Row, top: int) -> None:
    several, gap = len({row["source"] for row in found["external"]}) > 1, b""
    for section in (section for section in (*_TABLES, "external") if found[section]):
        rows = found[section]
        terminal.write(gap)
        gap = b"\n"
        if section in _TABLES:
            columns, ends = _TABLES[section]
            print_table(terminal, columns, ([r["name"], ends(r)[0], *time_cells(r), ends(r)[1]] for r in rows[:top]))
        else:
            print_table(terminal, _EXTERNAL, (_external_cells(row, several) for row in rows[:top]))
        if len(rows) > top:
            terminal.line(f"and {len(rows) - top:,} more; see --top")
    if (launches := found["launches"]) and (delay := launches["delay_from_start"])["count"]:
        text = f"From the start of a launch call to the start on the device: mean {duration(delay['mean_us'])}"
        text += f", at most {duration(delay['max_us'])}." + f" With no call: {launches['unmatched']:,}." * bool(
            launches["unmatched"]
        )
        terminal.line()
        terminal.paragraph(text)
