"""Triton's tensors of several dimensions, its masks and hex floats, and its interpreter."""

import numpy as np
import pytest

from helpers import DATA, jsonl, run

FORMS = DATA / "field" / "triton_forms"
FRAME = "-" * 33 + "HiIPU Print" + "-" * 33 + "\n=> Vec 0\n"
RANDOM = np.random.default_rng(0).standard_normal((2, 3, 20)).astype("f4")


def tensors_in(path):
    return [record for record in jsonl(path).records if record["type"] == "tensor"]


@pytest.mark.parametrize(("log", "golden"), [("3d", "f"), ("bool", "b"), ("hexf", "f"), ("interp", "acc")])
def test_the_reference_samples(log, golden):
    assert run("diff", FORMS / f"{log}.log", FORMS / f"{golden}.npy").status == 0


def test_hex_floats_are_exact():
    [tensor] = tensors_in(FORMS / "hexf.log")
    assert tensor["rounding"] == "exact"
    assert np.array_equal(np.float32(tensor["values"]), np.load(FORMS / "f.npy"))


@pytest.mark.parametrize(
    ("text", "data_type", "shape", "values"),
    [
        ("T", "bool", None, [True]),
        ("[F,F]", "bool", [2], [False, False]),
        ("[[F,T],\n[T,F]]", "bool", [2, 2], [False, True, True, False]),
        ("-0X1.8P+1", "float32", None, [-3]),
        ("[-INF,0X0P+0,NAN]", "float32", [3], ["-Infinity", 0, "NaN"]),
        ("(0, :, :):\n[[1,2]]\n[INFO] host\n(1, :, :):\n[[3,4]]", "int64", [2, 1, 2], [1, 2, 3, 4]),
        ("(0, 0, :, :):\n[[T],\n[F]]\n(0, 1, :, :):\n[[F],\n[T]]", "bool", [1, 2, 2, 1], [True, False, False, True]),
    ],
)
def test_an_operand(put, text, data_type, shape, values):
    path = put(FRAME + f" x: \n{text}\n" * 2)
    found = [(one["label"], one["loop"], one["data_type"], one["shape"], one["values"]) for one in tensors_in(path)]
    assert found == [("x", loop, data_type, shape, values) for loop in (0, 1)]
    assert jsonl(path).status == 0


@pytest.mark.parametrize("rest", ["(2, :, :):\n[[3,4]]", "(1, :, :):", "(1, :, :):\n[[3,", "(1, :, :):\n[[3]]"])
def test_a_lost_matrix_is_a_problem(put, rest):
    assert jsonl(put(FRAME + f" x: \n(0, :, :):\n[[1,2]]\n{rest}\n")).status == 3


@pytest.mark.parametrize("prefix", ["", "[rank0]: ", "2026-01-02 10:00:00 "])
@pytest.mark.parametrize(
    "array", [RANDOM, RANDOM[0] * 1e-6, RANDOM[0, 0], RANDOM > 0, np.int32(RANDOM * 99), np.float32([-np.inf, 2])]
)
def test_the_interpreter_prints_numpys_text(put, array, prefix):
    lines = "".join(f"({program}, 0, 0)  x:  {array}\n" for program in (0, 1, 0)).splitlines(keepends=True)
    found = tensors_in(put("".join(prefix + line for line in lines)))
    assert [(one["launch"], one["core"], one["label"]) for one in found] == [
        (0, "AIV-0", "x"),
        (0, "AIV-1", "x"),
        (1, "AIV-0", "x"),
    ]
    for one in found:
        assert one["shape"] == list(array.shape)
        values = [float(value) for value in one["values"]]
        np.testing.assert_allclose(values, array.ravel(), 1e-7, 5e-9 * (np.abs(array).max() > 1))


def test_an_array_that_numpy_shortened_is_a_problem(put):
    done = jsonl(put(f"(0, 0, 0)  x:  {np.arange(2000)}\n"))
    assert (done.status, done.records[0]["values"]) == (3, [0, 1, 2])
