"""The `dump_data/` folder of the vendor's `show_kernel_debug_data`, for scripts that were built on it."""

import codecs
import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from dumpview.analysis.select import Filtered
from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.chips import A2
from dumpview.model.columns import group_rows
from dumpview.model.names import file_safe
from dumpview.model.records import CUBE, VECTOR, CoreLaunch, Head, Located, Tensor, Timestamp, core_rank
from dumpview.output.csv_out import csv_lines

_STAMP_HEADER = ("打点标识", "Cycle", "Cycle间隔", "PC指针")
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

    def _folder(self, record: Located) -> str:
        if record.physical_core is not None:
            return str(record.physical_core)
        kind, number = core_rank(record.core)
        if kind not in (CUBE, VECTOR):
            return file_safe(record.core or "no_core")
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

    def write_tensor(self, tensor: Tensor, loop: int) -> None:
        folder, index = self._folder(tensor), _index_name(tensor)
        if tensor.physical_core is None:
            stem = f"index_{index}/core_{folder}"
        else:
            stem = f"asc_kernel_data_{file_safe((tensor.core or '')[:3].lower())}_{folder}"
        self._types.setdefault(index, tensor.data_type)
        path = self._root / folder / f"{stem}_index_{index}_loop_{loop}"
        path.parent.mkdir(parents=True, exist_ok=True)
        data_type = dtypes.named(tensor.data_type)
        Path(f"{path}.bin").write_bytes(data_type.to_bytes(tensor._raw))
        words = [f"{value!r}," for value in data_type.numbers(tensor._raw).tolist()]
        lines = ("".join(words[at : at + _VALUES_TO_A_LINE]) for at in range(0, len(words), _VALUES_TO_A_LINE))
        Path(f"{path}.txt").write_bytes("".join(f"{line}\n" for line in lines).encode())

    def finish(self) -> None:
        for folder, rows in self._stamps.items():
            (self._root / folder).mkdir(parents=True, exist_ok=True)
            data = codecs.BOM_UTF8 + b"".join(csv_lines(_STAMP_HEADER, rows)).replace(b"\n", b"\r\n")
            (self._root / folder / f"time_stamp_core_{folder}.csv").write_bytes(data)
        if self._types:
            (self._root / "index_dtype.json").write_text(json.dumps(self._types, indent=4))


class _Trees(dict[str, _Tree]):
    """By source. The first goes to `dump_data`, further ones to `dump_data_2` and so on."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __missing__(self, source: str) -> _Tree:
        self[source] = _Tree(self._folder / (f"dump_data_{len(self) + 1}" if self else "dump_data"))
        return self[source]


def write_tree(folder: Path, batches: Iterable[Filtered]) -> None:
    trees = _Trees(folder)
    for batch in batches:
        kept_ids = batch.kept_other_ids()
        for _, record in batch.whole.others:
            if isinstance(record, Head):
                trees[record.source].add_head(record)
            elif isinstance(record, Timestamp):
                trees[record.source].add_stamp(record, id(record) in kept_ids)
        every_loop = _loop_numbers(trees, batch.whole.tensors)
        for row, loop in enumerate(compress(every_loop, batch.selection.passing(batch.whole.tensors).tolist())):
            tensor = batch.kept.tensors.record(row)
            trees[tensor.source].write_tensor(tensor, loop)
    for tree in trees.values():
        tree.finish()


def _loop_numbers(trees: _Trees, rows: TensorRows) -> list[int]:
    firsts, groups = group_rows(rows.shared_index, rows.desc)
    examples = [rows.record(row) for row in firsts.tolist()]
    loops = [trees[tensor.source].loops_of(tensor) for tensor in examples]
    core_launches = [tensor._core_launch for tensor in examples]
    pairs = zip(groups.tolist(), rows.loop.tolist(), strict=True)
    return [loops[group].number(core_launches[group], own_loop) for group, own_loop in pairs]
