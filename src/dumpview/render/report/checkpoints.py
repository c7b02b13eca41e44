"""A checkpoint's data for the page, apart from its tensor."""

import numpy as np

from dumpview.analysis.check.findings import Finding
from dumpview.analysis.diff.difference import Difference
from dumpview.analysis.diff.outcome import Judged, Line
from dumpview.analysis.diff.result import Checkpoint
from dumpview.analysis.report.layout import Layout
from dumpview.analysis.report.tiles import magnitudes_of, map_of, outliers_of
from dumpview.analysis.stats.table import figures, summaries_of
from dumpview.model.columns import ints
from dumpview.model.verdict import Verdict
from dumpview.render.diff import OF_PLACE
from dumpview.render.report.packing import Json, number, packed_floats

_MOST_OUTLIERS = 20
_PLACE = ("source", "launch", "core", "desc", "loop", "label", "index")


def place_data(found: Finding | Difference) -> Json:
    return {key: getattr(found, key) for key in _PLACE}


def difference_data(difference: Difference) -> Json:
    return place_data(difference) | {
        "kind": difference.kind,
        "actual": number(difference.actual),
        "expected": number(difference.expected),
        "message": difference.message,
        "golden_key": difference.golden_key,
        "golden_coordinates": difference.golden_coordinates,
    }


def checkpoint_data(
    point: Checkpoint, layout: Layout | None, kernel_lines: list[Line], *, judged: Judged | None
) -> Json:
    data: Json = {key: getattr(point, key) for key in ("source", "launch", "descs", "label", "data_type")}
    data |= {
        "name": point.name or point.golden_key or "the array",
        "dumps": len(layout.rows) if layout else point.dumps,
        "state": _state(point) if judged else "not_compared",
        "comparison": _comparison(judged) if judged else None,
        "statistics": _statistics(layout) if layout else None,
        "kernel_lines": kernel_lines,
        "script_lines": [judged.script_line] if judged and judged.script_line else [],
        "outliers": [],
        "map": None,
        "tensor": None,
    }
    if layout and point.compared:
        data["map"] = _map(layout, "wrong", layout.wrong_in_tiles / np.maximum(layout.rows.count, 1))
    elif layout:
        magnitudes = magnitudes_of(layout)
        data["map"], data["outliers"] = _map(layout, "magnitude", magnitudes), _outliers(layout, magnitudes)
    return data


def _state(point: Checkpoint) -> str:
    if not point.first:
        return "equal"
    if point.verdict != Verdict.DIFFERENT:
        return "unplaced" if point.verdict == Verdict.CANNOT_TELL else "incomplete"
    return "follows" if point.follows_from_first else "wrong"


def _comparison(judged: Judged) -> Json:
    point = judged.point
    plain = ("compared", "mismatched", "tolerance", "golden_key", "rule", "coverage", "placement", "guesses")
    data = {key: getattr(point, key) for key in (*plain, "missing", "extra", "size_differs")}
    data |= {key: number(getattr(point, key)) for key in ("max_abs", "max_rel", "cosine")}
    patterns = sorted(point.patterns, key=lambda pattern: pattern.name in OF_PLACE)
    return data | {
        "first": difference_data(point.first) if point.first else None,
        "other_flaws": [difference_data(flaw) for flaw in judged.other_flaws],
        "patterns": [{"name": one.name, "message": one.message, "cause": one.cause} for one in patterns],
    }


def _statistics(layout: Layout) -> Json:
    table = summaries_of(layout.rows, layout.assembled.actual_values.data_type, ints([len(layout.rows)]))
    counts = {key: table[key] for key in ("count", "nan", "inf", "zero")}
    return {key: number(column[0]) for key, column in (counts | figures(table)).items()}


def _map(layout: Layout, measure: str, by_tile: np.ndarray) -> Json:
    found = map_of(layout.rows, by_tile)
    return {
        "cores": found.cores,
        "loops": found.loops.tolist(),
        "loops_per_column": found.loops_per_column,
        "measure": measure,
        "values": packed_floats(found.values),
    }


def _outliers(layout: Layout, magnitudes: np.ndarray) -> list[Json]:
    finite = magnitudes[np.isfinite(magnitudes)]
    return [
        {
            "core": layout.rows.shared_of(tile).core,
            "loop": int(layout.rows.loop[tile]),
            "reason": reason,
            "value": number(magnitudes[tile]),
            "usual": number(np.median(finite)) if len(finite) else None,
        }
        for tile, reason in list(outliers_of(layout).items())[:_MOST_OUTLIERS]
    ]
