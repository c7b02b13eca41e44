import json
import re

import numpy as np
import pytest

from dumpview.prof.analysis.changes.noise import NoiseTest, rise_of
from dumpview.prof.analysis.changes.operators import match
from dumpview.prof.analysis.timings import Timing
from dumpview.prof.runs import OperatorKind
from helpers import SAMPLES, run
from profbuild import benchmark

SPREADS = {
    "skewed": lambda rng, count: 1e4 * (0.96 + 0.04 * rng.lognormal(0, 0.5, count)),
    "bimodal": lambda rng, count: rng.normal(1e4, 100, count) + 3e3 * (rng.random(count) < 0.5),
    "tied": lambda rng, count: rng.normal(1e3, 8, count),
}


def verdicts(spread, count, factor, operators, trials):
    rng, test = np.random.default_rng(0), NoiseTest(operators)

    def times(scale):
        return (SPREADS[spread](rng, count) * scale / 20).round() * 20

    pairs = [(times(1), times(factor)) for _ in range(trials)]
    return [test.verdict(np.sort(old), np.sort(new), rise_of(old, new)) for old, new in pairs]


@pytest.mark.long_after(1)
@pytest.mark.parametrize("spread", SPREADS)
@pytest.mark.parametrize("count", [12, 200])
def test_the_same_code_is_within_noise(spread, count):
    assert set(verdicts(spread, count, 1, 1000, 1000)) == {"within_noise"}
    assert verdicts(spread, count, 1, 1, 1000).count("within_noise") >= 990


@pytest.mark.parametrize(("count", "factor"), [(100, 1.03), (30, 1.05), (30, 1.1)])
def test_a_change_is_found(count, factor):
    assert verdicts("skewed", count, factor, 1, 200).count("slower") >= 180


@pytest.fixture
def diff(tmp_path):
    def compare(before, after, *flags, launches=20):
        paths = [benchmark(side, launches).write(tmp_path / f"PROF_{n}") for n, side in enumerate((before, after))]
        status, out, err = run("prof", "diff", *paths, *flags)
        return status, out.decode(), err

    return compare


@pytest.mark.parametrize(("flags", "status"), [((), 0), (("--fail-above=5",), 1), (("--fail-above=30%",), 0)])
def test_the_gate(diff, flags, status):
    assert diff({"Add": 100}, {"Add": 120}, *flags)[0] == status


@pytest.mark.parametrize("flag", ["--fail-above=0.05", "--fail-above=nan", "--fail-above=-1", "--name=x", "--skip=20"])
def test_what_is_refused(diff, flag):
    assert diff({"Add": 100}, {"Add": 120}, flag)[0] == 2


def test_nothing_matched_is_no_pass(diff):
    status, out, _ = diff({"A": 10, "B": 10}, {"C": 10})
    assert status == 2
    assert out.startswith("NOT COMPARED")


def test_too_few_launches_are_loud(diff):
    status, out, _ = diff({"Add": 100}, {"Add": 200}, "--fail-above=5", launches=2)
    assert status == 1
    assert out.startswith("CANNOT TELL: a rise of more than 5% is not ruled out")
    needed = int(re.search(r"About (\d+) launches on each side would settle it", out)[1])
    assert diff({"Add": 100}, {"Add": 200}, "--fail-above=5", launches=needed)[1].startswith("REGRESSION")


def test_the_order_and_the_guesses(diff):
    before = {"Same": 300, "Old": 10, f"Mul_{'a' * 32}_1": 100}
    after = {"Same": 300, "Fresh": 20, f"Mul_{'b' * 32}_2": 50}
    found = json.loads(diff(before, after, "-f", "json")[1])
    assert [(row["verdict"], row["guess"]) for row in found["operators"]] == [
        ("faster", "rebuilt"),
        ("new", None),
        ("gone", None),
        ("within_noise", None),
    ]
    assert found["effect_us"] == pytest.approx(20 * (-50 + 20 - 10), rel=0.03)


def test_lone_kernels_are_paired_only_by_the_user(diff):
    status, out, err = diff({"v1": 100}, {"v2": 50})
    assert status == 2 and out.startswith("NOT COMPARED") and "--pair OLD=NEW" in err
    [row] = json.loads(diff({"v1": 100}, {"v2": 50}, "--pair=v1=v2", "-f", "json")[1])["operators"]
    assert (row["before"]["name"], row["name"], row["verdict"], row["guess"]) == ("v1", "v2", "faster", "renamed")


@pytest.mark.parametrize(
    ("pairs", "words"),
    [(["v1"], "not two names"), (["v2=v1"], "no operator v2; there are v1"), (["v1=v2", "v1=v3"], "only one pair")],
)
def test_a_wrong_pair_is_refused(diff, pairs, words):
    status, _, err = diff({"v1": 100}, {"v2": 50}, *(f"--pair={pair}" for pair in pairs))
    assert status == 2 and words in err


@pytest.mark.parametrize(("other", "words"), [("opprof/simulated", "the simulator"), ("tuning/after", "msprof")])
def test_unlike_profilers_get_a_warning(other, words):
    assert f"(msprof op against {words})" in run("prof", "diff", SAMPLES / "opprof/before", SAMPLES / other)[2]


def test_shapes_stay_apart_unless_a_side_has_none():
    def add(shapes):
        return Timing(OperatorKind("Add", None, "AI_CORE", shapes, None), np.ones(3), 0, {}, {}, 0)

    assert not any(pair.before and pair.after for pair in match([add("8")], [add("16")], {}))
    [pair] = match([add("8"), add("16")], [add(None)], {})
    assert (len(pair.before.durations), len(pair.after.durations)) == (6, 3)


def test_a_name_on_two_engines_is_two_operators():
    def side(kernel_ns):
        times = {"AI_CPU": np.ones(20), "MIX_AIC": np.full(10, kernel_ns)}
        return [Timing(OperatorKind("mul", None, key, None, None), ns, 0, {}, {}, 0) for key, ns in times.items()]

    medians = {pair.after.name: np.median(pair.after.durations) for pair in match(side(5), side(9), {})}
    assert medians == {"[AI_CPU] mul": 1, "[MIX_AIC] mul": 9}


@pytest.mark.parametrize(("after_us", "status", "headline"), [(24.6, 0, "PASSED"), (29, 1, "CANNOT"), (32, 1, "REGR")])
def test_the_gate_on_one_launch_of_msprof_op(tmp_path, after_us, status, headline):
    for name, us in (("before", 24.4), ("after", after_us)):
        (tmp_path / name).mkdir()
        text = f"Op Name,Op Type,Task Duration(us),Pid,\nadd,vector,{us},7,\n"
        (tmp_path / name / "OpBasicInfo.csv").write_text(text)
    done = run("prof", "diff", tmp_path / "before", tmp_path / "after", "--fail-above=5%")
    assert done.status == status and done.out.startswith(headline)


@pytest.mark.parametrize("pattern", ["*.db", "*/op_summary*.csv"])
def test_an_export_stands_for_its_capture_and_damage_outranks_the_gate(tmp_path, pattern):
    before, after = (benchmark({"Add": us}, 20).write(tmp_path / f"PROF_{us}") for us in (100, 120))
    assert run("prof", "export", before, "--into", tmp_path / "out").status == 0
    (exported,) = (tmp_path / "out").glob(pattern)
    assert run("prof", "diff", exported, after, "--fail-above=5%").status == 1
    (after / "host/end_info").unlink()
    assert run("prof", "diff", exported, after, "--fail-above=5%").status == 3
