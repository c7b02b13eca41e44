"""One checkpoint's tensors beside the values that they should have."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dumpview.analysis.diff.result import Difference, Kind
from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, ints, windows
from dumpview.model.dtypes import Array, DataType
from dumpview.model.records import core_rank

# At one place, a record that is not there explains a wrong size, and that a wrong value.
_PRECEDENCE = {"missing": 0, "extra": 0, "size": 1, "value": 2}


class Strand:
    """Stretches of a store of values, read as if they lay end to end."""

    def __init__(self, data_type: DataType, store: Array, starts: Ints, counts: Ints, rounding: Any = ()) -> None:
        self.data_type, self.store, self.rounding = data_type, store, set(rounding)
        self._bounds = np.append(0, np.cumsum(counts))
        self._shifts = starts - self._bounds[:-1]

    @staticmethod
    def of(rows: TensorRows) -> "Strand":
        """Held tensors of one type."""
        shared_fields = rows.shared_in_use()
        data_type = dtypes.named(shared_fields[0].data_type) if shared_fields else dtypes.BYTES
        store = np.frombuffer(rows.data, data_type.storage, len(rows.data) // data_type.itemsize)
        return Strand(
            data_type, store, rows.start // data_type.itemsize, rows.count, (f.rounding for f in shared_fields)
        )

    def __len__(self) -> int:
        return int(self._bounds[-1])

    def whole(self) -> "Strand":
        return Strand(self.data_type, self.store, ints([0]), ints([len(self.store)]))

    def is_whole(self) -> bool:
        return len(self) == len(self.store) and not self._shifts.any()

    def places(self, positions: Ints) -> Ints:
        """Where in the store these lie."""
        return positions + self._shifts[self._bounds.searchsorted(positions, "right") - 1]

    def at(self, positions: Ints) -> Array:
        return self.data_type.widen(self.store[self.places(positions)])

    def span(self, start: int, stop: int) -> Array:
        """Raw values."""
        first, last = self._bounds.searchsorted(start, "right") - 1, self._bounds.searchsorted(stop)
        bounds, shifts = self._bounds[first : last + 1].clip(start, stop), self._shifts[first:last]
        if (shifts == shifts[0]).all():
            return self.store[start + shifts[0] : stop + shifts[0]]
        counts, starts = np.diff(bounds), bounds[:-1] + shifts
        if len(counts) * 256 < stop - start:
            spans = zip(starts.tolist(), counts.tolist(), strict=True)
            return np.concatenate([self.store[at : at + count] for at, count in spans])
        if (counts == counts[0]).all():
            size = self.store.itemsize
            return windows(self.store.view("u1"), int(counts[0]) * size)[starts * size].view(self.store.dtype)
        return self.store.take(np.arange(start, stop) + np.repeat(shifts, counts))


def rank_of(rows: TensorRows, row: int, source: int, kind: Kind) -> tuple[Any, ...]:
    """Sorts by what happened first: the launch, the turn in the core's own sequence, then the core."""
    shared = rows.shared_fields[rows.shared_index[row]]
    return source, shared.launch or 0, int(rows.order[row]), core_rank(shared.core), _PRECEDENCE[kind]


def earliest(rows: TensorRows) -> int:
    """Among rows that are in order and of one launch."""
    return int(rows.order.argmin())


def difference_at(
    rows: TensorRows, row: int, source: int, kind: Kind, actual: Any, expected: Any, message: str
) -> Difference:
    t = rows.record(row)
    place = (t.source, t.launch, t.core, t.desc, t.loop, t.label)
    return Difference(kind, *place, actual, expected, message, _rank=rank_of(rows, row, source, kind))


@dataclass
class Pairing:
    source: int  # which of the inputs, counting from 0
    members: TensorRows  # all that name this checkpoint, compared or not
    rows: TensorRows = field(default_factory=TensorRows)  # those compared, in order; `count` says how far
    expected: Strand | None = None
    in_golden: bool = False  # then the expected values' store is the golden, of this shape
    golden_shape: tuple[int, ...] | None = None
    flaws: Counter[str] = field(default_factory=Counter)
    first_flaws: list[Difference] = field(default_factory=list)

    def add_flaw(self, first: Difference, count: int = 1) -> None:
        self.flaws[first.kind] += count
        self.first_flaws.append(first)
