"""Lay a checkpoint into its golden by its tiling, and say what does not add up."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dumpview import messages
from dumpview.analysis.diff.difference import Kind
from dumpview.analysis.diff.golden.description import describe, doubt_in_words, guesses_of, idle_cores
from dumpview.analysis.diff.pairing import Claim, Flaw, InGolden, Pairing
from dumpview.analysis.diff.segments import Segments
from dumpview.messages import COLON, PERIOD, Text, joined
from dumpview.model.columns import Ints, ints
from dumpview.model.dtypes import Array
from dumpview.model.steps import Step
from dumpview.model.verdict import Verdict
from dumpview.tensors.infer.extents import is_sample
from dumpview.tensors.infer.groups import Doubt, Group
from dumpview.tensors.infer.holes import first_gap
from dumpview.tensors.infer.score import Match
from dumpview.tensors.infer.sides import Target
from dumpview.tensors.placement import Placement
from dumpview.tensors.shapes import coordinates
from dumpview.tensors.tiling import Coverage, Tiling, without_padding

_ANOTHER_TENSOR = 1 / 3  # of the tiles; so many with no room may be another tensor under the same desc


def golden_name(key: str | None) -> str:
    return Text("the golden") if key is None else key


@dataclass(kw_only=True)
class Placing:
    """One checkpoint. `chosen` marks the tiles that the filters keep, and `others` are the launch's other matches."""

    group: Group
    target: Target
    others: Sequence[Match]
    source: int
    chosen: Array
    placement: Placement | None  # if the user's strides gave the tiling
    coverage: str
    claim: Claim
    step: Step | None
    rounding: str | None  # of a golden that is text
    other_type: str | None  # as which a raw golden would hold the values

    def pairing(self) -> Pairing:
        group, target = self.group, self.target
        shape = group.dumped.view.claim(target.size, group.kind.label) or target.shape
        self._golden = InGolden(
            key=target.key, rank=target.rank, shape=shape, coverage=0.0, claim=self.claim, step=self.step
        )
        self._golden.is_result, self._golden.running = group.is_result and not group.doubt, len(group.running)
        if len(group.running):
            self._golden.series = group.dumped.rows.take(np.union1d(group.members, group.running))
        self._pairing = Pairing(source=self.source, members=group.rows, judged=self.chosen, golden=self._golden)
        every = np.arange(len(self.chosen))
        if self.other_type:
            template = "{sizes}; the values match if the golden is read with --golden-type {type}"
            self._flag(every, "size", Verdict.DIFFERENT, Text(template, sizes=self._sizes(), type=self.other_type))
        elif group.given:
            self._lay_as_given(group.given)
        elif group.doubt and group.match:
            self._golden.doubt = doubt_in_words(group, golden_name(target.key), self._sizes())
            if group.doubt is not Doubt.UNPLACED:
                self._lay_as_inferred(group.match)
            self._pairing.flaws.clear()
            # This one stands if no value turns out to be wrong.
            if flaw := self._flag(every, "unplaced", Verdict.CANNOT_TELL, self._golden.doubt):
                flaw.is_stand_in = True
        elif group.match:
            self._flag_holes(self._lay_as_inferred(group.match))
        return self._pairing

    def _flag(self, tiles: Ints, kind: Kind, verdict: Verdict, text: str, actual: int | None = None) -> Flaw | None:
        """Add a flaw at the earliest of these tiles that the filters keep."""
        if not len(tiles := tiles[self.chosen[tiles]]):
            return None
        actual = int(self.group.rows.count.sum()) if actual is None else actual
        rows = self.group.rows.take(tiles)
        return self._pairing.add_flaw(rows, kind, verdict, text, actual=actual, expected=self.target.size)

    def _sizes(self) -> Text:
        total, tiles = messages.values(int(self.group.rows.count.sum())), messages.tiles(len(self.chosen))
        return Text(
            "the dump has {total} in {tiles}, and the golden has {size:,}",
            total=total,
            tiles=tiles,
            size=self.target.size,
        )

    def _lay(self, tiling: Tiling) -> Coverage:
        pairing, golden, target, placed = self._pairing, self._golden, self.target, np.flatnonzero(tiling.placed)
        pieces = tiling.take(placed).pieces()
        covered = Coverage(pieces.start, pieces.length, target.size)
        if len(placed):
            golden.tiles, golden.tiling = self.group.rows.take(placed), tiling.take(placed)
            pairing.rows, pairing.judged = without_padding(golden.tiles, golden.tiling), self.chosen[placed]
            pairing.expected = Segments(target.data_type, target.raw, pieces.start, pieces.length, [self.rounding])
            kept = pairing.judged[pieces.tile]
            judged = covered if kept.all() else Coverage(pieces.start[kept], pieces.length[kept], target.size)
            golden.coverage = judged.covered / target.size
        return covered

    def _lay_as_inferred(self, match: Match) -> Coverage:
        tiling, golden = match.tiling, self._golden
        if match.is_misordered:  # its place is known, but it is compared as rows
            tiling = tiling.copy()
            tiling.layouts = [layout._replace(order="nd") for layout in tiling.layouts]
        covered = self._lay(tiling)
        golden.is_inferred, golden.guesses = True, guesses_of(match)
        if tiling.placed.any():
            is_sampled = bool(covered.uncovered) and match.is_whole
            golden.placement = describe(
                self.group, tiling, by_address=match.schedule == "address", is_sample=is_sampled
            )
        surplus = np.flatnonzero(~tiling.placed & (self.claim is not Claim.STEP))
        counts = {"count": messages.tiles(len(surplus)), "sizes": self._sizes()}
        if match.schedule == "address":
            self._flag(
                surplus, "size", Verdict.DIFFERENT, Text("its GM address lies outside the golden: {sizes}", **counts)
            )
        elif len(surplus) < _ANOTHER_TENSOR * len(tiling) or self.group.target:
            self._flag(
                surplus, "size", Verdict.DIFFERENT, Text("the golden has no place for {count}: {sizes}", **counts)
            )
        else:
            template = (
                "the golden has no place for {count}. They are either wrong or part of another tensor. "
                "Leave them out with --loop or --core, or list the tiles in a labels file"
            )
            self._flag(surplus, "unplaced", Verdict.CANNOT_TELL, Text(template, **counts))
        return covered

    def _lay_as_given(self, given: Tiling) -> None:
        tiling, placement = given.within(self.target.size), self.placement
        covered = self._lay(tiling)
        unlisted = ~given.placed & (placement is None)
        outside = np.flatnonzero(~unlisted & (~tiling.placed | (tiling.sizes < given.sizes)))
        self._flag(
            np.flatnonzero(unlisted), "extra", Verdict.DIFFERENT, Text("the labels file gives this tile no place")
        )
        if placement is None:
            self._golden.placement = describe(self.group, tiling) if tiling.placed.any() else None
            text = Text("the labels file puts it outside the golden: {sizes}", sizes=self._sizes())
        else:
            template = (
                "by GM address" if placement.by_address else "at the strides given" if placement.exact else "end to end"
            )
            self._golden.placement, self._golden.row_stride = Text(template), placement.row_stride
            text = Text("it reaches outside the golden: {sizes}", sizes=self._sizes())
        self._flag(outside, "size", Verdict.DIFFERENT, text)
        first = self.group.rows.shared_of(0)
        if covered.uncovered and first.desc is None and first.complete and len(self.chosen) == 1:
            self._flag(ints([0]), "size", Verdict.DIFFERENT, self._sizes())  # a whole tensor of another size
        elif not len(outside) and not (
            placement and placement.spans(tiling, self.target.size) and self.coverage == "regular"
        ):
            self._flag_holes(covered)

    def _flag_holes(self, covered: Coverage) -> None:
        group, tiling = self.group, self._golden.tiling
        if not covered.uncovered or tiling is None or self.coverage == "any" or self.claim is Claim.STEP:
            return
        is_sampled = len(tiling) == len(group.tiles) and is_sample(group.tiles, self.target, tiling)
        gap = first_gap(group.match, self.others) if group.match and not is_sampled else None
        if self.coverage == "regular" and (is_sampled or (group.may_leave_holes and not (gap and gap.is_between))):
            return
        hole = int(np.argmax(covered.hole_ends - covered.hole_starts)) if 2 * covered.covered < covered.size else 0
        start = int(covered.hole_starts[hole])
        place = coordinates(start, self._golden.shape)
        facts = {"covered": covered.covered, "size": covered.size, "golden": golden_name(self.target.key)}
        template = "the tiles cover {covered:,} of the {size:,} values of {golden}, with a gap at {place}"
        parts = [Text(template, **facts, place=list(place or [start]))]
        if gap and self.chosen[gap.tile]:
            parts.insert(0, Text("this tile was not dumped"))
            verdict = Verdict.DIFFERENT if gap.is_between else Verdict.INCOMPLETE
            flaw = self._flag(ints([gap.tile]), "missing", verdict, joined(parts, COLON), covered.covered)
            assert flaw is not None
            _name_the_missing_tile(flaw, group, is_before=gap.is_before)
        else:
            accepts = "--coverage regular" if is_sampled else "--coverage any"
            parts += [
                *idle_cores(group.tiles),
                Text("That part was not computed, or not dumped; {option} accepts this", option=accepts),
            ]
            starts = group.given.starts if group.given else group.match.tiling.starts if group.match else ints()
            candidates = np.flatnonzero(self.chosen & (starts >= 0))
            nearest = candidates[np.lexsort((np.abs(start - starts[candidates]), start < starts[candidates]))[:1]]
            flaw = self._flag(nearest, "size", Verdict.INCOMPLETE, joined(parts, PERIOD), covered.covered)
        if flaw:
            flaw.count = int(flaw.difference.kind == "missing")  # a hole is no tile of a wrong size
            flaw.difference.golden_index, flaw.difference.golden_coordinates = start, place


def _name_the_missing_tile(flaw: Flaw, group: Group, *, is_before: bool) -> None:
    """The flaw names a tile beside it. A tile after the gap has the loop number that the missing one should have."""
    missing = flaw.difference
    if np.ptp(group.rows.desc) and not group.rows.loop.any() and missing.desc is not None:
        missing.desc += -1 if is_before else 1
    elif missing.loop is not None and not is_before:
        missing.loop += 1
