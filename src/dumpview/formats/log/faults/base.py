"""What the readers of all origins share."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dumpview.model.records import Fault, Notice

_MAX_TEXT = 8000  # characters of a report that its record keeps
_NOT_THE_USERS = re.compile(
    r"tikicpulib|cpudebug|tikcpp|ascendc/include|asc/impl|asc/include|^/usr/include/|(?:^|/)(?:sysdeps|nptl|csu)/"
    r"|ascendc/(?:impl|highlevel_api)/|(?:ccec|bisheng)_compiler/|/lib/clang/|/include/c\+\+/|(?:^|/)auto_gen_[^/]*$"
    r"|(?:^|/)(?:abort|raise|assert|pthread_kill|libc_sigaction|sigaction)\.c:"
)
_COMMENT = re.compile(r"\s*(?://|/\*|\* |# )")
_OPEN_SINGLE_QUOTE = re.compile(r"(?:^|[\s(=\[])[rbf]?'[^']*$")
# A program's own output can have the words in quotes too: an exception's `repr`, or a log line in JSON.
_QUOTING_OUTPUT = re.compile(r"""^\s*\{["']|^(?!.*\b(?:raise|throw)\b)[^"']*(?:Error[:(]|Exception[:(]|ERROR|\bmsg=)""")

Emit = Callable[[Fault | Notice], None]


@dataclass(frozen=True)
class Line:
    text: str  # without a rank's tag and plog's prefix, but maybe with some launcher's
    source: str
    number: int
    plog_pid: str | None
    launch: Callable[[], int]  # the rank's current one

    def place(self) -> dict[str, Any]:
        return {"source": self.source, "line": self.number, "launch": self.launch()}

    def find(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """The first match, unless the line merely quotes it, as source code and manuals do."""
        found = pattern.search(self.text)
        return None if not found or _is_quotation(self.text[: found.start()][-1000:]) else found


class OriginReader:
    """Reads one origin's reports from the lines of one rank."""

    def __init__(self, emit: Emit) -> None:
        self.emit = emit
        self.checked_by: str | None = None  # a checker's name, once the log shows that it has checked a kernel

    def take(self, line: Line) -> bool:
        """Whether the line is this origin's, and so not a kernel's output."""
        raise NotImplementedError

    def kernel_output_follows(self) -> None:
        """Emit the reports that are whole, so that they keep their place among the records."""

    def pause(self) -> None:
        """The log ends here for now. Emit what is held."""

    def close(self) -> None:
        """The log ends here for good."""
        self.pause()


def _is_quotation(before: str) -> bool:
    if _COMMENT.match(before):
        return True
    in_quotes = before.count('"') % 2 == 1 or before.count("`") % 2 == 1 or _OPEN_SINGLE_QUOTE.search(before)
    return bool(in_quotes) and not _QUOTING_OUTPUT.search(before)


def add_text(fault: Fault, text: str) -> None:
    if len(fault.text) < _MAX_TEXT:
        fault.text += text.strip()[:_MAX_TEXT] + "\n"


def is_users_code(location: str) -> bool:
    """Whether a frame is outside the toolkit, the code that it generates, and the C library."""
    return not _NOT_THE_USERS.search(location)
