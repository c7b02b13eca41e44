"""Tell from the numbers of a table how they were rounded when they were written."""

import re
from collections.abc import Sequence
from decimal import Decimal

from dumpview.model.records import EXACT
from dumpview.model.rounding import with_decimals, with_digits

_PARTS = re.compile(r"[-+]?(?P<whole>\d*)\.?(?P<fraction>\d*)(?:e(?P<exponent>[-+]?\d{1,4}))?", re.ASCII)
_ALL_DIGITS = 16  # of a float64


def significant_digits(word: str) -> int:
    parts = _PARTS.fullmatch(word)
    return len((parts["whole"] + parts["fraction"]).lstrip("0")) if parts else 0


def rounding_in(words: Sequence[str]) -> str:
    """`%.4f` and `round` limit the decimals, and `%g` and `%.4e` the digits. Most numbers then reach that limit."""
    finite = [parts for parts in map(_PARTS.fullmatch, words) if parts]
    decimals = [len(parts["fraction"]) - int(parts["exponent"] or 0) for parts in finite]
    digits = [significant_digits(parts[0]) for parts in finite]
    has_exponents = any(parts["exponent"] for parts in finite)
    if not has_exponents and len(set(decimals)) == 1 and 1 < decimals[0] < _ALL_DIGITS:
        return with_decimals(decimals[0])
    # Rounded numbers are seldom floats just as they are written, as 3, 0.5 and 0.25 are.
    if not has_exponents and all(Decimal(parts[0]) == Decimal(float(parts[0])) for parts in finite):
        return EXACT
    if not 0 < max(digits) < _ALL_DIGITS:
        return EXACT
    is_fixed = 0 < max(decimals) < _ALL_DIGITS and decimals.count(max(decimals)) >= digits.count(max(digits))
    return with_decimals(max(decimals)) if is_fixed else with_digits(max(digits))
