"""Numbers between commas, from a log or from JSON, as a raw array of their type."""

import math
import re
from collections.abc import Iterator

import numpy as np

from dumpview.model.columns import Ints
from dumpview.model.dtypes import Array, DataType
from dumpview.numtext import loops

_PIECE = 1 << 20  # characters at a time: a float64 can take four times the room of its text
_FLOAT = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf|infinity)", re.ASCII | re.IGNORECASE)
_INTEGER = re.compile(r"[-+]?\d{1,20}", re.ASCII)
_HALF_INFINITY = 65536.0
_BITS = re.compile(r"0x[0-9a-f]{1,16}")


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


def parse_spans(text: bytes, spans: Ints, data_type: DataType) -> tuple[Array, Ints]:
    """The values of many tensors end to end, and how many each has. `spans` are as `loops.read_numbers` takes them.

    A tensor has none here if one of its words is unusual, and is then for `parse_numbers` to judge.
    """
    data, count_data = loops.read_numbers(text, spans.tobytes(), data_type.kind != "float")
    counts = np.frombuffer(count_data, np.int64)
    if data_type.kind == "float":
        return _nearest_floats(np.frombuffer(data, "f8"), data_type), counts
    integers = np.frombuffer(data, np.int64)
    raw = integers.astype(data_type.storage)
    if data_type.packed:
        raw = data_type.from_low_bits(raw)
    if np.count_nonzero(raw != integers):  # out of the type's range
        return raw[:0], np.zeros_like(counts)
    return raw, counts


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while (end := text.find(",", start + _PIECE)) >= 0:
        yield text[start:end]
        start = end + 1
    yield text[start:]


def _parse_piece(text: str, data_type: DataType) -> tuple[Array, str | None]:
    data = text.encode("ascii", "replace")
    raw, counts = parse_spans(data, np.array([0, len(data)], np.int64), data_type)
    return (raw, None) if counts[0] else _parse_words(text, data_type)


def _parse_words(text: str, data_type: DataType) -> tuple[Array, str | None]:
    words = [word.strip() for word in text.split(",")]
    as_bits = data_type.kind == "float" and words[0].startswith("0x")
    numbers = []
    for word in words:
        number = _parse_bits(word, data_type) if as_bits else _parse_number(word, data_type)
        if number is None:
            break
        numbers.append(number)
    if data_type.kind == "float" and not as_bits:
        raw = _nearest_floats(np.array(numbers, "f8"), data_type)
    else:
        raw = np.array(numbers, f"<u{data_type.itemsize}" if as_bits else data_type.storage).view(data_type.storage)
    return raw, words[len(numbers)] if len(numbers) < len(words) else None


def _nearest_floats(values: Array, data_type: DataType) -> Array:
    if data_type.storage == np.float16:
        # Before CANN 9 the runtime widens a half as if it were finite: infinity prints as 65536, and NaN as more.
        beyond = np.abs(values) > _HALF_INFINITY
        if np.count_nonzero(beyond):
            values = np.where(beyond & np.isfinite(values), np.copysign(math.nan, values), values)
    return data_type.nearest(values)


def _parse_bits(word: str, data_type: DataType) -> int | None:
    return int(word, 16) if _BITS.fullmatch(word) and int(word, 16) < 2**data_type.bit_width else None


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
    span = 2**data_type.bit_width
    lowest = -span // 2 if data_type.storage.kind == "i" else 0
    return number if lowest <= number < lowest + span else None
