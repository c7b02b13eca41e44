"""The two sides of a search: a checkpoint's tiles, and a golden."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, ints, ranks_within
from dumpview.model.dtypes import Array, DataType
from dumpview.model.records import CoreRank, core_rank
from dumpview.model.rounding import decimal_error
from dumpview.tensors.collect import store_of
from dumpview.tensors.fractal import FRACTAL_LAYOUTS, block_width
from dumpview.tensors.placement import tells_places
from dumpview.tensors.scale import even_sample, typical_size
from dumpview.tensors.tiling import Tiling
from dumpview.tensors.view import Asked

_CUBE_BUFFERS = ("L1", "L0A", "L0B", "L0C")
_SAMPLE = 1 << 12  # values of a golden, which tell how common each value is
_EXACT_IN_FLOAT32 = 1 << 24


def is_most(marks: Array) -> bool:
    return bool(2 * np.count_nonzero(marks) >= len(marks))


class Launch(NamedTuple):
    """What the checkpoints of one launch have in common."""

    rtol: float  # within which a value counts as found
    atol: float = 0  # as the user gave it
    cores: frozenset[CoreRank] = frozenset()  # that are known to have run


@dataclass(eq=False)
class Tiles:
    """Tensors of one type and launch, core by core and in the order dumped.

    A tile's `index_in_core` counts the earlier ones of its core. That is its loop, unless the tiles have several descs.
    """

    rows: TensorRows
    stored: Tiling  # the layouts and the padding that the user or the printer has given
    launch: Launch
    asked: Asked = field(default_factory=Asked)

    def __post_init__(self) -> None:
        rows = self.rows
        first, opens = rows.shared_of(0), np.flatnonzero(np.diff(rows.shared_index, prepend=-1))
        in_use = [rows.shared_of(row) for row in opens.tolist()]
        self.counts, self.data_type, self.position = rows.count, dtypes.named(first.data_type), first.position
        self.print_error = decimal_error(shared.rounding for shared in in_use)
        self.c0 = block_width(self.data_type, self.position)
        ranks = [core_rank(shared.core) for shared in in_use]
        self.cores = list(dict.fromkeys(ranks))
        self.core = np.repeat(ints([self.cores.index(rank) for rank in ranks]), np.diff(opens, append=len(rows)))
        self.per_core = np.bincount(self.core)
        self.index_in_core = ranks_within(self.per_core)
        self._store, self._firsts = store_of(rows, self.data_type)

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def orders(self) -> tuple[str, ...]:
        """The orders in which a correct tile can be stored."""
        if self.asked.layout:
            return (self.asked.layout,)
        return ("nd", *FRACTAL_LAYOUTS) if self.position in _CUBE_BUFFERS else ("nd",)

    @cached_property
    def has_addresses(self) -> bool:
        """Whether they are dumped from GM, at addresses that tell their places."""
        return tells_places(self.rows)

    @cached_property
    def repeats_scalars(self) -> bool:
        """Whether each block of 32 bytes seems to hold one scalar again and again, as after `Brcb`."""
        first, last, following = self.values(self.some(_SAMPLE)[:, None], ints([0, self.c0 - 1, self.c0])).T
        return bool((first == last).all() and (first != following).any())

    @cached_property
    def idle_cores(self) -> list[CoreRank]:
        """The cores of the same kind that ran, but dumped none of these tiles."""
        return sorted({core for core in self.launch.cores if core.kind == self.cores[0].kind} - set(self.cores))

    @cached_property
    def ends_its_core(self) -> Array:
        return self.index_in_core == self.per_core[self.core] - 1

    @cached_property
    def sequences(self) -> dict[str, Ints]:
        """For each usual way to deal the work out to the cores, the number that each tile has in the work."""
        sequences = {"core by core": np.arange(len(self))}
        if len(self.cores) > 1 and self.per_core.max() > 1:
            for name, core in (
                ("in turn", self.core),
                ("to and fro", np.where(self.index_in_core % 2, -self.core, self.core)),
            ):
                sequences[name] = np.empty(len(self), np.int64)
                sequences[name][np.lexsort((core, self.index_in_core))] = np.arange(len(self))
        return sequences

    def on_core(self, core: CoreRank) -> Ints:
        return np.flatnonzero(self.core == self.cores.index(core)) if core in self.cores else ints()

    def values(self, tiles: Any, index: Any) -> Array:
        """Return the values as float64. An index outside a tile gives its first or its last value."""
        index = np.minimum(np.maximum(index, 0), self.counts[tiles] - 1)
        return self.data_type.widen(self._store.take(self._firsts[tiles] + index)).astype("f8", copy=False)

    def some(self, most: int) -> Ints:
        """Return tiles from all over, the first one included."""
        return even_sample(np.arange(len(self)), most)


@dataclass(eq=False)
class Target:
    """A golden, ready to be searched. `rank` is its place among the goldens' keys."""

    key: str | None
    rank: int
    data_type: DataType
    raw: Array
    shape: tuple[int, ...] | None
    is_optional: bool = False  # as a script's step is, which the kernel need not have

    @property
    def size(self) -> int:
        return len(self.raw)

    @cached_property
    def values(self) -> Array:
        """The values as float32, unless they are integers that it would round."""
        numbers = self.data_type.numbers(self.raw)
        is_large = numbers.dtype.kind in "iu" and max(int(numbers.max()), -int(numbers.min())) > _EXACT_IN_FLOAT32
        with np.errstate(over="ignore"):
            return numbers.astype("f8" if is_large else "f4", copy=False)

    @cached_property
    def strides(self) -> list[int]:
        """The distances between its rows and between its planes, as far as its shape tells them."""
        trailing = {math.prod(self.shape[axis:]) for axis in range(1, len(self.shape))} if self.shape else set()
        return sorted(stride for stride in trailing if 1 < stride < self.size)

    @cached_property
    def sample(self) -> Array:
        """Some of the values, sorted with NaN last."""
        return np.sort(even_sample(self.values, _SAMPLE).astype("f8"))

    @cached_property
    def typical(self) -> float:
        return typical_size(self.sample)
