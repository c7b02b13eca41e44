"""A whole comparison, for the command and the library alike."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from dumpview.analysis.diff.dumps import pair_dumps, standing_in
from dumpview.analysis.diff.goldens import GoldenPairer
from dumpview.analysis.diff.measure import measure
from dumpview.analysis.diff.pairing import Pairing, Strand
from dumpview.analysis.diff.patterns import Values
from dumpview.analysis.diff.placement import Placement
from dumpview.analysis.diff.regions import Regions
from dumpview.analysis.diff.result import Checkpoint, Result
from dumpview.analysis.diff.tolerance import Rule, Tolerance
from dumpview.analysis.select import Selection
from dumpview.formats.golden.reader import Golden
from dumpview.model.batch import Batch, TensorRows
from dumpview.model.columns import Ints
from dumpview.model.dtypes import Array
from dumpview.model.errors import InputError, OptionError
from dumpview.model.ranges import Choice
from dumpview.tensors.collect import collect_tensors
from dumpview.tensors.shapes import format_shape
from dumpview.tensors.view import View

Filters = dict[str, Choice]
Reader = Callable[[Filters], Iterable[Batch]]  # gives what passes the filters, numbered by turns
_MOST_EXPLAINED = 8  # checkpoints whose patterns are looked for, from the first wrong one on


@dataclass
class Diff:
    filters: Filters
    against: Filters  # the cores, descs or launches to compare with, if not the same ones
    tolerance: Tolerance
    placement: Placement
    view: View
    _notes: list[str] = field(default_factory=list)

    def run(self, actual: Reader, expected: Reader | Golden | None) -> Result:
        if isinstance(expected, Golden):
            pairings, taken = self._with_golden(actual, expected)
        else:
            pairings, taken = self._with_dump(actual, expected)
        points: list[Checkpoint] = []
        explained: list[tuple[Any, Checkpoint]] = []
        for pairing in pairings:
            point, wrong = measure(pairing, self.tolerance, taken)
            points.append(point)
            if wrong is not None and point.first:
                # Explained at once, as pairings are too large to keep until it is known which come first.
                explained = sorted([*explained, (point.first._rank, point)], key=lambda entry: entry[0])
                dropped = explained.pop()[1] if len(explained) > _MOST_EXPLAINED else None
                if dropped:
                    dropped.patterns, dropped.error_map = [], None
                if dropped is not point:
                    self._explain(point, pairing, wrong)
        for _, point in explained[:1]:
            self._notes[:0] = point.doubts
        result = Result(sorted(points, key=lambda point: point.rank), [*self.view.warnings(), *self._notes])
        if not result.compared and not result.worst:
            raise InputError("; ".join(["no values were compared", *result.notes]))
        return result

    def _explain(self, point: Checkpoint, pairing: Pairing, wrong: Array) -> None:
        assert pairing.expected is not None
        regions = Regions(pairing, wrong)
        values = Values(
            pairing, pairing.expected, wrong, Rule(self.tolerance, Strand.of(pairing.rows), pairing.expected)
        )
        moved = list(values.patterns(regions.tile_shape))
        # Another order leaves some rows and columns in place, which is no news.
        reordered = any(pattern.name in ("transposed", "fractal") for pattern in moved)
        point.patterns = [p for p in regions.patterns() if not (reordered and p.name in ("rows", "columns"))] + moved
        point.error_map = regions.error_map()
        tile, whole = regions.tile_shape, pairing.golden_shape
        senseless = 2 * point.mismatched > point.compared and not moved and self.placement == Placement()
        if senseless and tile and whole and len(whole) > 1 and tile[-1] < whole[-1]:
            text = f"tiles of {format_shape(tile)} were laid end to end in a golden of {format_shape(whole)}"
            point.doubts = [f"{text}; if they are blocks of it, add --row-stride {whole[-1]}"]

    def _without(self, *names: str) -> Filters:
        return {name: value for name, value in self.filters.items() if name not in names}

    def _with_golden(self, actual: Reader, golden: Golden) -> tuple[Iterable[Pairing], dict[int, Ints]]:
        if self.against:
            raise OptionError("the --against options compare dumps, and this is a golden")
        selection = _selection(self.filters)
        # Other cores and loops decide where a tile lies, and so do the other descs of its label.
        rows = collect_tensors(actual(self._without("core", "loop", *["desc"] * bool(self.view.labels.by_name))))
        if self.view.labels.by_name and "desc" in self.filters:
            picked = Selection(desc=self.filters["desc"]).mask(rows)
            labels = {shared.label for shared in rows.take(picked).shared_in_use()} - {None}
            rows = (
                rows.take(picked | rows.broadcast([shared.label in labels for shared in rows.shared_fields]))
                if picked.any()
                else rows
            )
        rows, taken = self.view.apply(rows)
        if not (chosen := selection.mask(rows)).any():
            raise _nothing(selection, rows)
        return GoldenPairer(rows, chosen, golden, selection, self.placement, self.view, self._notes), taken

    def _with_dump(self, actual: Reader, expected: Reader | None) -> tuple[Iterator[Pairing], dict[int, Ints]]:
        if self.placement != Placement():
            raise OptionError("tiles are placed only in a golden; two dumps are matched by core, desc and loop")
        if not expected and not self.against:
            raise OptionError("name what to compare with: a dump or a golden, or --against-core or --against-desc")
        lifted = [*self.against, *["label"] * ("desc" in self.against)]
        theirs_filters = {**self._without(*lifted), **self.against}
        if expected:
            ours, taken = self.view.apply(collect_tensors(actual(self.filters)))
            theirs = self.view.apply(collect_tensors(expected(theirs_filters)))[0]
        else:
            both, taken = self.view.apply(collect_tensors(actual(self._without(*lifted))))
            wanted, reference = _selection(self.filters), _selection(theirs_filters)
            is_ours, is_theirs = wanted.mask(both), reference.mask(both)
            for selection, mask in ((wanted, is_ours), (reference, is_theirs)):
                if not mask.any():
                    raise _nothing(selection, both)
            ours, theirs = both.take(is_ours & ~is_theirs), both.take(is_theirs)
        if not (len(ours) and len(theirs)) and (self.against or not (len(ours) or len(theirs))):
            raise InputError("there are no tensors to compare" + " on both sides" * bool(self.against))
        for name in self.against:
            theirs = standing_in(theirs, ours, name)
        return pair_dumps(ours, theirs), taken


def _selection(filters: Filters) -> Selection:
    """For tensors that are held, and so have passed the filters of type already."""
    chosen: dict[str, Any] = {name: value for name, value in filters.items() if name not in ("type", "data_type")}
    return Selection(**chosen)


def _nothing(selection: Selection, rows: TensorRows) -> InputError:
    return InputError(selection.no_match() if len(rows) else "there are no tensors to compare")
