"""The Ascend 950's SIMT area, which follows a workspace's slots: one small slot per thread."""

from collections.abc import Iterator
from types import SimpleNamespace

import numpy as np

from dumpview.formats.device import codes
from dumpview.formats.device.decode import Origin
from dumpview.formats.device.framing import walk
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
    records: list[Record] = []
    spans: list[tuple[Message, int, int]] = []

    def report(at: int, text: str, **more: str) -> None:
        fields: Origin = {"type": "problem", **origin, **more}
        records.append(Notice(**fields, offset=stream.offset + at, message=text))

    for row in busy.tolist():
        start, block, thread = int(slots[row]), int(heads["core"][row]), int(metas["thread"][row])
        owner, end = (
            f"block {block}, thread {thread}",
            start + SLOT_SIZE - int(heads["block_remain_len"][row]),
        )
        if heads["rsv"][row] == OVERFLOWED:
            report(start, f"the buffer of {owner} overflowed on the device", type="warning", kind="overflow")
        bounds = walk(data, start + _OPENING, min(end, len(data)))
        tags = RecordHead.gather(data, bounds[:-1])["tag"].tolist()
        for tag, at, stop in zip(tags, bounds.tolist(), bounds[1:].tolist(), strict=False):
            if tag not in _MESSAGE_TAGS or stop - at < RecordHead.size + Cell.size:
                report(at, f"a record of {owner} with tag {tag} is no message; it was skipped")
                continue
            place: Origin = {
                **origin,
                "offset": stream.offset + at,
                "block": (block, 0, 0),
                "thread": (thread, 0, 0),
            }
            spans.append((Message(**place, type="assert" if tag == codes.ASSERT else "print"), at, stop))
        if bounds[-1] != end:
            report(int(bounds[-1]), f"the slot of {owner} is cut or has a wrong length; its rest is lost")
    messages = Messages(data, ints([at + RecordHead.size for _, at, _ in spans]), ints([s for *_, s in spans]))
    for row, (message, at, _) in enumerate(spans):
        if row in messages.lost:
            report(at, f"a message is lost: {messages.lost[row]}")
            continue
        message.text = messages.texts[row]
        # Threads have one tag for both kinds of message.
        message.type = "assert" if "[ASSERT]" in message.text[:40] else message.type
        records.append(message)
    yield Batch.of(sorted(records, key=lambda record: record.offset or 0))
    stream.skip(min(int(slots[ours[-1]]) + SLOT_SIZE, len(data)))
