"""Plain arrays, saved by NumPy, PyTorch or safetensors, or as raw bytes: as goldens, and as input."""

from dumpview.formats.base import Format, OpenFile, Reader
from dumpview.formats.golden.signatures import opens_arrays


def _open_reader(opened: OpenFile) -> Reader:
    from dumpview.formats.golden.records import ArrayReader

    return ArrayReader(opened)


FORMAT = Format(looked_for="arrays (.npy, .npz, .safetensors, .pt)", open_reader=_open_reader, opens=opens_arrays)
