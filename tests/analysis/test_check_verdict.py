"""`check` never says OK about a run that is wrong."""

import struct

import numpy as np
import pytest

from dumpbuild import Dumped, workspace
from helpers import DATA, run
from opdumpbuild import container, tensor


def test_the_text_opens_with_the_verdict(put):
    done = run("check", put(workspace({0: [Dumped(7, np.array([1, np.nan], "f2"))]})))
    assert (done.status, done.out.splitlines()[0]) == (1, "FAILED: 1 error in 1 tensor on 1 core")
    assert "core AIV-0, desc 7, loop 0" in done.out and "NaN at element 1" in done.out


@pytest.mark.parametrize("dtype", ["f2", "f4"])
@pytest.mark.parametrize(("allowed", "index"), [("nan", 2), ("inf", 1)])
def test_an_allowed_value_does_not_hide_the_other_kind_in_its_tensor(put, dtype, allowed, index):
    path = put(workspace({0: [Dumped(1, np.array([1, np.nan, -np.inf], dtype))]}))
    done = run("check", path, "--allow", allowed, "-f", "json")
    assert (done.status, [(found["kind"], found["index"]) for found in done.json]) == (1, [("non_finite", index)])


@pytest.mark.parametrize(("status", "exit_status", "kinds"), [(0, 0, []), (32, 1, ["overflow"])])
def test_an_overflow_report_is_an_error_if_its_status_is_set(put, status, exit_status, kinds):
    report = struct.pack("<6I11Q", 0x5A5A5A5A, 0, 1, 1, 0, 0, *range(10), status)
    done = run("check", put(container("Node_OpDebug", output=[tensor(np.frombuffer(report, "u1"))])), "-f", "json")
    assert (done.status, [found["kind"] for found in done.json]) == (exit_status, kinds)


def test_the_older_overflow_report_is_an_error_too():
    (path,) = DATA.glob("opdump/Opdebug*")
    done = run("check", path, "-f", "json")
    assert (done.status, {found["kind"] for found in done.json}) == (1, {"overflow"})
