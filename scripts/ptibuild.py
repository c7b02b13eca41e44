"""Build msPTI buffers and recordings through dumpview's own schemas, for the sample, the tests and the benchmark."""

import json
from collections.abc import Iterator

import numpy as np

from dumpview.pti.formats import schemas
from dumpview.pti.formats.schemas import ALL_KINDS, POINTERS

BEGIN_NS, PID = 1_768_469_400_000_000_000, 4100
_TIMES = ("start", "end", "timestamp")


def chunk(kind: int, data: bytes) -> bytes:
    return schemas.ChunkHead.build(type=kind, length=len(data)) + data


def head(pid: int = PID, **settings) -> bytes:
    """Of version 2 if there are settings."""
    start = schemas.FileHead.build(magic=schemas.MAGIC, version=2 if settings else 1, pid=pid)
    return start + chunk(schemas.SETTINGS, json.dumps(settings).encode()) if settings else start


def alive(us: int) -> bytes:
    return chunk(schemas.ALIVE, schemas.Alive.build(time=BEGIN_NS + 1000 * us))


END = chunk(schemas.END, schemas.End.build())
# The domain and the id of a function.
FUNCTIONS = {"aclrtSynchronizeStream": (1, 9), "aclrtLaunchKernel": (1, 10), "HcclAllReduce": (2, 1)}


class Activity:
    def __init__(self) -> None:
        self.addresses: dict[str, int] = {}

    def records(self, kind: int, **fields) -> np.ndarray:
        """A row of bytes for each. Times are microseconds since the start, and numbers may be arrays."""
        found = np.zeros(max(map(np.size, fields.values())), ALL_KINDS[kind].layout.dtype)
        for name, value in {"kind": kind, **fields}.items():
            if name in POINTERS and isinstance(value, str):
                value = self.addresses.setdefault(value, 0x7F00_0000_0000 + 64 * len(self.addresses))
            found[name] = BEGIN_NS + np.multiply(value, 1000, dtype="i8") if name in _TIMES else value
        return found.view("u1").reshape(len(found), -1)

    def callbacks(self, name: str, site, us, thread: int = PID) -> np.ndarray:
        domain, cbid = FUNCTIONS[name]
        place = {"processId": PID, "threadId": thread}
        return self.records(
            schemas.CALLBACK, callbackSite=site, domain=domain, cbid=cbid, timestamp=us, name=name, **place
        )

    def chunks(self, kind: int, records: np.ndarray) -> bytes:
        """The records, after their strings."""
        strings = b"".join(
            schemas.StringHead.build(address=address, length=len(text.encode())) + text.encode()
            for text, address in self.addresses.items()
        )
        return chunk(schemas.STRINGS, strings) + chunk(kind, records.tobytes())

    def recording(self, *buffers: np.ndarray, pid: int = PID) -> bytes:
        return head(pid) + b"".join(self.chunks(schemas.BUFFER, data) for data in buffers) + END


# Name, type and microseconds.
LAYER = (("aclnnMatmul", "KERNEL_AICORE", 150), ("aclnnSoftmax", "KERNEL_AIVEC", 60), ("aclnnAdd", "KERNEL_AIVEC", 20))
RECORDS_A_STEP = 2 + 4 * len(LAYER) + 3


def _steps(activity: Activity, step: np.ndarray) -> np.ndarray:
    """Each step is a marker range and an external id, launches `LAYER`, and ends in an all-reduce."""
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
    return np.hstack(parts)


def training_in_pieces(steps: int, *, callbacks: bool = False) -> Iterator[bytes]:
    """With `callbacks`, each step also has the enter and the exit of each launch of `LAYER`."""
    activity = Activity()
    yield head(callbacks=["runtime"]) if callbacks else head()
    for step in np.array_split(np.arange(steps), steps // 8000 + 1):
        yield activity.chunks(schemas.BUFFER, _steps(activity, step))
        if callbacks:
            calls = [
                activity.callbacks("aclrtLaunchKernel", site, 1000 * step + 10 * number + us)
                for number in range(len(LAYER))
                for site, us in ((schemas.ENTER, 14), (schemas.EXIT, 23))
            ]
            yield activity.chunks(schemas.CALLBACKS, np.hstack(calls))
    yield END


def training(steps: int) -> bytes:
    return b"".join(training_in_pieces(steps))
