"""The commands that read dumps take plain arrays too."""

import gzip
import io
import tracemalloc
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

from dumpbuild import Dumped, workspace
from dumpview.formats.golden.reader import open_golden
from dumpview.model.dtypes import FLOAT32
from helpers import jsonl, run, spawn

MATRIX = np.arange(24, dtype="f4").reshape(4, 6)
DUMP = workspace({1: [Dumped(1, MATRIX)]})
SAVERS = {
    "x.npy": np.save,
    "x.npz": lambda path, values: np.savez(path, x=values),
    "deflated.npz": lambda path, values: np.savez_compressed(path, x=values),
    "x.safetensors": lambda path, values: safetensors.numpy.save_file({"x": values}, path),
}


def npy_bytes(values):
    np.save(file := io.BytesIO(), values)
    return file.getvalue()


def tensors_in(done):
    return {record["label"]: record["values"] for record in done.records if record["type"] == "tensor"}


@pytest.mark.parametrize("name", SAVERS)
def test_every_command(tmp_path, name):
    values, path = MATRIX.copy(), tmp_path / name
    values[3, 5] = np.nan
    SAVERS[name](path, values)
    (row,) = run("stats", path, "-f", "json").json["tensors"]
    assert [row[key] for key in ("label", "count", "nan", "max")] == [name if name == "x.npy" else "x", 24, 1, 22]
    done = run("check", path, "-f", "json")
    assert (done.status, done.json[0]["kind"], done.json[0]["index"]) == (1, "non_finite", 23)
    assert "22" in run("show", path).out and "22.000000" in run("parse", path).out
    assert run("export", path, "-o", tmp_path / "out").status == 0
    np.testing.assert_array_equal(np.load(next((tmp_path / "out").iterdir())), values)


@pytest.mark.parametrize("command", ["stats", "check", "parse", "parse -f cann", "parse -f table", "show --label base"])
def test_scalars_empty_tensors_and_other_entries(command):
    done = run(*command.split(), Path(__file__).parent / "pt/views.pt")
    assert done.status == 0 and "step, losses" in done.out + done.err


@pytest.mark.parametrize("command", ["show", "stats", "check"])
@pytest.mark.parametrize("values", [MATRIX, 0 * MATRIX], ids=["numbers", "zeros"])
def test_raw_numbers_need_a_type_and_are_announced(put, command, values):
    path = put(values.tobytes())
    done = run(command, path)
    assert done.status == 2 and "--as" in done.err
    done = run(command, path, "--as", "float32")
    assert done.status == 0 and "raw float32 numbers" in done.err


def test_raw_numbers_that_end_early(put):
    done = jsonl(put(MATRIX.tobytes()[:-1], "x.bin"), "--as", "float32")
    assert (done.status, tensors_in(done)) == (3, {"x.bin": list(range(23))})


@pytest.mark.parametrize("data", [b"", b"the host says\nnothing of a kernel\n"])
def test_what_is_no_raw_numbers(put, data):
    assert run("check", put(data), "--as", "uint8").status == 2


def test_a_cut_dump_stays_damaged(put):
    path = put(workspace({0: [Dumped(1, MATRIX)]})[:40])
    assert run("check", path, "--as", "float32").status == run("check", path).status > 1


def test_numpy_saves_bfloat16_without_its_name(put):
    done = jsonl(put(npy_bytes(MATRIX.astype(ml_dtypes.bfloat16)), "x.npy"))
    assert tensors_in(done) == {"x.npy": list(range(24))} and "read as bfloat16" in done.out


def test_through_a_pipe():
    values = np.arange(200_000, dtype="i4")
    for data, options in ((gzip.compress(npy_bytes(values), 1), ()), (values.tobytes(), ("--as", "int32"))):
        assert tensors_in(spawn("parse", "-", "-f", "jsonl", *options, stdin=data)) == {"<stdin>": values.tolist()}


def test_a_saved_workspace_is_still_a_dump(put):
    records = jsonl(put(npy_bytes(np.frombuffer(DUMP, "u1")), "workspace.npy")).records
    assert [(record["core"], record["desc"]) for record in records if record["type"] == "tensor"] == [("AIV-1", 1)]


def test_arrays_beside_a_dump_are_passed_over(put, tmp_path):
    put(DUMP, "dump.bin")
    before = jsonl(tmp_path, "--as", "int32")
    np.savez(tmp_path / "a.npz", x=MATRIX)
    MATRIX.tofile(tmp_path / "golden.bin")
    after = jsonl(tmp_path, "--as", "int32")
    assert (after.status, after.out) == (0, before.out)


def test_a_folder_of_arrays(put, tmp_path):
    np.save(tmp_path / "x.npy", MATRIX[0])
    done = jsonl(tmp_path)
    assert (done.status, tensors_in(done)) == (0, {"x": [0, 1, 2, 3, 4, 5]}) and "no dump among" in done.out
    put(bytes(8), "dump.bin")  # a kernel that wrote nothing must not pass on the strength of its golden
    done = run("check", tmp_path)
    assert done.status == 3 and "--as" in done.out + done.err
    assert tensors_in(jsonl(tmp_path, "--as", "float32")) == {"dump": [0, 0], "x": [0, 1, 2, 3, 4, 5]}


@pytest.mark.long
@pytest.mark.parametrize("name", [*SAVERS, "x.bin"])
def test_a_golden_takes_its_size_once(tmp_path, name):
    values = np.ones(6_000_000, "f4")
    SAVERS.get(name, lambda path, values: values.tofile(path))(tmp_path / name, values)
    tracemalloc.start()
    try:
        golden = open_golden(str(tmp_path / name), None)
        _, raw, _ = golden.values(next(iter(golden.tensors)), FLOAT32)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 1.5 * values.nbytes and raw.flags.aligned and np.array_equal(raw, values)
