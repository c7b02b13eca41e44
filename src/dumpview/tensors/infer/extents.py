"""From the starts of tiles to a tiling: which part of each tile is valid, and whether together they are whole.

Padding is only what falls outside the golden, or on the cells of another tile.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dumpview.model.columns import Ints, group_rows, ints, rows_by_group
from dumpview.model.dtypes import Array
from dumpview.tensors.infer.evidence import is_near
from dumpview.tensors.infer.layouts import resized
from dumpview.tensors.infer.sides import Target, Tiles
from dumpview.tensors.scale import even_sample, is_ordinary
from dumpview.tensors.tiling import NOWHERE, Extent, TileLayout, Tiling

_RAGGED_PROBES = 64  # values that choose the layout of a ragged tile
_MATCH_MERIT = 4  # of one matching value, which outweighs all that the shape of a ragged tile can say
_PITCHED = 0.25  # of the gaps of a sample are the full pitch, at the least
_MOST_CROSSINGS = 2  # times the number of tiles; tiles that make more do not lie on a grid
SAMPLE_PITCH = 8  # a tile of a sample is at most an eighth of the distance to the next one


@dataclass(frozen=True)
class Grid:
    """A golden as the tiles of the usual layout see it: as planes of rows. To flat tiles it is one long row."""

    tiles: Tiles
    target: Target
    usual: TileLayout
    length: int  # the number of values in a tile of that layout

    @property
    def size(self) -> int:
        return self.target.size

    @cached_property
    def strides(self) -> Ints:
        row_stride = self.usual.row_stride or self.size
        return ints([self.usual.plane_stride or -(-self.size // row_stride) * row_stride, row_stride, 1])

    @cached_property
    def shape(self) -> Ints:
        plane_stride, row_stride, _ = self.strides.tolist()
        return ints([-(-self.size // plane_stride), -(-plane_stride // row_stride), row_stride])

    def coordinates(self, starts: Ints) -> Ints:
        plane, rest = np.divmod(starts, self.strides[0])
        return np.column_stack([plane, *np.divmod(rest, self.strides[1])])

    def room(self, starts: Ints, neighbours: Ints) -> Ints:
        """Return the distance along each axis from each start to the next neighbour, or else to the golden's edge."""
        ours = self.coordinates(starts)
        room = self.shape - ours
        theirs = ours if neighbours is starts else self.coordinates(neighbours)
        for axis, (stride, length) in enumerate(zip(self.strides.tolist(), self.shape.tolist(), strict=True)):
            if length > 1 and len(neighbours):
                # These numbers put the places of one line along this axis next to each other.
                keys = np.sort((neighbours - theirs[:, axis] * stride) * length + theirs[:, axis])
                own = (starts - ours[:, axis] * stride) * length + ours[:, axis]
                following = np.append(keys, np.iinfo(np.int64).max)[keys.searchsorted(own, "right")]
                room[:, axis] = np.minimum(room[:, axis], following - own)
        return room

    def crossings(self, starts: Ints) -> Ints:
        """Return every place whose plane, row and column are each those of some start, as planes of rows."""
        planes, rows, columns = (np.unique(axis) for axis in self.coordinates(starts).T)
        if len(planes) * len(rows) * len(columns) > _MOST_CROSSINGS * len(self.tiles):
            return np.zeros((0, 0, 0), np.int64)
        return (planes * self.strides[0])[:, None, None] + (rows * self.strides[1])[:, None] + columns

    def tiling(self, starts: Ints, which: Ints | None = None, neighbours: Ints | None = None) -> Tiling:
        """Return the tiles at these starts, each cut off where it meets a neighbour.

        By default there is one start for each tile, and all of them are neighbours.
        """
        which = np.arange(len(self.tiles)) if which is None else which
        stored, tiling = self.tiles.stored.take(which), self.tiles.stored.take(which)
        tiling.starts = np.where((starts >= 0) & (starts < self.size), starts, NOWHERE)
        placed = np.flatnonzero(tiling.placed)
        starts = tiling.starts[placed]
        room = self.room(starts, starts if neighbours is None else neighbours)
        for some in rows_by_group(group_rows(stored.layout_index[placed], *stored.valid[placed].T)[1]):
            first = placed[some[0]]
            given, count = stored.layouts[stored.layout_index[first]], int(stored.counts[first])
            if not given.is_flat:
                strides = {
                    "row_stride": self.usual.row_stride or given.row_stride,
                    "plane_stride": self.usual.plane_stride,
                }
                tiling.put(placed[some], given._replace(**strides), stored.valid[first])
            elif count == self.length and not self.usual.is_flat:
                tiling.put(placed[some], self.usual)
            elif not self.usual.is_flat:
                self._put_ragged(tiling, placed[some], which[placed[some]], room[some])
        valid = tiling.valid[placed]
        is_unbroken = self.usual.is_flat & (valid[:, :2].max(axis=1, keepdims=True) > 1)  # given rows in one piece
        tiling.valid[placed] = np.where(is_unbroken, valid, np.minimum(valid, room))
        if (
            neighbours is None
            and 2 * np.count_nonzero(tiling.sizes == 1) > len(tiling)
            and self.length == self.tiles.c0
        ):
            tiling.valid[:] = 1  # each tile is a block with one scalar
        return tiling

    def _put_ragged(self, tiling: Tiling, entries: Ints, which: Ints, room: Ints) -> None:
        """A tile of another size takes a layout in which it matches, and else the one that fills most of its room."""
        count, usual = int(tiling.counts[entries[0]]), ints(self.usual.extent)
        layouts = resized(self.usual, count)
        extents = ints([layout.extent for layout in layouts])
        filled = np.minimum(extents, room[:, None]).prod(axis=2) / count
        unusual = ((extents != usual) & (extents != room[:, None])).sum(axis=2) * 2 + (extents[:, 2] != usual[2])
        merit = ((extents <= usual).all(axis=1) | (count > self.length)) + filled - unusual / (8 * count)
        index = even_sample(np.arange(count), _RAGGED_PROBES)
        values = self.tiles.values(which[:, None], index)
        weight = np.where(is_ordinary(values), _MATCH_MERIT, 1)
        for number, layout in enumerate(layouts if len(layouts) > 1 else ()):
            cells = layout.cells_at(index)
            inside = (room[:, None] > np.array(cells).T).all(axis=2)
            matches = (
                is_near(self.tiles, self.target, values, tiling.starts[entries, None] + layout.offset_of(cells))
                & inside
            )
            share = matches.sum(axis=1) / np.maximum(inside.sum(axis=1), 1)
            merit[:, number] += (2 * share > 1) * (matches * weight).sum(axis=1) + (share == 1) * (_MATCH_MERIT - 1)
        choice = merit.argmax(axis=1)
        for some in rows_by_group(choice):
            tiling.put(entries[some], layouts[choice[some[0]]])


def matching_extents(tiles: Tiles, target: Target, tiling: Tiling, which: Ints) -> tuple[Ints, Array]:
    """Return for each of these tiles how far it matches the golden along each axis, and whether all within does."""
    extents, is_solid = tiling.valid[which], np.zeros(len(which), bool)
    for layout, valid, some in tiling.take(which).variants():
        index = layout.valid_places(valid, int(tiling.counts[which[some[0]]]))
        cells = layout.cells_at(index)
        values = tiles.values(which[some, None], index)
        matches = is_near(tiles, target, values, tiling.starts[which[some], None] + layout.offset_of(cells))
        within = np.ones_like(matches)
        for axis, coordinate in enumerate(cells):
            on_edge = np.prod([other == 0 for number, other in enumerate(cells) if number != axis], axis=0) > 0
            extents[some, axis] = np.where(on_edge & ~matches, coordinate, valid[axis]).min(axis=1, initial=valid[axis])
            within &= coordinate < extents[some, axis, None]
        is_solid[some] = within.any(axis=1) & (matches | ~within).all(axis=1)
    return extents, is_solid


def is_sample(tiles: Tiles, target: Target, tiling: Tiling) -> bool:
    """Return whether the user dumped the start of every tile: small pieces at a regular pitch, on all cores.

    One tile a core is never a sample, as it may be only the first loop.
    """
    starts = np.unique(tiling.starts[tiling.placed])
    if (
        len(starts) < 2
        or tiles.idle_cores
        or tiles.per_core.max() < 2
        or tiling.sizes[tiling.placed].sum() >= target.size
    ):
        return False
    size = np.median(tiling.sizes[tiling.placed])
    if _is_regular(starts, target.size):
        return bool(size * SAMPLE_PITCH <= starts[1] - starts[0])
    row_stride = int(tiling.layout_field("row_stride").max())
    shape = target.shape if target.strides and target.shape else (-(-target.size // (row_stride or 1)), row_stride or 1)
    along = [np.unique(axis) for axis in np.unravel_index(starts, shape)]
    # One place along the first axis is no pitch: all the later rows may be work that was not done.
    first_long = next(len(places) for places, length in zip(along, shape, strict=True) if length > 1)
    is_grid = first_long > 1 and math.prod(map(len, along)) == len(starts) and all(map(_is_regular, along, shape))
    return bool(is_grid and size * len(starts) * SAMPLE_PITCH <= target.size)


def _is_regular(places: Ints, length: int) -> bool:
    """No gap is longer than the first, and that one comes again and again. Tails make shorter ones."""
    gaps = np.diff(places, append=length + places[0])
    is_pitch = gaps == gaps[0]
    return bool(gaps.max() == gaps[0] and is_pitch.mean() >= _PITCHED and is_pitch.sum() >= min(2, len(gaps) - 1))


def usual_extent(tiling: Tiling) -> Extent:
    """Return the valid extent that most tiles have. Of two that are as common, the larger one counts."""
    _, valid, _ = max(tiling.take(tiling.placed).variants(), key=lambda one: len(one[2]) * math.prod(one[1]))
    return valid
