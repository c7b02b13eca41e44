"""Time added up by operator type and by API."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from dumpview.model.columns import ints, rows_by_group
from dumpview.model.dtypes import Array
from dumpview.prof.analysis.calls import Calls


class Total(NamedTuple):
    key: Any
    durations: list[float]
    share: float  # of all keys' time


def totals(durations: Iterable[tuple[Any, float]]) -> list[Total]:
    """Group durations by their key, the largest share first."""
    groups = defaultdict(list)
    for key, duration in durations:
        groups[key].append(duration)
    whole = sum(map(sum, groups.values())) or 1
    return sorted(
        (Total(key, group, sum(group) / whole) for key, group in groups.items()), key=lambda total: -total.share
    )


def by_api(calls: Calls) -> Iterator[tuple[str, str, Array]]:
    """Each name and level, in byte order, with its calls' microseconds."""
    keys: Any = sorted({(api.name.encode(), api.level_name) for api in calls.apis})
    numbers = {key: number for number, key in enumerate(keys)}
    rows = np.flatnonzero(calls.shown)
    group = ints([numbers[api.name.encode(), api.level_name] for api in calls.apis])[calls.api[rows]]
    for some in rows_by_group(group):
        name, level = keys[group[some[0]]]
        yield name.decode(), level, (calls.end[rows[some]] - calls.start[rows[some]]) / 1000
