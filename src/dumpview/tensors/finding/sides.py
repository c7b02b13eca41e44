"""The two sides of a search: a checkpoint's tiles, and a golden."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, index_of_each, ints, ranks_in_groups
from dumpview.model.dtypes import Array, DataType
from dumpview.model.records import SIX_DECIMALS, SIX_DIGITS
from dumpview.model.rounding import decimal_error
from dumpview.tensors.fractal import block_width
from dumpview.tensors.scale import even_sample, typical_size

CUBE_BUFFERS = frozenset({"L1", "L0A", "L0B", "L0C"})
LARGEST_SORTED = 1 << 21  # values; a larger golden is scanned, as its index would cost more than it saves
_SAMPLE = 1 << 13
_SCAN_STEP = 1 << 17
_MOST_HITS = 1 << 18


class Tiles:
    """Collected tensors of one type and launch, core by core and in the order dumped.

    A tile's `turn` counts the earlier ones of its core. That is its loop, unless the tiles have several descs.
    """

    def __init__(self, rows: TensorRows) -> None:
        in_use = rows.shared_in_use()
        self.rows, self.counts = rows, rows.count
        self.data_type = dtypes.named(in_use[0].data_type)
        self.position = in_use[0].position
        self.shapes = {shared.shape for shared in in_use if shared.shape}
        self.printed = any(shared.rounding in (SIX_DECIMALS, SIX_DIGITS) for shared in in_use)
        self.decimal_error = decimal_error(shared.rounding for shared in in_use)
        self.c0 = block_width(self.data_type, self.position)
        self._store = np.frombuffer(rows.data, self.data_type.storage, len(rows.data) // self.data_type.itemsize)
        self._firsts = rows.start // self.data_type.itemsize
        numbers = index_of_each(shared.core for shared in rows.shared_fields)
        of_tile = ints(rows.broadcast([numbers[shared.core] for shared in rows.shared_fields]))
        opens = np.diff(of_tile, prepend=-1) != 0
        self.core = np.cumsum(opens) - 1
        self.core_names = [rows.shared_of(first).core for first in np.flatnonzero(opens).tolist()]
        self.turn = ranks_in_groups(self.core)

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def per_core(self) -> Ints:
        return np.bincount(self.core)

    @cached_property
    def loop_by_loop(self) -> Ints:
        """The tiles in the order of a kernel that deals them out to the cores in turn."""
        return np.argsort(self.turn, kind="stable")

    def at_turn(self, core: Any, turn: Any) -> Ints:
        """The tile of each core and turn, or -1."""
        known = (core >= 0) & (core < len(self.per_core))
        core = np.where(known, core, 0)
        tile = (np.cumsum(self.per_core) - self.per_core)[core] + turn
        return np.where(known & (turn >= 0) & (turn < self.per_core[core]), tile, -1)

    def values(self, tiles: Any, index: Any) -> Array:
        """As float64. An index past a tile's end gives its last value."""
        raw = self._store.take(self._firsts[tiles] + np.minimum(index, self.counts[tiles] - 1))
        return self.data_type.widen(raw).astype("f8", copy=False)

    def some(self, most: int) -> Ints:
        """Tiles from all over, the first one included."""
        return even_sample(np.arange(len(self)), most)


class Target:
    """A golden, ready to be searched."""

    def __init__(self, data_type: DataType, raw: Array, shape: tuple[int, ...] | None) -> None:
        self.data_type, self.raw, self.shape, self.size = data_type, raw, shape, len(raw)
        trailing = {math.prod(shape[axis:]) for axis in range(1, len(shape))} if shape else set()
        self.strides = sorted(stride for stride in trailing if 1 < stride < self.size)

    def at(self, places: Any) -> Array:
        """As float64. A place outside the golden gives its first or last value."""
        return self.data_type.widen(self.raw.take(places, mode="clip")).astype("f8", copy=False)

    @cached_property
    def sample(self) -> Array:
        """Sorted, with NaN last."""
        return np.sort(self.data_type.widen(even_sample(self.raw, _SAMPLE)).astype("f8"))

    @cached_property
    def scale(self) -> float:
        return typical_size(self.sample)

    @cached_property
    def is_plain(self) -> bool:
        """Whether it has too few different values to tell one place from another, as a constant has."""
        _, counts = np.unique(self.sample, return_counts=True)
        return len(counts) <= 4 or bool(counts.max() > 0.9 * len(self.sample))

    def equals(self, other: "Target") -> bool:
        """But for the rounding to either's type."""
        rtol = max(self.data_type.eps, other.data_type.eps)
        parts = (np.arange(start, min(start + _SCAN_STEP, self.size)) for start in range(0, self.size, _SCAN_STEP))
        step = max(self.data_type.smallest_step, other.data_type.smallest_step)
        return all(np.allclose(self.at(part), other.at(part), rtol, step, equal_nan=True) for part in parts)

    @cached_property
    def sorted_index(self) -> tuple[Ints, Array]:
        """The places in the order of their values, and these values."""
        values = self.data_type.widen(self.raw).astype("f8", copy=False)
        order = np.argsort(values)
        return order, values[order]

    def places_between(self, low: float, high: float) -> Ints:
        """Where the golden has a value in this range. Of very many such places, the first ones."""
        found, count = [], 0
        for start in range(0, self.size, _SCAN_STEP):
            hits = np.flatnonzero(self.is_between(self.raw[start : start + _SCAN_STEP], low, high))
            found.append(hits + start)
            if (count := count + len(hits)) >= _MOST_HITS:
                break
        return np.concatenate(found)

    def is_between(self, raw: Array, low: float, high: float) -> Array:
        if self.data_type.kind == "float" and self.data_type.itemsize == 2:
            return self._patterns_between(raw, low, high)
        numbers = self.data_type.numbers(raw)
        with np.errstate(over="ignore", invalid="ignore"):
            if numbers.dtype.kind == "f":  # in its own type, or NumPy would widen the whole array
                low, high = numbers.dtype.type(low), numbers.dtype.type(high)
            return (numbers >= low) & (numbers <= high)

    def _patterns_between(self, raw: Array, low: float, high: float) -> Array:
        """NumPy compares 16-bit floats slowly. Within one sign, a range of values is a range of bits."""
        bits, found = self.data_type.bits(raw), np.zeros(len(raw), bool)
        sizes = self.data_type.value_table[: (self.data_type.exponent_mask or 0) + 1]
        for sign, least, most in ((0, low, high), (0x8000, -high, -low)):
            first, stop = int(sizes.searchsorted(least)), int(sizes.searchsorted(most, "right"))
            if first < stop:
                found |= bits - np.uint16(sign + first) < np.uint16(stop - first)
        return found
