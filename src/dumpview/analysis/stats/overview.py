"""A dump checkpoint by checkpoint, with the cores that agree folded into one."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dumpview.analysis.select import Filtered
from dumpview.analysis.stats.peers import CheckpointKey, Landmarks, Outlier, Peers
from dumpview.analysis.stats.rows import CoreRow, Stats, numbered
from dumpview.analysis.stats.table import Table, figures, merged
from dumpview.model.columns import Ints, group_rows, stable_order, take

_MOST_GROUPS = 4  # of cores with the same figures; with more, the cores simply have different data


class Checkpoint(NamedTuple):
    key: CheckpointKey
    dumps: int
    landmarks: Landmarks


class Overview(NamedTuple):
    """A table's rows also have their `cores`, and say whether one of these `has_outlier`. It is None if empty."""

    cores: list[CoreRow]
    checkpoints: Table | None = None
    differing_cores: Table | None = None
    repeated: tuple[Checkpoint, ...] = ()  # those that were dumped more than once


def overview(batches: Iterable[Filtered]) -> Overview:
    peers = Peers()

    def followed() -> Iterator[Filtered]:
        for batch in batches:
            peers.add(batch.kept.tensors)
            yield batch

    stats = Stats(followed(), "core")
    if not (rows := next(stats.tensors(), None)):
        return Overview(stats.cores())
    point_of_row = group_rows(rows["kind"], rows["desc"])[1]
    points = _folded(rows, point_of_row)
    numbers = np.flatnonzero(points["dumps"] > 1)
    keys = list(map(CheckpointKey, *(points[name][numbers].tolist() for name in CheckpointKey._fields)))
    repeated = tuple(map(Checkpoint, keys, points["dumps"][numbers].tolist(), peers.landmarks(keys)))
    outliers = {number: point.landmarks.outliers for number, point in zip(numbers.tolist(), repeated, strict=True)}
    points["has_outlier"] = np.isin(np.arange(len(points["dumps"])), [one for one in outliers if outliers[one]])
    return Overview(stats.cores(), points, _differing_cores(rows, point_of_row, outliers), repeated)


def _folded(rows: Table, group: Ints) -> Table:
    cores = rows["core"][stable_order(group)].tolist()
    bounds = pairwise([0, *np.bincount(group).cumsum().tolist()])
    return merged(rows, group) | {"cores": np.fromiter((tuple(cores[start:stop]) for start, stop in bounds), object)}


def _differing_cores(rows: Table, point_of_row: Ints, outliers: dict[int, list[Outlier]]) -> Table | None:
    """Return the outlying cores apart from the rest, or else the few groups of cores that have the same figures."""
    order = stable_order(point_of_row)
    order = order[np.bincount(point_of_row)[point_of_row[order]] > 1]
    rows, points = take(rows, order), point_of_row[order]
    marks = [
        tuple(core in outlier.cores for outlier in outliers[point])
        for point, core in zip(points.tolist(), rows["core"].tolist(), strict=True)
    ]
    keys = (mark or same for mark, same in zip(marks, _rounded_figures(rows), strict=True))
    firsts, group = group_rows(points, numbered(keys, {}))
    groups, cores = np.bincount(points[firsts])[points], np.bincount(points)[points]
    has_outliers = np.array(list(map(bool, marks)), bool)
    shown = (groups > 1) & (has_outliers | ((groups <= _MOST_GROUPS) & (groups < cores)))
    rows["has_outlier"] = np.array(list(map(any, marks)), bool)
    return _folded(take(rows, shown), group_rows(group[shown])[1]) if shown.any() else None


def _rounded_figures(rows: Table) -> Iterator[tuple[object, ...]]:
    """The last digits depend on the order of summing, and so on where the input's batches end."""
    found = figures(rows)
    exact = (rows[name].tolist() for name in ("dumps", "count", "nan", "inf", "zero", "low", "high"))
    rounded = ([f"{value or 0:.9g}" for value in found[name].tolist()] for name in ("mean", "std"))
    return zip(*exact, *rounded, strict=True)
