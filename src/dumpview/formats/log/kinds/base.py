"""What the line parser needs to know of a kind of record."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from dumpview.formats.log.line_parser import LineParser

MAX_LINES = 12  # that pasting can break a head or an assert into
_ONLY_A_TIME = re.compile(r"[\W\dTZ]*\d:\d\d[\W\dTZ]*")


class RecordStart(NamedTuple):
    """The part of a line from one marker to the next, or to the line's end."""

    marker: str
    rest: str  # what follows the marker
    text: str  # all of it, with the core's prefix if it has one
    core: str | None  # if a prefix such as `[AIV Block 3]` names it
    ending: str  # the newline, if the line ends here
    ends_line: bool
    cut_tensor_short: bool  # whether a tensor was still waiting for values


class RecordKind(NamedTuple):
    marker: str  # a pattern for how it starts. It should open with a plain character, which keeps the search fast
    keywords: tuple[bytes, ...]  # a text that holds one of these is read as a log
    read: Callable[["LineParser", RecordStart], None]  # emits the record, or opens one that takes more lines
    counts_in_quotes: bool = False  # otherwise a marker after a quote mark is taken for source code


class OpenRecord(Protocol):
    """A record that may go on over the next lines."""

    done: bool

    def take_line(self, text: str) -> str | None:
        """Take what belongs to the record and return the rest, or None if the text is someone else's."""

    def close(self, parser: "LineParser") -> None:
        """Emit the record as far as it came."""


def is_only_a_time(text: str) -> bool:
    """Chat programs put such lines between those of a pasted log."""
    return bool(_ONLY_A_TIME.fullmatch(text[:99]))
