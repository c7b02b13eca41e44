"""The debug area of CANN 8.x: an array of slots, one per core."""

from dumpview.formats.base import Format, OpenFile, Reader
from dumpview.formats.device.schemas import WORKSPACE_MAGIC, DumpHead

MAGIC_AT = DumpHead.offset_of("magic")
_MAGIC = WORKSPACE_MAGIC.to_bytes(4, "little")


def find_head(data: bytes) -> int:
    """Where the first thing with a head's magic starts, or -1."""
    # A search for one byte is many times faster, and rules out memory that was never written.
    first = data.find(_MAGIC[0], MAGIC_AT)
    found = data.find(_MAGIC, first) if first >= 0 else -1
    return found - MAGIC_AT if found >= 0 else -1


def _open_reader(opened: OpenFile) -> Reader:
    from dumpview.formats.workspace.reader import WorkspaceReader

    return WorkspaceReader(opened.stream, opened.file.name, opened.options, start=0)


FORMAT = Format(
    looked_for=f"a workspace (magic {WORKSPACE_MAGIC:x})",
    open_reader=_open_reader,
    occurs_in=lambda data: find_head(data) >= 0,
)
