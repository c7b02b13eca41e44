"""Iterations, from the points that a model or its user logged on the device."""

from collections import Counter
from dataclasses import dataclass, field

from dumpview.prof.formats.codes import NONE

_MODEL_START, _MODEL_END, _FORWARD, _BACKWARD, _ITERATION_END = range(5)
_STEP_START, _STEP_END = 60000, 60001
_REDUCE, _GET_NEXT = range(10000, 20000), range(20000, 60000)


@dataclass
class Iteration:
    model: int  # NONE for a user's step
    start: int
    end: int = 0
    number: int = 0
    forward: int | None = None
    backward: int | None = None
    previous_end: int | None = None
    reduces: list[tuple[int, int]] = field(default_factory=list)
    get_nexts: list[tuple[int, int]] = field(default_factory=list)

    @property
    def data_wait(self) -> int | None:
        return None if self.forward is None else self.forward - (self.previous_end or self.forward)


def iterations(points: list[tuple[int, ...]]) -> list[Iteration]:
    """The finished ones, in time order."""
    done: list[Iteration] = []
    running: dict[int, Iteration] = {}
    provisional: dict[int, Iteration] = {}  # ended by the model, unless an iteration's end still follows
    begun: dict[tuple[int, ...], int] = {}
    counts: Counter[int] = Counter()
    for time, point, model, index, stream, _ in points:
        current = running.get(model)
        if point == _STEP_START:
            begun[point, index] = time
        elif point == _STEP_END and (_STEP_START, index) in begun:
            done.append(Iteration(NONE, begun.pop((_STEP_START, index)), time, index))
        elif point == _ITERATION_END and model in provisional:
            provisional.pop(model).end = time
            running[model] = Iteration(model, time, previous_end=time)
        elif point == _MODEL_START:
            provisional.pop(model, None)
            running[model] = Iteration(model, time)
        elif current and point in (_MODEL_END, _ITERATION_END):
            del running[model]
            if point == _ITERATION_END or not current.previous_end:
                counts[model] += 1
                current.end, current.number = time, counts[model]
                done.append(current)
                provisional.update({model: current} if point == _MODEL_END else {})
            if point == _ITERATION_END:  # what follows is an iteration only if another such point closes it
                running[model] = Iteration(model, time, previous_end=time)
        elif current and point == _FORWARD:
            current.forward = time
        elif current and point == _BACKWARD:
            current.backward = time
        elif point in _REDUCE or point in _GET_NEXT:
            key = (model, stream, point in _REDUCE)
            if point % 2 == 0:
                begun[key] = time
            elif current and key in begun:
                (current.reduces if point in _REDUCE else current.get_nexts).append((begun.pop(key), time))
    ends: dict[int, int] = {}
    for iteration in done:
        iteration.previous_end, ends[iteration.model] = ends.get(iteration.model), iteration.end
    return done
