"""msPTI's activity records, with its own field names, and the file in which we record them."""

from typing import Any, NamedTuple

from construct import Bytes, Padding
from construct import Float64l as f64
from construct import Int8ul as u8
from construct import Int32ul as u32
from construct import Int64ul as u64

from dumpview.io.layout import Layout

MARKER, KERNEL, API, HCCL, MEMORY, MEMSET, MEMCPY, EXTERNAL, COMMUNICATION, ACL_API, NODE_API, RUNTIME_API = range(
    1, 13
)
POINTERS = ("name", "domain", "type", "commName", "algType")  # to strings in the traced process
NO_ID = 0xFFFFFFFF  # of a device or a stream
INSTANT, RANGE_START, RANGE_END = 1 | 8, 2 | 16, 4 | 32  # a marker's flag; the higher bit when it is tied to a stream
HOST, DEVICE = 0, 1  # a marker's sourceKind
EXTERNAL_KINDS = {0: "INVALID", 1: "UNKNOWN", 2: "CUSTOM0", 3: "CUSTOM1", 4: "CUSTOM2"}


class Kind(NamedTuple):
    name: str
    layout: Layout


def _kind(kind_name: str, /, **fields: Any) -> Kind:
    """Fields are packed, and only the end is padded."""
    size = sum(field.sizeof() for field in (u32, *fields.values()))
    return Kind(kind_name, Layout("kind" / u32, *(name / field for name, field in fields.items()), Padding(-size % 8)))


_TIMES, _STREAM = {"start": u64, "end": u64}, {"deviceId": u32, "streamId": u32}
_CALL = {**_TIMES, "processId": u32, "threadId": u32, "correlationId": u64, "name": u64}
_TRANSFER = {"bytes": u64, **_TIMES, **_STREAM, "correlationId": u64, "isAsync": u8}
KINDS = {
    # On the device's side, a marker has deviceId and streamId in place of processId and threadId.
    MARKER: _kind(
        "MARKER", flag=u32, sourceKind=u32, timestamp=u64, id=u64, processId=u32, threadId=u32, name=u64, domain=u64
    ),
    KERNEL: _kind("KERNEL", **_TIMES, **_STREAM, correlationId=u64, type=u64, name=u64),
    API: _kind("API", **_CALL),
    HCCL: _kind("HCCL", **_TIMES, **_STREAM, bandWidth=f64, name=u64, commName=u64),
    MEMORY: _kind(
        "MEMORY",
        memoryOperationType=u32,
        memoryKind=u32,
        correlationId=u64,
        **_TIMES,
        address=u64,
        bytes=u64,
        processId=u32,
        **_STREAM,
    ),
    MEMSET: _kind("MEMSET", value=u32, **_TRANSFER),
    MEMCPY: _kind("MEMCPY", copyKind=u32, **_TRANSFER),
    EXTERNAL: _kind("EXTERNAL_CORRELATION", externalKind=u32, externalId=u64, correlationId=u64),
    COMMUNICATION: _kind(
        "COMMUNICATION",
        dataType=u32,
        count=u64,
        **_STREAM,
        **_TIMES,
        algType=u64,
        name=u64,
        commName=u64,
        correlationId=u64,
    ),
    ACL_API: _kind("ACL_API", **_CALL),
    NODE_API: _kind("NODE_API", **_CALL),
    RUNTIME_API: _kind("RUNTIME_API", **_CALL),
}
DEVICE_MARKER_FIELDS = {"processId": "deviceId", "threadId": "streamId"}

# The enter or the exit of a call, from the Callback API. This record is ours, so msPTI has no such kind.
CALLBACK = 100
ENTER, EXIT = 0, 1  # its callbackSite
SITES = ("enter", "exit")
CALLBACK_DOMAINS = {1: "runtime", 2: "hccl"}
Callback = _kind(
    "CALLBACK", callbackSite=u32, domain=u32, cbid=u32, timestamp=u64, processId=u32, threadId=u32, name=u64
).layout
ALL_KINDS = {**KINDS, CALLBACK: Kind("CALLBACK", Callback)}
CODES_BY_WORD = {word: code for code, kind in ALL_KINDS.items() for word in (str(code), kind.name.lower())}

# A recording is a FileHead, then chunks. The C in `recorder/` writes them; see docs/reference/pti.md.
MAGIC, VERSION, SUFFIX = b"\x89DVPTI\r\n", 2, ".pti"
FileHead = Layout("magic" / Bytes(8), "version" / u32, "pid" / u32)
ChunkHead = Layout("type" / u32, "length" / u32)
STRINGS, BUFFER, END = 1, 2, 3
CALLBACKS, SETTINGS, ALIVE = 4, 5, 6  # since version 2
StringHead = Layout("address" / u64, "length" / u32)
End = Layout("refused" / u32)
Alive = Layout("time" / u64)
