"""Checks of the plain values in a labels file. Each error names the key."""

import math
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any

from dumpview.model.errors import OptionError

LARGEST = (1 << 40) - 1


def refuse_unknown_keys(table: Mapping[str, Any], known: Collection[str]) -> None:
    for key in table:
        if key not in known:
            raise OptionError(f"the key {key!r} is unknown; the keys are {', '.join(known)}")


def whole_number(table: Mapping[str, Any], key: str, least: int = 0, most: int = LARGEST) -> int | None:
    value = table.get(key)
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise OptionError(f"{key}: {value!r} is no whole number from {least:,} to {most:,}")
    return int(value)


def tolerance(table: Mapping[str, Any], key: str) -> float | None:
    value = table.get(key)
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise OptionError(f"{key}: {value!r} is no finite number of at least 0")
    return float(value)


def one_of(table: Mapping[str, Any], key: str, words: Collection[str]) -> str | None:
    value = table.get(key)
    if value is None:
        return None
    if not isinstance(value, str) or value.lower() not in words:
        raise OptionError(f"{key}: {value!r} is none of {', '.join(words)}")
    return value.lower()
