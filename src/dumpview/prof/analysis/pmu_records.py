"""Which of the PMU's records belong to which execution, and what they add up to on each side."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dumpview.model.columns import Ints
from dumpview.model.dtypes import Array
from dumpview.prof.analysis import keys
from dumpview.prof.analysis.joins import NO_ROW, SortedKeys, gathered, rows_where, sums_before, taken
from dumpview.prof.analysis.spill import Spill
from dumpview.prof.analysis.tasks import TaskKind, Tasks
from dumpview.prof.formats import device
from dumpview.prof.formats.device import BLOCK, MAIN, OTHER_SIDE, Columns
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
        turns = sums_before(tasks.key[rows])
        mains = rows_where(records["role"] == MAIN)
        found = taken(mains, SortedKeys(records["key"][mains]).nth(tasks.key[rows], turns), NO_ROW)
        rows, found = rows[found != NO_ROW], found[found != NO_ROW]
        self._vector = records["vector"]
        self._assign_further(records, tasks, rows, found)
        assigned = np.full(len(tasks), NO_ROW, np.int32)
        # One that overflowed has still taken its turn, or later executions would get the wrong counts.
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
            before, turns = sums_before(task_keys, counts), sums_before(records["key"][own])
            taker = SortedKeys(task_keys, before).latest(records["key"][own], turns)
            is_taken = turns < taken(before + counts, taker, 0)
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
