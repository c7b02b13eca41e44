"""How rows of numbers are to be written. The compiled loop reads these tuples field by field, in this order."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from dumpview.model.dtypes import DataType

SKIP = b"%.0a"  # in an opening, takes a field and prints nothing
_CELL = 16
_LONGEST_PERIOD = (1 << 62) - 1
_KINDS = {"float": "f", "bool": "b", "bytes": "u"}


class ValueFormat(NamedTuple):
    kind: str  # NumPy's `f`, `i`, `u` or `b`, or `t` for text that is copied as it is
    itemsize: int = 1
    notation: str = "f"  # the first letter of one of `value_format`'s
    signed_nan: bool = False
    mark: bytes = b""  # before and after each NaN and infinity
    unmark: bytes = b""
    widened: bytes = b""  # for a float of 8 or 16 bits, the float32 of each bit pattern
    cells: bytearray = bytearray()  # where the compiled loop keeps the text of each such pattern that it has met


class Breaks(NamedTuple):
    """What stands between values: the separator, but the line break after each `periods[0]` values past `phase`."""

    separator: bytes = b""
    line_break: bytes = b""
    periods: bytes = b""  # int64
    phase: int = 0
    brackets: bool = False  # whether a line break closes and opens a bracket for each period that ends there


class Template(NamedTuple):
    """A row's text is the opening, filled with its fields, then its values from `data`, then the closing."""

    # It may hold `%%`, and these, which each take a field of 8 bytes: `%d`, `%u`, `%x`, `%s`, SKIP, `%f` for a float32
    # in the first four, and `%F` for a float64.
    opening: bytes = b""
    closing: bytes = b""
    data: bytes = b""
    values: ValueFormat = ValueFormat("t")
    breaks: Breaks = Breaks()
    words: tuple[bytes, ...] = ()  # the field of a `%s` is the index of one of these
    fields_in_data: bool = False  # whether the fields lie at the row's start in `data`, and not in the row itself


def literal(text: bytes) -> bytes:
    return text.replace(b"%", b"%%")


def periods_of(sizes: Sequence[int]) -> bytes:
    return np.array([min(max(size, 1), _LONGEST_PERIOD) for size in sizes], np.int64).tobytes()


@cache
def value_format(data_type: DataType, notation: str, mark: bytes = b"", unmark: bytes = b"") -> ValueFormat:
    """`notation` is `fixed` (C's `%f`), `exact`, `hex`, `json` or `repr` (Python's)."""
    patterns = 256**data_type.itemsize if data_type.itemsize <= 2 else 0
    widened = np.zeros(patterns if data_type.kind == "float" else 0, "<f4")
    if len(widened):
        with np.errstate(invalid="ignore"):
            numbers = data_type.numbers(data_type.every_pattern())
            widened[: len(numbers)] = numbers
    return ValueFormat(
        kind=_KINDS.get(data_type.kind, data_type.storage.kind),
        itemsize=data_type.itemsize,
        notation=notation[0],
        signed_nan=notation == "fixed" and data_type.prints_nan_sign,
        mark=mark,
        unmark=unmark,
        widened=widened.tobytes(),
        cells=bytearray(_CELL * patterns),
    )
