"""What a `Checkpoint` gives beyond its figures: its values as arrays, and the tile that a cell came from."""

from typing import TYPE_CHECKING, Any

import numpy as np

from dumpview.model.dtypes import Array
from dumpview.model.errors import InputError, OptionError

if TYPE_CHECKING:
    from dumpview.analysis.diff.assembled import Assembled, Owner


class CheckpointArrays:
    """No dataclass, so that `dataclasses.asdict` and `pickle` do not copy the whole dump with a checkpoint."""

    _assembled: "Assembled | None" = None  # None if nothing was compared

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_assembled"}

    @property
    def _whole(self) -> "Assembled":
        if self._assembled is None:
            raise InputError("this checkpoint has no arrays: none of its values were compared, or it is a copy")
        return self._assembled

    @property
    def actual(self) -> Array:
        """The tiles put together. A hole holds NaN, or 0 in integers and the 8-bit floats; see `covered`."""
        data_type = self._whole.actual_values.data_type
        values = data_type.array(self._whole.raw_actual)
        if data_type.kind == "float" and data_type.itemsize > 1:
            values[~self.covered] = np.nan
        return values

    @property
    def expected(self) -> Array:
        return self._whole.expected_values.data_type.array(self._whole.raw_expected.copy())

    @property
    def mask(self) -> Array:
        """True where a value is wrong."""
        return self._whole.wrong

    @property
    def covered(self) -> Array:
        """True where a tile has a value."""
        return self._whole.covered.copy()

    def tile_at(self, *coordinates: int) -> "Owner | None":
        """The dumped tensor that this cell came from, and the index within it; None in a hole."""
        whole = self._whole
        inside = (-size <= index < size for index, size in zip(coordinates, whole.shape, strict=False))
        if len(coordinates) != len(whole.shape) or not all(inside):
            raise OptionError(f"{list(coordinates)} is no cell of the shape {list(whole.shape)}")
        return whole.owner_at(int(whole.positions[coordinates])) if whole.covered[coordinates] else None
