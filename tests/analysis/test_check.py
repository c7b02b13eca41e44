"""`check`: each planted fault is found at its place, and a clean run has none."""

import numpy as np
import pytest

from dumpbuild import Dumped, Printed, workspace
from helpers import SAMPLES, run

ONES = np.ones(8, "f2")


def spoiled(at, value, dtype="f2"):
    values = np.ones(8, dtype)
    values[at] = value
    return values


@pytest.fixture
def check(put):
    return lambda cores, *options, **build: run("check", put(workspace(cores, **build)), "-f", "json", *options)


def places(done):
    return [(found["kind"], found["core"], found["desc"], found["loop"], found["index"]) for found in done.json]


def test_a_clean_run(check):
    done = check({core: [Dumped(1, ONES), Printed("fine\n"), Dumped(2, ONES, shape=(2, 4))] for core in range(3)})
    assert (done.status, done.json) == (0, [])
    assert run("check", SAMPLES / "tail_bug/dump.bin").out == "OK: 0 errors in 24 tensors on 4 cores\n"


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_the_first_non_finite_value_in_each_cores_own_order(check, dtype):
    late = [Dumped(9, ONES), Dumped(7, ONES), Dumped(7, spoiled(5, np.nan, dtype)), Dumped(1, spoiled(0, np.nan))]
    early = [Dumped(9, spoiled(2, -np.inf, dtype)), Dumped(7, ONES), Dumped(7, ONES), Dumped(1, ONES)]
    done = check({0: late, 1: early}, "--allow", "desc_changes")
    assert done.status == 1
    assert places(done) == [("non_finite", "AIV-1", 9, 0, 2), ("non_finite", "AIV-0", 7, 1, 5)]
    assert [found["last_clean"] for found in done.json] == [None, {"desc": 7, "loop": 0, "label": None}]
    assert [found["count"] for found in done.json] == [1, 2]


@pytest.mark.parametrize(("data_type", "bits"), [("bfloat16", np.array([1, 0x7FC0], "u2")), ("float8_e5m2", b"\1\x7c")])
def test_non_finite_values_of_types_that_numpy_lacks(check, data_type, bits):
    raw = np.frombuffer(bits, "u1") if isinstance(bits, bytes) else bits
    assert places(check({0: [Dumped(1, raw, data_type)]})) == [("non_finite", "AIV-0", 1, 0, 1)]


@pytest.mark.parametrize(
    ("allow", "first"),
    [("inf", 300), ("inf:200", 300), ("inf:100..250", 300), ("inf:100", 200), ("nan", 200), ("non_finite", None)],
)
def test_allow(check, allow, first):
    done = check({0: [Dumped(200, spoiled(0, -np.inf)), Dumped(300, spoiled(1, np.nan))]}, "--allow", allow)
    assert [found["desc"] for found in done.json] == [first] * bool(first)
    assert done.status == bool(first)


def test_allow_by_label_and_a_misspelt_kind(check, put):
    cores, labels = {0: [Dumped(200, spoiled(0, -np.inf))]}, put("mask = 200", "labels.toml")
    assert check(cores, "--labels", labels, "--allow", "inf:mask").status == 0
    assert check(cores, "--labels", labels).json[0]["label"] == "mask"
    done = check(cores, "--allow", "infinite")
    assert done.status == 2 and "'infinite'" in done.err


def test_copies_of_an_assert_are_one_finding(check):
    def failed(line, value):
        return Printed(f"[ASSERT] k.cpp:{line}: Assertion `n > 0' n is %d\n", (value,), failed=True)

    done = check({0: [failed(7, 0)], 1: [failed(7, -1), failed(9, 0)], 3: [failed(7, 0)]})
    assert done.status == 1
    assert [(found["kind"], found["severity"], found["count"], found["cores"]) for found in done.json] == [
        ("assert", "error", 3, ["AIV-0", "AIV-1", "AIV-3"]),
        ("assert", "error", 1, ["AIV-1"]),
    ]


def test_overflow_is_an_error_and_explains_a_short_core(check):
    cores = {0: [Dumped(1, ONES)] * 2, 1: [Dumped(1, ONES)] * 2, 2: [Dumped(1, ONES), Dumped(1, np.ones(9000, "f2"))]}
    done = check(cores)
    assert (done.status, places(done)) == (1, [("overflow", "AIV-2", None, None, None)])
    assert check(cores, "--allow", "overflow").status == 0


def test_damage_outranks_findings(put):
    done = run("check", put(workspace({0: [Dumped(1, spoiled(0, np.nan))] * 3})[:200]), "-f", "json")
    assert (done.status, [found["kind"] for found in done.json]) == (3, ["non_finite", "damage"])


@pytest.mark.parametrize(
    ("kind", "cores", "core", "desc"),
    [
        ("all_zero", {0: [Dumped(1, ONES), Dumped(2, -0 * ONES)]}, "AIV-0", 2),
        ("ub_on_cube", {50: [Dumped(1, ONES, position="L1"), Dumped(2, 0 * ONES)]}, "AIC-0", 2),
        (
            "stopped_early",
            {core: [Dumped(1, ONES), Dumped(2, ONES)][: 1 + (core != 1)] for core in range(3)},
            "AIV-1",
            1,
        ),
        ("desc_changes", {0: [Dumped(1, ONES), Dumped(1, ONES.astype("f4"))]}, "AIV-0", 1),
        ("desc_changes", {0: [Dumped(1, ONES), Dumped(1, ONES, position="GM")]}, "AIV-0", 1),
        ("shape_mismatch", {0: [Dumped(4, ONES, shape=(3, 3))]}, "AIV-0", 4),
    ],
)
def test_notes_leave_the_status_alone(check, kind, cores, core, desc):
    done = check(cores)
    assert done.status == 0
    assert [(f["kind"], f["severity"], f["core"], f["desc"]) for f in done.json] == [(kind, "note", core, desc)]


def test_a_crash_folder_and_a_filter_that_selects_nothing():
    assert "fault" in [found["kind"] for found in run("check", SAMPLES / "crash", "-f", "json").json]
    assert run("check", SAMPLES / "dump.bin", "--desc", 99999).status == 2


@pytest.mark.parametrize("options", [("--label", "input.*"), ("--type", "tensor"), ("--core", "AIV-0")])
def test_no_filter_hides_a_crash(options):
    done = run("check", SAMPLES / "crash", "-f", "json", *options)
    assert done.status == 1 and "fault" in [found["kind"] for found in done.json]


def test_the_last_clean_checkpoint_may_be_one_that_is_filtered_out(check):
    cores = {0: [Dumped(1, ONES), Dumped(2, spoiled(0, np.inf)), Dumped(3, ONES), Dumped(4, spoiled(1, np.nan))]}
    (found,) = check(cores, "--desc", "3,4").json
    assert (found["desc"], found["last_clean"]) == (4, {"desc": 1, "loop": 0, "label": None})
    assert "the core's first NaN or infinity is at desc 2, loop 0" in found["message"]


def test_a_core_did_not_stop_early_because_a_filter_drops_its_tensors(check):
    cores = {core: [Dumped(1, ONES), Dumped(2 if core == 1 else 1, ONES)] for core in range(3)}
    assert check(cores, "--desc", 1).json == []
