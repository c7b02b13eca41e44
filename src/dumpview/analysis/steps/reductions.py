"""Rules that compute each value from a whole row: its sum, mean or maximum, or a matrix product."""

import math
from collections.abc import Iterator

import numpy as np

from dumpview.analysis.steps.sample import MOST, Guess, Sample, View, computed, guess_of, leading
from dumpview.model.columns import divisors
from dumpview.model.dtypes import Array

_MOST_PITCHES = 6  # the smallest ones that hold a row
# The reduction, what it is taken of, and how a running value takes the result in.
_REDUCTIONS = (
    ("sum", "{a}", "{a} + {b}"),
    ("max", "{a}", "maximum({a}, {b})"),
    ("mean", "{a}", None),
    ("min", "{a}", None),
    ("sum", "square({a})", "{a} + {b}"),
    ("mean", "square({a})", None),
    ("max", "abs({a})", None),
)


def _so_far(reduction: str, values: Array) -> Array:
    """Return what the reduction gives for each length of the rows."""
    if reduction in ("max", "min"):
        return (np.maximum if reduction == "max" else np.minimum).accumulate(values, axis=-1)
    sums = values.cumsum(axis=-1)
    return sums if reduction == "sum" else sums / np.arange(1, values.shape[-1] + 1)


def of_rows(sample: Sample) -> Iterator[Guess]:
    """The operands are the rows, and perhaps the result's previous value."""
    is_running = len(sample.values) > 1
    if sample.values[0].shape[1] <= sample.result.shape[1] or (
        sample.values[-1].shape != sample.result.shape and is_running
    ):
        return
    for reduction, inner, joining in _REDUCTIONS:
        if is_running and not joining:
            continue
        outer, terms = joining if is_running and joining else "{b}", computed(inner, sample.values[0])
        first = computed(outer, sample.values[-1][:, :1], _so_far(reduction, terms))
        lengths = np.flatnonzero(sample.closeness.holds(sample.result[:, :1], first)[:, 1:].mean(axis=0) >= MOST) + 2
        pitches = divisors(terms.shape[1])
        for pitch in pitches[pitches >= lengths[0]][:_MOST_PITCHES].tolist() if len(lengths) else ():
            so_far = _so_far(reduction, terms.reshape(len(terms), -1, pitch))
            count, rows = sample.result.shape[1], so_far.shape[1]
            for step in {1, sample.blocks[0], count // rows or 1}:
                if not count % step:
                    yield from _with_rows(sample, f"{reduction}({inner}", outer, so_far, View(step, 0))


def _with_rows(sample: Sample, opening: str, outer: str, so_far: Array, view: View) -> Iterator[Guess]:
    """`so_far` has the axes tile, row and length. Of lengths that fit equally, the longest leaves nothing out."""
    so_far = so_far[:, : sample.result.shape[1] // view.row_step]
    actual, previous = (view.of(one, so_far.shape[1], 1) for one in (sample.result, sample.values[-1]))
    expected = computed(outer, previous, so_far)
    distance = sample.closeness.distance(actual, expected)
    rows = leading((distance <= 1).any(axis=2) & (distance[:, :1] <= 1).any(axis=2))
    errors = np.minimum(distance[:, :rows], 2).sum(axis=(0, 1))
    columns = len(errors) - int(errors[::-1].argmin())
    if not (rows := leading(distance[:, :rows, columns - 1] <= 1)) or columns < 2:
        return
    terms = View(so_far.shape[2], 1).text(str(sample.operands[0]), sample.shapes[1], rows, columns)
    reduced = opening.format(a=terms) + (", axis=1)" if rows > 1 else ")")
    left = View(view.row_step, 1).text(sample.name, sample.shapes[0], rows, 1, is_flat=True)
    running = f"{left}.ravel()" if rows > 1 and view.row_step > 1 else left
    right, is_new = outer.format(a=running, b=reduced), (actual != previous)[:, :rows] | (len(sample.values) == 1)
    yield guess_of(sample, left, right, actual[:, :rows], expected[:, :rows, columns - 1, None], is_evidence=is_new)


def inner_length(count: int, left: int, right: int) -> int | None:
    """Return K, if these can be the sizes of a product of M x N, and of its operands of M x K and K x N."""
    length = math.isqrt(left * right // count)
    return (
        length
        if length > 1 and not left % length and not right % length and left * right == count * length**2
        else None
    )


def products(sample: Sample) -> Iterator[Guess]:
    """The operands are the two matrices, and perhaps the result's previous value."""
    left, right, *previous = sample.values
    length = inner_length(sample.result.shape[1], left.shape[1], right.shape[1])
    if not length or any(one.shape != sample.result.shape for one in previous):
        return
    for second in (f"{{b}}.reshape({length}, -1)", f"{{b}}.reshape(-1, {length}).T"):
        formula = f"{{a}}.reshape(-1, {length}) @ {second}"
        formula = f"{{c}}.ravel() + ({formula}).ravel()" if previous else formula
        text = formula.format(**dict(zip("abc", sample.operands, strict=False)))
        expected = computed(formula, *sample.values).reshape(len(left), 1, -1)
        yield guess_of(sample, sample.name, text, sample.result[:, None], expected)
