"""From the bytes in a monitor's queue to typed records, by the layouts in `schemas`."""

import struct
from typing import Any, NamedTuple

from dumpview.pti.formats import schemas
from dumpview.pti.live import records
from dumpview.pti.live.queue import Batch

_CLASSES: dict[int, Any] = {
    schemas.MARKER: records.MarkerRecord,
    schemas.KERNEL: records.KernelRecord,
    schemas.HCCL: records.HcclRecord,
    schemas.MEMORY: records.MemoryRecord,
    schemas.MEMSET: records.MemsetRecord,
    schemas.MEMCPY: records.MemcpyRecord,
    schemas.EXTERNAL: records.ExternalCorrelationRecord,
    schemas.COMMUNICATION: records.CommunicationRecord,
    **dict.fromkeys([schemas.API, schemas.ACL_API, schemas.NODE_API, schemas.RUNTIME_API], records.ApiRecord),
}


class Decoder(NamedTuple):
    kind_name: str
    record_class: Any
    numbers: struct.Struct
    size: int
    text_fields: list[int]  # their places among the numbers


def _decoder(code: int) -> Decoder:
    name, layout = schemas.KINDS[code]
    formats = "".join(field.subcon.fmtstr[1] for field in layout.schema.subcons if field.name)
    texts = [field for field in layout.names if field in schemas.POINTERS]
    return Decoder(
        kind_name=name,
        record_class=_CLASSES[code],
        numbers=struct.Struct("<" + formats),
        size=layout.size,
        text_fields=[layout.names.index(field) for field in texts],
    )


DECODERS = {code: _decoder(code) for code in schemas.KINDS}


def _on_device(marker: records.MarkerRecord) -> records.MarkerRecord:
    return marker._replace(deviceId=marker.processId, streamId=marker.threadId, processId=None, threadId=None)


def decode(batch: Batch) -> list[records.Record]:
    data, texts = batch.records, iter(batch.texts)
    decoded, at = [], 0
    while at < len(data):
        code = data[at]  # the low byte is enough, as only known kinds get into the queue
        decoder = DECODERS[code]
        values = list(decoder.numbers.unpack_from(data, at))
        for field in decoder.text_fields:
            values[field] = next(texts)
        record = decoder.record_class(code, decoder.kind_name, *values[1:])
        if code == schemas.MARKER and record.sourceKind == schemas.DEVICE:
            record = _on_device(record)
        decoded.append(record)
        at += decoder.size
    return decoded
