"""The steps of `diff` for a dump against a golden."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from dumpview.analysis.diff.goldens import GoldenPairer
from dumpview.analysis.diff.pairing import Pairing
from dumpview.analysis.select import Selection
from dumpview.api.source import Filters
from dumpview.formats.golden.reader import Golden
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints
from dumpview.model.dtypes import Array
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
    needed = _with_their_checkpoints(rows, chosen, filters)
    rows, places = view.apply(rows.take(needed))
    notes: list[str] = []
    selection = _selection(filters, without=("type", "data_type"))
    pairer = GoldenPairer(rows, chosen[needed], golden, selection, placement, view, notes)
    return GoldenPairs(_with_places(pairer, places), notes, [])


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


def _with_places(pairings: Iterable[Pairing], places: dict[int, Ints]) -> Iterator[Pairing]:
    for pairing in pairings:
        pairing.dumped_places = places
        yield pairing
