"""The result of `timeline` as tables, JSON, CSV or a trace."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dumpview.analysis.timeline import ENTRY, Interval, Timeline, stamp_name
from dumpview.output import json_out, trace
from dumpview.output.csv_out import csv_lines
from dumpview.output.quantities import short_number
from dumpview.output.tables import Cell, Column, print_table
from dumpview.output.terminal import Terminal

Row = dict[str, Any]
_INTERVAL_KEYS = ("source", "launch", "core", "from", "to", "from_name", "to_name", "start", "cycles", "us")


def _ends(interval: Interval) -> Row:
    start, end = interval.start, interval.end
    descs = {"from": None if start.desc == ENTRY else start.desc, "to": end.desc}
    return {**descs, "from_name": stamp_name(start), "to_name": stamp_name(end)}


def _intervals(timeline: Timeline, mhz: float) -> Iterator[Row]:
    for (source, launch, core), intervals in timeline.intervals.items():
        for interval in intervals:
            times = {"start": interval.start.cycle, "cycles": interval.cycles, "us": interval.cycles / mhz}
            yield {"source": source, "launch": launch, "core": core, **_ends(interval), **times}


def _cores(timeline: Timeline, mhz: float) -> Iterator[Row]:
    for (source, launch, core), intervals in timeline.intervals.items():
        cycles = sum(interval.cycles for interval in intervals)
        place = {"source": source, "launch": launch, "core": core}
        yield {**place, "intervals": len(intervals), "cycles": cycles, "us": cycles / mhz}


def _spreads(timeline: Timeline, mhz: float) -> Iterator[Row]:
    for spread in timeline.spreads():
        cycles = {
            "min": spread.fastest,
            "mean": spread.mean,
            "max": spread.slowest,
            "spread": spread.slowest - spread.fastest,
        }
        counts = {"count": spread.count, "cores": spread.cores}
        yield {
            "source": spread.first.end.source,
            **_ends(spread.first),
            **counts,
            **cycles,
            "mean_us": spread.mean / mhz,
            "slowest_core": spread.slowest_core,
        }


def print_json(terminal: Terminal, timeline: Timeline, mhz: float) -> None:
    parts = {"cores": _cores(timeline, mhz), "summary": _spreads(timeline, mhz), "intervals": _intervals(timeline, mhz)}
    json_out.write(terminal, json_out.document({"clock_mhz": mhz, **parts}))


def print_csv(terminal: Terminal, timeline: Timeline, mhz: float) -> None:
    terminal.write_text(
        csv_lines(_INTERVAL_KEYS, ([row[key] for key in _INTERVAL_KEYS] for row in _intervals(timeline, mhz)))
    )


def print_tables(terminal: Terminal, timeline: Timeline, mhz: float, each: bool) -> None:
    several = len({source for source, _, _ in timeline.intervals}) > 1
    source = Column("source", least=10, optional=True)
    launch = Column("launch", right=True, optional=True, usual="0")
    ends, times = (
        (Column("from", least=9), Column("to", least=9)),
        (Column("cycles", right=True), Column("us", right=True)),
    )

    def cells(row: Row, *keys: str) -> list[Cell]:
        number = "" if row.get("launch") is None else str(row["launch"])
        row = {**row, "source": row["source"] if several else "", "launch": number}
        return [row[key] if isinstance(row[key], str) else short_number(row[key], 5) for key in ("source", *keys)]

    keys: tuple[str, ...]
    columns: tuple[Column, ...]
    if each:
        keys = ("launch", "core", "from_name", "to_name", "cycles", "us")
        columns = (source, launch, Column("core"), *ends, *times)
        print_table(terminal, columns, (cells(row, *keys) for row in _intervals(timeline, mhz)))
    else:
        keys = ("from_name", "to_name", "count", "min", "mean", "max", "spread", "mean_us", "slowest_core")
        spare = {"count": 2, "min": 1, "mean": 0, "max": 0, "spread": 0, "mean us": 0}
        columns = (
            source,
            *ends,
            *(Column(title, right=True, spare=spare[title]) for title in spare),
            Column("slowest"),
        )
        print_table(terminal, columns, (cells(row, *keys) for row in _spreads(timeline, mhz)))
    cores = list(_cores(timeline, mhz))
    slowest = max(cores, key=lambda row: row["cycles"])
    terminal.line()
    mark = Column("note", optional=True)
    rows = (
        [
            *cells(row, "launch", "core", "intervals", "cycles", "us"),
            ("slowest" if row is slowest and len(cores) > 1 else "", "yellow"),
        ]
        for row in cores
    )
    print_table(terminal, (source, launch, Column("core"), Column("intervals", right=True), *times, mark), rows)
    terminal.line(f"\nIn cycles of a {mhz:g} MHz counter.")


def write_trace(path: Path, timeline: Timeline, mhz: float) -> None:
    tracks, earliest = trace.Tracks(), dict[str, int]()
    for (source, _, _), intervals in timeline.intervals.items():
        earliest[source] = min(earliest.get(source, 1 << 64), *(interval.start.cycle for interval in intervals))

    def events() -> Iterator[trace.Event]:
        for row in _intervals(timeline, mhz):
            process = f"{row['source']}, launch {row['launch']}" if row["launch"] else row["source"]
            track = tracks(process, row["core"] or "core")
            start, args = (
                (row["start"] - earliest[row["source"]]) / mhz,
                {"cycles": row["cycles"], "start": row["start"]},
            )
            yield trace.span(track, f"{row['from_name']} > {row['to_name']}", start, row["us"], args)

    trace.write_trace(path, events(), tracks)
