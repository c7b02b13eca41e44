"""Tell a core's printf text from the host's, in logs where nothing marks it."""

import math
import re

from dumpview.formats.device import schemas
from dumpview.model import dtypes
from dumpview.model.records import Head, Message, Record, Tensor

_HOST_LINE = re.compile(
    r"\W{0,3}(?:INFO|WARN|WARNING|ERROR|DEBUG|FATAL)\b|Traceback|TraceBack|E[A-Z0-9]\d{4}\b|\w*Error:|\[[WEI]\d{3,4} "
)
_DIGITS = dict.fromkeys(map(ord, "0123456789"))
_VERSION_LINE_BYTES = 80
_MAX_HELD = 2000


class PrintfText:
    """The lines after one head.

    Those that the core had room for, by the head's byte count, are its own. The others, and all from a line that
    looks like a host's log, are held back: they are the core's only if the launch's output goes on after them.
    """

    def __init__(self, head: Head | None) -> None:
        self._room: float = math.inf
        if head and head.block_initial_space and head.block_remain_len is not None:
            self._room = head.block_initial_space - head.block_remain_len - schemas.DumpHead.size - schemas.Meta.size
        self.at_start = True  # until the version line or a tensor comes
        self._held: list[Message] = []
        self._new_call = True

    @property
    def has_byte_count(self) -> bool:
        return self._room != math.inf

    def admits(self, line: Message) -> bool:
        # A call stores its head, a cell and its text; numbers can be longer than what they are stored in.
        self._room -= len(line.text.translate(_DIGITS))
        if self._new_call:
            self._room -= schemas.RecordHead.size + schemas.Cell.size
            self._new_call = False
        if not self._held and self._room >= 0 and not _HOST_LINE.match(line.text):
            return True
        if len(self._held) < _MAX_HELD:
            self._held.append(line)
        return False

    def count_tensors(self, count: int, payload: int) -> None:
        self.at_start = False
        self._room -= count * schemas.DumpTensorHead.size + payload

    def count_record(self, record: Record) -> None:
        if isinstance(record, Tensor):
            self.count_tensors(1, record.dump_size * dtypes.named(record.data_type).itemsize)
        elif isinstance(record, Message) and record.text.startswith("CANN Version"):
            self.at_start = False
            self._room -= _VERSION_LINE_BYTES

    def release(self) -> list[Message]:
        """The launch's output goes on, which vouches for the lines held so far."""
        held, self._held, self._new_call = self._held, [], True
        return held if len(held) < _MAX_HELD else []
