"""However NumPy stored a golden, it holds the same matrix."""

import ml_dtypes
import numpy as np
import pytest

import dumpview
from dumpbuild import Dumped, workspace

MATRIX = np.arange(1, 13, dtype="<f4").reshape(3, 4)


@pytest.mark.parametrize("stored", [np.asfortranarray(MATRIX), MATRIX.astype(">f4")], ids=["by columns", "big-endian"])
def test_element_order_and_byte_order(put, tmp_path, stored):
    dump = put(workspace({0: [Dumped(1, MATRIX)]}))
    np.save(tmp_path / "golden.npy", stored)
    for golden in (tmp_path / "golden.npy", stored):
        result = dumpview.compare(dump, golden)
        assert (result.equal, result.compared) == (True, 12)


@pytest.mark.parametrize("name", ["golden.npy", "golden.npz"])
def test_float8_e5m2_which_numpy_cannot_load(put, tmp_path, name):
    values, golden = MATRIX.astype(ml_dtypes.float8_e5m2), tmp_path / name
    (np.save if name.endswith("npy") else np.savez)(golden, values)
    assert dumpview.compare(put(workspace({0: [Dumped(1, values)]})), golden).compared == 12
    assert dumpview.compare(put(workspace({0: [Dumped(1, values)]})), golden).equal
    assert not dumpview.compare(put(workspace({0: [Dumped(1, -values)]})), golden).equal
