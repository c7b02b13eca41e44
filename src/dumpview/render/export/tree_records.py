"""The list of records that goes with a tree whose files alone would mislead, as by hiding a failed assert."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from dumpview.formats.tree.names import SIZE_KEY, VALUES_KEY
from dumpview.model.batch import NO_VALUES, Batch
from dumpview.model.records import OVERFLOWED, Head, Message, Notice, Record, Tensor, Timestamp
from dumpview.output.terminal import Terminal
from dumpview.render.parse.json_records import JsonPrinter


def bears_on_verdict(record: Record) -> bool:
    """Whether `check` or `diff` could judge otherwise by a tree's files than by this record."""
    if isinstance(record, Tensor):
        return bool(record.launch or record.rounding or record.details or not record.complete)
    if isinstance(record, Head):
        return record.rsv == OVERFLOWED
    if isinstance(record, Message):
        return record.type == "assert" or bool(record.details)
    if isinstance(record, Notice):
        return True
    return not isinstance(record, Timestamp)


def pointing_to(tensor: Tensor, values_file: str) -> Tensor:
    details = (*tensor.details, (VALUES_KEY, values_file), (SIZE_KEY, tensor.dump_size))
    return replace(tensor, dump_size=0, details=details, _raw=NO_VALUES)


def append_records(path: Path, records: Iterable[Record]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        JsonPrinter(Terminal(file), as_array=False).print(Batch.of(records))
