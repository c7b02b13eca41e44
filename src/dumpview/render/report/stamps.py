"""The intervals between time stamps for the page, and the summary that `timeline` gives of all of them."""

from collections import defaultdict
from operator import attrgetter

from dumpview.analysis.timeline import Interval, Timeline
from dumpview.model.chips import chip_named
from dumpview.model.columns import index_of_each
from dumpview.model.names import core_list
from dumpview.model.records import CoreLaunch
from dumpview.render.report.budget import thinned
from dumpview.render.report.launches import Launch, launch_names
from dumpview.render.report.packing import Json, packed_json, words
from dumpview.render.timeline import spread_of


class StampWriter:
    def __init__(self, timeline: Timeline, chip: str | None) -> None:
        self._timeline, self._is_guess = timeline, not chip
        self._mhz = (chip_named(chip) or timeline.chip).counter_mhz
        self._origins = timeline.earliest(lambda key: key[:2])
        self._names = launch_names(key[:2] for key in timeline.intervals)
        self._kinds: dict[tuple[str, str | None], dict[tuple[int, int], int]] = defaultdict(dict)
        self._longest: dict[CoreLaunch, set[int]] = defaultdict(set)  # the `id` of each kind's longest interval
        self._summary: list[Json] = []
        sources, launches = launch_names((key.source, None) for key in timeline.intervals), index_of_each(self._names)
        for by_core in timeline.alike():
            row = spread_of(by_core, self._mhz)
            longest = max((max(own, key=attrgetter("cycles")) for own in by_core.values()), key=attrgetter("cycles"))
            key = longest.end._core_launch
            for core in by_core:
                self._kinds[key.source, core][longest.start.desc, longest.end.desc] = len(self._summary)
            self._longest[key].add(id(longest))
            where = {
                "launch": launches[key[:2]],
                "core": key.core,
                "start": longest.start.cycle - self._origins[key[:2]],
            }
            self._summary.append(
                {name: row[name] for name in ("count", "min", "mean", "max", "slowest_core")}
                | {name: words(row[f"{name}_name"]) for name in ("from", "to")}
                | {"source": words(sources[key.source, None]), "cores": words(core_list(by_core))}
                | {"longest": where | {"cycles": longest.cycles}}
            )

    def data(self, share: float) -> Json:
        """Below a share of 1, each core keeps its first and its last intervals, and the longest of each kind stays."""
        most = int(share * max(map(len, self._timeline.intervals.values())))
        launches: dict[Launch, Json] = {
            launch: {"name": words(name), "lanes": []} for launch, name in self._names.items()
        }
        left_out = 0
        for key, intervals in self._timeline.intervals.items():
            launches[key[:2]]["lanes"].append(lane := self._lane(key, intervals, most))
            left_out -= sum(kind for kind in lane["kinds"] if kind < 0)
        return {
            "mhz": self._mhz,
            "mhz_is_guess": self._is_guess,
            "backwards": self._timeline.backwards,
            "left_out": left_out,
            "summary": packed_json(self._summary),
            "launches": packed_json(list(launches.values())),
        }

    def _lane(self, key: CoreLaunch, intervals: list[Interval], most: int) -> Json:
        kind_of, longest = self._kinds[key.source, key.core], self._longest[key]
        wanted = (at for at, one in enumerate(intervals) if id(one) in longest) if most < len(intervals) else ()
        kinds: list[int] = []
        starts: list[int] = []
        ends: list[int] = []
        for span, is_kept in thinned(len(intervals), most, wanted):
            some = intervals[span.start : span.stop]
            kinds += [kind_of[one.start.desc, one.end.desc] for one in some] if is_kept else [-len(some)]
            starts += [one.start.cycle for one in some] if is_kept else [min(one.start.cycle for one in some)]
            ends += [one.end.cycle for one in some] if is_kept else [max(one.end.cycle for one in some)]
        pauses = [start - end for start, end in zip(starts, [self._origins[key[:2]], *ends], strict=False)]
        cycles = [end - start for start, end in zip(starts, ends, strict=True)]
        return {"core": key.core or "", "kinds": kinds, "pauses": pauses, "cycles": cycles}
