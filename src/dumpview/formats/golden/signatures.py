"""How files of arrays are recognised."""

import os

from dumpview.io.text import looks_like_text

NPY, ZIP, OLD_TORCH = b"\x93NUMPY", b"PK\x03\x04", b"\x80\x02\x8a\x0al\xfc\x9c"
SAMPLE = 4096  # bytes that `may_be_raw` should see
_ELF = b"\x7fELF"
_CONTAINER_SUFFIXES = (".npy", ".npz", ".safetensors", ".pt", ".pth")
_RAW_SUFFIXES = (".bin", ".raw", ".dat")


def opens_container(opening: bytes) -> bool:
    opens_safetensors = opening[4:8] == bytes(4) and opening[8:10] in (b'{"', b"{}", b"{ ", b"{\n")
    return opens_safetensors or opening.startswith((NPY, ZIP, OLD_TORCH))


def _suffix(name: str) -> str:
    return os.path.splitext(name.lower().removesuffix(".gz"))[1]


def is_hidden(name: str) -> bool:
    return os.path.basename(name).startswith(".")


def named_as_container(name: str) -> bool:
    return _suffix(name) in _CONTAINER_SUFFIXES


def named_as_arrays(name: str) -> bool:
    return _suffix(name) in _CONTAINER_SUFFIXES + _RAW_SUFFIXES


def may_be_raw(name: str, opening: bytes) -> bool:
    """For a file in a folder. Raw numbers have no signature, so the name has to help."""
    if opening.startswith(_ELF):
        return False
    if _suffix(name) in _RAW_SUFFIXES:
        return not is_text(opening)
    return not _suffix(name) and bool(opening) and not is_text(opening)


def is_text(opening: bytes) -> bool:
    """Stricter than `looks_like_text`, which a constant or narrow range of numbers passes."""
    if b"\0" in opening or b"\n" not in opening or not looks_like_text(opening):
        return False
    return "\ufffd" not in opening.decode(errors="replace")[:-1]  # the sample may end within a character
