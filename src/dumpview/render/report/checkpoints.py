"""A checkpoint's data for the page, apart from its tensor."""

import numpy as np

from dumpview.analysis.diff.outcome import Judged, Line
from dumpview.analysis.diff.result import Checkpoint
from dumpview.analysis.report.entries import Entry
from dumpview.analysis.report.layout import Layout
from dumpview.analysis.report.tiles import magnitudes_of, map_of, outliers_of
from dumpview.analysis.stats.table import figures, summaries_of
from dumpview.messages import Text, joined, tiles
from dumpview.model.columns import ints
from dumpview.model.names import place_name
from dumpview.model.verdict import Verdict
from dumpview.render.report.answer import difference_facts, fact, source_facts
from dumpview.render.report.packing import Json, number, packed_counts, packed_floats, words

_MOST_OUTLIERS = 100  # as in `stats`
_NO_CELL = -1
_OUTLIER_TEMPLATES = {
    "nan": "NaN or infinity",
    "inf": "NaN or infinity",
    "zeros": "All values are zero",
    "padded_zeros": "All values are zero, except in the padding",
    "larger": "The values are much larger",
    "smaller": "The values are much smaller",
}


def checkpoint_data(entry: Entry, kernel_lines: list[Line], *, first: Json | None) -> Json:
    """`first` is the target of the link to its first difference, or None if the verdict already explains that."""
    point, judged, layout = entry.point, entry.judged, entry.layout
    facts = fact(Text("Rule"), [point.rule]) + source_facts(kernel_lines, [judged.script_line] if judged else [])
    if judged and judged.flaws and first:
        facts += difference_facts(judged, first, with_place=True)
    data: Json = {
        "name": words(_title(point)),
        "descs": point.descs,
        "about": words(joined(filter(None, [point.data_type, tiles(len(layout.rows) if layout else point.dumps)]))),
        "state": _state(point) if judged else "not_compared",
        "facts": facts + fact(Text("Guess"), point.guesses if first or point.equal else []),
        "comparison": _comparison(judged) if judged else None,
        "statistics": _statistics(layout) if layout else None,
        "outlier_count": 0,
        "outliers": [],
        "map": None,
        "tensor": None,
    }
    if layout and point.compared:
        data["map"] = _map(entry, layout, "wrong", layout.wrong_in_tiles / np.maximum(layout.rows.count, 1))
    elif layout:
        magnitudes = magnitudes_of(layout)
        data |= {"map": _map(entry, layout, "magnitude", magnitudes), **_outliers(layout, magnitudes)}
    return data


def _title(point: Checkpoint) -> str:
    """The golden's key is added where it says more than the desc does."""
    if not (point.descs or point.label):
        return point.golden_key or Text("the array")
    is_telling = point.golden_key and not point.label and str(point.descs[0]) not in point.golden_key
    return point.name + f" ({point.golden_key})" if is_telling else point.name


def _state(point: Checkpoint) -> str:
    if not point.first:
        return "equal"
    if point.verdict != Verdict.DIFFERENT:
        return "unplaced" if point.verdict == Verdict.CANNOT_TELL else "incomplete"
    return "follows" if point.follows_from_first else "wrong"


def _comparison(judged: Judged) -> Json:
    point = judged.point
    counts = ("compared", "mismatched", "coverage", "missing", "extra", "size_differs", "max_abs", "max_rel", "cosine")
    method = fact(Text("Golden"), [point.golden_key]) + fact(Text("Placement"), [point.placement])
    method += fact(Text("Tolerance"), [point.tolerance])
    return {key: number(getattr(point, key)) for key in counts} | {"method": method}


def _statistics(layout: Layout) -> Json:
    table = summaries_of(layout.rows, layout.assembled.actual_values.data_type, ints([len(layout.rows)]))
    counts = {key: table[key] for key in ("count", "nan", "inf", "zero")}
    return {key: number(column[0]) for key, column in (counts | figures(table)).items()}


def _map(entry: Entry, layout: Layout, measure: str, by_tile: np.ndarray) -> Json:
    found = map_of(layout.rows, by_tile, entry.missing)
    holes = (_NO_CELL if (cell := entry.cell_at(one)) is None else cell for one in entry.missing)
    firsts = np.where(layout.rows.count > 0, layout.cells_at(layout.assembled.bounds[:-1]), _NO_CELL)
    return {
        "cores": found.cores,
        "loops": found.loops.tolist(),
        "descs": None if found.descs is None else found.descs.tolist(),
        "tiles_per_column": found.tiles_per_column,
        "measure": measure,
        "values": packed_floats(found.values),
        "cells": packed_counts(np.append(firsts, ints(list(holes)))[found.tiles]),
    }


def _outliers(layout: Layout, magnitudes: np.ndarray) -> Json:
    rows, found, finite = layout.rows, outliers_of(layout), magnitudes[np.isfinite(magnitudes)]
    usual, has_descs = number(np.median(finite)) if len(finite) else None, np.ptp(rows.desc)
    listed = []
    for tile, kind in list(found.items())[:_MOST_OUTLIERS]:
        tensor = rows.record(tile)
        place = place_name(None, None, tensor.core, tensor.desc if has_descs else None, None, None)
        listed.append(
            {
                "place": words(joined(filter(None, [place, Text("loop {loop}", loop=tensor.loop)]))),
                "cell": layout.cell_of(tile),
                "reason": words(Text(_OUTLIER_TEMPLATES[kind])),
                "value": number(magnitudes[tile]) if np.isfinite(magnitudes[tile]) else None,
                "usual": usual,
            }
        )
    return {"outliers": listed, "outlier_count": len(found)}
