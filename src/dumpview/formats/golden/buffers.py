"""Get a file's bytes into memory once, aligned for NumPy."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np

from dumpview.io.paths import File, open_stored
from dumpview.io.stream import PIECE, Stream
from dumpview.model.dtypes import Array
from dumpview.model.errors import InputError

_OPENING = 64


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
    for piece in _pieces(stream):
        data += piece
    return memoryview(data)


def _pieces(stream: Stream) -> Iterator[bytes]:
    while piece := stream.read(PIECE):
        yield piece
    if stream.fault:
        raise InputError(stream.fault)


@contextmanager
def seekable(file: File, stream: Stream) -> Iterator[IO[bytes]]:
    """The stream's bytes from its start. Those of a pipe or of compressed data go through a temporary file."""
    if file.can_reopen:
        with open_stored(file) as plain:
            if plain.read(_OPENING) == stream.peek(_OPENING):
                plain.seek(0)
                yield plain
                stream.skip_rest()
                return
    with tempfile.TemporaryFile() as copy:
        copy.writelines(_pieces(stream))
        copy.seek(0)
        yield copy
