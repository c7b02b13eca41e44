"""The result of `timeline` as tables, JSON, CSV or a trace."""

from collections.abc import Iterable, Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any

from dumpview.analysis.timeline import ENTRY, Interval, Timeline, stamp_name
from dumpview.messages import Text
from dumpview.output import json_out, trace
from dumpview.output.csv_out import csv_lines
from dumpview.output.quantities import short_number
from dumpview.output.tables import LAUNCH, Cell, Column, print_table
from dumpview.output.terminal import Terminal

Row = dict[str, Any]
_INTERVAL_KEYS = ("source", "launch", "core", "from", "to", "from_name", "to_name", "start", "cycles", "us")
_COLUMNS = {  # by a row's key
    "source": Column(Text("source"), least=10),
    "launch": LAUNCH,
    "core": Column(Text("core")),
    "from_name": Column(Text("from"), least=9),
    "to_name": Column(Text("to"), least=9),
    "count": Column(Text("count"), right=True, spare=2),
    "min": Column(Text("min"), right=True, spare=1),
    "mean": Column(Text("mean"), right=True),
    "max": Column(Text("max"), right=True),
    "spread": Column(Text("spread"), right=True),
    "intervals": Column(Text("intervals"), right=True),
    "cycles": Column(Text("cycles"), right=True),
    "us": Column("us", right=True),
    "mean_us": Column(Text("mean us"), right=True),
    "slowest_core": Column(Text("slowest")),
    "note": Column(Text("note"), optional=True),
}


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
    return (spread_of(by_core, mhz) for by_core in timeline.alike())


def spread_of(by_core: dict[str | None, list[Interval]], mhz: float) -> Row:
    """A core that passes from one desc to another several times counts with its mean."""
    totals = {core: sum(interval.cycles for interval in intervals) for core, intervals in by_core.items()}
    means = {core: totals[core] / len(intervals) for core, intervals in by_core.items()}
    first, count = next(iter(by_core.values()))[0], sum(map(len, by_core.values()))
    fastest, mean, slowest = min(means.values()), sum(totals.values()) / count, max(means.values())
    return {
        "source": first.end.source,
        **_ends(first),
        "count": count,
        "cores": len(by_core),
        "min": fastest,
        "mean": mean,
        "max": slowest,
        "spread": slowest - fastest,
        "mean_us": mean / mhz,
        "slowest_core": max(means, key=means.__getitem__),
    }


def print_json(terminal: Terminal, timeline: Timeline, mhz: float) -> None:
    parts = {"cores": _cores(timeline, mhz), "summary": _spreads(timeline, mhz), "intervals": _intervals(timeline, mhz)}
    json_out.write(terminal, json_out.document({"clock_mhz": mhz, **parts}))


def print_csv(terminal: Terminal, timeline: Timeline, mhz: float) -> None:
    terminal.write_text(csv_lines(_INTERVAL_KEYS, map(itemgetter(*_INTERVAL_KEYS), _intervals(timeline, mhz))))


def print_tables(terminal: Terminal, timeline: Timeline, mhz: float, each: bool) -> None:
    several = len({source for source, _, _ in timeline.intervals}) > 1

    def print_rows(keys: tuple[str, ...], rows: Iterable[Row]) -> None:
        keys = ("source", *keys) if several else keys
        print_table(terminal, [_COLUMNS[key] for key in keys], ([_cell(key, row[key]) for key in keys] for row in rows))

    if each:
        print_rows(("launch", "core", "from_name", "to_name", "cycles", "us"), _intervals(timeline, mhz))
    else:
        keys = ("from_name", "to_name", "count", "min", "mean", "max", "spread", "mean_us", "slowest_core")
        print_rows(keys, _spreads(timeline, mhz))
    cores = [{**row, "note": ""} for row in _cores(timeline, mhz)]
    if len(cores) > 1:
        max(cores, key=itemgetter("cycles"))["note"] = (Text("slowest"), "yellow")
    terminal.line()
    print_rows(("launch", "core", "intervals", "cycles", "us", "note"), cores)
    terminal.line("\n" + Text("Times are in cycles of a {mhz:g} MHz counter.", mhz=mhz))


def _cell(key: str, value: Any) -> Cell:
    if isinstance(value, str | tuple):
        return value
    return "" if key == "launch" and value is None else short_number(value, 5)


def write_trace(path: Path, timeline: Timeline, mhz: float) -> None:
    tracks, earliest = trace.Tracks(), timeline.earliest(lambda key: key.source)

    def events() -> Iterator[trace.Event]:
        for row in _intervals(timeline, mhz):
            process = f"{row['source']}, launch {row['launch']}" if row["launch"] else row["source"]
            track, name = tracks(process, row["core"] or "core"), f"{row['from_name']} > {row['to_name']}"
            start = (row["start"] - earliest[row["source"]]) / mhz
            yield trace.span(track, name, start, row["us"], {"cycles": row["cycles"], "start": row["start"]})

    trace.write_trace(path, events(), tracks)
