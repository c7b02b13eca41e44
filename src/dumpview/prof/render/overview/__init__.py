"""`prof summary` as tables or JSON."""

from dumpview.output import json_out
from dumpview.output.quantities import TIME_COLUMNS, duration, percent, time_cells
from dumpview.output.tables import Column, print_table
from dumpview.output.terminal import Terminal
from dumpview.prof.analysis.overview import Row, View
from dumpview.prof.analysis.overview.ranks import UNRELATED
from dumpview.prof.render.overview.operators import operator_notes, print_operators
from dumpview.prof.render.overview.ranks import members_of, print_ranks, verdict_sentence
from dumpview.prof.render.overview.steps import print_steps
from dumpview.prof.render.overview.unfinished import lost_ends, print_unfinished
from dumpview.prof.render.overview.words import device_name, print_left_out, print_notes

_CALLS = (Column("host call", least=16), Column("level"), *TIME_COLUMNS)
_PARTS = {
    "computing_us": "computing {}",
    "communication_us": "communication {}",
    "waiting_us": "{} of that waiting",
    "unfinished_us": "{} in kernels without an end",
}
_MOST_RANKS_IN_FULL = 2
_MOST_UNRELATED_IN_FULL = 16


def _headline(device: Row) -> str:
    name = device_name(device) + (f" ({device['chip']})" if device["chip"] else "")
    if device["span_us"] is None:
        return f"{name}: the idle time is unknown, as the start times are missing or rounded"
    if not device["span_us"]:
        return f"{name} finished no tasks" if device["unfinished"] else f"{name} ran no tasks"
    busy = [text.format(duration(device[key])) for key, text in _PARTS.items() if device[key]]
    idle = f"{duration(device['idle_us'])} of {duration(device['span_us'])} ({percent(device['idle_share'])})"
    return "; ".join([f"{name} was idle for {idle}", *busy])


def _print_device(terminal: Terminal, device: Row, view: View) -> None:
    terminal.paragraph(_headline(device))
    notes = lost_ends(device)
    if view.by_step:
        print_steps(terminal, device)
    if not view.by_step or view.by_type or view.choice.by_shape or view.choice.names:
        print_operators(terminal, device, view)
        notes += operator_notes(device, view)
    print_notes(terminal, notes)


def _print_overview(terminal: Terminal, overview: Row, view: View) -> None:
    terminal.paragraph(overview["capture"])
    for device in overview["devices"]:
        terminal.line()
        _print_device(terminal, device, view)
    if (calls := overview["calls"]) and not view.by_step and not view.choice.names:
        terminal.line()
        print_table(terminal, _CALLS, ([call["name"], call["level"], *time_cells(call)] for call in calls))
        print_left_out(terminal, overview["calls_left_out"])


def _print_comparison(terminal: Terminal, overviews: list[Row], top: int) -> list[Row]:
    """It returns the overviews that are to follow in full."""
    members, ranks = members_of(overviews), overviews[0]["ranks"]
    terminal.paragraph(verdict_sentence(members, ranks))
    terminal.line()
    is_unrelated = ranks["verdict"] == UNRELATED
    is_few = len(members) <= (_MOST_UNRELATED_IN_FULL if is_unrelated else _MOST_RANKS_IN_FULL)
    if not (is_few and is_unrelated):
        print_ranks(terminal, members, top)
        terminal.line()
    if is_few:
        return overviews
    first = members[0]
    if len(overviews) == 1:  # its devices cannot be asked for one by one
        return overviews
    terminal.paragraph(f"Only {first.name} follows. For another, give its capture alone, or use -f json.")
    terminal.line()
    return [first.overview]


def print_overviews(terminal: Terminal, overviews: list[Row], output_format: str, top: int, view: View) -> None:
    if not overviews:
        return
    if output_format != "table":
        json_out.write(terminal, json_out.document(overviews))
        return
    print_unfinished(terminal, overviews)
    in_full = _print_comparison(terminal, overviews, top) if overviews[0]["ranks"] else overviews
    for number, overview in enumerate(in_full):
        if number:
            terminal.line()
        _print_overview(terminal, overview, view)
