"""For `show` and `export`: each checkpoint as one tensor, placed by a golden, a labels file or strides."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dumpview.analysis.diff.compared import descs_in
from dumpview.analysis.diff.outcome import Judged
from dumpview.analysis.diff.result import name_of_descs
from dumpview.api import diffing
from dumpview.api.diff_options import DiffOptions
from dumpview.api.diff_reading import Collector
from dumpview.api.export import default_format, new_output
from dumpview.api.source import Listener, Source
from dumpview.messages import COLON, SEMICOLON, Text, joined, plural
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, chunks_of
from dumpview.model.dtypes import Array
from dumpview.model.errors import InputError, OptionError
from dumpview.model.names import file_safe, short_list
from dumpview.render.export import arrays
from dumpview.tensors.collect import dump_order, launches_in
from dumpview.tensors.infer.groups import checkpoints_in
from dumpview.tensors.labels import Label, placement_of
from dumpview.tensors.placement import Placement
from dumpview.tensors.shapes import parse_shape
from dumpview.tensors.source_names import without_source_labels
from dumpview.tensors.tiling import Tiling
from dumpview.tensors.view import View
from dumpview.tensors.whole import Whole, whole_of_tiles

_RUN_FAILED = Text("the run failed, but this output does not show it; dumpview check gives the details")


class Compared(NamedTuple):
    points: list[Judged]  # those with values
    first_wrong: Judged | None


def compared_with(source: Source, against: Sequence[str], options: DiffOptions, listener: Listener) -> Compared:
    result = diffing.diff(source, against, options, listener)
    if result.failures:
        listener.say("warning", _RUN_FAILED)
    points = [one for one in result.judged if one.assembled]
    lost = [
        point.name + COLON + point.first.message for point in result.checkpoints if point.first and not point.compared
    ]
    if not points:
        raise InputError(joined([Text("no place was found for any tile"), *lost[:1]], SEMICOLON))
    for text in lost:
        listener.say("warning", Text("left out {checkpoint_and_reason}", checkpoint_and_reason=text))
    if result.not_compared:
        listener.say("note", Text("left out, with no golden: {names}", names=short_list(result.not_compared)))
    return Compared(points, result.first_wrong)


def whole_of(judged: Judged) -> Whole:
    point, assembled = judged.point, judged.point._whole
    warnings: list[str] = [Text("{name}: a guess: {guess}", name=point.name, guess=guess) for guess in point.guesses]
    flaws = [flaw for flaw in (point.first, *judged.other_flaws) if flaw and flaw.kind != "value"]
    warnings += [point.name + COLON + flaw.message for flaw in flaws]
    if point.compared > np.count_nonzero(assembled.covered):
        template = "tiles of {name} overlap; where one of the overlapping values is wrong, that value is used"
        warnings.append(Text(template, name=point.name))
    given_label = None if point.label == point.expression else point.label  # two descs can dump one variable
    in_golden = f" = {point.golden_key}" if point.golden_key and point.golden_key != point.label else ""
    return Whole(
        name=point.name + in_golden if judged.golden else Text("{name}, tile by tile", name=point.name),
        key=_key(point.descs, given_label or point.golden_key, point.launch),
        launch=point.launch,
        data_type=assembled.actual_values.data_type,
        values=assembled.raw_actual,
        covered=assembled.covered,
        expected=assembled.raw_expected,
        expected_type=assembled.expected_values.data_type,
        wrong=assembled.wrong,
        warnings=warnings,
    )


def _key(descs: list[int], label: str | None, launch: int | None) -> str:
    name = file_safe(label) if label else "_".join(f"desc{desc}" for desc in descs[:1]) or "tensor"
    return f"launch{launch}_{name}" if launch else name


def wholes(source: Source, against: Sequence[str], options: DiffOptions, listener: Listener) -> Iterator[Whole]:
    if not against:
        yield from _without_a_golden(source, options, listener)
        return
    for point in compared_with(source, against, options, listener).points:
        if not point.golden:
            raise OptionError(Text("another dump does not give the tiles' places; to assemble them, name a golden"))
        yield whole_of(point)


def _without_a_golden(source: Source, options: DiffOptions, listener: Listener) -> Iterator[Whole]:
    collector, view = Collector(listener, strict=False), View(None, None, source.labels)
    if options.layout:
        template = (
            "with no golden, --shape is the shape of the whole tensor; "
            "give the tiles' shape and layout in a labels file"
        )
        raise OptionError(Text(template))
    rows, chosen = collector.all_tensors(source, options.filters)
    listener.done_reading()
    if any(found.severity == "error" for found in collector.failures()):
        listener.say("warning", _RUN_FAILED)
    order, given = dump_order(rows), options.placement()
    (rows, stored), chosen = view.describe(without_source_labels(rows.take(order))), chosen[order]
    placeless, any_placed = [], False
    for members in _checkpoints(rows, chosen):
        tiles = rows.take(members)
        first, descs = tiles.shared_of(0), descs_in(tiles)
        name = name_of_descs(descs, first.label)
        if tiling := _tiling(tiles, stored.take(members), source.labels.of(first), given):
            any_placed, kept, key = True, chosen[members], _key(descs, first.label, first.launch)
            yield whole_of_tiles(
                tiles.take(kept), tiling.take(kept), name=name, key=key, shape=parse_shape(options.shape)
            )
        else:
            placeless.append(name)
    for warning in view.warnings():
        listener.say("warning", warning)
    if not placeless and not any_placed:
        raise InputError(Text("there are no tensors to assemble with these filters"))
    if not any_placed:
        template = (
            "the places of the tiles of {names} are unknown; "
            "name a golden with --against, or give the places in a labels file or with --place"
        )
        raise OptionError(Text(template, names=short_list(placeless)))
    if placeless:
        template = "left out, because the places of their tiles are unknown: {names}"
        listener.say("note", Text(template, names=short_list(placeless)))


def _checkpoints(rows: TensorRows, chosen: Array) -> list[Ints]:
    """The rows of each, launch by launch, if any of them is chosen."""
    if not chosen.any():
        return []
    launches = launches_in(rows)
    each = (sorted(checkpoints_in(rows, own), key=lambda some: rows.order[some].min()) for _, own in launches)
    return [some for checkpoints in each for some in checkpoints if chosen[some].any()]


def _tiling(tiles: TensorRows, stored: Tiling, label: Label | None, given: Placement) -> Tiling | None:
    if placement := placement_of(label, given):
        if not all(shared.complete for shared in tiles.shared_in_use()):
            template = "a tile has lost values, so the others could be misplaced; assemble with --against"
            raise OptionError(Text(template))
        return placement.tiling(tiles, stored)
    return stored if label and label.tiles else None


def export_wholes(wholes: Iterable[Whole], listener: Listener, *, output: str, to: str | None, force: bool) -> int:
    """Write all files or none, and return the number of tensors."""
    to = to or default_format(output)
    if to not in ("npy", "npz"):
        raise OptionError(Text("an assembled tensor can be written as npy or npz, but not as {format}", format=to))
    names, written = arrays.Names(None), []

    def npy_files() -> arrays.NpyFiles:
        for whole in wholes:
            name = names.unused(whole.key)
            written.append(name)
            for warning in whole.warnings:
                listener.say("warning", warning)
            yield name, arrays.npy_parts(whole.values.shape, whole.with_nan_in_holes())
            if whole.holes:
                mask = names.unused(f"{name}.covered")
                text = plural(
                    whole.holes,
                    "no tile covers 1 value of {name}; it is NaN, and false in {mask}",
                    "no tile covers {count:,} values of {name}; these are NaN, and false in {mask}",
                    name=name,
                    mask=mask,
                )
                listener.say("warning", text)
                flat = whole.covered.reshape(-1)
                yield (
                    mask,
                    arrays.npy_parts(whole.covered.shape, (flat[part] for part in chunks_of(len(flat), 1 << 20))),
                )

    with new_output(output, to, force) as path:
        (arrays.write_npz if to == "npz" else arrays.write_npy)(path, npy_files())
    return len(written)
