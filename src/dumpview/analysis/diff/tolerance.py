"""How far apart two values may be."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from dumpview.analysis.diff.segments import Segments
from dumpview.model.dtypes import Array, DataType
from dumpview.model.errors import OptionError
from dumpview.model.records import SIX_DECIMALS, SIX_DIGITS

CANN_FLOOR = 1e-7
_PRINTED_ABSOLUTE, _PRINTED_RELATIVE = 5e-7, 5e-6


@dataclass(frozen=True)
class Tolerance:
    rtol: float | None = None
    atol: float | None = None
    share: float = 0
    standard: str | None = None

    def __post_init__(self) -> None:
        if not all(0 <= (number or 0) < np.inf for number in (self.rtol, self.atol)) or not 0 <= self.share < 1:
            raise OptionError("a tolerance must be 0 or more, and the share that may be off less than 1")
        if self.standard not in (None, "cann"):
            raise OptionError(f"standard: {self.standard!r} is not cann")
        if self.standard and (self.rtol is not None or self.atol is not None or self.share):
            raise OptionError("CANN's standard takes the place of --rtol, --atol and --share")


class Rule:
    """The tolerance between two sides. Of their two types, the coarser sets it."""

    def __init__(self, tolerance: Tolerance, actual: Segments, expected: Segments) -> None:
        self._actual, self._expected = actual, expected
        self.exact = actual.data_type.kind != "float"
        # A float of 8 bits or fewer is right only if it is the nearest one.
        self._to_nearest = not self.exact and actual.data_type.rtol is None
        types = [] if self.exact or self._to_nearest else [actual.data_type, expected.data_type]
        usual = max((data_type.rtol or 0 for data_type in types), default=0)
        self.rtol, self.atol = (usual if n is None or self.exact else n for n in (tolerance.rtol, tolerance.atol))
        self.threshold = max((one.cann_threshold or 0 for one in types), default=0) if tolerance.standard else 0
        if self.threshold:
            self.relative_to(10 * self.threshold)
        parts = [self._name()]
        if tolerance.share:
            parts.append(f"{tolerance.share:g} may be off")
        if (actual.rounding | expected.rounding) & {SIX_DECIMALS, SIX_DIGITS}:
            parts.append("plus a log's rounding")
        self.text = ", ".join(parts)

    def _name(self) -> str:
        if self.threshold:
            return f"CANN's standard, T = 2^{np.log2(self.threshold):.0f}"
        if self._to_nearest and not (self.rtol or self.atol):
            return "the nearest value"
        return "exact" if self.exact else f"rtol {self.rtol:g}, atol {self.atol:g}"

    def relative_to(self, limit: float) -> None:
        self.rtol, self.atol = limit, limit * CANN_FLOOR

    def distance(self, actual: Array, expected: Array) -> Array:
        if actual.dtype.kind == expected.dtype.kind != "f":  # as floats, 64-bit integers could look equal
            return (np.maximum(actual, expected) - np.minimum(actual, expected)).view("u8").astype("f8")
        difference = np.subtract(actual, expected, dtype="f8")
        return np.abs(difference, out=difference)

    def excess(self, actual: Array, expected: Array, distance: Array) -> Array:
        """The distance, less what rounding explains."""
        if self.exact:
            return distance
        for side, values in ((self._actual, actual), (self._expected, expected)):
            if side.data_type.kind == "float" and side.rounding & {SIX_DECIMALS, SIX_DIGITS}:
                printed = np.zeros(values.shape)
                if SIX_DIGITS in side.rounding:
                    printed += _PRINTED_RELATIVE * np.abs(values)
                if SIX_DECIMALS in side.rounding:
                    printed += _PRINTED_ABSOLUTE
                # Reading the text back rounds once more, to the type.
                read_back = side.data_type.eps / 2 * np.abs(values) + 2**-25
                distance = distance - (printed + np.minimum(printed, read_back))
        if self._to_nearest:
            data_type = self._actual.data_type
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
