"""How archives are recognised, even with a wrong byte in their magic number."""

import re
from collections.abc import Sequence

from construct import Bytes, Const, ConstructError, Int16ul, Padding, Struct, this

from dumpview.io.stream import Stream

TAR_BLOCK = 512
# These are zips too, but nobody packs a run into one. Inside a folder they stay files.
DOCUMENT_SUFFIXES = (".xlsx", ".docx", ".pptx", ".ods", ".odt", ".whl", ".jar")
ZIP_MEMBER = b"PK\x03\x04"
_FirstMember = Struct(Const(ZIP_MEMBER), Padding(22), "size" / Int16ul, Padding(2), "name" / Bytes(this.size))
_TORCH_PICKLE = re.compile(r"(?:[^/]*/)?(?:data|constants)\.pkl")
_TORCH_VERSION = re.compile(r"(?:[^/]*/)?(?:\.data/)?version")
_TORCH_MEMBER = re.compile(r"\.pkl$|(?:^|/)data/|byteorder$")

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


def opens_archive(stream: Stream) -> bool:
    """An `.npz` or a `.pt` counts too, as only all of its names tell it from another zip."""
    return opens_tar(stream) or bool(_ZIP.match(_opening(stream)))


def are_saved_arrays(names: Sequence[str]) -> bool:
    """Return whether these are the members of an `.npz` or a `.pt`, which is a zip too, but one file to its user."""
    if any(map(_TORCH_PICKLE.fullmatch, names)):
        return any(map(_TORCH_VERSION.fullmatch, names)) or all(map(_TORCH_MEMBER.search, names))
    return bool(names) and all(name.endswith(".npy") and not name.startswith("__MACOSX/") for name in names)


def opens_saved_arrays(opening: bytes) -> bool:
    """The same, as far as the first member tells."""
    if not opening.startswith(ZIP_MEMBER):
        return False
    try:
        name = _FirstMember.parse(opening).name.decode(errors="replace")
    except ConstructError:
        return False
    return are_saved_arrays([name]) or name.endswith("/version")  # an older PyTorch starts with that
