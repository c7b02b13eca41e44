"""The debug area of CANN 8.x: an array of slots, one per core."""

from dumpview.formats.base import Format, OpenFile, Reader
from dumpview.formats.device.schemas import WORKSPACE_MAGIC
from dumpview.formats.workspace.heads import find_damaged_head, find_head
from dumpview.messages import Text


def _open_reader(opened: OpenFile) -> Reader:
    from dumpview.formats.workspace.reader import WorkspaceReader

    return WorkspaceReader(opened.stream, opened.file.name, opened.options, start=0, opening=opened.opening)


FORMAT = Format(
    looked_for=Text("a workspace (magic {magic:x})", magic=WORKSPACE_MAGIC),
    open_reader=_open_reader,
    occurs_in=lambda data: find_head(data) >= 0 or find_damaged_head(data) >= 0,
)
