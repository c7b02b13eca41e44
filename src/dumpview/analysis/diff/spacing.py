"""Right values at a wrong distance from each other: `pitch` and `stride`.

Both are rows that start `actual` values apart, where they should start `expected` values apart. A stride has rows of
one value. Only the rows that follow the first wrong value are judged, since each core's part may begin anew.
"""

from typing import NamedTuple

import numpy as np

from dumpview.analysis.diff.compared import Compared
from dumpview.analysis.diff.patterns import FEWEST
from dumpview.analysis.diff.result import Pattern
from dumpview.analysis.diff.tolerance import Rule
from dumpview.messages import Text
from dumpview.model.columns import Ints, divisors, ints
from dumpview.model.dtypes import Array
from dumpview.tensors.fractal import block_width

_WIDEST_GAP = 512  # values; rows are padded to 512 bytes at most
_MOST_ROW_LENGTHS = 64  # bounds the cost, which is some 4,000 guesses for each
_PROBES, _PROBES_IN_ROW = 128, 8  # enough for data that is mostly zeros
_NEIGHBOURS = 256  # expected values, which tell how common a value is
_CONVINCING = 36  # bits: 18 pay for the number of guesses, and the rest make chance unlikely


class _Spacings(NamedTuple):
    """Guesses, side by side. The row at `origin` is the last one that lies where it should."""

    origin: Ints
    actual: Ints
    expected: Ints

    @property
    def row(self) -> Ints:
        return np.minimum(self.actual, self.expected)

    def take(self, which: Array) -> "_Spacings":
        return _Spacings(*(column[which] for column in self))

    def probe(self, number: Ints | int) -> tuple[Ints, Ints]:
        """Where a value of the rows that have moved lies, and where it belongs."""
        row, column = np.divmod(number * np.maximum(self.row, _PROBES_IN_ROW) // _PROBES_IN_ROW, self.row)
        return self.origin + (row + 1) * self.actual + column, self.origin + (row + 1) * self.expected + column


def spacing(compared: Compared, first: int) -> Pattern | None:
    """`first` is the position of the first wrong value."""
    rule, wrong = compared.rule, compared.errors.wrong
    guesses = _guesses(rule.actual.bounds, first)
    held, explained = _follow(rule, wrong, guesses)
    # One row that has moved could be any shift, unless it has moved by just its padding.
    block, row = block_width(rule.actual.data_type), guesses.row
    rows_needed = np.where(abs(guesses.actual - guesses.expected) == -row % block, 1, 2)
    explained[held < rows_needed * np.minimum(row, _PROBES_IN_ROW)] = 0
    if not explained.any():
        return None
    best = explained.argmax()
    guess = guesses.take(ints([best]))
    positions, sources = guess.probe(np.arange(held[best]))
    if _evidence(rule, positions[wrong[positions]], sources) < _CONVINCING:
        return None
    return _pattern(int(guess.actual[0]), int(guess.expected[0]))


def _guesses(tile_bounds: Ints, first: int) -> _Spacings:
    """One of the two distances is a length of whole rows, and the other is near it."""
    tile = tile_bounds.searchsorted(first, "right") - 1
    start, stop = tile_bounds[tile : tile + 2]
    rows = np.union1d(divisors(int(tile_bounds[-1])), divisors(int(stop - start)))
    rows = rows[rows <= first + _WIDEST_GAP][-_MOST_ROW_LENGTHS:]
    row, gap = (one.ravel() for one in np.meshgrid(np.union1d(rows, 1), np.arange(-_WIDEST_GAP, _WIDEST_GAP + 1)))
    is_possible = (gap != 0) & (row + gap > 0)
    row, other = row[is_possible], (row + gap)[is_possible]
    last_right = first - np.minimum(row, other)
    parts = []
    # Values that are right by chance hide the start of the damage, so the tile's own start is tried too.
    for origin in (np.full_like(row, start), last_right - (last_right - start) % row):
        is_right = (origin >= 0) & (origin <= last_right)
        parts += [np.stack([origin, *pair])[:, is_right] for pair in ((row, other), (other, row))]
    return _Spacings(*np.hstack(parts))


def _follow(rule: Rule, wrong: Array, guesses: _Spacings) -> tuple[Ints, Ints]:
    """For each guess, how many probes it holds for before the first miss, and how many wrong values it explains."""
    held, explained = np.zeros((2, len(guesses.origin)), np.int64)
    alive, most = np.arange(len(held)), len(held)
    for number in range(_PROBES):
        positions, sources = guesses.take(alive).probe(number)
        is_inside = np.maximum(positions, sources) < len(wrong)
        alive, positions, sources = alive[is_inside], positions[is_inside], sources[is_inside]
        values = rule.actual.at(positions)
        fits = rule.close(values, rule.expected.at(sources))
        held[alive] += fits
        explained[alive] += fits & wrong[positions] & (values != 0)
        # Among many equal values, few guesses fail. Dropping the poorest bounds the cost.
        alive, most = alive[fits], max(3 * most // 4, _PROBES)
        alive = alive[np.argsort(-explained[alive], kind="stable")[:most]]
        if not len(alive):
            break
    return held, explained


def _evidence(rule: Rule, positions: Ints, sources: Ints) -> float:
    """In bits. A value says little if it would fit at many of the places around."""
    around = np.union1d(sources, np.arange(sources[0], min(sources[0] + _NEIGHBOURS, len(rule.expected))))
    values = rule.actual.at(positions)
    if len(np.unique(values)) < FEWEST - 1:
        return 0  # a fill that the golden has too
    return float(-np.log2(rule.close(values[:, None], rule.expected.at(around)).mean(axis=1)).sum())


def _pattern(actual: int, expected: int) -> Pattern:
    if actual == 1:
        return Pattern("stride", Text("the values are one in every {step:,} of the expected ones", step=expected))
    if expected == 1:
        return Pattern("stride", Text("the expected values are spread out, {step:,} places apart", step=actual))
    if actual > expected:
        template = "rows of {expected:,} values were written {actual:,} places apart"
    else:
        template = "rows of {actual:,} values were read {expected:,} places apart"
    return Pattern("pitch", Text(template, actual=actual, expected=expected))
