"""One layer's samples, as columns. Sizes are in bytes, and rates in bytes a second."""

from collections.abc import Iterable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from dumpview.model.columns import Ints, group_rows, rows_by_group, take
from dumpview.model.dtypes import Array

Sample = SimpleNamespace  # one row: a `time`, and the layer's own fields
_AT_A_TIME = 4096  # rows that become objects


class Samples:
    """`samples["rate"]` is a column, and iteration gives each `Sample`."""

    def __init__(self, time: Ints, **columns: Array) -> None:
        self.time = time  # epoch ns
        self.columns = {"time": time, **columns}

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    def __iter__(self) -> Iterator[Sample]:
        for first in range(0, len(self), _AT_A_TIME):
            lists = (column[first : first + _AT_A_TIME].tolist() for column in self.columns.values())
            for row in zip(*lists, strict=True):
                yield Sample(**dict(zip(self.columns, row, strict=True)))

    def take(self, rows: Any) -> "Samples":
        return Samples(**take(self.columns, rows))

    def with_constants(self, **values: Any) -> "Samples":
        """These columns take no room."""
        return Samples(**self.columns, **{name: np.broadcast_to(value, len(self)) for name, value in values.items()})

    def in_time_order(self) -> "Samples":
        return self.take(self.time.argsort(kind="stable")) if (self.time[1:] < self.time[:-1]).any() else self

    def grouped_by(self, name: str) -> Iterator[tuple[int, "Samples"]]:
        """By rising value."""
        for rows in rows_by_group(self[name]):
            yield int(self[name][rows[0]]), self.take(rows)

    def summed_by(self, *names: str) -> "Samples":
        """One sample for those that agree in the named columns, with the sums of the others."""
        firsts, group = group_rows(*(self[name] for name in names))
        sums = {name: np.bincount(group, column) for name, column in self.columns.items() if name not in names}
        return Samples(**{name: self[name][firsts] for name in names}, **sums)

    def intervals(self, *names: str) -> Array:
        """The seconds since the sample before that agrees in the named columns, or 0 for the first."""
        seconds = np.zeros(len(self))
        series = group_rows(*(self[name] for name in names))[1] if names else np.zeros(len(self), np.uint8)
        for rows in rows_by_group(series):
            seconds[rows[1:]] = np.diff(self.time[rows]) / 1e9
        return seconds


def joined(parts: Iterable[Samples]) -> Samples:
    """Of at least one part."""
    every = list(parts)
    return Samples(**{name: np.concatenate([part[name] for part in every]) for name in every[0].columns})


def ratios(parts: Array, wholes: Array) -> Array:
    """0 where the whole is not positive."""
    return np.divide(parts, wholes, out=np.zeros(parts.shape), where=wholes > 0)  # type: ignore[no-any-return]
