"""Faults planted in a 32x48 result of four cores with three tiles each: `diff` names their place and pattern."""

import numpy as np
import pytest

import dumpview
from dumpbuild import Dumped, workspace
from fractals import stored

GOLDEN = np.random.default_rng(3).uniform(1, 9, (32, 48)).astype("f2")
NOISE = GOLDEN + np.random.default_rng(4).uniform(1, 9, GOLDEN.shape).astype("f2")
FLAT = np.arange(GOLDEN.size).reshape(GOLDEN.shape)
ROW, COLUMN = np.indices(GOLDEN.shape)
TILE = 128

FAULTS = {
    "tail": (np.where(FLAT >= 1536 - 20, NOISE, GOLDEN), "tail", "last 20 of 1,536"),
    "each tile's tail": (np.where(FLAT % TILE >= 120, NOISE, GOLDEN), "tail", "last 8"),
    "a core": (np.where(FLAT // 384 == 1, NOISE, GOLDEN), "cores", "only on AIV-1"),
    "a loop": (np.where(FLAT // TILE % 3 == 1, NOISE, GOLDEN), "loops", "only in loop 1"),
    "rows": (np.where(np.isin(ROW, (3, 20)), NOISE, GOLDEN), "rows", "rows 3, 20"),
    "columns": (np.where(COLUMN == 5, NOISE, GOLDEN), "columns", "column 5"),
    "zeros": (GOLDEN * (FLAT % 7 != 3), "zeros", "zero"),
    "NaN": (np.where(FLAT % 7 == 3, np.nan, GOLDEN), "non_finite", "NaN"),
    "a constant": (np.where(FLAT % 7 == 3, -5, GOLDEN), "constant", "all -5"),
    "a factor": (GOLDEN * 0.125, "factor", "0.125 times"),
    "an offset": (GOLDEN + 3, "offset", "+3"),
    "a shift": (np.roll(GOLDEN, 16), "shift", "belongs 16 places earlier"),
    "a shift back": (np.roll(GOLDEN, -1), "shift", "belongs 1 place later"),
    "a transpose": (GOLDEN.T, "transposed", "32x48"),
    **{name: (stored(GOLDEN, name, 16), "fractal", f"32x48 matrix in {name.upper()}") for name in ("nz", "zz", "zn")},
}


def compared(put, values, **options):
    parts = np.ravel(values).astype("f2").reshape(4, 3, TILE)
    cores = {core: [Dumped(1, tile) for tile in part] for core, part in enumerate(parts)}
    return dumpview.compare(put(workspace(cores)), GOLDEN, place="order", rtol=1e-3, atol=1e-3, **options)


@pytest.mark.parametrize("fault", FAULTS)
def test_planted_fault(put, fault):
    values, pattern, words = FAULTS[fault]
    wrong = ~np.isclose(np.ravel(values).astype("f8"), GOLDEN.ravel().astype("f8"), 1e-3, 1e-3)
    found, at = compared(put, values), int(wrong.argmax())
    assert (found.first.core, found.first.loop, found.first.index) == (f"AIV-{at // 384}", at // TILE % 3, at % TILE)
    assert (found.first.golden_coordinates, found.mismatched) == (divmod(at, 48), wrong.sum())
    assert words in str(found)
    # A fault in one place is in one core and loop as well.
    beside = {"tail": {"cores", "loops"}, "rows": {"cores", "loops"}, "shift": {"misplaced"}}
    assert set(found.patterns) - beside.get(pattern, set()) == {pattern}


def test_a_clean_run_names_no_pattern(put):
    found = compared(put, np.nextafter(GOLDEN, np.float16(0)))
    assert (found.equal, found.patterns) == (True, ())


@pytest.mark.parametrize("share", [0.005, 0.05, 0.5, 1])
@pytest.mark.parametrize("seed", range(5))
def test_scattered_errors_name_no_pattern(put, share, seed):
    found = compared(put, np.where(np.random.default_rng(seed).random(GOLDEN.shape) < share, NOISE, GOLDEN))
    assert (found.equal, found.patterns) == (False, ())


def tiles_changed(change, tiles):
    values = GOLDEN.reshape(-1, TILE).copy()
    for tile in tiles:
        values[tile] = change(values, tile)
    return values


@pytest.mark.parametrize("tiles", [[5], [2, 5, 11]])
@pytest.mark.parametrize(
    ("change", "pattern"),
    [
        (lambda values, tile: values[tile - 1], "stale"),
        (lambda values, tile: values[tile - 2], "stale"),
        (lambda values, tile: np.where(np.arange(TILE) < 64, values[tile], values[tile - 1]), "stale"),
        (lambda values, tile: values[tile] + values[tile - 1], "accumulated"),
        (lambda values, tile: values[(tile + 4) % 12], "misplaced"),
    ],
)
def test_a_tile_that_holds_another(put, tiles, change, pattern):
    found = compared(put, tiles_changed(change, tiles))
    assert set(found.patterns) & {"stale", "accumulated", "misplaced"} == {pattern}
    assert all(pattern.cause for pattern in found.tensors[0].patterns)


def test_a_stale_tile_is_named_when_the_filters_exclude_the_one_before(put):
    found = compared(put, tiles_changed(lambda values, tile: values[tile - 1], [5]), loop=2)
    assert "stale" in found.patterns


def one_tile(put, values, golden):
    return dumpview.compare(put(workspace({0: [Dumped(1, values)]})), golden, place="order")


@pytest.mark.parametrize(("cast", "way"), [(np.trunc, "toward zero"), (np.floor, "down"), (np.ceil, "up")])
def test_a_casts_rounding_mode(put, cast, way):
    exact = np.random.default_rng(0).uniform(-100, 100, 512)
    found = one_tile(put, cast(exact).astype("i1"), np.rint(exact).astype("i1"))
    assert found.patterns == ("rounding",) and f"always {way}" in str(found)


def test_one_more_everywhere_is_an_offset(put):
    golden = np.random.default_rng(0).integers(-100, 100, 64, "i4")
    assert one_tile(put, golden + 1, golden).patterns == ("offset",)


@pytest.mark.parametrize("limit", [np.inf, 65504])
def test_a_float16_intermediate_saturates(put, limit):
    golden = np.random.default_rng(0).normal(0, 4e4, 512).astype("f4")
    actual = np.where(np.abs(golden) > 65504, np.sign(golden) * limit, golden).astype("f4")
    assert "saturated" in one_tile(put, actual, golden).patterns


@pytest.mark.parametrize("seed", range(20))
def test_noise_just_beyond_the_tolerance_names_no_pattern(put, seed):
    found = compared(put, GOLDEN * np.random.default_rng(seed).normal(1, 5e-4, GOLDEN.shape))
    assert found.patterns == ()


def test_a_ragged_tile_is_stale_by_its_place_in_the_buffer(put):
    golden = np.random.default_rng(0).standard_normal((32, 88)).astype("f2")
    padded = np.pad(golden, [(0, 0), (0, 8)])
    tiles = [[block.ravel() for block in np.hsplit(band, 3)] for band in np.vsplit(padded, 4)]
    tiles[2][2] = tiles[2][1]
    cores = {core: [Dumped(1, tile) for tile in band] for core, band in enumerate(tiles)}
    found = dumpview.compare(put(workspace(cores)), golden)
    assert (found.first.core, found.first.loop) == ("AIV-2", 2) and "stale" in found.patterns
