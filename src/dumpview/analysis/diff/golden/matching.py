"""Find each checkpoint's golden by its values."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from dumpview.analysis.diff.golden.checkpoints import Goldens, Group, Key, chains, joined
from dumpview.model.columns import ints
from dumpview.tensors.finding.coverage import SAMPLE_SHARE
from dumpview.tensors.finding.orders import Sibling
from dumpview.tensors.finding.search import search
from dumpview.tensors.finding.sides import Target
from dumpview.tensors.finding.survey import GOOD, Effort, Survey, survey, tiles_that_match
from dumpview.tensors.finding.suspects import with_padding

_LONG_CHAIN = 4  # descs, from which they are searched for together
_MOST_SURVEYED = 64  # checkpoints of one launch that are looked for one by one


class Matching:
    """One launch. `claimed` has the keys that some checkpoint has, and grows."""

    def __init__(
        self, goldens: Goldens, keys: Sequence[Key], coarsest_rtol: float, on_step: Callable[[], None]
    ) -> None:
        self.claimed: set[Key] = set()
        self.earlier: dict[str, list[Key]] = {}  # the keys that checkpoints of these names had in an earlier launch
        self._before: dict[Group, Group] = {}  # in a chain of descs
        self._goldens, self._keys, self._coarsest_rtol, self._on_step = goldens, keys, coarsest_rtol, on_step

    def match(self, groups: list[Group]) -> list[Group]:
        """The same tiles, regrouped where several descs turn out to be one checkpoint, or one desc to be several."""
        if not self._keys:
            return groups
        runs = list(chains(groups))
        for chain in runs:
            self._before.update({later: earlier for earlier, later in pairwise(chain)})
            if len(chain) >= _LONG_CHAIN:
                self._match_together(chain)
        left = [group for group in groups if not group.has_golden][:_MOST_SURVEYED]
        # The checkpoints that are right claim their goldens first.
        for effort in Effort:
            for group in left:
                # A desc that goes on from the one before it does not start its golden, as the simple orders do.
                waits = effort == Effort.ORDERS and self._goes_on_with(group) is not None
                if not group.has_golden and not waits and (found := self._best(group, effort)):
                    self._assign(group, *found)
                self._on_step()
        checkpoints = self._merged([group for chain in runs for group in self._families(chain)])
        return sorted((part for group in checkpoints for part in self._split(group)), key=lambda one: one.first_dumped)

    def match_by_siblings(self, group: Group, siblings: Sequence[Sibling]) -> None:
        """Tiles of a value or two say too little on their own, but enough at the places of a sibling's."""
        if found := self._best(group, Effort.ORDERS, siblings):
            self._assign(group, *found)

    def _assign(self, group: Group, key: Key, found: Survey | None) -> None:
        group.assign(key, found)
        self.claimed.add(key)

    def _goes_on_with(self, group: Group) -> Group | None:
        """The desc before this one, if that has left much of its golden uncovered."""
        before = self._before.get(group)
        if not (before and before.has_golden):
            return None
        size = self._goldens.target(before.key, before.data_type).size
        return before if before.total < size < SAMPLE_SHARE * before.total else None

    def _candidates(self, group: Group, without: Sequence[Key] = ()) -> list[tuple[Key, Target]]:
        """The likeliest first."""
        targets = self._goldens.readable([key for key in self._keys if key not in without], group.data_type)

        before = self._goes_on_with(group)

        def unlikeliness(pair: tuple[Key, Target]) -> tuple[bool, bool, bool, float]:
            key, target = pair
            misfit = round(abs(math.log(max(group.total, 1) / target.size)), 1)
            return (
                key not in self.earlier.get(group.name, ()),
                not before or before.key != key,
                key in self.claimed,
                misfit,
            )

        return sorted(targets.items(), key=unlikeliness)

    def _best(
        self, group: Group, effort: Effort, siblings: Sequence[Sibling] = (), without: Sequence[Key] = ()
    ) -> tuple[Key, Survey] | None:
        partial: list[tuple[Key, Survey]] = []
        for key, target in self._candidates(group, without) if group.total else ():
            found = survey(group.tiles, target, self._coarsest_rtol, siblings, effort)
            if (
                found
                and found.quality > GOOD
                and (effort == Effort.THOROUGH or key not in self.claimed or found.share > 0.98)
            ):
                return key, found
            if found:
                partial.append((key, found))
        if effort != Effort.THOROUGH:
            return None
        return max(
            partial,
            key=lambda pair: (pair[0] not in self.claimed and not pair[1].scattered, pair[1].quality),
            default=None,
        )

    def _keys_of_tiles(self, group: Group, first: tuple[Key, Survey] | None) -> list[tuple[Key, np.ndarray]]:
        """For tiles of several goldens: each key with the starts of the tiles that are right in it, or -1."""
        found: list[tuple[Key, np.ndarray]] = []
        left = np.arange(len(group.members))
        best = first or self._best(group, Effort.THOROUGH)
        while best:
            tiling = with_padding(search(best[1]), best[1].matcher.target.size)
            right = tiles_that_match(best[1].matcher, tiling)
            starts = np.full(len(group.members), -1)
            starts[left[right]] = tiling.starts[right]
            found.append((best[0], starts))
            left = np.delete(left, right)
            tried = [key for key, _ in found]
            best = self._best(group.part(left), Effort.THOROUGH, without=tried) if len(left) else None
        return found

    def _match_together(self, chain: list[Group]) -> None:
        whole = joined(chain)
        for key, starts in self._keys_of_tiles(whole, None):
            for group in chain:
                own = starts[whole.members.searchsorted(group.members)]
                if not group.has_golden and 2 * np.count_nonzero(own >= 0) >= len(own):
                    self._assign(group, key, None)
                    group.some_starts = own[own >= 0][:64].tolist()

    def _families(self, chain: list[Group]) -> Iterator[Group]:
        """Join the descs of a chain that are at different places of one golden, and the wrong ones among them."""
        by_key: dict[Key, list[Group]] = defaultdict(list)
        for group in chain:
            if group.has_golden:
                by_key[group.key].append(group)
        taken: set[Group] = set()
        for key, family in by_key.items():
            starts = [start for group in family for start in group.starts] if len(family) > 1 else []
            if len(set(starts)) < 0.6 * len(starts) or not all(map(_is_solid, family)):
                continue
            family = family + self._wrong_members(family, [one for one in chain if one not in taken])
            if len(family) > 1:
                taken.update(family)
                yield self._one(family, key)
        yield from (group for group in chain if group not in taken)

    def _wrong_members(self, family: list[Group], chain: list[Group]) -> list[Group]:
        size = self._goldens.target(family[0].key, family[0].data_type).size
        total, descs = sum(group.total for group in family), [group.desc for group in family]
        step = int(np.gcd.reduce(np.diff(descs))) if len(descs) > 1 else 1
        is_sample = total * SAMPLE_SHARE <= size and len(family) > 1
        wrong = []
        # Outwards from the family, for as long as the descs go on and the golden has room.
        others = [group for group in chain if not group.has_golden]
        low, high = descs[0], descs[-1]
        for group in sorted(others, key=lambda group: max(low - group.desc, group.desc - high)):
            inside = descs[0] < group.desc < descs[-1]
            if low - step <= group.desc <= high + step and (inside or total < size or len(family) > 2):
                wrong.append(group)
                total, low, high = total + group.total, min(low, group.desc), max(high, group.desc)
        return wrong if is_sample or total >= size or len(family) > 1 else []

    def _one(self, groups: list[Group], key: Key) -> Group:
        if len(groups) == 1:
            return groups[0]
        whole = joined(groups).assign(key)
        whole.some_starts = [start for group in groups[:64] for start in group.starts]
        return whole

    def _merged(self, groups: list[Group]) -> list[Group]:
        """Descs that hold different parts of one golden are one checkpoint, such as a main loop and its tail."""
        merged = [group for group in groups if not group.has_golden]
        alike: dict[tuple[Key, tuple[str, str | None]], list[Group]] = defaultdict(list)
        for group in groups:
            if group.has_golden:
                alike[group.key, group.kind].append(group)
        for (key, _), candidates in alike.items():
            size = self._goldens.target(key, candidates[0].data_type).size
            merged += [self._one(some, key) for some in _disjoint_sets(candidates, size)]
        return merged

    def _split(self, group: Group) -> list[Group]:
        """One desc can be used for several tensors. Then it has more values than the golden that some are in."""
        found = group.survey
        if not found or found.scattered or len(self._keys) < 2 or len(group.members) < 2:
            return [group]
        size = found.matcher.target.size
        is_sample_in_part = group.total * SAMPLE_SHARE < size and found.share < 0.8
        if (group.total < 1.5 * size and not is_sample_in_part) or self.claimed.issuperset(self._keys):
            return [group]
        keyed = [pair for pair in self._keys_of_tiles(group, (group.key, found)) if np.mean(pair[1] >= 0) >= 0.1]
        if len(keyed) < 2 or any(key in self.claimed for key, _ in keyed if key != group.key):
            return [group]
        part = _part_of_each_tile(group, [starts >= 0 for _, starts in keyed])
        self.claimed.update(key for key, _ in keyed)
        return [group.part(np.flatnonzero(part == number)).assign(key) for number, (key, _) in enumerate(keyed)]


def _is_solid(group: Group) -> bool:
    return group.survey is None or not group.survey.scattered


def _disjoint_sets(groups: list[Group], size: int) -> list[list[Group]]:
    if len(groups) == 1:
        return [groups]
    sets: list[tuple[list[Group], set[int]]] = []
    alone = [group for group in groups if group.label or group.total == size or not _is_solid(group)]
    for group in (group for group in groups if group not in alone):
        for others, starts in sets[-8:]:
            if starts.isdisjoint(group.starts):
                others.append(group)
                starts.update(group.starts)
                break
        else:
            sets.append(([group], set(group.starts)))
    return [*([group] for group in alone), *(others for others, _ in sets)]


def _part_of_each_tile(group: Group, found_in: list[np.ndarray]) -> np.ndarray:
    """A tile that is in no golden goes with those that are dumped at the same point of the loop."""
    part = np.select(found_in, range(len(found_in)), -1)
    phase = group.tiles.turn % len(found_in)
    for one in np.unique(phase[part < 0]).tolist():
        usual = Counter(part[(phase == one) & (part >= 0)].tolist()).most_common(1)
        part[(phase == one) & (part < 0)] = usual[0][0] if usual else 0
    return ints(part)
