"""Exit statuses, and the messages that go to standard error."""

import sys

from dumpview.render.terminal import Terminal, harmless

DONE, FOUND, UNUSABLE, DAMAGED, INTERRUPTED = 0, 1, 2, 3, 130
_STYLES = {"error": "bold red", "problem": "bold red", "warning": "yellow"}


def tell(level: str, text: str) -> None:
    terminal = Terminal(sys.stderr)
    terminal.line(f"dumpview: {terminal.styled(level, _STYLES.get(level, 'cyan'))}: {harmless(text)}")
    terminal.flush()
