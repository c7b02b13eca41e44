"""The `tiles` of a label: for each core, desc and loop, where the tile starts and what shape it has."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dumpview.messages import Text
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, group_rows, index_of_each, ints
from dumpview.model.errors import OptionError
from dumpview.model.names import place_name
from dumpview.model.ranges import Ranges
from dumpview.tensors.label_file import LARGEST, refuse_unknown_keys, whole_number
from dumpview.tensors.tile_shape import TileShape
from dumpview.tensors.tiling import NOWHERE, Tiling

_KEYS = ("launch", "core", "desc", "loop", "count", "every", "start", "step")
_STRIDES = ("core_stride", "desc_stride", "loop_stride")
_EXAMPLE = '{core = "AIV-0", loop = 0, count = 8, start = 0, step = 1024}'
_MOST_TILES = 1 << 24
_ANY_LAUNCH = -1
_UNLISTED = -1


class _Tiles(NamedTuple):
    """A column for each field."""

    launch: Ints
    core: Ints  # an index into the list's cores
    desc: Ints
    loop: Ints
    start: Ints
    entry: Ints


@dataclass(frozen=True, kw_only=True)
class _Entry:
    """A block of cores, descs and loops, which comes `count` times, each `every` loops and `step` values further on."""

    launch: int
    cores: Sequence[str | None]
    descs: range
    loops: range
    count: int
    every: int
    start: int
    strides: tuple[int, ...]  # along the axes of `sizes`
    shape: TileShape

    @property
    def sizes(self) -> tuple[int, ...]:
        return len(self.cores), len(self.descs), len(self.loops), self.count

    def tiles(self, number: int, core_indices: Mapping[str | None, int]) -> _Tiles:
        core, desc, loop, repeat = steps = np.indices(self.sizes).reshape(len(self.sizes), -1)
        return _Tiles(
            launch=np.full(len(core), self.launch),
            core=ints([core_indices[name] for name in self.cores])[core],
            desc=self.descs.start + desc,
            loop=self.loops.start + loop + repeat * self.every,
            start=self.start + ints(self.strides) @ steps,
            entry=np.full(len(core), number),
        )


class TileList:
    def __init__(self, given: Any, table: Mapping[str, Any], descs: Ranges) -> None:
        """An entry takes from the label's `table` what it does not say of its shape."""
        entries = _parse_entries(given, {key: table[key] for key in TileShape._fields if key in table}, descs)
        if sum(math.prod(entry.sizes) for entry in entries) > _MOST_TILES:
            raise OptionError(Text("tiles: more than {most:,} tiles are listed", most=_MOST_TILES))
        self._cores = index_of_each(core for entry in entries for core in entry.cores)
        shapes = index_of_each(entry.shape for entry in entries)
        self._shapes, self._shape_of_entry = list(shapes), ints([shapes[entry.shape] for entry in entries])
        parts = [entry.tiles(number, self._cores) for number, entry in enumerate(entries)]
        tiles = _Tiles(*map(np.concatenate, zip(*parts, strict=True)))
        columns = (tiles.launch, tiles.core, tiles.desc, tiles.loop)
        self._known = [np.unique(column) for column in columns]
        keys = self._keys_of(*columns)
        order = np.argsort(keys, kind="stable")
        self._keys, self._starts, self._entries = keys[order], tiles.start[order], tiles.entry[order]
        if len(twice := np.flatnonzero(np.diff(self._keys) == 0)):
            raise self._listed_twice(tiles, order[twice[0]], order[twice[0] + 1])

    def _listed_twice(self, tiles: _Tiles, one: int, other: int) -> OptionError:
        core = list(self._cores)[tiles.core[one]]
        place = place_name(None, None, core, int(tiles.desc[one]), None, int(tiles.loop[one]))
        template = "tiles: entries {one} and {other} both list {place}"
        return OptionError(Text(template, one=tiles.entry[one] + 1, other=tiles.entry[other] + 1, place=place))

    def _keys_of(self, *columns: Ints) -> Ints:
        """One number for each launch, core, desc and loop; negative where one of them is in no entry."""
        keys, is_known = np.zeros(len(columns[0]), np.int64), np.ones(len(columns[0]), bool)
        for known, column in zip(self._known, columns, strict=True):
            index = np.searchsorted(known, column).clip(max=len(known) - 1)
            keys = keys * len(known) + index
            is_known &= known[index] == column
        return np.where(is_known, keys, _UNLISTED)

    def _find(self, rows: TensorRows) -> Ints:
        """An entry for the tensor's own launch outranks one for any launch."""
        cores = ints(rows.broadcast([self._cores.get(shared.core, _UNLISTED) for shared in rows.shared_fields]))
        own_launches = ints(rows.broadcast([shared.launch or 0 for shared in rows.shared_fields]))
        found = np.full(len(rows), _UNLISTED)
        for launches in (np.full(len(rows), _ANY_LAUNCH), own_launches):
            keys = self._keys_of(launches, cores, rows.desc, rows.loop)
            index = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
            found = np.where(self._keys[index] == keys, index, found)
        return found

    def tiling(self, rows: TensorRows) -> Tiling:
        """A tensor that is not listed has no place and no padding."""
        found = self._find(rows)
        listed = found != _UNLISTED
        shape_index = np.where(listed, self._shape_of_entry[self._entries[found]], len(self._shapes))
        starts = np.where(listed, self._starts[found], NOWHERE)
        return tiling_with_shapes(rows, starts, [*self._shapes, TileShape()], shape_index)


def tiling_with_shapes(rows: TensorRows, starts: Ints, shapes: Sequence[TileShape], shape_index: Ints) -> Tiling:
    # A log may have lost the end of a tensor, which leaves its shape as it was.
    sizes = np.where(rows.broadcast([shared.complete for shared in rows.shared_fields]), rows.count, rows.dump_size)
    firsts, variant = group_rows(rows.shared_index, shape_index, sizes)
    resolved = [shapes[shape_index[row]].resolve(rows.shared_of(row), int(sizes[row])) for row in firsts.tolist()]
    layouts = index_of_each(layout for layout, _ in resolved)
    return Tiling(
        counts=rows.count,
        starts=starts,
        layouts=list(layouts),
        layout_index=ints([layouts[layout] for layout, _ in resolved])[variant],
        valid=ints([valid for _, valid in resolved]).reshape(-1, 3)[variant],
    )


def _parse_entries(given: Any, inherited: Mapping[str, Any], descs: Ranges) -> list[_Entry]:
    if not isinstance(given, list | tuple) or not given:
        raise OptionError(Text("tiles: give a list of entries such as {example}", example=_EXAMPLE))
    entries = []
    for number, table in enumerate(given, 1):
        try:
            entries.append(_parse_entry(table, inherited, descs))
        except OptionError as error:
            raise OptionError(Text("tiles: entry {number}: {error}", number=number, error=error)) from None
    return entries


def _parse_entry(table: Any, inherited: Mapping[str, Any], descs: Ranges) -> _Entry:
    if not isinstance(table, Mapping):
        raise OptionError(Text("{given!r} is not a table such as {example}", given=table, example=_EXAMPLE))
    refuse_unknown_keys(table, (*_KEYS, *_STRIDES, *TileShape._fields))
    start, launch = whole_number(table, "start"), whole_number(table, "launch")
    if start is None:
        raise OptionError(Text("it has no start"))
    cores, own_descs, loops = _parse_cores(table.get("core")), _parse_descs(table, descs), _parse_range(table, "loop")
    count = whole_number(table, "count", least=1, most=_MOST_TILES) or 1
    sizes = {"core_stride": len(cores), "desc_stride": len(own_descs), "loop_stride": len(loops), "step": count}
    strides = {key: _parse_stride(table, key, size) for key, size in sizes.items()}
    reaches = [(size - 1) * strides[key] for key, size in sizes.items()]
    if start + sum(min(reach, 0) for reach in reaches) < 0 or start + sum(map(abs, reaches)) > 2 * LARGEST:
        raise OptionError(Text("with its step and strides, a tile would start below 0 or beyond any golden"))
    return _Entry(
        launch=_ANY_LAUNCH if launch is None else launch,
        cores=cores,
        descs=own_descs,
        loops=loops,
        count=count,
        every=whole_number(table, "every", least=len(loops), most=_MOST_TILES) or len(loops),
        start=start,
        strides=tuple(strides.values()),
        shape=TileShape.parse({**inherited, **table}),
    )


def _parse_stride(table: Mapping[str, Any], key: str, size: int) -> int:
    stride = whole_number(table, key, least=-LARGEST)
    if stride is None and size > 1:
        raise OptionError(Text("it lists several tiles, so it needs {key}, the distance between their starts", key=key))
    return stride or 0


def _parse_range(table: Mapping[str, Any], key: str) -> range:
    spans = Ranges.parse(table.get(key, 0), key).spans
    if len(spans) != 1 or spans[0][1] - spans[0][0] >= _MOST_TILES:
        template = "{key}: {value!r} is not one number, or one range with an end such as 0..7"
        raise OptionError(Text(template, key=key, value=table[key]))
    first, last = spans[0]
    return range(first, last + 1)


def _parse_descs(table: Mapping[str, Any], of_label: Ranges) -> range:
    if "desc" not in table:
        first, last = of_label.spans[0]
        if len(of_label.spans) > 1 or last > first:
            raise OptionError(Text("it needs a desc, because the label has several"))
        return range(first, first + 1)
    descs = _parse_range(table, "desc")
    if not of_label.mask(descs.start + np.arange(len(descs))).all():
        raise OptionError(Text("desc: {given!r} is not among the label's descs", given=table["desc"]))
    return descs


def _parse_cores(given: Any) -> Sequence[str | None]:
    """None stands for tensors whose core is unknown, as in a log without heads."""
    if given is None:
        return [None]
    if str(given).upper() == "SIMT":
        return ["SIMT"]
    match = re.fullmatch(r"(AIV|AIC)[-_ ]?([0-9]{1,10})(?:\.\.([0-9]{1,5}))?", str(given).upper())
    if not match or int(match[3] or match[2]) < int(match[2]):
        template = "core: {given!r} is not a core or a range of cores, such as AIV-0 or AIC-0..3"
        raise OptionError(Text(template, given=given))
    return [f"{match[1]}-{number}" for number in range(int(match[2]), int(match[3] or match[2]) + 1)]
