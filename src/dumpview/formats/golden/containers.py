"""Read a file of arrays that names their types and shapes, whichever kind it is."""

import io
import warnings
import zipfile
from collections.abc import Mapping
from typing import IO

from dumpview.formats.golden.buffers import bytes_left, seekable
from dumpview.formats.golden.memory import from_memory
from dumpview.formats.golden.npy import read_npy
from dumpview.formats.golden.safetensors import read_safetensors
from dumpview.formats.golden.signatures import NPY, OLD_TORCH, ZIP
from dumpview.formats.golden.stored import Contents, Stored
from dumpview.io.compression import GZIP_FREE_BYTES, GZIP_MAX_RATIO
from dumpview.io.paths import File
from dumpview.io.stream import Stream
from dumpview.model.errors import InputError


def read_container(file: File, stream: Stream) -> Contents:
    opening = stream.peek(len(OLD_TORCH))
    try:
        with seekable(file, stream) as opened:
            if opening.startswith(NPY):
                return Contents({None: read_npy(opened, bytes_left(opened))})
            if opening.startswith(OLD_TORCH):
                raise InputError("it is in PyTorch's old format, a bare pickle; save it again with torch.save")
            return _read_archive(opened) if opening.startswith(ZIP) else read_safetensors(opened)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # NumPy, zipfile, json and pickle each have their own ways to fail on a broken file
        raise InputError(f"its arrays cannot be read ({str(error)[:200] or repr(error)})") from None


def _read_archive(file: IO[bytes]) -> Contents:
    limit = max(GZIP_FREE_BYTES, GZIP_MAX_RATIO * bytes_left(file))
    with zipfile.ZipFile(file) as archive:
        names = archive.namelist()
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise InputError(f"it unpacks to over {GZIP_FREE_BYTES >> 30} GiB at more than {GZIP_MAX_RATIO} to 1")
        if any(name.endswith("constants.pkl") for name in names):
            raise InputError("it is a TorchScript program, which is never loaded")
        if any(name.endswith("data.pkl") for name in names):
            file.seek(0)
            return Contents(_torch(file.read()))
        if not names or not all(name.endswith(".npy") for name in names):
            raise InputError("it is a zip archive, but no .npz or .pt; unpack it first")
        return _read_npz(archive)


def _read_npz(archive: zipfile.ZipFile) -> Contents:
    tensors: dict[str | None, Stored] = {}
    for member in archive.infolist():
        key = member.filename.removesuffix(".npy")
        if key in tensors:
            raise InputError(f"it has two arrays with the key {key!r}")
        with archive.open(member) as file:
            try:
                tensors[key] = read_npy(file, member.file_size)
            except InputError as error:
                raise InputError(f"the array {key!r}: {error}") from None
    return Contents(tensors)


def _torch(data: bytes) -> dict[str | None, Stored]:
    try:
        import torch
    except ImportError:
        raise InputError("a .pt file needs PyTorch; install it, or save the golden as .npy or .safetensors") from None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            loaded = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
    except Exception:
        raise InputError("it is broken or holds more than tensors; only weights are ever loaded") from None
    if not all(map(torch.is_tensor, loaded.values() if isinstance(loaded, Mapping) else [loaded])):
        raise InputError("it is neither a tensor nor a dict of tensors")
    return from_memory(loaded).tensors
