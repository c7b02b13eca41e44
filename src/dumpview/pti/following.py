"""`pti stats --follow`: the statistics of growing recordings, again and again."""

import select
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import closing

from dumpview.io.signals import HeldSignals
from dumpview.output.progress import progress_line
from dumpview.output.streams import results_are_unread
from dumpview.output.terminal import Terminal
from dumpview.pti.analysis.activity import Activity
from dumpview.pti.analysis.select import Selection
from dumpview.pti.formats.growing import GrowingFiles, Report
from dumpview.pti.render.following import Snapshots, Window

_REST_PER_WORK = 4  # so following takes a fifth of a core at most
clock, wait = time.monotonic, time.sleep


def reader_has_gone() -> bool:
    """Return whether standard output is a closed pipe, even while there is nothing to write that would show it."""
    if results_are_unread():
        return True
    try:
        pipe = select.poll()
        pipe.register(sys.stdout, select.POLLERR | select.POLLHUP)
    except (AttributeError, OSError):  # Windows has no poll, and a stream may have no descriptor
        return False
    return any(event & (select.POLLERR | select.POLLHUP) for _, event in pipe.poll(0))


class Follower:
    """`watch` the paths, and then `finish`."""

    def __init__(
        self, paths: Sequence[str], filters: Mapping[str, Sequence[str]], output_format: str, top: int, report: Report
    ) -> None:
        terminal, self._report = Terminal(), report
        self._view: Window | Snapshots = Snapshots(terminal, output_format, top, report)
        if output_format == "table" and Window.suits(terminal):
            self._view = Window(terminal, top, report)
        self._selection = Selection(filters)
        self._files = GrowingFiles(paths, self._view.report)
        self.problems: list[str] = []  # of the bytes so far
        self._why_empty: list[str] = []

    def _compute(self, now: float) -> None:
        activity = Activity(self._files.snapshots(), self._selection)
        stats, progress = activity.statistics(), self._files.progress(now)
        self._view.update(stats, progress)
        problems = [f"{notice.place}: {notice.message}" for notice in activity.notices if notice.type == "problem"]
        if problems and not self.problems and isinstance(self._view, Snapshots):
            self._report("note", f"the figures are incomplete, and the end lists why; first: {problems[0]}")
        self.problems = problems
        reason = activity.why_empty()
        self._why_empty = [reason] if reason and progress.records else []

    def watch(self, interval: float) -> None:
        """Return once all recordings have ended, or nobody reads the output."""
        progress_line.stop()  # waiting is no work, and the views say how things stand
        # Ctrl-C must not strike while a chunk is half taken in, or a snapshot half written.
        with HeldSignals() as signals, closing(self._view):
            while True:
                start = clock()
                if self._files.look(start):
                    self._compute(start)
                if self._files.have_ended(start):
                    return
                self._view.show(self._files.progress(start), [*self.problems, *self._why_empty])
                if reader_has_gone():
                    return
                work = clock() - start
                with signals.interruptible():
                    wait(max(interval - work, _REST_PER_WORK * work))

    def finish(self, strings: Sequence[str]) -> Activity | None:
        """Print what `pti stats` prints for the same bytes. Return None if no file has appeared."""
        self._files.look(now := clock())
        if isinstance(self._view, Window):
            self._view.print_held_messages()
        if not self._files.recordings and not self._files.others:
            self._report("note", "no recording has appeared")
            return None
        progress = self._files.progress(now)
        activity = Activity(self._files.finish(strings), self._selection)
        if reason := activity.why_empty():
            self._report("note", reason)
        progress = progress._replace(records=sum(process.record_count for process in activity.processes))
        self._view.finish(activity.statistics(), progress)
        return activity
