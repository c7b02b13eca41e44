"""Record or watch msPTI activity from Python. The names in `__all__` are public; every submodule is private."""

from dumpview.model.errors import RecordingError
from dumpview.pti.api import Recording, record
from dumpview.pti.live.blocks import monitor, on_calls
from dumpview.pti.live.hooks import Hook
from dumpview.pti.live.monitors import Monitor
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
