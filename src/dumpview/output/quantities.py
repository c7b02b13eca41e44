"""Numbers, shares and times, short enough for a table or a sentence."""

from collections.abc import Callable
from typing import Any

from dumpview.model.dtypes import Array
from dumpview.output.tables import Cell, Column


def short_number(value: float | None, digits: int = 4) -> str:
    """A number for a table: integers in full, floats to a few digits."""
    if value is None:
        return "-"
    if isinstance(value, int):
        return str(value)
    return f"{value:.0f}" if 10**digits <= abs(value) + 0.5 < 1e6 else f"{value:.{digits}g}"


def short_numbers(values: Array) -> list[str]:
    """Return `short_number` of each value."""
    numbers = values.tolist()
    if set(map(type, numbers)) != {float}:
        return list(map(short_number, numbers))
    words = ("%.4g " * len(numbers) % tuple(numbers)).split()
    for index in (abs(values) > 9999).nonzero()[0].tolist():
        words[index] = short_number(numbers[index])
    return words


def known(value: object) -> str:
    """Return the value as a cell, which is empty for None and for a column's -1."""
    return "" if value in (None, -1) else str(value)


def texts_of(column: Array, text_of: Callable[[Any], Cell]) -> list[Cell]:
    """Return the cell of each value, working it out once for all that are equal."""
    if len(column) and (column == column[:1]).all():
        return [text_of(column.item(0))] * len(column)
    values = column.tolist()
    cells = {value: text_of(value) for value in set(values)}
    return list(map(cells.__getitem__, values))


def percent(share: float) -> str:
    if 0 < share < 1e-4:
        return "<0.01%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{100 * share:.3g}%"


def duration(us: float | None) -> str:
    if us is None:
        return "-"
    for unit, size in (("s", 1e6), ("ms", 1e3)):
        if abs(us) >= size:
            return f"{short_number(us / size)} {unit}"
    return f"{short_number(float(us))} us"


TIME_COLUMNS = (
    Column("count", right=True),
    Column("total", right=True),
    Column("mean", right=True, spare=2),
    Column("max", right=True, spare=3),
)


def time_cells(row: dict[str, Any]) -> list[Cell]:
    return [str(row["count"]), *(duration(row[f"{key}_us"]) for key in ("total", "mean", "max"))]
