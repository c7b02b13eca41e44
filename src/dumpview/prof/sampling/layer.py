"""What a sampling layer is made of, and the figures that several summaries have."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from dumpview.model.dtypes import Array
from dumpview.prof.formats.folder import Folder
from dumpview.prof.sampling.samples import Sample, Samples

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
