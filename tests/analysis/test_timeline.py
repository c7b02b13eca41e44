"""`timeline`."""

import pytest

from dumpbuild import FILLER, Stamped, ring_file, workspace
from dumpbuild import slot as built_slot
from helpers import SAMPLES, run
from traces import read_trace

START = 1 << 60  # a float could not tell these cycles apart
CYCLES = {0: (0, 100, 150), 1: (10, 310, 330)}


@pytest.fixture
def path(put):
    return put(
        workspace({core: [Stamped(70001 + n, START + at) for n, at in enumerate(CYCLES[core])] for core in CYCLES})
    )


@pytest.mark.parametrize(("options", "mhz"), [((), 50), (("--chip", "950"), 1000), (("--clock-mhz", 200), 200)])
def test_intervals(path, options, mhz):
    done = run("timeline", path, "-f", "json", *options)
    assert [(row["core"], row["from"], row["to"], row["cycles"], row["us"]) for row in done.json["intervals"]] == [
        ("AIV-0", 70001, 70002, 100, 100 / mhz),
        ("AIV-0", 70002, 70003, 50, 50 / mhz),
        ("AIV-1", 70001, 70002, 300, 300 / mhz),
        ("AIV-1", 70002, 70003, 20, 20 / mhz),
    ]
    assert [(row["slowest_core"], row["spread"]) for row in done.json["summary"]] == [("AIV-1", 200), ("AIV-0", 30)]
    assert ("guess" in done.err) == (not options)


def test_the_trace_has_a_track_per_core(path, tmp_path):
    assert run("timeline", path, "-o", tmp_path / "trace.json").status == 0
    assert [(span["thread"], span["ts"], span["dur"]) for span in read_trace(tmp_path / "trace.json")] == [
        ("AIV-0", 0, 2),
        ("AIV-0", 2, 1),
        ("AIV-1", 0.2, 6),
        ("AIV-1", 6.2, 0.4),
    ]
    assert run("timeline", path, "-o", tmp_path / "trace.json").status == 2


def test_in_a_ring_no_interval_spans_two_launches(put):
    stamps = [Stamped(1, 110, 100), Stamped(2, 130, 100), Stamped(1, 905, 900)]
    rows = run("timeline", put(ring_file(stamps)), "-f", "json").json["intervals"]
    assert [(row["from"], row["to"], row["cycles"]) for row in rows] == [(None, 1, 10), (1, 2, 20), (None, 1, 5)]


def test_no_stamps():
    done = run("timeline", SAMPLES / "tail_bug/dump.bin")
    assert done.status == 2 and "0 time stamps" in done.err


TWO_STAMPS = [Stamped(1, 1000), Stamped(2, 3000)]


@pytest.mark.parametrize("options", [(), ("--core", "AIV-0"), ("--type", "timestamp"), ("--desc", "1,2")])
@pytest.mark.parametrize("form", ["binary", "text", "jsonl"])
@pytest.mark.parametrize(("slot", "kind", "us"), [(50, "AIC", 40), (49, "AIV", 40), (50, "AIV", 2), (100, "AIC", 2)])
def test_another_cores_slot_tells_the_chip(put, slot, kind, us, form, options):
    path = put(workspace({0: TWO_STAMPS}).ljust(4096 * slot, FILLER) + built_slot(slot, TWO_STAMPS, 4096, kind))
    if form != "binary":
        path = put(run("parse", path, "-f", form).raw, "printed")
    assert run("timeline", path, "-f", "json", *options).json["intervals"][0]["us"] == us


@pytest.mark.parametrize("options", [(), ("--core", "AIV-0"), ("--type", "timestamp")])
def test_a_first_cube_core_in_slot_72_means_a_950(put, options):
    path = put(workspace({0: TWO_STAMPS, 72: TWO_STAMPS}))
    assert run("timeline", path, "-f", "json", *options).json["clock_mhz"] == 1000


@pytest.mark.parametrize("form", ["text", "jsonl"])
def test_a_high_block_number_in_a_ring_does_not_mean_a_950(put, form):
    ring = put(ring_file(TWO_STAMPS, block=60))
    for path in (ring, put(run("parse", ring, "-f", form).raw, "printed")):
        assert run("timeline", path, "-f", "json").json["clock_mhz"] == 50


def test_no_interval_spans_a_fall_that_the_filter_hides(put):
    stamps = [Stamped(1, 100), Stamped(2, 5), Stamped(3, 200), Stamped(2, 210), Stamped(1, 230)]
    done = run("timeline", put(workspace({0: stamps})), "--desc", "1,3", "-f", "json")
    assert [(row["from"], row["to"], row["cycles"]) for row in done.json["intervals"]] == [(3, 1, 30)]
    assert "backwards in 1 place" in done.err
