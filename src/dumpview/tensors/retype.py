"""`--as TYPE`: read tensors' bytes as another type."""

import math
from collections.abc import Iterator
from dataclasses import replace
from operator import itemgetter

from dumpview.messages import Text, plural
from dumpview.model import dtypes
from dumpview.model.batch import Batch
from dumpview.model.dtypes import DataType
from dumpview.model.errors import OptionError
from dumpview.model.records import EXACT, Notice, Other, Tensor, notice_at
from dumpview.tensors.padding import valid_shape
from dumpview.tensors.shapes import Shape


def type_named(name: str) -> DataType:
    if dtypes.canonical_name(name) not in dtypes.KNOWN:
        template = "{name!r} is not a data type; the types are {types}"
        raise OptionError(Text(template, name=name, types=", ".join(dtypes.KNOWN)))
    return dtypes.KNOWN[dtypes.canonical_name(name)]


def retyped(batch: Batch, target: DataType) -> Batch:
    others = [(order, record) for order, record in batch.others if not _asks_for_a_type(record)]
    rows, tensors = batch.tensors, []
    if all(shared.data_type == target.name for shared in rows.shared_in_use()):
        return replace(batch, others=others)
    for row, order in enumerate(rows.order.tolist()):
        tensor = rows.record(row)
        if tensor.data_type != target.name:
            tensor, doubts = _retype(tensor, target)
            others += [(order, notice_at(tensor, "warning", doubt)) for doubt in doubts]
        tensors.append(tensor)
    others.sort(key=itemgetter(0))
    return replace(batch, tensors=replace(Batch.of(tensors).tensors, order=rows.order), others=others)


def _asks_for_a_type(record: Other) -> bool:
    return isinstance(record, Notice) and record.kind == "untyped"


def _retype(tensor: Tensor, target: DataType) -> tuple[Tensor, list[str]]:
    """The tensor as the target type, and the doubts about it."""
    original, details = dtypes.named(tensor.data_type), dict(tensor.details)
    data = original.to_bytes(tensor._raw)
    raw, spare_bytes = target.from_bytes(data), len(data) % target.itemsize
    elements = details.pop("elements", None)
    if isinstance(elements, int) and 0 < elements <= len(raw) and not target.packed:
        raw, spare_bytes = raw[:elements], 0  # now the padding can be told from the data
    # The shape of a tensor of unknown type counts its real elements already.
    shape = tensor.shape if original.kind == "bytes" else _rescaled(tensor.shape, len(tensor._raw), len(raw))
    if valid := valid_shape(tensor):  # a value that is partly padding is padding
        details["valid_shape"] = (*valid[:-1], valid[-1] * original.bit_width // target.bit_width)
    dump_size = len(raw)
    if not tensor.complete:
        dump_size = max(tensor.dump_size * len(raw) // max(len(tensor._raw), 1), len(raw))
    result = replace(
        tensor, data_type=target.name, dump_size=dump_size, shape=shape, details=tuple(details.items()), _raw=raw
    )
    return result, list(_doubts(result, original, spare_bytes))


def _rescaled(shape: Shape | None, old_count: int, new_count: int) -> Shape | None:
    """With the last axis grown or shrunk as the whole was; None if that leaves a fraction."""
    if not shape or old_count == new_count:
        return shape
    last, uneven = divmod(shape[-1] * new_count, old_count)
    return None if uneven else (*shape[:-1], last)


def _doubts(result: Tensor, original: DataType, spare_bytes: int) -> Iterator[str]:
    if spare_bytes:
        yield plural(
            spare_bytes,
            "the last byte of a tensor is not a whole {data_type} value, so it is left out",
            "the last {count} bytes of a tensor are not a whole {data_type} value, so they are left out",
            data_type=result.data_type,
        )
    count = len(result._raw)
    if original.kind == "bytes" and result.shape is not None and math.prod(result.shape) != count:
        template = "read as {data_type}, a tensor has {count} elements, but its shape is {shape}"
        yield Text(template, data_type=result.data_type, count=count, shape=list(result.shape))
    if result.rounding not in (None, EXACT) and original.itemsize > 2:
        yield Text("these bits were rebuilt from rounded text, so the low bits may differ from the kernel's")
