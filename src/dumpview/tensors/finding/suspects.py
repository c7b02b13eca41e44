"""Finding a tile never excuses it. These are the ways in which a tile's values can be right for the wrong place."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dumpview.model.batch import ABSENT
from dumpview.model.columns import Ints, group_rows, ints, starts_of
from dumpview.model.dtypes import Array
from dumpview.tensors.finding.coverage import is_whole_or_sample
from dumpview.tensors.finding.holes import Holes
from dumpview.tensors.finding.matcher import Matcher
from dumpview.tensors.finding.neighbours import agreement, most_common, votes_for
from dumpview.tensors.finding.orders import Order, plain_layouts
from dumpview.tensors.finding.padding import COLUMNS, check_cells, clipped, inside_golden, matching_extent, sample_cells
from dumpview.tensors.finding.sides import Tiles
from dumpview.tensors.tiling import NOWHERE, Coverage, Tiling

_NEARLY_ALL = 0.8
_MOST_MOVES = 10
_MANY_TILES = 2000


def with_padding(tiling: Tiling, size: int) -> Tiling:
    tiling.valid = clipped(tiling, size)
    return tiling


def starts_by_address(tiles: Tiles, found: Tiling) -> Ints | None:
    """A GM address outranks the values, unless a core dumps several tiles at one address, which is scratch space."""
    addresses, placed = tiles.rows.addr, found.placed
    if tiles.position != "GM" or (addresses == ABSENT).any() or len(tiles) < 2 or tiles.data_type.packed:
        return None
    if not addresses.any():  # a writer that records none
        return None
    # A buffer whose rows are padded has addresses of its own scale.
    layouts = [layout for layout, _ in found.by_layout(np.flatnonzero(placed))]
    if any(layout.order == "nd" and layout.columns > layout.row_stride > 0 for layout in layouts):
        return None
    if len(group_rows(tiles.core, addresses)[0]) < len(tiles):
        return None
    # A dump keeps the low 32 bits, and a tensor can lie across their wrap.
    distances = (addresses - addresses[0] + (1 << 31)) % (1 << 32) - (1 << 31)
    bases = distances[placed] - found.starts[placed] * tiles.data_type.itemsize
    starts_the_golden = not placed.any() or distances.min() in bases[found.starts[placed] == 0]
    base = distances.min() if starts_the_golden else most_common(bases)[0]
    return ints((distances - base) // tiles.data_type.itemsize)


def repeating_others(matcher: Matcher, tiling: Tiling, orders: Sequence[Order]) -> Ints:
    """Of the tiles that share a start, all but one: the one that matches best, is pointed to, or came first."""
    tiles = matcher.tiles
    placed = np.flatnonzero(tiling.placed)
    _, group, sizes = np.unique(tiling.starts[placed], return_inverse=True, return_counts=True)
    shared, group = placed[sizes[group] > 1], group[sizes[group] > 1]
    others = tiling.copy()
    others.starts[shared] = NOWHERE
    votes = votes_for(shared, tiles, others, orders)
    support = np.bincount(votes.tile, votes.weight * (votes.start == tiling.starts[votes.tile]), len(tiles))
    matching = np.zeros(len(tiles))
    for layout, some in with_padding(tiling, matcher.target.size).by_layout(shared):
        cells = sample_cells(tiling.valid[some], 64 if len(shared) < _MANY_TILES else 4)
        matching[some] = check_cells(matcher, some, tiling.starts[some], layout, cells)[0].mean(axis=1)
    order = np.lexsort((shared, tiles.turn[shared], -support[shared], -matching[shared], group))
    return shared[order][np.diff(group[order], prepend=-1) == 0]


def _sequences(tiles: Tiles) -> Iterator[Ints]:
    yield np.arange(len(tiles))
    yield tiles.loop_by_loop
    yield np.lexsort((np.where(tiles.turn % 2, -tiles.core, tiles.core), tiles.turn))  # to and fro


def in_simple_order(tiles: Tiles, tiling: Tiling) -> Ints | None:
    """Where nearly all tiles follow one simple order: for each tile, the one whose place it should have."""
    if not tiling.placed.all() or len(np.unique(tiling.starts)) < len(tiling):
        return None
    by_start = np.argsort(tiling.starts)
    sequence = min(_sequences(tiles), key=lambda sequence: np.count_nonzero(sequence != by_start))
    if not 0 < np.count_nonzero(sequence != by_start) <= (1 - _NEARLY_ALL) * len(tiles) + 1e-9:
        return None
    # The tiles that are left over after an even split can go to any core.
    left_over = (tiles.turn == tiles.per_core[tiles.core] - 1) & (tiles.turn >= tiles.per_core.min())
    if (np.diff(tiling.starts[sequence[~left_over[sequence]]]) > 0).all():
        return None
    owner = np.empty(len(tiles), np.int64)
    owner[sequence] = by_start
    return owner


def as_the_other_cores(tiles: Tiles, tiling: Tiling, size: int) -> Tiling | None:
    """Where nearly all cores load the same tiles in the same order, the others should too."""
    if len(tiles.per_core) < 3 or len(np.unique(tiling.starts)) > len(tiles) / 2:
        return None
    firsts, group = group_rows(tiles.turn, tiling.starts)
    counts = np.bincount(group)
    ranked = firsts[np.lexsort((-counts, tiles.turn[firsts]))]
    model = ranked[np.diff(tiles.turn[ranked], prepend=-1) != 0][tiles.turn]
    differs = tiling.starts != tiling.starts[model]
    if not 0 < np.mean(differs) <= 1 - _NEARLY_ALL + 1e-9 or (tiles.counts != tiles.counts[model])[differs].any():
        return None
    moved = with_padding(tiling.take(np.where(differs, model, np.arange(len(tiles)))), size)
    return (
        moved if Coverage.of(moved, size).uncovered <= Coverage.of(with_padding(tiling, size), size).uncovered else None
    )


def moving_on(tiles: Tiles, tiling: Tiling) -> Ints | None:
    """Where tiles are loaded many times, a stale one leaves no hole. It stands still where its peers move on.

    The result is the starts with such tiles moved on too, if every place is then loaded more equally often.
    """
    later = np.flatnonzero(tiles.turn > 0)
    steps = tiling.starts[later] - tiling.starts[later - 1]
    still = later[steps == 0]
    if not tiling.placed.all() or not 0 < len(still) <= min(0.4 * len(later), _MANY_TILES):
        return None
    starts, places = tiling.starts.copy(), set(tiling.starts.tolist())
    for tile in still.tolist():
        peers = steps[(tiles.turn[later] == tiles.turn[tile]) & (later != tile)]
        step, share = most_common(peers if len(peers) > 1 else steps)
        if share >= 0.5 and starts[tile - 1] + step in places:
            starts[tile] = starts[tile - 1] + step
    spreads = [np.unique(one, return_counts=True)[1].std() for one in (tiling.starts, starts)]
    return starts if spreads[1] < spreads[0] and len(np.unique(starts)) == len(places) else None


def order_without_holes(matcher: Matcher, found: Tiling, orders: Sequence[Order]) -> Order | None:
    """For tiles that leave holes: the order that leaves none, and that they were evidently meant to have."""
    tiles, target = matcher.tiles, matcher.target
    ranked = sorted(((_likeness(tiles, order, found), order) for order in orders), key=lambda pair: -pair[0])
    for likeness, order in [*ranked, *((0.01, order) for order in _as_found(matcher, found))]:
        if not order.tiling.placed.all() or not _same_kind(order.tiling, found):
            continue
        # Tiles that add up to the golden need little more to speak for them. A pitch must lead through the found ones.
        enough = 0.001 if order.kind == "end to end" else 0.5
        on_pitch = np.isin(found.starts[found.placed], order.tiling.starts)
        if order.kind == "pitch" and on_pitch.sum() < _NEARLY_ALL * len(on_pitch):
            continue
        if likeness >= enough and is_whole_or_sample(tiles, target, with_padding(order.tiling, target.size)):
            return order
    return None


def _same_kind(tiling: Tiling, found: Tiling) -> bool:
    """Whether most found tiles have the order, width and row stride that this tiling gives them."""
    orders = [np.array([layout.order for layout in one.layouts])[one.layout_index] for one in (tiling, found)]
    same = (tiling.layout_field("row_stride") == found.layout_field("row_stride")) & (orders[0] == orders[1])
    same &= tiling.layout_field("columns") == found.layout_field("columns")
    one_row = (found.layout_field("rows") == 1) & (tiling.layout_field("rows") == 1)
    return bool(np.mean((same | one_row)[found.placed]) >= 0.5) if found.placed.any() else True


def _likeness(tiles: Tiles, order: Order, found: Tiling) -> float:
    """The share of the found tiles that have the order's start, or at least its step from the core's last tile."""
    following = np.flatnonzero((tiles.turn > 0) & found.placed & np.roll(found.placed, 1))
    steps = (np.diff(one.starts, prepend=0)[following] for one in (order.tiling, found))
    same_steps = float(np.mean(np.equal(*steps))) if len(following) else 0
    return max(agreement(order, found), 0.99 * same_steps)


def _as_found(matcher: Matcher, found: Tiling) -> Iterator[Order]:
    """All moved back to the golden's start, or end to end in the order in which they were found."""
    if found.placed.all():
        if found.starts.min():
            yield Order("end to end", replace(found.copy(), starts=found.starts - found.starts.min()))
        sequence = np.argsort(found.starts, kind="stable")
        for tiling, sizes in plain_layouts(matcher.tiles, matcher.target):
            tiling.starts[sequence] = starts_of(sizes[sequence])
            if tiling.starts.max() < matcher.target.size:
                yield Order("end to end", tiling)


def move_into_holes(matcher: Matcher, holes_of: Callable[[Tiling], Holes], tiling: Tiling) -> None:
    """A tile at a wrong offset overlaps one neighbour and leaves a hole at the other. Moving it closes the hole."""
    size, coverage = matcher.target.size, holes_of(tiling).coverage()
    tiles = _beside_holes(with_padding(tiling, size), coverage)[: 2 * _MOST_MOVES if len(tiling) < _MANY_TILES else 4]
    matching = matching_extent(matcher, tiling, tiles, inside_golden(tiling, size))
    is_cut = _is_cut_by_the_rows_end(tiling, matching)
    shifted = _overlaps_another(matcher, tiling, tiles, matching) | is_cut[tiles]
    # Where the tiles cover all, cells that do not match are wrong values, unless a tile is evidently out of place.
    tiles = np.append(tiles[shifted], tiles[~shifted]) if Coverage.of(tiling, size).uncovered else tiles[shifted]
    for tile in tiles[: _MOST_MOVES if len(tiling) < _MANY_TILES else 3].tolist():
        start, layout = int(tiling.starts[tile]), tiling.layouts[tiling.layout_index[tile]]
        tiling.starts[tile] = NOWHERE
        holes, best = holes_of(tiling), (coverage, start, layout)
        without_it = holes.coverage().uncovered
        # A small tile cannot fill a large hole. Past the end of the golden's rows, its size does not show.
        most_filled = size if is_cut[tile] else 2 * matching[tile].prod()
        # First where it is, as a tile that only ends in wrong values closes its hole by staying.
        for other_start, other_layout in [(start, layout), *holes.candidates(tile)]:
            tiling.put(tile, other_start, other_layout)
            after = holes.coverage()
            is_its_size = other_start == start or without_it - after.uncovered <= most_filled
            if after.uncovered < best[0].uncovered and is_its_size and not _opens_holes(coverage, after):
                best = (after, other_start, other_layout)
        coverage, start, layout = best
        tiling.put(tile, start, layout)
        if not coverage.uncovered:
            return


def _is_cut_by_the_rows_end(tiling: Tiling, matching: Ints) -> Array:
    """For a tile that starts in a column where no other does."""
    stride = tiling.layout_field("row_stride")
    column = tiling.starts % np.maximum(stride, 1)
    _, same_column = group_rows(column)
    return (column + matching[:, COLUMNS] == stride) & (np.bincount(same_column)[same_column] == 1) & (column > 0)


def _overlaps_another(matcher: Matcher, tiling: Tiling, tiles: Ints, matching: Ints) -> Array:
    """Whether a tile goes on matching where another starts, or starts where another goes on matching."""
    overlaps: Any = (matching[tiles] > tiling.valid[tiles]).any(axis=1)
    inside = inside_golden(tiling, matcher.target.size)
    for number, tile in enumerate(tiles.tolist()):
        unclipped = replace(
            tiling, valid=inside, starts=np.where(tiling.starts < tiling.starts[tile], tiling.starts, NOWHERE)
        )
        nearest = np.argsort(-unclipped.starts, kind="stable")[:_MOST_MOVES]
        near = unclipped.take(nearest := nearest[unclipped.placed[nearest]])
        near.valid = matching_extent(matcher, tiling, nearest, inside)[nearest]
        overlaps[number] |= not Coverage.of(near, matcher.target.size).in_hole(tiling.starts[tile : tile + 1])[0]
    return overlaps


def _opens_holes(before: Coverage, after: Coverage) -> bool:
    return not (before.in_hole(after.hole_starts) & before.in_hole(after.hole_ends - 1)).all()


def _beside_holes(tiling: Tiling, coverage: Coverage) -> Ints:
    """The tiles that touch a hole. First come those that start right after one, and those of an unusual extent."""
    pieces = tiling.pieces()
    ends = pieces.start + pieces.length
    touches = coverage.in_hole(pieces.start - 1) | coverage.in_hole(ends) | coverage.in_hole(ends - 1)
    stride = tiling.layout_field("row_stride")[pieces.tile]
    touches |= coverage.in_hole(pieces.start - stride) | coverage.in_hole(pieces.start + stride)
    tiles = np.unique(pieces.tile[touches])
    _, extent = group_rows(*tiling.valid.T)
    return tiles[np.lexsort((np.bincount(extent)[extent[tiles]], ~coverage.in_hole(tiling.starts[tiles] - 1)))]
