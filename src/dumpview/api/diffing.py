"""The steps of `diff`, for the command and the library alike."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dumpview.analysis.diff.dumps import pair_dumps, renamed_as, sources_in
from dumpview.analysis.diff.judge import judge
from dumpview.analysis.diff.pairing import Pairing
from dumpview.analysis.diff.result import Result
from dumpview.analysis.diff.sources import Side, pair_sources
from dumpview.analysis.diff.tolerance import Tolerance
from dumpview.analysis.select import Selection
from dumpview.api.diff_golden import pair_with_golden
from dumpview.api.diff_reading import Collector, without
from dumpview.api.reading import existing_paths
from dumpview.api.source import Filters, Listener, Source
from dumpview.formats.golden.reader import DumpWithoutRecords, Golden, from_memory, open_golden
from dumpview.io.paths import STDIN
from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, group_rows
from dumpview.model.dtypes import Array
from dumpview.model.errors import InputError, OptionError
from dumpview.tensors.placement import Placement
from dumpview.tensors.retype import type_named
from dumpview.tensors.shapes import parse_layout, parse_shape
from dumpview.tensors.view import View

COVERAGES = ("full", "regular", "any")


@dataclass(frozen=True, kw_only=True)
class DiffOptions:
    """The options of `dumpview diff`, under their own names."""

    filters: Filters = field(default_factory=dict)
    against: Filters = field(default_factory=dict)  # the cores, descs or launches to compare with
    rtol: float | None = None
    atol: float | None = None
    share: float = 0
    standard: str | None = None
    golden_type: str | None = None
    place: str = "auto"
    coverage: str = "regular"
    base: int | None = None
    core_stride: int | None = None
    loop_stride: int | None = None
    row_stride: int | None = None
    offset: int | None = None
    shape: Any = None
    layout: str | None = None
    strict: bool = False  # whether damaged input raises


def diff(actual: Source, expected: Any, options: DiffOptions, listener: Listener) -> Result:
    """`expected` is a `Source`, a path, an array or a mapping of arrays; or None, to compare within `actual`."""
    if options.coverage not in COVERAGES:
        raise OptionError(f"coverage: {options.coverage!r} is none of {', '.join(COVERAGES)}")
    try:
        return _Diff(actual, options, listener).result(expected)
    finally:
        listener.done_reading()


class _Diff:
    def __init__(self, actual: Source, options: DiffOptions, listener: Listener) -> None:
        self._actual, self._options, self._listener = actual, options, listener
        self._tolerance = Tolerance(options.rtol, options.atol, options.share, options.standard)
        self._placement = Placement(
            place=options.place,
            base=options.base,
            core_stride=options.core_stride,
            loop_stride=options.loop_stride,
            row_stride=options.row_stride,
            offset=options.offset,
        )
        self._view = View(parse_shape(options.shape), parse_layout(options.layout), actual.labels)
        self._notes: list[str] = []
        self._unused_goldens: list[str] = []
        self._collector = Collector(listener, strict=options.strict)

    def result(self, expected: Any) -> Result:
        other = self._open(expected)
        pairings = self._with_golden(other) if isinstance(other, Golden) else self._with_dump(other)
        result = judge(pairings, self._tolerance, labels=self._actual.labels, unused_goldens=self._unused_goldens)
        result.notes = [*self._collector.notes(), *self._view.warnings(), *result.notes, *self._notes]
        if not result.compared and not result.first_wrong:
            raise InputError("; ".join(["no values were compared", *result.notes]))
        return result

    def _open(self, expected: Any) -> Source | Golden | None:
        forced = type_named(self._options.golden_type) if self._options.golden_type else None
        if isinstance(expected, str | os.PathLike):
            expected = replace(self._actual, paths=existing_paths(expected))
            _refuse_overlap(self._actual, expected)
            return open_golden(expected.paths[0], forced) or expected
        if isinstance(expected, Source):
            _refuse_overlap(self._actual, expected)
            return replace(expected, as_type=self._actual.as_type)
        return None if expected is None else from_memory(expected, forced)

    def _tensors(self, source: Source, filters: Filters) -> TensorRows:
        return self._collector.tensors(source, filters)

    def _filters_without(self, *names: str) -> Filters:
        return without(self._options.filters, *names)

    def _with_golden(self, golden: Golden) -> Iterable[Pairing]:
        rows, chosen = self._collector.all_tensors(self._actual, self._options.filters)
        if golden.doubt and not _has_size_of_a_checkpoint(golden, rows, chosen):
            if not isinstance(golden.doubt, DumpWithoutRecords):
                raise golden.doubt
            return self._with_dump(replace(self._actual, paths=(golden.name,)), rows.take(chosen))
        if self._options.against:
            raise OptionError("the --against options compare dumps, and this is a golden")
        if not chosen.any():
            (selection := Selection(**self._options.filters)).mask(rows)
            raise _nothing(selection, rows)
        pairs = pair_with_golden(
            rows,
            golden,
            chosen=chosen,
            filters=self._options.filters,
            placement=self._placement,
            view=self._view,
            coverage=self._options.coverage,
            on_progress=partial(self._listener.working, "finding tiles"),
        )
        self._notes, self._unused_goldens = pairs.notes, pairs.unused_goldens
        return pairs.pairings

    def _with_dump(self, expected: Source | None, ours: TensorRows | None = None) -> Iterable[Pairing]:
        against = self._options.against
        if self._placement not in (Placement(), Placement(place="order")):
            raise OptionError("tiles are placed only in a golden; two dumps are matched by core, desc and loop")
        lifted = [*against, "label"] if "desc" in against else list(against)
        their_filters = {**self._filters_without(*lifted), **against}
        if expected:
            ours = self._tensors(self._actual, self._options.filters) if ours is None else ours
            ours, places = self._view.apply(ours)
            theirs, _ = self._view.apply(self._tensors(expected, their_filters))
            partners = self._partners(ours, theirs, expected)
        elif against:
            both, places = self._view.apply(self._tensors(self._actual, self._filters_without(*lifted)))
            ours, theirs = _split(both, _selection(self._options.filters), _selection(their_filters))
            partners = {source: source for source in sources_in(both)}
        else:
            raise OptionError("name what to compare with: a dump or a golden, or --against-core or --against-desc")
        if against and not (len(ours) and len(theirs)):
            raise InputError("there are no tensors to compare on both sides")
        if not len(ours) and not len(theirs):
            raise InputError("there are no tensors to compare")
        for name in against:
            theirs = renamed_as(theirs, ours, name)
        return _with_places(pair_dumps(ours, theirs, partners), places)

    def _partners(self, ours: TensorRows, theirs: TensorRows, expected: Source) -> dict[str, str]:
        our_side, their_side = Side(self._actual.paths, sources_in(ours)), Side(expected.paths, sources_in(theirs))
        partners = pair_sources(our_side, their_side)
        self._notes += partners.notes
        if not self._options.against and not _same_paths(self._actual, expected):
            _refuse_the_same_file(partners.of_expected, self._actual, expected)
        return partners.of_expected


def _same_paths(actual: Source, expected: Source) -> bool:
    return list(map(os.path.realpath, actual.paths)) == list(map(os.path.realpath, expected.paths))


def _refuse_overlap(actual: Source, expected: Source) -> None:
    """A dump that is compared with itself by mistake would always pass."""
    if STDIN in actual.paths and STDIN in expected.paths:
        raise OptionError("only one of the two can come from standard input")
    for ours in set(actual.paths) - {STDIN}:
        for theirs in set(expected.paths) - {STDIN}:
            if Path(theirs).resolve() in (*Path(ours).resolve().parents, *Path(ours).absolute().parents):
                raise OptionError(f"the folder {theirs} holds {ours} itself; name a golden file, or another dump")


def _refuse_the_same_file(partners: dict[str, str], actual: Source, expected: Source) -> None:
    """The same, where it shows only in the folders. Our JSON names the file that it was made from, which is fine."""
    for theirs, ours in partners.items():
        found_there = ours.startswith(actual.paths) and theirs.startswith(expected.paths)
        if found_there and os.path.exists(ours) and os.path.exists(theirs) and os.path.samefile(ours, theirs):
            raise OptionError(f"{ours} is on both sides, and would be compared with itself")


def _has_size_of_a_checkpoint(golden: Golden, rows: TensorRows, chosen: Array) -> bool:
    size = len(golden.tensors[None].data)
    for some in (rows, rows.take(chosen)):
        for _, one_launch in some.grouped_by(lambda shared: (shared.source, shared.launch)):
            tiles = some.take(one_launch)
            types = [golden.forced or dtypes.named(shared.data_type) for shared in tiles.shared_fields]
            sizes = tiles.count * tiles.broadcast([data_type.itemsize for data_type in types])
            labels = tiles.broadcast([shared.label or "" for shared in tiles.shared_fields])
            totals = [np.bincount(group_rows(column)[1], sizes) for column in (tiles.desc, labels)]
            if size in np.concatenate(totals):
                return True
    return False


def _split(both: TensorRows, wanted: Selection, reference: Selection) -> tuple[TensorRows, TensorRows]:
    is_ours, is_theirs = wanted.mask(both), reference.mask(both)
    for selection, mask in ((wanted, is_ours), (reference, is_theirs)):
        if not mask.any():
            raise _nothing(selection, both)
    return both.take(is_ours & ~is_theirs), both.take(is_theirs)


def _with_places(pairings: Iterable[Pairing], places: dict[int, Ints]) -> Iterator[Pairing]:
    for pairing in pairings:
        pairing.dumped_places = places
        yield pairing


def _selection(filters: Filters) -> Selection:
    """For tensors that are collected, and so have passed the filters of type already."""
    kept: dict[str, Any] = {name: value for name, value in filters.items() if name not in ("type", "data_type")}
    return Selection(**kept)


def _nothing(selection: Selection, rows: TensorRows) -> InputError:
    return InputError(selection.no_match() if len(rows) else "there are no tensors to compare")
