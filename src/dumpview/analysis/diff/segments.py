"""Parts of a large array, read as if they lay end to end, without a copy of them all."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from dumpview.analysis.diff.mask import Mask
from dumpview.formats.golden.mapping import about_to_read, gather
from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, ints, windows
from dumpview.model.dtypes import Array, DataType
from dumpview.model.rounding import decimal_error, relative_error
from dumpview.tensors.collect import store_of
from dumpview.tensors.scale import even_places

_WORTH_A_SLICE = 256  # values in a segment, from which a slice each beats one gather


def count_between(mask: Array, bounds: Ints) -> Ints:
    return Mask.of(mask).count_between(bounds)


def bounds_of(rows: TensorRows) -> Ints:
    """The position at which each row starts, and then the end of the last."""
    return np.concatenate(([0], rows.count.cumsum()))


def spans_at(bounds: Ints, positions: Ints | int) -> Any:
    """Return the span between the bounds in which each position lies."""
    return bounds.searchsorted(positions, "right") - 1


class Segments:
    """A *position* counts along the segments, and a *place* is an index into `store`.

    `rounding` names the ways in which a log rounded these values.
    """

    def __init__(
        self, data_type: DataType, store: Array, starts: Ints, counts: Ints, rounding: Iterable[str | None] = ()
    ) -> None:
        self.data_type, self.store, self.rounding = data_type, store, set(rounding)
        self.decimal_error = decimal_error(self.rounding)
        self.relative_error = relative_error(self.rounding)
        self.is_rounded = self.decimal_error > 0 or self.relative_error > 0
        self._bounds = np.concatenate(([0], counts.cumsum()))
        self._shifts = starts - self._bounds[:-1]

    @staticmethod
    def of(rows: TensorRows) -> "Segments":
        """The values of collected tensors of one type."""
        in_use = rows.shared_in_use()
        data_type = dtypes.named(in_use[0].data_type) if in_use else dtypes.BYTES
        return Segments(data_type, *store_of(rows, data_type), rows.count, (shared.rounding for shared in in_use))

    def __len__(self) -> int:
        return int(self._bounds[-1])

    @property
    def bounds(self) -> Ints:
        """The position at which each segment starts, and the end."""
        return self._bounds

    def whole(self) -> "Segments":
        return Segments(self.data_type, self.store, ints([0]), ints([len(self.store)]))

    def part(self, starts: Ints, counts: Ints) -> "Segments":
        """Some stretches of positions, which rise and do not overlap."""
        cuts = np.unique(np.concatenate([self._bounds, starts, starts + counts]))
        stretch = starts.searchsorted(cuts[:-1], "right") - 1
        kept = (stretch >= 0) & (cuts[:-1] < np.append(starts + counts, 0)[stretch])
        return Segments(self.data_type, self.store, self.places(cuts[:-1][kept]), np.diff(cuts)[kept], self.rounding)

    def sample(self, most: int) -> Array:
        """Return all the values, or `most` from all over, widened. Any segments of this length give the same places."""
        return self.widened(slice(0, len(self))) if len(self) <= most else self.at(even_places(len(self), most))

    def is_whole(self) -> bool:
        return len(self) == len(self.store) and not self._shifts.any()

    def places(self, positions: Ints) -> Ints:
        return positions + self._shifts[spans_at(self._bounds, positions)]

    def positions_of(self, place: int) -> Ints:
        """None in a hole, and several where segments overlap."""
        positions = place - self._shifts
        return ints(positions[(self._bounds[:-1] <= positions) & (positions < self._bounds[1:])])

    def raw_at(self, positions: Ints) -> Array:
        return gather(self.store, self.places(positions))

    def numbers_at(self, positions: Ints) -> Array:
        """The values at these positions, in a type of plain NumPy."""
        return self.data_type.numbers(self.raw_at(positions))

    def at(self, positions: Ints) -> Array:
        """The values at these positions, widened."""
        return self.data_type.widen(self.raw_at(positions))

    def widened(self, span: slice) -> Array:
        return self.data_type.widen(self.raw(span.start, span.stop))

    def raw(self, start: int, stop: int) -> Array:
        """The raw values from one position to another."""
        if len(self._shifts) == 1:
            return about_to_read(self.store[start + self._shifts[0] : stop + self._shifts[0]])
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
