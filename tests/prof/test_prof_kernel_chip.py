"""`prof kernel` judges against the chip, and gives only the advice that the figures support."""

import csv

import pytest

from helpers import SHARED, needs_shared, run
from opprofbuild import Core, Kernel, write

CASES = SHARED / "data/profiles"


def vectors(count, time, pipes=None, conflicts=None):
    return [Core(block, "vector0", time, pipes or {"vec": 0.9}, conflicts or {}) for block in range(count)]


def judged(path):
    done = run("prof", "kernel", path, "-f", "json")
    assert (done.status, done.err) == (0, "")
    return done.json[0]


def built(folder, duration, cores, chip=None, kib=None, layout="910B"):
    """`kib` is what each core reads, writes, and reads in one copy."""
    files = Kernel("k", duration, cores, chip=layout).files()
    if chip:
        files["dump/op_basic_info.txt"] = f"Run Soc Version=Ascend{chip}\n".encode()
    if kib:
        header = "block_id,sub_block_id,aiv_time(us),GM_to_UB_datas(KB),UB_to_GM_datas(KB),aiv_mte2_instructions,"
        rows = (f"{core.block},vector0,{core.time},{kib[0]},{kib[1]},{kib[0] // kib[2]},16,\n" for core in cores)
        files["Memory.csv"] = f"{header}GM_to_UB_bw_usage_rate(%),\n{''.join(rows)}".encode()
    return judged(write(folder, files))


def said(launch, topic):
    return " ".join(finding["text"] for finding in launch["findings"] if finding["topic"] == topic)


def levels(launch, topic):
    return [finding["level"] for finding in launch["findings"] if finding["topic"] == topic]


@pytest.mark.parametrize(
    ("blocks", "time", "chip", "found"),
    [
        (10, 50, None, ["severe"]),
        (20, 50, None, ["notable"]),
        (21, 50, None, []),
        (24, 50, "910B2", ["notable"]),
        (1, 9, None, ["fine"]),
        (1, 50, "999", []),
    ],
)
def test_few_cores(tmp_path, blocks, time, chip, found):
    launch = built(tmp_path, time + 2, vectors(blocks, time), chip)
    assert levels(launch, "cores") == found
    assert ("more blocks" in said(launch, "cores")) == (found not in ([], ["fine"]))


@pytest.mark.parametrize(
    ("blocks", "time", "task", "chip", "waves", "level"),
    [
        (44, 100, 202, None, 2, "notable"),
        (44, 100, 102, None, 1, None),
        (48, 3, 7, None, 1, None),  # a launch explains the rest as well as a second wave does
        (48, 3, 7, "910B3", 2, "notable"),
        (52, 3, 8, None, 2, "notable"),
        (80, 100, 202, None, 2, "fine"),
        (96, 100, 202, None, 2, "fine"),
        (96, 100, 302, None, 3, "fine"),
        (56, 100, 102, "950PR", 1, None),
    ],
)
def test_waves_are_no_launch_cost(tmp_path, blocks, time, task, chip, waves, level):
    launch = built(tmp_path, task, vectors(blocks, time), chip)
    assert (launch["waves"], launch["overhead_us"]) == (waves, task - waves * time)
    assert levels(launch, "cores") == ([level] if level else [])
    assert ("a multiple" in said(launch, "cores")) == (level == "notable")


def test_waves_on_other_kinds_of_core(tmp_path):
    mixed = [Core(block, unit, 50) for block in range(25) for unit in ("cube0", "vector0", "vector1")]
    assert "2 waves on 20 or 24 cube cores" in said(built(tmp_path / "mix", 103, mixed), "cores")
    assert "2 waves on 8 cores" in said(built(tmp_path / "310", 103, vectors(9, 50), layout="310P"), "cores")
    assert built(tmp_path / "950", 52, vectors(56, 50), layout="950")["overhead_us"] == 2


def test_waves_that_do_not_fit_the_task_are_not_claimed(tmp_path):
    launch = built(tmp_path, 102, vectors(52, 100), "910B3")
    assert (launch["waves"], launch["overhead_us"], said(launch, "cores")) == (None, None, "")


def test_a_long_rest_is_not_called_the_launch(tmp_path):
    assert "50 us unexplained" in said(built(tmp_path, 150, vectors(40, 100)), "overhead")


@pytest.mark.parametrize(
    ("kib", "chip", "words"),
    [
        ((3200, 0, 1), None, "share the memory"),
        ((1600, 1600, 1), None, "share the memory"),
        ((1600, 0, 1), "910B4", "share the memory"),
        ((1600, 0, 1), None, "try copies of"),
        ((1600, 0, 16), None, "large enough"),
    ],
)
def test_what_all_cores_copy_together(tmp_path, kib, chip, words):
    launch = built(tmp_path, 102, vectors(40, 100, {"mte2": 0.9}), chip, kib)
    rates = [launch["read_bytes_per_s"], launch["written_bytes_per_s"]]
    assert rates == pytest.approx([40 * size * 1024 / 100e-6 for size in kib[:2]])
    assert [one for one in ("share the memory", "try copies of", "large enough") if one in said(launch, "bound")] == [
        words
    ]


def test_neither_more_cores_nor_overlap_help_a_full_memory(tmp_path):
    launch = built(tmp_path, 102, vectors(20, 100, {"mte2": 0.6, "vec": 0.4}), kib=(6400, 0, 64))
    assert levels(launch, "cores") == ["fine"]
    assert "share the memory" in said(launch, "bound") and "overlap" not in said(launch, "bound")


@pytest.mark.parametrize(
    ("time", "pipes", "words"),
    [
        (100, {"mte2": 0.5, "vec": 0.4}, "try to overlap"),
        (1, {"mte2": 0.5, "vec": 0.4}, "would save little"),
        (100, {"mte2": 0.7, "vec": 0.05}, "would save little"),
        (100, {"mte2": 0.1, "vec": 0.1}, "works for at least 80% of the time"),
    ],
)
def test_overlap_is_advised_only_if_it_can_help(tmp_path, time, pipes, words):
    assert words in said(built(tmp_path, time + 2, vectors(40, time, pipes)), "bound")


def test_one_short_block_among_many_is_no_alarm(tmp_path):
    launch = built(tmp_path, 102, [*vectors(39, 100), Core(39, "vector0", 20)])
    assert levels(launch, "balance") == ["fine"] and "save only 2%" in said(launch, "balance")


def test_conflicts_behind_a_copy_bound_come_second(tmp_path):
    text = said(built(tmp_path, 102, vectors(40, 100, {"mte2": 0.95, "vec": 0.4}, {"bank": 0.2})), "conflicts")
    assert "shorten those first" in text and "addresses" not in text


def test_a_line_without_a_time_is_ranked_by_its_cycles(tmp_path):
    rows = b"code,call_count,cycles,running_time(us)\nk.cpp:1,9,9000,0.1\nk.cpp:2,1,1800,0\nk.cpp:3,1,3600,2\n"
    launch = judged(write(tmp_path, {"core0.veccore0/core0.veccore0_code_exe.csv": rows}))
    assert [(one["line"][-1], one["time_us"]) for one in launch["own_lines"]] == [("3", 2), ("2", None), ("1", 0.1)]


def test_the_table_of_many_launches_marks_few_cores_and_waves(tmp_path):
    for name, blocks, task in [("Few", 2, 52), ("Late", 52, 102)]:
        for index in range(2):
            write(tmp_path / name / str(index), Kernel(name, task, vectors(blocks, 50)).files())
    rows = [line for line in run("prof", "kernel", tmp_path).out.splitlines() if line.endswith("aiv_vec")]
    assert " 2 waves " in rows[0] and " few " in rows[1]


@needs_shared
def test_the_shared_cases():
    first = judged(CASES / "one-block")["findings"][0]
    assert first["text"].startswith("It runs on only 1 vector core, and the chip has at least 40.")
    launch = judged(CASES / "second-wave")
    assert "2 waves on 40 or 48" in said(launch, "cores") and 2 <= launch["overhead_us"] < 3
    text = said(judged(CASES / "full-memory"), "bound")
    assert "together read 1.5 TB/s. They share the memory" in text and "small" not in text
    launch = judged(CASES / "sim-lines")
    assert [(one["line"], one["time_us"]) for one in launch["own_lines"][1:]] == [("k.cpp:7", 1.5), ("k.cpp:3", 0.15)]
    assert launch["least_duration_us"] == 2 and "0.15 us   5,000" in run("prof", "kernel", CASES / "sim-lines").out


@needs_shared
def test_a_failed_run_is_no_kernel():
    for case, status in [("failed-run/after", 2), ("failed-run", 3)]:
        done = run("prof", "kernel", CASES / case)
        assert done.status == status and "failed" in done.err and "NA takes" not in done.out


@needs_shared
def test_a_real_kernels_traffic():
    (table,) = (SHARED / "data/opprof/910b-mix-gemv").glob("*/Memory.csv")
    with table.open() as file:
        kib = sum(float(row["read_main_memory_datas(KB)"]) for row in csv.DictReader(file))
    assert judged(table)["read_bytes_per_s"] == pytest.approx(kib * 1024 / 490.17e-6, rel=1e-4)
