"""How long each operator's launches took, and how busy its pipes were."""

from collections import defaultdict
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np

from dumpview.model.columns import gathered, index_of_each, ints
from dumpview.model.dtypes import Array
from dumpview.model.joins import order_by, sums_before
from dumpview.prof.runs import DeviceRun, Launches, OperatorKind

_MOST_SHARE = 1.25
_MOST_CORE_TIME = 4  # times the task's duration
_CORE_TIME_SLACK = 10_000  # ns


def quantile(times: Array, share: float) -> float:
    """Of sorted times. As `np.quantile`, which takes far longer for a few values."""
    place = share * (len(times) - 1)
    below, above = times[int(place)], times[min(int(place) + 1, len(times) - 1)]
    return float(below + (above - below) * (place % 1))


class Choice(NamedTuple):
    skip: int = 0  # launches of each operator
    names: tuple[str, ...] = ()  # globs, for a name or a type; without any, all operators count
    by_shape: bool = False
    in_order: bool = False  # whether durations stay in the order of the launches

    def takes(self, name: str | None, type_: str | None) -> bool:
        texts = [text for text in (name, type_) if text]
        # A name can hold brackets, which a glob would take for a set.
        return not self.names or any(text == glob or fnmatchcase(text, glob) for glob in self.names for text in texts)


class Impossible(NamedTuple):
    """A launch whose counters cannot be true."""

    duration: float
    core_time: float | None  # the longest, if that is what cannot be
    share: float | None  # the largest, likewise


class Timing(NamedTuple):
    """Of one operator, without its warm-up. Times are in ns."""

    operator: OperatorKind  # its shapes and data types are None unless the choice is by shape
    durations: Array  # sorted, unless the choice is in order; empty if all launches were skipped
    skipped: int
    pipes: dict[str, float]  # mean busy shares, weighted by duration, of the launches with sound counters
    core_times: dict[str, float]  # by side, the mean of the same launches
    impossible: int  # launches whose counters cannot be true
    first_impossible: Impossible | None = None

    @property
    def name(self) -> str:
        return self.operator.name

    @property
    def median(self) -> float:
        return quantile(self.durations, 0.5)


def _too_long(core_time: Array, duration: Array) -> Array:
    """A core time is an estimate from cycles and blocks, so a sound one can be somewhat longer than its task."""
    return (core_time > duration * _MOST_CORE_TIME + _CORE_TIME_SLACK) | (core_time < 0)


def _too_busy(share: Array) -> Array:
    return (share > _MOST_SHARE) | (share < 0)


def _are_impossible(launches: Launches) -> Array:
    found = np.zeros(len(launches.kind), bool)
    for times in launches.core_times.values():
        found |= _too_long(times, launches.duration)
    for shares in launches.pipes.values():
        found |= _too_busy(shares)
    return found


def _impossible(launches: Launches, row: int) -> Impossible:
    duration = launches.duration[row]
    times = [float(column[row]) for column in launches.core_times.values() if _too_long(column[row], duration)]
    shares = [float(column[row]) for column in launches.pipes.values() if _too_busy(column[row])]
    return Impossible(float(duration), max(times, default=None), max(shares, default=None))


class _Means:
    """Weighted means of named columns, by group. NaN does not count."""

    def __init__(self, groups: int) -> None:
        self._groups = groups
        self._sums: dict[str, Array] = {}
        self._weights: dict[str, Array] = {}

    def add(self, group: Array, columns: dict[str, Array], weights: Array) -> None:
        for name, values in columns.items():
            counts = (weights > 0) & ~np.isnan(values)
            own, weight = group[counts], weights[counts].astype(float)
            np.add.at(self._sums.setdefault(name, np.zeros(self._groups)), own, values[counts] * weight)
            np.add.at(self._weights.setdefault(name, np.zeros(self._groups)), own, weight)

    def by_group(self) -> list[dict[str, float]]:
        means: list[dict[str, float]] = [{} for _ in range(self._groups)]
        for name, weights in self._weights.items():
            known = np.flatnonzero(weights)
            for group, mean in zip(known.tolist(), (self._sums[name][known] / weights[known]).tolist(), strict=True):
                means[group][name] = mean
        return means


class _Tally:
    def __init__(self, is_chosen: Array, skip: int) -> None:
        groups = len(is_chosen)
        self._is_chosen, self._skip = is_chosen, skip
        self.seen, self.impossible = np.zeros((2, groups), np.int64)
        self.pipes, self.core_times = _Means(groups), _Means(groups)
        self.first_impossible: dict[int, Impossible] = {}

    def add(self, group: Array, launches: Launches) -> dict[str, Array]:
        """It returns the group and the duration of the launches that count."""
        kept = self._is_chosen[group]
        if self._skip:
            kept &= self.seen[group] + sums_before(group) >= self._skip
        np.add.at(self.seen, group, 1)
        impossible = _are_impossible(launches)
        rows = np.flatnonzero(kept & impossible)
        np.add.at(self.impossible, group[rows], 1)
        for row in rows[sums_before(group[rows]) == 0].tolist():
            self.first_impossible.setdefault(int(group[row]), _impossible(launches, row))
        sound = kept & ~impossible
        self.pipes.add(group, launches.pipes, np.where(sound, launches.duration, 0))
        self.core_times.add(group, launches.core_times, sound)
        return {"group": group[kept].astype(np.int32), "duration": launches.duration[kept].astype(float)}


def timings(device: DeviceRun, choice: Choice) -> list[Timing]:
    """Of the chosen operators that were launched, in the order of `device.kinds`."""
    keys = device.kinds if choice.by_shape else [kind._replace(shapes=None, data_types=None) for kind in device.kinds]
    numbers = index_of_each(keys)
    group_of = ints([numbers[key] for key in keys])
    is_chosen = np.array([choice.takes(key.name, key.type) for key in numbers], bool)
    tally = _Tally(is_chosen, choice.skip)
    kept = gathered(tally.add(group_of[piece.kind], piece) for piece in device.launches())
    if not tally.seen.any():
        return []
    ends = np.bincount(kept["group"], minlength=len(numbers)).cumsum().tolist()
    durations = kept.pop("duration")[order_by(kept.pop("group"))]
    pipes, core_times = tally.pipes.by_group(), tally.core_times.by_group()
    found = []
    for group, (operator, start, end) in enumerate(zip(numbers, [0, *ends], ends, strict=False)):
        if is_chosen[group] and tally.seen[group]:
            own = durations[start:end]
            if not choice.in_order:
                own.sort()
            timing = Timing(
                operator=operator,
                durations=own,
                skipped=int(tally.seen[group]) - len(own),
                pipes=pipes[group],
                core_times=core_times[group],
                impossible=int(tally.impossible[group]),
                first_impossible=tally.first_impossible.get(group),
            )
            found.append(timing)
    return found


def _means(weighted: list[tuple[dict[str, float], float]]) -> dict[str, float]:
    sums: dict[str, float] = defaultdict(float)
    weights: dict[str, float] = defaultdict(float)
    for values, weight in weighted:
        for key, value in values.items():
            sums[key] += value * weight
            weights[key] += weight
    return {key: sums[key] / weight for key, weight in weights.items() if weight}


def pooled(operator: OperatorKind, parts: list[Timing]) -> Timing:
    """Join them under another name. The durations follow each other."""
    return Timing(
        operator=operator,
        durations=np.concatenate([part.durations for part in parts]),
        skipped=sum(part.skipped for part in parts),
        pipes=_means([(part.pipes, float(part.durations.sum())) for part in parts]),
        core_times=_means([(part.core_times, len(part.durations)) for part in parts]),
        impossible=sum(part.impossible for part in parts),
    )
