"""A profile as summaries, a timeline, a database or an overview."""

from dumpview.output.terminal import Terminal


def print_left_out(terminal: Terminal, count: int) -> None:
    if count > 0:
        terminal.line(f"and {count:,} more; see --top")
