"""A tensor's printed values: their brackets, fillers and rounding."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from dumpview.messages import Text, values
from dumpview.model.dtypes import Array, DataType
from dumpview.model.records import EXACT, SIX_DECIMALS, SIX_DIGITS
from dumpview.numtext.parsing import parse_numbers

MAX_RANK = 32
MAX_FOREIGN_LINES = 200  # lines of others, after which the rest of the values is not going to come
_FIRST_FINITE = re.compile(r"[0-9][^,\]\s]*")
_FIXED = re.compile(r"\d+\.\d{6}")
_NOT_FIXED = re.compile(r"\.(?!\d{6}(?![0-9e]))|(?<![0-9.])\d+(?![0-9.])")
_SEVEN_DIGITS = re.compile(r"[1-9](?:\.?\d){5}\.?\d{0,12}[1-9]")
_OPENINGS = re.compile(r"\[\[*")  # a literal first character makes the search several times faster than `\[+`
_ROW_BREAK = re.compile(r"\]\]*,\[+")
_MISPLACED_BRACKET = re.compile(r"\][^\],]|\[(?<=[^\[,]\[)")
_LONGEST_CACHED = 1 << 18  # characters
LEFT_OUT, UNCLOSED = Text("some are left out"), Text("they stop before the closing bracket")
_UNEQUAL_ROWS = Text("the rows differ in length")


class Values(NamedTuple):
    raw: Array
    shape: tuple[int, ...] | None
    rounding: str
    damage: str | None
    has_wrong_value: bool  # whether the damage is a word that is no value of the data type


class FlatText(NamedTuple):
    text: str
    shape: tuple[int, ...] | None
    damage: str | None


def all_fixed(text: str) -> bool:
    """Whether every finite number has six decimals, as in all but the oldest logs."""
    return not _NOT_FIXED.search(text)


def rounding_of(text: str, data_type: DataType, has_dump_size: bool) -> str:
    """A header has a `dump_size` from CANN 8.3 on, and those releases always print six decimals."""
    first = _FIRST_FINITE.search(text)
    if data_type.kind != "float" or (first and first[0].startswith("0x")):
        return EXACT
    if not first or (_FIXED.fullmatch(first[0]) and (has_dump_size or all_fixed(text))):
        return SIX_DECIMALS
    return EXACT if _SEVEN_DIGITS.search(text) else SIX_DIGITS


def _nested_shape(text: str) -> tuple[int, ...] | None:
    """The shape that the brackets give, if they are regular."""
    openings = Counter(map(len, _OPENINGS.findall(text)))
    rank = len(text) - len(text.lstrip("["))
    rows = {row.count(",") + 1 for row in _ROW_BREAK.split(text)}
    if not 0 < rank <= MAX_RANK or len(rows) > 1 or not text.endswith("]" * rank):
        return None
    # How many arrays there are at each depth, outermost first.
    arrays = [sum(times for length, times in openings.items() if length >= rank - depth) for depth in range(rank)]
    shape = (*(inner // outer for outer, inner in pairwise(arrays)), rows.pop())
    return shape if arrays[0] == 1 and math.prod(shape) == text.count(",") + 1 else None


_shape_of_outline = lru_cache(maxsize=16)(_nested_shape)


def _shape(text: str) -> tuple[int, ...] | None:
    """Only the brackets and commas matter, and a log has few such outlines."""
    if len(text) > _LONGEST_CACHED or _MISPLACED_BRACKET.search(text):
        return _nested_shape(text)
    return _shape_of_outline(text.encode("ascii", "replace").translate(None, b"0123456789.-").decode())


def shape_filled_by(indices: Sequence[tuple[int, ...]]) -> tuple[int, ...] | None:
    """The shape of which these rising indices name every element, if there is one."""
    axes = list(zip(*indices, strict=True))
    shape = tuple(max(axis) + 1 for axis in axes)
    return shape if math.prod(shape) == len(indices) and min(map(min, axes)) == 0 else None


def without_brackets(text: str) -> FlatText:
    """`text` goes from the first bracket to the last, or to where the values stop."""
    shape, damage, closed = None, None, text.endswith("]")
    if "[" in text[1:]:
        text = "".join(text.split())
        shape = _shape(text)
        damage = _UNEQUAL_ROWS if closed and not shape else None
        flat = text.replace("[", "").replace("]", "")
    else:
        flat = text.removeprefix("[").removesuffix("]")
        comma = flat.find(",")
        if closed and comma >= 0 and not flat[comma + 1 : comma + 2].isspace():
            shape = (flat.count(",") + 1,)
    if not closed:  # the last word may be half a number
        flat, _, last = flat.rpartition(",")
        damage = LEFT_OUT if "..." in last or "…" in last else UNCLOSED
    elif flat.rstrip().endswith("-"):  # fillers for elements that the shape has and the data lacks
        flat = flat.rstrip("-, \t\n")
    return FlatText(flat, shape, damage)


def wrong_value(word: str, data_type: DataType) -> Text:
    return Text("{word!r} is not a valid {data_type} value", word=word[:24], data_type=data_type.name)


@lru_cache(maxsize=256)
def wrong_count(count: int) -> Text:
    return Text("the log has {values}", values=values(count))


@lru_cache(maxsize=256, typed=True)  # a log that was filtered can have the same damage in every tensor
def damaged_values(name: str, damage: str, kept: int, size: int | None) -> Text:
    template = (
        "the values of {name} are cut short or damaged: {damage}; {kept} are kept"
        if size is None
        else "the values of {name} are cut short or damaged: {damage}; {kept} of {size} are kept"
    )
    return Text(template, name=name, damage=damage, kept=kept, size=size)


def read_values(text: str, data_type: DataType, has_dump_size: bool) -> Values:
    flat, shape, damage = without_brackets(text)
    raw, wrong = parse_numbers(flat, data_type)
    has_wrong_value = wrong is not None and "..." not in wrong and "…" not in wrong
    if wrong is not None:
        damage = wrong_value(wrong, data_type) if has_wrong_value else LEFT_OUT
    return Values(raw, None if damage else shape, rounding_of(flat, data_type, has_dump_size), damage, has_wrong_value)
