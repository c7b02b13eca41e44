"""Search for each checkpoint of a launch in the likely goldens."""

from collections.abc import Callable, Iterator
from functools import cache

from dumpview.model.dtypes import DataType
from dumpview.tensors.infer import shortlist
from dumpview.tensors.infer.groups import Group
from dumpview.tensors.infer.index import Index
from dumpview.tensors.infer.score import HALF, MOSTLY_RIGHT, Match
from dumpview.tensors.infer.search import Search
from dumpview.tensors.infer.sides import Target

_SIBLINGS = 2  # tilings that are offered to a checkpoint, as a kernel seldom has more than two at one step


class Goldens:
    """The goldens whose key names no checkpoint. `readable` gives them as a dump of some type sees them."""

    def __init__(self, readable: Callable[[DataType], tuple[Target, ...]]) -> None:
        self.readable = cache(readable)
        self._indexes = cache(Index)

    def index(self, *targets: Target) -> Index:
        return self._indexes(targets)

    def indexes(self, dumped: DataType) -> list[Index]:
        """The optional goldens have their own, so that hundreds of them cannot crowd out a result."""
        results, steps = ([one for one in self.readable(dumped) if one.is_optional is kind] for kind in (False, True))
        steps.sort(key=lambda step: step.data_type != dumped)  # of a step and its cast, the first one is found
        return [self.index(*targets) for targets in (results, steps) if targets]


class Matching:
    """One launch. What is found for one checkpoint shortens the search for the next."""

    def __init__(self, goldens: Goldens, on_step: Callable[[], None]) -> None:
        self.goldens, self._on_step = goldens, on_step
        self._known: dict[tuple[int, bytes, bytes], Match] = {}  # tilings that are right, each once
        self.taken: set[str | None] = set()  # the keys of the goldens that some checkpoint equals

    def search(self, group: Group, *, is_end: bool) -> None:
        """Fill in `group.matches`. The checkpoint that ends a flow is also looked for by its likeness."""
        group.siblings = self._siblings(group)
        if group.target:
            group.matches = [self.search_in(group, group.target)]
            return
        group.matches = []
        for index in self.goldens.indexes(group.tiles.data_type):
            matches: dict[Target, Match] = {}
            by_likeness = is_end and not index.targets[0].is_optional
            for target in self._shortlisted(group, index, matches, by_likeness=by_likeness):
                if target not in matches:
                    matches[target] = self.search_in(group, target, by_likeness=by_likeness)
            group.matches = sorted([*group.matches, *matches.values()], key=lambda match: -match.score)
            if is_end and any(match.is_settled and match.fills for match in matches.values()):
                break

    def search_again(self, group: Group, *, is_end: bool) -> None:
        """A later checkpoint may have shown the tiling."""
        is_done = group.given or (group.best and (group.best.is_settled or group.best.is_plain))
        if not is_done and self._siblings(group) != group.siblings:
            self.search(group, is_end=is_end)
            self.remember(group)

    def search_in(self, group: Group, target: Target, *, by_likeness: bool = True) -> Match:
        search = Search(group.tiles, self.goldens.index(target), self._siblings(group))
        return search.laid_by(group.given) if group.given else search.best(by_likeness=by_likeness)

    def remember(self, group: Group) -> None:
        self._on_step()
        if not (best := group.best):
            return
        if best.right_share >= MOSTLY_RIGHT:
            self.taken.add(best.target.key)
        is_regular = best.is_whole and best.schedule != "free"
        if best.right_share >= (HALF if is_regular else MOSTLY_RIGHT) and best.tiling.placed.all():
            self._known.setdefault((best.target.size, best.tiling.starts.tobytes(), best.tiling.valid.tobytes()), best)

    def _siblings(self, group: Group) -> list[Match]:
        """Return the latest right tilings, first those with as many tiles on the same cores."""
        tiles = group.tiles
        others = [one for one in self._known.values() if one.tiles is not tiles and tiles.cores[0] in one.tiles.cores]
        others.sort(key=lambda one: (len(one.tiles) != len(tiles), -one.target.size, -one.tiles.rows.order[0]))
        return others[:_SIBLINGS]

    def _shortlisted(
        self, group: Group, index: Index, matches: dict[Target, Match], *, by_likeness: bool
    ) -> Iterator[Target]:
        """Each kind of sign costs more than the one before, and is used only if `matches` still leaves a question."""
        for target in shortlist.by_schedule(group.tiles, index, group.siblings):
            yield target
            match = matches[target]
            # A match that needs the tolerance of another type may have a closer rival.
            if self._is_answer(match) and match.agreement.fine_share >= match.right_share > 0:
                return
        if not any(map(self._is_answer, matches.values())):
            yield from shortlist.by_values(group.tiles, index)
        if by_likeness and not any(match.bits > 0 and match.target.key not in self.taken for match in matches.values()):
            unused = [target for target in index.targets if target.key not in self.taken]
            yield from shortlist.by_likeness(group.tiles, self.goldens.index(*unused)) if unused else ()

    def _is_answer(self, match: Match) -> bool:
        is_clear = match.is_plain or (match.is_settled and not match.is_padded_much)
        return is_clear and match.target.key not in self.taken
