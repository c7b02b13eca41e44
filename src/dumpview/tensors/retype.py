"""`--as TYPE`: read tensors' bytes as another type."""

import math
from collections.abc import Iterator
from dataclasses import replace

from dumpview.model import dtypes
from dumpview.model.batch import Batch
from dumpview.model.dtypes import DataType
from dumpview.model.errors import OptionError
from dumpview.model.records import EXACT, Notice, Tensor, notice_at


def type_named(name: str) -> DataType:
    if dtypes.canonical_name(name) not in dtypes.KNOWN:
        raise OptionError(f"{name!r} is no data type; there are {', '.join(dtypes.KNOWN)}")
    return dtypes.KNOWN[dtypes.canonical_name(name)]


def retyped(batch: Batch, target: DataType) -> Batch:
    others = [pair for pair in batch.others if not (isinstance(pair[1], Notice) and pair[1].kind == "untyped")]
    rows, tensors = batch.tensors, []
    for row, order in enumerate(rows.order.tolist()):
        for result in _retype(rows.record(row), target):
            if isinstance(result, Tensor):
                tensors.append(result)
            else:
                others.append((order, result))
    others.sort(key=lambda pair: pair[0])
    return Batch(replace(Batch.of(tensors).tensors, order=rows.order), batch.messages, others)


def _retype(record: Tensor, target: DataType) -> Iterator[Tensor | Notice]:
    if record.data_type == target.name:
        yield record
        return
    source, details = dtypes.named(record.data_type), dict(record.details)
    data = source.to_bytes(record._raw)
    raw, shape = target.from_bytes(data), record.shape
    elements = details.pop("elements", None)
    if isinstance(elements, int) and 0 < elements <= len(raw) and not target.packed:
        raw, data = raw[:elements], b""  # now the padding can be told from the data
    if shape and source.kind != "bytes" and len(raw) != len(record._raw):
        last, uneven = divmod(shape[-1] * len(raw), len(record._raw))
        shape = None if uneven else (*shape[:-1], last)
    yield replace(
        record,
        data_type=target.name,
        dump_size=len(raw)
        if record.complete
        else max(record.dump_size * len(raw) // max(len(record._raw), 1), len(raw)),
        shape=shape,
        details=tuple(details.items()),
        _raw=raw,
    )
    if left := len(data) % target.itemsize:
        yield notice_at(
            record, "warning", f"the last {left} bytes of a tensor make no whole {target.name}; they are left out"
        )
    if source.kind == "bytes" and shape is not None and math.prod(shape) != len(raw):
        yield notice_at(
            record, "warning", f"as {target.name} a tensor has {len(raw)} elements, but its shape is {list(shape)}"
        )
    if record.rounding not in (None, EXACT) and source.itemsize > 2:
        yield notice_at(
            record, "warning", "these bits were rebuilt from rounded text, so their low digits are not the kernel's"
        )
