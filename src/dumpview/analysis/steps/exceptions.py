"""The tiles that break a found rule. Nobody has said that the rule is meant for them, so few of them are to blame.

For example, the first turn of an accumulator breaks `d9 = d9 + d6`, and a ragged last tile ends in leftovers. Such a
tile has a place where kernels branch, and its values have an explanation. A tile with both is left out by a condition
in the rule. A tile with neither is broken. With only one of the two, one cannot tell.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from dumpview.analysis.steps.check import Batch, Checked
from dumpview.analysis.steps.evaluate import Evaluation
from dumpview.analysis.steps.run import NO_TILE, Run
from dumpview.analysis.steps.sample import MOST, Closeness
from dumpview.analysis.steps.search import CONVINCING, search
from dumpview.analysis.steps.syntax import Operand, parse_rule
from dumpview.messages import Text
from dumpview.model.columns import Ints, ints, most_common
from dumpview.model.dtypes import Array
from dumpview.tensors.infer.evidence import correlation
from dumpview.tensors.scale import even_sample, is_mask

_GROSS = 8  # times the tolerance of the search; a smaller error shows only that the rule is inexact
_RARE, _DENSE = 1 / 8, 1 / 4  # of the tiles can be struck by a fault, and of a tile's values are then wrong
_MOST_OF_A_PLACE = 0.6  # of its tiles break the rule; the first turn of a running maximum can follow it by chance
_MOST_IN_DOUBT = 1 / 3  # of the tiles; with more, the evidence for the rule is too weak
_RELATED = 0.9  # as a correlation of wrong values with the expected ones, which leftovers do not reach
_LONGEST_PERIOD, _MOST_LISTED = 64, 4  # loops of an inner loop; single tiles that a condition names
_MOST_EXPLAINED = 24  # tiles, as each can take a search
_MOST_OUTER = 64  # checkpoints that are tried as a sign of a new series
_FEWEST_DISTINCT, _FEWEST_UNEXPLAINED = 3, 8  # values: those that show a copy, and those in which a search finds a rule
_STARTS = (0, 1, -np.inf, np.inf)  # of a running sum, product, maximum and minimum
_OF_EXTREMES = re.compile(r"\b(max|min)\(")

_DOUBT = Text(
    "it breaks a rule that most tiles follow. But the kernel may treat this tile differently on purpose, like a tail "
    "tile or a masked tile. If the rule must hold for it too, give that rule with --rule"
)


class _Look(Enum):
    STALE = auto()  # the wrong values are those of an earlier tile
    EXPLAINED = auto()  # by padding, a mask, or another rule
    SLIGHT = auto()  # too few values are wrong to tell a fault from another rule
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
    tiles, count = checked.tiles, len(checked.judged)
    found = {one.tile: one for one in _exceptions(checked)}
    if count - len(found) < MOST * count or not count:
        return False
    breaks = np.isin(tiles, [*found, *checked.misfits])
    conditions, is_left_out, is_special = _branches(checked, found, breaks)
    rest = np.flatnonzero(breaks & ~is_left_out)
    looks = {at: _look(checked, found.get(tiles[at])) for at in rest[:_MOST_EXPLAINED].tolist()}
    is_rare = len(rest) <= _RARE * count
    explained = [at for at, look in looks.items() if look is _Look.EXPLAINED]
    # Several tiles that are alike show a branch of the kernel, wherever they lie.
    excused = [at for at in explained if is_special[at] or tiles[at] not in found or len(explained) > 2 or not is_rare]
    blamed = np.setdiff1d(rest, excused)
    if len(excused) > _MOST_LISTED or not _may_be_a_fault(checked, tiles[blamed], list(looks.values())):
        return False
    # A rule that has had to be excused for many tiles is too weak to blame another.
    holding = np.isin(tiles[~is_left_out & ~breaks], checked.judged).sum()
    if len(blamed) and ((excused and not is_rare) or holding < MOST * count):
        return False
    if len(blamed) <= max(1, _RARE * count) and not (checked.run.has_losses and checked.is_running):
        broken = [at for at, look in looks.items() if _is_broken(look, found.get(tiles[at]), is_special[at])]
        blamed, checked.doubt = (ints(broken), None) if broken else (blamed, _DOUBT)
    else:
        checked.doubt = _DOUBT
    loop, block, _ = checked.run.places(tiles).values()
    conditions += [f"(block != {block[at]} or loop != {loop[at]})" for at in excused]
    if conditions:
        checked.rule = parse_rule(f"{checked.rule.text} if {' and '.join(dict.fromkeys(conditions))}")
    checked.leave_out(np.setdiff1d(tiles[is_left_out | breaks], tiles[blamed]))
    checked.has_exceptions = bool(len(blamed))
    if checked.has_exceptions:
        _forget_slight_errors(checked, tiles[blamed])
    return bool(checked.batches)


def _may_be_a_fault(checked: Checked, blamed: Ints, looks: list[_Look]) -> bool:
    """If many tiles break a rule, it is not the kernel's, unless they are stale or are all the tiles of some cores."""
    lane, judged = checked.run.lane, checked.judged
    if len(blamed) <= _RARE * len(judged):
        return looks.count(_Look.SLIGHT) <= 1
    are_whole_cores = np.isin(lane[judged], lane[blamed]).sum() == len(blamed) and _Look.SLIGHT not in looks
    is_lone = len(blamed) == 1 and _Look.UNEXPLAINED in looks
    return len(blamed) <= _MOST_IN_DOUBT * len(judged) and (are_whole_cores or is_lone or _Look.STALE in looks)


def _branches(checked: Checked, found: dict[int, _Exception], breaks: Array) -> tuple[list[str], Array, Array]:
    """Return the conditions that leave places out, the tiles of those places, and all at which a kernel may branch."""
    tiles, conditions = checked.tiles, []
    is_left_out, is_special = np.zeros(len(tiles), bool), checked.run.places(tiles)[Operand("last")]
    is_counted = breaks | np.isin(tiles, checked.judged)
    for condition, place, is_reason in (
        _places(checked, breaks, next(iter(found.values()), None)) if breaks.any() else ()
    ):
        members = place & ~is_left_out & is_counted
        if breaks[members].sum() > _MOST_OF_A_PLACE * members.sum():
            is_special |= members
            looks = (_look(checked, found.get(tile)) for tile in even_sample(tiles[members & breaks], _MOST_LISTED))
            if all(look is _Look.EXPLAINED or (is_reason and look is not _Look.STALE) for look in looks):
                conditions.append(condition)
                is_left_out |= place
    return conditions, is_left_out, is_special


def _is_broken(look: _Look, exception: _Exception | None, is_special: bool) -> bool:
    if look is _Look.STALE and exception:
        return not is_special or bool(exception.wrong[0])  # the first value is never a leftover
    return look is _Look.UNEXPLAINED and not is_special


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


def _places(checked: Checked, breaks: Array, example: _Exception | None) -> Iterator[tuple[str, Array, bool]]:
    """Yield where kernels branch: a condition that leaves the place out, its tiles, and whether that alone explains."""
    run, tiles, own, is_running = checked.run, checked.tiles, Operand(checked.rule.name), checked.is_running
    # In a condition, the checkpoint's own name is the judged tile, unless the rule has it as an operand.
    named = {own: tiles} | {operand: run.latest(operand, tiles) for operand in checked.rule.operands}
    for operand, sources in named.items():
        counts = run.rows.count[sources]
        yield (
            f"size({operand}) == {(usual := most_common(counts[~breaks]))}",
            (counts != usual) & (sources != NO_TILE),
            True,
        )
    yield from _loops(checked, breaks, is_running)
    for name in run.checkpoints[:_MOST_OUTER] if is_running else ():  # a dump of the outer loop starts a new series
        yield f"not new({name})", run.is_new(name, tiles), True
    fills = np.unique(example.actual[example.wrong]).tolist() if example else []
    if len(fills) == 1 and breaks.sum() > 2 and own not in checked.rule.operands:
        (fill,) = fills
        filled = [batch.tiles[(run.values(batch.tiles) == fill).any(axis=1)] for batch in checked.batches]
        yield f"all({own} != {fill!r})", np.isin(tiles, np.concatenate(filled)), False


def _loops(checked: Checked, breaks: Array, is_running: bool) -> Iterator[tuple[str, Array, bool]]:
    """These are the first and the last turns of an inner loop, and of the whole loop."""
    run, tiles = checked.run, checked.tiles
    loop, _, is_last = run.places(tiles).values()
    loops = int(loop.max()) + 1
    for period in range(2, min(loops // 2, _LONGEST_PERIOD) + 1):
        for turn in (0, period - 1):
            place = loop % period == turn
            if (breaks & place).sum() > 2 and (not loops % period or len(np.unique(loop[breaks & place])) > 1):
                yield f"loop % {period} != {turn}", place, is_running and not turn
    if loops > 1 and run.lane[tiles[0]] != run.lane[tiles[-1]]:
        yield "loop != 0", loop == 0, is_running
        yield "not last", is_last, False


def _look(checked: Checked, exception: _Exception | None) -> _Look:
    """A tile that is no exception has sizes that the rule does not fit."""
    if not exception:
        return _Look.EXPLAINED
    run, (batch, row, actual, wrong) = checked.run, exception
    values, index, tile = actual[wrong], batch.index[wrong], exception.tile
    is_partial, is_constant = not wrong.all(), len(values) > 1 and len(np.unique(values)) == 1
    if is_mask(values).all() or (is_partial and is_constant):
        return _Look.EXPLAINED
    is_left_over = _is_left_over(run, checked.rule.name, tile, index)
    is_extreme = (is_partial or not is_left_over) and _is_another_extreme(checked, values, batch.expected[row][wrong])
    if is_extreme or _starts_a_series(checked, exception):
        return _Look.EXPLAINED
    if is_left_over and not _runs_on(checked, exception):
        operands = ((one.name, run.latest(one, ints([tile]))[0]) for one in checked.rule.operands)
        same_size = [(name, source) for name, source in operands if run.rows.count[source] == run.rows.count[tile]]
        # In a ragged tile, an operand ends in leftovers or in a fill too.
        is_ragged = any(
            _is_left_over(run, *one, index) or not np.ptp(run.values(ints(one[1:]))[0, index]) for one in same_size
        )
        return _Look.EXPLAINED if is_ragged and not wrong[0] else _Look.STALE
    with np.errstate(all="ignore"):
        is_related = len(values) > _FEWEST_DISTINCT and correlation(values, batch.expected[row][wrong])[0] >= _RELATED
    is_a_tail = wrong[-1] or wrong[wrong.argmax() :].mean() > 1 / 2  # a leftover can be right by chance
    if not wrong[0] and wrong.mean() < _DENSE and (is_related or not is_a_tail):
        return _Look.SLIGHT
    if (not wrong[0] and not is_related) or (wrong[0] and search(run, checked.rule.name, ints([tile]))):
        return _Look.EXPLAINED
    # That a search finds no other rule means little if these values could not have proved one.
    is_telling = (
        is_constant or not np.isfinite(values).all() or Closeness(run, tile, values).bits(values, 0) >= CONVINCING
    )
    return _Look.UNEXPLAINED if is_telling and len(values) >= _FEWEST_UNEXPLAINED else _Look.SLIGHT


def _is_another_extreme(checked: Checked, values: Array, expected: Array) -> bool:
    """A maximum over fewer values is never larger, as under a mask. A running one is never smaller."""
    return bool(_OF_EXTREMES.search(checked.rule.text) and ((values < expected).all() or (values > expected).all()))


def _starts_a_series(checked: Checked, exception: _Exception) -> bool:
    """Return whether a running value follows its rule from a new start."""
    run, rule, tile = checked.run, checked.rule, ints([exception.tile])
    if (own := Operand(rule.name)) not in rule.operands or callable(rule.right):
        return False
    sources = {one: run.latest(one, tile) for one in rule.operands}
    operands = {one: run.values(at).reshape(1, *run.rows.shared_of(at[0]).shape or [-1]) for one, at in sources.items()}
    starts = (Evaluation(operands | {own: np.full_like(operands[own], one)}).of(rule.right) for one in _STARTS)
    closeness = Closeness(run, exception.tile, exception.actual)
    return any(closeness.holds(exception.actual, one.ravel()).all() for one in starts)


def _runs_on(checked: Checked, exception: _Exception) -> bool:
    """Return whether only this tile takes in the one before it. A running maximum keeps some values of that one."""
    run, own, tile = checked.run, Operand(checked.rule.name), exception.tile
    if own in checked.rule.operands or _is_left_over(run, own.name, tile, exception.batch.index):
        return False
    rule = search(run, own.name, ints([tile]))
    return bool(rule and own in rule.operands)


def _is_left_over(run: Run, name: str, tile: int, index: Ints) -> bool:
    """Return whether these values of a tile are those of one of the two before it. A double buffer has two halves."""
    values = run.values(ints([tile]))[0, index]
    if len(np.unique(values)) < (1 if run.type_of(tile).itemsize > 2 and values.any() else _FEWEST_DISTINCT):
        return False
    earlier = (run.latest(Operand(name, back), ints([tile])) for back in (0, 1))
    return any(
        np.array_equal(run.values(one)[0].take(index, mode="wrap"), values) for one in earlier if run.has_values(one)[0]
    )
