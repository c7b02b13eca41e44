"""Walking records that each give their own length."""

from array import array


def walk_records(data: bytes, start: int, end: int, head_size: int, length_at: int, alignment: int, /) -> bytes:
    """The offsets of the whole, well-aligned records in `data[start:end]`, and then where the last one ends, as int64.

    A record is a head of `head_size` bytes and a body, whose length is the little-endian u32 at `length_at`.
    """
    end = min(end, len(data))
    bounds, at = array("q", [start]), start
    while at + head_size <= end:
        length = int.from_bytes(data[at + length_at : at + length_at + 4], "little")
        at += head_size + length
        if length % alignment or at > end:
            break
        bounds.append(at)
    return bounds.tobytes()
