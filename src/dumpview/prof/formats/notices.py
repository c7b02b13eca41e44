"""What is said about an input while it is read."""

from collections.abc import Callable
from typing import Any, NamedTuple

Report = Callable[[str, str], None]  # called with a level and a message
FileReport = Callable[[str, Any, str], None]  # called with the fields of a `Notice`
LOSSES = ("error", "problem")


class Notice(NamedTuple):
    level: str  # error, problem, warning or note
    path: Any  # None if the message names it
    message: str

    @property
    def text(self) -> str:
        return self.message if self.path is None else f"{self.path}: {self.message}"


class Notices(dict[Notice, None]):
    """Each once and in order, as a file may be read several times."""

    def report(self, level: str, path: Any, message: str) -> None:
        self[Notice(level, path, message)] = None


def ignore(*_: object) -> None:
    """Stand in for either kind of report where the same file is reported on by another reading."""
