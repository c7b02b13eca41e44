"""Large arrays that stay in their files. Mapped pages count as memory, so whoever reads them has them released."""

import mmap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import IO
from weakref import WeakSet

import numpy as np

from dumpview.model.columns import Ints, rows_by_group
from dumpview.model.dtypes import Array

_STRETCH = 2 << 20  # the most bytes that the system maps when one value is read
_MOST_STRETCHES = 32  # that stay in memory
_WORTH_MAPPING = 16 << 20  # bytes

_is_allowed = ContextVar("is_allowed", default=False)
_mappings: WeakSet[mmap.mmap] = WeakSet()
_resident: set[int] = set()  # stretches, by their addresses


@contextmanager
def mapping_files(is_allowed: bool) -> Iterator[None]:
    """Only a command may map. A library's result can outlive the contents of its file."""
    token = _is_allowed.set(is_allowed and hasattr(mmap, "MADV_DONTNEED"))
    try:
        yield
    finally:
        _is_allowed.reset(token)


def mapped(file: IO[bytes], size: int) -> Array | None:
    """Return the next bytes of a file that is on disk, and move past them. Return None if they are better read."""
    if not _is_allowed.get() or size < _WORTH_MAPPING or file.tell() % 8:
        return None
    try:
        pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError:  # the member of an archive has no descriptor
        return None
    if len(pages) != file.tell() + size:
        return None
    _mappings.add(pages)
    return np.frombuffer(pages, "u1", size, file.seek(len(pages)) - size)


def _will_read(stretches: Iterable[int]) -> None:
    _resident.update(stretches := list(stretches))
    if len(_resident) > _MOST_STRETCHES:
        for pages in _mappings:
            pages.madvise(mmap.MADV_DONTNEED)
        _resident.intersection_update(stretches)


def about_to_read(view: Array) -> Array:
    """Return a part of an array that may be mapped, once there is room for its pages."""
    if _mappings:
        address = view.__array_interface__["data"][0]
        end = address + sum((size - 1) * stride for size, stride in zip(view.shape, view.strides, strict=True))
        _will_read(range(address // _STRETCH, end // _STRETCH + 1))
    return view


def gather(values: Array, places: Ints) -> Array:
    """Return `values[places]`, where the values may be mapped."""
    if not _mappings:
        return values[places]
    flat, found = places.ravel(), np.empty(places.size, values.dtype)
    stretches = (values.__array_interface__["data"][0] + flat * values.itemsize) // _STRETCH
    for some in rows_by_group(stretches // (_MOST_STRETCHES // 2)):
        _will_read(stretches[some][np.diff(stretches[some], prepend=-1) != 0].tolist())
        found[some] = values[flat[some]]
    return found.reshape(places.shape)
