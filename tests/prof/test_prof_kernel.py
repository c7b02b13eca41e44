"""The rules of `prof kernel`, each on both sides of its threshold, and how it shows them."""

import pytest

from helpers import SAMPLES, on_terminal, run
from opprofbuild import Core, Executed, Kernel, Simulation, block, write


def vectors(*times, pipes=None, conflicts=None):
    return [Core(index, "vector0", time, pipes or {}, conflicts or {}) for index, time in enumerate(times)]


def judged(folder, built):
    done = run("prof", "kernel", write(folder, built if isinstance(built, dict) else built.files()), "-f", "json")
    assert (done.status, done.err) == (0, "")
    (launch,) = done.json
    return launch


def about(launch, topic):
    return [finding for finding in launch["findings"] if finding["topic"] == topic]


def levels(launch, topic):
    return [finding["level"] for finding in about(launch, topic)]


@pytest.mark.parametrize(("fastest", "level"), [(90.1, "fine"), (90, "notable"), (70, "notable"), (69.9, "severe")])
def test_balance(tmp_path, fastest, level):
    launch = judged(tmp_path, Kernel("k", 102, vectors(100, fastest, 95)))
    assert launch["spread"] == {"cube": None, "vector": pytest.approx(1 - fastest / 100)}
    assert levels(launch, "balance") == [level]


@pytest.mark.parametrize(("slowest", "level"), [(1.9, "fine"), (2.1, "severe")])
def test_a_gap_under_a_microsecond_is_no_alarm(tmp_path, slowest, level):
    launch = judged(tmp_path, Kernel("k", 4, vectors(1, slowest)))
    assert launch["spread"]["vector"] == pytest.approx(1 - 1 / slowest)
    assert levels(launch, "balance") == [level]


def test_an_idle_side_is_neither_uneven_nor_a_bound(tmp_path):
    cubes = [Core(0, "cube0", 1, {"scalar": 0.99}), Core(1, "cube0", 5, {"scalar": 0.99})]
    launch = judged(tmp_path, Kernel("k", 102, cubes + vectors(100, 100, pipes={"vec": 0.5})))
    assert launch["spread"] == {"cube": pytest.approx(0.8), "vector": 0}
    assert levels(launch, "balance") == ["fine", "fine"]
    assert (launch["bound"], launch["busiest_pipe"]) == (None, "aiv_vec")


@pytest.mark.parametrize(("share", "bound", "shown"), [(0.799, None, "79%"), (0.8, "aiv_mte2", "80%")])
def test_bound(tmp_path, share, bound, shown):
    launch = judged(tmp_path, Kernel("k", 52, vectors(50, 50, pipes={"mte2": share, "vec": 0.3})))
    assert (launch["bound"], launch["busiest_pipe"]) == (bound, "aiv_mte2")
    assert f"{shown} of the time" in about(launch, "bound")[0]["text"]


@pytest.mark.parametrize(("time", "bound"), [(69, None), (71, "aiv_vec")])
def test_only_a_long_running_core_can_bound(tmp_path, time, bound):
    cores = [Core(0, "vector0", 100, {"vec": 0.4}), Core(1, "vector0", time, {"vec": 0.9})]
    assert judged(tmp_path, Kernel("k", 102, cores))["bound"] == bound


def test_idle_cores_do_not_hide_a_busy_one(tmp_path):
    cores = [*vectors(1, 1, 1), Core(3, "vector0", 100, {"mte3": 0.9})]
    assert judged(tmp_path, Kernel("k", 102, cores))["bound"] == "aiv_mte3"


def test_impossible_counters_are_no_bound(tmp_path):
    launch = judged(tmp_path, Kernel("k", 12, vectors(10, pipes={"vec": 40})))
    assert launch["bound"] is None and "impossible" in about(launch, "bound")[0]["text"]


@pytest.mark.parametrize("chip", ["910B", "950"])
@pytest.mark.parametrize("with_pipes", [True, False])
def test_a_mixed_kernel_is_judged_by_its_cores_own_time(tmp_path, chip, with_pipes):
    conflicts = {"ldu" if chip == "950" else "bank": 0.2}
    cores = [Core(0, "cube0", 10, {"cube": 0.9}), Core(0, "vector0", 10, {"vec": 0.5}, conflicts)]
    files = Kernel("k", 20.9, cores, chip=chip).files()
    if not with_pipes:
        del files["PipeUtilization.csv"]
    launch = judged(tmp_path, files)
    assert launch["bound"] == ("aic_mac" if with_pipes else None)
    assert launch["conflict_share"] == pytest.approx(0.2)


def test_310p(tmp_path):
    cores = vectors(10, 20, pipes={"vec": 0.85}, conflicts={"bank": 0.1})
    launch = judged(tmp_path, Kernel("k", 22, cores, chip="310P"))
    assert (launch["op_type"], launch["bound"]) == ("AiCore", "aic_vec")
    assert launch["spread"] == {"cube": 0.5, "vector": None}
    assert launch["conflict_share"] == pytest.approx(0.1)


@pytest.mark.parametrize(("core", "level", "overhead"), [(76, "fine", 24), (75, "notable", 25), (101, "unknown", None)])
def test_overhead(tmp_path, core, level, overhead):
    launch = judged(tmp_path, Kernel("k", 100, vectors(core)))
    assert (levels(launch, "overhead"), launch["overhead_us"]) == ([level], overhead)


@pytest.mark.parametrize(("share", "level"), [(0.049, "fine"), (0.05, "notable"), (0.15, "notable"), (0.151, "severe")])
def test_conflicts(tmp_path, share, level):
    launch = judged(tmp_path, Kernel("k", 12, vectors(10, conflicts={"bankgroup": share})))
    assert levels(launch, "conflicts") == [level] and "block stride" in about(launch, "conflicts")[0]["text"]


@pytest.mark.parametrize(("clock", "found"), [(1711, []), (1710, ["notable"]), (None, [])])
def test_slow_clock(tmp_path, clock, found):
    assert levels(judged(tmp_path, Kernel("k", 12, vectors(10), clock=clock)), "clock") == found


@pytest.mark.parametrize(
    ("usage", "words"), [(69, "bandwidth."), (70, "bandwidth."), (84, "bandwidth."), (85, "less data.")]
)
def test_whether_a_copy_bound_is_real(tmp_path, usage, words):
    memory = f"block_id,sub_block_id,aiv_time(us),GM_to_UB_bw_usage_rate(%),\n0,vector0,10,{usage},\n".encode()
    launch = judged(tmp_path, Kernel("k", 12, vectors(10, pipes={"mte2": 0.9})).files() | {"Memory.csv": memory})
    assert about(launch, "bound")[1]["text"].endswith(words)


def test_missing_files_are_named(tmp_path):
    launch = judged(tmp_path, {"OpBasicInfo.csv": Kernel("k", 12, vectors(10)).files()["OpBasicInfo.csv"]})
    assert {finding["level"] for finding in launch["findings"] if finding["topic"] != "cores"} == {"unknown"}
    assert "add PipeUtilization to --aic-metrics" in about(launch, "bound")[0]["text"]
    assert "ResourceConflictRatio.csv" in about(launch, "conflicts")[0]["text"]
    assert (launch["duration_us"], launch["cores"], launch["spread"]) == (12, [], {"cube": None, "vector": None})


def test_missing_blocks_are_never_called_even(tmp_path):
    files = Kernel("k", 12, vectors(10, 10)).files()
    files["OpBasicInfo.csv"] = Kernel("k", 12, vectors(10, 10, 10)).files()["OpBasicInfo.csv"]
    assert [finding["text"] for finding in about(judged(tmp_path, files), "balance")] == [
        "Cannot tell: the files hold 2 of 3 blocks."
    ]


def test_the_profilers_words_are_quoted_as_text(tmp_path):
    data = block(1, "source") + block(77, {}) + block(13, {"advice": "memory bound"})
    data += block(12, {"advice": "\t1) [red]core1\x1b[2J is slow\n"})
    write(tmp_path, Kernel("[b]k\x1b[0m", 12, vectors(10)).files() | {"visualize_data.bin": data})
    out = run("prof", "kernel", tmp_path).out
    assert '"memory bound"' in out and '"[red]core1\\x1b[2J is slow"' in out
    assert "[b]k\\x1b[0m takes 12 us" in out and "\x1b" not in out


def test_simulated_pipes_are_unions_without_waiting(tmp_path):
    runs = [
        Executed("MOV", 16, "MTE2", 5, 6),
        Executed("MOV", 16, "MTE2", 8, 6),
        Executed("WAIT_FLAG", 32, "VECTOR", 5, 9),
        Executed("VADD", 48, "VECTOR", 14, 1),
    ]
    launch = judged(tmp_path, Simulation({"core0.veccore0": runs}))
    assert (launch["duration_us"], launch["bound"]) == (10, "aiv_mte2")
    assert launch["cores"][0]["pipes"] == {"aiv_vec": pytest.approx(0.1), "aiv_mte2": pytest.approx(0.9)}
    assert [(cost["name"], cost["cycles"]) for cost in launch["work"]] == [("MOV", 12 * 1800), ("VADD", 1800)]
    assert [cost["name"] for cost in launch["waiting"]] == ["WAIT_FLAG"]


def test_the_users_lines_come_before_the_toolkits():
    (launch,) = run("prof", "kernel", SAMPLES / "opprof/simulated", "-f", "json", "--top", 1).json
    # On two cores, four tiles wait for 1.1 us and add for 0.3 us.
    assert launch["own_lines"] == [
        {"line": "/src/add_custom.cpp:31", "cores": 2, "calls": 16, "cycles": 20160, "time_us": 5.6}
    ]
    assert launch["toolkit_lines"][0]["line"].endswith("data_copy_impl.h:52")
    out = run("prof", "kernel", SAMPLES / "opprof/simulated").out
    assert out.index("add_custom.cpp:31") < out.index("data_copy_impl.h:52") and "-g" not in out


def test_many_launches_get_an_overview(tmp_path):
    for name, base in (("Add", 10), ("Mul", 50)):
        for index in range(20):
            write(tmp_path / name / str(index), Kernel(name, base + index, vectors(9)).files(f"_2026{index}"))
    out = run("prof", "kernel", tmp_path).out
    rows = [line.split() for line in out.splitlines() if line.endswith("none")]
    assert [row[:4] for row in rows] == [["Mul", "1", "20", "59"], ["Add", "1", "20", "19"]]
    assert len(out.splitlines()) < 35
    chosen = run("prof", "kernel", tmp_path, "--name", "A*", "-f", "json").json
    assert [launch["duration_us"] for launch in chosen] == list(range(10, 30))
    done = run("prof", "kernel", tmp_path, "--name", "Sub")
    assert done.status == 2 and "there are Add, Mul" in done.err


@pytest.mark.long_after(1)
@pytest.mark.parametrize(("blocks", "locale"), [(2, "C.UTF-8"), (24, "C"), (100, "C.UTF-8")])
def test_the_picture_fits_80_columns(tmp_path, blocks, locale):
    units = ("cube0", "vector0", "vector1")
    cores = [Core(index, unit, 100.5 + index, {"mte2": 0.55}) for index in range(blocks) for unit in units]
    write(tmp_path, Kernel("k", 300, cores).files())
    shown = on_terminal("prof", "kernel", tmp_path, columns=80, NO_COLOR="1", LC_ALL=locale)
    lines = [line for line in shown.splitlines() if str(tmp_path) not in line]
    assert max(map(len, lines)) <= 80 and "55%" in shown
    if locale == "C":
        assert shown.isascii() and shown.count("5 " * 24) == 3
