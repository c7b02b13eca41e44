"""How far apart two values may be."""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from dumpview.analysis.diff.segments import Segments
from dumpview.messages import Text, joined
from dumpview.model.columns import Ints
from dumpview.model.dtypes import Array, DataType
from dumpview.model.errors import OptionError
from dumpview.numtext import loops
from dumpview.tensors.labels import Label
from dumpview.tensors.scale import CANCELLED, is_mask

CANN_FLOOR = 1e-7
CONTEST_LIMIT = 1e-3
_LEAST_NORMAL = 2.0**-126  # of float32 and bfloat16; a device may flush smaller values to zero
_AS_GIVEN = Text("as given")


@dataclass(frozen=True)
class Tolerance:
    rtol: float | None = None
    atol: float | None = None
    share: float = 0
    standard: str | None = None

    def __post_init__(self) -> None:
        if not all(0 <= (number or 0) < np.inf for number in (self.rtol, self.atol)) or not 0 <= self.share < 1:
            raise OptionError(Text("a tolerance must be 0 or more, and --share must be at least 0 and less than 1"))
        if self.standard not in (None, "cann", "contest"):
            raise OptionError(Text("standard: {name!r} is neither cann nor contest", name=self.standard))
        if self.standard and (self.is_given or self.share):
            raise OptionError(Text("--standard cannot be used together with --rtol, --atol or --share"))

    @property
    def is_given(self) -> bool:
        return self.rtol is not None or self.atol is not None

    def with_label(self, label: Label | None) -> "Tolerance":
        """The label fills in what the command line leaves open."""
        if label is None or self.standard:
            return self
        rtol = label.rtol if self.rtol is None else self.rtol
        return replace(self, rtol=rtol, atol=label.atol if self.atol is None else self.atol)


class Rounded(NamedTuple):
    """A checkpoint whose rounding limits the precision of those after it."""

    data_type: DataType
    name: str
    assumed: bool  # as it has no golden to show whether it was rounded


class Bound(NamedTuple):
    rtol: float = 0
    atol: float = 0

    def at(self, size: Array | float) -> Array:
        return np.multiply(size, self.rtol) + self.atol


class Rule:
    """The tolerance of one checkpoint. `typical` is the size of the expected values.

    An error within `floor` always passes, and one beyond `ceiling` never does. Between the two, `allowed` is what the
    checkpoint's own noise has earned.
    """

    def __init__(
        self,
        tolerance: Tolerance,
        actual: Segments,
        expected: Segments,
        *,
        typical: float = 0,
        upstream: Rounded | None = None,
    ) -> None:
        self.actual, self.expected, self.typical, self.share = actual, expected, typical, tolerance.share
        ours, theirs = actual.data_type, expected.data_type
        self.exact = ours.kind != "float"
        # A float is right only if it is the nearest one where it has 8 bits or fewer, or stands for an integer.
        self._to_nearest = not self.exact and (ours.rtol is None or theirs.kind in ("int", "bool"))
        self._types = [] if self.exact or self._to_nearest else [ours, theirs]
        # `step` is that of the coarsest type on the way.
        self.own_step = self.step = max((one.eps for one in self._types), default=0)
        self.threshold = 0.0  # T, under CANN's standard
        self.contest = False
        self.floor = self.ceiling = Bound()
        self._reason = self._settle(tolerance, upstream)
        self.allowed = self.ceiling

    def _settle(self, tolerance: Tolerance, upstream: Rounded | None) -> Text:
        """Set the floor and the ceiling, and return the reason for them."""
        if not self._types:
            self.floor = self.ceiling = Bound(0 if self.exact else tolerance.rtol or 0, tolerance.atol or 0)
            return self._settle_nearest(None if tolerance.standard or tolerance.is_given else upstream)
        if tolerance.standard == "contest":
            self.contest, self.floor = True, Bound(CONTEST_LIMIT, CONTEST_LIMIT)
            self.ceiling = self.floor
            return Text("the contests' standard, under which 1 value in 1000 may be off by more than 0.001")
        if tolerance.standard:
            self.threshold = max(data_type.cann_threshold or 0 for data_type in self._types)
            self.relative_to(10 * self.threshold)
            return Text("CANN's standard, T = 2^{power:.0f}", power=np.log2(self.threshold))
        own = coarsest = max(self._types, key=lambda data_type: data_type.rtol or 0)
        reason = Text("for {type}", type=own.name)
        if upstream and upstream.data_type.usual_rtol > own.usual_rtol:
            coarsest, reason = upstream.data_type, _inherited(upstream)
            self.step = coarsest.eps or coarsest.usual_rtol
        least = max(_LEAST_NORMAL, *(data_type.smallest_step for data_type in self._types))
        rtol = coarsest.usual_rtol
        floor, ceiling = Bound(own.usual_rtol, least), Bound(rtol, max(scaled_atol(rtol, self.typical) or rtol, least))
        given = {name: value for name in Bound._fields if (value := getattr(tolerance, name)) is not None}
        self.floor, self.ceiling = floor._replace(**given), ceiling._replace(**given)
        if len(given) == len(Bound._fields):
            return _AS_GIVEN
        if not self.typical:
            return Text("{reason}; the expected values give no scale for atol", reason=reason)
        return Text("{reason}, and values of about {typical:.2g}", reason=reason, typical=self.typical)

    def _settle_nearest(self, upstream: Rounded | None) -> Text:
        if any(self.ceiling):
            return _AS_GIVEN
        if self.exact or self.expected.data_type.kind != "float":
            return Text("exact")
        if upstream is None or upstream.data_type.rtol is None:
            return Text("the nearest value")
        self.floor = self.ceiling = Bound(2 * upstream.data_type.rtol)  # near a tie, either neighbour can come out
        template = "the nearest value, or either neighbour of a value about halfway between two ({reason})"
        return Text(template, reason=_inherited(upstream))

    @property
    def text(self) -> Text:
        parts = [self._reason]
        if (self._types and not self.threshold and not self.contest) or self._reason is _AS_GIVEN:
            template = "rtol {rtol:.2g}, atol {atol:.2g} ({reason})"
            parts = [Text(template, **self.allowed._asdict(), reason=self._reason)]
        if self.share:
            parts.append(Text("a share of {share:g} may be wrong", share=self.share))
        if (self.actual.is_rounded or self.expected.is_rounded) and not self.contest:
            parts.append(Text("plus the rounding of the printed text"))
        return joined(parts)

    @property
    def is_earned(self) -> bool:
        """Whether there are errors that pass only if they look like noise."""
        return self.ceiling != self.floor

    def relative_to(self, limit: float) -> None:
        self.floor = self.ceiling = self.allowed = Bound(limit, limit * CANN_FLOOR)

    def allowance(self, expected: Array) -> Array:
        return self.ceiling.at(np.abs(expected))

    @staticmethod
    def distance(actual: Array, expected: Array) -> Array:
        if actual.dtype.kind == expected.dtype.kind != "f":  # as floats, 64-bit integers could look equal
            return (np.maximum(actual, expected) - np.minimum(actual, expected)).view("u8").astype("f8")
        difference = np.subtract(actual, expected, dtype="f8")
        return np.abs(difference, out=difference)

    def excess(self, actual: Array, expected: Array, distance: Array) -> Array:
        """The distance, less what rounding explains."""
        if self.exact:
            return distance
        for side, values in ((self.actual, actual), (self.expected, expected)):
            if side.is_rounded:
                distance = distance - print_rounding(side, values)
        if self._to_nearest:
            data_type = self.actual.data_type
            distance = distance - np.abs(data_type.widen(data_type.nearest(expected)) - expected)
        return distance

    def pair(self, raw: Array, their_raw: Array) -> tuple[Array, int, Array, int, Array | bytes]:
        """Return raw values as the compiled core takes them."""
        ours, theirs = self.actual.data_type, self.expected.data_type
        excess: Array | bytes = b""
        if self._to_nearest or (self._types and (self.actual.is_rounded or self.expected.is_rounded)):
            a, g = ours.widen(raw), theirs.widen(their_raw)
            excess = self.excess(a, g, self.distance(a, g))
        sides = (ours.numbers(raw), theirs.numbers(their_raw))
        a, g = (side if side.dtype.kind == "f" else side.astype("f8") for side in sides)
        return a, a.itemsize, g, g.itemsize, excess

    def wrong(self, actual: Array, expected: Array, excess: Array, allowed: Array) -> Array:
        """Return which of some finite values are wrong."""
        if self.exact and not self.allowed.atol:
            return np.not_equal(actual, expected) | (excess > 0)
        return excess > allowed

    def same(self, actual: Array, expected: Array) -> Array:
        """Return which values are equal without any tolerance. So are two NaNs, and two masks."""
        if self.exact:
            return same_non_finite(actual, expected)
        return same_non_finite(actual, expected) | (is_mask(actual) & is_mask(expected))

    def at(self, positions: Ints) -> tuple[Array, Array]:
        """Return the actual and the expected values at these positions, widened."""
        return self.actual.at(positions), self.expected.at(positions)

    def widened(self, span: slice) -> tuple[Array, Array]:
        return self.actual.widened(span), self.expected.widened(span)

    def close(self, actual: Array, expected: Array) -> Array:
        """Return which values lie within the ceiling."""
        with np.errstate(all="ignore"):
            actual, expected = np.broadcast_arrays(actual, expected)
            distance = self.distance(actual, expected)
            wrong = self.wrong(actual, expected, self.excess(actual, expected, distance), self.allowance(expected))
            return np.where(np.isfinite(distance), ~wrong, same_non_finite(actual, expected))


def scaled_atol(rtol: float, typical: float) -> float:
    return CANCELLED * rtol * typical


def _inherited(upstream: Rounded) -> Text:
    template = "inherited from {type} at {name}"
    if upstream.assumed:
        template = "inherited from {type} at {name}, which has no golden and counts as rounded"
    return Text(template, type=upstream.data_type.name, name=upstream.name)


def print_rounding(side: Segments, values: Array) -> Array:
    """How far a log may have moved each of these values."""
    printed = np.zeros(values.shape)
    if side.data_type.kind != "float":
        return printed
    if side.relative_error:
        printed += side.relative_error * np.abs(values)
    printed += side.decimal_error
    # Reading the text back rounds once more, to the type.
    read_back = side.data_type.eps / 2 * np.abs(values) + 2**-25
    return printed + np.minimum(printed, read_back)


def same_non_finite(actual: Array, expected: Array) -> Array:
    return (actual == expected) | (np.isnan(actual) & np.isnan(expected))


@cache
def _ranks(data_type: DataType) -> Array:
    return np.unique(data_type.widen(data_type.every_pattern()), return_inverse=True)[1].astype("i4")


def most_steps(data_type: DataType, actual: Array, expected: Array) -> int:
    """The largest distance between two raw arrays, in units of the last place."""
    if data_type.itemsize > 1:
        return loops.most_steps(actual, expected, data_type.itemsize)
    return int(np.abs(_ranks(data_type).take(actual) - _ranks(data_type).take(expected)).max(initial=0))
