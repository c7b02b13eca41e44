"""How far apart two values may be."""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from dumpview.analysis.diff.segments import Segments
from dumpview.model.dtypes import Array, DataType
from dumpview.model.errors import OptionError
from dumpview.model.records import SIX_DIGITS
from dumpview.tensors.labels import Label

CANN_FLOOR = 1e-7
CONTEST_LIMIT = 1e-3
_PRINTED_RELATIVE = 5e-6


@dataclass(frozen=True)
class Tolerance:
    rtol: float | None = None
    atol: float | None = None
    share: float = 0
    standard: str | None = None

    def __post_init__(self) -> None:
        if not all(0 <= (number or 0) < np.inf for number in (self.rtol, self.atol)) or not 0 <= self.share < 1:
            raise OptionError("a tolerance must be 0 or more, and the share that may be off less than 1")
        if self.standard not in (None, "cann", "contest"):
            raise OptionError(f"standard: {self.standard!r} is neither cann nor contest")
        if self.standard and (self.is_given or self.share):
            raise OptionError("a standard takes the place of --rtol, --atol and --share")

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


class Rule:
    """The tolerance of one checkpoint. `typical` is the size of the expected values.

    `fixed` is the usual rtol and atol of the coarser of the two types. A rule that is `scaled` to the data can be
    wider than that, but only for rounding noise.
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
        self.exact = actual.data_type.kind != "float"
        # A float of 8 bits or fewer is right only if it is the nearest one.
        self._to_nearest = not self.exact and actual.data_type.rtol is None
        self._types = [] if self.exact or self._to_nearest else [actual.data_type, expected.data_type]
        self.fixed = self.rtol = self.atol = max((data_type.rtol or 0 for data_type in self._types), default=0)
        self.step = max((data_type.eps for data_type in self._types), default=0)  # of the coarsest type on the way
        self.threshold = 0.0  # T, under CANN's standard
        self.scaled = self.contest = False
        self._name = self._settle(tolerance, upstream)

    def _settle(self, tolerance: Tolerance, upstream: Rounded | None) -> str:
        """Set the numbers, and say what they are and why."""
        if self.exact:
            return "exact"
        if tolerance.is_given:
            self.rtol = self.fixed if tolerance.rtol is None else tolerance.rtol
            self.atol = self.fixed if tolerance.atol is None else tolerance.atol
            return f"rtol {self.rtol:g}, atol {self.atol:g}"
        if self._to_nearest:
            return self._nearest_after(None if tolerance.standard else upstream)
        if tolerance.standard == "contest":
            self.contest, self.rtol, self.atol = True, CONTEST_LIMIT, CONTEST_LIMIT
            return "the contests' standard, under which 1 value in 1000 may be off by more than 0.001"
        if tolerance.standard:
            self.threshold = max(data_type.cann_threshold or 0 for data_type in self._types)
            self.relative_to(10 * self.threshold)
            return f"CANN's standard, T = 2^{np.log2(self.threshold):.0f}"
        return self._scale(upstream)

    def _nearest_after(self, upstream: Rounded | None) -> str:
        if upstream is None or upstream.data_type.rtol is None:
            return "the nearest value"
        self.rtol = 2 * upstream.data_type.rtol  # near the middle between two values, either can come out
        return f"the nearest value, or near a tie its neighbour ({_inherited(upstream)})"

    def _scale(self, upstream: Rounded | None) -> str:
        self.scaled = True
        why = f"for {max(self._types, key=lambda data_type: data_type.rtol or 0).name}"
        if upstream and upstream.data_type.usual_rtol > self.rtol:
            self.rtol, why = upstream.data_type.usual_rtol, _inherited(upstream)
            self.step = upstream.data_type.eps or self.rtol
        if not self.typical:
            return f"rtol {self.rtol:g} ({why}), atol {self.atol:g} (no expected value gives a scale)"
        self.atol = max(scaled_atol(self.rtol, self.typical), *(data_type.smallest_step for data_type in self._types))
        return f"rtol {self.rtol:g} ({why}), atol {self.atol:.2g} (for values of about {self.typical:.2g})"

    @property
    def text(self) -> str:
        parts = [self._name]
        if self.share:
            parts.append(f"{self.share:g} may be off")
        if (self.actual.is_rounded or self.expected.is_rounded) and not self.contest:
            parts.append("plus a log's rounding")
        return ", ".join(parts)

    @property
    def has_room(self) -> bool:
        """Whether it passes errors that the fixed tolerance does not."""
        return self.scaled and max(self.rtol, self.atol) > self.fixed

    def relative_to(self, limit: float) -> None:
        self.rtol, self.atol = limit, limit * CANN_FLOOR

    def allowance(self, expected: Array) -> Array:
        return np.abs(expected) * self.rtol + self.atol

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

    def wrong(self, actual: Array, expected: Array, excess: Array, size: Array) -> Array:
        """For finite values. `size` is that of the expected ones."""
        if self.exact:
            return np.not_equal(actual, expected) | (excess > 0)
        return excess > size * self.rtol + self.atol

    def close(self, actual: Array, expected: Array) -> Array:
        """For any values; NaN equals NaN."""
        with np.errstate(all="ignore"):
            actual, expected = np.broadcast_arrays(actual, expected)
            distance = self.distance(actual, expected)
            wrong = self.wrong(actual, expected, self.excess(actual, expected, distance), np.abs(expected))
            return np.where(np.isfinite(distance), ~wrong, same_non_finite(actual, expected))


def scaled_atol(rtol: float, typical: float) -> float:
    return 4 * rtol * typical


def _inherited(upstream: Rounded) -> str:
    text = f"inherited from {upstream.data_type.name} at {upstream.name}"
    return f"{text}, which has no golden and counts as rounded" if upstream.assumed else text


def print_rounding(side: Segments, values: Array) -> Array:
    """How far a log may have moved each of these values."""
    printed = np.zeros(values.shape)
    if side.data_type.kind != "float":
        return printed
    if SIX_DIGITS in side.rounding:
        printed += _PRINTED_RELATIVE * np.abs(values)
    printed += side.decimal_error
    # Reading the text back rounds once more, to the type.
    read_back = side.data_type.eps / 2 * np.abs(values) + 2**-25
    return printed + np.minimum(printed, read_back)


def same_non_finite(actual: Array, expected: Array) -> Array:
    return (actual == expected) | (np.isnan(actual) & np.isnan(expected))


@cache
def _ranks(data_type: DataType) -> Array:
    return np.unique(data_type.widen(data_type.every_pattern()), return_inverse=True)[1].astype("i4")


def ordinals(data_type: DataType, raw: Array) -> Array:
    """Numbers that rise by one from each float to the next."""
    if data_type.itemsize == 1:
        return _ranks(data_type).take(raw)
    signed = raw.view(f"<i{data_type.itemsize}")
    sign = signed >> 8 * data_type.itemsize - 1
    return ((signed & np.iinfo(signed.dtype).max) ^ sign) - sign


def most_steps(data_type: DataType, actual: Array, expected: Array) -> int:
    """The largest distance between two raw arrays, in units of the last place."""
    ours, theirs = ordinals(data_type, actual), ordinals(data_type, expected)
    steps = np.maximum(ours, theirs) - np.minimum(ours, theirs)
    return int(steps.view(f"u{steps.itemsize}").max(initial=0))
