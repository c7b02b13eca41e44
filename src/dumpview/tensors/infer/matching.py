"""Search for each checkpoint of a launch in a shortlist of goldens, whose cost hardly grows with their number."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np

from dumpview.model.columns import Ints, starts_of
from dumpview.model.dtypes import Array, DataType
from dumpview.tensors.infer import schedules
from dumpview.tensors.infer.evidence import correlation, distances, likeness_bits, radii
from dumpview.tensors.infer.groups import Group
from dumpview.tensors.infer.index import Index
from dumpview.tensors.infer.locate import FEW_ANCHORS, FOUND_BITS, MIN_RUN, SEED_BUDGET, seeds_of
from dumpview.tensors.infer.score import HALF, MOSTLY_RIGHT, Match
from dumpview.tensors.infer.search import Search
from dumpview.tensors.infer.sides import Target, Tiles
from dumpview.tensors.scale import is_ordinary, typical_size

_SIBLINGS = 2  # tilings that are offered to a checkpoint, as a kernel seldom has more than two at one step
_SHORTLISTED = 3  # goldens, by each kind of sign
_FAR_BEHIND = 1 / 16  # of the signs for the best golden
_TILES, _VALUES = 16, 4  # that are tried at the places which a schedule gives
_LIKE_A_STEP = 0.9  # as a correlation of a few values; a step counts only if it is closer still
_MATCH_BITS = 6  # about what a matching value is worth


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
        for target in _by_schedule(group.tiles, index, group.siblings):
            yield target
            match = matches[target]
            # A match that needs the tolerance of another type may have a closer rival.
            if self._is_answer(match) and match.agreement.fine_share >= match.right_share > 0:
                return
        if not any(map(self._is_answer, matches.values())):
            yield from _by_values(group.tiles, index)
        if by_likeness and not any(match.bits > 0 and match.target.key not in self.taken for match in matches.values()):
            unused = [target for target in index.targets if target.key not in self.taken]
            yield from _by_likeness(group.tiles, self.goldens.index(*unused)) if unused else ()

    def _is_answer(self, match: Match) -> bool:
        is_clear = match.is_plain or (match.is_settled and not match.is_padded_much)
        return is_clear and match.target.key not in self.taken


def _best(index: Index, bits: Array, least: float) -> list[Target]:
    least = max(least, bits.max(initial=0) * _FAR_BEHIND)
    return [index.targets[at] for at in np.argsort(-bits, kind="stable")[:_SHORTLISTED].tolist() if bits[at] >= least]


def _for_the_choice(index: Index) -> float:
    """Among many goldens, some agree by chance."""
    return max(float(np.log2(len(index.targets) / _SHORTLISTED)) - 1, 0)


def _by_schedule(tiles: Tiles, index: Index, siblings: Sequence[Match]) -> list[Target]:
    """Return the goldens that agree with the first values of some tiles, at the places of the usual schedules."""
    few = tiles.some(_TILES)
    values = tiles.values(few[:, None], np.arange(_VALUES) * (tiles.c0 if tiles.repeats_scalars else 1))
    radius = radii(tiles, values, typical_size(values.ravel()))[1]
    bits, least_likeness = np.zeros(len(index.targets)), _LIKE_A_STEP * index.targets[0].is_optional
    for starts in _starts_in_each(tiles, few, index.sizes[:, None], siblings):
        golden = index.values.take(index.firsts[:, None, None] + starts[..., None] + np.arange(_VALUES), mode="clip")
        matches = (distances(values, golden) <= radius) * np.where(is_ordinary(values), _MATCH_BITS, 1)
        for width in (1, _VALUES):  # a tile may hold only one scalar
            bits = np.maximum(bits, (matches[..., :width] - 0.5).sum(axis=(1, 2)))
            size, count = correlation(values[:, :width].ravel(), golden[..., :width].reshape(len(golden), -1))
            bits = np.maximum(bits, likeness_bits(size * (size >= least_likeness), count))
    return _best(index, bits, min(FOUND_BITS, len(few) * _MATCH_BITS / 2) + _for_the_choice(index))


def _starts_in_each(tiles: Tiles, few: Ints, sizes: Ints, siblings: Sequence[Match]) -> Iterator[Ints]:
    """Yield tables with a row for each golden and a column for each of the few tiles."""
    if tiles.has_addresses:
        yield next(schedules.by_address(tiles, np.full(len(tiles), -1))).starts[few] + 0 * sizes
    for sibling in siblings:
        starts = sibling.tiling.starts[schedules.partners(tiles, sibling.tiles)[few]]
        yield starts * sizes // sibling.target.size
    for number in tiles.sequences.values():
        yield number[few] * -(-sizes // len(tiles))
    yield tiles.core[few] * (sizes // len(tiles.cores)) + tiles.index_in_core[few] * schedules.first_steps(tiles)[-1]
    if np.ptp(tiles.counts):
        yield starts_of(tiles.counts)[few] + 0 * sizes


def _by_values(tiles: Tiles, index: Index) -> list[Target]:
    """Return the goldens in which runs of the values of some tiles are found."""
    hits, _ = index.hits(tiles, seeds_of(tiles), anchors=FEW_ANCHORS, budget=SEED_BUDGET, most=1)
    return _best(
        index,
        np.bincount(hits.target, hits.run * (hits.run >= MIN_RUN), len(index.targets)),
        MIN_RUN + 1 + _for_the_choice(index),
    )


def _by_likeness(tiles: Tiles, index: Index) -> list[Target]:
    """Return the goldens that the starts of some tiles resemble somewhere."""
    hits = index.resembling_starts(tiles, seeds_of(tiles), 0)
    return _best(index, np.bincount(hits.target, hits.run, len(index.targets)), FOUND_BITS)
