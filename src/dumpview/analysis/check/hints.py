"""The notes of `check`: things that are often a bug, but can be meant."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dumpview.analysis.check.findings import Finding, finding_at
from dumpview.model import dtypes
from dumpview.model.batch import NO_VALUES, Batch, TensorRows
from dumpview.model.columns import group_rows
from dumpview.model.dtypes import Array
from dumpview.model.names import core_list, counted
from dumpview.model.records import Tensor, Timestamp, core_rank
from dumpview.tensors.shapes import format_shape


@dataclass
class _Seen:
    first: Tensor
    count: int = 0
    cores: set[str | None] = field(default_factory=set)

    def finding(self, kind: str, text: str) -> Finding:
        where = f" on {core_list(self.cores)}" if self.cores != {None} else ""
        found = finding_at(self.first, kind, text + f" ({counted(self.count, 'tensor')}{where})" * (self.count > 1))
        found.more = {"count": self.count, "cores": sorted(self.cores, key=core_rank)}
        return found


class Hints:
    def __init__(self) -> None:
        self._seen: dict[tuple[str, Any, str], _Seen] = {}  # by kind, checkpoint and wording
        self._usages: dict[Any, dict[str, Tensor]] = defaultdict(dict)
        self._tensors: Counter[Any] = Counter()
        self._others: Counter[Any] = Counter()
        self._last: dict[Any, Tensor] = {}

    def count(self, batch: Batch) -> None:
        for shared, count in zip(
            batch.messages.shared_fields, np.bincount(batch.messages.shared_index).tolist(), strict=False
        ):
            self._others[shared._core_launch] += count * (shared.type == "print")
        self._others.update(record._core_launch for _, record in batch.others if isinstance(record, Timestamp))

    def look(self, rows: TensorRows, zero: Array) -> None:
        for run, some in rows.grouped_by(lambda shared: shared._core_launch):
            self._tensors[run] += len(some)
            self._last[run] = replace(rows.record(some[-1]), _raw=NO_VALUES)
        shaped = rows.broadcast([shared.shape is not None for shared in rows.shared_fields])
        firsts, group = group_rows(rows.shared_index, rows.desc, zero, rows.dump_size * shaped)
        for row, count in zip(firsts.tolist(), np.bincount(group).tolist(), strict=True):
            tensor = replace(rows.record(row), _raw=NO_VALUES)
            checkpoint = (tensor.source, tensor.desc, tensor.label)
            for kind, text in _remarks(tensor, zero[row]):
                seen = self._seen.setdefault((kind, checkpoint, text), _Seen(tensor))
                seen.count += count
                seen.cores.add(tensor.core)
            if tensor.desc is not None:
                usage = tensor.data_type + (f" at {tensor.position}" if tensor.position else "")
                self._usages[checkpoint].setdefault(usage, tensor)

    def findings(self, overflowed: set[Any]) -> list[Finding]:
        found = [
            *self._stopped(overflowed),
            *(seen.finding(kind, text) for (kind, _, text), seen in self._seen.items()),
        ]
        for usages in self._usages.values():
            if len(usages) > 1:
                text = f"this desc is {' and also '.join(list(usages)[:4])}; two dump calls may share it"
                found.append(finding_at(list(usages.values())[1], "desc_changes", text))
        return found

    def _stopped(self, overflowed: set[Any]) -> Iterator[Finding]:
        peers: dict[Any, list[Any]] = defaultdict(list)
        for run in dict.fromkeys([*self._tensors, *+self._others]):
            if core_rank(run[2])[0] < 2 and run not in overflowed:
                peers[run[0], run[1], core_rank(run[2])[0]].append(run)
        for runs in peers.values():
            # Where only one core dumps tensors, as is common, the messages and time stamps have to tell.
            by_tensors = 2 * sum(run in self._tensors for run in runs) > len(runs)
            counts, noun = (self._tensors, "tensor") if by_tensors else (self._others, "message")
            usual = max(Counter(counts[run] for run in runs).items(), key=lambda pair: pair[::-1])[0]
            for run in (run for run in runs if counts[run] < usual):
                text = f"it stopped after {counted(counts[run], noun)}, where its peers have {usual:,}"
                if by_tensors and (last := self._last.get(run)):
                    yield finding_at(last, "stopped_early", f"{text}; this is its last")
                else:
                    yield Finding("stopped_early", text, *run)


def _remarks(tensor: Tensor, zero: bool) -> Iterator[tuple[str, str]]:
    if tensor.position == "UB" and (tensor.core or "").startswith("AIC"):
        yield "ub_on_cube", "a cube core has no UB, so this dump shows nothing; dump it on a vector core"
    elif zero:
        yield "all_zero", "all values are zero"
    if tensor.shape and tensor.data_type in dtypes.KNOWN and (size := math.prod(tensor.shape)) != tensor.dump_size:
        text = f"the shape {format_shape(tensor.shape)} has {counted(size, 'element')}"
        yield "shape_mismatch", f"{text}, but {tensor.dump_size:,} were dumped"
