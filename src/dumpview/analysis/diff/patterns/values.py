"""What a checkpoint's wrong values are in themselves: zeros, a fill, a limit, one step off, a factor or an offset."""

import numpy as np

from dumpview.analysis.diff.noise import one_sided
from dumpview.analysis.diff.patterns.causes import Pattern
from dumpview.analysis.diff.tolerance import Rule, most_steps, scaled_atol
from dumpview.messages import Text
from dumpview.model import dtypes
from dumpview.model.columns import Ints
from dumpview.model.dtypes import Array, DataType

FEWEST = 4  # wrong values, below which any rule would fit
_FEWEST_ROUNDED = 8  # wrong values; fewer can all lean one way by chance
FITTING = 0.98  # of the wrong values
UNEXPLAINED = 0.05  # of the squared errors, which a rule that fits may leave
_FLOAT16 = dtypes.KNOWN["float16"]


class WrongValues:
    """`wrong` is a sample of the wrong values' positions, and `stretch` runs from a wrong value to one in its tile."""

    def __init__(self, rule: Rule, wrong: Ints, stretch: Ints) -> None:
        self._rule, self._wrong, self._stretch = rule, wrong, stretch
        self._a, self._g = rule.actual.at(wrong).astype("f8"), rule.expected.at(wrong).astype("f8")

    @property
    def are_varied(self) -> bool:
        return len(self._a) >= FEWEST and len(np.unique(self._a)) >= FEWEST - 1

    @property
    def are_often_within_tolerance(self) -> bool:
        """Then they fit any rule that leaves them about where they are."""
        return bool(self._rule.close(self._a, self._g).mean() > 0.25)

    def uniform(self) -> Pattern | None:
        a, g = self._a, self._g
        if not a.any():
            return Pattern("zeros", Text("the wrong values are zero, as if never written"))
        is_constant = len(a) >= FEWEST and (a == a[0]).all() and (g != g[0]).any()
        if (is_constant or np.isnan(a).all()) and (byte := self._fill_byte()):
            template = "every byte of the wrong values is 0x{byte:02X}, as if they were never written"
            return Pattern("never_written", Text(template, byte=byte))
        if not np.isfinite(a).any():
            return Pattern("non_finite", Text("the wrong values are NaN or infinite"))
        if is_constant:
            return Pattern("constant", Text("the wrong values are all {value:g}", value=a[0]))
        return None

    def _fill_byte(self) -> int | None:
        """Any constant of one byte is a repeated byte, so there only 0xFF counts."""
        actual = self._rule.actual
        found = np.unique(actual.raw_at(self._wrong).view("u1")).tolist()
        is_telling = actual.data_type.itemsize > 1 or (found == [0xFF] and not actual.data_type.packed)
        return found[0] if len(found) == 1 and is_telling else None

    def saturated(self) -> Pattern | None:
        a, g = self._a, self._g
        data_type = self._rule.actual.data_type
        for narrow in (data_type, _FLOAT16) if data_type.kind == "float" else (data_type,):
            low, high = _limits(narrow)
            at_limit = ((g > high) & np.isin(a, (high, np.inf))) | ((g < low) & np.isin(a, (low, -np.inf)))
            # Beside an infinity, last digits that differ do not count.
            if at_limit.any() and (at_limit | self._are_like_float16()).mean() >= FITTING:
                template = "the wrong values are infinite or at the limit of {type}; the expected ones lie beyond it"
                return Pattern("saturated", Text(template, type=narrow.name))
        return None

    def rounding(self, density: float) -> Pattern | None:
        """`density` is the share that is wrong in the wrong tiles. If all are off by one, that is an offset."""
        a, g, data_type = self._a, self._g, self._rule.actual.data_type
        if len(a) < _FEWEST_ROUNDED or data_type.kind not in ("int", "float") or not np.isfinite(a - g).all():
            return None
        if self._rule.exact:
            nearest = np.rint(g)
            is_off, steps = a != nearest, np.abs(a - nearest).max()
        else:
            ours, nearest = data_type.nearest(a), data_type.nearest(g)
            is_off, steps = a != data_type.widen(nearest), most_steps(data_type, ours, nearest)
        if steps != 1 or is_off.mean() * density > 0.8 or not (way := one_sided(a, g, 1)):
            return None
        return Pattern("rounding", Text("the wrong values are off by one in the last place, always {way}", way=way))

    def factor(self) -> Pattern | None:
        a, g = self._a, self._g
        if len(a) < FEWEST or not np.isfinite(a - g).all() or not g @ g:
            return None
        for factor in _roundest_first(a @ g / (g @ g)):
            if factor and self._fits(factor=factor):
                return Pattern(
                    "factor", Text("the wrong values are {factor:.6g} times the expected ones", factor=factor)
                )
        return None

    def offset(self) -> Pattern | None:
        if self._rule.actual.data_type.name == "bool":
            return None
        if len(self._a) < FEWEST or not np.isfinite(self._a - self._g).all():
            return None
        for offset in _roundest_first(float(np.median(self._a - self._g))):
            if self._fits(offset=offset):
                return Pattern("offset", Text("the wrong values are off by a constant {offset:+.6g}", offset=offset))
        return None

    def _fits(self, *, factor: float = 1, offset: float = 0) -> bool:
        """Whether the wrong values are the expected ones times `factor` plus `offset`."""
        rule, a, g = self._rule, self._a, self._g
        guessed, noise = g * factor + offset, max(abs(factor), 1)  # a factor multiplies the noise too
        # The guess starts from rounded values and is rounded again, so a strict tolerance would miss it.
        step = 0 if rule.exact else max(2 * rule.actual.data_type.eps, 2**-21)
        allowed = np.maximum(noise * rule.allowance(guessed / noise), step * np.abs(guessed) + 1e-12)
        is_near = rule.excess(a, guessed, np.abs(a - guessed)) <= allowed
        if is_near.mean() < FITTING or unexplained_share(a, g, guessed) > UNEXPLAINED:
            return False
        if np.median(np.abs(a - g) - 4 * rule.allowance(g)) > 0:
            return True
        # Noise that just crosses the tolerance looks alike too, but then the values between show nothing of it.
        a, g = rule.at(self._stretch)
        return len(a) >= 4 * FEWEST and unexplained_share(a, g, g * factor + offset) < 0.2

    def _are_like_float16(self) -> Array:
        rtol = _FLOAT16.usual_rtol
        return np.abs(self._a - self._g) <= rtol * np.abs(self._g) + scaled_atol(rtol, self._rule.typical)

    def could_be_float16_rounding(self) -> bool:
        return (
            self._rule.is_earned
            and self._rule.ceiling.rtol < _FLOAT16.usual_rtol
            and bool(self._are_like_float16().all())
        )


def unexplained_share(actual: Array, expected: Array, guessed: Array) -> float:
    """The share of the squared errors that a guess leaves unexplained."""
    return float(np.square(actual - guessed).sum() / np.square(actual - expected, dtype="f8").sum())


def _roundest_first(number: float) -> list[float]:
    return list(dict.fromkeys(float(f"{number:.{digits}g}") for digits in (1, 2, 3, 4, 6, 17)))


def _limits(data_type: DataType) -> tuple[float, float]:
    if data_type.itemsize <= 2:
        finite = data_type.value_table[np.isfinite(data_type.value_table)]
        return float(finite.min()), float(finite.max())
    limits = np.finfo(data_type.storage) if data_type.kind == "float" else np.iinfo(data_type.storage)
    return float(limits.min), float(limits.max)
