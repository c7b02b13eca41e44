"""The evaluator computes many tiles at once. Plain NumPy, one tile at a time, says what it must give."""

import math

import ml_dtypes
import numpy as np
import pytest

from dumpview.analysis.steps import evaluate
from dumpview.analysis.steps.syntax import Operand, parse_rule

RNG = np.random.default_rng(1)
SHAPES = {"a": (4, 6), "b": (4, 6), "row": (6,), "one": ()}
TILES = {name: RNG.uniform(-3, 3, (3, *shape)) for name, shape in SHAPES.items()}
TILES |= {"i": RNG.integers(-99, 99, (3, 6)), "j": RNG.integers(0, 5, (3, 6))}
NOT_IN_NUMPY = {
    "rsqrt": lambda x: x**-0.5,
    "relu": lambda x: x * (x > 0),
    "sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
    "erf": lambda x: np.reshape([math.erf(one) for one in x.flat], x.shape),
    "bfloat16": lambda x: x.astype(ml_dtypes.bfloat16),
}
OF_ONE = "abs sign sqrt square reciprocal negative exp exp2 expm1 log log2 log10 log1p sin cos tan tanh sinh cosh"
OF_ONE += " arctan rint round floor ceil trunc float16 float32 " + " ".join(NOT_IN_NUMPY)
OF_TWO = "power logaddexp arctan2 maximum minimum add subtract multiply divide mod"
REDUCTIONS = "sum mean max min amax amin prod var std argmax argmin any all"
EXPRESSIONS = [
    *(f"{name}(a)" for name in OF_ONE.split()),
    *(f"{name}(a, row)" for name in OF_TWO.split()),
    *(f"{name}(log(floor(a)))" for name in ("isnan", "isinf", "isfinite")),
    *(f"{name}(trunc(a){how})" for name in REDUCTIONS.split() for how in ("", ", 0", ", axis=-1, keepdims=True")),
    *(f"{name}(a{how})" for name in ("cumsum", "cumprod") for how in ("", ", axis=1")),
    *(f"rint(a) {sign} ceil(row)" for name in ("+ - * / ** // %", "== != < <= > >=") for sign in name.split()),
    *(f"i {sign} j" for sign in ("&", "|", "^", "<<", ">>")),
    *("-a", "+a", "~(a > 0)", "a * one", "pi * a", "np.pi", "minimum(a, inf)", "a + nan", "np.exp(a)", "a.sum(axis=0)"),
    *("one > 0 and one < 2", "one > 0 or one < -2", "not one > 0", "a if one > 0 else b"),
    *("clip(a, -1, row)", "where(a > b, a, 0)", "size(a)", "outer(row, a)", "dot(row, row)", "matmul(a, row)"),
    *("a @ b.T", "row @ a.T", "a.reshape(2, -1)", "reshape(a, (3, 8))", "a.ravel()", "a.T.flatten()"),
    *("transpose(a)", "a.reshape(2, 3, 4).transpose(1, -1, 0)", "concatenate([a, b])", "concatenate((a, b), axis=1)"),
    *("a[1]", "a[-1, 2]", "a[1:, ::-2]", "row[:, None]", "a[..., :2]", "a[:1 + 1]"),
]


@pytest.mark.parametrize("text", EXPRESSIONS)
def test_an_expression_gives_what_numpy_gives(text):
    operands = {Operand(name): values.astype("f8") for name, values in TILES.items()}
    computed = evaluate.Evaluation(operands).of(parse_rule(f"d1 = {text}").right)
    for tile, ours in enumerate(np.broadcast_to(computed, (3, *computed.shape[1:]))):
        names = vars(np) | NOT_IN_NUMPY | {"np": np} | {name: values[tile] for name, values in TILES.items()}
        with np.errstate(all="ignore"):
            theirs = np.asarray(eval(text, names)).astype("f8")
        assert ours.shape == theirs.shape
        np.testing.assert_allclose(ours, theirs, rtol=1e-12)


def test_every_function_is_among_those():
    names = (*evaluate._ELEMENTWISE, *evaluate._REDUCTIONS, *evaluate._RUNNING)
    assert [name for name in names if not any(text.startswith(f"{name}(") for text in EXPRESSIONS)] == []
