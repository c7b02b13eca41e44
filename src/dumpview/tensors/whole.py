"""A checkpoint's tiles put together as one tensor, and how to do that with no golden."""

import math
import mmap
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from dumpview import messages
from dumpview.formats.golden.mapping import about_to_read
from dumpview.messages import Text
from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import chunks_of, ints, ranks_within
from dumpview.model.dtypes import Array, DataType
from dumpview.model.errors import OptionError
from dumpview.tensors.shapes import Shape, format_shape
from dumpview.tensors.tiling import NOWHERE, Tiling, without_padding

_MOST_CELLS = 1 << 28
_EXACT_IN_FLOAT64 = 1 << 53


@dataclass(kw_only=True)
class Whole:
    """The arrays have one shape and raw values. They can be large, so only parts of them are ever converted."""

    name: str
    key: str  # for a file
    launch: int | None
    data_type: DataType
    values: Array
    covered: Array  # False in a hole, where `values` means nothing
    expected: Array | None = None
    expected_type: DataType | None = None
    wrong: Array | None = None
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def holes(self) -> int:
        return self.covered.size - int(np.count_nonzero(self.covered))

    def with_nan_in_holes(self) -> Iterator[Array]:
        """Yield the flat values in parts, in a type of plain NumPy. With holes, integers become float64."""
        for part in chunks_of(self.values.size, 1 << 20):
            values = self.data_type.numbers(about_to_read(self.values.reshape(-1)[part]))
            if self.holes and values.dtype.kind != "f":
                if max(int(values.max()), -int(values.min())) > _EXACT_IN_FLOAT64:
                    template = (
                        "{name} has values that no tile covers, and float64 cannot hold its integers exactly; "
                        "export the tiles instead"
                    )
                    raise OptionError(Text(template, name=self.name))
                values = values.astype("f8")
            yield np.where(self.covered.reshape(-1)[part], values, values.dtype.type(np.nan)) if self.holes else values


def sparse_zeros(shape: int | Shape, dtype: Any) -> Array:
    """Only the pages that are written take memory. NumPy would ask for pages of 2 MiB."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.ndarray(shape, dtype, mmap.mmap(-1, max(size, 1), access=mmap.ACCESS_COPY))


def whole_of_tiles(rows: TensorRows, tiling: Tiling, *, name: str, key: str, shape: Shape | None) -> Whole:
    """Put together tiles of one type, of which some have a place."""
    if tiling.starts.min() < NOWHERE:
        raise OptionError(Text("a tile of {name} lies before the start of the whole tensor", name=name))
    if not tiling.placed.any():
        raise OptionError(Text("the labels file does not list any dumped tile of {name}", name=name))
    unlisted = np.count_nonzero(~tiling.placed)
    rows, tiling = without_padding(rows.take(tiling.placed), tiling.take(tiling.placed)), tiling.take(tiling.placed)
    first, (_, starts, lengths) = rows.shared_of(0), tiling.pieces()
    full = _shape_that_holds(int((starts + lengths).max(initial=0)), shape or (-1, *_inner_shape(tiling)), name)
    data_type = dtypes.named(first.data_type)
    raw, cells = rows.raw(data_type), np.repeat(starts, lengths) + ranks_within(ints(lengths))
    laid_out, covered = sparse_zeros(math.prod(full), raw.dtype), sparse_zeros(math.prod(full), bool)
    laid_out[cells], covered[cells] = raw, True
    warnings: list[str] = []
    if clashes := int(np.count_nonzero(data_type.bits(laid_out[cells]) != data_type.bits(raw))):
        template = "tiles of {name} overlap and differ in {values}; the later tiles' values are used"
        warnings.append(Text(template, name=name, values=messages.values(clashes)))
    if unlisted:
        template = "{name} is assembled without {tiles} that the labels file does not list"
        warnings.append(Text(template, name=name, tiles=messages.tiles(int(unlisted))))
    if not shape or -1 in shape:
        template = "{name} is assumed to end with its last dumped tile, so its shape is {shape}"
        warnings.append(Text(template, name=name, shape=format_shape(full)))
    return Whole(
        name=name,
        key=key,
        launch=first.launch,
        data_type=data_type,
        values=laid_out.reshape(full),
        covered=covered.reshape(full),
        warnings=warnings,
    )


def _inner_shape(tiling: Tiling) -> Shape:
    """Return all axes of the whole but the first, as far as the strides tell them."""
    layouts = [layout for layout, _ in tiling.by_layout(np.arange(len(tiling)))]
    row_strides = {int(layout.row_stride) for layout in layouts} - {0}
    plane_strides = {int(layout.plane_stride) for layout in layouts} - {0}
    inner: Shape = tuple(row_strides) if len(row_strides) == 1 else ()
    if inner and len(plane_strides) == 1 and not min(plane_strides) % inner[0]:
        return (min(plane_strides) // inner[0], *inner)
    return inner


def _shape_that_holds(end: int, shape: Shape, name: str) -> Shape:
    known = max(math.prod(size for size in shape if size != -1), 1)
    full = tuple(-(-end // known) if size == -1 else size for size in shape)
    if math.prod(full) < end:
        template = "the tiles of {name} need {end:,} values, more than the shape {shape} of the whole tensor holds"
        raise OptionError(Text(template, name=name, end=end, shape=format_shape(full)))
    if math.prod(full) > _MOST_CELLS:
        template = "{name} would have {count:,} values, which is too many to assemble"
        raise OptionError(Text(template, name=name, count=math.prod(full)))
    return full
