"""Ring files that were saved with a `dump_kernel_data` other than `all`.

They hold whole records of the chosen kinds, and no laps. What is left of a stale run is a stretch of earlier records
that comes again, byte for byte, at most a ring's size after its original. A kernel can repeat itself too.
"""

from bisect import bisect_left
from collections import Counter
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from dumpview.formats.device import codes
from dumpview.formats.device.framing import heads_at, walk
from dumpview.formats.device.schemas import RecordHead
from dumpview.formats.ring.laps import LapReader
from dumpview.model.columns import Ints, ints

_CONTENT_TAGS = (codes.PRINT, codes.TENSOR, codes.SHAPE, codes.ASSERT, codes.TIME_STAMP)
_LAPS_TRIED = 8
_MAX_EDGE = 16  # recurring records at either end of a stretch that may belong to it
_MAX_LOOP = 64  # records to look through for the next one of a size


def has_no_laps(data: bytes, ring_size: int) -> bool:
    """Whether whole records run on past the places where laps would have to end. `data` starts with the first."""
    if len(data) <= ring_size:
        return False
    bounds = walk(data, 0, 2 * _LAPS_TRIED * ring_size)
    tags = heads_at(data, bounds[:-1])["tag"]
    foreign = np.flatnonzero(~np.isin(tags, _CONTENT_TAGS))
    if len(foreign) and tags[foreign[0]] == codes.SKIP:
        return False
    bounds = bounds[: foreign[0] + 1] if len(foreign) else bounds
    beyond = np.count_nonzero(bounds > ring_size)
    if not beyond or (beyond == 1 and bounds[-1] < len(data)):  # one such record may have a wrong length
        return False
    return ring_size not in bounds or _laps_explain_less(data, bounds.tolist(), ring_size)


def _laps_explain_less(data: bytes, bounds: list[int], ring_size: int) -> bool:
    """For a first lap that is exactly full, which can be chance."""
    laps, at, end, saw_stale = LapReader(ring_size), 0, bounds[-1], False
    while at < end:
        lap = laps.read(data, at)
        if lap.broken_at is not None:
            return at + lap.broken_at < end
        at += lap.size
        saw_stale |= lap.size > ring_size
    return not saw_stale and RepeatFilter(ring_size, known=False).sift(data, bounds, end).dropped_at is not None


def is_of_one_kind(data: bytes, offsets: Ints) -> bool:
    """Whether a choice of kinds can have left out much."""
    tags = set(heads_at(data, offsets)["tag"].tolist())
    return tags <= set(_CONTENT_TAGS) and not {codes.PRINT, codes.TENSOR} <= tags


class Sifted(NamedTuple):
    offsets: list[int]  # of the records that stay
    end: int  # of the last record that was looked at
    dropped_at: int | None  # the first stretch that was dropped, though it may be the kernel's own
    kept_at: int | None  # the first repeat that was kept, though it may be stale


class _Stretch(NamedTuple):
    """Records that equal earlier ones."""

    original: int  # among the kept records
    start: int  # among the new records
    length: int
    one_offs: list[int]  # those of its records, counted from its start, that occur nowhere else nearby


class RepeatFilter:
    """Takes one file's records in turn. Unless it is `known` to have no laps, only a counter exposes a copy."""

    def __init__(self, ring_size: int, *, known: bool) -> None:
        self._ring_size, self._known = ring_size, known
        self._proven = known
        self._kept: list[bytes] = []
        self._places = [0]  # where each kept record starts once the repeats are out, and where the last one ends
        self._latest: dict[bytes, int] = {}
        self._recurring: set[int] = set()  # kept records that have an equal nearby
        self._own_distance = 0  # in records, at which the kernel was last seen to repeat itself

    def sift(self, data: bytes, bounds: list[int], stop: int) -> Sifted:
        """Decide on the records that start before `stop`. Two rings' worth should follow them, or the file's end."""
        self._forget_old_records()
        records = [data[at:end] for at, end in pairwise(bounds)]
        kept, places, latest, recurring = self._kept, self._places, self._latest, self._recurring
        offsets: list[int] = []
        dropped_at = kept_at = None
        index, count, judged_to = 0, min(bisect_left(bounds, stop), len(records)), 0
        while index < count:
            record = records[index]
            original = latest.get(record)
            if original is not None and places[-1] - places[original] <= self._ring_size:
                if original not in recurring and index >= judged_to:
                    stretch = self._stretch(original, records, index, bounds)
                    if self._is_stale(stretch, records):
                        if dropped_at is None and not self._is_certain(stretch):
                            dropped_at = bounds[index]
                        index = self._drop(stretch, records, offsets)
                        continue
                    judged_to, self._own_distance = index + stretch.length, len(kept) - original
                    if kept_at is None and self._looks_stale(stretch):
                        kept_at = bounds[index]
                if kept_at is None and self._known:
                    kept_at = bounds[index]
                recurring.update((original, len(kept)))
            latest[record] = len(kept)
            kept.append(record)
            places.append(places[-1] + len(record))
            offsets.append(bounds[index])
            index += 1
        return Sifted(offsets, bounds[index], dropped_at, kept_at)

    def _forget_old_records(self) -> None:
        old = bisect_left(self._places, self._places[-1] - 2 * self._ring_size)
        del self._kept[:old], self._places[:old]
        self._latest = {record: index for index, record in enumerate(self._kept)}
        self._recurring = {index - old for index in self._recurring if index >= old}

    def _stretch(self, original: int, records: list[bytes], start: int, bounds: list[int]) -> _Stretch:
        length, most = 1, min(len(self._kept) - original, len(records) - start)
        while length < most and self._kept[original + length] == records[start + length]:
            length += 1
        end = start + length
        # A kernel that repeats a record does so again after a like distance.
        reach = min(2 * (self._places[-1] - self._places[original]), self._ring_size)
        later = set(records[end : bisect_left(bounds, bounds[end] + reach)])
        one_offs = [n for n in range(length) if original + n not in self._recurring and records[start + n] not in later]
        return _Stretch(original, start, length, one_offs)

    def _between(self, stretch: _Stretch) -> list[bytes]:
        return self._kept[stretch.original + stretch.length :]

    def _is_a_lap_apart(self, stretch: _Stretch) -> bool:
        """As a stale run is when no record was left out. Less than a record's size stays unused at a ring's end."""
        distance = self._places[-1] - self._places[stretch.original]
        return self._ring_size - distance < max(map(len, self._kept[stretch.original :]))

    def _could_be_stale(self, stretch: _Stretch) -> bool:
        """A second launch starts with the file's first record, or follows its original at once."""
        return bool(stretch.one_offs) and self._places[stretch.original] > 0 and bool(self._between(stretch))

    def _looks_stale(self, stretch: _Stretch) -> bool:
        if len(stretch.one_offs) < 2 or not self._could_be_stale(stretch):
            return False
        heads = {self._kept[stretch.original + n][: RecordHead.size] for n in stretch.one_offs}
        return any(record[: RecordHead.size] in heads for record in self._between(stretch))

    def _is_stale(self, stretch: _Stretch, records: list[bytes]) -> bool:
        if not self._could_be_stale(stretch) or len(self._kept) - stretch.original == self._own_distance:
            return False
        if self._known and self._is_a_lap_apart(stretch):
            return True
        if self._interrupts_a_counter(stretch, records):
            self._proven = True
            return True
        return self._proven and self._looks_stale(stretch)

    def _is_certain(self, stretch: _Stretch) -> bool:
        return self._known and self._is_a_lap_apart(stretch) and self._looks_stale(stretch)

    def _interrupts_a_counter(self, stretch: _Stretch, records: list[bytes]) -> bool:
        """Whether some number, such as a printed index or an address, goes on evenly once the stretch is out."""
        head = records[stretch.start][: RecordHead.size]
        end = stretch.start + stretch.length
        before = [record for record in self._between(stretch)[-_MAX_LOOP:] if record.startswith(head)][-2:]
        after = [record for record in records[end : end + _MAX_LOOP] if record.startswith(head)][:1]
        if len(before) < 2 or not after:
            return False
        first, second, third, repeated = (
            ints(np.frombuffer(record, "<u4")) for record in (*before, *after, records[stretch.start])
        )
        return bool(((second > first) & (third - second == second - first) & (repeated < first)).any())

    def _drop(self, stretch: _Stretch, records: list[bytes], offsets: list[int]) -> int:
        """Recurring records at its ends go with it as far as that restores the usual order. Returns where it ends."""
        kept, original = self._kept, stretch.original
        most_before = 0
        while (
            most_before < min(_MAX_EDGE, original, len(offsets))
            and kept[-1 - most_before] == kept[original - 1 - most_before]
        ):
            most_before += 1
        end = stretch.start + stretch.length
        ends = range(end, max(stretch.start + stretch.one_offs[-1], end - _MAX_EDGE), -1)
        before = 0
        if most_before or len(ends) > 1:
            before, end = self._most_usual_cut(range(most_before, -1, -1), ends, records, original)
        for _ in range(before):
            self._recurring.discard(len(kept) - 1)
            self._places.pop()
            offsets.pop()
            kept.pop()
        if before:
            self._latest.update((kept[index], index) for index in range(original - before, len(kept)))
        return end

    def _most_usual_cut(self, befores: range, ends: range, records: list[bytes], original: int) -> tuple[int, int]:
        """How many kept records to take back, and at which new record to go on."""
        recurring = {self._kept[index] for index in range(original, len(self._kept)) if index in self._recurring}

        def patterns(some: list[bytes]) -> list[bytes]:
            return [record if record in recurring else record[: RecordHead.size] for record in some]

        earlier = patterns(self._kept[original : len(self._kept) - max(befores)])
        width = min(len(befores) + len(ends) + 1, max(len(earlier) // 2, 2))
        usual = Counter(tuple(earlier[at : at + width]) for at in range(len(earlier)))

        def unusual_places(cut: tuple[int, int]) -> int:
            stop, end = len(self._kept) - cut[0], cut[1]
            joined = patterns(self._kept[max(stop - width + 1, 0) : stop] + records[end : end + width - 1])
            return sum(not usual[tuple(joined[at : at + width])] for at in range(len(joined) - width + 1))

        return min(product(befores, ends), key=unusual_places)
