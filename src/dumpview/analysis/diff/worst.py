"""Single values that a report shows: the largest errors, and those around the first wrong one."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dumpview.analysis.diff.assembled import Assembled
from dumpview.analysis.diff.outcome import Judged, Outcome
from dumpview.analysis.diff.pairing import Flaw
from dumpview.analysis.diff.tolerance import Rule, same_non_finite
from dumpview.model.columns import chunks_of, ints
from dumpview.model.dtypes import Array
from dumpview.tensors.shapes import Shape, fitting_shape

_ROWS, _COLUMNS = 5, 7


@dataclass(frozen=True, kw_only=True)
class LargeError:
    """Each field is a JSON key, and means what it does in a `Difference`."""

    source: str
    launch: int | None
    core: str | None
    desc: int | None
    loop: int
    label: str | None
    index: int
    coordinates: Shape | None
    golden_key: str | None
    golden_index: int | None
    golden_coordinates: Shape | None
    actual: float
    expected: float
    abs_error: float
    rel_error: float | None  # None where 0, NaN or infinity is expected
    wrong: bool


class _Candidate(NamedTuple):
    size: float
    assembled: Assembled
    position: int


def absolute_errors(actual: Array, expected: Array) -> Array:
    """Of widened values: 0 where both have the same NaN or infinity, and infinite where only one has it."""
    with np.errstate(all="ignore"):
        errors = Rule.distance(actual, expected)
    if (odd := ~np.isfinite(errors)).any():
        errors[odd] = np.where(same_non_finite(actual[odd], expected[odd]), 0, np.inf)
    return errors


def largest_errors(outcome: Outcome, count: int) -> list[LargeError]:
    """Among the wrong values, or among all if none is wrong. Of equal errors, the earlier one comes first."""
    only_wrong = outcome.mismatched > 0
    compared = [one.assembled for one in outcome.judged if one.point.mismatched or not only_wrong]
    candidates = (found for assembled in compared if assembled for found in _largest_in(assembled, count))
    return [_described(found) for found in heapq.nlargest(count, candidates, key=lambda found: found.size)]


def _largest_in(assembled: Assembled, count: int) -> Iterator[_Candidate]:
    sides, wrong = (assembled.actual_values, assembled.expected_values), assembled.mask
    sizes, positions = np.zeros(0), ints()
    for chunk in chunks_of(len(assembled.actual_values)):
        if wrong.count and not wrong[chunk].any():
            continue
        errors = absolute_errors(*(side.widened(chunk) for side in sides))
        eligible = wrong[chunk] if wrong.count else errors > 0
        found = np.flatnonzero(eligible & (errors > sizes[-1]) if len(sizes) == count else eligible)
        sizes, positions = np.append(sizes, errors[found]), np.append(positions, found + chunk.start)
        kept = np.argsort(-sizes, kind="stable")[:count]
        sizes, positions = sizes[kept], positions[kept]
    for size, position in zip(sizes.tolist(), positions.tolist(), strict=True):
        yield _Candidate(size, assembled, position)


def _described(found: _Candidate) -> LargeError:
    assembled, position = found.assembled, ints([found.position])
    tile = assembled.pairing.rows.record(int(assembled.tiles_at(position)[0]))
    expected = assembled.expected_values.numbers_at(position)[0].item()
    return LargeError(
        source=tile.source,
        launch=tile.launch,
        core=tile.core,
        desc=tile.desc,
        loop=tile.loop,
        label=tile._name,
        **vars(assembled.pairing.place_of(found.position)),
        actual=assembled.actual_values.numbers_at(position)[0].item(),
        expected=expected,
        abs_error=found.size,
        rel_error=found.size / abs(expected) if expected and np.isfinite(float(expected)) else None,
        wrong=assembled.mask.count > 0,
    )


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
    if not assembled.pairing.golden or first.golden_index is None:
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
    ours, theirs, wrong = assembled.actual_values, assembled.expected_values, assembled.mask
    positions = theirs.positions_of(cell) if assembled.pairing.golden else ints([assembled.bounds[tile] + cell])
    if not len(positions):
        return Pair(None, theirs.data_type.numbers(theirs.store[cell : cell + 1])[0].item())
    position = positions[np.lexsort((~wrong.at(positions), assembled.tiles_at(positions) != tile))[:1]]
    return Pair(ours.numbers_at(position)[0].item(), theirs.numbers_at(position)[0].item(), bool(wrong.at(position)[0]))
