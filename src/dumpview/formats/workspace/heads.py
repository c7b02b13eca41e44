"""Find the heads of a workspace's slots among other bytes."""

from dumpview.formats.device import codes
from dumpview.formats.device.schemas import WORKSPACE_MAGIC, DumpHead, Meta, RecordHead

MAGIC_AT = DumpHead.offset_of("magic")
_MAGIC = WORKSPACE_MAGIC.to_bytes(4, "little")
_META_OPENING = RecordHead.build(tag=codes.META, length=Meta.size - RecordHead.size)


def find_head(data: bytes) -> int:
    """Where the first thing with a head's magic starts, or -1."""
    # A search for one byte is many times faster, and rules out memory that was never written.
    first = data.find(_MAGIC[0], MAGIC_AT)
    found = data.find(_MAGIC, first) if first >= 0 else -1
    return found - MAGIC_AT if found >= 0 else -1


def find_damaged_head(data: bytes) -> int:
    """Where the first meta record starts whose head is only nearly right, or -1."""
    at = data.find(_META_OPENING[0])
    while at >= 0 and 0 <= (at := data.find(_META_OPENING, at)) <= len(data) - Meta.size:
        head = data[max(at - DumpHead.size, 0) : at]
        if find_head(head) != 0 and _has_most_of_magic(head):
            meta = Meta.read(data, at)
            if meta.core_type in codes.META_CORE_TYPES and meta.mix <= 1 and meta.block_dim:
                return at
        at += RecordHead.size
    return -1


def _has_most_of_magic(head: bytes) -> bool:
    """Around its place, since a byte may have been lost or added."""
    end = MAGIC_AT + len(_MAGIC) - DumpHead.size
    around = head[end - len(_MAGIC) - 1 : end + 1]
    return sum(byte in around for byte in _MAGIC) >= len(_MAGIC) - 1
