"""The largest errors of a comparison, with their places."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dumpview.analysis.diff.assembled import Assembled
from dumpview.analysis.diff.outcome import Outcome
from dumpview.analysis.diff.tolerance import Rule, same_non_finite
from dumpview.model.columns import chunks_of, ints
from dumpview.model.dtypes import Array
from dumpview.tensors.shapes import Shape, coordinates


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
    sides, wrong = (assembled.actual_values, assembled.expected_values), assembled.wrong_by_position
    sizes, positions = np.zeros(0), ints()
    for chunk in chunks_of(len(assembled.actual_values)):
        if wrong is not None and not wrong[chunk].any():
            continue
        errors = absolute_errors(*(side.data_type.widen(side.raw(chunk.start, chunk.stop)) for side in sides))
        eligible = errors > 0 if wrong is None else wrong[chunk]
        found = np.flatnonzero(eligible & (errors > sizes[-1]) if len(sizes) == count else eligible)
        sizes, positions = np.append(sizes, errors[found]), np.append(positions, found + chunk.start)
        kept = np.argsort(-sizes, kind="stable")[:count]
        sizes, positions = sizes[kept], positions[kept]
    for size, position in zip(sizes.tolist(), positions.tolist(), strict=True):
        yield _Candidate(size, assembled, position)


def _described(found: _Candidate) -> LargeError:
    assembled, position = found.assembled, ints([found.position])
    pairing, row = assembled.pairing, int(assembled.tiles_at(position)[0])
    tile, index = pairing.rows.record(row), found.position - int(assembled.bounds[row])
    expected = assembled.expected_values.numbers_at(position)[0].item()
    golden_index, golden_coordinates = None, None
    if pairing.golden:
        golden_index = int(assembled.cells_at(position)[0])
        if pairing.golden_shape:
            golden_coordinates = coordinates(golden_index, pairing.golden_shape) or (golden_index,)
    return LargeError(
        source=tile.source,
        launch=tile.launch,
        core=tile.core,
        desc=tile.desc,
        loop=tile.loop,
        label=tile._name,
        index=int(tile._dumped_index(index)),
        coordinates=coordinates(index, tile.shape),
        golden_key=pairing.golden.key if pairing.golden else None,
        golden_index=golden_index,
        golden_coordinates=golden_coordinates,
        actual=assembled.actual_values.numbers_at(position)[0].item(),
        expected=expected,
        abs_error=found.size,
        rel_error=found.size / abs(expected) if expected and np.isfinite(float(expected)) else None,
        wrong=assembled.wrong_by_position is not None,
    )
