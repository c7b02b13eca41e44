"""A monitor: the records of this process, from msPTI to a function or to whoever asks for the next."""

import ctypes
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from dumpview.model.errors import OptionError, RecordingError
from dumpview.model.names import counted
from dumpview.pti.analysis.select import parse_kinds
from dumpview.pti.api import warn_the_caller
from dumpview.pti.formats import schemas
from dumpview.pti.live.decoding import decode
from dumpview.pti.live.delivery import MAX_PENDING, Delivery, check_options
from dumpview.pti.live.markers import MarkerNames
from dumpview.pti.live.queue import allocate, call_for
from dumpview.pti.live.records import Record
from dumpview.pti.recorder.session import Subscription, joined

RecordFunction = Callable[[Any], object]  # so that it can be typed for the one class of record that it will get
_LONGEST_WAIT = 0.1  # seconds in C, during which a Ctrl-C is not noticed
_FROM_THE_DEVICE = (schemas.KERNEL, schemas.HCCL, schemas.COMMUNICATION)


class Monitor(Delivery):
    """What `monitor` gives. Without a function it is an iterator, which ends once it is closed and has no more."""

    _noun, _items = "monitor", "records"

    def __init__(
        self,
        subscription: Subscription,
        kinds: Sequence[int],
        function: RecordFunction | None,
        *,
        flush_ms: int,
        max_pending: int,
    ) -> None:
        super().__init__(subscription.native, max_pending)
        self._function = function
        self._holding = ExitStack()  # it holds the subscription, whose end can still bring records
        self._subscription, self._kinds, self._flush_seconds = subscription, kinds, flush_ms / 1000
        self._next_flush = time.monotonic() + self._flush_seconds
        self._ready: deque[Record] = deque()
        self._markers = MarkerNames()
        self._reading, self._using_mspti = threading.RLock(), threading.RLock()
        self._unreadable, self._silent, self._closed = 0, False, False
        subscription.flush()  # what an outer recording or monitor has collected so far is not for this one
        wanted = ctypes.c_uint64(sum(1 << code for code in kinds))
        self._handle = allocate(self._native.dumpview_monitor_open, self._queue.handle, wanted)

    def __iter__(self) -> "Monitor":
        return self

    def __next__(self) -> Record:
        if self._function is not None:
            raise RecordingError("this monitor gives its records to a function, so it cannot be iterated")
        if (record := self._next_record()) is None:
            raise StopIteration
        return record

    def _deliver_all(self, function: RecordFunction) -> None:
        while (record := self._next_record()) is not None:
            self._deliver(function, record)

    def _next_record(self) -> Record | None:
        """Wait for it. Return None once the monitor is closed and has no more."""
        if self._queue.inherited:
            return None
        with self._reading:
            while not self._ready and self._read_batch():
                pass
            return self._ready.popleft() if self._ready else None

    def _read_batch(self) -> bool:
        """Return whether more can come. Whoever reads also flushes msPTI's buffers when that is due."""
        self._flush_if_due()
        wait = min(max(self._next_flush - time.monotonic(), 0), _LONGEST_WAIT)
        batch = self._queue.read(wait_ms=int(wait * 1000) + 1)
        if batch is None or not batch.length:
            self._ready += self._markers.give_up(on_all=batch is None)
        else:
            self._ready += self._markers.fill_in(decode(batch))
            self._queue.finish(batch)
        return batch is not None

    def _flush_if_due(self) -> None:
        if time.monotonic() >= self._next_flush:
            with self._using_mspti:
                if not self._closed:
                    self._subscription.flush()
            self._next_flush = time.monotonic() + self._flush_seconds

    def close(self) -> None:
        """Stop before the block ends. The records up to now are still delivered."""
        if self._queue.inherited:
            self._holding.close()
            return
        with self._using_mspti:
            if self._closed:
                return
            self._closed = True
            try:
                self._holding.close()
            finally:
                self._silent = (
                    schemas.KERNEL in self._kinds and self._seen(schemas.API) > 0 and not self._seen(*_FROM_THE_DEVICE)
                )
                self._unreadable = call_for(ctypes.c_uint64, self._native.dumpview_monitor_close, self._handle)

    def _seen(self, *kinds: int) -> int:
        count = self._native.dumpview_monitor_seen
        return sum(call_for(ctypes.c_uint64, count, self._handle, kind) for kind in kinds)

    def _finish(self) -> None:
        self.close()
        if self._queue.inherited:
            return
        super()._finish()
        if self._unreadable:
            buffers = counted(self._unreadable, "buffer")
            warn_the_caller(f"a monitor lost the rest of {buffers}, after a record that is cut or of an unknown kind")
        if self._silent:
            warn_the_caller(
                "a monitor saw launches but no kernels. msPTI reports success even when there is no device, "
                "the chip is unsupported or the driver refuses; before CANN 9.1 it also needs libmspti.so in LD_PRELOAD"
            )


@contextmanager
def monitor(
    function: RecordFunction | None = None,
    *,
    kinds: str | Iterable[str | int] | None = None,
    library: str | os.PathLike[str] | None = None,
    flush_ms: int = 100,
    max_pending: int = MAX_PENDING,
) -> Iterator[Monitor]:
    """Get this process's activity records while it runs. Experimental: it has run only against a stand-in for msPTI.

    `function` is called with each record, on a thread of ours. Without one, iterate over the monitor.
    While `max_pending` records wait, others are dropped and counted. Synchronise the device before the block ends.
    """
    check_options(max_pending, function=function)
    if flush_ms < 1:
        raise OptionError("flush_ms must be 1 or more")
    codes = parse_kinds(kinds) or list(schemas.KINDS)
    with ExitStack() as holding:
        subscription = holding.enter_context(joined(library, warn=warn_the_caller))
        for refusal in subscription.enable_kinds(codes):
            warn_the_caller(refusal)
        if schemas.KERNEL in codes:
            with suppress(RecordingError):
                subscription.enable_kinds([schemas.API])  # only counted, to notice launches that give no kernel
        opened = Monitor(subscription, codes, function, flush_ms=flush_ms, max_pending=max_pending)
        opened._holding = holding.pop_all()
    with opened._finishing():
        if function is not None:
            opened._start_thread(lambda: opened._deliver_all(function))
        yield opened
