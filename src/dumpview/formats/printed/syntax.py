"""The ways in which people write values into a line: `x[3]=1.5`, `x: [3]=1.5` and `x: 1 2 3`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_NAME = r"[^\W\d]\w{0,99}(?:(?:\.|->|::)[^\W\d]\w{0,99}){0,5}"
_NUMBER = r"(?:0x[0-9a-fA-F]+|[-+]?(?:[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|nan|inf|NAN|INF))"
_INDICES = r"(?:\[\s*-?[0-9]{1,18}\s*(?:,\s*-?[0-9]{1,18}\s*){0,7}\]\s?){1,8}"
_ELEMENT = re.compile(
    rf"(?:(?<!\w)(?P<name>{_NAME})\s*(?:[:=]\s*)?)?(?P<indices>{_INDICES})\s*[=:]\s*"
    # In a log, the next call's name can touch the value. More bare numbers make it a row, which is not one value.
    rf"(?P<value>{_NUMBER}(?=\.?(?![\w.])|{_NAME}\[)(?:[,\s]+{_NUMBER}(?![\w.]))*|[0-9a-f]+\b)",
)
_NUMBERS = rf"{_NUMBER}(?:[,\s]+{_NUMBER})*"
# `(?!\s)` gives no space back, which would take quadratic time on a long run of them.
_LIST = re.compile(
    rf"(?<!\w)(?P<name>{_NAME})\s*[:=]\s*(?!\s)(?:\[\s*(?!\s))?(?P<values>{_NUMBERS})?"
    rf"(?=[,;\s\]]*(?:$|\\n|\[[A-Z]+\])|[,;\s\]]+{_NAME}\s*[:=])"
)
_BARE_NUMBERS = re.compile(rf"\s*(?P<values>{_NUMBERS})[,\s\]]*(?:$|\[[A-Z]+\])")
_ASSIGNMENT = re.compile(r"\]\s*[=:]")
_SEPARATOR = re.compile(r"[,\s]+")
_INDEX = re.compile(r"-?[0-9]+")


class Element(NamedTuple):
    name: str | None  # None if it goes on from the line before
    indices: tuple[int, ...]
    word: str


class ValueList(NamedTuple):
    name: str
    words: list[str]


def elements_in(text: str) -> Iterator[Element]:
    if not _ASSIGNMENT.search(text):
        return
    name = None
    for found in _ELEMENT.finditer(text):
        name = found["name"] or name
        yield Element(name, tuple(map(int, _INDEX.findall(found["indices"]))), found["value"])


def lists_in(text: str) -> Iterator[ValueList]:
    """A name with no values is among them, since these may be on the next lines."""
    if (":" not in text and "=" not in text) or "CANN Version:" in text:
        return
    for found in _LIST.finditer(text):
        yield ValueList(found["name"], _SEPARATOR.split(found["values"]) if found["values"] else [])


def bare_numbers(text: str) -> list[str]:
    """The words of a line that holds only numbers."""
    found = _BARE_NUMBERS.match(text)
    return _SEPARATOR.split(found["values"]) if found else []
