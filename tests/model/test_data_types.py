"""Data types: their codes in a kernel dump, and rounding a number to them."""

import json

import ml_dtypes
import numpy as np
import pytest

import dumpview
from dumpbuild import Dumped, workspace

# The codes of the vendor's `DataType` enumeration.
CODES = {
    0: np.float32,
    1: np.float16,
    2: np.int8,
    3: np.int32,
    4: np.uint8,
    6: np.int16,
    7: np.uint16,
    8: np.uint32,
    9: np.int64,
    10: np.uint64,
    11: np.float64,
    12: np.bool_,
    27: ml_dtypes.bfloat16,
    35: ml_dtypes.float8_e5m2,
    36: ml_dtypes.float8_e4m3fn,
    37: ml_dtypes.float8_e8m0fnu,
}


def test_each_code_gives_its_type(put):
    arrays = {code: np.array([1, 2, 64], "f4").astype(dtype) for code, dtype in CODES.items()}
    # For code 0 the builder takes the array's own type, which is float32.
    path = put(workspace({0: [Dumped(code, array, code) for code, array in arrays.items()]}))
    read = {tensor.desc: (tensor.values.dtype, tensor.values.tobytes()) for tensor in dumpview.read(path).tensors()}
    assert read == {code: (array.dtype, array.tobytes()) for code, array in arrays.items()}


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float8_e5m2", "float8_e4m3fn"])
def test_a_printed_number_becomes_the_nearest_value_of_its_type(put, name):
    numbers = np.random.default_rng(0).uniform(-400, 400, 200).astype("f4")
    record = {"type": "tensor", "data_type": name, "values": numbers.tolist()}
    (tensor,) = dumpview.read(put(json.dumps(record))).tensors()
    assert tensor.values.tobytes() == numbers.astype(getattr(ml_dtypes, name, name)).tobytes()
