"""Pair the tensors of two dumps by source, launch, core, desc and loop."""

from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from dumpview.analysis.diff.alignment import NO_PARTNER, aligned, equal_keys, is_between
from dumpview.analysis.diff.pairing import Pairing, earliest
from dumpview.analysis.diff.segments import Segments
from dumpview.messages import Text, values
from dumpview.model.batch import TENSOR_COLUMNS, TensorRows
from dumpview.model.columns import Ints, group_rows, index_of_each, ints, rows_by_group
from dumpview.model.dtypes import Array
from dumpview.model.errors import OptionError
from dumpview.model.records import Tensor, core_rank
from dumpview.model.verdict import Verdict
from dumpview.tensors.collect import dump_order, numbered, sources_in


class _CheckpointKey(NamedTuple):
    source: int
    launch: int
    label: str | None
    data_type: str
    desc: int = 0


def _distinct(rows: TensorRows, name: str) -> tuple[list[Any], Ints]:
    """The distinct cores, descs, loops or launches in order, and which of them each row has."""
    if name in TENSOR_COLUMNS:
        distinct, numbers = np.unique(getattr(rows, name), return_inverse=True)
        return list(distinct.tolist()), ints(numbers)
    key: Any = core_rank if name == "core" else lambda launch: launch or 0
    number_of = index_of_each(sorted({getattr(shared, name) for shared in rows.shared_in_use()}, key=key))
    return list(number_of), ints(rows.broadcast([number_of.get(getattr(one, name), 0) for one in rows.shared_fields]))


def renamed_as(expected: TensorRows, actual: TensorRows, name: str) -> TensorRows:
    """`expected` under the cores, descs, loops or launches of `actual`: one for all of them, or as many, in order."""
    (ours, our_numbers), (theirs, numbers) = _distinct(actual, name), _distinct(expected, name)
    if len(theirs) not in (1, len(ours)):
        template = "{option} selects {theirs}, but the other side has {ours}. Select one, or as many as that side has"
        raise OptionError(Text(template, option=f"--against-{name}", theirs=len(theirs), ours=len(ours)))
    if len(theirs) == len(ours):
        renamed = expected.take(slice(None))
    else:
        numbers, rows = np.divmod(np.arange(len(ours) * len(expected)), len(expected))
        renamed = expected.take(rows)
    if name in TENSOR_COLUMNS:
        setattr(renamed, name, ints(ours)[numbers])
    if name == "desc":
        firsts = np.unique(our_numbers, return_index=True)[1].tolist()
        return _with_field(renamed, "label", [actual.shared_of(row).label for row in firsts], numbers)
    return renamed if name == "loop" else _with_field(renamed, name, ours, numbers)


def _with_field(rows: TensorRows, name: str, choices: list[Any], numbers: Ints) -> TensorRows:
    """Each row gets the value with its number in one of its shared fields."""
    distinct = index_of_each(choices)
    firsts, shared_index = group_rows(rows.shared_index, ints([distinct[value] for value in choices])[numbers])
    shared_fields = [replace(rows.shared_of(row), **{name: choices[numbers[row]]}) for row in firsts.tolist()]
    return replace(rows, shared_fields=shared_fields, shared_index=shared_index)


def match_keys(rows: TensorRows, sources: dict[str, int], numbers: dict[Any, int]) -> list[Ints]:
    """Columns that are equal for partners. A label counts only where there is no desc."""

    def place(one: Tensor) -> tuple[Any, ...]:
        return sources.get(one.source), one.launch or 0, one.core, one.label if one.desc is None else None

    return [numbered(rows, place, numbers), rows.desc, rows.loop]


def checkpoints_of(
    rows: TensorRows, sources: dict[str, int], chosen: Ints, *more: Ints
) -> Iterator[tuple[_CheckpointKey, Ints]]:
    keys = [
        _CheckpointKey(sources.get(shared.source, 0), shared.launch or 0, shared.label, shared.data_type)
        for shared in rows.shared_fields
    ]
    numbers = index_of_each(keys)
    columns = (rows.broadcast([numbers[key] for key in keys]), rows.desc, *more)
    _, group = group_rows(*(column[chosen] for column in columns))
    for some in rows_by_group(group):
        first = chosen[some[0]]
        yield keys[rows.shared_index[first]]._replace(desc=int(rows.desc[first])), chosen[some]


def pair_dumps(
    actual: TensorRows,
    expected: TensorRows,
    partners: dict[str, str],
    *,
    judged: Array | None = None,
    required: Array | None = None,
    are_two_runs: bool = True,
) -> Iterator[Pairing]:
    """`partners` gives the actual source for each expected one that has any.

    `judged` marks the actual tensors that the filters keep, and `required` the expected ones that are missing if they
    have no partner. By default that is all of them.
    """
    our_sources = index_of_each([*sources_in(actual), *partners.values()])
    their_sources = {
        source: our_sources[partners[source]] if source in partners else len(our_sources) + number
        for number, source in enumerate(sources_in(expected))
    }
    numbers: dict[Any, int] = {}
    our_keys, their_keys = match_keys(actual, our_sources, numbers), match_keys(expected, their_sources, numbers)
    partner = equal_keys(our_keys, their_keys)
    if are_two_runs:
        partner = aligned(actual, expected, our_keys, their_keys, partner)
    is_settled = np.zeros(len(expected) + 1, bool)  # the last one takes `NO_PARTNER`
    is_settled[partner if judged is None else partner[judged]] = True
    if required is not None:
        is_settled[:-1] |= ~required
    order, is_skipped = dump_order(expected), is_between(their_keys, is_settled[:-1])
    missing = dict(checkpoints_of(expected, their_sources, order[~is_settled[order]]))
    for key, some in checkpoints_of(actual, our_sources, dump_order(actual), _partner_types(expected, partner)):
        kept = some if judged is None else some[judged[some]]
        pairing = pair_partners(key.source, actual.take(kept), expected, partner[kept])
        if len(kept) and key in missing:
            _add_missing(pairing, expected, missing.pop(key), is_skipped)
        if judged is None or len(kept) == len(some):
            yield pairing
        else:
            paired = some[partner[some] != NO_PARTNER]
            whole = pair_partners(key.source, actual.take(paired), expected, partner[paired])
            yield from _within(replace(whole, judged=judged[paired]), pairing)
    for key, some in missing.items():
        pairing = Pairing(source=key.source, members=expected.take(some))
        _add_missing(pairing, expected, some, is_skipped)
        yield pairing


def _within(whole: Pairing, kept: Pairing) -> Iterator[Pairing]:
    """The whole checkpoint's values, with only the flaws of what the filters keep."""
    if len(kept.rows):
        yield replace(whole, flaws=kept.flaws)
        return
    if len(whole.rows):
        yield replace(whole, flaws=[])
    if kept.flaws:
        yield kept


def _partner_types(expected: TensorRows, partner: Ints) -> Ints:
    """A number for each partner's data type, as one pairing can hold only one."""
    types = ints(np.append(numbered(expected, attrgetter("data_type")), 0)[partner])
    paired = partner != NO_PARTNER
    if paired.any():
        types[~paired] = types[paired][0]  # extra tensors join the others of their desc
    return types


def _add_missing(pairing: Pairing, expected: TensorRows, missing: Ints, is_skipped: Array) -> None:
    """A tile that is missing between two others was skipped. The others may only have been cut off."""
    skipped = missing[is_skipped[missing]]
    lost = expected.take(skipped if len(skipped) else missing)
    size, verdict = int(lost.dump_size[earliest(lost)]), Verdict.DIFFERENT if len(skipped) else Verdict.INCOMPLETE
    text = Text("it was not dumped: 0 values, where {expected:,} are expected", expected=size)
    pairing.add_flaw(lost, "missing", verdict, text, actual=0, expected=size).count = len(missing)


def pair_partners(source: int, rows: TensorRows, expected: TensorRows, partner: Ints) -> Pairing:
    pairing, paired = Pairing(source=source, members=rows), partner != NO_PARTNER
    if not paired.all():
        extra = rows.take(~paired)
        size = int(extra.dump_size[earliest(extra)])
        text = Text("the other side does not have it: {actual}, where 0 are expected", actual=values(size))
        pairing.add_flaw(extra, "extra", Verdict.DIFFERENT, text, actual=size, expected=0)
        rows, partner = rows.take(paired), partner[paired]
    theirs = expected.take(partner)
    if len(unequal := np.flatnonzero(rows.count != theirs.count)):
        row = unequal[earliest(rows.take(unequal))]
        our_size, their_size = int(rows.count[row]), int(theirs.count[row])
        is_cut = all(not (rows.shared_of(at).complete and theirs.shared_of(at).complete) for at in unequal.tolist())
        text = Text("it has {actual}, where {expected:,} are expected", actual=values(our_size), expected=their_size)
        verdict = Verdict.INCOMPLETE if is_cut else Verdict.DIFFERENT
        pairing.add_flaw(rows.take(unequal), "size", verdict, text, actual=our_size, expected=their_size)
    common = np.minimum(rows.count, theirs.count)
    pairing.rows, pairing.expected = replace(rows, count=common), Segments.of(replace(theirs, count=common))
    return pairing
