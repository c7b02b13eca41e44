"""Against Python's `repr` and NumPy's `str`."""

import numpy as np
import pytest

from dumpview.model import dtypes
from dumpview.numtext.words import comma_separated, numpy_strs

pytestmark = pytest.mark.usefixtures("either_loop")


def floats(storage):
    """Random bits, usual values, ties between two shortest texts, and the neighbours of each power of ten."""
    rng = np.random.default_rng(1)
    with np.errstate(all="ignore"):
        round_ones = np.outer([1, -1, 1.5, 9], 10.0 ** np.arange(-45, 39)).ravel().astype(storage)
        return np.concatenate(
            [
                np.frombuffer(rng.bytes(40_000), storage),
                (rng.normal(size=5000) * 10.0 ** rng.integers(-8, 8, 5000)).astype(storage),
                np.arange(0, 1 << 16, 7, "u2").view("f2").astype(storage),
                np.array([0, -0.0, np.nan, np.inf, -np.inf, 1e-5, 2e-5, 1e-4, 1e16], storage),
                round_ones,
                np.nextafter(round_ones, np.zeros_like(round_ones)),
            ]
        )


@pytest.mark.parametrize("storage", ["f4", "f8"])
def test_floats(storage):
    numbers = floats(storage)
    assert comma_separated(dtypes.KNOWN[numbers.dtype.name], numbers, "repr").split(",") == list(
        map(repr, numbers.tolist())
    )
    assert numpy_strs(numbers) == list(map(str, numbers))


def test_integers_keep_all_their_digits():
    assert numpy_strs(np.array([0, 2**64 - 1], "u8")) == ["0", "18446744073709551615"]
