"""The program's standard streams, such that losing one never breaks off the work that its exit status rests on."""

import io
import os
import select
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from dumpview.output.progress import progress_line


class _Outlet(io.FileIO):
    """Once its reader has gone or a write has failed, it drops what it is given."""

    def __init__(self, descriptor: int, *, holds_results: bool) -> None:
        super().__init__(descriptor, "wb", closefd=False)
        self.reader_has_gone = False
        self.has_failed = False
        self.raises_for_closed_pipe = False
        self._holds_results = holds_results
        self._is_terminal = self.isatty()
        self._is_pipe = stat.S_IFMT(os.fstat(descriptor).st_mode) in (stat.S_IFIFO, stat.S_IFSOCK)

    def write(self, data: Any) -> int:
        view = memoryview(data).cast("B")
        if self.reader_has_gone or self.has_failed:
            return len(view)
        if self._is_pipe and progress_line.is_on:
            progress_line.stop()  # from now on, the pipe's reader may write to the terminal at any time
        try:
            if self._is_terminal and view:
                with progress_line.making_room(ends_line=view[-1] == ord("\n")):
                    self._write_all(view)
            else:
                self._write_all(view)
        except ConnectionError:
            self.reader_has_gone = True
            if self.raises_for_closed_pipe:
                raise
        except OSError:
            self.has_failed = True
            if self._holds_results:
                raise
        return len(view)

    def _write_all(self, view: memoryview) -> None:
        while view:
            written: int | None = super().write(view)
            if written is None:  # another program has made the pipe non-blocking, and it is full
                select.select([], [self], [])
            else:
                view = view[written:]


_outlets: dict[int, _Outlet] = {}  # by descriptor; none unless dumpview is the program


def guard_standard_streams() -> None:
    # A closed stream's number would go to the next file that is opened. With these modes, reading the input and
    # writing results still fail, while messages are dropped as the user has asked.
    for stream, mode in ((sys.stdin, os.O_WRONLY), (sys.stdout, os.O_RDONLY), (sys.stderr, os.O_WRONLY)):
        if stream is None:
            os.open(os.devnull, mode)
    sys.stdout = _guarded(sys.stdout, 1, holds_results=True)
    sys.stderr = _guarded(sys.stderr, 2, holds_results=False)


def _guarded(stream: TextIO | None, descriptor: int, *, holds_results: bool) -> TextIO:
    if stream and os.name == "nt" and stream.isatty():
        return stream  # a console there does not take bytes
    outlet = _outlets[descriptor] = _Outlet(descriptor, holds_results=holds_results)
    buffer: Any = outlet if getattr(stream, "write_through", False) else io.BufferedWriter(outlet)
    return io.TextIOWrapper(
        buffer,
        encoding=stream.encoding if stream else "utf-8",
        errors=stream.errors if stream else "backslashreplace",
        line_buffering=bool(stream and stream.line_buffering),
        write_through=buffer is outlet,
    )


def start_progress() -> None:
    """Only guarded streams make room for their output."""
    if len(_outlets) == 2:
        progress_line.start()


def results_are_unread() -> bool:
    """Whether standard output is a pipe that its reader has closed."""
    return 1 in _outlets and _outlets[1].reader_has_gone


def any_write_failed() -> bool:
    return any(outlet.has_failed for outlet in _outlets.values())


@contextmanager
def until_the_pipe_closes() -> Iterator[None]:
    """Cuts short the printing of a finished result. Nothing that bears on the exit status may happen in here."""
    if 1 not in _outlets:
        yield
        return
    _outlets[1].raises_for_closed_pipe = True
    try:
        with suppress(ConnectionError):
            yield
    finally:
        _outlets[1].raises_for_closed_pipe = False
