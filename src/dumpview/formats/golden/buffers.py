"""Get a file's bytes into memory once, aligned for NumPy."""

import os
from typing import IO

import numpy as np

from dumpview.io.paths import File, open_stored, seekable_file
from dumpview.io.stream import PIECE, Stream
from dumpview.model.dtypes import Array
from dumpview.model.errors import InputError


def read_exactly(file: IO[bytes], size: int, available: int) -> Array:
    """`size` is what a header claims, and `available` the most that the file can still give."""
    if not 0 <= size <= available:
        raise InputError(f"it is cut short: its header claims {size:,} bytes, and {available:,} follow")
    data = np.empty(size, "u1")
    done = 0
    while done < size:
        piece = file.read(min(PIECE, size - done))
        if not piece:
            raise InputError(f"it is cut short: its header claims {size:,} bytes, and {done:,} follow")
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
