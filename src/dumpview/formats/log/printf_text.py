"""Tell a core's printf text from the host's, in logs where nothing marks it."""

import math
import re
from dataclasses import replace
from typing import NamedTuple

from dumpview.formats.device import schemas
from dumpview.formats.log.missing import VERSION_LINE_BYTES
from dumpview.model import dtypes
from dumpview.model.records import Head, Message, Record, Tensor

HOST_LINE = re.compile(
    r"\W{0,3}(?:INFO|WARN|WARNING|ERROR|DEBUG|FATAL)\b|Trace[bB]ack|E[A-Z0-9]\d{4}\b|\w*Error:|\[[WEI]\d{3,4} |```"
)
MAY_BE_HOSTS = (("may_be_hosts", True),)  # the details of a message whose writer is not known
_MOST_HELD = 50_000  # lines, which is more than the printf calls that fit into a core's 1 MiB
MOST_OF_HOST = 2000  # lines; so many of the host are not taken for a core's, whatever follows them
# A host's line that touches a word or follows a list of numbers. After a time or a tag, it is the host's own prefix.
_GLUED_TO_HOST = re.compile(
    r"(?P<own>(?![\W\dTZ]*\d:\d\d).*?(?:[\w.!]|[ ,=][-\d.]+,? ))\[(?:INFO|WARN|WARNING|ERROR|DEBUG|FATAL)\]"
)
_NUMBER = re.compile(r"0x[0-9a-f]+|-?(?:\d+\.\d{6}|\d+|\bnan\b|\binf\b)")
# A call stores its head, a cell and its text; numbers can be longer than what they are stored in.
_CALL_BYTES = schemas.RecordHead.size + schemas.Cell.size
_LONGEST_GLUED = 2000


class HeldLines:
    """A line that may be the kernel's is never dropped. The host's lines are, if there are many or nothing follows."""

    def __init__(self) -> None:
        self.has_dropped = False
        self._lines: list[tuple[Message, bool]] = []
        self._of_host = 0

    def __bool__(self) -> bool:
        return bool(self._lines or self._of_host)

    def add(self, line: Message, *, may_be_kernels: bool) -> None:
        self._of_host += not may_be_kernels
        self.has_dropped = self._of_host >= MOST_OF_HOST
        if may_be_kernels or not self.has_dropped:
            self._lines.append((line, may_be_kernels))

    def release(self) -> list[Message]:
        """The output goes on, which vouches for the lines."""
        lines = [line for line, may_be_kernels in self._lines if may_be_kernels or not self.has_dropped]
        self._lines, self._of_host, self.has_dropped = [], 0, False
        return lines

    def without_core(self) -> list[Message]:
        """Nothing vouches for the lines."""
        lines, self._lines = self._lines, []
        return [of_unknown_writer(line) for line, may_be_kernels in lines if may_be_kernels]

    def surplus(self) -> list[Message]:
        """Return the lines that can wait no longer."""
        return self.without_core() if len(self._lines) > _MOST_HELD else []


def of_unknown_writer(line: Message) -> Message:
    line.core, line.block, line.thread, line.details = None, None, None, MAY_BE_HOSTS
    return line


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
        self._bytes_left: float = math.inf
        if head and head.block_initial_space and head.block_remain_len is not None:
            self._bytes_left = (
                head.block_initial_space - head.block_remain_len - schemas.DumpHead.size - schemas.Meta.size
            )
        self.at_start = True  # until the version line or a tensor comes
        self.held = HeldLines()
        # For the held lines. Those that look like the host's are counted apart, so that they crowd out no others.
        self._held_bytes_left: dict[bool, float] = {}
        self._new_call = True
        self._bytes = self._bytes_left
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
        return self._bytes_left != math.inf

    def would_drop(self, text: str) -> bool:
        """A quick answer for the many lines of a host that follow a launch."""
        return self.held.has_dropped and self._held_bytes_left[bool(HOST_LINE.match(text))] < 0

    def admit(self, texts: list[str], start: int) -> int:
        """Take the lines from `start` on that are the core's, and return the index of the first that is in doubt."""
        if self.held:
            return start
        if self._new_call:
            self._bytes_left -= _CALL_BYTES
            self._new_call = False
        for index in range(start, len(texts)):
            text = texts[index]
            size = _length_without_digits(text)
            if self._own_part(text, size) != text:
                return index
            self._count_lines(1, size, text)
        return len(texts)

    def hold(self, line: Message) -> None:
        """Take a line that was not admitted."""
        text, size = line.text, _length_without_digits(line.text)
        if not self.held:
            if own := self._own_part(text, size):
                self._own_start = replace(line, text=own)
            self._held_bytes_left = dict.fromkeys((False, True), -1 if own or self._is_finished else self._bytes_left)
        self._count_lines(1, size, text)
        is_like_host = bool(HOST_LINE.match(text))
        self._held_bytes_left[is_like_host] -= size
        self.held.add(line, may_be_kernels=self._held_bytes_left[is_like_host] >= 0)

    def _own_part(self, text: str, size: int) -> str | None:
        """Return all of the next line, its start, or nothing."""
        twin = self._twin
        if twin and self._lines + 1 >= twin.lines:
            own = twin.start_of(text)
            if own and self._fits(own):
                self._is_finished = True
                return own
            if self._is_finished:
                return None
        if HOST_LINE.match(text):
            return None
        return text if size <= self._bytes_left else self._start_that_fits(text)

    def _start_that_fits(self, text: str) -> str | None:
        """Return the core's part of a line that is too long to be all its own."""
        glued = _GLUED_TO_HOST.match(text[:_LONGEST_GLUED])
        starts = [glued["own"] if glued else None]
        starts += [ending.start_of(text) for ending in self._endings.values() if ending.lacks_newline]
        if fitting := [start for start in starts if start and self._fits(start)]:
            return max(fitting, key=len)
        if self._twin and self._twin.lacks_newline and self._twin.lines == self._lines + 1 and self._bytes_left > 0:
            return text  # it starts with the core's last message, but nothing shows where that ends
        return None

    def _fits(self, text: str) -> bool:
        return _length_without_digits(text) <= self._bytes_left

    def _count_lines(self, count: int, size: int, last_line: str) -> None:
        self._bytes_left -= size
        self._lines += count
        self._last_line = last_line

    def count_calls(self, texts: list[str], calls: int) -> None:
        """Count lines that need not be admitted, since a tensor follows each call."""
        self._count_lines(len(texts), calls * _CALL_BYTES + _length_without_digits("".join(texts)), texts[-1])

    def count_tensors(self, count: int, payload: int) -> None:
        self.at_start = False
        self._bytes_left -= count * schemas.DumpTensorHead.size + payload

    def count_record(self, record: Record) -> None:
        if isinstance(record, Tensor):
            self.count_tensors(1, record.dump_size * dtypes.named(record.data_type).itemsize)
        elif isinstance(record, Message) and record.text.startswith("CANN Version"):
            self.at_start = False
            self._bytes_left -= VERSION_LINE_BYTES

    def release(self) -> list[Message]:
        """The launch's output goes on, which vouches for the lines held so far."""
        self._new_call, self._own_start, self._is_finished = True, None, False
        return self.held.release() if self.held else []

    def last_messages(self) -> list[Message]:
        """The launch's output is over, so what is held is the host's, except perhaps for these."""
        return [self._own_start] if self._own_start else self.held.without_core()


def _length_without_digits(text: str) -> int:
    return len(text.encode("ascii", "replace").translate(None, b"0123456789"))
