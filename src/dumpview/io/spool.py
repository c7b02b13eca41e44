"""The contents of an archive's members, one after the other in a temporary file that has no name."""

import io
import os
import threading
import weakref
from collections.abc import Callable
from typing import IO, Any, NamedTuple

from dumpview.io.stream import PIECE


class Spool:
    def __init__(self) -> None:
        import tempfile  # only archives need it, and it slows every start

        self.size = 0
        self.packed_size = 0  # of the archive
        self._file: IO[bytes] = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (it lives as long as its members)
        self._close = weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()

    def append(self, data: bytes) -> None:
        if data != bytes(len(data)):  # zeros stay a hole, which takes no room
            self._file.seek(self.size)
            rest = memoryview(data)
            while rest:
                rest = rest[self._file.write(rest) :]
        self.size += len(data)

    def finish(self) -> None:
        """A small one moves into memory, so that a folder of many archives does not use up the open files."""
        if self.size <= PIECE:
            self._file = io.BytesIO(self.read_at(0, self.size))
            self._close()

    def read_at(self, start: int, count: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(count).ljust(count, b"\0")  # a hole at the end is not in the file


class Content(NamedTuple):
    spool: Spool
    start: int
    size: int

    def open(self) -> IO[bytes]:
        return io.BufferedReader(_ContentFile(self))


class _ContentFile(io.RawIOBase):
    def __init__(self, content: Content) -> None:
        self._content = content
        self._at = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        target = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._at, os.SEEK_END: self._content.size}[whence]
        if target < 0:
            raise OSError("an offset lies before the start")
        self._at = target
        return target

    def readinto(self, buffer: Any) -> int:
        count = min(len(buffer), self._content.size - self._at, 16 * PIECE)
        if count <= 0:
            return 0
        buffer[:count] = self._content.spool.read_at(self._content.start + self._at, count)
        self._at += count
        return count


class ContentSource:
    fault: str | None = None

    def __init__(self, content: Content, on_progress: Callable[[int], None] = lambda count: None) -> None:
        self._content = content
        self._on_progress = on_progress
        self._at = 0

    @property
    def packed_size(self) -> int:
        """This member's share of the archive, as far as it has been read."""
        spool = self._content.spool
        return min(self._at, self._at * spool.packed_size // max(spool.size, 1))

    def read(self, most: int) -> bytes:
        start = self._content.start + self._at
        return self._content.spool.read_at(start, self.jump(most))

    def jump(self, count: int) -> int:
        count = min(count, self._content.size - self._at)
        self._at += count
        self._on_progress(count)
        return count
