"""Tell a ring's real records from the stale bytes that the runtime copies after a wrap.

In the file a lap is `new[0:w] + old[w:r] + new[w:]`. The stale run `old[w:r]` equals the lap before at
the same offsets, starts between two new records and ends between two old ones. docs/formats.md says more.
"""

from bisect import bisect_left
from collections import Counter
from itertools import accumulate, pairwise
from typing import NamedTuple, get_args

from dumpview.formats.ring.lap_search import HEAD, NO_IMAGE, Run, Search, Tolerance

_MOST_CHOICES = 4
_TOLERANCES: tuple[Tolerance, ...] = get_args(Tolerance)


class Lap(NamedTuple):
    offsets: list[int]  # of its real records, from its start in the file
    size: int  # in the file
    closed: bool  # whether it reached the ring's end
    broken_at: int | None = None
    doubt_at: int | None = None


class _Habits:
    """What the lap before says of the kernel's loop: which records recur, and which follows which."""

    def __init__(self, search: Search) -> None:
        self._search, self._old = search, search.previous
        records = self._old.records(0, search.ring)
        self._seen = Counter(records)
        self._pairs = {*pairwise(records), *pairwise(map(self._kind, records))}
        self._uniques = [0, *accumulate(self._seen[record] == 1 for record in records)]

    def _kind(self, record: bytes) -> bytes:
        return record if self._seen[record] > 1 else record[:HEAD]

    def _odd(self, first: bytes, second: bytes) -> bool:
        if first in self._seen and second in self._seen:
            return (first, second) not in self._pairs
        return bool(first and second) and (self._kind(first), self._kind(second)) not in self._pairs

    def merit(self, run: Run) -> tuple[int, int, int]:
        """How many one-off old records it takes out, how far that mends the usual order, and its length."""
        first, last = bisect_left(self._old.bounds, run.start), bisect_left(self._old.bounds, run.end)
        before, opening = self._search.records_around(run.start, self._search.plain)
        closing, after = self._search.records_around(run.end, run.after)
        mended = self._odd(before, opening) + self._odd(closing, after) - self._odd(before, after)
        return self._uniques[last] - self._uniques[first], mended, run.length

    def repeats_at_edge(self, run: Run) -> bool:
        inside, kept = self._old.records(run.start, run.end), self._search.image(run).data
        return any(self._seen[record] > 1 or record in kept for record in inside[:1] + inside[-1:])


class LapReader:
    """Reads one file's laps in turn."""

    def __init__(self, ring: int) -> None:
        self.ring = ring
        self._span = 2 * ring + 2 * HEAD  # the most that one lap takes, and a look at the next
        self.window = 2 * self._span
        self._previous = NO_IMAGE
        self._saw_stale = False

    def read(self, data: bytes, start: int) -> Lap:
        """The lap at `start`, with a `window` of data or all there is. One that is not closed can be read again."""
        span = data[start : start + self._span]
        for tolerance in _TOLERANCES:
            search = Search(span, self.ring, self._previous, tolerance)
            choices, doubt_at = self._choices(search)
            if len(choices) > 1:
                last = start + self.ring + choices[0].length >= len(data)
                choices.sort(
                    key=lambda run: (len(search.damage_in(run)), () if last else self._misfit(search, run, data, start))
                )
            if choices:
                return self._accept(search, choices[0], doubt_at)
        self._previous = NO_IMAGE
        bounds = search.whole_records()
        return Lap(bounds[:-1], min(self.ring, len(span)), self.ring <= len(span), broken_at=bounds[-1])

    def _choices(self, search: Search) -> tuple[list[Run], int | None]:
        """The runs that could be the stale one, the likeliest first, and where the choice is in doubt."""
        unchanged = [search.unchanged] if search.unchanged else []
        if unchanged and search.pinned(unchanged[0]):
            return unchanged, None
        if not (runs := search.longest_runs()):
            # Old records are here, yet the lap does not close without them: damage may follow them.
            return [] if search.tolerance != "damage" and search.repeats_old_records() else unchanged, None
        pinned = search.pinned(runs[0])
        if not pinned and search.closes_early(runs[0]):
            return [], None
        if pinned and len(runs) == 1:
            return runs, None
        # The bytes allow several readings, so the kernel's habits have to decide.
        habits = _Habits(search)
        certain = len(runs) == 1 and runs[0].start > 0 and not habits.repeats_at_edge(runs[0])
        if not (pinned or certain):
            runs += [run for run in search.trimmed_runs() if run.length < runs[0].length]
        runs.sort(key=habits.merit, reverse=True)
        best, (unique, mended, _) = runs[0], habits.merit(runs[0])
        if pinned:
            rivals = [run for run in runs[1:_MOST_CHOICES] if search.image(run).data != search.image(best).data]
            return [best, *rivals], best.start if rivals else None
        whole_lap = best.start == 0 and best.end >= min(len(search.data), self.ring - HEAD)
        telling = mended > 0 or unique > 1 or (unique and self._saw_stale)
        if unchanged and (whole_lap or not telling):
            return [*unchanged, *runs[:_MOST_CHOICES]], best.start
        return ([best], None) if certain else ([*runs[:_MOST_CHOICES], *unchanged], best.start)

    def _misfit(self, search: Search, run: Run, data: bytes, start: int) -> tuple[bool, bool]:
        """Whether this choice leaves the next lap damaged, and whether that lap fails to bear it out."""
        start += self.ring + run.length
        for tolerance in _TOLERANCES:
            following = Search(data[start : start + self._span], self.ring, search.image(run), tolerance)
            plain, runs = following.unchanged, following.longest_runs()
            if plain or runs:
                break
        borne_out = (plain and following.pinned(plain)) or runs
        return tolerance != "none", not borne_out

    def _accept(self, search: Search, run: Run, doubt_at: int | None) -> Lap:
        bounds, size = search.bounds(run), self.ring + run.length
        closed = size <= len(search.data)
        if closed:
            self._previous = search.image(run)
            self._saw_stale |= run.length > 0
        broken_at = min(search.damage_in(run), default=None)
        offsets = bounds[:-1] if broken_at is None else bounds[: bounds.index(broken_at)]
        return Lap(offsets, min(size, len(search.data)), closed, broken_at, doubt_at)
