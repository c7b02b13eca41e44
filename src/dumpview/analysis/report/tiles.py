"""A checkpoint tile by tile: its statistics, its map of cores by loops, and the tiles that stand out."""

from typing import NamedTuple

import numpy as np

from dumpview.analysis.report.layout import Layout
from dumpview.analysis.stats.figures import figures_of
from dumpview.analysis.stats.outliers import unlike_their_peers
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, index_of_each, ints
from dumpview.model.dtypes import Array, DataType
from dumpview.model.records import core_rank

_MOST_COLUMNS = 512
_REASONS = {"nan": "non_finite", "inf": "non_finite", "zeros": "all_zero", "padded_zeros": "all_zero"}


class CoreLoopMap(NamedTuple):
    cores: list[str]
    loops: Ints  # the first of each column
    loops_per_column: int
    values: Array  # NaN where there is no tile


def size_order(data_type: DataType, raw: Array) -> Array:
    """Numbers that sort like the absolute values, with NaN as the largest."""
    if data_type.fraction_bits is not None:
        return data_type.bits(raw) & ((1 << 8 * data_type.itemsize - 1) - 1)
    return np.abs(data_type.numbers(raw).astype("f4"))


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


def cores_of(rows: TensorRows) -> tuple[list[str], Ints]:
    """The names, and for each row an index into them."""
    names = sorted(dict.fromkeys(shared.core or "" for shared in rows.shared_in_use()), key=core_rank)
    numbers = index_of_each(names)
    return names, ints(rows.broadcast([numbers.get(shared.core or "", 0) for shared in rows.shared_fields]))


def map_of(rows: TensorRows, by_tile: Array) -> CoreLoopMap:
    """Tiles that share a cell give it their largest value."""
    names, core = cores_of(rows)
    loops, column = np.unique(rows.loop, return_inverse=True)
    per_column = -(-len(loops) // _MOST_COLUMNS)
    loops = loops[::per_column]
    values = np.full(len(names) * len(loops), -1.0)
    np.maximum.at(values, core * len(loops) + column // per_column, by_tile)
    values[values < 0] = np.nan
    return CoreLoopMap(names, loops, per_column, values)


def outliers_of(layout: Layout) -> dict[int, str]:
    """Return the tiles that `stats` would mark, each with the page's word for the reason."""
    reasons: dict[int, str] = {}
    for _, peers in layout.rows.grouped_by(lambda shared: core_rank(shared.core).kind):
        if not len(tiles := peers[layout.rows.count[peers] > 0]):
            continue
        figures = figures_of(layout.rows.take(tiles), layout.assembled.actual_values.data_type)
        figures["core"] = tiles  # the rule does not look at this field, which is the caller's to fill
        for unlike in unlike_their_peers(figures):
            for tile in unlike.tensors["core"].tolist():
                reasons.setdefault(tile, _REASONS.get(unlike.kind, "magnitude"))
    return reasons
