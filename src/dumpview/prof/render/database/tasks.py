"""What ran on the devices. `task_ids` holds each task's globalTaskId, which the executions of one task share."""

from collections.abc import Iterator

import numpy as np

from dumpview.model.dtypes import Array
from dumpview.prof.analysis.joins import pieces
from dumpview.prof.analysis.nodes import Operator
from dumpview.prof.analysis.overlap import overlap
from dumpview.prof.analysis.profile import Device, Profile
from dumpview.prof.analysis.tasks import Tasks
from dumpview.prof.formats.codes import NA, NO_ID
from dumpview.prof.render.database.writer import KEY, Table, Writer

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


def write_tasks(writer: Writer, device: Device, task_ids: Array, pid: int) -> None:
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


def write_device_marks(writer: Writer, profile: Profile, first_id: int) -> None:
    writer.add_rows(_TASKS, _mark_rows(profile, first_id))


def _kind_row(writer: Writer, code: int, op: Operator | None) -> tuple[int, ...]:
    assert op
    inputs = (op.inputs.formats, op.inputs.data_types, op.inputs.shapes)
    outputs = (op.outputs.formats, op.outputs.data_types, op.outputs.shapes)
    texts = (op.engine, op.type, *inputs, *outputs, op.attributes, op.state, op.hf32, NA, NA)
    return code, writer.text_id(op.name), op.blocks, op.mix_blocks, *map(writer.text_id, texts)


def write_operators(writer: Writer, tasks: Tasks, task_ids: Array, first_id: int) -> None:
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


def write_overlap(writer: Writer, device: Device, first_id: int) -> int:
    """Returns the number of spans."""
    next_id = first_id
    for type_, spans in enumerate(overlap(device.tasks, device.collectives)):
        for piece in pieces(len(spans.start)):
            ids = next_id + np.arange(piece.start, piece.stop)
            start, end = spans.start[piece], spans.end[piece]
            writer.add_columns(_OVERLAP, id=ids, deviceId=device.number, startNs=start, endNs=end, type=type_)
        next_id += len(spans.start)
    return next_id - first_id
