"""`prof summary` says only what the data supports."""

import csv
import statistics
from collections import defaultdict

import numpy as np
import pytest

from dumpview.prof.analysis.ranks import compare_ranks
from dumpview.prof.formats import schemas
from helpers import SAMPLES, SHARED, needs_shared, run
from profbuild import CaptureBuilder, Rank, device_stamp, training

CYCLES_A_US = 1800 * 20
PLACE_HOLDER = 3 << 10  # in the head of a task's log


def device_of(capture, *options):
    done = run("prof", "summary", capture, "-f", "json", *options)
    assert done.status == 0
    return done.json[0]["devices"][0]


def text_of(*arguments):
    return run("prof", "summary", *arguments).out


def launches(builder, name, durations, first_task=1, start=1000, shape=None):
    """One after another, 10 us apart. It returns the ends."""
    ends = []
    for task, us in enumerate(durations, first_task):
        builder.launch(name, "Custom", "AI_VECTOR_CORE", 10 * task, task)
        if shape:
            builder.tensors(10 * task, [shape], shape)
        builder.ran(start, start + us, task)
        ends.append(start + us)
        start += us + 10
    return ends


def started(builder, at, task, stream=2, head=0, context=0):
    builder.on_device(
        "stars_soc.data", schemas.TaskLog, head=head, a=stream, b=task, context=context, stamp=device_stamp(at)
    )


def vector_counters(builder, end, task, core_us, mte2):
    cycles = core_us * CYCLES_A_US
    builder.counted(end, task, cycles, [cycles // 10, 0, 0, 0, round(cycles * mte2), 0, 0, 0], vector=True)


@pytest.mark.parametrize(
    ("share", "bound", "cell"), [(0.8, "aiv_mte2", "aiv_mte2 80%"), (0.798, None, "none (aiv_mte2 79%)")]
)
def test_a_bound_needs_80_percent(tmp_path, share, bound, cell):
    builder = CaptureBuilder()
    vector_counters(builder, *launches(builder, "copy", [100]), 1, 99, share)
    (operator,) = device_of(builder.write(tmp_path))["operators"]
    assert (operator["bound"], operator["bound_ratio"]) == (bound, share if bound else None)
    assert (operator["busiest_pipe"], operator["busiest_ratio"]) == ("aiv_mte2", share)
    text = text_of(tmp_path)
    assert cell in text and ("wait for each other" in text) == (bound is None)


@pytest.mark.parametrize(("vector_us", "pipe"), [(2, "aic_mac"), (95, "aiv_scalar")])
def test_a_side_that_hardly_ran_bounds_nothing(tmp_path, vector_us, pipe):
    builder = CaptureBuilder()
    builder.launch("fused", "Fused", "MIX_AIC", 10, task=1, blocks=1, mix=1)
    builder.ran(20, 120, task=1, context=0)
    cube, vector = 99 * 1800, vector_us * 1800
    builder.counted(120, 1, cube, [cube // 2, *[0] * 7], False, mode=4 << 5, sub_type=6)
    builder.counted(120, 1, vector, [0, 0, vector * 9 // 10, *[0] * 5], True, head=41, mode=4 << 5, core=1)
    (operator,) = device_of(builder.write(tmp_path))["operators"]
    assert (operator["busiest_pipe"], operator["bound"]) == (pipe, None if pipe == "aic_mac" else pipe)


@pytest.mark.parametrize(
    ("core_us", "share", "words"), [(115_000_000, 0.9, "115 s of core time in a task of 218 us"), (200, 3, "300%")]
)
def test_impossible_counters_name_no_bound(tmp_path, core_us, share, words):
    builder = CaptureBuilder()
    vector_counters(builder, *launches(builder, "copy", [218]), 1, core_us, share)
    (operator,) = device_of(builder.write(tmp_path))["operators"]
    assert (operator["bound"], operator["busiest_pipe"], operator["impossible_counters"]) == (None, None, 1)
    assert words in text_of(tmp_path)


def test_one_impossible_launch_does_not_move_the_others(tmp_path):
    builder = CaptureBuilder()
    for task, end in enumerate(launches(builder, "copy", [100] * 3), 1):
        vector_counters(builder, end, task, 99, 9 if task == 2 else 0.5)
    (operator,) = device_of(builder.write(tmp_path))["operators"]
    assert (operator["bound"], operator["busiest_ratio"], operator["impossible_counters"]) == (None, 0.5, 1)


def test_a_kernel_that_never_ended_leads(tmp_path):
    builder = CaptureBuilder()
    builder.launch("add", "Add", "AI_CORE", 1, task=1, stream=7)
    builder.ran(590, 600, task=1, stream=7)
    builder.launch("stuck", "Custom", "AI_CORE", 10, task=1)
    started(builder, 100, task=1)
    device = device_of(builder.write(tmp_path))
    assert [(task["name"], task["cause"]) for task in device["unfinished"]] == [("stuck", "never_ended")]
    assert (device["span_us"], device["unfinished_us"], device["idle_us"]) == (500, 490, 0)
    assert text_of(tmp_path).startswith("The kernel stuck started and never ended")


@pytest.mark.parametrize(
    ("at", "capture_end", "cause"), [(2000, 2050, "cut_off"), (2000, 9000, "never_ended"), (900, 9000, "end_lost")]
)
def test_what_else_leaves_a_start_without_an_end(tmp_path, at, capture_end, cause):
    builder = CaptureBuilder()
    launches(builder, "add", [100, 100])
    builder.launch("add", "Custom", "AI_VECTOR_CORE", 50, task=5)
    started(builder, at, task=5)
    device = device_of(builder.write(tmp_path, end=capture_end))
    assert [task["cause"] for task in device["unfinished"]] == [cause]
    assert device["idle_us"] == (10 if cause == "end_lost" else 10 + 790)
    text = text_of(tmp_path)
    assert ("hung" in text, "no hang" in text) == (cause == "never_ended", cause == "end_lost")


def test_a_mixed_kernel_that_never_ended_is_named_once(tmp_path):
    builder = CaptureBuilder()
    builder.launch("fused", "Fused", "MIX_AIC", 10, task=1)
    started(builder, 100, task=1)
    started(builder, 101, task=1, head=34)
    builder.ran(50, 60, task=9)
    assert [task["name"] for task in device_of(builder.write(tmp_path))["unfinished"]] == ["fused"]


def test_a_sub_task_that_ends_does_not_clear_another(tmp_path):
    builder = CaptureBuilder()
    builder.launch("fused", "Fused", "MIX_AIC", 10, task=1)
    started(builder, 100, task=1, head=34)
    builder.ran(110, 120, task=1, context=1)
    assert [task["cause"] for task in device_of(builder.write(tmp_path))["unfinished"]] == ["never_ended"]


def test_the_profilers_tasks_are_outside_the_span(tmp_path):
    builder = CaptureBuilder()
    launches(builder, "add", [20], start=6000)
    builder.queue("TASK_TIMEOUT_SET", 1, task=1, stream=9)
    builder.ran(50, 150, task=1, stream=9)
    for head in (PLACE_HOLDER, PLACE_HOLDER + 1):
        started(builder, 9000, task=2, stream=9, head=head)
    started(builder, 9500, task=3, stream=9, head=PLACE_HOLDER)
    device = device_of(builder.write(tmp_path))
    assert (device["span_us"], device["idle_us"], device["unfinished"]) == (20, 0, [])


def test_totals_beyond_the_span_are_explained(tmp_path):
    builder = CaptureBuilder()
    for stream in (2, 3):
        builder.launch(f"op{stream}", "Add", "AI_CORE", 10 * stream, task=1, stream=stream)
        builder.ran(100, 200, task=1, stream=stream)
    assert "200 us, more than the span of 100 us, because tasks overlap" in text_of(builder.write(tmp_path))
    assert "tasks overlap" not in text_of(SAMPLES / "prof")


@pytest.fixture
def benchmark_capture(tmp_path):
    builder = CaptureBuilder()
    launches(builder, "add", [900, 10, 14, 12, 20, 11], shape=(8,))
    launches(builder, "add", [300, 100], first_task=10, start=3000, shape=(64, 2))
    launches(builder, "init[0]", [50], first_task=20, start=4000)
    return builder.write(tmp_path)


def test_skip_by_shape(benchmark_capture):
    device = device_of(benchmark_capture, "--skip", 1, "--by", "shape")
    keys = ("shapes", "count", "median_us", "min_us", "spread")
    rows = [tuple(operator[key] for key in keys) for operator in device["operators"]]
    assert rows == [("64,2", 1, 100, 100, None), ("8", 5, 12, 10, pytest.approx((14 - 11) / 12))]
    assert (device["launches_skipped"], device["operators_skipped"], device["span_us"]) == (3, 1, 3050)
    assert "left out 2 launches, and with them all of 1 operator" in text_of(benchmark_capture, "--skip", 1)


@pytest.mark.parametrize(("glob", "names"), [("a*", ["add"]), ("init[0]", ["init[0]"]), ("Custom", ["add", "init[0]"])])
def test_name(benchmark_capture, glob, names):
    assert [operator["name"] for operator in device_of(benchmark_capture, "--name", glob)["operators"]] == names


def test_a_name_that_matches_nothing(benchmark_capture):
    assert "these ran: add, init[0]" in run("prof", "summary", benchmark_capture, "--name", "mul").err


def test_by_step(tmp_path, benchmark_capture):
    assert "No steps" in text_of(benchmark_capture, "--by", "step")
    builder, durations = CaptureBuilder(), [100] * 20
    durations[14] = 400
    for us, end in zip(durations, launches(builder, "add", durations), strict=True):
        builder.point(0, end - us - 2)
        builder.point(1, end + 3)
    device = device_of(builder.write(tmp_path / "steps"), "--by", "step", "--top", 2, "--skip", 1)
    keys = ("step", "duration_us", "computing_us", "idle_us", "gap_us", "unusual")
    rows = [tuple(step[key] for key in keys) for step in device["steps"]]
    assert rows == [(2, 105, 100, 5, None, False), (15, 405, 400, 5, 5, True)]
    assert (device["steps_left_out"], device["steps_skipped"], device["models"][0]["median_us"]) == (17, 1, 105)
    assert "3.86x median" in text_of(tmp_path / "steps", "--by", "step")
    assert "left out 20 steps" in text_of(tmp_path / "steps", "--by", "step", "--skip", 99)


def write_ranks(folder, slownesses, ids=None, steps=None):
    for place, slowness in enumerate(slownesses):
        rank = Rank(ids[place] if ids else place, len(slownesses), slowness, max(slownesses))
        training(steps[place] if steps else 4, rank=rank).write(folder / f"PROF_{place}")
    return run("prof", "summary", folder, "-f", "json").json


@pytest.mark.long_after(1)
@pytest.mark.parametrize(
    ("slownesses", "slow"),
    [((1, 1, 1.5, 1), [2]), ((1.3, 1), [0]), ((1, 1.5, 1, 1.5), [1, 3]), ((1, 1.01, 1), [])],
)
def test_the_slow_rank_is_the_one_that_is_waited_for(tmp_path, slownesses, slow):
    found = write_ranks(tmp_path, slownesses)
    assert [one["rank"] for one in found if one["devices"][0]["slow"]] == slow
    waits = [4 * (210 * (max(slownesses) - slowness) + 8) for slowness in slownesses]
    assert [one["devices"][0]["waiting_us"] for one in found] == pytest.approx(waits, abs=0.2)
    text = text_of(tmp_path)
    assert (f"rank {slow[0]}" if slow else "None of the 3") in text.splitlines()[0]
    assert text.count("was idle") == (2 if len(slownesses) == 2 else 1)


@pytest.mark.parametrize(("how", "verdict"), [({"ids": [0, 0]}, "unrelated"), ({"steps": [4, 9]}, "unclear")])
def test_captures_that_do_not_compare_have_no_slow_one(tmp_path, how, verdict):
    found = write_ranks(tmp_path, (1, 2), **how)
    assert [(one["ranks"]["verdict"], one["devices"][0]["slow"]) for one in found] == [(verdict, None)] * 2


def test_by_type_keeps_each_names_warm_up_and_weighs_the_pipes(tmp_path):
    builder = CaptureBuilder()
    for first, (name, us, mte2) in enumerate([("conv1", 100, 0.9), ("conv2", 300, 0.5)]):
        ends = launches(builder, name, [900, us], first_task=1 + 2 * first, start=1000 + 2000 * first)
        vector_counters(builder, ends[1], 2 + 2 * first, us, mte2)
    (row,) = device_of(builder.write(tmp_path), "--by", "type", "--skip", 1)["operators"]
    assert (row["name"], row["count"], row["total_us"], row["skipped"]) == ("Custom", 2, 400, 2)
    assert row["busiest_ratio"] == pytest.approx((100 * 0.9 + 300 * 0.5) / 400)
    assert [one["total_us"] for one in device_of(tmp_path, "--by", "type", "--name", "conv1")["operators"]] == [1000]
    assert ("\ntype " in text_of(tmp_path), "\ntype " in text_of(tmp_path, "--top", 1)) == (False, True)


def test_a_rank_that_its_host_holds_up(tmp_path):
    found = write_ranks(tmp_path, (1, 1, 1))
    for overview in found[:2]:
        overview["devices"][0]["waiting_us"] += 300
    compare_ranks(found)
    assert found[0]["ranks"]["verdict"] == "unclear"
    found[2]["devices"][0]["idle_us"] += 300
    compare_ranks(found)
    assert found[0]["ranks"] == {"verdict": "slow", "reason": "idle", "lead_us": 300}
    assert [overview["devices"][0]["slow"] for overview in found] == [False, False, True]
    found[2]["devices"][0]["start_us"] += 3600e6
    compare_ranks(found)
    assert found[0]["ranks"]["reason"] == "they did not run at the same time"


@needs_shared
@pytest.mark.parametrize(
    "name", ["910b-div-level1", "910b-matmul-small", "910b-matmul-torch", "910b-pypto-mix", "950-scatter"]
)
def test_figures_agree_with_the_vendors_table(name):
    folder, rows = SHARED / "data/prof" / name, defaultdict(list)
    (table,) = folder.glob("expected/mindstudio_profiler_output/op_summary_*.csv")
    with table.open() as file:
        for row in csv.DictReader(file):
            rows[row["Op Name"], row["aiv_total_cycles"] != "N/A"].append(row)
    device = device_of(folder / "raw", "--top", 99)
    assert (len(device["operators"]), device["impossible_counters"], device["unfinished"]) == (len(rows), None, [])
    for operator in device["operators"]:
        own = rows[operator["name"], operator["engine"] != "KERNEL_AICPU"]
        times = [float(row["Task Duration(us)"]) for row in own]
        expected = (len(times), min(times), statistics.median(times))
        assert (operator["count"], operator["min_us"], operator["median_us"]) == pytest.approx(expected, abs=0.002)
        if pipe := operator["busiest_pipe"]:
            share = np.average([float(row[f"{pipe}_ratio"]) for row in own], weights=times)
            assert operator["busiest_ratio"] == pytest.approx(share, abs=0.001)
            assert (operator["bound"] == pipe) == (share >= 0.8)
