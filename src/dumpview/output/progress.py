"""The one line that shows progress. It appears whenever the terminal has been silent, and gives way to any output."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from dumpview.messages import Text, translated
from dumpview.output.terminal import Terminal, cell_width

READING = Text("reading")  # the one task that counts bytes
CAPTURES = Text("captures")  # the one that shows how many of how many are done
_WORKING = Text("working")
_PATIENCE = 0.7  # seconds of silence before the line appears
_INTERVAL = 0.1
_BAR_WIDTH = 30
_ERASE = b"\r\x1b[2K"


@dataclass
class Task:
    name: str = _WORKING
    done: int = 0
    total: int | None = None
    reported: float = field(default_factory=time.monotonic)

    @property
    def is_waiting(self) -> bool:
        """Whether it waits at a pipe, whose writer may be using the terminal."""
        return self.name == READING and self.total is None and time.monotonic() - self.reported > _PATIENCE

    def in_words(self, unicode: bool) -> str:
        name = translated(self.name)
        if not self.total:
            return f"{name} {self.done / 2**20:,.1f} MiB" if self.name == READING else name
        share = min(self.done / self.total, 1)
        full, empty = "━─" if unicode else "#-"
        amounts: dict[str, str] = {
            READING: f"{self.done / 2**20:,.1f}/{self.total / 2**20:,.1f} MiB",
            CAPTURES: f"{self.done}/{self.total}",
        }
        bar = (full * round(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, empty)
        return f"{name} {bar} {amounts.get(self.name, f'{share:.0%}')}"


class _ProgressLine:
    """Work sets `task`, and a thread of its own draws it. Output is written within `making_room`."""

    def __init__(self) -> None:
        self.task = Task()
        self.is_on = False
        self._lock = threading.RLock()
        self._is_shown = False
        self._due = 0.0

    def start(self) -> None:
        """Do nothing unless standard error is a terminal that can erase a line."""
        terminal = Terminal(sys.stderr)
        if terminal.interactive and os.environ.get("TERM") != "dumb":
            self.is_on, self._due = True, time.monotonic() + _PATIENCE
            threading.Thread(target=self._keep_drawing, args=(terminal,), daemon=True).start()

    def stop(self) -> None:
        with self._lock:
            self.is_on = False
            self._erase()

    @contextmanager
    def making_room(self, *, ends_line: bool) -> Iterator[None]:
        with self._lock:
            self._erase()
            try:
                yield
            finally:
                self._due = time.monotonic() + _PATIENCE if ends_line else float("inf")

    def _erase(self) -> None:
        if self._is_shown:
            self._is_shown = False
            with suppress(OSError):
                os.write(2, _ERASE)

    def _keep_drawing(self, terminal: Terminal) -> None:
        start = time.monotonic()
        while self.is_on:
            time.sleep(_INTERVAL)
            with self._lock, suppress(OSError):
                if not self.is_on or time.monotonic() < self._due or self.task.is_waiting or _is_in_background():
                    self._erase()
                    continue
                minutes, seconds = divmod(int(time.monotonic() - start), 60)
                text = f"{self.task.in_words(terminal.unicode)}  {minutes}:{seconds:02}"
                while cell_width(text) >= (terminal.size.columns or 1):  # a line that wraps could not be erased
                    text = text[:-1]
                self._is_shown = True
                os.write(2, _ERASE + text.encode(terminal.stream.encoding, "replace"))


def _is_in_background() -> bool:
    try:
        return os.tcgetpgrp(2) != os.getpgrp()
    except OSError:  # the terminal does not control this process
        return False


progress_line = _ProgressLine()
