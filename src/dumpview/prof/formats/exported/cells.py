"""Numbers, times and text from cells, in the forms that spreadsheets give them."""

import re

import numpy as np
import polars as pl

from dumpview.model.columns import Ints
from dumpview.model.dtypes import Array
from dumpview.output.csv_out import FORMULA_START
from dumpview.prof.formats import spreadsheet

NO_TIME = -1
NO_VALUE = [*spreadsheet.NO_VALUE, "nan", "NaN"]
_LATEST = 1 << 62
_SAMPLE = 2000  # cells of a column that are asked for its decimal mark


def sample(*columns: pl.Series) -> list[str]:
    return [cell for column in columns for cell in column.head(_SAMPLE).to_list()]


def _plain(cells: pl.Series, mark: str) -> pl.Series:
    """Respell the cells that Polars would misread or refuse."""
    cells = cells.str.strip_chars()
    odd = cells.filter(cells.cast(pl.Float64, strict=False).is_null()) if mark == "." else cells
    return cells.replace({cell: spreadsheet.plain_number(cell, mark) for cell in odd.unique()}) if len(odd) else cells


def numbers(cells: pl.Series, mark: str = ".") -> Array:
    """NaN for a cell that holds no number from 0 up."""
    values = cells.cast(pl.Float64, strict=False)
    if mark != "." or not cells.filter(values.is_null()).is_in(NO_VALUE).all():
        values = _plain(cells, mark).cast(pl.Float64, strict=False)
    found = values.to_numpy()
    return np.where((found >= 0) & (found < _LATEST), found, np.nan)


def is_blank(cells: pl.Series) -> Array:
    return cells.str.strip_chars().is_in(NO_VALUE).to_numpy()


def times(cells: pl.Series, unit: int = 1000) -> Ints:
    """In ns, from a column whose `unit` is so many ns. They are too long for a double. NO_TIME for what is none."""
    plain = _plain(cells, spreadsheet.decimal_mark(sample(cells)))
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
    is_guarded = cell.startswith("'") and re.match(FORMULA_START, cell[1:])
    return cell[1:] if is_guarded else cell.strip()
