"""`diff` of two plain arrays, or of two collections of them."""

import gzip
import json
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

import dumpview
from dumpbuild import Dumped, workspace
from helpers import DATA, run

GOLDEN = np.random.default_rng(2).uniform(1, 9, (6, 16)).astype("f4")
WRONG = np.where(np.arange(96).reshape(6, 16) == 37, 20, GOLDEN).astype("f4")
FIELD_CASES = [
    pytest.param(DATA / "field" / name, case, id=" ".join(case["args"][1:]))
    for name in ("raw_pair", "npy_pair")
    for case in json.loads((DATA / "field" / name / "expected.json").read_text())
]


def holds(found, wanted):
    if isinstance(wanted, dict):
        return all(holds(found[key], value) for key, value in wanted.items())
    return found == wanted


@pytest.mark.parametrize(("folder", "case"), FIELD_CASES)
def test_the_samples(monkeypatch, folder, case):
    monkeypatch.chdir(folder)
    done = run(*case["args"])
    assert done.status == case["exit"]
    assert "json_has" not in case or holds(done.json, case["json_has"])
    assert all(word in done.out for word in case.get("stdout_has", ()))
    assert all(word in done.err for word in case.get("stderr_has", ()))


def saved(path, kind, values):
    path = path.with_suffix(f".{kind}")
    if kind == "npy":
        np.save(path, np.asfortranarray(values))
    elif kind == "npz":
        np.savez(path, z=values)
    elif kind == "safetensors":
        safetensors.numpy.save_file({"z": values}, path)
    elif kind == "folder":
        path.mkdir()
        np.save(path / "z.npy", values)
    else:
        path.write_bytes(gzip.compress(values.tobytes()) if kind == "gz" else values.tobytes())
    return path


@pytest.mark.parametrize("ours", ["bin", "gz", "npy", "npz", "safetensors", "folder"])
@pytest.mark.parametrize("theirs", ["npy", "npz", "folder"])
def test_any_two_kinds_of_file(tmp_path, ours, theirs):
    golden = saved(tmp_path / "golden", theirs, GOLDEN)
    assert dumpview.compare(saved(tmp_path / "right", ours, GOLDEN), golden).equal
    found = dumpview.compare(saved(tmp_path / "wrong", ours, WRONG), golden)
    assert (found.compared, found.mismatched, found.first.index, found.first.actual) == (96, 1, 37, 20)
    assert found.first.golden_coordinates == (2, 5)


def test_a_raw_golden_takes_the_type_and_shape_of_the_other_side(put):
    found = dumpview.compare(WRONG, put(GOLDEN.tobytes(), "golden.bin"))
    assert (found.mismatched, found.first.golden_coordinates) == (1, (2, 5))


def test_members_match_by_key():
    assert dumpview.compare({"a": GOLDEN, "b": WRONG}, {"b": WRONG, "a": GOLDEN}).equal
    both = {"a": GOLDEN, "b": GOLDEN}
    for sides, kind in ((({"a": GOLDEN}, both), "missing"), ((both, {"a": GOLDEN}), "extra")):
        found = dumpview.compare(*sides)
        assert (found.first.kind, found.first.label, found.compared) == (kind, "b", 96)
        assert dumpview.compare(*sides, label="a").equal
    with pytest.raises(dumpview.OptionError, match="--label: a, b"):
        dumpview.compare(GOLDEN, both)
    assert dumpview.compare(GOLDEN, {"a": GOLDEN, "b": WRONG}, label="b").first.index == 37
    with pytest.raises(dumpview.InputError, match="the arrays are a, b"):
        dumpview.compare(both, both, label="c")


@pytest.mark.parametrize(
    ("shape", "equal"), [((96,), True), ((1, 96), True), ((6, 1, 16), True), ((16, 6), False), ((2, 3, 16), False)]
)
def test_shapes_must_agree_unless_one_is_flat(shape, equal):
    found = dumpview.compare(GOLDEN.reshape(shape), GOLDEN)
    assert (found.equal, found.mismatched) == (equal, 0)
    assert dumpview.compare(GOLDEN.reshape(shape), GOLDEN, shape="6x16").equal


@pytest.mark.parametrize("shape", [None, "6x16"])
def test_unequal_lengths_differ(shape):
    for sides, sizes in (((GOLDEN[:5], GOLDEN), (80, 96)), ((GOLDEN, GOLDEN[:5]), (96, 80))):
        first = dumpview.compare(*sides, shape=shape).first
        assert (first.kind, first.actual, first.expected) == ("size", *sizes)


def test_all_zeros_is_data(put):
    zeros = put(bytes(384), "output.bin")
    assert run("diff", zeros, put(bytes(384), "golden.bin"), "--as", "float32").status == 0
    found = dumpview.compare(zeros, GOLDEN)
    assert found.mismatched == 96 and "zeros" in found.patterns


@pytest.mark.parametrize(("stored", "as_type"), [("V2", None), ("u2", "bfloat16"), ("i2", "bfloat16")])
def test_bfloat16_as_numpy_stores_it(stored, as_type):
    wrong, golden = (values.astype(ml_dtypes.bfloat16).view(stored) for values in (WRONG, GOLDEN))
    assert dumpview.compare(wrong, golden, as_type=as_type).first.actual == 20


def test_a_layout_is_that_of_the_actual_side():
    golden = np.arange(512, dtype="f2").reshape(16, 32)
    nz = golden.reshape(16, 2, 16).transpose(1, 0, 2).ravel()
    assert not dumpview.compare(nz, golden).equal
    assert dumpview.compare(nz, golden, shape="16x32", layout="nz").equal


NO_ARRAYS = {
    "empty": b"",
    "a log": b"the program printed nothing of interest\n" * 2,
    "a log in Chinese": "程序没有输出\n".encode() * 4,
    "a wide log": "nothing of interest here, or there\n".encode("utf-16"),
    "a cut dump": workspace({0: [Dumped(1, GOLDEN)]})[:24],
}


@pytest.mark.parametrize("content", NO_ARRAYS)
@pytest.mark.parametrize("name", ["dump.bin", "run.log"])
def test_the_remains_of_a_dump_are_no_raw_numbers(put, tmp_path, content, name):
    np.save(tmp_path / "same.npy", np.frombuffer(NO_ARRAYS[content], "u1"))
    path = put(NO_ARRAYS[content], name)
    done = run("diff", path, tmp_path / "same.npy", "--as", "uint8")
    assert (done.status, done.out) == (2, "")
    assert run("parse", path).err.splitlines()[0] in done.err


def test_a_dump_that_was_never_written_is_no_raw_numbers(put, tmp_path):
    done = run("diff", put(bytes(2 << 20)), saved(tmp_path / "golden", "npy", GOLDEN))
    assert done.status == 2 and "no dump in it" in done.err and "--as" in done.err


@pytest.mark.parametrize("kind", ["bin", "npz"])
def test_the_golden_belongs_behind_the_dump(put, tmp_path, kind):
    done = run("diff", saved(tmp_path / "golden", kind, GOLDEN), put(workspace({0: [Dumped(1, GOLDEN)]})))
    assert done.status == 2 and "name the dump first" in done.err


@pytest.mark.parametrize("option", [{"desc": 1}, {"offset": 4}, {"against_core": 0}])
def test_options_for_dumps_are_refused(option):
    with pytest.raises(dumpview.OptionError, match="is for dumps"):
        dumpview.compare(GOLDEN, GOLDEN, **option)


def test_large_arrays_are_not_copied():
    golden = np.random.default_rng(3).random(1 << 23, "f4")
    actual = golden * np.float32(1 + 2**-22)
    tracemalloc.start()
    try:
        assert dumpview.compare(actual, golden).equal
        assert tracemalloc.get_traced_memory()[1] < golden.nbytes * 0.75
    finally:
        tracemalloc.stop()
