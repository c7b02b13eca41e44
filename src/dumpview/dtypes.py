"""Element types: how each is stored, and what its bit patterns mean."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Kind = Literal["float", "int", "bool", "bytes"]


class DataType:
    """A type that NumPy has. `raw` arrays hold the stored bit patterns, one element each."""

    packed = False

    def __init__(self, name: str, storage: str, kind: Kind) -> None:
        self.name = name
        self.storage = np.dtype(storage)
        self.kind = kind
        self.itemsize = self.storage.itemsize

    def numbers(self, raw: Array) -> Array:
        """The values in a type of plain NumPy, widened without loss where need be."""
        return raw.astype(bool) if self.kind == "bool" else raw

    def array(self, raw: Array) -> Array:
        """The values in their real type."""
        return self.numbers(raw)

    def nearest(self, numbers: Array) -> Array:
        """The raw array whose values are nearest to `numbers`."""
        with np.errstate(over="ignore", invalid="ignore"):
            return numbers.astype(self.storage)

    def from_bytes(self, data: bytes | memoryview) -> Array:
        return np.frombuffer(data, self.storage, len(data) // self.itemsize)

    def to_bytes(self, raw: Array) -> bytes:
        return raw.tobytes()

    def bits(self, raw: Array) -> Array:
        return raw.view(f"<u{self.itemsize}")

    def every_pattern(self) -> Array:
        """Every raw value of an 8- or 16-bit type, indexed by its bits."""
        count = 16 if self.packed else 256**self.itemsize
        return np.arange(count, dtype=f"<u{self.itemsize}").view(self.storage)


def _ml_dtype(name: str) -> Any:
    import ml_dtypes  # takes up to a second, so only when such an array is handed out

    return getattr(ml_dtypes, name)


class _BFloat16(DataType):
    def numbers(self, raw: Array) -> Array:
        return np.left_shift(raw, 16, dtype="<u4").view("<f4")

    def array(self, raw: Array) -> Array:
        values: Array = raw.view(_ml_dtype("bfloat16"))
        return values

    def nearest(self, numbers: Array) -> Array:
        wide = FLOAT32.nearest(numbers)
        bits = wide.view("<u4")
        rounded = np.where(np.isnan(wide), bits | 0x400000, bits + 0x7FFF + (bits >> 16 & 1))
        return (rounded >> 16).astype("<u2")


class _SmallFloat(DataType):
    """A float of 8 or 4 bits, given by the value of each pattern."""

    def __init__(self, name: str, value_of: Callable[[int], float], ml_name: str | None) -> None:
        super().__init__(name, "u1", "float")
        self._value_of = value_of
        self._ml_name = ml_name

    @cached_property
    def _table(self) -> Array:
        return np.array([self._value_of(bits) for bits in self.every_pattern().tolist()], "<f4")

    def numbers(self, raw: Array) -> Array:
        return self._table.take(raw)

    def array(self, raw: Array) -> Array:
        return raw.view(_ml_dtype(self._ml_name)) if self._ml_name else self.numbers(raw)

    def nearest(self, numbers: Array) -> Array:
        table = self._table.astype("f8")
        finite = np.flatnonzero(np.isfinite(table))
        codes = finite[np.argsort(table[finite], kind="stable")]
        raw = codes[np.searchsorted((table[codes[1:]] + table[codes[:-1]]) / 2, numbers)]
        for code in np.flatnonzero(~np.isfinite(table) | (table == 0))[::-1]:
            if np.isnan(table[code]):
                raw[np.isnan(numbers)] = code
            else:
                raw[(numbers == table[code]) & (np.signbit(numbers) == np.signbit(table[code]))] = code
        return raw.astype("u1")


class _Float4(_SmallFloat):
    """Stored two to a byte, the first in the low bits; a raw array holds one to a byte."""

    packed = True

    def from_bytes(self, data: bytes | memoryview) -> Array:
        pairs = np.frombuffer(data, "u1")
        return np.stack([pairs & 15, pairs >> 4], axis=1).ravel()

    def to_bytes(self, raw: Array) -> bytes:
        pairs = raw[0::2].copy()
        pairs[: len(raw) // 2] |= raw[1::2] << 4
        return pairs.tobytes()


def _minifloat(bits: int, exponent_bits: int, fraction_bits: int) -> float:
    bias = (1 << exponent_bits - 1) - 1
    exponent = bits >> fraction_bits & (1 << exponent_bits) - 1
    fraction = (bits & (1 << fraction_bits) - 1) / (1 << fraction_bits)
    size = math.ldexp(1 + fraction, exponent - bias) if exponent else math.ldexp(fraction, 1 - bias)
    return -size if bits >> exponent_bits + fraction_bits else size


def _e5m2(bits: int) -> float:
    if bits & 0x7C == 0x7C:
        return math.nan if bits & 3 else -math.inf if bits & 0x80 else math.inf
    return _minifloat(bits, 5, 2)


def _e4m3fn(bits: int) -> float:
    return math.nan if bits & 0x7F == 0x7F else _minifloat(bits, 4, 3)


def _e8m0(bits: int) -> float:
    return math.nan if bits == 255 else math.ldexp(1, bits - 127)


def _hifloat8(bits: int) -> float:
    special = {0x00: 0.0, 0x80: math.nan, 0x6F: math.inf, 0xEF: -math.inf}
    if bits in special:
        return special[bits]
    sign, digits = -1 if bits & 0x80 else 1, f"{bits & 0x7F:07b}"
    for prefix, width in (("11", 4), ("10", 3), ("01", 2), ("001", 1), ("0001", 0)):
        if digits.startswith(prefix):
            field, fraction = digits[len(prefix) :][:width], digits[len(prefix) + width :]
            exponent = int("1" + field[1:], 2) * (-1 if field[0] == "1" else 1) if field else 0
            return sign * math.ldexp(1 + int(fraction, 2) / 2 ** len(fraction), exponent)
    return sign * math.ldexp(1, (bits & 7) - 23)


FLOAT32 = DataType("float32", "<f4", "float")
KNOWN: dict[str, DataType] = {
    data_type.name: data_type
    for data_type in (
        FLOAT32,
        DataType("float16", "<f2", "float"),
        _BFloat16("bfloat16", "<u2", "float"),
        DataType("float64", "<f8", "float"),
        *(DataType(f"int{8 * size}", f"<i{size}", "int") for size in (1, 2, 4, 8)),
        *(DataType(f"uint{8 * size}", f"<u{size}", "int") for size in (1, 2, 4, 8)),
        DataType("bool", "u1", "bool"),
        _SmallFloat("hifloat8", _hifloat8, None),
        _SmallFloat("float8_e5m2", _e5m2, "float8_e5m2"),
        _SmallFloat("float8_e4m3fn", _e4m3fn, "float8_e4m3fn"),
        _SmallFloat("float8_e8m0", _e8m0, "float8_e8m0fnu"),
        _Float4("float4_e2m1", lambda bits: _minifloat(bits, 2, 1), "float4_e2m1fn"),
        _Float4("float4_e1m2", lambda bits: (bits & 7) / (-4 if bits & 8 else 4), None),
    )
}
BYTES = DataType("bytes", "u1", "bytes")

_ALIASES = {
    **dict.fromkeys(("half", "fp16", "f16"), "float16"),
    **dict.fromkeys(("float", "fp32", "f32"), "float32"),
    **dict.fromkeys(("double", "fp64", "f64"), "float64"),
    "bf16": "bfloat16",
    "hif8": "hifloat8",
    "float8_e4m3": "float8_e4m3fn",
}


def canonical_name(spelling: str) -> str:
    """Our name for `half`, `DT_FLOAT16`, `int32_t` and the like."""
    name = spelling.strip().lower().removeprefix("dt_").removesuffix("_t")
    return _ALIASES.get(name, name)


def named(name: str) -> DataType:
    """The type behind a record's `data_type`. One that we cannot decode is a run of bytes."""
    return KNOWN.get(name, BYTES)
