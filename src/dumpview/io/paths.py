"""From the paths that a user names to streams of bytes."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from dumpview.io.compression import unpacked
from dumpview.io.stream import FileSource, Stream
from dumpview.model.errors import InputError

STDIN = "-"


class File(NamedTuple):
    path: str
    in_folder: bool
    fault: str | None = None  # for a folder that cannot be listed

    @property
    def name(self) -> str:
        return "<stdin>" if self.path == STDIN else os.fsencode(self.path).decode("utf-8", "backslashreplace")


def natural_key(name: str) -> list[str | int]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", name))]


def list_files(path: str, _seen: set[str] | None = None) -> Iterator[File]:
    """The file itself, or every regular file below a folder, in natural order."""
    if path == STDIN or not os.path.isdir(path):
        yield File(path, in_folder=False)
        return
    seen = set() if _seen is None else _seen
    if (real := os.path.realpath(path)) in seen:
        return
    seen.add(real)
    try:
        names = sorted(os.listdir(path), key=natural_key)
    except OSError as error:
        yield File(path, in_folder=True, fault=error.strerror)
        return
    for name in names:
        inside = os.path.join(path, name)
        if os.path.isdir(inside):
            yield from list_files(inside, seen)
        elif os.path.isfile(inside):
            yield File(inside, in_folder=True)


@contextmanager
def open_stream(file: File, on_progress: Callable[[int], None] = lambda count: None) -> Iterator[Stream]:
    if file.fault:
        raise InputError(file.fault)
    try:
        descriptor = os.dup(0) if file.path == STDIN else os.open(file.path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    except OSError as error:
        raise InputError(error.strerror) from None
    try:
        yield unpacked(Stream(FileSource(descriptor, on_progress)))
    finally:
        os.close(descriptor)
