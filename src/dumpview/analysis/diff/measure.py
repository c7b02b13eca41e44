"""Compare two sides, value by value."""

import math
from dataclasses import dataclass

import numpy as np

from dumpview.analysis.diff.segments import Segments, count_between
from dumpview.analysis.diff.tolerance import (
    CANN_FLOOR,
    CONTEST_LIMIT,
    Rule,
    most_steps,
    print_rounding,
    same_non_finite,
)
from dumpview.model.columns import CHUNK, chunks_of, ints
from dumpview.model.dtypes import Array

_NEAREST_MASKS = 16  # how far apart the two nearest values are that both count as a mask


@dataclass
class Errors:
    wrong: Array
    any_differ: bool = True
    fails: bool = False
    non_finite: int = 0  # wrong values at which either side is NaN or infinite
    needs_slack: bool = False  # whether some value passes that lies beyond the floor of the tolerance
    max_abs: float = 0
    allowed_abs: float = 0  # where `max_abs` is
    passing_atol: float = 0  # the least one with which all finite values would pass
    max_rel: float = 0
    max_ulp: int = 0
    relative_sum: float = 0
    # Sums over the finite values, for the cosine.
    products: float = 0
    actual_squares: float = 0
    expected_squares: float = 0

    @property
    def cosine(self) -> float | None:
        lengths = math.sqrt(self.actual_squares) * math.sqrt(self.expected_squares)
        return min(max(self.products / lengths, -1.0), 1.0) if 0 < lengths < math.inf else None


def is_exact(actual: Segments, expected: Segments) -> bool:
    """Whether the two are equal, as far as a log lets one see."""
    ours, theirs = actual.data_type, expected.data_type
    for chunk in chunks_of(len(actual), 8 * CHUNK if ours is theirs else CHUNK):
        raw, their_raw = actual.raw(chunk.start, chunk.stop), expected.raw(chunk.start, chunk.stop)
        if ours is theirs and np.array_equal(ours.bits(raw), ours.bits(their_raw)):
            continue
        if ours.kind != "float":
            return False  # they need not be known: integers pass no rounding on
        a, g = ours.widen(raw), theirs.widen(their_raw)
        if (a == g).all():
            continue
        differ = ~same_non_finite(a, g)
        if not _differ_in_print(actual, expected, a[differ], g[differ]):
            return False
    return True


def _differ_in_print(actual: Segments, expected: Segments, a: Array, g: Array) -> bool:
    data_type = actual.data_type
    with np.errstate(all="ignore"):
        distance = np.abs(a - g)
        hidden = np.isfinite(distance) & (distance <= print_rounding(actual, a) + print_rounding(expected, g))
    # A value that the type cannot hold was rounded, even if the log hides by how much.
    return bool(hidden.all() and (data_type.widen(data_type.nearest(g)) == g).all())


def measure(rule: Rule, *, exact: bool) -> Errors:
    count = len(rule.actual)
    if exact and not rule.contest and not (rule.actual.is_rounded or rule.expected.is_rounded):
        same = Errors(np.broadcast_to(False, count), any_differ=False)
        if rule.typical:
            same.products = same.actual_squares = same.expected_squares = 1  # any length gives a cosine of 1
        return same
    errors = _errors(rule)
    if rule.threshold and not errors.wrong.any() and errors.relative_sum >= rule.threshold * count:
        rule.relative_to(rule.threshold * (1 - 1e-12))  # the mean is too high: those that raise it are to blame
        errors = _errors(rule)
    if rule.contest:
        errors.wrong, errors.fails = _contest(rule.actual, rule.expected)
    else:
        errors.fails = errors.non_finite > 0 or int(np.count_nonzero(errors.wrong)) / count > rule.share
    return errors


def _errors(rule: Rule) -> Errors:
    errors = Errors(np.zeros(len(rule.actual), bool))
    data_type = rule.actual.data_type
    with np.errstate(all="ignore"):
        for chunk in chunks_of(len(rule.actual)):
            raw, their_raw = rule.actual.raw(chunk.start, chunk.stop), rule.expected.raw(chunk.start, chunk.stop)
            wrong = errors.wrong[chunk]
            if data_type is rule.expected.data_type:
                differ = data_type.bits(raw) != data_type.bits(their_raw)
                if 4 * np.count_nonzero(differ) < len(raw):
                    at = np.flatnonzero(differ)
                    _add_equal(errors, data_type.widen(raw), but=at)
                    wrong[at] = _compare(errors, rule, raw[at], their_raw[at])
                    continue
            wrong[:] = _compare(errors, rule, raw, their_raw)
    return errors


def dot(one: Array, other: Array) -> float:
    """`numpy.dot` would start threads, which costs more than it saves here."""
    return float(np.einsum("i,i", one, other, dtype="f8"))


def _add_equal(errors: Errors, values: Array, but: Array) -> None:
    if len(but):
        values = np.delete(values, but)
    if not math.isfinite(squares := dot(values, values)):
        values = values[np.isfinite(values)]
        squares = dot(values, values)
    errors.products += squares
    errors.actual_squares += squares
    errors.expected_squares += squares


def _compare(errors: Errors, rule: Rule, raw: Array, their_raw: Array) -> Array:
    """Which of these are wrong. Their figures are added to `errors`."""
    if not len(raw):
        return np.zeros(0, bool)
    ours, theirs = rule.actual.data_type, rule.expected.data_type
    a, g = ours.widen(raw), theirs.widen(their_raw)
    distance = rule.distance(a, g)
    largest = distance[worst := distance.argmax()]
    if (
        not largest < _NEAREST_MASKS
        and (odd := ~(np.isfinite(a) & np.isfinite(g)) | rule.same(a, g) & (distance > 0)).any()
    ):
        wrong = ~rule.same(a, g)
        errors.non_finite += int(np.count_nonzero(wrong & odd))
        wrong[~odd] = _compare(errors, rule, raw[~odd], their_raw[~odd])
        return wrong
    size, excess = np.abs(g, dtype="f8"), rule.excess(a, g, distance)
    allowed = rule.allowed.at(size)
    wrong = rule.wrong(a, g, excess, allowed)
    if largest >= errors.max_abs:
        errors.allowed_abs = float(allowed[worst] + largest - excess[worst])
    if wrong.any():
        errors.passing_atol = max(errors.passing_atol, float((excess - allowed).max()) + rule.allowed.atol)
    if rule.is_earned and not errors.needs_slack:
        errors.needs_slack = bool(((excess > rule.floor.at(size)) & ~wrong).any())
    if rule.threshold:
        errors.relative_sum += (np.maximum(excess, 0) / (size + CANN_FLOOR)).sum()
    relative = np.divide(distance, size, out=size)
    if not np.isfinite(most := relative.max()):
        most = relative.max(where=np.isfinite(relative), initial=0)
    errors.max_abs, errors.max_rel = max(errors.max_abs, float(largest)), max(errors.max_rel, float(most))
    errors.products += dot(a, g)
    errors.actual_squares += dot(a, a)
    errors.expected_squares += dot(g, g)
    if not rule.exact:
        errors.max_ulp = max(errors.max_ulp, most_steps(ours, raw, their_raw if ours is theirs else ours.nearest(g)))
    return wrong


def _contest(actual: Segments, expected: Segments) -> tuple[Array, bool]:
    """The wrong values and the verdict of the contests' script, which computes in the data's own type."""
    absolute, relative = np.zeros((2, len(actual)), bool)
    for chunk in chunks_of(len(actual)):
        a, g = (side.data_type.numbers(side.raw(chunk.start, chunk.stop)) for side in (actual, expected))
        with np.errstate(all="ignore"):
            distance = np.abs(a - g)
            absolute[chunk] = ~(distance <= CONTEST_LIMIT)
            relative[chunk] = ~(distance / (np.maximum(np.abs(a), np.abs(g)) + 1e-9) <= CONTEST_LIMIT)
    allowed, both = len(actual) / 1000, absolute & relative
    fails = bool(min(np.count_nonzero(absolute), np.count_nonzero(relative)) > allowed)
    # The two are counted separately, so a pair can fail although no value fails both.
    return (absolute | relative if fails and np.count_nonzero(both) <= allowed else both), fails


def shares(mask: Array, parts: int) -> Array:
    """The share that is set in each of some equal parts."""
    bounds = ints(np.linspace(0, len(mask), min(parts, len(mask)) + 1).round())
    return count_between(mask, bounds) / np.maximum(np.diff(bounds), 1)
