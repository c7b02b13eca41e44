"""What `torch.save` writes, read without PyTorch: a zip archive, or before PyTorch 1.6 a row of pickles."""

import math
import zipfile
from collections.abc import Callable, Iterator
from functools import cache
from typing import IO, Any

import numpy as np
from construct import Int64ul

from dumpview.formats.golden.buffers import bytes_left, read_exactly
from dumpview.formats.golden.stored import Contents, Stored, known_type, row_major_bytes
from dumpview.formats.golden.torch_pickle import FLOAT4_PAIRS, SavedTensor, unpickle
from dumpview.messages import Text
from dumpview.model import dtypes
from dumpview.model.dtypes import Array, DataType
from dumpview.model.errors import InputError

_MOST_ENTRIES = 200_000
_DEEPEST = 32
_LONGEST_KEY = 1000
_MOST_AXES = 32
_FREE_PICKLE_BYTES, _MAX_PICKLE_RATIO = 1 << 20, 50  # PyTorch never compresses, but people repack its archives
# Views can repeat a storage without end. The ratio counts only past the free size.
_FREE_BYTES = 1 << 30
_MAX_RATIO = 16
_CONTAINERS = (dict, list, tuple)


def read_torch_archive(archive: zipfile.ZipFile, pickle_name: str) -> Contents:
    folder = pickle_name.removesuffix("data.pkl")
    names = set(archive.namelist())

    @cache
    def storage(key: str) -> Array:
        name = f"{folder}data/{key}"
        if name not in names:
            raise InputError(Text("its storage is missing"))
        size = archive.getinfo(name).file_size
        with archive.open(name) as member:
            return read_exactly(member, size, size)

    packed = archive.getinfo(pickle_name)
    if packed.file_size > max(_FREE_PICKLE_BYTES, _MAX_PICKLE_RATIO * packed.compress_size):
        raise InputError(Text("its pickle unpacks to more than {ratio} times its packed size", ratio=_MAX_PICKLE_RATIO))
    with archive.open(pickle_name) as member:
        saved = unpickle(member).value
    big_endian = False
    if f"{folder}byteorder" in names:
        with archive.open(f"{folder}byteorder") as member:
            big_endian = member.read(4) == b"big"
    stored_bytes = sum(member.file_size for member in archive.infolist())
    return _contents(saved, storage, stored_bytes, big_endian=big_endian)


def read_old_torch(file: IO[bytes]) -> Contents:
    stored_bytes = bytes_left(file)
    _magic, _version, _system, saved, keys = (unpickle(file) for _ in range(5))
    storages = {}
    for key in keys.value:
        size = Int64ul.parse_stream(file) * _data_type(saved.storages[key].type_name).itemsize
        storages[key] = read_exactly(file, size, bytes_left(file))
    return _contents(saved.value, storages.__getitem__, stored_bytes, big_endian=False)


def _contents(saved: Any, storage: Callable[[str], Array], stored_bytes: int, *, big_endian: bool) -> Contents:
    tensors: dict[str | None, Stored] = {}
    passed_over = []
    room = max(_FREE_BYTES, _MAX_RATIO * stored_bytes)
    for key, entry in _entries(saved):
        if not isinstance(entry, SavedTensor):
            passed_over.append(str(key))
            continue
        if key in tensors:
            raise InputError(Text("it has two tensors with the key {key!r}", key=key))
        try:
            tensors[key] = _stored(entry, storage(entry.storage.key), room, big_endian=big_endian)
        except InputError as error:
            template = "its tensor: {why}" if key is None else "the tensor {key!r}: {why}"
            raise InputError(Text(template, key=key, why=error)) from None
        room -= len(tensors[key].data)
    return Contents(tensors, passed_over)


def _entries(saved: Any) -> Iterator[tuple[str | None, Any]]:
    """Whatever is no container of tensors, under the keys that lead to it, joined with dots."""
    pending: list[tuple[tuple[str, ...], Any]] = [((), saved)]
    seen = 0
    while pending:
        path, value = pending.pop()
        items = _items(value)
        seen += len(items)
        if seen > _MOST_ENTRIES or len(path) > _DEEPEST:
            template = "it has over {most:,} entries, or over {deepest} levels of entries"
            raise InputError(Text(template, most=_MOST_ENTRIES, deepest=_DEEPEST))
        if sum(map(len, path)) > _LONGEST_KEY:
            raise InputError(Text("it has a key of over {most:,} characters", most=_LONGEST_KEY))
        # A bare number would be taken for a desc, so a list gets the keys that `numpy.savez` gives.
        prefix = "" if path or isinstance(value, dict) else "arr_"
        pending += [((*path, f"{prefix}{key}"), item) for key, item in reversed(items)]
        if not items:
            yield ".".join(path) if path else None, value


def _items(value: Any) -> list[tuple[Any, Any]]:
    if isinstance(value, dict):
        return list(dict.items(value))
    if type(value) in _CONTAINERS and any(isinstance(item, _CONTAINERS) for item in value):  # a tensor is a tuple too
        return list(enumerate(value))
    return []


def _data_type(name: str) -> DataType:
    return dtypes.KNOWN["float4_e2m1"] if name == FLOAT4_PAIRS else known_type(name)


def _stored(tensor: SavedTensor, storage: Array, room: int, *, big_endian: bool) -> Stored:
    data_type = _data_type(tensor.type_name)
    width, shape = data_type.itemsize, tensor.shape
    _check_bounds(tensor, len(storage) // width)
    if math.prod(shape) * width > room:
        template = "its shape {shape} repeats the stored values too often to fit into memory"
        raise InputError(Text(template, shape=list(shape)))
    if 0 in shape:
        return Stored(b"", data_type, shape)
    strides = [stride * width if length > 1 else 0 for length, stride in zip(shape, tensor.strides, strict=True)]
    words = np.ndarray(shape, f"u{width}", storage, tensor.offset * width, strides)
    if data_type.packed:
        shape = (*shape[:-1], data_type.value_count(math.prod(shape[-1:])))
    return Stored(row_major_bytes(words.byteswap() if big_endian else words), data_type, shape)


def _check_bounds(tensor: SavedTensor, stored_count: int) -> None:
    numbers = (tensor.offset, *tensor.shape, *tensor.strides)
    has_axes = len(tensor.shape) == len(tensor.strides) <= _MOST_AXES
    if not has_axes or not all(type(number) is int and number >= 0 for number in numbers):
        raise InputError(Text("its shape, strides or offset are impossible"))
    steps = zip(tensor.shape, tensor.strides, strict=True)
    last = tensor.offset + sum((length - 1) * stride for length, stride in steps)
    if 0 not in tensor.shape and last >= stored_count:
        template = "it needs element {last:,} of a storage that has only {count:,}"
        raise InputError(Text(template, last=last, count=stored_count))
