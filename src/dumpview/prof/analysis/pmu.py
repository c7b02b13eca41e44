"""The PMU's counters, as the columns that each operator gets."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dumpview.model.columns import Ints
from dumpview.model.dtypes import Array
from dumpview.prof.analysis.batches import batches
from dumpview.prof.analysis.metrics import LACKING, Metric, metrics_of
from dumpview.prof.analysis.tasks import Key, Task, keys_of
from dumpview.prof.formats import device
from dumpview.prof.formats.device import BLOCK, MAIN, OTHER_SIDE, Columns
from dumpview.prof.formats.folder import Folder


class Column(NamedTuple):
    name: str  # as in the database
    title: str | None  # as in op_summary, if it is there
    values: Array  # by a task's `pmu`; a time is in microseconds
    pipe: str | None = None  # for the share of the cycles that a pipe was busy


class _Side(NamedTuple):
    prefix: str
    setting: str
    cores: str


_CUBE, _VECTOR = _Side("aic_", "ai_core", "ai_core_num"), _Side("aiv_", "aiv", "aiv_num")


def _quotient(above: Any, below: Any) -> Array:
    above, below = np.broadcast_arrays(above, below)
    return np.divide(above, below, out=np.zeros(above.shape), where=below != 0)


def _assign(folder: Folder, records: Columns, tasks: list[Task]) -> tuple[Ints, Ints, Ints]:
    """Hand a key's records to its executions in order. Gives each record's row, each row's record and blocks."""
    waiting: dict[tuple[Key, int], deque[int]] = defaultdict(deque)
    for number, key in enumerate(zip(keys_of(records), records["role"].tolist(), strict=True)):
        waiting[key].append(number)
    owner, vector = np.full(len(records["role"]), -1), records["vector"].tolist()
    mains, blocks = list[int](), []
    every_block = folder.sample.text("taskBlock") == "on"
    for task in tasks:
        if not task.operator or not (queue := waiting.get((task.key, MAIN))):
            continue
        main, operator = queue.popleft(), task.operator
        if not records["overflowed"][main]:  # that one still takes its turn, or later runs would get the wrong counts
            task.pmu = owner[main] = len(mains)
            mains.append(main)
            blocks.append((operator.blocks, operator.mix_blocks)[:: -1 if vector[main] else 1])
        counts = {
            OTHER_SIDE: 1,
            BLOCK: operator.mix_blocks + operator.blocks * every_block if operator.mix_blocks else 0,
        }
        for role, count in counts.items():
            queue = waiting.get((task.key, role))
            for record in (queue.popleft() for _ in range(min(count, len(queue)))) if queue else ():
                owner[record] = (
                    owner[main] if vector[record] != vector[main] and not records["overflowed"][record] else -1
                )
    return owner, np.array(mains, np.int64), np.array(blocks, np.int64).reshape(-1, 2)


def _columns(
    metric: Metric, counts: dict[int, Array], cycles: Array, time: Array, mhz: Array
) -> Iterator[tuple[str, Array]]:
    total: Any = sum(counts[event] * weight for event, weight in metric.weights.items())
    if metric.kind == "pipe":
        yield f"{metric.name}_time", _quotient(total, cycles) * time
    if metric.kind in ("pipe", "ratio"):
        yield f"{metric.name}_ratio", _quotient(total, cycles)
    elif metric.kind == "rate":
        yield metric.name, _quotient(*(counts[event] for event in metric.weights))
    else:
        yield metric.name, total if metric.kind == "count" else _quotient(total * (mhz * 1e6), cycles) / 2**33


def _title(side: _Side, name: str, kind: str, family: str) -> str | None:
    if name.startswith(LACKING[side.prefix]):
        return None
    if family == "310B":
        name = re.sub("_(time|ratio)$", r"_exe_\1", name)
    return side.prefix + name + ("(us)" if name.endswith("_time") else "(GB/s)" if kind == "bandwidth" else "")


def pmu_columns(folder: Folder, tasks: list[Task], wide: bool, frequencies: tuple[Ints, ...]) -> list[Column]:
    """Also tells each task its row."""
    family, sample = folder.chip.family, folder.sample
    sides = [_CUBE, _VECTOR] if family in ("910B", "950") else [_CUBE._replace(prefix="")]
    events = [
        [int(n, 16) for n in re.findall("0x([0-9a-fA-F]+)", sample.text(f"{s.setting}_profiling_events"))]
        for s in sides
    ]
    groups = [sample.text(f"{side.setting}_metrics") for side in sides]
    if sample.text("ai_core_profiling_mode") == "sample-based" or not metrics_of(family, groups[0], events[0]):
        return []  # the file stays unread, and so is listed as skipped
    records = device.pmu_records(folder, wide)
    records["vector"] &= len(sides) > 1
    records["batch"] = batches(folder, {**records, "stamp": records["end"]}, device.flips(folder))
    owner, mains, blocks = _assign(folder, records, tasks)
    nominal = folder.hardware.rate("aic_frequency") or 0
    mhz = np.append(nominal, frequencies[1])[frequencies[0].searchsorted(records["end"][mains], "right")]
    columns = []
    for number, side in enumerate(sides if len(mains) else []):
        own = np.flatnonzero((owner >= 0) & (records["vector"] == number))

        def summed(values: Array, own: Ints = own) -> Array:
            total = np.zeros((len(mains), *values.shape[1:]), np.int64)
            np.add.at(total, owner[own], values[own])
            return total

        cycles, counts = (
            summed(records["cycles"]),
            dict(zip(events[number], summed(records["counters"]).T, strict=False)),
        )
        if family == "950":
            time = (summed(records["end"] - records["start"]) / folder.clock.device_mhz).round(2)
        else:
            waves = np.ceil(_quotient(blocks[:, number], folder.hardware.integer(side.cores)))
            time = _quotient(_quotient(cycles, mhz), blocks[:, number]) * waves
        time = time.round(2) if family == "310B" else time
        columns.append(Column(f"{side.prefix}total_time", "aiv_time(us)" if number else "aicore_time(us)", time))
        columns.append(Column(f"{side.prefix}total_cycles", f"{side.prefix}total_cycles", cycles))
        for metric in metrics_of(family, groups[number], list(counts)):
            for name, values in _columns(metric, counts, cycles, time, mhz):
                title = _title(side, name, metric.kind, family)
                pipe = side.prefix + metric.name if title and metric.kind == "pipe" and "ratio" in name else None
                columns.append(Column(side.prefix + name, title, values, pipe))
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
