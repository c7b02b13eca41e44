"""List the ways in which one lap of a ring can be read. `laps.py` chooses among them."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from dumpview.formats.device import codes
from dumpview.formats.device.decode import RING
from dumpview.formats.device.framing import words_of
from dumpview.formats.device.schemas import RECORD_ALIGNMENT, RecordHead
from dumpview.model.columns import ints, windows

HEAD = RecordHead.size
_LEAST = RING.least_sizes()
_CARRYING = frozenset(_LEAST) - {codes.SKIP}
_FIRST_GUESS = 17  # bounds, after which a pattern is looked for
_MOST_GUESSED = 512  # repeats at a time
_MOST_WALKS = 24  # per lap; with these limits, no input makes the search quadratic
_MOST_TRIES = 64
_MOST_RUNS = 1024
_MOST_TRIMMED = 6

# What a walk puts up with: nothing, unknown tags, or any damage, after which it looks for the next record.
Tolerance = Literal["none", "tags", "damage"]


class Chain(NamedTuple):
    """Records that follow one another: where each starts, then where they stop, and why."""

    bounds: list[int]
    stop: Literal["skip", "end", "break"]
    skip_end: int = 0


class Run(NamedTuple):
    """A stale run, which can be empty, and the chain of records after it."""

    start: int
    end: int
    after: Chain

    @property
    def length(self) -> int:
        return self.end - self.start


class Image(NamedTuple):
    """A lap as it was in the ring."""

    data: bytes
    bounds: list[int]

    def records(self, start: int, end: int) -> list[bytes]:
        inside = self.bounds[bisect_left(self.bounds, start) : bisect_left(self.bounds, end + 1)]
        return [self.data[at:stop] for at, stop in pairwise(inside)]


NO_IMAGE = Image(b"", [])


class Search:
    """`data` holds two rings' worth and two record heads, or all that is left of the file."""

    def __init__(self, data: bytes, ring: int, previous: Image, tolerance: Tolerance) -> None:
        self.data, self.ring, self.previous = data, ring, previous
        self.damage: set[int] = set()
        self._words, self.tolerance = words_of(data), tolerance
        self._chains: list[Chain] = []
        self.plain = self._chain(0)
        self.unchanged = Run(0, 0, self.plain) if self._closes(self.plain, 0) else None

    def pinned(self, run: Run) -> bool:
        """Whether a skip record gives the run's length away, by how far it was pushed out."""
        return run.after.skip_end == self.ring + run.length

    def longest_runs(self) -> list[Run]:
        """The longest runs after which the lap reaches exactly the ring's end, or the file's."""
        runs: list[Run] = []
        for starts, ends in self._regions():
            longest = runs[0].length if runs else 0
            if len(runs) >= _MOST_RUNS or ends[-1] - starts[0] < longest:
                break
            if (found := self._runs(starts, ends)) and found[0].length >= longest:
                runs = runs + found if found[0].length == longest else found
        return runs

    def repeats_old_records(self) -> bool:
        """Whether several records that the lap before had only once stand here again."""
        inside = [self.previous.records(starts[0], ends[-1]) for starts, ends in self._regions()[:1]]
        seen = Counter(self.previous.records(0, self.ring) if inside else ())
        return any(sum(seen[record] == 1 for record in records) > 1 for records in inside)

    def closes_early(self, run: Run) -> bool:
        """Whether the run leaves several one-off old records in, and so ends the lap just short of some damage."""
        starts, ends = self._regions()[0]
        old = self.previous.records(starts[0], ends[-1])
        left_in = len(old) - len(self.previous.records(run.start, run.end))
        damaged = run.after.stop == "break" and run.after.bounds[-1] < self.ring + ends[-1] - starts[0] - HEAD
        return self.tolerance != "damage" and damaged and left_in > 1 and len(set(old)) == len(old)

    def trimmed_runs(self) -> list[Run]:
        """Runs a few records short of the longest match, which records that repeat can have stretched."""
        return [
            Run(start, end, self._chain(end))
            for starts, ends in self._regions()[:1]
            for start in starts[:_MOST_TRIMMED]
            for end in ends[-_MOST_TRIMMED:]
            if start < end and self._closes(self._chain(end), end - start)
        ]

    def records_around(self, at: int, chain: Chain) -> tuple[bytes, bytes]:
        """The chain's records that end and start here; empty where it has none."""
        index = bisect_left(chain.bounds, at)
        before, after = chain.bounds[max(index - 1, 0)], chain.bounds[min(index + 1, len(chain.bounds) - 1)]
        return self.data[before:at], self.data[at:after]

    def bounds(self, run: Run) -> list[int]:
        """Where the records start that are left without this run, and where the last one ends."""
        before, after = self.plain.bounds, run.after.bounds
        last = bisect_left(after, self.ring + run.length + 1)
        return before[: bisect_left(before, run.start)] + after[bisect_left(after, run.end) : last]

    def image(self, run: Run) -> Image:
        bounds, stale = self.bounds(run), run.length
        split = bisect_left(bounds, run.end)
        data = self.data[: run.start] + self.data[run.end : self.ring + stale]
        return Image(data, bounds[:split] + [at - stale for at in bounds[split:]])

    def damage_in(self, run: Run) -> set[int]:
        return self.damage.intersection(self.bounds(run)[:-1]) if self.damage else set()

    def whole_records(self) -> list[int]:
        """The bounds of the records before any damage."""
        end = min([self.ring, *self.damage])
        return [at for at in self.plain.bounds if at <= end]

    def _chain(self, at: int) -> Chain:
        for known in self._chains:
            index = bisect_left(known.bounds, at)
            if known.bounds[index : index + 1] == [at]:
                return known
        if len(self._chains) >= _MOST_WALKS:
            return Chain([at], "break")
        self._chains.append(self._walk(at))
        return self._chains[-1]

    def _walk(self, at: int) -> Chain:
        words, size, bounds = self._words, len(self.data), [at]
        guess_at = _FIRST_GUESS
        while at < size:
            if len(bounds) == guess_at:
                bounds += self._repeats(bounds)
                at, guess_at = bounds[-1], len(bounds) + _FIRST_GUESS
                continue
            tag, length = (words[at >> 2], words[(at >> 2) + 1]) if at + HEAD <= size else (0, 0)
            at += HEAD + length
            if tag not in _CARRYING or length & 7 or at > size:
                if tag == codes.SKIP and not length & 7 and length < self.ring:
                    return Chain(bounds, "skip", at)
                if length & 7 or at > size or not (self.tolerance == "tags" and tag and length):
                    if self.tolerance != "damage":
                        return Chain(bounds, "break")
                    self.damage.add(bounds[-1])
                    at = self._openings[bisect_left(self._openings, bounds[-1] + 1)]
            bounds.append(at)
        return Chain(bounds, "end")

    def _repeats(self, bounds: list[int]) -> list[int]:
        """The ends of the sound records that go on as the last ones did, which a kernel's loop makes likely."""
        sizes = [stop - at for at, stop in pairwise(bounds[-_FIRST_GUESS:])]
        period = next((n for n in range(1, _FIRST_GUESS // 2 + 1) if sizes[n:] == sizes[:-n]), 0)
        if not period or self.tolerance != "none":
            return []
        ahead = np.tile(sizes[-period:], min((len(self.data) - bounds[-1]) // sum(sizes[-period:]), _MOST_GUESSED))
        ends = bounds[-1] + ahead.cumsum()
        heads = windows(self.data, HEAD).view("u8")
        sound = (heads[ends - ahead].reshape(-1, period) == heads[bounds[-period - 1 : -1]]).ravel()
        return ends[: len(ends) if sound.all() else sound.argmin()].tolist()

    @cached_property
    def _openings(self) -> list[int]:
        """Every place that looks like a record's start, and the end."""
        heads = np.frombuffer(self.data, RecordHead.dtype, len(self.data) // HEAD)
        least = np.full(len(heads), self.ring)
        for tag, size in _LEAST.items():
            least[heads["tag"] == tag] = max(size - HEAD, 1)
        sound = (heads["length"] >= least) & (heads["length"] < self.ring) & (heads["length"] % RECORD_ALIGNMENT == 0)
        return [*(np.flatnonzero(sound) * HEAD).tolist(), len(self.data)]

    def _opens_lap(self, at: int) -> bool:
        if at + HEAD > len(self.data) or self.tolerance == "damage":
            return True
        tag, length = self._words[at >> 2], self._words[(at >> 2) + 1]
        return (tag in _LEAST or self.tolerance == "tags") and not length % RECORD_ALIGNMENT and length < self.ring

    def _closes(self, chain: Chain, stale: int) -> bool:
        end = self.ring + stale
        if chain.stop == "skip" and chain.bounds[-1] < end:
            return chain.skip_end == end or (chain.bounds[-1] == end - HEAD and self._opens_lap(end))
        if chain.stop == "end" and chain.bounds[-1] <= end:
            return True
        last = bisect_left(chain.bounds, end + 1) - 1
        # Too little room for a skip record is left as it is.
        return last >= 0 and chain.bounds[last] >= end - HEAD and self._opens_lap(end)

    def _regions(self) -> list[tuple[list[int], list[int]]]:
        """Stretches that equal the lap before, longest first: the possible starts and ends of a run in each."""
        image, old = self.previous.data, ints(self.previous.bounds)
        count = min(len(image), len(self.data)) // RECORD_ALIGNMENT
        differ = np.frombuffer(image, "u8", count) != np.frombuffer(self.data, "u8", count)
        stops = np.append(np.flatnonzero(differ), count) * RECORD_ALIGNMENT
        starts = ints(self.plain.bounds[: bisect_left(self.plain.bounds, count * RECORD_ALIGNMENT)])
        first, last = old.searchsorted(starts, "right"), old.searchsorted(stops[stops.searchsorted(starts)], "right")
        starts, first, last = (column[first < last] for column in (starts, first, last))
        rows = np.flatnonzero(np.diff(last, prepend=-1, append=-1)).tolist()
        found = [(starts[a:b].tolist(), self.previous.bounds[first[a] : last[a]]) for a, b in pairwise(rows)]
        return sorted(found, key=lambda region: region[0][0] - region[1][-1])

    def _runs(self, starts: list[int], ends: list[int]) -> list[Run]:
        lengths = self._lengths(starts, ends, self._chain(ends[-1]))
        return next(filter(None, (self._fitting(starts, ends, length) for length in lengths)), [])

    def _fitting(self, starts: list[int], ends: list[int], length: int) -> list[Run]:
        # Within a region the old records lead from one possible end to the next, so all share one fate.
        if not (0 < length <= ends[-1] - starts[0] and self._closes(self._chain(ends[-1]), length)):
            return []
        possible = set(ends)
        fitting = [start for start in starts if start + length in possible][:_MOST_TRIES]
        return [Run(start, start + length, self._chain(start + length)) for start in fitting]

    def _lengths(self, starts: list[int], ends: list[int], after: Chain) -> Iterator[int]:
        yield after.skip_end - self.ring
        longest = ends[-1] - starts[0]
        reached = after.bounds[: bisect_left(after.bounds, self.ring + longest + 1)][-_MOST_TRIES:]
        yield from sorted({longest, *(at + spare - self.ring for at in reached for spare in (0, HEAD))}, reverse=True)
