"""A difference that a misreading explains does not blame the kernel."""

import json

import ml_dtypes
import numpy as np
import pytest

from dumpbuild import Dumped, ring_file
from helpers import DATA, run

FRAME = "-" * 33 + "HiIPU Print" + "-" * 33 + "\n=> Vec 0\n"
X = np.random.default_rng(1).standard_normal(64).astype("f4")
RINGS = DATA / "field" / "ring_two_processes" / "rings"


@pytest.fixture
def verdict(put, tmp_path):
    def diff(log, golden, *options):
        np.save(tmp_path / "x.npy", golden)
        done = run(
            "diff", put(log, "run.log") if isinstance(log, str) else log, tmp_path / "x.npy", *options, "-f", "json"
        )
        return json.loads(done.out)["verdict"]

    return diff


def operand(values, spelling="{:f}"):
    return " x: \n[" + ",".join(spelling.format(value) for value in values.tolist()) + "]\n"


def indexed(*cores):
    """Each core prints pairs of an index and a value."""
    return "".join(
        f"[AIV Block {core}/2] x[{at}]={value:f}\n" for core, pairs in enumerate(cores) for at, value in pairs
    )


def test_ranks_that_share_a_ring(verdict):
    records = run("parse", RINGS, "-f", "jsonl").records
    tiles = np.float32([one["values"] for one in records if one["type"] == "tensor"])
    assert verdict(RINGS, tiles[: len(tiles) // 2], "--place", "order") == "CANNOT TELL"
    assert verdict(RINGS, tiles, "--place", "order") == "INCOMPLETE"
    assert run("check", RINGS).out.startswith("INCOMPLETE")


def test_printed_indices(verdict):
    pairs = list(enumerate(X))
    wrong = [*pairs[32:63], (63, 9.0)]
    assert verdict(indexed(pairs[:32], pairs[32:]), X, "--print-values") == "EQUAL"
    assert verdict(indexed(pairs[:32], wrong), X, "--print-values") == "DIFFERENT"
    assert verdict(indexed(pairs[::2], pairs[1::2]), X, "--print-values") == "EQUAL"
    assert verdict(indexed(pairs[::7]), X, "--print-values") == "CANNOT TELL"
    swapped = [(at, X[(at + 32) % 64]) for at in range(64)]
    assert verdict(indexed(swapped[:32], swapped[32:]), X, "--print-values") == "CANNOT TELL"
    misplaced = [(2 * at, value) for at, value in pairs[:8]]
    assert verdict(indexed(misplaced), X, "--print-values", "--coverage", "any") == "CANNOT TELL"


@pytest.mark.parametrize("data_type", [np.float16, ml_dtypes.bfloat16])
def test_a_narrow_type_that_the_log_does_not_name(verdict, data_type):
    rounded = X.astype(data_type).astype("f4")
    assert verdict(FRAME + operand(rounded), X) == "CANNOT TELL"
    assert verdict(FRAME + operand(rounded), X, "--rtol", "1e-2") == "EQUAL"
    assert verdict(FRAME + operand(rounded), X + (np.arange(64) == 9)) == "DIFFERENT"
    assert verdict(FRAME + operand(X * 1.0005), X) == "DIFFERENT"


def test_float16_from_the_interpreter(verdict):
    assert verdict(f"(0, 0, 0)  x:  {X.astype('f2')}\n", X) == "CANNOT TELL"
    assert verdict(f"(0, 0, 0)  x:  {X.astype('f2')}\n", X.astype("f2")) == "EQUAL"


def test_hex_that_looks_decimal(verdict):
    offsets = np.int32([16, 32, 48, 64])
    assert verdict(FRAME + operand(offsets, "{:x}"), offsets) == "CANNOT TELL"
    assert verdict(FRAME + operand(offsets + 1, "{}"), offsets) == "DIFFERENT"


def test_two_operands_under_one_name(verdict):
    assert verdict(FRAME + operand(X) + operand(X[::-1] * 3), X) == "CANNOT TELL"
    assert verdict(FRAME + operand(X + (np.arange(64) == 9)) + operand(X[::-1] * 3), X) == "DIFFERENT"


@pytest.mark.parametrize(("files", "verdict"), [(1, "DIFFERENT"), (2, "CANNOT TELL")])
def test_steps_blames_no_tile_whose_loop_is_a_guess(put, tmp_path, files, verdict):
    tiles = np.random.default_rng(0).normal(0, 1, (8, 64)).astype("f4")
    calls = [(Dumped(1, tile), Dumped(2, 2 * tile + (loop == 5))) for loop, tile in enumerate(tiles)]
    for number in range(files):
        records = [call.in_ring(0) for pair in calls[8 // files * number :][: 8 // files] for call in pair]
        put(ring_file(records, physical=number), f"rings/asc_kernel_data_aiv_{number}.bin")
    assert run("steps", tmp_path / "rings", "--rule", "d2 = 2 * d1", "-f", "json").json["verdict"] == verdict
