"""Parts of a large array, read as if they lay end to end, without a copy of them all."""

from collections.abc import Iterable

import numpy as np

from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, ints, windows
from dumpview.model.dtypes import Array, DataType

_WORTH_A_SLICE = 256  # values in a segment, from which a slice each beats one gather


class Segments:
    """A *position* counts along the segments, and a *place* is an index into `store`.

    `rounding` names the ways in which a log rounded these values.
    """

    def __init__(
        self, data_type: DataType, store: Array, starts: Ints, counts: Ints, rounding: Iterable[str | None] = ()
    ) -> None:
        self.data_type, self.store, self.rounding = data_type, store, set(rounding)
        self._bounds = np.append(0, np.cumsum(counts))
        self._shifts = starts - self._bounds[:-1]

    @staticmethod
    def of(rows: TensorRows) -> "Segments":
        """The values of collected tensors of one type."""
        in_use = rows.shared_in_use()
        data_type = dtypes.named(in_use[0].data_type) if in_use else dtypes.BYTES
        store = np.frombuffer(rows.data, data_type.storage, len(rows.data) // data_type.itemsize)
        rounding = (shared.rounding for shared in in_use)
        return Segments(data_type, store, rows.start // data_type.itemsize, rows.count, rounding)

    def __len__(self) -> int:
        return int(self._bounds[-1])

    def whole(self) -> "Segments":
        return Segments(self.data_type, self.store, ints([0]), ints([len(self.store)]))

    def is_whole(self) -> bool:
        return len(self) == len(self.store) and not self._shifts.any()

    def places(self, positions: Ints) -> Ints:
        return positions + self._shifts[self._bounds.searchsorted(positions, "right") - 1]

    def at(self, positions: Ints) -> Array:
        """The values at these positions, widened."""
        return self.data_type.widen(self.store[self.places(positions)])

    def raw(self, start: int, stop: int) -> Array:
        """The raw values from one position to another."""
        first, last = self._bounds.searchsorted(start, "right") - 1, self._bounds.searchsorted(stop)
        bounds, shifts = self._bounds[first : last + 1].clip(start, stop), self._shifts[first:last]
        if (shifts == shifts[0]).all():
            return self.store[start + shifts[0] : stop + shifts[0]]
        counts, starts = np.diff(bounds), bounds[:-1] + shifts
        if len(counts) * _WORTH_A_SLICE < stop - start:
            spans = zip(starts.tolist(), counts.tolist(), strict=True)
            return np.concatenate([self.store[at : at + count] for at, count in spans])
        if (counts == counts[0]).all():
            size = self.store.itemsize
            return windows(self.store.view("u1"), int(counts[0]) * size)[starts * size].view(self.store.dtype)
        return self.store.take(np.arange(start, stop) + np.repeat(shifts, counts))
