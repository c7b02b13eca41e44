"""A progress bar for long work, on a terminal only."""

import sys
import threading
import time
from typing import Any

from dumpview.output.terminal import Terminal

_PATIENCE = 0.7  # seconds before it appears
_INTERVAL = 0.1
_READING = "reading"  # the one task that counts bytes
CAPTURES = "captures"  # the one that shows how many of how many are done


class ProgressBar:
    def __init__(self, wanted: bool, task: str = _READING) -> None:
        self.task = task
        self.total: int | None = None
        self._due = time.monotonic() + _PATIENCE if wanted and Terminal(sys.stderr).interactive else None
        self._done = 0
        self._bar: Any = None
        self._timer: threading.Timer | None = None

    def advance(self, count: int) -> None:
        self.move_to(self._done + count, self.total)

    def move_to(self, done: int, total: int | None) -> None:
        self._done, self.total = done, total
        if self._timer and not self._bar:
            return  # the timer will start it
        if self._due is not None and time.monotonic() >= self._due:
            self._due = time.monotonic() + _INTERVAL
            self._bar = self._bar or self._start()
            self._bar.update(self._bar.task_ids[0], completed=done, total=total, refresh=True)

    def pulse(self) -> None:
        """For work that seldom or never reports back: the bar appears and moves by itself, until it is cleared."""

        def appear() -> None:
            self._bar = self._start(by_itself=True)

        if self._due is not None:
            self._timer = threading.Timer(_PATIENCE, appear)
            self._timer.start()

    def clear(self) -> None:
        """Make room for other output; the bar comes back if the work goes on."""
        if self._timer:
            self._timer.cancel()
            self._timer.join()
            self._timer = None
        if self._bar:
            self._bar.stop()
            self._bar = None

    def _start(self, *, by_itself: bool = False) -> Any:
        from rich import progress
        from rich.console import Console

        amounts = {_READING: progress.DownloadColumn(binary_units=True), CAPTURES: progress.MofNCompleteColumn()}
        amount = amounts.get(self.task, progress.TaskProgressColumn())
        columns = (self.task, progress.BarColumn(), amount, progress.TimeRemainingColumn())
        options: dict[str, Any] = {"auto_refresh": by_itself, "redirect_stdout": False, "redirect_stderr": False}
        bar = progress.Progress(*columns, console=Console(stderr=True), transient=True, **options)
        bar.add_task("", total=self.total, completed=self._done)
        bar.start()
        return bar
