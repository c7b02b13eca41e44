"""Collectives: the tasks that one node call queued from inside its communication calls."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from dumpview.prof.analysis.calls import Calls
from dumpview.prof.analysis.tasks import Task
from dumpview.prof.formats import codes, schemas
from dumpview.prof.formats.names import Names

_SEND_PAYLOAD = 1
_UNKNOWN = dict.fromkeys(("data_type", "link", "transport", "rdma"), codes.UNKNOWN)
_NO_TRANSFER = {**dict.fromkeys(schemas.Transfer.names, 0), **_UNKNOWN}
_NO_COLLECTIVE = {**dict.fromkeys(schemas.Collective.names, 0), "data_type": codes.UNKNOWN}


def _fields(record: Any, default: dict[str, int]) -> dict[str, Any]:
    return default if record is None else dict(zip(record.dtype.names, record.item(), strict=True))


@dataclass(slots=True)
class Transfer:
    task: Task
    name: str
    master: bool
    info: dict[str, Any]  # the fields of its record
    bandwidth: float  # GB/s


@dataclass(slots=True)
class Collective:
    """One execution."""

    name: str
    type: str
    group: str
    algorithm: str
    info: dict[str, Any]
    start: int
    end: int
    transfers: list[Transfer]

    @property
    def first(self) -> Task:
        return self.transfers[0].task

    @property
    def ranks(self) -> int:
        return max(transfer.info["ranks"] for transfer in self.transfers)


class _Execution(NamedTuple):
    call: int
    number: int  # a model runs the tasks of one call again and again


def _transfer(task: Task, calls: Calls, names: Names) -> Transfer:
    assert task.host
    api, info = calls.api_of(task.host.communication), _fields(task.host.details, _NO_TRANSFER)
    bandwidth = info["size"] / task.duration if task.duration else 0.0
    return Transfer(task, names.of_hash(info["name"]) or api.name, api.mode != "slave", info, bandwidth)


def _share_rdma_bandwidth(transfers: list[Transfer]) -> None:
    """A send returns at once. Its data has arrived when the wait that follows some sends ends."""
    for _, same_stream in groupby(sorted(transfers, key=lambda one: one.task.stream), lambda one: one.task.stream):
        sends: list[Transfer] = []
        for transfer in same_stream:
            if transfer.info["rdma"] == _SEND_PAYLOAD:
                sends.append(transfer)
            elif sends and transfer.name == "Notify_Wait":
                shared = sum(send.info["size"] for send in sends) / max(transfer.task.end - sends[0].task.start, 1)
                for send in sends:
                    send.bandwidth = shared
                sends = []


def _executions(tasks: list[Task], calls: Calls, names: Names) -> dict[_Execution, list[Transfer]]:
    executions: dict[_Execution, list[Transfer]] = defaultdict(list)
    times_run: Counter[int] = Counter()
    for task in tasks:
        if task.communicates and not task.hidden:
            times_run[id(task.host)] += 1
            executions[_Execution(task.call, times_run[id(task.host)])].append(_transfer(task, calls, names))
    return executions


def collectives(
    tasks: list[Task], calls: Calls, names: Names, records_by_call: dict[int, list[Any]]
) -> list[Collective]:
    executions, found = _executions(tasks, calls, names), []
    numbers_in_group: dict[int, dict[int, int]] = defaultdict(dict)  # by group and call
    for execution in sorted(executions, key=lambda execution: (calls.start[execution.call], execution)):
        call, transfers = execution.call, executions[execution]
        info = _fields(records_by_call.get(call, [None])[0], _NO_COLLECTIVE)
        group, type_ = info["group"] or transfers[0].info["group"], calls.api_of(call).item
        number = numbers_in_group[group].setdefault(call, len(numbers_in_group[group]))
        spanning = [transfer for transfer in transfers if transfer.master] or transfers
        _share_rdma_bandwidth(transfers)
        collective = Collective(
            name=f"{type_}_{group % 1000:03}_{number}_{execution.number}",
            type=type_,
            group=names.of_hash(group) or codes.NA,
            algorithm=names.of_hash(info["algorithm"]) or codes.NA,
            info=info,
            start=min(transfer.task.start for transfer in spanning),
            end=max(transfer.task.end for transfer in spanning),
            transfers=transfers,
        )
        found.append(collective)
    return sorted(found, key=lambda collective: collective.start)
