"""Time added up by operator, by collective and by API."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from dumpview.model.columns import index_of_each, ints
from dumpview.model.dtypes import Array
from dumpview.prof.analysis.calls import Calls
from dumpview.prof.analysis.communication import CollectiveKind, Collectives
from dumpview.prof.analysis.tasks import TaskKind, Tasks


class Total(NamedTuple):
    """Of durations in ns."""

    key: Any
    launches: int
    total: float
    least: float
    most: float


def _totals(keys: Sequence[Hashable], parts: Iterable[tuple[Array, Array]]) -> list[Total]:
    """Each part has indices into `keys`, and durations. The totals come in the order of their keys' first use."""
    numbers = index_of_each(keys)
    group_of, size, seen = ints([numbers[key] for key in keys]), len(numbers), 0
    count, total = np.zeros(size, np.int64), np.zeros(size)
    least, most, first = np.full(size, np.inf), np.full(size, -np.inf), np.full(size, np.iinfo(np.int64).max)
    for index, durations in parts:
        group, durations = group_of[index], durations.astype(float)
        count += np.bincount(group, minlength=size)
        np.add.at(total, group, durations)
        np.minimum.at(least, group, durations)
        np.maximum.at(most, group, durations)
        np.minimum.at(first, group, seen + np.arange(len(group)))
        seen += len(group)
    found = list(map(Total, numbers, count.tolist(), total.tolist(), least.tolist(), most.tolist()))
    return [found[number] for number in np.argsort(first).tolist() if count[number]]


def by_operator(tasks: Tasks, key: Callable[[TaskKind], Hashable]) -> list[Total]:
    """Of the listed operators whose key is not None."""
    keys = [key(kind) if kind.is_listed else None for kind in tasks.kinds]
    totals = _totals(keys, ((own.kind, own.duration) for _, own in tasks.pieces(lambda kind: kind.is_listed)))
    return [total for total in totals if total.key is not None]


def by_collective(collectives: Collectives, key: Callable[[CollectiveKind], Hashable]) -> list[Total]:
    return _totals(list(map(key, collectives.kinds)), [(collectives.kind, collectives.end - collectives.start)])


def with_shares(totals: list[Total]) -> list[tuple[Total, float]]:
    """The largest first, each with its share of all."""
    whole = sum(total.total for total in totals) or 1
    return [(total, total.total / whole) for total in sorted(totals, key=lambda total: -total.total)]


def _call_durations(calls: Calls) -> Iterator[tuple[Array, Array]]:
    return ((rows.api, rows.end - rows.start) for rows in calls.pieces())


def by_api(calls: Calls) -> list[Total]:
    """Each key is a name and a level. They come in byte order."""
    totals = _totals([(api.name, api.level_name) for api in calls.apis], _call_durations(calls))
    return sorted(totals, key=lambda total: (total.key[0].encode(), total.key[1]))


def api_means(calls: Calls, figure: Callable[[Array, Array], Array]) -> dict[tuple[str, str], float]:
    """By name and level, the mean of a figure that follows from each call's API and its microseconds."""
    figures = ((api, figure(api, ns / 1000)) for api, ns in _call_durations(calls))
    totals = _totals([(api.name, api.level_name) for api in calls.apis], figures)
    return {total.key: round(total.total / total.launches, 3) for total in totals}
