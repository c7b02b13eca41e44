"""Which tensor of one dump goes with which tensor of another."""

import numpy as np

from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, group_rows, ints, most_common, ranks_in_groups, rows_by_group
from dumpview.model.dtypes import Array
from dumpview.tensors.collect import values_at
from dumpview.tensors.placement import distances_from_base, tells_places

NO_PARTNER = -1
_FIRST_VALUES, _ALIKE = 16, 0.02  # two tiles are the same one if so many values agree to this share of the largest


def equal_keys(ours: list[Ints], theirs: list[Ints]) -> Ints:
    """Return for each of our rows the one of theirs with the same keys."""
    if all(map(np.array_equal, ours, theirs)):
        return np.arange(len(ours[0]))
    our_groups, their_groups = _groups(ours, theirs)
    # Edited JSON can hold a key twice; then the n-th goes with the n-th.
    by_key = np.argsort(their_groups, kind="stable")
    at = np.searchsorted(their_groups[by_key], our_groups) + ranks_in_groups(our_groups)
    found = at < np.searchsorted(their_groups[by_key], our_groups, "right")
    return np.where(found, np.append(by_key, NO_PARTNER)[np.minimum(at, len(by_key))], NO_PARTNER)


def _groups(ours: list[Ints], theirs: list[Ints]) -> tuple[Ints, Ints]:
    _, group = group_rows(*map(np.concatenate, zip(ours, theirs, strict=True)))
    return group[: len(ours[0])], group[len(ours[0]) :]


def aligned(actual: TensorRows, expected: TensorRows, ours: list[Ints], theirs: list[Ints], partner: Ints) -> Ints:
    """Return better partners than the loop numbers give, where tiles were left out or have GM addresses.

    The keys of each side are its core, its desc and its loop.
    """
    if not len(actual) or not len(expected):
        return partner
    if len(actual) != len(expected) or (partner == NO_PARTNER).any():
        for some, others in _in_both(*_groups(ours[:2], theirs[:2])):
            if len(some) != len(others):
                partner[some] = _around_a_gap(actual, expected, some, others)
    launches: dict[tuple[int | None, str | None], int] = {}
    in_gm = [_gm_checkpoints(side, launches) for side in (actual, expected)]
    for some, others in _in_both(*_groups(*in_gm)) if (in_gm[0][0] >= 0).any() else ():
        if tells_places(actual.take(some)) and tells_places(expected.take(others)):
            partner[some] = _by_address(actual.take(some), expected, others, partner[some])
    return partner


def _gm_checkpoints(rows: TensorRows, launches: dict[tuple[int | None, str | None], int]) -> list[Ints]:
    is_one_dump = len({shared.source for shared in rows.shared_fields}) == 1
    numbers = [
        launches.setdefault((one.launch, one.data_type), len(launches)) if one.position == "GM" and is_one_dump else -1
        for one in rows.shared_fields
    ]
    return [ints(rows.broadcast(numbers)), rows.desc]


def _in_both(our_groups: Ints, their_groups: Ints) -> list[tuple[Ints, Ints]]:
    theirs = {int(their_groups[some[0]]): some for some in rows_by_group(their_groups)}
    groups = ((some, theirs.get(int(our_groups[some[0]]))) for some in rows_by_group(our_groups))
    return [(some, others) for some, others in groups if others is not None]


def _around_a_gap(actual: TensorRows, expected: TensorRows, ours: Ints, theirs: Ints) -> Ints:
    """One core has dumped fewer loops than in the other run. The gap lies where the fewest tiles then differ."""
    common = min(len(ours), len(theirs))
    mine, others = (values_at(side, np.arange(_FIRST_VALUES), 0) for side in (actual.take(ours), expected.take(theirs)))
    with np.errstate(all="ignore"):
        from_start, from_end = (
            (np.abs(mine[part] - others[part]) > _ALIKE * np.abs(others[part]).max(axis=1, keepdims=True)).any(axis=1)
            for part in (slice(common), slice(-common, None))
        )
    costs = np.append(0, np.cumsum(from_start)) + np.append(np.cumsum(from_end[::-1])[::-1], 0)
    gap = common - int(costs[::-1].argmin())
    partner = np.full(len(ours), NO_PARTNER)
    partner[:gap], partner[len(ours) - common + gap :] = theirs[:gap], theirs[len(theirs) - common + gap :]
    return partner


def _lie_end_to_end(rows: TensorRows, places: Ints) -> bool:
    lengths = rows.dump_size * dtypes.named(rows.shared_of(0).data_type).itemsize
    return bool(np.isin(places + lengths, places).sum() == len(places) - 1)


def _by_address(actual: TensorRows, expected: TensorRows, theirs: Ints, partner: Ints) -> Ints:
    """The two runs can have their tensors at different addresses. Most tiles show by how much, or else the lowest."""
    ours, others = distances_from_base(actual.addr), distances_from_base(expected.addr[theirs])
    is_one_tensor = _lie_end_to_end(actual, ours) or _lie_end_to_end(expected.take(theirs), others)
    same_loop = equal_keys([partner], [theirs])
    shifts = (others[same_loop] - ours)[same_loop != NO_PARTNER]
    shift = most_common(shifts)
    found = equal_keys([ours + (shift if 2 * np.count_nonzero(shifts == shift) > len(shifts) else 0)], [others])
    # Tiles that lie apart on both sides can be of several tensors, which each run has put elsewhere.
    if 2 * np.count_nonzero(found != NO_PARTNER) <= min(len(ours), len(others)) and not is_one_tensor:
        return partner
    return np.where(found == NO_PARTNER, NO_PARTNER, theirs[found])


def is_between(keys: list[Ints], has_partner: Array) -> Array:
    """Return which tensors have both an earlier and a later loop of their core and desc that has a partner."""
    if has_partner.all():
        return ~has_partner
    firsts, series = group_rows(*keys[:2])
    first, last = np.full(len(firsts), np.iinfo(np.int64).max), np.full(len(firsts), -1)
    np.minimum.at(first, series[has_partner], keys[2][has_partner])
    np.maximum.at(last, series[has_partner], keys[2][has_partner])
    return (first[series] < keys[2]) & (keys[2] < last[series])
