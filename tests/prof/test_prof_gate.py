"""`prof diff` on whole runs, and what its gate lets through."""

import numpy as np
import pytest

from helpers import SHARED, needs_shared, run, shared_cases

CASES = SHARED / "data/profiles"
GATE = "--fail-above=5%"


def write(path, steps, *, gap=2, pause=0, numbered=True, seed=0):
    """A step is a list of (name, us), and a name's letters are its type. Times scatter by 1%."""
    rng, now, lines = (
        np.random.default_rng(seed),
        1e6,
        ["Step Id,Name,Type,Accelerator Core,Start Time(us),Duration(us)"],
    )
    for number, step in enumerate(steps, 1):
        for name, us in step:
            took = round(us * rng.normal(1, 0.01), 3)
            lines.append(f"{number},{name},{name.rstrip('0123456789')},AI_CORE,{now:.3f},{took}")
            now += took + gap
        now += pause
    path.mkdir(parents=True, exist_ok=True)
    (path / "kernel_details.csv").write_text("".join(f"{x if numbered else x.split(',', 1)[1]}\n" for x in lines))
    return path


@pytest.fixture
def diff(tmp_path):
    def compare(before, after, *flags, numbered=True, gap=2, **changed):
        old = write(tmp_path / "before", before, numbered=numbered, gap=gap)
        new = write(tmp_path / "after", after, numbered=numbered, seed=1, gap=changed.pop("new_gap", gap), **changed)
        return run("prof", "diff", old, new, GATE, *flags)

    return compare


def findings(done):
    return {one["name"] or one["subject"]: one["doubt"] for one in done.json["findings"]}


def shared(case, *flags, sides=("before", "after")):
    return run("prof", "diff", *(CASES / case / side for side in sides), *flags)


@needs_shared
def test_the_shared_case_of_a_slow_host():
    found = shared("host-gaps", "-f", "json").json["run"]
    keys = ("step_us", "computing_us", "communication_us", "idle_us", "launches")
    assert [round(found["before"][key]) for key in keys] == [60, 500, 0, 98, 50]
    assert [round(found["after"][key]) for key in keys] == [500, 500, 0, 4410, 50]
    assert shared("host-gaps").out.startswith("A step went from 59.98 us to 500 us (8.3x).")
    assert shared("host-gaps", GATE).status == 1


@needs_shared
def test_the_shared_case_of_more_launches():
    done = shared("more-launches", GATE)
    rows = [line.split() for line in done.out.splitlines()]
    assert done.status == 1 and "faster" not in done.out
    assert ["computing", "120", "us", "799.9", "us", "6.7x"] in rows and ["launches", "20", "200", "10.0x"] in rows
    swapped = shared("more-launches", GATE, sides=("after", "before"))
    assert swapped.status == 0 and swapped.out.startswith("PASSED")


@needs_shared
def test_the_shared_cases_of_two_humps_and_a_failed_run():
    done = shared("two-humps", GATE, "-f", "json")
    assert (done.status, done.json["verdict"], done.json["operators"][0]["verdict"]) == (1, "REGRESSION", "slower")
    failed = shared("failed-run", GATE)
    assert failed.status == 2 and "failed" in failed.err and not failed.out


@pytest.mark.parametrize("capture", shared_cases("prof/*/raw") + shared_cases("opprof/*/OPPROF_*"))
def test_a_real_capture_passes_against_itself(capture):
    assert run("prof", "diff", capture, capture, "--fail-above=0").status == 0


@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize("steps", [1, 3, 20])
def test_another_run_of_the_same_code_passes(diff, steps, numbered):
    step = [("warm", 60), ("warm", 140)] * 10 + [(f"Conv{number}", 5 + 9 * number) for number in range(12)]
    model = [[("warm", 5000), *step], *[step] * (steps - 1)]
    assert diff(model, model, numbered=numbered).status == 0


@pytest.mark.parametrize("order", [[1, 1, 100] * 20, [1] * 40 + [100] * 20, [1] * 9 + [100]])
def test_a_slow_minority_fails(diff, order):
    done = diff([[("a", 10)] * len(order)], [[("a", 10 * factor) for factor in order]], "--name=a", "-f", "json")
    assert done.status == 1
    assert done.json["operators"][0]["mean_change"] == pytest.approx(np.mean(order) - 1, rel=0.02)
    assert done.json["verdict"] == ("REGRESSION" if len(order) > 10 else "CANNOT TELL")


def test_a_stall_in_the_first_run_hides_nothing(diff):
    stalled = [[("a", 10_000)], *[[("a", 10)]] * 39]
    assert findings(diff(stalled, [[("a", 15)]] * 40, "-f", "json"))["a"] is None
    assert "step" in findings(diff(stalled, [[("a", 10)]] * 40, "-f", "json", new_gap=20))


@pytest.mark.parametrize(("us", "status"), [(50, 1), (1, 0)])
def test_a_new_operator_counts_by_its_cost_even_if_it_fills_idle_time(diff, us, status):
    done = diff([[("a", 100)]] * 20, [[("a", 100), ("b", us)]] * 20, "-f", "json", gap=100, new_gap=(100 - us) / 2)
    assert done.status == status
    assert findings(done) == ({"all_operators": None} if status else {})
    [new] = [row for row in done.json["operators"] if row["verdict"] == "new"]
    assert new["effect_us"] == pytest.approx(20 * us, rel=0.01)


@pytest.mark.parametrize(("numbered", "subject"), [(True, "step"), (False, "span")])
@pytest.mark.parametrize("host", [{"new_gap": 16}, {"pause": 100}])
def test_a_slower_host_fails_unless_operators_are_chosen(diff, host, numbered, subject):
    model = [[("a", 10)] * 10] * 20
    assert findings(diff(model, model, "-f", "json", numbered=numbered, **host)) == {subject: None}
    assert diff(model, model, "--name=*", numbered=numbered, **host).status == 0


def test_a_huge_rise_of_a_tiny_operator_on_four_launches_fails(diff):
    before, after = ([[("big", 1e6), ("tiny", us)]] * 4 for us in (2, 199.1))
    done = diff(before, after, "-f", "json")
    assert (done.status, findings(done)) == (1, {"tiny": "noise"})
    assert "would settle it" in done.err
    needed = done.json["findings"][0]["needed"]
    assert diff(before[:1] * needed, after[:1] * needed).out.startswith("REGRESSION: tiny (")


def test_scattered_launches_are_no_pass_and_the_number_given_settles_it(diff):
    def scattered(count, seed):
        return [[("a", us) for us in np.random.default_rng(seed).uniform(50, 150, count)]]

    done = diff(scattered(10, 1), scattered(10, 4), "--name=a", "-f", "json")
    assert (done.status, done.json["verdict"]) == (1, "CANNOT TELL")
    needed = max(one["needed"] for one in done.json["findings"])
    assert diff(scattered(needed, 1), scattered(needed, 4), "--name=a").status == 0


def test_one_launch_of_a_capture_shows_nothing(diff):
    assert diff([[("a", 10)]], [[("a", 10)]]).out.startswith("CANNOT TELL")


@pytest.mark.parametrize("skip", [0, 2])
def test_more_steps_are_compared_step_for_step(diff, skip):
    step = [("a", 10), ("b", 30)]
    done = diff([step] * 10, [step] * 40, f"--skip={skip}")
    assert done.status == 0 and "different amounts of work" in done.out and "2 within noise" in done.out
    assert ["launches", "a", "step", "2", "2", "+0.0%"] in [line.split() for line in done.out.splitlines()]


@pytest.mark.parametrize(
    ("count", "us", "verdict"),
    [(200, 4, "CANNOT TELL"), (5, 20, "CANNOT TELL"), (200, 20, "REGRESSION"), (10, 10, "PASSED")],
)
def test_without_steps_a_verdict_must_hold_for_any_amount_of_work(diff, count, us, verdict):
    done = diff([[("a", 10)] * 20], [[("a", us)] * count], numbered=False)
    assert done.out.startswith(verdict) and "may hold different amounts of work" in done.out


def test_skip_leaves_the_warm_up_out_of_the_whole_run(diff):
    before, after = ([[("a", us)], *[[("a", 10)]] * 20] for us in (100, 900))
    for numbered in (True, False):
        assert diff(before, after, numbered=numbered).status == 1
        done = diff(before, after, "--skip=1", "-f", "json", numbered=numbered)
        assert done.status == 0 and done.json["run"]["after"]["span_us"] == pytest.approx(20 * 12 - 2, rel=0.01)


def layers(first=0, factor=1):
    return [(f"Conv{first + number}", (10 + number) * factor) for number in range(30)]


def test_numbered_names_are_shown_by_type_with_what_came_and_went(diff):
    done = diff([[*layers(), ("old", 50)]], [[*layers(factor=1.5), ("fresh", 100)]])
    rows = [line.split() for line in done.out.splitlines()[-3:]]
    assert [(row[0], row[-1]) for row in rows] == [("Conv", "slower"), ("fresh", "new"), ("old", "gone")]
    assert float(rows[0][-3]) == pytest.approx(sum(range(10, 40)) / 2, rel=0.03)


def test_new_numbers_are_no_change_but_one_slow_layer_is(diff):
    assert diff([layers(first=5)] * 20, [layers()] * 20).status == 0
    slower = [("Conv0", 15), *layers()[1:]]
    assert findings(diff([layers()] * 20, [slower] * 20, "-f", "json")) == {"Conv0": None}


def test_few_steps_line_up_with_more(diff):
    assert diff([layers()] * 2, [layers()] * 3).status == 0
    assert findings(diff([layers()] * 2, [layers()] * 3, "-f", "json", new_gap=8)) == {"step": None}


def test_ranks_are_averaged(tmp_path):
    for side, ranks in (("before", 2), ("after", 4)):
        for rank in range(ranks):
            write(tmp_path / side / f"r{rank}_ascend_pt/ASCEND_PROFILER_OUTPUT", [[("a", 10)] * 5] * 10, seed=rank)
    done = run("prof", "diff", tmp_path / "before", tmp_path / "after", GATE, "-f", "json")
    after = done.json["run"]["after"]
    assert (done.status, after["devices"], after["launches"], round(after["step_us"])) == (0, 4, 50, 60)
    assert done.json["run"]["work_may_differ"]


@pytest.mark.parametrize("row", ["", "mul,vector,NA,7,\n", "mul,vector,0,7,\n"])
def test_a_kernel_that_msprof_op_did_not_measure_is_no_pass(tmp_path, row):
    for side, rows in (("before", "mul,vector,9,7,\n"), ("after", row)):
        for number, line in enumerate(filter(None, ["add,vector,9,7,\n", rows])):
            (folder := tmp_path / side / f"OPPROF_{number}").mkdir(parents=True)
            (folder / "OpBasicInfo.csv").write_text(f"Op Name,Op Type,Task Duration(us),Pid,\n{line}")
    done = run("prof", "diff", tmp_path / "before", tmp_path / "after", GATE)
    assert done.status in (1, 3) and done.out.startswith("CANNOT TELL: the second side has no launch of mul.")
