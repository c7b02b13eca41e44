"""Each family of rules is found, and what is printed can be given back."""

import ml_dtypes
import numpy as np
import pytest

from dumpbuild import Dumped
from stepwise import Answer, add, dump_of, garbage, half_written, log_of, stale

FLAT = {
    "d1": lambda a, b: a,
    "-d1": lambda a, b: -a,
    "1 / d2": lambda a, b: 1 / b,
    **{f"{name}(d1)": lambda a, b, name=name: getattr(np, name)(a) for name in ("abs", "exp", "square", "tanh", "sin")},
    **{f"{name}(d2)": lambda a, b, name=name: getattr(np, name)(b) for name in ("log", "sqrt", "cos")},
    "sigmoid(d1)": lambda a, b: 1 / (1 + np.exp(-a)),
    "d1 * sigmoid(d1)": lambda a, b: a / (1 + np.exp(-a)),
    "maximum(d1, 0)": lambda a, b: a.clip(0),
    "1 / sqrt(d2)": lambda a, b: b**-0.5,
    "exp(-d1)": lambda a, b: np.exp(-a),
    "0.75 * d1": lambda a, b: a * 0.75,
    "d1 - 1.5": lambda a, b: a - 1.5,
    "3 * d1 + 0.25": lambda a, b: 3 * a + 0.25,
    "d1 + d2": np.add,
    "d2 - d1": lambda a, b: b - a,
    "d1 * d2": np.multiply,
    "d1 / d2": np.divide,
    "maximum(d1, d2)": np.maximum,
    "minimum(d1, d2)": np.minimum,
    "exp(d1 - d2)": lambda a, b: np.exp(a - b),
    "maximum(d1 + d2, 0)": lambda a, b: (a + b).clip(0),
}


@pytest.mark.long_after(12)
@pytest.mark.parametrize("data_type", ["f2", "f4"])
@pytest.mark.parametrize("right", FLAT)
def test_an_elementwise_rule(right, data_type):
    def kernel(turn):
        turn.dump(3, FLAT[right](turn.dump(1, turn.random()), turn.dump(2, np.abs(turn.random()) + 0.1)))

    answer = Answer(dump_of(kernel, data_type=data_type))
    assert answer.rules == {3: f"d3 = {right}"}
    answer.assert_passes_again()


# The shapes of the two inputs, what the kernel computes, and a part of the rule.
ROWS = {
    "a value for each row": ((8, 16), (8,), lambda a, b: a - b[:, None], "d1.reshape(-1, 16) - d2[:, None]"),
    "a value for each column": ((8, 16), (16,), lambda a, b: a * b, "d1.reshape(-1, 16) * d2"),
    "an outer product": ((16,), (8,), lambda a, b: np.outer(b, a), "d1 * d2[:, None]"),
    "sum": ((8, 16), (3,), lambda a, b: a.sum(1), "sum(d1.reshape(-1, 16), axis=1)"),
    "mean": ((8, 16), (3,), lambda a, b: a.mean(1), "mean(d1.reshape(-1, 16), axis=1)"),
    "max": ((8, 16), (3,), lambda a, b: a.max(1), "max(d1.reshape(-1, 16), axis=1)"),
    "min": ((8, 16), (3,), lambda a, b: a.min(1), "min(d1.reshape(-1, 16), axis=1)"),
    "squares": ((8, 16), (3,), lambda a, b: (a * a).sum(1), "sum(square(d1.reshape(-1, 16)), axis=1)"),
    "largest size": ((8, 16), (3,), lambda a, b: np.abs(a).max(1), "max(abs(d1.reshape(-1, 16)), axis=1)"),
    "padded rows": ((8, 16), (3,), lambda a, b: a[:, :13].sum(1), "sum(d1.reshape(-1, 16)[:, :13], axis=1)"),
    "a product": ((8, 16), (16, 4), np.matmul, "d1.reshape(-1, 16) @ d2.reshape(16, -1)"),
    "a transposed product": ((8, 16), (4, 16), lambda a, b: a @ b.T, "d1.reshape(-1, 16) @ d2.reshape(-1, 16).T"),
}


@pytest.mark.parametrize("name", ROWS)
def test_a_rule_of_rows(name):
    *shapes, step, right = ROWS[name]

    def kernel(turn):
        turn.dump(3, step(*(turn.dump(desc, turn.random(*shape)) for desc, shape in enumerate(shapes, 1))))

    answer = Answer(dump_of(kernel))
    assert answer.rules == {3: f"d3 = {right}"}
    answer.assert_passes_again()


@pytest.mark.parametrize(
    ("join", "right"),
    [
        (lambda old, new: old + new.sum(1), "d2 + sum(d1.reshape(-1, 8), axis=1)"),
        (lambda old, new: np.maximum(old, new.max(1)), "maximum(d2, max(d1.reshape(-1, 8), axis=1))"),
    ],
)
def test_a_running_value(join, right):
    def kernel(turn):
        turn.dump(2, join(turn.previous(2) if turn.loop else 0, turn.dump(1, turn.random(16, 8))))

    answer = Answer(dump_of(kernel))
    assert (answer.rules, answer.rows[2]["not_judged"]) == ({2: f"d2 = {right}"}, 4)


def test_a_cast_that_saturates():
    def kernel(turn):
        turn.dump(2, np.rint(turn.dump(1, turn.random() * 90)).clip(-128, 127), "i1")

    assert Answer(dump_of(kernel)).rules == {2: "d2 = clip(rint(d1), -128, 127)"}


@pytest.mark.parametrize("fault", [stale, garbage, half_written])
@pytest.mark.parametrize("data_type", ["f2", ml_dtypes.bfloat16, "f4", "i4"])
def test_a_broken_tile_is_named_and_the_next_step_is_not(fault, data_type):
    def kernel(turn):
        left, right = (turn.dump(desc, turn.random() * 100) for desc in (1, 2))
        turn.dump(4, turn.dump(3, left + right) - right * 1)

    answer = Answer(dump_of(kernel, data_type=data_type, faults={(1, 3, 2): fault}))
    assert (answer.verdict, answer.place, answer.rows[3]["broken"]) == ("DIFFERENT", ("AIV-1", 3, 2), 1)


@pytest.mark.parametrize("scale", [0, 1])
def test_zeros_and_unrelated_values_prove_no_rule(scale):
    def kernel(turn):
        for desc in range(12):
            turn.dump(desc, turn.random() * scale)

    assert Answer(dump_of(kernel)).status == 2


def test_a_log_of_a_recurrent_kernel_on_one_core():
    def kernel(turn):
        key, value, decay, query = (turn.dump(desc, turn.random(16) / 10) for desc in range(4))
        factor, update = turn.dump(4, np.exp(decay)), turn.dump(5, np.outer(value, key))
        kept = turn.dump(6, (turn.previous(7) if turn.loop else np.zeros((16, 16))) * factor)
        turn.dump(9, turn.dump(8, turn.dump(7, kept + update) * query).sum(axis=1))

    answer = Answer(log_of(dump_of(kernel, cores=1, loops=4)))
    operands = {desc: set(row["operands"]) for desc, row in answer.rows.items()}
    assert operands == {4: {2}, 5: {0, 1}, 6: {4, 7}, 7: {5, 6}, 8: {3, 7}, 9: {8}}
    answer.assert_passes_again()


def test_empty_tensors_are_not_judged():
    def kernel(turn):
        if turn.loop in (1, 3):
            turn.calls += [Dumped(desc, np.zeros(0, "f4")) for desc in (1, 2, 3)]
        else:
            add(turn)

    answer = Answer(dump_of(kernel, faults={(0, 3, 2): garbage}))
    assert (answer.place, answer.rows[3]["tiles"], answer.rows[3]["not_judged"]) == (("AIV-0", 3, 2), 16, 8)


def test_an_operand_that_is_often_empty():
    def kernel(turn):
        values = turn.dump(1, turn.random(0 if turn.loop == 2 else 64 - 8 * turn.loop))
        turn.dump(2, values * 2 if len(values) else turn.random())

    assert Answer(dump_of(kernel, cores=1, loops=3)).verdict in ("OK", None)


def test_zeros_beside_a_huge_operand():
    def kernel(turn):
        turn.dump(1, turn.random() * 1e30)
        turn.dump(2, np.zeros(64))

    assert Answer(dump_of(kernel)).status == 2


def test_a_value_that_seldom_changes_is_no_running_maximum():
    def kernel(turn):
        turn.dump(1, turn.random())
        turn.dump(2, turn.random() + 9 if turn.loop == 0 or (turn.core, turn.loop) == (1, 3) else turn.previous(2))

    assert Answer(dump_of(kernel)).verdict is None
