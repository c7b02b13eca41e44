"""Records as a table: one row each, with a preview of a tensor's values."""

from collections.abc import Iterable, Iterator

import numpy as np

from dumpview.model import dtypes
from dumpview.model.batch import Batch
from dumpview.model.records import OVERFLOWED, Head, Message, Record, Tensor, Timestamp
from dumpview.numtext.digits import spell_one
from dumpview.output.tables import Cell, Column, print_table, short_number
from dumpview.output.terminal import Terminal

_PREVIEW = 8
_STYLES = {"head": "bold", "assert": "bold red", "problem": "bold red", "warning": "yellow"}
_COLUMNS = (
    Column("launch", right=True, optional=True),
    Column("core"),
    Column("type"),
    Column("desc", right=True, optional=True),
    Column("label", least=10, optional=True),
    Column("loop", right=True, optional=True),
    Column("data type", spare=1, optional=True),
    Column("at", spare=3, optional=True),
    Column("size", right=True, spare=2, optional=True),
    Column("content", least=20),
)


def print_records(terminal: Terminal, batches: Iterable[Batch], floats: str, live: bool) -> None:
    def rows() -> Iterator[list[Cell] | None]:
        for batch in batches:
            for record in batch.records():
                yield [str(record.launch or ""), record.core or "-", *_cells(record, floats)]
            if live:
                yield None

    print_table(terminal, _COLUMNS, rows())


def _cells(record: Record, floats: str) -> list[Cell]:
    style = _STYLES.get(record.type, "")
    kind = (record.type, style)
    if isinstance(record, Tensor):
        size = "x".join(map(str, record.shape)) if record.shape else str(record.dump_size)
        desc = "" if record.desc is None else str(record.desc)
        names = [desc, record.label or "", str(record.loop), record.data_type, record.position or "", size]
        return [kind, *names, _preview(record, floats)]
    if isinstance(record, Timestamp):
        name = f" {record.name.removeprefix('TIME_STAMP_')}" if record.name else ""
        return [kind, str(record.desc), *[""] * 5, f"cycle {record.cycle}{name}"]
    text = _head(record) if isinstance(record, Head) else record.text if isinstance(record, Message) else record.message
    return [kind, *[""] * 6, (text[:400] + "..." * (len(text) > 400), style)]


def _head(head: Head) -> str:
    parts = [head.op_type, "OVERFLOWED" if head.rsv == OVERFLOWED else None]
    if head.block_initial_space and head.block_remain_len is not None:
        parts.append(f"{head.block_initial_space - head.block_remain_len} bytes used")
    if head.physical_core is not None:
        parts.append(f"physical core {head.physical_core}")
    return ", ".join(filter(None, parts))


def _preview(tensor: Tensor, floats: str) -> Cell:
    data_type, first = dtypes.named(tensor.data_type), tensor._raw[:_PREVIEW]
    numbers = data_type.numbers(tensor._raw)
    if data_type.kind == "float" and floats != "fixed" and len(first):
        words = [word.decode() for word in spell_one(data_type, first, floats)]
    else:
        words = [short_number(number + 0) for number in numbers[:_PREVIEW].tolist()]
    text = ", ".join(words + ["..."] * (len(numbers) > _PREVIEW or not tensor.complete))
    if data_type.kind != "float" or np.isfinite(numbers).all():
        return text
    counts = (("NaN", np.isnan(numbers).sum()), ("inf", np.isinf(numbers).sum()))
    return f"({', '.join(f'{count} {name}' for name, count in counts if count)}) {text}", "bold red"
