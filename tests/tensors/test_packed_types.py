"""`--as bit` and `--as int4`, whose values share bytes."""

import json

import ml_dtypes
import numpy as np
import pytest

import dumpview
from dumpbuild import Dumped, workspace
from helpers import jsonl, run

RANDOM = np.random.default_rng(0)
VALUES = {"bit": RANDOM.random((4, 256)) < 0.5, "int4": RANDOM.integers(-8, 8, (4, 256), "i1")}
each_type = pytest.mark.parametrize("name", VALUES)


def packed(values):
    if values.dtype == bool:
        return np.packbits(values, axis=-1, bitorder="little")
    return (values[..., 0::2] % 16).astype("u1") + 16 * (values[..., 1::2] % 16).astype("u1")


def dump_of(values):
    """Two cores with two rows each."""
    return workspace({core: [Dumped(1, packed(row)) for row in values[2 * core : 2 * core + 2]] for core in (0, 1)})


def read_back(path):
    return [(tensor.data_type, tensor.values.tolist()) for tensor in dumpview.read(path).tensors()]


@pytest.mark.parametrize(("name", "values"), [("bit", [1, 0, 0, 0, 1, 0, 0, 1]), ("int4", [1, -7])])
def test_the_first_value_has_the_lowest_bits(put, name, values):
    path = put(workspace({0: [Dumped(1, np.array([0x91], "u1"), shape=(1, 1))]}))
    (tensor,) = jsonl(path, "--as", name).of_type("tensor")
    assert (tensor["values"], tensor["dump_size"], tensor["shape"]) == (values, len(values), [1, len(values)])


@each_type
@pytest.mark.parametrize("form", ["text", "cann", "json", "jsonl"])
def test_what_parse_prints_reads_back(put, name, form):
    printed = run("parse", put(dump_of(VALUES[name])), "--as", name, "-f", form).raw
    assert read_back(put(printed, "printed")) == [(name, row) for row in VALUES[name].tolist()]


@each_type
def test_packing_again_gives_the_same_bytes(put, name):
    printed = put(run("parse", put(dump_of(VALUES[name])), "--as", name).raw, "printed")
    assert [one["values"] for one in jsonl(printed, "--as", "uint8").of_type("tensor")] == packed(VALUES[name]).tolist()


@pytest.mark.parametrize(("name", "value"), [("bit", 2), ("int4", 8), ("int4", -9)])
def test_a_value_beyond_the_type_is_damage(put, name, value):
    records = [{"type": "tensor", "data_type": name, "values": [one]} for one in (1, value)]
    assert jsonl(put("\n".join(map(json.dumps, records)))).status == 3


@each_type
def test_stats_count_the_values(put, name):
    values = VALUES[name]
    (row,) = run("stats", put(dump_of(values)), "--as", name, "--by", "desc", "-f", "json").json["tensors"]
    assert (row["count"], row["zero"], row["min"], row["max"]) == (
        1024,
        (values == 0).sum(),
        values.min(),
        values.max(),
    )
    assert row["mean"] == pytest.approx(values.mean())


@each_type
def test_export_writes_a_value_in_each_element(put, tmp_path, name):
    run("export", put(dump_of(VALUES[name])), "--as", name, "--to", "npz", "-o", tmp_path / "all.npz")
    with np.load(tmp_path / "all.npz") as arrays:
        rows = np.stack(list(arrays.values()))
    assert (rows.dtype, rows.tolist()) == (VALUES[name].dtype, VALUES[name].tolist())


@pytest.mark.parametrize(("name", "stored"), [("bit", bool), ("bit", "u1"), ("int4", "i1"), ("int4", ml_dtypes.int4)])
def test_diff_names_the_wrong_value(put, name, stored):
    golden, wrong = VALUES[name].astype(stored), VALUES[name].copy()
    wrong[2, 77] = ~wrong[2, 77]
    assert dumpview.compare(put(dump_of(VALUES[name])), golden, as_type=name).equal
    result = dumpview.compare(put(dump_of(wrong)), golden, as_type=name)
    assert (result.mismatched, result.first.core, result.first.loop, result.first.index) == (1, "AIV-1", 0, 77)


@each_type
def test_a_golden_may_be_packed_too(put, name):
    assert dumpview.compare(put(dump_of(VALUES[name])), packed(VALUES[name]), as_type=name, golden_type=name).equal


def test_a_valid_shape_grows_with_the_values(put):
    header = "DumpTensor: desc=1, addr=0, data_type=uint8, position=UB, valid_shape=1x3, dump_size=4"
    (tensor,) = jsonl(put(f"{header}\n[[1,2,3,4]]\n"), "--as", "bit").of_type("tensor")
    assert (tensor["shape"], tensor["valid_shape"]) == ([1, 32], [1, 24])
