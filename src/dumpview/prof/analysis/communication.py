"""Collectives: the tasks that one node call queued from inside its communication calls."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import groupby
from typing import Any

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


def _transfer(task: Task, calls: Calls, names: Names) -> Transfer:
    assert task.host
    api, info = calls.api_of(task.host.communication), _fields(task.host.details, _NO_TRANSFER)
    bandwidth = info["size"] / task.duration if task.duration else 0.0
    return Transfer(task, names.of_hash(info["name"]) or api.name, api.mode != "slave", info, bandwidth)


def _share_rdma_bandwidth(transfers: list[Transfer]) -> None:
    """A send returns at once. Its data has arrived when the wait that follows a run of sends ends."""
    for _, same_stream in groupby(sorted(transfers, key=lambda one: one.task.stream), lambda one: one.task.stream):
        run: list[Transfer] = []
        for transfer in same_stream:
            if transfer.info["rdma"] == _SEND_PAYLOAD:
                run.append(transfer)
            elif run and transfer.name == "Notify_Wait":
                shared = sum(one.info["size"] for one in run) / max(transfer.task.end - run[0].task.start, 1)
                for one in run:
                    one.bandwidth = shared
                run = []


def collectives(tasks: list[Task], calls: Calls, names: Names, described: dict[int, list[Any]]) -> list[Collective]:
    executions: dict[tuple[int, int], list[Transfer]] = defaultdict(list)
    runs: Counter[int] = Counter()
    for task in tasks:
        if task.communicates and not task.hidden:
            runs[id(task.host)] += 1
            executions[task.call, runs[id(task.host)]].append(_transfer(task, calls, names))
    in_group: dict[int, dict[int, int]] = defaultdict(dict)
    found = []
    for (call, execution), transfers in sorted(executions.items(), key=lambda pair: (calls.start[pair[0][0]], pair[0])):
        info = _fields(described.get(call, [None])[0], _NO_COLLECTIVE)
        group, type_ = info["group"] or transfers[0].info["group"], calls.api_of(call).item
        name = f"{type_}_{group % 1000:03}_{in_group[group].setdefault(call, len(in_group[group]))}_{execution}"
        spanning = [one.task for one in transfers if one.master] or [one.task for one in transfers]
        span = min(task.start for task in spanning), max(task.end for task in spanning)
        _share_rdma_bandwidth(transfers)
        texts = (names.of_hash(code) or codes.NA for code in (group, info["algorithm"]))
        found.append(Collective(name, type_, next(texts), next(texts), info, *span, transfers))
    return sorted(found, key=lambda collective: collective.start)
