"""Rules that compute each value from one value of each operand, such as `d12 = d10 - d11[:, None]`.

The first value of a result comes from the first values of its operands, however the rows are padded. So all guesses
are tried on those first. Only for a guess that fits there are the rows worked out.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from dumpview.analysis.steps.sample import MOST, Closeness, Guess, Sample, View, computed, guess_of, leading
from dumpview.model.columns import divisors
from dumpview.model.dtypes import Array, DataType

# Each list is in the order of simplicity.
_FUNCTIONS = ("abs", "exp", "log", "sqrt", "square", "tanh", "sigmoid", "rint", "floor", "ceil", "trunc", "sin", "cos")
_OF_ONE = ("{a}", "-{a}", "1 / {a}", *(f"{name}({{a}})" for name in _FUNCTIONS), "maximum({a}, 0)", "1 / sqrt({a})")
_OF_ONE += ("exp(-{a})", "{a} * sigmoid({a})")
_OF_TWO = (
    "{a} + {b}",
    "{a} - {b}",
    "{a} * {b}",
    "{a} / {b}",
    "maximum({a}, {b})",
    "minimum({a}, {b})",
    "exp({a} - {b})",
    "maximum({a} + {b}, 0)",
)
_ORDERED = ("-", "/")  # in the formulas whose operands cannot change places
_LINEAR = ((True, False), (False, True), (True, True))  # whether there is a scale, and whether an offset
_MOST_PITCHES = 8  # the smallest ones that hold a row
_NO_WORSE = 1.1  # times the error of the best constants, for rounder ones


class Candidate(NamedTuple):
    """`operands` are numbers in the list of those that are tried. Constants that are fitted have no formula yet."""

    hits: int  # among the first values
    formula: str
    operands: tuple[int, ...]
    linear: tuple[bool, bool] | None = None


def candidates(result: Array, firsts: Array, own_type: DataType, closeness: Closeness) -> Iterator[Candidate]:
    """`result` has one value of each tile, and `firsts` has those of each operand. The simplest come first."""
    is_there = ~np.isnan(firsts)
    formulas = list(_OF_ONE)
    if own_type.kind == "int" and own_type.itemsize <= 2:
        formulas.append(f"clip(rint({{a}}), {own_type.value_table.min():.0f}, {own_type.value_table.max():.0f})")

    def fitting(expected: Array, present: Array) -> Iterator[tuple[int, tuple[int, ...]]]:
        hits, count = closeness.holds(result, expected).sum(axis=-1), present.sum(axis=-1)
        for at in np.argwhere((hits >= MOST * count) & (count >= MOST * len(result))).tolist():
            yield int(hits[tuple(at)] + len(result) - count[tuple(at)]), tuple(at)

    for formula in formulas:
        yield from (Candidate(hits, formula, at) for hits, at in fitting(computed(formula, firsts), is_there))
    for formula in _OF_TWO:
        pairs = fitting(computed(formula, firsts[:, None], firsts[None]), is_there[:, None] & is_there)
        # The latest operands come first, but a rule reads better with its operands in the order of the dump.
        for hits, (one, other) in sorted(pairs, key=lambda pair: max(pair[1])):
            if one > other or (one < other and any(sign in formula for sign in _ORDERED)):
                yield Candidate(hits, formula, (one, other))
    for linear in _LINEAR:
        scale, offset = _line(firsts, np.broadcast_to(result, firsts.shape), *linear)
        yield from (Candidate(hits, "", at, linear) for hits, at in fitting(scale * firsts + offset, is_there))


def _line(x: Array, y: Array, has_scale: bool, has_offset: bool) -> tuple[Array, Array]:
    """Return a scale and an offset for each row, whatever a few wrong values are."""
    scale = np.ones((len(x), 1))
    if has_scale and has_offset:
        x, y = (np.take_along_axis(side, x.argsort(axis=1), 1) for side in (x, y))
        half = max(x.shape[1] // 2, 1)
        scale = _middle((y[:, -half:] - y[:, :half]) / (x[:, -half:] - x[:, :half]), 1)
    elif has_scale:
        scale = _middle(y / x, 1)
    return scale, _middle(y - scale * x, 0) * has_offset


def _middle(values: Array, default: float) -> Array:
    """Return the median of the finite values of each row."""
    is_finite = np.isfinite(values)
    rising = np.sort(np.where(is_finite, values, np.inf), axis=1)
    middle = np.take_along_axis(rising, np.maximum(is_finite.sum(axis=1, keepdims=True) - 1, 0) // 2, 1)
    return np.where(np.isfinite(middle), middle, default)


def _linear_formula(scale: float, offset: float) -> str:
    term = "{a}" if scale == 1 else f"{scale:.9g} * {{a}}"
    return f"{term} {'-' if offset < 0 else '+'} {abs(offset):.9g}" if offset else term


def guesses(sample: Sample, candidate: Candidate) -> Iterator[Guess]:
    """Yield the rule for each way in which the operands can lie in rows."""
    formulas = [candidate.formula]
    if candidate.linear:  # a tile may hold only one scalar, and there may be only one tile
        sides = ([one[:, :width].reshape(1, -1) for one in (sample.values[0], sample.result)] for width in (8, 1))
        lines = (_line(x, y, *candidate.linear) for x, y in sides if x.shape == y.shape)
        formulas = [_linear_formula(scale.item(), offset.item()) for scale, offset in lines]
    for formula, column_steps in product(formulas, product((1, 0), repeat=len(sample.values))):
        if any(column_steps) and (best := _best_rows(sample, formula, column_steps)):
            rows, columns, views = best
            actual, *operands = (
                view.of(one, rows, columns) for view, one in zip(views, (sample.result, *sample.values), strict=True)
            )
            exact = _refitted(sample, formula, actual, operands[0], candidate.linear) if candidate.linear else formula
            is_flat = rows == 1 or all(view.row_step == columns and view.column_step >= (columns > 1) for view in views)
            names = zip(views, (sample.name, *map(str, sample.operands)), sample.shapes, strict=True)
            left, *right = (
                view.text(name, shape, rows, columns, is_flat=is_flat or not at)
                for at, (view, name, shape) in enumerate(names)
            )
            text = exact.format(**dict(zip("ab", right, strict=False)))
            # A running value that stays as it was fits `maximum` with any smaller operand.
            own = [one for one, name in zip(operands, sample.operands, strict=True) if name.name == sample.name]
            is_new = actual != own[0] if own else np.True_
            yield guess_of(sample, left, text, actual, computed(exact, *operands), sum(candidate.linear or ()), is_new)


def _best_rows(sample: Sample, formula: str, column_steps: Sequence[int]) -> tuple[int, int, list[View]] | None:
    """Return the numbers of rows and columns for which the rule holds, and the views of the result and the operands."""
    tiles = (sample.result, *sample.values)

    def holds(views: Sequence[View], rows: int, columns: int) -> Array:
        actual, *operands = (view.of(one, rows, columns) for view, one in zip(views, tiles, strict=True))
        return sample.closeness.holds(actual, computed(formula, *operands))

    flat = [View(0, step) for step in (1, *column_steps)]
    longest = min(one.shape[1] for one, view in zip(tiles, flat, strict=True) if view.column_step)
    if not (columns := leading(holds(flat, 1, longest)[:, 0])):
        return None
    best, count = (1, columns, flat), sample.result.shape[1]
    pitches = divisors(count)[:-1]
    for pitch in pitches[pitches >= columns][:_MOST_PITCHES].tolist():
        sizes = zip(sample.values, sample.blocks[1:], column_steps, strict=True)
        choices = [_row_views(one.shape[1], block, step, count // pitch, pitch, columns) for one, block, step in sizes]
        for views in ([View(pitch, 1), *others] for others in product(*choices)):
            most = min(
                -(-one.shape[1] // view.row_step) for one, view in zip(tiles, views, strict=True) if view.row_step
            )
            if most > best[0] and leading(holds(views, 2, columns).all(axis=2)) == 2:
                best = max(
                    best, (leading(holds(views, most, columns).all(axis=2)), columns, views), key=lambda one: one[0]
                )
    return best


def _row_views(count: int, block: int, column_step: int, rows: int, pitch: int, columns: int) -> list[View]:
    """An operand has rows of its own, or the same values for each row, or one value for each row."""
    least = columns if column_step else 1
    steps = (pitch * column_step, count // rows * (count % rows == 0), -(-least // block) * block, int(least == 1))
    return [
        View(step, column_step)
        for step in dict.fromkeys((*steps, 0))
        if not step or (step >= least and not count % step)
    ]


def _refitted(sample: Sample, formula: str, actual: Array, operand: Array, linear: tuple[bool, bool]) -> str:
    """Return the formula with the roundest constants that fit all the values about as well as the best ones."""
    is_used = sample.closeness.holds(actual, computed(formula, operand)) & np.isfinite(actual)
    x, y = np.broadcast_to(operand, actual.shape)[is_used], actual[is_used]
    if not y.any() or not np.isfinite(x).all():
        return formula
    weights = 1 / (np.abs(y) + np.abs(y).mean() + 1e-300)
    terms = np.column_stack([x, np.ones_like(x)])[:, list(linear)] * weights[:, None]
    best = np.array([1.0, 0.0])
    best[list(linear)] = np.linalg.lstsq(terms, (y - x * (not linear[0])) * weights, rcond=None)[0]
    allowed = _NO_WORSE * np.abs((best[0] * x + best[1] - y) * weights).sum()
    for digits in sorted(product(range(1, 10), repeat=2), key=sum):
        scale, offset = (float(f"{number:.{count}g}") for number, count in zip(best, digits, strict=True))
        if np.abs((scale * x + offset - y) * weights).sum() <= allowed:
            break
    return _linear_formula(scale, offset)
