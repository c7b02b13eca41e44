"""With no options, a clean kernel passes and a planted fault is found at its place, however the kernel is tiled.

`python tests/support/random_kernels.py FIRST LAST` tries more seeds.
"""

import numpy as np
import pytest

import dumpview
from random_kernels import FAULTS, PADDING, draw, shortfall

pytestmark = pytest.mark.long_after(7)
# The later seeds are correct kernels that an earlier search blamed, and faults that it passed.
SEEDS = [*range(120), 311, 532, 650, 712, 944, 996, 1036, 1323, 2264, 2616, 2944, 3001, 3237, 3388, 6424, 6930, 8421]
KNOWN_MISSES = dict.fromkeys([25, 31, 532], "cannot tell")


@pytest.mark.parametrize("seed", SEEDS)
def test_a_kernel_drawn_at_random_gets_the_right_verdict(tmp_path, seed):
    case = draw(seed)
    problem = shortfall(case, tmp_path, as_log=case.fits_log and seed % 7 == 0)
    assert (problem[0] if problem else None) == KNOWN_MISSES.get(seed), (case.description, problem)


@pytest.mark.parametrize("seed", [2182, 2322, 4256, 4348, 4490, 4554, 5232])
def test_a_correct_kernel_whose_tiling_is_missed_is_not_blamed(tmp_path, seed):
    problem = shortfall(draw(seed), tmp_path)
    assert problem is None or problem[0] == "cannot tell"


@pytest.mark.parametrize("seed", range(2 * len(FAULTS)))
def test_the_drawn_dump_holds_what_its_truth_says(put, seed):
    case = draw(seed)
    read = {(t.core, t.desc, t.loop): t.values.tobytes() for t in dumpview.read(put(case.dump)).tensors()}
    assert read == {(t.core, t.desc, t.loop): t.call.values.tobytes() for t in case.tiles}
    wrong = [tile for tile in case.tiles if case.oracle.errors(tile).max() > 1]
    if case.fault in (None, "wrong address", "never dumped"):
        assert not wrong
    else:
        flow = list(case.goldens)
        tile = min(wrong, key=lambda tile: (flow.index(tile.key), tile.turn, int(tile.core[4:])))
        assert (tile.core, tile.desc, tile.loop) == (case.first["core"], case.first["desc"], case.first["loop"])
    for key in case.dumped_keys:
        cells = np.concatenate([tile.cells for tile in case.tiles if tile.key == key])
        has_hole = np.unique(cells[cells != PADDING]).size < case.goldens[key].size
        is_short = case.fault == "never dumped" and key == case.first["golden_key"]
        assert has_hole == (is_short or "of each tile" in case.description)
