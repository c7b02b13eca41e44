"""Both twins of the loops that count values, against counts made one value at a time."""

import math
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from dumpview.analysis.stats import summary
from dumpview.model import dtypes
from dumpview.numtext import reference


@pytest.fixture(params=["reference", "compiled"])
def loops(request):
    return reference if request.param == "reference" else pytest.importorskip("dumpview.numtext._speedups")


def doubles(*values):
    return np.array(values, "f8").tobytes()


def sizes(*counts):
    return np.array(counts, "i8").tobytes()


@pytest.mark.parametrize("itemsize", [1, 2])
@pytest.mark.parametrize("count", [0, 1, 300, 100_000])
def test_each_pattern_is_counted(loops, itemsize, count):
    values = np.random.default_rng(count).integers(256**itemsize, size=count).astype(f"<u{itemsize}")
    values[:1], values[1:3] = 256**itemsize - 1, 0
    patterns, counts = (np.frombuffer(column, "u4").tolist() for column in loops.count_patterns(values, itemsize))
    assert list(zip(patterns, counts, strict=True)) == sorted(Counter(values.tolist()).items())


@pytest.mark.parametrize(("data", "itemsize"), [(b"abc", 2), (b"abcd", 4), (b"ab", 0), (b"ab", -1)])
def test_patterns_of_an_impossible_size_are_refused(loops, data, itemsize):
    with pytest.raises(ValueError, match="size"):
        loops.count_patterns(data, itemsize)


def test_a_value_just_below_an_edge_is_in_the_bin_below(loops):
    values = doubles(-4, -2.0000000000000004, -2, -1e-300, -0.0, 0, 1.9999999999999998, 3.9)
    assert loops.count_bins(values, b"", sizes(8), doubles(0.5), doubles(-2), 4) == doubles(2, 2, 3, 1)


def test_each_group_has_its_own_bins_and_weights(loops):
    values, weights = doubles(0, 1, 1, 1000, 1004), doubles(1, 10, 100, 7, 9)
    counts = loops.count_bins(values, weights, sizes(3, 0, 2), doubles(1, 1, 0.25), doubles(0, 0, 250), 2)
    assert counts == doubles(1, 110, 0, 0, 7, 9)


@pytest.mark.parametrize(
    ("value", "count", "first"),
    [(4, 1, 0), (-0.5, 1, 0), (math.nan, 1, 0), (math.inf, 1, 0), (1, 2, 0), (1, 0, 0), (1, -1, 0), (1, 1, 0.5)],
)
def test_values_that_do_not_fit_are_refused(loops, value, count, first):
    with pytest.raises(ValueError, match="do not fit"):
        loops.count_bins(doubles(value), b"", sizes(count), doubles(1), doubles(first), 4)


@pytest.mark.parametrize(("name", "centre"), [("float16", 0), ("int16", 30_000), ("int8", 0), ("float32", 1e6)])
def test_large_groups_are_summarised_apart(loops, monkeypatch, name, centre):
    monkeypatch.setattr(summary, "loops", loops)
    data_type, random = dtypes.KNOWN[name], np.random.default_rng(1)
    groups = [data_type.nearest(random.normal(centre, spread, 70_000 + spread)) for spread in (1, 20, 5)]
    if data_type.kind == "float":
        groups[0][:3], groups[1][:] = (np.nan, np.inf, -np.inf), np.nan
    columns = summary.summary_columns(data_type, np.concatenate(groups), np.array([len(group) for group in groups]))
    for row, group in enumerate(groups):
        result = SimpleNamespace(**{name: column[row] for name, column in columns.items()})
        finite = Counter(group[np.isfinite(group)].tolist())
        assert (result.nan, result.inf, result.zero) == (np.isnan(group).sum(), np.isinf(group).sum(), finite[0])
        assert (result.low, result.high) == (min(finite, default=np.inf), max(finite, default=-np.inf))
        if not finite:
            continue
        mean = math.fsum(value * count for value, count in finite.items()) / finite.total()
        squares = math.fsum((value - mean) ** 2 * count for value, count in finite.items())
        found = (result.base + result.mean_above_base, result.squares)
        assert found == pytest.approx((mean, squares), rel=1e-13, abs=0)
        bins, width = [0] * summary.BINS, 2.0 ** int(result.exponent)
        for value, count in finite.items():
            bins[math.floor(value / width) - result.first] += count
        assert result.bins.tolist() == bins
