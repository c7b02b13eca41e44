"""The protobuf header of an operator dump, and what its numbers stand for."""

from collections import defaultdict
from dataclasses import dataclass

from construct import Int64ul

from dumpview.io.layout import Layout
from dumpview.messages import Text

Opening = Layout("header_length" / Int64ul)
VERSION_2 = b"\x0a\x032.0"  # protobuf: field 1, three bytes of text
MAX_HEADER, MAX_PAYLOADS, MAX_RANK = 4 << 20, 1 << 16, 32
TILING = 7  # an `input_type`
UNKNOWN_DIMENSION = (1 << 64) - 1

# Field numbers. Payloads lie in the file in the order of these roles, not in the header's.
HEADER_FIELDS = {"version": 1, "dump_time": 2, "op_name": 6, "dfx_message": 9}
ROLES = {"input": 4, "output": 3, "buffer": 5, "space": 8}
_TENSOR = {"data_type": 1, "format": 2, "shape": 3}
PAYLOAD_FIELDS = {
    "input": {**_TENSOR, "size": 5, "original_shape": 6, "arg_index": 10, "input_type": 11},
    "output": {**_TENSOR, "size": 6, "original_shape": 7, "arg_index": 12},
    "buffer": {"size": 3},
    "space": {"size": 3},
}

# Not the numbers of the kernel's debug area.
DATA_TYPES = dict(
    enumerate(
        """unknown(0) float32 float16 int8 uint8 int16 uint16 int32 int64 uint32 uint64 bool float64 string
        dual_sub_int8 dual_sub_uint8 complex64 complex128 qint8 qint16 qint32 quint8 quint16 resource string_ref dual
        variant bfloat16 int4 uint1 int2 uint2 complex32 hifloat8 float8_e5m2 float8_e4m3fn float8_e8m0 float6_e3m2
        float6_e2m3 float4_e2m1 float4_e1m2 hifloat4 hifloat4_scale""".split()  # noqa: SIM905
    )
)
FORMATS = dict(
    enumerate(
        """NCHW NHWC ND NC1HWC0 FRACTAL_Z NC1C0HWPAD NHWC1C0 FSR_NCHW FRACTAL_DECONV C1HWNC0 FRACTAL_DECONV_TRANSPOSE
        FRACTAL_DECONV_SP_STRIDE_TRANS NC1HWC0_C04 FRACTAL_Z_C04 CHWN FRACTAL_DECONV_SP_STRIDE8_TRANS HWCN NC1KHKWHWC0
        BN_WEIGHT FILTER_HWCK HASHTABLE_LOOKUP_LOOKUPS HASHTABLE_LOOKUP_KEYS HASHTABLE_LOOKUP_VALUE
        HASHTABLE_LOOKUP_OUTPUT HASHTABLE_LOOKUP_HITS C1HWNCoC0 MD NDHWC FRACTAL_ZZ FRACTAL_NZ NCDHW DHWCN NDC1HWC0
        FRACTAL_Z_3D CN NC DHWNC FRACTAL_Z_3D_TRANSPOSE FRACTAL_ZN_LSTM FRACTAL_Z_G RESERVED ALL NULL ND_RNN_BIAS
        FRACTAL_ZN_RNN YUV YUV_A NCL FRACTAL_Z_WINO C1HWC0""".split()  # noqa: SIM905
    )
) | {255: "MAX"}


# Protobuf's wire types.
_VARINT, _LENGTH_DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


class HeaderError(ValueError):
    pass


@dataclass
class Payload:
    role: str
    index: int
    size: int = 0
    data_type: int = 0
    format: int = 0
    shape: tuple[int, ...] | None = None
    original_shape: tuple[int, ...] | None = None
    arg_index: int = 0
    input_type: int = 0

    @property
    def label(self) -> str:
        return f"{self.role}.{self.index}"


@dataclass
class Header:
    op_name: str
    dfx_message: str
    payloads: list[Payload]


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value & UNKNOWN_DIMENSION, at + index + 1
    raise HeaderError(Text("a number has no end"))


class _Message:
    def __init__(self, data: bytes) -> None:
        self.fields: dict[int, list[int | bytes]] = defaultdict(list)
        at = 0
        while at < len(data):
            key, at = _varint(data, at)
            field, wire_type = divmod(key, 8)
            if not field or wire_type not in (_VARINT, _LENGTH_DELIMITED, *_FIXED_SIZES):
                raise HeaderError(Text("{key:#x} is not a protobuf key", key=key))
            size = _FIXED_SIZES.get(wire_type, 0)
            if wire_type == _VARINT:
                number, at = _varint(data, at)
                self.fields[field].append(number)
            elif wire_type == _LENGTH_DELIMITED:
                size, at = _varint(data, at)
                self.fields[field].append(data[at : at + size])
            at += size
            if at > len(data):
                raise HeaderError(Text("field {field} is longer than its message", field=field))

    def number(self, field: int) -> int:
        value = (self.fields[field] or [0])[-1]
        if isinstance(value, bytes):
            raise HeaderError(Text("field {field} should be a number", field=field))
        return value

    def blobs(self, field: int) -> list[bytes]:
        blobs = [value for value in self.fields[field] if isinstance(value, bytes)]
        if len(blobs) < len(self.fields[field]):
            raise HeaderError(Text("field {field} should not be a number", field=field))
        return blobs

    def text(self, field: int) -> str:
        return b"".join(self.blobs(field)[-1:]).decode("utf-8", "backslashreplace")

    def shape(self, field: int) -> tuple[int, ...] | None:
        if not self.fields[field]:
            return None
        sizes = []
        for value in _Message(b"".join(self.blobs(field))).fields[1]:
            if isinstance(value, int):
                sizes.append(value)
                continue
            at = 0
            while at < len(value) and len(sizes) <= MAX_RANK:
                size, at = _varint(value, at)
                sizes.append(size)
        if len(sizes) > MAX_RANK:
            raise HeaderError(Text("a shape has more than {rank} dimensions", rank=MAX_RANK))
        return tuple(sizes)


def parse_header(data: bytes) -> Header:
    header = _Message(data)
    if sum(len(header.fields[field]) for field in ROLES.values()) > MAX_PAYLOADS:
        raise HeaderError(Text("it lists more than {count:,} tensors", count=MAX_PAYLOADS))
    payloads = []
    for role, field in ROLES.items():
        for index, message in enumerate(map(_Message, header.blobs(field))):
            payloads.append(payload := Payload(role, index))
            for name, number in PAYLOAD_FIELDS[role].items():
                setattr(payload, name, message.shape(number) if name.endswith("shape") else message.number(number))
    return Header(header.text(HEADER_FIELDS["op_name"]), header.text(HEADER_FIELDS["dfx_message"]), payloads)
