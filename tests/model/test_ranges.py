"""Numbers and ranges in a filter."""

import numpy as np
import pytest

import dumpview
from dumpbuild import Dumped, workspace

DESCS = [0, 4, 5, 6, 7, 16, 2**32 - 1]


@pytest.mark.parametrize(
    ("choice", "kept"),
    [
        ("5..7", [5, 6, 7]),
        ("7..", [7, 16, 2**32 - 1]),
        ("0,0x10", [0, 16]),
        (0, [0]),
        (range(5, 7), [5, 6]),
        (range(4, 8, 2), [4, 6]),
        (range(5, 5), []),
        ([4, "6..7"], [4, 6, 7]),
    ],
    ids=str,
)
def test_text_includes_its_end_and_a_python_range_does_not(put, choice, kept):
    path = put(workspace({0: [Dumped(desc, np.ones(1, "f2")) for desc in DESCS]}))
    assert [tensor.desc for tensor in dumpview.read(path).tensors(desc=choice)] == kept
