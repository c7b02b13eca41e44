"""The loop of `pti stats --follow`."""

import select
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import closing

from dumpview.cli import status
from dumpview.cli.pti_reading import print_notices
from dumpview.io.signals import HeldSignals
from dumpview.output.streams import results_are_unread
from dumpview.output.terminal import Terminal
from dumpview.pti.following import Following, records_in
from dumpview.pti.render.following import Snapshots, Window

_REST_PER_WORK = 4  # so following takes a fifth of a core at most
clock, wait = time.monotonic, time.sleep


def _reader_has_gone() -> bool:
    """Also while there is nothing to write, which would show it."""
    if results_are_unread():
        return True
    try:
        pipe = select.poll()
        pipe.register(sys.stdout, select.POLLERR | select.POLLHUP)
    except (AttributeError, OSError):  # Windows has no poll, and a stream may have no descriptor
        return False
    return any(event & (select.POLLERR | select.POLLHUP) for _, event in pipe.poll(0))


def _note(text: str) -> None:
    status.print_message("note", text)


class Follower:
    def __init__(
        self,
        paths: Sequence[str],
        *,
        strings: Sequence[str],
        filters: Mapping[str, Sequence[str]],
        output_format: str,
        top: int,
    ) -> None:
        terminal = Terminal()
        self._view: Window | Snapshots = Snapshots(terminal, output_format, top, _note)
        if output_format == "table" and Window.suits(terminal):
            self._view = Window(terminal, top)
        self._following = Following(paths, self._report, strings=strings, filters=filters)
        self._held: list[tuple[str, str]] = []  # levels and messages, until the window is given back
        self._problems: list[str] = []
        self._why_empty: list[str] = []

    def _report(self, level: str, text: str) -> None:
        if isinstance(self._view, Window):
            self._held.append((level, text))
        else:
            status.print_message(level, text)

    def _compute(self, now: float) -> None:
        activity = self._following.so_far()
        stats, progress = activity.statistics(), self._following.progress(now)
        self._view.update(stats, progress)
        problems = [f"{notice.place}: {notice.message}" for notice in activity.notices if notice.type == "problem"]
        if problems and not self._problems and isinstance(self._view, Snapshots):
            _note(f"the figures are incomplete, and the end lists why; first: {problems[0]}")
        self._problems = problems
        reason = activity.why_empty()
        self._why_empty = [reason] if reason and progress.records else []

    def _watch(self, interval: float, signals: HeldSignals) -> None:
        while True:
            start = clock()
            if self._following.look(start):
                self._compute(start)
            if self._following.is_over(start):
                return
            remarks = [*self._problems, *self._why_empty, *(text for _, text in reversed(self._held))]
            self._view.show(self._following.progress(start), remarks)
            if _reader_has_gone():
                return
            work = clock() - start
            with signals.interruptible():
                wait(max(interval - work, _REST_PER_WORK * work))

    def _finish(self) -> int:
        self._following.look(now := clock())
        for level, text in self._held:
            status.print_message(level, text)
        if not self._following.has_files:
            _note("no recording has appeared")
            return status.UNUSABLE
        progress = self._following.progress(now)
        activity = self._following.finish()
        if reason := activity.why_empty():
            _note(reason)
        self._view.finish(activity.statistics(), progress._replace(records=records_in(activity)))
        return print_notices(activity)

    def run(self, interval: float) -> int:
        """Returns the exit status."""
        interrupted = False
        try:
            # Ctrl-C must not strike while a chunk is half taken in, or a snapshot half written.
            with HeldSignals() as signals, closing(self._view):
                self._watch(interval, signals)
        except KeyboardInterrupt:
            interrupted = True
        if not interrupted and _reader_has_gone():
            return status.DAMAGED if self._problems else status.DONE
        exit_status = self._finish()
        return status.INTERRUPTED if interrupted else exit_status
