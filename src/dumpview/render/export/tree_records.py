"""The list of records that goes with a tree whose files alone would mislead, as by hiding a failed assert."""

import pickle
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np

from dumpview.analysis.select import Filtered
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


class RecordLists:
    """Most trees turn out to need no list, so the batches wait in a scratch file as they are."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self.errors: dict[str, list[Record]] = defaultdict(list)  # by source: what bears on the verdict, but no tensor
        self._scratch = scratch
        self._offsets: dict[str, list[int]] = defaultdict(list)  # of each source's batches

    def add(self, batch: Filtered, stems: list[str]) -> None:
        """`stems` name the files of the tensors that the filters keep."""
        kept, left_out = batch.kept, _errors_left_out(batch)
        others = [record for _, record in kept.others]
        for record in [*kept.messages.where(bears_on_verdict), *filter(bears_on_verdict, others), *left_out]:
            self.errors[record.source].append(record)
        records = [*kept.tensors.shared_fields, *kept.messages.shared_fields, *others, *left_out]
        for source in {record.source for record in records}:
            self._offsets[source].append(self._scratch.tell())
        without_values = replace(kept.tensors, data=b"", start=0 * kept.tensors.start, count=0 * kept.tensors.count)
        pickle.dump((replace(kept, tensors=without_values), kept.tensors.count, stems, left_out), self._scratch)

    def write(self, path: Path, source: str, more: list[Record]) -> None:
        """Write the records of this source, and then `more`. Nothing may be added afterwards."""
        with path.open("w", encoding="utf-8") as file:
            printer = JsonPrinter(Terminal(file), as_array=True)
            for offset in self._offsets[source]:
                printer.print(Batch.of(record for record in self._records_at(offset) if record.source == source))
            printer.print(Batch.of(more))
            printer.finish()

    def _records_at(self, offset: int) -> Iterator[Record]:
        self._scratch.seek(offset)
        batch, counts, stems, left_out = pickle.load(self._scratch)
        tensors = map(_pointing_to, map(batch.tensors.record, range(len(stems))), counts.tolist(), stems)
        messages = map(batch.messages.record, range(len(batch.messages)))
        yield from batch.interleave(list(tensors), list(messages), [record for _, record in batch.others])
        yield from left_out


def _pointing_to(tensor: Tensor, count: int, stem: str) -> Tensor:
    """The file holds the values as exported: without padding, and no longer in fractal order."""
    size = count if tensor.complete else tensor.dump_size
    still_true = [detail for detail in tensor.details if detail != ("format", "FRACTAL_NZ")]
    details = (*still_true, (VALUES_KEY, f"{stem}.bin"), (SIZE_KEY, size))
    return replace(tensor, dump_size=0, details=details, _raw=NO_VALUES)


def _errors_left_out(batch: Filtered) -> list[Record]:
    """A run has failed no less for `--type tensor`."""
    whole, kept = batch.whole, batch.kept
    kept_ids = batch.kept_other_ids()
    telling = np.array([bears_on_verdict(shared) for shared in whole.messages.shared_fields], bool)
    rows = np.flatnonzero(telling[whole.messages.shared_index] & ~np.isin(whole.messages.order, kept.messages.order))
    records: list[Record] = [whole.messages.record(row) for row in rows.tolist()]
    records += [record for _, record in whole.others if id(record) not in kept_ids and bears_on_verdict(record)]
    return list(filter(batch.selection.is_affected_by, records))
