"""Compare two sides, value by value."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from dumpview.analysis.diff.mask import Mask
from dumpview.analysis.diff.segments import Segments
from dumpview.analysis.diff.tolerance import (
    CANN_FLOOR,
    CONTEST_LIMIT,
    Rule,
    most_steps,
    print_rounding,
    same_non_finite,
)
from dumpview.model.columns import CHUNK, chunks_of
from dumpview.model.dtypes import Array
from dumpview.numtext import loops
from dumpview.tensors.scale import HIGHEST_MASK

_NEAREST_MASKS = 16  # how far apart the two nearest values are that both count as a mask


@dataclass
class Errors:
    wrong: Mask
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
        same = Errors(Mask(count))
        if rule.typical:
            same.products = same.actual_squares = same.expected_squares = 1  # any length gives a cosine of 1
        return same
    errors = _errors(rule)
    if rule.threshold and not errors.wrong.count and errors.relative_sum >= rule.threshold * count:
        rule.relative_to(rule.threshold * (1 - 1e-12))  # the mean is too high: those that raise it are to blame
        errors = _errors(rule)
    if rule.contest:
        errors.wrong, errors.fails = _contest(rule.actual, rule.expected)
    else:
        errors.fails = errors.non_finite > 0 or errors.wrong.share > rule.share
    return errors


def _errors(rule: Rule) -> Errors:
    errors = Errors(Mask(0))

    def wrong_in(block: slice) -> Array:
        return _compare(errors, rule, *(side.raw(block.start, block.stop) for side in (rule.actual, rule.expected)))

    with np.errstate(all="ignore"):
        errors.wrong = Mask(len(rule.actual), wrong_in)
    return errors


def _compare(errors: Errors, rule: Rule, raw: Array, their_raw: Array) -> Array:
    """Return which of these are wrong, and add their figures to `errors`."""
    ours, theirs = rule.actual.data_type, rule.expected.data_type
    found = loops.error_figures(rule.pair(raw, their_raw), rule.allowed, rule.floor)
    marks, largest, most_relative, beyond, beyond_floor, products, actual_squares, expected_squares = found
    may_have_masks = largest >= _NEAREST_MASKS and theirs.numbers(their_raw).min() <= HIGHEST_MASK
    if may_have_masks or not math.isfinite(actual_squares + expected_squares):
        a, g = ours.widen(raw), theirs.widen(their_raw)
        wrong = ~rule.same(a, g)
        if (odd := ~(np.isfinite(a) & np.isfinite(g)) | (~wrong & (a != g))).any():
            errors.non_finite += int(np.count_nonzero(wrong & odd))
            wrong[~odd] = _compare(errors, rule, raw[~odd], their_raw[~odd])
            return wrong
    wrong = np.frombuffer(marks, bool)
    is_wide = rule.exact and 8 in (ours.itemsize, theirs.itemsize)  # as floats, two such integers can look equal
    if largest > errors.max_abs or rule.threshold or is_wide:
        a, g = ours.widen(raw), theirs.widen(their_raw)
        distance, size = rule.distance(a, g), np.abs(g, dtype="f8")
        excess, largest = rule.excess(a, g, distance), distance.max(initial=0)
        if largest > errors.max_abs:
            worst = distance.argmax()
            errors.max_abs = float(largest)
            errors.allowed_abs = float(rule.allowed.at(size[worst]) + largest - excess[worst])
        errors.relative_sum += (np.maximum(excess, 0) / (size + CANN_FLOOR)).sum()
        if is_wide:
            wrong = rule.wrong(a, g, excess, rule.allowed.at(size))
            most_relative = float((distance / size).max(where=size > 0, initial=0))
    errors.passing_atol = max(errors.passing_atol, beyond + rule.allowed.atol if beyond else 0)
    errors.needs_slack |= rule.is_earned and beyond_floor > 0
    errors.max_rel = max(errors.max_rel, most_relative)
    errors.products += products
    errors.actual_squares += actual_squares
    errors.expected_squares += expected_squares
    if not rule.exact and largest:
        nearest = their_raw if ours is theirs else ours.nearest(theirs.numbers(their_raw))
        errors.max_ulp = max(errors.max_ulp, most_steps(ours, raw, nearest))
    return wrong


def _contest(actual: Segments, expected: Segments) -> tuple[Mask, bool]:
    """Return the wrong values and the verdict of the contests' script, which computes in the data's own type."""

    def beyond_limit(block: slice, *, is_relative: bool) -> Array:
        a, g = (side.data_type.numbers(side.raw(block.start, block.stop)) for side in (actual, expected))
        with np.errstate(all="ignore"):
            distance = np.abs(a - g)
            return ~(
                (distance / (np.maximum(np.abs(a), np.abs(g)) + 1e-9) if is_relative else distance) <= CONTEST_LIMIT
            )

    absolute, relative = (Mask(len(actual), partial(beyond_limit, is_relative=kind)) for kind in (False, True))
    allowed, both = len(actual) / 1000, absolute - (absolute - relative)
    fails = min(absolute.count, relative.count) > allowed
    # The two are counted separately, so a pair can fail although no value fails both.
    return (absolute | relative if fails and both.count <= allowed else both), fails
