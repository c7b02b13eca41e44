"""One checkpoint under its tolerance: which values are wrong, and its row of the result."""

from functools import cached_property
from typing import Any

import numpy as np

from dumpview.analysis.diff.cores import Cores
from dumpview.analysis.diff.measure import measure, shares
from dumpview.analysis.diff.noise import Room
from dumpview.analysis.diff.pairing import Pairing, earliest
from dumpview.analysis.diff.result import Checkpoint, Pattern
from dumpview.analysis.diff.segments import bounds_of, count_between
from dumpview.analysis.diff.tolerance import Rounded, Rule, Tolerance
from dumpview.model.batch import ABSENT, TensorRows
from dumpview.model.columns import Ints
from dumpview.model.dtypes import Array

_STRIP = 16  # parts of the error map in a row of the result


class Compared:
    """`whole` has all tiles of the checkpoint, and `pairing` those that are judged, to which `errors` belongs."""

    def __init__(
        self,
        whole: Pairing,
        pairing: Pairing,
        tolerance: Tolerance,
        *,
        typical: float,
        upstream: Rounded | None,
        exact: bool,
    ) -> None:
        self.whole, self.pairing = whole, pairing
        self.rule = self.whole_rule = _rule(pairing, tolerance, typical, upstream)
        if pairing is not whole:
            self.whole_rule = _rule(whole, tolerance, typical, upstream)
        self.errors = measure(self.rule, exact=exact)
        self.small_fault: Pattern | None = None  # that errors within the tolerance follow
        if self.errors.needs_room and 2 * np.count_nonzero(self.errors.wrong) < len(self.errors.wrong):
            self._look_into_the_room()

    def _look_into_the_room(self) -> None:
        if not (finding := Room(self.whole_rule, bounds_of(self.whole.rows)).finding()):
            return
        wrong, errors = finding.wrong, self.errors
        if self.pairing is not self.whole:
            wrong = wrong[np.repeat(np.asarray(self.whole.judged), self.whole.rows.count)]
        if wrong.any():
            self.small_fault = finding.pattern
            errors.wrong |= wrong
            errors.fails |= int(np.count_nonzero(errors.wrong)) / len(wrong) > self.rule.share

    @cached_property
    def cores(self) -> Cores:
        """Of `whole`."""
        return Cores(self.whole.rows)

    @cached_property
    def judged_tiles(self) -> Ints:
        """For each row of `pairing`, its number in `whole`."""
        if self.pairing is self.whole:
            return np.arange(len(self.whole.rows))
        return np.flatnonzero(np.asarray(self.whole.judged))

    def tiles_with(self, mask: Array) -> Ints:
        """The rows of `whole` in which some of these judged values lie, the earliest first."""
        hit = count_between(mask, bounds_of(self.pairing.rows)) > 0
        return self.cores.earliest_first(self.judged_tiles[hit])

    @cached_property
    def wrong_tiles(self) -> Ints:
        return self.tiles_with(self.errors.wrong)

    @cached_property
    def _bounds(self) -> Ints:
        return bounds_of(self.pairing.rows)

    def span_of(self, tile: int) -> slice:
        """Where a judged row of `whole` lies among the judged values."""
        row = self.judged_tiles.searchsorted(tile)
        return slice(int(self._bounds[row]), int(self._bounds[row + 1]))

    def fill_in(self, point: Checkpoint) -> None:
        rule, errors = self.rule, self.errors
        point.compared = len(errors.wrong)
        point.mismatched = int(np.count_nonzero(errors.wrong)) if errors.any_differ else 0
        point.tolerance, point.rtol, point.atol = rule.text, float(rule.rtol), float(rule.atol)
        point.max_abs, point.max_rel, point.cosine = errors.max_abs, errors.max_rel, errors.cosine
        point.max_ulp = None if rule.exact else errors.max_ulp
        parts = min(_STRIP, point.compared)
        point.error_map = shares(errors.wrong, parts).tolist() if point.mismatched else [0.0] * parts


def _rule(pairing: Pairing, tolerance: Tolerance, typical: float, upstream: Rounded | None) -> Rule:
    assert pairing.expected is not None
    return Rule(tolerance, pairing.actual, pairing.expected, typical=typical, upstream=upstream)


def _sole(values: set[Any]) -> Any:
    return values.pop() if len(values) == 1 else None


def descs_in(rows: TensorRows) -> list[int]:
    return sorted(set(rows.desc.tolist()) - {ABSENT})


def checkpoint_of(pairing: Pairing) -> Checkpoint:
    """Its row of the result, as yet without the figures of its values."""
    rows, flaws = pairing.members, pairing.flaws
    point = Checkpoint(missing=flaws["missing"], extra=flaws["extra"], size_differs=flaws["size"])
    if golden := pairing.golden:
        point.golden_key, point.coverage, point.placement = golden.key, golden.coverage, golden.placement
        point.guesses, point.patterns, point._golden = golden.guesses, list(golden.patterns), golden
    if not len(rows):
        lost = pairing.first_flaws[0]
        point.desc, point.label, point._rank = lost.desc, lost.label, lost._rank
        point.descs = [] if lost.desc is None else [lost.desc]
        point.golden_key = lost.golden_key or point.golden_key
        return point
    in_use, first = rows.shared_in_use(), earliest(rows)
    shared = rows.shared_of(first)
    point.source, point.launch, point.data_type = shared.source, shared.launch, shared.data_type
    point.core, point.label = _sole({one.core for one in in_use}), _sole({one.label for one in in_use})
    point.descs = descs_in(rows)
    point.desc, point.dumps, point._rank = _sole(set(point.descs)), len(pairing.rows), pairing.rank_of(rows, first)
    return point
