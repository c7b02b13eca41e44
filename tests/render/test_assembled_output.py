"""`show` and `export` with `--against` and `--assemble`."""

import numpy as np
import pytest

from dumpbuild import Dumped, workspace
from helpers import SAMPLES, run

GOLDEN = np.random.default_rng(1).permutation(12 * 26).reshape(12, 26).astype("f4") + 1000
LABELS = '[x]\ndesc = 1\nshape = "2x32"\nvalid = "2x26"\n'
STRIDES = "core_stride = 104\nloop_stride = 52\n"
LISTED = 'tiles = [{core = "AIV-0..2", count = 2, start = 0, step = 52, core_stride = 104}]\n'


def bands(values, cores=(0, 1, 2)):
    """Two rows a tile, each padded to 32 values, and two tiles a core."""
    tiles = np.pad(values, ((0, 0), (0, 6)), constant_values=99).reshape(3, 2, 64)
    return workspace({core: [Dumped(1, tile) for tile in tiles[core]] for core in cores}, 4096)


@pytest.fixture
def golden(tmp_path):
    np.savez(tmp_path / "g.npz", x=GOLDEN)
    return tmp_path / "g.npz"


def exported(tmp_path, *arguments):
    done = run("export", *arguments, "-o", tmp_path / "out.npz", "--force")
    assert done.status == 0, done.err
    with np.load(tmp_path / "out.npz") as arrays:
        return dict(arrays), done.err


def test_grids_mark_the_wrong_value_and_the_hole(put, golden):
    actual = GOLDEN.copy()
    actual[3, 3] += 500
    done = run("show", put(bands(actual, cores=(0, 2))), "--against", golden, "--slice", "3:5,2:4")
    title, *grids = done.out.split("\n\n")
    assert done.status == 0 and "104 not covered, 1 wrong" in title
    assert [[line.split() for line in grid.splitlines()[2:]] for grid in grids] == [
        [["3", f"{actual[3, 2]:.0f}", f"*{actual[3, 3]:.0f}"], ["4", "--", "--"]],
        [[str(row), *(f"{value:.0f}" for value in GOLDEN[row, 2:4])] for row in (3, 4)],
        [["3", "0", "*500"], ["4", "--", "--"]],
    ]


@pytest.mark.parametrize(("amount", "mark"), [(0.01, "9"), (np.nan, "X")])
def test_one_wrong_value_in_a_million_stays_visible(tmp_path, amount, mark):
    values = np.random.default_rng(2).random((1000, 1000), "f4")
    np.save(tmp_path / "g.npy", values)
    values[999, 0] += amount
    np.save(tmp_path / "a.npy", values)
    lines = run("show", tmp_path / "a.npy", "--against", tmp_path / "g.npy", "-f", "heat").out.splitlines()
    errors = [line.split(" | ")[2] for line in lines if " | " in line][2:]
    assert "".join(errors).replace(".", "") == errors[-1][0] == mark
    assert max(map(len, lines)) <= 80


def test_a_heat_map_marks_holes(put, golden):
    out = run("show", put(bands(GOLDEN, cores=(0, 2))), "--against", golden, "--assemble", "-f", "heat").out
    assert [line.split()[0] for line in out.splitlines() if "??" in line] == ["4", "5", "6", "7"]


@pytest.mark.long
def test_the_picture_rings_a_single_wrong_value(put, golden, tmp_path):
    image = pytest.importorskip("matplotlib.image")

    def red_pixels(values):
        assert run("show", put(bands(values)), "--against", golden, "--png", tmp_path / "a.png", "--force").status == 0
        return (image.imread(tmp_path / "a.png")[..., :3] == (1, 0, 0)).all(axis=-1).sum()

    assert red_pixels(GOLDEN) == 0 < red_pixels(np.where(GOLDEN == 1100, 0, GOLDEN))


def test_of_several_checkpoints_the_first_wrong_one_is_shown():
    done = run("show", SAMPLES / "attention/dump.bin.gz", "--against", SAMPLES / "attention/golden.npz")
    assert done.out.startswith("desc 20 = p: float16") and "first wrong one" in done.err


def test_export_gives_the_dumps_values_in_the_goldens_shape(put, golden, tmp_path):
    actual = np.where(GOLDEN == 1100, 0, GOLDEN)
    arrays, _ = exported(tmp_path, put(bands(actual)), "--against", golden)
    assert list(arrays) == ["x"] and arrays["x"].dtype == "f4" and np.array_equal(arrays["x"], actual)


@pytest.mark.parametrize("data_type", ["f4", "i4"])
@pytest.mark.parametrize("placement", [None, STRIDES, LISTED])
def test_holes_never_pass_for_data(put, golden, tmp_path, placement, data_type):
    how = ["--against", golden]
    if placement:
        how = ["--assemble", "--labels", put((LABELS + placement).encode(), "l.toml"), "--shape", "12x26"]
    arrays, err = exported(tmp_path, put(bands(GOLDEN.astype(data_type))), *how, "--core", "AIV-0,AIV-2")
    expected = GOLDEN.copy()
    expected[4:8] = np.nan
    assert np.array_equal(arrays["x"], expected, equal_nan=True)
    assert np.array_equal(arrays["x.covered"], ~np.isnan(expected))
    assert "no tile covers 104 values" in err


def test_a_saved_recipe_assembles_as_the_golden_does(tmp_path):
    dump, golden = SAMPLES / "attention/dump.bin.gz", SAMPLES / "attention/golden.npz"
    run("diff", dump, golden, "--save-labels", tmp_path / "l.toml")
    arrays, err = exported(tmp_path, dump, "--assemble", "--labels", tmp_path / "l.toml")
    assert "assumed to end with its last dumped tile" in err
    with np.load(golden) as expected:
        assert np.array_equal(arrays["s"].ravel(), expected["s"].ravel())


def test_overlapping_tiles_that_disagree_are_told(put, tmp_path):
    assert "overlap and differ" in exported(tmp_path, put(bands(GOLDEN)), "--assemble", "--core-stride", 0)[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--assemble"], "the tiles of desc 1 are unknown"),
        (["--assemble", "--place", "order", "--shape", "2x3"], "need 384 values"),
        (["--assemble", "--place", "order", "--desc", 9], "no tensors"),
        (["--core-stride", 4], "needs --assemble"),
        (["--golden-type", "half"], "needs --against"),
    ],
)
def test_refusals(put, tmp_path, arguments, message):
    for command in (["show"], ["export", "-o", tmp_path / "out"]):
        done = run(*command, put(bands(GOLDEN)), *arguments)
        assert done.status == 2 and message in done.err and not (tmp_path / "out").exists()
