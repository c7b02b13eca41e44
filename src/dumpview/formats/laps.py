"""Tell a ring's real records from the stale bytes that the runtime copies after a wrap.

In the file a lap is `new[0:w] + old[w:r] + new[w:]`. The stale run `old[w:r]` equals the lap before at
the same offsets, starts between two new records and ends between two old ones. docs/formats.md says more.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from dumpview.formats import codes
from dumpview.formats.decode import RING
from dumpview.formats.framing import words_of
from dumpview.formats.schemas import RECORD_ALIGNMENT, RecordHead

_HEAD = RecordHead.size
_LEAST = RING.least_sizes()
_MOST_WALKS = 24  # per lap; with these two, no input makes the search quadratic
_MOST_TRIES = 64


class Lap(NamedTuple):
    offsets: list[int]  # of its real records, from its start in the file
    size: int  # in the file
    closed: bool  # whether it reached the ring's end
    broken_at: int | None = None
    doubt_at: int | None = None


class _Chain(NamedTuple):
    """Records that follow one another: where each starts, then where they stop, and why."""

    bounds: list[int]
    stop: Literal["skip", "end", "break"]
    skip_end: int = 0


class _Run(NamedTuple):
    """A stale run, and the chain of records after it."""

    start: int
    end: int
    after: _Chain


class _Previous(NamedTuple):
    image: bytes
    bounds: list[int]


class _Search:
    """The ways to read one lap. `data` holds two rings' worth and a record head, or all that is left."""

    def __init__(self, data: bytes, ring: int, previous: _Previous | None, any_tag: bool) -> None:
        self.data, self.ring, self.previous = data, ring, previous
        self._words, self._any_tag = words_of(data), any_tag
        self._chains: list[_Chain] = []
        self.plain = self.chain(0)

    def chain(self, at: int) -> _Chain:
        for known in self._chains:
            index = bisect_left(known.bounds, at)
            if known.bounds[index : index + 1] == [at]:
                return known
        if len(self._chains) >= _MOST_WALKS:
            return _Chain([at], "break")
        self._chains.append(self._walk(at))
        return self._chains[-1]

    def _walk(self, at: int) -> _Chain:
        words, size, bounds, any_tag = self._words, len(self.data), [at], self._any_tag
        while at + _HEAD <= size:
            tag, length = words[at >> 2], words[(at >> 2) + 1]
            at += _HEAD + length
            if tag == codes.SKIP and not length % RECORD_ALIGNMENT:
                return _Chain(bounds, "skip", at)
            if length % RECORD_ALIGNMENT or at > size or not (tag in _LEAST or (any_tag and tag and length)):
                return _Chain(bounds, "break")
            bounds.append(at)
        return _Chain(bounds, "end" if at == size else "break")

    def opens_lap(self, at: int) -> bool:
        if at + _HEAD > len(self.data):
            return True
        tag, length = self._words[at >> 2], self._words[(at >> 2) + 1]
        return (tag in _LEAST or self._any_tag) and not length % RECORD_ALIGNMENT and length < self.ring

    def closes(self, chain: _Chain, stale: int) -> bool:
        """Whether the chain reaches exactly the ring's end, or the file's, given this many stale bytes."""
        end = self.ring + stale
        if chain.stop == "skip" and chain.bounds[-1] < end - _HEAD:
            return chain.skip_end == end
        if chain.stop == "end" and chain.bounds[-1] <= end:
            return True
        last = bisect_left(chain.bounds, end + 1) - 1
        # Too little room for a skip record is left as it is.
        return last >= 0 and chain.bounds[last] >= end - _HEAD and self.opens_lap(end)

    def regions(self) -> list[tuple[list[int], list[int]]]:
        """Stretches that equal the lap before, longest first: the possible starts and ends of a run in each."""
        if not self.previous:
            return []
        image, old = self.previous.image, np.array(self.previous.bounds)
        count = min(len(image), len(self.data)) // RECORD_ALIGNMENT
        differ = np.frombuffer(image, "u8", count) != np.frombuffer(self.data, "u8", count)
        stops = np.append(np.flatnonzero(differ), count) * RECORD_ALIGNMENT
        starts = np.array(self.plain.bounds[: bisect_left(self.plain.bounds, count * RECORD_ALIGNMENT)], int)
        reach = stops[np.searchsorted(stops, starts)]
        first, last = np.searchsorted(old, starts, "right"), np.searchsorted(old, reach, "right")
        found: dict[int, tuple[list[int], list[int]]] = {}
        for row in np.flatnonzero(first < last).tolist():
            if last[row] not in found:
                found[last[row]] = ([], self.previous.bounds[first[row] : last[row]])
            found[last[row]][0].append(int(starts[row]))
        return sorted(found.values(), key=lambda region: region[0][0] - region[1][-1])

    def runs(self, starts: list[int], ends: list[int]) -> Iterator[_Run]:
        """The runs of one region after which the lap closes, longest first."""
        after, longest = self.chain(ends[-1]), ends[-1] - starts[0]
        reached = after.bounds[bisect_left(after.bounds, self.ring - _HEAD) :]
        lengths = {longest, after.skip_end - self.ring}
        lengths.update(at + spare - self.ring for at in reached for spare in (0, _HEAD))
        if after.stop == "end":
            lengths.update(ends[-1] - start for start in starts)
            lengths.update(end - starts[0] for end in ends)
        possible = set(ends)
        for length in sorted((n for n in lengths if 0 < n <= longest), reverse=True)[:_MOST_TRIES]:
            if self.closes(after, length):
                for start in [start for start in starts if start + length in possible][:_MOST_TRIES]:
                    yield _Run(start, start + length, self.chain(start + length))

    def offsets(self, run: _Run) -> list[int]:
        """The bounds of the records that are left when this run is taken out."""
        before = self.plain.bounds[: bisect_left(self.plain.bounds, run.start)]
        end = self.ring + run.end - run.start
        return (
            before
            + run.after.bounds[
                bisect_left(run.after.bounds, run.end) : bisect_left(run.after.bounds, end + 1)
            ]
        )

    def image(self, run: _Run) -> bytes:
        return self.data[: run.start] + self.data[run.end : self.ring + run.end - run.start]

    def old_records(self, start: int, end: int) -> list[bytes]:
        assert self.previous
        image, bounds = self.previous
        inside = bounds[bisect_left(bounds, start) : bisect_left(bounds, end + 1)]
        return [image[at:stop] for at, stop in zip(inside, inside[1:], strict=False)]


class LapReader:
    """Reads one file's laps in turn."""

    def __init__(self, ring: int) -> None:
        self.ring = ring
        self.window = 2 * ring + 2 * _HEAD
        self._previous: _Previous | None = None
        self._saw_stale = False

    def read(self, data: bytes) -> Lap:
        """The lap that `data` opens with. A lap that is not closed can be read again when more has arrived."""
        for any_tag in (False, True):
            search = _Search(data, self.ring, self._previous, any_tag)
            run, doubt_at = self._choose(search)
            if run:
                return self._accept(search, run, doubt_at)
        return self._salvage(search)

    def _choose(self, search: _Search) -> tuple[_Run | None, int | None]:
        """The stale run, which can be empty, and where the choice is in doubt."""
        plain = search.plain
        nothing = _Run(0, 0, plain) if search.closes(plain, 0) else None
        if nothing and plain.skip_end == self.ring:
            return nothing, None  # a stale run would have pushed the skip record out
        runs: list[_Run] = []
        for starts, ends in search.regions():
            if len(runs) >= _MOST_TRIES or (runs and ends[-1] - starts[0] < runs[0].end - runs[0].start):
                break
            runs += [run for run, _ in zip(search.runs(starts, ends), range(_MOST_TRIES), strict=False)]
            runs.sort(key=lambda run: run.start - run.end)
        if not runs:
            return nothing, None
        best = runs[0]
        length = best.end - best.start
        rivals = [run for run in runs[1:] if run.end - run.start == length]
        tied = any(search.image(run) != search.image(best) for run in rivals)
        if best.after.skip_end == self.ring + length or (len(runs) == 1 and not nothing):
            return best, best.start if tied else None
        # No skip record gives the run's length away, so all rests on whether the kernel repeats itself.
        inside, seen = search.old_records(best.start, best.end), Counter(search.old_records(0, self.ring))
        kept = search.image(best)
        repeats = any(seen[record] > 1 or record in kept for record in inside[:1] + inside[-1:])
        if nothing:
            whole_lap = best.start == 0 and best.end >= min(len(search.data), self.ring - _HEAD)
            telling = len(set(inside)) > 1 or (self._saw_stale and not repeats)
            if whole_lap or not telling or (rivals and repeats):
                return nothing, best.start
        return best, best.start if tied or repeats else None

    def _accept(self, search: _Search, run: _Run, doubt_at: int | None) -> Lap:
        bounds, stale = search.offsets(run), run.end - run.start
        size = self.ring + stale
        closed = size <= len(search.data)
        if closed:
            in_ring = [at - stale if at >= run.end else at for at in bounds] if stale else bounds
            self._previous = _Previous(search.image(run), in_ring)
            self._saw_stale |= stale > 0
        return Lap(bounds[:-1], min(size, len(search.data)), closed, doubt_at=doubt_at)

    def _salvage(self, search: _Search) -> Lap:
        """No reading closes the lap: keep the records before the damage, and find where the next lap starts."""
        data, plain = search.data, search.plain
        run = _Run(0, 0, plain)
        for starts, ends in search.regions()[:1]:
            longest = _Run(starts[0], ends[-1], search.chain(ends[-1]))
            several = len(set(search.old_records(longest.start, longest.end))) > 1
            if several or plain.bounds[-1] < longest.end:
                run = longest
        bounds = search.offsets(run)
        stale = run.end - run.start
        size = self._next_lap(search, bounds[-1], stale)
        image = search.image(run)
        if size - self.ring != stale and size <= len(data):
            # The run lies past the damage; the bytes after it still line up with the ring's end.
            image = data[: bounds[-1]] + data[bounds[-1] + size - self.ring : size]
        if size <= len(data):
            words = np.frombuffer(image, "<u4", len(image) // RECORD_ALIGNMENT * 2)
            opens = (
                np.isin(words[0::2], list(_LEAST)) & (words[1::2] % RECORD_ALIGNMENT == 0) & (words[1::2] > 0)
            )
            self._previous = _Previous(image, (np.flatnonzero(opens) * RECORD_ALIGNMENT).tolist())
        return Lap(bounds[:-1], min(size, len(data)), size <= len(data), broken_at=bounds[-1])

    def _next_lap(self, search: _Search, broken_at: int, stale: int) -> int:
        data, ring = search.data, self.ring
        if not self._previous:
            return ring
        heads = np.frombuffer(data, RecordHead.dtype, len(data) // _HEAD)
        for row in np.flatnonzero(heads["tag"] == codes.SKIP).tolist():
            at, end = row * _HEAD, (row + 1) * _HEAD + int(heads["length"][row])
            if at >= broken_at and ring <= end <= 2 * ring and not end % _HEAD and search.opens_lap(end):
                return end
        if stale:
            return ring + stale
        count = min(len(self._previous.image), len(data)) // _HEAD
        same = np.frombuffer(self._previous.image, "u8", count) == np.frombuffer(data, "u8", count)
        edges = np.flatnonzero(np.diff(same, prepend=False, append=False)).reshape(-1, 2) * _HEAD
        for start, end in sorted(edges.tolist(), key=lambda edge: edge[0] - edge[1])[:1]:
            # The stretch that matches can overshoot the run at both ends, by part of a record each.
            for length in range(end - start, 0, -_HEAD):
                if ring + length + _HEAD <= len(data) and _opens_record(search, ring + length):
                    return ring + length
        return ring


def _opens_record(search: _Search, at: int) -> bool:
    head = RecordHead.read(search.data, at)
    return head.tag in _LEAST and _LEAST[head.tag] <= head.length + _HEAD <= search.ring
