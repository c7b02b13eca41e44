"""The PMU's records, and the columns that each operator gets from them."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dumpview.model.columns import Ints, gathered
from dumpview.model.dtypes import Array
from dumpview.model.joins import NO_ROW, SortedKeys, rows_where, sums_before, taken
from dumpview.prof.analysis import keys
from dumpview.prof.analysis.metrics import Metric, is_in_summaries, metrics_of
from dumpview.prof.analysis.spill import Spill
from dumpview.prof.analysis.tasks import TaskKind, Tasks
from dumpview.prof.formats import device
from dumpview.prof.formats.device import BLOCK, MAIN, OTHER_SIDE, Columns, FrequencySamples
from dumpview.prof.formats.folder import Folder

_SUMMED = ("cycles", "span", "counters")


class Sums(NamedTuple):
    """By execution. Each side has the columns `_SUMMED`, and `counters` has one for each event."""

    cube: Columns
    vector: Columns
    main_is_vector: Array
    end: Ints  # of the main record, on the device's counter


class PmuRecords:
    """An execution has a main record. A mixed kernel has further ones: for its other side, or for each block."""

    def __init__(self, folder: Folder, *, has_sides: bool) -> None:
        self._folder, self._has_sides = folder, has_sides
        self._spill: Spill | None = None

    def _pieces(self, wide_streams: bool) -> Iterator[Columns]:
        for records in device.pmu_records(self._folder, wide_streams):
            if self._spill is None:
                counters = ("counters", "i8", records["counters"].shape[1:])
                self._spill = Spill(np.dtype([("cycles", "i8"), ("span", "i8"), ("end", "i8"), counters]))
            figures = np.empty(len(records["end"]), self._spill.dtype)
            figures["span"] = records["end"] - records["start"]
            for name in ("cycles", "end", "counters"):
                figures[name] = records[name]
            self._spill.append(figures)
            yield {
                "key": keys.keys_of(self._folder, records),
                "end": records["end"],
                "role": records["role"].astype(np.int8),
                "vector": records["vector"] & self._has_sides,
                "overflowed": records["overflowed"],
            }

    def assign(self, tasks: Tasks, wide_streams: bool, flips: Columns) -> Array:
        """Hand a key's records to its executions in order. Returns each task's main record."""
        folder, records = self._folder, gathered(self._pieces(wide_streams))
        if overflowed := np.count_nonzero(records["overflowed"]):
            text = f"PMU records left out because their counters overflowed: {overflowed:,}"
            folder.report("warning", folder.path, text)
        keys.add_batches(folder, records["key"], records.pop("end"), flips)
        rows = rows_where(tasks.where(lambda kind: kind.operator is not None))
        places = sums_before(tasks.key[rows])
        mains = rows_where(records["role"] == MAIN)
        found = SortedKeys(records["key"], among=mains).nth(tasks.key[rows], places)
        rows, found = rows[found != NO_ROW], found[found != NO_ROW]
        self._vector = records["vector"]
        self._assign_further(records, tasks, rows, found)
        assigned = np.full(len(tasks), NO_ROW, np.int32)
        # One that overflowed has still taken its place, or later executions would get the wrong counts.
        assigned[rows] = np.where(records["overflowed"][found], NO_ROW, found)
        return assigned

    def _block_records(self, kind: TaskKind) -> int:
        if not kind.operator or not kind.operator.mix_blocks:
            return 0
        every_block = self._folder.sample.text("taskBlock") == "on"
        return kind.operator.mix_blocks + (kind.operator.blocks if every_block else 0)

    def _assign_further(self, records: Columns, tasks: Tasks, rows: Array, mains: Array) -> None:
        """The tasks at `rows` have these main records."""
        further, owners = [np.zeros(0, np.int32)], [np.zeros(0, np.int32)]
        for role, count_of in ((OTHER_SIDE, lambda kind: 1), (BLOCK, self._block_records)):
            if not len(own := rows_where(records["role"] == role)):
                continue
            counts = tasks.of_kinds(count_of, np.int64)[tasks.kind[rows]]
            takers = np.flatnonzero(counts)
            task_keys, counts = tasks.key[rows[takers]], counts[takers]
            before, places = sums_before(task_keys, counts), sums_before(records["key"][own])
            taker = SortedKeys(task_keys, before).latest(records["key"][own], places)
            is_taken = places < taken(before + counts, taker, 0)
            own, main = own[is_taken], mains[takers[taker[is_taken]]]
            counts_in = (self._vector[own] != self._vector[main]) & ~records["overflowed"][own]
            further.append(own[counts_in])
            owners.append(main[counts_in])
        self._further, self._owners = np.concatenate(further), SortedKeys(np.concatenate(owners))

    def sums(self, mains: Array) -> Sums:
        assert self._spill is not None
        is_present = mains != NO_ROW
        main = self._spill.take(np.where(is_present, mains, mains.max(initial=0)))
        is_vector = self._vector[mains]
        places, rows = self._owners.every(mains)
        further = self._spill.take(self._further[rows])
        figures = {name: np.ascontiguousarray(main[name].T) for name in _SUMMED}
        sides = []
        for side_is_vector in (False, True):
            own = is_present & (is_vector == side_is_vector)
            sums = {name: figures[name] * own for name in _SUMMED}
            of_side = is_vector[places] != side_is_vector
            for name in _SUMMED:
                np.add.at(sums[name].T, places[of_side], further[name][of_side])
            sides.append(sums)
        return Sums(cube=sides[0], vector=sides[1], main_is_vector=is_vector, end=main["end"])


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
