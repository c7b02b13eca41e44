"""The names that exported tensors get."""

import numpy as np

from dumpbuild import Dumped, workspace
from helpers import run


def test_a_name_tells_launch_core_desc_loop_and_label(put, tmp_path):
    def launch(value):
        return workspace({0: [Dumped(5, np.array([value])), Dumped(5, np.array([value + 1]))]}, slots=75)

    path, labels = put(launch(10) + launch(20)), put("scores = 5", "labels.toml")
    assert run("export", path, "--labels", labels, "-o", tmp_path / "out.npz").status == 0
    with np.load(tmp_path / "out.npz") as arrays:
        assert {name: array.item() for name, array in arrays.items()} == {
            "AIV-0_desc5_loop0_scores": 10,
            "AIV-0_desc5_loop1_scores": 11,
            "launch1_AIV-0_desc5_loop0_scores": 20,
            "launch1_AIV-0_desc5_loop1_scores": 21,
        }
