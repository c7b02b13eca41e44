"""A run that crashed or failed an assert is not EQUAL, however well its tiles match."""

import json

import numpy as np
import pytest

import dumpview
from dumpbuild import Dumped, workspace
from helpers import run, spawn

TILE = "DumpTensor: desc=1, addr=0, data_type=float32, position=UB\n[1.000000, 2.000000, 3.500000, 4.000000]\n"
ASSERT = "[AIV Block 0/1] [ASSERT] /src/k.cpp:7: Assertion `n > 0' n is 0\n"


@pytest.fixture
def golden(tmp_path):
    np.save(tmp_path / "golden.npy", np.array([1, 2, 3.5, 4], "f4"))
    return tmp_path / "golden.npy"


@pytest.fixture
def clean(put):
    return put(TILE.encode(), "clean.log")


@pytest.fixture
def failed(put):
    return put((TILE + ASSERT).encode(), "failed.log")


def test_a_failed_assert_leads_though_every_tile_matches(clean, failed, golden):
    assert run("diff", clean, golden).status == 0
    done = run("diff", failed, golden)
    assert (done.status, done.out.splitlines()[0]) == (1, "FAILED: 1 failed assert")
    assert "n is 0" in done.out
    assert "EQUAL" not in done.out
    verdict = run("diff", failed, golden, "-f", "json").json
    assert (verdict["equal"], verdict["compared"], verdict["mismatched"]) == (False, 4, 0)
    assert verdict["first"]["kind"] == verdict["failures"][0]["kind"] == "assert"


def test_a_fault_leads(put, clean, golden):
    fault = {"type": "fault", "source": "a.log", "origin": "device", "kernel": "RowBlend", "reason": "bad address"}
    path = put(run("parse", clean, "-f", "jsonl").raw + json.dumps(fault).encode() + b"\n", "crash.jsonl")
    done = run("diff", path, golden)
    assert (done.status, done.out.splitlines()[0]) == (1, "FAILED: 1 fault")
    assert "bad address" in done.out


def test_a_wrong_tile_is_still_named(put, golden):
    path = put((TILE.replace("3.5", "9.5") + ASSERT).encode(), "both.log")
    text = run("diff", path, golden).out
    assert text.index("FAILED") < text.index("DIFFERENT")
    first = run("diff", path, golden, "-f", "json").json["first"]
    assert (first["kind"], first["index"]) == ("value", 2)


def test_a_run_that_failed_before_it_dumped_anything(put, golden):
    done = run("diff", put(ASSERT.encode(), "early.log"), golden)
    assert (done.status, done.out.splitlines()[0]) == (1, "FAILED: 1 failed assert")
    assert "no tensors" in done.out


def test_a_filter_does_not_hide_it(failed, golden):
    assert run("diff", failed, golden, "--desc", "1").status == 1


def test_a_failure_on_any_side_fails(put, clean, failed):
    assert run("diff", failed, clean).status == run("diff", clean, failed).status == 1
    assert run("diff", clean, clean, failed).status == 1
    alike = run("diff", failed, put(failed.read_bytes(), "again.log"))
    assert (alike.status, alike.out.split(":")[0]) == (1, "FAILED")


def test_the_library_agrees(failed, golden):
    comparison = dumpview.compare(failed, golden)
    assert (comparison.equal, comparison.first.kind) == (False, "assert")
    with pytest.raises(AssertionError, match="n is 0"):
        dumpview.assert_matches(failed, golden)


def test_a_dump_that_lost_records_is_not_called_equal(put):
    path = put(workspace({0: [Dumped(1, np.arange(8, dtype="f4")), Dumped(2, np.zeros(4096, "f4"))]}))
    done = run("diff", path, path)
    assert (done.status, done.out.split(":")[0]) == (1, "INCOMPLETE")
    assert run("diff", path, path, "-f", "json").json["complete"] is False


def test_a_damaged_log_is_not_called_equal(put):
    path = put((TILE + TILE[:-25]).encode(), "cut.log")
    done = run("diff", path, path)
    assert (done.status, done.out.split(":")[0]) == (3, "INCOMPLETE")


def test_a_golden_in_a_pipe_is_not_taken_for_a_dump_that_differs(clean, golden):
    done = spawn("diff", clean, "-", stdin=golden.read_bytes())
    assert done.status == 2
    assert "golden in a pipe" in done.err
