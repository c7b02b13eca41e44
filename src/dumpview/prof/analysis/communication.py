"""Collectives: the tasks that one node call queued from inside its communication calls."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dumpview.model.columns import Ints, gathered, ints, opens_run
from dumpview.model.dtypes import Array
from dumpview.model.joins import NO_ROW, Coder, SortedKeys, order_by, pieces, piecewise, rows_where, sums_before
from dumpview.prof.analysis.calls import Calls
from dumpview.prof.analysis.host import Host
from dumpview.prof.analysis.spill import Spill
from dumpview.prof.analysis.tasks import TaskKind, Tasks
from dumpview.prof.formats import codes
from dumpview.prof.formats.device import Columns
from dumpview.prof.formats.folder import Names

_SEND_PAYLOAD = 1
_UNKNOWN_IF_ABSENT = ("data_type", "link", "transport", "rdma")


class CollectiveKind(NamedTuple):
    type: str
    group: str
    algorithm: str
    name_prefix: str  # a name is this, `_`, its `number`, `_` and its `execution`
    model: int
    flags: int
    data_type: int
    ranks: int


class TransferKind(NamedTuple):
    name: str
    master: bool


class TransferRows(NamedTuple):
    """A piece of the tasks of collectives."""

    rows: Array  # among the device's tasks
    tasks: Tasks
    collective: Array  # its row
    kind: Array  # an index into `Collectives.transfer_kinds`
    info: Array  # the fields of `schemas.Transfer`
    bandwidth: Array  # GB/s


def _records(spill: Spill, rows: Array) -> Array:
    names = spill.dtype.names or ()
    found = np.zeros(len(rows), [(name, "u4" if name in _UNKNOWN_IF_ABSENT else spill.dtype[name]) for name in names])
    for name in set(_UNKNOWN_IF_ABSENT) & set(names):
        found[name] = codes.UNKNOWN
    found[rows != NO_ROW] = spill.take(rows[rows != NO_ROW])
    return found


@dataclass(frozen=True, kw_only=True)
class _Transfers:
    tasks: Tasks
    records: Spill
    columns: Columns  # row, collective, kind and bandwidth


class Collectives:
    """Columns, with a row for each execution, by their start."""

    def __init__(self) -> None:
        self.kinds: list[CollectiveKind] = []
        self.transfer_kinds: list[TransferKind] = []
        self.kind: Array = ints()
        self.start: Ints = ints()
        self.end: Ints = ints()
        self.call: Array = ints()
        self.number: Array = ints()  # of its call in its group, from 0
        self.execution: Array = ints()  # from 1, as a model runs the tasks of one call again and again
        self.count: Ints = ints()  # of elements
        self.last_plane: Array = ints()
        self._transfers: _Transfers | None = None

    def __len__(self) -> int:
        return len(self.kind)

    def transfers(self) -> Iterator[TransferRows]:
        if own := self._transfers:
            for piece in pieces(len(own.columns["row"])):
                columns = {name: column[piece] for name, column in own.columns.items()}
                tasks = own.tasks.take(rows := columns.pop("row"))
                yield TransferRows(rows=rows, tasks=tasks, info=_records(own.records, tasks.details), **columns)


def _is_transfer(kind: TaskKind) -> bool:
    return kind.communicates and not kind.hidden


def _transfer_columns(tasks: Tasks, rows: Array, host: Host, names: Names) -> tuple[Columns, list[TransferKind]]:
    coder = Coder()

    def columns_of(piece: slice) -> Columns:
        own = tasks.take(rows[piece])
        info = _records(host.transfers, own.details)
        return {
            "kind": coder.codes(own.kind, info["name"]),
            "bandwidth": np.divide(info["size"], own.duration, out=np.zeros(len(own)), where=own.duration != 0),
            "is_send": info["rdma"] == _SEND_PAYLOAD,
            "ranks": info["ranks"],
            "plane": info["plane"],
        }

    columns, kinds = gathered(map(columns_of, pieces(len(rows)))), []
    for task_kind, name in coder.keys:
        queued = tasks.kinds[task_kind].host
        assert queued and queued.communication
        api = queued.communication
        kinds.append(TransferKind(names.of_hash(name) or api.name, master=api.mode != "slave"))
    return columns, kinds


def _share_rdma_bandwidth(transfers: _Transfers, is_send: Array, is_wait: Array) -> None:
    """A send returns at once. Its data has arrived when the wait that follows some sends on their stream ends."""
    tasks, columns = transfers.tasks, transfers.columns
    places = rows_where(is_send | is_wait)
    streams = tasks.of_kinds(lambda kind: kind.stream, np.int32)[tasks.kind[columns["row"][places]]]
    order = order_by(columns["collective"][places], streams)
    places, streams = places[order], streams[order]
    opens = opens_run(columns["collective"][places], streams)
    opens[1:] |= ~is_send[places[:-1]]
    starts = np.flatnonzero(opens)
    first, last, run = places[starts], places[np.append(starts[1:], len(places)) - 1], np.cumsum(opens) - 1
    shared = is_send[places] & ~is_send[last][run]
    details = tasks.details[columns["row"][places[shared]]]
    sizes = piecewise(lambda rows: _records(transfers.records, rows)["size"], details)
    times = np.maximum(tasks.end[columns["row"][last]] - tasks.start[columns["row"][first]], 1)
    columns["bandwidth"][places[shared]] = (np.bincount(run[shared], sizes, len(starts)) / times)[run[shared]]


def _spans(tasks: Tasks, rows: Array, starts: Ints, is_master: Array) -> tuple[Ints, Ints]:
    """The tasks of master calls span an execution, or all of them if it has none."""
    sizes = np.diff(starts, append=len(rows))
    spanning = is_master | np.repeat(~np.logical_or.reduceat(is_master, starts), sizes)
    limits = np.iinfo(np.int64)
    start = np.minimum.reduceat(np.where(spanning, tasks.start[rows], limits.max), starts)
    return start, np.maximum.reduceat(np.where(spanning, tasks.end[rows], limits.min), starts)


def _describe(found: Collectives, firsts: Tasks, ranks: Array, calls: Calls, host: Host, names: Names) -> None:
    """`firsts` are the first task of each execution, in the order of their calls."""
    records = SortedKeys(host.collectives.call).nth(firsts.call, 0)
    info = _records(host.collectives.records, np.where(firsts.call == NO_ROW, NO_ROW, records))
    own_groups = piecewise(lambda rows: _records(host.transfers, rows)["group"], firsts.details)
    group, coder = np.where(info["group"] != 0, info["group"], own_groups), Coder()
    model = firsts.of_kinds(lambda kind: kind.model, np.int64)[firsts.kind]
    facts = (calls.api_codes(firsts.call), group, info["algorithm"], model, info["flags"], info["data_type"], ranks)
    found.kind, found.count, found.call = coder.codes(*facts), info["count"].copy(), firsts.call
    is_new_call = opens_run(firsts.call, group)
    found.number = sums_before(group[is_new_call])[np.cumsum(is_new_call) - 1]
    for api, group_hash, algorithm, model_id, flags, data_type, rank_count in coder.keys:
        kind = CollectiveKind(
            type=calls.apis[api].item,
            group=names.of_hash(group_hash) or codes.NA,
            algorithm=names.of_hash(algorithm) or codes.NA,
            name_prefix=f"{calls.apis[api].item}_{group_hash % 1000:03}",
            model=model_id,
            flags=flags,
            data_type=data_type,
            ranks=rank_count,
        )
        found.kinds.append(kind)


def collectives(tasks: Tasks, calls: Calls, host: Host | None, names: Names) -> Collectives:
    found, rows = Collectives(), rows_where(tasks.where(_is_transfer))
    if not host or not len(rows):
        return found
    execution = sums_before(tasks.queued[rows]) + 1
    order = order_by(piecewise(calls.starts, tasks.call[rows]), tasks.call[rows], execution)
    rows, execution = rows[order], execution[order]
    starts = np.flatnonzero(opens := opens_run(tasks.call[rows], execution))
    columns, found.transfer_kinds = _transfer_columns(tasks, rows, host, names)
    _describe(found, tasks.take(rows[starts]), np.maximum.reduceat(columns.pop("ranks"), starts), calls, host, names)
    is_master = np.array([kind.master for kind in found.transfer_kinds])[columns["kind"]]
    found.start, found.end = _spans(tasks, rows, starts, is_master)
    found.execution, found.last_plane = execution[starts], np.maximum.reduceat(columns.pop("plane"), starts)
    by_start = order_by(found.start)
    for name in ("kind", "start", "end", "call", "number", "execution", "count", "last_plane"):
        setattr(found, name, getattr(found, name)[by_start])
    is_send = columns.pop("is_send")
    columns.update(row=rows, collective=order_by(by_start)[np.cumsum(opens, dtype=np.int32) - 1])
    found._transfers = _Transfers(tasks=tasks, records=host.transfers, columns=columns)
    if is_send.any():
        is_wait = np.array([kind.name == "Notify_Wait" for kind in found.transfer_kinds])[columns["kind"]]
        _share_rdma_bandwidth(found._transfers, is_send, is_wait)
    return found
