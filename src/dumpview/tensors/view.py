"""`--shape` and `--layout`: give tensors their logical shape, in row-major order."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from dumpview.messages import SEMICOLON, Text, values
from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import group_rows, rows_by_group
from dumpview.model.errors import OptionError
from dumpview.model.names import checkpoint_name
from dumpview.model.records import Tensor
from dumpview.tensors.fractal import FRACTAL_LAYOUTS, Blocks, block_width
from dumpview.tensors.labels import Label, Labels
from dumpview.tensors.padding import Padding
from dumpview.tensors.shapes import Shape, fitting_shape, format_shape, resolve_shape
from dumpview.tensors.tiling import Extent, TileLayout, Tiling, without_padding

_MOST_COMPLAINTS = 20
_UNCHANGED = SEMICOLON + Text("it stays as dumped")


class Asked(NamedTuple):
    shape: Shape | None = None
    layout: str | None = None


class Plan(NamedTuple):
    """How some like tensors are to be seen. Without a layout, their values stay in their order."""

    shape: Shape | None
    layout: TileLayout | None = None


@dataclass
class View:
    shape: Shape | None = None
    layout: str | None = None
    labels: Labels = field(default_factory=Labels)

    def __post_init__(self) -> None:
        self._complaints: dict[str, str] = {}  # each with the warning to give for it
        self._misfits: dict[str | None, set[str]] = {}  # by label, the complaints that a whole may settle
        self._fitted = False
        self._padding_warnings: list[str] = []
        # `--layout` says anew how the values are stored, so what the labels call padding does not hold.
        self._padding = Padding(Labels() if self.layout else self.labels, self._padding_warnings.append)

    def apply(self, rows: TensorRows) -> TensorRows:
        """Return the tensors without padding, each with a shape that has exactly its values, or with none."""
        return without_padding(*self.describe(rows))

    def describe(self, rows: TensorRows) -> tuple[TensorRows, Tiling]:
        """Return the tensors with their logical shapes and their values as dumped, and how those are stored."""
        tiling = self._padding.tiling(rows)
        counts = tiling.sizes
        descs = rows.desc if self.shape or self.layout else rows.shared_index  # a complaint names the desc
        firsts, group = group_rows(rows.shared_index, counts, descs)
        shared_fields = []
        for first, some in zip(firsts.tolist(), rows_by_group(group), strict=True):
            shape, layout = self._plan(rows, first, int(counts[first]))
            shared_fields.append(replace(rows.shared_of(first), shape=shape))
            if shape and layout:
                tiling.put(some, layout, Extent.of(shape))
        return replace(rows, shared_fields=shared_fields, shared_index=group), tiling

    def asked_for(self, label: str | None) -> Asked:
        """Return the shape and the layout that the user gave for the tiles with this label."""
        known = self.labels.by_name.get(label or "")
        return Asked(self.shape or (known.shape if known else None), self.layout or (known.layout if known else None))

    def claim(self, count: int, label: str | None) -> Shape | None:
        """The shape that was asked for, if it does not fit the tensors but fits their whole, which has this size."""
        shape = fitting_shape(self._left_to_apply(self.labels.by_name.get(label or "")).shape, count)
        if label not in self._misfits or not shape:
            return None
        self._fitted = True
        for text in self._misfits[label]:
            self._complaints.pop(text, None)
        return shape

    def warnings(self) -> list[str]:
        """What did not fit. If nothing did, the options are wrong."""
        if self._complaints and not self._fitted and (self.shape or self.layout):
            raise OptionError(next(iter(self._complaints)))
        return [*self._padding_warnings, *self._complaints.values()]

    def _left_to_apply(self, label: Label | None) -> Asked:
        """The options outrank the label."""
        if not label or (label.describes_padding and not self.layout):  # then `Padding` has applied the label
            return Asked(self.shape, self.layout)
        return Asked(self.shape or label.shape, self.layout or label.layout)

    def _plan(self, rows: TensorRows, row: int, count: int) -> Plan:
        shared = rows.shared_of(row)
        own = fitting_shape(shared.shape, count)
        label = self.labels.of(shared)
        asked, layout = self._left_to_apply(label)
        name = checkpoint_name(None if shared.desc is None else int(rows.desc[row]), shared.label)
        if own and count and layout in (None, "nz") and _is_recorded_nz(shared, own):
            return self._recorded_nz(shared, name, own, asked)
        if layout in FRACTAL_LAYOUTS:
            return self._fractal(shared, name, count, asked or shared.shape, str(layout)) or Plan(own)
        if asked and not fitting_shape(asked, count):
            template = "{name} has {values}, so it does not fit the shape {shape}"
            text = Text(template, name=name, values=values(count), shape=format_shape(asked))
            self._complain(text, _UNCHANGED)
            self._misfits.setdefault(shared.label, set()).add(text)
            return Plan(own)
        self._fitted = True
        return Plan(fitting_shape(asked, count) or own)

    def _complain(self, text: str, outcome: str = "") -> None:
        if len(self._complaints) < _MOST_COMPLAINTS:
            self._complaints[text] = text + outcome

    def _fractal(self, shared: Tensor, name: str, count: int, shape: Shape | None, layout: str) -> Plan | None:
        if shape is None or len(shape) < 2 or 0 in shape:
            template = (
                "the layout {layout} needs rows and columns, but --shape is {shape}; write it like 32x48"
                if self.shape
                else "the layout {layout} needs the shape of a matrix, but {name} has none; give one with --shape"
            )
            self._complain(Text(template, layout=layout, name=name, shape=format_shape(self.shape or ())), _UNCHANGED)
            return None
        shape = resolve_shape(shape, count)
        c0 = block_width(dtypes.named(shared.data_type), shared.position if layout == "nz" else None)
        blocks = Blocks.of(layout, shape, c0)
        needed = math.prod(shape[:-2]) * blocks.size
        if needed > count:
            template = "{name} has {values}, but the shape {shape} in the layout {layout} needs {needed:,}"
            text = Text(
                template, name=name, values=values(count), shape=format_shape(shape), layout=layout, needed=needed
            )
            self._complain(text, _UNCHANGED)
            return None
        if needed < count:
            template = "the shape {shape} in the layout {layout} uses {needed:,} of the {count:,} values of {name}"
            self._complain(
                Text(template, shape=format_shape(shape), layout=layout, needed=needed, count=count, name=name)
            )
        self._fitted = True
        return Plan(shape, TileLayout.unbroken(layout, Extent.of((*shape[:-2], *blocks.padded)), Extent.of(shape), c0))

    def _recorded_nz(self, shared: Tensor, name: str, stored: Shape, asked: Shape | None) -> Plan:
        """An operator dump stores [..., N1, M1, M0, N0], and knows the shape without the padding."""
        *batch, n1, m1, m0, n0 = stored
        padded = (*batch, m1 * m0, n1 * n0)

        def fits(shape: object) -> bool:
            if not isinstance(shape, tuple) or len(shape) < 2 or not all(type(n) is int and n > 0 for n in shape):
                return False
            return math.prod(shape[:-2]) == math.prod(batch) and shape[-2] <= m1 * m0 and shape[-1] <= n1 * n0

        if asked and not fits(asked):
            template = "{name} is stored as {stored}, which cannot hold {shape}"
            self._complain(Text(template, name=name, stored=format_shape(stored), shape=format_shape(asked)))
        else:
            self._fitted = True
        candidates: list[Any] = [asked, dict(shared.details).get("original_shape")]
        shape: Shape = next((one for one in candidates if fits(one)), padded)
        return Plan(shape, TileLayout.unbroken("nz", Extent.of(padded), Extent.of(shape), n0))


def _is_recorded_nz(shared: Tensor, stored: Shape) -> bool:
    return len(stored) >= 4 and ("format", "FRACTAL_NZ") in shared.details
