"""One forward-only view of a file, a pipe or unpacked data, with look-ahead."""

import io
import os
import stat
from collections.abc import Callable
from typing import Protocol

PIECE = 1 << 20
_SMALLEST_READ = 4096


class Source(Protocol):
    fault: str | None

    def read(self, most: int) -> bytes:
        """Up to `most` bytes, as soon as there are any; none at the end."""

    def jump(self, count: int) -> int:
        """Pass over up to `count` bytes without reading them, if that can be done. Returns how many."""


class FileSource:
    def __init__(self, descriptor: int, on_progress: Callable[[int], None] = lambda count: None) -> None:
        self.fault: str | None = None
        self.regular = stat.S_ISREG(os.fstat(descriptor).st_mode)
        self._descriptor = descriptor
        self._on_progress = on_progress
        self._size_at_start = os.fstat(descriptor).st_size

    def read(self, most: int) -> bytes:
        try:
            data = os.read(self._descriptor, most)
        except OSError as error:
            self.fault = f"reading failed ({error.strerror})"
            return b""
        if not data and self.regular and os.fstat(self._descriptor).st_size < self._size_at_start:
            self.fault = f"the file had {self._size_at_start:,} bytes, and was truncated while it was read"
        self._on_progress(len(data))
        return data

    def jump(self, count: int) -> int:
        if not self.regular:
            return 0
        left = os.fstat(self._descriptor).st_size - os.lseek(self._descriptor, 0, os.SEEK_CUR)
        count = max(min(count, left), 0)
        os.lseek(self._descriptor, count, os.SEEK_CUR)
        self._on_progress(count)
        return count


class BytesSource:
    fault: str | None = None

    def __init__(self, data: bytes | bytearray) -> None:
        self._file = io.BytesIO(data)

    def read(self, most: int) -> bytes:
        return self._file.read(most)

    def jump(self, count: int) -> int:
        return 0


class Stream:
    """Memory follows what the input really holds, never a length that it claims."""

    def __init__(self, source: Source) -> None:
        self.offset = 0
        self._source = source
        self._buffer = b""
        self._at = 0
        self._ended = False

    @property
    def fault(self) -> str | None:
        """Why the input ended early, if it did."""
        return self._source.fault

    @property
    def packed_size(self) -> int | None:
        """How many packed bytes have been used so far. None if the input is not packed."""
        return getattr(self._source, "packed_size", None)

    def peek(self, count: int) -> bytes:
        """The next `count` bytes; fewer only at the end."""
        self._fill(count, count)
        return self._buffer[self._at : self._at + count]

    def peek_some(self, least: int, most: int = PIECE) -> bytes:
        """What has arrived, waiting only until there are `least` bytes."""
        self._fill(least, most)
        return self._buffer[self._at : self._at + max(least, most)]

    def read(self, count: int) -> bytes:
        data = self.peek(count)
        self.skip(len(data))
        return data

    def skip(self, count: int) -> int:
        """Move on by `count` bytes, or to the end. Returns how far it went."""
        done = min(count, len(self._buffer) - self._at)
        self._at += done
        if self._at == len(self._buffer):
            self._buffer, self._at = b"", 0
        if done < count:
            done += self._source.jump(count - done)
        while done < count and (data := self._read_source(min(count - done, PIECE))):
            done += len(data)
        self.offset += done
        return done

    def skip_rest(self) -> int:
        """Move on to the end. Returns how far that was."""
        return self.skip(1 << 62)

    def resume(self) -> None:
        """Look past the end again, for a file that grows."""
        self._ended = False

    def _read_source(self, most: int) -> bytes:
        data = b"" if self._ended else self._source.read(most)
        self._ended = not data
        return data

    def _fill(self, least: int, most: int) -> None:
        have = len(self._buffer) - self._at
        if have >= least or self._ended:
            return
        pieces = [self._buffer[self._at :]] if have else []
        while have < least:
            data = self._read_source(min(max(most - have, least - have, _SMALLEST_READ), 16 * PIECE))
            if not data:
                break
            pieces.append(data)
            have += len(data)
        self._buffer, self._at = b"".join(pieces), 0
