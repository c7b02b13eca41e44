"""A picture that is drawn again and again in a terminal's window."""

import signal
from types import FrameType
from typing import Any

from dumpview.output.terminal import Terminal

# The terminal's second screen leaves what the user had in the window, and above it, as it was.
_ENTER, _LEAVE = b"\x1b[?1049h", b"\x1b[?1049l"
_HOME, _CLEAR_LINE, _CLEAR_BELOW = b"\x1b[H", b"\x1b[2K", b"\x1b[J"
_CUT_LONG_LINES, _WRAP_LONG_LINES = b"\x1b[?7l", b"\x1b[?7h"


class Draft(Terminal):
    """Keeps what would be written to the terminal, laid out for it."""

    def __init__(self, terminal: Terminal) -> None:
        super().__init__(terminal.stream)
        self.data = bytearray()

    def write(self, data: bytes) -> None:
        self.data += data

    def flush(self) -> None:
        pass

    @property
    def lines(self) -> list[bytes]:
        return bytes(self.data).splitlines()


class Screen:
    """The window is taken over by the first `draw`, and given back by `close` and for Ctrl-Z."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._is_open = False
        self._earlier_handler: Any = None

    def draw(self, lines: list[bytes]) -> None:
        """The lines must fit the window's height."""
        opening = b""
        if not self._is_open:
            self._is_open, opening = True, _ENTER
            if hasattr(signal, "SIGTSTP"):
                self._earlier_handler = signal.signal(signal.SIGTSTP, self._suspend)
        picture = b"".join(_CLEAR_LINE + line + b"\n" for line in lines)
        self._terminal.write(opening + _HOME + _CUT_LONG_LINES + picture + _WRAP_LONG_LINES + _CLEAR_BELOW)
        self._terminal.flush()

    def close(self) -> None:
        if not self._is_open:
            return
        self._is_open = False
        if hasattr(signal, "SIGTSTP"):
            signal.signal(signal.SIGTSTP, self._earlier_handler)
        self._terminal.write(_LEAVE)
        self._terminal.flush()

    def _suspend(self, number: int, frame: FrameType | None) -> None:
        self.close()
        signal.raise_signal(number)
