"""NumPy's `.npy`."""

import io
import math
from functools import lru_cache
from typing import IO, Any

import numpy as np

from dumpview.formats.golden.buffers import read_exactly
from dumpview.formats.golden.mapping import mapped
from dumpview.formats.golden.stored import NoNumbers, Stored, from_array
from dumpview.messages import Text
from dumpview.model.errors import InputError

_LONGEST_HEADER = 1 << 16
_LONGEST_SETTING = 1 << 10  # bytes of a pickled `None`, or of a small dict


def _read_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    major, _ = np.lib.format.read_magic(file)
    length = file.read(2 if major == 1 else 4)
    text = file.read(min(int.from_bytes(length, "little"), _LONGEST_HEADER))
    return _parse_header(major, length, text)


@lru_cache(maxsize=64)  # an export has thousands of arrays of a few shapes
def _parse_header(major: int, length: bytes, text: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    # NumPy saves float8_e5m2 under a name that it cannot read back. The other small floats are saved as void.
    header = io.BytesIO(length + text.replace(b"'descr': '<f1'", b"'descr': '|V1'"))
    return (np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0)(header)


def read_npy(file: IO[bytes], size: int) -> Stored:
    shape, by_columns, dtype = _read_header(file)
    if dtype.hasobject:
        is_setting = not shape and size <= _LONGEST_SETTING
        raise NoNumbers(Text("it holds pickled objects, which are never loaded"), may_hold_values=not is_setting)
    if min(shape, default=0) < 0:
        raise InputError(Text("its shape {shape} is impossible", shape=list(shape)))
    wanted = math.prod(shape) * dtype.itemsize
    data = mapped(file, wanted)
    array = (read_exactly(file, wanted, size - file.tell()) if data is None else data).view(dtype)
    if file.tell() < size:
        template = "{count:,} more bytes follow its array; save several arrays with numpy.savez"
        raise InputError(Text(template, count=size - file.tell()))
    if dtype.byteorder == ">":
        array = array.byteswap(inplace=data is None).view(dtype.newbyteorder())
    return from_array(array.reshape(shape, order="F" if by_columns else "C"))
