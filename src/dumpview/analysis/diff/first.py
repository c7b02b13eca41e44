"""Which of a checkpoint's differences is its first, and how that ranks among those of the others."""

from enum import IntEnum
from typing import Any

import numpy as np

from dumpview.analysis.diff.compared import Compared
from dumpview.analysis.diff.cores import Cores
from dumpview.analysis.diff.pairing import Pairing
from dumpview.analysis.diff.result import NEVER_DUMPED, Checkpoint, Difference, Priority
from dumpview.analysis.diff.segments import chunks_of
from dumpview.model.columns import ints
from dumpview.model.dtypes import Array
from dumpview.tensors.shapes import coordinates

_LAST_DIGIT = 4  # times the tolerance, or the type's step
_NEARLY_ALL = 0.9


class _Weakness(IntEnum):
    NONE = 0
    LAST_DIGIT = 1  # in a launch that also has a wrong NaN or infinity
    SIZE = 2
    UNPLACED = 3


def set_first(point: Checkpoint, pairing: Pairing, compared: Compared | None, *, non_finite: bool) -> None:
    """`non_finite` says whether any checkpoint of this launch has a wrong NaN or infinity."""
    values_fail = compared is not None and compared.errors.fails
    found = [
        _ranked(flaw, point, _turn_of(flaw, pairing), _weakness_of(flaw, values_fail)) for flaw in pairing.first_flaws
    ]
    if compared and values_fail:
        found.append(_first_value(point, compared, non_finite))
    if found:
        point.first, *others = sorted(found, key=lambda difference: difference._priority)
        point._other_flaws = [other for other in others if other.kind != "value"]


def _weakness_of(flaw: Difference, values_fail: bool) -> _Weakness:
    if flaw.kind == "unplaced":
        return _Weakness.UNPLACED
    if flaw._from_overlap and not values_fail:  # a wrong value names the tile, which a hole cannot
        return _Weakness.NONE
    return _Weakness.SIZE if flaw.kind == "size" or flaw._rank == NEVER_DUMPED else _Weakness.NONE


def _turn_of(flaw: Difference, pairing: Pairing) -> int:
    rows = pairing.members
    if not len(rows) or (rows.desc == rows.desc[0]).all():
        return flaw.loop or 0
    cores = Cores(rows)
    if flaw.core not in cores.names:
        return 0
    return int(
        np.count_nonzero(rows.order[cores.of_row == cores.names.index(flaw.core)] < flaw._rank.order_within_core)
    )


def _ranked(difference: Difference, point: Checkpoint, turn: int, weakness: _Weakness) -> Difference:
    difference._priority = Priority(
        weakness=weakness,
        source=difference._rank.source,
        launch=difference._rank.launch,
        flow=point._flow,
        turn=turn,
        core=difference._rank.core,
        is_value=difference.kind == "value",
    )
    return difference


def _first_value(point: Checkpoint, compared: Compared, non_finite: bool) -> Difference:
    wrong, weakness = compared.errors.wrong, _Weakness.NONE
    if non_finite and (gross := _beyond_the_last_digit(compared)).any():
        wrong = gross
    elif non_finite:
        weakness = _Weakness.LAST_DIGIT
    tile = int((compared.wrong_tiles if wrong is compared.errors.wrong else compared.tiles_with(wrong))[0])
    turn = int(compared.cores.turns[tile])
    golden = compared.pairing.golden
    laid_in_order = golden is not None and golden.tiling is None
    if laid_in_order and point.size_differs and point.mismatched > _NEARLY_ALL * point.compared:
        # Held against a golden of another size or type, the values say nothing.
        weakness = _Weakness.UNPLACED
    return _ranked(_difference_in(compared, tile, wrong), point, turn, weakness)


def _beyond_the_last_digit(compared: Compared) -> Array:
    rule, gross = compared.rule, compared.errors.wrong.copy()
    for chunk in chunks_of(len(gross)):
        if gross[chunk].any():
            a, g = (side.data_type.widen(side.raw(chunk.start, chunk.stop)) for side in (rule.actual, rule.expected))
            with np.errstate(all="ignore"):
                slight = 1 if rule.exact else _LAST_DIGIT * np.maximum(rule.allowance(g), rule.step * np.abs(g))
                distance = rule.distance(a, g)
                gross[chunk] &= ~np.isfinite(distance) | (distance > slight)
    return gross


def _difference_in(compared: Compared, tile: int, wrong: Array) -> Difference:
    pairing, rule, span = compared.whole, compared.rule, compared.span_of(tile)
    rows, index = pairing.rows, int(wrong[span].argmax())
    position = ints([span.start + index])
    ours, theirs = (
        side.data_type.numbers(side.store[side.places(position)])[0] for side in (rule.actual, rule.expected)
    )
    text = f"{_format_value(ours)}, expected {_format_value(theirs)}"
    first = pairing.difference_at(rows, tile, "value", actual=ours.item(), expected=theirs.item(), message=text)
    places = pairing.dumped_places.get(int(rows.shared_index[tile]))
    first.index = index if places is None else int(places[index])
    first.coordinates = coordinates(index, rows.shared_of(tile).shape)
    if pairing.golden:
        first.golden_index = int(rule.expected.places(position)[0])
        first.golden_coordinates = coordinates(first.golden_index, pairing.golden_shape)
        if len(pairing.golden_shape or ()) == 1:
            first.golden_coordinates = (first.golden_index,)
    return first


def _format_value(value: Any) -> str:
    """A float16 gets the digits of a float32, as two neighbours could otherwise look further apart than they are."""
    return str(value.astype("f4") if value.dtype == "f2" else value)
