"""NumPy's `.npy`."""

import math
from typing import IO

import numpy as np

from dumpview.formats.golden.buffers import read_exactly
from dumpview.formats.golden.stored import Stored, from_array
from dumpview.model.errors import InputError


def read_npy(file: IO[bytes], size: int) -> Stored:
    major, _ = np.lib.format.read_magic(file)
    read_header = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
    shape, by_columns, dtype = read_header(file)
    if dtype.hasobject:
        raise InputError("it holds pickled objects, which are never loaded")
    if min(shape, default=0) < 0:
        raise InputError(f"its shape {list(shape)} is impossible")
    array = read_exactly(file, math.prod(shape) * dtype.itemsize, size - file.tell()).view(dtype)
    if file.tell() < size:
        raise InputError(f"{size - file.tell():,} more bytes follow its array; save several arrays with numpy.savez")
    if dtype.byteorder == ">":
        array = array.byteswap(inplace=True).view(dtype.newbyteorder())
    return from_array(array.reshape(shape, order="F" if by_columns else "C"))
