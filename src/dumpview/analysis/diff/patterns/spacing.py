"""Errors that come at a regular distance: `pitch`, `stride` and `alignment`.

The first two are rows that start `actual` values apart, where they should start `expected` values apart. A stride has
rows of one value. Only the rows that follow the first wrong value are judged, since each core's part may begin anew.
"""

import math
from typing import NamedTuple

import numpy as np

from dumpview.analysis.diff.compared import Compared
from dumpview.analysis.diff.mask import Mask
from dumpview.analysis.diff.patterns.causes import Pattern
from dumpview.analysis.diff.patterns.values import FEWEST
from dumpview.analysis.diff.segments import spans_at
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
_BY_CHANCE = 0.002  # for one length; many lengths are tried
_FIRST_LOOK = 64  # wrong values, which rule most lengths out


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
    if _evidence(rule, positions[wrong.at(positions)], sources) < _CONVINCING:
        return None
    return _pattern(int(guess.actual[0]), int(guess.expected[0]))


def _guesses(tile_bounds: Ints, first: int) -> _Spacings:
    """One of the two distances is a length of whole rows, and the other is near it."""
    tile = spans_at(tile_bounds, first)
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


def _follow(rule: Rule, wrong: Mask, guesses: _Spacings) -> tuple[Ints, Ints]:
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
        explained[alive] += fits & wrong.at(positions) & (values != 0)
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
        return Pattern(
            "stride", Text("the values are the expected ones, taken with a stride of {step:,}", step=expected)
        )
    if expected == 1:
        return Pattern("stride", Text("the expected values are spread out, {step:,} places apart", step=actual))
    if actual > expected:
        template = "rows of {expected:,} values were written {actual:,} places apart"
    else:
        template = "rows of {actual:,} values were read {expected:,} places apart"
    return Pattern("pitch", Text(template, actual=actual, expected=expected))


class _Band(NamedTuple):
    """The columns that hold all wrong values if the array is cut into parts of this length."""

    length: int
    start: int
    width: int
    hit: Ints  # the parts in which the band has wrong values

    def is_at_shared_blocks(self, block: int) -> bool:
        before = -self.start % self.length  # its columns that lie before an end
        touches_ends = before <= block and 0 <= self.width - before <= block
        # In a short part, every value is near an end.
        is_narrow = 2 * self.width <= self.length or self.width == -self.length % block
        return touches_ends and is_narrow and self.length > block and self.length % block != 0


def alignment(compared: Compared, wrong: Ints) -> Pattern | None:
    """`wrong` is a sample of the wrong values' positions."""
    rule, shape = compared.rule, compared.pairing.golden_shape
    data_type, size = rule.actual.data_type, len(rule.expected)
    if compared.pairing.golden:
        wrong, size = np.unique(rule.expected.places(wrong)), len(rule.expected.store)
    block, row = block_width(data_type), shape[-1] if shape and len(shape) > 1 else 0
    wrong = wrong[(wrong >= block) & (wrong < size - block)]  # the array's own ends fit every length
    if len(wrong) < FEWEST:
        return None

    def log_chance(band: _Band) -> float:
        """That as many runs of wrong values line up so well, at this length or at one that is as likely."""
        rivals = band.length if size % band.length else min(band.length, size // band.length)
        rivals = 1 if band.length == row else rivals
        play = band.width - len(wrong) / len(band.hit) + 1
        return math.log(rivals * play * band.width / band.length) + (len(band.hit) - 1) * math.log(play / band.length)

    # Lengths of whole blocks compete too, or else their halves would be named.
    ends = range(int(wrong[0]) - block + 1, int(wrong[0]) + block + 1)
    lengths = np.unique(np.concatenate([divisors(end) for end in ends]))
    few = wrong[:: len(wrong) // _FIRST_LOOK + 1]
    lengths = lengths[((few[:, None] + block) % lengths < 2 * block).all(axis=0)]
    bands = (_band(wrong, length) for length in lengths.tolist())
    best = min((band for band in bands if band.width < band.length), key=log_chance, default=None)
    if not best or log_chance(best) > math.log(_BY_CHANCE) or not best.is_at_shared_blocks(block):
        return None
    # The middle column of a matrix is also at every second end of its half rows.
    if np.gcd.reduce(np.diff(best.hit)) > 1 and (len(best.hit) == len(wrong) or best.length < row):
        return None
    template = (
        "only within 32 bytes of the boundaries between parts of {length:,} values "
        "({bytes:,.12g} bytes, not a multiple of 32)"
    )
    return Pattern("alignment", Text(template, length=best.length, bytes=best.length * data_type.bit_width / 8))


def _band(wrong: Ints, length: int) -> _Band:
    """The band starts after the widest gap, and may go on into the next part."""
    columns = np.unique(wrong % length)
    gaps = np.diff(columns, prepend=columns[-1] - length)
    start = int(columns[gaps.argmax()])
    return _Band(length, start, length - int(gaps.max()) + 1, np.unique((wrong - start) // length))
