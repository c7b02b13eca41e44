"""Whether the wrong tiles of a match are a fault of the kernel. They can also be a miss of the search."""

import numpy as np

from dumpview.model.dtypes import Array
from dumpview.tensors.infer.score import FOUND_SHARE, HALF, MOSTLY_RIGHT, Match

_FAINT_BITS = 32  # a tile with less evidence, such as one of zeros, fits into many holes
_SCATTERED = 1 / 4  # of the tiles; a fault in an offset moves more only if it moves them alike, or onto each other
_DISTINCT = 0.75  # of their places; padding that holds an earlier tile makes a few the same
_FEW = 1 / 8  # of the tiles: so many can be misplaced by a fault that does not show in the result
_MOST_SWAPPED = 4  # tiles; more that break a schedule, and yet cover the golden, may be the kernel's own order
_SPREAD = 1.5  # times the share of wrong tiles in the result, as the two can be tiled differently
_EQUAL_CORRELATION, _LEAST_FINITE = 0.9999, 0.25  # that the finite values of a saturated tensor have, and their share


def may_be_laid_wrongly(match: Match, unsearched: Array) -> bool:
    """Return whether its wrong tiles may be right ones, at places or with padding that the search has missed."""
    found, wrong, is_placed = match.agreement, match.wrong, match.tiling.placed
    if match.tiles.has_addresses:
        return False
    # Tiles that fit into many holes may have taken each other's.
    is_half_right = (found.share < MOSTLY_RIGHT) & (match.guessed.mean() >= _SCATTERED)
    is_vague = (found.share >= HALF) & ((found.bits < _FAINT_BITS) | is_half_right)
    fits_anywhere = match.guessed & (is_vague | (unsearched & (not match.is_whole)))
    # Many tiles that are each right at a place of their own may be in the kernel's own order.
    places = len(np.unique(match.located.starts[match.misplaced]))
    is_scattered = places >= max(_SCATTERED * len(wrong), _DISTINCT * match.misplaced.sum()) and not match.is_one_shift
    # What is wrong in a tile that is partly right may be padding, over the place of a tile that has none.
    is_partly_right = wrong & is_placed & ~match.misplaced & (found.bits > 0)
    has_no_place = wrong & ~is_placed
    return bool(
        ((wrong & fits_anywhere).any() and fits_anywhere.sum() > 1)
        or (is_scattered and (not match.right_share or (match.right_share < HALF and not match.blameless)))
        or (is_partly_right.any() and has_no_place.any())
        or (
            match.could_be_whole and (is_partly_right | has_no_place | (wrong & match.guessed & ~match.misplaced)).any()
        )
    )


def weighed_by_the_result(match: Match, result: Match | None, *, is_result: bool) -> Match:
    """Return this match, or a rival of it that calls more tiles wrong, or none."""
    if match.stricter and result and _feeds(match.stricter, result):
        return match.stricter
    if match.schedule == "free" and result and result.is_whole and not result.wrong.any():
        # No rule vouches for the places, and the result shows no fault.
        match.is_unsure |= bool((match.agreement.share[match.wrong] < FOUND_SHARE).any())
    blameless = match.blameless
    if not blameless or not blameless.is_certain() or (match.is_unsure and blameless.could_be_whole):
        return match
    # All tiles are right somewhere, yet the best schedule calls some misplaced. That needs more than a score.
    is_regular, is_few = match.is_whole and not match.repeats, 1 - match.right_share <= _FEW
    shows = result is not None and result is not match and _feeds(match, result)
    if match.target.is_optional and result and not result.wrong.any():
        is_fault = False
    elif blameless.score == blameless.bits and not blameless.shares_holes:  # only the order is in question
        is_swap = np.array_equal(np.sort(match.tiling.starts), np.sort(blameless.tiling.starts))
        is_fault = (is_regular and (is_swap or not blameless.fills)) or shows
        match.is_unsure |= bool(is_regular and match.wrong.sum() > _MOST_SWAPPED)
    elif not blameless.repeats and 0 < blameless.coverage.uncovered <= min(
        match.coverage.uncovered, _FEW * match.target.size
    ):
        is_fault = False  # a tile is missing either way, which shifts the later ones against the schedule
    elif is_result:
        is_fault = result is match or (is_regular and (is_few or not match.coverage.uncovered))
    else:
        is_all_there = not result or result.is_whole or not match.coverage.uncovered
        is_fault = shows or (is_regular and is_all_there and (is_few or match.wrong.sum() == 1))
    return match if is_fault else blameless


def _feeds(match: Match, result: Match) -> bool:
    """Return whether the result is wrong in enough tiles, and on the same cores, to come from these wrong tiles."""
    is_weak = match.right_share < HALF and match.schedule != "sibling" and match.coverage.uncovered
    if (is_weak or not result.is_whole) and not result.misplaced.any():
        return False
    if 1 - match.right_share > _SPREAD * (1 - result.right_share):
        return False
    ours, theirs = ({one.tiles.cores[core] for core in one.tiles.core[one.wrong].tolist()} for one in (match, result))
    return ours <= theirs or match.tiles.cores[0].kind != result.tiles.cores[0].kind


def resembles_an_input(match: Match, result: Match | None) -> bool:
    """A script saves its inputs first and in their own narrow types. Of a wrong result they are not the cause."""
    target = match.target
    if match.found_share or (result and (result.right_share >= MOSTLY_RIGHT or result.target.rank <= target.rank)):
        return False
    others = [match.tiles.data_type, *([result.target.data_type] if result else [])]
    is_narrow = all(target.data_type.itemsize < other.itemsize for other in others)
    return target.rank == 0 or (is_narrow and not is_saturated(match))


def is_saturated(match: Match) -> bool:
    """Return whether all its values are right but for those that are not finite."""
    found = match.agreement
    return bool(found.has_non_finite and found.correlation > _EQUAL_CORRELATION and found.share.mean() > _LEAST_FINITE)
