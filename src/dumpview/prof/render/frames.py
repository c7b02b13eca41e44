"""From a profile's columns to Polars, for the summaries and the Parquet tables."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import polars as pl

from dumpview.model.dtypes import Array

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
