"""Let a checkpoint's tiles vote on their layouts, once their starts are known.

One tile alone can be misread: padding that holds the tile before it matches elsewhere in the golden, and rows that are
padded to the golden's own width look flat. What counts here is only what matches among a tile's own cells.
"""

import numpy as np

from dumpview.model.columns import Ints, rows_by_group
from dumpview.model.dtypes import Array
from dumpview.tensors.finding.layouts import resized
from dumpview.tensors.finding.matcher import Matcher
from dumpview.tensors.finding.padding import check_cells, clipped, sample_cells
from dumpview.tensors.finding.probing import Anchor, LayoutSearch
from dumpview.tensors.scale import even_sample
from dumpview.tensors.tiling import TileLayout, Tiling

_MOST_VOTERS = 96
_MOST_SIZES = 24
_CELLS = 96
_CLEARLY_MORE = 1.15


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


class _Vote:
    """Among tiles of one size."""

    def __init__(self, matcher: Matcher, tiling: Tiling, alike: Ints, usual: TileLayout | None) -> None:
        self._matcher, self._tiling, self._alike, self._usual = matcher, tiling, alike, usual
        self._voters, self._count = even_sample(alike, _MOST_VOTERS), int(tiling.counts[alike[0]])
        self._matching: dict[TileLayout, Array] = {}
        self._differing: dict[TileLayout, Array] = {}

    def hold(self) -> TileLayout:
        in_use = [layout for layout, _ in self._tiling.by_layout(self._alike)][:6]
        self._try([*(resized(self._usual, self._count)[:6] if self._usual else ()), *in_use])
        asked: set[int] = set()
        for _ in range(3):
            # The tile that is explained least proposes more.
            explained = np.max(list(self._matching.values()), axis=0)
            explained[list(asked)] = self._count
            if explained.min() > 0.9 * self._count:
                break
            asked.add(voter := int(explained.argmin()) if asked else int(np.argsort(explained)[len(explained) // 2]))
            tile = int(self._voters[voter])
            anchor = Anchor(cell=0, place=int(self._tiling.starts[tile]), bits=0, length=0)
            known = [*in_use, self._usual] if self._usual else in_use
            self._try(LayoutSearch(self._matcher, tile, known).likely(anchor, 8))
        return self._assign()

    def _try(self, layouts: list[TileLayout]) -> None:
        for layout in (layout for layout in layouts if layout not in self._matching):
            trial = self._tiling.copy()
            trial.put(self._alike, trial.starts[self._alike], layout)
            valid = clipped(trial, self._matcher.target.size, self._voters)[self._voters]
            cells = sample_cells(valid, _CELLS)
            matched, dumped = check_cells(self._matcher, self._voters, trial.starts[self._voters], layout, cells)
            self._matching[layout] = matched.mean(axis=1) * valid.prod(axis=1)
            self._differing[layout] = (dumped & ~matched).mean(axis=1) * valid.prod(axis=1)

    def _is_of_the_usual_kind(self, layout: TileLayout) -> bool:
        usual = self._usual
        same_planes = usual is not None and (layout.planes == 1 or layout.plane_stride == usual.plane_stride)
        return (
            usual is not None and same_planes and (layout.order, layout.row_stride) == (usual.order, usual.row_stride)
        )

    def _assign(self) -> TileLayout:
        totals = {layout: matching.sum() for layout, matching in self._matching.items()}
        near_best = [layout for layout, total in totals.items() if total * _CLEARLY_MORE >= max(totals.values())]
        if not any(self._differing[layout].any() for layout in near_best if totals[layout] == max(totals.values())):
            near_best = [layout for layout in near_best if totals[layout] == max(totals.values())]
        winner = min(near_best, key=self._oddness)
        tiling, best = self._tiling, self._matching[winner].copy()
        others = self._alike if len(self._alike) == len(self._voters) else self._unsure(winner)
        tiling.put(others, tiling.starts[others], winner)
        # Two edges can give tiles of one size and different shapes.
        for layout, matching in sorted(self._matching.items(), key=lambda pair: self._oddness(pair[0])):
            better = (matching > best * _CLEARLY_MORE + 4) | (
                (matching > best) & (self._differing[layout] == 0) & (best > 0) & self._is_of_the_usual_kind(layout)
            )
            tiling.put(self._voters[better], tiling.starts[self._voters[better]], layout)
            best[better] = matching[better]
        return winner

    def _unsure(self, winner: TileLayout) -> Ints:
        """Of very many tiles, those whose layout the winner has clearly beaten among the voters who have it too."""
        unsure = [self._voters]
        for layout, some in self._tiling.by_layout(self._alike):
            own = np.isin(self._voters, some)
            if (
                layout in self._matching
                and own.any()
                and (self._matching[layout] <= self._matching[winner] * _CLEARLY_MORE)[own].all()
            ):
                unsure.append(some)
        return np.concatenate(unsure)

    def _oddness(self, layout: TileLayout) -> tuple[bool, bool, bool, int, bool]:
        differing, matching = self._differing[layout].sum(), self._matching[layout].sum()
        unusual = self._usual is not None and not self._is_of_the_usual_kind(layout)
        return unusual, differing > 0.02 * matching, layout.planes > 1, -round(matching), not layout.is_flat
