"""Iterations, from step points."""

from typing import NamedTuple

import numpy as np
import pytest

from dumpview.prof.analysis.steps import NO_TIME, IterationId, iterations
from dumpview.prof.formats.codes import NO_ID
from dumpview.prof.formats.device import StepPoints

START, END, FORWARD, BACKWARD, ITERATION_END = range(5)
REDUCE, REDUCED, GET, GOT, STEP, STEPPED = 10000, 10001, 20000, 20001, 60000, 60001


class Iteration(NamedTuple):
    model: int
    start: int
    end: int
    number: int
    forward: int | None
    backward: int | None
    previous_end: int | None
    reduces: tuple = ()
    get_nexts: tuple = ()


def rows(steps):
    def spans(own, row):
        return tuple(zip(own.start[own.row == row].tolist(), own.end[own.row == row].tolist(), strict=True))

    columns = [
        [None if value == NO_TIME else value for value in getattr(steps, name).tolist()]
        for name in Iteration._fields[:7]
    ]
    return [
        Iteration(*own, spans(steps.reduces, row), spans(steps.get_nexts, row))
        for row, own in enumerate(zip(*columns, strict=True))
    ]


def found(points, **columns):
    """The points are at the times 1, 2, 3 ..."""
    given = {**dict.fromkeys(StepPoints._fields[1:], [1] * len(points)), "point": points, **columns}
    unsigned = {name: np.array(values, np.uint16) for name, values in given.items()}
    return iterations(StepPoints(time=np.arange(1, len(points) + 1), **unsigned))


@pytest.mark.parametrize(
    ("points", "spans"),
    [
        ([], []),
        ([END, ITERATION_END, ITERATION_END, START], []),
        ([START, START, END, END], [(2, 3)]),
        ([START, END, END, ITERATION_END, ITERATION_END], [(1, 4), (4, 5)]),
        ([START, ITERATION_END, START, ITERATION_END], [(1, 2), (3, 4)]),
        ([START, ITERATION_END, END, ITERATION_END, ITERATION_END, START, END], [(1, 2), (6, 7)]),
    ],
)
def test_where_iterations_start_and_end(points, spans):
    assert [(iteration.start, iteration.end) for iteration in rows(found(points))] == spans


def test_models_and_user_steps_interleave():
    steps = found(
        [STEP, START, START, FORWARD, FORWARD, REDUCE, REDUCED, END, GET, GOT, BACKWARD, END, STEPPED, START, END],
        model=[1, 1, 2, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1, 2, 2],
        index_id=[7] * 15,
    )
    expected = [
        Iteration(2, 3, 8, number=1, forward=None, backward=None, previous_end=None, reduces=((6, 7),)),
        Iteration(1, 2, 12, number=1, forward=5, backward=11, previous_end=None, get_nexts=((9, 10),)),
        Iteration(NO_ID, 1, 13, number=7, forward=None, backward=None, previous_end=None),
        Iteration(2, 14, 15, number=2, forward=None, backward=None, previous_end=8),
    ]
    assert rows(steps) == expected
    assert rows(steps.take([1, 0])) == [expected[1], expected[0]]
    assert rows(steps.with_id(IterationId(2, 2))) == expected[3:]


def test_reduces_pair_up_by_stream():
    steps = found([START, REDUCE, REDUCE, REDUCED, REDUCED, REDUCED, END], stream=[0, 1, 2, 2, 1, 1, 0])
    assert [iteration.reduces for iteration in rows(steps)] == [((3, 4), (2, 5))]
    assert steps.most_reduces == 2


def test_each_of_many_keeps_its_reduce():
    steps = found([START, REDUCE, REDUCED, END] * 5000)
    assert [iteration.reduces for iteration in rows(steps)] == [((4 * n + 2, 4 * n + 3),) for n in range(5000)]
