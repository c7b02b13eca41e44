"""One checkpoint under its tolerance: which values are wrong, and its row of the result."""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np

from dumpview.analysis.diff.cores import Cores
from dumpview.analysis.diff.doubts import may_be_rounding
from dumpview.analysis.diff.mask import Mask
from dumpview.analysis.diff.measure import measure
from dumpview.analysis.diff.noise import Noise, Slack, among_large_values
from dumpview.analysis.diff.pairing import Pairing, earliest
from dumpview.analysis.diff.patterns.causes import Pattern
from dumpview.analysis.diff.result import Checkpoint
from dumpview.analysis.diff.segments import bounds_of
from dumpview.analysis.diff.tolerance import Rounded, Rule, Tolerance
from dumpview.messages import OR, joined
from dumpview.model.batch import ABSENT, TensorRows
from dumpview.model.columns import Ints

_SCATTERED = 1 / 256  # the share of the values that can be stray noise
_MOST_SCATTERED = 1 << 14  # errors that are tried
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
        self._noise = Noise(self.whole_rule) if self.rule.is_earned and not exact else None
        if self._noise:
            self.rule.allowed = self.whole_rule.allowed = self._noise.earned()
        self.errors = measure(self.rule, exact=exact)
        if self._noise and typical and self.errors.fails and not self.errors.non_finite:
            self._excuse_scattered_noise()
        self.small_fault: Pattern | None = None  # that errors within the tolerance follow
        if self._noise and self.errors.needs_slack and self.errors.wrong.share < 1 / 2:
            self._add_small_faults(self._noise)

    def _excuse_scattered_noise(self) -> None:
        errors = self.errors
        if errors.wrong.count > _MOST_SCATTERED:
            return
        wrong = errors.wrong.first()
        is_stray = among_large_values(self.rule, wrong)
        if 0 < is_stray.sum() <= _SCATTERED * len(errors.wrong):
            errors.wrong, errors.needs_slack = Mask.marking(len(errors.wrong), wrong[~is_stray]), True
            errors.fails = errors.wrong.share > self.rule.share

    def _add_small_faults(self, noise: Noise) -> None:
        if not (finding := Slack(self.whole_rule, noise, bounds_of(self.whole.rows)).finding()):
            return
        wrong, errors = finding.wrong, self.errors
        if self.pairing is not self.whole:
            wrong = Mask.of(wrong[:][np.repeat(np.asarray(self.whole.judged), self.whole.rows.count)])
        if wrong.count:
            self.small_fault = finding.pattern
            errors.wrong |= wrong
            errors.fails |= errors.wrong.share > self.rule.share

    @cached_property
    def doubt(self) -> str | None:
        """Why its wrong values may come from a correct kernel."""
        if self.small_fault or not self.errors.fails:
            return None
        return may_be_rounding(self.rule, self.errors, self._noise, self.pairing.rows)

    @property
    def is_right_only_at_first(self) -> bool:
        """Whether each core's first tile is right, and most of the later ones are not."""
        later = np.count_nonzero(self.cores.index_in_core[self.judged_tiles])
        return bool(self.cores.index_in_core[self.wrong_tiles].all() and 2 * len(self.wrong_tiles) > later)

    @property
    def right_share(self) -> float:
        """Of the judged tiles."""
        return 1 - len(self.wrong_tiles) / len(self.pairing.rows) if self.errors.fails else 1.0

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

    def tiles_with(self, mask: Mask) -> Ints:
        """The rows of `whole` in which some of these judged values lie, the earliest first."""
        hit = mask.count_between(self._bounds) > 0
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
        point.compared, point.mismatched = len(errors.wrong), errors.wrong.count
        point.tolerance, point.rtol, point.atol = rule.text, *map(float, rule.allowed)
        point.max_abs, point.max_rel, point.cosine = errors.max_abs, errors.max_rel, errors.cosine
        point.allowed_abs = errors.allowed_abs if errors.max_abs else None
        point.max_ulp = None if rule.exact else errors.max_ulp
        parts = min(_STRIP, point.compared)
        point.error_map = errors.wrong.shares(parts).tolist() if point.mismatched else [0.0] * parts


def _rule(pairing: Pairing, tolerance: Tolerance, typical: float, upstream: Rounded | None) -> Rule:
    assert pairing.expected is not None
    return Rule(tolerance, pairing.actual, pairing.expected, typical=typical, upstream=upstream)


def _sole(values: set[Any]) -> Any:
    return values.pop() if len(values) == 1 else None


def descs_in(rows: TensorRows) -> list[int]:
    return sorted(set(rows.desc.tolist()) - {ABSENT})


def checkpoint_of(pairing: Pairing) -> Checkpoint:
    """Its row of the result, as yet without the figures of its values."""
    rows, flaws = pairing.members, Counter[str]()
    for flaw in pairing.flaws:
        flaws[flaw.difference.kind] += flaw.count
    point = Checkpoint(missing=flaws["missing"], extra=flaws["extra"], size_differs=flaws["size"])
    if golden := pairing.golden:
        point.golden_key, point.coverage, point.placement = golden.key, golden.coverage, golden.placement
        point.guesses, point.golden_location = golden.guesses, golden.location
    if not len(rows):
        lost = pairing.flaws[0].difference
        point.desc, point.label = lost.desc, lost.label
        point.descs = [] if lost.desc is None else [lost.desc]
        point.golden_key = lost.golden_key or point.golden_key
        return point
    if pairing.own_goldens:
        point.golden_key, point.coverage = pairing.golden_key_of(rows, 0) if len(rows) == 1 else None, 1.0
    in_use, first = rows.shared_in_use(), earliest(rows)
    shared = rows.shared_of(first)
    point.source, point.launch, point.data_type = shared.source, shared.launch, shared.data_type
    point.core, point.label = _sole({one.core for one in in_use}), _sole({one._name for one in in_use})
    point.expression = _sole({one.expression for one in in_use})
    point.location = joined(dict.fromkeys(one.location for one in in_use if one.location), OR) or None
    point.descs = descs_in(rows)
    point.desc, point.dumps = _sole(set(point.descs)), len(pairing.rows)
    return point
