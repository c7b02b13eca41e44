"""`dumpview.trace`, and with it which arrays become steps."""

import functools
import importlib
import linecache
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest

import dumpview
from dumpview.formats.golden.reader import from_memory, open_golden

X = np.arange(1, 21, dtype="f4").reshape(5, 4)


def values(trace, text):
    """The values of the steps with this text, in order."""
    assert not trace.notes
    return [array.tolist() for step, array in trace if step.text == text]


def centre(v):
    return v - v.mean(axis=0)


def test_arguments_helpers_and_the_result():
    def reference(x, *, scale):
        assert x.ndim == 2
        first = centre(x) * scale
        second = centre(x * x)
        return {"first": first, "both": (second, first)}

    code = reference.__code__
    trace = dumpview.trace(reference, X, scale=3)
    assert reference.__code__ is code
    assert values(trace, "x") == [X.tolist()]
    assert values(trace, "v.mean(axis=0)") == [X.mean(0).tolist(), (X * X).mean(0).tolist()]
    results = {key: stored for key, stored in from_memory(trace).tensors.items() if stored.is_result}
    assert sorted(results) == ["result.both.0", "result.both.1", "result.first"]
    assert results["result.first"].step.name == "first"
    assert bytes(results["result.first"].data) == trace.result["first"].tobytes() == ((X - X.mean(0)) * 3).tobytes()
    assert "centre(x) * scale" in repr(trace)


class Scaler:
    def __call__(self, x):
        return x * 2 + 1

    @functools.cache  # noqa: B019
    def cached(self):
        return X * 2 + 1


@pytest.mark.parametrize(
    ("function", "args"),
    [(lambda x: x * 2 + 1, [X]), (Scaler(), [X]), (Scaler().cached, []), (functools.partial(Scaler(), X), [])],
)
def test_kinds_of_function(function, args):
    arrays = [array.tolist() for _, array in dumpview.trace(function, *args)]
    assert arrays[-2:] == [(X * 2).tolist(), (X * 2 + 1).tolist()]


def test_a_notebook_cell_and_no_source(monkeypatch):
    cell, scope = "def f(x):\n    return x * 2 + 1\n", {"__name__": "__main__"}
    exec(compile(cell, "<cell 1>", "exec"), scope)
    trace = dumpview.trace(scope["f"], X)
    assert [array.tolist() for _, array in trace] == [X.tolist(), (X * 2 + 1).tolist()]
    assert "its source is missing" in trace.notes[0]
    monkeypatch.setitem(linecache.cache, "<cell 1>", (len(cell), None, cell.splitlines(True), "<cell 1>"))
    assert values(dumpview.trace(scope["f"], X), "x * 2") == [(X * 2).tolist()]


def test_a_file_that_was_edited_after_its_import_is_not_run(put, monkeypatch):
    monkeypatch.syspath_prepend(put("def f(x):\n    return x + 2\n", "edited_later.py").parent)
    module = importlib.import_module("edited_later")
    put("def f(x):\n    return x - 2\n", "edited_later.py")
    assert dumpview.trace(module.f, X).result.tolist() == (X + 2).tolist()


def test_a_result_in_place_of_a_function():
    with pytest.raises(dumpview.OptionError, match="write trace"):
        dumpview.trace(X)


def test_changes_in_place():
    def reference(x):
        state, total = np.ones((2, 4), "f4"), np.zeros(4, "f4")
        for t in range(4):
            state[t % 2] *= x[t]
            np.add(total, x[t], out=total)
        state += 1
        state.sort(axis=0)
        state[0][::2] = 0

    trace = dumpview.trace(reference, X)
    final = np.array([X[0] * X[2], X[1] * X[3]])
    assert values(trace, "state[t % 2] *= x[t]") == [[*X[:2].tolist(), *final.tolist()], final.tolist()]
    assert values(trace, "np.add(total, x[t], out=total)") == [X[:4].cumsum(0).tolist(), X[:4].sum(0).tolist()]
    assert values(trace, "state += 1") == [(final + 1).tolist()]
    assert values(trace, "state[0][::2] = 0")[-1] == ((final + 1) * [[0, 1, 0, 1], [1] * 4]).tolist()


@pytest.mark.parametrize("each", [map, ThreadPoolExecutor(1).map])
def test_an_array_that_is_filled_by_calls(each):
    out = np.zeros_like(X)

    def fill(row):
        out[row] = X[row] + 1

    steps = list(dumpview.trace(lambda: list(each(fill, range(5)))))
    assert any(array.tolist() == (X + 1).tolist() for _, array in steps)
    assert max(array.size for _, array in steps) == X.size


def test_scalars_in_a_loop():
    def reference(x):
        total, out = np.float64(0), np.empty(len(x))
        for n in range(len(x)):
            total += x[n] * x[n]
            out[n] = -total
        return out

    x = np.arange(10_000.0)
    trace = dumpview.trace(reference, x)
    assert values(trace, "x[n] * x[n]") == [(x * x).tolist()]
    assert values(trace, "total += x[n] * x[n]") == [(x * x).cumsum().tolist()]
    assert len(trace) == 5


def test_blocks_of_different_shapes():
    def reference(x):
        for n in range(0, 5, 2):
            x[n : n + 2] * 2
            x.T[:, n : n + 2] * 3
        for shape in [(2, 3), (4, 1)]:
            np.full(shape, 7)

    trace = dumpview.trace(reference, X)
    assert values(trace, "x[n : n + 2] * 2") == [(X * 2).tolist()]
    assert values(trace, "x.T[:, n : n + 2] * 3") == [(X.T * 3).tolist()]
    assert values(trace, "x.T") == [X.T.tolist()]
    assert values(trace, "np.full(shape, 7)") == [[[7] * 3] * 2, [[7]] * 4]


def test_large_arrays_that_differ_in_one_value():
    def reference():
        for n in (0, 0, 1, 2):
            (np.arange(100_000) == n + 1).astype("i4")

    ((_, stack),) = [one for one in dumpview.trace(reference) if one[1].dtype == "i4"]
    assert stack.argmax(1).tolist() == [1, 1, 2, 3] and stack.sum() == 4


def test_the_result_is_kept_whatever_the_budget(monkeypatch):
    monkeypatch.setenv("DUMPVIEW_TRACE_BUDGET", "0.001")
    trace = dumpview.trace(lambda: np.arange(1000) * 2)
    assert [array.tolist() for _, array in trace] == [list(range(0, 2000, 2))]
    assert "left out" in trace.notes[0]


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, ml_dtypes.float8_e5m2, ml_dtypes.int4, bool, ">i4", "u8"])
def test_types_are_saved_exactly(tmp_path, dtype):
    x = np.array([0, 1, 3, 7]).astype(dtype)
    trace = dumpview.trace(lambda: x[::-1])
    assert [array.tolist() for _, array in trace] == [x[::-1].tolist()]
    trace.save(tmp_path / "steps.npz")
    golden = open_golden(str(tmp_path / "steps.npz"), None)
    data_type, raw, _ = golden.values("result", golden.tensors["result"].data_type)
    assert data_type.widen(raw).tolist() == x[::-1].astype("f8").tolist()
    assert golden.tensors["result"].is_result


def has(trace, inside, expected):
    found = (array for step, array in trace if step.inside == inside and array.size == expected.size)
    return any(np.allclose(array.astype("f8").ravel(), expected.ravel(), rtol=1e-4, atol=1e-6) for array in found)


@pytest.mark.long
@pytest.mark.parametrize("mode", ["enable_grad", "inference_mode"])
def test_fused_calls_are_opened(mode):
    torch = pytest.importorskip("torch")
    functional = torch.nn.functional
    x = np.random.default_rng(0).standard_normal((1, 2, 6, 16)).astype("f4")
    centred, scores = x - x.mean(-1, keepdims=True), x @ x.swapaxes(-1, -2) / 4
    powers, weights = (np.exp(one - one.max(-1, keepdims=True)) for one in (x, scores))
    cases = {
        "layer_norm": (lambda t: functional.layer_norm(t, [16]), [x.mean(-1), centred, (x.var(-1) + 1e-5) ** -0.5]),
        "softmax": (lambda t: t.softmax(-1), [x.max(-1), powers, powers.sum(-1)]),
        "silu": (functional.silu, [np.exp(-x), 1 / (1 + np.exp(-x))]),
        "gelu": (functional.gelu, [x * 0.5**0.5]),
        "group_norm": (lambda t: functional.group_norm(t, 2), [x.mean((2, 3))]),
        "rms_norm": (lambda t: functional.rms_norm(t, [16]), [(x * x).mean(-1), (x * x).mean(-1) ** -0.5]),
        "scaled_dot_product_attention": (
            lambda t: functional.scaled_dot_product_attention(t, t, t),
            [scores, weights, weights.sum(-1), weights / weights.sum(-1, keepdims=True)],
        ),
    }
    for name, (function, parts) in cases.items():
        with getattr(torch, mode)():
            trace = dumpview.trace(function, torch.tensor(x))
            assert torch.equal(trace.result, function(torch.tensor(x))) and not trace.notes
        assert all(has(trace, name, part) for part in parts), name


@pytest.mark.long
def test_a_module_in_bfloat16():
    torch = pytest.importorskip("torch")

    class Block(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.norm = torch.nn.LayerNorm(4, dtype=torch.bfloat16)

        def forward(self, x):
            y = self.norm(x) * 3
            for row in range(2):
                y[row].add_(x[row])
            return y + 1

    x, block = torch.tensor(X).bfloat16(), Block()
    trace = dumpview.trace(block, x)
    y = block.norm(x) * 3
    assert values(trace, "self.norm(x) * 3") == [y.tolist()]
    assert values(trace, "y[row].add_(x[row])") == [(y + x)[:2].tolist(), (y + x)[:2].tolist() + y[2:].tolist()]
    assert has(trace, "layer_norm", X.mean(-1))
    assert [array.dtype.name for _, array in trace][-1] == "bfloat16"
    trace.result.sum().backward()
    assert block.norm.bias.grad.tolist() == [15] * 4
