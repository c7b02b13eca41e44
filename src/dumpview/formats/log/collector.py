"""Gather a log's records into batches, and number their launches and loops."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from dumpview.formats.device.schemas import RING_MAGIC
from dumpview.formats.log.clean_tensors import TakenRows, numbered
from dumpview.formats.log.missing import MissingRecords
from dumpview.model.batch import TENSOR_COLUMNS, Batch, MessageRows, TensorRows
from dumpview.model.columns import continue_ranks, group_rows, ints, stable_order
from dumpview.model.records import Head, Message, Record, Tensor, Timestamp

_MAX_UNMATCHED = 64  # records of one class
_MAX_LOOP_COUNTERS = 100_000  # beyond this, those of finished launches are dropped


class Process(NamedTuple):
    """Whose lines these are."""

    rank: str = ""  # the tag that a launcher puts in front of them
    plog_pid: str | None = None  # if they are from the runtime's own log

    @property
    def is_plog(self) -> bool:
        return self.plog_pid is not None


class PlainLines(NamedTuple):
    texts: list[str]  # with their newlines
    numbers: list[int]

    def part(self, start: int, stop: int) -> "PlainLines":
        return PlainLines(self.texts[start:stop], self.numbers[start:stop])


@dataclass
class _Launch:
    number: int
    op_type: str | None = None
    cores: set[str | None] = field(default_factory=set)


class _LoopOwner(NamedTuple):
    launch: int | None
    core: str | None
    label: str | None  # for a tensor with no desc


def _same(first: object, second: Record) -> bool:
    if isinstance(first, Tensor) and isinstance(second, Tensor):
        alike = (first.core, first.desc, first.addr) == (second.core, second.desc, second.addr)
        return alike and (not (first.complete and second.complete) or first._raw.tobytes() == second._raw.tobytes())
    if isinstance(first, Message) and isinstance(second, Message):
        return first.text.strip() == second.text.strip()
    if isinstance(first, Timestamp) and isinstance(second, Timestamp):
        return (first.desc, first.cycle) == (second.desc, second.cycle)
    if isinstance(first, Head) and isinstance(second, Head):
        return (first.core, first.block_remain_len) == (second.core, second.block_remain_len)
    return False


class _CopyFilter:
    """With plog sent to the console, the runtime prints each record twice. Only the first copy is kept."""

    def __init__(self) -> None:
        # The latest records whose copy has not come, by whether they are plog's and by their class.
        self._unmatched: dict[tuple[bool, type], deque[Record | Callable[[], Record]]]
        self._unmatched = defaultdict(lambda: deque(maxlen=_MAX_UNMATCHED))
        self._copying_pids: set[str | None] = set()

    def awaits(self, kind: type) -> bool:
        """Return whether a record of this class on the console could be a copy."""
        return bool(self._unmatched[True, kind])

    def remember(self, kind: type, record_at: Callable[[int], Record], indices: range) -> None:
        """Take note of records on the console, which are made only if plog does print one."""
        self._unmatched[False, kind].extend([partial(record_at, index) for index in indices[-_MAX_UNMATCHED:]])

    def is_copy(self, record: Record, plog_pid: str | None) -> bool:
        others = self._unmatched[not plog_pid, type(record)]
        for index, earlier in enumerate(others):
            if callable(earlier):
                earlier = others[index] = earlier()
            if _same(earlier, record):
                del others[index]
                self._copying_pids.add(plog_pid)
                return True
        if plog_pid and record.type == "print" and plog_pid in self._copying_pids:
            return True  # the two copies of a long or multi-line printf are cut differently
        self._unmatched[bool(plog_pid), type(record)].append(record)
        return False


class Collector:
    def __init__(self, source: str, op_type: str | None) -> None:
        self.source = source
        self.line_number = 0  # of the line being read. Records come out in the order of the lines that ended them
        self.missing = MissingRecords(source)
        self._op_type = op_type
        self._copies = _CopyFilter()
        self._launches: dict[str, _Launch] = {}  # the current one of each rank
        self._launch_count = 0
        self._loops: Counter[tuple[_LoopOwner, int]] = Counter()  # by owner and desc
        self._records: list[Record] = []
        self._ended_at: list[int] = []  # for each record, `line_number` when it came
        self._tensors: list[TakenRows] = []
        self._lines: dict[int, PlainLines] = {}  # by the index of the record that they are like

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
            self.add_as_is(each)

    def end_launch(self, process: Process) -> None:
        """For a printer that marks launches in its own way, and has no heads."""
        self._launches.pop(process.rank, None)

    def add_core(self, process: Process, core: str | None) -> None:
        self._launch_of(process).cores.add(core)

    def add_as_is(self, record: Record) -> None:
        """Take a record that has its launch already, as a fault has, or that belongs to none."""
        self._records.append(record)
        self._ended_at.append(self.line_number)

    def launch_number(self, process: Process) -> int:
        return self._launch_of(process).number

    def add_lines(self, process: Process, first: Message, lines: PlainLines) -> None:
        """Take lines as messages like that of the first."""

        def message_at(index: int) -> Message:
            return replace(first, text=lines.texts[index], line=lines.numbers[index])

        later = range(1, len(lines.texts))
        may_be_copies = self._copies.awaits(Message)
        self.add(process, [first])
        if may_be_copies:
            for index in later:
                self.line_number = lines.numbers[index]
                self.add(process, [message_at(index)])
        elif later:
            self._copies.remember(Message, message_at, later)
            self._lines[len(self._records) - 1] = lines.part(1, later.stop)

    def add_clean_tensors(self, process: Process, taken: TakenRows) -> None:
        """All that are added between two flushes must be of the same text."""

        def tensor_at(row: int) -> Tensor:
            return taken.tensors.columns([taken._replace(rows=range(row, row + 1))], self.source).record(0)

        if self._copies.awaits(Tensor):
            for tensor in map(tensor_at, taken.rows):
                self.line_number = tensor.line or 0
                self.add(process, [tensor])
        else:
            self._copies.remember(Tensor, tensor_at, taken.rows)
            self._tensors.append(taken)

    def flush(self) -> Iterator[Batch]:
        batch = self._batch()
        self._records, self._ended_at, self._tensors, self._lines = [], [], [], {}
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

    def _batch(self) -> Batch:
        batch = Batch.of(self._records)
        tensors, messages = batch.tensors, batch.messages
        per_line = len(self._records) + 1  # places in the order; the first is for a clean tensor or a plain line
        order = ints(self._ended_at) * per_line + np.arange(1, per_line)
        tensors.order = order[tensors.order]
        if self._tensors:
            clean = self._tensors[0].tensors.columns(self._tensors, self.source)
            clean.order *= per_line
            tensors = concatenated(tensors, clean)
        runs = self._lines.values()
        like = messages.order.searchsorted(list(self._lines)).repeat([len(run.texts) for run in runs])
        numbers = ints([number for run in runs for number in run.numbers])
        messages = MessageRows(
            shared_fields=messages.shared_fields,
            texts=[*messages.texts, *(text for run in runs for text in run.texts)],
            shared_index=np.concatenate([messages.shared_index, messages.shared_index[like]]),
            order=np.concatenate([order[messages.order], numbers * per_line]),
            place=np.concatenate([messages.place, numbers]),
        )
        others = sorted(((int(order[index]), record) for index, record in batch.others), key=itemgetter(0))
        return Batch(tensors.take(stable_order(tensors.order)), messages.take(stable_order(messages.order)), others)

    def _number_loops(self, rows: TensorRows) -> None:
        owners = [
            _LoopOwner(shared.launch, shared.core, shared.label if shared.desc is None else None)
            for shared in rows.shared_fields
        ]
        firsts, group = group_rows(numbered(owners)[rows.shared_index], rows.desc)
        first_owners = [owners[index] for index in rows.shared_index[firsts].tolist()]
        rows.loop = continue_ranks(group, zip(first_owners, rows.desc[firsts].tolist(), strict=True), self._loops)
        if len(self._loops) > _MAX_LOOP_COUNTERS and self._launch_count > len(self._launches):
            current = {launch.number for launch in self._launches.values()}
            for owner, desc in [(owner, desc) for owner, desc in self._loops if owner.launch not in current]:
                del self._loops[owner, desc]


def concatenated(first: TensorRows, second: TensorRows) -> TensorRows:
    if not len(first):
        return second
    columns = {name: np.concatenate([getattr(first, name), getattr(second, name)]) for name in TENSOR_COLUMNS}
    columns["shared_index"][len(first) :] += len(first.shared_fields)
    columns["start"][len(first) :] += len(first.data)
    return TensorRows(
        shared_fields=first.shared_fields + second.shared_fields, data=first.data + second.data, **columns
    )
