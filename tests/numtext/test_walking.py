"""Both twins of the loops that walk records, against offsets that are known without them."""

import random
import struct
from array import array
from itertools import accumulate

import pytest

from dumpview.numtext import reference

HEAD = (8, 4, 8)  # its size, where its length is, and the alignment


@pytest.fixture(params=["reference", "compiled"])
def loops(request):
    return reference if request.param == "reference" else pytest.importorskip("dumpview.numtext._speedups")


def record(size, tag=1, length=None):
    return struct.pack("<II", tag, size - 8 if length is None else length) + b"\xee" * (size - 8)


def packed(offsets):
    return array("q", offsets).tobytes()


def test_strings_are_numbered_in_order_of_appearance(loops):
    starts, ends = [3, 0, 6, 2, 0, -1, 9, 99], [99, 3, 99, 99, 2, 99, 99, 999]
    found = loops.find_strings(b"ab\0cd\0ab\0e", packed(starts), packed(ends))
    assert found == ([b"cd", b"ab", b""], packed([0, 1, 1, 2, -1, -1, -1, -1]))


def test_a_walk_takes_the_whole_records_between_start_and_end(loops):
    sizes = [8, 24, 8, 4096, 16]
    data, bounds = b"abc" + b"".join(map(record, sizes)), list(accumulate(sizes, initial=3))
    for end in (0, 3, 10, 11, 34, 35, 43, len(data) - 1, len(data), 1 << 62):
        assert loops.walk_records(data, 3, end, *HEAD) == packed(at for at in bounds if at <= max(end, 3))
    assert loops.walk_records(data, 1 << 62, 1 << 62, *HEAD) == packed([1 << 62])
    assert loops.walk_records(b"", 0, 0, *HEAD) == packed([0])


@pytest.mark.parametrize("length", [1, 12, 32, 1 << 31, (1 << 32) - 8, (1 << 32) - 1])
def test_a_walk_stops_at_a_broken_length(loops, length):
    data = record(16) + record(16, length=length) + record(16)
    assert loops.walk_records(data, 0, len(data), *HEAD) == packed([0, 16])


def test_a_walk_follows_the_layout_that_it_is_handed(loops):
    data = b"\3\0\0\0.TAG1abc" + b"\0\0\0\0.TAG2" + b"\0\0\0\0.TAG3"
    assert loops.walk_records(data, 0, len(data), 9, 0, 3) == packed([0, 12, 21, 30])
    assert loops.walk_records(data, 0, len(data), 9, 0, 3, 5, b"TAG2TAG1") == packed([0, 12, 21])
    assert loops.walk_records(data, 0, len(data), 9, 0, 3, 5, b".TAG1...") == packed([0])


@pytest.mark.parametrize(
    "arguments",
    [
        (-1, 16, 8, 4, 8),
        (0, -1, 8, 4, 8),
        (0, 16, 0, 0, 8),
        (0, 16, -(1 << 63), 0, 8),
        (0, 16, 8, -1, 8),
        (0, 16, 8, 5, 8),
        (0, 16, 8, 4, 0),
        (0, 16, 8, 4, 8, -1, b"tag1"),
        (0, 16, 8, 4, 8, 5, b"tag1"),
        (0, 16, 8, 4, 8, 0, b"tag"),
    ],
)
def test_an_impossible_layout_is_refused(loops, arguments):
    with pytest.raises(ValueError, match="impossible record layout"):
        loops.walk_records(record(16), *arguments)


def test_equal_stretches_are_those_that_trying_every_pair_finds(loops):
    chance = random.Random(0)
    for _ in range(400):
        data = bytes(chance.randrange(60))
        other = bytes(chance.random() < 0.07 for _ in range(chance.randrange(60)))
        starts, ends = (sorted(chance.choices([*range(64), 1 << 62], k=chance.randrange(14))) for _ in range(2))
        size = min(len(data), len(other))
        equal = {(a, b) for a in starts for b in ends if a < b <= size and data[a:b] == other[a:b]}
        longest = sorted((a, b) for a, b in equal if not any(c <= a and b <= d for c, d in equal - {(a, b)}))
        assert loops.equal_stretches(data, other, packed(starts), packed(ends)) == b"".join(map(packed, longest))


@pytest.mark.parametrize("offsets", [packed([-1, 8]), packed([8, 0]), bytes(9)])
def test_impossible_offsets_are_refused(loops, offsets):
    for starts, ends in ((offsets, packed([8])), (packed([0]), offsets)):
        with pytest.raises(ValueError, match="impossible offsets"):
            loops.equal_stretches(bytes(16), bytes(16), starts, ends)
