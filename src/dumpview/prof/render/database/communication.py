"""Collectives, and their tasks."""

from collections.abc import Iterator, Sequence

import numpy as np

from dumpview.model.columns import group_rows
from dumpview.model.dtypes import Array
from dumpview.prof.analysis.joins import pieces
from dumpview.prof.analysis.profile import Device
from dumpview.prof.render.database.writer import KEY, Table, Writer

_COLLECTIVES = Table(
    f"COMMUNICATION_OP(opName*, startNs, endNs, connectionId, groupName*, opId {KEY}, relay, retry, dataType, "
    "algType*, count NUMERIC, opType*, deviceId, rankSize)"
)
_TRANSFERS = Table(
    "COMMUNICATION_TASK_INFO(name*, globalTaskId, taskType*, planeId, groupName*, notifyId, rdmaType, srcRank, "
    "dstRank, transportType, size, dataType, linkType, opId, isMaster, bandwidth NUMERIC)",
    index="CommunicationTaskIndex ON COMMUNICATION_TASK_INFO (globalTaskId)",
)


def write_names(writer: Writer, devices: Sequence[Device]) -> list[Array]:
    """By device, the id of each collective's name. Nearly all differ on one device, but devices share them."""
    every = [device.collectives for device in devices]
    if not any(map(len, every)):
        return [np.zeros(0, np.int32) for _ in every]
    prefixes = sorted({kind.name_prefix for own in every for kind in own.kinds})
    codes = {prefix: code for code, prefix in enumerate(prefixes)}
    prefix = np.concatenate([np.array([codes[k.name_prefix] for k in own.kinds], np.int32)[own.kind] for own in every])
    number = np.concatenate([own.number for own in every])
    execution = np.concatenate([own.execution for own in every])
    firsts, name = group_rows(prefix, number, execution)

    def names() -> Iterator[str]:
        for piece in pieces(len(firsts)):
            parts = (column[firsts[piece]].tolist() for column in (prefix, number, execution))
            yield from (f"{prefixes[code]}_{call}_{run}" for code, call, run in zip(*parts, strict=True))

    first_id = writer.add_distinct_texts(names(), len(firsts))
    return np.split(first_id + name.astype(np.int32), np.cumsum([len(own) for own in every[:-1]], dtype=int))


def write_collectives(writer: Writer, device: Device, *, task_ids: Array, name_ids: Array, first_id: int) -> None:
    own = device.collectives
    by_kind = {
        "groupName": writer.text_ids(kind.group for kind in own.kinds),
        "relay": np.array([kind.flags & 1 for kind in own.kinds]),
        "retry": np.array([kind.flags >> 1 & 1 for kind in own.kinds]),
        "dataType": np.array([kind.data_type for kind in own.kinds]),
        "algType": writer.text_ids(kind.algorithm for kind in own.kinds),
        "opType": writer.text_ids(kind.type for kind in own.kinds),
        "rankSize": np.array([kind.ranks for kind in own.kinds]),
    }
    for piece in pieces(len(own)):
        writer.add_columns(
            _COLLECTIVES,
            opName=name_ids[piece],
            startNs=own.start[piece],
            endNs=own.end[piece],
            connectionId=own.call[piece],
            opId=first_id + np.arange(piece.start, piece.stop),
            count=own.count[piece],
            deviceId=device.number,
            **{name: column[own.kind[piece]] for name, column in by_kind.items()},
        )
    types = writer.text_ids(kind.name for kind in own.transfer_kinds)
    is_master = np.array([kind.master for kind in own.transfer_kinds], np.uint8)
    for transfers in own.transfers():
        info = transfers.info
        writer.add_columns(
            _TRANSFERS,
            name=name_ids[transfers.collective],
            globalTaskId=task_ids[transfers.rows],
            taskType=types[transfers.kind],
            planeId=info["plane"],
            groupName=by_kind["groupName"][own.kind[transfers.collective]],
            notifyId=info["notify"],
            rdmaType=info["rdma"],
            srcRank=info["local_rank"],
            dstRank=info["remote_rank"],
            transportType=info["transport"],
            size=info["size"],
            dataType=info["data_type"],
            linkType=info["link"],
            opId=first_id + transfers.collective,
            isMaster=is_master[transfers.kind],
            bandwidth=transfers.bandwidth * 1e9,
        )
