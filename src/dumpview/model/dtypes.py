"""Element types. All that is known of a type stands in its entry of `KNOWN`, so a new one is added there alone."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Kind = Literal["float", "int", "bool", "bytes"]
_Count = TypeVar("_Count", int, NDArray[np.int64])
_WORTH_A_TABLE = 4096  # values


@dataclass(eq=False)
class DataType:
    """A type that NumPy has. `raw` arrays hold the stored bit patterns, one element each."""

    name: str
    storage_code: str
    kind: Kind
    _: KW_ONLY
    code: int | None = None  # in a kernel's debug area
    values_per_byte: int = 1  # in a dump, where the first value has the lowest bits. A raw array has one to a byte.
    aliases: tuple[str, ...] = ()
    safetensors_name: str | None = None
    ml_dtypes_name: str | None = None  # PyTorch has the same names
    fraction_bits: int | None = None  # of a float that has the layout of IEEE 754
    rtol: float | None = None  # the usual tolerance; a type without one has to be the nearest value
    cann_threshold: float | None = None  # T of CANN's standard
    prints_nan_sign: bool = False  # whether the runtime prints `-nan`

    def __post_init__(self) -> None:
        self.storage = np.dtype(self.storage_code)
        self.itemsize = self.storage.itemsize

    @property
    def packed(self) -> bool:
        return self.values_per_byte > 1

    @property
    def bit_width(self) -> int:
        """Of one value in a dump."""
        return 8 * self.itemsize // self.values_per_byte

    def value_count(self, byte_count: _Count) -> _Count:
        """How many whole values so many bytes of a dump hold."""
        return byte_count * self.values_per_byte // self.itemsize

    def byte_count(self, value_count: int) -> int:
        """How many bytes of a dump so many values take."""
        return -(-value_count * self.itemsize // self.values_per_byte)

    @property
    def exponent_mask(self) -> int | None:
        """Also the bits of infinity."""
        if self.fraction_bits is None:
            return None
        return (1 << (8 * self.itemsize - 1)) - (1 << self.fraction_bits)

    @property
    def eps(self) -> float:
        """The step from 1 to the next value, as in `numpy.finfo`; 0 where there is none to allow for."""
        return 0 if self.fraction_bits is None else 2.0**-self.fraction_bits

    @cached_property
    def smallest_step(self) -> float:
        """The smallest value above zero of a float, and 0 for other types."""
        if self.kind != "float":
            return 0.0
        if self.itemsize > 1:
            return float(self.widen(np.ones(1, f"<u{self.itemsize}").view(self.storage))[0])
        return float(self.value_table[self.value_table > 0].min())

    @cached_property
    def usual_rtol(self) -> float:
        """How far rounding to this type takes a result. For a float of 8 bits or fewer, that is its step at 1."""
        if self.kind != "float" or self.rtol is not None:
            return self.rtol or 0.0
        return float(self.value_table[self.value_table > 1].min()) - 1

    @cached_property
    def value_table(self) -> Array:
        """Every value of an 8- or 16-bit type as float64, indexed by its bits."""
        with np.errstate(invalid="ignore"):
            return self.numbers(self.every_pattern()).astype("f8")

    def widen(self, raw: Array) -> Array:
        """The values as float64, or as they are if they are 64-bit integers."""
        if self.itemsize == 8:
            return raw
        if self.storage == np.float16 and raw.size > _WORTH_A_TABLE:  # NumPy converts halves one by one
            return self.value_table.take(self.bits(raw))
        with np.errstate(invalid="ignore"):
            return self.numbers(raw).astype("f8")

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
        whole = np.frombuffer(data, self.storage, len(data) // self.itemsize)
        if not self.packed:
            return whole
        shifts = range(0, 8, self.bit_width)
        return self.from_low_bits(np.stack([whole >> shift for shift in shifts], axis=1).ravel())

    def from_low_bits(self, data: Array) -> Array:
        """The raw array of a packed type, from bytes that each have one value in their lowest bits."""
        spare = 8 - self.bit_width
        raw: Array = (data.view("u1") << spare).view(self.storage) >> spare  # this extends the sign, if there is one
        return raw

    def to_bytes(self, raw: Array) -> bytes:
        if not self.packed:
            return raw.tobytes()
        data = np.zeros(self.byte_count(len(raw)), "u1")
        for place in range(self.values_per_byte):
            patterns = raw[place :: self.values_per_byte].view("u1") & (1 << self.bit_width) - 1
            data[: len(patterns)] |= patterns << place * self.bit_width
        return data.tobytes()

    def bits(self, raw: Array) -> Array:
        return raw.view(f"<u{self.itemsize}")

    def every_pattern(self) -> Array:
        """Every raw value of an 8- or 16-bit type, indexed by its bits."""
        # A negative int4 fills its byte in a raw array, so only a float has fewer patterns than its storage.
        count = 2**self.bit_width if self.kind == "float" else 256**self.itemsize
        patterns = np.arange(count, dtype=f"<u{self.itemsize}").view(self.storage)
        return self.from_low_bits(patterns) if self.packed else patterns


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

    def __init__(self, name: str, value_of: Callable[[int], float], **facts: Any) -> None:
        super().__init__(name, "u1", "float", **facts)
        self._value_of = value_of

    @cached_property
    def _table(self) -> Array:
        return np.array([self._value_of(bits) for bits in self.every_pattern().tolist()], "<f4")

    def numbers(self, raw: Array) -> Array:
        return self._table.take(raw)

    def array(self, raw: Array) -> Array:
        return raw.view(_ml_dtype(self.ml_dtypes_name)) if self.ml_dtypes_name else self.numbers(raw)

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


def _e2m1(bits: int) -> float:
    return _minifloat(bits, 2, 1)


def _e1m2(bits: int) -> float:
    return (bits & 7) / (-4 if bits & 8 else 4)


_TYPES = (
    DataType(
        "float32",
        "<f4",
        "float",
        code=0,
        aliases=("float", "fp32", "f32"),
        safetensors_name="F32",
        fraction_bits=23,
        rtol=1e-5,
        cann_threshold=2**-13,
        prints_nan_sign=True,
    ),
    DataType(
        "float16",
        "<f2",
        "float",
        code=1,
        aliases=("half", "fp16", "f16"),
        safetensors_name="F16",
        fraction_bits=10,
        rtol=1e-3,
        cann_threshold=2**-10,
        prints_nan_sign=True,
    ),
    _BFloat16(
        "bfloat16",
        "<u2",
        "float",
        code=27,
        aliases=("bf16",),
        safetensors_name="BF16",
        ml_dtypes_name="bfloat16",
        fraction_bits=7,
        rtol=1e-2,
        cann_threshold=2**-7,
    ),
    DataType(
        "float64",
        "<f8",
        "float",
        code=11,
        aliases=("double", "fp64", "f64"),
        safetensors_name="F64",
        fraction_bits=52,
        rtol=1e-9,
        cann_threshold=2**-13,
    ),
    DataType("int8", "<i1", "int", code=2, safetensors_name="I8"),
    DataType("int16", "<i2", "int", code=6, safetensors_name="I16"),
    DataType("int32", "<i4", "int", code=3, safetensors_name="I32"),
    DataType("int64", "<i8", "int", code=9, safetensors_name="I64"),
    DataType("uint8", "<u1", "int", code=4, safetensors_name="U8"),
    DataType("uint16", "<u2", "int", code=7, safetensors_name="U16"),
    DataType("uint32", "<u4", "int", code=8, safetensors_name="U32"),
    DataType("uint64", "<u8", "int", code=10, safetensors_name="U64"),
    DataType("bool", "u1", "bool", code=12, safetensors_name="BOOL"),
    _SmallFloat("hifloat8", _hifloat8, code=34, aliases=("hif8",)),
    _SmallFloat("float8_e5m2", _e5m2, code=35, safetensors_name="F8_E5M2", ml_dtypes_name="float8_e5m2"),
    _SmallFloat(
        "float8_e4m3fn",
        _e4m3fn,
        code=36,
        aliases=("float8_e4m3",),
        safetensors_name="F8_E4M3",
        ml_dtypes_name="float8_e4m3fn",
    ),
    _SmallFloat("float8_e8m0", _e8m0, code=37, safetensors_name="F8_E8M0", ml_dtypes_name="float8_e8m0fnu"),
    _SmallFloat(
        "float4_e2m1", _e2m1, code=40, values_per_byte=2, safetensors_name="F4", ml_dtypes_name="float4_e2m1fn"
    ),
    _SmallFloat("float4_e1m2", _e1m2, code=41, values_per_byte=2),
    DataType("int4", "<i1", "int", values_per_byte=2, aliases=("int4b",)),
    DataType("bit", "u1", "bool", values_per_byte=8),  # a mask, as `Compare` writes it
)
KNOWN = {data_type.name: data_type for data_type in _TYPES}
FLOAT32 = KNOWN["float32"]
BYTES = DataType("bytes", "u1", "bytes")
_ALIASES = {alias: data_type.name for data_type in _TYPES for alias in data_type.aliases}


def canonical_name(spelling: str) -> str:
    """Our name for `half`, `DT_FLOAT16`, `int32_t` and the like."""
    name = spelling.strip().lower().removeprefix("dt_").removesuffix("_t")
    return _ALIASES.get(name, name)


def named(name: str) -> DataType:
    """The type behind a record's `data_type`. One that we cannot decode is a run of bytes."""
    return KNOWN.get(name, BYTES)
