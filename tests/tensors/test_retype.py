"""`--as TYPE` on tensors that have a type already."""

import numpy as np
import pytest

import dumpview
from dumpbuild import Dumped, workspace
from dumpview.model.batch import Batch
from dumpview.tensors.retype import retyped, type_named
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


def test_tensors_of_the_right_type_are_not_copied(put):
    batch = Batch.of(dumpview.read(put(workspace({0: [Dumped(1, np.arange(12, dtype="f2"))]}))))
    assert retyped(batch, type_named("half")).tensors.data is batch.tensors.data
