"""What a labels file says about the inside of a tile: how it is stored, and how much of it is valid."""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from dumpview.messages import Text
from dumpview.model import dtypes
from dumpview.model.errors import OptionError
from dumpview.model.records import Tensor
from dumpview.tensors.fractal import FRACTAL_LAYOUTS, TILE, Blocks, block_width
from dumpview.tensors.label_file import LARGEST, one_of, whole_number
from dumpview.tensors.shapes import LAYOUTS, Shape, format_shape, parse_shape
from dumpview.tensors.tiling import Extent, TileLayout

ALL = -1  # as a size: as many as there are
_MOST_VALUES = 1 << 28  # in a tile


class TileShape(NamedTuple):
    """The fields are keys of the labels file. A tile whose shape has one size is flat."""

    shape: Shape = (ALL,)
    valid: Shape = (ALL,)
    layout: str = "nd"
    c0: int | None = None
    row_stride: int | None = None
    plane_stride: int | None = None

    @staticmethod
    def parse(table: Mapping[str, Any]) -> "TileShape":
        shape = parse_shape(table.get("shape")) or (ALL,)
        if len(shape) > len(Extent._fields):
            if table.get("valid", ALL) != ALL:
                raise OptionError(Text("shape: with valid, it can have at most three sizes: planes, rows and columns"))
            shape = (max(math.prod(shape[:-2]), ALL), *shape[-2:])
        if abs(math.prod(shape)) > _MOST_VALUES:
            raise OptionError(Text("shape: {shape} is too large for a tile", shape=format_shape(shape)))
        layout = one_of(table, "layout", (*LAYOUTS, "transposed")) or "nd"
        if layout != "nd" and len(shape) == 1:
            raise OptionError(Text("the layout {layout} needs the shape of a matrix, such as 32x48", layout=layout))
        return TileShape(
            shape=shape,
            valid=_parse_valid(table.get("valid", ALL), shape),
            layout=layout,
            c0=whole_number(table, "c0", least=1, most=1024),
            row_stride=whole_number(table, "row_stride", least=1),
            plane_stride=whole_number(table, "plane_stride", most=LARGEST),
        )

    def resolve(self, shared: Tensor, count: int) -> tuple[TileLayout, Extent]:
        """The layout and the valid extent of a tile of `count` values."""
        known = abs(math.prod(self.shape))
        sizes = [max(-(-count // known), 1) if size == ALL else size for size in self.shape]
        valid_sizes = [size if kept == ALL else min(kept, size) for size, kept in zip(sizes, self.valid, strict=True)]
        stored, valid = Extent.of(tuple(sizes)), Extent.of(tuple(valid_sizes))
        if len(sizes) == 1:
            return TileLayout.flat(stored.columns), valid
        rows, columns, c0 = stored.rows, stored.columns, TILE
        if self.layout in FRACTAL_LAYOUTS:
            c0 = self.c0 or _usual_c0(shared, self.layout)
            as_stored = self.c0 or math.prod(stored) == count
            if not (as_stored and _has_whole_blocks(self.layout, stored, c0)):
                rows, columns = Blocks.of(self.layout, stored, c0).padded
        row_stride = self.row_stride or max(valid.columns, 1)
        plane_stride = valid.rows * row_stride if self.plane_stride is None else self.plane_stride
        layout = TileLayout(self.layout, rows, columns, row_stride, c0)
        if len(sizes) > 2:
            layout = layout._replace(planes=stored.planes, plane_stride=plane_stride)
        return layout, valid


def _usual_c0(shared: Tensor, layout: str) -> int:
    return block_width(dtypes.named(shared.data_type), shared.position if layout == "nz" else None)


def _has_whole_blocks(layout: str, stored: Extent, c0: int) -> bool:
    """A kernel may choose any pitch along an axis that is not cut into blocks."""
    if layout == "zz":
        return stored.rows % TILE == 0 and stored.columns % c0 == 0
    return (stored.columns if layout == "nz" else stored.rows) % c0 == 0


def _parse_valid(given: Any, shape: Shape) -> Shape:
    words = re.split(r"\s*[x,*]\s*", str(given).lower().strip("[](), "))
    if not all(re.fullmatch(r"-1|[0-9]{1,12}", word) for word in words):
        template = "valid: {given!r} is not a size; write 3, 2x777, or -1x777 for 777 values of every row"
        raise OptionError(Text(template, given=given))
    valid = tuple(map(int, words))
    if valid == (ALL,):
        return valid * len(shape)
    sizes = {"valid": format_shape(valid), "shape": format_shape(shape)}
    if len(valid) != len(shape):
        template = (
            "valid: {valid} needs a shape with the same number of sizes, but no shape is given"
            if shape == (ALL,)
            else "valid: {valid} needs a shape with the same number of sizes, but the shape is {shape}"
        )
        raise OptionError(Text(template, **sizes))
    if any(size != ALL and kept > size for size, kept in zip(shape, valid, strict=True)):
        raise OptionError(Text("valid: {valid} is larger than the shape {shape}", **sizes))
    return valid
