"""The layout of a checkpoint's tiles: how they are stored, and how far apart their rows lie in the golden."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dumpview.model.columns import Ints, chunks, divisors, ints
from dumpview.model.dtypes import Array
from dumpview.tensors.fractal import FRACTAL_LAYOUTS, TILE
from dumpview.tensors.infer.evidence import MISMATCH, Probes, correlation, likeness_bits
from dumpview.tensors.infer.sides import Target, Tiles
from dumpview.tensors.scale import even_sample, is_ordinary
from dumpview.tensors.tiling import TileLayout

_PROBES, _MANY_PROBES = 64, 512  # values of each seed; it takes many to see a last row or column
_SIFTED = 16  # times as many are looked at, to leave out zeros and masks
_MOST_DIVISORS = 160  # the smallest ones are tried as widths and as strides
_PLAINER = 4  # bits by which a layout has to beat a plainer one
_MOST_PADDED = 8  # times its row is the longest that a row of a buffer is taken to be
_LINE, _REPEAT = 4, 8  # blocks of 32 bytes: in a line that rows are also padded to, and in a repeat of the vector unit
_GOOD_ENOUGH = 0.95  # as a share of matches or as a correlation, which ends the search
_AT_ONCE = 1 << 19  # values, which bounds the memory


class Seeds(NamedTuple):
    """Tiles of one size. The value at `element` of each is taken to be the golden's value at `place`."""

    tile: Ints
    element: Ints
    place: Ints


def block_of(order: str, c0: int) -> tuple[int, int]:
    """Return the numbers of which the rows and the columns of a tile in this order are multiples."""
    return {"nz": (TILE, c0), "zz": (TILE, c0), "zn": (c0, TILE)}.get(order, (1, 1))


class LayoutSearch:
    """Tries *families*, the plainest first. A family is one `TileLayout` whose sizes are columns of numbers."""

    def __init__(
        self, tiles: Tiles, target: Target, seeds: Seeds, *, by_likeness: bool = False, thorough: bool = False
    ) -> None:
        """A `thorough` search tries every family on more values, and padding does not count against a layout."""
        self._thorough, probes = thorough, _MANY_PROBES if thorough else _PROBES
        self._tiles, self._target, self._seeds, self._by_likeness = tiles, target, seeds, by_likeness
        self._count = int(tiles.counts[seeds.tile[0]])
        index = even_sample(np.arange(self._count), _SIFTED * probes)
        is_telling = is_ordinary(tiles.values(seeds.tile[:, None], index)).any(axis=0)
        self._index = even_sample(index[is_telling] if is_telling.any() else index, probes)
        self._probes = Probes(tiles, target, tiles.values(seeds.tile[:, None], self._index))
        self._given = tiles.stored.layouts[tiles.stored.layout_index[seeds.tile[0]]]
        self._best, self._bits = self._given, -np.inf

    def best(self) -> TileLayout:
        if self._tiles.has_addresses:  # a dump from GM is one unbroken piece
            return TileLayout.flat(self._count) if self._given.order == "nd" else self._given
        for family in self._families():
            sizes = np.column_stack(np.broadcast_arrays(*family[1:4], *family[5:])).reshape(-1, 5)
            for part in chunks(np.full(len(sizes), self._probes.values.size), _AT_ONCE):
                bits, quality = self._rate(_with_sizes(family, sizes[part].T[..., None, None]))
                is_cut = sizes[part][:, [0, 1, 3]].prod(axis=1) != self._count
                best = int((bits - _PLAINER * is_cut).argmax())
                layout = _with_sizes(family, sizes[part][best].tolist())
                if bits[best] > self._bits + _PLAINER:
                    self._best, self._bits = layout, bits[best]
                    if quality[best] >= _GOOD_ENOUGH:
                        return layout
        return self._best

    def _rate(self, layouts: TileLayout) -> tuple[Array, Array]:
        """Return the bits of each layout, and how near it is to a perfect one."""
        seeds, size = self._seeds, self._target.size
        starts = seeds.place[:, None] - layouts.offset_of(layouts.cells_at(seeds.element[:, None]))
        cells = layouts.cells_at(self._index)
        places = starts + layouts.offset_of(cells)
        inside = (starts >= 0) & (places < size)
        if np.any(layouts.row_stride):
            inside &= starts % layouts.row_stride + cells.column < layouts.row_stride
        golden, flat = self._target.values.take(places, mode="clip"), (len(places), -1)
        if self._by_likeness:
            likeness, count = correlation(self._probes.values.ravel(), golden.reshape(flat), inside.reshape(flat))
            bits = likeness_bits(likeness, count)
            return bits, likeness * (count * 2 > self._probes.values.size)
        gains = self._probes.gains(golden) * inside
        if self._thorough:
            return np.maximum(gains, 0).sum(axis=(1, 2)), np.zeros(len(gains))
        matching = ((gains != MISMATCH) & inside).sum(axis=2)
        return (gains.sum(axis=(1, 2)), np.median(matching, axis=1) / len(self._index))

    def _families(self) -> Iterator[TileLayout]:
        tiles, given, size = self._tiles, self._given, self._target.size
        any_stride = divisors(size)[:_MOST_DIVISORS]
        if not given.is_flat:
            strides = np.union1d(any_stride, [*self._target.strides, given.row_stride]).astype(int)
            yield given
            yield given._replace(row_stride=strides, plane_stride=strides * given.rows * (given.planes > 1))
            return
        yield given
        if tiles.stored.valid[self._seeds.tile[0], 2] < self._count:
            return
        for strides in (ints([*self._target.strides, 1]), np.setdiff1d(any_stride, self._target.strides)):
            yield from (family for order in tiles.orders for family in self._matrices(order, strides))
        yield from self._boxes(any_stride)
        # A tile in a wrong order is a finding, which needs its place too.
        wrong_orders = (order for order in ("transposed", *FRACTAL_LAYOUTS) if order not in tiles.orders)
        yield from (family for order in wrong_orders for family in self._matrices(order, ints(self._target.strides)))

    def _matrices(self, order: str, strides: Ints) -> Iterator[TileLayout]:
        """A dump of the first values only can end in the middle of a row or a block."""
        count, c0, (down, across) = self._count, self._tiles.c0, block_of(order, self._tiles.c0)
        if not len(strides) or count < down * across:
            return
        widths = divisors(count)[:_MOST_DIVISORS]
        if order in ("nd", "zz", "zn"):
            padded = [stride + -stride % block for stride in self._target.strides for block in (c0, TILE, _LINE * c0)]
            narrow = range(c0, (_REPEAT + 1) * c0, c0)
            widths = np.union1d(widths, [width for width in (*padded, *narrow) if width < count])
        if (shape := self._tiles.asked.shape) and len(shape) > 1 and self._tiles.rows.shared_of(0).shape:
            widths = ints(self._tiles.rows.shared_of(self._seeds.tile[0]).shape or [count])[-1:]
        widths = ints(widths[widths % across == 0])
        widths, strides = _every_pair(widths, strides)
        sound = widths <= np.maximum(_MOST_PADDED * strides, c0)
        if sound.any():
            yield TileLayout(order, -(-count // (widths[sound] * down)) * down, widths[sound], strides[sound], c0)

    def _boxes(self, strides: Ints) -> Iterator[TileLayout]:
        """Several matrices to a tile, such as one for each head. The best matrix so far gives their width."""
        matrix = self._best
        if matrix.is_flat:
            return
        planes, plane_stride = _every_pair(divisors(matrix.rows)[1:], strides[strides % matrix.row_stride == 0])
        rows = matrix.rows // planes
        sound = (rows % block_of(matrix.order, matrix.c0)[0] == 0) & (plane_stride > matrix.row_stride)
        if sound.any():
            yield matrix._replace(rows=rows[sound], planes=planes[sound], plane_stride=plane_stride[sound])


def _with_sizes(family: TileLayout, sizes: Any) -> TileLayout:
    rows, columns, row_stride, planes, plane_stride = sizes
    return TileLayout(family.order, rows, columns, row_stride, family.c0, planes, plane_stride)


def _every_pair(first: Ints, second: Ints) -> tuple[Ints, Ints]:
    return np.tile(first, len(second)), np.repeat(second, len(first))


def resized(usual: TileLayout, count: int) -> list[TileLayout]:
    """Return the layouts of the usual kind that a tile of another size can have."""
    if usual.is_flat:
        return [TileLayout.flat(count)]
    down, across = block_of(usual.order, usual.c0)
    layouts = [
        usual._replace(planes=planes, rows=count // (planes * columns), columns=columns)
        for planes in divisors(count).tolist()
        if planes <= usual.planes
        for columns in divisors(count // planes).tolist()
        if not columns % across and not count // (planes * columns) % down
    ]
    return layouts or [usual]
