"""The type of printed values, which the text does not give."""

import re
from collections.abc import Sequence

import numpy as np

from dumpview.model.dtypes import Array

_INTEGER = re.compile(r"[-+]?[0-9]{1,20}|0x[0-9a-fA-F]{1,16}")
_DECIMALS = re.compile(r"[-+]?[0-9]+\.([0-9]+)")
PLAIN_DECIMALS = 6  # of `%f`


def first_unreadable(words: Sequence[str], decimals: int = PLAIN_DECIMALS) -> str | None:
    """A float must have at least so many decimals."""
    readable = rf"[-+]?(?:[0-9]+\.[0-9]{{{decimals},}}|(?i:nan|inf))|{_INTEGER.pattern}"
    found = re.search(rf"\n(?!(?:{readable})\n)(.+)", "\n".join(["", *words, ""]))
    return found[1] if found else None


def fixed_decimals(words: Sequence[str]) -> int:
    """Fewer than those of `%f` only if all numbers agree on it, as those of `%.3f` do and those of `%g` do not."""
    counts = (len(found[1]) for found in map(_DECIMALS.fullmatch, words) if found)
    first = next(counts, PLAIN_DECIMALS)
    if first >= PLAIN_DECIMALS or any(count != first for count in counts) or any(map(_INTEGER.fullmatch, words)):
        return PLAIN_DECIMALS
    return first


def are_integers(words: Sequence[str]) -> bool:
    return "." not in words[0] and all(map(_INTEGER.fullmatch, words))  # the first test is far quicker


def _integer(word: str) -> int:
    return int(word, 16 if word.startswith("0x") else 10)


def to_array(words: Sequence[str]) -> Array:
    """In 32 bits, as a kernel's numbers mostly are, unless they need more."""
    if are_integers(words):
        integers = list(map(_integer, words))
        for name in ("int32", "int64", "uint64"):
            if np.iinfo(name).min <= min(integers) and max(integers) <= np.iinfo(name).max:
                return np.array(integers, name)
    try:
        doubles = np.fromiter(map(float, words), np.float64, len(words))
    except ValueError:
        doubles = np.array([float(_integer(word)) if word.startswith("0x") else float(word) for word in words])
    with np.errstate(over="ignore"):
        singles = doubles.astype(np.float32)
    return singles if (np.isinf(singles) == np.isinf(doubles)).all() else doubles
