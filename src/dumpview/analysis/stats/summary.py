"""The statistics of a group of values, computed for many groups at once."""

import numpy as np

from dumpview.model.columns import Ints, ints, starts_of
from dumpview.model.dtypes import Array, DataType
from dumpview.numtext import loops

BINS = 32
_WORTH_COUNTING = 1 << 16  # from here on, counting a small type's bit patterns beats visiting its values


def is_worth_counting(data_type: DataType, counts: Ints) -> bool:
    return data_type.itemsize <= 2 and bool(counts.min() >= _WORTH_COUNTING)


def summary_columns(data_type: DataType, raw: Array, counts: Ints) -> dict[str, Array]:
    """Return a row for each of the groups that lie end to end in `raw`.

    The columns after `zero` describe the finite values.
    Bin i spans `[first + i, first + i + 1) * 2**exponent`. On such a grid two histograms merge exactly.
    """
    if is_worth_counting(data_type, counts):
        groups = _distinct_values(data_type, np.ascontiguousarray(raw), counts)
    else:
        groups = _Groups(data_type.widen(raw), counts, None)
    size = len(counts)
    columns = {
        "count": counts,
        "nan": np.zeros(size, np.int64),
        "inf": np.zeros(size, np.int64),
        "zero": groups.how_many(groups.values == 0),
        # These three hold Python's numbers, which are exact for every type.
        "low": np.full(size, np.inf, object),
        "high": np.full(size, -np.inf, object),
        "base": np.zeros(size, object),  # taken off 64-bit integers first, as a float would lose their last digits
        "mean_above_base": np.zeros(size),
        "squares": np.zeros(size),  # of the distances from the mean
        "exponent": np.zeros(size, np.int64),
        "first": np.zeros(size, np.int64),
        "bins": np.zeros((size, BINS), np.int64),
    }
    with np.errstate(all="ignore"):
        if groups.values.dtype.kind == "f" and not np.isfinite(groups.values.sum()):
            columns["nan"] = groups.how_many(np.isnan(groups.values))
            columns["inf"] = groups.how_many(np.isinf(groups.values))
            groups = groups.only(np.isfinite(groups.values))
        if len(groups.values):
            for name, column in _finite_figures(groups, integers=data_type.kind != "float").items():
                columns[name][groups.filled] = column
    return columns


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


def _finite_figures(groups: _Groups, integers: bool) -> dict[str, Array]:
    values = groups.values
    low, high = np.minimum.reduceat(values, groups.starts), np.maximum.reduceat(values, groups.starts)
    sizes = groups.counts[groups.filled] if groups.weights is None else np.add.reduceat(groups.weights, groups.starts)
    base = low if values.dtype.kind != "f" else np.zeros(len(low), int)
    shifted = (values - groups.broadcast(base)).view("u8").astype("f8") if values.dtype.kind != "f" else values
    mean_above_base = groups.total(shifted) / sizes
    distance = shifted - groups.broadcast(mean_above_base)
    squares = groups.total(np.square(distance, out=distance))
    histograms = _histograms(groups, low.astype("f8"), high.astype("f8"), integers)
    if integers and values.dtype.kind == "f":
        low, high = ints(low), ints(high)
    return dict(low=low, high=high, base=base, mean_above_base=mean_above_base, squares=squares, **histograms)


def _histograms(groups: _Groups, low: Array, high: Array, integers: bool) -> dict[str, Array]:
    step = high / (BINS - 1) - low / (BINS - 1)
    finest = np.maximum(np.frexp(np.maximum(-low, high))[1] - 48, 0 if integers else -1000)
    exponent = np.where(step > 0, np.maximum(np.frexp(step)[1], finest), np.where(integers | (low != 0), finest, -1000))
    scale = np.ldexp(1.0, -exponent)
    first = np.floor(low * scale)
    values = np.ascontiguousarray(groups.values, "f8")
    weights = b"" if groups.weights is None else groups.weights
    sizes = groups.counts[groups.filled].tobytes()
    counts = np.frombuffer(loops.count_bins(values, weights, sizes, scale.tobytes(), first.tobytes(), BINS))
    return {"exponent": exponent, "first": first, "bins": counts.reshape(-1, BINS)}
