"""Build msPTI buffers and recordings through dumpview's own schemas, for the sample, the tests and the benchmark."""

import numpy as np

from dumpview.pti.formats import schemas
from dumpview.pti.formats.schemas import KINDS, POINTERS

BEGIN_NS, PID = 1_768_469_400_000_000_000, 4100
_TIMES = ("start", "end", "timestamp")


def chunk(kind: int, data: bytes) -> bytes:
    return schemas.ChunkHead.build(type=kind, length=len(data)) + data


class Activity:
    def __init__(self) -> None:
        self.addresses: dict[str, int] = {}

    def records(self, kind: int, **fields) -> np.ndarray:
        """A row of bytes for each. Times are microseconds since the start, and numbers may be arrays."""
        found = np.zeros(max(map(np.size, fields.values())), KINDS[kind].layout.dtype)
        for name, value in {"kind": kind, **fields}.items():
            if name in POINTERS:
                value = self.addresses.setdefault(value, 0x7F00_0000_0000 + 64 * len(self.addresses))
            found[name] = BEGIN_NS + np.multiply(value, 1000, dtype="i8") if name in _TIMES else value
        return found.view("u1").reshape(len(found), -1)

    def recording(self, *buffers: np.ndarray, pid: int = PID) -> bytes:
        strings = b"".join(
            schemas.StringHead.build(address=address, length=len(text.encode())) + text.encode()
            for text, address in self.addresses.items()
        )
        head = schemas.FileHead.build(magic=schemas.MAGIC, version=1, pid=pid)
        body = b"".join(chunk(schemas.STRINGS, strings) + chunk(schemas.BUFFER, data.tobytes()) for data in buffers)
        return head + body + chunk(schemas.END, schemas.End.build())


# Name, type and microseconds.
LAYER = (("aclnnMatmul", "KERNEL_AICORE", 150), ("aclnnSoftmax", "KERNEL_AIVEC", 60), ("aclnnAdd", "KERNEL_AIVEC", 20))
RECORDS_A_STEP = 2 + 4 * len(LAYER) + 3


def training(steps: int) -> bytes:
    """Each step is a marker range and an external id, launches `LAYER`, and ends in an all-reduce."""
    activity, step = Activity(), np.arange(steps)
    at, thread = 10 + 1000 * step, {"processId": PID, "threadId": PID}
    parts = [activity.records(schemas.MARKER, flag=2, timestamp=at, id=step + 1, name="step", domain="train", **thread)]
    on_device = at + 40
    for number, (name, type_, us) in enumerate([*LAYER, ("hcom_allReduce_", None, 400)]):
        ids = {"correlationId": 4 * step + number + 1}
        call = {"start": at + 10 * number + 5, "end": at + 10 * number + 12, "name": name, **thread, **ids}
        ran = {"start": on_device, "end": on_device + us, "name": name, **ids}
        parts.append(activity.records(schemas.EXTERNAL, externalKind=2, externalId=step, **ids))
        call_kinds = (schemas.NODE_API, schemas.API) if type_ else (schemas.API,)
        parts += [activity.records(kind, **call) for kind in call_kinds]
        if type_:
            parts.append(activity.records(schemas.KERNEL, streamId=2, type=type_, **ran))
        else:
            group = {"algType": "MESH-RING", "commName": "world", "dataType": 3, "count": 1 << 20}
            parts.append(activity.records(schemas.COMMUNICATION, streamId=4, **group, **ran))
        on_device = on_device + us + 2
    parts.append(
        activity.records(schemas.MARKER, flag=4, timestamp=on_device, id=step + 1, name="", domain="", **thread)
    )
    return activity.recording(*np.array_split(np.hstack(parts), steps // 8000 + 1))
