"""The ring files of CANN 9."""

from dumpview.formats.base import Format, OpenFile, Reader
from dumpview.formats.device.schemas import RING_MAGIC
from dumpview.formats.ring.heads import opens_ring


def _open_reader(opened: OpenFile) -> Reader:
    from dumpview.formats.ring.reader import RingReader, RingSource

    source = opened.group.state.setdefault(__name__, RingSource(opened.group.name))
    return RingReader(opened.stream, opened.file.name, source, opened.options)


FORMAT = Format(
    looked_for=f"a ring file (magic {RING_MAGIC:x})", open_reader=_open_reader, can_follow=True, opens=opens_ring
)
