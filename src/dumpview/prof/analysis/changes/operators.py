"""Which operator of one side is which of the other, and what changed in it."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from dumpview.prof.analysis.changes.noise import NoiseTest, Rise, rise_of
from dumpview.prof.analysis.timings import Timing, pooled, quantile

# A hash, or a tiling key at the end. A short number is more often a layer's, as in `Add_1`.
_BUILD = re.compile(r"_[0-9a-f]{16,}(?:_.*)?$|_\d{4,}(?:_mix_ai[cv])?$|_\d+_mix_ai[cv]$")
_ENGINE = re.compile(r"^\[\w+\] ")


class Pair(NamedTuple):
    """Each side has the launches of all its devices."""

    before: Timing | None
    after: Timing | None
    guess: str | None = None

    @property
    def timing(self) -> Timing:
        return next(filter(None, (self.after, self.before)))


def _names_on_several_engines(timings: list[Timing]) -> set[str]:
    """Such as a kernel and its launcher on the AI CPU. Pooled, either would hide a change of the other."""
    engines = Counter(name for name, _ in {(timing.name, timing.operator.engine) for timing in timings})
    return {name for name, count in engines.items() if count > 1}


def _operators(timings: list[Timing], without_shapes: set[str], with_engine: set[str]) -> list[Timing]:
    groups = defaultdict(list)
    for timing in timings:
        own = timing.operator
        name = f"[{own.engine}] {own.name}" if own.name in with_engine else own.name
        groups[name, None if own.name in without_shapes else own.shapes].append(timing)
    return [
        pooled(parts[0].operator._replace(name=name, shapes=shapes), parts) for (name, shapes), parts in groups.items()
    ]


def _grouped(operators: Iterable[Timing], key: Callable[[Timing], Hashable]) -> dict[Hashable, list[Timing]]:
    groups = defaultdict(list)
    for operator in operators:
        groups[key(operator)].append(operator)
    return groups


def _paired(pairs: list[Pair], key: Callable[[Timing], Hashable], guess: str | None) -> list[Pair]:
    """Joins those without a partner, where a key leaves no choice."""
    done = [pair for pair in pairs if pair.before and pair.after]
    old = _grouped((pair.before for pair in pairs if pair.before and not pair.after), key)
    new = _grouped((pair.after for pair in pairs if pair.after and not pair.before), key)
    for shared in [own for own in old if len(old[own]) == len(new.get(own, ())) == 1]:
        done.append(Pair(old.pop(shared)[0], new.pop(shared)[0], guess))
    done += [Pair(operator, None) for group in old.values() for operator in group]
    return done + [Pair(None, operator) for group in new.values() for operator in group]


def _is_named(operator: Timing, name: str) -> bool:
    return _ENGINE.sub("", operator.name) == name


def has_shapes(timings: list[Timing]) -> bool:
    return any(timing.operator.shapes for timing in timings)


def _names_without_shapes(timings: list[Timing]) -> set[str]:
    names = {timing.name for timing in timings}
    return names - {timing.name for timing in timings if timing.operator.shapes}


def match(before: list[Timing], after: list[Timing], renamed: Mapping[str, str]) -> list[Pair]:
    """`renamed` gives the new name for an old one."""
    if has_shapes(before) and has_shapes(after):
        without_shapes = _names_without_shapes(before) | _names_without_shapes(after)
        without_shapes |= {name for both in renamed.items() if without_shapes & set(both) for name in both}
    else:
        without_shapes = {timing.name for timing in before + after}
    with_engine = _names_on_several_engines(before) | _names_on_several_engines(after)
    old, new = (_operators(side, without_shapes, with_engine) for side in (before, after))
    pairs = []
    for old_name, new_name in renamed.items():
        named = [Pair(one, None) for one in old if _is_named(one, old_name)]
        named += [Pair(None, one) for one in new if _is_named(one, new_name)]
        pairs += _paired(named, lambda one: (*_ENGINE.findall(one.name), one.operator.shapes), "renamed")
    pairs += [Pair(one, None) for one in old if not any(_is_named(one, name) for name in renamed)]
    pairs += [Pair(None, one) for one in new if not any(_is_named(one, name) for name in renamed.values())]
    pairs = _paired(pairs, lambda one: (one.name, one.operator.shapes), None)
    return _paired(pairs, lambda one: (_BUILD.sub("", one.name), one.operator.shapes), "rebuilt")


def numbered_types(pairs: list[Pair]) -> dict[str, list[Pair]]:
    """Return the pairs of each type whose operators are numbered, as `Conv2D0` and `Conv2D1` are."""
    groups = defaultdict(list)
    for pair in pairs:
        own = pair.timing.operator
        if own.type and own.name != own.type and own.name[-1:].isdigit() and not pair.guess:
            groups[own.type].append(pair)
    return {
        type_: group
        for type_, group in groups.items()
        if any(len({operator.name for operator in side}) > 1 for side in _sides(group))
    }


def _sides(pairs: list[Pair]) -> tuple[list[Timing], list[Timing]]:
    return [pair.before for pair in pairs if pair.before], [pair.after for pair in pairs if pair.after]


def as_one(type_: str, pairs: list[Pair]) -> Pair:
    """Pool them in the order of their numbers, which is likely to survive a renumbering."""
    sides = [sorted(side, key=lambda operator: (len(operator.name), operator.name)) for side in _sides(pairs)]
    before, after = (
        pooled(side[0].operator._replace(name=type_, shapes=None), side) if side else None for side in sides
    )
    return Pair(before, after)


NEW, GONE = "new", "gone"


class Measured(NamedTuple):
    name: str
    launches: int
    median_us: float
    mean_us: float
    pipes: dict[str, float]


class Change(NamedTuple):
    name: str
    shapes: str | None
    verdict: str  # on the time of a launch
    guess: str | None
    before: Measured | None
    after: Measured | None
    change: float | None = None  # of the median, as a share of the one before
    rise: Rise | None = None
    launch_ratio: float = 1  # how many times as often it is launched for the same work
    before_us: float = 0  # the time that it would have taken before, for the work of the second run

    @property
    def effect_us(self) -> float:
        return (self.after.mean_us * self.after.launches if self.after else 0) - self.before_us

    def for_work(self, factor: float) -> "Change":
        """Return the change if the second run holds `factor` times as much work."""
        return self._replace(launch_ratio=self.launch_ratio / factor, before_us=self.before_us * factor)


def _measured(operator: Timing) -> Measured:
    times = np.sort(operator.durations)
    return Measured(operator.name, len(times), quantile(times, 0.5) / 1e3, float(times.mean()) / 1e3, operator.pipes)


def change_of(pair: Pair, test: NoiseTest) -> Change:
    """It takes both runs to hold the same work."""
    old, new = pair.before, pair.after
    if not (old and new):
        own, shapes = _measured(pair.timing), pair.timing.operator.shapes
        if new:
            return Change(own.name, shapes, NEW, None, None, own)
        return Change(own.name, shapes, GONE, None, own, None, before_us=own.mean_us * own.launches)
    before, after, rise = _measured(old), _measured(new), rise_of(old.durations, new.durations)
    ratio = (after.launches + new.skipped) / (before.launches + old.skipped)
    return Change(
        name=new.name,
        shapes=new.operator.shapes,
        verdict=test.verdict(np.sort(old.durations), np.sort(new.durations), rise),
        guess=pair.guess,
        before=before,
        after=after,
        change=after.median_us / before.median_us - 1 if before.median_us else None,
        rise=rise,
        launch_ratio=ratio,
        before_us=before.mean_us * after.launches / ratio,
    )
