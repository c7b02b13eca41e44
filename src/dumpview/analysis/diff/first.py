"""Which of a checkpoint's differences is its first, and how that ranks among those of the others."""

from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from dumpview.analysis.diff.compared import Compared
from dumpview.analysis.diff.doubts import beyond_ties, is_quantised
from dumpview.analysis.diff.mask import Mask
from dumpview.analysis.diff.outcome import Judged
from dumpview.analysis.diff.pairing import Flaw, Pairing
from dumpview.messages import Text
from dumpview.model.columns import Ints, ints
from dumpview.model.dtypes import Array
from dumpview.model.verdict import Verdict

_LAST_DIGIT = 4  # times the tolerance, or the type's step
_NEARLY_ALL = 0.9  # of the values are wrong against a golden of another size or type, so the size is reported first


class _Weakness(IntEnum):
    """Among flaws with one verdict, a weaker one comes later wherever it lies."""

    NONE = 0
    DOWNSTREAM = 1  # it was dumped after another wrong tile of its core
    LAST_DIGIT = 2  # in a launch that also has a wrong NaN or infinity
    SIZE = 3
    WRONG_GOLDEN = 4


class Wrong(NamedTuple):
    """A checkpoint that does not pass."""

    judged: Judged
    pairing: Pairing
    compared: Compared | None  # if values are wrong


def rank_flaws(launch: Sequence[Wrong]) -> None:
    """Give each checkpoint of one launch its flaws in order, and with that its `first`."""
    non_finite = any(one.compared.errors.non_finite for one in launch if one.compared)
    masks = [_telling_errors(one.compared, non_finite) if one.compared else None for one in launch]
    earliest: dict[str | None, int] = {}  # for each core, the order of its first wrong tile
    for one, mask in zip(launch, masks, strict=True):
        if one.compared and mask is not None and not _doubt(one.compared):
            for core, order in _first_on_each_core(one.compared, one.compared.tiles_with(mask)).items():
                earliest[core] = min(order, earliest.get(core, order))
    for (judged, pairing, compared), mask in zip(launch, masks, strict=True):
        found = [(flaw, _Weakness.SIZE if flaw.difference.kind == "size" else _Weakness.NONE) for flaw in pairing.flaws]
        if compared:
            found = [(flaw, weakness) for flaw, weakness in found if not flaw.is_stand_in]
            found.append(_first_value(judged, compared, mask, earliest))
        for flaw, weakness in found:
            rank, is_value = flaw.rank, flaw.difference.index is not None
            # At one place, a record that is not there explains a wrong value.
            place = (rank.source, rank.launch, judged.flow, _index_in_core(flaw, pairing), *rank.core, is_value)
            flaw.priority = (flaw.verdict.rank, weakness, *place)
        judged.flaws = sorted((flaw for flaw, _ in found), key=lambda flaw: flaw.priority)
        judged.point.first, judged.point.verdict = judged.flaws[0].difference, judged.flaws[0].verdict.value


def _doubt(compared: Compared) -> str | None:
    golden = compared.whole.golden
    return (golden.doubt if golden else compared.whole.doubt) or compared.doubt


def _first_on_each_core(compared: Compared, tiles: Ints) -> dict[str | None, int]:
    cores, firsts = np.unique(compared.cores.of_row[tiles], return_index=True)
    orders = compared.whole.rows.order[tiles[firsts]].tolist()
    return {compared.cores.names[core]: order for core, order in zip(cores.tolist(), orders, strict=True)}


def _index_in_core(flaw: Flaw, pairing: Pairing) -> int:
    """Return how many tiles of this checkpoint the core had dumped before."""
    rows = pairing.members
    if not len(rows) or (rows.desc == rows.desc[0]).all():
        return flaw.difference.loop or 0
    on_its_core = rows.broadcast([shared.core == flaw.difference.core for shared in rows.shared_fields])
    return int(np.count_nonzero(on_its_core & (rows.order < flaw.rank.order_within_core)))


def _first_value(
    judged: Judged, compared: Compared, telling: Mask | None, earliest: dict[str | None, int]
) -> tuple[Flaw, _Weakness]:
    wrong = compared.errors.wrong if telling is None else telling
    tiles, point, golden = compared.tiles_with(wrong), judged.point, compared.whole.golden
    limits = ints([earliest.get(core, 1 << 62) for core in compared.cores.names])
    leading = tiles[compared.whole.rows.order[tiles] <= limits[compared.cores.of_row[tiles]]]
    weakness = _Weakness.LAST_DIGIT if telling is None else _Weakness.NONE if len(leading) else _Weakness.DOWNSTREAM
    if golden and not golden.is_inferred and point.size_differs and point.mismatched > _NEARLY_ALL * point.compared:
        weakness = _Weakness.WRONG_GOLDEN
    return _flaw_in(compared, int((leading if len(leading) else tiles)[0]), wrong), weakness


def _telling_errors(compared: Compared, non_finite: bool) -> Mask | None:
    """Return the wrong values. Beside a wrong NaN or infinity, those that are off in a last digit do not count."""
    if is_quantised(compared.rule):
        return beyond_ties(compared.rule, compared.errors.wrong, compared.pairing.rows)
    if not non_finite:
        return compared.errors.wrong
    rule, wrong = compared.rule, compared.errors.wrong

    def gross_in(block: slice) -> Array:
        if not (marks := wrong[block]).any():
            return marks
        a, g = rule.widened(block)
        slight = 1 if rule.exact else _LAST_DIGIT * np.maximum(rule.allowance(g), rule.step * np.abs(g))
        distance = rule.distance(a, g)
        return marks & (~np.isfinite(distance) | (distance > slight))

    with np.errstate(all="ignore"):
        gross = Mask(len(wrong), gross_in)
    return gross if gross.count else None


def _flaw_in(compared: Compared, tile: int, wrong: Mask) -> Flaw:
    pairing, rule, span = compared.whole, compared.rule, compared.span_of(tile)
    position = wrong.first(1, span)
    ours, theirs = (side.numbers_at(position)[0] for side in (rule.actual, rule.expected))
    text = Text("{actual}, expected {expected}", actual=_format_value(ours), expected=_format_value(theirs))
    flaw = pairing.flaw_at(
        pairing.rows, tile, "value", Verdict.DIFFERENT, text, actual=ours.item(), expected=theirs.item()
    )
    flaw.difference = replace(flaw.difference, **vars(compared.pairing.place_of(int(position[0]))))
    if doubt := _doubt(compared):
        flaw.put_in_doubt(doubt)
    return flaw


def _format_value(value: Any) -> str:
    """A float16 gets the digits of a float32, as two neighbours could otherwise look further apart than they are."""
    return str(value.astype("f4") if value.dtype == "f2" else value)
