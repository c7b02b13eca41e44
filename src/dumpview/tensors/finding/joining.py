"""Find many tiles at once, when their layout is known."""

import math
from typing import NamedTuple

import numpy as np

from dumpview.model.columns import Ints, ints, ranks_within
from dumpview.model.dtypes import Array
from dumpview.tensors.finding.matcher import MISMATCH, Matcher, Wanted
from dumpview.tensors.finding.sides import LARGEST_SORTED
from dumpview.tensors.tiling import NOWHERE, TileLayout

_MOST_PAIRS = 1 << 21
_MOST_CELLS = 1 << 21  # of all tiles together
_SIGNATURE_BITS = 24
_GRID_STEP = 1 << 20
_GIVEN_UP = 12  # bits by which a pair may fall behind before it is dropped


class Pairs(NamedTuple):
    """Tiles, as indices into those that are looked for, each with a start that it could have."""

    tile: Ints
    start: Ints


class Join:
    """Looks for `tiles` by the values at `cells`, which are sorted so that those likeliest to be padding come last."""

    def __init__(self, matcher: Matcher, tiles: Ints, layout: TileLayout, cells: Ints) -> None:
        most = min(max(_MOST_CELLS // len(tiles), 12), 128)
        if len(cells) > most:  # the first half as they come, and then a spread
            cells = np.append(cells[: most // 2], cells[ints(np.linspace(most // 2, len(cells) - 1, most // 2))])
        self._matcher, self._target, self._layout = matcher, matcher.target, layout
        self._columns, self._offsets = layout.cells_at(cells).column, layout.offset_of(layout.cells_at(cells))
        self._wanted: Wanted = matcher.wanted(tiles[:, None], cells)
        self._dumped = cells < matcher.tiles.counts[tiles, None]
        self._bits = (matcher.bits(self._wanted) * self._dumped).astype("f4")
        self._starts = np.full(len(tiles), NOWHERE)
        self._settled = np.zeros(len(tiles), bool)

    def starts(self, grid: range, least_bits: float) -> Ints:
        """`NOWHERE` for a tile that is not found, or that fits several places equally well."""
        for attempt in range(3):
            tiles = np.flatnonzero(~self._settled)
            if not len(tiles):
                break
            pairs = self._by_rarest_value(tiles, attempt) or self._by_signature(tiles, grid, attempt)
            self._keep_best(pairs, least_bits)
        return self._starts

    def _by_rarest_value(self, tiles: Ints, attempt: int) -> Pairs | None:
        if self._target.size > LARGEST_SORTED:
            return None
        places, values = self._target.sorted_index
        cells = slice(*((0, 8), (8, None), (0, 1))[attempt])
        low, high = self._wanted.low[tiles, cells], self._wanted.high[tiles, cells]
        if not low.size:
            return Pairs(ints(), ints())
        first = values.searchsorted(low)
        counts = (values.searchsorted(high, "right") - first) * self._dumped[tiles, cells]
        rarest = np.where(counts > 0, counts, 1 << 62).argmin(axis=1)
        first, counts = (np.take_along_axis(table, rarest[:, None], 1)[:, 0] for table in (first, counts))
        counts[counts > max(_MOST_PAIRS // len(tiles), self._target.size // 8)] = 0  # such a tile says too little
        if counts.sum() > _MOST_PAIRS:
            return None
        found = places[np.repeat(first, counts) + ranks_within(counts)]
        return Pairs(np.repeat(tiles, counts), found - np.repeat(self._offsets[cells][rarest], counts))

    def _by_signature(self, tiles: Ints, grid: range, attempt: int) -> Pairs:
        """A signature says in which part of the golden's range each of some values lies. Rounding seldom changes it."""
        cells = np.arange(min(len(self._offsets), _SIGNATURE_BITS // (2 if attempt == 2 else 1)))
        width = min(_SIGNATURE_BITS // len(cells), 4)
        limits = self._limits(1 << width, shift=(0, 0.25, -0.25)[attempt])
        ours = np.zeros(len(tiles), np.uint32)
        for cell in cells:
            centre = (
                np.fmax(self._wanted.low[tiles, cell], -1e300) / 2 + np.fmin(self._wanted.high[tiles, cell], 1e300) / 2
            )
            ours = ours << width | limits.searchsorted(centre, "right").astype("u4")
        wanted = np.zeros(1 << _SIGNATURE_BITS, bool)
        wanted[ours] = True
        theirs, starts = self._grid_signatures(grid, self._offsets[cells], limits, wanted)
        order = np.argsort(theirs, kind="stable")
        first = theirs[order].searchsorted(ours)
        counts = theirs[order].searchsorted(ours, "right") - first
        counts[counts > max(2 * _MOST_PAIRS // len(tiles), 4)] = 0
        return Pairs(np.repeat(tiles, counts), starts[order[np.repeat(first, counts) + ranks_within(counts)]])

    def _limits(self, parts: int, shift: float) -> Array:
        """Between two of the golden's values, so that a common value falls on one side."""
        distinct = np.unique(self._target.sample[np.isfinite(self._target.sample)])
        if len(distinct) < 2:
            return np.zeros(parts - 1)
        quantiles = np.quantile(
            self._target.sample[np.isfinite(self._target.sample)], (np.arange(1, parts) + shift) / parts
        )
        above = distinct.searchsorted(quantiles, "right").clip(1, len(distinct) - 1)
        return distinct[above - 1] / 2 + distinct[above] / 2

    def _grid_signatures(self, grid: range, offsets: Ints, limits: Array, wanted: Array) -> tuple[Array, Ints]:
        target, width = self._target, len(limits).bit_length()
        parts = np.zeros(target.size + int(offsets.max()), np.uint8)
        for start in range(0, target.size, _GRID_STEP):
            raw = target.raw[start : start + _GRID_STEP]
            for limit in limits.tolist():
                parts[start : start + len(raw)] += target.is_between(raw, limit, math.inf)
        signatures, starts, count = [], [], 0
        for first in range(0, len(grid), _GRID_STEP):
            some = grid[first : first + _GRID_STEP]
            signature = np.zeros(len(some), np.uint32)
            for offset in offsets.tolist():
                signature <<= width
                signature |= parts[some.start + offset :: some.step][: len(some)]
            hits = np.flatnonzero(wanted[signature])
            signatures.append(signature[hits])
            starts.append(some.start + hits * some.step)
            if (count := count + len(hits)) > 4 * _MOST_PAIRS:
                break
        return np.concatenate(signatures), np.concatenate(starts)

    def _keep_best(self, pairs: Pairs, least_bits: float) -> None:
        tile, start = pairs.tile[pairs.start >= 0], pairs.start[pairs.start >= 0]
        bits, error = self._evidence(tile, start)
        good = np.flatnonzero(bits >= least_bits)
        if not len(good):
            return
        good = good[np.lexsort((error[good], -bits[good].round(), tile[good]))]
        is_best = np.diff(tile[good], prepend=-1) != 0
        best, second = good[is_best], np.append(good, good[-1])[np.flatnonzero(is_best) + 1]
        rival = (second != best) & (tile[second] == tile[best]) & (bits[second] > bits[best] - 3)
        ambiguous = rival & (error[second] <= 2 * error[best])
        self._starts[tile[best[~ambiguous]]] = start[best[~ambiguous]]
        self._settled[tile[best]] = True

    def _evidence(self, tile: Ints, start: Ints) -> tuple[Array, Array]:
        """For each pair the most bits that the cells give from the first on, and the error of those that match."""
        size, row_length = self._target.size, self._layout.row_stride or self._target.size
        running, best, error = np.zeros((3, len(tile)))
        alive = np.arange(len(tile))
        for cell, (offset, column) in enumerate(zip(self._offsets.tolist(), self._columns.tolist(), strict=True)):
            of_tile, starts = tile[alive], start[alive]
            wanted, golden = self._wanted.take((of_tile, cell)), self._target.at(starts + offset)
            counts = (
                (starts + offset < size) & (starts % row_length + column < row_length) & self._dumped[of_tile, cell]
            )
            matched = wanted.matches(golden) & counts
            running[alive] += np.where(matched, self._bits[of_tile, cell], MISMATCH * counts)
            with np.errstate(invalid="ignore"):
                error[alive] += np.where(matched & np.isfinite(golden), np.abs(golden - wanted.values), 0)
            best[alive] = np.maximum(best[alive], running[alive])
            if cell % 4 == 3:
                leader = np.zeros(len(self._starts))
                np.maximum.at(leader, tile[alive], best[alive])
                alive = alive[running[alive] > np.maximum(leader[tile[alive]], best[alive]) - _GIVEN_UP]
        return best, error
