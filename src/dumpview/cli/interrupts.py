"""Ctrl-C ends a command with one status and no traceback, wherever it strikes."""

import os
import signal
import sys
from types import FrameType
from typing import NoReturn

from dumpview.cli import status

received = False  # a library may turn the exception into another, as NumPy does while it is imported


def _interrupt(number: int, frame: FrameType | None) -> NoReturn:
    global received
    received = True
    raise KeyboardInterrupt


def _repeat_lost_interrupt(unraisable: "sys.UnraisableHookArgs") -> None:
    """Python would print an exception that arises in a destructor or a callback, and go on."""
    if received:
        # Once more, from where it can be raised.
        signal.signal(signal.SIGALRM, _interrupt)
        signal.setitimer(signal.ITIMER_REAL, 0.01)
    else:
        sys.__unraisablehook__(unraisable)


def watch() -> None:
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, _interrupt)
        if hasattr(signal, "setitimer"):
            sys.unraisablehook = _repeat_lost_interrupt


def leave_at_once_from_now() -> None:
    """For when nothing is left to clean up."""
    if signal.getsignal(signal.SIGINT) is _interrupt:
        signal.signal(signal.SIGINT, lambda number, frame: os._exit(status.INTERRUPTED))
    if received:
        # After Ctrl-C inside `exec`, as when a dataclass is made, Python ends by the signal unless it evaluates again.
        eval("0")
    if received and hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_REAL, 0)  # while Python shuts down, the alarm would kill the process
