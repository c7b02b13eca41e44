"""Find where tagged records start. Workspaces and ring files share this framing."""

import sys
from array import array

import numpy as np

from dumpview.formats.device.schemas import RECORD_ALIGNMENT, RecordHead
from dumpview.model.columns import Ints
from dumpview.numtext import loops

_TAG_AT, _LENGTH_AT = RecordHead.offset_of("tag"), RecordHead.offset_of("length")


def words_of(data: bytes) -> memoryview:
    """The u32 words of `data`; indexing a memoryview is the fastest way to single ones."""
    whole = memoryview(data)[: len(data) & ~3]
    return whole.cast("I") if sys.byteorder == "little" else np.frombuffer(whole, "<u4").astype("I").data


def walk(data: bytes, start: int, end: int) -> Ints:
    """The offsets of the whole, well-aligned records from `start`, and then where the last one ends."""
    bounds = loops.walk_records(data, start, end, RecordHead.size, _LENGTH_AT, RECORD_ALIGNMENT)
    return np.frombuffer(bounds, np.int64)


def walk_tagged(data: bytes, start: int, tags: bytes) -> "array[int]":
    """The same, for as long as the records have one of these tags, which are given as they stand in a head."""
    bounds = loops.walk_records(data, start, len(data), RecordHead.size, _LENGTH_AT, RECORD_ALIGNMENT, _TAG_AT, tags)
    return array("q", bounds)
