"""The row lengths that an array can have if nothing gives its shape."""

import math

import numpy as np

from dumpview.model.columns import Ints
from dumpview.model.dtypes import DataType

_BLOCK_BITS = 256  # `DataCopy` moves blocks of 32 bytes


def divisors(count: int) -> Ints:
    """In rising order."""
    small = np.arange(1, math.isqrt(count) + 1)
    small = small[count % small == 0]
    return np.union1d(small, count // small)


def values_in_block(data_type: DataType) -> int:
    return _BLOCK_BITS // data_type.bit_width
