"""Where the values of each tile lie in the whole tensor, and which of them are padding."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, chunks, group_rows, ints, rows_by_group
from dumpview.model.dtypes import Array
from dumpview.tensors.fractal import TILE
from dumpview.tensors.scale import even_sample

NOWHERE = -1  # the start of a tile that has no place
_GATHERED_AT_ONCE = 1 << 18  # values, which bounds the memory


class Cells(NamedTuple):
    """Coordinates within a tile."""

    plane: Any
    row: Any
    column: Any


class Extent(NamedTuple):
    planes: int
    rows: int
    columns: int

    @staticmethod
    def of(shape: tuple[int, ...]) -> "Extent":
        """Return the extent of a shape. All axes before the last two are its planes."""
        return Extent(math.prod(shape[:-2]), *(1, 1, *shape)[-2:])


class TileLayout(NamedTuple):
    """A tile as it is stored, padding included, and how far apart its rows and planes lie in the whole.

    A *flat* tile is one unbroken piece of the whole, and has no row stride. To try many layouts at once, the sizes
    and strides can be arrays.
    """

    order: str  # nd, nz, zz, zn or transposed
    rows: Any
    columns: Any
    row_stride: Any = 0
    c0: int = TILE
    planes: Any = 1
    plane_stride: Any = 0

    @staticmethod
    def flat(count: int) -> "TileLayout":
        return TileLayout("nd", 1, int(count))

    @staticmethod
    def unbroken(order: str, stored: Extent, valid: Extent, c0: int = TILE) -> "TileLayout":
        """Return the layout of a tile whose valid values lie end to end in the whole."""
        plane_stride = valid.rows * valid.columns if stored.planes > 1 else 0
        return TileLayout(order, stored.rows, stored.columns, max(valid.columns, 1), c0, stored.planes, plane_stride)

    @property
    def is_flat(self) -> bool:
        return not self.row_stride

    @property
    def extent(self) -> Extent:
        return Extent(self.planes, self.rows, self.columns)

    def cells_at(self, index: Array) -> Cells:
        """The coordinates of the values that were dumped at these indices."""
        plane, index = np.divmod(index, self.rows * self.columns)
        if self.order == "nd":
            return Cells(plane, *np.divmod(index, self.columns))
        if self.order == "transposed":
            return Cells(plane, index % self.rows, index // self.rows)
        line, within = np.divmod(index, self.c0)
        if self.order == "nz":
            return Cells(plane, line % self.rows, line // self.rows * self.c0 + within)
        if self.order == "zn":
            return Cells(plane, line // self.columns * self.c0 + within, line % self.columns)
        band, block = np.divmod(line // TILE, self.columns // self.c0)
        return Cells(plane, band * TILE + line % TILE, block * self.c0 + within)

    def index_of(self, cells: Cells) -> Ints:
        """The inverse of `cells_at`."""
        row, column, c0 = cells.row, cells.column, self.c0
        if self.order == "nd":
            index = row * self.columns + column
        elif self.order == "transposed":
            index = column * self.rows + row
        elif self.order == "nz":
            index = (column // c0 * self.rows + row) * c0 + column % c0
        elif self.order == "zn":
            index = (row // c0 * self.columns + column) * c0 + row % c0
        else:
            index = row // TILE * TILE * self.columns + (column // c0 * TILE + row % TILE) * c0 + column % c0
        return ints(cells.plane * self.rows * self.columns + index)

    def offset_of(self, cells: Cells) -> Ints:
        """How far these cells lie from the tile's start, in the whole."""
        return ints(cells.plane * self.plane_stride + cells.row * self.row_stride + cells.column)

    def valid_places(self, valid: Extent, count: int) -> Ints:
        """The indices of the valid values among `count` dumped ones, in row-major order."""
        if math.prod(valid) > count:  # only the start of the tile was dumped
            cells = self.cells_at(np.arange(count))
            inside = np.flatnonzero((valid > np.array(cells).T).all(axis=1))
            return inside[np.lexsort([axis[inside] for axis in reversed(cells)])]
        places = self.index_of(Cells(*np.indices(valid, sparse=True))).ravel()
        return places[places < count]

    def spread_cells(self, valid: Extent, count: int, most: int) -> tuple[Ints, Ints]:
        """Return the indices of some valid values from all over the tile, and their offsets in the whole."""
        places = np.arange(min(valid.columns, count)) if self.is_flat else self.valid_places(valid, count)
        # The last one is the first to be padding.
        index = places if len(places) <= most else np.append(even_sample(places, most - 1), places[-1])
        return index, index if self.is_flat else self.offset_of(self.cells_at(index))


class Pieces(NamedTuple):
    """Unbroken pieces of the whole, tile by tile and in each tile's row-major order."""

    tile: Ints
    start: Ints
    length: Ints


@dataclass
class Tiling:
    """One entry for each tile. `valid` has a row of planes, rows and columns for each; the rest is padding."""

    counts: Ints  # of dumped values
    starts: Ints
    layouts: list[TileLayout]
    layout_index: Ints
    valid: Ints

    @staticmethod
    def flat(counts: Ints, starts: Ints | None = None) -> "Tiling":
        """Return flat tiles with no padding. Without `starts` they have no place yet."""
        starts = np.full(len(counts), NOWHERE) if starts is None else starts
        firsts, layout_index = group_rows(counts)
        layouts = [TileLayout.flat(count) for count in counts[firsts].tolist()]
        valid = np.ones((len(counts), 3), np.int64)
        valid[:, 2] = counts
        return Tiling(counts, starts, layouts, layout_index, valid)

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def placed(self) -> Array:
        return self.starts != NOWHERE

    def take(self, tiles: Array) -> "Tiling":
        columns = (self.layout_index[tiles], self.valid[tiles])
        return Tiling(self.counts[tiles], self.starts[tiles], list(self.layouts), *columns)

    def copy(self) -> "Tiling":
        return self.take(np.arange(len(self)))

    def put(self, tiles: Any, layout: TileLayout, valid: Any = None) -> None:
        """Give some tiles this layout. By default all of it is valid."""
        if layout not in self.layouts:
            self.layouts.append(layout)
        self.layout_index[tiles] = self.layouts.index(layout)
        self.valid[tiles] = layout.extent if valid is None else valid

    @property
    def sizes(self) -> Ints:
        """The number of valid values in each tile."""
        return np.minimum(self.valid[:, 0] * self.valid[:, 1] * self.valid[:, 2], self.counts)

    def within(self, size: int) -> "Tiling":
        """Return the tiling without the planes, rows or values that reach outside a whole of this size."""
        inside = self.copy()
        inside.starts[(self.starts < 0) | (self.starts >= size)] = NOWHERE
        for layout, some in inside.by_layout(np.flatnonzero(inside.placed)):
            room, valid = size - self.starts[some], inside.valid[some]
            for axis, stride in ((2, 1), (1, layout.row_stride), (0, layout.plane_stride)):
                if stride:
                    valid[:, axis] = np.minimum(valid[:, axis], (room - 1) // stride + 1)
                    room = room - (valid[:, axis] - 1) * stride
            inside.valid[some] = valid
        return inside

    def layout_field(self, name: str) -> Ints:
        return ints([getattr(layout, name) for layout in self.layouts])[self.layout_index]

    def by_layout(self, tiles: Ints) -> list[tuple[TileLayout, Ints]]:
        groups = (tiles[some] for some in rows_by_group(self.layout_index[tiles]))
        return [(self.layouts[self.layout_index[some[0]]], some) for some in groups]

    def variants(self) -> list[tuple[TileLayout, Extent, Ints]]:
        """The tiles that are alike in all but their start."""
        _, variant = group_rows(self.layout_index, self.counts, *self.valid.T)
        return [
            (self.layouts[self.layout_index[some[0]]], Extent(*self.valid[some[0]].tolist()), some)
            for some in rows_by_group(variant)
        ]

    def pieces(self) -> Pieces:
        """Of the tiles that are placed."""
        placed = np.flatnonzero(self.placed)
        if all(layout.is_flat for layout in self.layouts):
            return Pieces(placed, self.starts[placed], np.minimum(self.valid[placed, 2], self.counts[placed]))
        parts = [Pieces(ints(), ints(), ints())]
        for layout, valid, some in self.take(placed).variants():
            offsets, counts = _pieces_of(layout, valid, int(self.counts[placed[some[0]]]))
            starts = (self.starts[placed[some], None] + offsets).ravel()
            parts.append(Pieces(np.repeat(placed[some], len(offsets)), starts, np.tile(counts, len(some))))
        tile, start, count = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(tile, kind="stable")
        return Pieces(tile[order], start[order], count[order])


def _pieces_of(layout: TileLayout, valid: Extent, count: int) -> tuple[Ints, Ints]:
    """The offsets and the lengths of one tile's pieces."""
    if layout.is_flat:
        return ints([0]), ints([min(valid.columns, count)])
    offsets = layout.offset_of(layout.cells_at(layout.valid_places(valid, count)))
    opens = np.flatnonzero(np.diff(offsets, prepend=offsets[:1] - 2) != 1)
    return offsets[opens], np.diff(opens, append=len(offsets))


def without_padding(rows: TensorRows, tiling: Tiling) -> TensorRows:
    """Return the tiles with only their valid values, in row-major order."""
    firsts, variant = group_rows(rows.shared_index, tiling.layout_index, rows.count, *tiling.valid.T)
    trimmed = replace(rows, shared_fields=[], shared_index=variant, start=rows.start.copy(), count=rows.count.copy())
    moved = []
    for first, some in zip(firsts.tolist(), rows_by_group(variant), strict=True):
        layout, valid = tiling.layouts[tiling.layout_index[first]], Extent(*tiling.valid[first].tolist())
        shared, count = rows.shared_of(first), int(rows.count[first])
        places = None if layout.is_flat else layout.valid_places(valid, count)
        trimmed.count[some] = kept = min(valid.columns, count) if places is None else len(places)
        shared = replace(shared, shape=_shape_of(shared.shape, layout, valid, kept))
        if places is not None:
            shared._dumped_at = shared._dumped_index(places)
        trimmed.shared_fields.append(shared)
        moved.append((some, places))
    return trimmed if all(places is None for _, places in moved) else gathered(rows, trimmed, moved)


def _shape_of(shape: tuple[int, ...] | None, layout: TileLayout, valid: Extent, count: int) -> tuple[int, ...] | None:
    if shape and math.prod(shape) == count and (layout.is_flat or shape[-1] == valid.columns):
        return shape
    if layout.is_flat or count != math.prod(valid):
        return None
    return tuple(valid) if valid.planes > 1 else (valid.rows, valid.columns)


def gathered(rows: TensorRows, trimmed: TensorRows, moved: Sequence[tuple[Ints, Ints | None]]) -> TensorRows:
    """Return `trimmed` with data of its own, into which each group of like tiles is copied from its places."""
    data = bytearray()
    for some, places in moved:
        data_type, kept = dtypes.named(rows.shared_of(some[0]).data_type), int(trimmed.count[some[0]])
        data += bytes(-len(data) % 8)
        trimmed.start[some] = len(data) + np.arange(len(some)) * kept * data_type.itemsize
        for part in chunks(rows.count[some], _GATHERED_AT_ONCE) if kept else ():
            values = rows.take(some[part]).raw(data_type).reshape(len(some[part]), -1)
            data += (values[:, :kept] if places is None else values.take(places, axis=1)).tobytes()
    return replace(trimmed, data=data)  # type: ignore[arg-type]


class Coverage:
    """The parts of a whole that some pieces cover, and the holes between them."""

    def __init__(self, starts: Ints, counts: Ints, size: int) -> None:
        order = np.argsort(starts, kind="stable")
        reached = np.append(0, np.maximum.accumulate((starts + counts)[order]))
        following = np.append(starts[order], size).clip(max=size)
        is_hole = following > reached
        self.size = size
        self.hole_starts, self.hole_ends = reached[is_hole], following[is_hole]
        self.uncovered = int((self.hole_ends - self.hole_starts).sum())

    @staticmethod
    def of(tiling: Tiling, size: int) -> "Coverage":
        pieces = tiling.pieces()
        return Coverage(pieces.start, pieces.length, size)

    @property
    def covered(self) -> int:
        return self.size - self.uncovered

    def in_hole(self, places: Array) -> Array:
        hole = np.searchsorted(self.hole_starts, places, "right") - 1
        return (hole >= 0) & (places < np.append(self.hole_ends, 0)[hole])
