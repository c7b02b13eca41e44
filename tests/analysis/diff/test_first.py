"""Which difference is the first, and what only follows from it."""

import numpy as np
import pytest

import dumpview
from dumpbuild import Dumped, workspace
from helpers import run

VALUES = np.random.default_rng(0).uniform(1, 9, (3, 4, 32)).astype("f2")  # by checkpoint and loop
CUBE = 50  # the slot of AIC-0


def tile(step, loop, wrong):
    return VALUES[step, loop] + np.float16(wrong.get((step, loop), 0)) * (np.arange(32) == 5).astype("f2")


def vector_kernel(wrong, name, put):
    return put(workspace({0: [Dumped(step, tile(step, loop, wrong)) for loop in range(4) for step in range(3)]}), name)


def mix_kernel(wrong, descs, name, put):
    def calls(steps, **options):
        return [Dumped(descs[step], tile(step, loop, wrong), **options) for loop in range(4) for step in steps]

    return put(workspace({0: calls([1]), CUBE: calls([0, 2], position="L0C")}), name)


def test_a_tile_that_was_dumped_after_another_wrong_one_is_never_first(put):
    found = dumpview.compare(vector_kernel({(0, 3): 1, (2, 0): 1}, "bad.bin", put), vector_kernel({}, "good.bin", put))
    assert (found.first.desc, found.first.loop) == (2, 0)


def test_the_earlier_checkpoint_comes_before_the_earlier_loop_of_another_core(put):
    def kernel(name, *wrongs):
        calls = [[Dumped(step, tile(step, loop, wrong)) for loop in range(4) for step in range(3)] for wrong in wrongs]
        return put(workspace(dict(enumerate(calls))), name)

    found = dumpview.compare(kernel("bad.bin", {(2, 0): 1}, {(0, 3): 1}), kernel("good.bin", {}, {}))
    assert (found.first.desc, found.first.loop, found.tensors[2].follows_from_first) == (0, 3, False)


@pytest.mark.parametrize(
    ("descs", "labels", "first", "guess"),
    [
        ((10, 20, 30), "", 20, "the descs"),
        ((10, 40, 30), "", 30, "the descs"),
        ((30, 40, 10), "", 40, "cube, vector, cube"),  # these descs contradict the cube's own order
        ((10, 40, 30), "s = 10\np = 40\no = 30", 40, None),
        ((10, 40, 30), "o = {desc = 30, order = 3}\ns = {desc = 10, order = 1}\np = {desc = 40, order = 2}", 40, None),
    ],
)
def test_the_order_between_cube_and_vector(put, descs, labels, first, guess):
    paths = mix_kernel({(1, 2): 1, (2, 2): 1}, descs, "bad.bin", put), mix_kernel({}, descs, "good.bin", put)
    found = dumpview.compare(*paths, labels=put(labels, "labels.toml") if labels else None)
    assert found.first.desc == first
    assert [guess in note for note in found.notes] == ([True] if guess else [])


def test_the_goldens_keys_give_the_order_and_the_origin_is_named(put, tmp_path):
    path = mix_kernel({(1, 2): 1, (2, 2): 1}, (10, 40, 30), "bad.bin", put)
    np.savez(tmp_path / "golden.npz", s=VALUES[0], p=VALUES[1], o=VALUES[2])
    result = run("diff", path, tmp_path / "golden.npz", "-f", "json").json
    assert result["origin"] == "first wrong at p; o is wrong only in tiles that depend on its wrong tiles"
    assert [row["follows_from_first"] for row in result["tensors"]] == [None, None, True]


def test_a_wrong_value_outranks_an_earlier_wrong_size(put):
    def dump(size, step, name):
        return put(workspace({0: [Dumped(1, VALUES[0, 0, :size]), Dumped(2, VALUES[1, 0] + step)]}), name)

    first = dumpview.compare(dump(16, 1, "bad.bin"), dump(32, 0, "good.bin")).first
    assert (first.kind, first.desc) == ("value", 2)


@pytest.mark.parametrize(("error", "index"), [(0.012, 20), (1, 3)])
@pytest.mark.parametrize("desc", [0, 1])
def test_an_infinity_outranks_only_a_last_digit(put, desc, error, index):
    good = np.ones((2, 32), "f2") + np.arange(32, dtype="f2") / 32
    bad = good.copy()
    bad[0, 3] += error
    bad[desc, 20] = np.inf
    paths = (
        put(workspace({0: [Dumped(*pair) for pair in enumerate(side)]}), f"{n}.bin")
        for n, side in enumerate((bad, good))
    )
    found = dumpview.compare(*paths)
    assert (found.mismatched, found.first.index) == (2, index)


def test_a_key_stays_text_in_the_report(put):
    key = "[red]\x1b[2Jx"
    found = dumpview.compare(vector_kernel({(0, 1): 1, (1, 1): 1}, "bad.bin", put), {key: VALUES[0], "y": VALUES[1]})
    assert "[red]" in str(found) and "\x1b" not in str(found)


def test_an_unplaced_checkpoint_is_no_kernel_bug(put):
    path = put(workspace({core: [Dumped(1, VALUES[core, 0])] for core in range(3)}))
    found = dumpview.compare(path, {"1": np.random.default_rng(1).uniform(1, 9, 1000).astype("f2")})
    assert (found.equal, found.first.kind) == (False, "unplaced")
    assert str(found).startswith("CANNOT TELL") and "DIFFERENT" not in str(found)
