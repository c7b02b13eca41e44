"""What ran on a device, as columns: its logs in pairs, each joined with the host's record of that task.

What many tasks have in common stands once, as their kind.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from dumpview.model.columns import Ints, gathered, ints, opens_run, take
from dumpview.model.dtypes import Array
from dumpview.model.joins import NO_ROW, Coder, SortedKeys, order_by, pieces, piecewise, rows_where, taken
from dumpview.model.names import number_list
from dumpview.prof.analysis import keys
from dumpview.prof.analysis.calls import NO_CALL
from dumpview.prof.analysis.host import Host, Operator, Queued, QueuedKind
from dumpview.prof.formats import codes, device
from dumpview.prof.formats.codes import NA, NO_ENGINES, NO_ID
from dumpview.prof.formats.device import Columns
from dumpview.prof.formats.folder import Folder


class TaskKind(NamedTuple):
    entry: str  # the type that the device logged
    stream: int
    host: QueuedKind | None
    operator: Operator | None
    hidden: bool  # its sub-tasks stand for it, except in the database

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
    def communicates(self) -> bool:
        return self.host is not None and self.host.communication is not None

    @property
    def is_listed(self) -> bool:
        """Whether it is an operator of op_summary."""
        if not self.operator or self.operator.engine in NO_ENGINES:
            return False
        return not self.communicates or self.operator.name.endswith("AivKernel")


@dataclass(frozen=True, kw_only=True)
class Tasks:
    """In order of their start."""

    kinds: list[TaskKind]
    long_ids: bool
    kind: Array  # an index into `kinds`
    key: Ints
    start: Ints
    end: Ints
    duration: Array  # in ns, unrounded
    call: Array  # the node call that queued it, or else the innermost one, or NO_CALL
    queued: Array  # its number among the host's tasks, or NO_ROW
    details: Array  # its row among the host's transfers if it communicates, else among the copies, or NO_ROW
    pmu: Array  # its record of counters, or NO_ROW

    @staticmethod
    def none() -> "Tasks":
        rows = {name: np.zeros(0, np.int32) for name in ("kind", "call", "queued", "details", "pmu")}
        return Tasks(kinds=[], long_ids=False, key=ints(), start=ints(), end=ints(), duration=np.zeros(0), **rows)

    def __len__(self) -> int:
        return len(self.kind)

    @property
    def id(self) -> Ints:
        return keys.ids_of(self.key, self.long_ids)

    @property
    def context(self) -> Ints:
        return keys.contexts_of(self.key)

    @property
    def batch(self) -> Ints:
        return keys.batches_of(self.key)

    def take(self, rows: Array | slice) -> "Tasks":
        columns: dict[str, Any] = {name: one[rows] for name, one in vars(self).items() if isinstance(one, np.ndarray)}
        return replace(self, **columns)

    def of_kinds(self, fact: Callable[[TaskKind], Any], dtype: Any) -> Array:
        """An array by kind, to be indexed with `kind`. There can be many kinds, so make it once, not for each piece."""
        return np.array([fact(kind) for kind in self.kinds], dtype)

    def where(self, test: Callable[[TaskKind], bool]) -> Array:
        """A mask by task."""
        return self.of_kinds(test, bool)[self.kind]

    def pieces(self, test: Callable[[TaskKind], bool] = lambda kind: True) -> Iterator[tuple[Ints, "Tasks"]]:
        """Those that pass, with their rows. No piece is empty."""
        passing = self.of_kinds(test, bool)
        for piece in pieces(len(self)):
            if len(rows := piece.start + np.flatnonzero(passing[self.kind[piece]])):
                yield rows, self.take(rows)

    def first_executions(self) -> Array:
        """For each task, the first row with its key and its host task: a model runs those again and again."""
        order = order_by(self.queued, self.key)
        opens = opens_run(self.queued[order]) | opens_run(self.key[order])
        firsts = np.full(len(self), NO_ROW, np.int32)
        firsts[order] = order[opens][np.cumsum(opens, dtype=np.int32) - 1]
        return firsts


_CLOCK_SKEW = 50_000  # ns by which a task may seem to start before it was queued
_NOTHING_QUEUED = Queued([], np.zeros(0, np.int32), ints(), ints(), np.zeros(0, np.int32), np.zeros(0, np.int32))


def _log_pieces(folder: Folder, wide_streams: bool) -> Iterator[Columns]:
    for logs in device.task_logs(folder, wide_streams):
        type_ = logs["type"].astype(np.uint16)
        yield {"key": keys.keys_of(folder, logs), "stamp": logs["stamp"], "type": type_, "end": logs["end"]}


def _ends_of_starts(logs: Columns) -> Array:
    """By log. Each end goes with the latest unused start of its key; at equal stamps the start comes first."""
    order = order_by(logs["key"], logs["stamp"], logs["end"])
    is_end, opens = logs["end"][order], opens_run(logs["key"][order])
    adjacent = rows_where(~is_end[:-1] & is_end[1:] & ~opens[1:])
    ends = np.full(len(order), NO_ROW, np.int32)
    ends[order[adjacent]] = order[adjacent + 1]
    is_left = np.ones(len(order), bool)
    is_left[adjacent] = is_left[adjacent + 1] = False
    left = order[is_left]
    waiting: list[int] = []
    for row, is_new_key in zip(left.tolist(), opens_run(logs["key"][left]).tolist(), strict=True):
        if is_new_key:
            waiting = []
        if not logs["end"][row]:
            waiting.append(row)
        elif waiting:
            ends[waiting.pop()] = row
    return ends


def _executions(folder: Folder, wide_streams: bool) -> tuple[Columns, Columns]:
    """The starts that have an end and those that have none, in time order: key, stamp, type and end_stamp."""
    logs = gathered(_log_pieces(folder, wide_streams))
    ends = _ends_of_starts(logs)
    starts = rows_where(~logs.pop("end"))
    starts = starts[order_by(logs["stamp"][starts])]
    unfinished, starts = starts[ends[starts] == NO_ROW], starts[ends[starts] != NO_ROW]
    if unpaired := len(ends) - 2 * len(starts):
        folder.report("warning", folder.path, f"tasks left out because they lack a start or an end: {unpaired:,}")
    never_ended = {**take(logs, unfinished), "end_stamp": logs["stamp"][unfinished]}
    ended = {"end_stamp": logs["stamp"][ends[starts]]}
    for name in list(logs):
        ended[name] = logs.pop(name)[starts]
    return ended, never_ended


def _entry_name(folder: Folder, code: int) -> str:
    if code >= device.SUB_TASK:
        return codes.name_in(codes.SUB_TASK_TYPES, code - device.SUB_TASK)
    return str(code) if folder.chip.family == "hwts" else codes.name_in(codes.ENTRY_TYPES, code)


def _unsure_streams(folder: Folder, flips: Columns, host: Host | None) -> list[int]:
    """Those whose batches cannot be trusted, as one side has lost the record of a wrap."""
    ours, theirs = keys.wraps(folder, flips), host.wraps.get(folder.device or 0, {}) if host else {}
    unsure = [stream for stream in {*ours, *theirs} if ours.get(stream) != theirs.get(stream)] if host else []
    if unsure:
        text = f"host and device disagree on how often task ids wrapped on stream {number_list(unsure)}"
        folder.report("warning", folder.path, f"{text}, so tasks there are matched by time")
    return unsure


class _QueuedTasks:
    """The host's records of one device's tasks, to be found by a task's key."""

    def __init__(self, folder: Folder, queued: Queued, unsure_streams: list[int]) -> None:
        self._unsure_streams = unsure_streams
        is_ours = np.array([kind.device == folder.device for kind in queued.kinds], bool)
        self._rows = rows_where(is_ours[queued.kind])
        self._times = queued.time if is_ours.all() else queued.time[self._rows]
        self._by_key = SortedKeys(piecewise(lambda rows: self._comparable(queued.key[rows]), self._rows), self._times)

    def _is_unsure(self, key: Array) -> Array:
        return np.isin(keys.streams_of(key), self._unsure_streams)

    def _comparable(self, key: Array) -> Array:
        return np.where(self._is_unsure(key), keys.without_batch(key), key) if self._unsure_streams else key

    def find(self, key: Array, start: Array) -> Array:
        """Without batches a key can be queued again, so it is the last before the start."""
        key = self._comparable(key).copy()
        found = self._by_key.latest(key, start)
        early = np.flatnonzero(found == NO_ROW)
        # The host knows a mixed kernel by its first sub-task.
        parents = early[(self._by_key.nth(key[early], 0) == NO_ROW) & (keys.contexts_of(key[early]) == NO_ID)]
        key[parents] = keys.with_context(key[parents], 0)
        found[parents] = self._by_key.latest(key[parents], start[parents])
        early = np.flatnonzero(found == NO_ROW)
        first = self._by_key.nth(key[early], 0)
        will_do = ~self._is_unsure(key[early]) | (taken(self._times, first, 0) <= start[early] + _CLOCK_SKEW)
        found[early] = np.where(will_do, first, NO_ROW)
        return taken(self._rows, found, NO_ROW)


class _Joiner:
    def __init__(self, folder: Folder, host: Host | None, flips: Columns) -> None:
        self._folder, self._flips = folder, flips
        self._queued = host.queued if host else _NOTHING_QUEUED
        self._finder = _QueuedTasks(folder, self._queued, _unsure_streams(folder, flips, host))
        counts = device.block_counts(folder, bool(host and host.wide_streams))
        count_keys = keys.keys_of(folder, counts)
        keys.add_batches(folder, count_keys, counts["stamp"], flips)
        self._block_counts, self._block_keys = ints(counts["blocks"]), SortedKeys(count_keys)

    def tasks(self, logs: Columns) -> Tasks:
        """It uses up the logs."""
        folder, queued, key, coder = self._folder, self._queued, logs["key"], Coder()
        long_ids = keys.has_long_ids(folder)
        keys.add_batches(folder, key, logs["stamp"], self._flips)
        parents = SortedKeys(keys.with_context(key[piecewise(keys.contexts_of, key) != NO_ID], NO_ID))
        start, end, duration = logs["stamp"], logs["end_stamp"], np.empty(len(key))
        kind, found = np.empty((2, len(key)), np.int32)
        for piece in pieces(len(key)):
            first, last = folder.clock.unrounded(start[piece]), folder.clock.unrounded(end[piece])
            start[piece], end[piece] = folder.clock.monotonic(first), folder.clock.monotonic(last)
            duration[piece] = last - first
            found[piece] = self._finder.find(key[piece], start[piece])
            kind[piece] = coder.codes(
                logs["type"][piece],
                keys.streams_of(key[piece], long_ids),
                taken(queued.kind, found[piece], NO_ROW),
                parents.nth(key[piece], 0) != NO_ROW,
                taken(self._block_counts, self._block_keys.last(keys.with_context(key[piece], NO_ID)), NO_ROW),
            )
        return Tasks(
            kinds=[self._kind(*codes) for codes in coder.keys],
            long_ids=long_ids,
            kind=kind,
            key=key,
            start=start,
            end=end,
            duration=duration,
            call=taken(queued.call, found, NO_CALL),
            queued=found,
            details=taken(queued.details, found, NO_ROW),
            pmu=np.broadcast_to(np.int32(NO_ROW), len(key)),
        )

    def _kind(self, entry: int, stream: int, queued: int, hidden: int, blocks: int) -> TaskKind:
        host = None if queued == NO_ROW else self._queued.kinds[queued]
        operator = host.operator if host and not hidden else None
        if operator and blocks != NO_ROW:
            ratio = operator.mix_blocks // max(operator.blocks, 1)
            operator = operator._replace(blocks=blocks, mix_blocks=blocks * ratio)
        return TaskKind(
            entry=_entry_name(self._folder, entry),
            stream=host.stream if host else stream,
            host=host,
            operator=operator,
            hidden=bool(hidden),
        )


def device_tasks(folder: Folder, host: Host | None, flips: Columns) -> tuple[Tasks, Tasks]:
    """Those that ran, and those that started and never ended."""
    ended, never_ended = _executions(folder, bool(host and host.wide_streams))
    joiner = _Joiner(folder, host, flips)
    return joiner.tasks(ended), joiner.tasks(never_ended)
