"""Running a user's function so that nothing it does takes the program down."""

import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from dumpview.model.errors import OptionError


def check_function(name: str, function: object) -> None:
    if function is not None and not callable(function):
        raise OptionError(f"{name} must be a function, not {function!r}")


class Delivery:
    """The thread of a monitor or a hook, and the count of what went wrong in the user's function."""

    def __init__(self, owner: str) -> None:
        self._owner = owner
        self._thread: threading.Thread | None = None
        self._abandoned = False
        self.errors = self.skipped = 0

    @property
    def started(self) -> bool:
        return self._thread is not None

    def start(self, work: Callable[[], None]) -> None:
        # Python waits for any other kind of thread before it runs the exit handler that would end this one.
        thread = threading.Thread(target=work, name=f"dumpview {self._owner}", daemon=True)
        thread.start()
        self._thread = thread

    def call(self, function: Callable[[Any], object], argument: object) -> None:
        """For our own thread, which no signal handler runs on."""
        if self._abandoned:
            self.skipped += 1
            return
        try:
            function(argument)
        except BaseException as error:
            self.report(error)

    def report(self, error: BaseException) -> None:
        self.errors += 1
        if self.errors == 1:
            with suppress(Exception):  # standard error may be closed
                lead = f"dumpview: warning: the function of a {self._owner} failed; further failures are only counted\n"
                sys.stderr.write(lead + "".join(traceback.format_exception(error)))

    def wait(self) -> None:
        """Until all is delivered. After a Ctrl-C here, the rest is skipped."""
        try:
            if self._thread and self._thread is not threading.current_thread():
                self._thread.join()
        except BaseException:
            self._abandoned = True
            raise

    def complaints(self, *, dropped: int, what: str) -> list[str]:
        found = []
        if dropped:
            advice = "take them faster, choose fewer, or raise max_pending"
            found.append(f"a {self._owner} fell behind and dropped {dropped} of its {what}; {advice}")
        if self.errors > 1:
            found.append(f"the function of a {self._owner} failed {self.errors} times")
        return found
