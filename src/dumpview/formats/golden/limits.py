"""A golden is held whole, so it has to fit into memory."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from dumpview.io.paths import File
from dumpview.io.stream import Stream
from dumpview.model.errors import DumpviewError


class GoldenTooLarge(DumpviewError):
    """No `InputError`, after which the file would be tried as something else."""


def bounded(file: File, stream: Stream) -> Stream:
    """A pipe has been copied within its limit already."""
    return stream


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
        raise GoldenTooLarge(
            f"{file.name}: a golden is read whole, and this one is larger than the machine's {memory >> 20:,} MiB "
            "of memory"
        )
    try:
        yield
    except MemoryError:
        raise GoldenTooLarge(
            f"{file.name}: a golden is read whole, and this one is larger than the memory that dumpview may use"
        ) from None
