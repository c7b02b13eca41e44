"""The order in which a folder's files are read."""

import numpy as np

from dumpbuild import Dumped, workspace
from helpers import jsonl


def test_numbers_in_names_sort_by_value(put, tmp_path):
    names = ["rank2/step9.bin", "rank2/step10.bin", "rank10/step1.bin"]
    for desc, name in enumerate(names):
        put(workspace({0: [Dumped(desc, np.ones(1, "f2"))]}), name)
    assert [tensor["desc"] for tensor in jsonl(tmp_path).of_type("tensor")] == [0, 1, 2]
