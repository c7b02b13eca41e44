"""The list of records that goes with a tree whose files alone would mislead, as by hiding a failed assert."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from dumpview.formats.tree.names import SIZE_KEY, VALUES_KEY
from dumpview.model.batch import NO_VALUES, Batch
from dumpview.model.records import OVERFLOWED, Head, Message, Notice, Record, Tensor, Timestamp
from dumpview.output.terminal import Terminal
from dumpview.render.parse.json_records import JsonPrinter
from dumpview.tensors.fractal import likely_position


def bears_on_verdict(record: Record) -> bool:
    """Whether `check` or `diff` could judge otherwise by a tree's files than by this record."""
    if isinstance(record, Tensor):
        described = record.launch or record.shape or record.rounding or record.details
        return bool(described) or not record.complete or record.position not in (None, "UB", likely_position(record))
    if isinstance(record, Head):
        return record.rsv == OVERFLOWED
    if isinstance(record, Message):
        return record.type == "assert" or bool(record.details)
    if isinstance(record, Notice):
        return True
    return not isinstance(record, Timestamp)


def pointing_to(tensor: Tensor, values_file: str) -> Tensor:
    """The file holds the values as exported: without padding, and no longer in fractal order."""
    size = len(tensor._raw) if tensor.complete else tensor.dump_size
    still_true = [detail for detail in tensor.details if detail != ("format", "FRACTAL_NZ")]
    details = (*still_true, (VALUES_KEY, values_file), (SIZE_KEY, size))
    return replace(tensor, dump_size=0, details=details, _raw=NO_VALUES)


class RecordList:
    """A JSON array whose file is open only while it grows, as there can be a tree for each of many inputs."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._started = False

    def append(self, records: Iterable[Record]) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("a", encoding="utf-8") as file:
            printer = JsonPrinter(Terminal(file), as_array=True, started=self._started)
            printer.print(batch := Batch.of(records))
            printer.writer.drain()
        self._started |= len(batch) > 0

    def close(self) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            JsonPrinter(Terminal(file), as_array=True, started=self._started).finish()

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)
