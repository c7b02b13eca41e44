"""What ran on a device, each task joined with the host's record of it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from dumpview.columns import Ints, ints
from dumpview.prof.analysis.batches import batches
from dumpview.prof.analysis.calls import NO_CALL
from dumpview.prof.analysis.host import HostTask, Operator
from dumpview.prof.formats import codes, device
from dumpview.prof.formats.codes import NA, NONE
from dumpview.prof.formats.device import Columns, take
from dumpview.prof.formats.folder import Folder

Key = tuple[int, int, int, int]  # stream, task, context and batch; a model that runs again repeats its keys
KEY = ("stream", "task", "context", "batch")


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
        return self.host.model if self.host else NONE

    @property
    def call(self) -> int:
        return self.host.call if self.host else NO_CALL

    @property
    def communicates(self) -> bool:
        return self.host is not None and self.host.communication != NO_CALL


def keys_of(columns: Columns) -> Iterable[Key]:
    return zip(*(columns[name].tolist() for name in KEY), strict=True)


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


def _queued_last(candidates: list[HostTask], start: int) -> HostTask:
    """Without batches a key can be queued again."""
    return max((one for one in candidates if one.time <= start), key=lambda one: one.time, default=candidates[0])


def device_tasks(folder: Folder, queued: list[HostTask], wide: bool) -> list[Task]:
    """In order of their start."""
    logs = device.task_logs(folder, wide)
    logs = take(logs, np.argsort(logs["end"], kind="stable"))  # at equal stamps the start comes first
    starts, ends = _pairs(logs)
    if unpaired := len(logs["end"]) - 2 * len(starts):
        folder.tell("warning", folder.path, f"tasks left out because they lack a start or an end: {unpaired:,}")
    order = np.lexsort((starts, logs["stamp"][starts]))
    first, last = take(logs, starts[order]), logs["stamp"][ends[order]]
    first["batch"] = batches(folder, first, device.flips(folder))
    begin, end = folder.clock.unrounded(first["stamp"]), folder.clock.unrounded(last)
    entries = {code: _entry_name(folder, code) for code in np.unique(first["type"]).tolist()}
    parents = {(stream, task, batch) for stream, task, context, batch in keys_of(first) if context != NONE}
    by_key, by_id = defaultdict[Key, list[HostTask]](list), folder.chip.family == "950"
    for one in queued:
        if one.device == folder.device:
            by_key[device.NO_STREAM if by_id else one.stream, one.task, one.context, one.batch].append(one)
    tasks = []
    times = (folder.clock.monotonic(begin), folder.clock.monotonic(end), end - begin, first["type"])
    for key, start, stop, duration, entry in zip(keys_of(first), *(column.tolist() for column in times), strict=True):
        stream, number, context, batch = key
        hidden = context == NONE and (stream, number, batch) in parents
        found = by_key.get(key)
        if not found and context == NONE:  # the host knows a mixed kernel by its first sub-task
            found = by_key.get((stream, number, 0, batch))
        host = None if not found else found[0] if len(found) == 1 else _queued_last(found, start)
        stream, operator = (host.stream, None if hidden else host.operator) if host else (stream, None)
        tasks.append(Task(key, start, stop, duration, entries[entry], host, stream, operator, hidden))
    _set_block_counts(folder, tasks, wide)
    return tasks


def _set_block_counts(folder: Folder, tasks: list[Task], wide: bool) -> None:
    counts = device.block_counts(folder, wide)
    counts.update(context=np.full(len(counts["stamp"]), NONE), batch=batches(folder, counts, device.flips(folder)))
    by_key = dict(zip(keys_of(counts), counts["blocks"].tolist(), strict=True))
    for task in tasks if by_key else ():
        if task.operator and (blocks := by_key.get((*task.key[:2], NONE, task.key[3]))) is not None:
            ratio = task.operator.mix_blocks // max(task.operator.blocks, 1)
            task.operator = task.operator._replace(blocks=blocks, mix_blocks=blocks * ratio)
