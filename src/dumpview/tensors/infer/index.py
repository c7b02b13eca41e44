"""One index of the values of some goldens, which says where a tile may lie in them."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dumpview.model.columns import Ints, chunks, ints, ranks_within, starts_of
from dumpview.model.dtypes import Array
from dumpview.tensors.infer.evidence import correlation, likeness_bits, radii
from dumpview.tensors.infer.sides import Target, Tiles
from dumpview.tensors.scale import even_places, is_ordinary, typical_size

FIRST_RUN = 16  # values at the start of a tile, which are neighbours in nearly every layout
_MOST_INDEXED = 1 << 20  # values; of more, every k-th is indexed, as sorting them all would take seconds
_LOOKED_AT = 16  # values of a tile, of which the rarest becomes an anchor
# The neighbours that confirm an anchor, and how many must have matched after each stage for it to go on.
_STAGES = (((0, 1, -1), 1.1), ((2, -2, 3, -3), 2.1), ((4, -4, 5, -5, 6, -6, 7, -7, 8, -8), 0))
_SLACK = 1 / 32  # of the range of the values, by which one that is not indexed can lie beyond it
_ORDINARY, _COMMON = 0.5, 0.125  # what a rough match adds to a run, and one of a zero; a fine match adds twice that
_SQUARABLE = 1e15  # beyond which float32 cannot hold a sum of squares
_WORTH_SIFTING = 512  # hits; of fewer, all go through every stage
_AT_ONCE = 1 << 18  # hits, which bounds the memory
_MOST_STARTS = 1 << 17  # at which a resemblance is tried


class Hits(NamedTuple):
    """Each says that the value at `element` of a tile may be the one at `place` in the golden `target`."""

    tile: Ints
    element: Ints
    target: Ints
    place: Ints
    run: Array  # how many of its neighbours match too, where a zero or a rough match counts for less

    def take(self, some: Array) -> "Hits":
        return Hits(*(column[some] for column in self))

    def best(self, most: int) -> "Hits":
        """Return the best ones of each tile and golden, with the best first."""
        # Padding can hold an earlier tile, whose hits must not crowd out those of the first value.
        group = 2 * self.target + (self.element == 0) * (most > 1)
        order = np.lexsort((-self.run, group, self.tile))
        hits = self.take(order)
        opens = np.flatnonzero(np.diff(hits.tile, prepend=-1) | np.diff(group[order], prepend=-1))
        return hits.take(ranks_within(np.diff(opens, append=len(hits.tile))) < most)


def _joined(parts: list[Hits]) -> Hits:
    return Hits(*map(np.concatenate, zip(Hits(ints(), ints(), ints(), ints(), np.zeros(0)), *parts, strict=True)))


class Index:
    def __init__(self, targets: Sequence[Target]) -> None:
        self.targets = list(targets)
        self.sizes = ints([target.size for target in targets])
        self.firsts = starts_of(self.sizes)
        self.values = targets[0].values if len(targets) == 1 else np.concatenate([one.values for one in targets])
        self._step = -(-len(self.values) // _MOST_INDEXED) | 1  # an even step would keep to some columns

    @cached_property
    def _sorted(self) -> tuple[Ints, Array]:
        """The places of the indexed values in rising order, and those values."""
        values = self.values[:: self._step]
        kept = np.flatnonzero(is_ordinary(values))
        order = kept[values[kept].argsort()]
        return order * self._step, values[order].astype("f8")

    def hits(
        self, tiles: Tiles, which: Ints, *, anchors: int, budget: int, most: int, steps: Sequence[int] = ()
    ) -> tuple[Hits, Array]:
        """Return the `most` best hits of each tile in each golden, and which tiles could not be searched in full.

        Each tile is cut into `anchors` parts, and the rarest value of each is looked up. At most `budget` places are
        tried in all. `steps` are how far apart the values of a tile lie that are neighbours in the golden: 1, or in ZN
        order the width of a block.
        """
        (places, values), found, is_skipped = self._sorted, [], np.zeros(len(tiles), bool)
        if not len(places):
            return _joined([]), ~is_skipped
        for part in chunks(np.full(len(which), anchors * self._step * _LOOKED_AT), _AT_ONCE):
            tile, index = self._anchors(tiles, which[part], anchors * self._step)
            wanted = tiles.values(tile, index)
            typical = typical_size(wanted)
            radius = radii(tiles, wanted, typical)[1]
            first, stop = values.searchsorted(wanted - radius), values.searchsorted(wanted + radius, "right")
            counts, rising = stop - first, np.argsort(stop - first)
            too_common = rising[np.cumsum(counts[rising]) > budget * len(which[part]) / len(which)]
            is_skipped[tile[too_common]], counts[too_common] = True, 0
            for some in chunks(counts, _AT_ONCE):
                anchor = np.repeat(np.arange(some.stop - some.start), counts[some])
                at = places[first[some][anchor] + ranks_within(counts[some])]
                for step in steps or (1, tiles.c0):
                    found.append(self._confirmed(tiles, tile[some], index[some], anchor, at, step, typical).best(most))
        return _joined(found).best(most), is_skipped

    def _anchors(self, tiles: Tiles, which: Ints, parts: int) -> tuple[Ints, Ints]:
        """Return tiles and indices. The first value is always one, because it is never padding."""
        (_, indexed), longest = self._sorted, int(tiles.counts[which].max())
        parts = min(parts, longest)
        spread = even_places(longest, parts * min(_LOOKED_AT, longest // parts))
        index = (spread * tiles.counts[which, None] // longest).reshape(len(which), parts, -1)
        values = tiles.values(which[:, None, None], index)
        slack = _SLACK * (indexed[-1] - indexed[0] + abs(indexed[0]))
        is_usable = is_ordinary(values) & (values >= indexed[0] - slack) & (values <= indexed[-1] + slack)
        rarest = np.where(is_usable, np.abs(values - indexed[len(indexed) // 2]), -1).argmax(axis=2)[..., None]
        anchor = np.pad(np.take_along_axis(index, rarest, 2)[..., 0], ((0, 0), (1, 0))).ravel()
        tile = np.repeat(which, parts + 1)
        kept = is_ordinary(tiles.values(tile, anchor)) & (np.diff(anchor, prepend=-1) != 0)
        return tile[kept], anchor[kept]

    def _confirmed(
        self, tiles: Tiles, tile: Ints, index: Ints, anchor: Ints, at: Ints, step: int, typical: float
    ) -> Hits:
        """Count the matching neighbours of each place `at` which the value of an `anchor` was found."""
        run = np.zeros(len(at), "f4")
        for offsets, least in _STAGES:
            ours = index[:, None] + ints(offsets) * step
            values = tiles.values(tile[:, None], ours)
            weights = ((ours >= 0) & (ours < tiles.counts[tile, None])) * np.where(
                is_ordinary(values), _ORDINARY, _COMMON
            )
            fine, coarse = radii(tiles, values, typical)
            for column, offset in enumerate(offsets):
                distance = np.abs(self.values.take(at + offset, mode="clip") - values[anchor, column])
                near = np.flatnonzero(distance <= coarse[anchor, column])
                run[near] += weights[anchor[near], column] * (1 + (distance[near] <= fine[anchor[near], column]))
            if len(at) > _WORTH_SIFTING:
                kept = np.flatnonzero(run >= least)
                anchor, at, run = anchor[kept], at[kept], run[kept]
        target = self.firsts.searchsorted(at, "right") - 1
        return Hits(tile[anchor], index[anchor], target, at - self.firsts[target], run)

    def resembling_starts(self, tiles: Tiles, which: Ints, least: float) -> Hits:
        """Return the places that the first values of these tiles resemble by more bits than `least`."""
        runs = (np.arange(length) for length in (FIRST_RUN, 2 * FIRST_RUN) if length <= tiles.counts.max())
        hits = _joined([self.resembling(tiles, which, run, run) for run in runs]).best(1)
        return hits.take(hits.run > least)

    def resembling(self, tiles: Tiles, which: Ints, index: Ints, offsets: Ints) -> Hits:
        """Return for each tile the start at which these of its values rise and fall most like the golden's.

        The `run` of such a hit is in bits, less those that it takes to name the place.
        """
        count = len(self.values) - int(offsets.max())
        step = 1 if count <= _MOST_STARTS else FIRST_RUN << (count // (FIRST_RUN * _MOST_STARTS)).bit_length()
        if count <= 0:
            return _joined([])
        starts, ours = np.arange(0, count, step), tiles.values(which[:, None], index)
        theirs = np.stack([self.values[offset : offset + count : step] for offset in offsets.tolist()])
        products = np.abs(_standardised(ours.T).T @ _standardised(theirs))
        at = starts[products.argmax(axis=1)]
        bits = likeness_bits(*correlation(ours, self.values[at[:, None] + offsets])) - np.log2(len(starts))
        target = self.firsts.searchsorted(at, "right") - 1
        return Hits(which, np.zeros_like(which), target, at - self.firsts[target], bits)


def _standardised(columns: Array) -> Array:
    columns = np.where(np.abs(columns) < _SQUARABLE, columns, 0).astype("f4", copy=False)
    columns -= columns.mean(axis=0)
    columns /= np.maximum(np.sqrt(np.einsum("ij,ij->j", columns, columns)), _SQUARABLE**-2)
    return columns
