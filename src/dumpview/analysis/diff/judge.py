"""From pairings to the result."""

from collections.abc import Iterable, Sequence

from dumpview.analysis.diff.measure import measure
from dumpview.analysis.diff.pairing import Pairing
from dumpview.analysis.diff.patterns import WrongValues
from dumpview.analysis.diff.regions import Regions
from dumpview.analysis.diff.result import Checkpoint, Rank, Result
from dumpview.analysis.diff.segments import Segments
from dumpview.analysis.diff.tolerance import Rule, Tolerance
from dumpview.model.dtypes import Array
from dumpview.tensors.labels import Labels
from dumpview.tensors.shapes import format_shape

_MOST_EXPLAINED = 8  # checkpoints whose patterns are looked for, from the first wrong one on


def judge(
    pairings: Iterable[Pairing], tolerance: Tolerance, *, labels: Labels, unused_goldens: Sequence[str] = ()
) -> Result:
    points: list[Checkpoint] = []
    explained: list[tuple[Rank, Checkpoint]] = []
    for pairing in pairings:
        if (pairing.expected is None and not pairing.flaws) or (
            pairing.judged is not None and not pairing.judged.any() and not pairing.flaws
        ):
            continue
        point, wrong = measure(pairing, tolerance)
        points.append(point)
        if wrong is None or point.first is None:
            continue
        # Explained at once, as pairings are too large to keep until it is known which come first.
        explained = sorted([*explained, (point.first._rank, point)], key=lambda entry: entry[0])
        dropped = explained.pop()[1] if len(explained) > _MOST_EXPLAINED else None
        if dropped:
            dropped.patterns, dropped._picture = [], None
        if dropped is not point:
            _explain(point, pairing, wrong, tolerance)
    doubts = explained[0][1]._doubts if explained else []
    points.sort(key=lambda point: point._rank)
    for place, point in enumerate(points):
        point._flow = place
    return Result(points, list(doubts))


def _explain(point: Checkpoint, pairing: Pairing, wrong: Array, tolerance: Tolerance) -> None:
    assert pairing.expected is not None
    regions = Regions(pairing, wrong)
    rule = Rule(tolerance, Segments.of(pairing.rows), pairing.expected)
    of_values = list(WrongValues(pairing, pairing.expected, wrong, rule).patterns(regions.tile_shape))
    # Another order leaves some rows and columns in place, which is no news.
    reordered = any(pattern.name in ("transposed", "fractal") for pattern in of_values)
    of_places = [pattern for pattern in regions.patterns() if not (reordered and pattern.name in ("rows", "columns"))]
    point.patterns, point._picture = of_places + of_values, regions.error_map()
    tile, whole = regions.tile_shape, pairing.golden_shape
    senseless = 2 * point.mismatched > point.compared and not of_values
    if (
        senseless
        and pairing.golden
        and pairing.golden.tiling is None
        and tile
        and whole
        and len(whole) > 1
        and tile[-1] < whole[-1]
    ):
        text = f"tiles of {format_shape(tile)} were laid end to end in a golden of {format_shape(whole)}"
        point._doubts = [f"{text}; if they are blocks of it, add --row-stride {whole[-1]}"]
