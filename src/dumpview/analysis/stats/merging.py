"""Rows of the same core, desc, label and type, merged over a whole input."""

import marshal
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from dumpview.analysis.stats.results import TensorRow, core_order, forget_differing_origin
from dumpview.analysis.stats.summary import BINS, Histogram, Summary
from dumpview.model.batch import ABSENT
from dumpview.model.columns import ints

_MOST_UNPACKED = 20_000  # rows; as objects they merge sooner, but take five times the room
_SERIES_BITS = 32


class _Series(NamedTuple):
    """With a desc, this says which row is meant."""

    core: str | None
    label: str | None
    data_type: str


class _SharedFields(NamedTuple):
    core: str | None
    source: str | None
    launch: int | None
    label: str | None
    location: str | None
    data_type: str


class MergedRows:
    """Iterating gives the rows core by core, and otherwise in the order in which they first came."""

    def __init__(self) -> None:
        self._by_core: dict[tuple[bool, int, int], dict[int, TensorRow | bytes]] = defaultdict(dict)
        self._core_order = lru_cache(None)(core_order)
        self._series: dict[_Series, int] = {}
        self._shared_fields: list[_SharedFields] = []
        self._shared_index: dict[_SharedFields, int] = {}
        self._unpacked = 0

    def add(self, row: TensorRow) -> None:
        rows, key = self._by_core[self._core_order(row.core)], self._key(row)
        known = rows.get(key)
        if isinstance(known, TensorRow):
            _absorb(known, row)
        elif known is not None:
            merged = self._unpack(known)
            _absorb(merged, row)
            rows[key] = self._pack(merged)
        elif self._unpacked < _MOST_UNPACKED:
            rows[key] = row
            self._unpacked += 1
            if histogram := row.summary.histogram:  # a view would keep its whole batch's counts alive
                histogram.counts = histogram.counts.copy()
        else:
            rows[key] = self._pack(row)

    def __iter__(self) -> Iterator[TensorRow]:
        for order in sorted(self._by_core):
            for row in self._by_core[order].values():
                yield row if isinstance(row, TensorRow) else self._unpack(row)

    def _key(self, row: TensorRow) -> int:
        """One number takes less than a third of the room of a tuple."""
        series = self._series.setdefault(_Series(row.core, row.label, row.data_type), len(self._series))
        return (ABSENT if row.desc is None else row.desc) << _SERIES_BITS | series

    def _pack(self, row: TensorRow) -> bytes:
        shared = _SharedFields(row.core, row.source, row.launch, row.label, row.location, row.data_type)
        index = self._shared_index.setdefault(shared, len(self._shared_fields))
        if index == len(self._shared_fields):
            self._shared_fields.append(shared)
        return marshal.dumps((index, row.desc, row.dumps, _summary_fields(row.summary)))

    def _unpack(self, packed: bytes) -> TensorRow:
        index, desc, dumps, summary = marshal.loads(packed)
        shared = self._shared_fields[index]._asdict()
        return TensorRow(**shared, desc=desc, loop=None, dumps=dumps, summary=_summary_from(summary))


def _absorb(known: TensorRow, row: TensorRow) -> None:
    forget_differing_origin(known, row)
    known.dumps += row.dumps
    known.summary.absorb(row.summary)


def _summary_fields(summary: Summary) -> tuple[Any, ...]:
    """In the order of the class's fields. The histogram's counts are of the narrowest type that is sure to do."""
    bins = None
    if histogram := summary.histogram:
        counts = histogram.counts.astype(np.min_scalar_type(summary.count))
        bins = (histogram.exponent, histogram.first, counts.tobytes())
    tallies = (summary.count, summary.nan, summary.inf, summary.zero)
    return (*tallies, summary.low, summary.high, summary.base, summary.mean_above_base, summary.squares, bins)


def _summary_from(fields: tuple[Any, ...]) -> Summary:
    *numbers, bins = fields
    summary = Summary(*numbers)
    if bins:
        exponent, first, counts = bins
        summary.histogram = Histogram(exponent, first, ints(np.frombuffer(counts, f"u{len(counts) // BINS}")))
    return summary
