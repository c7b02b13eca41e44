"""From a folder's stamps to nanoseconds since the epoch."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dumpview.model.columns import Ints, ints
from dumpview.model.dtypes import Array

_FARTHEST = 1 << 60  # ns from the start; a garbled stamp must not overflow


def _bounded(ns: Any) -> Any:
    return np.clip(ns, -_FARTHEST, _FARTHEST)


@dataclass(frozen=True, kw_only=True)
class Clock:
    wall: int  # the epoch time at which the host's monotonic clock read 0
    start: int  # that clock, at the instant when the counters below were read
    host_counter: int
    host_mhz: float | None  # None where host stamps are monotonic ns already
    device_counter: int
    device_mhz: float
    device_start: int  # the device's own monotonic clock

    def monotonic(self, ns: Any) -> Ints:
        return ints(self.wall + _bounded(ints(ns)))

    def host(self, stamps: Any) -> Ints:
        if not self.host_mhz:
            return self.monotonic(stamps)
        elapsed = np.floor((ints(stamps) - self.host_counter) * 1000.0 / self.host_mhz)
        return self.monotonic(self.start + ints(_bounded(elapsed)))

    def unrounded(self, counters: Any) -> Array:
        """A device counter on the host's monotonic clock, summed in doubles as the vendor does."""
        return _bounded(self.start + (ints(counters) - self.device_counter) / self.device_mhz * 1000)

    def device(self, counters: Any) -> Ints:
        return self.monotonic(self.unrounded(counters))

    def device_monotonic(self, ns: Any) -> Ints:
        return self.monotonic(self.start + ints(ns) - self.device_start)

    def since_start(self, us: Any) -> Ints:
        return self.monotonic(self.start + ints(us) * 1000)
