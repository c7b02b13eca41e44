"""What every sampling reader gives, and the two things that several of them do."""

from collections.abc import Iterable, Iterator
from types import SimpleNamespace
from typing import Any

from dumpview.model.dtypes import Array

Sample = SimpleNamespace  # a `time` in epoch ns, and the layer's own fields; sizes in bytes, rates in bytes a second


def timed(records: Array, times: Array) -> list[Sample]:
    """In time order."""
    names: Any = records.dtype.names
    columns = (records[name].tolist() for name in names)
    found = [
        Sample(time=time, **dict(zip(names, row, strict=True)))
        for time, *row in zip(times.tolist(), *columns, strict=True)
    ]
    return sorted(found, key=lambda sample: sample.time)


def with_intervals(samples: Iterable[Sample], *series: str) -> Iterator[tuple[Sample, Sample | None, float]]:
    """Each with the one before it that agrees in the named fields, and the seconds between them."""
    last: dict[Any, Sample] = {}
    for sample in samples:
        key = tuple(getattr(sample, name) for name in series)
        before, last[key] = last.get(key), sample
        seconds = (sample.time - before.time) / 1e9 if before else 0
        yield sample, before if seconds > 0 else None, seconds
