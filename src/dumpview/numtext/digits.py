"""Format many numbers at once, each as a right-aligned *cell* that ends in a comma and a space.

What stands to the left of a number in its cell is arbitrary; `numbers.py` lays the cells over each other.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import orjson

from dumpview.model.columns import Ints, ints, windows
from dumpview.model.dtypes import Array, DataType
from dumpview.numtext.reprs import python_reprs

SEPARATOR = b", "
_TABLE_WIDTH = 16
_LARGEST_FIXED = 1e12  # times a million, still an int64
# The one float32 whose shortest digits, read as a double first (as JSON readers do), round to its neighbour.
_MISREAD = np.float32(7.038530691851209e-26)
_formatted_so_far: dict[DataType, int] = {}


class Cells(NamedTuple):
    block: Array  # one void item per number
    lengths: Ints  # 0 for a number that did not fit, which `format_each` has to do
    negative: Ints | None = None  # the numbers whose first byte has yet to become a minus sign


def cells_of(data_type: DataType, raw: Array, notation: str) -> Cells:
    """`notation` is `fixed` (C's `%f`), `exact`, `hex`, `json` or `repr` (Python's)."""
    if data_type.itemsize <= 2:
        so_far = _formatted_so_far[data_type] = _formatted_so_far.get(data_type, 0) + len(raw)
        if so_far > 256**data_type.itemsize // 2:  # a small dump is done sooner without the table
            table = _table(data_type, notation)
            patterns = data_type.bits(raw).astype(np.intp)
            return Cells(table.block.take(patterns), table.lengths.take(patterns))
    return _compute_cells(data_type, raw, notation)


def format_each(data_type: DataType, raw: Array, notation: str) -> list[bytes]:
    """The slow way, for the numbers that fit no cell."""
    if notation != "fixed":
        return _comma_separated(data_type, raw, notation).split(b",")
    with np.errstate(invalid="ignore"):
        numbers = data_type.numbers(raw)
        pairs = zip(numbers.tolist(), (np.isnan(numbers) & np.signbit(numbers)).tolist(), strict=True)
    return [b"-nan" if negative_nan and data_type.prints_nan_sign else b"%f" % number for number, negative_nan in pairs]


def orjson_gets_wrong(numbers: Array) -> Array:
    """The floats that orjson alone would not write right."""
    with np.errstate(invalid="ignore"):
        wrong: Array = ~np.isfinite(numbers) | (np.abs(numbers) == _MISREAD)
    return wrong


def shortest_digits(numbers: Array, quoted: bool) -> bytes:
    """Floats with the fewest digits that read back the same, between commas."""
    wrong = orjson_gets_wrong(numbers)
    if not wrong.any():
        return orjson.dumps(np.ascontiguousarray(numbers), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
    words = {"nan": b'"NaN"', "inf": b'"Infinity"', "-inf": b'"-Infinity"'} if quoted else {}
    text = orjson.dumps(np.where(wrong, np.nan, numbers).astype(numbers.dtype), option=orjson.OPT_SERIALIZE_NUMPY)
    with np.errstate(invalid="ignore"):
        texts = [words.get(word) or word.encode() for word in map(repr, numbers[wrong].tolist())]
    return text[1:-1].replace(b"null", b"%b") % tuple(texts)


def _comma_separated(data_type: DataType, raw: Array, notation: str) -> bytes:
    if data_type.kind == "bool":
        words = orjson.dumps((raw != 0).tolist())[1:-1]
        return words.title() if notation == "repr" else words
    if notation == "repr":
        return python_reprs(data_type.numbers(raw))[:-1]
    if notation == "hex":
        return b",".join([b"0x%0*x" % (2 * data_type.itemsize, bits) for bits in data_type.bits(raw).tolist()])
    with np.errstate(invalid="ignore"):
        numbers = data_type.numbers(raw)
        return shortest_digits(numbers if numbers.itemsize == 8 else numbers.astype("f4"), quoted=notation == "json")


def _compute_cells(data_type: DataType, raw: Array, notation: str) -> Cells:
    if data_type.kind == "float" and notation == "fixed":
        return _fixed_cells(data_type.numbers(raw))
    if data_type.kind == "float" or (data_type.kind == "bool" and notation in ("json", "repr")):
        text = _comma_separated(data_type, raw, notation).replace(b",", SEPARATOR) + SEPARATOR
        ends = np.flatnonzero(np.frombuffer(text, "u1") == SEPARATOR[-1]) + 1
        lengths = np.diff(ends, prepend=0)
        width = max(int(lengths.max()), _TABLE_WIDTH)
        return Cells(windows(bytes(width) + text, width)[ends], lengths)
    numbers = data_type.numbers(raw)
    # The size of the lowest int64 wraps to itself, which is right when read as unsigned.
    magnitudes = numbers if numbers.dtype == "u8" else np.abs(numbers.astype("i8")).view("u8")
    return _decimal_cells(magnitudes, numbers < 0, (b"dd, ",), least_digits=1)


def _fixed_cells(numbers: Array) -> Cells:
    with np.errstate(invalid="ignore"):
        magnitudes = np.abs(numbers, dtype="f8")
        unfit = None if numbers.itemsize < 8 and magnitudes.max() < _LARGEST_FIXED else ~(magnitudes < _LARGEST_FIXED)
    negative = np.signbit(numbers)
    if unfit is not None:
        unfit |= numbers.itemsize == 8
        magnitudes[unfit], negative[unfit] = 0, False
    # A float32 times a million is exact in a float64, so this rounds just as `%f` does.
    magnitudes *= 1e6
    cells = _decimal_cells(
        np.rint(magnitudes, out=magnitudes).astype("i8"), negative, (b"ddd.", b"dddd", b"dd, "), least_digits=7
    )
    if unfit is not None:
        cells.lengths[unfit] = 0
    return cells


@cache
def _group_table(pattern: bytes) -> Array:
    """Four bytes for each number that the `d`s of the pattern can hold."""
    digits = pattern.count(b"d")
    table = np.tile(np.frombuffer(pattern, "u1"), (10**digits, 1))
    table[:, :digits] = np.indices((10,) * digits, "u1").reshape(digits, -1).T + ord("0")
    return table.view("u4").ravel()


def _decimal_cells(magnitudes: Array, negative: Array, tail: tuple[bytes, ...], least_digits: int) -> Cells:
    number: Any = magnitudes.dtype.type
    most_digits, tail_digits = len(str(magnitudes.max())), b"".join(tail).count(b"d")
    leading_groups = max(math.ceil((most_digits - tail_digits) / 4), 0)
    patterns = (b"dddd",) * leading_groups + tail
    lengths = negative.view("u1") + np.uint8(least_digits + 4 * len(tail) - tail_digits)
    for digits in range(least_digits, most_digits):
        lengths += (magnitudes >= number(10**digits)).view("u1")
    block = np.empty((len(magnitudes), len(patterns)), "u4")
    for column in range(len(patterns) - 1, 0, -1):
        table = _group_table(patterns[column])
        higher = magnitudes // number(len(table))
        block[:, column] = table.take((magnitudes - higher * number(len(table))).view("i8"))
        magnitudes = higher
    block[:, 0] = _group_table(patterns[0]).take(magnitudes.view("i8"))
    return Cells(block.view(f"V{block.strides[0]}").ravel(), ints(lengths), np.flatnonzero(negative))


@cache
def _table(data_type: DataType, notation: str) -> Cells:
    """The finished cell of every bit pattern of an 8- or 16-bit type."""
    block, lengths, negative = _compute_cells(data_type, data_type.every_pattern(), notation)
    width = max(block.itemsize, _TABLE_WIDTH) if notation == "repr" else _TABLE_WIDTH  # most reprs are long
    table = np.zeros((len(block), width), "u1")
    kept = min(block.itemsize, width)
    table[:, -kept:] = block.view("u1").reshape(len(block), -1)[:, -kept:]
    lengths[lengths > width] = 0
    if negative is not None:
        negative = negative[lengths[negative] > 0]
        table[negative, width - lengths[negative]] = ord("-")
    return Cells(table.view(f"V{width}").ravel(), lengths)
