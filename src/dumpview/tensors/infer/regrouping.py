"""A desc is not always one checkpoint. Join and cut the groups of tiles where that scores better."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dumpview.model.columns import Ints, divisors, group_rows, most_common, rows_by_group
from dumpview.model.dtypes import Array
from dumpview.tensors.infer.evidence import COUNTED_VALUES, correlation
from dumpview.tensors.infer.groups import Group, ends_of_flow, joined
from dumpview.tensors.infer.matching import Matching
from dumpview.tensors.infer.score import FOUND_SHARE, HALF, MOSTLY_RIGHT, Match
from dumpview.tensors.infer.sides import Target, Tiles
from dumpview.tensors.scale import even_sample

_MOST_PARTS = 8  # tensors that share one desc, and lengths of a series that are tried
_RUNNING_SHARE = 0.25  # of the tiles; fewer that are in no golden are wrong ones, and no series
_RUNNING_LIKENESS, _SAMPLED = 0.3, 256  # the least correlation of unfinished values with their results; the tiles tried
_FOUND_ELSEWHERE = 0.1  # of the tiles of a series can be results of their own, which a fault explains


class _Cut(NamedTuple):
    score: float
    parts: list[Group]  # none if the cut may only be hiding wrong tiles


def checkpoints(groups: list[Group], matching: Matching) -> list[Group]:
    """Return the same tiles, each group with its `matches`, in the order in which they are first dumped."""
    ends, found = ends_of_flow(groups), []
    for chain in sorted(_desc_chains(groups), key=lambda chain: chain[0].first_dumped):
        found += _as_one_or_several(chain, matching, is_end=any(group in ends for group in chain))
    ends = ends_of_flow(found)
    for group in found:
        matching.search_again(group, is_end=group in ends)
    found = [part for group in found for part in _split(group, matching, is_end=group in ends)]
    return sorted(_merged(found, matching), key=lambda group: group.first_dumped)


def _desc_chains(groups: list[Group]) -> list[list[Group]]:
    """Return runs of descs that could be a base plus the loop: consecutive, alike, and each dumped once on a core."""
    chains: list[list[Group]] = []
    last: dict[tuple[object, int], list[Group]] = {}
    for group in sorted(groups, key=lambda group: group.rows.desc[0]):
        desc = int(group.rows.desc[0])
        can_chain = not (group.target or group.kind.label or group.rows.loop.any())
        chain = last.get((group.kind, desc - 1)) if can_chain else None
        if chain is None:
            chains.append(chain := [])
        chain.append(group)
        if can_chain:
            last[group.kind, desc] = chain
    return chains


def _as_one_or_several(chain: list[Group], matching: Matching, *, is_end: bool) -> list[Group]:
    """Descs such as 100, 101 and 102 are one checkpoint if they hold different parts of one golden."""
    if len(chain) > 1:
        matching.search(whole := joined(chain), is_end=is_end)
        # Other tensors between them show that each desc is a turn of the loop.
        take_turns = len(chain) > 2 and all(b.first_dumped - a.first_dumped > 1 for a, b in pairwise(chain))
        for match in (match for match in whole.matches if match.bits > 0 and (take_turns or not match.repeats)):
            is_one = match.is_whole or match.agreement.share.mean() > HALF
            if (match.right_share > HALF and match.tiling.placed.all()) or (take_turns and is_one):
                matching.remember(whole)
                return [whole]
    for group in chain:
        matching.search(group, is_end=is_end and group is chain[-1])
        matching.remember(group)
    return chain


def _split(group: Group, matching: Matching, *, is_end: bool) -> list[Group]:
    """One desc can hold several tensors, or the unfinished values of one."""
    best = group.best
    if group.given or not group.matches:
        return [group]
    if best:
        is_in_others = any(match.found_share for match in group.matches if match is not best)
        if best.right_share >= MOSTLY_RIGHT or (best.fills and not best.is_padded_much and not is_in_others):
            return [group]
    cuts = [cut for cut in _as_tensors(group, matching, is_end=is_end) if cut.score >= (best.score if best else 0)]
    if not any(len(_goldens_of(cut.parts, matching, MOSTLY_RIGHT)) > 1 for cut in cuts):
        cuts += _as_series(group, matching, is_end=is_end)
    if accepted := [cut for cut in cuts if cut.parts]:
        parts = max(accepted, key=lambda cut: cut.score).parts
        for part in parts:
            matching.remember(part)
        return parts
    if best and cuts:
        best.is_unsure = True
    return [group]


def _goldens_of(parts: list[Group], matching: Matching, least_right: float) -> set[Target]:
    """Return the golden that each part equals, or else is most like, unless another checkpoint has it."""
    ranked = (sorted(filter(_is_sure, part.matches), key=lambda one: one.right_share < MOSTLY_RIGHT) for part in parts)
    bests = (matches[0] for matches in ranked if matches and matches[0].target.key not in matching.taken)
    return {best.target for best in bests if best.right_share >= least_right}


def _is_sure(match: Match) -> bool:
    return match.is_certain() and not match.is_misordered and (match.is_whole or match.right_share >= HALF)


def _as_tensors(group: Group, matching: Matching, *, is_end: bool) -> Iterator[_Cut]:
    tried = set()
    for part_of, by_buffer in _partitions(group.tiles, group.matches[0]) if not group.target else ():
        if part_of.tobytes() in tried:
            continue
        tried.add(part_of.tobytes())
        parts = [group.part(some) for some in rows_by_group(part_of)]
        for part in parts:
            matching.search(part, is_end=is_end and part is parts[-1])
        sure = sorted((match for part in parts for match in part.matches if _is_sure(match)), key=lambda one: one.score)
        if sure:
            scores = {match.target: max(match.score, 0) for match in sure}  # a golden counts once, for its best part
            is_shown = len(_goldens_of(parts, matching, 0)) > 1 or (
                by_buffer and any(not one.coverage.uncovered for one in sure)
            )
            yield _Cut(sum(scores.values()), parts if is_shown else [])


def _partitions(tiles: Tiles, best: Match) -> Iterator[tuple[Ints, bool]]:
    """Yield ways to cut one desc into several tensors: a part for each tile, and whether they differ by buffer."""
    for column in (tiles.rows.addr, tiles.counts):
        firsts, part = group_rows(column)
        if 1 < len(firsts) <= _MOST_PARTS and tiles.position != "GM":
            yield part, True
    found = np.flatnonzero(best.located.share == 1)
    for period in dict.fromkeys((most_common(np.diff(found)), round(tiles.counts.sum() / best.target.size))):
        if 1 < period <= _MOST_PARTS and not (tiles.per_core % period).any():
            yield tiles.index_in_core % period, False


def _as_series(group: Group, matching: Matching, *, is_end: bool) -> list[_Cut]:
    cuts = []
    for is_final in _series(group.tiles, group.matches[0]):
        ends = np.flatnonzero(is_final)[np.cumsum(is_final) - is_final]
        if 1 - is_final.mean() < _RUNNING_SHARE or not _lead_up_to(group.tiles, ends):
            continue
        finals = group.part(is_final)
        finals.running = group.members[~is_final]
        matching.search(finals, is_end=is_end)
        if not (best := finals.best):
            continue
        # The other tiles are no unfinished values if they are found at places of their own.
        whole, elsewhere = next((match for match in group.matches if match.target is best.target), None), 0.0
        if whole:
            is_moved = whole.located.starts != best.tiling.starts[np.cumsum(is_final)[ends] - 1]
            elsewhere = ((whole.located.share >= FOUND_SHARE) & is_moved & ~is_final).mean()
        if elsewhere <= _FOUND_ELSEWHERE and best.is_whole and not best.repeats and best.right_share >= MOSTLY_RIGHT:
            return [_Cut(best.score, [finals])]
        if best.score >= (whole.score if whole else 0) and best.is_certain(as_result=is_end):
            cuts.append(_Cut(best.score, [finals]))
    return cuts


def _series(tiles: Tiles, best: Match) -> Iterator[Array]:
    """Yield ways to see the tiles as series, such as the partial sums of a K loop: which tiles end one."""
    # Where a series ends, the kernel dumps other things before it starts the next one.
    gaps = np.diff(tiles.rows.order, append=0)
    if (inner := ~tiles.ends_its_core).any() and np.ptp(gaps[inner]):
        yield ~inner | (gaps > gaps[inner].min())
    for period in divisors(int(np.gcd.reduce(tiles.per_core)))[1:][:_MOST_PARTS].tolist():
        yield tiles.index_in_core % period == period - 1
    yield (best.located.share == 1) | tiles.ends_its_core


def _lead_up_to(tiles: Tiles, ends: Ints) -> bool:
    """Return whether the tiles resemble the ends of their series, as partial sums and running maxima do."""
    running = even_sample(np.flatnonzero(ends != np.arange(len(ends))), _SAMPLED)[:, None]
    count = int(tiles.counts[running].min())
    index = np.arange(min(count, COUNTED_VALUES) if count > tiles.c0 else 1)  # a block may hold just one scalar
    ours, finals = tiles.values(running, index).ravel(), tiles.values(ends[running], index).ravel()
    return bool(correlation(ours, finals)[0] >= _RUNNING_LIKENESS or np.all((ours > 0) & (ours <= finals)))


def _merged(groups: list[Group], matching: Matching) -> list[Group]:
    """Descs that hold different parts of one golden are one checkpoint, such as a main loop and its tail."""
    families: dict[object, list[tuple[list[Group], set[int]]]] = defaultdict(list)
    for group in (group for group in groups if not group.target and not len(group.running)):
        if (best := group.best) and best.coverage.uncovered and best.agreement.bits.any():
            starts, sets = set(best.tiling.starts.tolist()), families[best.target, group.kind]
            if (found := next((one for one in sets if starts.isdisjoint(one[1])), None)) is None:
                sets.append(found := ([], set()))
            found[0].append(group)
            found[1].update(starts)
    replaced: dict[Group, Group] = {}
    for parts, _ in (one for sets in families.values() for one in sets if len(one[0]) > 1):
        whole, bests = joined(parts), [part.matches[0] for part in parts]
        whole.matches = [matching.search_in(whole, bests[0].target)]
        most_wrong = min(sum(one.wrong.sum() for one in bests), len(whole.members) / 2)
        if whole.matches[0].wrong.sum() <= most_wrong and whole.matches[0].repeats <= sum(one.repeats for one in bests):
            replaced |= dict.fromkeys(parts, whole)
    return list(dict.fromkeys(replaced.get(group, group) for group in groups))
