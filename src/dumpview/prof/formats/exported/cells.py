"""Numbers, times and text from cells, in the forms that spreadsheets give them."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from dumpview.model.columns import Ints
from dumpview.model.dtypes import Array

NO_TIME = -1
NO_VALUE = ["", "N/A", "NA", "NULL", "#N/A", "nan", "NaN"]
_LATEST = 1 << 62
_DECORATION = "[\\s\"'’=\u00a0\u202f]"


def _votes(cells: pl.Series, mark: str) -> int:
    """How many cells can be read only with this as the decimal mark."""
    own, other = (r"\.", ",") if mark == "." else (",", r"\.")
    not_thousands = rf"^0{own}\d|\d{own}(?:\d\d?|\d{{4,}})(?:$|\s|[%Ee])|\d{{4}}{own}\d"
    sure = rf"{not_thousands}|{other}\d{{3}}{own}\d|(?:{other}\d{{3}}){{2}}"
    return int(cells.str.contains(sure).sum())


def shown_mark(columns: Iterable[pl.Series]) -> str | None:
    """The decimal mark, if the cells show it."""
    cells = pl.concat([column.head(2000).alias("") for column in columns])
    points, commas = _votes(cells, "."), _votes(cells, ",")
    if not (points or commas):
        return None
    return "," if commas > points else "."


def decimal_mark(columns: list[pl.Series]) -> str:
    """Cells that do not show it have msprof's three decimals."""
    has_commas = any(column.head(2000).str.contains(",", literal=True).any() for column in columns)
    return shown_mark(columns) or ("," if has_commas else ".")


def _plain(cells: pl.Series, mark: str) -> pl.Series:
    """With a decimal point and nothing between the thousands. What is no number stays none."""
    grouping = "," if mark == "." else "."
    cells = cells.str.replace_all(_DECORATION, "")
    if cells.str.contains(grouping, literal=True).any():
        is_grouped = cells.str.contains(rf"^[1-9]\d{{0,2}}(?:[{grouping}]\d{{2,3}})*[{grouping}]\d{{3}}(?:[{mark}%]|$)")
        cells = cells.str.replace_all(grouping, "", literal=True).zip_with(is_grouped, cells)
    return cells.str.replace(",", ".", literal=True) if mark == "," else cells


def numbers(cells: pl.Series, mark: str = ".") -> Array:
    """NaN for a cell that holds no number from 0 up."""
    values = cells.cast(pl.Float64, strict=False)
    if mark != "." or not cells.filter(values.is_null()).is_in(NO_VALUE).all():
        plain = _plain(cells, mark)
        values = plain.str.strip_suffix("%").cast(pl.Float64, strict=False)
        values = (values / 100).zip_with(plain.str.ends_with("%"), values)
    found = values.to_numpy()
    return np.where((found >= 0) & (found < _LATEST), found, np.nan)


def is_blank(cells: pl.Series) -> Array:
    return cells.str.strip_chars().is_in(NO_VALUE).to_numpy()


def times(cells: pl.Series, unit: int = 1000) -> Ints:
    """In ns, from a column whose `unit` is so many ns. They are too long for a double. NO_TIME for what is none."""
    plain = _plain(cells, decimal_mark([cells]))
    parts = plain.str.split_exact(".", 1).struct.unnest()
    whole = parts[:, 0].cast(pl.Int64, strict=False).fill_null(NO_TIME).to_numpy()
    rounded = plain.cast(pl.Float64, strict=False).fill_null(NO_TIME).to_numpy()
    is_time = (rounded >= 0) & (rounded * unit < _LATEST)
    fraction = ("0." + parts[:, 1].fill_null("0")).cast(pl.Float64, strict=False).fill_null(0).to_numpy()
    has_exponent = plain.str.contains("[Ee]").to_numpy()
    whole = np.where(has_exponent, np.where(is_time, rounded, 0).astype(np.int64), whole)
    rest = np.rint(np.where(has_exponent | ~is_time, 0, fraction) * unit).astype(np.int64)
    return np.where(is_time, whole * unit + rest, NO_TIME)


def text(cell: str) -> str:
    """Without the apostrophe that our exports put before what a spreadsheet would run."""
    is_guarded = cell.startswith("'") and cell[1:].lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r"))
    return cell[1:] if is_guarded else cell.strip()
