"""The ring files of CANN 9."""

from dumpview.formats.base import Format, OpenFile, Reader
from dumpview.formats.device import codes
from dumpview.formats.device.schemas import RECORD_ALIGNMENT, RING_MAGIC, RING_OVERHEAD, RingHead
from dumpview.io.text import looks_like_text

MAX_RING_SIZE = 256 << 20
_MAGIC_AT = RingHead.offset_of("magic")
_MAGIC = RING_MAGIC.to_bytes(2, "little")


def _opens_ring(opening: bytes) -> bool:
    head = RingHead.read(opening.ljust(RingHead.size, b"\0"))
    sizes_fit = head.ring_size == head.block_size - RING_OVERHEAD
    if head.magic == RING_MAGIC:
        # Two bytes of magic are too few to go by: one of the other fields has to fit as well.
        fits = sizes_fit or head.core_type in codes.RING_CORE_TYPES
    else:
        has_half_of_magic = any(byte in opening[_MAGIC_AT : _MAGIC_AT + len(_MAGIC)] for byte in _MAGIC)
        fits = (sizes_fit and has_half_of_magic) or _is_shifted(opening)
    return fits and not looks_like_text(opening)


def _is_shifted(opening: bytes) -> bool:
    """Whether it is a head that has lost or gained a byte before its magic."""
    for shifted in (b"\0" + opening, opening[1:]):
        head = RingHead.read(shifted.ljust(RingHead.size, b"\0"))
        if head.magic == RING_MAGIC and head.core_type in codes.RING_CORE_TYPES:
            unshifted = RingHead.read(opening.ljust(RingHead.size, b"\0"))
            # The change has spared the fields on one side of it.
            return _is_usual_size(head.ring_size) or _is_usual_size(unshifted.block_size)
    return False


def _is_usual_size(size: int) -> bool:
    return 0 < size <= MAX_RING_SIZE and not size % RECORD_ALIGNMENT


def _open_reader(opened: OpenFile) -> Reader:
    from dumpview.formats.ring.reader import RingReader, RingSource

    source = opened.group.state.setdefault(__name__, RingSource(opened.group.name))
    return RingReader(opened.stream, opened.file.name, source, opened.options)


FORMAT = Format(
    looked_for=f"a ring file (magic {RING_MAGIC:x})", open_reader=_open_reader, can_follow=True, opens=_opens_ring
)
