"""`prof summary` as tables."""

from dumpview.output.tables import TIME_COLUMNS, Column, duration, percent, print_table, time_cells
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


def print_overview(terminal: Terminal, found: Row) -> None:
    terminal.paragraph(found["capture"])
    for device in found["devices"]:
        terminal.line()
        name = f"NPU {device['device']} ({device['chip']})"
        if not device["span_us"]:
            terminal.paragraph(f"{name} ran no tasks")
            continue
        parts = [
            f"{key} {duration(device[f'{key}_us'])}" for key in ("computing", "communication") if device[f"{key}_us"]
        ]
        idle = f"{duration(device['idle_us'])} of {duration(device['span_us'])} ({percent(device['idle_share'])})"
        terminal.paragraph("; ".join([f"{name} was idle for {idle}", *parts]))
        terminal.line()
        rows = (
            [
                op["name"],
                op["engine"],
                *time_cells(op),
                percent(op["share"]),
                f"{op['bound']} {op['bound_ratio']:.0%}" if op["bound"] else "",
            ]
            for op in device["operators"]
        )
        print_table(terminal, _OPERATORS, rows)
    if found["calls"]:
        terminal.line()
        print_table(terminal, _CALLS, ([call["name"], call["level"], *time_cells(call)] for call in found["calls"]))
