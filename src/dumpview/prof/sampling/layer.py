"""What a sampling layer is made of. Sizes are in bytes, and rates in bytes a second."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from dumpview.io.layout import Layout
from dumpview.model.columns import Ints, group_rows, rows_by_group, take
from dumpview.model.dtypes import Array
from dumpview.prof.formats.folder import Folder, integer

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


Rows = Iterable[Sequence[Any]]
Counters = dict[str, dict[str, Any]]  # each counter's series, by name
KB, MB = 1 << 10, 1 << 20
HEADROOM = 0.8  # the vendor recommends what the peak would fill this far


class EpochNs(int):
    """A summary's cell that is a point in time."""


class InTimeline(NamedTuple):
    title: str
    number: int
    counters: Callable[[Sample], Counters]
    thread: Callable[[Sample], int] = lambda sample: 0


class InDatabase(NamedTuple):
    schema: str  # as for `database.writer.Table`
    row: Callable[[Sample], Sequence[Any] | None]  # without deviceId and timestampNs


class InSummary(NamedTuple):
    name: str
    header: str  # after Device_id
    rows: Callable[[Samples], Rows]  # of at least one sample


class Layer(NamedTuple):
    read: Callable[[Folder], Samples | None]
    timeline: InTimeline | None
    database: InDatabase | None = None
    summary: InSummary | None = None


def usage_counter(title: str, number: int) -> InTimeline:
    return InTimeline(title, number, lambda sample: {title: {"Usage(%)": sample.usage}})


def numeric(names: Iterable[str]) -> str:
    return ", ".join(f"{name} NUMERIC" for name in names)


def in_units(value: Any, unit: float = MB) -> float:
    return round(float(value) / unit, 3)


def mean(values: Array, unit: float = MB) -> float:
    return in_units(values.mean() if len(values) else 0, unit)


def peak_and_recommended(values: Array) -> tuple[float, float]:
    """In KB."""
    peak = float(values.max()) / KB
    return peak, peak / HEADROOM


def all_and_each_unit(samples: Samples) -> Iterator[tuple[str | int, Samples]]:
    yield "Average", samples
    yield from samples.grouped_by("unit")


_YEAR_2001 = 10**18


def from_records(records: Array, time: Ints, *names: str) -> Samples:
    """It copies the named fields, so that the records need not be kept."""
    return Samples(time, **{name: records[name].copy() for name in names})


def versioned_pieces(folder: Folder, kind: str, first: Layout, second: Layout) -> Iterator[tuple[Array, Ints]]:
    """Records and their times, of a stream that has a second layout in version 2.0."""
    if folder.info.text("version") != "2.0":
        for records in folder.pieces(kind, first):
            yield records, folder.clock.since_start(records["stamp"])
        return
    for records in folder.pieces(kind, second):
        stamps = records["epoch"]  # the unit of npu_mem's is not on record, but its size tells
        yield records, np.where(stamps > _YEAR_2001, stamps, folder.clock.since_start(stamps))


def soc_samples(folder: Folder, layout: Layout, record_type: int, *names: str) -> Samples:
    """In time order."""
    pieces = folder.pieces("stars_soc_profile.data", layout)
    wanted = (records[records["head"] & 63 == record_type] for records in pieces)
    return joined(from_records(some, folder.clock.device(some["stamp"]), *names) for some in wanted).in_time_order()


def from_rows(rows: Iterable[tuple[Any, ...]], to_time: Callable[[Array], Ints], /, **types: str) -> Samples:
    """Each row has a stamp, and then a value of each of the NumPy types."""
    table = np.fromiter(rows, np.dtype([("stamp", "i8"), *types.items()]))
    return Samples(to_time(table["stamp"]), **{name: table[name] for name in types})


def stamped_lines(folder: Folder, kind: str, names: Sequence[str], defaults: Sequence[int] = ()) -> Samples:
    """A device's lines of `<ns>: <numbers>`, perhaps below a title. The last numbers may have defaults."""

    def parse(line: str) -> tuple[int, ...] | None:
        if not line.lstrip()[0].isdigit():
            return None
        numbers = (*map(integer, line.replace(":", " ").split()), *defaults)
        if len(numbers) <= len(names):
            raise ValueError(line)
        return numbers[: 1 + len(names)]

    return from_rows(folder.lines(kind, parse), folder.clock.device_monotonic, **dict.fromkeys(names, "i8"))
