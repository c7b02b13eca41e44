"""List the ways in which one lap of a ring can be read. `laps.py` chooses among them."""

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import islice, pairwise
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from dumpview.formats.device import codes
from dumpview.formats.device.decode import RING
from dumpview.formats.device.framing import head_at, walk_tagged
from dumpview.formats.device.schemas import RECORD_ALIGNMENT, RecordHead
from dumpview.model.columns import ints
from dumpview.numtext import loops

HEAD_SIZE = RecordHead.size
_CONTENT_TAGS = np.array([tag for tag in RING.least_sizes if tag != codes.SKIP], RecordHead.dtype["tag"]).tobytes()
_MAX_WALKS = 24  # per lap; with these limits, no input makes the search quadratic
_MAX_TRIES = 64
_MAX_RUNS = 1024
_MAX_TRIMMED = 6

# What a walk puts up with: nothing, unknown tags, or any damage, after which it looks for the next record.
Leniency = Literal["none", "tags", "damage"]
# Rising offsets. A lap has too few for NumPy to pay, and the compiled loops take an array without a conversion.
Offsets: TypeAlias = "array[int]"


class Chain(NamedTuple):
    """Records that follow one another: where each starts, then where they stop, and why."""

    bounds: Offsets
    stop: Literal["skip", "end", "break"]
    skip_end: int = 0


class StaleRun(NamedTuple):
    """A stale run, which can be empty, and the chain of records after it."""

    start: int
    end: int
    after: Chain

    @property
    def length(self) -> int:
        return self.end - self.start


class _Region(NamedTuple):
    """A stretch that equals the lap before: where in it a stale run could start, and where it could end."""

    starts: Offsets
    ends: Offsets


class Image(NamedTuple):
    """A lap as it was in the ring."""

    data: bytes
    bounds: Offsets

    def records(self, start: int, end: int) -> list[bytes]:
        inside = self.bounds[bisect_left(self.bounds, start) : bisect_left(self.bounds, end + 1)]
        return [self.data[at:stop] for at, stop in pairwise(inside)]


NO_IMAGE = Image(b"", array("q"))


class LapSearch:
    """`data` holds two rings' worth and two record heads, or all that is left of the file."""

    def __init__(self, data: bytes, ring_size: int, previous: Image, leniency: Leniency) -> None:
        self.data, self.ring_size, self.previous = data, ring_size, previous
        self.damage: set[int] = set()
        self.leniency = leniency
        self._chains: list[Chain] = []
        self.first_chain = self._chain(0)
        self.no_stale_run = StaleRun(0, 0, self.first_chain) if self._closes(self.first_chain, 0) else None

    def confirmed_by_skip(self, run: StaleRun) -> bool:
        """Whether a skip record gives the run's length away, by how far it was pushed out."""
        return run.after.skip_end == self.ring_size + run.length

    def longest_runs(self) -> list[StaleRun]:
        """The longest runs after which the lap reaches exactly the ring's end, or the file's."""
        runs: list[StaleRun] = []
        for starts, ends in self._repeated_regions():
            longest = runs[0].length if runs else 0
            if len(runs) >= _MAX_RUNS or ends[-1] - starts[0] < longest:
                break
            if (found := self._runs(starts, ends)) and found[0].length >= longest:
                runs = runs + found if found[0].length == longest else found
        return runs

    def repeats_old_records(self) -> bool:
        """Whether several records that the lap before had only once stand here again."""
        inside = [self.previous.records(starts[0], ends[-1]) for starts, ends in islice(self._repeated_regions(), 1)]
        seen = Counter(self.previous.records(0, self.ring_size) if inside else ())
        return any(sum(seen[record] == 1 for record in records) > 1 for records in inside)

    def closes_early(self, run: StaleRun) -> bool:
        """Whether the run leaves several one-off old records in, and so ends the lap just short of some damage."""
        starts, ends = next(self._repeated_regions())
        old = self.previous.records(starts[0], ends[-1])
        left_in = len(old) - len(self.previous.records(run.start, run.end))
        damaged = run.after.stop == "break" and run.after.bounds[-1] < self.ring_size + ends[-1] - starts[0] - HEAD_SIZE
        return self.leniency != "damage" and damaged and left_in > 1 and len(set(old)) == len(old)

    def trimmed_runs(self) -> list[StaleRun]:
        """Runs a few records short of the longest match, which records that repeat can have stretched."""
        return [
            StaleRun(start, end, self._chain(end))
            for starts, ends in islice(self._repeated_regions(), 1)
            for start in starts[:_MAX_TRIMMED]
            for end in ends[-_MAX_TRIMMED:]
            if start < end and self._closes(self._chain(end), end - start)
        ]

    def records_around(self, at: int, chain: Chain) -> tuple[bytes, bytes]:
        """The chain's records that end and start here; empty where it has none."""
        index = bisect_left(chain.bounds, at)
        before, after = chain.bounds[max(index - 1, 0)], chain.bounds[min(index + 1, len(chain.bounds) - 1)]
        return self.data[before:at], self.data[at:after]

    def bounds(self, run: StaleRun) -> Offsets:
        """Where the records start that are left without this run, and where the last one ends."""
        before, after = self.first_chain.bounds, run.after.bounds
        last = bisect_left(after, self.ring_size + run.length + 1)
        return before[: bisect_left(before, run.start)] + after[bisect_left(after, run.end) : last]

    def image(self, run: StaleRun) -> Image:
        bounds, data = self.bounds(run), memoryview(self.data)
        np.frombuffer(bounds, np.int64)[bisect_left(bounds, run.end) :] -= run.length
        return Image(b"".join([data[: run.start], data[run.end : self.ring_size + run.length]]), bounds)

    def damage_in(self, run: StaleRun) -> set[int]:
        return self.damage.intersection(self.bounds(run)[:-1]) if self.damage else set()

    def whole_records(self) -> Offsets:
        """The bounds of the records before any damage."""
        end = min([self.ring_size, *self.damage])
        return self.first_chain.bounds[: bisect_right(self.first_chain.bounds, end)]

    def _chain(self, at: int) -> Chain:
        for known in self._chains:
            index = bisect_left(known.bounds, at)
            if at in known.bounds[index : index + 1]:
                return known
        if len(self._chains) >= _MAX_WALKS:
            return Chain(array("q", [at]), "break")
        self._chains.append(self._walk(at))
        return self._chains[-1]

    def _walk(self, at: int) -> Chain:
        size, bounds = len(self.data), walk_tagged(self.data, at, _CONTENT_TAGS)
        while (at := bounds[-1]) < size:
            tag, length = head_at(self.data, at)
            end, is_aligned = at + HEAD_SIZE + length, not length % RECORD_ALIGNMENT
            if tag == codes.SKIP and is_aligned and length < self.ring_size:
                return Chain(bounds, "skip", end)
            if self.leniency == "damage":
                self.damage.add(at)
                end = self._record_starts[bisect_right(self._record_starts, at)]
            elif not (self.leniency == "tags" and tag and length and is_aligned and end <= size):
                return Chain(bounds, "break")
            bounds += walk_tagged(self.data, end, _CONTENT_TAGS)
        return Chain(bounds, "end")

    @cached_property
    def _record_starts(self) -> list[int]:
        """Every place that looks like a record's start, and the end."""
        heads = np.frombuffer(self.data, RecordHead.dtype, len(self.data) // HEAD_SIZE)
        lengths = ints(heads["length"])
        rows = np.sort(np.concatenate(list(RING.rows_by_tag(heads["tag"], lengths + HEAD_SIZE).values())))
        rows = rows[(lengths[rows] > 0) & (lengths[rows] < self.ring_size) & (lengths[rows] % RECORD_ALIGNMENT == 0)]
        return [*(rows * HEAD_SIZE).tolist(), len(self.data)]

    def _opens_lap(self, at: int) -> bool:
        if at + HEAD_SIZE > len(self.data) or self.leniency == "damage":
            return True
        tag, length = head_at(self.data, at)
        is_allowed = tag in RING.least_sizes or self.leniency == "tags"
        return is_allowed and not length % RECORD_ALIGNMENT and length < self.ring_size

    def _closes(self, chain: Chain, stale: int) -> bool:
        end = self.ring_size + stale
        if chain.stop == "skip" and chain.bounds[-1] < end:
            return chain.skip_end == end or (chain.bounds[-1] == end - HEAD_SIZE and self._opens_lap(end))
        if chain.stop == "end" and chain.bounds[-1] <= end:
            return True
        last = bisect_left(chain.bounds, end + 1) - 1
        # Too little room for a skip record is left as it is.
        return last >= 0 and chain.bounds[last] >= end - HEAD_SIZE and self._opens_lap(end)

    def _repeated_regions(self) -> Iterator[_Region]:
        """Stretches that equal the lap before, longest first."""
        new, old = self.first_chain.bounds, self.previous.bounds
        found = array("q", loops.equal_stretches(self.data, self.previous.data, new.tobytes(), old.tobytes()))
        stretches = zip(found[::2], found[1::2], strict=True)
        for start, end in sorted(stretches, key=lambda stretch: stretch[0] - stretch[1]):
            yield _Region(
                starts=new[bisect_left(new, start) : bisect_left(new, end)],
                ends=old[bisect_right(old, start) : bisect_right(old, end)],
            )

    def _runs(self, starts: Offsets, ends: Offsets) -> list[StaleRun]:
        lengths = self._lengths(starts, ends, self._chain(ends[-1]))
        return next(filter(None, (self._fitting(starts, ends, length) for length in lengths)), [])

    def _fitting(self, starts: Offsets, ends: Offsets, length: int) -> list[StaleRun]:
        # Within a region the old records lead from one possible end to the next, so all share one fate.
        if not (0 < length <= ends[-1] - starts[0] and self._closes(self._chain(ends[-1]), length)):
            return []
        possible = set(ends[bisect_left(ends, starts[0] + length) :])
        early_enough = starts[: bisect_right(starts, ends[-1] - length)]
        fitting = [start for start in early_enough if start + length in possible][:_MAX_TRIES]
        return [StaleRun(start, start + length, self._chain(start + length)) for start in fitting]

    def _lengths(self, starts: Offsets, ends: Offsets, after: Chain) -> Iterator[int]:
        yield after.skip_end - self.ring_size
        longest = ends[-1] - starts[0]
        reached = after.bounds[: bisect_left(after.bounds, self.ring_size + longest + 1)][-_MAX_TRIES:]
        yield from sorted(
            {longest, *(at + spare - self.ring_size for at in reached for spare in (0, HEAD_SIZE))}, reverse=True
        )
