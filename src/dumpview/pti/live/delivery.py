"""What monitors and hooks share: a queue, and a user's function that must not take the program down."""

import atexit
import ctypes
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from dumpview.model.errors import OptionError
from dumpview.pti.api import warn_the_caller
from dumpview.pti.live.queue import Queue

MAX_PENDING = 200_000  # more than the records of one 8 MiB buffer of launches, which arrive all at once


def check_options(max_pending: int, **functions: object) -> None:
    for name, function in functions.items():
        if function is not None and not callable(function):
            raise OptionError(f"{name} must be a function, not {function!r}")
    if not 1 <= max_pending < 1 << 64:
        raise OptionError("max_pending must be 1 or more, and fit 64 bits")


class Delivery:
    """The base of `Monitor` and `Hook`. It has their thread, and counts what went wrong."""

    _noun: str  # for warnings: what this is,
    _items: str  # and what it delivers

    def __init__(self, native: ctypes.CDLL, max_pending: int) -> None:
        self._native, self._queue = native, Queue(native, max_pending)
        self._thread: threading.Thread | None = None
        self._abandoned = False
        self._errors = self._skipped = 0

    @property
    def dropped(self) -> int:
        """How many records, or enters and exits, were lost because too many were waiting."""
        return self._queue.dropped + self._skipped

    @property
    def errors(self) -> int:
        """How often a function raised an exception."""
        return self._errors

    def _start_thread(self, work: Callable[[], None]) -> None:
        # Python waits for any other kind of thread before it runs the exit handler that would end this one.
        thread = threading.Thread(target=work, name=f"dumpview {self._noun}", daemon=True)
        thread.start()
        self._thread = thread

    def _deliver(self, function: Callable[[Any], object], argument: object) -> None:
        """This is for our own thread, which no signal handler runs on."""
        if self._abandoned:
            self._skipped += 1
            return
        try:
            function(argument)
        except BaseException as error:
            self._report(error)

    def _report(self, error: BaseException) -> None:
        self._errors += 1
        if self._errors == 1:
            with suppress(Exception):  # standard error may be closed
                lead = f"dumpview: warning: the function of a {self._noun} failed; further failures are only counted\n"
                sys.stderr.write(lead + "".join(traceback.format_exception(error)))

    def _finish(self) -> None:
        """Wait until all is delivered, and warn of what went wrong. After a Ctrl-C here, the rest is skipped."""
        try:
            if self._thread and self._thread is not threading.current_thread():
                self._thread.join()
        except BaseException:
            self._abandoned = True
            raise
        if dropped := self.dropped:
            advice = "take them faster, choose fewer, or raise max_pending"
            warn_the_caller(f"a {self._noun} fell behind and dropped {dropped} of its {self._items}; {advice}")
        if self._errors > 1:
            warn_the_caller(f"the function of a {self._noun} failed {self._errors} times")

    @contextmanager
    def _finishing(self) -> Iterator[None]:
        """Finish at the end of the block, or when Python exits if that comes first."""
        finished = False

        def finish_once() -> None:
            nonlocal finished
            if not finished:
                finished = True
                self._finish()

        atexit.register(finish_once)
        try:
            yield
        finally:
            atexit.unregister(finish_once)
            finish_once()
