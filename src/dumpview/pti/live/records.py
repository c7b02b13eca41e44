"""What monitors and hooks hand out. The fields have msPTI's names, and times are nanoseconds since 1970."""

from typing import NamedTuple


class MarkerRecord(NamedTuple):
    """On the host it has a process and a thread, and on a device a device and a stream."""

    kind: int
    kind_name: str
    flag: int
    sourceKind: int
    timestamp: int
    id: int
    processId: int | None
    threadId: int | None
    name: str
    domain: str
    deviceId: int | None = None
    streamId: int | None = None


class KernelRecord(NamedTuple):
    kind: int
    kind_name: str
    start: int
    end: int
    deviceId: int
    streamId: int
    correlationId: int
    type: str
    name: str


class ApiRecord(NamedTuple):
    """Of the kind API, ACL_API, NODE_API or RUNTIME_API."""

    kind: int
    kind_name: str
    start: int
    end: int
    processId: int
    threadId: int
    correlationId: int
    name: str


class HcclRecord(NamedTuple):
    kind: int
    kind_name: str
    start: int
    end: int
    deviceId: int
    streamId: int
    bandWidth: float
    name: str
    commName: str


class MemoryRecord(NamedTuple):
    kind: int
    kind_name: str
    memoryOperationType: int
    memoryKind: int
    correlationId: int
    start: int
    end: int
    address: int
    bytes: int
    processId: int
    deviceId: int
    streamId: int


class MemsetRecord(NamedTuple):
    kind: int
    kind_name: str
    value: int
    bytes: int
    start: int
    end: int
    deviceId: int
    streamId: int
    correlationId: int
    isAsync: int


class MemcpyRecord(NamedTuple):
    kind: int
    kind_name: str
    copyKind: int
    bytes: int
    start: int
    end: int
    deviceId: int
    streamId: int
    correlationId: int
    isAsync: int


class ExternalCorrelationRecord(NamedTuple):
    kind: int
    kind_name: str
    externalKind: int
    externalId: int
    correlationId: int


class CommunicationRecord(NamedTuple):
    kind: int
    kind_name: str
    dataType: int
    count: int  # type: ignore[assignment]  # msPTI's name hides the method of a tuple
    deviceId: int
    streamId: int
    start: int
    end: int
    algType: str
    name: str
    commName: str
    correlationId: int


Record = (
    MarkerRecord
    | KernelRecord
    | ApiRecord
    | HcclRecord
    | MemoryRecord
    | MemsetRecord
    | MemcpyRecord
    | ExternalCorrelationRecord
    | CommunicationRecord
)


class Call(NamedTuple):
    """The enter or the exit of an intercepted call."""

    name: str
    domain: str  # runtime or hccl
    cbid: int
    site: str  # enter or exit
    threadId: int
    timestamp: int
    deferred: bool  # the call did not wait for the hook, which runs on a thread of ours
