"""Lay a checkpoint into its golden, by a tiling or by the user's strides, and say what does not add up."""

from dataclasses import dataclass, replace

import numpy as np

from dumpview.analysis.diff.golden.checkpoints import Goldens, Group, golden_name
from dumpview.analysis.diff.golden.describing import describe, guesses_of, idle_cores
from dumpview.analysis.diff.pairing import InGolden, Pairing, earliest
from dumpview.analysis.diff.result import Kind, Pattern
from dumpview.analysis.diff.segments import Segments
from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, ints
from dumpview.model.dtypes import Array
from dumpview.model.names import counted
from dumpview.tensors.finding.coverage import could_be_a_sample, is_sample
from dumpview.tensors.finding.padding import inside_golden
from dumpview.tensors.finding.sides import Target
from dumpview.tensors.finding.survey import survey
from dumpview.tensors.placement import Placement
from dumpview.tensors.shapes import coordinates
from dumpview.tensors.tiling import NOWHERE, Coverage, TileLayout, Tiling, without_padding

_HOW_TO_PLACE = (
    "Give --core-stride and --loop-stride, or list the tiles in a labels file, or use a golden of varied values"
)


@dataclass(kw_only=True)
class Placing:
    """One checkpoint. `chosen` marks the members that the filters keep."""

    group: Group
    source: int
    chosen: Array
    goldens: Goldens
    coverage: str
    dumped_places: dict[int, Ints]  # from `View.apply`
    whole_shape: tuple[int, ...] | None = None  # if the user gave the golden one

    def __post_init__(self) -> None:
        self._pairing = Pairing(source=self.source, members=self.group.rows, judged=self.chosen)

    @property
    def _target(self) -> Target:
        return self.goldens.target(self.group.key, self.group.data_type)

    def _in_golden(self) -> InGolden:
        key, shape = self.group.key, self.whole_shape or self._target.shape
        return InGolden(key=key, rank=self.goldens.ranks[key], shape=shape, guesses=list(self.group.guesses))

    def _flag(self, tiles: Ints, kind: Kind, text: str, *, actual: int, count: int = 1) -> None:
        """At the earliest of these tiles that the filters keep."""
        if len(tiles := tiles[self.chosen[tiles]]):
            rows, expected = self.group.rows.take(tiles), self._target.size if self.group.has_golden else 0
            first = self._pairing.difference_at(
                rows, earliest(rows), kind, actual=actual, expected=expected, message=text
            )
            self._pairing.add_flaw(first, count)

    def _flag_all(self, kind: Kind, text: str) -> Pairing:
        self._flag(np.arange(len(self.chosen)), kind, text, actual=self.group.total)
        return self._pairing

    def not_compared(self) -> Pairing:
        return self._pairing

    def unplaced(self, why: str) -> Pairing:
        if self.group.has_golden:
            self._pairing.golden = replace(self._in_golden(), coverage=0.0)
        return self._flag_all("unplaced", why)

    def without_a_place(self) -> Pairing:
        """For a checkpoint whose golden is known, but whose values do not say where they lie in it."""
        sizes = f"it has {self._sizes()}"
        if other := self._other_raw_type():
            self._pairing.golden = replace(self._in_golden(), coverage=0.0)
            return self._flag_all("size", f"{sizes}; its values are found if that is read with --golden-type {other}")
        name = golden_name(self.group.key)
        found = "are too plain to search" if self._target.is_plain else "were not found in it"
        return self.unplaced(f"its place in {name} is unknown: the values {found}, and {sizes}. {_HOW_TO_PLACE}")

    def _sizes(self, total: int | None = None) -> str:
        tiles = counted(len(self.chosen), "tile")
        return f"{counted(total or self.group.total, 'value')} in {tiles}, and the golden has {self._target.size:,}"

    def _other_raw_type(self) -> str | None:
        golden, group = self.goldens.golden, self.group
        if golden.forced or not golden.is_raw_at(group.key) or not group.total:
            return None
        for name in ("float32", "float16", "bfloat16", "float64", "int32", "int64"):
            target = self.goldens.readable([group.key], dtypes.KNOWN[name]).get(group.key)
            if target and name != group.data_type.name and survey(group.tiles, target, 0):
                return name
        return None

    # By a tiling

    def inferred(self) -> Pairing:
        inference = self.group.inference
        assert inference
        tiling = inference.tiling
        golden = self._lay(tiling, by_address=inference.by_address)
        golden.guesses += guesses_of(inference)
        if inference.wrong_order:
            golden.patterns.append(_order_pattern(inference.wrong_order))
        where = "its GM address lies outside the golden" if inference.by_address else "it lies past the golden's end"
        self._flag(inference.beyond, "size", f"{where}: the dump has {self._sizes()}", actual=self.group.total)
        surplus = np.setdiff1d(np.flatnonzero(~tiling.placed), inference.beyond)
        text = (
            f"{counted(len(surplus), 'tile')} of {len(tiling):,} cannot be found in {golden_name(self.group.key)}, "
            "and the others leave no room. They are wrong, or hold something else, such as an unfinished sum. "
            "Leave them out with --loop or --core, or list the tiles in a labels file"
        )
        self._flag(surplus, "unplaced", text, actual=self.group.total, count=len(surplus))
        return self._pairing

    def pinned(self, tiling: Tiling) -> Pairing:
        """By the tiles that a labels file lists."""
        unlisted, size = np.flatnonzero(~tiling.placed), self._target.size
        outside = np.flatnonzero(tiling.starts >= size)
        tiling.starts = np.where(tiling.starts < size, tiling.starts, NOWHERE)
        if any(
            size % stride for layout in tiling.layouts for stride in (layout.row_stride, layout.plane_stride) if stride
        ):
            return self._flag_all("size", f"the golden's {size:,} values are no whole rows of the labels file's stride")
        inside = np.minimum(tiling.valid, inside_golden(tiling, size))
        outside = np.union1d(outside, np.flatnonzero(tiling.placed & (inside != tiling.valid).any(axis=1)))
        tiling.valid = inside
        self._lay(tiling)
        self._flag(
            unlisted, "extra", "the labels file gives this tile no place", actual=self.group.total, count=len(unlisted)
        )
        self._flag(
            outside,
            "size",
            f"the labels file puts it outside the golden: the dump has {self._sizes()}",
            actual=self.group.total,
        )
        return self._pairing

    def _lay(self, whole: Tiling, by_address: bool = False) -> InGolden:
        pairing, target, placed = self._pairing, self._target, np.flatnonzero(whole.placed)
        pairing.golden = golden = replace(self._in_golden(), coverage=0.0)
        if not len(placed):
            return golden
        golden.tiles, golden.tiling = self.group.rows.take(placed), whole.take(placed)
        pairing.rows, moved = without_padding(golden.tiles, golden.tiling)
        pairing.dumped_places, pairing.judged = self._places_in_dump(golden.tiles, moved), self.chosen[placed]
        pieces = golden.tiling.pieces()
        pairing.expected = Segments(target.data_type, target.raw, pieces.start, pieces.length)
        covered = Coverage(pieces.start, pieces.length, target.size)
        kept = pairing.judged[pieces.tile]
        judged = covered if kept.all() else Coverage(pieces.start[kept], pieces.length[kept], target.size)
        sampled = bool(covered.uncovered) and is_sample(self.group.tiles, target, whole)
        golden.coverage = judged.covered / target.size
        golden.placement = describe(self.group.tiles, whole, by_address=by_address, is_sample=sampled)
        if covered.uncovered and self.coverage != "any" and not (sampled and self.coverage == "regular"):
            self._flag_hole(covered, whole)
        return golden

    def _places_in_dump(self, tiles: TensorRows, moved: dict[int, Ints]) -> dict[int, Ints]:
        """A tile's values can have been moved twice: by --layout, and by its tiling."""
        if not self.dumped_places:
            return moved
        places = dict(moved)
        for index, row in zip(*np.unique(self._pairing.rows.shared_index, return_index=True), strict=True):
            if (before := self.dumped_places.get(int(tiles.shared_index[row]))) is not None:
                places[int(index)] = before[moved[index]] if index in moved else before
        return places

    def _flag_hole(self, covered: Coverage, tiling: Tiling) -> None:
        # Among the holes of a sample, the one that tells is the largest.
        is_sampled = could_be_a_sample(self.group.tiles, self._target)
        hole = int(np.argmax(covered.hole_ends - covered.hole_starts)) if is_sampled else 0
        start, shape = int(covered.hole_starts[hole]), self.whole_shape or self._target.shape
        place = coordinates(start, shape)
        accepts = (
            "--coverage regular"
            if self.coverage == "full" and is_sample(self.group.tiles, self._target, tiling)
            else "--coverage any"
        )
        text = (
            f"the tiles cover {covered.covered:,} of the {covered.size:,} values of {golden_name(self.group.key)}, "
            f"and the {'largest' if is_sampled else 'first'} hole is at {list(place or [start])}. "
        )
        overlaps = self.group.total == covered.size and bool(tiling.placed.all())
        if overlaps:
            text += "They have as many values as it has, but overlap: an offset or a stride is probably wrong"
        else:
            text += f"{idle_cores(self.group.tiles)}That work was not done, or not dumped; {accepts} accepts it"
        candidates = np.flatnonzero(self.chosen & tiling.placed)
        if len(candidates):
            distance = start - tiling.starts[candidates]
            nearest = candidates[np.lexsort((np.abs(distance), distance < 0))[:1]]
            self._flag(nearest, "size", text, actual=covered.covered)
            self._pairing.first_flaws[-1].golden_index, self._pairing.first_flaws[-1].golden_coordinates = start, place
            self._pairing.first_flaws[-1]._from_overlap = overlaps

    # By strides or addresses

    def explicit(self, placement: Placement) -> Pairing:
        pairing, target, tiles, chosen = self._pairing, self._target, self.group.rows, self.chosen
        complete = tiles.broadcast([shared.complete for shared in tiles.shared_fields])
        whole = replace(tiles, count=np.where(complete, tiles.count, tiles.dump_size))
        if not placement.exact and not chosen.all() and whole.count[chosen].sum() == target.size:
            tiles, whole, chosen = tiles.take(chosen), whole.take(chosen), chosen[chosen]  # a golden of just these
        tile, starts, counts = placement.segments(whole, placement.starts(whole))
        # Each tile is compared up to where it leaves the golden or its own values end.
        inside = np.where(starts < 0, 0, np.clip(target.size - starts, 0, np.minimum(counts, tiles.count[tile])))
        if placement.row_stride is not None:
            inside[np.isin(tile, tile[starts < 0])] = 0
        pairing.rows, pairing.judged = replace(tiles, count=ints(np.bincount(tile, inside, len(tiles)))), chosen
        pairing.dumped_places = self.dumped_places
        pairing.expected = Segments(target.data_type, target.raw, starts, inside)
        covered = Coverage(starts[chosen[tile]].clip(0), inside[chosen[tile]], target.size).covered
        words = "by GM address" if placement.by_address else "at the strides given" if placement.exact else "end to end"
        pairing.golden = replace(
            self._in_golden(), coverage=covered / max(target.size, 1), placement=words, tiles=tiles
        )
        pairing.golden.row_stride = placement.row_stride
        if misfit := self._misfit(placement, starts, counts):
            self._flag(np.arange(len(self.chosen)), "size", misfit[1], actual=misfit[0])
        return pairing

    def _misfit(self, placement: Placement, starts: Ints, counts: Ints) -> tuple[int, str] | None:
        """The dump's size and what is wrong with it, if the two do not add up."""
        size, total, end = self._target.size, int(counts.sum()), int((starts + counts).max(initial=0))
        sizes = f"the dump has {self._sizes(total)}"
        if not (placement.exact or placement.by_address):
            if total == size or (total < size and self.coverage == "any"):
                return None
            return total, sizes + self._hint_for_a_multiple(total)
        if end > size or starts.min(initial=0) < 0:
            return end, f"the tiles reach from {starts.min():,} to {end:,}, and the golden has {size:,} values"
        if self.coverage == "any" or not Coverage(starts, counts, size).uncovered:
            return None
        if self.coverage == "regular" and (placement.exact or _is_comb(starts, counts, size)):
            return None
        return total, f"{sizes}; if the gaps are meant, give --coverage any"

    def _hint_for_a_multiple(self, total: int) -> str:
        small, large = sorted((total, self._target.size))
        if not small or large % small:
            return ""
        raw = " Is --golden-type right?" if self.goldens.golden.is_raw_at(self.group.key) else ""
        return f".{raw} For parts or copies of tiles, give --core-stride and --loop-stride"


def _is_comb(starts: Ints, counts: Ints, size: int) -> bool:
    """The first values of every tile make an even comb that reaches the end; a lost tile breaks it."""
    steps = np.diff(np.append(np.unique(starts), size))
    return bool(len(steps) > 1 and (steps[:-1] == steps[0]).all() and steps[-1] <= steps[0] and counts.max() < steps[0])


def _order_pattern(layout: TileLayout) -> Pattern:
    matrix = f"{layout.rows}x{layout.columns}"
    if layout.order == "transposed":
        return Pattern("transposed", f"the tile is the transpose of the expected {matrix} matrix")
    undo = f"--shape {matrix} --layout {layout.order} undoes it"
    return Pattern(
        "fractal", f"the tile is a {matrix} matrix in {layout.order.upper()} order, outside a cube buffer; {undo}"
    )
