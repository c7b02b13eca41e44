"""`dumpview trace`: the script behaves as it does under Python, and the file has what it computed."""

import json
import subprocess
import sys
import textwrap

import numpy as np
import pytest

from dumpview.formats.golden.reader import merged, open_golden
from dumpview.model.errors import InputError
from helpers import PROGRAM, run, spawn

X = np.arange(12, dtype="f4").reshape(3, 4)
HEAD = "import numpy as np\nx = np.arange(12, dtype='f4').reshape(3, 4)\n"


@pytest.fixture
def script(tmp_path, put, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    return lambda text, name="gen.py", head=HEAD: put(head + textwrap.dedent(text).lstrip("\n"), name)


def as_under_python(*words):
    """Return the traced run, once its status and output are known to be those of a plain one."""
    traced = subprocess.run([*PROGRAM, "trace", *words], capture_output=True, text=True)
    plain = subprocess.run([sys.executable, "-B", *words], capture_output=True, text=True)
    own_lines = [line for line in traced.stderr.splitlines() if not line.startswith("dumpview: ")]
    assert own_lines == plain.stderr.splitlines()
    assert traced.stdout.splitlines() == plain.stdout.splitlines()
    assert traced.returncode == plain.returncode
    return traced


LANGUAGE = '''
"""A docstring."""
from __future__ import annotations
import asyncio, dataclasses, enum, gc, inspect, os, pickle, signal, sys, threading, warnings
print("numpy" in sys.modules, os.environ.get("OPENBLAS_NUM_THREADS"), gc.get_threshold(), signal.getsignal(2))
import numpy as np
print(__doc__, __name__, __file__, sys.argv, sys.path, sorted(globals()), "torch" in sys.modules)
def say(value):
    print("evaluated", value)
    return value
a = np.arange(6.0)
say(a)[say(1) : say(3)] *= say(2)
say(a)[say(0)] = b = say(7)
a[0], (a[1], *rest) = a[1], (a[0], 1, 2)
print(a, f"{a[0] + 1 = }", sys.getrefcount(a))
class Colour(enum.Enum):
    RED = 1
@dataclasses.dataclass
class Base:
    size: np.ndarray[int] = 2 * 3
    __hidden = np.ones(2) + 1
    squares = [n * n for n in range(3)]
    def f(self, y: a.b[0]) -> np.c:
        "Another docstring."
        self.__hidden += y
        return sorted(locals()), self.__hidden
class Child(Base):
    def f(self, y):
        return super().f(y + 1)
    @property
    def total(self):
        return say(np.ones(1))
    @total.setter
    def total(self, value):
        say(value)
Child().total += 1
print(Child().f(1), Base.__annotations__, Base.f.__annotations__, Base.f.__doc__, inspect.getsource(Child.f))
match [Colour.RED, -1, 1 + 2j]:
    case [Colour.RED, -1, 1 + 2j] if a.sum() > 0:
        print("matched")
def turns():
    for n in range(3):
        a[n] += yield a[n] * 2
g = turns()
print(next(g), g.send(1), (lambda v=a + 1: v * 2)(), [y := a[n] for n in range(2)], y)
async def later():
    return a + await asyncio.sleep(0, 1)
print(asyncio.run(later()))
class Loud:
    def __bool__(self):
        return say(False)
    def __lt__(self, other):
        return self
    def __getitem__(self, key):
        return say(key)
    def __setitem__(self, key, value):
        say(key)
if Loud() < 1 < 2 or not Loud():
    Loud()[1:2, ...] += (3,)
grown = np.zeros(2)
for n in range(3):
    grown[n] = n
    grown.resize(n + 3)
else:
    print(grown, pickle.loads(pickle.dumps(Child())))
thread = threading.Thread(target=lambda: np.add(a, 1, out=a))
thread.start(), thread.join()
np.float32(1) / np.zeros(1)
print(1 is 1, np.array(["a"]), np.array([None]), np.ones(1) * 1j, np.str_("b"), np.zeros(0), np.datetime64("2020"))
np.random.seed(1)
print(np.random.rand(2), a)
del a[0:0], b
'''


def test_the_language_works_as_ever(script):
    script(LANGUAGE, "scripts/gen.py", head="")
    assert "cannot delete array" in as_under_python("scripts/gen.py", "-o", "--help", "--", "x").stderr
    assert open_golden("steps.npz", None).notes == (
        "The script failed with ValueError, so the trace has only the steps before that.",
    )


def test_steps_have_their_values_names_and_places(script, tmp_path):
    script("def double(v):\n    return v * 2\n", "scripts/helper.py", head="")
    script(
        """
        import os, helper
        os.chdir("scripts")
        y = helper.double(x + 1)
        same = y.copy()
        """,
        "scripts/gen.py",
    )
    assert spawn("trace", "scripts/gen.py").err == "dumpview: note: wrote 4 steps to steps.npz\n"
    assert not list(tmp_path.rglob("*.pyc"))
    steps = {key: stored.step for key, stored in open_golden("steps.npz", None).tensors.items()}
    assert [(s.order, s.text, s.location, s.name, s.called_from) for s in steps.values()][2:] == [
        (2, "x + 1", "scripts/gen.py:5", None, None),
        (3, "v * 2", "scripts/helper.py:2", "y", "scripts/gen.py:5"),
    ]
    assert steps["y@2"].line_text == "return v * 2"
    assert np.load("steps.npz")["y@2"].tolist() == ((X + 1) * 2).tolist()


@pytest.mark.parametrize(
    "ending",
    [
        "import sys; sys.exit(3)",
        pytest.param("import sys; sys.exit('no good')", marks=pytest.mark.long),
        pytest.param("import broken", marks=pytest.mark.long),
        "def f(v):\n    for n in range(9):\n        x[n] += v.sum()\ntry:\n    f(x)\nfinally:\n    x @ x",
    ],
)
def test_a_script_that_fails_still_gives_a_trace(script, ending):
    script("def f(:\n", "broken.py")
    script(ending)
    assert "dumpview: warning: The script" in as_under_python("gen.py").stderr
    assert np.load("steps.npz")["x@2"].tolist() == X.tolist()
    np.save("other.npy", X)
    (note,) = merged([open_golden("steps.npz", None), open_golden("other.npy", None)]).notes
    assert "only the steps before" in note


@pytest.mark.long
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_other_processes_leave_the_trace_alone(script, method):
    script(f"""
        import multiprocessing
        def square(v):
            return v * v
        if __name__ == "__main__":
            with multiprocessing.get_context("{method}").Pool(1) as pool:
                y = np.stack(pool.map(square, x))
            print(y)
        """)
    as_under_python("gen.py")
    assert np.load("steps.npz")["y@8"].tolist() == (X * X).tolist()


@pytest.mark.long
def test_the_budget_keeps_the_last_steps_and_the_small_ones(script, tmp_path):
    lines = "".join(f"y = y + {n}\n" for n in range(1, 21))
    script(f"y = np.zeros(1 << 16, 'f4')\nfor n in range(99):\n    y * n - n\n{lines}")
    done = spawn("trace", "--budget", "1", "gen.py")
    assert (tmp_path / "steps.npz").stat().st_size < 1.01 * (1 << 20)
    arrays = np.load("steps.npz")
    assert (arrays["y@25"] == sum(range(21))).all() and (arrays["y@24"] == sum(range(20))).all() and "x@2" in arrays
    (note,) = open_golden("steps.npz", None).notes
    assert note in done.err and "budget of 1 MiB left out" in note and "gen.py:5" in note


@pytest.mark.long
def test_only_an_earlier_trace_is_replaced_unasked(script, tmp_path):
    script("print('ran')")
    np.savez("steps.npz", mine=X)
    for words in (["gen.py"], ["-o", "gen.py", "--force", "gen.py"], ["-o", "gen.py/steps.npz", "gen.py"], ["none.py"]):
        done = spawn("trace", *words)
        assert (done.status, done.out) == (2, "")
    assert list(np.load("steps.npz")) == ["mine"]
    assert spawn("trace", "--force", "gen.py").status == spawn("trace", "gen.py").status == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["gen.py", "steps.npz"]
    script("import os; os._exit(0)")
    done = spawn("trace", "gen.py")
    assert done.status == 2 and "steps.npz is from an earlier run" in done.err


@pytest.mark.long
def test_a_missing_module_gets_advice(script):
    script("import not_installed_here", head="")
    done = as_under_python("gen.py")
    assert done.returncode == 1 and "install dumpview there, and run: python -m dumpview trace" in done.stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda index: index.update(version=2), "version 2, which needs a newer dumpview"),
        (lambda index: index.update(steps=7), "damaged"),
        (lambda index: index["steps"][0].update(key="gone"), "damaged"),
        (lambda index: index["steps"][0].update(order="1"), "damaged"),
        (lambda index: index["steps"][0].update(stacked=5), "damaged"),
        (lambda index: index["steps"][0].update(data_type="bfloat16"), "damaged"),
        (lambda index: index["steps"][0].pop("text"), "damaged"),
        (lambda index: index.clear(), "damaged"),
    ],
)
def test_a_trace_that_cannot_be_read(tmp_path, change, message):
    step = {"key": "x", "data_type": "float32", "is_result": False, "order": 0}
    step |= {"text": "x", "location": "a.py:1", "line_text": "x"}
    index = {"format": "dumpview trace", "version": 1, "notes": [], "steps": [step]}
    np.savez(tmp_path / "good.npz", x=X, dumpview_trace=json.dumps(index))
    assert run("stats", tmp_path / "good.npz").status == 0
    change(index)
    np.savez(tmp_path / "bad.npz", x=X, dumpview_trace=json.dumps(index))
    with pytest.raises(InputError, match=message):
        open_golden(str(tmp_path / "bad.npz"), None)


@pytest.mark.long
def test_torch_computes_and_fails_as_ever(script):
    pytest.importorskip("torch")
    script("""
        import torch
        import torch.nn.functional as F
        torch.manual_seed(0)
        q = torch.randn(1, 2, 8, 16, requires_grad=True)
        y = F.scaled_dot_product_attention(q, q, q, dropout_p=0.5) + F.scaled_dot_product_attention(q, q, q)
        F.dropout(F.layer_norm(y, [16]).softmax(-1)).square().sum().backward()
        with torch.inference_mode():
            print(F.scaled_dot_product_attention(q, q, q, dropout_p=0.5).sum().item())
        @torch.jit.script
        def scripted(v):
            return F.gelu(v) * 2
        grown = torch.ones(2) + 1
        grown.resize_(64).fill_(1)
        print(q.grad.tolist(), torch.rand(2), scripted(grown), torch.vmap(lambda v: v * 2)(grown), q._version)
        print(torch.jit.trace(lambda v: v.t() * v.shape[0], torch.ones(2, 2)).code, torch.eye(2).to_sparse() * 2)
        layer = torch.nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).eval()
        with torch.no_grad():
            print(layer(q[0]).tolist(), F.silu(torch.ones(2, device="meta")))
        torch.ones(2) + torch.ones(3)
        """)
    assert "must match the size" in as_under_python("gen.py").stderr
    assert open_golden("steps.npz", None).notes[1:] == ("Tensors on the device meta were left out.",)


@pytest.mark.long
def test_compilers_get_the_code_as_it_was_written(script):
    script("def far(v):\n    return v + 1\n", "other.py", head="")
    script("""
        import other
        def njit(function):
            print(function.__code__.co_code, function.__code__.co_consts)
        @njit
        def decorated(v):
            return v * 2
        njit(other.far), njit(lambda v: -v)
        """)
    as_under_python("gen.py")


@pytest.mark.long
def test_torch_compile_still_compiles(script):
    pytest.importorskip("torch")
    script("def far(v):\n    return v.sin() + 1\n", "other.py", head="")
    script("""
        import torch, other
        def backend(graph, inputs):
            print(graph.code)
            return graph
        model = lambda v: other.far(v * 2)
        print(torch.compile(model, backend=backend, fullgraph=True)(torch.ones(2)))
        """)
    assert "sin" in as_under_python("gen.py").stdout


@pytest.mark.long
def test_an_array_that_is_saved_after_a_loop_is_a_step(script):
    script("for n in range(3):\n    x = x * 2\nx.tofile('golden.bin')")
    as_under_python("gen.py")
    assert np.load("steps.npz")["x@5"].tolist() == (X * 8).tolist()
