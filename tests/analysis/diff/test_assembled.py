"""A checkpoint's tiles, put together."""

import numpy as np

import dumpview
from dumpbuild import Dumped, workspace

GOLDEN = np.random.default_rng(1).standard_normal((12, 26)).astype("f4")


def padded_bands(values, cores=(0, 1, 2)):
    """Two rows a tile, each padded to 32 values, and two tiles a core."""
    bands = np.pad(values, ((0, 0), (0, 6)), constant_values=99).reshape(3, 2, 64)
    return workspace({core: [Dumped(1, band) for band in bands[core]] for core in cores}, 4096)


def test_against_a_golden_it_has_the_goldens_shape(put):
    actual = GOLDEN.copy()
    actual[7, 3] += 1
    assembled = dumpview.compare(put(padded_bands(actual)), GOLDEN).tensors[0]._assembled
    assert np.array_equal(assembled.raw_actual, actual)
    assert np.array_equal(assembled.raw_expected, GOLDEN)
    assert np.argwhere(assembled.wrong).tolist() == [[7, 3]]
    tile, element = assembled.owner_at(assembled.positions[7, 3])
    assert (tile.core, tile.loop, element, len(tile.values)) == ("AIV-1", 1, 35, 64)


def test_an_idle_core_leaves_a_hole(put):
    assembled = dumpview.compare(put(padded_bands(GOLDEN, cores=(0, 2))), GOLDEN).tensors[0]._assembled
    assert assembled.covered.all(axis=1).tolist() == [True] * 4 + [False] * 4 + [True] * 4
    assert assembled.owners[:, 0].tolist() == [0, 0, 1, 1, -1, -1, -1, -1, 2, 2, 3, 3]


def test_against_a_dump_the_tiles_are_stacked(put):
    actual = GOLDEN.copy()
    actual[7, 3] += 1
    paths = put(padded_bands(actual), "a.bin"), put(padded_bands(GOLDEN), "b.bin")
    assembled = dumpview.compare(*paths).tensors[0]._assembled
    assert assembled.shape == (6, 64)
    assert np.argwhere(assembled.wrong).tolist() == [[3, 35]]
    assert assembled.raw_expected[3, 35] == GOLDEN[7, 3]
