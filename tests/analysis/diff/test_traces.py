"""`diff` with a trace: its steps are optional goldens, and the results must be compared."""

import linecache
import runpy
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import dumpview
import rms_norm
from dumpbuild import workspace
from helpers import SAMPLES, run, spawn
from tiled import Answer, dealt, place, tiles

pytestmark = pytest.mark.long
SCRIPT = """\
import numpy as np
def reference(x, weight):
    squares = x * x
    mean = squares.mean(axis=1, keepdims=True)
    scaled = x / np.sqrt(mean)
    weighted = scaled * weight
    return weighted + np.sin(x)
"""
LOOP = """\
import numpy as np
def reference(x, weight):
    y = np.empty_like(x)
    for start in range(0, 128, 8):
        rows = x[start : start + 8] * 2
        mean = (rows * rows).mean(axis=1, keepdims=True) / 4
        y[start : start + 8] = rows / 2 / np.sqrt(mean) * weight + np.sin(rows / 2)
    return y
"""
KERNEL = "".join(
    f"DumpTensor({name}Local, {desc}, N);\n"
    for desc, name in enumerate(["x", "square", "mean", "scaled", "work", "y"], 1)
)
X = np.random.default_rng(5).uniform(-3, 3, (128, 64)).astype("f4")
WEIGHT = np.random.default_rng(6).uniform(0.5, 1.5, 64).astype("f4")
NOISE = np.random.default_rng(7).uniform(1, 2, X.shape).astype("f4")
TILES = 16  # of 8 rows, dealt out to 4 cores
SIXTH = slice(48, 56)  # the rows of loop 1 on AIV-2


def kernel(faults=None, x=X):
    """The checkpoints by desc. `faults` has a function for a desc, and later checkpoints go on from what it gives."""
    points = {}

    def dump(desc, values):
        points[desc] = (faults or {}).get(desc, np.array)(values.copy()).astype("f4")
        return points[desc]

    mean = dump(3, dump(2, dump(1, x) ** 2).sum(axis=1, keepdims=True) / 64)
    dump(6, dump(5, dump(4, x / np.abs(mean) ** 0.5) * WEIGHT) + np.sin(x))
    return points


RIGHT = kernel()
Y = RIGHT[6]


def times(factor, rows=slice(None)):
    def fault(values):
        values[rows] *= np.float32(factor)
        return values

    return fault


def only(points, *descs):
    return {desc: points[desc] for desc in descs}


def dump_of(points):
    calls = [tiles(desc, values.reshape(TILES, -1)) for desc, values in points.items()]
    Path("dump.bin").write_bytes(workspace(dealt(*calls), 1 << 17))
    return "dump.bin"


def trace_of(script=SCRIPT, x=X):
    """Write `steps.npz` and the raw `golden.bin`. As in a script's trace, no step is marked as the result."""
    Path("ref.py").write_text(f"{script}def main(x, weight):\n    reference(x, weight).tofile('golden.bin')\n")
    linecache.clearcache()  # it has the last text of the file
    dumpview.trace(runpy.run_path("ref.py")["main"], x, WEIGHT).save("steps.npz")


def diff(points, *options, goldens=("golden.bin", "steps.npz")):
    return Answer(dump_of(points), *goldens, *options)


def output(values, *options):
    values.tofile("output.bin")
    return Answer("output.bin", "golden.bin", "steps.npz", *options)


def bracket(answer):
    return answer.verdict, (answer.json["last_right"] or {}).get("desc"), answer.first["desc"]


def script_lines(answer):
    return [line.split()[1] for line in answer.text.splitlines() if line.startswith("  script ")]


def message(answer, pattern):
    return next(
        (one["message"] for row in answer.rows.values() for one in row["patterns"] if one["name"] == pattern), None
    )


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.cpp").write_text(KERNEL)
    trace_of()


def test_each_checkpoint_gets_its_line_of_the_script_and_of_the_kernel():
    answer = diff(RIGHT, "--source", "k.cpp")
    assert (answer.verdict, answer.json["not_compared"]) == ("EQUAL", {"goldens": [], "checkpoints": []})
    rows = [answer.rows[desc] for desc in range(2, 7)]
    assert [row["golden_location"] for row in rows] == [f"ref.py:{line}" for line in range(3, 8)]
    assert [row["location"] for row in rows] == [f"k.cpp:{line}" for line in range(2, 7)]
    assert rows[0]["expression"] == "squareLocal"


@pytest.mark.parametrize("faults", [{}, {4: times(1.5)}])
def test_hundreds_of_unused_steps_change_nothing(faults):
    unused = "".join(f"    unused = np.tanh(x * {1 + n / 50}) * weight\n" for n in range(100))
    trace_of(SCRIPT.replace("    squares =", f"{unused}    squares ="))
    assert len(np.load("steps.npz")) > 300
    answer = diff(kernel(faults))
    assert answer.json["not_compared"]["goldens"] == []
    assert bracket(answer) == ("DIFFERENT", 3, 4) if faults else answer.verdict == "EQUAL"


def test_a_multiple_of_a_step_is_not_taken_for_a_step_that_is_only_similar():
    trace_of(SCRIPT.replace("    squares =", "    unused = x * 0.9\n    squares ="))
    assert diff(kernel({4: times(1.5)})).first["golden_key"] == "scaled@6"


def test_of_steps_that_are_multiples_of_each_other_the_nearest_is_named():
    trace_of(SCRIPT.replace("    scaled =", "    tenfold = 10 * x / np.sqrt(mean)\n    scaled ="))
    assert diff(kernel({4: times(1.5)})).first["golden_key"] == "scaled@6"


# Checkpoints that are no step


def test_a_sum_where_the_script_has_a_mean_is_not_blamed():
    answer = diff({**RIGHT, 3: RIGHT[3] * 64})
    assert (answer.verdict, answer.json["not_compared"]["checkpoints"]) == ("EQUAL", ["desc 3"])


def test_nor_is_it_blamed_for_a_later_fault():
    assert bracket(diff({**kernel({5: times(2)}), 3: RIGHT[3] * 64})) == ("DIFFERENT", 4, 5)


def test_nor_for_a_wrong_tile_of_the_result():
    answer = diff({**only(kernel({6: times(2, SIXTH)}), 1, 2, 3, 6), 3: RIGHT[3] * 64})
    assert place(answer.first) == ("AIV-2", 6, 1)


def test_a_step_with_a_few_slight_errors_is_not_blamed_when_the_result_is_right():
    slight = RIGHT[2].copy()
    slight[SIXTH] *= np.float32(1.005)
    assert diff({**RIGHT, 2: slight}).verdict == "EQUAL"


def test_a_slight_error_of_a_whole_tile_is_first_when_the_result_shows_it():
    assert place(diff(kernel({4: times(1.005, SIXTH)})).first) == ("AIV-2", 4, 1)


def test_a_gross_error_in_one_tile_counts_even_if_the_result_is_right():
    assert place(diff({**RIGHT, 2: times(3, SIXTH)(RIGHT[2].copy())}).first) == ("AIV-2", 2, 1)


def test_a_step_that_the_kernel_has_masked_is_not_blamed():
    masked = RIGHT[4].copy()
    masked[SIXTH, 40:] = -np.inf
    assert diff({**RIGHT, 4: masked}).verdict == "EQUAL"


def test_a_step_with_another_first_column_is_not_blamed_when_the_result_is_right():
    assert diff({**RIGHT, 2: times(3, np.s_[:, 0])(RIGHT[2].copy())}).verdict == "EQUAL"


def test_scattered_slight_errors_are_not_blamed_for_a_wrong_result():
    slight = times(1.005, np.s_[:8, ::16])(RIGHT[2].copy())
    assert place(diff({**kernel({6: times(2, SIXTH)}), 2: slight}).first) == ("AIV-2", 6, 1)


def test_a_result_that_is_wrong_only_at_the_ends_of_rows_clears_the_sum_before_it():
    assert diff({**only(kernel({6: times(2, np.s_[:, -3:])}), 1, 2, 3, 6), 3: RIGHT[3] * 64}).first["desc"] == 6


def test_an_earlier_step_at_the_end_clears_the_sum_before_it():
    assert diff({**only(RIGHT, 1, 2, 3, 5), 3: RIGHT[3] * 64}).first["desc"] == 5


def test_a_weak_likeness_names_no_step():
    first = diff(only(kernel({2: lambda squares: squares + 3 * NOISE}), 1, 2, 6)).first
    assert (first["desc"], first["golden_location"]) == (2, None)


# The bracket


@pytest.mark.parametrize("desc", [2, 3, 4, 5, 6])
def test_a_fault_in_every_tile_is_bracketed(desc):
    answer = diff(kernel({desc: times(1.25)}), "--source", "k.cpp")
    assert bracket(answer) == ("DIFFERENT", desc - 1, desc)
    assert f"(k.cpp:{desc - 1}), wrong from" in answer.headline and f"(k.cpp:{desc}) on" in answer.headline
    assert (answer.first["location"], answer.first["golden_location"]) == (f"k.cpp:{desc}", f"ref.py:{desc + 1}")


def test_a_checkpoint_that_resembles_nothing_is_first_if_the_result_is_wrong():
    wrong = kernel({5: times(2)})
    answer = diff({**only(wrong, 1, 2), 9: NOISE, 6: wrong[6]})
    assert bracket(answer) == ("DIFFERENT", 2, 9) and "equals no step" in answer.first["message"]


def test_the_lines_of_the_script_between_the_two_are_listed():
    assert script_lines(diff(only(kernel({4: times(2)}), 1, 3, 5, 6))) == ["ref.py:5", "ref.py:6"]


def test_a_wrong_tile_goes_before_the_bracket():
    answer = diff(kernel({2: times(3, slice(16, 24)), 5: times(2)}))
    assert place(answer.first) == ("AIV-2", 2, 0) and "wrong from" not in answer.headline


def test_a_fault_in_every_tile_is_still_found_beside_a_later_wrong_tile():
    assert diff(kernel({2: times(3, SIXTH), 5: times(2)})).first["desc"] in (2, 5)


def test_a_fault_that_spares_one_core_is_not_laid_on_a_checkpoint_that_is_no_step():
    rows = np.flatnonzero(np.arange(128) // 8 % 4)
    wrong = kernel({6: times(2, rows)})
    assert place(diff({**only(wrong, 1, 2), 9: NOISE, 6: wrong[6]}).first) == ("AIV-1", 6, 0)


def test_a_last_checkpoint_that_only_resembles_a_step_is_in_doubt():
    answer = diff(only(kernel({3: times(64)}), 1, 2, 3))
    assert bracket(answer) == ("CANNOT TELL", 2, 3) and "unclear from" in answer.headline


def test_two_steps_that_differ_are_in_doubt_while_no_result_is_dumped():
    assert bracket(diff(only(kernel({2: times(2)}), 1, 2, 3))) == ("CANNOT TELL", 1, 2)


def test_a_fault_that_spares_only_the_first_turn_is_bracketed():
    answer = diff(kernel({4: times(2, slice(32, None))}))
    assert place(answer.first) == ("AIV-0", 4, 1) and "right up to desc 3" in answer.headline


def test_in_a_loop_the_lines_before_the_right_step_are_listed_too():
    trace_of(LOOP)
    wrong = kernel({4: times(2)})
    assert "ref.py:5" in script_lines(diff(only(wrong, 3, 4, 6)))


def test_a_trace_of_another_run_does_not_move_the_blame_to_the_input():
    trace_of(x=NOISE)
    Y.tofile("golden.bin")
    assert diff(RIGHT).verdict == "EQUAL"
    assert diff(kernel({6: times(2)})).first["desc"] == 6


def test_a_trace_and_a_golden_of_another_run_prove_nothing():
    trace_of(x=NOISE)
    assert diff(RIGHT).verdict == "CANNOT TELL"


# Results


def test_a_result_that_is_not_dumped_is_incomplete():
    answer = diff(only(RIGHT, 1, 2, 3))
    assert answer.verdict == "INCOMPLETE" and "a result is not in the dump" in answer.headline
    assert diff(only(RIGHT, 1, 2, 3), "--allow", "incomplete").verdict == "EQUAL"


def test_every_result_must_be_compared():
    NOISE[:5].tofile("second.bin")
    assert diff(RIGHT, goldens=("golden.bin", "second.bin", "steps.npz")).verdict == "INCOMPLETE"


def test_a_dump_that_ends_one_step_early_cannot_tell():
    answer = diff(only(RIGHT, 1, 2, 3, 4, 5))
    assert bracket(answer) == ("CANNOT TELL", 4, 5)
    assert "`weighted` (ref.py:6)" in message(answer, "earlier_step")


def test_the_step_before_a_cast_stands_for_the_result():
    trace_of(SCRIPT.replace("return weighted + np.sin(x)", "return (weighted + np.sin(x)).astype('f2')"))
    assert diff(RIGHT).verdict == "EQUAL"


@pytest.mark.parametrize("desc", [6, 4])
def test_a_later_launch_can_go_on_to_the_result(desc):
    Path(dump_of(only(RIGHT, 1, 2, 3, 4))).rename("first.bin")
    Path(dump_of({desc: Y})).rename("second.bin")
    Path("run.log").write_text(
        "".join(run("parse", name, "--floats", "exact").out for name in ("first.bin", "second.bin"))
    )
    answer = Answer("run.log", "golden.bin", "steps.npz")
    assert (answer.verdict, answer.rows[desc]["launch"]) == ("EQUAL", 1)


@pytest.mark.parametrize("kind", [np.float16, ml_dtypes.bfloat16])
def test_a_raw_golden_takes_the_type_and_shape_of_its_step(kind):
    name = np.dtype(kind).name
    trace_of("import ml_dtypes; " + SCRIPT.replace("weighted + np.sin(x)", f"(weighted + np.sin(x)).astype('{name}')"))
    wrong = np.fromfile("golden.bin", kind).reshape(X.shape)
    wrong[50, 7] = 100
    for answer in (output(wrong), diff({6: wrong.astype("f4")})):
        assert (answer.json["mismatched"], answer.first["golden_coordinates"]) == (1, [50, 7])
        assert answer.first["expected"] == pytest.approx(Y[50, 7], rel=1e-2)


def test_with_no_golden_the_last_step_is_the_result():
    answer = diff(kernel({6: times(2)}), goldens=["steps.npz"])
    assert bracket(answer) == ("DIFFERENT", 5, 6) and "last step is used as the result" in answer.json["notes"][0]
    assert diff(RIGHT, goldens=["steps.npz"]).verdict == "EQUAL"
    assert diff(only(RIGHT, 1, 2, 3), goldens=["steps.npz"]).verdict == "INCOMPLETE"


@pytest.mark.parametrize("line", ["x.astype('f2').tofile('x.bin')", "np.array([128, 64, 8]).tofile('tiling.bin')"])
def test_a_saved_input_or_a_tiling_is_not_taken_for_the_result(line):
    trace_of(SCRIPT.replace("return weighted + np.sin(x)", f"y = weighted + np.sin(x)\n    {line}\n    return y"))
    answer = diff(RIGHT, goldens=["steps.npz"])
    assert answer.verdict == "EQUAL" and answer.json["notes"][0].endswith("y@7")


def test_the_cast_of_the_last_step_is_taken_for_the_result():
    trace_of(SCRIPT.replace("return weighted + np.sin(x)", "y = weighted + np.sin(x)\n    return y.astype('f2')"))
    assert diff(RIGHT, goldens=["steps.npz"]).json["notes"][0].endswith("@8")


def test_a_result_that_is_partly_done_is_held_to_the_golden_and_not_to_a_step():
    wrong = with_rows(Y, (slice(32, None), RIGHT[5]))
    answer = diff({**only(RIGHT, 1, 2), 6: wrong})
    assert (answer.verdict, place(answer.first)) == ("DIFFERENT", ("AIV-0", 6, 1))


def test_a_raw_golden_that_starts_like_gzip_is_known_by_its_step():
    trace_of(
        SCRIPT.replace("return weighted + np.sin(x)", "weighted.view('u4')[0, 0] = 0x00088B1F\n    return weighted")
    )
    assert diff(only(RIGHT, 1, 2, 3), "--desc", "2").verdict == "EQUAL"


def test_two_traces_are_refused():
    Path("other.npz").write_bytes(Path("steps.npz").read_bytes())
    done = run("diff", dump_of(RIGHT), "steps.npz", "other.npz")
    assert done.status == 2 and "both traces" in done.err


def test_a_result_can_have_the_key_of_a_step():
    np.savez("golden.npz", **{"squares@3": Y})
    answer = diff(RIGHT, goldens=("golden.npz", "steps.npz"))
    assert (answer.verdict, answer.rows[2]["golden_location"]) == ("EQUAL", "ref.py:3")


# Names and filters


@pytest.mark.parametrize("name", ["desc4", "scaledLocal", "tile"])
def test_a_step_that_is_named_like_a_desc_or_a_label_is_still_found_by_its_values(name):
    trace_of(SCRIPT.replace("squares", name))
    Path("labels.toml").write_text("tile = 5\n")
    answer = diff(RIGHT, "--source", "k.cpp", "--labels", "labels.toml")
    assert answer.verdict == "EQUAL"
    assert [answer.rows[desc]["golden_location"] for desc in (2, 4, 5)] == ["ref.py:3", "ref.py:5", "ref.py:6"]


def test_two_descs_that_dump_one_variable_stay_apart():
    Path("k.cpp").write_text(KERNEL.replace("scaledLocal", "workLocal"))
    answer = diff(kernel({5: times(2)}), "--source", "k.cpp")
    assert "right up to workLocal (k.cpp:4), wrong from workLocal (k.cpp:5) on" in answer.headline


def test_an_expression_selects_as_a_label_does():
    answer = diff(kernel({5: times(2)}), "--source", "k.cpp", "--label", "s*")
    assert (answer.verdict, list(answer.rows)) == ("EQUAL", [2, 4])


@pytest.mark.parametrize(("descs", "first"), [("2", None), ("1..3", None), ("6", 6), ("2,6", 6), ("4..6", 4)])
def test_a_filter_chooses_what_is_judged(descs, first):
    answer = diff(kernel({4: times(2)}), "--desc", descs)
    assert (answer.verdict, answer.first and answer.first["desc"]) == ("DIFFERENT" if first else "EQUAL", first)


@pytest.mark.parametrize("descs", ["4", "3,4"])
def test_a_wrong_step_is_still_wrong_when_the_filter_leaves_out_the_result(descs):
    answer = diff(kernel({4: times(2)}), "--desc", descs)
    assert (answer.status, answer.first and answer.first["desc"]) == (1, 4)


@pytest.mark.parametrize("source", [(), ("--source", "k.cpp")])
def test_a_saved_recipe_passes_the_run_and_fails_a_wrong_one(source):
    first = diff(RIGHT, *source, "--save-labels", "recipe.toml")
    again = diff(RIGHT, *source, "--labels", "recipe.toml")
    assert (again.verdict, again.json["compared"]) == ("EQUAL", sum(one.size for one in RIGHT.values()))
    assert first.json["compared"] == again.json["compared"]
    assert diff(kernel({4: times(2)}), *source, "--labels", "recipe.toml").first["desc"] == 4


def test_a_saved_recipe_outlives_a_new_line_in_the_script():
    diff(RIGHT, "--save-labels", "recipe.toml")
    trace_of(f"# a comment\n{SCRIPT}")
    answer = diff(RIGHT, "--labels", "recipe.toml")
    assert (answer.verdict, answer.rows[2]["golden_location"]) == ("EQUAL", "ref.py:4")


# Only the output


def with_rows(values, *parts):
    wrong = values.copy()
    for rows, other in parts:
        wrong[rows] = other[rows]
    return wrong


@pytest.mark.parametrize(("desc", "name"), [(1, "`x`"), (4, "`scaled` (ref.py:5)"), (5, "`weighted` (ref.py:6)")])
def test_rows_that_hold_an_earlier_step(desc, name):
    assert message(output(with_rows(Y, (SIXTH, RIGHT[desc]))), "earlier_step").startswith(
        f"the wrong values equal {name}"
    )


def test_rows_that_mostly_hold_an_earlier_step():
    answer = output(with_rows(Y, (SIXTH, RIGHT[5]), (slice(0, 3), NOISE)))
    assert message(answer, "earlier_step").startswith("most of the wrong values equal `weighted`")


def test_a_fill_is_no_earlier_step():
    trace_of(SCRIPT.replace("    return", "    ones = np.ones_like(x)\n    return"))
    assert not message(output(with_rows(Y, (SIXTH, np.ones_like(X)))), "earlier_step")


def test_a_later_step_is_no_earlier_step():
    trace_of(SCRIPT.replace("return weighted + np.sin(x)", "y = weighted + np.sin(x)\n    np.cos(y)\n    return y"))
    assert not message(output(with_rows(Y, (SIXTH, np.cos(Y)))), "earlier_step")


def test_the_result_before_its_cast_is_no_earlier_step():
    trace_of(SCRIPT.replace("weighted + np.sin(x)", "(weighted + np.sin(x)).astype('f2')"))
    answer = output((Y * np.float32(1.002)).astype("f2"), "--rtol", "0", "--atol", "0")
    assert answer.verdict == "DIFFERENT" and not message(answer, "earlier_step")


def test_the_earliest_of_two_steps_that_fit_is_named():
    trace_of(SCRIPT.replace("    return", "    wide = weighted.astype('f8')\n    return"))
    assert "`weighted`" in message(output(with_rows(Y, (SIXTH, RIGHT[5]))), "earlier_step")


def test_an_earlier_step_replaces_the_patterns_that_it_explains():
    trace_of(SCRIPT.replace("weighted + np.sin(x)", "weighted"))
    assert [one["name"] for one in output(RIGHT[4]).rows[None]["patterns"]] == ["earlier_step"]


def test_a_part_of_a_fused_call_is_named_by_that_call():
    torch = pytest.importorskip("torch")
    Path("fused.py").write_text("def reference(x):\n    return x.softmax(-1)\n")
    steps = dumpview.trace(runpy.run_path("fused.py")["reference"], torch.tensor(X))
    powers = np.exp(X - X.max(axis=1, keepdims=True))
    assert "equal exp inside softmax (fused.py:2)" in " ".join(str(dumpview.compare(powers, steps)).split())


def test_steps_after_the_result_are_not_suggested():
    later = "".join(f"\n    later{n} = y * {n + 2}" for n in range(6))
    trace_of(SCRIPT.replace("return weighted + np.sin(x)", f"y = weighted + np.sin(x){later}\n    return y"))
    assert "`later" not in output(Y + NOISE).headline


def test_a_wrong_output_is_told_what_to_dump():
    assert output(Y).verdict == "EQUAL"
    (advice,) = (note for note in output(Y * 2).json["notes"] if "DumpTensor" in note)
    assert "`mean` (ref.py:4)" in advice or "`scaled` (ref.py:5)" in advice
    assert "dumpview trace" in Answer("output.bin", "golden.bin", "--as", "float32").headline


# Other commands, and Python


def test_show_draws_the_first_wrong_checkpoint_beside_its_step():
    done = run("show", dump_of(kernel({3: times(2)})), "--against", "steps.npz", "--slice", ":1", "-f", "grid")
    assert done.status == 0 and "desc 3" in done.out and "mean@4" in done.out
    numbers = [float(word) for word in done.out.replace("*", " ").split() if word.replace(".", "", 1).isdigit()]
    assert pytest.approx(RIGHT[3][0, 0], rel=1e-3) in numbers and pytest.approx(2 * RIGHT[3][0, 0], rel=1e-3) in numbers


def test_export_assembles_each_checkpoint_in_the_shape_of_its_step():
    done = run("export", dump_of(RIGHT), "--against", "steps.npz", "--source", "k.cpp", "-o", "whole.npz")
    assert done.status == 0
    with np.load("whole.npz") as whole:
        assert [one.tolist() for one in whole.values()] == [one.tolist() for one in RIGHT.values()]


@pytest.mark.parametrize(("faults", "verdict"), [({}, "EQUAL"), ({4: times(2)}, "DIFFERENT")])
def test_report_has_the_verdict_of_diff(faults, verdict):
    done = run("report", dump_of({**kernel(faults), 3: RIGHT[3] * 64}), "golden.bin", "steps.npz")
    assert (done.status, done.out) == (0, f"{verdict}: wrote report.html\n")


def captured(points):
    Path("run.log").write_text(run("parse", dump_of(points), "-f", "cann").out)
    with dumpview.capture() as printed:
        subprocess.run([sys.executable, "-c", "print(open('run.log').read())"], check=True)
    return printed


def test_a_kernel_is_tested_in_three_lines():
    steps = dumpview.trace(runpy.run_path("ref.py")["reference"], X, WEIGHT)
    dumpview.assert_matches(captured(RIGHT), steps)
    with pytest.raises(AssertionError, match=r"right up to meanLocal \(k.cpp:3\), wrong from scaledLocal"):
        dumpview.assert_matches(captured(kernel({4: times(2)})), steps, source="k.cpp")
    with pytest.raises(AssertionError, match="INCOMPLETE"):
        dumpview.assert_matches(captured(only(RIGHT, 1, 2, 3)), steps)


def test_a_reference_that_was_edited_and_loaded_again_has_steps():
    Path("ref.py").write_text(SCRIPT.replace("squares", "powers"))
    steps = dumpview.trace(runpy.run_path("ref.py")["reference"], X, WEIGHT)
    assert "powers" in [step.name for step, _ in steps]


@pytest.mark.parametrize(("divisor", "first"), [(rms_norm.PITCH, 3), (rms_norm.COLS, None)])
def test_the_sample_is_wrong_by_its_planted_bug_alone(divisor, first):
    assert spawn("trace", SAMPLES / "rms_norm/scripts/gen_data.py").status == 0
    Path("run.log").write_bytes(rms_norm.files(divisor)["run.log"])
    answer = Answer("run.log", "output/golden.bin", "steps.npz", "--source", SAMPLES / "rms_norm/op_kernel")
    assert (answer.first and answer.first["desc"], len(answer.rows)) == (first, 4)
    if first:
        assert answer.first["actual"] / answer.first["expected"] == pytest.approx((100 / 112) ** 0.5, rel=1e-5)


def test_a_run_on_other_inputs_is_not_laid_on_its_first_checkpoint():
    script = Path("gen_data.py")
    script.write_text((SAMPLES / "rms_norm/scripts/gen_data.py").read_text().replace("seed(7)", "seed(8)"))
    assert spawn("trace", script).status == 0
    answer = Answer(SAMPLES / "rms_norm/run.log", "output/golden.bin", "steps.npz")
    assert (answer.verdict, answer.first["desc"]) == ("CANNOT TELL", 4)
    assert any("other inputs" in note for note in answer.json["notes"])


def test_the_kernels_output_is_not_taken_for_a_second_golden():
    assert spawn("trace", SAMPLES / "rms_norm/scripts/gen_data.py").status == 0
    log, output = SAMPLES / "rms_norm/run.log", SAMPLES / "rms_norm/output/output.bin"
    done = run("diff", log, output, "output/golden.bin", "steps.npz")
    assert done.status == 2 and "the kernel's output" in done.err
