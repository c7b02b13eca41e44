"""Walking records that each give their own length, and finding what they have in common."""

from array import array
from bisect import bisect_right

import numpy as np

from dumpview.model.columns import Ints


def walk_records(
    data: bytes,
    start: int,
    end: int,
    head_size: int,
    length_at: int,
    alignment: int,
    tag_at: int = 0,
    tags: bytes = b"",
    /,
) -> bytes:
    """The offsets of the whole, well-aligned records in `data[start:end]`, and then where the last one ends, as int64.

    A record is a head of `head_size` bytes and a body, whose length is the little-endian u32 at `length_at`.
    If `tags` are given, at four bytes each, the walk also stops at a record that has none of them at `tag_at`.
    """
    fields_fit = all(0 <= field_at <= head_size - 4 for field_at in (length_at, tag_at))
    if start < 0 or end < 0 or alignment < 1 or not fields_fit or len(tags) % 4:
        raise ValueError("impossible record layout")
    known = {tags[at : at + 4] for at in range(0, len(tags), 4)}
    end = min(end, len(data))
    bounds, at = array("q", [start]), start
    while at + head_size <= end:
        if known and data[at + tag_at : at + tag_at + 4] not in known:
            break
        length = int.from_bytes(data[at + length_at : at + length_at + 4], "little")
        at += head_size + length
        if length % alignment or at > end:
            break
        bounds.append(at)
    return bounds.tobytes()


def equal_stretches(data: bytes, other: bytes, starts: bytes, ends: bytes, /) -> bytes:
    """The longest stretches from one of `starts` to one of `ends` in which `data` and `other` are equal.

    Offsets are int64 in rising order. The result has a start and an end for each stretch; none is empty.
    """
    start_offsets, end_offsets = _rising_offsets(starts), _rising_offsets(ends)
    size = min(len(data), len(other))
    differences = np.append(np.flatnonzero(np.frombuffer(data, "u1", size) != np.frombuffer(other, "u1", size)), size)
    inside = [start for start in start_offsets if start < size]
    found, end = array("q"), 0
    for start, equal_to in zip(inside, differences[differences.searchsorted(inside)].tolist(), strict=True):
        reached = bisect_right(end_offsets, equal_to)
        if reached and end <= start < end_offsets[reached - 1]:
            end = end_offsets[reached - 1]
            found.extend((start, end))
    return found.tobytes()


def find_strings(data: bytes, starts: bytes | Ints, ends: bytes | Ints, /) -> tuple[list[bytes], bytes]:
    """The distinct strings that begin at `starts`, and for each start the index of its string, as int64.

    A string ends at a zero byte. The index is -1 if there is none before the row's end, or the start is negative.
    """
    numbers: dict[bytes, int] = {}
    found = array("q")
    for start, end in zip(np.frombuffer(starts, "i8").tolist(), np.frombuffer(ends, "i8").tolist(), strict=True):
        stop = data.find(0, start, end) if 0 <= start < end else -1
        found.append(-1 if stop < 0 else numbers.setdefault(data[start:stop], len(numbers)))
    return list(numbers), found.tobytes()


def _rising_offsets(packed: bytes) -> list[int]:
    offsets = array("q", packed[: len(packed) // 8 * 8]).tolist()
    if len(packed) % 8 or offsets != sorted(offsets) or min(offsets, default=0) < 0:
        raise ValueError("impossible offsets")
    return offsets
