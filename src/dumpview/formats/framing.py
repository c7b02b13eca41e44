"""Find where tagged records start. Workspaces and ring files share this framing."""

import sys

import numpy as np

from dumpview.columns import Ints, ints
from dumpview.formats.schemas import RECORD_ALIGNMENT, RecordHead


def words_of(data: bytes) -> memoryview:
    """The u32 words of `data`; indexing a memoryview is the fastest way to single ones."""
    whole = memoryview(data)[: len(data) & ~3]
    return whole.cast("I") if sys.byteorder == "little" else np.frombuffer(whole, "<u4").astype("I").data


def walk(data: bytes, start: int, end: int) -> Ints:
    """The offsets of the whole, well-aligned records from `start`, and then where the last one ends."""
    words, found = words_of(data), []
    step = RecordHead.size // 4
    at, last = (start + RecordHead.offset_of("length")) // 4, end // 4
    while at < last:
        found.append(at)
        at += step + (words[at] >> 2)
    found.append(at)
    bounds = ints(found) * 4 - RecordHead.offset_of("length")
    lengths = RecordHead.gather(data, bounds[:-1])["length"]
    broken = np.flatnonzero((lengths % RECORD_ALIGNMENT != 0) | (bounds[1:] > end))
    return bounds[: broken[0] + 1] if len(broken) else bounds
