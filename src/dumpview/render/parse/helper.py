"""A forked process that spells half of a batch. A thread would gain little: orjson and `%` hold the GIL."""

import mmap
import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

Work = Callable[[], Iterable[Any]]  # it can be pickled, and gives buffers
_ROOM = 64 << 20  # for one job or its result; only what is touched takes memory


def _send(pipe: int, size: int) -> None:
    os.write(pipe, size.to_bytes(8, "little"))


def _receive(pipe: int) -> int:
    """0 once the other side is gone."""
    return int.from_bytes(os.read(pipe, 8), "little")


class _Helper:
    def __init__(self) -> None:
        self.idle = True
        self._shared = mmap.mmap(-1, _ROOM)
        (jobs, self._jobs), (self._results, results) = os.pipe(), os.pipe()
        if not os.fork():
            try:
                for unused in (0, 1, 2, self._jobs, self._results):
                    with suppress(OSError):
                        os.close(unused)
                self._serve(jobs, results)
            finally:
                os._exit(0)  # whatever went wrong, the parent then does the work itself
        os.close(jobs)
        os.close(results)

    def _serve(self, jobs: int, results: int) -> None:
        while size := _receive(jobs):
            work = pickle.loads(self._shared[:size])
            self._shared.seek(0)
            _send(results, sum(map(self._shared.write, work())))

    def start(self, work: Work) -> None:
        self.idle = False
        with suppress(OSError):
            self._shared.seek(0)
            _send(self._jobs, self._shared.write(pickle.dumps(work)))

    def result(self) -> memoryview | None:
        """Good until the next job."""
        size = _receive(self._results)
        self.idle = size > 0
        return memoryview(self._shared)[:size] if size else None


@cache
def _helper() -> _Helper | None:
    if sys.platform == "linux" and len(os.sched_getaffinity(0)) > 1 and threading.active_count() == 1:
        with suppress(OSError):
            return _Helper()
    return None


def side_by_side(first: Work, second: Work) -> Iterator[Any]:
    """The buffers of the one, then of the other, which must give at least a byte."""
    helper = _helper()
    if not (helper and helper.idle):
        yield from first()
        yield from second()
        return
    helper.start(second)
    yield from first()
    result = helper.result()
    yield from [result] if result else second()
