"""The reading end of `recorder/live_queue.c`."""

import ctypes
import os
import weakref
from typing import Any, NamedTuple

_RECORDS_BYTES, _TEXTS_BYTES = 1 << 15, 1 << 18  # of one batch; the texts of any one record fit


class Batch(NamedTuple):
    length: int
    records: bytes
    texts: list[str]


class _Room(ctypes.Structure):
    _fields_ = (
        ("records", ctypes.c_void_p),
        ("texts", ctypes.c_void_p),
        ("records_size", ctypes.c_size_t),
        ("texts_size", ctypes.c_size_t),
    )


def call_for(result_type: Any, function: Any, *arguments: Any) -> Any:
    """Call a C function whose result is no int."""
    function.restype = result_type
    return function(*arguments)


def allocate(function: Any, *arguments: Any) -> ctypes.c_void_p:
    if address := call_for(ctypes.c_void_p, function, *arguments):
        return ctypes.c_void_p(address)
    raise MemoryError


def _free(native: ctypes.CDLL, handle: ctypes.c_void_p, pid: int) -> None:
    if os.getpid() == pid:  # a fork may have caught the queue half changed
        native.dumpview_queue_free(handle)


class Queue:
    """For one reader at a time. It must be kept for as long as C adds to it."""

    def __init__(self, native: ctypes.CDLL, max_pending: int) -> None:
        self._native, self._pid, self._finished = native, os.getpid(), 0
        self._records = ctypes.create_string_buffer(_RECORDS_BYTES)
        self._texts = ctypes.create_string_buffer(_TEXTS_BYTES)
        self.handle = allocate(native.dumpview_queue_new, ctypes.c_uint64(max_pending))
        weakref.finalize(self, _free, native, self.handle, self._pid).atexit = False

    @property
    def inherited(self) -> bool:
        """Whether this is a forked child, in which the queue is dead."""
        return os.getpid() != self._pid

    @property
    def dropped(self) -> int:
        return int(call_for(ctypes.c_uint64, self._native.dumpview_queue_dropped, self.handle))

    def read(self, wait_ms: int) -> Batch | None:
        """The oldest records, which come again until `finish` is called. None when no more can come."""
        if self.inherited:
            return None
        room = _Room(ctypes.addressof(self._records), ctypes.addressof(self._texts), _RECORDS_BYTES, _TEXTS_BYTES)
        finished = ctypes.c_uint64(self._finished)
        length = self._native.dumpview_queue_read(self.handle, finished, ctypes.byref(room), wait_ms)
        if length < 0:
            return None
        texts = ctypes.string_at(self._texts, room.texts_size).decode(errors="backslashreplace")
        return Batch(length, ctypes.string_at(self._records, room.records_size), texts.split("\0"))

    def finish(self, batch: Batch) -> None:
        self._finished += batch.length
