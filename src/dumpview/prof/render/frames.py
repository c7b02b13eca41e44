"""From a profile's columns to Polars, and times as the vendor prints them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import polars as pl

from dumpview.model.dtypes import Array
from dumpview.prof.formats.codes import TENSOR_COLUMNS

Kind = TypeVar("Kind")


class Fact(NamedTuple):
    """A column that follows from a row's kind."""

    dtype: type[pl.DataType]
    of: Callable[[Any], Any]


def by_kind(kinds: Sequence[Kind | None], **facts: Fact) -> pl.DataFrame:
    """A row for each kind, to be gathered by index. None gives a row of nulls."""
    return pl.DataFrame(
        [
            pl.Series(name, [None if kind is None else fact.of(kind) for kind in kinds], fact.dtype)
            for name, fact in facts.items()
        ]
    )


def known_where(known: Array, values: Array) -> pl.Series:
    """The other rows are null."""
    series = pl.Series(values)
    return series if known.all() else series.set(pl.Series(~known), None)


def collective_name() -> pl.Expr:
    """Of a frame with the columns `name_prefix`, `number` and `execution`."""
    return pl.concat_str("name_prefix", "number", "execution", separator="_")


def format_us(ns: int) -> str:
    """Epoch nanoseconds are too long for a double, so they stay integers until here."""
    return "%d.%03d" % divmod(ns, 1000) if ns >= 0 else f"-{format_us(-ns)}"  # noqa: UP031 - the quickest way


def time_cell(ns: int) -> str:
    """In a summary. The tab keeps a spreadsheet from rounding it."""
    return f"{format_us(ns)}\t"


def duration_cell(ns: float) -> float:
    return round(ns / 1000, 3)


def tensor_facts(cell_of: Callable[[str], str | None]) -> dict[str, Fact]:
    """For kinds of task that are operators. `cell_of` is given the text that op_summary prints."""

    def fact(place: int) -> Fact:
        return Fact(pl.String, lambda kind: cell_of(kind.operator.tensors[place]))

    return {name: fact(place) for place, name in enumerate(TENSOR_COLUMNS)}
