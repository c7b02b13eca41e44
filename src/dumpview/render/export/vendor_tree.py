"""The `dump_data/` folder of the vendor's `show_kernel_debug_data`, for scripts that were built on it."""

import codecs
import json
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain, compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dumpview.analysis.select import Filtered
from dumpview.formats.tree.names import RECORDS_FILE, STAMP_HEADER, TYPES_FILE
from dumpview.formats.workspace.cores import chip_of_slots, core_name
from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.chips import A2
from dumpview.model.columns import group_rows
from dumpview.model.names import file_safe
from dumpview.model.records import CUBE, VECTOR, CoreLaunch, Head, Located, Record, Tensor, Timestamp, core_rank
from dumpview.numtext.lines import format_lines
from dumpview.output.csv_out import csv_lines
from dumpview.render.export.tree_records import RecordList, bears_on_verdict, pointing_to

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
        self._root = root
        self._slots: dict[CoreLaunch, int] = {}
        self._types: dict[str, str] = {}
        self._loops: dict[tuple[str, str], _Loops] = defaultdict(_Loops)  # by folder and index
        self._stamps: dict[str, list[_StampRow]] = defaultdict(list)  # by folder
        self._last_cycles: dict[str, int] = {}
        self._cores: dict[str, set[str | None]] = defaultdict(set)  # by folder
        self._made_folders: set[str] = set()
        self._is_ring = False
        self._list = RecordList(root / RECORDS_FILE)
        self._files_mislead = False  # whether they need the list of records beside them
        self.errors: list[Record] = []

    @property
    def has_files(self) -> bool:
        return bool(self._types or self._stamps)

    def list_records(self, records: list[Record]) -> None:
        self._list.append(records)
        errors = [record for record in records if not isinstance(record, Tensor) and bears_on_verdict(record)]
        self._files_mislead |= bool(errors)
        if not self.has_files:
            self.errors += errors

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

    def write_tensor(self, tensor: Tensor, loop: int, lines: Iterable[bytes]) -> str:
        """Returns the path of its `.bin` within the tree."""
        folder, index = self._folder(tensor), _index_name(tensor)
        if tensor.physical_core is None:
            stem = f"index_{index}/core_{folder}"
        else:
            stem = f"asc_kernel_data_{file_safe((tensor.core or '')[:3].lower())}_{folder}"
        first_type = self._types.setdefault(index, tensor.data_type)
        self._files_mislead |= first_type != tensor.data_type or loop != tensor.loop or bears_on_verdict(tensor)
        self._cores[folder].add(tensor.core)
        self._is_ring |= tensor.physical_core is not None
        name = f"{folder}/{stem}_index_{index}_loop_{loop}"
        if (parent := os.path.dirname(name)) not in self._made_folders:
            (self._root / parent).mkdir(parents=True, exist_ok=True)
            self._made_folders.add(parent)
        with open(f"{self._root}/{name}.bin", "wb") as file:
            file.write(dtypes.named(tensor.data_type).to_bytes(tensor._raw))
        with open(f"{self._root}/{name}.txt", "wb") as file:
            file.writelines(part.replace(b"\n", b",\n") for part in lines)  # a line's last value has a comma too
        return f"{name}.bin"

    def _folders_tell_cores(self) -> bool:
        if self._is_ring:
            return all(len(cores) == 1 for cores in self._cores.values())
        slots = {int(folder): cores for folder, cores in self._cores.items() if folder.isdecimal()}
        chip = chip_of_slots(set(slots))
        return all(cores == {core_name(slot, None, chip)} for slot, cores in slots.items())

    def finish(self, destination: Path) -> bool:
        """Returns whether the list of records stays. Without it, the tree is exactly the vendor's."""
        for folder, rows in self._stamps.items():
            (self._root / folder).mkdir(parents=True, exist_ok=True)
            data = codecs.BOM_UTF8 + b"".join(csv_lines(STAMP_HEADER, rows)).replace(b"\n", b"\r\n")
            (self._root / folder / f"time_stamp_core_{folder}.csv").write_bytes(data)
        if self._types:
            (self._root / TYPES_FILE).write_text(json.dumps(self._types, indent=4))
        replaces_a_list = (destination / self._root.name / RECORDS_FILE).exists()
        if self.has_files and (self._files_mislead or replaces_a_list or not self._folders_tell_cores()):
            self._list.close()
            return True
        self._list.discard()
        return False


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
    homeless: list[Record] = []  # of inputs that have no tree, or none yet
    for batch in batches:
        kept_ids = batch.kept_other_ids()
        for _, record in batch.whole.others:
            if isinstance(record, Head):
                trees[record.source].add_head(record)
            elif isinstance(record, Timestamp):
                trees[record.source].add_stamp(record, id(record) in kept_ids)
        by_source: dict[str, list[Record]] = defaultdict(list)
        for one in chain(_write_tensors(trees, batch), _errors_left_out(batch)):
            by_source[one.source].append(one)
        for source, records in by_source.items():
            if source in trees:
                trees[source].list_records([one for one in homeless if one.source == source] + records)
                homeless = [one for one in homeless if one.source != source]
            else:
                homeless += records
    # A crash may be in the log beside a dump, and must not be lost for that.
    written = [tree for tree in trees.values() if tree.has_files]
    homeless += [error for tree in trees.values() if not tree.has_files for error in tree.errors]
    if written:
        written[0].list_records(list(filter(bears_on_verdict, homeless)))
    with_list = [tree.finish(destination) for tree in trees.values()]
    return any(with_list)


def _write_tensors(trees: _Trees, batch: Filtered) -> list[Record]:
    """Returns all records that the filters keep, each tensor with the name of its file in place of its values."""
    kept = batch.kept
    every_loop = _loop_numbers(trees, batch.whole.tensors)
    texts = format_lines(kept.tensors, np.full(len(kept.tensors), _VALUES_TO_A_LINE), bool_as_number=False)
    tensors: list[Record] = []
    for row, loop in enumerate(compress(every_loop, batch.selection.passing(batch.whole.tensors).tolist())):
        tensor = kept.tensors.record(row)
        tensors.append(pointing_to(tensor, trees[tensor.source].write_tensor(tensor, loop, next(texts))))
    messages: list[Record] = [kept.messages.record(row) for row in range(len(kept.messages))]
    return kept.interleave(tensors, messages, [record for _, record in kept.others])


def _errors_left_out(batch: Filtered) -> list[Record]:
    """A run has failed no less for `--type tensor`."""
    whole, kept = batch.whole, batch.kept
    kept_ids = batch.kept_other_ids()
    telling = np.array([bears_on_verdict(shared) for shared in whole.messages.shared_fields], bool)
    rows = np.flatnonzero(telling[whole.messages.shared_index] & ~np.isin(whole.messages.order, kept.messages.order))
    records: list[Record] = [whole.messages.record(row) for row in rows.tolist()]
    records += [record for _, record in whole.others if id(record) not in kept_ids and bears_on_verdict(record)]
    return list(filter(batch.selection.is_affected_by, records))


def _loop_numbers(trees: _Trees, rows: TensorRows) -> list[int]:
    firsts, groups = group_rows(rows.shared_index, rows.desc)
    examples = [rows.record(row) for row in firsts.tolist()]
    loops = [trees[tensor.source].loops_of(tensor) for tensor in examples]
    core_launches = [tensor._core_launch for tensor in examples]
    pairs = zip(groups.tolist(), rows.loop.tolist(), strict=True)
    return [loops[group].number(core_launches[group], own_loop) for group, own_loop in pairs]
