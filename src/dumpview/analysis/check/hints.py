"""The notes of `check` on tensors: things that are often a bug, but can be meant."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from dumpview.analysis.check.findings import Finding, finding_at
from dumpview.model import dtypes
from dumpview.model.batch import NO_VALUES, TensorRows
from dumpview.model.columns import group_rows
from dumpview.model.dtypes import Array
from dumpview.model.names import core_list, counted, short_list
from dumpview.model.records import Tensor, core_rank
from dumpview.tensors.shapes import format_shape


class _Checkpoint(NamedTuple):
    source: str
    desc: int | None
    label: str | None


class _Remark(NamedTuple):
    kind: str
    text: str


@dataclass
class _Occurrences:
    first: Tensor
    count: int = 0
    cores: set[str | None] = field(default_factory=set)

    def finding(self, remark: _Remark) -> Finding:
        found = finding_at(self.first, remark.kind, remark.text)
        if self.count > 1:
            where = f" on {core_list(self.cores)}" if self.cores != {None} else ""
            found.message += f" ({counted(self.count, 'tensor')}{where})"
        found.more = {"count": self.count, "cores": sorted(self.cores, key=core_rank)}
        return found


class Hints:
    def __init__(self) -> None:
        self._remarks: dict[tuple[_Checkpoint, _Remark], _Occurrences] = {}
        self._usages: dict[_Checkpoint, dict[str, Tensor]] = defaultdict(dict)  # the first with each type and position

    def add(self, rows: TensorRows, all_zero: Array) -> None:
        shaped = rows.broadcast([shared.shape is not None for shared in rows.shared_fields])
        firsts, group = group_rows(rows.shared_index, rows.desc, all_zero, np.where(shaped, rows.dump_size, 0))
        for row, count in zip(firsts.tolist(), np.bincount(group).tolist(), strict=True):
            tensor = replace(rows.record(row), _raw=NO_VALUES)
            checkpoint = _Checkpoint(tensor.source, tensor.desc, tensor.label)
            for remark in _remarks(tensor, all_zero[row]):
                occurrences = self._remarks.setdefault((checkpoint, remark), _Occurrences(tensor))
                occurrences.count += count
                occurrences.cores.add(tensor.core)
            if tensor.desc is not None:
                usage = tensor.data_type + (f" at {tensor.position}" if tensor.position else "")
                self._usages[checkpoint].setdefault(usage, tensor)

    def findings(self) -> Iterator[Finding]:
        for (_, remark), occurrences in self._remarks.items():
            yield occurrences.finding(remark)
        for usages in self._usages.values():
            if len(usages) > 1:
                _, second, *_ = usages.values()
                listed = short_list(list(usages), most=4, separator=" and also ")
                text = f"this desc is {listed}; two dump calls may share it"
                yield finding_at(second, "desc_changes", text)


def _remarks(tensor: Tensor, all_zero: bool) -> Iterator[_Remark]:
    if tensor.position == "UB" and (tensor.core or "").startswith("AIC"):
        yield _Remark("ub_on_cube", "a cube core has no UB, so this dump shows nothing; dump it on a vector core")
    elif all_zero:
        yield _Remark("all_zero", "all values are zero")
    if tensor.shape and tensor.data_type in dtypes.KNOWN and (size := math.prod(tensor.shape)) != tensor.dump_size:
        text = f"the shape {format_shape(tensor.shape)} has {counted(size, 'element')}"
        yield _Remark("shape_mismatch", f"{text}, but {tensor.dump_size:,} were dumped")
