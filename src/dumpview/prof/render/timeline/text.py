"""The JSON of many events at once. Where one event has a value, `Many` may have a column."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from dumpview.model.columns import Ints
from dumpview.model.dtypes import Array
from dumpview.output import json_out
from dumpview.output.trace import Event

SEPARATOR = ",\n"
Part = str | pl.Series  # the same text in each row, or a column of texts or of numbers
_AT_A_TIME = 1 << 13  # events that become text
_THOUSANDTHS = pl.Series([f".{number:03}" for number in range(1000)])
_SIGNS = pl.Series(["", "-"])


class Json:
    """A value or a key for each row, as the parts of its text."""

    def __init__(self, *parts: Part) -> None:
        self.parts = parts


class Many(NamedTuple):
    """Events of one shape. At least one value is a `Json` or an array of numbers."""

    event: Event


Events = Iterator[Event | Many]


class ByKind:
    """What rows share, turned into text once. Indexing it with their kinds gives their column."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = pl.Series(list(texts), dtype=pl.String)

    def __getitem__(self, kinds: Array) -> Json:
        return Json(self._texts.gather(kinds))


def _dumps(value: Any) -> str:
    return json_out.dumps(value).decode()


def values(by_kind: Iterable[Any]) -> ByKind:
    return ByKind(map(_dumps, by_kind))


def inner_texts(by_kind: Iterable[str | dict[str, Any]]) -> ByKind:
    """Strings without their quotes, for `string`, or objects without their braces, for `members`."""
    return ByKind(_dumps(value)[1:-1] for value in by_kind)


def members(inner: Json) -> dict[Any, None]:
    """To be unpacked into an object."""
    return {inner: None}


def string(*parts: str | Array | Json) -> Json:
    """Joined from plain text, numbers and `inner_texts`."""
    inner = ([_dumps(part)[1:-1]] if isinstance(part, str) else _parts(part) for part in parts)
    return Json('"', *(part for some in inner for part in some), '"')


def digits(numbers: Array) -> Json:
    """For numbers that are written more than once."""
    return Json(pl.Series(numbers).cast(pl.String))


def named(name_of: Callable[[int], str], codes: Array) -> Json:
    distinct, kinds = np.unique(codes, return_inverse=True)
    return values(map(name_of, distinct.tolist()))[kinds]


def microseconds(ns: Ints) -> Json:
    """As `format_us` writes them."""
    whole, thousandths = np.divmod(np.abs(ns).view(np.uint64), np.uint64(1000))
    sign = [_SIGNS.gather((ns < 0).view(np.uint8))] if (ns < 0).any() else []
    return Json('"', *sign, pl.Series(whole), _THOUSANDTHS.gather(thousandths), '"')


def replaced(column: Json, where: Array, text: str) -> Json:
    if not where.any():
        return column
    choice = pl.when(pl.lit(pl.Series(where))).then(pl.lit(text)).otherwise(_joined(column.parts))
    return Json(pl.select(choice).to_series())


def _numbers(column: Array) -> Json:
    numbers = Json(pl.Series(np.ascontiguousarray(column)))
    return replaced(numbers, ~np.isfinite(column), "null") if column.dtype.kind == "f" else numbers


def _parts(value: Any) -> Iterator[Part]:
    if isinstance(value, Json):
        yield from value.parts
    elif isinstance(value, np.ndarray):
        yield from _numbers(value).parts
    elif isinstance(value, dict) and value:
        opening = "{"
        for key, inner in value.items():
            yield opening
            yield from _parts(key)
            if inner is not None:  # see `members`
                yield ":"
                yield from _parts(inner)
            opening = ","
        yield "}"
    else:
        yield _dumps(value)


def _merged(parts: Iterable[Part]) -> Iterator[Part]:
    """Each part costs time in each row."""
    for is_constant, run in groupby(parts, lambda part: isinstance(part, str)):
        if is_constant:
            yield "".join(map(str, run))
        else:
            yield from run


def _joined(parts: Iterable[Part]) -> pl.Expr:
    return pl.concat_str([pl.lit(part) for part in parts])


def texts(events: Event | Many) -> Iterator[bytes]:
    """Each event comes after a `SEPARATOR`."""
    if not isinstance(events, Many):
        yield SEPARATOR.encode() + json_out.dumps(events)
        return
    parts = list(_merged([SEPARATOR, *_parts(events.event)]))
    count = next(len(part) for part in parts if not isinstance(part, str))
    for first in range(0, count, _AT_A_TIME):
        some = (part if isinstance(part, str) else part.slice(first, _AT_A_TIME) for part in parts)
        yield pl.select(_joined(some).str.join("").cast(pl.Binary)).item()
