"""The cube unit's fractal layouts. Each cuts a padded matrix into blocks and stores their axes in another order."""

import math
from typing import NamedTuple

import numpy as np

from dumpview.model.columns import Ints, ints
from dumpview.model.dtypes import DataType, named
from dumpview.model.records import CUBE, Tensor, core_rank

FRACTAL_LAYOUTS = ("nz", "zz", "zn")
TILE = 16


def block_width(data_type: DataType, position: str | None = None) -> int:
    """C0: the elements in 32 bytes, but always 16 in L0C."""
    return TILE if position == "L0C" else data_type.value_count(32)


def likely_position(tensor: Tensor) -> str | None:
    """Where a cube core most often holds values of this type: sums are 32 bits wide, and operands narrower."""
    if core_rank(tensor.core).kind != CUBE:
        return None
    return "L0C" if named(tensor.data_type).itemsize == 4 else "L1"


class Blocks(NamedTuple):
    """A row-major matrix of `padded` size, seen with the axes `sizes`, is stored with those in the order `axes`."""

    padded: tuple[int, int]
    sizes: tuple[int, ...]
    axes: tuple[int, ...]

    @staticmethod
    def of(layout: str, shape: tuple[int, ...], c0: int) -> "Blocks":
        rows, columns = shape[-2:]
        down, across = {"transposed": (1, 1), "zn": (c0, TILE)}.get(layout, (TILE, c0))
        rows, columns = rows + -rows % down, columns + -columns % across
        sizes, axes = {
            "transposed": ((rows, columns), (1, 0)),
            "nz": ((rows, columns // c0, c0), (1, 0, 2)),
            "zz": ((rows // TILE, TILE, columns // c0, c0), (0, 2, 1, 3)),
            "zn": ((rows // c0, c0, columns), (0, 2, 1)),
        }[layout]
        return Blocks((rows, columns), sizes, axes)

    @property
    def size(self) -> int:
        return math.prod(self.padded)

    def inverse(self) -> "Blocks":
        # Every order here swaps two axes, so it undoes itself.
        return self._replace(sizes=tuple(self.sizes[axis] for axis in self.axes))

    def element_at(self, stored: Ints) -> Ints:
        """The row-major index of the element that is stored at each of these places."""
        found = np.unravel_index(stored, self.inverse().sizes)
        return ints(np.ravel_multi_index([found[axis] for axis in self.axes], self.sizes))
