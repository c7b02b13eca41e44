"""Find every tile that is right, or right in part."""

import math

import numpy as np

from dumpview.model.columns import Ints
from dumpview.tensors.finding.joining import Join
from dumpview.tensors.finding.matcher import Matcher
from dumpview.tensors.finding.probing import Find, find_tile
from dumpview.tensors.finding.sides import LARGEST_SORTED
from dumpview.tensors.finding.survey import BEYOND_CHANCE, Survey, tiles_that_match
from dumpview.tensors.tiling import NOWHERE, TileLayout, Tiling

_MOST_PROBES = 48
_MOST_MISSES = 5  # in a row, of tiles of one size


def search(survey: Survey) -> Tiling:
    matcher = survey.matcher
    tiling = Tiling.flat(matcher.tiles.counts, np.full(len(matcher.tiles), NOWHERE))
    if survey.order:
        tiling = survey.order.tiling.copy()
        matching = tiles_that_match(matcher, tiling)
        tiling.starts = np.full(len(tiling), NOWHERE)
        tiling.starts[matching] = survey.order.tiling.starts[matching]
    _Search(matcher, tiling, survey.finds).run()
    return tiling


class _Search:
    def __init__(self, matcher: Matcher, tiling: Tiling, finds: list[Find]) -> None:
        self._matcher, self._tiling, self._counts = matcher, tiling, matcher.tiles.counts
        self._finds = list(finds)
        self._chance = math.log2(matcher.target.size)
        self._probed = np.zeros(len(tiling), bool)
        self._joined: set[tuple[TileLayout, range]] = set()
        self._is_large = matcher.target.size > LARGEST_SORTED

    def run(self) -> None:
        for found in sorted(self._finds, key=lambda found: -found.bits):
            self._join(found)
        misses: dict[int, int] = {}
        for probe in range(_MOST_PROBES // 4 if self._is_large else _MOST_PROBES):
            hopeless = [count for count, missed in misses.items() if missed >= _MOST_MISSES]
            left = np.flatnonzero(~self._tiling.placed & ~self._probed & ~np.isin(self._counts, hopeless))
            if not len(left):
                break
            tile = int(left[int(len(left) * (probe * 0.618034 % 1))])
            count = int(self._counts[tile])
            misses[count] = 0 if self._probe(tile) else misses.get(count, 0) + 1

    def _probe(self, tile: int) -> bool:
        self._probed[tile] = True
        count = int(self._counts[tile])
        uses = np.bincount(self._tiling.layout_index[self._tiling.placed])
        known = [self._tiling.layouts[index] for index in np.argsort(-uses, kind="stable")[:6].tolist() if uses[index]]
        for start in dict.fromkeys((0, count // 2)):
            found = find_tile(self._matcher, tile, start, known)
            if found and found.bits >= self._chance + BEYOND_CHANCE and found.anchor.bits >= self._chance:
                self._finds.append(found)
                before = np.count_nonzero(self._tiling.placed)
                self._join(found, again=True)
                return bool(np.count_nonzero(self._tiling.placed) > before)
        return False

    def _join(self, found: Find, again: bool = False) -> None:
        """Look for all unplaced tiles of this find's size, with its layout."""
        tiles: Ints = np.flatnonzero(~self._tiling.placed & (self._counts == self._counts[found.tile]))
        key = (found.layout, self._grid(found))
        if key in self._joined:
            tiles = tiles[tiles == found.tile] if again and not self._is_large else tiles[:0]
        if self._is_large and len(tiles) <= 1 and not self._tiling.placed[found.tile]:
            self._tiling.put(found.tile, found.start, found.layout)
        elif len(tiles):
            self._joined.add(key)
            least = max(min(self._chance + 16, 0.7 * found.bits), self._chance + 2)
            starts = Join(self._matcher, tiles, found.layout, found.cells).starts(key[1], least)
            self._tiling.put(tiles[starts != NOWHERE], starts[starts != NOWHERE], found.layout)

    def _grid(self, found: Find) -> range:
        """The starts that the tiles found so far make likely. A wrong guess costs only a later probe."""
        starts = np.append(self._tiling.starts[self._tiling.placed], [one.start for one in self._finds]).astype(int)
        step = int(np.gcd.reduce(starts - found.start)) if len(set(starts[:64].tolist())) > 2 else 1
        return range(found.start % max(step, 1), self._matcher.target.size, max(step, 1))
