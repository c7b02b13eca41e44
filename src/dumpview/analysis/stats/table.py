"""The rows of `stats` as columns, and how rows merge without loss.

The columns of the figures are those of `summary_columns`. A row that has no finite value has empty bins.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from dumpview.analysis.stats.summary import BINS, is_worth_counting, summary_columns
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, chunks, chunks_of, ints, stable_order, starts_of, take
from dumpview.model.dtypes import Array, DataType

Table = dict[str, Array]
_CHUNK = 1 << 16  # values at a time: enough to pay for the calls, few enough to stay in the cache
_COUNTED_CHUNK = 1 << 19  # of these, only the distinct values have to stay in the cache
_LARGEST_CHUNK = 1 << 20
_ROWS_MERGED_AT_ONCE = 1 << 14
_TALLIES = ("count", "nan", "inf", "zero", "dumps")
_ORIGIN = ("source", "launch")


def end_to_end(tables: Iterable[Table]) -> Table:
    """Return one table with the rows of all. It takes their columns away one by one, to free the memory early."""
    parts = list(tables)
    if len(parts) == 1:
        return parts[0]
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}


def summaries_of(rows: TensorRows, data_type: DataType, members: Ints) -> Table:
    """Return a row for each group. `rows` holds each group's tensors together, `members` of them at a time."""
    bounds = np.append(0, np.cumsum(members))
    counts = np.add.reduceat(rows.count, bounds[:-1])
    parts, parts_of_group = [], np.ones_like(counts)
    for chunk in chunks(counts, _COUNTED_CHUNK if is_worth_counting(data_type, counts) else _CHUNK):
        raw = rows.take(slice(bounds[chunk.start], bounds[chunk.stop])).raw(data_type)
        if len(raw) <= _LARGEST_CHUNK:
            parts.append(summary_columns(data_type, raw, counts[chunk]))
            continue
        pieces = [raw[piece] for piece in chunks_of(len(raw), _LARGEST_CHUNK)]
        parts += [summary_columns(data_type, piece, ints([len(piece)])) for piece in pieces]
        parts_of_group[chunk] = len(pieces)
    table = end_to_end(parts)
    return merged(table | {"bins": _narrow(table["bins"])}, np.repeat(np.arange(len(counts)), parts_of_group))


def _narrow(bins: Array) -> Array:
    return bins.astype(np.min_scalar_type(int(bins.max())))


def finite_count(table: Table) -> Ints:
    return ints(table["count"] - table["nan"] - table["inf"])


def bins_in_use(table: Table) -> Ints:
    """Return how many bins each histogram has, up to the last that is not empty."""
    return ints(BINS - (table["bins"][:, ::-1] > 0).argmax(axis=1))


def figures(table: Table) -> Table:
    """Return `min`, `max`, `mean` and `std` as Python's numbers, with None where no value is finite."""
    finite = finite_count(table)
    mean = table["base"].astype("f8") + table["mean_above_base"]
    std = np.sqrt(table["squares"] / np.maximum(finite, 1))
    columns = {"min": table["low"], "max": table["high"], "mean": mean, "std": std}
    return columns if finite.all() else {name: or_none(column, finite > 0) for name, column in columns.items()}


def or_none(column: Array, is_known: Array) -> Array:
    return np.where(is_known, column, np.array(None))


def merged(table: Table, group: Ints) -> Table:
    """Return a row for each group, which are numbered from 0. A column that is no figure gives its first row."""
    if (group == np.arange(len(group))).all():
        return table
    order, members = stable_order(group), np.bincount(group)
    bounds = np.append(0, np.cumsum(members))
    return end_to_end(
        _merged_runs(take(table, order[bounds[chunk.start] : bounds[chunk.stop]]), members[chunk])
        for chunk in chunks(members, _ROWS_MERGED_AT_ONCE)
    )


def _merged_runs(table: Table, members: Ints) -> Table:
    starts, group = starts_of(members), np.repeat(np.arange(len(members)), members)
    result = take(table, starts)
    if len(members) == len(group):
        return result
    result |= {name: np.add.reduceat(table[name], starts) for name in _TALLIES if name in table}
    for name in (name for name in _ORIGIN if name in table):  # a row that spans several names none
        result[name] = or_none(result[name], np.logical_and.reduceat(table[name] == result[name][group], starts))
    if len(filled := np.flatnonzero(finite_count(table))):
        groups, firsts, place = np.unique(group[filled], return_index=True, return_inverse=True)
        parts = take(table, filled)
        with np.errstate(all="ignore"):
            columns = [*_merged_moments(parts, firsts, place), *_merged_histograms(parts, firsts, place)]
        result["bins"] = ints(result["bins"])
        for name, column in columns:
            result[name][groups] = column
        result["bins"] = _narrow(result["bins"])
    return result


def _merged_moments(table: Table, starts: Ints, group: Ints) -> Iterator[tuple[str, Array]]:
    """Each mean is measured from its group's first, so that large values keep their last digits."""
    base, mean, finite = table["base"], table["mean_above_base"], finite_count(table)
    step = (base - base[starts][group]).astype("f8") + (mean - mean[starts][group])
    step[starts] = 0
    mean_step = np.add.reduceat(step * finite, starts) / np.add.reduceat(finite, starts)
    yield "base", base[starts]
    yield "mean_above_base", mean[starts] + mean_step
    yield "squares", np.add.reduceat(table["squares"] + finite * np.square(step - mean_step[group]), starts)
    yield "low", np.minimum.reduceat(table["low"], starts)
    yield "high", np.maximum.reduceat(table["high"], starts)


def _merged_histograms(table: Table, starts: Ints, group: Ints) -> Iterator[tuple[str, Array]]:
    """Bins are doubled in width until all of a group's fit into one histogram."""
    exponent = np.maximum.reduceat(table["exponent"], starts)
    first, last = table["first"], table["first"] + bins_in_use(table) - 1
    while True:
        shift = np.minimum(exponent[group] - table["exponent"], 63)
        lowest = np.minimum.reduceat(first >> shift, starts)
        if not (is_too_fine := np.maximum.reduceat(last >> shift, starts) - lowest >= BINS).any():
            break
        exponent += is_too_fine
    rows, bins = np.nonzero(table["bins"])
    places = group[rows] * BINS + ((first[rows] + bins) >> shift[rows]) - lowest[group[rows]]
    yield "exponent", exponent
    yield "first", lowest
    yield "bins", np.bincount(places, table["bins"][rows, bins], len(starts) * BINS).reshape(-1, BINS)
