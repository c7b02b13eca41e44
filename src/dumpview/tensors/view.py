"""`--shape` and `--layout`: give tensors their logical shape, in row-major order."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, group_rows, rows_by_group
from dumpview.model.errors import OptionError
from dumpview.model.names import checkpoint_name, counted
from dumpview.model.records import Tensor
from dumpview.tensors.fractal import FRACTAL_LAYOUTS, Blocks, block_width
from dumpview.tensors.labels import Labels
from dumpview.tensors.shapes import Shape, fitting_shape, format_shape, resolve_shape

Plan = tuple[Shape | None, Ints | None]  # the shape, and where its elements are stored if not in order


@dataclass
class View:
    shape: Shape | None = None
    layout: str | None = None
    labels: Labels = field(default_factory=Labels)

    def __post_init__(self) -> None:
        self._complaints: dict[str, None] = {}
        self._misfits: dict[str | None, set[str]] = {}  # by label, the complaints that a whole may settle
        self._fitted = False

    def apply(self, rows: TensorRows) -> tuple[TensorRows, dict[int, Ints]]:
        """Rows whose shape, if any, has exactly their values; and per form the places that those were taken from."""
        firsts, variant = group_rows(
            rows.shared_index, rows.count, rows.desc if self.shape or self.layout else rows.shared_index
        )
        viewed = replace(rows, shared_fields=[], shared_index=variant, start=rows.start.copy(), count=rows.count.copy())
        pieces, taken = [rows.data], {}
        size = len(rows.data)
        for first, some in zip(firsts.tolist(), rows_by_group(variant), strict=True):
            shared = rows.shared_fields[rows.shared_index[first]]
            shape, places = self._plan(shared, int(rows.desc[first]), int(rows.count[first]))
            if places is not None:
                data_type = dtypes.named(shared.data_type)
                ordered = rows.take(some).raw(data_type).reshape(len(some), -1).take(places, axis=1)
                pieces += [bytes(-size % 8), ordered.tobytes()]
                size += -size % 8
                viewed.start[some] = range(size, size + ordered.nbytes, ordered[0].nbytes)
                viewed.count[some], taken[len(viewed.shared_fields)] = len(places), places
                size += ordered.nbytes
            viewed.shared_fields.append(replace(shared, shape=shape))
        return replace(viewed, data=b"".join(pieces)) if taken else viewed, taken

    def claim(self, count: int, label: str | None) -> Shape | None:
        """The shape that was asked for, if it does not fit the tensors but fits their whole, which has this size."""
        asked = self.shape or (self.labels.by_name[label].shape if label in self.labels.by_name else None)
        if label not in self._misfits or not (shape := fitting_shape(asked, count)):
            return None
        self._fitted = True
        for text in self._misfits[label]:
            self._complaints.pop(text, None)
        return shape

    def warnings(self) -> list[str]:
        """What did not fit. If nothing did, the options are wrong."""
        if self._complaints and not self._fitted and (self.shape or self.layout):
            raise OptionError(next(iter(self._complaints)))
        return [f"{text}; it stays as dumped" if "needs" in text else text for text in self._complaints]

    def _plan(self, shared: Tensor, desc: int, count: int) -> Plan:
        label = self.labels.by_name.get(shared.label or "")
        asked = self.shape or (label.shape if label else None)
        layout = self.layout or (label.layout if label else None)
        name = checkpoint_name(None if shared.desc is None else desc, shared.label)
        own = fitting_shape(shared.shape, count)
        if own and count and layout in (None, "nz") and len(own) >= 4 and ("format", "FRACTAL_NZ") in shared.details:
            return self._recorded_nz(shared, name, own, asked)
        if layout in FRACTAL_LAYOUTS:
            return self._fractal(shared, name, count, asked or shared.shape, str(layout)) or (own, None)
        if asked and not fitting_shape(asked, count):
            text = f"{name} has {counted(count, 'value')}, which is not what the shape {format_shape(asked)} needs"
            self._complain(text)
            self._misfits.setdefault(shared.label, set()).add(text)
            return own, None
        self._fitted = True
        return fitting_shape(asked, count) or own, None

    def _complain(self, text: str) -> None:
        if len(self._complaints) < 20:
            self._complaints[text] = None

    def _fractal(self, shared: Tensor, name: str, count: int, shape: Shape | None, layout: str) -> Plan | None:
        if shape is None or len(shape) < 2 or 0 in shape:
            self._complain(f"the layout {layout} needs a matrix's shape, and {name} has none; give one with --shape")
            return None
        shape = resolve_shape(shape, count)
        c0 = block_width(dtypes.named(shared.data_type), shared.position if layout == "nz" else None)
        blocks = Blocks.of(layout, shape, c0)
        needed = math.prod(shape[:-2]) * blocks.size
        if needed > count:
            self._complain(
                f"{name} has {counted(count, 'value')}, and {format_shape(shape)} in {layout} needs {needed:,}"
            )
            return None
        if needed < count:
            self._complain(f"{format_shape(shape)} in {layout} takes {needed:,} of the {count:,} values of {name}")
        self._fitted = True
        return shape, blocks.places(shape)

    def _recorded_nz(self, shared: Tensor, name: str, stored: Shape, asked: Shape | None) -> Plan:
        """An operator dump stores [..., N1, M1, M0, N0], and knows the shape without the padding."""
        *batch, n1, m1, m0, n0 = stored
        blocks = Blocks((m1 * m0, n1 * n0), (m1 * m0, n1, n0), (1, 0, 2))

        def fits(shape: object) -> bool:
            if not isinstance(shape, tuple) or len(shape) < 2 or not all(type(n) is int and n > 0 for n in shape):
                return False
            return math.prod(shape[:-2]) == math.prod(batch) and shape[-2] <= m1 * m0 and shape[-1] <= n1 * n0

        if asked and not fits(asked):
            self._complain(f"{name} is stored as {format_shape(stored)}, which cannot hold {format_shape(asked)}")
        else:
            self._fitted = True
        candidates: list[Any] = [asked, dict(shared.details).get("original_shape")]
        shape: Shape = next((one for one in candidates if fits(one)), (*batch, *blocks.padded))
        return shape, blocks.places(shape)
