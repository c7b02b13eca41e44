"""Give each checkpoint of a launch at most one golden, once, from the scores; and say where one cannot tell."""

import math
from collections.abc import Callable, Sequence

from dumpview.tensors.infer.groups import Doubt, Group, ends_of_flow
from dumpview.tensors.infer.holes import excuse_holes
from dumpview.tensors.infer.matching import Goldens, Matching
from dumpview.tensors.infer.regrouping import checkpoints
from dumpview.tensors.infer.score import HALF, MOSTLY_RIGHT, SAME_STEP, Match
from dumpview.tensors.infer.sides import Target
from dumpview.tensors.infer.weighing import is_saturated, resembles_an_input, weighed_by_the_result

_CLOSE = 0.75  # a checkpoint equals only the goldens in which it has nearly as many right values as in its best one
_NOISE = 1e-5  # by which rounding keeps a correlation below 1
_FITTING = 1.5  # times the values of a golden can be dumped for it, which allows for padding

_Claims = dict[str | None, list[tuple[int, int]]]  # by key: the launches and the descs that have the golden


def infer(launches: Sequence[list[Group]], goldens: Goldens, on_step: Callable[[], None]) -> list[list[Group]]:
    """Return the checkpoints of each launch, with what was decided about them."""
    assignments = [_Assignment(groups, Matching(goldens, on_step)) for groups in launches]
    claims: _Claims = {}
    for number, assignment in enumerate(assignments):
        for group in assignment.groups:
            if group.match:
                claims.setdefault(group.match.target.key, []).append((number, int(group.rows.desc[0])))
    for number, assignment in enumerate(assignments):
        assignment.settle(number, claims)
    return [assignment.groups for assignment in assignments]


class _Assignment:
    def __init__(self, groups: list[Group], matching: Matching) -> None:
        self._matching = matching
        self.groups = checkpoints(groups, matching)
        self._ends = ends_of_flow(self.groups)
        self._owners: dict[str | None, Group] = {}
        self._share_out_to_the_equal()
        self._share_out_to_the_wrong()
        self._prefer_results_to_steps()
        self._result = max(self._ends, key=self._flow_hint())
        self._result.is_result = True
        # A last checkpoint whose golden is followed by an unused one may be only an input.
        last, unused = self._result.match, self._unused(self._result)
        is_final = bool(last and all(target.rank < last.target.rank for target in unused))
        for group in sorted(self.groups, key=lambda group: not group.is_result):
            if group.match:
                result = self._result.match if is_final or not group.is_result else None
                group.match = weighed_by_the_result(group.match, result, is_result=group.is_result)
                if group.match.wrong.any():
                    self._weigh_the_likeness(group, group.match)

    def _unused(self, group: Group) -> list[Target]:
        targets = self._matching.goldens.readable(group.tiles.data_type)
        return [one for one in targets if one.key not in self._owners and not one.is_optional]

    def _share_out_to_the_equal(self) -> None:
        for group in (group for group in self.groups if group.target):
            self._take(group, group.matches[0], may_repeat=True)
            group.is_repeat = False
        for may_repeat in (False, True):
            for group in self.groups:
                for match in _equal_matches(group, is_end=group in self._ends):
                    self._take(group, match, may_repeat=may_repeat)

    def _share_out_to_the_wrong(self) -> None:
        """The last checkpoints choose first, because the step before a result often resembles it."""
        ends = self._ends
        wrong = [(group, match) for group in self.groups for match in group.matches if match.wrong.any()]
        sure = [(group, match) for group, match in wrong if match.is_certain(as_result=group in ends)]
        sure.sort(key=lambda pair: (pair[0] not in ends, *_rank_among_the_wrong(pair[1])))
        for group, match in sure:
            # A last checkpoint that is too wrong to be sure of still has a better claim than one that is only alike.
            rivals = (one for end in ends if end is not group and not end.match for one in end.matches)
            least = match.bits if group in ends else 0
            is_free = match.target.is_optional or match.found_share
            if is_free or not any(one.target is match.target and one.bits > least for one in rivals):
                self._take(group, match, may_repeat=False)
        partly_right = [(group, match) for group, match in wrong if match is group.best and match.found_share]
        for group, match in [*sure, *partly_right]:
            if not group.match and self._may_share(group, match):
                group.match, group.is_repeat = match, match.is_misordered

    def _prefer_results_to_steps(self) -> None:
        """The step before a cast stands for the result, unless a last checkpoint with no golden may be that."""
        for group in reversed(self.groups) if all(end.match for end in self._ends) else ():
            if group.target or not (step := group.match) or not step.target.is_optional:
                continue
            for match in group.matches:
                is_as_right = match.right_share >= max(step.right_share, MOSTLY_RIGHT)
                is_partly_done = group in self._ends and step.wrong.any() and match.found_share > 0
                if (
                    (is_as_right or is_partly_done)
                    and match.is_certain(as_result=True)
                    and match.target in self._unused(group)
                ):
                    self._release(group)
                    self._take(group, match, may_repeat=False)
                    break

    def _take(self, group: Group, match: Match, *, may_repeat: bool) -> None:
        if not group.match and (may_repeat or match.target.key not in self._owners):
            group.match, group.is_repeat = match, self._owners.setdefault(match.target.key, group) is not group

    def _may_share(self, group: Group, match: Match) -> bool:
        """Two checkpoints have one golden if one is the other after a cast or a copy."""
        owner = self._owners.get(match.target.key)
        if group in self._ends and match.is_certain() and match.found_share:
            return True
        if not owner or not owner.match:
            return False
        is_cast = owner.match.wrong.any() and bool(match.found_share or group.kind != owner.kind)
        return (is_cast and group.is_copy_of(owner)) or is_saturated(match)

    def _flow_hint(self) -> Callable[[Group], float]:
        """No dump says whether the cube or the vector cores finish last. The labels, the keys or the descs may."""
        labels = self.groups[0].dumped.view.labels.by_name.items()
        places = {name: place if label.order is None else label.order for place, (name, label) in enumerate(labels)}
        if all(end.kind.label in places for end in self._ends):
            return lambda end: places[str(end.kind.label)]
        if all(end.match and not end.is_repeat for end in self._ends):
            return lambda end: end.match.target.rank if end.match else 0
        return lambda end: int(end.rows.desc[0])

    def _weigh_the_likeness(self, group: Group, match: Match) -> None:
        """Decide whether a checkpoint with wrong tiles keeps its golden."""
        if match.is_unsure:
            group.doubt = Doubt.RUNNER_UP
        if group.target:
            fits = match.tiling.placed.all() and (match.is_whole or match.schedule in ("sibling", "address"))
            if match.bits <= 0 and not fits and not group.given:
                group.doubt = Doubt.UNPLACED
        elif match.target.is_optional and not _is_that_step(match):
            self._release(group)
        elif group.is_result or (match.found_share and group.is_copy_of(self._result)):
            return
        elif not match.is_certain() or resembles_an_input(match, self._result.match):
            self._release(group)

    def _release(self, group: Group) -> None:
        self._owners = {key: owner for key, owner in self._owners.items() if owner is not group}
        group.match = group.doubt = None

    def settle(self, launch: int, claims: _Claims) -> None:
        """Raise the doubts that the unused goldens give."""
        is_old = {key: claims[key][0][0] < launch for key in self._owners}
        for group in self.groups:
            if group.target or (group.match and not group.is_result) or not (group in self._ends or group.is_blank):
                continue
            desc = int(group.rows.desc[0])
            unused = [one for one in self._unused(group) if all(desc == its for _, its in claims.get(one.key, ()))]
            if group.is_result and group.match and group.match.target.is_optional:
                # A later launch can go on from this step to the result.
                unused = [one for one in unused if all(its < launch for its, _ in claims.get(one.key, ()))]
                doubt, targets = self._doubt_of_a_last_step(group.match, unused)
            elif group.is_result and group.match:
                # A launch that has new goldens for some of its checkpoints should have a new one for its result too.
                is_stale = is_old.get(group.match.target.key, False) and not all(is_old.values())
                doubt, targets = self._doubt_of_the_result(group.match, unused, is_stale=is_stale)
            else:
                doubt, targets = self._doubt_of_the_unmatched(group, unused)
            if targets:
                group.doubt, group.match = doubt, self._likeliest(group, targets)
        excuse_holes(self.groups, self._result)

    def _doubt_of_the_result(self, match: Match, unused: list[Target], *, is_stale: bool) -> tuple[Doubt, list[Target]]:
        """Return why an unused golden may be the result's real one, and which goldens that can be."""
        later = [target for target in unused if target.rank > match.target.rank]
        if self._result.is_repeat:
            return Doubt.REPEATS, [target for target in unused if target in later or target.size == match.target.size]
        if match.right_share < MOSTLY_RIGHT:
            dumped = match.tiling.counts.sum()
            return Doubt.NO_GOLDEN, [target for target in later if target.size == dumped != match.target.size]
        # A step that was skipped leaves an input, which may not be dumped itself.
        is_computed = match.right_share == 1 and not all(other.match for other in self.groups)
        rivals = unused if is_stale else later if is_computed else []
        return Doubt.REPEATS, [target for target in rivals if target.size == match.target.size]

    def _doubt_of_a_last_step(self, match: Match, unused: list[Target]) -> tuple[Doubt, list[Target]]:
        if not match.wrong.any():
            sizes = (match.target.size, match.coverage.covered, match.tiling.counts.sum())
            return Doubt.EARLIER_STEP, [one for one in unused if one.size in sizes]
        return Doubt.RESEMBLES, [match.target] if unused and match.right_share < MOSTLY_RIGHT else []

    def _doubt_of_the_unmatched(self, group: Group, unused: list[Target]) -> tuple[Doubt, list[Target]]:
        if group.is_result:
            return Doubt.NO_GOLDEN, unused
        sizes = {one.match.target.size for one in self.groups if one.match and len(one.members) == len(group.members)}
        dumped, result = group.rows.count.sum(), self._result.match
        fitting = [target for target in unused if target.size in sizes or 1 <= dumped / target.size <= _FITTING]
        if group.is_blank:
            return Doubt.BLANK, fitting
        return Doubt.NO_GOLDEN, [target for target in fitting if result and target.rank > result.target.rank]

    def _likeliest(self, group: Group, targets: list[Target]) -> Match:
        dumped = int(group.rows.count.sum())
        known = {match.target: match for match in group.matches}

        def misfit(target: Target) -> tuple[float, float, int]:
            bits = max(known[target].bits, 0) if target in known else 0
            return -bits, round(abs(math.log(dumped / target.size)), 1), -target.rank

        target = min(targets, key=misfit)
        return known.get(target) or self._matching.search_in(group, target, by_likeness=False)


def _is_that_step(match: Match) -> bool:
    """Running values, such as the terms of an online softmax, start wrong and become right."""
    right, found = ~match.wrong, match.agreement
    if right.any() and match.right_share < MOSTLY_RIGHT:
        return bool(right[match.tiles.index_in_core == 0].any())
    return bool(right.any() or found.share.mean() >= HALF or found.correlation >= SAME_STEP)


def _rank_among_the_wrong(match: Match) -> tuple[float, ...]:
    """Results come before steps. Many steps are multiples of each other, so of those the nearest one comes first."""
    found = match.agreement
    if not match.target.is_optional:
        return 0, -match.score
    share = round(found.share.mean(), 1) if found.share.mean() >= HALF / 2 else 0  # fewer values match by chance
    return 1, -share, round(math.log10(max(1 - found.correlation, _NOISE))), found.error


def _equal_matches(group: Group, *, is_end: bool) -> list[Match]:
    """Return the goldens that it equals best. Scripts list goldens in the order of the flow, so the earliest leads."""
    right_values = {one: one.agreement.fine_share * one.tiling.sizes.sum() for one in group.matches if one.is_certain()}
    least = _CLOSE * max(right_values.values(), default=0)
    equal = [match for match, count in right_values.items() if match.right_share >= MOSTLY_RIGHT and count >= least]
    # The wrong part of a result or of a step must not pass as the padding of a smaller golden.
    rivals = [one for one in group.matches if one.is_whole and one.target.is_optional and _is_that_step(one)]
    rivals += [one for one in group.matches if is_end and one.is_whole and one.bits >= _CLOSE * group.matches[0].bits]
    widest = max((match.tiling.sizes.sum() for match in rivals), default=0)
    equal = [match for match in equal if match.tiling.sizes.sum() >= _CLOSE * widest]
    equal.sort(
        key=lambda one: (-round(one.right_share * one.agreement.fine_share, 1), not one.is_whole, one.target.rank)
    )
    return equal
