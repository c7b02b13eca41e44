"""The ways in which kernels deal tiles out. Each proposes a start for every tile of a checkpoint."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dumpview.model.columns import Ints, ints, most_common, starts_of
from dumpview.tensors.infer.extents import Grid
from dumpview.tensors.infer.score import Match
from dumpview.tensors.infer.sides import Tiles
from dumpview.tensors.placement import distances_from_base
from dumpview.tensors.tiling import NOWHERE

RULE_BITS = 4.0  # to name one of the few usual rules
_NO_RULE_BITS = 20.0  # following no rule is about as unusual as one wrong tile
_INNER_LOOP = 1.5  # times as many tiles; with fewer, some tiles of the other checkpoint are only missing
FREE_BITS = 3.0  # for each start or step that no rule gives, so that a rule loses once a fifth of the tiles break it


class Proposal(NamedTuple):
    name: str
    starts: Ints
    cost: float = RULE_BITS
    sibling: Match | None = None  # whose tiling it follows
    partners: Ints | None = None  # for each tile, the sibling's tile


def free_cost(tiles: Tiles) -> float:
    return _NO_RULE_BITS + FREE_BITS * len(tiles)


def by_address(tiles: Tiles, located: Ints) -> Iterator[Proposal]:
    """The lowest address is the golden's start, or else the tiles that were found tell where that is."""
    places = distances_from_base(tiles.rows.addr) * tiles.data_type.values_per_byte // tiles.data_type.itemsize
    for shift in dict.fromkeys((0, most_common((located - places)[located != NOWHERE]))):
        yield Proposal("address", places + shift, 0)


def spread_evenly(tiles: Tiles, size: int) -> Iterator[Proposal]:
    """These need no values: the tiles lie end to end, or share the golden equally."""
    sizes = tiles.stored.sizes
    for name, number in tiles.sequences.items():
        if sizes.sum() == size:
            yield Proposal(name, starts_of(sizes[np.argsort(number)])[number])
        elif size % len(tiles) == 0:
            yield Proposal(name, number * (size // len(tiles)))
        elif (len(tiles) - 1) * sizes[0] < size or (sizes.sum() > size and len(tiles) > 1):
            pitch = sizes[0] if (len(tiles) - 1) * sizes[0] < size else -(-size // len(tiles))
            yield Proposal(name, number * pitch)
    for step in first_steps(tiles) if size % len(tiles.cores) == 0 else ():
        if step * tiles.per_core.max() < (share := size // len(tiles.cores)):  # the last loops are not dumped
            yield Proposal("steps", tiles.core * share + tiles.index_in_core * step, 2 * RULE_BITS)


def first_steps(tiles: Tiles) -> list[int]:
    """Return how far a loop may move on. A tile of 32 bytes may hold one scalar."""
    return [int(tiles.counts[0]), 1][: 1 + (tiles.counts[0] == tiles.c0)]


def partners(tiles: Tiles, sibling: Tiles) -> Ints:
    """Return for each tile the sibling's tile of the same loop on its core, or -1."""
    found = np.full(len(tiles), -1)
    if tiles.cores == sibling.cores and np.array_equal(tiles.per_core, sibling.per_core):
        return np.arange(len(tiles))
    comes_first = sibling.rows.order.min() < tiles.rows.order.min()
    for core in tiles.cores:
        ours, theirs = tiles.on_core(core), sibling.on_core(core)
        at = sibling.rows.order[theirs].searchsorted(tiles.rows.order[ours])
        if comes_first:  # a checkpoint that is dumped once after an inner loop lies where that loop began
            at = np.minimum(np.append(0, at[:-1]), at - 1) if len(sibling) >= _INNER_LOOP * len(tiles) else at - 1
        found[ours] = theirs if len(ours) == len(theirs) else np.append(theirs, -1)[at]
    return found


def like_a_sibling(starts: Ints, their_size: int, size: int) -> Ints:
    """A golden of another size holds a value for each row, or rows of another length."""
    return np.where(starts < 0, NOWHERE, starts * size // their_size)


def on_a_grid(tiles: Tiles, grid: Grid, located: Ints) -> Iterator[Proposal]:
    """The golden is cut at even steps along each axis, and the pieces are walked by rows or by columns."""
    is_located = located != NOWHERE
    found, stored = grid.coordinates(located[is_located]), ints(grid.usual.extent)
    along = [np.unique(axis) for axis in found.T]
    by_majority = [most_common(np.diff(axis), step) for axis, step in zip(along, stored.tolist(), strict=True)]
    evenly = [*stored[:2].tolist(), max(grid.size // len(tiles), 1)]
    if (corners := grid.crossings(located[is_located])).size == len(tiles):  # at uneven steps, as at the end of a batch
        yield from _walks(tiles, corners)
    for steps in dict.fromkeys(map(tuple, (stored.tolist(), by_majority, evenly))):
        firsts = ints([most_common(axis % step) for axis, step in zip(found.T, steps, strict=True)])
        counts = -(-(grid.shape - firsts) // steps)
        if counts.prod() != len(tiles):
            continue
        corners = (np.indices(tuple(counts)).T * steps + firsts).T.transpose(1, 2, 3, 0) @ grid.strides
        yield from _walks(tiles, corners)
        if 2 * len(found) > len(tiles):  # in any order, but each at the corner that is nearest to it
            nearest = np.minimum(np.rint((found - firsts) / steps).astype(np.int64), counts - 1).clip(0)
            starts = located.copy()
            starts[is_located] = (nearest * steps + firsts) @ grid.strides
            yield Proposal("free", starts, free_cost(tiles))


def _walks(tiles: Tiles, corners: Ints) -> Iterator[Proposal]:
    for places in [corners.ravel(), corners.transpose(0, 2, 1).ravel()][: 1 + (min(corners.shape[1:]) > 1)]:
        yield from (Proposal(name, places[number]) for name, number in tiles.sequences.items())


def by_steps(tiles: Tiles, located: Ints) -> Iterator[Proposal]:
    """Each core starts somewhere, and all cores then take the same steps."""
    table = np.full((len(tiles.cores), tiles.per_core.max()), np.nan)
    table[tiles.core, tiles.index_in_core] = np.where(located == NOWHERE, np.nan, located)
    steps = np.diff(table, axis=1)
    usual = most_common(steps[~np.isnan(steps)], int(tiles.stored.sizes[0]))
    walks = [np.full(steps.shape[1], usual)]
    if len(tiles.cores) > 2 and (varying := np.flatnonzero((np.abs(steps - usual) > 0).sum(axis=0) > 1)).size:
        walks.append(walks[0].copy())
        walks[1][varying] = [most_common(column[~np.isnan(column)]) for column in steps.T[varying]]
    for walk in walks:
        offsets = np.append(0, np.cumsum(walk))
        firsts = ints([most_common(row[~np.isnan(row)], NOWHERE) for row in table - offsets])
        numbers, known = ints([core.number for core in tiles.cores]), firsts != NOWHERE
        stride = most_common(np.diff(firsts[known]) // np.maximum(np.diff(numbers[known]), 1), usual * len(offsets))
        in_line = numbers * stride + most_common((firsts - numbers * stride)[known])
        cost = 2 * RULE_BITS + FREE_BITS * np.count_nonzero(walk != usual)
        yield Proposal("steps", np.maximum(in_line[tiles.core] + offsets[tiles.index_in_core], 0), cost)
        if exceptions := np.count_nonzero(known & (firsts != in_line)):
            starts = np.where(known, firsts, in_line)[tiles.core] + offsets[tiles.index_in_core]
            yield Proposal("steps", starts, cost + FREE_BITS * exceptions)
