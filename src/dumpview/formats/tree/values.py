"""A tensor's `.bin`, checked against the `.txt` beside it.

A tree names one type for each desc, even if the kernel dumped several. Only the text then tells which one a file has.
"""

from typing import NamedTuple

import numpy as np

from dumpview.model import dtypes
from dumpview.model.dtypes import Array, DataType

_WORDS_COMPARED = 64


class ValueText(NamedTuple):
    """What is quick to learn from a `.txt`."""

    size: int
    first: list[float]
    non_finite: int
    has_floats: bool


def summarize(text: bytes) -> ValueText | None:
    """None if it is no list of numbers."""
    text = text.lower().replace(b"true", b"1").replace(b"false", b"0")
    try:
        first = [float(word) for word in text.split(b",", _WORDS_COMPARED)[:-1]]
    except ValueError:
        return None
    non_finite = text.count(b"nan") + text.count(b"inf")
    return (
        ValueText(text.count(b","), first, non_finite, bool(non_finite) or b"." in text or b"e" in text)
        if first
        else None
    )


def _agrees(data_type: DataType, raw: Array, text: ValueText) -> bool:
    """Whether these are the values of the text, as far as both go."""
    numbers = data_type.widen(raw)
    common = min(len(numbers), len(text.first))
    if len(numbers) == text.size and np.count_nonzero(~np.isfinite(numbers)) != text.non_finite:
        return False
    if text.has_floats != (data_type.kind == "float"):
        return False
    with np.errstate(all="ignore"):
        return bool(np.allclose(numbers[:common], text.first[:common], rtol=1e-6, atol=0, equal_nan=True))


def fitting_type(data: bytes, text: ValueText, named: DataType | None) -> DataType | None:
    """The type in which the bytes are the text. The one that the tree names comes first."""
    for data_type in filter(None, (named, *dtypes.KNOWN.values())):
        raw = data_type.from_bytes(data)
        if len(raw) == text.size and len(data) % data_type.itemsize == 0 and _agrees(data_type, raw, text):
            return data_type
    return None
