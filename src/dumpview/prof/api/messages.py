"""What is said about each capture, folded when there are many."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from dumpview.model.names import counted, short_list

Report = Callable[[str, str], None]  # called with a level and a message, as the work goes on
FEW_CAPTURES = 8  # up to here, nothing is folded
LOSSES = ("error", "problem")
_NUMBER = re.compile(r"[0-9][0-9,]*")
_DEVICE_NUMBER = re.compile(r"(?<=device_)[0-9]+|(?<=[a-z]\.)[0-9]+")


class Message(NamedTuple):
    level: str  # error, problem, warning or note
    text: str


def with_path_replaced(text: str, old: str, new: str) -> str:
    if new == os.curdir:
        text = text.replace(old + os.sep, "")
    return text.replace(old, new)


@dataclass
class _Repeats:
    first: Message
    first_capture: str
    other_captures: dict[str, None] = field(default_factory=dict)  # an ordered set


class Folding:
    """Passes on the first of each kind of message, and says at the end which other captures had it."""

    def __init__(self, report: Report, capture_count: int) -> None:
        self._report = report
        self._folds = capture_count > FEW_CAPTURES
        self._kinds: dict[Message, _Repeats] = {}

    def add(self, message: Message, path: str, name: str) -> None:
        # A loss keeps its figures, so that one with other figures is shown in full.
        ignored = _DEVICE_NUMBER if message.level in LOSSES else _NUMBER
        kind = Message(message.level, ignored.sub("", message.text.replace(path, "").replace(name, "")))
        repeats = self._kinds.setdefault(kind, _Repeats(message, name))
        if self._folds and repeats.first_capture != name:
            repeats.other_captures[name] = None
        else:
            self._report(*message)

    def finish(self) -> None:
        for repeats in self._kinds.values():
            if names := list(repeats.other_captures):
                level, text = repeats.first
                listed = ", ".join(names) if level in LOSSES else short_list(names, most=3)
                self._report(level, f"{text}; likewise in {counted(len(names), 'more capture')}: {listed}")
