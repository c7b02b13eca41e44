"""Tell a ring's real records from the stale bytes that the runtime copies after a wrap.

In the file a lap is `new[0:w] + old[w:r] + new[w:]`. The stale run `old[w:r]` equals the lap before at
the same offsets, starts between two new records and ends between two old ones. See docs/reference/formats.md.
"""

from bisect import bisect_left
from collections import Counter
from itertools import accumulate, pairwise
from typing import NamedTuple, get_args

from dumpview.formats.ring.lap_search import HEAD_SIZE, NO_IMAGE, LapSearch, Leniency, Offsets, StaleRun

_MAX_CHOICES = 4
_LENIENCIES: tuple[Leniency, ...] = get_args(Leniency)


class Lap(NamedTuple):
    offsets: Offsets  # of its real records, from its start in the file
    size: int  # in the file
    closed: bool  # whether it reached the ring's end
    broken_at: int | None = None
    ambiguous_at: int | None = None
    ends_in_skip: bool = False
    lacks_stale_run: bool = False  # though the lap before is known
    too_long: bool = False  # whether its stale run is from a lap that was never saved


class _Score(NamedTuple):
    """How much speaks for a run being the stale one. Earlier fields weigh more."""

    one_offs: int  # records in it that the lap before had only once
    mended: int  # how far taking it out restores the usual order
    length: int


class _Choices(NamedTuple):
    runs: list[StaleRun]  # that could be the stale one, the likeliest first
    ambiguous_at: int | None = None


class _RecordOrder:
    """What the lap before says of the kernel's loop: which records recur, and which follows which."""

    def __init__(self, search: LapSearch) -> None:
        self._search, self._old = search, search.previous
        records = self._old.records(0, search.ring_size)
        self._seen = Counter(records)
        self._pairs = {*pairwise(records), *pairwise(map(self._pattern_of, records))}
        self._one_offs_before = [0, *accumulate(self._seen[record] == 1 for record in records)]

    def _pattern_of(self, record: bytes) -> bytes:
        return record if self._seen[record] > 1 else record[:HEAD_SIZE]

    def _is_unusual_pair(self, first: bytes, second: bytes) -> bool:
        if first in self._seen and second in self._seen:
            return (first, second) not in self._pairs
        return bool(first and second) and (self._pattern_of(first), self._pattern_of(second)) not in self._pairs

    def score(self, run: StaleRun) -> _Score:
        first, last = bisect_left(self._old.bounds, run.start), bisect_left(self._old.bounds, run.end)
        before, opening = self._search.records_around(run.start, self._search.first_chain)
        closing, after = self._search.records_around(run.end, run.after)
        mended = (
            self._is_unusual_pair(before, opening)
            + self._is_unusual_pair(closing, after)
            - self._is_unusual_pair(before, after)
        )
        return _Score(self._one_offs_before[last] - self._one_offs_before[first], mended, run.length)

    def repeats_at_edge(self, run: StaleRun) -> bool:
        inside, kept = self._old.records(run.start, run.end), self._search.image(run).data
        return any(self._seen[record] > 1 or record in kept for record in inside[:1] + inside[-1:])


class LapReader:
    """Reads one file's laps in turn."""

    def __init__(self, ring_size: int) -> None:
        self.ring_size = ring_size
        self._span = 2 * ring_size + 2 * HEAD_SIZE  # the most that one lap takes, and a look at the next
        self.window = 2 * self._span
        self._previous = NO_IMAGE
        self._saw_stale = False

    def read(self, data: bytes, start: int) -> Lap:
        """The lap at `start`, with a `window` of data or all there is. One that is not closed can be read again."""
        span = data[start : start + self._span]
        for leniency in _LENIENCIES:
            search = LapSearch(span, self.ring_size, self._previous, leniency)
            choices, ambiguous_at = self._choices(search)
            if len(choices) > 1:
                last = start + self.ring_size + choices[0].length >= len(data)
                choices.sort(
                    key=lambda run: (
                        len(search.damage_in(run)),
                        () if last else self._next_lap_misfit(search, run, data, start),
                    )
                )
            if choices:
                return self._accept(search, choices[0], ambiguous_at)
            if leniency == "none" and (lap := self._after_unsaved_lap(search)):
                return lap
        self._previous = NO_IMAGE
        bounds = search.whole_records()
        return Lap(
            bounds[:-1], size=min(self.ring_size, len(span)), closed=self.ring_size <= len(span), broken_at=bounds[-1]
        )

    def _after_unsaved_lap(self, search: LapSearch) -> Lap | None:
        """Sound records that are more than the ring holds, and yet are no copies of the lap before."""
        chain = search.first_chain
        if self._previous is NO_IMAGE or chain.stop != "skip" or chain.bounds[-1] <= self.ring_size:
            return None
        surplus = chain.skip_end - self.ring_size
        if surplus not in chain.bounds or chain.skip_end > len(search.data) or search.repeats_old_records():
            return None
        # Which records are the older ones is unknown, but the lap's end is in its place.
        self._previous = search.image(StaleRun(0, surplus, chain))
        return Lap(chain.bounds[:-1], size=chain.skip_end, closed=True, too_long=True)

    def _choices(self, search: LapSearch) -> _Choices:
        nothing_stale = [search.no_stale_run] if search.no_stale_run else []
        if search.no_stale_run and search.confirmed_by_skip(search.no_stale_run):
            return _Choices(nothing_stale)
        if not (runs := search.longest_runs()):
            # Old records are here, yet the lap does not close without them: damage may follow them.
            suspect_damage = search.leniency != "damage" and search.repeats_old_records()
            return _Choices([] if suspect_damage else nothing_stale)
        if search.confirmed_by_skip(runs[0]):
            return self._choices_of_known_length(search, runs)
        if search.closes_early(runs[0]):
            return _Choices([])
        return self._choices_of_unknown_length(search, runs, nothing_stale)

    @staticmethod
    def _choices_of_known_length(search: LapSearch, runs: list[StaleRun]) -> _Choices:
        if len(runs) == 1:
            return _Choices(runs)
        best, *others = sorted(runs, key=_RecordOrder(search).score, reverse=True)[:_MAX_CHOICES]
        rivals = [run for run in others if search.image(run).data != search.image(best).data]
        return _Choices([best, *rivals], best.start if rivals else None)

    def _choices_of_unknown_length(
        self, search: LapSearch, runs: list[StaleRun], nothing_stale: list[StaleRun]
    ) -> _Choices:
        """The bytes allow several readings, so the usual order of the kernel's records has to decide."""
        order = _RecordOrder(search)
        certain = len(runs) == 1 and runs[0].start > 0 and not order.repeats_at_edge(runs[0])
        if not certain:
            runs = runs + [run for run in search.trimmed_runs() if run.length < runs[0].length]
        runs = sorted(runs, key=order.score, reverse=True)[:_MAX_CHOICES]
        best = runs[0]
        whole_lap = best.start == 0 and best.end >= min(len(search.data), self.ring_size - HEAD_SIZE)
        if nothing_stale and (whole_lap or not self._is_convincing(order.score(best))):
            return _Choices([*nothing_stale, *runs], best.start)
        return _Choices([best]) if certain else _Choices([*runs, *nothing_stale], best.start)

    def _is_convincing(self, score: _Score) -> bool:
        return score.mended > 0 or score.one_offs >= (1 if self._saw_stale else 2)

    def _next_lap_misfit(self, search: LapSearch, run: StaleRun, data: bytes, start: int) -> tuple[bool, bool]:
        """Whether this choice leaves the next lap damaged, and whether that lap fails to bear it out."""
        start += self.ring_size + run.length
        for leniency in _LENIENCIES:
            following = LapSearch(data[start : start + self._span], self.ring_size, search.image(run), leniency)
            nothing_stale, runs = following.no_stale_run, following.longest_runs()
            if nothing_stale or runs:
                break
        borne_out = bool(runs) or (nothing_stale is not None and following.confirmed_by_skip(nothing_stale))
        return leniency != "none", not borne_out

    def _accept(self, search: LapSearch, run: StaleRun, ambiguous_at: int | None) -> Lap:
        bounds, size = search.bounds(run), self.ring_size + run.length
        closed, is_first = size <= len(search.data), self._previous is NO_IMAGE
        if closed:
            self._previous = search.image(run)
            self._saw_stale |= run.length > 0
        broken_at = min(search.damage_in(run), default=None)
        offsets = bounds[:-1] if broken_at is None else bounds[: bounds.index(broken_at)]
        return Lap(
            offsets,
            size=min(size, len(search.data)),
            closed=closed,
            broken_at=broken_at,
            ambiguous_at=ambiguous_at,
            lacks_stale_run=not (is_first or run.length),
            ends_in_skip=closed and search.confirmed_by_skip(run),
        )
