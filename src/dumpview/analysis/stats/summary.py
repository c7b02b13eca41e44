"""The statistics of a group of values, computed for many groups at once and merged without loss."""

import math
from dataclasses import dataclass

import numpy as np

from dumpview.model.columns import Ints, ints, starts_of
from dumpview.model.dtypes import Array, DataType
from dumpview.numtext import loops

BINS = 32
_WORTH_COUNTING = 1 << 16  # from here on, counting a small type's bit patterns beats visiting its values


@dataclass(slots=True)
class Histogram:
    """Bin i spans `[first + i, first + i + 1) * 2**exponent`. On such a grid two histograms merge exactly."""

    exponent: int
    first: int
    counts: Ints

    def trimmed(self) -> Ints:
        return self.counts[: np.flatnonzero(self.counts)[-1] + 1]

    def merged(self, other: "Histogram") -> "Histogram":
        if (self.exponent, self.first) == (other.exponent, other.first):
            return Histogram(self.exponent, self.first, self.counts + other.counts)
        exponent = max(self.exponent, other.exponent)
        parts = [(part, np.flatnonzero(part.counts)) for part in (self, other)]
        bins = np.concatenate([(part.first + used) >> min(exponent - part.exponent, 63) for part, used in parts])
        while bins.max() - bins.min() >= BINS:
            bins >>= 1
            exponent += 1
        counts = np.bincount(bins - bins.min(), np.concatenate([part.counts[used] for part, used in parts]), BINS)
        return Histogram(exponent, int(bins.min()), ints(counts))


@dataclass(slots=True)
class Summary:
    """`low`, `high`, `mean`, `std` and the histogram are of the finite values."""

    count: int = 0
    nan: int = 0
    inf: int = 0
    zero: int = 0
    low: float | None = None
    high: float | None = None
    base: int = 0  # taken off 64-bit integers first, as a float would lose their last digits
    mean_above_base: float = 0.0
    squares: float = 0.0  # of the distances from the mean
    histogram: Histogram | None = None

    @property
    def finite(self) -> int:
        return self.count - self.nan - self.inf

    @property
    def mean(self) -> float | None:
        return self.base + self.mean_above_base if self.finite else None

    @property
    def std(self) -> float | None:
        return math.sqrt(self.squares / self.finite) if self.finite else None

    def absorb(self, other: "Summary") -> None:
        if other.histogram and not self.histogram:
            self.low, self.high, self.histogram = other.low, other.high, other.histogram
            self.base, self.mean_above_base, self.squares = other.base, other.mean_above_base, other.squares
        elif other.histogram and self.histogram:
            share = other.finite / (self.finite + other.finite)
            step = (other.base - self.base) + (other.mean_above_base - self.mean_above_base)
            self.squares += other.squares + step * step * self.finite * share
            self.mean_above_base += step * share
            self.low = min(self.low, other.low)  # type: ignore[type-var]
            self.high = max(self.high, other.high)  # type: ignore[type-var]
            self.histogram = self.histogram.merged(other.histogram)
        self.count += other.count
        self.nan += other.nan
        self.inf += other.inf
        self.zero += other.zero


def is_worth_counting(data_type: DataType, counts: Ints) -> bool:
    return data_type.itemsize <= 2 and bool(counts.min() >= _WORTH_COUNTING)


def summarise(data_type: DataType, raw: Array, counts: Ints) -> list[Summary]:
    """One summary for each of the groups that lie end to end in `raw`."""
    if is_worth_counting(data_type, counts):
        groups = _distinct_values(data_type, np.ascontiguousarray(raw), counts)
    else:
        groups = _Groups(data_type.widen(raw), counts, None)
    summaries = [Summary(count) for count in counts.tolist()]
    with np.errstate(all="ignore"):
        if groups.values.dtype.kind == "f" and not np.isfinite(groups.values.sum()):
            nans, infs = groups.how_many(np.isnan(groups.values)), groups.how_many(np.isinf(groups.values))
            for summary, nan, inf in zip(summaries, nans.tolist(), infs.tolist(), strict=True):
                summary.nan, summary.inf = nan, inf
            groups = groups.only(np.isfinite(groups.values))
        if len(groups.values):
            _fill_in([summaries[group] for group in groups.filled.tolist()], groups, data_type.kind != "float")
    return summaries


class _Groups:
    """Groups of values, each value counting `weights` times. Reductions cover the groups that are not empty."""

    def __init__(self, values: Array, counts: Ints, weights: Array | None) -> None:
        self.values, self.counts, self.weights = values, counts, weights
        self.filled = np.flatnonzero(counts)
        self.starts = starts_of(counts)[self.filled]

    def total(self, terms: Array) -> Array:
        return np.add.reduceat(terms if self.weights is None else terms * self.weights, self.starts)

    def how_many(self, mask: Array, weighted: bool = True) -> Ints:
        """For every group, empty ones too."""
        at = np.flatnonzero(mask)
        weights = self.weights[at] if weighted and self.weights is not None else None
        return ints(np.bincount(np.searchsorted(np.cumsum(self.counts), at, "right"), weights, len(self.counts)))

    def only(self, mask: Array) -> "_Groups":
        counts = self.counts - self.how_many(~mask, weighted=False)
        return _Groups(self.values[mask], counts, None if self.weights is None else self.weights[mask])

    def broadcast(self, per_group: Array) -> Array:
        return per_group if len(per_group) == 1 else np.repeat(per_group, self.counts[self.filled])


def _distinct_values(data_type: DataType, raw: Array, counts: Ints) -> _Groups:
    """Each value once in a group, weighted by how often it occurs there."""
    counted = [loops.count_patterns(group, data_type.itemsize) for group in np.split(raw, counts.cumsum()[:-1])]
    patterns, weights = ([np.frombuffer(part, "u4") for part in column] for column in zip(*counted, strict=True))
    values = data_type.value_table.take(np.concatenate(patterns, dtype=np.intp))
    return _Groups(values, ints([len(part) for part in patterns]), np.concatenate(weights, dtype="f8"))


def _fill_in(summaries: list[Summary], groups: _Groups, integers: bool) -> None:
    values = groups.values
    low, high = np.minimum.reduceat(values, groups.starts), np.maximum.reduceat(values, groups.starts)
    sizes = groups.counts[groups.filled] if groups.weights is None else np.add.reduceat(groups.weights, groups.starts)
    base = low if values.dtype.kind != "f" else np.zeros(len(low), int)
    shifted = (values - groups.broadcast(base)).view("u8").astype("f8") if values.dtype.kind != "f" else values
    mean_above_base = groups.total(shifted) / sizes
    distance = shifted - groups.broadcast(mean_above_base)
    squares = groups.total(np.square(distance, out=distance))
    zeros = groups.how_many(values == 0)[groups.filled]
    histograms = _histograms(groups, low.astype("f8"), high.astype("f8"), integers)
    if integers and values.dtype.kind == "f":
        low, high = ints(low), ints(high)
    columns = (column.tolist() for column in (low, high, base, mean_above_base, squares, zeros))
    for summary, histogram, *numbers in zip(summaries, histograms, *columns, strict=True):
        summary.low, summary.high, summary.base, summary.mean_above_base, summary.squares, summary.zero = numbers
        summary.histogram = histogram


def _histograms(groups: _Groups, low: Array, high: Array, integers: bool) -> list[Histogram]:
    step = high / (BINS - 1) - low / (BINS - 1)
    finest = np.maximum(np.frexp(np.maximum(-low, high))[1] - 48, 0 if integers else -1000)
    exponent = np.where(step > 0, np.maximum(np.frexp(step)[1], finest), np.where(integers | (low != 0), finest, -1000))
    scale = np.ldexp(1.0, -exponent)
    first = np.floor(low * scale)
    values = np.ascontiguousarray(groups.values, "f8")
    weights = b"" if groups.weights is None else groups.weights
    sizes = groups.counts[groups.filled].tobytes()
    counts = np.frombuffer(loops.count_bins(values, weights, sizes, scale.tobytes(), first.tobytes(), BINS))
    return list(map(Histogram, exponent.tolist(), ints(first).tolist(), ints(counts).reshape(-1, BINS)))
