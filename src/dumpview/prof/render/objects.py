"""A profile's columns as an object a row, for the writers that do not read columns yet."""
# mypy: ignore-errors

from collections import defaultdict, namedtuple
from types import SimpleNamespace
from typing import Any

import numpy as np

from dumpview.prof.analysis.overlap import overlap

Key = namedtuple("Key", "task context batch whole")
Device = Task = Transfer = Operator = Any


class Collective(SimpleNamespace):
    pass


def _tasks(profile, tasks):
    hosts, found = {}, []
    names = ("kind", "start", "end", "duration", "call", "queued", "details", "pmu", "id", "context", "batch", "key")
    for row, values in enumerate(zip(*(getattr(tasks, name).tolist() for name in names), strict=True)):
        code, start, end, duration, call, queued, details, pmu, *key = values
        kind = tasks.kinds[code]
        if kind.host and queued not in hosts:
            copy = profile.copies.take([details])[0] if details >= 0 and not kind.communicates else None
            hosts[queued] = SimpleNamespace(kernel=kind.host.kernel, details=copy)
        facts = ("entry", "stream", "operator", "hidden", "type", "engine", "model", "communicates", "is_listed")
        own = {"start": start, "end": end, "duration": duration, "call": call, "pmu": row if pmu >= 0 else None}
        task = SimpleNamespace(key=Key(*key), host=hosts.get(queued), **own, **{n: getattr(kind, n) for n in facts})
        found.append(task)
    return found


def _collectives(own, tasks):
    found = []
    for row in range(len(own)):
        kind = own.kinds[own.kind[row]]
        name = f"{kind.name_prefix}_{own.number[row]}_{own.execution[row]}"
        info = {"flags": kind.flags, "data_type": kind.data_type, "count": int(own.count[row])}
        times = {"start": int(own.start[row]), "end": int(own.end[row])}
        found.append(Collective(name=name, info=info, transfers=[], **times, **kind._asdict()))
    for piece in own.transfers():
        for n, row in enumerate(piece.rows):
            info = dict(zip(piece.info.dtype.names, piece.info[n].item(), strict=True))
            kind = own.transfer_kinds[piece.kind[n]]._asdict()
            transfer = SimpleNamespace(task=tasks[row], info=info, bandwidth=float(piece.bandwidth[n]), **kind)
            found[piece.collective[n]].transfers.append(transfer)
    for collective in found:
        collective.first = collective.transfers[0].task
    return found


def _device(profile, device):
    tasks = _tasks(profile, device.tasks)
    spans = overlap(device.tasks, device.collectives)
    own = {
        "all_tasks": tasks,
        "tasks": [task for task in tasks if not task.hidden],
        "operators": [task for task in tasks if task.is_listed],
        "pmu": device.pmu.columns(device.tasks),
        "collectives": _collectives(device.collectives, tasks),
        "overlap": [list(zip(start.tolist(), end.tolist(), strict=True)) for start, end in spans],
    }
    return SimpleNamespace(**{**vars(device), **own})


class _Calls:
    def __init__(self, calls):
        stored = calls._stored.take(np.arange(len(calls)))
        self.apis, self.api, self.shown = calls.apis, calls.api, calls._shown
        self.thread, self.level = stored["thread"].astype("i8"), calls.of_apis(lambda api: api.level, "i8")[calls.api]
        self.start, self.end = stored["start"], stored["end"]

    def __len__(self):
        return len(self.api)

    def named(self, *names):
        return np.array([api.name in names for api in self.apis], bool)[self.api]


def Profile(profile):
    devices = [_device(profile, device) for device in profile.devices]
    return SimpleNamespace(**{**vars(profile), "devices": devices, "calls": _Calls(profile.calls)})


def totals(durations):
    groups = defaultdict(list)
    for key, duration in durations:
        groups[key].append(duration)
    whole = sum(map(sum, groups.values())) or 1
    return sorted(((key, group, sum(group) / whole) for key, group in groups.items()), key=lambda total: -total[2])


def by_api(calls):
    groups = defaultdict(list)
    for row in np.flatnonzero(calls.shown).tolist():
        api = calls.apis[calls.api[row]]
        groups[api.name.encode(), api.level_name].append(calls.end[row] - calls.start[row])
    return [(name.decode(), level, np.array(ns) / 1000) for (name, level), ns in sorted(groups.items())]
