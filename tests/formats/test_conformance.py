"""The reference samples against their known results. `tests/data/README.md` says where those come from."""

import gzip
import os
import subprocess
import sys
from itertools import groupby

import ml_dtypes
import numpy as np
import pytest

from dumpview import numtext
from helpers import DATA, jsonl, run, sample_cases, strict_json

# Keys that the contract promises, but whose values the samples do not always list.
COMMON_KEYS = {"source", "launch", "core", "offset"}
OWN_KEYS = {"head": {"op_type"}, "tensor": {"label"}, "timestamp": {"name", "entry"}, "problem": {"message"}}
OP_TYPES = {"cube_only": "MatmulCustom", "mix": "MatmulLeakyrelu"}
FLOAT_TYPES = {
    "float16": np.float16,
    "float32": np.float32,
    "bfloat16": ml_dtypes.bfloat16,
    "float8_e5m2": ml_dtypes.float8_e5m2,
    "float8_e4m3fn": ml_dtypes.float8_e4m3fn,
}


def content(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def dump_beside(expected):
    (dump,) = [path for path in expected.parent.iterdir() if path.is_dir() or path.name.startswith("dump.bin")]
    return dump


def exact(values, data_type, float_type=np.float32):
    """Each value's text, because `==` takes -0.0 for 0.0 and True for 1. Floats are rounded to `float_type` first."""
    if "float" in data_type:
        values = [value if isinstance(value, str) else float(float_type(value)) for value in values]
    return [repr(value) for value in values]


def comparable(record, keys):
    chosen = {key: record[key] for key in keys}
    if "values" in chosen:
        chosen["values"] = exact(record["values"], record["data_type"])
    return chosen


def as_the_samples_list_them(records, with_heads):
    """The samples list no warnings, and one problem for any number of them in a row."""
    unlisted = {"warning"} if with_heads else {"warning", "head"}
    listed = [record for record in records if record["type"] not in unlisted]
    for kind, alike in groupby(listed, key=lambda record: record["type"]):
        if kind == "problem":
            yield next(alike)
        else:
            yield from alike


def kernel_cases(name):
    """Most workspaces unpack to 75 MiB, so the quick tier has only a few of them, and the ring files."""
    quick = ("add_custom", "assert", "damaged_cut", "dtypes", "printf_extended", "ring", "shapes", "trimmed")
    return [
        pytest.param(path, id=path.parent.name, marks=[] if path.parent.name.startswith(quick) else [pytest.mark.long])
        for path in sorted(DATA.glob(f"kernel/*/{name}"))
    ]


@pytest.mark.parametrize("path", kernel_cases("expected.jsonl*"))
def test_records(path):
    expected = [strict_json(line) for line in content(path).splitlines()]
    kinds = [record["type"] for record in expected]
    done = jsonl(dump_beside(path))
    actual = list(as_the_samples_list_them(done.records, with_heads="head" in kinds))
    assert done.status == (3 if "problem" in kinds else 0)
    assert [record["type"] for record in actual] == kinds
    for record, right in zip(actual, expected, strict=True):
        assert record.keys() >= COMMON_KEYS | OWN_KEYS.get(record["type"], set())
        assert comparable(record, right.keys()) == comparable(right, right.keys())


@pytest.mark.parametrize("path", kernel_cases("cann.txt*"))
def test_the_runtimes_text(path):
    done = run("parse", dump_beside(path), "-f", "cann", "--op-type", OP_TYPES.get(path.parent.name, "AddCustom"))
    assert done.status == 0
    assert done.raw.splitlines(keepends=True) == content(path).splitlines(keepends=True)


@pytest.mark.parametrize("log", sample_cases("logs/*.log"))
def test_logs(log):
    expected = strict_json(log.with_suffix(".expected.json").read_bytes())
    done = jsonl(log)
    assert len(done.of_type("assert")) == expected["asserts"]
    assert len(done.of_type("timestamp")) == expected["timestamps"]
    assert done.status == (3 if log.stem == "large_truncated" else 0)  # the runtime left out its later values
    for tensor, right in zip(done.of_type("tensor"), expected["tensors"], strict=True):
        data_type = right["dtype"]
        assert tensor["data_type"] == data_type
        for key in ("core", "desc", "position", "shape"):
            assert tensor[key] == right[key], key
        values = [bool(value) for value in right["values"]] if data_type == "bool" else right["values"]
        # Only the expected side is rounded to the type, so a value that the type cannot hold would show.
        rounded = exact(values, data_type, FLOAT_TYPES.get(data_type))
        assert exact(tensor["values"], data_type) == rounded


@pytest.mark.long
@pytest.mark.skipif(not numtext.COMPILED, reason="the tests above ran on the fallback")
def test_all_of_these_on_the_fallback():
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__]
    done = subprocess.run(command, env={**os.environ, "DUMPVIEW_PURE": "1"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
