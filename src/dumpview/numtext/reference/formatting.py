"""Rows of numbers as text."""

import math
import re
import struct
from array import array
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import accumulate, pairwise

import numpy as np
import orjson

from dumpview.model.dtypes import Array
from dumpview.numtext.templates import Breaks, Template, ValueFormat

_CONVERSION = re.compile(rb"%(%|[duxfFs]|\.0a|)")
_FIELD_TYPES = {b"d": "q", b"u": "Q", b"x": "Q", b"f": "f4x", b"F": "d", b"s": "q", b".0a": "q"}
_BOOLS = {"j": (b"false", b"true"), "r": (b"False", b"True")}
_JSON_WORDS = {b"nan": b'"NaN"', b"inf": b'"Infinity"', b"-inf": b'"-Infinity"'}
# The one float32 whose shortest digits, read as a double first (as JSON readers do), round to its neighbour.
_MISREAD = np.float32(7.038530691851209e-26)


def format_rows(
    templates: tuple[Template, ...], rows: bytes | Array, width: int, first: int, stop: int, /
) -> tuple[bytes, bytes]:
    """The text of all rows, and where each ends in it, as int64.

    A row is `width` 8-byte items: its template's index, its values' offset in that template's data, their count, and
    its fields. Only the values from `first` to `stop` are written; the opening and the closing go with the first and
    the last of all.
    """
    packed = bytes(rows)
    heads = np.frombuffer(packed, "<i8").reshape(-1, width)[:, :3].tolist()
    raws: dict[int, list[bytes]] = defaultdict(list)
    for index, start, count in heads:
        data, itemsize = templates[index].data, templates[index].values.itemsize
        raws[index].append(data[start + first * itemsize : start + min(stop, count) * itemsize])
    words = {index: _words_by_row(own, templates[index].values) for index, own in raws.items()}
    texts = []
    for at, (index, start, count) in zip(range(0, len(heads) * width, width), heads, strict=True):
        opening, closing, data, _, breaks, own_words, fields_in_data = templates[index]
        fields = (data, start) if fields_in_data else (packed, 8 * (at + 3))
        text = _filled(opening, own_words, *fields) if first == 0 else b""
        own = next(words[index])
        if isinstance(own, list):
            own = _joined(own, breaks, first=first, count=count) if own else b""
        texts.append(text + own + closing if stop >= count else text + own)
    return b"".join(texts), array("q", accumulate(map(len, texts))).tobytes()


def _words_by_row(raws: list[bytes], values: ValueFormat) -> Iterator[list[bytes] | bytes]:
    """Text comes as it is. Numbers are formatted all at once, which is far quicker than row by row."""
    if values.kind == "t":
        return iter(raws)
    words = _words(raw, values) if (raw := b"".join(raws)) else []
    bounds = accumulate((len(raw) // values.itemsize for raw in raws), initial=0)
    return (words[start:end] for start, end in pairwise(bounds))


def _filled(opening: bytes, words: tuple[bytes, ...], data: bytes, at: int) -> bytes:
    """The opening with the fields that lie at this offset."""
    text, field_types, spelled_out = _parsed(opening)
    fields = list(struct.unpack_from(field_types, data, at))
    for index in spelled_out:
        field = fields[index]
        if isinstance(field, int):
            fields[index] = words[field]
        else:  # Python leaves out the sign of a NaN
            fields[index] = b"-%f" % -field if math.copysign(1, field) < 0 else b"%f" % field
    return text % tuple(fields)


@lru_cache(maxsize=1024)
def _parsed(opening: bytes) -> tuple[bytes, str, list[int]]:
    """The opening for Python's `%`, its fields for `struct`, and which of them have to be given as bytes."""
    letters = [letter for letter in _CONVERSION.findall(opening) if letter != b"%"]
    text = _CONVERSION.sub(lambda match: b"%s" if match[1] in (b"f", b"F") else match[0], opening)
    spelled_out = [index for index, letter in enumerate(letters) if letter in b"fFs"]
    return text, "<" + "".join(_FIELD_TYPES[letter] for letter in letters), spelled_out


def _joined(words: list[bytes], breaks: Breaks, *, first: int, count: int) -> bytes:
    """`words` are the values from `first` on, of `count` in all."""
    if not breaks.periods and first + len(words) == count:
        return breaks.separator.join(words)
    periods, stop = array("q", breaks.periods), first + len(words)
    parts, line_start = [], first
    if periods:
        lines_before = max(first - breaks.phase, 0) // periods[0]
        for line_end in range(breaks.phase + (lines_before + 1) * periods[0], min(stop + 1, count), periods[0]):
            depth = sum((line_end - breaks.phase) % period == 0 for period in periods) if breaks.brackets else 0
            parts.append(breaks.separator.join(words[line_start - first : line_end - first]))
            parts.append(b"]" * depth + breaks.line_break + b"[" * depth)
            line_start = line_end
    parts.append(breaks.separator.join(words[line_start - first :]))
    if line_start < stop < count:
        parts.append(breaks.separator)
    return b"".join(parts)


def _words(raw: bytes, values: ValueFormat) -> list[bytes]:
    if values.kind != "f":
        numbers = np.frombuffer(raw, f"<{'i' if values.kind == 'i' else 'u'}{values.itemsize}").tolist()
        if values.kind == "b":
            false, true = _BOOLS.get(values.notation, (b"0", b"1"))
            return [true if number else false for number in numbers]
        return [b"%d" % number for number in numbers]
    if values.notation == "h":
        return [b"0x%0*x" % (2 * values.itemsize, bits) for bits in np.frombuffer(raw, f"<u{values.itemsize}").tolist()]
    if values.itemsize > 2:
        return _float_words(np.frombuffer(raw, f"<f{values.itemsize}"), values)
    words = _words_of_patterns(values.widened, values.notation, values.signed_nan, values.mark, values.unmark)
    return words.take(np.frombuffer(raw, f"<u{values.itemsize}")).tolist()


@lru_cache(maxsize=16)
def _words_of_patterns(widened: bytes, notation: str, signed_nan: bool, mark: bytes, unmark: bytes) -> Array:
    """A float of 8 or 16 bits has so few patterns that each is worked out only once."""
    values = ValueFormat("f", 4, notation=notation, signed_nan=signed_nan, mark=mark, unmark=unmark)
    return np.array(_float_words(np.frombuffer(widened, "<f4"), values), object)


def _float_words(numbers: Array, values: ValueFormat) -> list[bytes]:
    with np.errstate(invalid="ignore"):
        if values.notation == "f":
            words = _six_decimals(numbers)
        elif values.notation == "r":
            words = [b"%r" % number for number in numbers.tolist()]
        else:
            words = _fewest_digits(numbers)
        for index in np.flatnonzero(~np.isfinite(numbers)).tolist():
            word = b"%f" % numbers[index]
            if values.notation == "j":
                word = _JSON_WORDS[word]
            elif values.signed_nan and math.isnan(numbers[index]) and np.signbit(numbers[index]):
                word = b"-nan"
            words[index] = values.mark + word + values.unmark
    return words


def _six_decimals(numbers: Array) -> list[bytes]:
    if numbers.itemsize == 8:
        return [b"%f" % number for number in numbers.tolist()]
    # `%f` alone is no quicker than the baseline, so usual numbers are put together from groups of three digits.
    usual = np.abs(numbers) < 999
    millionths = np.rint(np.where(usual, np.abs(numbers, dtype="f8"), 0) * 1e6).astype("i4")  # the product is exact
    wholes, decimals = _digit_groups()
    groups = (
        wholes.take(np.signbit(numbers) * 1000 + millionths // 10**6),
        decimals.take(millionths // 1000 % 1000),
        decimals.take(millionths % 1000),
    )
    words: list[bytes] = np.rec.fromarrays(groups).tobytes().split()
    for index, number in zip(np.flatnonzero(~usual).tolist(), numbers[~usual].tolist(), strict=True):
        words[index] = b"%f" % number
    return words


@cache
def _digit_groups() -> tuple[Array, Array]:
    wholes = [f"{sign}{whole}.".rjust(6) for sign in ("", "-") for whole in range(1000)]
    return np.array(wholes, "S"), np.array([f"{group:03}" for group in range(1000)], "S")


def _fewest_digits(numbers: Array) -> list[bytes]:
    text = orjson.dumps(numbers.copy(), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
    words = re.sub(rb"e(?=\d)", b"e+", text).split(b",")  # older releases of orjson write no plus sign
    for index in np.flatnonzero(np.abs(numbers) == _MISREAD).tolist():
        words[index] = b"%r" % float(numbers[index])
    return words
