"""Where each dumped tile lies in the whole tensor."""

from dataclasses import dataclass

import numpy as np

from dumpview.model import dtypes
from dumpview.model.batch import ABSENT, TensorRows
from dumpview.model.columns import Ints, group_rows, ints, ranks_within, starts_of
from dumpview.model.errors import OptionError
from dumpview.model.records import core_rank

PLACES = ("auto", "order", "address")
_LARGEST = 1 << 40


@dataclass(frozen=True, kw_only=True)
class Placement:
    """Strides and the offset count elements; the base is a byte address."""

    place: str = "auto"
    base: int | None = None
    core_stride: int | None = None
    loop_stride: int | None = None
    row_stride: int | None = None
    offset: int | None = None

    def __post_init__(self) -> None:
        if self.place not in PLACES:
            raise OptionError(f"place: {self.place!r} is none of {', '.join(PLACES)}")
        if not all(
            0 <= (n or 0) < _LARGEST for n in (self.core_stride, self.loop_stride, self.row_stride, self.offset)
        ):
            raise OptionError("a stride or an offset must lie between 0 and 2^40")
        if not 0 <= (self.base or 0) < 1 << 63:
            raise OptionError("base: this is no address")
        if self.by_address and (self.core_stride, self.loop_stride) != (None, None):
            raise OptionError("tiles are placed by address or by strides, not by both")

    @property
    def by_address(self) -> bool:
        return self.place == "address" or self.base is not None

    @property
    def exact(self) -> bool:
        """Whether the user said where the tiles go, so that they need not cover the golden."""
        return any(n is not None for n in (self.base, self.core_stride, self.loop_stride, self.offset))

    def starts(self, tiles: TensorRows) -> Ints:
        """For tiles that are in order."""
        return (self.offset or 0) + (self._addressed(tiles) if self.by_address else self._strided(tiles))

    def _strided(self, tiles: TensorRows) -> Ints:
        in_order = starts_of(tiles.count) if self.row_stride is None else self._as_blocks(tiles, self.row_stride)
        if self.core_stride is None and self.loop_stride is None:
            return in_order
        ranks = ints(tiles.broadcast([core_rank(shared.core) for shared in tiles.shared_fields]))
        firsts, core = group_rows(ranks[:, 0], ranks[:, 1])
        tiles_per_core = np.bincount(core)
        within = (
            in_order - in_order[firsts][core]
            if self.loop_stride is None
            else ranks_within(tiles_per_core) * self.loop_stride
        )
        stride = (self.loop_stride or 0) * tiles_per_core.max() if self.core_stride is None else self.core_stride
        return ints(ranks[:, 1] * stride + within)

    @staticmethod
    def _as_blocks(tiles: TensorRows, pitch: int) -> Ints:
        """From left to right, and then on below."""
        width = _widths(tiles)
        band, column = np.divmod(starts_of(width), max(pitch, 1))
        _, firsts, number = np.unique(band, return_index=True, return_inverse=True)
        return ints(starts_of((tiles.count // width)[firsts])[number] * pitch + column)

    def _addressed(self, tiles: TensorRows) -> Ints:
        shared_fields = tiles.shared_in_use()
        if (
            elsewhere := {shared.position or "no position" for shared in shared_fields} - {"GM"}
            or (tiles.addr == ABSENT).any()
        ):
            at = f"is at {min(elsewhere)}" if isinstance(elsewhere, set) else "has none"
            raise OptionError(f"only GM addresses say where a tile belongs, and this checkpoint {at}; use strides")
        addr, base = tiles.addr, self.base
        if addr.max() < 1 << 32:  # a dump keeps the low 32 bits, and a tensor can lie across their wrap
            base = int(addr[addr >= addr.max() - (1 << 31)].min()) if base is None else base
            distance = (addr - base + (1 << 31)) % (1 << 32) - (1 << 31)
        else:
            distance = addr - (addr.min() if base is None else base)
        data_type = dtypes.named(shared_fields[0].data_type)
        if (distance % data_type.itemsize).any():
            raise OptionError(f"the addresses are no whole number of {data_type.name} values from the base")
        return ints(distance // data_type.itemsize * (2 if data_type.packed else 1))

    def segments(self, tiles: TensorRows, starts: Ints) -> tuple[Ints, Ints, Ints]:
        """The unbroken segments of the golden that the tiles cover: their tile, start and length."""
        if self.row_stride is None:
            return np.arange(len(tiles)), starts, tiles.count
        width = _widths(tiles)
        height = tiles.count // width
        tile = np.repeat(np.arange(len(tiles)), height)
        return tile, starts[tile] + ranks_within(height) * self.row_stride, width[tile]


def _widths(tiles: TensorRows) -> Ints:
    if not all(shared.shape and shared.shape[-1] for shared in tiles.shared_in_use()):
        raise OptionError("--row-stride needs the shape of each tile, and neither the dump nor a --shape fits them all")
    return ints(tiles.broadcast([shared.shape[-1] if shared.shape else 1 for shared in tiles.shared_fields]))
