"""How far printing has moved a value, by a tensor's `rounding`."""

import re
from collections.abc import Iterable

_DECIMALS = re.compile(r"(\d{1,2}) decimals", re.ASCII)


def with_decimals(count: int) -> str:
    """The `rounding` of values that were printed with so many decimals."""
    return f"{count} decimals"


def decimals_of(rounding: str | None) -> int | None:
    found = _DECIMALS.fullmatch(rounding or "")
    return int(found[1]) if found else None


def decimal_error(roundings: Iterable[str | None]) -> float:
    """Half of the last decimal, for the coarsest of these; 0 if none has a fixed number of decimals."""
    counts = [count for count in map(decimals_of, roundings) if count is not None]
    return 0.5 / 10.0 ** min(counts) if counts else 0.0
