"""Get a file's bytes into memory once, aligned for NumPy, if they fit there."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np

from dumpview.io.paths import File, open_stored, seekable_file
from dumpview.io.stream import PIECE, Stream
from dumpview.messages import Text
from dumpview.model.dtypes import Array
from dumpview.model.errors import DumpviewError, InputError

_CUT_SHORT_TEMPLATE = "it is cut short: its header says {size:,} bytes, but {found:,} follow"


def read_exactly(file: IO[bytes], size: int, available: int) -> Array:
    """`size` is what a header claims, and `available` the most that the file can still give."""
    if not 0 <= size <= available:
        raise InputError(Text(_CUT_SHORT_TEMPLATE, size=size, found=available))
    data = np.empty(size, "u1")
    done = 0
    while done < size:
        piece = file.read(min(PIECE, size - done))
        if not piece:
            raise InputError(Text(_CUT_SHORT_TEMPLATE, size=size, found=done))
        data[done : done + len(piece)] = np.frombuffer(piece, "u1")
        done += len(piece)
    return data


def bytes_left(file: IO[bytes]) -> int:
    here = file.tell()
    end = file.seek(0, os.SEEK_END)
    file.seek(here)
    return end - here


def read_rest(stream: Stream) -> memoryview:
    data = bytearray()
    while piece := stream.read(PIECE):
        data += piece
    if stream.fault:
        raise InputError(stream.fault)
    return memoryview(data)


def seekable(file: File, stream: Stream) -> IO[bytes]:
    """The stream's bytes from its start."""
    whole = seekable_file(file, stream)
    if stream.fault:
        raise InputError(stream.fault)
    return open_stored(whole)


class GoldenTooLarge(DumpviewError):
    """No `InputError`, after which the file would be tried as something else."""


def _machine_memory() -> int | None:
    try:
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    except (AttributeError, ValueError, OSError):
        return None


@contextmanager
def fitting_into_memory(file: File) -> Iterator[None]:
    """Refuses in advance what the system would kill the process for."""
    memory = _machine_memory()
    if memory and os.path.isfile(file.path) and 0 < memory < os.path.getsize(file.path):
        template = "{file}: a golden must fit into memory, but this one is larger than the machine's {mib:,} MiB"
        raise GoldenTooLarge(Text(template, file=file.name, mib=memory >> 20))
    try:
        yield
    except MemoryError:
        template = "{file}: a golden must fit into memory, but this one is larger than the memory that dumpview may use"
        raise GoldenTooLarge(Text(template, file=file.name)) from None
