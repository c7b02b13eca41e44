"""The ring files of CANN 9."""

from dumpview.formats.base import Format, OpenFile, Reader
from dumpview.formats.device import codes
from dumpview.formats.device.schemas import RING_MAGIC, RING_OVERHEAD, RingHead
from dumpview.io.text import looks_like_text


def _opens_ring(opening: bytes) -> bool:
    head = RingHead.read(opening.ljust(RingHead.size, b"\0"))
    if head.magic != RING_MAGIC or looks_like_text(opening):
        return False
    # Two bytes of magic are too few to go by: one of the other fields has to fit as well.
    return head.core_type in codes.RING_CORE_TYPES or head.ring_size == head.block_size - RING_OVERHEAD


def _open_reader(opened: OpenFile) -> Reader:
    from dumpview.formats.ring.reader import RingReader, RingSource

    source = opened.group.state.setdefault(__name__, RingSource(opened.group.name))
    return RingReader(opened.stream, opened.file.name, source, opened.options)


FORMAT = Format(
    looked_for=f"a ring file (magic {RING_MAGIC:x})", open_reader=_open_reader, can_follow=True, opens=_opens_ring
)
