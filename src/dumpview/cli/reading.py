"""From a command's options to what `api` reads, and from what it hears while reading to standard error."""

import os
import stat
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from dumpview.api.source import Listener, Source, binaries_in, kernel_in, labels_for
from dumpview.cli import status
from dumpview.cli.options import FILTERS
from dumpview.io.paths import STDIN
from dumpview.messages import Text
from dumpview.model.errors import DumpviewError, InputError
from dumpview.model.ranges import Choice
from dumpview.model.records import CoreLaunch, Notice
from dumpview.output.progress import READING, Task, progress_line
from dumpview.output.streams import results_are_unread

_DEFAULT_INPUT = "dump.bin"
_MOST_READ_UNSEEN = 128 << 20  # bytes that are still searched for damage after a pipe has closed


def default_input() -> str:
    try:
        found = os.fstat(0)
    except OSError:
        found = None
    if found and (stat.S_ISFIFO(found.st_mode) or stat.S_ISREG(found.st_mode) or stat.S_ISSOCK(found.st_mode)):
        return STDIN
    if os.path.exists(_DEFAULT_INPUT):
        return _DEFAULT_INPUT
    raise InputError(
        Text("no input: name a file or folder, pipe a dump in, or put one at ./{name}", name=_DEFAULT_INPUT)
    )


def source_of(paths: Sequence[str], options: Mapping[str, Any]) -> Source:
    labels = options.get("labels")
    if labels == "none" and not os.path.isfile(labels):
        labels = {}
    paths = tuple(paths) or (default_input(),)
    return Source(
        paths=paths,
        labels=labels_for(paths, labels),
        kernel=kernel_in(options.get("source")),
        binaries=binaries_in(options.get("binary")),
        chip=options.get("chip"),
        op_type=options.get("op_type"),
        as_type=options.get("as_type"),
        print_values=bool(options.get("print_values")),
        follow=bool(options.get("follow")),
    )


def filters_of(options: Mapping[str, Any]) -> dict[str, Choice]:
    """Those that were given."""
    return {name: options[name] for name in FILTERS if options.get(name)}


class ConsoleListener(Listener):
    """Shows progress and notices on standard error. It can serve several readings, one after the other."""

    def __init__(self) -> None:
        self.status = status.DONE
        self._held_overflows: dict[CoreLaunch, Notice] | None = None
        self._bytes_read = 0
        self._total_bytes: int | None = None
        self._notices = status.NoticePrinter("dumpview parse")

    def expect_bytes(self, total: int | None) -> None:
        self._bytes_read, self._total_bytes = 0, total
        self.advance(0)

    def advance(self, count: int) -> None:
        self._bytes_read += count
        progress_line.task = Task(READING, self._bytes_read, self._total_bytes)
        if count:
            self.stop_if_unread()

    def stop_if_unread(self) -> None:
        """After `| head` the rest is read for the exit status alone, unless it is long or may never end."""
        total = self._total_bytes
        if results_are_unread() and (total is None or total - self._bytes_read > _MOST_READ_UNSEEN):
            sys.exit(self.status)

    def working(self, task: str, done: int, total: int) -> None:
        progress_line.task = Task(task, done, total)

    def busy(self, task: str) -> None:
        progress_line.task = Task(task)

    @contextmanager
    def results_report_overflow(self, they_do: bool) -> Iterator[None]:
        """If they do, a warning would say it twice, so it is printed only when an error leaves no results."""
        held: dict[CoreLaunch, Notice] = {}
        self._held_overflows = held if they_do else None
        try:
            yield
        except DumpviewError:
            self._held_overflows = None
            for notice in held.values():
                self.notice(notice)
            raise

    def notice(self, notice: Notice) -> None:
        if notice.type == "problem":
            self.status = status.DAMAGED
        held = self._held_overflows
        if held is not None and notice.kind == "overflow" and held.setdefault(notice._core_launch, notice) == notice:
            return
        message = Text(
            "{place} ({core}): {message}" if notice.core else "{place}: {message}",
            place=notice.place,
            core=notice.core,
            message=notice.message,
        )
        self._notices.print_message(notice.type, message)

    def say(self, level: str, text: str) -> None:
        status.print_message(level, text)

    def done_reading(self) -> None:
        progress_line.task = Task()
        self._notices.finish()
        self._notices = status.NoticePrinter("dumpview parse")
