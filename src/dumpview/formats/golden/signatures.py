"""How files of arrays are recognised."""

from construct import Bytes, Const, ConstructError, Int16ul, Padding, Struct, this

from dumpview.io.text import looks_like_text, wide_encoding

NPY, ZIP, OLD_TORCH = b"\x93NUMPY", b"PK\x03\x04", b"\x80\x02\x8a\x0al\xfc\x9c"
SAMPLE = 4096  # bytes that the functions here should see
_FirstMember = Struct(Const(ZIP), Padding(22), "name_size" / Int16ul, Padding(2), "name" / Bytes(this.name_size))


def _opens_safetensors(opening: bytes) -> bool:
    return opening[4:8] == bytes(4) and opening[8:10] in (b'{"', b"{}", b"{ ", b"{\n")


def opens_container(opening: bytes) -> bool:
    """Any zip archive counts."""
    return _opens_safetensors(opening) or opening.startswith((NPY, ZIP, OLD_TORCH))


def opens_arrays(opening: bytes) -> bool:
    """A zip archive counts only if it starts as an `.npz` or a `.pt` does."""
    return _opens_safetensors(opening) or surely_opens_arrays(opening)


def surely_opens_arrays(opening: bytes) -> bool:
    """Raw numbers do not start so by chance."""
    if opening.startswith((NPY, OLD_TORCH)):
        return True
    try:
        return _FirstMember.parse(opening).name.endswith((b".npy", b"/data.pkl", b"/version"))
    except ConstructError:
        return False


def is_text(opening: bytes) -> bool:
    """Stricter than `looks_like_text`, which a constant or a narrow range of numbers passes."""
    if b"\n" not in opening:
        return False
    if b"\0" in opening:
        return wide_encoding(opening) is not None
    # The sample may end within a character.
    decodes = any("\ufffd" not in opening.decode(encoding, "replace")[:-1] for encoding in ("utf-8", "gb2312"))
    return decodes and looks_like_text(opening)
