"""How archives are recognised, even with a wrong byte in their magic number."""

import re

from construct import Bytes, Const, Int16ul, Int32ul, Padding, Struct, this

from dumpview.io.stream import Stream

TAR_BLOCK = 512
# These are zips too, but nobody packs a run into one. Inside a folder they stay files.
DOCUMENT_SUFFIXES = (".xlsx", ".docx", ".pptx", ".ods", ".odt", ".whl", ".jar")
ZIP_MEMBER, ZIP_END = b"PK\x03\x04", b"PK\x05\x06"
ZipMemberHead = Struct(
    Const(ZIP_MEMBER),
    Padding(2),
    "flags" / Int16ul,
    "method" / Int16ul,
    Padding(8),
    "packed_size" / Int32ul,
    Padding(4),
    "name_size" / Int16ul,
    "extra_size" / Int16ul,
    "name" / Bytes(this.name_size),
    Padding(this.extra_size),
)
ZipEnd = Struct(Const(ZIP_END), Padding(6), "members" / Int16ul, Padding(10))

_TAR = re.compile(
    rb".{257}ustar(?:\x0000|  \0)"
    rb"|[^\0].{98}\0[0-7 ]{6}[0-7 ][\0 ].{28}[0-7 ]{10}[0-7][\0 ][0-7 ]{5}[0-7]",  # a name, a mode, a time, a checksum
    re.DOTALL,
)
_ZIP = re.compile(
    rb"PK\x03\x04|PK\x05\x06\0{16}"
    rb"|(?:.K\x03\x04|P.\x03\x04|PK.\x04|PK\x03.)[\x0a\x14\x2d]\0..[\0\x08]\0",  # then a version, flags and a method
    re.DOTALL,
)


def _opening(stream: Stream) -> bytes:
    """A line from a live pipe must not wait for more."""
    opening = stream.peek_some(1, TAR_BLOCK)
    return opening if b"\n" in opening and b"\0" not in opening else stream.peek(TAR_BLOCK)


def opens_tar(stream: Stream) -> bool:
    return bool(_TAR.match(_opening(stream)))


def opens_zip(stream: Stream) -> bool:
    return bool(_ZIP.match(_opening(stream)))


def opens_archive(stream: Stream) -> bool:
    """An `.npz` or a `.pt` counts too, as only all of its names tell it from another zip."""
    return opens_tar(stream) or opens_zip(stream)
