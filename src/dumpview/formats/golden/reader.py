"""Reference tensors: `.npy`, `.npz`, `.safetensors`, `.pt` and raw bytes. Nothing in them is ever run."""

import io
import json
import math
import os
import warnings
import zipfile
from collections.abc import Mapping
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from dumpview.formats.inputs import Inputs
from dumpview.formats.options import ReadOptions
from dumpview.io.compression import GZIP_FREE_BYTES, GZIP_MAX_RATIO
from dumpview.io.paths import File, open_stream
from dumpview.io.text import looks_like_text
from dumpview.model import dtypes
from dumpview.model.batch import Batch
from dumpview.model.dtypes import Array, DataType
from dumpview.model.errors import InputError, NoDumpError
from dumpview.model.records import Tensor

_NPY, _ZIP, _PICKLED_TORCH = b"\x93NUMPY", b"PK\x03\x04", b"\x80\x02\x8a\x0al\xfc\x9c"
_SAFETENSORS_TYPES = {data_type.safetensors_name: name for name, data_type in dtypes.KNOWN.items()}
_ML_DTYPES_TYPES = {data_type.ml_dtypes_name: name for name, data_type in dtypes.KNOWN.items()}


class DumpWithoutRecords(InputError):
    """A file opens as a dump does, and then has nothing that can be read as a record."""


class Stored(NamedTuple):
    """One tensor. Raw bytes have neither type nor shape; `width` is known for NumPy's void types."""

    data: bytes | memoryview
    data_type: DataType | None = None
    shape: tuple[int, ...] | None = None
    width: int | None = None


class Golden(NamedTuple):
    name: str
    tensors: dict[str | None, Stored]  # a single tensor has the key None
    forced: DataType | None = None
    # Raw numbers can look like anything. This is why the file is unreadable, unless it has the size that fits.
    doubt: InputError | None = None

    @property
    def is_raw(self) -> bool:
        return any(stored.shape is None for stored in self.tensors.values())

    def as_batch(self, raw_type: DataType) -> Batch:
        """Each key becomes a label. `raw_type` is for bytes that name no type."""
        tensors = []
        for key in self.tensors:
            data_type, raw, shape = self.values(key, raw_type)
            kind: dict[str, Any] = {"data_type": data_type.name, "dump_size": len(raw), "shape": shape or None}
            tensors.append(Tensor(source=self.name, label=key or os.path.basename(self.name), **kind, _raw=raw))
        return Batch.of(tensors)

    def values(self, key: str | None, dumped: DataType) -> tuple[DataType, Array, tuple[int, ...] | None]:
        """Its type, raw values and shape, when it is held against tensors of the type `dumped`."""
        stored = self.tensors[key]
        data_type = self.forced or stored.data_type or dumped
        if not self.forced and stored.width and stored.width != dumped.itemsize:
            if stored.width != 2:
                raise InputError(f"{self.name}: it does not name its type; say it with --golden-type")
            data_type = dtypes.KNOWN["bfloat16"]
        elif not self.forced and (data_type.name, dumped.storage.kind, dumped.kind) == (
            f"uint{8 * dumped.itemsize}",
            "u",
            "float",
        ):
            data_type = dumped  # the only way that plain NumPy can save bfloat16 or an 8-bit float
        if len(stored.data) % data_type.itemsize:
            raise InputError(
                f"{self.name}: its {len(stored.data):,} bytes are no whole number of {data_type.name} values; "
                "say its type with --golden-type"
            )
        raw = data_type.from_bytes(stored.data)
        if stored.width == 1 and data_type.packed:  # ml_dtypes keeps one to a byte
            raw = np.frombuffer(stored.data, "u1") & 15
        return data_type, raw, stored.shape if stored.shape and math.prod(stored.shape) == len(raw) else None


def from_memory(value: Any, forced: DataType | None = None) -> Golden:
    """An array or a PyTorch tensor, or a mapping of them."""
    items = [(str(key), item) for key, item in value.items()] if isinstance(value, Mapping) else [(None, value)]
    try:
        return Golden("the golden", {key: _from_array(item) for key, item in items}, forced)
    except ValueError as error:
        raise InputError(f"the golden: {error}") from None


def _from_array(value: Any) -> Stored:
    if hasattr(value, "detach"):
        import torch

        data_type = _known(str(value.dtype).removeprefix("torch."))
        flat = value.detach().cpu().contiguous().reshape(-1)
        return Stored(flat.view(torch.uint8).numpy().tobytes(), data_type, tuple(value.shape))
    array = np.asarray(value)
    if array.dtype.name.startswith("void") and not array.dtype.names:
        return Stored(array.tobytes(), None, array.shape, array.itemsize)
    data_type = _known(array.dtype.name)
    array = array.byteswap() if array.dtype.byteorder == ">" else array
    data = np.ascontiguousarray(array).reshape(-1).view("u1").data
    return Stored(data, data_type, array.shape, 1 if data_type.packed else None)


def _known(name: str) -> DataType:
    name = _ML_DTYPES_TYPES.get(name, name)
    if name not in dtypes.KNOWN:
        raise ValueError(f"values of the type {name} cannot be compared")
    return dtypes.KNOWN[name]


def open_golden(path: str, forced: DataType | None) -> Golden | None:
    """None if the path holds a dump instead. Only a regular file is looked into, unless a type is `forced`."""
    if not forced and not os.path.isfile(path):
        return None
    file = File(path, in_folder=False)
    try:
        return _read_golden(file, forced)
    except InputError as error:
        doubt = type(error)(f"{file.name}: {error}")
    except MemoryError:
        raise
    except Exception as error:  # NumPy, zipfile and PyTorch each have their own ways to fail on a broken file
        doubt = InputError(f"{file.name}: this golden cannot be read ({str(error)[:200] or repr(error)})")
    if not (os.path.isfile(path) and os.access(path, os.R_OK) and os.path.getsize(path)):
        raise doubt
    with open(path, "rb") as plain:
        if plain.read(len(_NPY)) == _NPY or zipfile.is_zipfile(plain):
            raise doubt
        plain.seek(0)
        return Golden(file.name, {None: Stored(plain.read())}, forced, doubt)


def _read_golden(file: File, forced: DataType | None) -> Golden | None:
    with open_stream(file) as stream:
        opening = stream.peek(64)
        reader = _reader_for(opening)
        if not reader and not forced and _holds_dump(file, opening):
            return None
        data = stream.read(1 << 62)
        if stream.fault or not data:
            raise InputError(stream.fault or "it is empty")
    return Golden(file.name, reader(data) if reader else {None: Stored(data)}, forced)


def _holds_dump(file: File, opening: bytes) -> bool:
    """Raises if the file looks like a log or a dump, but no record can be read from it."""
    problems: list[str] = []
    try:
        with closing(Inputs([], ReadOptions()).read_file(file)) as batches:
            for batch in batches:
                if len(batch) > len(batch.notices()):
                    return True
                problems += [notice.message for notice in batch.notices()]
    except NoDumpError:
        if b"\0" not in opening and looks_like_text(opening) and opening.isascii() and ".bin" not in file.name:
            raise
        return False
    raise DumpWithoutRecords(problems[0] if problems else "it holds no records")


def _reader_for(opening: bytes) -> Any:
    if opening.startswith(_NPY):
        return lambda data: {None: _npy(data)}
    if opening.startswith(_PICKLED_TORCH):
        raise InputError("it is in PyTorch's old format, a bare pickle; save it again with torch.save")
    if opening[4:8] == bytes(4) and opening[8:10] in (b'{"', b"{}", b"{ ", b"{\n"):
        return _safetensors
    return _archive if opening.startswith(_ZIP) else None


def _npy(data: bytes) -> Stored:
    file = io.BytesIO(data)
    major, _ = np.lib.format.read_magic(file)
    read_header = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
    shape, by_columns, dtype = read_header(file)
    if dtype.hasobject:
        raise InputError("it holds pickled objects, which are never loaded")
    if (size := math.prod(shape) * dtype.itemsize) > len(data) - file.tell():
        raise InputError(f"it is cut short: its header claims {size:,} bytes, and {len(data) - file.tell():,} follow")
    array = np.frombuffer(data, dtype, math.prod(shape), file.tell())
    return _from_array(array.reshape(shape, order="F" if by_columns else "C"))


def _archive(data: bytes) -> dict[str | None, Stored]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = archive.namelist()
        if sum(member.file_size for member in archive.infolist()) > max(GZIP_FREE_BYTES, GZIP_MAX_RATIO * len(data)):
            raise InputError(f"it unpacks to over {GZIP_FREE_BYTES >> 30} GiB at more than {GZIP_MAX_RATIO} to 1")
        if any(name.endswith("constants.pkl") for name in names):
            raise InputError("it is a TorchScript program, which is never loaded")
        if any(name.endswith("data.pkl") for name in names):
            return _torch(data)
        if not names or not all(name.endswith(".npy") for name in names):
            raise InputError("it is a zip archive, but no .npz or .pt; unpack it first")
        return {name.removesuffix(".npy"): _npy(archive.read(name)) for name in names}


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


def _safetensors(data: bytes) -> dict[str | None, Stored]:
    start = 8 + int.from_bytes(data[:8], "little")
    tensors: dict[str | None, Stored] = {}
    for key, entry in json.loads(data[8:start]).items():
        if key != "__metadata__":
            first, last = entry["data_offsets"]
            data_type = _known(_SAFETENSORS_TYPES.get(entry["dtype"], entry["dtype"]))
            size = math.prod(entry["shape"]) * data_type.itemsize // (2 if data_type.packed else 1)
            if not 0 <= first <= last <= len(data) - start or last - first != size:
                raise InputError(f"the tensor {key!r} is cut short or has a wrong size")
            tensors[key] = Stored(memoryview(data)[start + first : start + last], data_type, tuple(entry["shape"]))
    return tensors
