"""Find one tile in a golden with nothing known: first a few values in a row, then the layout that fits all the rest."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from dumpview.model.columns import Ints, ints
from dumpview.model.dtypes import Array
from dumpview.tensors.finding.matcher import Matcher, Wanted
from dumpview.tensors.finding.sides import CUBE_BUFFERS, Target, Tiles
from dumpview.tensors.fractal import TILE
from dumpview.tensors.scale import even_sample
from dumpview.tensors.tiling import TileLayout

_LONGEST_STREAK = 40  # values on each side of an anchor
_MOST_ANCHORS = 3
_CELLS = 384  # of a tile, by which a layout is judged
_LOOKED_AHEAD = 512  # values, for one that is worth looking for
_NOT_EXPLAINED = 0.25  # bits that a layout loses for a cell inside the golden that differs, which may be padding
_SIMPLER = 8  # bits by which a layout must beat a simpler one
_MOST_TRIED = 160  # sizes of one kind of layout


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

    def __init__(self, matcher: Matcher, tile: int) -> None:
        self._matcher, self._tile, self._count = matcher, tile, int(matcher.tiles.counts[tile])
        early = np.arange(min(self._count, 48))
        # Denser at the start, which is all there is of a ragged tile in a large buffer.
        spread = ints(np.linspace(0, 1, _CELLS) ** 2 * (self._count - 1) + np.arange(_CELLS) * 7 % 16)
        self._index = np.union1d(early, np.append(spread, self._count - 1).clip(max=self._count - 1))
        self._wanted: Wanted = matcher.wanted(tile, self._index)
        self._bits = matcher.bits(self._wanted)

    def best(self, anchor: Anchor, known: Sequence[TileLayout]) -> Find | None:
        tiles, target = self._matcher.tiles, self._matcher.target
        found = self._best_of([*known, TileLayout.flat(self._count)], anchor, None)
        if not _explains_all(found):
            found = self._best_of(list(_families(tiles, self._count, target.strides)), anchor, found)
        if not _explains_all(found) and len(target.strides) < 2:
            found = self._best_of(list(self._solved_strides(anchor)), anchor, found)
        if found and not _explains_all(found) and not found.layout.is_flat:
            found = self._best_of(list(_with_planes(found.layout, self._count, target)), anchor, found)
        return found

    def _best_of(self, families: Sequence[TileLayout], anchor: Anchor, best: Find | None) -> Find | None:
        for family in families:
            found = self._best_in(family, anchor)
            if found and (best is None or self._beats(found, best)):
                best = found
        return best

    @staticmethod
    def _beats(found: Find, best: Find) -> bool:
        gain = found.bits - best.bits
        return gain > _SIMPLER or (gain > -_SIMPLER and found.share > 0.95 and best.share < 0.8 and found.bits > 48)

    def _best_in(self, family: TileLayout, anchor: Anchor) -> Find | None:
        target = self._matcher.target
        sizes: dict[str, Any] = {name: np.reshape(getattr(family, name), (-1, 1)) for name in _SIZES}
        family = family._replace(**sizes)
        starts = anchor.place - family.offset_of(family.cells_at(ints([anchor.cell])))
        cells = family.cells_at(self._index)
        places = starts + family.offset_of(cells)
        row_length = np.where(family.row_stride > 0, family.row_stride, target.size)
        inside = (places < target.size) & (starts % row_length + cells.column < row_length) & (starts >= 0)
        matched = self._wanted.matches(target.at(places)) & inside
        gained = matched @ self._bits
        best = int(np.argmax(gained - _NOT_EXPLAINED * (inside & ~matched).sum(axis=1)))
        if not matched[best].any():
            return None
        sizes = {name: int(np.broadcast_to(getattr(family, name), starts.shape)[best, 0]) for name in _SIZES}
        nearness = np.broadcast_to(cells.plane * 64 + cells.row * 2 + cells.column / 8, places.shape)[best]
        order = np.argsort(nearness, kind="stable")
        return Find(
            tile=self._tile,
            start=int(starts[best, 0]),
            layout=family._replace(**sizes),
            bits=float(gained[best]),
            share=float(gained[best] / max(inside[best] @ self._bits, 1e-9)),
            anchor=anchor,
            cells=self._index[order][matched[best, order]],
        )

    def _solved_strides(self, anchor: Anchor) -> Iterator[TileLayout]:
        """Where the golden's shape does not give the row length, a second anchor in another row does."""
        least = math.log2(self._matcher.target.size) + 4
        for start in dict.fromkeys((anchor.cell + anchor.length + TILE, self._count // 4, self._count // 2)):
            others = anchors_in(self._matcher, self._tile, start) if start < self._count else []
            for other in (other for other in others[:1] if other.bits > least):
                for family in _families(self._matcher.tiles, self._count, [1], more_widths=self._widths(anchor)):
                    here, there = (family.cells_at(ints(index)) for index in (anchor.cell, other.cell))
                    down = there.row - here.row
                    stride, rest = np.divmod(
                        other.place - anchor.place - there.column + here.column, down + (down == 0)
                    )
                    if (sound := (down != 0) & (rest == 0) & (stride > 1)).any():
                        rows, columns = (np.broadcast_to(size, sound.shape)[sound] for size in family.extent[1:])
                        yield family._replace(rows=rows, columns=columns, row_stride=stride[sound])

    def _widths(self, anchor: Anchor) -> list[int]:
        return [anchor.length + -anchor.length % self._matcher.tiles.c0]


_SIZES = ("rows", "columns", "row_stride", "planes", "plane_stride")


def _explains_all(found: Find | None) -> bool:
    """Whether all matches, and no large part of the tile was excused as lying outside the golden."""
    return found is not None and found.share > 0.98 and found.cells.max() >= 0.75 * (math.prod(found.layout.extent) - 1)


def divisors(count: int) -> Ints:
    small = np.arange(1, math.isqrt(count) + 1)
    small = small[count % small == 0]
    return np.union1d(small, count // small)


def _families(
    tiles: Tiles, count: int, strides: Sequence[int], more_widths: Sequence[int] = ()
) -> Iterator[TileLayout]:
    """Every layout that a tile of this size can have, the plainest kind first."""
    c0, even = tiles.c0, divisors(count)
    padded = [width + -width % block for width in strides[:1] for block in (c0, TILE, 2 * c0, 4 * c0, 8 * c0, 16 * c0)]
    blocks = range(c0, min(count, 32 * c0) + 1, c0)  # for a tile that is cut off in the middle of a row
    widths = np.unique(ints([*even, *padded, *more_widths, *blocks, *(shape[-1] for shape in tiles.shapes)]))
    widths = even_sample(widths[(widths > 0) & (widths < count + c0)], 2 * _MOST_TRIED)
    lines = np.union1d(divisors(count // c0) if count >= c0 else [], range(TILE, min(count // c0, 512), TILE))
    lines = ints(lines[lines % TILE == 0][:_MOST_TRIED])
    bands = c0 * ints(np.union1d(divisors(max(count // (TILE * c0), 1)), range(1, 17)))
    for stride in strides:
        yield TileLayout("nd", -(-count // widths), widths, stride, c0)
    for stride in strides:
        if len(lines):
            yield TileLayout("nz", lines, -(-count // (lines * c0)) * c0, stride, c0)
            yield TileLayout("zz", -(-count // (bands * TILE)) * TILE, bands, stride, c0)
            yield TileLayout("zn", -(-count // (lines * c0)) * c0, lines, stride, c0)
        yield TileLayout("transposed", even[-_MOST_TRIED:], count // even[-_MOST_TRIED:], stride, c0)


def _with_planes(layout: TileLayout, count: int, target: Target) -> Iterator[TileLayout]:
    """The tile as several matrices, such as one for each head or channel."""
    planes = divisors(count)[1:_MOST_TRIED]
    grows = "columns" if layout.order in ("nz", "transposed") else "rows"
    size, rest = np.divmod(getattr(layout, grows), planes)
    step = {"nz": layout.c0, "zn": layout.c0, "zz": TILE}.get(layout.order, 1)
    if (sound := (rest == 0) & (size % step == 0)).any():
        for stride in target.strides:
            if stride > layout.row_stride:
                yield layout._replace(planes=planes[sound], plane_stride=stride, **{grows: size[sound]})


def find_tile(matcher: Matcher, tile: int, start: int, known: Sequence[TileLayout] = ()) -> Find | None:
    """The best place and layout for a tile, looking for its values from index `start` on."""
    anchors = anchors_in(matcher, tile, start)
    search, finds = LayoutSearch(matcher, tile), []
    for anchor in anchors:
        # A streak that chance could give is worth no search for a layout, unless the tile has little more to give.
        if anchor.bits < math.log2(matcher.target.size) + 2 and anchor.length < 8:
            continue
        if found := search.best(anchor, known):
            finds.append(found)
            if _explains_all(found):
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
