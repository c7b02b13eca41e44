import csv
import math
import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dumpbuild import MIB, Dumped, Printed, workspace
from helpers import SAMPLES, run


def stats(path, *options):
    return run("stats", path, "-f", "json", *options).json


def assert_describes(row, values):
    """Against exact arithmetic on Python numbers."""
    finite = [value for value in values if math.isfinite(value)]
    counts = [len(values), sum(map(math.isnan, values)), sum(map(math.isinf, values)), values.count(0)]
    assert [row[key] for key in ("count", "nan", "inf", "zero")] == counts
    if not finite:
        assert [row[key] for key in ("min", "max", "mean", "std", "histogram")] == [None] * 5
        return
    assert (row["min"], row["max"]) == (min(finite), max(finite))
    assert row["mean"] == pytest.approx(statistics.mean(finite), abs=1e-12 * max(map(abs, finite)))
    assert row["std"] == pytest.approx(statistics.pstdev(finite), rel=1e-9)
    histogram = row["histogram"]
    first = math.floor(histogram["start"] / histogram["width"])
    assert np.bincount([math.floor(x / histogram["width"]) - first for x in finite]).tolist() == histogram["counts"]
    assert len(histogram["counts"]) <= 32


@given(st.data(), st.sampled_from(["f2", "f4", "i1", "i4"]))
def test_rows_describe_their_values(put, data, code):
    value = st.floats(width=8 * int(code[1])) if code[0] == "f" else st.integers(np.iinfo(code).min, np.iinfo(code).max)
    tensor = st.builds(Dumped, st.integers(0, 2), st.lists(value, max_size=9).map(lambda v: np.array(v, code)))
    cores = data.draw(st.dictionaries(st.integers(0, 3), st.lists(tensor, min_size=1, max_size=6), min_size=1))
    path = put(workspace(cores))
    for row in stats(path)["tensors"] + stats(path, "--by", "desc")["tensors"]:
        mine = [t for n in cores for t in cores[n] if t.desc == row["desc"] and row["core"] in (None, f"AIV-{n}")]
        assert row["dumps"] == len(mine)
        assert_describes(row, [value for tensor in mine for value in tensor.values.tolist()])
    each = [tensor for n in sorted(cores) for tensor in cores[n]]
    for row, tensor in zip(stats(path, "--by", "tensor")["tensors"], each, strict=True):
        assert_describes(row, tensor.values.tolist())


@pytest.mark.parametrize("count", [5000, 70_000, pytest.param(1_100_000, marks=pytest.mark.long)])
def test_float16_sums_do_not_overflow(put, count):
    values = np.random.default_rng(0).choice(np.array([65504, 60000, 0, -0.0, 1.5, np.nan, -np.inf], "f2"), count)
    assert_describes(stats(put(workspace({0: [Dumped(1, values)]}, 3 * MIB)))["tensors"][0], values.tolist())


@pytest.mark.parametrize(("code", "values"), [("i8", [-(2**63), 2**63 - 1]), ("u8", [2**64 - 1, 2**64 - 3])])
def test_64_bit_extremes_are_exact(put, code, values):
    path = put(workspace({n: [Dumped(1, np.array([value], code))] for n, value in enumerate(values)}))
    row = stats(path, "--by", "desc")["tensors"][0]
    assert (row["min"], row["max"], row["std"]) == (min(values), max(values), statistics.pstdev(values))
    assert str(max(values)) in run("stats", path).out


def test_cores_and_rows_that_span_launches(put):
    image = workspace({0: [Printed("hi\n"), Dumped(1, np.ones(8, "f4"))], 1: [Printed("x\n")]})
    once, twice = stats(put(image, "once")), stats(put(image * 2, "twice"))
    core = once["cores"][0]
    assert [core[key] for key in ("core", "launch", "records", "bytes_used", "overflowed")] == [
        "AIV-0",
        0,
        2,
        136,
        False,
    ]
    assert [(row["launch"], row["dumps"]) for row in twice["tensors"]] == [(None, 2)]


def test_csv_has_every_core_and_no_formula(put, tmp_path, monkeypatch):
    put(workspace({0: [Dumped(1, np.array([-2, 4], "i4"))], 1: [Printed("x\n")]}), "=cmd()")
    monkeypatch.chdir(tmp_path)
    rows = list(csv.DictReader(run("stats", "=cmd()", "-f", "csv").out.splitlines()))
    assert [(r["source"], r["core"], r["min"], r["records"]) for r in rows] == [
        ("'=cmd()", "AIV-0", "-2", "1"),
        ("'=cmd()", "AIV-1", "", "1"),
    ]


def test_the_table_shows_one_core_when_asked():
    shown = run("stats", SAMPLES / "dump.bin", "--core", "AIV-0").out
    assert shown.count("AIV-0") == 4 and "AIV-1" not in shown


def test_a_filter_by_type_leaves_a_cores_buffer_as_it_was(put):
    path = put(workspace({0: [Printed("hi\n"), Dumped(1, np.ones(8, "f4"))], 1: [Printed("x\n")]}))
    cores = stats(path, "--type", "tensor")["cores"]
    assert [(core["core"], core["records"], core["bytes_used"]) for core in cores] == [("AIV-0", 1, 136)]


def test_rows_that_are_merged_while_reading_merge_all_the_same(put, monkeypatch):
    monkeypatch.setattr("dumpview.analysis.stats.rows._LEAST_WAITING", 1)
    monkeypatch.setattr("dumpview.analysis.stats.table._ROWS_MERGED_AT_ONCE", 3)
    arrays = [np.ones(3, "f4"), np.arange(200, dtype="f4") // 199, np.array([np.nan], "f4"), np.array([2**62 + 1, 5])]
    calls = [Dumped(desc, values) for desc, values in enumerate(arrays)]
    rows = stats(put(workspace({0: calls}) * 2))["tensors"]
    assert [(row["desc"], row["dumps"], row["launch"]) for row in rows] == [(desc, 2, None) for desc in range(4)]
    for row, values in zip(rows, arrays, strict=True):
        assert_describes(row, values.tolist() * 2)
