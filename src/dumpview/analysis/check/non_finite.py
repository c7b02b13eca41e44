"""Each core's first NaN or infinity, and the last clean checkpoint before it."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dumpview.analysis.check.allowed import Allowed
from dumpview.analysis.check.findings import Finding, finding_at
from dumpview.messages import SEMICOLON, Text, joined, plural
from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, index_of_each, starts_of
from dumpview.model.dtypes import Array, DataType
from dumpview.model.names import checkpoint_name
from dumpview.model.records import CoreLaunch, Tensor, core_rank
from dumpview.tensors.shapes import coordinates, fitting_shape


class Contents(NamedTuple):
    """A flag for each tensor."""

    has_nan: Array
    has_inf: Array
    all_zero: Array


def contents_of(rows: TensorRows, allowed: Allowed) -> Contents:
    """A NaN or an infinity that is allowed does not count."""
    has_nan, has_inf, all_zero = np.zeros((3, len(rows)), bool)
    for data_type, typed in rows.by_data_type():
        if len(filled := typed[rows.count[typed] > 0]):
            part = rows if len(filled) == len(rows) else rows.take(filled)
            has_nan[filled], has_inf[filled], all_zero[filled] = _contents_of_one_type(part, data_type)
    return Contents(has_nan & ~allowed.mask("nan", rows), has_inf & ~allowed.mask("inf", rows), all_zero)


def _contents_of_one_type(rows: TensorRows, data_type: DataType) -> Contents:
    """No tensor may be empty."""
    raw, starts = rows.raw(data_type), starts_of(rows.count)
    if data_type.kind != "float":
        never = np.zeros(len(rows), bool)
        return Contents(never, never, np.maximum.reduceat(data_type.bits(raw), starts) == 0)
    if data_type.exponent_mask is None:
        raw, data_type = data_type.numbers(raw), dtypes.FLOAT32
    # Without its sign, a float's bits rise with its size: zero, the finite values, infinity, then NaN.
    bits = data_type.bits(raw)
    infinity = bits.dtype.type(data_type.exponent_mask)
    magnitudes = bits & bits.dtype.type(np.iinfo(bits.dtype).max >> 1)
    largest = np.maximum.reduceat(magnitudes, starts)
    has_nan = largest > infinity
    has_inf = np.logical_or.reduceat(magnitudes == infinity, starts) if has_nan.any() else largest == infinity
    return Contents(has_nan, has_inf, largest == 0)


class _Checkpoint(NamedTuple):
    order: int  # among its core's tensors
    desc: int | None
    loop: int
    label: str | None
    location: str | None

    @staticmethod
    def at(rows: TensorRows, row: int) -> "_Checkpoint":
        shared = rows.shared_of(row)
        desc = None if shared.desc is None else int(rows.desc[row])
        return _Checkpoint(int(rows.order[row]), desc, int(rows.loop[row]), shared.label, shared.location)

    def in_words(self) -> str:
        name = checkpoint_name(self.desc, self.label)
        place = name if self.desc is None else joined([name, Text("loop {loop}", loop=self.loop)])
        return Text("{place}, at {location}", place=place, location=self.location) if self.location else place


@dataclass
class _Core:
    """One core in one launch. The checkpoints are those of all its tensors, whatever the filters keep."""

    last_clean: _Checkpoint | None = None
    first_bad: _Checkpoint | None = None
    finding: Finding | None = None  # at the first bad tensor that is selected
    finding_order: int = 0
    selected_bad: int = 0

    def note_clean(self, rows: TensorRows, own: Ints) -> None:
        """`own` are this core's rows. Its bad ones up to here must have been noted."""
        clean = own[rows.order[own] < (self.first_bad.order if self.first_bad else math.inf)]
        if len(clean) and (not self.last_clean or rows.order[clean[-1]] > self.last_clean.order):
            self.last_clean = _Checkpoint.at(rows, clean[-1])

    def explained(self, found: Finding) -> Finding:
        parts, clean = [found.message], self.last_clean
        if self.first_bad and self.first_bad.order < self.finding_order:
            template = "the core's first NaN or infinity is at {place}, which the filters leave out"
            parts.append(Text(template, place=self.first_bad.in_words()))
        if clean:
            parts.append(Text("last clean checkpoint: {place}", place=clean.in_words()))
        else:
            parts.append(Text("no checkpoint comes before it"))
        if later := self.selected_bad - 1:
            parts.append(plural(later, "also in 1 later tensor", "also in {count:,} later tensors"))
        found.message = joined(parts, SEMICOLON)
        last_clean = {"desc": clean.desc, "loop": clean.loop, "label": clean.label} if clean else None
        found.more = {"last_clean": last_clean, "count": self.selected_bad}
        return found


class NonFinite:
    """A tensor's `order` must be its place within its core."""

    def __init__(self, allowed: Allowed) -> None:
        self._allowed = allowed
        self._cores: dict[CoreLaunch, _Core] = defaultdict(_Core)

    def add(self, selected: TensorRows, contents: Contents, left_out: TensorRows) -> None:
        """Both are of one batch. What is `left_out` gives no finding, but shows where a core was last clean."""
        groups = self._note_bad(selected, contents)
        for core, rows, own, _ in groups + self._note_bad(left_out, contents_of(left_out, self._allowed)):
            core.note_clean(rows, own)
        for core, _, _, bad in groups:
            core.selected_bad += len(bad)
            if len(bad) and not core.finding:
                row = bad[0]
                core.finding = _finding(selected.record(row), contents.has_nan[row], contents.has_inf[row])
                core.finding_order = int(selected.order[row])

    def _note_bad(self, rows: TensorRows, contents: Contents) -> list[tuple[_Core, TensorRows, Ints, Ints]]:
        """Return each core with `rows`, its own among them, and its bad ones."""
        groups = []
        for key, own in rows.grouped_by(lambda shared: shared._core_launch):
            core, bad = self._cores[key], own[contents.has_nan[own] | contents.has_inf[own]]
            if len(bad) and (not core.first_bad or rows.order[bad[0]] < core.first_bad.order):
                core.first_bad = _Checkpoint.at(rows, bad[0])
            groups.append((core, rows, own, bad))
        return groups

    def findings(self) -> Iterator[Finding]:
        """In each launch, the core that went wrong soonest comes first."""
        sources = index_of_each(key.source for key in self._cores)

        def rank(key: CoreLaunch) -> tuple[int, ...]:
            return sources[key.source], key.launch or 0, self._cores[key].finding_order, *core_rank(key.core)

        for key in sorted(self._cores, key=rank):
            core = self._cores[key]
            if core.finding:
                yield core.explained(core.finding)


def _finding(tensor: Tensor, nan_counts: bool, inf_counts: bool) -> Finding:
    values = dtypes.named(tensor.data_type).numbers(tensor._raw)
    wrong = (np.isnan(values) & nan_counts) | (np.isinf(values) & inf_counts)
    first = int(wrong.argmax())
    index = int(tensor._dumped_index(first))
    place = coordinates(first, fitting_shape(tensor.shape, len(values)))
    text = Text(
        "{value} at element {element} ({count:,} of {total:,} values)",
        value={math.inf: Text("infinity"), -math.inf: Text("-infinity")}.get(float(values[first]), "NaN"),
        element=f"{index} {list(place)}" if place else index,
        count=int(wrong.sum()),
        total=len(values),
    )
    found = finding_at(tensor, "non_finite", text)
    found.index = index
    return found
