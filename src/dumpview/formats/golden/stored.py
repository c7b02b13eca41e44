"""Reference tensors as they are held once read, whatever kind of file they came from."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from dumpview.messages import Text
from dumpview.model import dtypes
from dumpview.model.dtypes import Array, DataType
from dumpview.model.errors import InputError
from dumpview.model.steps import Step

_LONGEST_REASON = 200  # characters
_ML_DTYPES_TYPES = {data_type.ml_dtypes_name: name for name, data_type in dtypes.KNOWN.items()}


class Stored(NamedTuple):
    """One tensor. Raw bytes have neither type nor shape; `width` is known for NumPy's void types."""

    data: bytes | memoryview
    data_type: DataType | None = None
    shape: tuple[int, ...] | None = None
    width: int | None = None
    forced: DataType | None = None  # where `--golden-type` holds for only some tensors of a golden
    step: Step | None = None  # for an array of a trace. It is an optional golden, unless `is_result`
    is_result: bool = False  # for the step that a traced function returned
    rounding: str | None = None  # for numbers that were read from text, whose type is only a means to hold them


class Contents(NamedTuple):
    """What one file holds."""

    tensors: dict[str | None, Stored]  # a single tensor has the key None
    passed_over: Sequence[str] = ()  # the keys of what is no tensor
    notes: tuple[str, ...] = ()  # what a trace lacks, or what was guessed
    unread: Sequence[str] = ()  # of the keys that were passed over, those that may hold values all the same


class NoNumbers(InputError):
    """An array holds text or objects. Beside other arrays, it is passed over."""

    def __init__(self, message: str, *, may_hold_values: bool = False) -> None:
        super().__init__(message)
        self.may_hold_values = may_hold_values


def short_reason(error: Exception) -> str:
    """A library's message can quote a whole file. Only a cut one is copied, since a copy cannot be translated."""
    return text if len(text := str(error)) <= _LONGEST_REASON else text[:_LONGEST_REASON]


def known_type(name: str) -> DataType:
    """The type that NumPy, ml_dtypes or PyTorch calls so."""
    name = _ML_DTYPES_TYPES.get(name, name)
    if name not in dtypes.KNOWN:
        raise InputError(Text("values of the type {name} cannot be compared", name=name))
    return dtypes.KNOWN[name]


def row_major_bytes(array: Array) -> memoryview:
    """Copies only an array that is not in row-major order, or not aligned."""
    return (array if array.flags.c_contiguous and array.flags.aligned else array.copy()).reshape(-1).view("u1").data


def from_array(array: Array) -> Stored:
    data_type, width = _type_and_width(array.dtype)
    return Stored(
        row_major_bytes(array.byteswap() if array.dtype.byteorder == ">" else array), data_type, array.shape, width
    )


@cache  # an export has thousands of arrays, and NumPy is slow to name a type
def _type_and_width(dtype: np.dtype[Any]) -> tuple[DataType | None, int | None]:
    if dtype.kind in "SUMm":
        raise NoNumbers(Text("it holds text or dates, not numbers"))
    if dtype.name.startswith("void") and not dtype.names:
        return None, dtype.itemsize
    data_type = known_type(dtype.name)
    return data_type, 1 if data_type.packed else None
