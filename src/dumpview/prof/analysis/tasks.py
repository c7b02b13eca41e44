"""What ran on a device, each task joined with the host's record of it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from dumpview.model.columns import Ints, ints, take
from dumpview.model.names import number_list
from dumpview.prof.analysis.batches import batches, wraps
from dumpview.prof.analysis.calls import NO_CALL
from dumpview.prof.analysis.host import Host, HostTask, Operator
from dumpview.prof.formats import codes, device
from dumpview.prof.formats.codes import NA, NONE
from dumpview.prof.formats.device import Columns
from dumpview.prof.formats.folder import Folder

Key = tuple[int, int, int, int]  # stream, task, context and batch; a model that runs again repeats its keys
KEY = ("stream", "task", "context", "batch")
_CLOCK_SKEW = 50_000  # ns by which a task may seem to start before it was queued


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
        folder.tell("warning", folder.path, f"{text}, so tasks there are matched by time")
    return unsure


def device_tasks(folder: Folder, queuer: Host | None, wide: bool) -> list[Task]:
    """In order of their start."""
    logs = device.task_logs(folder, wide)
    logs = take(logs, np.argsort(logs["end"], kind="stable"))  # at equal stamps the start comes first
    starts, ends = _pairs(logs)
    if unpaired := len(logs["end"]) - 2 * len(starts):
        folder.tell("warning", folder.path, f"tasks left out because they lack a start or an end: {unpaired:,}")
    order = np.lexsort((starts, logs["stamp"][starts]))
    first, last = take(logs, starts[order]), logs["stamp"][ends[order]]
    flips = device.flips(folder)
    first["batch"] = batches(folder, first, flips)
    begin, end = folder.clock.unrounded(first["stamp"]), folder.clock.unrounded(last)
    entries = {code: _entry_name(folder, code) for code in np.unique(first["type"]).tolist()}
    parents = {(stream, task, batch) for stream, task, context, batch in keys_of(first) if context != NONE}
    by_key, by_id = defaultdict[Key, list[HostTask]](list), folder.chip.family == "950"
    unsure = _unsure_streams(folder, flips, queuer)
    for one in sorted(queuer.tasks if queuer else (), key=lambda one: one.time):
        if one.device == folder.device:
            batch = 0 if one.stream in unsure else one.batch
            by_key[device.NO_STREAM if by_id else one.stream, one.task, one.context, batch].append(one)
    tasks = []
    times = (folder.clock.monotonic(begin), folder.clock.monotonic(end), end - begin, first["type"])
    for key, start, stop, duration, entry in zip(keys_of(first), *(column.tolist() for column in times), strict=True):
        stream, number, context, batch = key
        hidden = context == NONE and (stream, number, batch) in parents
        batch = 0 if stream in unsure else batch
        found = by_key.get((stream, number, context, batch))
        if not found and context == NONE:  # the host knows a mixed kernel by its first sub-task
            found = by_key.get((stream, number, 0, batch))
        host = _queued_last(found, start, stream not in unsure) if found else None
        stream, operator = (host.stream, None if hidden else host.operator) if host else (stream, None)
        tasks.append(Task(key, start, stop, duration, entries[entry], host, stream, operator, hidden))
    _set_block_counts(folder, tasks, flips, wide)
    return tasks


def _set_block_counts(folder: Folder, tasks: list[Task], flips: Columns, wide: bool) -> None:
    counts = device.block_counts(folder, wide)
    counts.update(context=np.full(len(counts["stamp"]), NONE), batch=batches(folder, counts, flips))
    by_key = dict(zip(keys_of(counts), counts["blocks"].tolist(), strict=True))
    for task in tasks if by_key else ():
        if task.operator and (blocks := by_key.get((*task.key[:2], NONE, task.key[3]))) is not None:
            ratio = task.operator.mix_blocks // max(task.operator.blocks, 1)
            task.operator = task.operator._replace(blocks=blocks, mix_blocks=blocks * ratio)
