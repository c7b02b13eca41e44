"""The layouts that a tile of some size can have. A *family* is one `TileLayout` whose sizes are arrays."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from dumpview.model.columns import Ints, ints
from dumpview.tensors.finding.sides import CUBE_BUFFERS, Tiles
from dumpview.tensors.fractal import FRACTAL_LAYOUTS, TILE
from dumpview.tensors.tiling import TileLayout

_MOST_IN_A_FAMILY = 200


def divisors(count: int) -> Ints:
    small = np.arange(1, math.isqrt(count) + 1)
    small = small[count % small == 0]
    return np.union1d(small, count // small)


def _block(order: str, c0: int) -> tuple[int, int]:
    """The rows and the columns of a tile in this order are multiples of these."""
    return {"nz": (TILE, c0), "zz": (TILE, c0), "zn": (c0, TILE)}.get(order, (1, 1))


def matrix_layouts(tiles: Tiles, count: int, strides: Sequence[int]) -> Iterator[TileLayout]:
    """Families, the plainest first. A dump of the first values only can end in the middle of a row or a block."""
    c0, even = tiles.c0, divisors(count)
    for stride in strides:
        padded = [stride + -stride % block for block in (c0, TILE, 2 * c0, 4 * c0, 8 * c0, 16 * c0)]
        usual = [*padded, *(shape[-1] for shape in tiles.shapes), *range(c0, 17 * c0, c0)]
        widths = np.union1d(even[:_MOST_IN_A_FAMILY], ints([width for width in usual if 0 < width < count + c0]))
        yield TileLayout("nd", -(-count // widths), widths, stride, c0)
    for stride in strides:
        for order in FRACTAL_LAYOUTS:
            down, across = _block(order, c0)
            blocks = np.union1d(divisors(max(count // (down * across), 1)), np.arange(1, 9))
            blocks = blocks[blocks * down * across <= count]
            others = -(-count // (blocks * down * across))
            if len(blocks):
                rows, columns = (blocks, others) if order == "nz" else (others, blocks)
                yield TileLayout(order, rows * down, columns * across, stride, c0)
        yield TileLayout("transposed", even[:_MOST_IN_A_FAMILY], count // even[:_MOST_IN_A_FAMILY], stride, c0)


def box_layouts(tiles: Tiles, count: int, strides: Sequence[int]) -> Iterator[TileLayout]:
    """Families of several matrices to a tile, such as one for each head or channel."""
    if len(strides) < 2:
        return
    even = divisors(count)
    planes, columns = (axis.ravel() for axis in np.meshgrid(even[1:24], even, indexing="ij"))
    rows, rest = np.divmod(count, planes * columns)
    for row_stride, plane_stride in combinations(sorted(strides), 2):
        for order in ("nd", *FRACTAL_LAYOUTS) if tiles.position in CUBE_BUFFERS else ("nd",):
            down, across = _block(order, tiles.c0)
            sound = (rest == 0) & (rows > 1) & (rows % down == 0) & (columns % across == 0) & (columns > 1)
            some = np.flatnonzero(sound & (columns < 2 * row_stride + 2 * tiles.c0))[:_MOST_IN_A_FAMILY]
            if len(some) and not plane_stride % row_stride:
                yield TileLayout(order, rows[some], columns[some], row_stride, tiles.c0, planes[some], plane_stride)


def resized(usual: TileLayout, count: int) -> list[TileLayout]:
    """Layouts of the usual kind for a tile of another size, those first that keep most of its sides."""
    if usual.is_flat:
        return [TileLayout.flat(count)]
    down, across = _block(usual.order, usual.c0)
    extents = [
        (planes, count // (planes * columns), columns)
        for planes in divisors(count).tolist()
        if planes <= usual.planes
        for columns in divisors(count // planes).tolist()
        if not columns % across and not count // (planes * columns) % down
    ]

    def unlikeness(extent: tuple[int, int, int]) -> tuple[bool, int, bool]:
        larger = any(size > most for size, most in zip(extent, usual.extent, strict=True))
        return larger, sum(np.not_equal(extent, usual.extent)), extent[2] != usual.columns

    layouts = [usual._replace(planes=p, rows=r, columns=c) for p, r, c in sorted(extents, key=unlikeness)]
    return layouts or [usual]
