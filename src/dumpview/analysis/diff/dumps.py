"""Pair the tensors of two dumps by launch, core, desc and loop."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from dumpview.analysis.diff.pairing import Pairing, Strand, difference_at, earliest
from dumpview.model.batch import TENSOR_COLUMNS, TensorRows
from dumpview.model.columns import Ints, group_rows, index_of_each, ints, ranks_in_groups, rows_by_group
from dumpview.model.errors import OptionError
from dumpview.model.names import counted
from dumpview.model.records import core_rank
from dumpview.tensors.collect import dump_order


def _distinct(rows: TensorRows, name: str) -> list[Any]:
    if name == "desc":
        return list(np.unique(rows.desc).tolist())
    key: Any = core_rank if name == "core" else lambda launch: launch or 0
    return sorted({getattr(shared, name) for shared in rows.shared_in_use()}, key=key)


def _having(rows: TensorRows, name: str, value: Any) -> TensorRows:
    return rows.take(
        rows.desc == value
        if name == "desc"
        else rows.broadcast([getattr(f, name) == value for f in rows.shared_fields])
    )


def standing_in(expected: TensorRows, actual: TensorRows, name: str) -> TensorRows:
    """`expected` under the cores, descs or launches of `actual`: one for all of them, or as many, in order."""
    ours, theirs = _distinct(actual, name), _distinct(expected, name)
    if len(theirs) not in (1, len(ours)):
        raise OptionError(f"--against-{name} picks {len(theirs)}, to compare {len(ours)} with; name one, or as many")
    shared_fields: list[Any] = []
    parts = []
    for our, their in zip(ours, theirs * (len(ours) // len(theirs)), strict=True):
        part = _having(expected, name, their)
        used, shared = np.unique(part.shared_index, return_inverse=True)
        change = {"label": _having(actual, name, our).shared_in_use()[0].label} if name == "desc" else {name: our}
        desc = np.full(len(part), our) if name == "desc" else part.desc
        parts.append(replace(part, shared_index=ints(shared) + len(shared_fields), desc=desc))
        shared_fields += [replace(part.shared_fields[number], **change) for number in used.tolist()]
    columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in TENSOR_COLUMNS}
    return TensorRows(shared_fields=shared_fields, data=expected.data, **columns)


def _sources(rows: TensorRows) -> dict[str, int]:
    return index_of_each(shared.source for shared in rows.shared_fields)


def _keys(rows: TensorRows, numbers: dict[Any, int]) -> list[Ints]:
    """The k-th input on one side goes with the k-th on the other. A label counts only where there is no desc."""
    sources = _sources(rows)
    places = [
        (sources[f.source], f.launch or 0, f.core, f.label if f.desc is None else None) for f in rows.shared_fields
    ]
    return [ints(rows.broadcast([numbers.setdefault(place, len(numbers)) for place in places])), rows.desc, rows.loop]


def _partners(actual: TensorRows, expected: TensorRows) -> Ints:
    """For each actual tensor its expected one, or -1."""
    numbers: dict[Any, int] = {}
    ours, theirs = _keys(actual, numbers), _keys(expected, numbers)
    if all(map(np.array_equal, ours, theirs)):
        return np.arange(len(actual))
    group = group_rows(*map(np.concatenate, zip(ours, theirs, strict=True)))[1]
    ours_in, theirs_in = group[: len(actual)], group[len(actual) :]
    # Edited JSON can hold a key twice; then the n-th goes with the n-th.
    by_key = np.argsort(theirs_in, kind="stable")
    at = np.searchsorted(theirs_in[by_key], ours_in) + ranks_in_groups(ours_in)
    found = at < np.searchsorted(theirs_in[by_key], ours_in, "right")
    return np.where(found, np.append(by_key, -1)[np.minimum(at, len(by_key))], -1)


def _checkpoints(rows: TensorRows, chosen: Ints, *more: Ints) -> Iterator[tuple[Any, Ints]]:
    sources, numbers = _sources(rows), dict[Any, int]()
    keys = [(sources[f.source], f.launch or 0, f.label, f.data_type) for f in rows.shared_fields]
    kinds = rows.broadcast([numbers.setdefault(key, len(numbers)) for key in keys])
    for some in rows_by_group(group_rows(kinds[chosen], rows.desc[chosen], *(column[chosen] for column in more))[1]):
        first = chosen[some[0]]
        yield (*keys[rows.shared_index[first]], int(rows.desc[first])), chosen[some]


def pair_dumps(actual: TensorRows, expected: TensorRows) -> Iterator[Pairing]:
    partner, order = _partners(actual, expected), dump_order(expected)
    taken = np.zeros(len(expected) + 1, bool)
    taken[partner] = True
    missing = dict(_checkpoints(expected, order[~taken[order]]))
    types = index_of_each(shared.data_type for shared in expected.shared_fields)
    their_type = np.append(expected.broadcast([types[shared.data_type] for shared in expected.shared_fields]), 0)[
        partner
    ]
    their_type[partner < 0] = their_type[partner >= 0][:1].sum()  # extra tensors join the others of their desc
    for key, some in _checkpoints(actual, dump_order(actual), their_type):
        pairing = _pair(key[0], actual.take(some), expected, partner[some])
        if key in missing:
            _add_missing(pairing, expected.take(missing.pop(key)))
        yield pairing
    for key, some in missing.items():
        yield _add_missing(Pairing(key[0], expected.take(some)), expected.take(some))


def _add_missing(pairing: Pairing, lost: TensorRows) -> Pairing:
    row = earliest(lost)
    size = int(lost.dump_size[row])
    text = f"it was not dumped: 0 values, where {size:,} are expected"
    pairing.add_flaw(difference_at(lost, row, pairing.source, "missing", 0, size, text), len(lost))
    return pairing


def _pair(source: int, rows: TensorRows, expected: TensorRows, partner: Ints) -> Pairing:
    pairing = Pairing(source, rows)
    if (partner < 0).any():
        extra = rows.take(partner < 0)
        size = int(extra.dump_size[earliest(extra)])
        text = f"it has no counterpart: {counted(size, 'value')}, where 0 are expected"
        pairing.add_flaw(difference_at(extra, earliest(extra), source, "extra", size, 0, text), len(extra))
        rows, partner = rows.take(partner >= 0), partner[partner >= 0]
    theirs = expected.take(partner)
    if len(unequal := np.flatnonzero(rows.count != theirs.count)):
        row = unequal[earliest(rows.take(unequal))]
        sizes = int(rows.count[row]), int(theirs.count[row])
        text = f"it has {counted(sizes[0], 'value')}, where {sizes[1]:,} are expected"
        pairing.add_flaw(difference_at(rows, row, source, "size", *sizes, text), len(unequal))
    common = np.minimum(rows.count, theirs.count)
    pairing.rows, pairing.expected = replace(rows, count=common), Strand.of(replace(theirs, count=common))
    return pairing
