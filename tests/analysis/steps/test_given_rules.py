"""A rule that is given passes every right tile and no wrong one."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import dumpview
from helpers import run
from stepwise import Answer, add, dump_of, garbage, half_written, log_of, stale

SUM = "d3 = d1 + d2"


def zero_in_one_place(turn, desc, values):
    return np.where(np.arange(64) == np.abs(values).argmax(), 0, values)


def not_a_number(turn, desc, values):
    return np.append(values[:-1], np.nan)


@pytest.mark.parametrize("data_type", ["f2", ml_dtypes.bfloat16, "f4"])
@pytest.mark.parametrize("as_log", [False, True])
def test_rounding_passes_and_each_fault_is_named(data_type, as_log):
    for fault in (None, stale, garbage, half_written, zero_in_one_place, not_a_number):
        dump = dump_of(add, data_type=data_type, faults={(2, 3, 5): fault})
        answer = Answer(log_of(dump) if as_log else dump, rules=[SUM])
        assert (answer.verdict, answer.place) == (("DIFFERENT", ("AIV-2", 3, 5)) if fault else ("OK", None))
        assert (answer.rows[3]["tiles"], answer.rows[3]["broken"]) == (24, bool(fault))


def test_integers_are_exact():
    def kernel(turn):
        turn.dump(2, turn.dump(1, turn.random() * 1e5) + 7 + (turn.loop == 2) * (np.arange(64) == 9))

    assert Answer(dump_of(kernel, data_type="i4"), rules=["d2 = d1 + 7"]).place == ("AIV-0", 2, 2)


@pytest.mark.parametrize("scale", [1e-3, 1e-6, 1e-8])
def test_the_six_decimals_of_a_log_break_no_rule(scale):
    def kernel(turn):
        left, right = (turn.dump(desc, np.abs(turn.random()) * scale) for desc in (1, 2))
        for desc, values in enumerate([1 / left, left / right, np.log(left), left * 1000], 3):
            turn.dump(desc, values)

    rules = ["d3 = 1 / d1", "d4 = d1 / d2", "d5 = log(d1)", "d6 = 1000 * d1"]
    assert Answer(log_of(dump_of(kernel)), rules=rules).verdict == "OK"


@pytest.mark.parametrize(("stored", "verdict"), [(np.inf, "OK"), (-np.inf, "DIFFERENT"), (5, "DIFFERENT")])
def test_only_infinity_passes_for_infinity(stored, verdict):
    def kernel(turn):
        values = turn.dump(1, np.append(turn.random(), [np.nan, np.inf]))
        turn.dump(2, np.append(values[:-1] * 2, stored))

    assert Answer(dump_of(kernel), rules=["d2 = 2 * d1"]).verdict == verdict


def test_a_result_may_overflow_its_type():
    def kernel(turn):
        with np.errstate(over="ignore"):
            turn.dump(2, turn.dump(1, turn.random() * 400) ** 2)

    assert Answer(dump_of(kernel, data_type="f2"), rules=["d2 = d1 * d1"]).verdict == "OK"


def series(turn):
    """Desc 7 is dumped once, and desc 8 where a series of three loops starts."""
    weight = turn.previous(7) if turn.loop else turn.dump(7, turn.random())
    if is_first := turn.loop % 3 == 0:
        turn.dump(8, turn.random())
    before = turn.previous(1) if turn.loop else 0
    values = turn.dump(1, turn.random())
    turn.dump(2, values * weight)
    turn.dump(3, values + (0 if is_first else turn.previous(3)))
    turn.dump(4, values - before)
    turn.dump(5, values + 10 * turn.core + turn.loop + 100 * (turn.loop == 5))
    turn.dump(6, weight[8 * turn.loop :][:8])


@pytest.mark.parametrize(
    ("rule", "tiles", "broken"),
    [
        ("d2 = d1 * d7", 24, 0),
        ("d0x2 = d1 * d7", 24, 0),
        ("d3 = d3 + d1", 20, 4),
        ("d3 = d3 + d1 if loop % 3 != 0", 16, 0),
        ("d3 = d3 + d1 if not new(d8)", 16, 0),
        ("d3 = d1 if new(d8) else d3 + d1", 20, 0),
        ("d4 = d1 - prev(d1)", 20, 0),
        ("d4 = d1 - prev(prev(d1))", 16, 16),
        ("d5 = d1 + 10 * block + loop + 100 * last", 24, 0),
        ("d5 = d1 + loop if block == 0 and not last", 5, 0),
        ("d6 = d7[8 * loop:8 * loop + 8]", 24, 0),
        ("d2.reshape(8, 8)[:, :3] = (d1 * d7).reshape(8, 8)[:, :3]", 24, 0),
    ],
)
def test_which_tiles_the_names_stand_for(rule, tiles, broken):
    (row,) = Answer(dump_of(series), rules=[rule]).rows.values()
    assert (row["tiles"], row["broken"], row["not_judged"]) == (tiles, broken, 24 - tiles)


def test_the_index_of_a_view_counts_the_values_as_they_were_dumped():
    dump = dump_of(add, faults={(0, 3, 1): lambda turn, desc, values: values + np.isin(np.arange(64), (7, 18))})
    first = Answer(dump, rules=["d3.reshape(8, 8)[:, :5] = (d1 + d2).reshape(8, 8)[:, :5]"]).json["first"]
    assert (first["loop"], first["index"]) == (1, 18)


@pytest.mark.parametrize(
    ("rule", "marked", "said"),
    [
        ("d3 = d1 + d9", "d9", "its checkpoints are d1, d2, d3"),
        ("d3 = 2 * (d1[:8] + d2)", "d1[:8] + d2", "the shapes [8] and [64] do not fit"),
        ("d3 = d1[:8]", "d1[:8]", "d3 is [64], d1 is [64]"),
        ("d3 = 1 + d1.reshape(5, -1)", "d1.reshape(5, -1)", "64 values cannot have the shape [5, -1]"),
        ("d3 = d1[70] + 1", "d1[70]", "does not fit the shape [64]"),
        ("d3 = sum(d1, axis=1)", "sum(d1, axis=1)", "has no axis 1"),
        ("d3 = sum(d1, dim=0)", "sum(d1, dim=0)", "sum takes one array"),
        ("d3 = max(d1, d2)", "d2", "maximum(a, b)"),
        ("d3 = exp(d1, d2)", "exp(d1, d2)", "the number of its arguments"),
        ("d3 = gelu(d1)", "gelu(d1)", "there is no function gelu"),
        ("d3 = d1 @ d2[:8]", "d1 @ d2[:8]", "the shapes [64] and [8]"),
        ("d3 = d1 if d2 > 0", "d2 > 0", "one value for each tile"),
        ("d3 + d1 = d2", "d3 + d1", "the left side must be one checkpoint"),
        ("d3 = d1 + / d2", "/", "invalid syntax"),
        ("d3 == d1", "", "it must be an assignment"),
        ("d3 = d1 if loop > 9", "", "its condition must hold"),
    ],
)
def test_an_error_points_into_the_rule(rule, marked, said):
    done = run("steps", dump_of(add), "--rule", rule)
    _, text, marks, *_ = [*done.err.splitlines(), ""]
    assert (done.status, text.strip()) == (2, rule)
    assert "".join(letter for letter, mark in zip(text, marks, strict=False) if mark == "^") == marked
    assert said in done.err


def test_a_function_is_a_rule_and_its_parameters_name_the_operands():
    def d4(d1, prev_d1):
        return d1 - prev_d1

    dump = dump_of(series, faults={(1, 5, 2): garbage})
    assert [(row["desc"], row["tiles"]) for row in dumpview.steps(dump, d4)] == [(4, 20)]
    result = dumpview.steps(
        dump, {"d2": "d1 * d7", "d5": lambda d1, loop, block, last: d1 + 10 * block + loop + 100 * last}
    )
    assert not result and (result.first.core, result.first.desc, result.first.loop) == ("AIV-1", 5, 2)
    assert str(result).startswith("DIFFERENT: first at core AIV-1, desc 5, loop 2")


def test_a_label_joins_its_descs_and_gives_a_shape_and_a_rule():
    def kernel(turn):
        turn.dump(200 + turn.loop, turn.dump(100 + turn.loop, turn.random(4, 16)).sum(axis=1))

    Path("dumpview.toml").write_text(
        '[x]\ndesc = "100..199"\nshape = "4x16"\n[total]\ndesc = "200..299"\nrule = "sum(x, axis=1)"'
    )
    answer = Answer(dump_of(kernel, faults={(3, 204, 4): garbage}))
    assert (answer.place, answer.rules) == (("AIV-3", 204, 0), {200: "total = sum(x, axis=1)"})


def test_a_zero_in_a_log_may_be_a_small_factor_of_infinity():
    def kernel(turn):
        turn.dump(3, turn.dump(1, np.append(turn.random(), np.inf)) * turn.dump(2, np.append(turn.random(), 1e-9)))

    assert Answer(log_of(dump_of(kernel)), rules=["d3 = d1 * d2"]).verdict == "OK"
