"""The tiles that break a found rule. Nobody has said that the rule is meant for them, so few of them are to blame.

For example, the first turn of an accumulator breaks `d9 = d9 + d6`, and a ragged last tile ends in leftovers. Such a
tile has a place where kernels branch, and its values have an explanation. A tile with both is left out by a condition
in the rule. A tile with neither is broken. With only one of the two, one cannot tell.
"""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from dumpview.analysis.steps.check import Batch, Checked
from dumpview.analysis.steps.run import NO_TILE, Run
from dumpview.analysis.steps.sample import MOST, Closeness
from dumpview.analysis.steps.search import search
from dumpview.analysis.steps.syntax import Operand, parse_rule
from dumpview.messages import Text
from dumpview.model.columns import Ints, ints, most_common
from dumpview.model.dtypes import Array
from dumpview.tensors.infer.evidence import correlation
from dumpview.tensors.scale import even_sample, is_mask

_GROSS = 8  # times the tolerance of the search; a smaller error shows only that the rule is inexact
_FEW, _DENSE = 0.1, 0.25  # of the tiles can be struck by a fault, and of a tile's values are then wrong
_MOST_OF_A_PLACE = 0.6  # of its tiles break the rule; the first turn of a running maximum can follow it by chance
_MOST_IN_DOUBT = 1 / 3  # of the tiles; with more, the rule is not the kernel's
_RELATED = 0.9  # as a correlation of wrong values with the expected ones, which leftovers do not reach
_LONGEST_PERIOD, _MOST_LISTED = 64, 4  # loops of an inner loop; single tiles that a condition names
_MOST_EXPLAINED = 24  # tiles, as each can take a search
_FEWEST_DISTINCT = 3  # values that show a copy

_DOUBT = Text(
    "it breaks a rule that most tiles follow. But the kernel may treat this tile in another way, as it does a ragged "
    "last tile or a masked one. If the rule is meant for it, give that rule with --rule"
)


class _Look(Enum):
    STALE = auto()  # the wrong values are those of an earlier tile
    EXPLAINED = auto()  # by padding, a mask, or another rule
    SPARSE = auto()
    UNEXPLAINED = auto()


class _Exception(NamedTuple):
    batch: Batch
    row: int
    actual: Array
    wrong: Array

    @property
    def tile(self) -> int:
        return int(self.batch.tiles[self.row])


def settle(checked: Checked) -> bool:
    """Leave out the tiles that are not to blame, and return whether the rule can be claimed."""
    run, tiles, judged = checked.run, checked.tiles, checked.judged
    found = {one.tile: one for one in _exceptions(checked)}
    if len(judged) - len(found) < MOST * len(judged) or not len(judged):
        return False
    breaks = np.isin(tiles, [*found, *checked.misfits])
    conditions, is_left_out, is_special = [], np.zeros(len(tiles), bool), run.places(tiles)[Operand("last")].copy()
    for condition, place, is_reason in _places(checked, breaks):
        members = place & ~is_left_out & (breaks | np.isin(tiles, judged))
        if breaks[members].sum() > _MOST_OF_A_PLACE * members.sum():
            is_special |= members
            looks = (_look(checked, found[tile]) for tile in even_sample(tiles[members & breaks], 3) if tile in found)
            if all(look is _Look.EXPLAINED or (is_reason and look is not _Look.STALE) for look in looks):
                conditions.append(condition)
                is_left_out |= place
    rest = np.flatnonzero(breaks & ~is_left_out)
    looks_of = {
        at: _look(checked, found[tiles[at]]) if tiles[at] in found else None for at in rest[:_MOST_EXPLAINED].tolist()
    }
    explained = [at for at, look in looks_of.items() if look is None or look is _Look.EXPLAINED]
    # Several tiles that are alike show a branch of the kernel, wherever they lie.
    excused = [at for at in explained if is_special[at] or looks_of[at] is None or len(explained) > 2]
    if len(excused) > _MOST_LISTED or len(rest) - len(excused) > max(1, _MOST_IN_DOUBT * len(judged)):
        return False
    places = run.places(tiles)
    conditions += [
        f"(block != {places[Operand('block')][at]} or loop != {places[Operand('loop')][at]})" for at in excused
    ]
    is_few = len(rest) - len(excused) <= max(1, _FEW * len(judged)) and not _may_lack_a_turn(checked)
    broken = [at for at, look in looks_of.items() if _is_broken(look, found.get(tiles[at]), is_special[at], is_few)]
    blamed = ints(broken) if broken else np.setdiff1d(rest, excused)
    checked.leave_out(tiles[is_left_out | (breaks & ~np.isin(np.arange(len(tiles)), blamed))])
    checked.doubt = None if broken or not len(blamed) else _DOUBT
    if conditions:
        checked.rule = parse_rule(f"{checked.rule.text} if {' and '.join(dict.fromkeys(conditions))}")
    if len(blamed):
        _forget_slight_errors(checked, tiles[blamed])
    checked.has_exceptions = bool(len(blamed))
    return True


def _may_lack_a_turn(checked: Checked) -> bool:
    return checked.run.has_losses and _is_running(checked)


def _is_running(checked: Checked) -> bool:
    """Return whether an operand comes from the turn before, so that each core's first tile lacks it."""
    first = checked.tiles[:1]
    return any(checked.run.latest(operand, first)[0] == NO_TILE for operand in checked.rule.operands)


def _is_broken(look: _Look | None, exception: _Exception | None, is_special: bool, is_few: bool) -> bool:
    if look is _Look.STALE and exception and is_few:
        return not is_special or bool(exception.wrong[0])  # the first value is never a leftover
    return look is _Look.UNEXPLAINED and is_few and not is_special


def _exceptions(checked: Checked) -> Iterator[_Exception]:
    for batch in checked.batches:
        if len(rows := np.flatnonzero(~batch.is_exact)):
            actual = checked.run.values(batch.tiles[rows])[:, batch.index]
            closeness = Closeness(checked.run, batch.tiles[0], batch.expected.ravel())
            distance = np.where(
                np.isnan(actual) & np.isnan(batch.expected[rows]), 0, closeness.distance(actual, batch.expected[rows])
            )
            for at in np.flatnonzero((distance > _GROSS).any(axis=1)).tolist():
                yield _Exception(batch, int(rows[at]), actual[at], distance[at] > 1)


def _forget_slight_errors(checked: Checked, blamed: Ints) -> None:
    """The rule may be inexact, and that must not put the blame on another tile."""
    for batch in checked.batches:
        if len(rows := np.flatnonzero(~batch.is_exact & ~np.isin(batch.tiles, blamed))):
            batch.expected[rows] = checked.run.values(batch.tiles[rows])[:, batch.index]


def _places(checked: Checked, breaks: Array) -> Iterator[tuple[str, Array, bool]]:
    """Yield where kernels branch: a condition that leaves the place out, its tiles, and whether that alone explains."""
    run, tiles, name = checked.run, checked.tiles, checked.rule.name
    if not breaks.any():
        return
    loop, _, is_last = run.places(tiles).values()
    for operand in dict.fromkeys([Operand(name), *checked.rule.operands]):
        sources = tiles if operand.name == name else run.latest(operand, tiles)
        counts = run.rows.count[sources]
        usual = most_common(counts[~breaks & (sources != NO_TILE)])
        if operand != Operand(name) or operand not in checked.rule.operands:
            yield f"size({operand}) == {usual}", (counts != usual) & (sources != NO_TILE), True
    is_running, loops = _is_running(checked), int(loop.max()) + 1
    for period in range(2, min(loops // 2, _LONGEST_PERIOD) + 1):
        for turn in (0, period - 1):
            place = loop % period == turn
            if (breaks & place).sum() > 1 and (not loops % period or len(np.unique(loop[breaks & place])) > 1):
                yield f"loop % {period} != {turn}", place, is_running and not turn
    if loops > 1 and run.lane[tiles[0]] != run.lane[tiles[-1]]:
        yield "loop != 0", loop == 0, is_running
        yield "not last", is_last, False


def _look(checked: Checked, exception: _Exception) -> _Look:
    run, (batch, row, actual, wrong) = checked.run, exception
    values, index, tile = actual[wrong], batch.index[wrong], exception.tile
    is_partial, is_constant = not wrong.all(), len(np.unique(values)) == 1
    if is_mask(values).all() or (is_partial and is_constant):
        return _Look.EXPLAINED
    if _is_left_over(run, checked.rule.name, tile, index):
        operands = ((one.name, run.latest(one, ints([tile]))[0]) for one in checked.rule.operands)
        same_size = [(name, source) for name, source in operands if run.rows.count[source] == run.rows.count[tile]]
        # In a ragged tile, an operand ends in leftovers or in a fill too.
        is_ragged = any(
            _is_left_over(run, *one, index) or not np.ptp(run.values(ints(one[1:]))[0, index]) for one in same_size
        )
        return _Look.EXPLAINED if is_ragged and not wrong[0] else _Look.STALE
    with np.errstate(all="ignore"):
        is_related = len(values) > _FEWEST_DISTINCT and correlation(values, batch.expected[row][wrong])[0] >= _RELATED
    if not wrong[0] and wrong.mean() < _DENSE and (is_related or not wrong[-1]):
        return _Look.SPARSE
    if (not wrong[0] and not is_related) or (wrong[0] and search(run, checked.rule.name, ints([tile]))):
        return _Look.EXPLAINED
    return _Look.UNEXPLAINED


def _is_left_over(run: Run, name: str, tile: int, index: Ints) -> bool:
    """Return whether these values of a tile are those of one of the two before it. A double buffer has two halves."""
    values = run.values(ints([tile]))[0, index]
    if len(np.unique(values)) < (1 if run.type_of(tile).itemsize > 2 and values.any() else _FEWEST_DISTINCT):
        return False
    earlier = (run.latest(Operand(name, back), ints([tile])) for back in (0, 1))
    return any(
        np.array_equal(run.values(one)[0].take(index, mode="wrap"), values) for one in earlier if one[0] != NO_TILE
    )
