"""Record or watch msPTI activity from Python. The names in `__all__` are public; every submodule is private."""

from importlib import import_module
from typing import TYPE_CHECKING

from dumpview.model.errors import RecordingError
from dumpview.pti.live.records import (
    ApiRecord,
    Call,
    CommunicationRecord,
    ExternalCorrelationRecord,
    HcclRecord,
    KernelRecord,
    MarkerRecord,
    MemcpyRecord,
    MemoryRecord,
    MemsetRecord,
)

if TYPE_CHECKING:
    from dumpview.pti.api import Recording, record
    from dumpview.pti.live.hooks import Hook, on_calls
    from dumpview.pti.live.monitors import Monitor, monitor
else:

    def __getattr__(name: str) -> object:
        # Resolved on first use, as these need NumPy, and a program may import us without ever recording.
        for home in ("api", "live.hooks", "live.monitors") if name in __all__ else ():
            if found := getattr(import_module(f"dumpview.pti.{home}"), name, None):
                return found
        raise AttributeError(f"module 'dumpview.pti' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


__all__ = [
    "ApiRecord",
    "Call",
    "CommunicationRecord",
    "ExternalCorrelationRecord",
    "HcclRecord",
    "Hook",
    "KernelRecord",
    "MarkerRecord",
    "MemcpyRecord",
    "MemoryRecord",
    "MemsetRecord",
    "Monitor",
    "Recording",
    "RecordingError",
    "monitor",
    "on_calls",
    "record",
]
