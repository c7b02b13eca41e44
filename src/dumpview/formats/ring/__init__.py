"""The ring files of CANN 9."""

from dumpview.formats.base import Format, OpenFile, Reader
from dumpview.formats.device.schemas import RING_MAGIC
from dumpview.formats.ring.heads import opens_ring
from dumpview.messages import Text


def _open_reader(opened: OpenFile) -> Reader:
    from dumpview.formats.ring.reader import RingReader, RingSource

    source = opened.group.state.setdefault(__name__, RingSource(opened.group.name))
    return RingReader(opened.stream, opened.file.name, source, opened.options)


FORMAT = Format(
    looked_for=Text("a ring file (magic {magic:x})", magic=RING_MAGIC),
    open_reader=_open_reader,
    can_follow=True,
    opens=opens_ring,
)
