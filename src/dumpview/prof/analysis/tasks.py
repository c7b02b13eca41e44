"""What ran on a device, each task joined with the host's record of it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dumpview.model.columns import Ints, ints, take
from dumpview.model.names import number_list
from dumpview.prof.analysis.batches import batches, wraps
from dumpview.prof.analysis.calls import NO_CALL
from dumpview.prof.analysis.host import Host, HostTask, Operator
from dumpview.prof.formats import codes, device
from dumpview.prof.formats.codes import NA, NO_ID
from dumpview.prof.formats.device import Columns
from dumpview.prof.formats.folder import Folder

_CLOCK_SKEW = 50_000  # ns by which a task may seem to start before it was queued


class Key(NamedTuple):
    """What the device logs to identify a task. A model that runs again repeats its keys."""

    stream: int
    task: int
    context: int
    batch: int


@dataclass(slots=True)
class Task:
    key: Key
    start: int
    end: int
    duration: float  # in ns, unrounded
    entry: str  # the type that the device logged
    host: HostTask | None
    stream: int
    operator: Operator | None = None
    hidden: bool = False  # its sub-tasks stand for it
    pmu: int | None = None  # its row of counters

    @property
    def type(self) -> str:
        return self.host.type if self.host and self.host.type != "FFTS_PLUS" else self.entry

    @property
    def engine(self) -> str:
        return self.operator.engine if self.operator and self.operator.engine != NA else self.type

    @property
    def model(self) -> int:
        return self.host.model if self.host else NO_ID

    @property
    def call(self) -> int:
        return self.host.call if self.host else NO_CALL

    @property
    def communicates(self) -> bool:
        return self.host is not None and self.host.communication != NO_CALL


def keys_of(columns: Columns) -> Iterable[tuple[int, ...]]:
    """Plain tuples, which are quicker to make than a `Key` and equal to it."""
    return zip(*(columns[name].tolist() for name in Key._fields), strict=True)


def _pairs(logs: Columns) -> tuple[Ints, Ints]:
    """Each end goes with the latest unused start of its stream, task and context."""
    order = np.lexsort([logs[name] for name in ("stamp", "context", "task", "stream")])
    ids = zip(*(logs[name][order].tolist() for name in ("stream", "task", "context")), strict=True)
    starts, ends, waiting, current = [], [], list[int](), None
    for row, one, is_end in zip(order.tolist(), ids, logs["end"][order].tolist(), strict=True):
        if one != current:
            waiting, current = [], one
        if not is_end:
            waiting.append(row)
        elif waiting:
            starts.append(waiting.pop())
            ends.append(row)
    return ints(starts), ints(ends)


def _entry_name(folder: Folder, code: int) -> str:
    if code >= device.SUB_TASK:
        return codes.name_in(codes.SUB_TASK_TYPES, code - device.SUB_TASK)
    return str(code) if folder.chip.family == "hwts" else codes.name_in(codes.ENTRY_TYPES, code)


def _queued_last(candidates: list[HostTask], start: int, sure: bool) -> HostTask | None:
    """Without batches a key can be queued again. If the key is not `sure`, none that came after the start will do."""
    earlier = bisect_right(candidates, start, key=lambda one: one.time)
    if earlier or sure or candidates[0].time <= start + _CLOCK_SKEW:
        return candidates[max(earlier - 1, 0)]
    return None


def _unsure_streams(folder: Folder, flips: Columns, host: Host | None) -> set[int]:
    """Those whose batches cannot be trusted, as one side has lost the record of a wrap."""
    ours, theirs = wraps(folder, flips), host.wraps.get(folder.device or 0, {}) if host else {}
    unsure = {stream for stream in {*ours, *theirs} if ours.get(stream) != theirs.get(stream)} if host else set()
    if unsure:
        text = f"host and device disagree on how often task ids wrapped on stream {number_list(unsure)}"
        folder.report("warning", folder.path, f"{text}, so tasks there are matched by time")
    return unsure


class _QueuedTasks:
    """The host's records of one device's tasks, to be found by a task's key."""

    def __init__(self, folder: Folder, host: Host | None, flips: Columns) -> None:
        self._unsure = _unsure_streams(folder, flips, host)
        self._by_key: dict[tuple[int, ...], list[HostTask]] = defaultdict(list)
        logs_no_stream = folder.chip.family == "950"
        for queued in sorted(host.tasks if host else (), key=lambda queued: queued.time):
            if queued.device == folder.device:
                stream = device.NO_STREAM if logs_no_stream else queued.stream
                batch = 0 if queued.stream in self._unsure else queued.batch
                self._by_key[stream, queued.task, queued.context, batch].append(queued)

    def find(self, key: Key, start: int) -> HostTask | None:
        sure = key.stream not in self._unsure
        if not sure:
            key = key._replace(batch=0)
        candidates = self._by_key.get(key)
        if not candidates and key.context == NO_ID:  # the host knows a mixed kernel by its first sub-task
            candidates = self._by_key.get((key.stream, key.task, 0, key.batch))
        return _queued_last(candidates, start, sure) if candidates else None


def _executions(folder: Folder, wide_streams: bool) -> Columns:
    """The log of each start that has an end, in time order, with that `end_stamp`."""
    logs = device.task_logs(folder, wide_streams)
    logs = take(logs, np.argsort(logs["end"], kind="stable"))  # at equal stamps the start comes first
    starts, ends = _pairs(logs)
    if unpaired := len(logs["end"]) - 2 * len(starts):
        folder.report("warning", folder.path, f"tasks left out because they lack a start or an end: {unpaired:,}")
    order = np.lexsort((starts, logs["stamp"][starts]))
    return {**take(logs, starts[order]), "end_stamp": logs["stamp"][ends[order]]}


def device_tasks(folder: Folder, host: Host | None, wide_streams: bool) -> list[Task]:
    """In order of their start."""
    logs, flips = _executions(folder, wide_streams), device.flips(folder)
    logs["batch"] = batches(folder, logs, flips)
    starts, ends = folder.clock.unrounded(logs["stamp"]), folder.clock.unrounded(logs["end_stamp"])
    entries = {code: _entry_name(folder, code) for code in np.unique(logs["type"]).tolist()}
    keys = list(map(Key._make, keys_of(logs)))
    parents = {(key.stream, key.task, NO_ID, key.batch) for key in keys if key.context != NO_ID}
    queued_tasks, tasks = _QueuedTasks(folder, host, flips), []
    columns = (folder.clock.monotonic(starts), folder.clock.monotonic(ends), ends - starts, logs["type"])
    for key, start, end, duration, entry in zip(keys, *(column.tolist() for column in columns), strict=True):
        queued = queued_tasks.find(key, start)
        task = Task(
            key, start, end, duration, entry=entries[entry], host=queued, stream=key.stream, hidden=key in parents
        )
        if queued:
            task.stream = queued.stream
            task.operator = None if task.hidden else queued.operator
        tasks.append(task)
    _set_block_counts(folder, tasks, flips, wide_streams)
    return tasks


def _set_block_counts(folder: Folder, tasks: list[Task], flips: Columns, wide_streams: bool) -> None:
    counts = device.block_counts(folder, wide_streams)
    counts.update(context=np.full(len(counts["stamp"]), NO_ID), batch=batches(folder, counts, flips))
    by_key = dict(zip(keys_of(counts), counts["blocks"].tolist(), strict=True))
    for task in tasks if by_key else ():
        if (
            task.operator
            and (blocks := by_key.get((task.key.stream, task.key.task, NO_ID, task.key.batch))) is not None
        ):
            ratio = task.operator.mix_blocks // max(task.operator.blocks, 1)
            task.operator = task.operator._replace(blocks=blocks, mix_blocks=blocks * ratio)
