"""How files of arrays are recognised."""

from dumpview.io.archives.signatures import ZIP_MEMBER, opens_saved_arrays
from dumpview.io.paths import OPENING

NPY, ZIP, OLD_TORCH = b"\x93NUMPY", ZIP_MEMBER, b"\x80\x02\x8a\x0al\xfc\x9c"
SAMPLE = OPENING  # bytes that the functions here should see


def _opens_safetensors(opening: bytes) -> bool:
    return opening[4:8] == bytes(4) and opening[8:10] in (b'{"', b"{}", b"{ ", b"{\n")


def opens_container(opening: bytes) -> bool:
    """Any zip archive counts."""
    return opens_arrays(opening) or opening.startswith(ZIP)


def opens_arrays(opening: bytes) -> bool:
    """A zip archive counts only if it starts as an `.npz` or a `.pt` does."""
    return _opens_safetensors(opening) or surely_opens_arrays(opening)


def surely_opens_arrays(opening: bytes) -> bool:
    """Raw numbers do not start so by chance."""
    return opening.startswith((NPY, OLD_TORCH)) or opens_saved_arrays(opening)
