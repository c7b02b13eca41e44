"""The members of an archive, or all that a pipe held, in a temporary file that has no name."""

import io
import os
import threading
import weakref
from collections.abc import Callable
from typing import IO, Any, NamedTuple

from dumpview.io.stream import PIECE, Source
from dumpview.messages import Text


class Spool:
    def __init__(self) -> None:
        import tempfile  # only archives need it, and it slows every start

        self.size = 0
        # A small one stays in memory, so that a folder of many archives does not use up the open files.
        self._file = tempfile.SpooledTemporaryFile(buffering=0)  # noqa: SIM115 (it lives as long as its members)
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()

    def append(self, data: bytes) -> None:
        if self.size + len(data) > PIECE:
            self._file.rollover()
        if data != bytes(len(data)):  # zeros stay a hole, which takes no room
            self._file.seek(self.size)
            rest = memoryview(data)
            while rest:
                rest = rest[self._file.write(rest) :]
        self.size += len(data)

    def read_at(self, start: int, count: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(count).ljust(count, b"\0")  # a hole at the end is not in the file


class Content(NamedTuple):
    spool: Spool
    start: int
    size: int
    fault: str | None = None  # why what it was copied from ended early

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
            raise OSError(Text("an offset is before the start of the file"))
        self._at = target
        return target

    def readinto(self, buffer: Any) -> int:
        count = min(len(buffer), self._content.size - self._at, 16 * PIECE)
        if count <= 0:
            return 0
        buffer[:count] = self._content.spool.read_at(self._content.start + self._at, count)
        self._at += count
        return count


class ContentSource(Source):
    def __init__(self, content: Content, on_progress: Callable[[int], None]) -> None:
        self.fault = content.fault
        self._content = content
        self._on_progress = on_progress
        self._at = 0

    def read(self, most: int) -> bytes:
        start = self._content.start + self._at
        return self._content.spool.read_at(start, self.jump(most))

    def jump(self, count: int) -> int:
        count = min(count, self._content.size - self._at)
        self._at += count
        self._on_progress(count)
        return count
