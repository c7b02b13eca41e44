"""How far printing has moved a value, by a tensor's `rounding`."""

import re
from collections.abc import Iterable

_DECIMALS = re.compile(r"(\d{1,2}) decimals", re.ASCII)
_DIGITS = re.compile(r"(\d{1,2}) digits", re.ASCII)


def with_decimals(count: int) -> str:
    """The `rounding` of values that were printed with so many decimals."""
    return f"{count} decimals"


def with_digits(count: int) -> str:
    """The `rounding` of values that were printed with so many significant digits."""
    return f"{count} digits"


def decimals_of(rounding: str | None) -> int | None:
    found = _DECIMALS.fullmatch(rounding or "")
    return int(found[1]) if found else None


def decimal_error(roundings: Iterable[str | None]) -> float:
    """Half of the last decimal, for the coarsest of these; 0 if none has a fixed number of decimals."""
    counts = [count for count in map(decimals_of, roundings) if count is not None]
    return 0.5 / 10.0 ** min(counts) if counts else 0.0


def relative_error(roundings: Iterable[str | None]) -> float:
    """The same as a share of the value, for those with a fixed number of significant digits."""
    counts = [int(found[1]) for rounding in roundings if (found := _DIGITS.fullmatch(rounding or ""))]
    return 5 / 10.0 ** min(counts) if counts else 0.0
