"""Iterations, from the points that a model or its user logged on the device."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from dumpview.model.columns import Ints, ints, ranks_within, rows_by_group, stable_order
from dumpview.model.dtypes import Array
from dumpview.prof.formats.codes import NO_ID
from dumpview.prof.formats.device import StepPoints

NO_TIME = -(1 << 63)  # in a column of times: there is no such point
_MODEL_START, _MODEL_END, _FORWARD, _BACKWARD, _ITERATION_END = range(5)
_STEP_START, _STEP_END = 60000, 60001
_REDUCE, _GET_NEXT = range(10000, 20000), range(20000, 60000)  # an even point starts one, and an odd point ends it


class IterationId(NamedTuple):
    model: int
    number: int


class StepSpans(NamedTuple):
    """All-reduces or GetNexts, by their iteration and then by their end."""

    row: Ints  # of its iteration
    start: Ints
    end: Ints

    def of_rows(self, rows: Ints) -> "StepSpans":
        """Their `row` counts among the given ones."""
        firsts = self.row.searchsorted(rows)
        counts = self.row.searchsorted(rows, "right") - firsts
        kept = firsts.repeat(counts) + ranks_within(counts)
        return StepSpans(np.arange(len(rows)).repeat(counts), self.start[kept], self.end[kept])


def _no_spans() -> StepSpans:
    return StepSpans(ints(), ints(), ints())


@dataclass(frozen=True, eq=False)
class Iterations:
    """Columns, with NO_TIME for a point that is not known. Without arguments, there are none."""

    model: Array = field(default_factory=lambda: np.empty(0, np.uint32))  # NO_ID for a user's step
    number: Array = field(default_factory=lambda: np.empty(0, np.uint64))
    start: Ints = field(default_factory=ints)
    end: Ints = field(default_factory=ints)
    forward: Ints = field(default_factory=ints)
    backward: Ints = field(default_factory=ints)
    previous_end: Ints = field(default_factory=ints)
    reduces: StepSpans = field(default_factory=_no_spans)
    get_nexts: StepSpans = field(default_factory=_no_spans)

    def __len__(self) -> int:
        return len(self.start)

    def take(self, rows: Any) -> "Iterations":
        """By a slice, a mask or the numbers of rows."""
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(len(self)))
        rows = np.flatnonzero(rows) if np.asarray(rows).dtype == bool else ints(rows)
        columns = {name: column[rows] for name, column in vars(self).items() if isinstance(column, np.ndarray)}
        return Iterations(**columns, reduces=self.reduces.of_rows(rows), get_nexts=self.get_nexts.of_rows(rows))

    def with_id(self, wanted: IterationId) -> "Iterations":
        return self.take((self.model == wanted.model) & (self.number == wanted.number))

    @property
    def most_reduces(self) -> int:
        """Of any one iteration."""
        return int(np.bincount(self.reduces.row).max(initial=0))


class _Found(NamedTuple):
    """The iterations of one model, or the user's steps, still without their `previous_end`."""

    closers: Ints  # for each, the row of the point that closed it
    columns: dict[str, Any]


def _pairs(rows: Ints, keys: Array, is_start: Array) -> tuple[Ints, Ints]:
    """The rows of starts and of their ends, by end. An end takes the last start with its key, if that is still open."""
    order = stable_order(keys)
    rows, keys, is_start = rows[order], keys[order], is_start[order]
    paired = np.flatnonzero(is_start[:-1] & ~is_start[1:] & (keys[:-1] == keys[1:]))
    paired = paired[rows[paired + 1].argsort()]
    return rows[paired], rows[paired + 1]


def _has_effect(point: Array, before: Array) -> Array:
    """Of a model's bounds, those from a start of the model until it ends after an iteration's end."""
    is_switch = (point == _MODEL_START) | ((point == _MODEL_END) & (before == _ITERATION_END))
    switched_on = np.append(False, point[is_switch] == _MODEL_START)
    return switched_on[is_switch.cumsum(dtype=np.min_scalar_type(len(point)))]


class _Model:
    """The points of one model. Its bounds are its starts, its ends and the ends of its iterations.

    An iteration reaches from a start, or an iteration's end, to the next bound. A start drops the one that runs, and
    the model's end closes only one that began at a start. An iteration's end that still follows then moves its end.
    """

    def __init__(self, points: StepPoints) -> None:
        self._points = points
        is_bound = (points.point <= _MODEL_END) | (points.point == _ITERATION_END)
        self._bounds = np.flatnonzero(is_bound)
        point = points.point[is_bound]
        before = np.append(np.uint8(_MODEL_END), point)[:-1]
        has_effect = _has_effect(point, before)
        self._runs_until = np.append(False, has_effect & (point != _MODEL_END))  # by bound, and for the capture's end
        closes = self._runs_until[:-1] & has_effect & (point != _MODEL_START)
        self._openers, self.closers = self._bounds[:-1][closes[1:]], self._bounds[closes]
        self._late_ends = self._bounds[has_effect & (point == _ITERATION_END) & (before == _MODEL_END)]

    def _enclosing(self, rows: Ints) -> tuple[Array, Ints]:
        """Which of these points lie in a finished iteration, and for those, in which."""
        found = self.closers.searchsorted(rows)
        inside = found < self._openers.searchsorted(rows)
        return inside, found[inside]

    def _last_times(self, point: int) -> Ints:
        rows = np.flatnonzero(self._points.point == point)
        inside, iteration = self._enclosing(rows)
        times = np.full(len(self.closers), NO_TIME)
        np.maximum.at(times, iteration, self._points.time[rows[inside]])
        return times

    def _spans(self, kind: range) -> StepSpans:
        points = self._points
        rows = np.flatnonzero((points.point >= kind.start) & (points.point < kind.stop))
        rows = rows[(points.point[rows] % 2 == 0) | self._runs_until[self._bounds.searchsorted(rows)]]
        starts, ends = _pairs(rows, points.stream[rows], points.point[rows] % 2 == 0)
        inside, iteration = self._enclosing(ends)
        return StepSpans(iteration, points.time[starts[inside]], points.time[ends[inside]])

    def columns(self) -> dict[str, Any]:
        spans = {"reduces": self._spans(_REDUCE), "get_nexts": self._spans(_GET_NEXT)}
        del self._bounds  # the longest array, which nothing below needs
        time = self._points.time
        end = time[self.closers]
        end[self.closers.searchsorted(self._late_ends) - 1] = time[self._late_ends]
        return {
            "model": self._points.model[self.closers].astype(np.uint32),
            "number": np.arange(1, len(end) + 1, dtype=np.uint64),
            "start": time[self._openers],
            "end": end,
            "forward": self._last_times(_FORWARD),
            "backward": self._last_times(_BACKWARD),
            **spans,
        }


def _of_models(points: StepPoints) -> Iterator[_Found]:
    if len(points.model) and (points.model == points.model[0]).all():  # the usual case needs no copy
        model = _Model(points)
        yield _Found(model.closers, model.columns())
        return
    for rows in rows_by_group(points.model):
        model = _Model(points.take(rows))
        yield _Found(rows[model.closers], model.columns())


def _user_steps(points: StepPoints) -> _Found:
    rows = np.flatnonzero((points.point == _STEP_START) | (points.point == _STEP_END))
    starts, ends = _pairs(rows, points.index_id[rows], points.point[rows] == _STEP_START)
    columns = {
        "model": np.full(len(ends), NO_ID, np.uint32),
        "number": points.index_id[ends].astype(np.uint64),
        "start": points.time[starts],
        "end": points.time[ends],
        **{name: np.full(len(ends), NO_TIME) for name in ("forward", "backward")},
        **{name: _no_spans() for name in ("reduces", "get_nexts")},
    }
    return _Found(ends, columns)


def _merged(parts: list[_Found]) -> dict[str, Any]:
    """In the order in which they closed. The parts give up their columns one by one, so that none is held twice."""
    if len(parts) == 1:
        return parts[0].columns
    order = np.concatenate([part.closers for part in parts]).argsort(kind="stable")
    firsts = np.cumsum([0, *(len(part.closers) for part in parts[:-1])])
    merged: dict[str, Any] = {}
    for name in ("reduces", "get_nexts"):
        spans = [part.columns.pop(name) for part in parts]
        shifted = [one._replace(row=one.row + first) for one, first in zip(spans, firsts, strict=True)]
        joined = StepSpans(*map(np.concatenate, zip(*shifted, strict=True)))
        merged[name] = joined.of_rows(order) if len(joined.row) else joined
    for name in list(parts[0].columns):
        merged[name] = np.concatenate([part.columns.pop(name) for part in parts])[order]
    return merged


def _previous_ends(model: Array, end: Ints) -> Ints:
    previous = np.full(len(end), NO_TIME)
    if (model == model[0]).all():
        previous[1:] = end[:-1]
        return previous
    for rows in rows_by_group(model):
        previous[rows[1:]] = end[rows[:-1]]
    return previous


def iterations(points: StepPoints) -> Iterations:
    """The finished ones, in time order."""
    parts = [part for part in (_user_steps(points), *_of_models(points)) if len(part.closers)]
    if not parts:
        return Iterations()
    columns = _merged(parts)
    del parts
    return Iterations(**columns, previous_end=_previous_ends(columns["model"], columns["end"]))
