"""The vendor's SQLite database."""
# mypy: ignore-errors

import sqlite3
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, count, repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dumpview.prof.formats import codes
from dumpview.prof.formats.codes import NA, NO_ID
from dumpview.prof.render.objects import Operator, Profile, Task
from dumpview.prof.sampling.layer import InDatabase
from dumpview.prof.sampling.registry import LAYERS

Row = Sequence[Any]
_SCHEMA_VERSION = ("1", "2", "0")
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
_INDEXES = {
    "TASK": "TaskIndex ON TASK (startNs,globalTaskId)",
    "COMMUNICATION_TASK_INFO": "CommunicationTaskIndex ON COMMUNICATION_TASK_INFO (globalTaskId)",
}
_KEY = "INTEGER PRIMARY KEY"


class Table(NamedTuple):
    """`NAME(column TYPE, ...)`. The type defaults to INTEGER, and a column marked * holds its text's id."""

    schema: str
    rows: Iterable[Row]


class _Schema(NamedTuple):
    name: str
    columns: list[tuple[str, str]]  # the name and type of each


def _parse_schema(schema: str) -> _Schema:
    name, _, columns = schema.removesuffix(")").partition("(")
    parts = (column.partition(" ") for column in columns.split(", "))
    return _Schema(name, [(column, kind or "INTEGER") for column, _, kind in parts])


class _Tables:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self.strings: dict[str, int] = defaultdict(count().__next__)
        self._task_ids: dict[Any, int] = defaultdict(count().__next__)

    def _global_id(self, device: int, task: Task) -> int:
        return self._task_ids[device, task.key, id(task.host)]

    def _tasks(self) -> Iterator[Row]:
        profile = self._profile
        for device in profile.devices:
            for task in device.all_tasks:
                ids = (device.number, task.call, self._global_id(device.number, task), profile.pid)
                yield task.start, task.end, *ids, task.type, task.key.context, task.stream, task.key.task, task.model
        for mark in profile.marks:
            for logged in mark.on_devices:
                global_id = self._task_ids[logged.device, logged.stream, logged.task]
                ids = (logged.device, mark.connection, global_id, profile.pid)
                yield logged.start, logged.end, *ids, "MsTx", NO_ID, logged.stream, logged.task, NO_ID

    def _operators(self) -> Iterator[Row]:
        found: dict[int, Operator] = {
            self._global_id(device.number, task): task.operator
            for device in self._profile.devices
            for task in device.operators
            if task.operator
        }
        for number, op in found.items():
            inputs = (op.inputs.formats, op.inputs.data_types, op.inputs.shapes)
            outputs = (op.outputs.formats, op.outputs.data_types, op.outputs.shapes)
            yield (
                op.name,
                number,
                op.blocks,
                op.mix_blocks,
                op.engine,
                op.type,
                *inputs,
                *outputs,
                op.attributes,
                op.state,
                op.hf32,
                NA,
                NA,
            )

    def _pmu(self) -> Iterator[Iterable[Row]]:
        for device in self._profile.devices:
            rows = {task.pmu: self._global_id(device.number, task) for task in device.all_tasks if task.pmu is not None}
            for column in (column for column in device.pmu if column.name):
                values = column.values[list(rows)] * (1000 if column.name.endswith("_time") else 1)
                yield zip(rows.values(), repeat(self.strings[column.name]), values.tolist())

    def _calls(self) -> Iterable[Row]:
        calls = self._profile.calls
        rows = np.flatnonzero(calls.shown)
        columns = (
            calls.start[rows],
            calls.end[rows],
            calls.level[rows],
            self._profile.pid << 32 | calls.thread[rows],
            rows,
        )
        names = (calls.apis[api].name for api in calls.api[rows].tolist())
        return zip(*(column.tolist() for column in columns), names, strict=True)

    def _marks(self) -> Iterator[Row]:
        for mark in self._profile.marks:
            thread, category = (
                self._profile.pid << 32 | mark.info["tid"],
                NO_ID if mark.domain else mark.info["category"],
            )
            yield (
                mark.start,
                mark.end,
                mark.info["event"],
                NO_ID,
                category,
                mark.text,
                thread,
                thread,
                mark.domain,
                mark.connection,
            )

    def _communication(self) -> Iterator[Table]:
        operators, tasks = list[Row](), []
        for device in self._profile.devices:
            for collective in device.collectives:
                number, flags = len(operators), collective.info["flags"]
                what = (
                    collective.info["data_type"],
                    collective.algorithm,
                    collective.info["count"],
                    collective.type,
                    device.number,
                    collective.ranks,
                )
                operators.append(
                    (
                        collective.name,
                        collective.start,
                        collective.end,
                        collective.first.call,
                        collective.group,
                        number,
                        flags & 1,
                        flags >> 1 & 1,
                        *what,
                    )
                )
                for transfer in collective.transfers:
                    fields = ("notify", "rdma", "local_rank", "remote_rank", "transport", "size", "data_type", "link")
                    info, global_id = transfer.info, self._global_id(device.number, transfer.task)
                    lead = (collective.name, global_id, transfer.name, info["plane"], collective.group)
                    tasks.append(
                        (*lead, *(info[name] for name in fields), number, transfer.master, transfer.bandwidth * 1e9)
                    )
        yield Table(
            f"COMMUNICATION_OP(opName*, startNs, endNs, connectionId, groupName*, opId {_KEY}, relay, retry, dataType, "
            "algType*, count NUMERIC, opType*, deviceId, rankSize)",
            operators,
        )
        yield Table(
            "COMMUNICATION_TASK_INFO(name*, globalTaskId, taskType*, planeId, groupName*, notifyId, rdmaType, srcRank, "
            "dstRank, transportType, size, dataType, linkType, opId, isMaster, bandwidth NUMERIC)",
            tasks,
        )

    def _samples(self, name: str, table: InDatabase) -> Iterator[Row]:
        columns = [column for column, _ in _parse_schema(table.schema).columns]
        for folder, layer, samples in self._profile.sampled:
            for sample in samples if layer == name else ():
                if row := table.row(sample):
                    common, own = {"deviceId": folder.device, "timestampNs": sample.time}, iter(row)
                    yield [common[column] if column in common else next(own) for column in columns]

    def _facts(self) -> Iterator[Table]:
        devices, main = self._profile.devices, self._profile.capture.main
        rank = main.info.integer("rank_id", -1)
        yield Table("SESSION_TIME_INFO(startTimeNs, endTimeNs)", [(main.begin, self._profile.end)])
        yield Table("NPU_INFO(id, name TEXT)", [(device.number, device.folder.chip.name) for device in devices])
        yield Table(
            "HOST_INFO(hostUid TEXT, hostName TEXT)", [(main.info.text("hostUid") or "0", main.info.text("hostname"))]
        )
        yield Table(
            "RANK_DEVICE_MAP(rankId, deviceId)",
            [(device.folder.info.integer("rank_id", rank), device.number) for device in devices],
        )
        parts = zip((f"SCHEMA_VERSION_{part}" for part in ("MAJOR", "MINOR", "MICRO")), _SCHEMA_VERSION, strict=True)
        yield Table("META_DATA(name TEXT, value TEXT)", [*parts, ("SCHEMA_VERSION", ".".join(_SCHEMA_VERSION))])
        yield from (Table(f"ENUM_{name}(id {_KEY}, name TEXT)", names.items()) for name, names in _ENUMS.items())

    def __iter__(self) -> Iterator[Table]:
        devices = self._profile.devices
        yield from self._facts()
        yield Table(
            "TASK(startNs, endNs, deviceId, connectionId, globalTaskId, globalPid, taskType*, contextId, streamId, "
            "taskId, modelId)",
            self._tasks(),
        )
        yield Table(
            f"COMPUTE_TASK_INFO(name*, globalTaskId {_KEY}, blockNum, mixBlockNum, taskType*, opType*, inputFormats*, "
            "inputDataTypes*, inputShapes*, outputFormats*, outputDataTypes*, outputShapes*, attrInfo*, opState*, "
            "hf32Eligible*, gridDim*, blockDim*)",
            self._operators(),
        )
        yield Table("TASK_PMU_INFO(globalTaskId, name, value NUMERIC)", chain.from_iterable(self._pmu()))
        yield Table(f"CANN_API(startNs, endNs, type, globalTid, connectionId {_KEY}, name*)", self._calls())
        # The vendor's database of a 950 has no frequencies, though its timeline does.
        points = (
            (device.number, *point)
            for device in devices
            for point in device.frequencies
            if device.folder.chip.family != "950"
        )
        yield Table("AICORE_FREQ(deviceId, timestampNs NUMERIC, freq, dieId NUMERIC)", points)
        spans = (
            (device.number, *span, kind)
            for device in devices
            for kind, row in enumerate(device.overlap)
            for span in row
        )
        yield Table(
            f"OVERLAP_ANALYSIS(id {_KEY}, deviceId, startNs NUMERIC, endNs NUMERIC, type)",
            ((n, *row) for n, row in enumerate(spans)),
        )
        yield Table(
            "MSTX_EVENTS(startNs, endNs, eventType, rangeId, category, message*, globalTid, endGlobalTid, domainId*, "
            "connectionId)",
            self._marks(),
        )
        yield from self._communication()
        for name, layer in LAYERS.items():
            if layer.database:
                yield Table(layer.database.schema, self._samples(name, layer.database))


def _write(database: sqlite3.Connection, table: Table, strings: dict[str, int]) -> None:
    """A table exists only if it has rows."""
    (name, columns), rows = _parse_schema(table.schema), iter(table.rows)
    if (first := next(rows, None)) is None:
        return
    rows = chain([first], rows)
    texts = [number for number, (column, _) in enumerate(columns) if column.endswith("*")]

    def with_ids(row: Row) -> Row:
        row = list(row)
        for number in texts:
            row[number] = strings[row[number]]
        return row

    database.execute(
        f"CREATE TABLE {name} ({', '.join(f'{column} {kind}' for column, kind in columns).replace('*', '')})"
    )
    database.executemany(
        f"INSERT INTO {name} VALUES ({', '.join('?' * len(columns))})", map(with_ids, rows) if texts else rows
    )
    if name in _INDEXES:
        database.execute(f"CREATE INDEX {_INDEXES[name]}")


def write_database(path: Path, profile: Any, stop: threading.Event | None = None) -> None:
    """Once `stop` is set, it soon raises InterruptedError and leaves an unfinished file for the caller to remove."""
    tables = _Tables(Profile(profile))
    try:
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("PRAGMA journal_mode = OFF")  # the file takes its place only when it is whole
            for table in tables:
                if stop and stop.is_set():
                    raise InterruptedError("the export was stopped")
                _write(database, table, tables.strings)
            _write(database, Table(f"STRING_IDS(id {_KEY}, value TEXT)", enumerate(tables.strings)), {})
    except sqlite3.OperationalError as error:
        raise OSError(str(error)) from None
