"""What happens to records between the readers and every command: naming, filtering and retyping."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dumpview.analysis.select import Selection
from dumpview.model.batch import Batch, TensorRows
from dumpview.model.dtypes import DataType
from dumpview.tensors.labels import Labels
from dumpview.tensors.retype import retyped


@dataclass
class Feed:
    """With `turns`, a tensor's `order` becomes its place in its core's own sequence, counted before any filter."""

    selection: Selection
    labels: Labels
    as_type: DataType | None = None
    turns: bool = False
    _counted: Counter[Any] = field(default_factory=Counter)

    def apply(self, batch: Batch) -> Batch:
        if self.turns:
            batch = replace(batch, tensors=self._in_turns(batch.tensors))
        batch = self.selection.apply(self.labels.apply(batch))
        return retyped(batch, self.as_type) if self.as_type else batch

    def _in_turns(self, rows: TensorRows) -> TensorRows:
        turn = np.empty_like(rows.order)
        for run, some in rows.grouped_by(lambda shared: shared._core_launch):
            turn[some] = self._counted[run] + np.arange(len(some))
            self._counted[run] += len(some)
        return replace(rows, order=turn)
