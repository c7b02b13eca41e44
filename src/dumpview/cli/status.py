"""Exit statuses, and the messages that go to standard error."""

import sys
from collections import Counter

from dumpview.messages import COLON, Text, translated
from dumpview.output.terminal import Terminal, escape_controls

DONE, FOUND, UNUSABLE, DAMAGED, INTERRUPTED = 0, 1, 2, 3, 130
_MOST_PRINTED = 30  # of problems, and of warnings
_LEVEL_TEMPLATES = {"error": "error", "problem": "problem", "warning": "warning", "note": "note", "hint": "hint"}
_STYLES = {"error": "bold red", "problem": "bold red", "warning": "yellow"}


def print_message(level: str, text: str) -> None:
    terminal = Terminal(sys.stderr)
    word = terminal.styled(Text(_LEVEL_TEMPLATES.get(level, level)), _STYLES.get(level, "cyan"))
    terminal.line(f"dumpview: {word}{translated(COLON)}{escape_controls(text)}")
    terminal.flush()


class NoticePrinter:
    """Prints problems and warnings, but not without end."""

    def __init__(self, listing_command: str) -> None:
        self._listing_command = listing_command
        self._counts: Counter[str] = Counter()

    @property
    def status(self) -> int:
        return DAMAGED if self._counts["problem"] else DONE

    def print_message(self, level: str, text: str) -> None:
        self._counts[level] += 1
        if self._counts[level] <= _MOST_PRINTED:
            sys.stdout.flush()
            print_message(level, text)

    def finish(self) -> None:
        for level, count in self._counts.items():
            if count > _MOST_PRINTED:
                more = Text(
                    "and {count} more; `{command} -f jsonl` lists them all",
                    count=count - _MOST_PRINTED,
                    command=self._listing_command,
                )
                print_message(level, more)
