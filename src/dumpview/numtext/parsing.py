"""Numbers between commas, from a log or from JSON, as a raw array of their type."""

import math
import re
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson

from dumpview.model.dtypes import Array, DataType

_PIECE = 1 << 21  # characters at a time: a Python float takes four times the room of its text
_PLAIN = b"0123456789.,-+eE \t\n"
_FLOAT = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf|infinity)", re.ASCII | re.IGNORECASE)
_INTEGER = re.compile(r"[-+]?\d{1,20}", re.ASCII)
_BITS = re.compile(r"0x[0-9a-f]{1,16}")
_STRUCT_CODES = {"f2": "e", "f4": "f", "f8": "d", "i1": "b", "i2": "h", "i4": "i", "i8": "q"}


def parse_numbers(text: str, data_type: DataType) -> tuple[Array, str | None]:
    """The values up to the first word that is none of this type, and that word."""
    if len(text) <= _PIECE:
        return _parse_piece(text, data_type) if text and not text.isspace() else (np.empty(0, data_type.storage), None)
    parts, wrong = [], None
    for piece in _pieces(text):
        raw, wrong = _parse_piece(piece, data_type)
        parts.append(raw)
        if wrong is not None:
            break
    return np.concatenate(parts), wrong


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while (end := text.find(",", start + _PIECE)) >= 0:
        yield text[start:end]
        start = end + 1
    yield text[start:]


def _parse_piece(text: str, data_type: DataType) -> tuple[Array, str | None]:
    data = text.encode(errors="replace")
    # As JSON, a bare -0 would be the integer and lose its sign.
    if not data.translate(None, _PLAIN) and b"-0," not in data and not data.rstrip().endswith(b"-0"):
        try:
            return _from_json_numbers(orjson.loads(b"[%b]" % data), data_type), None
        except (orjson.JSONDecodeError, struct.error, OverflowError):
            pass
    words = [word.strip() for word in text.split(",")]
    as_bits = data_type.kind == "float" and words[0].startswith("0x")
    numbers = []
    for word in words:
        number = _parse_bits(word, data_type) if as_bits else _parse_number(word, data_type)
        if number is None:
            break
        numbers.append(number)
    if data_type.kind == "float" and not as_bits:
        raw = _nearest_floats(numbers, data_type)
    else:
        raw = np.array(numbers, f"<u{data_type.itemsize}" if as_bits else data_type.storage).view(data_type.storage)
    return raw, words[len(numbers)] if len(numbers) < len(words) else None


def _from_json_numbers(numbers: list[Any], data_type: DataType) -> Array:
    """`struct` is quicker than NumPy on a short list, and refuses what does not fit."""
    storage = data_type.storage
    if data_type.kind == "float" and storage.kind != "f":
        return _nearest_floats(numbers, data_type)
    code = _STRUCT_CODES[f"i{storage.itemsize}"].upper() if storage.kind == "u" else _STRUCT_CODES[storage.str[1:]]
    return np.frombuffer(struct.pack(f"<{len(numbers)}{code}", *numbers), storage)


def _nearest_floats(numbers: list[Any], data_type: DataType) -> Array:
    values = np.array(numbers, "f8")
    if data_type.storage == np.float16:
        # Before CANN 9 the runtime widens a half as if it were finite: infinity prints as 65536, and NaN as more.
        hidden_nan = np.isfinite(values) & (np.abs(values) > 2.0 ** np.finfo(data_type.storage).maxexp)
        values[hidden_nan] = np.copysign(math.nan, values[hidden_nan])
    return data_type.nearest(values)


def _parse_bits(word: str, data_type: DataType) -> int | None:
    limit = 16 if data_type.packed else 256**data_type.itemsize
    return int(word, 16) if _BITS.fullmatch(word) and int(word, 16) < limit else None


def _parse_number(word: str, data_type: DataType) -> float | None:
    if len(word) > 400 or not _FLOAT.fullmatch(word):
        return None
    if data_type.kind == "float":
        return float(word)
    if _INTEGER.fullmatch(word):
        number = int(word)
    elif float(word).is_integer():  # jq writes a large integer with an exponent
        number = int(float(word))
    else:
        return None
    span = 256**data_type.itemsize
    lowest = -span // 2 if data_type.storage.kind == "i" else 0
    return number if lowest <= number < lowest + span else None
