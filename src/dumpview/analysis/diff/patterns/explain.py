"""Choose the patterns that describe a wrong checkpoint, and the hints that go with them."""

import math

import numpy as np

from dumpview.analysis.diff.compared import Compared
from dumpview.analysis.diff.outcome import Judged
from dumpview.analysis.diff.patterns.causes import Pattern
from dumpview.analysis.diff.patterns.earlier import PreviousTiles
from dumpview.analysis.diff.patterns.lines import LineErrors
from dumpview.analysis.diff.patterns.moved import MovedValues
from dumpview.analysis.diff.patterns.regions import Regions
from dumpview.analysis.diff.patterns.spacing import alignment, spacing
from dumpview.analysis.diff.patterns.values import WrongValues
from dumpview.analysis.diff.result import Checkpoint
from dumpview.analysis.diff.tolerance import scaled_atol
from dumpview.messages import Text
from dumpview.model.columns import Ints
from dumpview.tensors.shapes import format_shape

_SAMPLE = 1 << 14  # of the wrong values, spread evenly, if there are more
_LONGEST_STRETCH = 4096  # values after the first wrong one, on which a pattern is tried in full
_WIDESPREAD = 0.1  # of the values; a rounding step leaves its errors in many more
_NEAR_MISS = 10  # times the absolute tolerance
# What a pattern makes needless. Another order, for one, leaves some rows and columns in place, which is no news.
_SUPERSEDES = {
    "stale": ("shift", "misplaced", "tail"),
    "saturated": ("constant", "never_written"),
    "pitch": ("tail", "rows", "columns", "alignment"),
    "stride": ("tail", "rows", "columns", "alignment"),
    "alignment": ("rows", "columns", "constant", "non_finite", "shift", "misplaced"),
    "transposed": ("rows", "columns"),
    "fractal": ("rows", "columns"),
}


def explain(judged: Judged, compared: Compared) -> list[str]:
    """Give the checkpoint its patterns and its map. The result is hints, for if it is the first wrong one."""
    point, regions = judged.point, Regions(compared.pairing, compared.errors.wrong)
    wrong, stretch = compared.errors.wrong.sample(_SAMPLE), _stretch(compared)
    values = WrongValues(compared.rule, wrong, stretch)
    with np.errstate(all="ignore"):
        small_fault = compared.small_fault if values.are_often_within_tolerance else None
        if small_fault:
            of_values = [small_fault]
        else:
            of_values = _of_values(point, compared, values)
            if values.are_varied and not any(pattern.name in ("stale", "rounding") for pattern in of_values):
                of_values += _moved(compared, regions, wrong, stretch, is_explained=bool(of_values))
            if not of_values:
                of_values += filter(None, [LineErrors(compared, wrong).pattern()])
        at_ends = alignment(compared, wrong)
        hints = [] if of_values or at_ends else _hints(point, compared, values)
    if not hints and all(pattern.name == "pitch" for pattern in of_values):  # blocks laid end to end have a pitch too
        hints = _placement_hints(point, compared, regions)
    if small_fault:
        template = (
            "some errors of {name} are within the tolerance, but they count as wrong, because rounding cannot cause "
            "their pattern"
        )
        hints.append(Text(template, name=point.name))
    point.patterns = _without_repeats([*filter(None, [at_ends]), *regions.patterns(), *of_values])
    judged.picture = regions.error_map()
    return hints


def _of_values(point: Checkpoint, compared: Compared, values: WrongValues) -> list[Pattern]:
    if found := [pattern for pattern in (values.uniform(), values.saturated()) if pattern]:
        return found
    density = point.mismatched / compared.whole.rows.count[compared.wrong_tiles].sum()
    if pattern := values.rounding(density) or values.factor():
        return [pattern]
    # On a ramp, the previous tile is off by a constant too, and nothing tells the two apart.
    offset, previous = values.offset(), PreviousTiles(compared).pattern()
    if offset and previous and previous.name != "stale":
        return [offset]
    return [pattern for pattern in (previous, offset) if pattern]


def _moved(compared: Compared, regions: Regions, wrong: Ints, stretch: Ints, *, is_explained: bool) -> list[Pattern]:
    moved = MovedValues(compared, wrong, stretch)
    shift, found = moved.shift(), moved.order(regions.tile_shape)
    if not found and not is_explained:
        found = (None if shift else spacing(compared, int(wrong[0]))) or moved.misplaced()
    return [pattern for pattern in (shift, found) if pattern]


def _stretch(compared: Compared) -> Ints:
    """The positions from the first wrong value to the last one near it in its tile."""
    span, wrong = compared.span_of(int(compared.wrong_tiles[0])), compared.errors.wrong
    first = int(wrong.first(1, span)[0])
    return first + np.arange(np.flatnonzero(wrong[first : min(span.stop, first + _LONGEST_STRETCH)])[-1] + 1)


def _without_repeats(patterns: list[Pattern]) -> list[Pattern]:
    by_name: dict[str, Pattern] = {}
    for pattern in patterns:
        by_name.setdefault(pattern.name, pattern)
    needless = {name for found in by_name for name in _SUPERSEDES.get(found, ())}
    return [pattern for pattern in by_name.values() if pattern.name not in needless]


def _hints(point: Checkpoint, compared: Compared, values: WrongValues) -> list[str]:
    """For errors that follow no pattern."""
    rule, atol = compared.rule, _rounded_up(compared.errors.passing_atol)
    if point.mismatched >= _WIDESPREAD * point.compared and values.could_be_float16_rounding():
        template = (
            "the errors of {name} are of the size of float16 rounding. If a step that was not dumped works in "
            "float16, they are to be expected: give --rtol 1e-3 --atol {atol:.2g}"
        )
        return [Text(template, name=point.name, atol=scaled_atol(1e-3, rule.typical))]
    if not compared.errors.non_finite and 0 < atol <= _NEAR_MISS * rule.ceiling.atol:
        return [
            Text(
                "{name} is only slightly beyond the tolerance: it would pass with --atol {atol:.2g}",
                name=point.name,
                atol=atol,
            )
        ]
    return []


def _placement_hints(point: Checkpoint, compared: Compared, regions: Regions) -> list[str]:
    golden, tile = compared.pairing.golden, regions.tile_shape
    if not (golden and not golden.is_inferred and golden.shape and tile) or 2 * point.mismatched <= point.compared:
        return []
    if golden.row_stride is not None or len(golden.shape) < 2 or tile[-1] >= golden.shape[-1]:
        return []
    template = (
        "tiles of {tile} were placed end to end in a golden of {whole}; "
        "if they are blocks of it, add --row-stride {stride}"
    )
    return [Text(template, tile=format_shape(tile), whole=format_shape(golden.shape), stride=golden.shape[-1])]


def _rounded_up(number: float) -> float:
    """Return it with two digits."""
    unit = 10 ** (math.floor(math.log10(number)) - 1) if 0 < number < math.inf else 0
    return (math.floor(number / unit) + 1) * unit if unit else 0
