"""Small kernels whose checkpoints follow from one another, and what `steps` says about them."""

from pathlib import Path

import numpy as np

from dumpbuild import Dumped, workspace
from helpers import run
from tiled import place


class Turn:
    """One loop of one core. It dumps in `data_type`, and computes in float32."""

    def __init__(self, core, loop, calls, data_type, faults):
        self.core, self.loop, self.calls, self._type, self._faults = core, loop, calls, data_type, faults
        self._rng = np.random.default_rng([core, loop])

    def random(self, *shape):
        return self._rng.uniform(-2, 2, shape or 64).astype("f4")

    def previous(self, desc):
        return next(call.values for call in reversed(self.calls) if call.desc == desc).astype("f4")

    def dump(self, desc, values, data_type=None, **options):
        """Return what the kernel goes on with."""
        if fault := self._faults.get((self.core, desc, self.loop)):
            values = fault(self, desc, np.array(values))
        self.calls.append(Dumped(desc, np.asarray(values).astype(data_type or self._type), **options))
        return self.calls[-1].values.astype("f4")

    def inputs(self, *shape):
        return self.dump(1, self.random(*shape)), self.dump(2, self.random(*shape))


def calls_of(kernel, cores=4, loops=6, data_type="f4", faults=None):
    """`faults` has a function for a core, a desc and a loop."""
    calls = {core: [] for core in range(cores)}
    for core, own in calls.items():
        for loop in range(loops):
            kernel(Turn(core, loop, own, data_type, faults or {}))
    return calls


def dump_of(kernel, *, size=1 << 17, name="dump.bin", **options):
    Path(name).write_bytes(workspace(calls_of(kernel, **options), size))
    return name


def log_of(*dumps):
    """Each dump becomes a launch."""
    Path("run.log").write_bytes(b"".join(run("parse", dump, "-f", "cann").raw for dump in dumps))
    return "run.log"


def add(turn):
    left, right = turn.inputs()
    turn.dump(3, left + right)


def stale(turn, desc, values):
    return turn.previous(desc)


def garbage(turn, desc, values):
    return turn.random(*values.shape) * 20


def half_written(turn, desc, values):
    return np.concatenate([values[: len(values) // 2], turn.previous(desc)[len(values) // 2 :]])


def rule_options(rules):
    return [word for rule in rules for word in ("--rule", rule)]


class Answer:
    """With nothing to check, the verdict is None."""

    def __init__(self, dump, *options, rules=()):
        self._dump, self._options = dump, options
        done = run("steps", dump, *options, *rule_options(rules), "-f", "json")
        assert done.raw or "nothing to check" in done.err, done.err
        self.status, self.json = done.status, done.json if done.raw else {"verdict": None, "first": None, "steps": []}
        self.verdict, self.place = self.json["verdict"], self.json["first"] and place(self.json["first"])
        self.rows = {row["desc"]: row for row in self.json["steps"]}
        self.rules = {desc: row["rule"] for desc, row in self.rows.items()}

    def assert_passes_again(self):
        """The found rules pass, and judge the same tiles when they are given."""
        again = Answer(self._dump, *self._options, rules=self.rules.values())
        assert (self.verdict, again.verdict) == ("OK", "OK")
        assert [row["tiles"] for row in again.rows.values()] == [row["tiles"] for row in self.rows.values()]
