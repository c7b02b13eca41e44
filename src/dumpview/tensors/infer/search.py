"""Find the best tiling of one checkpoint in one golden: propose schedules, locate tiles if need be, and score each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from dumpview.model.columns import Ints, ints
from dumpview.tensors.fractal import TILE
from dumpview.tensors.infer import schedules
from dumpview.tensors.infer.evidence import agreement
from dumpview.tensors.infer.extents import Grid, matching_extents
from dumpview.tensors.infer.free_order import free_orders
from dumpview.tensors.infer.index import Index
from dumpview.tensors.infer.layouts import block_of
from dumpview.tensors.infer.locate import Locator
from dumpview.tensors.infer.schedules import Proposal
from dumpview.tensors.infer.score import Match
from dumpview.tensors.infer.sides import Tiles, is_most
from dumpview.tensors.infer.weighing import may_be_laid_wrongly
from dumpview.tensors.tiling import NOWHERE, TileLayout, Tiling

_MANY_TILES, _TRIAL = 1024, 64  # from so many tiles on, proposals are first tried on so few, to save time
_FOLLOWED = 0.75  # of the tiles must keep to a schedule with holes, for the others to count as misplaced
_SAME_HOLES = 0.9  # of what the sibling covers, which allows for other padding
_MOST_READ = 1024  # tiles, as each is read in full


class Search:
    def __init__(self, tiles: Tiles, index: Index, siblings: Sequence[Match]) -> None:
        """`index` is that of one golden. `siblings` are checkpoints of the launch whose tiling is known."""
        self._tiles, self._target, self._siblings = tiles, index.targets[0], siblings
        self._count = int(tiles.counts.max())
        self._locator = Locator(tiles, index)
        self._located = self._locator.located
        self._tried: dict[tuple[TileLayout, bytes, bool], Match] = {}

    def laid_by(self, tiling: Tiling) -> Match:
        """Return how well a tiling that the user gave agrees with the golden."""
        grid = self._grid(tiling.layouts[tiling.layout_index[tiling.counts.argmax()]])
        return Match(grid, tiling.within(self._target.size), self._located, "given", 0)

    def best(self, *, by_likeness: bool = False) -> Match:
        """`by_likeness` also looks everywhere for tiles that only resemble the golden, which takes longer."""
        self._explore(by_likeness)
        if not self._tried:
            nowhere = np.full(len(self._tiles), NOWHERE)
            self._try(self._grid(TileLayout.flat(self._count)), [Proposal("free", nowhere)])
        right = (match for match in self._tried.values() if match.is_settled and match.fills)
        if len(self._tried) > 1 and (complete := self._best_of(right)):
            self._locator.settle_on(complete)
            if complete.schedule == "free":  # only now may it show that most tiles follow a rule
                self._try(complete.grid, self._proposals(complete.grid))
        for match in self._tried.values():
            match.forget_score()  # the tiles that were located later count for it too
        ranked = sorted(self._tried.values(), key=lambda match: -match.score)
        best = with_halos(ranked[0])
        if not best.wrong.any():
            return best
        best.blameless = blameless = next((one for one in ranked if not one.wrong.any() and one.bits > 0), None)
        if blameless and not (best.is_whole or blameless.repeats) and best.right_share < _FOLLOWED:
            return blameless
        follows_a_doubt = best.schedule == "sibling" and any(sibling.is_unsure for sibling in self._siblings)
        best.is_unsure = follows_a_doubt or may_be_laid_wrongly(best, self._locator.unsearched)
        return best

    def _explore(self, by_likeness: bool) -> None:
        """Each stage costs more than the one before, and the search ends as soon as nothing is left to explain."""
        tiles, locator = self._tiles, self._locator
        given = tiles.stored.layouts[tiles.stored.layout_index[tiles.counts.argmax()]]
        plain = self._grid(TileLayout.flat(self._count) if given.order == "nd" else given)
        grids = [plain] if tiles.has_addresses else list(dict.fromkeys([*self._grids_of_siblings(), plain]))
        if tiles.repeats_scalars and given.is_flat and not tiles.has_addresses:
            grids.append(self._grid(TileLayout("nd", -(-self._count // tiles.c0), tiles.c0, 1, tiles.c0)))
        if any(self._try(grid, self._blind_proposals()) for grid in grids):
            return
        if (best := self._best_of(self._tried.values())) and best.is_plain and not locator.lie_elsewhere(best):
            return
        fitted = []
        for grid in locator.grids(best, by_likeness=by_likeness):
            fitted.append(grid)
            if self._try(grid, self._proposals(grid)):
                return
        best = self._best_of(match for match in self._tried.values() if match.grid in fitted)
        grid = best.grid if best else [*fitted, plain][0]
        locator.locate_the_rest(grid, by_likeness=by_likeness)
        if any(self._try_all(one) for one in dict.fromkeys([grid, *grids])) or tiles.has_addresses:
            return
        best = self._best_of(self._tried.values())
        for better in locator.other_grids(best) if best else ():
            if better not in (grid, *grids):
                locator.locate_the_rest(better, by_likeness=False)
                if self._try_all(better):
                    return

    @staticmethod
    def _best_of(matches: Iterable[Match]) -> Match | None:
        return max(matches, key=lambda match: match.bits, default=None)

    # Proposing

    def _grid(self, usual: TileLayout) -> Grid:
        return Grid(self._tiles, self._target, usual, self._count)

    def _grids_of_siblings(self) -> Iterator[Grid]:
        for sibling in self._siblings:
            usual, c0 = sibling.grid.usual, self._tiles.c0
            if sibling.grid.size == self._target.size and not usual.is_flat and not sibling.is_misordered:
                if sibling.grid.length != self._count:  # the rows of another type are padded to another length
                    usual = usual._replace(columns=self._count // (usual.planes * usual.rows))
                for order in sorted(self._tiles.orders, key=lambda order: order != usual.order):
                    down, across = block_of(order, c0)
                    if usual.columns and not usual.rows % down and not usual.columns % across:
                        yield self._grid(usual._replace(order=order, c0=c0))

    def _blind_proposals(self) -> Iterator[Proposal]:
        """Yield those that need no tile to be located."""
        tiles, size = self._tiles, self._target.size
        if tiles.has_addresses:
            yield from schedules.by_address(tiles, self._located.starts)
            return
        for sibling in self._siblings:
            if (partners := schedules.partners(tiles, sibling.tiles)).min() >= 0:
                starts = schedules.like_a_sibling(sibling.tiling.starts[partners], sibling.target.size, size)
                yield Proposal("sibling", starts, sibling=sibling, partners=partners)
                if np.ptp(tiles.counts):  # the ragged tiles may be stored in another way than the sibling's
                    yield Proposal("sibling", starts, 2 * schedules.RULE_BITS)
        yield from schedules.spread_evenly(tiles, size)

    def _proposals(self, grid: Grid) -> list[Proposal]:
        proposals, starts = list(self._blind_proposals()), self._located.starts
        if self._located.is_found.any() and not self._tiles.has_addresses:
            proposals += [*schedules.on_a_grid(self._tiles, grid, starts), *schedules.by_steps(self._tiles, starts)]
        return proposals

    # Scoring

    def _try_all(self, grid: Grid) -> bool:
        """Score the schedules, and then the free order. Return whether one of them is whole and right."""
        if self._try(grid, self._proposals(grid)):
            return True
        if self._tiles.has_addresses or not self._located.is_found.any():
            return False
        scheduled = self._best_of(match for match in self._tried.values() if match.grid == grid)
        for starts, guessed in list(free_orders(grid, self._located, scheduled)):
            match = Match(grid, grid.tiling(starts), self._located, "free", schedules.free_cost(self._tiles), guessed)
            self._keep((grid.usual, starts.tobytes(), False), without_padding_on_holes(match))
        return any(match.is_whole and not match.wrong.any() for match in self._tried.values())

    def _try(self, grid: Grid, proposals: Iterable[Proposal]) -> bool:
        """Score these, and return whether one of them leaves nothing to explain."""
        for proposal in self._promising(grid, proposals):
            key = (grid.usual, proposal.starts.tobytes(), proposal.sibling is not None)
            if key in self._tried and self._tried[key].cost <= proposal.cost:
                continue
            match = Match(grid, grid.tiling(proposal.starts), self._located, proposal.name, proposal.cost)
            if proposal.sibling and proposal.partners is not None:
                match = _following(match, proposal.sibling, proposal.partners)
            else:
                match = without_padding_on_holes(match)
            self._keep(key, match)
            if match.is_settled:
                return True
        return False

    def _promising(self, grid: Grid, proposals: Iterable[Proposal]) -> Iterable[Proposal]:
        """Of the proposals for many tiles, return only the one that does best on a few of them."""
        if len(self._tiles) < _MANY_TILES:
            return proposals
        few = self._tiles.some(_TRIAL)

        def bits(proposal: Proposal) -> float:
            found = agreement(self._tiles, self._target, grid.tiling(proposal.starts[few], few), few)
            return float(found.evidence.sum())

        rated = sorted(((bits(one), one) for one in proposals), key=lambda pair: -pair[0])[:1]
        return [one for value, one in rated if value > len(few) or not self._tried]

    def _keep(self, key: tuple[TileLayout, bytes, bool], match: Match) -> None:
        if key not in self._tried or match.cost <= self._tried[key].cost:
            self._tried[key] = match
        self._locator.learn_from(match)


def _following(match: Match, sibling: Match, partners: Ints) -> Match:
    """In a golden of the same size, the sibling has also shown where the tiles end."""
    grid, tiling, theirs = match.grid, match.tiling, sibling.tiling.take(partners)
    match.guessed = sibling.guessed[partners]
    if sibling.target.size != grid.size:
        match = without_padding_on_holes(match)
    elif grid.strides[1] == sibling.grid.strides[1]:
        is_alike = grid.usual == sibling.grid.usual and np.array_equal(tiling.counts, theirs.counts)
        if is_alike and not grid.usual.is_flat and all(layout.is_flat for layout in match.tiles.stored.layouts):
            tiling.layouts, tiling.layout_index, tiling.valid = theirs.layouts, theirs.layout_index, theirs.valid
        stored = ints([layout.extent for layout in theirs.layouts])[theirs.layout_index]
        tiling.valid = np.minimum(tiling.valid, np.where(theirs.valid < stored, theirs.valid, grid.size))
    our_share, their_share = (one.coverage.covered / one.target.size for one in (match, sibling))
    match.shares_holes = their_share < 1 and our_share >= _SAME_HOLES * their_share
    return match


def without_padding_on_holes(match: Match) -> Match:
    """Where a neighbour was not dumped, padding falls on its cells. That is a hole, and no wrong value."""
    wrong = np.flatnonzero(match.wrong & (match.agreement.bits > 0))
    if not 0 < len(wrong) < _MOST_READ or match.tiles.has_addresses or match.is_whole:
        return match
    tiles, tiling, grid = match.tiles, match.tiling.copy(), match.grid
    extents, is_solid = matching_extents(tiles, match.target, tiling, wrong)
    cut = tiling.valid[wrong] - extents
    # Alignment is less than a block, and it is the same in all tiles.
    is_small = (cut < (1, 1 if grid.usual.order == "nd" else TILE, max(tiles.c0, TILE))).all(axis=1)
    widest = np.vstack([extents[is_solid], tiling.valid[~match.wrong], [(0, 0, 0)]]).max(axis=0)
    is_alignment = is_small & ((cut == 0) | (extents == widest)).all(axis=1)
    # A few tiles can be ragged at the end of a core's share.
    beyond = tiling.starts[wrong, None] + tiling.valid[wrong] * grid.strides
    meets_a_hole = ((cut == 0) | match.coverage.in_hole(beyond)).all(axis=1)
    at_an_end = tiles.ends_its_core[wrong] | bool(tiles.idle_cores)
    is_ragged = meets_a_hole & at_an_end & (2 * len(wrong) <= len(tiling))
    is_padding = is_solid & (is_alignment | is_ragged)
    tiling.valid[wrong[is_padding]] = extents[is_padding]
    return replace(match, tiling=tiling) if is_padding.any() else match


def with_halos(match: Match) -> Match:
    """Where most tiles overlap and match all the same, as in pooling, the overlap is no padding.

    If only some overlaps do not match, the result of the kernel decides later whether they are wrong.
    """
    if not is_most(match.tiling.sizes < match.tiling.counts) or match.tiles.has_addresses:
        return match
    whole = replace(match, tiling=match.grid.tiling(match.tiling.starts, neighbours=ints()))
    overlaps = (whole.tiling.sizes > match.tiling.sizes) & match.agreement.equal
    if not is_most(overlaps) or overlaps.sum() < 2 or not is_most(is_halo := whole.agreement.equal[overlaps]):
        return match
    if is_halo.all():
        return whole
    match.stricter = whole
    return match
