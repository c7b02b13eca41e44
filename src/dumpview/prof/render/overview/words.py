"""What the parts of a printed overview have in common."""

from dumpview.output.terminal import Terminal
from dumpview.prof.analysis.overview import Row


def device_name(device: Row) -> str:
    return "The NPU" if device["device"] is None else f"NPU {device['device']}"


def spread_text(spread: float | None) -> str:
    return "" if spread is None else f"{spread:.1%}"


def print_left_out(terminal: Terminal, count: int) -> None:
    if count:
        terminal.line(f"and {count:,} more; see --top")


def print_notes(terminal: Terminal, notes: list[str]) -> None:
    if notes:
        terminal.line()
    for note in notes:
        terminal.paragraph(note)
