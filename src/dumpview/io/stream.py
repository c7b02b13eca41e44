"""One forward-only view of a file, a pipe or unpacked data, with look-ahead."""

import io
import os
import select
import stat
import time
from collections.abc import Callable

from dumpview.io.os_errors import reason_of
from dumpview.messages import Text

PIECE = 1 << 20
_SMALLEST_READ = 4096
_GATHERING_SECONDS = 0.05  # a pipe gives 64 KiB at a time, and the readers are far quicker on larger pieces


class Source:
    fault: str | None = None  # why it has ended early
    packed_size: int | None = None  # the packed bytes that have been used so far, if it unpacks any

    def read(self, most: int) -> bytes:
        """Up to `most` bytes, as soon as there are any; none at the end."""
        raise NotImplementedError

    def is_ready(self, deadline: float) -> bool:
        """Wait until there is something to read, and return whether that was before the deadline."""
        return True

    def jump(self, count: int) -> int:
        """Pass over up to `count` bytes without reading them, if that can be done. Returns how many."""
        return 0


class FileSource(Source):
    def __init__(self, descriptor: int, on_progress: Callable[[int], None]) -> None:
        status = os.fstat(descriptor)
        self._is_regular, self._size_at_start = stat.S_ISREG(status.st_mode), status.st_size
        self._descriptor = descriptor
        self._on_progress = on_progress

    def read(self, most: int) -> bytes:
        try:
            data = os.read(self._descriptor, most)
        except OSError as error:
            self.fault = Text("reading failed ({cause})", cause=reason_of(error))
            return b""
        if not data and self._is_regular and os.fstat(self._descriptor).st_size < self._size_at_start:
            template = "the file had {size:,} bytes, and was truncated while it was read"
            self.fault = Text(template, size=self._size_at_start)
        self._on_progress(len(data))
        return data

    def is_ready(self, deadline: float) -> bool:
        if self._is_regular:
            return True
        seconds = deadline - time.monotonic()
        try:
            return seconds > 0 and bool(select.select([self._descriptor], [], [], seconds)[0])
        except (OSError, ValueError):  # Windows cannot wait for a pipe
            return False

    def jump(self, count: int) -> int:
        if not self._is_regular:
            return 0
        left = os.fstat(self._descriptor).st_size - os.lseek(self._descriptor, 0, os.SEEK_CUR)
        count = max(min(count, left), 0)
        os.lseek(self._descriptor, count, os.SEEK_CUR)
        self._on_progress(count)
        return count


class BytesSource(Source):
    def __init__(self, data: bytes) -> None:
        self._file = io.BytesIO(data)

    def read(self, most: int) -> bytes:
        return self._file.read(most)


class Stream:
    """Memory follows what the input really holds, never a length that it claims."""

    def __init__(self, source: Source) -> None:
        self.offset = 0
        self.source = source
        self._buffer = b""
        self._at = 0
        self._ended = False

    @property
    def fault(self) -> str | None:
        """Why the input ended early, if it did."""
        return self.source.fault

    @property
    def packed_size(self) -> int | None:
        return self.source.packed_size

    def peek(self, count: int) -> bytes:
        """The next `count` bytes; fewer only at the end."""
        self._fill(count, count)
        return self._buffer[self._at : self._at + count]

    def peek_some(self, least: int, most: int = PIECE) -> bytes:
        """What has arrived, or arrives within a moment. Only `least` bytes are waited for."""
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
            done += self.source.jump(count - done)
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
        data = b"" if self._ended else self.source.read(most)
        self._ended = not data
        return data

    def _fill(self, least: int, most: int) -> None:
        have = len(self._buffer) - self._at
        if have >= least or self._ended:
            return
        pieces = [self._buffer[self._at :]] if have else []
        deadline = time.monotonic() + _GATHERING_SECONDS
        while have < least or (have < most and self.source.is_ready(deadline)):
            data = self._read_source(min(max(most - have, least - have, _SMALLEST_READ), 16 * PIECE))
            if not data:
                break
            pieces.append(data)
            have += len(data)
        self._buffer, self._at = b"".join(pieces), 0
