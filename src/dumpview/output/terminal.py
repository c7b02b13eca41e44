"""Where output goes, and what it may contain there."""

import locale
import os
import re
import sys
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple, TextIO

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_DEFAULT_COLUMNS = 80


def escape_controls(text: str) -> str:
    """Control characters written as escapes, so that text from a dump cannot steer a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    return escape_controls(text.rstrip("\n")).replace("\n", "\\n").replace("\t", " ")


def wrapped(text: str, width: int | None, indent: int = 0) -> list[str]:
    import textwrap  # Rich's wrapping has no hanging indent

    margin, lines = " " * indent, escape_controls(text).split("\n")
    if width is None:
        return [margin + line for line in lines]
    wrapper = textwrap.TextWrapper(
        max(width, 20),
        initial_indent=margin,
        subsequent_indent=margin + "  ",
        break_on_hyphens=False,
        break_long_words=False,
    )
    return [part for line in lines for part in wrapper.wrap(line)]


@cache
def _styler(style: str) -> Callable[[str], str]:
    from rich.style import Style  # takes 10 ms, which output without colour is spared

    return Style.parse(style).render


class Size(NamedTuple):
    """None where nothing has to fit."""

    columns: int | None
    lines: int | None


class Terminal:
    """Standard output or error, whether or not a person is looking at it."""

    def __init__(self, stream: TextIO | None = None) -> None:
        self.stream = stream or sys.stdout
        self.interactive = self.stream.isatty()
        self.colour = self.interactive and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        # Python writes UTF-8 in the C locale too, so ask the locale as well.
        codeset = locale.nl_langinfo(locale.CODESET) if hasattr(locale, "nl_langinfo") else "utf"
        self.unicode = "utf" in codeset.lower() and "utf" in self.stream.encoding.lower()

    @property
    def size(self) -> Size:
        columns, lines = None, None
        if self.interactive:
            window = os.get_terminal_size(self.stream.fileno())
            columns, lines = window.columns, window.lines
        if (asked := os.environ.get("COLUMNS", "")).isdecimal():
            columns = int(asked)
        if not columns:
            columns = _DEFAULT_COLUMNS if self.interactive else None
        return Size(columns, lines or None)

    def styled(self, text: str, style: str) -> str:
        """`style` is one of Rich's, such as `bold red`. The text is never read as markup."""
        if not self.colour or not style or not text:
            return text
        return _styler(style)(text)

    def write(self, data: bytes) -> None:
        view = memoryview(data)
        while view:  # with PYTHONUNBUFFERED a write can be partial
            view = view[self.stream.buffer.write(view) :]

    def write_text(self, blocks: Iterable[bytes]) -> None:
        """UTF-8 that holds text from a dump: as it is for a program, harmless for a person."""
        for block in blocks:
            self.write(escape_controls(block.decode()).encode() if self.interactive else block)

    def line(self, text: str = "") -> None:
        """Text of our own, or text that has been made harmless."""
        self.write(f"{text}\n".encode(self.stream.encoding, "backslashreplace"))

    def paragraph(self, text: str, indent: int = 0) -> None:
        """Any text, wrapped to the window."""
        for line in wrapped(text, self.size.columns, indent):
            self.line(line)

    def flush(self) -> None:
        self.stream.buffer.flush()
