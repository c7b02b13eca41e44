"""Find where tagged records start. Workspaces and ring files share this framing."""

import struct
from array import array

import numpy as np

from dumpview.formats.device.schemas import RECORD_ALIGNMENT, RecordHead
from dumpview.model.columns import Ints
from dumpview.model.dtypes import Array
from dumpview.numtext import loops

_TAG_AT, _LENGTH_AT = RecordHead.offset_of("tag"), RecordHead.offset_of("length")
_HEAD = struct.Struct(RecordHead.format)


def head_at(data: bytes, at: int) -> tuple[int, int]:
    """A record's tag and length, or zeros if `data` ends too early."""
    return _HEAD.unpack_from(data, at) if at + RecordHead.size <= len(data) else (0, 0)


def words_at(data: bytes, offsets: Ints) -> Ints:
    """The 8 bytes at each of these offsets. As records are aligned, this is quicker than `Layout.gather`."""
    return np.frombuffer(data, "<i8", len(data) >> 3).take(offsets >> 3)


def heads_at(data: bytes, offsets: Ints) -> Array:
    return words_at(data, offsets).view(RecordHead.dtype)


def walk(data: bytes, start: int, end: int) -> Ints:
    """The offsets of the whole, well-aligned records from `start`, and then where the last one ends."""
    bounds = loops.walk_records(data, start, end, RecordHead.size, _LENGTH_AT, RECORD_ALIGNMENT)
    return np.frombuffer(bounds, np.int64)


def walk_tagged(data: bytes, start: int, tags: bytes) -> "array[int]":
    """The same, for as long as the records have one of these tags, which are given as they stand in a head."""
    bounds = loops.walk_records(data, start, len(data), RecordHead.size, _LENGTH_AT, RECORD_ALIGNMENT, _TAG_AT, tags)
    return array("q", bounds)
