"""Operator dumps: the reference samples against the vendor's decoder, and the cases that have no sample."""

import gzip
import hashlib
import json
import math
import struct

import numpy as np
import pytest

import dumpview
from dumpbuild import Dumped, workspace
from helpers import DATA, jsonl, run, sample_cases, spawn
from opdumpbuild import container, example, field, tensor

VENDOR_TYPES = {"FLOAT": "float32", "BF16": "bfloat16", "DOUBLE": "float64", "UNDEFINED": "unknown(0)"}


def expected_of(path):
    return json.loads((DATA / "opdump/expected.json").read_text())[path.name.removesuffix(".gz")]


@pytest.mark.parametrize("path", sample_cases("opdump/[CGMe]*[0-9]"))
def test_tensors_match_the_vendors_decoder(path):
    expected, done = expected_of(path), jsonl(path)
    wanted = [entry for entry in expected["tensors"] if entry["role"] != "space"]
    assert done.status == 0
    assert "".join(record["text"] for record in done.of_type("print")) == expected["dfx_message"]
    assert done.of_type("head")[0]["op_type"] == (None if "exception" in path.name else path.name.split(".")[0])
    for entry, record, read in zip(wanted, done.of_type("tensor"), dumpview.read(path).tensors(), strict=True):
        kind = (entry["dtype"] or "DT_UNDEFINED").removeprefix("DT_")
        assert record["data_type"] == VENDOR_TYPES.get(kind, kind.lower())
        assert record["label"] == f"{entry['role']}.{entry['index']}" and record["core"] is record["desc"] is None
        assert (record["offset"], record["shape"]) == (entry["offset"], entry["shape"])
        assert record["original_shape"] == entry.get("original_shape")
        assert record["format"] == (None if kind == "UNDEFINED" else entry["format"].removeprefix("FORMAT_"))
        assert record.get("arg_index", 0) == entry.get("arg_index", 0)
        assert record["op_name"] == (expected["op_name"] or None)
        first = [value if isinstance(value, int) else float(value) for value in entry["first_values"]]
        np.testing.assert_array_equal(read.values[:8], np.array(first).astype(read.values.dtype))
        stored = path.read_bytes()[entry["offset"] :][: entry["size"]]
        assert hashlib.sha256(stored).hexdigest() == entry["sha256"]
        count = entry["size"] // read.values.itemsize
        count = count if entry["shape"] is None or kind == "UNDEFINED" else math.prod(entry["shape"])
        assert read.values.tobytes() == stored[: count * read.values.itemsize]


@pytest.mark.parametrize("path", sample_cases("opdump/AddCustom*"))
def test_the_debug_area(path):
    done = jsonl(path)
    assert [(head["core"], head["op_type"]) for head in done.of_type("head")] == [
        ("AIV-0", "AddCustom"),
        ("AIV-1", "AddCustom"),
    ]
    assert [(found["desc"], found["values"]) for found in done.of_type("tensor")] == [
        (5, list(range(16))),
        (5, list(range(100, 116))),
    ]
    assert done.records[0]["offset"] == expected_of(path)["tensors"][0]["offset"] and not done.err


@pytest.mark.parametrize("path", sample_cases("opdump/Opdebug*"))
def test_the_older_overflow_report(path):
    reports = {record["unit"]: record for record in jsonl(path).of_type("print")}
    assert reports.keys() == expected_of(path)["overflow"].keys()
    for unit, fields in expected_of(path)["overflow"].items():
        assert {key: int(str(value), 0) for key, value in fields.items()}.items() <= reports[unit].items()


@pytest.mark.parametrize(
    ("unit", "name", "rest"), [(1, "AIV", 6), (2, "AICPU", 3), (3, "SDMA", 5)], ids=["core", "cpu", "sdma"]
)
def test_the_newer_overflow_report(put, unit, name, rest):
    data = struct.pack(f"<6I{5 + rest}Q", 0x5A5A5A5A, 0, 1, unit, 0, 0, *range(1, 6 + rest))
    (report,) = jsonl(put(container("Node_OpDebug", output=[tensor(np.frombuffer(data, "u1"))]))).of_type("print")
    assert (report["unit"], report["task_id"], report["context_id"], report["status"]) == (name, 3, 5, 5 + rest)


def test_a_crash_folder(put, tmp_path):
    put(example(), "0/GatherV2.embed_gather.7.20260115093000123")
    put(gzip.compress(container(input=[tensor(np.ones(2, "i2"))])), "0/12345")
    put("999,Other.x.1.2.3\n12345,Long.name.1.2.1749633338370112\n", "0/mapping.csv")
    put(b"\x7fELF\x02\x01\x01" + bytes(9) + b"\x01\0" + bytes(99), "0/kernel.o")
    put('{"kernelName": "gather"}', "0/kernel.json")
    done = jsonl(tmp_path)
    assert done.status == 0 and "skipped 3 files" in done.err and "warning" not in done.err
    assert [(head["core"], head["op_type"]) for head in done.of_type("head")] == [
        (None, "Long"),
        (None, "GatherV2"),
        ("AIV-0", "GatherV2"),
    ]
    assert done.of_type("print")[0]["kind"] == "fault"
    assert [found["values"] for found in jsonl(tmp_path, "--label", "input.1").of_type("tensor")] == [[2, 0, 4096]]
    assert [found["desc"] for found in jsonl(tmp_path, "--core", "AIV").of_type("tensor")] == [1, 1]


def test_through_a_pipe_and_back(put):
    first = spawn("parse", "-f", "jsonl", stdin=example())
    assert len(first.of_type("tensor")) == 5
    assert jsonl(put(first.raw, "saved")).records == first.records
    again = jsonl(put(run("parse", put(example())).raw, "text"))
    assert [head["core"] for head in again.of_type("head")] == [None, "AIV-0"]
    keys = ("core", "label", "shape", "values")
    assert [[t[key] for key in keys] for t in again.of_type("tensor")] == [
        [t[key] for key in keys] for t in first.of_type("tensor")
    ]


def test_an_untyped_tensor_is_bytes_until_it_is_given_a_type(put):
    path = put(container(input=[{"data": np.arange(4, dtype="f4").tobytes(), "shape": (2, 2)}]))
    assert "4 bytes per element" in jsonl(path).err and len(jsonl(path).of_type("tensor")[0]["values"]) == 16
    assert run("parse", path).out.endswith(f"{list(np.arange(4, dtype='f4').tobytes())}\n")
    typed = jsonl(path, "--as", "float")
    assert typed.of_type("tensor")[0]["values"] == [0, 1, 2, 3] and not typed.err
    assert "8 elements, but its shape is [2, 2]" in jsonl(path, "--as", "half").err


def test_odd_headers(put):
    unpacked_shape = field(1, 2) + field(1, 1)
    inputs = [
        tensor(np.ones(2, "i1"), shape=unpacked_shape, format=0x1000 | 29),
        tensor(np.ones(2, "i1"), shape=(-1, 2), format=77),
        tensor(np.ones(1, "c8")),
        tensor(np.array([0x21], "u1"), data_type=39, shape=(2,)),
    ]
    done = jsonl(put(container(input=inputs)))
    assert [(t["data_type"], t["shape"], t["format"]) for t in done.of_type("tensor")] == [
        ("int8", [2, 1], "FRACTAL_NZ"),
        ("int8", None, "77"),
        ("complex64", [1], "ND"),
        ("float4_e2m1", [2], "ND"),
    ]
    assert done.of_type("tensor")[3]["values"] == [0.5, 1] and len(done.of_type("warning")) == 2


def test_spaces(put):
    area = workspace({3: [Dumped(1, np.ones(1, "i4"))]}, 1024, slots=5)
    spaces = [{"data": data} for data in (bytes(range(256)), b"[INFO] custom op\n" + bytes(50), area, area)]
    done = jsonl(put(container(space=spaces)))
    assert "space.0 (256 bytes) holds no kernel debug area" in done.err
    assert [record["text"] for record in done.of_type("print")] == ["[INFO] custom op\n"]
    assert [record["core"] for record in done.of_type("tensor")] == ["AIV-3"] * 2


def test_a_cut_file_keeps_what_is_there(put):
    data = container(input=[tensor(np.arange(4, dtype="i4"))] * 2, output=[tensor(np.ones(1, "i1"))])
    done = jsonl(put(data[:-7]))
    assert done.status == 3 and "6 bytes before the end of input.1; also lost: output.0" in done.err
    assert [(t["values"], t.get("complete")) for t in done.of_type("tensor")] == [([0, 1, 2, 3], None), ([0, 1], False)]
    assert "the input ends inside it" in jsonl(put(data[:20])).err
    assert "3 bytes after its last tensor" in jsonl(put(data + b"abc")).err


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (struct.pack("<Q", 1 << 40) + b"\x0a\x032.0", "the limit is 4 MiB"),
        (container(input=[{"data": b"x", "size": 1 << 60}]), "the limit is 1 GiB"),
        (container(input=[{"data": b"x", "shape": [1] * 33}]), "more than 32 dimensions"),
        (container(input=[{"data": b"", "size": None}] * 70_000), "more than 65,536 tensors"),
    ],
    ids=["header", "size", "rank", "count"],
)
def test_limits(put, data, words):
    done = jsonl(put(data))
    assert done.status == 3 and words in done.err


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (struct.pack("<QII", 40, 0x5A5A5A5A, 1) + bytes(60), '"nano"'),
        (field(1, "1.0") + field(2, 1749633338370112) + field(4, field(4, bytes(32))), "version 1"),
        (b"\x7fELF\x02\x01\x01" + bytes(9) + b"\x04\0" + bytes(99), "ELF core"),
    ],
)
def test_unread_variants_are_named(put, data, words):
    done = jsonl(put(data))
    assert done.status == 2 and words in done.err


def test_int4_is_unpacked(put):
    done = jsonl(put(container(input=[tensor(np.array([0x91, 0xEF], "u1"), data_type=28, shape=(3,))])))
    assert [(found["data_type"], found["values"]) for found in done.of_type("tensor")] == [("int4", [1, -7, -1])]
