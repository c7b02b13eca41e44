"""Where the values of each tile lie in the whole tensor, and which of them are padding."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, group_rows, ints, rows_by_group, starts_of
from dumpview.model.dtypes import Array
from dumpview.tensors.fractal import TILE

NOWHERE = -1  # the start of a tile that has no place


class Cells(NamedTuple):
    """Coordinates within a tile."""

    plane: Any
    row: Any
    column: Any


class Extent(NamedTuple):
    planes: int
    rows: int
    columns: int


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

    @property
    def is_flat(self) -> bool:
        return not np.any(self.row_stride)

    @property
    def extent(self) -> Extent:
        return Extent(self.planes, self.rows, self.columns)

    def holds(self, count: int) -> bool:
        """Whether a tile of this many values has this layout, be its last row or block cut short."""
        size = self.planes * self.rows * self.columns
        return bool(size - (self.columns if self.order == "nd" else size // 2) < count <= size)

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
        places = self.index_of(Cells(*np.indices(valid, sparse=True))).ravel()
        return places[places < count]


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
    def flat(counts: Ints, starts: Ints) -> "Tiling":
        """Flat tiles with no padding."""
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

    def put(self, tiles: Any, starts: Any, layout: TileLayout) -> None:
        """Place tiles, with all of the layout as valid."""
        if layout not in self.layouts:
            self.layouts.append(layout)
        self.starts[tiles], self.layout_index[tiles] = starts, self.layouts.index(layout)
        self.valid[tiles] = layout.extent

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


def without_padding(rows: TensorRows, tiling: Tiling) -> tuple[TensorRows, dict[int, Ints]]:
    """Tiles of one type with only their valid values, in row-major order and with that shape.

    The second result says, by shared index, where each value was dumped, for the tiles whose values have moved.
    """
    data_type = dtypes.named(rows.shared_of(0).data_type)
    store = np.frombuffer(rows.data, data_type.storage, len(rows.data) // data_type.itemsize)
    firsts, variant = group_rows(rows.shared_index, tiling.layout_index, rows.count, *tiling.valid.T)
    trimmed = replace(rows, shared_fields=[], shared_index=variant, count=rows.count.copy())
    moved: dict[int, Ints] = {}
    for index, (first, some) in enumerate(zip(firsts.tolist(), rows_by_group(variant), strict=True)):
        layout, valid = tiling.layouts[tiling.layout_index[first]], Extent(*tiling.valid[first].tolist())
        shape, count = rows.shared_of(first).shape, int(rows.count[first])
        if layout.is_flat:
            trimmed.count[some] = min(valid.columns, count)
            shape = shape if valid.columns >= count else None
        else:
            moved[index] = layout.valid_places(valid, count)
            trimmed.count[some] = len(moved[index])
            shape = _shape_of(valid, len(moved[index]))
        trimmed.shared_fields.append(replace(rows.shared_of(first), shape=shape))
    if moved:
        trimmed.data = _gathered(store, rows.start // data_type.itemsize, trimmed, moved).data.cast("B")  # type: ignore[assignment]
        trimmed.start = starts_of(trimmed.count) * data_type.itemsize
    return trimmed, moved


def _shape_of(valid: Extent, count: int) -> tuple[int, ...] | None:
    if count != valid.planes * valid.rows * valid.columns:
        return None
    return tuple(valid) if valid.planes > 1 else (valid.rows, valid.columns)


_GATHERED_AT_ONCE = 1 << 18


def _gathered(store: Array, firsts: Ints, trimmed: TensorRows, moved: dict[int, Ints]) -> Array:
    values, targets = np.empty(int(trimmed.count.sum()), store.dtype), starts_of(trimmed.count)
    for some in rows_by_group(trimmed.shared_index):
        count = int(trimmed.count[some[0]])
        places = moved.get(int(trimmed.shared_index[some[0]]), np.arange(count))
        for part in np.array_split(some, -(-len(some) * max(count, 1) // _GATHERED_AT_ONCE)):
            values[targets[part, None] + np.arange(count)] = store[firsts[part, None] + places]
    return values.view("u1")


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
