"""`diff` of three or more runs, which vote on each tile; and the other uses of several paths."""

import numpy as np
import pytest

import dumpview
from dumpbuild import Dumped, workspace
from helpers import run

TILES = np.random.default_rng(4).uniform(1, 9, (2, 3, 2, 16)).astype("f4")  # by core, loop and desc


def changed(*places, by=1.0):
    tiles = TILES.copy()
    for place in places:
        tiles[place] += np.float32(by)
    return tiles


def cores(tiles):
    return {
        core: [Dumped(desc, tile) for loop in loops for desc, tile in enumerate(loop)]
        for core, loops in enumerate(tiles)
    }


@pytest.fixture
def runs(put):
    def make(*each):
        dumps = [one if isinstance(one, dict) else cores(one) for one in each]
        return [put(workspace(dump), f"run{number}.bin") for number, dump in enumerate(dumps)]

    return make


def place_of(first):
    return first.core, first.loop, first.desc, first.index


def test_runs_that_agree(runs):
    done = run("diff", *runs(TILES, TILES, TILES), "-f", "json")
    assert (done.status, done.json["equal"], done.json["compared"]) == (0, True, TILES.size)
    assert "all 3 runs agree on 12 tiles" in done.json["notes"]


@pytest.mark.parametrize("odd", range(4))
def test_the_majority_sets_what_is_expected(runs, odd):
    paths = runs(*(changed((1, 2, 0, 5)) if number == odd else TILES for number in range(4)))
    found = dumpview.compare(paths)
    assert (place_of(found.first), found.first.source) == (("AIV-1", 2, 0, 5), str(paths[odd]))
    assert (np.float32(found.first.expected), found.mismatched) == (TILES[1, 2, 0, 5], 1)
    assert f"3 of 4 runs agree, but not {paths[odd]}" in found.first.message
    assert run("diff", *paths).status == 1


def test_the_first_tile_is_first_in_the_kernel_whichever_run_has_it(runs):
    paths = runs(changed((0, 2, 1, 0)), TILES, changed((1, 1, 1, 3)))
    found = dumpview.compare(paths[0], paths[1:])
    assert (place_of(found.first), found.first.source) == (("AIV-1", 1, 1, 3), str(paths[2]))
    who = ", ".join(f"{paths[odd]} differs from the majority in 1 tile" for odd in (0, 2))
    assert f"2 of 12 tiles: {who}" in found.notes[0]


@pytest.mark.parametrize("steps", [(0, 1, 2), (0, 0, 1, 1)])
def test_no_majority(runs, steps):
    found = dumpview.compare(runs(*(changed((0, 0, 0, 7), by=step) for step in steps)))
    assert place_of(found.first) == ("AIV-0", 0, 0, 7)
    assert "no majority" in found.first.message and "dissents" not in found.notes[0]


def test_a_last_digit_counts_unless_a_tolerance_is_given(runs):
    noisy = np.nextafter(TILES, np.float32(10))
    found = dumpview.compare(runs(TILES, noisy, TILES))
    assert found.mismatched == TILES.size and "Atomic adds" in str(found)
    assert dumpview.compare(runs(TILES, noisy, TILES), rtol=1e-5).equal
    paths = runs(changed((1, 0, 0, 2)), noisy, TILES)
    found = dumpview.compare(paths, rtol=1e-5)
    assert (found.mismatched, found.first.source) == (1, str(paths[0]))


@pytest.mark.parametrize("odd", range(3))
def test_a_tile_that_some_runs_lack_or_cut_short(runs, odd):
    less, short = cores(TILES), cores(TILES)
    del less[1][-1]
    short[1][-1] = Dumped(1, TILES[1, 2, 1, :8])
    for one, others, kind in ((less, TILES, "missing"), (TILES, less, "extra"), (short, TILES, "size")):
        paths = runs(*(one if number == odd else others for number in range(3)))
        first = dumpview.compare(paths).first
        assert (first.kind, place_of(first), first.source) == (kind, ("AIV-1", 2, 1, None), str(paths[odd]))
        assert str(paths[odd]) in first.message


def test_a_log_votes_with_its_rounding(runs, put):
    paths = runs(TILES, TILES)
    log = put(run("parse", paths[0]).out, "run.log")
    assert dumpview.compare([dumpview.read(path) for path in (log, *paths)]).equal


def test_runs_that_are_folders(put, tmp_path):
    for name in "abc":
        for rank in (0, 1):
            tiles = changed((0, 0, 0, 1)) if (name, rank) == ("b", 1) else TILES
            put(workspace(cores(tiles + rank)), f"{name}/rank{rank}.bin")
    found = dumpview.compare([tmp_path / name for name in "abc"])
    assert (found.compared, found.mismatched) == (2 * TILES.size, 1)
    assert found.first.source == str(tmp_path / "b/rank1.bin")


def test_filters_choose_the_tiles(runs):
    paths = runs(TILES, changed((1, 0, 0, 0)), TILES)
    assert [dumpview.compare(paths, core=core).equal for core in (0, 1)] == [True, False]


def test_several_goldens_are_joined_and_a_mixture_is_refused(runs, tmp_path):
    right, wrong = runs(TILES, changed((1, 0, 1, 4)))
    goldens = [tmp_path / f"desc{desc}.npy" for desc in (0, 1)]
    for desc, path in enumerate(goldens):
        np.save(path, TILES[:, :, desc])
    assert dumpview.compare(right, goldens).compared == TILES.size
    assert (run("diff", right, *goldens).status, run("diff", wrong, *goldens).status) == (0, 1)
    done = run("diff", right, wrong, goldens[0])
    assert done.status == 2 and f"{wrong} is a dump and {goldens[0]} is a golden" in done.err


def test_a_run_without_a_dump_is_an_error(runs, put):
    done = run("diff", *runs(TILES, TILES), put("nothing was printed\n", "run.log"))
    assert (done.status, done.out) == (2, "") and "run.log" in done.err
