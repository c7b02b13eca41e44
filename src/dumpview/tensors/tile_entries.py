"""Tilings as the `tiles` of a label, with what most of them share moved up into the label's table."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from dumpview.model.batch import TensorRows
from dumpview.model.columns import group_rows, ints, take
from dumpview.model.records import CUBE, NO_CORE, OTHER_CORE, VECTOR, core_rank
from dumpview.tensors.fractal import FRACTAL_LAYOUTS
from dumpview.tensors.shapes import format_shape
from dumpview.tensors.tile_runs import Columns, runs_of
from dumpview.tensors.tile_shape import ALL, TileShape
from dumpview.tensors.tiling import Extent, TileLayout, Tiling

_IMPLIED = {"shape": ALL, "valid": ALL, "layout": "nd"}
_CORE_NAMES = {CUBE: "AIC-{}", VECTOR: "AIV-{}", OTHER_CORE: "SIMT"}


class CannotListError(Exception):
    """The message says why, as the end of a sentence."""


class Tiled(NamedTuple):
    rows: TensorRows
    tiling: Tiling


def with_tiles(table: Mapping[str, Any], parts: Sequence[Tiled], *, several_descs: bool) -> dict[str, Any]:
    """The label's table, with these tiles listed. The keys that it has stay as they are."""
    shapes: dict[TileShape, int] = {}
    each = [_columns_of(part, shapes) for part in parts]
    tiles = _without_repeats({name: np.concatenate([columns[name] for columns in each]) for name in each[0]})
    keys = [_keys_of(shape) for shape in shapes]
    usual = keys[np.bincount(tiles["shape"]).argmax()]
    if table.keys() & _IMPLIED.keys():
        shared = {"shape": usual["shape"], **table}
    else:
        shared = {**table, **_differing(usual, {})}
    runs = sorted(
        runs_of(tiles), key=lambda run: [run.get(name) for name in ("launch", "kind", "core", "desc", "loop")]
    )
    return {**shared, "tiles": [_entry(run, several_descs) | _differing(keys[run["shape"]], shared) for run in runs]}


def _columns_of(part: Tiled, shapes: dict[TileShape, int]) -> Columns:
    """Adds to `shapes`, which the column `shape` indexes."""
    placed = np.flatnonzero(part.tiling.placed)
    rows, tiling = part.rows.take(placed), part.tiling.take(placed)
    if any(core_rank(shared.core).kind == OTHER_CORE and shared.core != "SIMT" for shared in rows.shared_in_use()):
        raise CannotListError("a core has a name that a labels file cannot hold")
    firsts, variant = group_rows(rows.shared_index, rows.count, rows.dump_size, tiling.layout_index, *tiling.valid.T)
    indices = []
    for row in firsts.tolist():
        layout, valid = tiling.layouts[tiling.layout_index[row]], Extent(*tiling.valid[row].tolist())
        shape = _tile_shape(layout, valid, int(rows.dump_size[row]))
        indices.append(shapes.setdefault(shape, len(shapes)))
    ranks = ints(rows.broadcast([core_rank(shared.core) for shared in rows.shared_fields]))
    return {
        "launch": ints(rows.broadcast([shared.launch or 0 for shared in rows.shared_fields])),
        "kind": ranks[:, 0],
        "core": ranks[:, 1],
        "desc": rows.desc,
        "loop": rows.loop,
        "start": tiling.starts,
        "shape": ints(indices)[variant],
    }


def _without_repeats(tiles: Columns) -> Columns:
    """Launches that agree are listed once, with no launch."""
    for columns in ({name: column for name, column in tiles.items() if name != "launch"}, tiles):
        distinct = take(columns, group_rows(*columns.values())[0])
        names, _ = group_rows(*(column for name, column in distinct.items() if name not in ("start", "shape")))
        if len(names) == len(distinct["start"]):
            return distinct
    raise CannotListError("the inputs are not tiled alike; save the labels of one")


def _tile_shape(layout: TileLayout, valid: Extent, count: int) -> TileShape:
    if layout.is_flat:
        return TileShape() if valid.columns >= count else TileShape(shape=(count,), valid=(valid.columns,))
    rank = 2 if layout.planes == valid.planes == 1 else 3
    sizes = tuple(map(int, layout.extent[-rank:]))
    return TileShape(
        shape=sizes,
        valid=(ALL,) if valid == layout.extent else valid[-rank:],
        layout=layout.order,
        c0=int(layout.c0) if layout.order in FRACTAL_LAYOUTS else None,
        row_stride=int(layout.row_stride),
        plane_stride=int(layout.plane_stride) if rank == 3 else None,
    )


def _keys_of(shape: TileShape) -> dict[str, Any]:
    keys = {key: value for key, value in shape._asdict().items() if value is not None}
    for key in ("shape", "valid"):
        keys[key] = format_shape(keys[key]) if len(keys[key]) > 1 else keys[key][0]
    return keys


def _differing(keys: Mapping[str, Any], table: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value != table.get(key, _IMPLIED.get(key))}


def _entry(run: Mapping[str, int], several_descs: bool) -> dict[str, Any]:
    entry: dict[str, Any] = {"launch": run["launch"]} if "launch" in run else {}
    if run["kind"] != NO_CORE:
        entry["core"] = _CORE_NAMES[run["kind"]].format(span(run["core"], run["cores"]))
    if several_descs:
        entry["desc"] = span(run["desc"], run["descs"])
    entry["loop"] = span(run["loop"], run["loops"])
    if run["count"] > 1:
        entry["count"] = run["count"]
        if run["every"] != run["loops"]:
            entry["every"] = run["every"]
    entry["start"] = run["start"]
    sizes = {"step": "count", "core_stride": "cores", "desc_stride": "descs", "loop_stride": "loops"}
    return entry | {stride: run[stride] for stride, size in sizes.items() if run[size] > 1}


def span(first: int, count: int) -> int | str:
    """A number, or a range as the labels file writes it."""
    return first if count == 1 else f"{first}..{first + count - 1}"
