"""Columns that grow as buffers arrive, so that the buffers need not be kept."""

import numpy as np

from dumpview.model.dtypes import Array

TIMES = ("start", "end", "timestamp")


class GrowingColumn:
    """It holds its unsigned numbers in as few bytes as the largest needs, but times always in eight."""

    def __init__(self, name: str) -> None:
        self._room: Array = np.empty(0, np.uint64 if name in TIMES else np.uint8)
        self._count = 0

    @property
    def values(self) -> Array:
        """A view, which later additions leave as it is."""
        return self._room[: self._count]

    def extend(self, values: Array) -> None:
        needed = values.dtype if values.dtype.kind == "f" else np.min_scalar_type(values.max())
        dtype, count = np.promote_types(self._room.dtype, needed), self._count + len(values)
        if count > len(self._room) or dtype != self._room.dtype:
            room = np.empty(2 * count, dtype)  # the half that is not written to takes no memory
            room[: self._count] = self.values
            self._room = room
        self._room[self._count : count] = values
        self._count = count
