"""The PMU's counters, as the columns that each operator gets."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dumpview.model.dtypes import Array
from dumpview.prof.analysis.joins import NO_ROW
from dumpview.prof.analysis.metrics import Metric, is_in_summaries, metrics_of
from dumpview.prof.analysis.pmu_records import PmuRecords
from dumpview.prof.analysis.tasks import Tasks
from dumpview.prof.formats.device import Columns, FrequencySamples
from dumpview.prof.formats.folder import Folder


class Column(NamedTuple):
    name: str  # as in the database
    title: str | None  # as in op_summary, if it is there
    values: Array  # by task; a time is in microseconds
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


class _Counts(NamedTuple):
    """One side's, by row."""

    by_event: dict[int, Array]
    cycles: Array
    time: Array
    mhz: Array


def _quotient(above: Any, below: Any) -> Array:
    """0 where `below` is 0."""
    return above / np.where(np.equal(below, 0), np.inf, below)


def _metric_values(metric: Metric, counts: _Counts) -> Iterator[tuple[str, Array]]:
    total: Any = sum(counts.by_event[event] * weight for event, weight in metric.weights.items())
    if metric.kind in ("pipe", "ratio"):
        ratio = _quotient(total, counts.cycles)
        if metric.kind == "pipe":
            yield f"{metric.name}_time", ratio * counts.time
        yield f"{metric.name}_ratio", ratio
    elif metric.kind == "rate":
        yield metric.name, _quotient(*(counts.by_event[event] for event in metric.weights))
    elif metric.kind == "count":
        yield metric.name, total
    else:
        yield metric.name, _quotient(total * (counts.mhz * 1e6), counts.cycles) / 2**33  # from bits to GB


def _title(side: _Side, name: str, metric: Metric, family: str) -> str | None:
    if not is_in_summaries(side.prefix, metric):
        return None
    if family == "310B":
        name = re.sub("_(time|ratio)$", r"_exe_\1", name)
    if name.endswith("_time"):
        return f"{side.prefix}{name}(us)"
    return f"{side.prefix}{name}(GB/s)" if metric.kind == "bandwidth" else side.prefix + name


def _events(folder: Folder, side: _Side) -> list[int]:
    listed = folder.sample.text(f"{side.setting}_profiling_events")
    return [int(digits, 16) for digits in re.findall("0x([0-9a-fA-F]+)", listed)]


def _metrics(folder: Folder, side: _Side, events: list[int]) -> list[Metric]:
    return metrics_of(folder.chip.family, folder.sample.text(f"{side.setting}_metrics"), events)


def _side_counts(folder: Folder, side: _Side, sums: Columns, blocks: Array, mhz: Array) -> _Counts:
    if folder.chip.family == "950":
        time = sums["span"] / folder.clock.device_mhz
    else:
        waves = np.ceil(_quotient(blocks, folder.hardware.integer(side.cores)))
        time = _quotient(_quotient(sums["cycles"], mhz), blocks) * waves
    if folder.chip.family in ("950", "310B"):
        time = time.round(2)
    return _Counts(dict(zip(_events(folder, side), sums["counters"], strict=False)), sums["cycles"], time, mhz)


def _side_columns(folder: Folder, side: _Side, counts: _Counts) -> Iterator[Column]:
    yield Column(f"{side.prefix}total_time", side.time_title, counts.time)
    yield Column(f"{side.prefix}total_cycles", f"{side.prefix}total_cycles", counts.cycles)
    for metric in _metrics(folder, side, list(counts.by_event)):
        for name, values in _metric_values(metric, counts):
            title = _title(side, name, metric, folder.chip.family)
            pipe = side.prefix + metric.name if title and metric.kind == "pipe" and "ratio" in name else None
            yield Column(side.prefix + name, title, values, pipe)


def _derived(folder: Folder, tasks: Tasks, values: dict[str, Array]) -> Iterator[Column]:
    """These have no name, as the database lacks them."""
    if "aic_total_cycles" in values and folder.sample.text("ai_core_metrics").startswith("Pipe"):
        cycles_a_us = (folder.hardware.rate("aic_frequency") or 0) * folder.hardware.integer("ai_core_num")
        durations = (tasks.end - tasks.start) / 1000
        yield Column("", "cube_utilization(%)", _quotient(values["aic_total_cycles"] * 100.0, cycles_a_us * durations))
    elif values.keys() >= {"vec_ratio", "mac_ratio", "mte2_ratio"}:
        vec, mac, mte2 = (values[f"{pipe}_ratio"].round(3) for pipe in ("vec", "mac", "mte2"))
        yield Column("", "memory_bound", _quotient(mte2, np.maximum(vec, mac)))


class Pmu:
    """One device's. The columns are many, so they are worked out for a piece of the tasks when they are asked for."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._sides = [_CUBE, _VECTOR] if folder.chip.family in ("910B", "950") else [_CUBE._replace(prefix="")]
        self._records: PmuRecords | None = None

    def read(self, tasks: Tasks, frequencies: FrequencySamples, flips: Columns, wide_streams: bool) -> Array:
        """The column `pmu` of these tasks."""
        folder, self._frequencies = self._folder, frequencies
        sample_based = folder.sample.text("ai_core_profiling_mode") == "sample-based"
        if sample_based or not _metrics(folder, _CUBE, _events(folder, _CUBE)):
            return tasks.pmu  # the file stays unread, and so is listed as skipped
        records = PmuRecords(folder, has_sides=_VECTOR in self._sides)
        assigned = records.assign(tasks, wide_streams, flips)
        self._records = records if (assigned != NO_ROW).any() else None
        self._blocks = tasks.of_kinds(lambda kind: kind.operator.blocks if kind.operator else 0, np.int64)
        self._mix_blocks = tasks.of_kinds(lambda kind: kind.operator.mix_blocks if kind.operator else 0, np.int64)
        return assigned

    @property
    def layout(self) -> list[Column]:
        """The columns, with no values. There are none if no task has counters."""
        return self.columns(Tasks.none())

    def columns(self, tasks: Tasks) -> list[Column]:
        """For a piece of the device's tasks. Those whose `pmu` is NO_ROW get zeros, which mean nothing."""
        if self._records is None:
            return []
        folder, frequencies, found = self._folder, self._frequencies, self._records.sums(tasks.pmu)
        samples_before = frequencies.counters.searchsorted(found.end, "right")
        mhz = np.append(folder.hardware.rate("aic_frequency") or 0, frequencies.mhz)[samples_before]
        columns: list[Column] = []
        for side in self._sides:
            is_main = found.main_is_vector == side.is_vector
            blocks = np.where(is_main, self._blocks[tasks.kind], self._mix_blocks[tasks.kind])
            sums = found.vector if side.is_vector else found.cube
            columns += _side_columns(folder, side, _side_counts(folder, side, sums, blocks, mhz))
        return columns + list(_derived(folder, tasks, {column.name: column.values for column in columns}))
