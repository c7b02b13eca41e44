"""The steps of `diff` for a dump against a golden."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from dumpview.analysis.diff.golden.pairings import GoldenPairer
from dumpview.analysis.diff.pairing import Pairing
from dumpview.analysis.select import Selection
from dumpview.api.source import Filters
from dumpview.formats.golden.reader import Golden
from dumpview.model.batch import TensorRows
from dumpview.model.dtypes import Array
from dumpview.model.names import TENSOR_KEY
from dumpview.tensors.collect import dump_order
from dumpview.tensors.placement import Placement
from dumpview.tensors.view import View


class GoldenPairs(NamedTuple):
    pairings: Iterable[Pairing]
    notes: list[str]  # complete once the pairings have been gone through
    unused_goldens: list[str]


def pair_with_golden(
    rows: TensorRows,
    golden: Golden,
    *,
    chosen: Array,
    filters: Filters,
    placement: Placement,
    view: View,
    coverage: str,
    on_progress: Callable[[int, int], None],
) -> GoldenPairs:
    """`rows` are all tensors of the input, and `chosen` marks the one or more that the filters keep.

    The checkpoints that the filters choose have the type of `--as` already, on every core and in every loop.
    """
    # --shape and --layout are meant for the chosen checkpoints, and would only draw complaints about the others.
    needed = _with_their_checkpoints(rows, chosen, filters) if view.shape or view.layout else np.ones(len(rows), bool)
    order = dump_order(rows)
    order = order[needed[order]]
    if not np.array_equal(order, np.arange(len(rows))):
        rows, chosen = rows.take(order), chosen[order]
    is_an_export = any(TENSOR_KEY.match(key or "") for key in golden.tensors)  # which has left the padding out too
    rows, places = view.apply(rows, keep_listed=placement == Placement() and not is_an_export)
    pairer = GoldenPairer(
        rows=rows,
        chosen=chosen,
        dumped_places=places,
        golden=golden,
        selection=_selection(filters, without=("type", "data_type")),
        placement=placement,
        view=view,
        coverage=coverage,
        on_progress=on_progress,
    )
    return GoldenPairs(pairer.pairings(), [], pairer.unused_goldens)


def _with_their_checkpoints(rows: TensorRows, chosen: Array, filters: Filters) -> Array:
    """Other cores and loops decide where a tile lies, and so do the other descs of its label."""
    picked = rows.take(chosen).shared_in_use()
    needed = _selection(filters, without=("type", "data_type", "core", "loop", "desc")).mask(rows)
    if "data_type" in filters:
        types = {shared.data_type for shared in picked}
        needed &= rows.broadcast([shared.data_type in types for shared in rows.shared_fields])
    if "desc" in filters:
        labels = {shared.label for shared in picked} - {None}
        same_label = rows.broadcast([shared.label in labels for shared in rows.shared_fields])
        needed &= same_label | Selection(desc=filters["desc"]).mask(rows)
    return needed


def _selection(filters: Filters, *, without: tuple[str, ...]) -> Selection:
    kept: dict[str, Any] = {name: value for name, value in filters.items() if name not in without}
    return Selection(**kept)
