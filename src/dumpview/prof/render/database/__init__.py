"""The vendor's SQLite database.

`task_ids` holds each task's globalTaskId, which the executions of one task share.
"""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from dumpview.model.columns import group_rows, rows_by_group
from dumpview.model.dtypes import Array
from dumpview.model.joins import NO_ROW, pieces
from dumpview.prof.analysis.activity import overlap
from dumpview.prof.analysis.host import Operator
from dumpview.prof.analysis.marks import Mark
from dumpview.prof.analysis.profile import Device, Profile
from dumpview.prof.analysis.tasks import Tasks
from dumpview.prof.formats import codes
from dumpview.prof.formats.codes import NA, NO_ID
from dumpview.prof.render.database.writer import KEY, Table, Writer
from dumpview.prof.sampling import LAYERS
from dumpview.prof.sampling.layer import InDatabase, Samples

_SCHEMA_VERSION = {"MAJOR": "1", "MINOR": "2", "MICRO": "0"}
_NO_RANK = -1
_ENUMS = {
    "API_TYPE": codes.LEVELS,
    "MODULE": codes.MODULES,
    "HCCL_DATA_TYPE": codes.HCCL_DATA_TYPES,
    "HCCL_LINK_TYPE": codes.LINKS,
    "HCCL_TRANSPORT_TYPE": codes.TRANSPORTS,
    "HCCL_RDMA_TYPE": codes.RDMA_TYPES,
    "MEMCPY_OPERATION": codes.MEMCPY_KINDS,
    "MSTX_EVENT_TYPE": codes.MARK_EVENTS,
    "OVERLAP_ANALYSIS_TYPE": codes.OVERLAP_TYPES,
}


def _ranks(profile: Profile) -> list[tuple[int, int]]:
    """Each device's own rank, or else the capture's, with its number."""
    rank = profile.capture.rank
    default = _NO_RANK if rank is None else rank
    stated = [(device.folder.info.integer("rank_id", _NO_RANK), device.number) for device in profile.devices]
    return [(own if own >= 0 else default, number) for own, number in stated]


def _write_facts(writer: Writer, profile: Profile) -> None:
    main = profile.capture.main
    writer.add_rows(Table("SESSION_TIME_INFO(startTimeNs, endTimeNs)"), [(main.begin, profile.end)])
    chips = [(device.number, device.folder.chip.name) for device in profile.devices]
    writer.add_rows(Table("NPU_INFO(id, name TEXT)"), chips)
    host = (main.info.text("hostUid") or "0", main.info.text("hostname"))
    writer.add_rows(Table("HOST_INFO(hostUid TEXT, hostName TEXT)"), [host])
    writer.add_rows(Table("RANK_DEVICE_MAP(rankId, deviceId)"), _ranks(profile))
    versions = [(f"SCHEMA_VERSION_{part}", number) for part, number in _SCHEMA_VERSION.items()]
    versions.append(("SCHEMA_VERSION", ".".join(_SCHEMA_VERSION.values())))
    writer.add_rows(Table("META_DATA(name TEXT, value TEXT)"), versions)
    for name, names in _ENUMS.items():
        writer.add_rows(Table(f"ENUM_{name}(id {KEY}, name TEXT)"), names.items())


_TASKS = Table(
    "TASK(startNs, endNs, deviceId, connectionId, globalTaskId, globalPid, taskType*, contextId, streamId, taskId, "
    "modelId)",
    index="TaskIndex ON TASK (startNs,globalTaskId)",
)
_OPERATORS = Table(
    f"COMPUTE_TASK_INFO(name*, globalTaskId {KEY}, blockNum, mixBlockNum, taskType*, opType*, inputFormats*, "
    "inputDataTypes*, inputShapes*, outputFormats*, outputDataTypes*, outputShapes*, attrInfo*, opState*, "
    "hf32Eligible*, gridDim*, blockDim*)"
)
_OVERLAP = Table(f"OVERLAP_ANALYSIS(id {KEY}, deviceId, startNs NUMERIC, endNs NUMERIC, type)")
# The operators of a piece: what each kind has in common is bound once, and SQLite repeats it.
_KIND_COLUMNS = [name for name in _OPERATORS.columns if name != "globalTaskId"]
_KINDS = Table(f"temp.operator_kinds(kind {KEY}, {', '.join(_KIND_COLUMNS)})")
_KIND_OF_TASK = Table("temp.operator_tasks(globalTaskId, kind)")


def _write_tasks(writer: Writer, device: Device, task_ids: Array, pid: int) -> None:
    types = writer.text_ids(kind.type for kind in device.tasks.kinds)
    streams = device.tasks.of_kinds(lambda kind: kind.stream, np.int64)
    models = device.tasks.of_kinds(lambda kind: kind.model, np.int64)
    for rows, tasks in device.tasks.pieces():
        writer.add_columns(
            _TASKS,
            startNs=tasks.start,
            endNs=tasks.end,
            deviceId=device.number,
            connectionId=tasks.call,
            globalTaskId=task_ids[rows],
            globalPid=pid,
            taskType=types[tasks.kind],
            contextId=tasks.context,
            streamId=streams[tasks.kind],
            taskId=tasks.id,
            modelId=models[tasks.kind],
        )


def _mark_rows(profile: Profile, first_id: int) -> Iterator[tuple[int | str, ...]]:
    task_ids: dict[tuple[int, int, int], int] = {}
    for mark in profile.marks:
        for logged in mark.on_devices:
            task_id = task_ids.setdefault((logged.device, logged.stream, logged.task), first_id + len(task_ids))
            ids = (logged.device, mark.connection, task_id, profile.pid)
            yield logged.start, logged.end, *ids, "MsTx", NO_ID, logged.stream, logged.task, NO_ID


def _write_device_marks(writer: Writer, profile: Profile, first_id: int) -> None:
    writer.add_rows(_TASKS, _mark_rows(profile, first_id))


def _kind_row(writer: Writer, code: int, op: Operator | None) -> tuple[int, ...]:
    assert op
    inputs, outputs = reversed(op.tensors[:3]), reversed(op.tensors[3:])
    texts = (op.engine, op.type, *inputs, *outputs, op.attributes, op.state, op.hf32, NA, NA)
    return code, writer.text_id(op.name), op.blocks, op.mix_blocks, *map(writer.text_id, texts)


def _write_operators(writer: Writer, tasks: Tasks, task_ids: Array, first_id: int) -> None:
    for rows, listed in tasks.pieces(lambda kind: kind.is_listed):
        is_first = task_ids[rows] == first_id + rows
        if not is_first.any():
            continue
        kinds = listed.kind[is_first]
        codes = np.unique(kinds).tolist()
        writer.add_rows(_KINDS, (_kind_row(writer, code, tasks.kinds[code].operator) for code in codes))
        writer.add_columns(_KIND_OF_TASK, globalTaskId=task_ids[rows[is_first]], kind=kinds)
        writer.create(_OPERATORS)
        writer.execute(
            f"INSERT INTO {_OPERATORS.name} SELECT {', '.join(_OPERATORS.columns)} "
            f"FROM {_KIND_OF_TASK.name} CROSS JOIN {_KINDS.name} USING (kind)"
        )
        writer.execute(f"DELETE FROM {_KINDS.name}")
        writer.execute(f"DELETE FROM {_KIND_OF_TASK.name}")


def _write_overlap(writer: Writer, device: Device, first_id: int) -> int:
    """Returns the number of spans."""
    next_id = first_id
    for type_, spans in enumerate(overlap(device.tasks, device.collectives)):
        for piece in pieces(len(spans.start)):
            ids = next_id + np.arange(piece.start, piece.stop)
            start, end = spans.start[piece], spans.end[piece]
            writer.add_columns(_OVERLAP, id=ids, deviceId=device.number, startNs=start, endNs=end, type=type_)
        next_id += len(spans.start)
    return next_id - first_id


_PMU = Table("TASK_PMU_INFO(globalTaskId, name, value NUMERIC)")
_TASKS_AT_A_TIME = 1 << 15


def _write_figures(writer: Writer, task_ids: Array, figures: dict[int, Array]) -> None:
    """`figures` are by the id of their name. Those that are 0 throughout need not be bound."""
    columns = ", ".join(f"figure{place} BLOB" for place in range(len(figures)))  # BLOB converts nothing
    wide = Table(f"temp.figures{len(figures)}(task, {columns})")
    bound, selects = {"task": task_ids}, []
    for column, (name_id, values) in zip(wide.columns[1:], figures.items(), strict=True):
        if values.any():
            bound[column] = values
        selects.append(f"SELECT task, {name_id}, {column if column in bound else 0} FROM {wide.name}")
    writer.add_columns(wide, **bound)
    writer.create(_PMU)
    writer.execute(f"INSERT INTO {_PMU.name} {' UNION ALL '.join(selects)}")
    writer.execute(f"DELETE FROM {wide.name}")


def write_pmu(writer: Writer, device: Device, task_ids: Array) -> None:
    for start in range(0, len(device.tasks), _TASKS_AT_A_TIME):
        rows = start + np.flatnonzero(device.tasks.pmu[start : start + _TASKS_AT_A_TIME] != NO_ROW)
        if not len(rows):
            continue
        columns = {one.name: one.values for one in device.pmu.columns(device.tasks.take(rows)) if one.name}
        figures = {
            writer.text_id(name): values * 1000 if name.endswith("_time") else values  # in ns
            for name, values in columns.items()
        }
        # Most tasks use only the cube cores or only the vector cores, and have zeros for the others.
        sides_used = [values != 0 for name, values in columns.items() if name.endswith("total_cycles")]
        for alike in rows_by_group(group_rows(*sides_used)[1]):
            _write_figures(writer, task_ids[rows[alike]], {name: values[alike] for name, values in figures.items()})


_COLLECTIVES = Table(
    f"COMMUNICATION_OP(opName*, startNs, endNs, connectionId, groupName*, opId {KEY}, relay, retry, dataType, "
    "algType*, count NUMERIC, opType*, deviceId, rankSize)"
)
_TRANSFERS = Table(
    "COMMUNICATION_TASK_INFO(name*, globalTaskId, taskType*, planeId, groupName*, notifyId, rdmaType, srcRank, "
    "dstRank, transportType, size, dataType, linkType, opId, isMaster, bandwidth NUMERIC)",
    index="CommunicationTaskIndex ON COMMUNICATION_TASK_INFO (globalTaskId)",
)


def _write_names(writer: Writer, devices: Sequence[Device]) -> list[Array]:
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


def _write_collectives(writer: Writer, device: Device, *, task_ids: Array, name_ids: Array, first_id: int) -> None:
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


_CALLS = Table(f"CANN_API(startNs, endNs, type, globalTid, connectionId {KEY}, name*)")
_MARKS = Table(
    "MSTX_EVENTS(startNs, endNs, eventType, rangeId, category, message*, globalTid, endGlobalTid, domainId*, "
    "connectionId)"
)


def _write_calls(writer: Writer, profile: Profile) -> None:
    levels = profile.calls.of_apis(lambda api: api.level, np.int64)
    names = writer.text_ids(api.name for api in profile.calls.apis)
    for calls in profile.calls.pieces():
        writer.add_columns(
            _CALLS,
            startNs=calls.start,
            endNs=calls.end,
            type=levels[calls.api],
            globalTid=profile.pid << 32 | calls.thread,
            connectionId=calls.connection,
            name=names[calls.api],
        )


def _mark_row(mark: Mark, pid: int) -> tuple[int | str, ...]:
    thread = pid << 32 | mark.info["tid"]
    category = NO_ID if mark.domain else mark.info["category"]
    event = mark.info["event"]
    return mark.start, mark.end, event, NO_ID, category, mark.text, thread, thread, mark.domain, mark.connection


def _write_marks(writer: Writer, profile: Profile) -> None:
    writer.add_rows(_MARKS, (_mark_row(mark, profile.pid) for mark in profile.marks))


_FREQUENCIES = Table("AICORE_FREQ(deviceId, timestampNs NUMERIC, freq, dieId NUMERIC)")


def _write_frequencies(writer: Writer, profile: Profile) -> None:
    for device in profile.devices:
        # The vendor's database of a 950 has no frequencies, though its timeline does.
        if device.folder.chip.family != "950":
            writer.add_rows(_FREQUENCIES, ((device.number, *point) for point in device.frequencies))


def _sample_rows(layer: InDatabase, samples: Samples, device: int | None) -> Iterator[list[Any]]:
    columns = Table(layer.schema).columns
    for sample in samples:
        if row := layer.row(sample):
            common, own = {"deviceId": device, "timestampNs": sample.time}, iter(row)
            yield [common[column] if column in common else next(own) for column in columns]


def _write_samples(writer: Writer, profile: Profile) -> None:
    for folder, name, samples in profile.sampled:
        if layer := LAYERS[name].database:
            writer.add_rows(Table(layer.schema), _sample_rows(layer, samples, folder.device))


def _write_devices(writer: Writer, profile: Profile) -> None:
    """Each device's ids go on from those of the one before."""
    next_task = next_collective = next_span = 0
    for device, name_ids in zip(profile.devices, _write_names(writer, profile.devices), strict=True):
        task_ids = device.tasks.first_executions()
        task_ids += next_task
        _write_tasks(writer, device, task_ids, profile.pid)
        _write_operators(writer, device.tasks, task_ids, first_id=next_task)
        write_pmu(writer, device, task_ids)
        _write_collectives(writer, device, task_ids=task_ids, name_ids=name_ids, first_id=next_collective)
        next_span += _write_overlap(writer, device, first_id=next_span)
        next_task += len(device.tasks)
        next_collective += len(device.collectives)
    _write_device_marks(writer, profile, first_id=next_task)


def write_database(path: Path, profile: Profile, stop: threading.Event | None = None) -> None:
    """Once `stop` is set, it soon raises InterruptedError and leaves an unfinished file for the caller to remove."""
    try:
        # A statement with thousands of rows takes megabytes, so few are kept.
        with closing(sqlite3.connect(path, isolation_level=None, cached_statements=6)) as connection:
            writer = Writer(connection, stop)
            _write_facts(writer, profile)
            _write_devices(writer, profile)
            _write_calls(writer, profile)
            _write_marks(writer, profile)
            _write_frequencies(writer, profile)
            _write_samples(writer, profile)
            writer.finish()
    except sqlite3.OperationalError as error:
        raise OSError(str(error)) from None
