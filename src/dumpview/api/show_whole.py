"""`show --against` and `show --assemble`."""

from collections.abc import Sequence

from dumpview.analysis.matrix import Matrix, parse_slices
from dumpview.analysis.whole_matrix import SideBySide, matrix_of_whole, side_by_side
from dumpview.api.assembling import compared_with, whole_of, wholes
from dumpview.api.diff_options import DiffOptions
from dumpview.api.source import Listener, Source
from dumpview.model.errors import OptionError
from dumpview.model.names import short_list
from dumpview.tensors.whole import Whole


def whole_to_show(
    source: Source, goldens: Sequence[str], options: DiffOptions, listener: Listener, *, slices: str | None
) -> Matrix:
    cuts = parse_slices(slices)
    whole, *others = wholes(source, goldens, options, listener)
    if others:
        raise OptionError(_how_to_pick([one.name for one in (whole, *others)]))
    _warn(whole, listener)
    return matrix_of_whole(whole, cuts)


def sides_to_show(
    source: Source, goldens: Sequence[str], options: DiffOptions, listener: Listener, *, slices: str | None
) -> SideBySide:
    """Of several checkpoints, the first wrong one."""
    cuts = parse_slices(slices)
    points, first_wrong = compared_with(source, goldens, options, listener)
    point = points[0]
    if len(points) > 1:
        if not (first_wrong and first_wrong.assembled):
            raise OptionError(_how_to_pick([one.point.name for one in points]))
        point = first_wrong
        listener.say("note", f"of {len(points):,} checkpoints, this is the first wrong one")
    whole = whole_of(point)
    _warn(whole, listener)
    return side_by_side(whole, cuts)


def _how_to_pick(names: list[str]) -> str:
    if len(distinct := list(dict.fromkeys(names))) > 1:
        return f"{len(distinct):,} checkpoints are left; keep one desc or label: {short_list(distinct)}"
    return f"{names[0]} is there {len(names):,} times; keep one input, launch, data type and position"


def _warn(whole: Whole, listener: Listener) -> None:
    for warning in whole.warnings:
        listener.say("warning", warning)
