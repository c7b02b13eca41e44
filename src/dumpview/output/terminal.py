"""Where output goes, and what it may contain there."""

import io
import locale
import os
import re
import sys
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple, TextIO, TypeVar

from dumpview.messages import CHINESE, CLOSING_MARKS, OPENING_MARKS, translated

T = TypeVar("T")

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_DEFAULT_COLUMNS = 80
# A line can break at a space, or beside a Chinese character, but its punctuation stays with it.
_WORD = f"( *)([{OPENING_MARKS}]*(?:[{CHINESE}]|[^ {CHINESE}{OPENING_MARKS}{CLOSING_MARKS}]+)[{CLOSING_MARKS}]*|[^ ])"


def escape_controls(text: str) -> str:
    """Translate, and write control characters as escapes, so that text from a dump cannot steer a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], translated(text))


def one_line(text: str) -> str:
    return escape_controls(text).rstrip("\n").replace("\n", "\\n").replace("\t", " ")


def cell_width(text: str) -> int:
    """A Chinese character fills two cells of a terminal."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def wrapped(text: str, width: int | None, indent: int = 0) -> list[str]:
    """Translate and wrap, with a hanging indent. `textwrap` and Rich cannot break a line of Chinese."""
    margin, paragraphs = " " * indent, escape_controls(text).split("\n")
    if width is None:
        return [margin + paragraph for paragraph in paragraphs]
    lines: list[str] = []
    for paragraph in paragraphs:
        for at, (space, word) in enumerate(re.findall(_WORD, paragraph.expandtabs())):
            if at == 0:
                lines.append(margin + space + word)
            elif cell_width(lines[-1] + space + word) <= max(width, 20):
                lines[-1] += space + word
            else:
                lines.append(f"{margin}  {word}")
    return lines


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
        text = translated(text)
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
        self.write(f"{translated(text)}\n".encode(self.stream.encoding, "backslashreplace"))

    def paragraph(self, text: str, indent: int = 0) -> None:
        """Any text, wrapped to the window."""
        for line in wrapped(text, self.size.columns, indent):
            self.line(line)

    def flush(self) -> None:
        self.stream.buffer.flush()


def printed(render: Callable[[Terminal, T], None], result: T) -> str:
    """What a command would print, as a string."""
    text = io.TextIOWrapper(out := io.BytesIO(), "utf-8")
    render(Terminal(text), result)
    text.flush()
    return out.getvalue().decode()
