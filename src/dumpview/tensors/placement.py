"""Where each dumped tile lies in the whole tensor."""

import math
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from dumpview.messages import Text
from dumpview.model import dtypes
from dumpview.model.batch import ABSENT, TensorRows
from dumpview.model.columns import Ints, group_rows, ints, ranks_within, rows_by_group, starts_of
from dumpview.model.errors import OptionError
from dumpview.model.records import core_rank
from dumpview.tensors.collect import numbered
from dumpview.tensors.label_file import not_one_of
from dumpview.tensors.tiling import Extent, TileLayout, Tiling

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
            raise not_one_of("place", self.place, PLACES)
        if not all(
            0 <= (n or 0) < _LARGEST for n in (self.core_stride, self.loop_stride, self.row_stride, self.offset)
        ):
            raise OptionError(Text("a stride or an offset must be between 0 and 2^40"))
        if not 0 <= (self.base or 0) < 1 << 63:
            raise OptionError(Text("base: an address must be between 0 and 2^63"))
        if self.by_address and (self.core_stride, self.loop_stride) != (None, None):
            raise OptionError(Text("tiles are placed by address or by strides, not by both"))

    @property
    def by_address(self) -> bool:
        return self.place == "address" or self.base is not None

    @property
    def exact(self) -> bool:
        """Whether the user said where the tiles go."""
        return any(n is not None for n in (self.base, self.core_stride, self.loop_stride, self.offset))

    def spans(self, tiling: Tiling, size: int) -> bool:
        """Return whether the holes are what the user has said: those between strides, or around a given start."""
        if self.base is not None or self.offset is not None:
            return True
        pitch = min((abs(stride) for stride in (self.core_stride, self.loop_stride) if stride), default=0)
        return self.exact and (self.row_stride is not None or len(np.unique(tiling.starts)) * pitch >= size)

    def tiling(self, rows: TensorRows, stored: Tiling) -> Tiling:
        """Return the places of tiles that are in dump order. `stored` has their layouts and their padding."""
        # A log may have lost the end of a tensor, which still takes up its room.
        is_complete = rows.broadcast([shared.complete for shared in rows.shared_fields])
        tiles, tiling = replace(rows, count=np.where(is_complete, stored.sizes, rows.dump_size)), stored.copy()
        if self.row_stride is not None:
            _spread_rows(rows, tiling, self.row_stride)
        else:
            _close_rows(tiling)
        starts = self._addressed(tiles) if self.by_address else self._strided(tiles, tiling.valid[:, 2])
        tiling.starts = (self.offset or 0) + starts
        return tiling

    def _strided(self, tiles: TensorRows, widths: Ints) -> Ints:
        in_order = starts_of(tiles.count) if self.row_stride is None else _as_blocks(tiles, widths, self.row_stride)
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

    def _addressed(self, tiles: TensorRows) -> Ints:
        shared_fields = tiles.shared_in_use()
        elsewhere = {shared.position or Text("an unknown position") for shared in shared_fields} - {"GM"}
        if elsewhere or (tiles.addr == ABSENT).any():
            template = (
                "only GM addresses give a tile's place, but this checkpoint is at {position}; use strides"
                if elsewhere
                else "only GM addresses give a tile's place, but this checkpoint has no addresses; use strides"
            )
            raise OptionError(Text(template, position=min(elsewhere, default=None)))
        data_type = dtypes.named(shared_fields[0].data_type)
        distance = distances_from_base(tiles.addr, self.base)
        if (distance % data_type.itemsize).any():
            template = "the distance from the base to an address is not a whole number of {data_type} values"
            raise OptionError(Text(template, data_type=data_type.name))
        return ints(distance * data_type.values_per_byte // data_type.itemsize)


def distances_from_base(addr: Ints, base: int | None = None) -> Ints:
    """Return how many bytes each address lies after the base, which is by default the lowest address."""
    if addr.max() >= 1 << 32:
        return addr - (addr.min() if base is None else base)
    # A dump keeps the low 32 bits, and a tensor can lie across their wrap.
    origin = int(addr[0]) if base is None else base
    distance = (addr - origin + (1 << 31)) % (1 << 32) - (1 << 31)
    return distance - distance.min() if base is None else distance


def tells_places(rows: TensorRows) -> bool:
    """Return whether these are GM tiles whose addresses say where they belong.

    They do not if most tiles share their address with another tile of their core, which makes it scratch space.
    """
    if any(shared.position != "GM" for shared in rows.shared_in_use()) or (rows.addr == ABSENT).any():
        return False
    firsts, group = group_rows(numbered(rows, attrgetter("core")), rows.addr)
    is_reused = np.bincount(group)[group] > 1
    return bool(is_reused.mean() <= 0.5 and (len(rows) == 1 or np.ptp(rows.addr[firsts])))


def _as_blocks(tiles: TensorRows, widths: Ints, pitch: int) -> Ints:
    """Lay the tiles from left to right, and then on below."""
    band, column = np.divmod(starts_of(widths), max(pitch, 1))
    _, firsts, number = np.unique(band, return_index=True, return_inverse=True)
    return ints(starts_of((tiles.count // widths)[firsts])[number] * pitch + column)


def _close_rows(tiling: Tiling) -> None:
    """Let the valid rows of each tile follow each other without a gap."""
    for layout, valid, some in tiling.variants():
        if not layout.is_flat:
            plane_stride = valid.rows * valid.columns * (layout.planes > 1)
            tiling.put(some, layout._replace(row_stride=valid.columns, plane_stride=plane_stride), valid)


def _spread_rows(rows: TensorRows, tiling: Tiling, row_stride: int) -> None:
    for some in rows_by_group(group_rows(rows.shared_index, rows.count, tiling.layout_index, *tiling.valid.T)[1]):
        layout, valid = tiling.layouts[tiling.layout_index[some[0]]], Extent(*tiling.valid[some[0]].tolist())
        if layout.is_flat:
            if not (shape := rows.shared_of(some[0]).shape) or not shape[-1]:
                template = "--row-stride needs the shape of each tile, but neither the dump nor --shape gives it"
                raise OptionError(Text(template))
            valid = Extent(1, math.prod(shape[:-1]), shape[-1])
            layout = TileLayout("nd", valid.rows, valid.columns)
        plane_stride = valid.rows * row_stride if layout.planes > 1 else 0
        tiling.put(some, layout._replace(row_stride=max(row_stride, 1), plane_stride=plane_stride), valid)
