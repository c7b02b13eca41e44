"""The Ascend 950's SIMT area, which follows a workspace's slots: one small slot per thread."""

from collections.abc import Iterator
from itertools import pairwise
from types import SimpleNamespace
from typing import Literal

import numpy as np

from dumpview.formats.device import codes
from dumpview.formats.device.decode import WORKSPACE, Origin, ordered_by_offset
from dumpview.formats.device.framing import head_at, walk
from dumpview.formats.device.printf import Messages
from dumpview.formats.device.schemas import WORKSPACE_MAGIC, Cell, DumpHead, RecordHead, SimtMeta
from dumpview.io.stream import Stream
from dumpview.messages import Text
from dumpview.model.batch import Batch
from dumpview.model.columns import ints
from dumpview.model.records import OVERFLOWED, Message, Notice, Other

SLOT_SIZE = 2048
_OPENING = DumpHead.size + SimtMeta.size


def opens_thread(head: SimpleNamespace, meta: SimpleNamespace) -> bool:
    # Where a core's meta record has its type, a thread's has a high byte of the thread id: zero.
    return bool(head.block_initial_space == SLOT_SIZE and meta.core_type == 0)


def read_threads(stream: Stream, data: bytes, origin: Origin) -> Iterator[Batch]:
    """Read the threads' slots that `data`, the stream's next bytes, opens with."""
    slots = np.arange(0, len(data) - _OPENING + 1, SLOT_SIZE)
    heads, metas = DumpHead.gather(data, slots), SimtMeta.gather(data, slots + DumpHead.size)
    wrong_bytes = np.count_nonzero((heads["magic"] ^ WORKSPACE_MAGIC).view("u1").reshape(len(slots), -1), axis=1)
    marked, has_size = wrong_bytes == 0, heads["block_initial_space"] == SLOT_SIZE
    inside = (marked & ~has_size).cumsum() == 0  # a head of another size belongs to the next launch
    damaged = inside & (wrong_bytes == 1) & has_size & (metas["tag"] == codes.META)
    busy = inside & marked & ((heads["block_remain_len"] != SLOT_SIZE - _OPENING) | (heads["rsv"] == OVERFLOWED))
    decoder = _ThreadDecoder(data, stream.offset, origin)
    for start in slots[damaged].tolist():
        decoder.notice("problem", start, Text("a thread's DumpHead is damaged: its magic is wrong; its slot is lost"))
    for start, thread in zip(slots[busy].tolist(), metas["thread"][busy].tolist(), strict=True):
        decoder.add_slot(start, DumpHead.read(data, start), thread)
    yield decoder.finish()
    stream.skip(min(int(slots[inside & marked | damaged][-1]) + SLOT_SIZE, len(data)))


class _ThreadDecoder:
    """Gathers the messages of many slots, so that their texts are formatted in one step."""

    def __init__(self, data: bytes, base: int, origin: Origin) -> None:
        self._data, self._base, self._origin = data, base, origin
        self._notices: list[Other] = []
        self._found: list[tuple[int, ...]] = []  # the start, end, tag, block and thread of each message

    def notice(self, level: Literal["problem", "warning"], at: int, text: str, kind: str | None = None) -> None:
        self._notices.append(Notice(**self._origin, offset=self._base + at, type=level, message=text, kind=kind))

    def add_slot(self, at: int, head: SimpleNamespace, thread: int) -> None:
        owner, used_end = {"block": head.core, "thread": thread}, at + SLOT_SIZE - head.block_remain_len
        if used_end < at + _OPENING:
            template = (
                "the DumpHead of block {block}, thread {thread} is damaged: block_remain_len is too large; "
                "its slot is lost"
            )
            self.notice("problem", at, Text(template, **owner))
            return
        if head.rsv == OVERFLOWED:
            text = Text("the buffer of block {block}, thread {thread} overflowed on the device", **owner)
            self.notice("warning", at, text, kind="overflow")
        bounds = walk(self._data, at + _OPENING, used_end).tolist()
        for start, end in pairwise(bounds):
            tag, length = head_at(self._data, start)
            if tag in WORKSPACE.messages and length >= Cell.size:
                self._found.append((start, end, tag, head.core, thread))
            else:
                template = "a record of block {block}, thread {thread} with tag {tag} is not a message; it was skipped"
                self.notice("problem", start, Text(template, tag=tag, **owner))
        if bounds[-1] != used_end:
            template = "the slot of block {block}, thread {thread} is cut short or has a wrong length; the rest is lost"
            self.notice("problem", bounds[-1], Text(template, **owner))

    def finish(self) -> Batch:
        starts, ends, tags, blocks, threads = ints(self._found).reshape(-1, 5).T.copy()
        messages = Messages(self._data, starts + RecordHead.size, ends)
        for row, why in messages.lost.items():
            self.notice("problem", int(starts[row]), why)
        # Threads have one tag for both kinds of message.
        failed = (tags == codes.ASSERT) | np.array([codes.ASSERT_MARK in text[:40] for text in messages.texts], bool)
        rows = messages.rows(self._base + starts, self._shared_fields, failed, blocks, threads)
        return Batch(messages=rows, others=ordered_by_offset(self._notices))

    def _shared_fields(self, failed: bool, block: int, thread: int) -> Message:
        return Message(
            **self._origin, offset=0, type="assert" if failed else "print", block=(block, 0, 0), thread=(thread, 0, 0)
        )
