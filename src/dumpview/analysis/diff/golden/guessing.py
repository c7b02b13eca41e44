"""Checkpoints whose values are in no golden, or in one that another has too. What is done with them is a guess."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from dumpview.analysis.diff.golden.checkpoints import Goldens, Group, Key, chains, golden_name, joined
from dumpview.model.names import short_list
from dumpview.tensors.finding.coverage import SAMPLE_SHARE
from dumpview.tensors.finding.infer import Inference, assume, by_rank
from dumpview.tensors.finding.orders import Sibling
from dumpview.tensors.finding.sides import CUBE_BUFFERS, Target
from dumpview.tensors.finding.survey import GOOD, tiles_that_match
from dumpview.tensors.fractal import TILE

HOW_TO_NAME = "Name its golden by a key such as desc{desc}, or in a labels file"
_MOST_GUESSED = 32


class Fit(IntEnum):
    NONE = 0
    LOOSE = 1  # as a sample
    FULL = 2  # as all of it, with padding or loaded by every core


def fit_of(group: Group, target: Target) -> Fit:
    tiles, total, size = group.tiles, group.total, target.size
    if not _could_hold(group, target):
        return Fit.NONE
    width = target.strides[0] if target.strides else size
    padding = (width + -width % tiles.c0) / width
    if tiles.position in CUBE_BUFFERS and target.shape and len(target.shape) > 1:
        padding *= (target.shape[-2] + -target.shape[-2] % TILE) / target.shape[-2]
    ragged = min(max(0.5 * size, len(tiles.per_core) * int(tiles.counts.max())), size)
    if size <= total <= (size + ragged) * padding or (tiles.counts.max() <= tiles.c0 and len(tiles) <= size <= total):
        return Fit.FULL
    of_one_core = int(tiles.counts[tiles.core == 0].sum())
    if any(size <= count <= size * padding for count in (of_one_core, int(tiles.counts[0]))) and _cores_agree(group):
        return Fit.FULL
    return Fit.LOOSE if len(tiles) > 1 and total * SAMPLE_SHARE <= size else Fit.NONE


def _could_hold(group: Group, target: Target) -> bool:
    """Whole numbers are not a golden of fractions gone wrong, nor the other way round."""
    if (group.data_type.kind == "float") == (target.data_type.kind == "float"):
        return True
    values = target.sample if target.data_type.kind == "float" else group.tiles.values(group.tiles.some(64), 0)
    return bool((values == np.floor(values)).all())


def _is_like(group: Group, sibling: Sibling) -> bool:
    """Whether it has the tiles of a sibling that covers its golden, but for the padding of another type."""
    ours, theirs = group.total, int(sibling.tiles.counts.sum())
    return (
        len(sibling.tiles) == len(group.tiles)
        and sibling.target.size <= min(ours, theirs)
        and ours <= 4 * theirs
        and _has_the_rows_of(group, sibling)
    )


def _has_the_rows_of(group: Group, sibling: Sibling) -> bool:
    rows = sibling.tiling.layout_field("rows") * sibling.tiling.layout_field("planes")
    width = sibling.tiling.valid[:, 2]
    columns, rest = np.divmod(group.tiles.counts, rows)
    return bool(not rest.any() and (columns >= width).all() and columns.max() < width.max() + group.tiles.c0)


def _what_it_holds(group: Group) -> str | None:
    """If that is evidently no result."""
    values = group.tiles.values(group.tiles.some(256)[:, None], np.arange(min(group.tiles.counts.min(), 4)))
    if values.size > 1 and not np.isfinite(values).any():
        return "its tiles start with nothing but NaN or infinity"
    return "it is all zero" if values.size > 1 and not group.rows.raw(group.data_type).view("u1").any() else None


def mark_empty_copies(groups: list[Group], goldens: Goldens) -> None:
    """Zeros or NaN in another buffer, after a checkpoint of the same size that is right, may be a copy that failed."""
    placed = [group for group in groups if group.inference][-_MOST_GUESSED:]
    for group in [group for group in groups if not (group.has_golden or group.unplaced) and group.total][
        -_MOST_GUESSED:
    ]:
        earlier = [one for one in placed if one.first_dumped < group.first_dumped and one.kind != group.kind]
        originals = [one for one in earlier if fit_of(group, goldens.target(one.key, one.data_type)) == Fit.FULL]
        if originals and (holds := _what_it_holds(group)):
            group.unplaced = (
                f"{holds}, and it has the size of {golden_name(originals[-1].key)}. It is a copy of "
                f"{originals[-1].name} that failed, or it has no golden; then leave it out with --desc"
            )


def _cores_agree(group: Group) -> bool:
    tiles = group.tiles
    firsts = tiles.values(np.flatnonzero(tiles.turn == 0), 0)
    return len(firsts) == 1 or len(np.unique(firsts)) <= len(firsts) / 2


class Guessing:
    """One launch. `unclaimed` has the keys that no checkpoint of any launch was found in."""

    def __init__(
        self, goldens: Goldens, keys: Sequence[Key], unclaimed: list[Key], siblings: Sequence[Sibling]
    ) -> None:
        self._goldens, self._keys, self._unclaimed, self._siblings = goldens, keys, unclaimed, siblings

    def guess(self, groups: list[Group]) -> list[Group]:
        """For the checkpoints with no golden: each gets one, or is marked as unplaced, or stays as not compared."""
        groups = [group for chain in chains(groups) for group in self._as_checkpoints(chain)]
        left = [group for group in groups if group.total][:_MOST_GUESSED]
        for number, group in enumerate(left):
            self._as_a_plain_golden(group)
            if not group.has_golden:
                self._by_resemblance(group, others=len(left) - 1, later=left[number + 1 :])
        while self._by_size([group for group in left if not group.has_golden]):
            pass
        for group in groups:
            if not group.has_golden and group.total and (keys := self._fitting(group, Fit.LOOSE)):
                names = short_list(list(map(golden_name, keys)), most=6, separator=" or ")
                group.unplaced = (
                    f"{_what_it_holds(group) or 'its values are in no golden'}. It is wrong all over, or it has no "
                    f"golden; by its size it could be {names}. {HOW_TO_NAME.format(desc=group.desc)}, or leave it out "
                    "with --desc"
                )
        return groups

    def _as_checkpoints(self, chain: list[Group]) -> list[Group]:
        if len(chain) == 1 or any(group.total and self._fitting(group, Fit.FULL) for group in chain[:8]):
            return chain
        whole = joined(chain)
        return [whole] if whole.total and self._fitting(whole, Fit.LOOSE) else chain

    def _fitting(self, group: Group, least: Fit, keys: Sequence[Key] | None = None) -> list[Key]:
        targets = self._goldens.readable(self._unclaimed if keys is None else keys, group.data_type)
        like_a_sibling = {one.target.size for one in self._siblings if _is_like(group, one)}
        return [key for key, one in targets.items() if fit_of(group, one) >= least or one.size in like_a_sibling]

    def _take(self, group: Group, key: Key, inference: Inference, guess: str) -> None:
        group.assign(key)
        group.inference = inference
        group.guesses.append(guess)
        if key in self._unclaimed:
            self._unclaimed.remove(key)

    def _as_a_plain_golden(self, group: Group) -> None:
        """It may equal a golden that is too plain to search."""
        claimed = [key for key in self._keys if key not in self._unclaimed]
        for key in self._fitting(group, Fit.LOOSE, [*self._unclaimed, *claimed]):
            target = self._goldens.target(key, group.data_type)
            if target.is_plain and (assumed := assume(group.tiles, target, self._siblings)) and assumed.share > 0.6:
                self._take(
                    group, key, assumed, f"it is taken for {golden_name(key)}, whose values are too plain to be sure"
                )
                return

    def _by_resemblance(self, group: Group, others: int, later: list[Group]) -> None:
        """It may rise and fall with a golden. So does the input of many a step, so a later checkpoint goes first."""
        keys = self._fitting(group, Fit.LOOSE)
        if (not others and len(keys) < 2) or sum(bool(self._fitting(one, Fit.FULL, keys)) for one in later) >= len(
            keys
        ):
            return
        for key in keys:
            if ranked := by_rank(group.tiles, self._goldens.target(key, group.data_type), self._siblings):
                self._take(group, key, ranked, f"it is taken for {golden_name(key)}, as it rises and falls with it")
                return

    def _by_size(self, groups: list[Group]) -> bool:
        """A checkpoint is the one unclaimed golden that fits it, if that fits no other checkpoint."""
        fitting = {group: self._fitting(group, Fit.FULL) or self._as_sample(group) for group in groups}
        wanted = Counter(key for keys in fitting.values() for key in keys)
        for group, keys in fitting.items():
            if len(keys) == 1 and wanted[keys[0]] == 1:
                assumed = assume(group.tiles, self._goldens.target(keys[0], group.data_type), self._siblings)
                if assumed:
                    name = golden_name(keys[0])
                    text = f"its values are in no golden; it is taken for {name}, the only one left that fits its size"
                    self._take(group, keys[0], assumed, text)
                    return True
        return False

    def _as_sample(self, group: Group) -> list[Key]:
        """Almost any small checkpoint could be a sample, so that is guessed only where another one like it is."""
        for sibling in self._siblings:
            alike = (
                len(sibling.tiles) == len(group.tiles)
                and sibling.tiles.counts.sum() * SAMPLE_SHARE <= sibling.target.size
            )
            if alike:
                return self._fitting(group, Fit.LOOSE)
        return []


def release_other_steps(groups: list[Group]) -> None:
    """Of several checkpoints in one golden, one that matches only in part may be the step before or after it."""
    by_key: dict[Key, list[Group]] = defaultdict(list)
    for group in groups:
        if group.survey and group.inference:
            by_key[group.key].append(group)
    for alike in by_key.values():
        shares = {group: _share_of_right_tiles(group) for group in alike} if len(alike) > 1 else {}
        best = max(shares, key=shares.__getitem__, default=None)
        for group, share in shares.items():
            if best and share < 0.5 < shares[best] and not group.named:
                _doubt_the_match(group, best)


def _share_of_right_tiles(group: Group) -> float:
    assert group.survey and group.inference
    return len(tiles_that_match(group.survey.matcher, group.inference.tiling)) / len(group.members)


def _doubt_the_match(group: Group, best: Group) -> None:
    assert group.survey and group.inference
    name = golden_name(group.key)
    if group.inference.by_address and group.survey.quality > GOOD:
        return  # its values are the golden's, and its addresses are wrong
    if group.survey.scattered or group.first_dumped < best.first_dumped:
        group.release()
    elif group.inference.share_matching(group.survey.matcher) >= 0.7:
        group.guesses.append(f"it is taken for {name}, as {best.name} is, but it may be a later step")
    else:
        group.unplaced = (
            f"it equals {name} only in part, and {best.name} equals it. It is a wrong copy, or a later step that has "
            f"no golden. {HOW_TO_NAME.format(desc=group.desc)}, or leave it out with --desc"
        )


def mark_steps_that_did_nothing(
    groups: list[Group], goldens: Goldens, unclaimed: Sequence[Key], elsewhere: dict[str, list[Key]]
) -> None:
    """Two checkpoints that equal the same part of one golden, while another of that size is left: a forgotten ReLU?

    `elsewhere` has the keys that checkpoints of each name have in any launch.
    """
    earlier: dict[Key, list[Group]] = defaultdict(list)
    found = [group for group in groups if group.has_golden and not group.named]
    for group in sorted(found, key=lambda group: group.first_dumped):
        twin = next((one for one in earlier[group.key][-8:] if not _starts_of(group).isdisjoint(_starts_of(one))), None)
        earlier[group.key].append(group)
        if group.unplaced or not (twin or _is_all_zero(group)):
            continue
        own = goldens.target(group.key, group.data_type)
        rivals = [
            key
            for key, target in goldens.readable([*unclaimed, *elsewhere.get(group.name, ())], group.data_type).items()
            if target.size == own.size and _could_hold(group, target) and not own.equals(target)
        ]
        if rivals:
            as_well = f", as {twin.name} does" if twin else ", which is all zero"
            left = short_list(list(map(golden_name, rivals)), most=6, separator=" or ")
            group.unplaced = (
                f"it equals {golden_name(group.key)}{as_well}, and no checkpoint equals {left}, which has that size "
                f"too. It is a copy, or a step that did nothing. {HOW_TO_NAME.format(desc=group.desc)}"
            )


def _starts_of(group: Group) -> set[int]:
    return set(group.inference.tiling.starts[:4096].tolist() if group.inference else group.starts)


def _is_all_zero(group: Group) -> bool:
    """For one that was taken for a plain golden."""
    is_assumed = group.inference is not None and group.inference.assumed is not None and group.inference.share > 0.9
    return is_assumed and not group.tiles.values(group.tiles.some(64), 0).any()
