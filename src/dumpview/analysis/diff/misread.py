"""Differences that may come from how the input was read, and so do not prove the kernel wrong."""

import re
from collections.abc import Mapping

import numpy as np

from dumpview.analysis.diff.compared import Compared
from dumpview.analysis.diff.pairing import Pairing
from dumpview.analysis.diff.segments import Segments
from dumpview.analysis.diff.tolerance import Rule, print_rounding, scaled_atol
from dumpview.messages import Text
from dumpview.model import dtypes
from dumpview.model.dtypes import DataType
from dumpview.model.records import Tensor
from dumpview.model.verdict import Verdict
from dumpview.tensors.shapes import coordinates

Unsure = Mapping[str | None, str]  # why the loops of a core may be misnumbered; the key None stands for every core

_SAMPLE = 4096  # values
_MOST_OPERANDS = 16
_INDICES = Text(
    "its printed indices have gaps or do not start at 0, and its values could not be placed by them. "
    "Print every value from index 0 on, or use DumpTensor"
)
_HEX = Text("its values are right if they were printed with hex=True, which writes no 0x. Print them in decimal")
_SEVERAL = Text(
    "it has several times as many values as its golden. They may come from several launches, or from several "
    "operands of one print. Give each operand a name of its own, or choose with --loop"
)


def doubt_the_reading(pairing: Pairing, failing: Compared | None, unsure: Unsure, *, is_default: bool) -> None:
    """Turn what a misreading can explain into CANNOT TELL.

    `is_default` says that the user gave no tolerance.
    """
    if not len(pairing.members) or not (failing or pairing.flaws or pairing.golden):
        return
    shared = pairing.members.shared_in_use()
    doubt = next((unsure[core] for core in (None, *(one.core for one in shared)) if core in unsure), None)
    if pairing.golden and any(map(_printed_indices, shared)) and not _lies_at_its_indices(pairing):
        doubt = _INDICES  # values that are found in the golden prove nothing either, as they may belong elsewhere
        rows = pairing.members if pairing.judged is None or not pairing.expected else pairing.judged_part().members
        pairing.add_flaw(rows, "unplaced", Verdict.CANNOT_TELL, doubt, actual=0, expected=0).is_stand_in = True
    elif not doubt and _is_untyped(shared[0]) and _holds_several(pairing, failing):
        doubt = _SEVERAL
    if doubt:
        for flaw in (flaw for flaw in pairing.flaws if flaw.verdict is Verdict.DIFFERENT):
            flaw.put_in_doubt(doubt)
    elif failing and _is_untyped(shared[0]):
        doubt = _other_type(failing, is_default=is_default)
    if doubt and failing:
        failing.doubt = doubt


def _printed_indices(tensor: Tensor) -> list[tuple[int, ...]]:
    """A tensor from printf text lists its indices if they skip or do not start at 0."""
    indices = dict(tensor.details).get("indices")
    listed = indices if isinstance(indices, tuple | list) else ()
    return [tuple(map(int, re.findall(r"-?\d{1,18}", str(index)))) for index in listed]


def _lies_at_its_indices(pairing: Pairing) -> bool:
    """Return whether each value was compared with the one that its printed index names."""
    rows = pairing.rows
    if not (pairing.expected and pairing.golden) or rows.count.sum() != pairing.members.count.sum():
        return False
    places = np.split(pairing.expected.places(np.arange(rows.count.sum())), np.cumsum(rows.count))
    for row in range(len(rows)):
        if printed := _printed_indices(rows.shared_of(row)):
            shape = pairing.golden.shape if len(printed[0]) > 1 else None
            if printed != [coordinates(place, shape) or (place,) for place in places[row].tolist()]:
                return False
    return True


def _is_untyped(tensor: Tensor) -> bool:
    """Return whether it is from a printer that names no type, as `device_print` and `printf` do."""
    is_printed = tensor.rounding is not None and tensor.core is not None and tensor.desc is None
    return is_printed and tensor.position is None and "tile_layout" not in dict(tensor.details)


def _holds_several(pairing: Pairing, failing: Compared | None) -> bool:
    """Return whether it has n times the golden's size, and either no value is wrong or every n-th tile is right."""
    if not (pairing.golden and pairing.expected and len(pairing.expected.store)):
        return False
    rows, golden = pairing.members, pairing.expected.whole()
    times, rest = divmod(int(rows.count.sum()), len(golden))
    if rest or not 1 < times <= _MOST_OPERANDS:
        return False
    if not failing:
        return True
    for operand in (Segments.of(rows.take(rows.loop % times == turn)) for turn in range(times)):
        ours, theirs = operand.sample(_SAMPLE), golden.sample(_SAMPLE)
        if len(operand) == len(golden) and failing.rule.close(ours, theirs).all():
            return True
    return False


def _other_type(failing: Compared, *, is_default: bool) -> Text | None:
    rule, wrong = failing.rule, failing.errors.wrong
    if rule.exact:
        some = wrong.sample(_SAMPLE)
        pairs = zip(rule.actual.at(some).tolist(), rule.expected.at(some).tolist(), strict=True)
        is_hex = rule.actual.data_type.name == "int64" and all(int(str(a), 16) == g for a, g in pairs)
        return _HEX if is_hex else None
    if not is_default or failing.errors.non_finite:
        return None
    actual, expected = rule.at(wrong.first())
    for data_type in (dtypes.KNOWN["float16"], dtypes.KNOWN["bfloat16"]):
        rtol = data_type.usual_rtol
        atol = scaled_atol(rtol, rule.typical)
        if np.allclose(actual, expected, rtol, atol) and _could_be(data_type, rule):
            template = (
                "the log names no type, and the values are right if they are {type}. "
                "If they are, give --rtol {rtol:g} --atol {atol:.2g}, or a golden of that type"
            )
            return Text(template, type=data_type.name, rtol=rtol, atol=atol)
    return None


def _could_be(data_type: DataType, rule: Rule) -> bool:
    """Return whether values of this type give these numbers, when they are printed in full or as NumPy does."""
    values = rule.actual.sample(_SAMPLE)
    values = values[np.isfinite(values)]
    nearest = data_type.nearest(values)
    is_near = np.abs(data_type.widen(nearest) - values) <= print_rounding(rule.actual, values)
    is_shortest = nearest.astype(str).astype("f4") == values.astype("f4")
    return bool(is_near.all() or is_shortest.all())
