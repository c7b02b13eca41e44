"""The inverse of `tile_list`: tilings as few entries of a label, which join the tiles that lie at even steps."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, group_rows, ints, take
from dumpview.model.records import CUBE, NO_CORE, OTHER_CORE, VECTOR, core_rank
from dumpview.tensors.fractal import FRACTAL_LAYOUTS
from dumpview.tensors.shapes import format_shape
from dumpview.tensors.tile_shape import ALL, TileShape
from dumpview.tensors.tiling import Extent, TileLayout, Tiling

_IMPLIED = {"shape": ALL, "valid": ALL, "layout": "nd"}
_CORE_NAMES = {CUBE: "AIC-{}", VECTOR: "AIV-{}", OTHER_CORE: "SIMT"}
_LONGEST_PERIOD = 4096
_TILES_FOR_A_PERIOD = 4 * _LONGEST_PERIOD

Columns = dict[str, Ints]


class CannotListError(Exception):
    """The message says why, as the end of a comment in the labels file. It is not translated."""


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
    raise CannotListError("the inputs have different tilings; save a labels file from only one of them")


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


class _Axis(NamedTuple):
    """The names of three columns."""

    first: str
    size: str
    stride: str


_REPEATS = _Axis("loop", "count", "step")
_RANGES = (
    _Axis("loop", "loops", "loop_stride"),
    _Axis("desc", "descs", "desc_stride"),
    _Axis("core", "cores", "core_stride"),
)


def runs_of(tiles: Columns) -> list[dict[str, Any]]:
    """`tiles` has the columns core, desc, loop, start and shape; tiles are joined only if all others are equal too.

    Each run has these, and `every`, and the size and the stride of each axis.
    """
    runs = _joined(tiles, 1)
    for period in sorted(_periods(tiles) - {1}):
        periodic = _joined(tiles, period)
        if 2 * len(periodic["start"]) < len(runs["start"]):  # these are harder to read
            runs = periodic
    return [dict(zip(runs, row, strict=True)) for row in zip(*(runs[name].tolist() for name in runs), strict=True)]


def _joined(tiles: Columns, every: int) -> Columns:
    runs = _joined_along({**tiles, "phase": tiles["loop"] % every}, _REPEATS, every)
    del runs["phase"]
    runs["every"] = np.where(runs["count"] > 1, every, 1)
    for axis in _RANGES:
        runs = _joined_along(runs, axis, 1)
    return runs


def _joined_along(runs: Columns, axis: _Axis, distance: int) -> Columns:
    _, group = group_rows(*(column for name, column in runs.items() if name not in (axis.first, "start")))
    order = np.lexsort((runs[axis.first], group))
    runs = take(runs, order)
    linked = (np.diff(group[order]) == 0) & (np.diff(runs[axis.first]) == distance)
    steps = np.diff(runs["start"])
    firsts = _firsts_of_runs(linked, steps)
    sizes = np.diff(firsts, append=len(order))
    return {**take(runs, firsts), axis.size: sizes, axis.stride: np.where(sizes > 1, np.append(steps, 0)[firsts], 0)}


def _firsts_of_runs(linked: Any, steps: Ints) -> Ints:
    """Link i joins item i to the next. A run is a stretch of links with one step, and no item is in two."""
    opens = np.ones(len(linked) + 1, bool)
    same_as_next = linked[:-1] & linked[1:] & (steps[:-1] == steps[1:])
    firsts = np.flatnonzero(linked & ~np.append(False, same_as_next)[: len(linked)])
    lasts = np.flatnonzero(linked & ~np.append(same_as_next, False)[: len(linked)]) + 1
    free = 0
    for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True):
        first = max(first, free)
        robs_a_longer_run = last == first + 1 and last < len(same_as_next) and same_as_next[last]
        if last > first and not robs_a_longer_run:
            opens[first + 1 : last + 1] = False
            free = last + 1
    return np.flatnonzero(opens)


def _periods(tiles: Columns) -> set[int]:
    """After how many loops the steps and shapes may come round again, on the core that has most tiles."""
    _, group = group_rows(*(column for name, column in tiles.items() if name not in ("loop", "start", "shape")))
    own = np.flatnonzero(group == np.bincount(group).argmax())
    own = own[np.argsort(tiles["loop"][own])][:_TILES_FOR_A_PERIOD]
    _, moves = group_rows(np.diff(tiles["start"][own]), tiles["shape"][own[1:]])
    periods = np.arange(1, min(len(moves) // 2, _LONGEST_PERIOD) + 1)
    if not len(periods):
        return set()
    breaks = ints([np.count_nonzero(moves[period:] != moves[:-period]) for period in periods])
    # The most exact period, and the one that needs the fewest runs before those are joined in their turn.
    return {int(periods[breaks.argmin()]), int(periods[(periods + breaks).argmin()])}
