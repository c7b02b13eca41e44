"""One monitor's records, from msPTI to whoever asks for the next."""

import ctypes
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack

from dumpview.model.names import counted
from dumpview.pti.formats import schemas
from dumpview.pti.live.decoding import decode
from dumpview.pti.live.markers import MarkerNames
from dumpview.pti.live.queue import Queue, allocate, call_for
from dumpview.pti.live.records import Record
from dumpview.pti.recorder.session import Subscription

_LONGEST_WAIT = 0.1  # seconds in C, during which a Ctrl-C is not noticed
_FROM_THE_DEVICE = (schemas.KERNEL, schemas.HCCL, schemas.COMMUNICATION)


class Feed:
    """It has no thread: the reader flushes msPTI's buffers when that is due."""

    def __init__(self, subscription: Subscription, kinds: Sequence[int], *, flush_ms: int, max_pending: int) -> None:
        self._subscription, self._kinds, self._flush_seconds = subscription, kinds, flush_ms / 1000
        self._next_flush = time.monotonic() + self._flush_seconds
        self._ready: deque[Record] = deque()
        self._markers = MarkerNames()
        self._reading, self._using_mspti = threading.RLock(), threading.RLock()
        self._unreadable, self._silent, self._closed = 0, False, False
        native = subscription.native
        self.queue = Queue(native, max_pending)
        subscription.flush()  # what an outer recording or monitor has collected so far is not for this one
        wanted = ctypes.c_uint64(sum(1 << code for code in kinds))
        self._handle = allocate(native.dumpview_monitor_open, self.queue.handle, wanted)

    def next_record(self) -> Record | None:
        """Waits for it. None once the feed is closed and has no more."""
        if self.queue.inherited:
            return None
        with self._reading:
            while not self._ready and self._read_batch():
                pass
            return self._ready.popleft() if self._ready else None

    def _read_batch(self) -> bool:
        """Whether more can come."""
        self._flush_if_due()
        wait = min(max(self._next_flush - time.monotonic(), 0), _LONGEST_WAIT)
        batch = self.queue.read(wait_ms=int(wait * 1000) + 1)
        if batch is None or not batch.length:
            self._ready += self._markers.give_up(on_all=batch is None)
        else:
            self._ready += self._markers.fill_in(decode(batch))
            self.queue.finish(batch)
        return batch is not None

    def _flush_if_due(self) -> None:
        if time.monotonic() >= self._next_flush:
            with self._using_mspti:
                if not self._closed:
                    self._subscription.flush()
            self._next_flush = time.monotonic() + self._flush_seconds

    def close(self, holding: ExitStack) -> None:
        """`holding` holds the subscription, whose end can still bring records."""
        if self.queue.inherited:
            holding.close()
            return
        with self._using_mspti:
            if self._closed:
                return
            self._closed = True
            try:
                holding.close()
            finally:
                self._silent = (
                    schemas.KERNEL in self._kinds and self._seen(schemas.API) > 0 and not self._seen(*_FROM_THE_DEVICE)
                )
                self._unreadable = call_for(
                    ctypes.c_uint64, self._subscription.native.dumpview_monitor_close, self._handle
                )

    def _seen(self, *kinds: int) -> int:
        count = self._subscription.native.dumpview_monitor_seen
        return sum(call_for(ctypes.c_uint64, count, self._handle, kind) for kind in kinds)

    def complaints(self) -> list[str]:
        found = []
        if self._unreadable:
            buffers = counted(self._unreadable, "buffer")
            found.append(f"a monitor lost the rest of {buffers}, after a record that is cut or of an unknown kind")
        if self._silent:
            found.append(
                "a monitor saw launches but no kernels. msPTI reports success even when there is no device, "
                "the chip is unsupported or the driver refuses; before CANN 9.1 it also needs libmspti.so in LD_PRELOAD"
            )
        return found
