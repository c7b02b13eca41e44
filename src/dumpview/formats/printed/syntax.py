"""The ways in which people write values into a line: `x[3]=1.5`, `x: [3]=1.5` and `x: 1 2 3`."""

import re
from functools import lru_cache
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
_INDEX = re.compile(r"-?[0-9]+")
_SAME_DIGITS = bytes.maketrans(b"023456789", b"1" * 9)
_LONGEST_CACHED = 200  # characters


class Element(NamedTuple):
    name: slice | None  # None if it goes on from the line before
    indices: list[slice]
    word: slice


class Layout(NamedTuple):
    """Where the names and the values stand in a line."""

    bare_numbers: slice | None  # if it holds nothing else
    elements: list[Element]
    lists: list[tuple[slice, slice]]  # a name and its values, which can be missing since they may be on the next lines


def layout_of(text: str) -> Layout:
    """A kernel's lines differ mostly in their digits, and which digits they are matters only in `0x`."""
    if len(text) > _LONGEST_CACHED or "0x" in text or not text.isascii():
        return _find_layout(text)
    return _layout_of_outline(text.encode().translate(_SAME_DIGITS))


@lru_cache(maxsize=1 << 12)
def _layout_of_outline(outline: bytes) -> Layout:
    return _find_layout(outline.decode())


def _find_layout(text: str) -> Layout:
    bare = _BARE_NUMBERS.match(text)
    layout, name = Layout(slice(*bare.span("values")) if bare else None, [], []), None
    if _ASSIGNMENT.search(text):
        for found in _ELEMENT.finditer(text):
            name = slice(*found.span("name")) if found["name"] else name
            indices = [slice(*index.span()) for index in _INDEX.finditer(text, *found.span("indices"))]
            layout.elements.append(Element(name, indices, slice(*found.span("value"))))
    if (":" in text or "=" in text) and "CANN Version:" not in text:
        layout.lists.extend(
            (slice(*found.span("name")), slice(*found.span("values"))) for found in _LIST.finditer(text)
        )
    return layout
