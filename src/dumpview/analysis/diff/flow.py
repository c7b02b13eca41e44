"""The order in which data flows through the checkpoints of one launch, and the precision that it loses on the way."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from dumpview.analysis.diff.pairing import Rank
from dumpview.analysis.diff.tolerance import Rounded
from dumpview.messages import Text
from dumpview.model.records import CUBE, VECTOR, core_rank


@dataclass(kw_only=True, eq=False)
class Step:
    """What the flow needs to know of a checkpoint."""

    rank: Rank
    first_dumps: dict[str | None, int]  # by core: how many tensors it had dumped before the first of this checkpoint
    position: str | None = None
    desc: int | None = None
    label_order: int | None = None
    label_place: int | None = None  # in the labels file
    golden_place: int | None = None  # among the golden's keys
    exact: bool = False  # whether it equals its expected values
    rounded: Rounded | None = None
    upstream: Rounded | None = field(default=None, init=False)  # the coarsest rounding before it

    @property
    def core_kinds(self) -> set[int]:
        return {core_rank(core).kind for core in self.first_dumps}


_Places = dict[Step, int]
# What can tell the order, the surest first. One that is only a guess has the words for it.
_HINTS: list[tuple[Callable[[Step], int | None], Text | None]] = [
    (lambda step: step.label_order, None),
    (lambda step: step.label_place, None),
    (lambda step: step.golden_place, Text("the order of the golden's keys")),
    (lambda step: step.desc, Text("the order of the descs")),
]


class Flow:
    """`steps` in the order of the flow, each with its `upstream` set.

    No dump records the order between cube and vector cores. `guess` says what it was taken from, unless from labels.
    """

    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps = sorted(steps, key=lambda step: step.rank)
        self.guess: str | None = None
        by_core = defaultdict(list)
        for step in self.steps:
            for core, order in step.first_dumps.items():
                by_core[core].append((order, step))
        self._chains = [[step for _, step in sorted(dumps, key=lambda dump: dump[0])] for dumps in by_core.values()]
        self._cube = [step for step in self.steps if step.core_kinds == {CUBE}]
        self._vector = [step for step in self.steps if step.core_kinds == {VECTOR}]
        self.steps = self._mixed() if self._cube and self._vector else self._merged({})
        _pass_rounding_on(self.steps)
        self.coarsest = _coarser(self.steps[-1].upstream, self.steps[-1].rounded)  # of the whole launch

    def _mixed(self) -> list[Step]:
        usual = self._merged(self._cube_vector_cube())
        for hint, guess in _HINTS:
            places = {step: place for step in self.steps if (place := hint(step)) is not None}
            if self._settles(places):
                if guess:
                    self.guess = guess
                    _pass_rounding_on(usual)  # so that a wrong guess blames no correct kernel
                return self._merged(places)
        self.guess = Text("the usual order (cube, vector, cube)")
        return usual

    def _cube_vector_cube(self) -> _Places:
        """The vector cores start on the cube's first result."""
        results = [number for number, step in enumerate(self._cube) if step.position == "L0C"]
        computed = [number for number, step in enumerate(self._cube) if not step.exact]
        handed_over = results[0] if results else min([*computed, max(len(self._cube) - 2, 0)])
        return dict.fromkeys(self._vector, 1) | dict.fromkeys(self._cube[handed_over + 1 :], 2)

    def _settles(self, places: _Places) -> bool:
        """Whether these places tell cube from vector, and agree with each core's own order."""
        cube, vector = ({places[step] for step in side if step in places} for side in (self._cube, self._vector))
        if not cube or not vector or len(cube | vector) == 1:
            return False
        return all(_agrees([step for step in chain if step in places], places) for chain in self._chains)

    def _merged(self, places: _Places) -> list[Step]:
        """Every core's own order. Where that leaves a choice, the lowest place goes first, and no place before it."""
        steps = self.steps
        numbers = {step: number for number, step in enumerate(steps)}
        following, waits_for = defaultdict(list), [0] * len(steps)
        for before, after in {(numbers[a], numbers[b]) for chain in self._chains for a, b in pairwise(chain)}:
            following[before].append(after)
            waits_for[after] += 1
        keys = [(step in places, places.get(step, 0), number) for number, step in enumerate(steps)]
        ready = sorted(key for key, count in zip(keys, waits_for, strict=True) if not count)
        in_reserve = iter(sorted(keys))  # for when cores contradict each other, and nothing is ready
        done: dict[int, Step] = {}
        while len(done) < len(steps):
            *_, number = heapq.heappop(ready) if ready else next(in_reserve)
            if number in done:
                continue
            done[number] = steps[number]
            for after in following[number]:
                waits_for[after] -= 1
                if not waits_for[after]:
                    heapq.heappush(ready, keys[after])
        return list(done.values())


def _agrees(chain: list[Step], places: _Places) -> bool:
    """An input that equals its golden says nothing against an order, as it can be loaded at any time."""
    highest = None
    for step in chain:
        if highest is None or places[step] >= highest:
            highest = places[step]
        elif not (step.exact and step.golden_place is not None):
            return False
    return True


def _pass_rounding_on(steps: list[Step]) -> None:
    coarsest = None
    for step in steps:
        step.upstream = _coarser(step.upstream, coarsest)
        coarsest = _coarser(coarsest, step.rounded)


def _coarser(one: Rounded | None, other: Rounded | None) -> Rounded | None:
    """Of two that are as coarse, one that is known to be rounded."""
    known = [rounded for rounded in (one, other) if rounded]
    return max(known, key=lambda rounded: (rounded.data_type.usual_rtol, not rounded.assumed), default=None)
