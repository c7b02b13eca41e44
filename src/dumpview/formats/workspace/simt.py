"""The Ascend 950's SIMT area, which follows a workspace's slots: one small slot per thread."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Literal, NamedTuple

import numpy as np

from dumpview.formats.device import codes
from dumpview.formats.device.decode import Origin
from dumpview.formats.device.framing import heads_at, walk
from dumpview.formats.device.printf import Messages
from dumpview.formats.device.schemas import WORKSPACE_MAGIC, Cell, DumpHead, RecordHead, SimtMeta
from dumpview.io.stream import Stream
from dumpview.model.batch import Batch
from dumpview.model.columns import ints
from dumpview.model.records import OVERFLOWED, Message, Notice, Record

SLOT_SIZE = 2048
_OPENING = DumpHead.size + SimtMeta.size
_MESSAGE_TAGS = (codes.THREAD_MESSAGE, codes.PRINT, codes.ASSERT)


def opens_thread(head: SimpleNamespace, meta: SimpleNamespace) -> bool:
    # Where a core's meta record has its type, a thread's has a high byte of the thread id: zero.
    return bool(head.block_initial_space == SLOT_SIZE and meta.core_type == 0)


def read_threads(stream: Stream, data: bytes, origin: Origin) -> Iterator[Batch]:
    """Read the threads' slots that `data`, the stream's next bytes, opens with."""
    slots = np.arange(0, len(data) - _OPENING + 1, SLOT_SIZE)
    heads, metas = DumpHead.gather(data, slots), SimtMeta.gather(data, slots + DumpHead.size)
    marked = heads["magic"] == WORKSPACE_MAGIC
    foreign = marked & (heads["block_initial_space"] != SLOT_SIZE)
    ours = np.flatnonzero(marked & (foreign.cumsum() == 0))
    busy = ours[(heads["block_remain_len"][ours] != SLOT_SIZE - _OPENING) | (heads["rsv"][ours] == OVERFLOWED)]
    decoder = _ThreadDecoder(data, stream.offset, origin)
    wrong_bytes = np.count_nonzero((heads["magic"] ^ WORKSPACE_MAGIC).view("u1").reshape(len(slots), -1), axis=1)
    damaged = (wrong_bytes == 1) & (heads["block_initial_space"] == SLOT_SIZE) & (metas["tag"] == codes.META)
    last = int(np.flatnonzero((marked | damaged) & (foreign.cumsum() == 0))[-1])
    for start in slots[: last + 1][damaged[: last + 1]].tolist():
        decoder.add_damaged_slot(start)
    for row in busy.tolist():
        start = int(slots[row])
        slot = _ThreadSlot(
            block=int(heads["core"][row]),
            thread=int(metas["thread"][row]),
            start=start,
            end=start + SLOT_SIZE - int(heads["block_remain_len"][row]),
            overflowed=heads["rsv"][row] == OVERFLOWED,
        )
        decoder.add_slot(slot)
    yield Batch.of(decoder.finish())
    stream.skip(min(int(slots[last]) + SLOT_SIZE, len(data)))


class _ThreadSlot(NamedTuple):
    block: int
    thread: int
    start: int
    end: int  # of its records
    overflowed: bool


class _PendingMessage(NamedTuple):
    message: Message  # still without its text
    start: int
    end: int


class _ThreadDecoder:
    """Gathers the messages of many slots, so that their texts are formatted in one step."""

    def __init__(self, data: bytes, base: int, origin: Origin) -> None:
        self._data, self._base, self._origin = data, base, origin
        self._records: list[Record] = []
        self._pending: list[_PendingMessage] = []

    def _notice(self, level: Literal["problem", "warning"], at: int, text: str, kind: str | None = None) -> None:
        self._records.append(Notice(**self._origin, offset=self._base + at, type=level, message=text, kind=kind))

    def add_damaged_slot(self, start: int) -> None:
        self._notice("problem", start, "a thread's DumpHead is damaged: its magic is wrong; its slot is lost")

    def add_slot(self, slot: _ThreadSlot) -> None:
        owner = f"block {slot.block}, thread {slot.thread}"
        if slot.end < slot.start + _OPENING:
            text = f"the DumpHead of {owner} is impossible: block_remain_len is too large; its slot is lost"
            self._notice("problem", slot.start, text)
            return
        if slot.overflowed:
            self._notice("warning", slot.start, f"the buffer of {owner} overflowed on the device", kind="overflow")
        bounds = walk(self._data, slot.start + _OPENING, min(slot.end, len(self._data)))
        tags = heads_at(self._data, bounds[:-1])["tag"].tolist()
        for tag, start, end in zip(tags, bounds.tolist(), bounds[1:].tolist(), strict=False):
            if tag not in _MESSAGE_TAGS or end - start < RecordHead.size + Cell.size:
                self._notice("problem", start, f"a record of {owner} with tag {tag} is no message; it was skipped")
                continue
            message = Message(
                **self._origin,
                offset=self._base + start,
                type="assert" if tag == codes.ASSERT else "print",
                block=(slot.block, 0, 0),
                thread=(slot.thread, 0, 0),
            )
            self._pending.append(_PendingMessage(message, start, end))
        if bounds[-1] != slot.end:
            text = f"the slot of {owner} is cut or has a wrong length; its rest is lost"
            self._notice("problem", int(bounds[-1]), text)

    def finish(self) -> list[Record]:
        starts = ints([pending.start + RecordHead.size for pending in self._pending])
        messages = Messages(self._data, starts, ints([pending.end for pending in self._pending]))
        for row, (message, start, _) in enumerate(self._pending):
            if row in messages.lost:
                self._notice("problem", start, f"a message is lost: {messages.lost[row]}")
                continue
            message.text = messages.texts[row]
            if "[ASSERT]" in message.text[:40]:  # threads have one tag for both kinds of message
                message.type = "assert"
            self._records.append(message)
        return sorted(self._records, key=lambda record: record.offset or 0)
