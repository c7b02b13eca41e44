"""A checkpoint tile by tile: its statistics, its map of cores by loops, and the tiles that stand out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dumpview.analysis.diff.difference import Difference
from dumpview.analysis.report.layout import Layout
from dumpview.analysis.stats.figures import figures_of
from dumpview.analysis.stats.outliers import Kind, unlike_their_peers
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, chunks_of, group_rows, index_of_each, ints
from dumpview.model.dtypes import Array, DataType
from dumpview.model.records import core_rank

_MISSING = -1  # on the map, in place of the value of a tile that was not dumped
_JUST_ABOVE_ZERO = 1e-300  # The tile after a gap has the missing tile's loop number. It hides that only if it is wrong.
_MOST_COLUMNS = 512


class CoreLoopMap(NamedTuple):
    cores: list[str]
    loops: Ints  # of the first tile in each column
    descs: Ints | None  # likewise, if a core and a loop are not enough to name a tile
    tiles_per_column: int
    values: Array  # NaN where there is no tile
    tiles: Ints  # the tile that has this value. Missing tiles count on from the dumped ones.


def size_order(data_type: DataType, raw: Array) -> Array:
    """Return numbers that sort exactly like the absolute values, with NaN as the largest."""
    if data_type.fraction_bits is not None:
        return data_type.bits(raw) & ((1 << 8 * data_type.itemsize - 1) - 1)
    sizes: Array = np.abs(data_type.numbers(raw))
    return sizes if data_type.kind == "float" else sizes.view(f"u{sizes.itemsize}")  # -128 becomes 128


def non_finite(data_type: DataType, raw: Array) -> Array:
    if data_type.kind == "float" and (mask := data_type.exponent_mask) is not None:
        return np.asarray(data_type.bits(raw) & mask == mask)
    return ~np.isfinite(data_type.numbers(raw))


def finite_size_order(data_type: DataType, raw: Array) -> Array:
    return np.where(non_finite(data_type, raw), 0, size_order(data_type, raw))


def largest_cell(layout: Layout) -> int | None:
    """Return the cell of the finite value with the largest absolute value."""
    data_type, raw = layout.assembled.actual_values.data_type, layout.actual_by_position
    best = ints([chunk.start + finite_size_order(data_type, raw[chunk]).argmax() for chunk in chunks_of(len(raw))])
    position = best[[finite_size_order(data_type, raw[best]).argmax()]]
    return None if non_finite(data_type, raw[position])[0] else int(layout.cells_at(position)[0])


def magnitudes_of(layout: Layout) -> Array:
    """The largest absolute value of each tile: infinity for one that holds NaN, and 0 for an empty one."""
    data_type, filled = layout.assembled.actual_values.data_type, layout.rows.count > 0
    largest = np.maximum.reduceat(
        size_order(data_type, layout.actual_by_position), layout.assembled.bounds[:-1][filled]
    )
    if data_type.fraction_bits is not None:
        largest = data_type.widen(largest.astype(f"<u{data_type.itemsize}").view(data_type.storage))
    magnitudes = np.zeros(len(filled))
    magnitudes[filled] = np.where(np.isnan(largest), np.inf, largest)
    return magnitudes


def cores_of(rows: TensorRows, more: Sequence[str | None] = ()) -> tuple[list[str], Ints]:
    """Return the names, and an index into them for each row and then for each of `more`."""
    names = sorted({core or "" for core in (*(shared.core for shared in rows.shared_in_use()), *more)}, key=core_rank)
    numbers = index_of_each(names)
    of_rows = rows.broadcast([numbers.get(shared.core or "", 0) for shared in rows.shared_fields])
    return names, ints(np.append(of_rows, [numbers[core or ""] for core in more]))


def needs_descs(rows: TensorRows) -> bool:
    """Return whether the descs tell the tiles of a core apart, as in a range of descs."""
    return bool(np.ptp(rows.desc)) and len(group_rows(cores_of(rows)[1], rows.loop)[0]) < len(rows)


def map_of(rows: TensorRows, by_tile: Array, missing: Sequence[Difference]) -> CoreLoopMap:
    """Of the tiles that share a place on the map, it has the one with the largest value."""
    names, core = cores_of(rows, [one.core for one in missing])
    loop = np.append(rows.loop, ints([one.loop for one in missing]))
    desc = np.append(rows.desc, ints([one.desc or 0 for one in missing])) if needs_descs(rows) else None
    _, firsts, column = np.unique(loop if desc is None else loop << 32 | desc, return_index=True, return_inverse=True)
    per_column = -(-len(firsts) // _MOST_COLUMNS)
    firsts = firsts[::per_column]
    place, value = core * len(firsts) + column // per_column, np.append(by_tile, [_JUST_ABOVE_ZERO] * len(missing))
    values, tiles = np.full(len(names) * len(firsts), -np.inf), np.zeros(len(names) * len(firsts), np.int64)
    np.maximum.at(values, place, value)
    largest = np.flatnonzero(value == values[place])[::-1]  # the earliest is written last
    tiles[place[largest]], values[values == -np.inf] = largest, np.nan
    values[tiles >= len(rows)] = _MISSING
    return CoreLoopMap(names, loop[firsts], None if desc is None else desc[firsts], per_column, values, tiles)


def outliers_of(layout: Layout) -> dict[int, Kind]:
    """Return the tiles that `stats` would mark, each with the reason."""
    reasons: dict[int, Kind] = {}
    for _, peers in layout.rows.grouped_by(lambda shared: core_rank(shared.core).kind):
        if not len(tiles := peers[layout.rows.count[peers] > 0]):
            continue
        figures = figures_of(layout.rows.take(tiles), layout.assembled.actual_values.data_type)
        figures["core"] = tiles  # the rule does not look at this field, which is the caller's to fill
        for unlike in unlike_their_peers(figures):
            for tile in unlike.tensors["core"].tolist():
                reasons.setdefault(tile, unlike.kind)
    return reasons
