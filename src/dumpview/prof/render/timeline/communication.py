"""The layer of collectives: for each group a row of its own, and below it a row for each plane of its tasks."""

from functools import partial

import numpy as np

from dumpview.model.columns import Ints, ints
from dumpview.output import trace
from dumpview.prof.analysis.communication import Collectives
from dumpview.prof.analysis.joins import pieces
from dumpview.prof.analysis.profile import Device
from dumpview.prof.formats import codes
from dumpview.prof.formats.codes import name_in
from dumpview.prof.render.timeline.launches import arrow_ends
from dumpview.prof.render.timeline.layout import Layout
from dumpview.prof.render.timeline.text import Events, Many, inner_texts, members, named, string, values


def _group_rows(layout: Layout, pid: int, collectives: Collectives) -> Ints:
    """The tid by kind. Groups stand in the order in which they first ran."""
    last_planes = np.zeros(len(collectives.kinds), np.int64)
    np.maximum.at(last_planes, collectives.kind, ints(collectives.last_plane))
    kinds, firsts = np.unique(collectives.kind, return_index=True)
    planes: dict[str, int] = {}
    for kind in kinds[firsts.argsort()].tolist():
        group = collectives.kinds[kind].group
        planes[group] = max(planes.get(group, 0), int(last_planes[kind]))
    tids, tid = {}, 0
    for group, last_plane in planes.items():
        tids[group] = tid
        layout.row(pid, tid, f"Group {group} Communication")
        tid += last_plane + 2
    return ints([tids[kind.group] for kind in collectives.kinds])


def _collectives(layout: Layout, pid: int, tids: Ints, own: Collectives) -> Events:
    prefixes, ranks = inner_texts(kind.name_prefix for kind in own.kinds), values(kind.ranks for kind in own.kinds)
    facts = inner_texts(
        {
            "model id": kind.model,
            "data_type": name_in(codes.HCCL_DATA_TYPES, kind.data_type),
            "alg_type": kind.algorithm,
        }
        for kind in own.kinds
    )
    flags = inner_texts(
        {"relay": "yes" if kind.flags & 1 else "no", "retry": "yes" if kind.flags & 2 else "no"} for kind in own.kinds
    )
    for piece in pieces(len(own)):
        kind, call, start = own.kind[piece], own.call[piece], own.start[piece]
        name = string(prefixes[kind], "_", own.number[piece], "_", own.execution[piece])
        args = {
            "rank_size": ranks[kind],
            "connection_id": call,
            **members(facts[kind]),
            "count": own.count[piece],
            **members(flags[kind]),
        }
        yield layout.spans((pid, tids[kind]), name, start, own.end[piece], args)
        yield arrow_ends((pid, tids[kind]), call, layout.arrivals(call, start, own.end[piece]), head=True)


def _transfers(layout: Layout, pid: int, group_tids: Ints, device: Device) -> Events:
    collectives = device.collectives
    names = values(kind.name for kind in collectives.transfer_kinds)
    streams = device.tasks.of_kinds(lambda kind: kind.stream, np.int64)
    models = device.tasks.of_kinds(lambda kind: kind.model, np.int64)
    for own in collectives.transfers():
        info, tasks, name = own.info, own.tasks, names[own.kind]
        planes = np.maximum(ints(info["plane"]), 0)
        tids = group_tids[collectives.kind[own.collective]] + 1 + planes
        for row in np.unique(tids, return_index=True)[1].tolist():
            layout.row(pid, int(tids[row]), f"Plane {planes[row]}")
        args = {
            "notify_id": string(info["notify"].astype(np.uint64)),
            "duration estimated(us)": info["estimate"],
            "stream id": streams[tasks.kind],
            "task id": tasks.id,
            "context id": tasks.context,
            "task type": name,
            "src rank": info["local_rank"],
            "dst rank": info["remote_rank"],
            "transport type": named(partial(name_in, codes.TRANSPORTS), info["transport"]),
            "size(Byte)": info["size"],
            "data type": named(partial(name_in, codes.HCCL_DATA_TYPES), info["data_type"]),
            "link type": named(partial(name_in, codes.LINKS), info["link"]),
            "bandwidth(GB/s)": own.bandwidth,
            "model id": models[tasks.kind],
        }
        yield Many(trace.span((pid, tids), name, layout.times(tasks.start), tasks.duration / 1000, args))


def events(layout: Layout, device: Device) -> Events:
    if len(device.collectives):
        pid = layout.layer("Communication", 16, device.number)
        tids = _group_rows(layout, pid, device.collectives)
        yield from _collectives(layout, pid, tids, device.collectives)
        yield from _transfers(layout, pid, tids, device)
