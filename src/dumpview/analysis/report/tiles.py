"""A checkpoint tile by tile: its statistics, its map of cores by loops, and the tiles that stand out."""

from typing import NamedTuple

import numpy as np

from dumpview.analysis.report.layout import Layout
from dumpview.analysis.stats.summary import Summary, summarise
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, chunks_of, index_of_each, ints
from dumpview.model.dtypes import Array, DataType
from dumpview.model.records import core_rank

_MOST_COLUMNS = 512
_FEWEST_PEERS = 4
_FAR = 8  # times the usual magnitude, or that fraction of it
_FAR_IN_SPREADS = 8  # median deviations of the magnitudes' logarithms


class CoreLoopMap(NamedTuple):
    cores: list[str]
    loops: Ints  # the first of each column
    loops_per_column: int
    values: Array  # NaN where there is no tile


class Outlier(NamedTuple):
    tile: int
    reason: str
    value: float
    usual: float


def summary_of(layout: Layout) -> Summary:
    data_type, raw = layout.assembled.actual_values.data_type, layout.actual_by_position
    summary = Summary()
    for chunk in chunks_of(len(raw), 1 << (20 if data_type.itemsize <= 2 else 16)):
        summary.absorb(summarise(data_type, raw[chunk], ints([chunk.stop - chunk.start]))[0])
    return summary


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


def outliers_of(magnitudes: Array, most: int) -> list[Outlier]:
    """The oddest first. What most tiles have in common makes none of them an outlier."""
    is_finite = np.isfinite(magnitudes)
    if len(magnitudes) < _FEWEST_PEERS or is_finite.mean() <= 0.5:
        return []
    usual = float(np.median(magnitudes[is_finite]))
    by_reason = {"non_finite": np.flatnonzero(~is_finite)}
    if usual:
        by_reason["all_zero"] = np.flatnonzero(magnitudes == 0)
        ordinary = np.flatnonzero(is_finite & (magnitudes > 0))
        distance = np.abs(np.log(magnitudes[ordinary]) - np.log(usual))
        far = np.flatnonzero(distance > max(np.log(_FAR), _FAR_IN_SPREADS * np.median(distance)))
        by_reason["magnitude"] = ordinary[far[np.argsort(-distance[far], kind="stable")]]
    found = [(tile, reason) for reason, tiles in by_reason.items() for tile in tiles[:most].tolist()]
    return [Outlier(tile, reason, float(magnitudes[tile]), usual) for tile, reason in found[:most]]
