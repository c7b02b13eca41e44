"""Patterns that tell the cause from a final output and its golden alone, with or without a shape."""

import re

import numpy as np
import pytest

import dumpview
from dumpbuild import Dumped, workspace
from output_faults import FAULTS, other_errors, random_golden

pytestmark = pytest.mark.filterwarnings("ignore:invalid value encountered in cast")

GOLDEN = np.random.default_rng(0).uniform(1, 9, (96, 100)).astype("f2")
NAMES = set(FAULTS.values())


def compared(output, golden, *, flat=False):
    return dumpview.compare(np.ravel(output).astype(golden.dtype), golden.ravel() if flat else golden)


@pytest.fixture(autouse=True)
def unwrapped(monkeypatch):
    monkeypatch.delenv("COLUMNS", raising=False)


@pytest.mark.long_after(9)
@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize(("shape", "dtype"), [((96, 100), "f2"), ((33, 777), "f4"), ((50, 35), "i4")])
@pytest.mark.parametrize("fault", FAULTS)
def test_planted_fault(fault, shape, dtype, flat):
    rng = np.random.default_rng([*shape, flat])
    golden = (rng.standard_normal(shape) * (1000 if dtype == "i4" else 1)).astype(dtype)
    output, words = fault(rng, golden)
    found = compared(output, golden, flat=flat)
    assert set(found.patterns) & NAMES == {FAULTS[fault]} and words in str(found)
    assert found.patterns[0] in (FAULTS[fault], "rows", "columns")  # these two give no cause beside another


@pytest.mark.long
@pytest.mark.parametrize("seed", range(6))
def test_other_errors_get_none_of_these_names(seed):
    rng = np.random.default_rng(seed)
    golden = random_golden(rng)
    for name, output in other_errors(rng, golden):
        assert not NAMES & set(compared(output, golden, flat=seed % 2).patterns), name


@pytest.mark.parametrize("fault", FAULTS)
def test_in_dumped_tiles(put, fault):
    output, words = fault(np.random.default_rng(1), GOLDEN)
    parts = np.ravel(output).astype("f2").reshape(8, 2, 600)
    dump = put(workspace({core: [Dumped(1, tile) for tile in part] for core, part in enumerate(parts)}))
    found = dumpview.compare(dump, GOLDEN, place="order")
    assert FAULTS[fault] in found.patterns and words in str(found)


def test_a_pitch_in_the_rows_of_one_core_only():
    output = GOLDEN.copy()
    output[48:60] = np.pad(GOLDEN[48:60], [(0, 0), (0, 12)]).ravel()[:1200].reshape(12, 100)
    found = compared(output, GOLDEN, flat=True)
    assert found.patterns == ("pitch",) and "rows of 100 values were written 112 places apart" in str(found)


def test_alignment_comes_before_zeros_and_takes_the_place_of_columns():
    found = compared(GOLDEN * (np.arange(100) < 96), GOLDEN)
    assert found.patterns == ("alignment", "zeros") and "parts of 100 values (200 bytes" in str(found)


def test_the_first_factors_are_given():
    weights = np.random.default_rng(1).uniform(0.5, 2, 100)
    shown = re.search(r"in rows of 100: (.+) from column 0 on", str(compared(GOLDEN * weights, GOLDEN, flat=True)))
    assert [float(word) for word in shown[1].split(", ")] == pytest.approx(weights[:3], rel=2e-3)


def test_no_name_where_a_factor_and_an_offset_fit_equally():
    golden = np.repeat(GOLDEN[:, :1], 100, axis=1).astype("f4")
    assert compared(golden * GOLDEN[:, 1:2], golden).patterns == ()


@pytest.mark.parametrize(("dtype", "byte"), [("f2", 0xFF), ("f4", 0xFF), ("i4", 0xFF), ("i1", 0xFF), ("f4", 0xCD)])
def test_a_fill_was_never_written(dtype, byte):
    golden = GOLDEN.astype(dtype).ravel()
    output = golden.copy()
    output[2000:3000].view("u1")[:] = byte
    found = dumpview.compare(output, golden)
    assert found.patterns == ("never_written",) and f"0x{byte:02X}" in str(found) and "overflow" not in str(found)
