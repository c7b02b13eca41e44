"""What a ring file's head says, what it leaves out, and where another process put its own."""

from typing import Any

import numpy as np

from dumpview.formats.device import codes
from dumpview.formats.device.framing import heads_at
from dumpview.formats.device.schemas import (
    RECORD_ALIGNMENT,
    RING_MAGIC,
    RING_OVERHEAD,
    RecordHead,
    RingHead,
    RingTensorHead,
)
from dumpview.io.text import looks_like_text
from dumpview.messages import Text
from dumpview.model.chips import A2, ASCEND_950, Chip
from dumpview.model.columns import Ints

MAX_RING_SIZE = 256 << 20
_MAGIC_AT = RingHead.offset_of("magic")
_MAGIC = RING_MAGIC.to_bytes(2, "little")
_A2_PHYSICAL_CORES = (72, 75)
_A2_FIRST_VECTOR_CORE = 25
_CUBE_POSITIONS = {"L1", "L0A", "L0B", "L0C", "BIAS", "FIXBUF"}


def read_head(opening: bytes) -> Any:
    """What the opening lacks is read as zeros."""
    return RingHead.read(opening.ljust(RingHead.size, b"\0"))


def opens_ring(opening: bytes) -> bool:
    head = read_head(opening)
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
    for head in (read_head(b"\0" + opening), read_head(opening[1:])):
        if head.magic == RING_MAGIC and head.core_type in codes.RING_CORE_TYPES:
            # The change has spared the fields on one side of it.
            return _is_usual_size(head.ring_size) or _is_usual_size(read_head(opening).block_size)
    return False


def _is_usual_size(size: int) -> bool:
    return 0 < size <= MAX_RING_SIZE and not size % RECORD_ALIGNMENT


def ring_size_and_errors(head: Any) -> tuple[int, list[str]]:
    """The size is 0 if the head has none that can be believed."""
    errors: list[str] = []
    if head.magic != RING_MAGIC:
        errors.append(Text("its magic is {magic:x}, not {expected:x}", magic=head.magic, expected=RING_MAGIC))
    if head.core_type not in codes.RING_CORE_TYPES:
        errors.append(Text("core type {code} is unknown; its cores are named as vector cores", code=head.core_type))
    sizes = (head.ring_size, head.block_size - RING_OVERHEAD)
    usable = [size for size in sizes if _is_usual_size(size) and size >= 2 * RecordHead.size]
    if usable[:1] != [head.ring_size]:
        template = (
            "it gives a ring of {ring} bytes in a block of {block}; the block size is used instead"
            if usable
            else "it gives a ring of {ring} bytes in a block of {block}; the file is lost"
        )
        errors.append(Text(template, ring=head.ring_size, block=head.block_size))
    return usable[0] if usable else 0, errors


def chip_of(head: Any) -> Chip | None:
    if head.physical_cores in _A2_PHYSICAL_CORES:
        return A2
    return ASCEND_950 if head.physical_cores > A2.slots else None


def core_type_in_head(head: Any, chip: Chip | None) -> str | None:
    """None if the head leaves it open: CANN 9.0 gives vector cores the type of cube cores."""
    stated = codes.RING_CORE_TYPES.get(head.core_type, "AIV")
    if stated != "AIC":
        return stated
    if chip != A2:
        return None
    return "AIV" if head.physical_core >= _A2_FIRST_VECTOR_CORE else "AIC"


def is_from_cann_9_0(head: Any) -> bool:
    """Whether the head proves it, by filing a vector core as a cube core."""
    return codes.RING_CORE_TYPES.get(head.core_type) == "AIC" and core_type_in_head(head, chip_of(head)) == "AIV"


def core_type_in_records(data: bytes, offsets: Ints) -> str | None:
    """The type of core that alone can have written these records."""
    heads = heads_at(data, offsets)
    tensors = offsets[(heads["tag"] == codes.TENSOR) & (heads["length"] >= RingTensorHead.size - RecordHead.size)]
    position_codes = np.unique(RingTensorHead.gather(data, tensors)["position"]).tolist()
    positions = {codes.POSITIONS.get(code) for code in position_codes}
    if b"[AIC Block" in data:
        return "AIC"
    if "UB" in positions or b"[AIV Block" in data:
        return "AIV"
    return "AIC" if positions & _CUBE_POSITIONS else None


def next_head(data: bytes, physical_core: int) -> int | None:
    """Where another head of this core starts. `data` starts between two records."""
    count = (len(data) - RingHead.size) // RECORD_ALIGNMENT + 1
    if count <= 0:
        return None
    magics = np.ndarray(count, RingHead.dtype["magic"], data, _MAGIC_AT, (RECORD_ALIGNMENT,))
    places = np.flatnonzero(magics == RING_MAGIC) * RECORD_ALIGNMENT
    heads = RingHead.gather(data, places)
    sound = (heads["physical_core"] == physical_core) & (heads["block_size"] - heads["ring_size"] == RING_OVERHEAD)
    return int(places[sound][0]) if sound.any() else None
