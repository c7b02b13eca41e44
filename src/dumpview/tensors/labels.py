"""`--labels FILE`: names for descs, and for each name what is known of its tiles and how to judge them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from dumpview.messages import SEMICOLON, Text
from dumpview.model.batch import Batch, TensorRows
from dumpview.model.columns import Ints, group_rows, ints
from dumpview.model.errors import OptionError
from dumpview.model.ranges import Ranges
from dumpview.model.records import Other, Tensor, Timestamp
from dumpview.tensors.label_file import LARGEST, one_of, read_toml, refuse_unknown_keys, tolerance, whole_number
from dumpview.tensors.placement import Placement
from dumpview.tensors.shapes import Shape, parse_layout, parse_shape
from dumpview.tensors.tile_list import TileList, tiling_with_shapes
from dumpview.tensors.tile_shape import TileShape
from dumpview.tensors.tiling import NOWHERE, Tiling

_EXAMPLE = Text('write `copy_in = 100`, `tiles = "200..299"`, or a table `[scores]` with desc, shape and layout')
_PLACING = ("place", "base", "core_stride", "loop_stride", "offset")
_KEYS = (
    "desc",
    "golden",
    *TileShape._fields,
    *_PLACING,
    "tiles",
    "running",
    "coverage",
    "rtol",
    "atol",
    "order",
    "rule",
)


@dataclass(frozen=True, kw_only=True)
class Label:
    name: str
    descs: Ranges
    shape: Shape | None = None
    layout: str | None = None
    valid: Shape | None = None  # the part of the shape that is no padding; -1 is all of an axis
    golden: str | None = None  # the golden's key
    placement: Placement | None = None
    coverage: str | None = None
    rtol: float | None = None
    atol: float | None = None
    order: int | None = None  # in the flow of data
    rule: str | None = None  # for `steps`
    tiles: TileList | None = None
    running: bool = False  # whether the tiles that are not listed hold unfinished values
    tile_shape: TileShape | None = None  # only with `valid` or `tiles`

    @property
    def describes_padding(self) -> bool:
        return self.tile_shape is not None

    def extents(self, rows: TensorRows) -> Tiling:
        """The layout and the valid extent of each tile, whether or not its place is known."""
        if self.tiles:
            return self.tiles.tiling(rows)
        shapes = [self.tile_shape or TileShape()]
        return tiling_with_shapes(rows, np.full(len(rows), NOWHERE), shapes, np.zeros(len(rows), np.int64))


def placement_of(label: Label | None, given: Placement) -> Placement | None:
    """The options outrank the label."""
    return given if given != Placement() else label.placement if label else None


def _is_name(name: object) -> bool:
    return isinstance(name, str) and bool(re.fullmatch(r"[^\s,\[\]%{}]{1,100}", name)) and name.isprintable()


def _label(name: str, table: Mapping[str, Any]) -> Label:
    if not _is_name(name):
        raise OptionError(Text("a name must have 1 to 100 characters, and no space, comma, bracket or %"))
    refuse_unknown_keys(table, _KEYS)
    descs, tile_shape = _descs(table), _tile_shape(table)
    for key in ("golden", "rule"):
        if not isinstance(table.get(key, ""), str):
            raise OptionError(Text("{key}: {value!r} is not a string; write it in quotes", key=key, value=table[key]))
    if not isinstance(table.get("running", False), bool) or ("running" in table and "tiles" not in table):
        raise OptionError(Text("running: it must be true or false, and it needs the key tiles"))
    return Label(
        name=name,
        descs=descs,
        shape=parse_shape(table.get("shape")),
        layout=tile_shape.layout if tile_shape else parse_layout(table.get("layout")),
        valid=tile_shape.valid if tile_shape and "valid" in table else None,
        golden=table.get("golden"),
        rule=table.get("rule"),
        placement=_placement(table),
        coverage=one_of(table, "coverage", ("full", "regular", "any")),
        rtol=tolerance(table, "rtol"),
        atol=tolerance(table, "atol"),
        order=whole_number(table, "order", least=-LARGEST),
        tiles=TileList(table["tiles"], table, descs) if "tiles" in table else None,
        running=table.get("running", False),
        tile_shape=tile_shape,
    )


def _descs(table: Mapping[str, Any]) -> Ranges:
    try:
        descs = Ranges.parse(table.get("desc"), "desc")
    except OptionError as error:
        raise OptionError(str(error) + SEMICOLON + _EXAMPLE) from None
    if not descs:
        raise OptionError(Text("it has no desc; {example}", example=_EXAMPLE))
    return descs


def _tile_shape(table: Mapping[str, Any]) -> TileShape | None:
    if "plane_stride" in table and "tiles" not in table:
        raise OptionError(Text("plane_stride needs the key tiles"))
    if "valid" in table or "tiles" in table:
        return TileShape.parse(table)
    if "c0" in table:
        raise OptionError(Text("c0 needs the key valid or the key tiles"))
    return None


def _placement(table: Mapping[str, Any]) -> Placement | None:
    given = [key for key in _PLACING if key in table]
    if "tiles" in table:
        if given:
            raise OptionError(Text("tiles and {key} both give the tiles' places; keep only one of them", key=given[0]))
        return None
    place = one_of(table, "place", ("auto", "order", "address"))
    numbers = {key: whole_number(table, key) for key in ("core_stride", "loop_stride", "row_stride", "offset")}
    numbers["base"] = whole_number(table, "base", most=(1 << 63) - 1)
    numbered = [key for key, number in numbers.items() if number is not None]
    if place == "auto" and numbered:
        raise OptionError(Text("place is auto, so {key} cannot be used; remove one of them", key=numbered[0]))
    if place == "auto" or not (place or numbered):
        return None
    return Placement(place=place or "order", **numbers)


def as_table(entry: Any) -> dict[str, Any]:
    """`name = 100` is short for a table with only a desc. In a dict, None is the same as no key."""
    table = entry if isinstance(entry, Mapping) else {"desc": entry}
    return {key: value for key, value in table.items() if value is not None}


class Labels:
    def __init__(self, given: str | Mapping[str, Any] | None = None) -> None:
        """`given` is the path of a TOML file, or a dict with what such a file holds."""
        self.unasked = False  # whether the file was found beside the input
        self.untold: str | None = None  # how these labels were chosen, until the user has heard it
        # As written.
        self.entries: Mapping[str, Any] = read_toml(given, _EXAMPLE) if isinstance(given, str) else given or {}
        self.by_name: dict[str, Label] = {}
        self.origin = origin = given if isinstance(given, str) else "labels"
        for name, entry in self.entries.items():
            try:
                self.by_name[name] = _label(name, as_table(entry))
            except OptionError as error:
                template = "{file}: label {name!r}: {error}"
                raise OptionError(Text(template, file=origin, name=name, error=error)) from None
        spans = sorted((*span, label.name) for label in self.by_name.values() for span in label.descs.spans)
        for (_, last, one), (first, _, other) in pairwise(spans):
            if first <= last:
                template = "{file}: desc {desc} is named twice, as {one} and as {other}"
                raise OptionError(Text(template, file=origin, desc=first, one=one, other=other))
        self._firsts, self._lasts = (ints([span[end] for span in spans]) for end in (0, 1))
        self._names = [name for *_, name in spans]

    def of(self, tensor: Tensor) -> Label | None:
        """An array with a label's name, such as its golden, is shaped only by a labels file that was asked for."""
        return None if self.unasked and tensor.desc is None else self.by_name.get(tensor.label or "")

    def _spans_of(self, descs: Ints) -> Ints:
        """-1 where a desc has no name."""
        span = np.searchsorted(self._firsts, descs, "right") - 1
        return np.where(descs <= self._lasts[span], span, -1)

    def apply(self, batch: Batch) -> Batch:
        if not self.by_name:
            return batch
        others = [(order, self._named(record)) for order, record in batch.others]
        return Batch(self._tensors(batch.tensors), batch.messages, others)

    def _named(self, record: Other) -> Other:
        if isinstance(record, Timestamp) and record.desc < 1 << 63 and (span := self._spans_of(ints(record.desc))) >= 0:
            return replace(record, name=self._names[span])
        return record

    def _tensors(self, rows: TensorRows) -> TensorRows:
        spans = self._spans_of(rows.desc)
        firsts, shared = group_rows(rows.shared_index, spans)
        shared_fields = [
            rows.shared_fields[number] if span < 0 else replace(rows.shared_fields[number], label=self._names[span])
            for number, span in zip(rows.shared_index[firsts].tolist(), spans[firsts].tolist(), strict=True)
        ]
        return replace(rows, shared_fields=shared_fields, shared_index=shared)
