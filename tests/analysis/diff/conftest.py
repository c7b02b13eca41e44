import numpy as np
import pytest

from dumpbuild import workspace
from tiled import SLOT, Answer


@pytest.fixture
def diff(put, tmp_path):
    """Compare cores' calls, or a path, with the goldens given by keyword."""

    def compare(cores, *options, slot=SLOT, **goldens):
        np.savez(tmp_path / "golden.npz", **goldens)
        dump = put(workspace(cores, slot)) if isinstance(cores, dict) else cores
        return Answer(dump, tmp_path / "golden.npz", *options)

    return compare
