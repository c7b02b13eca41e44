"""From the words that a printer wrote to a tensor record, with what was wrong or guessed."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dumpview.formats.log.values import LEFT_OUT, damaged_values, rounding_of, wrong_count, wrong_value
from dumpview.messages import Text
from dumpview.model import dtypes
from dumpview.model.names import checkpoint_name
from dumpview.model.records import Notice, Record, Tensor
from dumpview.model.rounding import with_decimals
from dumpview.numtext.parsing import parse_numbers

_SHORT_INTEGER = re.compile(r"(?:(?P<unsigned>ui?)|s?i)(?P<bits>8|16|32|64)")
_FLOAT_MARK = re.compile("[.neE]")
_FIRST_DECIMALS = re.compile(r"\.(\d{1,20})")
_NO_TYPE = Text("no data type is printed, so floats are read as float32 and whole numbers as 64-bit integers")


class Result(NamedTuple):
    records: list[Record]  # a record, and any notices about it
    guesses: tuple[str, ...] = ()  # each is told once


def type_name(spelling: str) -> str:
    if short := _SHORT_INTEGER.fullmatch(spelling):
        return f"uint{short['bits']}" if short["unsigned"] else f"int{short['bits']}"
    return dtypes.canonical_name(spelling)


def guessed_type(text: str) -> str:
    """The same for all tiles of a checkpoint, as far as can be: so not the narrowest type that holds these."""
    if _FLOAT_MARK.search(text):
        return "float32"
    return "uint64" if any(int(word) >> 63 for word in re.findall(r"(?<![-\d])\d{19,20}", text)) else "int64"


def shape_in(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)))


def _rounding(text: str, data_type: dtypes.DataType) -> str:
    if data_type.kind == "float" and (first := _FIRST_DECIMALS.search(text)):
        count = len(first[1])
        unlike = rf"\.(?!\d{{{count}}}(?![\deE]))|(?<![\d.])\d+(?![\d.])"
        if count in (2, 4, 6) and not re.search(unlike, text):
            return with_decimals(count)
    return rounding_of(text, data_type, has_dump_size=False)


@dataclass(kw_only=True)
class PrintedTensor:
    """What a printer has said of a tensor, besides its values."""

    origin: dict[str, Any]
    data_type: str | None = None
    desc: int | None = None
    label: str | None = None
    position: str | None = None
    shape: tuple[int, ...] | None = None
    size: int | None = None  # how many values are due
    rounding: str | None = None  # if the text alone does not tell it
    details: dict[str, Any] = field(default_factory=dict)

    def with_values(self, text: str, damage: str | None = None) -> Result:
        """`text` has commas between the values. `damage` says why they are not whole."""
        name, guesses = type_name(self.data_type or ""), []
        if name not in dtypes.KNOWN:
            name = guessed_type(text)
            template = (
                "the data type {name} is unknown, so floats are read as float32 and whole numbers as 64-bit integers"
            )
            guesses.append(Text(template, name=self.data_type[:40]) if self.data_type else _NO_TYPE)
        data_type = dtypes.named(name)
        raw, wrong = parse_numbers(text, data_type)
        if wrong is not None:
            damage = LEFT_OUT if "..." in wrong else wrong_value(wrong, data_type)
        elif self.size not in (None, len(raw)):
            damage = damage or wrong_count(len(raw))
        raw = raw[: self.size]
        tensor = Tensor(
            **self.origin,
            desc=self.desc,
            label=self.label,
            data_type=name,
            position=self.position,
            dump_size=len(raw) if self.size is None else self.size,
            shape=self.shape,
            rounding=self.rounding or _rounding(text, data_type),
            complete=not damage,
            details=tuple(self.details.items()),
            _raw=raw,
        )
        records: list[Record] = [tensor]
        if damage:
            message = damaged_values(checkpoint_name(self.desc, self.label), damage, len(raw), self.size)
            records.append(Notice(**self.origin, type="problem", message=message))
        return Result(records, tuple(guesses))
