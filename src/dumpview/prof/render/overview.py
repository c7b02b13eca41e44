"""`prof summary` as tables or JSON."""

from dumpview.output import json_out
from dumpview.output.quantities import TIME_COLUMNS, duration, percent, time_cells
from dumpview.output.tables import Cell, Column, print_table
from dumpview.output.terminal import Terminal
from dumpview.prof.analysis.overview import Row

_OPERATORS = (
    Column("operator", least=16),
    Column("engine", spare=1),
    *TIME_COLUMNS,
    Column("share", right=True),
    Column("bound by", optional=True),
)
_CALLS = (Column("host call", least=16), Column("level"), *TIME_COLUMNS)


def _operator_cells(operator: Row) -> list[Cell]:
    bound = f"{operator['bound']} {operator['bound_ratio']:.0%}" if operator["bound"] else ""
    return [operator["name"], operator["engine"], *time_cells(operator), percent(operator["share"]), bound]


def _print_left_out(terminal: Terminal, count: int) -> None:
    if count:
        terminal.line(f"and {count:,} more; see --top")


def _print_device(terminal: Terminal, device: Row) -> None:
    name = f"NPU {device['device']} ({device['chip']})"
    if not device["span_us"]:
        terminal.paragraph(f"{name} ran no tasks")
        return
    busy = [f"{key} {duration(device[f'{key}_us'])}" for key in ("computing", "communication") if device[f"{key}_us"]]
    idle = f"{duration(device['idle_us'])} of {duration(device['span_us'])} ({percent(device['idle_share'])})"
    terminal.paragraph("; ".join([f"{name} was idle for {idle}", *busy]))
    terminal.line()
    print_table(terminal, _OPERATORS, map(_operator_cells, device["operators"]))
    _print_left_out(terminal, device["operators_left_out"])


def _print_overview(terminal: Terminal, overview: Row) -> None:
    terminal.paragraph(overview["capture"])
    for device in overview["devices"]:
        terminal.line()
        _print_device(terminal, device)
    if calls := overview["calls"]:
        terminal.line()
        print_table(terminal, _CALLS, ([call["name"], call["level"], *time_cells(call)] for call in calls))
        _print_left_out(terminal, overview["calls_left_out"])


def print_overviews(terminal: Terminal, overviews: list[Row], output_format: str) -> None:
    if output_format == "table":
        for number, overview in enumerate(overviews):
            if number:
                terminal.line()
            _print_overview(terminal, overview)
    elif overviews:
        json_out.write(terminal, json_out.document(overviews))
