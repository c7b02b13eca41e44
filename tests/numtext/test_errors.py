"""The figures of errors, in C and in NumPy, against plain Python."""

import math

import numpy as np
import pytest

from dumpview.numtext import loops, reference

twins = pytest.mark.parametrize("twin", dict.fromkeys([loops, reference]), ids=lambda module: module.__name__)
types = pytest.mark.parametrize(("ours", "theirs"), [("f2", "f4"), ("f4", "f4"), ("f8", "f2")])


def sides(ours, theirs):
    rng = np.random.default_rng(0)
    expected = (rng.normal(0, 1, 1001) * (rng.random(1001) > 0.05)).astype(theirs)
    actual = (expected + rng.normal(0, 0.02, 1001)).astype(ours)
    return (actual, actual.itemsize, expected, expected.itemsize, b""), list(
        zip(actual.tolist(), expected.tolist(), strict=True)
    )


@twins
@types
def test_figures(twin, ours, theirs):
    pair, values = sides(ours, theirs)
    wrong, *figures = twin.error_figures(pair, (0.01, 0.02), (0.01, 0))
    beyond = [abs(a - g) - 0.01 * abs(g) - 0.02 for a, g in values]
    assert list(wrong) == [one > 0 for one in beyond]
    assert figures == pytest.approx(
        [
            max(abs(a - g) for a, g in values),
            max(abs((a - g) / g) for a, g in values if g),
            max(beyond),
            max(min(-one, one + 0.02) for one in beyond),
            *(math.fsum(one[left] * one[right] for one in values) for left, right in ((0, 1), (0, 0), (1, 1))),
        ]
    )


@twins
@types
def test_sums(twin, ours, theirs):
    pair, values = sides(ours, theirs)
    marks, sums = twin.error_sums(pair, (0, 0.03), (0, 0.01), np.array([3, 0, 998]), 0.25)
    lost = [abs(a - g) >= 0.25 * abs(g) > 0 for a, g in values]
    assert list(marks) == [
        (0.01 < abs(a - g) <= 0.03) * (1 + is_lost) for (a, g), is_lost in zip(values, lost, strict=True)
    ]
    terms = np.array([[(a - g) ** 2, (a - g) * g, g * g, a - g, 1] for a, g in values]) / 0.03**2
    terms[[is_lost or abs(a - g) > 0.03 for (a, g), is_lost in zip(values, lost, strict=True)]] = 0
    assert np.frombuffer(sums) == pytest.approx([*terms[:3].sum(axis=0), *[0] * 5, *terms[3:].sum(axis=0)])


@twins
def test_every_half_keeps_its_value(twin):
    halves = np.arange(1 << 16, dtype="u2").view("f2")
    finite = halves[np.isfinite(halves)]
    assert twin.error_figures((finite, 2, finite.astype("f8"), 8, b""), (0, 0), (0, 0))[1] == 0
    for odd in (np.inf, -np.inf, np.nan):
        assert not math.isfinite(twin.error_figures((np.array([odd], "f2"), 2, finite[:1], 2, b""), (0, 0), (0, 0))[-2])


@twins
@pytest.mark.parametrize("kind", ["f2", "f4", "f8"])
def test_steps_count_across_zero(twin, kind):
    tiny = np.finfo(kind).smallest_subnormal
    cases = [
        (0.0, -0.0, 0),
        (tiny, -2 * tiny, 3),
        (1, 2, 1 << np.finfo(kind).nmant),
        (-2, -1, 1 << np.finfo(kind).nmant),
    ]
    for a, g, steps in cases:
        assert twin.most_steps(np.array([1, a], kind), np.array([1, g], kind), np.dtype(kind).itemsize) == steps
