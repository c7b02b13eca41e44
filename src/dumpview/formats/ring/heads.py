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
from dumpview.model.chips import A2, ASCEND_950, Chip
from dumpview.model.columns import Ints

_A2_PHYSICAL_CORES = (72, 75)
_A2_FIRST_VECTOR_CORE = 25
_CUBE_POSITIONS = {"L1", "L0A", "L0B", "L0C", "BIAS", "FIXBUF"}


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
    magics = np.ndarray(count, RingHead.dtype["magic"], data, RingHead.offset_of("magic"), (RECORD_ALIGNMENT,))
    places = np.flatnonzero(magics == RING_MAGIC) * RECORD_ALIGNMENT
    heads = RingHead.gather(data, places)
    sound = (heads["physical_core"] == physical_core) & (heads["block_size"] - heads["ring_size"] == RING_OVERHEAD)
    return int(places[sound][0]) if sound.any() else None
