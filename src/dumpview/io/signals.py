"""Lets work be cleaned up before a signal ends the process."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

_ENDING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)]


class HeldSignals:
    """Within this context, a signal takes effect only at its end. Ignored ones, as under nohup, stay ignored."""

    def __init__(self) -> None:
        self._handlers: dict[int, Any] = {}
        self._held: list[int] = []
        self._interruptible = False

    def __enter__(self) -> "HeldSignals":
        if threading.current_thread() is threading.main_thread():  # no other may set handlers
            for number in _ENDING:
                if (handler := signal.getsignal(number)) not in (signal.SIG_IGN, None):
                    self._handlers[number] = handler
                    signal.signal(number, self._receive)
        return self

    def __exit__(self, *exception: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        for number in self._held:
            signal.raise_signal(number)

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """A part that a signal breaks off with an exception."""
        self._interruptible = True
        try:
            while self._held and callable(self._handlers[self._held[0]]):
                self._receive(self._held.pop(0), None)
            if self._held:
                raise KeyboardInterrupt
            yield
        finally:
            self._interruptible = False

    def _receive(self, number: int, frame: FrameType | None) -> None:
        if self._interruptible and callable(handler := self._handlers[number]):
            handler(number, frame)
            return
        self._held.append(number)
        if self._interruptible:
            raise KeyboardInterrupt
