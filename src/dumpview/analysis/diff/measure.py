"""Compare one pairing, value by value."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dumpview.analysis.diff.pairing import Pairing, earliest
from dumpview.analysis.diff.result import Checkpoint, Difference
from dumpview.analysis.diff.segments import Segments
from dumpview.analysis.diff.tolerance import CANN_FLOOR, Rule, Tolerance, most_steps, same_non_finite
from dumpview.model.columns import Ints, ints, starts_of
from dumpview.model.dtypes import Array
from dumpview.tensors.shapes import coordinates

_CHUNK = 1 << 15  # as float64, a few of these stay in the cache
STRIP = 16


@dataclass
class _Errors:
    wrong: Array
    non_finite: int = 0
    max_abs: float = 0
    max_rel: float = 0
    max_ulp: int = 0
    relative_sum: float = 0


def _errors(actual: Segments, expected: Segments, rule: Rule) -> _Errors:
    found = _Errors(np.zeros(len(actual), bool))
    ours, theirs = actual.data_type, expected.data_type
    for start in range(0, len(actual), _CHUNK):
        stop = min(start + _CHUNK, len(actual))
        a, g, at = actual.raw(start, stop), expected.raw(start, stop), slice(None)
        if ours is theirs:
            differ = ours.bits(a) != ours.bits(g)
            if not (count := np.count_nonzero(differ)):
                continue
            if 4 * count < len(a):
                at = np.flatnonzero(differ)  # type: ignore[assignment]
        with np.errstate(all="ignore"):
            found.wrong[start:stop][at] = _judge(found, rule, actual, expected, a[at], g[at])
    return found


def _judge(found: _Errors, rule: Rule, actual: Segments, expected: Segments, raw: Array, their_raw: Array) -> Array:
    a, g = actual.data_type.widen(raw), expected.data_type.widen(their_raw)
    distance = rule.distance(a, g)
    if not np.isfinite(largest := distance.max()):
        finite = np.isfinite(a) & np.isfinite(g)
        if not finite.all():
            wrong = ~same_non_finite(a, g)
            found.non_finite += int(np.count_nonzero(wrong & ~finite))
            if finite.any():
                wrong[finite] = _judge(found, rule, actual, expected, raw[finite], their_raw[finite])
            return wrong
    size, excess = np.abs(g, dtype="f8"), rule.excess(a, g, distance)
    wrong = rule.wrong(a, g, excess, size)
    if rule.threshold:
        found.relative_sum += (np.maximum(excess, 0) / (size + CANN_FLOOR)).sum()
    relative = np.divide(distance, size, out=size)
    if not np.isfinite(most := relative.max()):
        most = relative.max(where=np.isfinite(relative), initial=0)
    found.max_abs, found.max_rel = max(found.max_abs, float(largest)), max(found.max_rel, float(most))
    if not rule.exact:
        nearest = their_raw if actual.data_type is expected.data_type else actual.data_type.nearest(g)
        found.max_ulp = max(found.max_ulp, most_steps(actual.data_type, raw, nearest))
    return wrong


def count_between(mask: Array, bounds: Ints) -> Ints:
    """How many are set from each bound to the next."""
    if len(bounds) * 512 < len(mask):
        spans = zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True)
        return ints([np.count_nonzero(mask[start:stop]) for start, stop in spans])
    counts, filled = np.zeros(len(bounds) - 1, np.int64), np.flatnonzero(np.diff(bounds))
    if len(filled):
        counts[filled] = np.add.reduceat(mask[: bounds[-1]], bounds[filled], dtype="i4")
    return counts


def shares(mask: Array, parts: int) -> Array:
    bounds = ints(np.linspace(0, len(mask), min(parts, len(mask)) + 1).round())
    return count_between(mask, bounds) / np.maximum(np.diff(bounds), 1)


def _sole(values: set[Any]) -> Any:
    return values.pop() if len(values) == 1 else None


def _checkpoint(pairing: Pairing) -> Checkpoint:
    rows, flaws = pairing.members, pairing.flaws
    point = Checkpoint(missing=flaws["missing"], extra=flaws["extra"], size_differs=flaws["size"])
    if golden := pairing.golden:
        point.golden_key, point.coverage, point.placement = golden.key, golden.coverage, golden.placement
        point.guesses, point._golden = golden.guesses, golden
    if not len(rows):
        lost = pairing.first_flaws[0]
        return replace(point, desc=lost.desc, label=lost.label, _rank=lost._rank)
    in_use, first = rows.shared_in_use(), rows.record(earliest(rows))
    return replace(
        point,
        source=first.source,
        launch=first.launch,
        core=_sole({shared.core for shared in in_use}),
        desc=first.desc if (rows.desc == rows.desc[0]).all() else None,
        descs=np.unique(rows.desc[rows.desc >= 0]).tolist(),
        label=_sole({shared.label for shared in in_use}),
        data_type=first.data_type,
        dumps=len(pairing.rows),
        _rank=pairing.rank_of(rows, earliest(rows), "value"),
    )


def measure(pairing: Pairing, tolerance: Tolerance) -> tuple[Checkpoint, Array | None]:
    """The checkpoint's figures and, if its values fail, which are wrong."""
    point, firsts, wrong = _checkpoint(pairing), list(pairing.first_flaws), None
    if pairing.expected is not None and len(pairing.expected):
        actual = Segments.of(pairing.rows)
        rule = Rule(tolerance, actual, pairing.expected)
        found = _errors(actual, pairing.expected, rule)
        if rule.threshold and not found.wrong.any() and found.relative_sum >= rule.threshold * len(actual):
            rule.relative_to(rule.threshold * (1 - 1e-12))  # the mean is too high: those that raise it are to blame
            found = _errors(actual, pairing.expected, rule)
        point.compared, point.mismatched = len(actual), int(np.count_nonzero(found.wrong))
        point.rtol, point.atol = rule.rtol, rule.atol
        point.max_abs, point.max_rel = found.max_abs, found.max_rel
        point.max_ulp = None if rule.exact else found.max_ulp
        point.tolerance, point.error_map = rule.text, shares(found.wrong, STRIP).tolist()
        if found.non_finite or point.mismatched / point.compared > tolerance.share:
            wrong = found.wrong
            firsts.append(_first_wrong(pairing, actual, pairing.expected, wrong))
    point.first = min(firsts, key=lambda first: first._rank, default=None)
    return point, wrong


def _first_wrong(pairing: Pairing, actual: Segments, expected: Segments, wrong: Array) -> Difference:
    rows = pairing.rows
    starts = starts_of(rows.count)
    affected = np.flatnonzero(count_between(wrong, np.append(starts, len(wrong))))
    row = int(affected[earliest(rows.take(affected))])
    index = int(wrong[starts[row] : starts[row] + rows.count[row]].argmax())
    position = ints([starts[row] + index])
    ours, theirs = (side.data_type.numbers(side.store[side.places(position)])[0] for side in (actual, expected))
    text = f"{_format_value(ours)}, expected {_format_value(theirs)}"
    first = pairing.difference_at(rows, row, "value", actual=ours.item(), expected=theirs.item(), message=text)
    places = pairing.dumped_places.get(int(rows.shared_index[row]))
    first.index = index if places is None else int(places[index])
    first.coordinates = coordinates(index, rows.shared_of(row).shape)
    if pairing.golden:
        first.golden_index = int(expected.places(position)[0])
        first.golden_coordinates = coordinates(first.golden_index, pairing.golden_shape)
    return first


def _format_value(value: Any) -> str:
    """A float16 gets the digits of a float32, as two neighbours could otherwise look further apart than they are."""
    return str(value.astype("f4") if value.dtype == "f2" else value)
