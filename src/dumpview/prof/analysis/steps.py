"""Iterations, from the points that a model or its user logged on the device."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from dumpview.prof.formats.codes import NO_ID
from dumpview.prof.formats.device import StepPoint

_MODEL_START, _MODEL_END, _FORWARD, _BACKWARD, _ITERATION_END = range(5)
_STEP_START, _STEP_END = 60000, 60001
_REDUCE, _GET_NEXT = range(10000, 20000), range(20000, 60000)  # an even point starts one, and an odd point ends it


class IterationId(NamedTuple):
    model: int
    number: int


@dataclass
class Iteration:
    model: int  # NO_ID for a user's step
    start: int
    end: int = 0
    number: int = 0
    forward: int | None = None
    backward: int | None = None
    previous_end: int | None = None
    reduces: list[tuple[int, int]] = field(default_factory=list)
    get_nexts: list[tuple[int, int]] = field(default_factory=list)

    @property
    def id(self) -> IterationId:
        return IterationId(self.model, self.number)

    @property
    def data_wait(self) -> int | None:
        return None if self.forward is None else self.forward - (self.previous_end or self.forward)


class _ModelTracker:
    """Follows the points of one model, and adds each iteration that ends to `finished`."""

    def __init__(self, finished: list[Iteration]) -> None:
        self._finished, self._count = finished, 0
        self._running: Iteration | None = None
        self._provisional: Iteration | None = None  # ended by the model, unless an iteration's end still follows
        self._span_starts: dict[tuple[int, bool], int] = {}  # by stream, and whether it is a reduce

    def add(self, point: StepPoint) -> None:
        if point.point == _MODEL_START:
            self._running, self._provisional = Iteration(point.model, point.time), None
        elif point.point == _MODEL_END:
            self._end_model(point)
        elif point.point == _ITERATION_END:
            self._end_iteration(point)
        elif point.point == _FORWARD and self._running:
            self._running.forward = point.time
        elif point.point == _BACKWARD and self._running:
            self._running.backward = point.time
        elif point.point in _REDUCE or point.point in _GET_NEXT:
            self._add_span_point(point)

    def _finish(self, iteration: Iteration, time: int) -> None:
        self._count += 1
        iteration.end, iteration.number = time, self._count
        self._finished.append(iteration)

    def _end_model(self, point: StepPoint) -> None:
        if self._running and not self._running.previous_end:
            self._finish(self._running, point.time)
            self._provisional = self._running
        self._running = None

    def _end_iteration(self, point: StepPoint) -> None:
        if self._provisional:
            self._provisional.end, self._provisional = point.time, None
        elif self._running:
            self._finish(self._running, point.time)
        else:
            return
        # What follows is an iteration only if another such point closes it.
        self._running = Iteration(point.model, point.time, previous_end=point.time)

    def _add_span_point(self, point: StepPoint) -> None:
        is_reduce = point.point in _REDUCE
        key = (point.stream, is_reduce)
        if point.point % 2 == 0:
            self._span_starts[key] = point.time
        elif self._running and key in self._span_starts:
            spans = self._running.reduces if is_reduce else self._running.get_nexts
            spans.append((self._span_starts.pop(key), point.time))


def iterations(points: list[StepPoint]) -> list[Iteration]:
    """The finished ones, in time order."""
    finished: list[Iteration] = []
    models: dict[int, _ModelTracker] = defaultdict(lambda: _ModelTracker(finished))
    step_starts: dict[int, int] = {}
    for point in points:
        if point.point == _STEP_START:
            step_starts[point.index_id] = point.time
        elif point.point == _STEP_END and point.index_id in step_starts:
            finished.append(Iteration(NO_ID, step_starts.pop(point.index_id), end=point.time, number=point.index_id))
        else:
            models[point.model].add(point)
    last_ends: dict[int, int] = {}
    for iteration in finished:
        iteration.previous_end = last_ends.get(iteration.model)
        last_ends[iteration.model] = iteration.end
    return finished
