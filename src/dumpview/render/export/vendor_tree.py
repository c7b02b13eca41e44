"""The `dump_data/` folder of the vendor's `show_kernel_debug_data`, for scripts that were built on it."""

import codecs
import json
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dumpview.analysis.select import Filtered
from dumpview.formats.tree.names import RECORDS_FILE, STAMP_HEADER, TYPES_FILE
from dumpview.formats.workspace.cores import chip_of_slots, core_name
from dumpview.model.batch import TensorRows
from dumpview.model.chips import A2
from dumpview.model.columns import group_rows
from dumpview.model.names import file_safe
from dumpview.model.records import CUBE, VECTOR, CoreLaunch, Head, Located, Tensor, Timestamp, core_rank
from dumpview.numtext.lines import format_lines
from dumpview.output.csv_out import csv_lines
from dumpview.render.export.arrays import raw_values, write_file
from dumpview.render.export.tree_records import RecordLists, bears_on_verdict

_VALUES_TO_A_LINE = 8


class _StampRow(NamedTuple):
    name: str | int
    cycle: int
    since_previous: int
    pc: int | None


@dataclass(slots=True)
class _Loops:
    """The loop numbers of one desc in one folder. Launches, and the blocks of one physical core, share them."""

    next_free: int = 0
    firsts: dict[CoreLaunch, int] = field(default_factory=dict)

    def number(self, core_launch: CoreLaunch, own_loop: int) -> int:
        loop = max(self.firsts.setdefault(core_launch, self.next_free) + own_loop, self.next_free)
        self.next_free = loop + 1
        return loop


def _index_name(tensor: Tensor) -> str:
    return file_safe(str(tensor.label if tensor.desc is None else tensor.desc))


class _Tree:
    """One input's. It is shown every record, so that its folders and numbers are the same under any filter."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._slots: dict[CoreLaunch, int] = {}
        self._types: dict[str, str] = {}
        self._loops: dict[tuple[str, str], _Loops] = defaultdict(_Loops)  # by folder and index
        self._stamps: dict[str, list[_StampRow]] = defaultdict(list)  # by folder
        self._last_cycles: dict[str, int] = {}
        self._cores: dict[str, set[str | None]] = defaultdict(set)  # by folder
        self._is_ring = False
        self.files_mislead = False  # whether they need the list of records beside them

    @property
    def has_files(self) -> bool:
        return bool(self._types or self._stamps)

    def _folder(self, record: Located) -> str:
        if record.physical_core is not None:
            return str(record.physical_core)
        kind, number = core_rank(record.core)
        if kind not in (CUBE, VECTOR):
            return file_safe(record.core or "no_core", most_bytes=50)  # a file's name has the label too
        usual_slot = number + A2.first_cube_slot if kind == CUBE else number
        return str(self._slots.get(record._core_launch, usual_slot))

    def add_head(self, head: Head) -> None:
        if head.slot is not None:
            self._slots[head._core_launch] = head.slot

    def add_stamp(self, stamp: Timestamp, kept: bool) -> None:
        folder = self._folder(stamp)
        if kept:
            since_previous = stamp.cycle - self._last_cycles.get(folder, 0)
            self._stamps[folder].append(_StampRow(stamp.name or stamp.desc, stamp.cycle, since_previous, stamp.pc))
        self._last_cycles[folder] = stamp.cycle

    def loops_of(self, tensor: Tensor) -> _Loops:
        return self._loops[self._folder(tensor), _index_name(tensor)]

    def make_place_for(self, tensor: Tensor) -> str:
        """Return the path within the tree that this desc's files have, up to the loop number."""
        folder, index = self._folder(tensor), _index_name(tensor)
        if tensor.physical_core is None:
            stem = f"{folder}/index_{index}/core_{folder}"
        else:
            stem = f"{folder}/asc_kernel_data_{file_safe((tensor.core or '')[:3].lower())}_{folder}"
        first_type = self._types.setdefault(index, tensor.data_type)
        self.files_mislead |= first_type != tensor.data_type or bears_on_verdict(tensor)
        self._cores[folder].add(tensor.core)
        self._is_ring |= tensor.physical_core is not None
        os.makedirs(f"{self.root}/{os.path.dirname(stem)}", exist_ok=True)
        return f"{stem}_index_{index}_loop_"

    def _folders_tell_cores(self) -> bool:
        if self._is_ring:
            return all(len(cores) == 1 for cores in self._cores.values())
        slots = {int(folder): cores for folder, cores in self._cores.items() if folder.isdecimal()}
        chip = chip_of_slots(set(slots))
        return all(cores == {core_name(slot, None, chip)} for slot, cores in slots.items())

    def finish(self) -> None:
        for folder, rows in self._stamps.items():
            (self.root / folder).mkdir(parents=True, exist_ok=True)
            data = codecs.BOM_UTF8 + b"".join(csv_lines(STAMP_HEADER, rows)).replace(b"\n", b"\r\n")
            (self.root / folder / f"time_stamp_core_{folder}.csv").write_bytes(data)
        if self._types:
            (self.root / TYPES_FILE).write_text(json.dumps(self._types, indent=4))
        self.files_mislead |= not self._folders_tell_cores()


class _Trees(dict[str, _Tree]):
    """By source. The first goes to `dump_data`, further ones to `dump_data_2` and so on."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __missing__(self, source: str) -> _Tree:
        self[source] = _Tree(self._folder / (f"dump_data_{len(self) + 1}" if self else "dump_data"))
        return self[source]


def write_tree(folder: Path, batches: Iterable[Filtered], destination: Path) -> bool:
    """The files are moved to `destination` afterwards. Returns whether a list of records goes with them."""
    trees = _Trees(folder)
    with tempfile.TemporaryFile(dir=folder) as scratch:
        lists = RecordLists(scratch)
        for batch in batches:
            kept_ids = batch.kept_other_ids()
            for _, record in batch.whole.others:
                if isinstance(record, Head):
                    trees[record.source].add_head(record)
                elif isinstance(record, Timestamp):
                    trees[record.source].add_stamp(record, id(record) in kept_ids)
            lists.add(batch, _write_tensors(trees, batch))
        return _finish({source: tree for source, tree in trees.items() if tree.has_files}, lists, destination)


def _finish(trees: dict[str, _Tree], lists: RecordLists, destination: Path) -> bool:
    """Return whether any tree has a list of records. One that has none is exactly the vendor's."""
    # A crash may be in the log beside a dump, and must not be lost for that. The first tree lists it.
    homeless = [error for source, errors in lists.errors.items() if source not in trees for error in errors]
    any_list = False
    for source, tree in trees.items():
        tree.finish()
        replaces_a_list = (destination / tree.root.name / RECORDS_FILE).exists()
        if tree.files_mislead or source in lists.errors or homeless or replaces_a_list:
            lists.write(tree.root / RECORDS_FILE, source, homeless)
            any_list, homeless = True, []
    return any_list


def _write_tensors(trees: _Trees, batch: Filtered) -> list[str]:
    """Return the path of each kept tensor within its tree, without the suffix."""
    rows = batch.kept.tensors
    loops = compress(_loop_numbers(trees, batch.whole.tensors), batch.selection.passing(batch.whole.tensors).tolist())
    texts = format_lines(rows, np.full(len(rows), _VALUES_TO_A_LINE), bool_as_number=False)
    firsts, groups = group_rows(rows.shared_index, rows.desc)
    places = [trees[tensor.source].make_place_for(tensor) for tensor in map(rows.record, firsts.tolist())]
    stems = []
    columns = (groups.tolist(), loops, rows.loop.tolist(), raw_values(rows), texts)
    for group, loop, own_loop, (shared, data_type, raw), text in zip(*columns, strict=True):
        tree, stem = trees[shared.source], f"{places[group]}{loop}"
        tree.files_mislead |= loop != own_loop
        path = f"{tree.root!s}/{stem}"
        write_file(f"{path}.bin", [data_type.to_bytes(raw)])
        write_file(f"{path}.txt", (part.replace(b"\n", b",\n") for part in text))  # a line's last value has a comma too
        stems.append(stem)
    return stems


def _loop_numbers(trees: _Trees, rows: TensorRows) -> list[int]:
    firsts, groups = group_rows(rows.shared_index, rows.desc)
    examples = [rows.record(row) for row in firsts.tolist()]
    loops = [trees[tensor.source].loops_of(tensor) for tensor in examples]
    core_launches = [tensor._core_launch for tensor in examples]
    pairs = zip(groups.tolist(), rows.loop.tolist(), strict=True)
    return [loops[group].number(core_launches[group], own_loop) for group, own_loop in pairs]
