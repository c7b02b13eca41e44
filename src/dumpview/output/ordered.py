"""Blocks of output that are made on other threads, and written in their order on this one."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

_THREADS = 2
_AHEAD = 6  # blocks that may wait to be written
_WORTH_THREADS = 8 << 20  # bytes of output; a small dump is done before they would pay


class OrderedWriter:
    """Making a block has to release the GIL, or nothing is gained."""

    def __init__(self, write: Callable[[bytes], None]) -> None:
        self._write = write
        self._written = 0
        self._pool: ThreadPoolExecutor | None = None
        self._waiting: deque[Future[bytes]] = deque()

    def add(self, makers: Iterable[Callable[[], bytes]], *, on_threads: bool) -> None:
        for make in makers:
            if on_threads and self._written >= _WORTH_THREADS:
                self._submit(make)
            else:
                self.write(make())

    def _submit(self, make: Callable[[], bytes]) -> None:
        if self._pool is None:
            from concurrent.futures import ThreadPoolExecutor

            self._pool = ThreadPoolExecutor(_THREADS)
        self._waiting.append(self._pool.submit(make))
        if len(self._waiting) > _AHEAD:
            self._write(self._waiting.popleft().result())

    def write(self, block: bytes) -> None:
        self.drain()
        self._write(block)
        self._written += len(block)

    def drain(self) -> None:
        while self._waiting:
            self._write(self._waiting.popleft().result())
