"""Let a checkpoint's tiles vote on their layouts, once their starts are known.

One tile alone can be misread: padding that holds the tile before it matches elsewhere in the golden, and rows that are
padded to the golden's own width look flat. What counts here is only what matches among a tile's own cells.
"""

import math
from typing import NamedTuple

import numpy as np

from dumpview.model.columns import Ints, rows_by_group
from dumpview.model.dtypes import Array
from dumpview.tensors.finding.layouts import resized
from dumpview.tensors.finding.matcher import Matcher
from dumpview.tensors.finding.padding import cell_bits, check_cells, clipped, sample_cells
from dumpview.tensors.finding.probing import Anchor, LayoutSearch
from dumpview.tensors.scale import even_sample
from dumpview.tensors.tiling import TileLayout, Tiling

_MOST_VOTERS = 96
_MOST_SIZES = 24
_CELLS = 96
_CLEARLY_MORE = 1.2
_PLAIN = 0.1  # bits for any match, so that values that say nothing still count


def usual_layout(tiling: Tiling) -> TileLayout:
    weights = np.bincount(tiling.layout_index[tiling.placed], tiling.counts[tiling.placed])
    return tiling.layouts[int(weights.argmax())]


def vote_on_layouts(matcher: Matcher, tiling: Tiling, voters: Array) -> None:
    """`voters` marks the tiles whose starts come from their values. The largest share of the values votes first."""
    placed = np.flatnonzero(voters & tiling.placed)
    sizes = [placed[some] for some in rows_by_group(tiling.counts[placed])]
    usual = None
    for alike in sorted(sizes, key=lambda alike: -tiling.counts[alike].sum())[:_MOST_SIZES]:
        winner = _Vote(matcher, tiling, alike, usual).hold()
        usual = usual or winner


class _Tally(NamedTuple):
    """For each voter, by estimate."""

    bits: Array
    matching: Array  # cells
    differing: Array


def same_kind(layout: TileLayout, usual: TileLayout) -> bool:
    same_planes = layout.planes == 1 or usual.planes == 1 or layout.plane_stride == usual.plane_stride
    return same_planes and (layout.order, layout.row_stride) == (usual.order, usual.row_stride)


class _Vote:
    """Among tiles of one size."""

    def __init__(self, matcher: Matcher, tiling: Tiling, alike: Ints, usual: TileLayout | None) -> None:
        self._matcher, self._tiling, self._alike, self._usual = matcher, tiling, alike, usual
        self._voters, self._count = even_sample(alike, _MOST_VOTERS), int(tiling.counts[alike[0]])
        self._tallies: dict[TileLayout, _Tally] = {}

    def hold(self) -> TileLayout:
        in_use = [layout for layout, _ in self._tiling.by_layout(self._alike)][:6]
        self._try([*(resized(self._usual, self._count)[:6] if self._usual else ()), *in_use])
        asked = np.zeros(len(self._voters), bool)
        for number in range(3):
            # A typical tile proposes more, and then those that are explained least.
            explained = np.max([tally.matching for tally in self._tallies.values()], axis=0)
            waiting = np.flatnonzero(~asked & (explained <= 0.9 * self._count))
            if not len(waiting):
                break
            voter = waiting[np.argsort(explained[waiting])[0 if number else len(waiting) // 2]]
            asked[voter], tile = True, int(self._voters[voter])
            anchor = Anchor(cell=0, place=int(self._tiling.starts[tile]), bits=0, length=0)
            known = [*in_use, self._usual] if self._usual else in_use
            self._try(LayoutSearch(self._matcher, tile, known).likely(anchor, 8))
        winner = self._winner()
        self._assign(winner)
        return winner

    def _try(self, layouts: list[TileLayout]) -> None:
        for layout in (layout for layout in layouts if layout not in self._tallies):
            trial = self._tiling.copy()
            trial.put(self._alike, trial.starts[self._alike], layout)
            valid = clipped(trial, self._matcher.target.size, self._voters)[self._voters]
            cells, sizes = sample_cells(valid, _CELLS), valid.prod(axis=1)
            matched, dumped = check_cells(self._matcher, self._voters, trial.starts[self._voters], layout, cells)
            bits = (cell_bits(self._matcher, self._voters, layout, cells) + _PLAIN) * matched
            self._tallies[layout] = _Tally(*(one.mean(axis=1) * sizes for one in (bits, matched, dumped & ~matched)))

    def _winner(self) -> TileLayout:
        """Of those that match about as much as any, the one that is most like the others and has no mismatch."""
        bits = {layout: float(tally.bits.sum()) for layout, tally in self._tallies.items()}

        def oddness(layout: TileLayout) -> tuple[bool, bool, int, bool, bool]:
            tally = self._tallies[layout]
            unusual = self._usual is not None and not same_kind(layout, self._usual)
            differs = tally.differing.sum() > 0.02 * tally.matching.sum()
            # Estimates of equal numbers of cells differ a little.
            cells = round(tally.matching.sum()) if not differs else round(16 * math.log(bits[layout] + 1))
            return unusual, differs, -cells, layout.planes > 1, not layout.is_flat

        return min((layout for layout in bits if bits[layout] * _CLEARLY_MORE >= max(bits.values())), key=oddness)

    def _assign(self, winner: TileLayout) -> None:
        tiling, best = self._tiling, self._tallies[winner]
        for layout, some in tiling.by_layout(self._alike):
            own = np.isin(self._voters, some)
            beaten = layout in self._tallies and own.any() and not self._does_better(layout, best)[own].any()
            if beaten or not same_kind(layout, winner):
                tiling.put(some, tiling.starts[some], winner)
        tiling.put(self._voters, tiling.starts[self._voters], winner)
        # Two edges can give tiles of one size and different shapes.
        for layout, tally in self._tallies.items():
            if same_kind(layout, winner) and (better := self._does_better(layout, best)).any():
                tiling.put(self._voters[better], tiling.starts[self._voters[better]], layout)
                best = _Tally(*(np.where(better, new, old) for new, old in zip(tally, best, strict=True)))

    def _does_better(self, layout: TileLayout, best: _Tally) -> Array:
        tally = self._tallies[layout]
        without_fault = (tally.differing == 0) & (tally.bits > best.bits) & (tally.matching > best.matching)
        return (tally.bits > best.bits * _CLEARLY_MORE + 24) | without_fault
