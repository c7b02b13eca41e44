"""Whole placements that can be tried without a search: the simple orders, and those of other checkpoints."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from dumpview.model.columns import Ints, ints, starts_of
from dumpview.tensors.finding.sides import Target, Tiles
from dumpview.tensors.tiling import NOWHERE, TileLayout, Tiling

_BLOCK_BYTES = 32


class Sibling(NamedTuple):
    """A checkpoint of the same launch whose tiles have their places."""

    name: str
    tiles: Tiles
    target: Target
    tiling: Tiling


class Order(NamedTuple):
    kind: Literal["end to end", "pitch", "repeated", "sibling", "address"]
    tiling: Tiling
    sibling: str | None = None


def plain_layouts(tiles: Tiles, target: Target) -> Iterator[tuple[Tiling, Ints]]:
    """The tiles with no places yet, and how much of the golden each takes: flat, or as rows padded to 32 bytes."""
    unplaced = np.full(len(tiles), NOWHERE)
    yield Tiling.flat(tiles.counts, unplaced), tiles.counts
    width = target.strides[0] if target.strides else 0
    padded = width + -width % (_BLOCK_BYTES // tiles.data_type.itemsize)
    if padded != width and not (tiles.counts % padded).any():
        tiling = Tiling.flat(tiles.counts, unplaced.copy())
        tiling.layouts = [TileLayout("nd", flat.columns // padded, padded, width) for flat in tiling.layouts]
        yield tiling, tiles.counts // padded * width


def _at(tiling: Tiling, starts: Ints, size: int) -> Tiling:
    starts = np.where((starts >= 0) & (starts < size), starts, NOWHERE)
    return Tiling(tiling.counts, starts, list(tiling.layouts), tiling.layout_index.copy(), tiling.valid.copy())


def _in_sequence(sequence: Ints, sizes: Ints) -> Ints:
    starts = np.empty(len(sizes), np.int64)
    starts[sequence] = starts_of(sizes[sequence])
    return starts


def simple_orders(tiles: Tiles, target: Target) -> Iterator[Order]:
    """Core by core comes first, so that it wins where the values cannot tell."""
    sequences = [np.arange(len(tiles))]
    if len(tiles.per_core) > 1 and tiles.per_core.max() > 1:
        sequences.append(tiles.loop_by_loop)
    pitch, uneven = divmod(target.size, len(tiles))
    for tiling, sizes in plain_layouts(tiles, target):
        for sequence in sequences:
            yield Order("end to end", _at(tiling, _in_sequence(sequence, sizes), target.size))
        if not uneven and (sizes != pitch).any():
            for sequence in sequences:
                yield Order("pitch", _at(tiling, _in_sequence(sequence, np.full(len(tiles), pitch)), target.size))
        if len(tiles) > 1:
            starts = starts_of(sizes)
            within_core = starts - starts[tiles.at_turn(tiles.core, 0)]
            yield Order("repeated", _at(tiling, 0 * starts if sizes.min() >= target.size else within_core, target.size))


def sibling_orders(tiles: Tiles, target: Target, siblings: Sequence[Sibling]) -> Iterator[Order]:
    """A tile goes with the sibling's tile of the same core and turn: at the same place, or in the same rows."""
    for sibling in siblings:
        their_cores = {name: core for core, name in enumerate(sibling.tiles.core_names)}
        cores = ints([their_cores.get(name, -1) for name in tiles.core_names])[tiles.core]
        partner = sibling.tiles.at_turn(cores, tiles.turn)
        known = (partner >= 0) & sibling.tiling.placed[partner]
        if 2 * np.count_nonzero(known) < len(tiles):
            continue
        theirs = sibling.tiling.take(partner)
        if sibling.target.size == target.size and (theirs.counts == tiles.counts)[known].all():
            theirs.counts = tiles.counts
            yield Order("sibling", _at(theirs, np.where(known, theirs.starts, NOWHERE), target.size), sibling.name)
            continue
        for starts in _carried_over(theirs.starts, sibling.target, target):
            for tiling in _layouts_like(tiles, target, theirs, sibling.target):
                yield Order("sibling", _at(tiling, np.where(known, starts, NOWHERE), target.size), sibling.name)


def _carried_over(starts: Ints, theirs: Target, ours: Target) -> Iterator[Ints]:
    """The same rows of a golden whose rows have another length, down to one value; or the same columns of a vector."""
    if theirs.size == ours.size:
        yield starts
        return
    for width in dict.fromkeys([*theirs.strides, theirs.size // ours.size, 1]):
        if width and not theirs.size % width and not ours.size % (theirs.size // width):
            yield starts // width * (ours.size // (theirs.size // width))
    if ours.size in theirs.strides:
        yield starts % ours.size


def _layouts_like(tiles: Tiles, target: Target, theirs: Tiling, their_target: Target) -> Iterator[Tiling]:
    if their_target.size == target.size and not all(layout.is_flat for layout in theirs.layouts):
        rows, strides = theirs.layout_field("rows"), theirs.layout_field("row_stride")
        if not (tiles.counts % rows).any():  # the same blocks, with the padding of another type
            tiling = Tiling.flat(tiles.counts, theirs.starts.copy())
            for height, count, stride in set(zip(rows.tolist(), tiles.counts.tolist(), strides.tolist(), strict=True)):
                alike = (rows == height) & (tiles.counts == count) & (strides == stride)
                tiling.put(alike, NOWHERE, TileLayout("nd", height, count // height, stride))
            yield tiling
    yield from reversed([tiling for tiling, _ in plain_layouts(tiles, target)])
