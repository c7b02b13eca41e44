"""From the bytes in a monitor's queue to typed records, by the layouts in `schemas`."""

import struct
from typing import Any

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


class Decoder:
    def __init__(self, code: int) -> None:
        self.kind_name, layout = schemas.KINDS[code]
        self.record_class, self.size = _CLASSES[code], layout.size
        self.numbers = struct.Struct("<" + "".join(one.subcon.fmtstr[1] for one in layout.schema.subcons if one.name))
        self.text_fields = [place for place, name in enumerate(layout.names) if name in schemas.POINTERS]


DECODERS = {code: Decoder(code) for code in schemas.KINDS}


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
            record = record._replace(deviceId=record.processId, streamId=record.threadId, processId=None, threadId=None)
        decoded.append(record)
        at += decoder.size
    return decoded
