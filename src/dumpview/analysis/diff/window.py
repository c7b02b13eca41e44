"""A few actual values beside the expected ones, around a checkpoint's first wrong value."""

from typing import NamedTuple

import numpy as np

from dumpview.analysis.diff.assembled import Assembled
from dumpview.analysis.diff.outcome import Judged
from dumpview.analysis.diff.pairing import Flaw
from dumpview.model.columns import ints
from dumpview.tensors.shapes import Shape, fitting_shape

_ROWS, _COLUMNS = 5, 7


class Pair(NamedTuple):
    actual: float | None  # None in a hole
    expected: float | None
    wrong: bool = False


class Window(NamedTuple):
    """Its indices are those of the golden, or with no golden those of the wrong tile."""

    first: Shape  # the coordinates of the first wrong value
    rows: range  # along the last axis but one, or the only one
    columns: range | None  # None if there is only one axis
    pairs: list[list[Pair]]


def window_of(judged: Judged) -> Window | None:
    """None unless the first difference is a value. No array of the tensor's size is made."""
    first, assembled = judged.point.first, judged.assembled
    if not first or first.index is None or not assembled:
        return None
    tile, index = _tile_and_index(assembled, judged.flaws[0])
    if first.golden_index is None:
        rows = assembled.pairing.rows
        count = int(rows.count[tile])
        shape = fitting_shape(rows.shared_of(tile).shape, count) or (count,)
    else:
        shape, index = assembled.shape, first.golden_index
    at = tuple(map(int, np.unravel_index(index, shape)))
    if len(shape) == 1:
        indices = _around(index, index_count=shape[0], most=_ROWS)
        return Window(at, indices, None, [[_pair(assembled, tile, cell)] for cell in indices])
    lines = _around(at[-2], index_count=shape[-2], most=_ROWS)
    columns = _around(at[-1], index_count=shape[-1], most=_COLUMNS)
    corner = index - at[-2] * shape[-1] - at[-1]
    pairs = [[_pair(assembled, tile, corner + line * shape[-1] + column) for column in columns] for line in lines]
    return Window(at, lines, columns, pairs)


def _around(index: int, *, index_count: int, most: int) -> range:
    start = max(min(index - most // 2, index_count - most), 0)
    return range(start, min(start + most, index_count))


def _tile_and_index(assembled: Assembled, flaw: Flaw) -> tuple[int, int]:
    """Its row of the pairing, and its index among the values of that row that were compared."""
    first, rows = flaw.difference, assembled.pairing.rows
    assert first.index is not None
    for tile in np.flatnonzero(rows.order == flaw.rank.order_within_core).tolist():
        tensor = rows.record(tile)
        if (tensor.source, tensor.core, tensor.desc, tensor.loop) == (first.source, first.core, first.desc, first.loop):
            places = tensor._dumped_at
            return tile, first.index if places is None else int((places == first.index).argmax())
    raise AssertionError("the first wrong value lies in a tile that was compared")


def _pair(assembled: Assembled, tile: int, cell: int) -> Pair:
    """Of several tiles at one place, `tile` is shown, or else a wrong one."""
    ours, theirs, wrong = assembled.actual_values, assembled.expected_values, assembled.wrong_by_position
    assert wrong is not None
    positions = theirs.positions_of(cell) if assembled.pairing.golden else ints([assembled.bounds[tile] + cell])
    if not len(positions):
        return Pair(None, theirs.data_type.numbers(theirs.store[cell : cell + 1])[0].item())
    position = positions[np.lexsort((~wrong[positions], assembled.tiles_at(positions) != tile))[:1]]
    return Pair(ours.numbers_at(position)[0].item(), theirs.numbers_at(position)[0].item(), bool(wrong[position[0]]))
