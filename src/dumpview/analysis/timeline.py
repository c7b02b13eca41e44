"""The intervals between each core's time stamps."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace

from dumpview.analysis.select import Filtered
from dumpview.messages import Text
from dumpview.model.chips import A2, ASCEND_950, Chip
from dumpview.model.columns import index_of_each
from dumpview.model.records import CUBE, VECTOR, CoreLaunch, Head, Timestamp, core_rank

ENTRY = -1  # in place of a desc, for the start of the kernel
_ENTRY_NAME = Text("entry")


@dataclass(slots=True)
class Interval:
    start: Timestamp
    end: Timestamp

    @property
    def cycles(self) -> int:
        return self.end.cycle - self.start.cycle


@dataclass(slots=True)
class _Counter:
    """What is known of one physical core's cycle counter."""

    intervals: list[Interval]  # of the core and launch, which ring files may spread over several counters
    latest: Timestamp | None = None  # selected or not
    start: Timestamp | None = None  # of the interval that the next selected time stamp ends
    fell: bool = False  # since `start`

    def advance_to(self, stamp: Timestamp) -> None:
        if not self.latest or self.latest.entry != stamp.entry:  # in ring files, only the entry tells a new launch
            self.start = replace(stamp, desc=ENTRY, name=None, cycle=stamp.entry) if stamp.entry else None
            self.latest, self.fell = self.start, False
        if self.latest and self.latest.cycle > stamp.cycle:
            self.fell = True
        self.latest = stamp


def stamp_name(stamp: Timestamp) -> str:
    return _ENTRY_NAME if stamp.desc == ENTRY else (stamp.name or "").removeprefix("TIME_STAMP_") or str(stamp.desc)


def _only_on_950(head: Head) -> bool:
    """Whether this is the head of a workspace's slot that no other chip has."""
    kind, number = core_rank(head.core)
    # A ring file's cores are named by block, and a kernel may have more blocks than the chip has cores.
    if head.slot is None and (head.block_initial_space is None or head.core_type is None):
        return False
    if kind == VECTOR:
        return number >= A2.first_cube_slot
    if head.slot is not None:
        return head.slot - number == ASCEND_950.first_cube_slot
    return kind == CUBE and number >= A2.slots - A2.first_cube_slot


class Timeline:
    """An interval leads from one selected time stamp to the next. The chip is taken from the whole input."""

    def __init__(self, batches: Iterable[Filtered]) -> None:
        self.stamps = 0
        self.backwards = 0  # places where the counter fell, which no interval spans
        self.chip: Chip = A2  # unless the input gives a 950 away
        self._counters: dict[tuple[object, ...], _Counter] = {}
        self._intervals: dict[CoreLaunch, list[Interval]] = defaultdict(list)
        for batch in batches:
            self._add(batch)
        filled = [key for key, intervals in self._intervals.items() if intervals]
        sources = index_of_each(key.source for key in self._intervals)
        in_order = sorted(filled, key=lambda key: (sources[key.source], key.launch or 0, core_rank(key.core)))
        self.intervals = {key: self._intervals[key] for key in in_order}

    def _add(self, batch: Filtered) -> None:
        if batch.whole.chip == ASCEND_950:
            self.chip = ASCEND_950
        keeps_all = not batch.selection.active
        selected = set() if keeps_all else batch.kept_other_ids()
        for _, record in batch.whole.others:
            if isinstance(record, Timestamp):
                self._add_stamp(record, keeps_all or id(record) in selected)
            elif isinstance(record, Head) and _only_on_950(record):
                self.chip = ASCEND_950

    def _add_stamp(self, stamp: Timestamp, selected: bool) -> None:
        key = (stamp.source, stamp.launch, stamp.core, stamp.physical_core)
        counter = self._counters.get(key)
        if counter is None:
            counter = self._counters[key] = _Counter(self._intervals[stamp._core_launch])
        counter.advance_to(stamp)
        if not selected:
            return
        self.stamps += 1
        if counter.start and counter.fell:
            self.backwards += 1
        elif counter.start:
            counter.intervals.append(Interval(counter.start, stamp))
        counter.start, counter.fell = stamp, False

    def alike(self) -> list[dict[str | None, list[Interval]]]:
        """Return the intervals from one desc to another, by core. Cube and vector cores are kept apart."""
        groups: dict[object, dict[str | None, list[Interval]]] = defaultdict(lambda: defaultdict(list))
        for (source, _, core), intervals in self.intervals.items():
            kind = core_rank(core).kind
            for interval in intervals:
                groups[source, kind, interval.start.desc, interval.end.desc][core].append(interval)
        return list(groups.values())

    def earliest(self, origin_of: Callable[[CoreLaunch], Hashable]) -> dict[Hashable, int]:
        """Return the first cycle of all cores that have the same origin."""
        firsts: dict[Hashable, list[int]] = defaultdict(list)
        for key, intervals in self.intervals.items():
            firsts[origin_of(key)].append(min(interval.start.cycle for interval in intervals))
        return {origin: min(cycles) for origin, cycles in firsts.items()}
