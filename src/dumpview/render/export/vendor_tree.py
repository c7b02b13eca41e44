"""The `dump_data/` folder of the vendor's `show_kernel_debug_data`, for scripts that were built on it."""

import codecs
import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dumpview.model import dtypes
from dumpview.model.chips import A2
from dumpview.model.names import file_safe
from dumpview.model.records import Head, Located, Record, Tensor, Timestamp, core_rank
from dumpview.output.tables import csv_lines

_STAMP_HEADER = ("打点标识", "Cycle", "Cycle间隔", "PC指针")
_VALUES_TO_A_LINE = 8


class _Tree:
    """One input's."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._slots: dict[str | None, int] = {}
        self._types: dict[str, str] = {}
        self._passed: Counter[Any] = Counter()  # the loop at which each core and desc goes on
        self._first_loops: dict[Any, int] = {}
        self._stamps: dict[str, list[Timestamp]] = defaultdict(list)

    def _core(self, record: Located) -> str:
        kind, number = core_rank(record.core)
        if record.physical_core is not None or kind > 1:
            return file_safe(record.core or "no_core") if record.physical_core is None else str(record.physical_core)
        return str(self._slots.get(record.core, number + A2.first_cube_slot * (kind == 0)))

    def add(self, record: Record) -> None:
        if isinstance(record, Head) and record.slot is not None:
            self._slots[record.core] = record.slot
        elif isinstance(record, Timestamp):
            self._stamps[self._core(record)].append(record)
        elif isinstance(record, Tensor):
            self._tensor(record)

    def _tensor(self, tensor: Tensor) -> None:
        core, index = self._core(tensor), file_safe(str(tensor.label if tensor.desc is None else tensor.desc))
        # Launches, and the blocks that ran on one physical core, share its count.
        first = self._first_loops.setdefault((core, index, tensor._core_launch), self._passed[core, index])
        loop = max(first + tensor.loop, self._passed[core, index])
        ring = f"asc_kernel_data_{file_safe((tensor.core or '')[:3].lower())}_{core}"
        stem = f"index_{index}/core_{core}" if tensor.physical_core is None else ring
        self._passed[core, index] = loop + 1
        self._types.setdefault(index, tensor.data_type)
        path = self._root / core / f"{stem}_index_{index}_loop_{loop}"
        path.parent.mkdir(parents=True, exist_ok=True)
        data_type = dtypes.named(tensor.data_type)
        Path(f"{path}.bin").write_bytes(data_type.to_bytes(tensor._raw))
        words = [f"{value!r}," for value in data_type.numbers(tensor._raw).tolist()]
        lines = ("".join(words[at : at + _VALUES_TO_A_LINE]) for at in range(0, len(words), _VALUES_TO_A_LINE))
        Path(f"{path}.txt").write_bytes("".join(f"{line}\n" for line in lines).encode())

    def finish(self) -> None:
        for core, stamps in self._stamps.items():
            (self._root / core).mkdir(parents=True, exist_ok=True)
            pairs = zip(stamps, [0, *(stamp.cycle for stamp in stamps)], strict=False)
            table = csv_lines(
                _STAMP_HEADER, [(s.name or s.desc, s.cycle, s.cycle - before, s.pc) for s, before in pairs]
            )
            data = codecs.BOM_UTF8 + b"".join(table).replace(b"\n", b"\r\n")
            (self._root / core / f"time_stamp_core_{core}.csv").write_bytes(data)
        if self._types:
            (self._root / "index_dtype.json").write_text(json.dumps(self._types, indent=4))


def write_tree(folder: Path, records: Iterable[Record]) -> None:
    """The first input goes to `dump_data`, further ones to `dump_data_2` and so on."""
    trees: dict[str, _Tree] = {}
    for record in records:
        if isinstance(record, Head | Tensor | Timestamp):
            if record.source not in trees:
                trees[record.source] = _Tree(folder / (f"dump_data_{len(trees) + 1}" if trees else "dump_data"))
            trees[record.source].add(record)
    for tree in trees.values():
        tree.finish()
