"""`--as TYPE` on tensors that have a type already."""

import numpy as np
import pytest

from dumpbuild import Dumped, workspace
from helpers import jsonl


@pytest.mark.parametrize(
    ("shape", "target", "new_shape"),
    [((3, 4), "int16", [3, 4]), ((3, 4), "uint8", [3, 8]), ((3, 4), "int32", [3, 2]), ((4, 3), "int32", None)],
)
def test_the_last_axis_follows_the_size_of_the_type(put, shape, target, new_shape):
    values = np.arange(12, dtype="f2")
    (tensor,) = jsonl(put(workspace({0: [Dumped(1, values, shape=shape)]})), "--as", target).of_type("tensor")
    assert (tensor["data_type"], tensor["shape"]) == (target, new_shape)
    assert (tensor["dump_size"], tensor["values"]) == (values.view(target).size, values.view(target).tolist())
