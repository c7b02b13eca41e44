"""Tell a core's printf text from the host's, in logs where nothing marks it."""

import math
import re
from dataclasses import replace
from typing import NamedTuple

from dumpview.formats.device import schemas
from dumpview.formats.log.held_lines import HOST_LINE, HeldLines
from dumpview.formats.log.sizes import VERSION_LINE_BYTES
from dumpview.model import dtypes
from dumpview.model.records import Head, Message, Record, Tensor

# A host's line that touches a word or follows a list of numbers. After a time or a tag, it is the host's own prefix.
_GLUED_TO_HOST = re.compile(
    r"(?P<own>(?![\W\dTZ]*\d:\d\d).*?(?:[\w.!]|[ ,=][-\d.]+,? ))\[(?:INFO|WARN|WARNING|ERROR|DEBUG|FATAL)\]"
)
_NUMBER = re.compile(r"0x[0-9a-f]+|-?(?:\d+\.\d{6}|\d+|\bnan\b|\binf\b)")
# A call stores its head, a cell and its text; numbers can be longer than what they are stored in.
_CALL_BYTES = schemas.RecordHead.size + schemas.Cell.size
_LONGEST_GLUED = 2000


class _Ending(NamedTuple):
    """How a core's text ended."""

    lines: int
    last_line: str

    @property
    def lacks_newline(self) -> bool:
        return not self.last_line.endswith("\n")

    def start_of(self, text: str) -> str | None:
        """The start of the text that is this last line, but for its numbers."""
        if text == self.last_line:
            return text
        at = 0
        for index, literal in enumerate(_NUMBER.split(self.last_line)):
            if index:
                if not (number := _NUMBER.match(text, at)):
                    return None
                at = number.end()
            if not text.startswith(literal, at):
                return None
            at += len(literal)
        return text[:at]


class PrintfText:
    """The lines after one head.

    Those that the core had room for, by the head's byte count, are its own. The others, and all from a line that
    looks like a host's log, are held back: they are the core's only if the launch's output goes on after them.
    If it does not, those that the core had room for are kept with no core.

    If the last printf of a launch has no newline, the host's text goes on in its line. The cores before it, its peers,
    show where it ends, above all a twin: one that used as many bytes.
    """

    def __init__(self, head: Head | None, previous: "PrintfText | None" = None) -> None:
        self._room: float = math.inf
        if head and head.block_initial_space and head.block_remain_len is not None:
            self._room = head.block_initial_space - head.block_remain_len - schemas.DumpHead.size - schemas.Meta.size
        self.at_start = True  # until the version line or a tensor comes
        self.held = HeldLines()
        # For the held lines. Those that look like the host's are counted apart, so that they crowd out no others.
        self._rooms: dict[bool, float] = {}
        self._new_call = True
        self._bytes = self._room
        self._lines, self._last_line = 0, ""
        self._own_start: Message | None = None  # of the first held line
        self._endings: dict[float, _Ending] = {}  # of the peers, by the bytes that they used
        if previous and previous.has_byte_count and self.has_byte_count:
            self._endings = previous._endings
            known = self._endings.get(previous._bytes)
            if previous._lines > (known.lines if known else 0):
                self._endings[previous._bytes] = _Ending(previous._lines, previous._last_line)
        self._twin = self._endings.get(self._bytes)
        self._is_finished = False  # whether it has printed the line that its twin ended with

    @property
    def has_byte_count(self) -> bool:
        return self._room != math.inf

    def would_drop(self, text: str) -> bool:
        """A quick answer for the many lines of a host that follow a launch."""
        return self.held.has_dropped and self._rooms[bool(HOST_LINE.match(text))] < 0

    def admits(self, line: Message) -> bool:
        if self._new_call:
            self._room -= _CALL_BYTES
            self._new_call = False
        room, text, size = self._room, line.text, _length_without_digits(line.text)
        self._room -= size
        self._lines += 1
        self._last_line = text
        if not self.held:
            own = self._own_part(text, room)
            if own == text:
                return True
            if own:
                self._own_start = replace(line, text=own)
            self._rooms = dict.fromkeys((False, True), -1 if own or self._is_finished else room)
        is_like_host = bool(HOST_LINE.match(text))
        self._rooms[is_like_host] -= size
        self.held.add(line, may_be_kernels=self._rooms[is_like_host] >= 0)
        return False

    def _own_part(self, text: str, room: float) -> str | None:
        """All of the line, its start, or nothing. `room` is what was left before it."""
        twin = self._twin
        if twin and self._lines >= twin.lines:
            own = twin.start_of(text)
            if own and _fits(own, room):
                self._is_finished = True
                return own
            if self._is_finished:
                return None
        if HOST_LINE.match(text):
            return None
        return text if self._room >= 0 else self._start_that_fits(text, room)

    def _start_that_fits(self, text: str, room: float) -> str | None:
        """Of a line that is too long to be all the core's."""
        glued = _GLUED_TO_HOST.match(text[:_LONGEST_GLUED])
        starts = [glued["own"] if glued else None]
        starts += [ending.start_of(text) for ending in self._endings.values() if ending.lacks_newline]
        if fitting := [start for start in starts if start and _fits(start, room)]:
            return max(fitting, key=len)
        if self._twin and self._twin.lacks_newline and self._twin.lines == self._lines and room > 0:
            return text  # it starts with the core's last message, but nothing shows where that ends
        return None

    def count_lines(self, texts: list[str], calls: int) -> None:
        """For lines that need not be admitted, since a tensor follows each call."""
        self._room -= calls * _CALL_BYTES + _length_without_digits("".join(texts))
        self._lines += len(texts)
        self._last_line = texts[-1]

    def count_tensors(self, count: int, payload: int) -> None:
        self.at_start = False
        self._room -= count * schemas.DumpTensorHead.size + payload

    def count_record(self, record: Record) -> None:
        if isinstance(record, Tensor):
            self.count_tensors(1, record.dump_size * dtypes.named(record.data_type).itemsize)
        elif isinstance(record, Message) and record.text.startswith("CANN Version"):
            self.at_start = False
            self._room -= VERSION_LINE_BYTES

    def release(self) -> list[Message]:
        """The launch's output goes on, which vouches for the lines held so far."""
        self._new_call, self._own_start, self._is_finished = True, None, False
        return self.held.release() if self.held else []

    def last_messages(self) -> list[Message]:
        """The launch's output is over, so what is held is the host's, except perhaps for these."""
        return [self._own_start] if self._own_start else self.held.without_core()


def _length_without_digits(text: str) -> int:
    return len(text.encode("ascii", "replace").translate(None, b"0123456789"))


def _fits(text: str, room: float) -> bool:
    return _length_without_digits(text) <= room
