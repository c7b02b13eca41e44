"""The summaries across pieces and files, the PMU groups' columns, and the database of a text export."""

import csv
import json
import threading
from decimal import Decimal

import pytest

from dumpview.prof.analysis.profile import Profile
from dumpview.prof.formats.capture import Capture
from dumpview.prof.render import database, export, long_summaries
from helpers import run
from profbuild import BEGIN_US, CaptureBuilder, Rank, training


def exported(builder, folder, *options):
    done = run("prof", "export", builder.write(folder), *options)
    assert done.status == 0, done.err
    return folder / export.TEXT_FOLDER


def rows_of(folder, name):
    rows = []
    for path in sorted(folder.glob(f"{name}_*.csv")):
        with path.open(newline="", encoding="utf-8") as file:
            rows += csv.DictReader(file)
    return rows


def test_order_and_waits_hold_across_pieces_and_files(tmp_path, monkeypatch):
    monkeypatch.setattr(long_summaries, "ROWS_AT_A_TIME", 3)
    monkeypatch.setattr(export, "MOST_ROWS", 7)
    folder = exported(training(4, jitter=3, rank=Rank()), tmp_path / "PROF_1")
    assert [len(path.read_text().splitlines()) for path in sorted(folder.glob("op_summary_slice_*"))] == [8, 8, 7]
    rows = rows_of(folder, "op_summary")
    assert [row["OP Type"] for row in rows] == ["MatMulV2", "SoftmaxV2", "Add", "Cast", "hcom_allReduce_"] * 4
    start, duration, wait = (
        [float(row[f"Task {x}(us)"]) for row in rows] for x in ("Start Time", "Duration", "Wait Time")
    )
    assert wait == [0, *(round(start[n + 1] - start[n] - duration[n], 3) for n in range(19))]
    assert [row["Iteration ID"] for row in rows_of(folder, "step_trace")] == ["1", "2", "3", "4"]


def test_steps_with_different_numbers_of_reduces(tmp_path):
    builder = training(1)
    for point, at in [(0, 1000), (10000, 1010), (10001, 1015), (10002, 1020), (10003, 1027), (1, 1100)]:
        builder.point(point, at)
    (path,) = exported(builder, tmp_path / "PROF_1").glob("step_trace_*.csv")
    first, second = (line.split(",")[-4:] for line in path.read_text().splitlines()[1:])
    assert first == ["N/A"] * 4
    assert second == [f"{BEGIN_US + 1010}.000\t", "5.0", f"{BEGIN_US + 1020}.000\t", "7.0"]


NAMES = ["=1+1", "  @x", "-y", 'a,"b"', ":null", 'x":null', "名\\"]


def named_operators():
    builder = CaptureBuilder()
    for task, name in enumerate(NAMES):
        builder.launch(name, name, "AI_CORE", 100 + 10 * task, task)
        builder.ran(200 + 10 * task, 205 + 10 * task, task)
    return builder


def test_csv_quotes_text_and_guards_against_formulas(tmp_path):
    folder, guarded = exported(named_operators(), tmp_path / "PROF_1"), ["'=1+1", "'  @x", "'-y", *NAMES[3:]]
    assert [row["Op Name"] for row in rows_of(folder, "op_summary")] == guarded
    assert [row["OP Type"] for row in rows_of(folder, "op_statistic")] == guarded
    assert [row["kernel_name"] for row in rows_of(folder, "task_time")] == [f"{name}_kernel" for name in guarded]


def test_json_keeps_text_as_it_is(tmp_path):
    (path,) = exported(named_operators(), tmp_path / "PROF_1", "--summary-format=json").glob("op_summary_*")
    rows = json.loads(path.read_bytes())
    assert [(row["Op Name"], row["Task ID"], row["Context ID"]) for row in rows] == [
        (name, task, "N/A") for task, name in enumerate(NAMES)
    ]


CYCLES, COUNTERS = 360_000, [1000, 2300, 3700, 4100, 5900, 6700, 7300, 8900]


def ratio(*places):
    return sum(COUNTERS[place] for place in places) / CYCLES


def bandwidth(place, bits):
    return COUNTERS[place] * bits * 1800e6 / CYCLES / 2**33


def both_ways(title, first, read_bits, write_bits=None):
    return {
        title.format("read") + "(GB/s)": bandwidth(first, read_bits),
        title.format("write") + "(GB/s)": bandwidth(first + 1, write_bits or read_bits),
    }


HITS = [f"{use}_cache_{outcome}" for use in ("write", "r0_read", "r1_read") for outcome in ("hit", "miss_allocate")]
# The events, the cube side's columns and the vector side's.
GROUPS = {
    "ArithmeticUtilization": (
        "0x49,0x4a,0x4b,0x4c,0x4d,0x4e,0x4f",
        {"mac_fp16_ratio": ratio(0), "mac_int8_ratio": ratio(1), "cube_fops": 8192 * 1000 + 16384 * 2300},
        {
            "vec_fp32_ratio": ratio(2),
            "vec_fp16_ratio": ratio(3, 4),
            "vec_int32_ratio": ratio(5),
            "vec_misc_ratio": ratio(6),
            "vector_fops": 128 * 4100 + 64 * (5900 + 3700 + 6700) + 32 * 7300,
        },
    ),
    "ResourceConflictRatio": (
        "0x64,0x65,0x66",
        {},
        {"vec_bankgroup_cflt_ratio": ratio(0), "vec_bank_cflt_ratio": ratio(1), "vec_resc_cflt_ratio": ratio(2)},
    ),
    "L2Cache": ("0x500,0x502,0x504,0x506,0x508,0x50a", *[dict(zip(HITS, COUNTERS, strict=False))] * 2),
    "Memory": (
        "0x15,0x16,0x31,0x32,0xf,0x10,0x12,0x13",
        both_ways("l1_{}_bw", 2, 4096, 2048) | both_ways("main_mem_{}_bw", 6, 64),
        both_ways("ub_{}_bw", 0, 1024) | both_ways("main_mem_{}_bw", 6, 64),
    ),
    "MemoryL0": (
        "0x1b,0x1c,0x21,0x22,0x27,0x29,0x28,0x2a",
        both_ways("l0a_{}_bw", 0, 4096) | both_ways("l0b_{}_bw", 2, 2048) | both_ways("l0c_{}_bw_cube", 6, 2048),
        both_ways("l0c_{}_bw", 4, 2048),
    ),
    "MemoryUB": (
        "0x3d,0x3e,0x43,0x44,0x37,0x38",
        both_ways("ub_{}_bw_scalar", 4, 128),
        both_ways("ub_{}_bw_vector", 2, 256) | both_ways("ub_{}_bw_scalar", 4, 128),
    ),
}


def use_group(builder, group):
    for side in ("ai_core", "aiv"):
        builder.sample.update({f"{side}_metrics": group, f"{side}_profiling_events": GROUPS[group][0]})


@pytest.mark.parametrize("group", GROUPS)
def test_pmu_group(group, tmp_path):
    builder = CaptureBuilder()
    use_group(builder, group)
    for task, engine in enumerate(("AI_CORE", "AI_VECTOR_CORE")):
        builder.launch("op", "Op", engine, 100 + 10 * task, task)
        builder.ran(200 + 20 * task, 215 + 20 * task, task)
        builder.counted(215 + 20 * task, task, CYCLES, COUNTERS, vector=bool(task))
    us = CYCLES / 1800 / 20
    cube = {"aicore_time(us)": us, "aic_total_cycles": CYCLES} | {f"aic_{k}": v for k, v in GROUPS[group][1].items()}
    vector = {"aiv_time(us)": us, "aiv_total_cycles": CYCLES} | {f"aiv_{k}": v for k, v in GROUPS[group][2].items()}
    rows = rows_of(exported(builder, tmp_path / "PROF_1"), "op_summary")
    header = list(rows[0])
    assert header[header.index("Context ID") + 1 :] == [*cube, *vector]
    for row, own, other in zip(rows, (cube, vector), (vector, cube), strict=True):
        assert {title: float(row[title]) for title in own} == pytest.approx(own, abs=0.00051, rel=0)
        assert {Decimal(row[title]) for title in other} == {0}


def test_devices_with_different_pmu_groups(tmp_path):
    builder = CaptureBuilder(devices=(0, 1, 2))
    for device in builder.devices:
        builder.launch("op", "Op", "AI_CORE", 100 + 10 * device, 0, device=device)
        builder.ran(200, 215, 0, device=device)
        if device < 2:
            builder.counted(215, 0, CYCLES, COUNTERS, vector=False, device=device)
    capture = builder.write(tmp_path / "PROF_1")
    use_group(builder, "L2Cache")
    (capture / "device_1/sample.json").write_text(json.dumps(builder.sample))
    run("prof", "export", capture)
    rows = rows_of(capture / export.TEXT_FOLDER, "op_summary")
    assert [(row["Device_id"], row["aic_scalar_ratio"], row["aic_write_cache_hit"]) for row in rows] == [
        ("0", "0.01", "N/A"),
        ("1", "N/A", "1000"),
        ("2", "N/A", "N/A"),
    ]


def test_text_comes_with_a_database_of_the_same_stamp(tmp_path):
    folder = exported(training(2), tmp_path / "PROF_1")
    ((timeline,), (stored,)) = folder.glob("msprof_2*.json"), folder.parent.glob("*.db")
    assert stored.stem == timeline.stem and stored.read_bytes().startswith(b"SQLite format 3")
    folder = exported(training(2), tmp_path / "PROF_2", "--model-id=1", "--iteration-id=2")
    assert not list(folder.parent.glob("*.db"))


@pytest.fixture
def profile(tmp_path):
    return Profile(Capture(training(2).write(tmp_path / "PROF_1")))


def test_a_failed_database_leaves_no_text(profile, tmp_path, monkeypatch):
    def fail(path, profile, stop):
        path.touch()
        raise OSError("disk is full")

    monkeypatch.setattr(database, "write_database", fail)
    done = run("prof", "export", profile.capture.path, "--into", tmp_path / "out")
    assert done.status == 2 and "cannot write it (disk is full)" in done.err
    assert not (tmp_path / "out").exists()


def test_ctrl_c_stops_the_database_and_leaves_nothing(profile, tmp_path, monkeypatch):
    began, was_stopped = threading.Event(), []

    def endless(path, profile, stop):
        path.touch()
        began.set()
        was_stopped.append(stop.wait(30))

    def interrupt(*arguments, **options):
        began.wait(30)
        raise KeyboardInterrupt

    monkeypatch.setattr(database, "write_database", endless)
    monkeypatch.setattr(export, "write_timelines", interrupt)
    assert run("prof", "export", profile.capture.path, "--into", tmp_path / "out").status == 130
    assert was_stopped == [True] and not (tmp_path / "out").exists()
