"""Find one tile in a golden with nothing known: first a few values in a row, then the layout that fits all the rest."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from dumpview.model.columns import Ints, ints
from dumpview.model.dtypes import Array
from dumpview.tensors.finding.layouts import box_layouts, divisors, matrix_layouts
from dumpview.tensors.finding.matcher import Matcher, Wanted, best_prefix
from dumpview.tensors.finding.sides import CUBE_BUFFERS
from dumpview.tensors.tiling import TileLayout

_LONGEST_STREAK = 40  # values on each side of an anchor
_MOST_ANCHORS = 3
_CELLS = 384  # of a tile, by which a layout is judged
_LOOKED_AHEAD = 512  # values, for one that is worth looking for
_NOT_EXPLAINED = 0.25  # bits that a layout loses for a cell inside the golden that differs, which may be padding
_SIMPLER = 8  # bits by which a layout must beat a simpler one
_SIZES = ("rows", "columns", "row_stride", "planes", "plane_stride")


class Anchor(NamedTuple):
    """A value of a tile, where the golden has it, and the evidence of the unbroken streak of matches around it."""

    cell: int
    place: int
    bits: float
    length: int


class Find(NamedTuple):
    tile: int
    start: int
    layout: TileLayout
    bits: float  # of the sampled cells that match
    share: float  # of the sampled cells inside the golden that match, each weighed by its bits
    anchor: Anchor
    cells: Ints  # the sampled ones that match, nearest to the tile's start first


def anchors_in(matcher: Matcher, tile: int, start: int) -> list[Anchor]:
    """For the first telling value from index `start` on, the places with the longest streaks."""
    tiles, target = matcher.tiles, matcher.target
    count = int(tiles.counts[tile])
    if start >= count:
        return []
    ahead = matcher.wanted(tile, np.arange(start, min(start + _LOOKED_AHEAD, count)))
    bits = np.where(np.isfinite(ahead.values), matcher.bits(ahead), 0)
    first = int(np.argmax(bits >= min(bits.max(), 2)))
    if bits[first] <= 0 or not len(places := target.places_between(ahead.low[first], ahead.high[first])):
        return []
    steps = [(1, 1), *((1, stride) for stride in target.strides[:2])]  # the later ones are for transposed tiles
    if tiles.position in CUBE_BUFFERS:
        steps.append((tiles.c0, 1))  # for ZN
    found = [anchor for step in steps for anchor in _streaks(matcher, tile, start + first, places, step)]
    best = max(anchor.bits for anchor in found)
    return [anchor for anchor in sorted(found, key=lambda anchor: -anchor.bits) if anchor.bits > best - 4][
        :_MOST_ANCHORS
    ]


def _streaks(matcher: Matcher, tile: int, index: int, places: Ints, step: tuple[int, int]) -> list[Anchor]:
    in_tile, in_golden = step
    own = matcher.wanted(tile, ints([index]))
    bits = np.full(len(places), matcher.bits(own)[0])
    error, length = np.abs(matcher.target.at(places) - own.values), np.ones(len(places), np.int64)
    for sign in (1, -1):
        indices = index + sign * in_tile * np.arange(1, _LONGEST_STREAK + 1)
        wanted = matcher.wanted(tile, indices[(indices >= 0) & (indices < matcher.tiles.counts[tile])])
        alive = np.arange(len(places))
        for distance, gain in enumerate(matcher.bits(wanted).tolist()):
            at = places[alive] + sign * in_golden * (distance + 1)
            golden = matcher.target.at(at)
            goes_on = wanted.take(distance).matches(golden) & (at >= 0) & (at < matcher.target.size)
            if not len(alive := alive[goes_on]):
                break
            bits[alive] += gain
            length[alive] += 1
            if np.isfinite(wanted.values[distance]):
                error[alive] += np.abs(golden[goes_on] - wanted.values[distance])
    near_best = np.flatnonzero(bits >= bits.max() - 4)
    best = near_best[np.lexsort((error[near_best], -bits[near_best]))[:_MOST_ANCHORS]]
    return [Anchor(index, int(places[one]), float(bits[one]), int(length[one])) for one in best]


class LayoutSearch:
    """Judges layouts for one tile, by a sample of its cells."""

    def __init__(self, matcher: Matcher, tile: int, known: Sequence[TileLayout]) -> None:
        self._matcher, self._tile, self._count = matcher, tile, int(matcher.tiles.counts[tile])
        self._known = known
        # Denser at the start, which is all there is of a ragged tile in a large buffer.
        spread = ints(np.linspace(0, 1, _CELLS) ** 2 * (self._count - 1) + np.arange(_CELLS) * 7 % 16)
        index = np.concatenate([np.arange(48 if self._count > _CELLS else _CELLS), spread, [self._count]])
        self._index = np.unique(index.clip(max=self._count - 1))
        self._wanted: Wanted = matcher.wanted(tile, self._index)
        self._bits = matcher.bits(self._wanted)

    def best(self, anchor: Anchor) -> Find | None:
        best = None
        for families in self._stages(anchor):
            for family in families:
                for found in self._best_in(family, anchor, 1):
                    best = found if best is None or _beats(found, best) else best
            if _explains_all(best):
                break
        return best

    def likely(self, anchor: Anchor, most: int) -> list[TileLayout]:
        families = [family for stage in self._stages(anchor) for family in stage]
        finds = [found for family in families for found in self._best_in(family, anchor, 2)]
        return [found.layout for found in sorted(finds, key=lambda found: -round(found.bits))[:most]]

    def _stages(self, anchor: Anchor) -> Iterator[Iterable[TileLayout]]:
        """From the plainest layouts to the rarest."""
        tiles, count = self._matcher.tiles, self._count
        yield [*(layout for layout in self._known if layout.holds(count)), TileLayout.flat(count)]
        strides = list(self._matcher.target.strides)
        learnt = {stride for layout in self._known for stride in (layout.row_stride, layout.plane_stride)}
        strides += sorted(learnt - {0, *strides})
        yield matrix_layouts(tiles, count, strides)
        yield box_layouts(tiles, count, strides)
        if len(self._matcher.target.strides) < 2 and (more := self._strides_by_values(anchor) - {*strides}):
            yield matrix_layouts(tiles, count, sorted(more))
            yield box_layouts(tiles, count, [*strides, *more])

    def _best_in(self, family: TileLayout, anchor: Anchor, most: int) -> Iterator[Find]:
        target = self._matcher.target
        sizes: dict[str, Any] = {name: np.reshape(getattr(family, name), (-1, 1)) for name in _SIZES}
        family = family._replace(**sizes)
        starts = anchor.place - family.offset_of(family.cells_at(ints([anchor.cell])))
        cells = family.cells_at(self._index)
        places = starts + family.offset_of(cells)
        row_length = np.where(family.row_stride > 0, family.row_stride, target.size)
        inside = (places < target.size) & (starts % row_length + cells.column < row_length) & (starts >= 0)
        matched = self._wanted.matches(target.at(places)) & inside
        gained = (matched * self._bits).sum(axis=1)
        ranked = np.argsort(_NOT_EXPLAINED * (inside & ~matched).sum(axis=1) - gained, kind="stable")
        for best in (best for best in ranked[:most].tolist() if matched[best].any()):
            sizes = {name: int(np.broadcast_to(getattr(family, name), starts.shape)[best, 0]) for name in _SIZES}
            nearness = np.broadcast_to(cells.plane * 64 + cells.row * 2 + cells.column / 8, places.shape)[best]
            order = np.argsort(nearness, kind="stable")
            yield Find(
                tile=self._tile,
                start=int(starts[best, 0]),
                layout=family._replace(**sizes),
                bits=float(gained[best]),
                share=float(gained[best] / max(self._bits[inside[best]].sum(), 1e-9)),
                anchor=anchor,
                cells=self._index[order][matched[best, order]],
            )

    def _strides_by_values(self, anchor: Anchor) -> set[int]:
        """Where the golden has no shape to give the strides: how far on the tile's next row or plane is found."""
        matcher, count, start = self._matcher, self._count, anchor.place - anchor.cell
        wanted = matcher.wanted(self._tile, np.arange(min(count, 1 << 15)))
        matched = wanted.matches(matcher.target.at(start + np.arange(len(wanted.values))))
        width = int(best_prefix(np.where(matched, 1, -2))[1])
        even, c0 = divisors(count), matcher.tiles.c0
        rows = [*(width + -width % block for block in (1, c0, 2 * c0, 4 * c0)), *even[even >= width - 2][:3].tolist()]
        strides = set()
        if matcher.tiles.position in CUBE_BUFFERS:  # in ZN, neighbours in a block are a row apart
            for other in anchors_in(matcher, self._tile, anchor.cell + 1)[:1]:
                strides.add((other.place - anchor.place) // (other.cell - anchor.cell))
        for cell in dict.fromkeys([*rows, *(count // planes for planes in (2, 3, 4, 8) if not count % planes)]):
            for other in anchors_in(matcher, self._tile, cell)[:1]:
                if other.bits > math.log2(matcher.target.size) + 2:
                    strides.add(other.place - (other.cell - cell) - start)
        return {stride for stride in strides if stride > 1 and not matcher.target.size % stride}


def _beats(found: Find, best: Find) -> bool:
    gain = found.bits - best.bits
    return gain > _SIMPLER or (gain > -_SIMPLER and found.share > 0.95 and best.share < 0.8 and found.bits > 48)


def _explains_all(found: Find | None) -> bool:
    """Whether all matches, and no large part of the tile was excused as lying outside the golden."""
    if found is None or found.share < 0.98:
        return False
    return bool(found.cells.max() >= 0.75 * (math.prod(found.layout.extent) - 1))


def find_tile(matcher: Matcher, tile: int, start: int, known: Sequence[TileLayout] = ()) -> Find | None:
    """The best place and layout for a tile, looking for its values from index `start` on."""
    chance = math.log2(matcher.target.size)
    # A streak that chance could give is worth no search for a layout, unless the values are too plain to give more.
    anchors = [one for one in anchors_in(matcher, tile, start) if one.bits >= chance + 2 or one.length >= 8]
    finds = []
    for anchor in anchors:
        if found := LayoutSearch(matcher, tile, known).best(anchor):
            finds.append(found)
            if _explains_all(found) or found.bits > chance + 100:
                break
    return max(finds, key=lambda found: found.bits, default=None)


def scattered_share(matcher: Matcher, found: Find) -> float:
    """Near 0 if a tile's matches come in long streaks, and near 1 if they are scattered, as after a ReLU."""
    index: Array = found.anchor.cell + np.arange(64)
    index = index[index < matcher.tiles.counts[found.tile]]
    places = found.start + found.layout.offset_of(found.layout.cells_at(index))
    wanted = matcher.wanted(found.tile, index)
    matched = wanted.matches(matcher.target.at(places))
    return float(np.count_nonzero(np.diff(matched)) / max(len(matched) / 4, 1))
