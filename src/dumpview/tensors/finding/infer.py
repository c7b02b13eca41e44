"""From a survey to a place for every tile."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

import numpy as np

from dumpview.model.columns import Ints, ints
from dumpview.model.dtypes import Array
from dumpview.tensors.finding import matcher as matchers
from dumpview.tensors.finding import suspects
from dumpview.tensors.finding.coverage import could_be_a_sample, is_whole_or_sample
from dumpview.tensors.finding.holes import Holes
from dumpview.tensors.finding.matcher import Matcher
from dumpview.tensors.finding.neighbours import agreement, most_common, votes_for
from dumpview.tensors.finding.orders import Order, Sibling, sibling_orders, simple_orders
from dumpview.tensors.finding.padding import ends_in_a_mismatch, without_overlap_padding, without_padding_over_holes
from dumpview.tensors.finding.search import search
from dumpview.tensors.finding.sides import CUBE_BUFFERS, Target, Tiles
from dumpview.tensors.finding.survey import Survey, own_rtol, survey_with, tiles_that_match, try_order
from dumpview.tensors.finding.suspects import with_padding
from dumpview.tensors.finding.voting import same_kind, usual_layout, vote_on_layouts
from dumpview.tensors.tiling import NOWHERE, Coverage, TileLayout, Tiling

_FITS = 0.7  # of the found tiles, for an order to have a say about the others


@dataclass
class Inference:
    tiling: Tiling
    found: Array  # the tiles that lie where their values put them
    by_address: bool = False
    beyond: Ints = field(default_factory=ints)  # the tiles whose place would be outside the golden
    wrong_order: TileLayout | None = None  # the values' own layout, if no right kernel would dump it here
    assumed: Order | None = None  # the order that was taken, if the values said nothing
    share: float = 0  # of the cells that match in that order
    by_rank: bool = False

    def share_matching(self, matcher: Matcher) -> float:
        return try_order(matcher, Order("sibling", self.tiling.copy())).plain_share


def infer(survey: Survey, siblings: Sequence[Sibling], holes_are_findings: bool = False) -> Inference:
    matcher, found = survey.matcher, search(survey)
    tiles, target = matcher.tiles, matcher.target
    is_settled = survey.order is not None and _settles(matcher, survey.order)
    if found.placed.any() and not is_settled and not _is_right(matcher, found):
        vote_on_layouts(matcher, found, found.placed)
    result = Inference(found.copy(), found.placed)
    if (addressed := suspects.starts_by_address(tiles, found)) is not None:
        inside = (addressed >= 0) & (addressed < target.size)
        result.tiling = Tiling.flat(tiles.counts, np.where(inside, addressed, NOWHERE))
        result.by_address, result.beyond = True, np.flatnonzero(~inside)
    else:
        result.tiling = _Placer(survey, found, siblings).tiling()
        result.beyond = _beyond_the_end(tiles, target, result.tiling)
    result.wrong_order = _undo_wrong_orders(tiles, result.tiling)
    result.tiling.valid = without_overlap_padding(matcher, result.tiling)
    if holes_are_findings and not is_whole_or_sample(tiles, target, result.tiling):
        result.tiling.valid = without_padding_over_holes(matcher, result.tiling)
    result.found = found.placed & (found.starts == result.tiling.starts)
    return result


def _is_right(matcher: Matcher, tiling: Tiling) -> bool:
    """Whether the placed tiles are of one kind, match, and leave no hole."""
    with_padding(tiling, matcher.target.size)
    usual = usual_layout(tiling)
    if not all(same_kind(layout, usual) for layout, _ in tiling.by_layout(np.flatnonzero(tiling.placed))):
        return False
    all_match = len(tiles_that_match(matcher, tiling)) == np.count_nonzero(tiling.placed)
    return all_match and is_whole_or_sample(matcher.tiles, matcher.target, tiling)


class _Placer:
    def __init__(self, survey: Survey, found: Tiling, siblings: Sequence[Sibling]) -> None:
        self._matcher, self._found, self._siblings = survey.matcher, found, siblings
        self._tiles, self._target = survey.matcher.tiles, survey.matcher.target
        self._usual = _usual_layout(survey, found)

    def _orders(self) -> list[Order]:
        tiles, target = self._tiles, self._target
        return list(chain(sibling_orders(tiles, target, self._siblings), simple_orders(tiles, target)))

    def _is_complete(self, tiling: Tiling) -> bool:
        return is_whole_or_sample(self._tiles, self._target, with_padding(tiling, self._target.size))

    def tiling(self) -> Tiling:
        tiling = self._found.copy()
        distinct = tiling.placed.all() and len(np.unique(tiling.starts)) == len(tiling)
        if not (distinct and self._is_complete(tiling)) or ends_in_a_mismatch(self._matcher, tiling):
            tiling = self._completed(tiling)
        if (owner := suspects.in_simple_order(self._tiles, tiling)) is not None:
            tiling = self._at_places_of(tiling, owner)
        if not distinct and (starts := suspects.moving_on(self._tiles, tiling)) is not None:
            tiling.starts = starts
        return suspects.as_the_other_cores(self._tiles, tiling, self._target.size) or tiling

    def _at_places_of(self, tiling: Tiling, owner: Ints) -> Tiling:
        moved = tiling.take(owner)
        moved.counts = tiling.counts
        for tile in np.flatnonzero(tiling.counts != tiling.counts[owner]).tolist():
            moved.put(tile, moved.starts[tile], tiling.layouts[tiling.layout_index[tile]])
        return moved if self._is_complete(moved) or not self._is_complete(tiling) else tiling

    def _completed(self, tiling: Tiling) -> Tiling:
        orders = self._orders()
        fitting = [order for order in orders if agreement(order, tiling) >= _FITS]
        if not self._take_an_order_that_fits_all(tiling, fitting):
            self._fill_holes(tiling, fitting)
            self._settle_layouts(tiling)
        is_sound = self._is_complete(tiling) and not ends_in_a_mismatch(self._matcher, tiling)
        if tiling.placed.any() and not is_sound and not could_be_a_sample(self._tiles, self._target):
            suspects.move_into_holes(self._matcher, partial(self._holes, fitting), tiling)
        order = None if self._is_complete(tiling) else suspects.order_without_holes(self._matcher, self._found, orders)
        return order.tiling if order else tiling

    def _holes(self, fitting: Sequence[Order], tiling: Tiling) -> Holes:
        return Holes(self._matcher, tiling, fitting, self._usual, found=tiling.starts == self._found.starts)

    def _settle_layouts(self, tiling: Tiling) -> None:
        """Tiles that were too small or too plain to find get their say now, if it does any good."""
        if tiling.placed.any() and not _is_right(self._matcher, tiling):
            trial = tiling.copy()
            vote_on_layouts(self._matcher, trial, tiling.placed)
            before, after = (
                len(tiles_that_match(self._matcher, with_padding(one, self._target.size))) for one in (tiling, trial)
            )
            holes = [Coverage.of(one, self._target.size).uncovered for one in (tiling, trial)]
            if after >= before and holes[1] <= holes[0]:
                tiling.layouts, tiling.layout_index = trial.layouts, trial.layout_index

    def _take_an_order_that_fits_all(self, tiling: Tiling, fitting: Sequence[Order]) -> bool:
        """The quick way for very many tiles. The places of a few are better told by their values."""
        pending = np.flatnonzero(~tiling.placed)
        for order in fitting if len(pending) > 200 else ():
            if agreement(order, tiling) > 0.99 and order.tiling.placed.all() and self._is_complete(order.tiling):
                for layout, some in order.tiling.by_layout(np.flatnonzero(order.tiling.starts != tiling.starts)):
                    tiling.put(some, order.tiling.starts[some], layout)
                return True
        return False

    def _fill_holes(self, tiling: Tiling, fitting: Sequence[Order]) -> None:
        holes = self._holes(fitting, tiling)
        repeating = suspects.repeating_others(self._matcher, tiling, fitting)
        if len(repeating) and holes.has_room_for(len(repeating)):
            tiling.starts[repeating] = NOWHERE
            holes.repeats = False
        holes.fill()
        # A repeat for which no hole was left was meant.
        back = repeating[~tiling.placed[repeating]]
        tiling.starts[back] = self._found.starts[back]


def _usual_layout(survey: Survey, found: Tiling) -> TileLayout:
    if found.placed.any():
        return usual_layout(found)
    if survey.finds:
        return max(survey.finds, key=lambda one: one.bits).layout
    return survey.order.tiling.layouts[0] if survey.order else TileLayout.flat(most_common(found.counts)[0])


def _beyond_the_end(tiles: Tiles, target: Target, tiling: Tiling) -> Ints:
    """The tiles without a place that would follow on from the last one of their core."""
    unplaced = np.flatnonzero(~tiling.placed)
    if not len(unplaced) or Coverage.of(with_padding(tiling, target.size), target.size).uncovered:
        return ints()
    votes = votes_for(unplaced, tiles, tiling, [])
    beyond = np.unique(votes.tile[votes.start >= target.size])
    return beyond if len(beyond) == len(unplaced) else ints()


def _undo_wrong_orders(tiles: Tiles, tiling: Tiling) -> TileLayout | None:
    """Only cube buffers are fractal, and no tile is transposed. Such a tile keeps its place, but is read as rows."""
    allowed = ("nd", "nz", "zz", "zn") if tiles.position in CUBE_BUFFERS else ("nd",)
    in_use = tiling.by_layout(np.flatnonzero(tiling.placed))
    sound = [layout for layout, _ in in_use if layout.order in allowed]
    wrong = None
    for layout, some in in_use:
        if layout.order not in allowed:
            wrong = wrong or layout
            like = next((one for one in sound if one.extent == layout.extent), layout._replace(order="nd"))
            tiling.put(some, tiling.starts[some], like)
    return wrong


def assume(tiles: Tiles, target: Target, siblings: Sequence[Sibling]) -> Inference | None:
    """Places for tiles whose values say nothing.

    They lie like a sibling's, or where their sizes rank as the golden's do, or by address, or end to end.
    """
    matcher = matchers.within(tiles, target, own_rtol(tiles, target))
    like_siblings = [order for order in sibling_orders(tiles, target, siblings) if _settles(matcher, order)]
    end_to_end = [order for order in simple_orders(tiles, target) if order.kind == "end to end"]
    exact = end_to_end[:1] if tiles.counts.sum() == target.size else []
    if not like_siblings and (ranked := by_rank(tiles, target, siblings)):
        return ranked
    nowhere = Tiling.flat(tiles.counts, np.full(len(tiles), NOWHERE))
    if (addressed := suspects.starts_by_address(tiles, nowhere)) is not None and addressed.max() < target.size:
        by_address = Order("address", Tiling.flat(tiles.counts, addressed))
        exact = [by_address] if _settles(matcher, by_address) else exact
    orders = like_siblings + exact
    if not orders and not target.is_plain and _is_plainly_wrong(matcher):
        orders = [order for order in _rough_orders(tiles, target) if _settles(matcher, order)]
    if not orders:
        return None
    best = max((try_order(matcher, order) for order in orders), key=lambda trial: round(trial.plain_share, 2))
    tiling = with_padding(best.order.tiling, target.size)
    return Inference(tiling, np.zeros(len(tiles), bool), assumed=best.order, share=best.plain_share)


def by_rank(tiles: Tiles, target: Target, siblings: Sequence[Sibling]) -> Inference | None:
    """For tiles that rise and fall with the golden, as after a wrong factor or with a little noise."""
    matcher = matchers.by_rank(tiles, target)
    found = survey_with(matcher, siblings) if matcher else None
    if not found or found.scattered or found.share < 0.5:
        return None
    result = infer(found, siblings)
    result.by_rank = True
    return result if result.tiling.placed.all() else None


def _settles(matcher: Matcher, order: Order) -> bool:
    tiling = with_padding(order.tiling, matcher.target.size)
    return bool(tiling.placed.all()) and is_whole_or_sample(matcher.tiles, matcher.target, tiling)


def _is_plainly_wrong(matcher: Matcher) -> bool:
    """Whether the tiles are wrong wherever they lie: they start with one value over and over, or with none it has."""
    wanted = matcher.wanted(matcher.tiles.some(64)[:, None], np.arange(2))
    sample = matcher.target.sample
    if len(np.unique(wanted.values)) == 1 and len(wanted.values) > 1:
        return bool(np.mean(wanted.take((0, 0)).matches(sample)) < 0.75)
    finite = sample[np.isfinite(sample)]
    if len(finite) < len(sample):
        return False
    room = finite[-1] - finite[0]
    return bool(np.mean((wanted.high >= finite[0] - room) & (wanted.low <= finite[-1] + room)) < 0.5)


def _rough_orders(tiles: Tiles, target: Target) -> list[Order]:
    """Any order will do to show that they are wrong. The last gives each tile its share of the golden."""
    shares = ints((np.cumsum(tiles.counts) - tiles.counts) * (target.size / tiles.counts.sum()))
    return [*simple_orders(tiles, target), Order("pitch", Tiling.flat(tiles.counts, shares))]
