"""A saved recipe gives the same verdict, and pins the tiling."""

import numpy as np
import pytest

import dumpview
from dumpbuild import Dumped, workspace
from dumpview.api.recipe import save_labels
from dumpview.api.source import labels_in
from fractals import stored
from helpers import run

GOLDEN = np.random.default_rng(0).standard_normal((40, 60)).astype("f2")
BLOCKS = [GOLDEN[top : top + 10, left : left + 20] for top in range(0, 40, 10) for left in range(0, 60, 20)]


def padded(block):
    return np.pad(block, [(0, 0), (0, 12)], constant_values=np.nan)


def write(folder, tiles, name="dump.bin"):
    cores = {core: [Dumped(5, tile) for tile in tiles[core::2]] for core in range(2)}
    (folder / name).write_bytes(workspace(cores, size=16384))
    np.savez(folder / "golden.npz", c=GOLDEN)
    return folder / name


def save(dump, labels=None, **options):
    comparison = dumpview.compare(dump, dump.parent / "golden.npz", labels=labels, **options)
    assert comparison.equal, str(comparison)
    save_labels(comparison._result, labels_in(labels), dump.parent / "dumpview.toml", False, **options)
    assert "tiles = [" in (dump.parent / "dumpview.toml").read_text()


def test_the_same_tiles_in_another_order_fail_once_pinned(tmp_path):
    tiles = [padded(block) for block in BLOCKS]
    dump, reordered = write(tmp_path, tiles), write(tmp_path, tiles[::-1], "reordered.bin")
    assert run("diff", reordered, tmp_path / "golden.npz").status == 0
    assert run("check", dump).status == 1
    save(dump)
    assert run("diff", dump, tmp_path / "golden.npz").status == 0
    assert run("diff", reordered, tmp_path / "golden.npz").status == 1
    assert run("check", dump).status == 0


def test_a_tile_more_or_less_fails(tmp_path):
    save(write(tmp_path, BLOCKS))
    for tiles in (BLOCKS[:-1], [*BLOCKS, BLOCKS[0]]):
        assert run("diff", write(tmp_path, tiles), tmp_path / "golden.npz").status == 1


def test_two_dumps_may_differ_in_their_padding(tmp_path):
    save(dump := write(tmp_path, [padded(block) for block in BLOCKS]))
    other = write(tmp_path, [np.nan_to_num(padded(block)) for block in BLOCKS], "other.bin")
    done = run("diff", dump, other, "-f", "json")
    assert (done.status, done.json["compared"]) == (0, GOLDEN.size)


def test_a_dump_equals_its_export(tmp_path):
    save(dump := write(tmp_path, [padded(block) for block in BLOCKS]))
    run("export", dump, "-o", tmp_path / "export.npz")
    done = run("diff", dump, tmp_path / "export.npz")
    assert done.status == 0, done.out


@pytest.mark.parametrize(
    ("arrange", "own", "options"),
    [
        (np.ravel, {"shape": "10x20"}, {}),
        (np.ravel, {"shape": "40x60"}, {}),
        (padded, {"shape": "-1x32", "valid": "-1x20"}, {}),
        (lambda block: stored(block, "nz", 16), {"shape": "10x20", "layout": "nz"}, {}),
        (lambda block: stored(block, "zn", 16), {"shape": "10x20"}, {"layout": "zn"}),
    ],
)
def test_what_the_user_said_of_a_tile_joins_what_was_inferred(tmp_path, arrange, own, options):
    tiles = [arrange(block) for block in BLOCKS]
    save(dump := write(tmp_path, tiles), {"mine": {"desc": 5, **own}}, **options)
    again = dumpview.compare(dump, tmp_path / "golden.npz")
    assert (again.equal, again.compared, again.tensors[0].label) == (True, GOLDEN.size, "mine")
    assert not dumpview.compare(write(tmp_path, tiles[::-1]), tmp_path / "golden.npz").equal
