"""A labels file is read unasked, so its rules reach only their operands, in bounded time and memory."""

import json
import os
import resource
from pathlib import Path

import pytest

from helpers import run, spawn
from stepwise import add, dump_of

CUBE = "(d1[:, None, None] * d1[:, None] * d1)"
FOURTH = f"({CUBE}[..., None] * d1[:24])"
GROWING = "d1[:1 + 63 * (d2[0] > 0)]"


def write_rules(*rules):
    tables = (f"[l{number}]\ndesc = {number + 10}\nrule = {json.dumps(rule)}\n" for number, rule in enumerate(rules))
    Path("dumpview.toml").write_text("".join(tables))


@pytest.mark.parametrize(
    "right",
    [
        "__import__('os').mkdir('reached')",
        "open('reached', 'w')",
        "d1.tofile('reached')",
        "np.save('reached', d1)",
        "np.load(d1)",
        "eval(d1)",
        "d1.__class__",
        "d1.ctypes.data",
        "np.lib.exp(d1)",
        "(lambda: 1)()",
        "[1 for _ in d1]",
        "(d2 := d1)",
        "f'{d1}'",
        "exp(*d1)",
        "sum(d1, **d2)",
        "sum(d1, out=d2)",
        "add(d1, d1, d2)",
    ],
)
def test_a_rule_reaches_nothing_but_its_operands(right):
    write_rules(f"d3 = {right}")
    assert run("steps", dump_of(add)).status == 2
    assert sorted(os.listdir()) == ["dump.bin", "dumpview.toml"]


def limit():
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))


HOSTILE = {
    "a huge broadcast": ([f"d3 = sum({CUBE}[..., None, None, None] * {CUBE})"], "too many"),
    "a huge product": ([f"d3 = sum(outer({CUBE}, {CUBE}))"], "too many"),
    "deep nesting": (["d3 = " + "(" * 900 + "d1" + ")" * 900], "nested"),
    "many signs": (["d3 = " + "-" * 1900 + "d1"], "300 parts"),
    "a long chain": (["d3 = d1" + "+d1" * 600], "300 parts"),
    "a long text": (["d3 = d1" + " + d1" * 100_000], "2,000 characters"),
    "erf": ([f"d3 = sum(erf({FOURTH}))"], "too many"),
    "slow remainders": ([f"d3 = sum({FOURTH} * 1e300 % 1e-300)"], "too many"),
    "much work in each tile": ([f"d3 = sum({FOURTH})"], "stopped"),
    "much work on the left side": ([f"d3[loop + 0 * sum({FOURTH.replace('d1', 'd3')})] = 1"], "stopped"),
    "sizes that grow after the first tile": (
        [f"d3 = sum({FOURTH.replace('d1', GROWING)})"],
        "too many",
    ),
    "many labels": ([f"d3 = d1 + {number}" for number in range(3000)], "stopped"),
}


@pytest.mark.long
@pytest.mark.parametrize("name", HOSTILE)
def test_a_costly_rule_is_refused(name):
    def kernel(turn):
        """The tiles of the first 16 cores fill one evaluation, and the last core's come in the next."""
        turn.dump(1, turn.random())
        turn.dump(2, [turn.core >= 16] * 64)
        turn.dump(3, turn.random())

    rules, said = HOSTILE[name]
    write_rules(*rules)
    dump = dump_of(kernel, cores=17, loops=64)
    done = spawn("steps", dump, preexec_fn=limit, env={**os.environ, "OPENBLAS_NUM_THREADS": "1"})
    assert done.status == 2 and said in done.err, done.err[:300]


def test_a_tower_of_powers_is_only_infinite():
    write_rules("d3 = 9 ** 9 ** 9 ** 9")
    done = spawn("steps", dump_of(add), preexec_fn=limit, env={**os.environ, "OPENBLAS_NUM_THREADS": "1"})
    assert done.status == 1 and "expected inf" in done.out
