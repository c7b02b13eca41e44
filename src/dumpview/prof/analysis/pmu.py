"""The PMU's counters, as the columns that each operator gets."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dumpview.model.columns import Ints, ints
from dumpview.model.dtypes import Array
from dumpview.prof.analysis.batches import batches
from dumpview.prof.analysis.metrics import LACKING, Metric, metrics_of
from dumpview.prof.analysis.tasks import Key, Task, keys_of
from dumpview.prof.formats import device
from dumpview.prof.formats.device import BLOCK, MAIN, OTHER_SIDE, Columns, FrequencySamples
from dumpview.prof.formats.folder import Folder


class Column(NamedTuple):
    name: str  # as in the database
    title: str | None  # as in op_summary, if it is there
    values: Array  # by a task's `pmu`; a time is in microseconds
    pipe: str | None = None  # for the share of the cycles that a pipe was busy


class _Side(NamedTuple):
    """The cube cores or the vector cores."""

    prefix: str
    setting: str
    cores: str
    time_title: str
    is_vector: bool


_CUBE = _Side(prefix="aic_", setting="ai_core", cores="ai_core_num", time_title="aicore_time(us)", is_vector=False)
_VECTOR = _Side(prefix="aiv_", setting="aiv", cores="aiv_num", time_title="aiv_time(us)", is_vector=True)
_NO_ROW = -1


class _Assignment(NamedTuple):
    """Each execution that has counters gets a row."""

    row_of_record: Ints
    main_records: Ints  # by row, as are the next two
    cube_blocks: Ints
    vector_blocks: Ints


class _Counts(NamedTuple):
    """One side's, by row."""

    by_event: dict[int, Array]
    cycles: Array
    time: Array
    mhz: Array


def _quotient(above: Any, below: Any) -> Array:
    above, below = np.broadcast_arrays(above, below)
    return np.divide(above, below, out=np.zeros(above.shape), where=below != 0)


def _pop_further_records(waiting: dict[Any, deque[int]], key: Key, blocks: int) -> list[int]:
    """Those that follow an execution's main record: one for its other side, or one for each block."""
    records = []
    for role, count in ((OTHER_SIDE, 1), (BLOCK, blocks)):
        if queue := waiting.get((key, role)):
            records += [queue.popleft() for _ in range(min(count, len(queue)))]
    return records


def _assign(folder: Folder, records: Columns, tasks: list[Task]) -> _Assignment:
    """Hand a key's records to its executions in order, and tell each task its row."""
    waiting: dict[Any, deque[int]] = defaultdict(deque)
    for number, key in enumerate(zip(keys_of(records), records["role"].tolist(), strict=True)):
        waiting[key].append(number)
    rows, vector, overflowed = (
        [_NO_ROW] * len(records["role"]),
        records["vector"].tolist(),
        records["overflowed"].tolist(),
    )
    mains, main_blocks, other_blocks = list[int](), list[int](), list[int]()
    every_block = folder.sample.text("taskBlock") == "on"
    for task in tasks:
        if not task.operator or not (queue := waiting.get((task.key, MAIN))):
            continue
        main, operator = queue.popleft(), task.operator
        if not overflowed[main]:  # that one still takes its turn, or later executions would get the wrong counts
            task.pmu = rows[main] = len(mains)
            mains.append(main)
            main_blocks.append(operator.blocks)
            other_blocks.append(operator.mix_blocks)
        block_records = operator.mix_blocks
        if operator.mix_blocks and every_block:
            block_records += operator.blocks
        for record in _pop_further_records(waiting, task.key, block_records):
            if vector[record] != vector[main] and not overflowed[record]:
                rows[record] = rows[main]
    main_is_vector = records["vector"][ints(mains)]
    return _Assignment(
        row_of_record=ints(rows),
        main_records=ints(mains),
        cube_blocks=np.where(main_is_vector, other_blocks, main_blocks),
        vector_blocks=np.where(main_is_vector, main_blocks, other_blocks),
    )


def _metric_values(metric: Metric, counts: _Counts) -> Iterator[tuple[str, Array]]:
    total: Any = sum(counts.by_event[event] * weight for event, weight in metric.weights.items())
    if metric.kind == "pipe":
        yield f"{metric.name}_time", _quotient(total, counts.cycles) * counts.time
    if metric.kind in ("pipe", "ratio"):
        yield f"{metric.name}_ratio", _quotient(total, counts.cycles)
    elif metric.kind == "rate":
        yield metric.name, _quotient(*(counts.by_event[event] for event in metric.weights))
    elif metric.kind == "count":
        yield metric.name, total
    else:
        yield metric.name, _quotient(total * (counts.mhz * 1e6), counts.cycles) / 2**33  # from bits to GB


def _title(side: _Side, name: str, kind: str, family: str) -> str | None:
    if name.startswith(LACKING[side.prefix]):
        return None
    if family == "310B":
        name = re.sub("_(time|ratio)$", r"_exe_\1", name)
    if name.endswith("_time"):
        return f"{side.prefix}{name}(us)"
    return f"{side.prefix}{name}(GB/s)" if kind == "bandwidth" else side.prefix + name


def _events(folder: Folder, side: _Side) -> list[int]:
    listed = folder.sample.text(f"{side.setting}_profiling_events")
    return [int(digits, 16) for digits in re.findall("0x([0-9a-fA-F]+)", listed)]


def _metrics(folder: Folder, side: _Side, events: list[int]) -> list[Metric]:
    return metrics_of(folder.chip.family, folder.sample.text(f"{side.setting}_metrics"), events)


def _side_counts(folder: Folder, side: _Side, records: Columns, assignment: _Assignment, mhz: Array) -> _Counts:
    rows = assignment.row_of_record
    of_side = np.flatnonzero((rows != _NO_ROW) & (records["vector"] == side.is_vector))

    def summed(values: Array) -> Array:
        total = np.zeros((len(assignment.main_records), *values.shape[1:]), np.int64)
        np.add.at(total, rows[of_side], values[of_side])
        return total

    cycles = summed(records["cycles"])
    if folder.chip.family == "950":
        time = summed(records["end"] - records["start"]) / folder.clock.device_mhz
    else:
        blocks = assignment.vector_blocks if side.is_vector else assignment.cube_blocks
        waves = np.ceil(_quotient(blocks, folder.hardware.integer(side.cores)))
        time = _quotient(_quotient(cycles, mhz), blocks) * waves
    if folder.chip.family in ("950", "310B"):
        time = time.round(2)
    by_event = dict(zip(_events(folder, side), summed(records["counters"]).T, strict=False))
    return _Counts(by_event, cycles, time, mhz)


def _side_columns(folder: Folder, side: _Side, counts: _Counts) -> Iterator[Column]:
    yield Column(f"{side.prefix}total_time", side.time_title, counts.time)
    yield Column(f"{side.prefix}total_cycles", f"{side.prefix}total_cycles", counts.cycles)
    for metric in _metrics(folder, side, list(counts.by_event)):
        for name, values in _metric_values(metric, counts):
            title = _title(side, name, metric.kind, folder.chip.family)
            pipe = side.prefix + metric.name if title and metric.kind == "pipe" and "ratio" in name else None
            yield Column(side.prefix + name, title, values, pipe)


def pmu_columns(folder: Folder, tasks: list[Task], wide_streams: bool, frequencies: FrequencySamples) -> list[Column]:
    """Also tells each task its row."""
    sides = [_CUBE, _VECTOR] if folder.chip.family in ("910B", "950") else [_CUBE._replace(prefix="")]
    sample_based = folder.sample.text("ai_core_profiling_mode") == "sample-based"
    if sample_based or not _metrics(folder, _CUBE, _events(folder, _CUBE)):
        return []  # the file stays unread, and so is listed as skipped
    records = device.pmu_records(folder, wide_streams)
    records["vector"] &= _VECTOR in sides
    records["batch"] = batches(folder, {**records, "stamp": records["end"]}, device.flips(folder))
    assignment = _assign(folder, records, tasks)
    if not len(assignment.main_records):
        return []
    samples_before = frequencies.counters.searchsorted(records["end"][assignment.main_records], "right")
    mhz = np.append(folder.hardware.rate("aic_frequency") or 0, frequencies.mhz)[samples_before]
    columns: list[Column] = []
    for side in sides:
        columns += _side_columns(folder, side, _side_counts(folder, side, records, assignment, mhz))
    return columns + list(_derived(folder, tasks, {column.name: column.values for column in columns}))


def _derived(folder: Folder, tasks: list[Task], values: dict[str, Array]) -> Iterator[Column]:
    """These have no name, as the database lacks them."""
    if "aic_total_cycles" in values:
        cycles_a_us = (folder.hardware.rate("aic_frequency") or 0) * folder.hardware.integer("ai_core_num")
        durations = np.array([task.end - task.start for task in tasks if task.pmu is not None]) / 1000
        yield Column("", "cube_utilization(%)", _quotient(values["aic_total_cycles"] * 100.0, cycles_a_us * durations))
    elif values.keys() >= {"vec_ratio", "mac_ratio", "mte2_ratio"}:
        vec, mac, mte2 = (values[f"{pipe}_ratio"].round(3) for pipe in ("vec", "mac", "mte2"))
        yield Column("", "memory_bound", _quotient(mte2, np.maximum(vec, mac)))
