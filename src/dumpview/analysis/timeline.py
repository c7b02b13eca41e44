"""The intervals between each core's time stamps."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from dumpview.model.batch import Batch
from dumpview.model.chips import A2, ASCEND_950
from dumpview.model.columns import index_of_each
from dumpview.model.records import Head, Timestamp, core_rank

ENTRY = -1  # in place of a desc, for the start of the kernel


@dataclass(slots=True)
class Interval:
    start: Timestamp
    end: Timestamp

    @property
    def cycles(self) -> int:
        return self.end.cycle - self.start.cycle


@dataclass
class Spread:
    """The intervals from one desc to another. A core that passes several times counts with its mean."""

    first: Interval
    count: int
    cores: int
    fastest: float
    mean: float
    slowest: float
    slowest_core: str | None


def stamp_name(stamp: Timestamp) -> str:
    return "entry" if stamp.desc == ENTRY else (stamp.name or "").removeprefix("TIME_STAMP_") or str(stamp.desc)


class Timeline:
    def __init__(self, batches: Iterable[Batch]) -> None:
        self.stamps = 0
        self.backwards = 0  # places where the counter fell, which no interval spans
        self.chip = A2  # unless the slots give a 950 away
        runs: dict[Any, list[Interval]] = {}
        last: dict[Any, Timestamp] = {}
        for record in (record for batch in batches for _, record in batch.others):
            if isinstance(record, Head) and record.slot is not None:
                kind, number = core_rank(record.core)
                if record.slot - number == ASCEND_950.first_cube_slot or (kind == 1 and number >= A2.first_cube_slot):
                    self.chip = ASCEND_950
            elif isinstance(record, Timestamp):
                self.stamps += 1
                key = (*record._core_launch, record.physical_core)
                before, last[key] = last.get(key), record
                if not before or before.entry != record.entry:  # in ring files, only the entry tells a new launch
                    before = replace(record, desc=ENTRY, name=None, cycle=record.entry) if record.entry else None
                if before and before.cycle > record.cycle:
                    self.backwards += 1
                elif before:
                    runs.setdefault(record._core_launch, []).append(Interval(before, record))
        sources = index_of_each(run[0] for run in runs)
        self.runs = dict(sorted(runs.items(), key=lambda r: (sources[r[0][0]], r[0][1] or 0, core_rank(r[0][2]))))

    def spreads(self) -> list[Spread]:
        """Cube and vector cores do different work, so they are kept apart."""
        groups: dict[Any, dict[str | None, list[Interval]]] = defaultdict(lambda: defaultdict(list))
        for (source, _, core), intervals in self.runs.items():
            for interval in intervals:
                groups[source, core_rank(core)[0], interval.start.desc, interval.end.desc][core].append(interval)
        return [_spread(by_core) for by_core in groups.values()]


def _spread(by_core: dict[str | None, list[Interval]]) -> Spread:
    totals = {core: sum(interval.cycles for interval in intervals) for core, intervals in by_core.items()}
    means = {core: totals[core] / len(intervals) for core, intervals in by_core.items()}
    count, slowest = sum(map(len, by_core.values())), max(means, key=lambda core: means[core])
    first = next(iter(by_core.values()))[0]
    return Spread(
        first, count, len(by_core), min(means.values()), sum(totals.values()) / count, means[slowest], slowest
    )
