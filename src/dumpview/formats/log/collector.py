"""Gather a log's records into batches, and number their launches and loops."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dumpview.formats.device.schemas import RING_MAGIC
from dumpview.formats.log.clean_tensors import CleanTensors, GapLines, TakenRows
from dumpview.formats.log.copies import CopyFilter
from dumpview.formats.log.missing import MissingRecords
from dumpview.model.batch import TENSOR_COLUMNS, Batch, MessageRows, TensorRows
from dumpview.model.columns import Ints, continue_ranks, group_rows, index_of_each, ints
from dumpview.model.records import Fault, Head, Notice, Record

_MAX_LOOP_COUNTERS = 100_000  # beyond this, those of finished launches are dropped


class Process(NamedTuple):
    """Whose lines these are."""

    rank: str = ""  # the tag that a launcher puts in front of them
    plog_pid: str | None = None  # if they are from the runtime's own log

    @property
    def is_plog(self) -> bool:
        return self.plog_pid is not None


@dataclass
class _Launch:
    number: int
    op_type: str | None = None
    cores: set[str | None] = field(default_factory=set)


class _LoopOwner(NamedTuple):
    launch: int | None
    core: str | None
    label: str | None  # for a tensor with no desc


class Collector:
    def __init__(self, source: str, op_type: str | None) -> None:
        self.missing = MissingRecords(source)
        self._op_type = op_type
        self._copies = CopyFilter()
        self._launches: dict[str, _Launch] = {}  # the current one of each rank
        self._launch_count = 0
        self._loops: Counter[tuple[_LoopOwner, int]] = Counter()  # by owner and desc
        self._records: list[Record] = []
        self._clean: CleanTensors | None = None
        self._taken: list[TakenRows] = []
        self._records_before_taken: list[int] = []
        self._gap_lines: dict[int, GapLines] = {}  # by the number of records before them

    def starts_launch(self, process: Process, head: Head) -> bool:
        launch = self._launch_of(process)
        if head.magic == f"{RING_MAGIC:x}":  # our own text of ring files, where nothing marks a launch
            return False
        return head.core in launch.cores or len({launch.op_type, head.op_type} - {None}) > 1

    def add(self, process: Process, records: list[Record]) -> None:
        """Take a record, with any notices about it."""
        record = records[0]
        if self._copies.is_copy(record, process.plog_pid):
            return
        if isinstance(record, Head):
            self._add_to_launch(process, record)
        number = self._launch_of(process).number
        for each in records:
            each.launch = number
        self._records += records

    def end_launch(self, process: Process) -> None:
        """For a printer that marks launches in its own way, and has no heads."""
        self._launches.pop(process.rank, None)

    def add_core(self, process: Process, core: str | None) -> None:
        self._launch_of(process).cores.add(core)

    def add_problem_of_file(self, notice: Notice) -> None:
        self._records.append(notice)

    def add_fault(self, fault: Fault) -> None:
        """It has its launch already, since it may have waited for the lines that complete it."""
        self._records.append(fault)

    def launch_number(self, process: Process) -> int:
        return self._launch_of(process).number

    @property
    def awaits_copy(self) -> bool:
        return self._copies.awaits_copy

    def add_clean_tensors(
        self, process: Process, tensors: CleanTensors, taken: TakenRows, lines: GapLines | None = None
    ) -> None:
        """All that are added between two flushes must be of the same `tensors`.

        The `lines` among them become messages like the record that was added last.
        """
        if self._copies.awaits_tensor:
            for row in taken.rows:
                self.add(process, [tensors.record(row, taken)])
            return
        self._copies.remember_clean_tensors(tensors, taken, lines)
        self._clean = tensors
        self._taken.append(taken)
        self._records_before_taken.append(len(self._records))
        if lines:
            self._gap_lines[len(self._records)] = lines

    def flush(self) -> Iterator[Batch]:
        batch = Batch.of(self._records)
        if self._clean:
            self._insert_clean_tensors(batch, self._clean)
        self._records, self._taken, self._records_before_taken, self._clean = [], [], [], None
        self._gap_lines = {}
        if len(batch.tensors):
            self._number_loops(batch.tensors)
        if len(batch):
            yield batch

    def _launch_of(self, process: Process) -> _Launch:
        if process.rank not in self._launches:
            self._launches[process.rank] = _Launch(self._launch_count)
            self._launch_count += 1
        return self._launches[process.rank]

    def _add_to_launch(self, process: Process, head: Head) -> None:
        if self.starts_launch(process, head):
            del self._launches[process.rank]
        launch = self._launch_of(process)
        launch.cores.add(head.core)
        launch.op_type = head.op_type or launch.op_type
        head.op_type = self._op_type or head.op_type

    def _insert_clean_tensors(self, batch: Batch, clean: CleanTensors) -> None:
        rows = clean.columns(self._taken)
        before_rows = np.repeat(self._records_before_taken, [len(taken.rows) for taken in self._taken])
        gaps = self._gap_lines.values()
        before_lines = np.repeat(ints(list(self._gap_lines)), ints([len(lines.texts) for lines in gaps]))
        line_numbers = np.concatenate([ints(), *(lines.numbers for lines in gaps)])
        # Each takes its place after the records, the tensors and the lines that came before it.
        rows.order = before_rows + np.arange(len(rows)) + np.searchsorted(line_numbers, rows.place)
        line_order = before_lines + np.arange(len(line_numbers)) + np.searchsorted(rows.place, line_numbers)
        old_order = np.arange(len(self._records))
        new_order = old_order + before_rows.searchsorted(old_order, "right")
        new_order += before_lines.searchsorted(old_order, "right")
        batch.others = [(int(new_order[order]), record) for order, record in batch.others]
        batch.messages.order = new_order[batch.messages.order]
        batch.tensors.order = new_order[batch.tensors.order]
        batch.tensors = _merged(batch.tensors, rows)
        if len(line_numbers):
            texts = [text for lines in gaps for text in lines.texts]
            batch.messages = _with_lines(batch.messages, texts, line_numbers, line_order)

    def _number_loops(self, rows: TensorRows) -> None:
        owners = [
            _LoopOwner(shared.launch, shared.core, shared.label if shared.desc is None else None)
            for shared in rows.shared_fields
        ]
        numbers = index_of_each(owners)
        firsts, group = group_rows(rows.broadcast([numbers[owner] for owner in owners]), rows.desc)
        first_owners = [owners[index] for index in rows.shared_index[firsts].tolist()]
        rows.loop = continue_ranks(group, zip(first_owners, rows.desc[firsts].tolist(), strict=True), self._loops)
        if len(self._loops) > _MAX_LOOP_COUNTERS and self._launch_count > len(self._launches):
            current = {launch.number for launch in self._launches.values()}
            for owner, desc in [(owner, desc) for owner, desc in self._loops if owner.launch not in current]:
                del self._loops[owner, desc]


def _with_lines(messages: MessageRows, texts: list[str], numbers: Ints, order: Ints) -> MessageRows:
    """Each line shares its other fields with the last of the messages before it."""
    like = np.searchsorted(messages.order, order) - 1
    both = MessageRows(
        shared_fields=messages.shared_fields,
        texts=messages.texts + texts,
        shared_index=np.concatenate([messages.shared_index, messages.shared_index[like]]),
        order=np.concatenate([messages.order, order]),
        place=np.concatenate([messages.place, numbers]),
    )
    return both.take(ints(np.argsort(both.order, kind="stable")))


def _merged(first: TensorRows, second: TensorRows) -> TensorRows:
    if not len(first):
        return second
    columns = {name: np.concatenate([getattr(first, name), getattr(second, name)]) for name in TENSOR_COLUMNS}
    columns["shared_index"][len(first) :] += len(first.shared_fields)
    columns["start"][len(first) :] += len(first.data)
    both = TensorRows(
        shared_fields=first.shared_fields + second.shared_fields, data=first.data + second.data, **columns
    )
    return both.take(ints(np.argsort(both.order)))
