"""Leave out the values that a labels file, or the printer of a tile, calls padding."""

import math
from collections.abc import Callable

from dumpview.messages import Text, values
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints
from dumpview.model.names import checkpoint_name
from dumpview.model.records import Tensor
from dumpview.tensors.labels import Label, Labels
from dumpview.tensors.shapes import Shape
from dumpview.tensors.tiling import Extent, TileLayout, Tiling, without_padding

_LONGEST_AXIS = 1 << 20  # a damaged log can claim any shape


def valid_shape(tensor: Tensor) -> Shape | None:
    """The part of its shape that holds data, if the tensor's printer has said that this is not all of it."""
    valid = dict(tensor.details).get("valid_shape") if tensor.details else None
    if not tensor.shape or not isinstance(valid, tuple) or len(valid) != len(tensor.shape) or valid == tensor.shape:
        return None
    fits = all(type(size) is int and 0 <= size <= whole for size, whole in zip(valid, tensor.shape, strict=True))
    return valid if fits else None


class Padding:
    """`warn` hears once of each checkpoint that its label does not fit."""

    def __init__(self, labels: Labels, warn: Callable[[str], None]) -> None:
        self._labels = {name: label for name, label in labels.by_name.items() if label.describes_padding}
        self._warn = warn
        self._misfits: set[str] = set()

    def leave_out(self, rows: TensorRows) -> TensorRows:
        """Return the same tensors with only their valid values, in row-major order."""
        if not self._labels and not any(map(valid_shape, rows.shared_fields)):
            return rows
        return without_padding(rows, self.tiling(rows))

    def tiling(self, rows: TensorRows) -> Tiling:
        """Return how each tensor is stored and how much of it is valid. Only listed tiles have a place."""
        tiling = Tiling.flat(rows.count)
        for (shape, valid, name), some in rows.grouped_by(_what_says_padding):
            if shape and valid:
                stored, kept = (Extent.of(tuple(min(n, _LONGEST_AXIS) for n in one)) for one in (shape, valid))
                tiling.put(some, TileLayout.unbroken("nd", stored, kept), kept)
            elif label := self._labels.get(name or ""):
                self._apply(label, rows.take(some), tiling, some)
        return tiling

    def _apply(self, label: Label, rows: TensorRows, tiling: Tiling, own: Ints) -> None:
        said = label.extents(rows)
        tiling.starts[own] = said.starts
        for layout, valid, some in said.variants():
            count, room = int(rows.count[some[0]]), math.prod(layout.extent)
            if count <= room:
                tiling.put(own[some], layout, valid)
            elif label.name not in self._misfits:
                self._misfits.add(label.name)
                name = checkpoint_name(int(rows.desc[some[0]]), label.name)
                template = (
                    "{name} has {values}, but its label's shape holds only {room:,}; "
                    "no padding is left out of such a tensor"
                )
                self._warn(Text(template, name=name, values=values(count), room=room))


def _what_says_padding(shared: Tensor) -> tuple[Shape | None, Shape | None, str | None]:
    if valid := valid_shape(shared):
        return shared.shape, valid, None
    # With no desc it is an array whose key only happens to be a label, such as the label's golden.
    return None, None, None if shared.desc is None else shared.label
