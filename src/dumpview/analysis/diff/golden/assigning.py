"""Each checkpoint of a launch gets its golden and its tiling, as far as that can be told."""

from collections.abc import Callable, Sequence

import numpy as np

from dumpview.analysis.diff.golden.checkpoints import Goldens, Group, Key, golden_name, groups_in, joined
from dumpview.analysis.diff.golden.guessing import (
    Fit,
    Guessing,
    fit_of,
    mark_empty_copies,
    mark_steps_that_did_nothing,
    release_other_steps,
)
from dumpview.analysis.diff.golden.matching import Matching
from dumpview.model.dtypes import KNOWN
from dumpview.tensors.finding.coverage import is_whole_or_sample
from dumpview.tensors.finding.infer import assume, infer
from dumpview.tensors.finding.orders import Order, Sibling
from dumpview.tensors.finding.survey import Effort, Survey, count_mismatches, survey, try_order

_MOST_SIBLINGS = 4


class Launch:
    """`groups` starts as those that a key names, and `needs_tiling` says which of all have no placement given."""

    def __init__(
        self,
        named: list[Group],
        unnamed: list[Group],
        *,
        goldens: Goldens,
        needs_tiling: Callable[[Group], bool],
        on_step: Callable[[], None],
        holes_are_findings: Callable[[Group], bool],
    ) -> None:
        self.groups = [*named, *unnamed]
        self._named, self._unnamed = named, unnamed
        self._goldens, self._needs_tiling, self._on_step = goldens, needs_tiling, on_step
        # A step in float16 need not have been dumped.
        self._coarsest_rtol = max(KNOWN["float16"].usual_rtol, *(group.data_type.usual_rtol for group in self.groups))
        self._holes_are_findings = holes_are_findings
        self._siblings: list[Sibling] = []

    def match(self, keys: Sequence[Key], earlier: dict[str, list[Key]]) -> None:
        """By values. `earlier` has the keys of the launches before, by checkpoint name, and gets this one's."""
        matching = Matching(self._goldens, keys, self._coarsest_rtol, self._on_step)
        matching.earlier = earlier
        self.groups = [*self._named, *matching.match(self._unnamed)]
        self._place_all()
        for group in [group for group in self.groups if not group.has_golden][:64] if self._siblings else ():
            matching.match_by_siblings(group, self._siblings_for(group))
        self._join_later_loops()
        self._place_all()
        self.groups = [part for group in self.groups for part in self._without_other_descs(group)]
        self._place_all()
        for group in self.groups:
            self._prefer_a_golden_that_fits(group, keys)
        self._place_all()
        found = [group for group in self.groups if group.has_golden and not group.named]
        for group in found:
            self._prefer_a_closer_golden(group, keys, [other.key for other in found if other is not group])
        release_other_steps([group for group in self.groups if group.has_golden])
        for group in found:
            if group.has_golden and group.key not in earlier.setdefault(group.name, []):
                earlier[group.name].append(group.key)

    def force(self, is_picked: Callable[[Group], bool], key: Key) -> None:
        """The user has picked these tiles for this golden, whatever their values are."""
        picked = [group for group in self.groups if is_picked(group)]
        for group in picked:
            group.named, group.unplaced = True, None
        if all(group.has_golden for group in picked):
            return
        self.groups = [group for group in self.groups if group not in picked]
        for data_type in dict.fromkeys(group.data_type for group in picked):
            whole = joined([group for group in picked if group.data_type is data_type]).assign(key)
            whole.named = True
            self.groups.append(whole)
        self._place_all()

    def guess(self, keys: Sequence[Key], unclaimed: list[Key], elsewhere: dict[str, list[Key]]) -> None:
        for group in self.groups:
            if not group.has_golden and group.name in elsewhere:
                group.assign(elsewhere[group.name][0])
                group.guesses.append(f"it is taken for {golden_name(group.key)}, as in another launch")
        left = [group for group in self.groups if not group.has_golden]
        guessing = Guessing(self._goldens, keys, unclaimed, self._siblings[-_MOST_SIBLINGS:])
        self.groups = [group for group in self.groups if group.has_golden] + guessing.guess(left)
        for group in self.groups:
            if group.has_golden and not group.inference and not group.unplaced and self._needs_tiling(group):
                self._assume(group)
        mark_empty_copies(self.groups, self._goldens)
        mark_steps_that_did_nothing(self.groups, self._goldens, unclaimed, elsewhere)

    def _join_later_loops(self) -> None:
        """The first loop of a sample can pass for all of it. Another checkpoint's descs tell how many loops follow."""
        sizes = {len(one.tiles) for one in self._siblings if np.ptp(one.tiles.rows.desc)}
        left = {(group.kind, group.desc): group for group in self.groups if not (group.has_golden or group.label)}
        for group in [group for group in self.groups if group.has_golden and not group.named] if sizes else ():
            parts = [group]
            while later := left.get((group.kind, int(parts[-1].rows.desc.max()) + 1)):
                parts.append(later)
            whole = joined(parts)
            fits = whole.total <= self._goldens.target(group.key, group.data_type).size
            if len(parts) > 1 and len(whole.members) in sizes and fits:
                self.groups = [one for one in self.groups if one not in parts] + [whole.assign(group.key)]

    @staticmethod
    def _without_other_descs(group: Group) -> list[Group]:
        """Descs that were taken for wrong members of a range, but for which the golden has no room."""
        if group.named or group.label or not group.inference:
            return [group]
        belongs = np.isin(group.rows.desc, group.rows.desc[group.inference.tiling.placed])
        if belongs.all() or not belongs.any():
            return [group]
        own = group.part(np.flatnonzero(belongs)).assign(group.key)
        return [own, *groups_in(group.all_rows, group.members[~belongs])]

    def _siblings_for(self, group: Group) -> list[Sibling]:
        """Those with as many tiles first."""
        ranked = sorted(self._siblings[:-33:-1], key=lambda sibling: len(sibling.tiles) != len(group.members))
        return ranked[:_MOST_SIBLINGS]

    def _place_all(self) -> None:
        """Those that match best first, as they lend their places to the others."""
        waiting = [g for g in self.groups if g.has_golden and not g.inference and g.total and self._needs_tiling(g)]
        for group in waiting:
            group.survey = group.survey or self._survey(group)
        for group in sorted(waiting, key=lambda group: -group.survey.quality if group.survey else 0):
            if group.survey is None or group.survey.quality < 0.5:
                group.survey = self._survey(group, Effort.ORDERS) or group.survey
            if group.survey:
                self._infer(group)
            self._on_step()

    def _survey(self, group: Group, effort: Effort = Effort.THOROUGH) -> Survey | None:
        target = self._goldens.target(group.key, group.data_type)
        return (
            survey(group.tiles, target, self._coarsest_rtol, self._siblings_for(group), effort) if target.size else None
        )

    def _infer(self, group: Group) -> None:
        assert group.survey
        group.inference = inference = infer(group.survey, self._siblings_for(group), self._holes_are_findings(group))
        target = group.survey.matcher.target
        if np.mean(inference.found) >= 0.5 and is_whole_or_sample(group.tiles, target, inference.tiling):
            self._siblings.append(Sibling(group.name, group.tiles, target, inference.tiling))

    def _assume(self, group: Group) -> None:
        target = self._goldens.target(group.key, group.data_type)
        group.inference = (
            assume(group.tiles, target, self._siblings_for(group)) if group.total and target.size else None
        )

    def _prefer_a_golden_that_fits(self, group: Group, keys: Sequence[Key]) -> None:
        """Rows of one tensor can turn up in another, as a gather's do in its table. Theirs is the one they fill."""
        if group.named or not (group.survey and group.inference):
            return
        matcher, tiling = group.survey.matcher, group.inference.tiling
        valid_share = tiling.valid[tiling.placed].prod(axis=1).sum() / group.total
        is_poor = group.inference.share_matching(matcher) * min(8 * valid_share, 1) < 0.5
        if not is_poor and is_whole_or_sample(group.tiles, matcher.target, tiling):
            return
        claimed = {other.key for other in self.groups if other.has_golden}
        targets = self._goldens.readable([key for key in keys if key not in claimed], group.data_type)
        fitting = {key: target for key, target in targets.items() if fit_of(group, target) == Fit.FULL}
        for key, target in fitting.items():
            if found := survey(group.tiles, target, self._coarsest_rtol, self._siblings_for(group)):
                group.release()
                group.assign(key, found)
                return
        fits_better = fitting and (fit_of(group, matcher.target) != Fit.FULL or not group.inference.found.any())
        is_sparse = 2 * group.total <= matcher.target.size  # more is missing than an idle core would explain
        if fits_better and (is_poor or (is_sparse and any(target.size == group.total for target in fitting.values()))):
            group.release()

    def _prefer_a_closer_golden(self, group: Group, keys: Sequence[Key], of_others: Sequence[Key]) -> None:
        """Two goldens can differ in too few values for a sample to tell, as before and after a clamp."""
        if not (group.survey and group.inference):
            return
        own, tiling = group.survey.matcher, group.inference.tiling
        rivals = {group.key: own}
        for key, target in self._goldens.readable(keys, group.data_type).items():
            if key != group.key and target.size == own.target.size:
                matcher = own.for_target(target)
                if try_order(matcher, Order("sibling", tiling.copy())).share > 0.5:
                    rivals[key] = matcher
        if len(rivals) > 1:
            costs = {
                key: (*count_mismatches(matcher, tiling), key in of_others, key != group.key)
                for key, matcher in rivals.items()
            }
            group.key = min(costs, key=costs.__getitem__)
            group.survey.matcher = rivals[group.key]
