"""`show`: what does one tensor look like?"""

import os
from collections.abc import Iterable, Iterator, Sequence

from dumpview.analysis.matrix import Matrix, SideBySide, matrix_of, matrix_of_whole, parse_slices, side_by_side
from dumpview.api.assembling import compared_with, whole_of, wholes
from dumpview.api.diff_options import DiffOptions
from dumpview.api.source import Filters, Listener, Reading, Source
from dumpview.formats.golden.reader import open_golden
from dumpview.formats.golden.records import read_as_raw
from dumpview.messages import SEMICOLON, Text
from dumpview.model.batch import Batch
from dumpview.model.errors import InputError, OptionError
from dumpview.model.names import short_list
from dumpview.tensors.collect import checkpoint_names, collect_tensors
from dumpview.tensors.shapes import parse_shape
from dumpview.tensors.view import View
from dumpview.tensors.whole import Whole


def matrix_to_show(
    source: Source,
    filters: Filters,
    listener: Listener,
    *,
    shape: str | None = None,
    layout: str | None = None,
    slices: str | None = None,
) -> Matrix:
    view = View(parse_shape(shape), layout, source.labels)
    cuts = parse_slices(slices)
    batches = _batches(Reading(source, filters, listener, must_match=True), listener)
    picked = filters.get("desc") or filters.get("label")
    rows = collect_tensors(batches if picked else _of_one_checkpoint(batches))
    if not rows.count.any():
        raise InputError(Text("there are no values to show"))
    matrix = matrix_of(rows, view, cuts)
    for warning in view.warnings():
        listener.say("warning", warning)
    return matrix


def _of_one_checkpoint(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Once there is a second checkpoint, the rest is read only for the names that the user can pick from."""
    names: dict[str, None] = {}
    any_value = False
    for batch in batches:
        names.update(dict.fromkeys(checkpoint_names(batch.tensors)))
        any_value |= bool(batch.tensors.count.any())
        if len(names) <= 1:
            yield batch
    if len(names) > 1 and any_value:
        template = "there are several checkpoints; pick one with --desc or --label: {names}"
        raise OptionError(Text(template, names=short_list(list(names))))


def _batches(reading: Reading, listener: Listener) -> Iterable[Batch]:
    """`show` gives no verdict, so with `--as` it also takes raw numbers that look like a broken dump."""
    paths = reading.source.paths
    if not reading.as_type or len(paths) > 1 or not os.path.isfile(paths[0]):
        return reading
    golden = open_golden(paths[0], None)
    if not golden or not golden.doubt:
        return reading
    batch = reading.prepare(golden._replace(forced=reading.as_type).as_batch(reading.as_type)).kept
    listener.say("warning", str(golden.doubt) + SEMICOLON + read_as_raw(reading.as_type.name))
    if not len(batch):
        raise InputError(reading.selection.no_match())
    return [batch]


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
        listener.say("note", Text("of {count:,} checkpoints, this is the first wrong one", count=len(points)))
    whole = whole_of(point)
    _warn(whole, listener)
    return side_by_side(whole, cuts)


def _how_to_pick(names: list[str]) -> str:
    if len(distinct := list(dict.fromkeys(names))) > 1:
        template = "there are {count:,} checkpoints; pick one with --desc or --label: {names}"
        return Text(template, count=len(distinct), names=short_list(distinct))
    template = "{name} occurs {count:,} times; pick one input, launch, data type and position"
    return Text(template, name=names[0], count=len(names))


def _warn(whole: Whole, listener: Listener) -> None:
    for warning in whole.warnings:
        listener.say("warning", warning)
