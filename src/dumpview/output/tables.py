"""The one way that tables and CSV are written."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from dumpview.output.terminal import Terminal, one_line

Cell = str | tuple[str, str]  # text, or text and its style
_PAGE = 300  # rows whose widths are measured together, so that a table of any length streams
_TOP = 10
_GAP = 2
_NEEDS_QUOTES = re.compile('[,"\r\n]')
_PLAIN_RULE = "    \n    \n -- \n    \n    \n    \n    \n    \n"


class Column(NamedTuple):
    title: str
    right: bool = False
    spare: int = 0  # on a narrow terminal the columns with the highest number go first; 0 never goes
    least: int | None = None  # it may be cut down to this width
    optional: bool = False  # left out while it is empty


def _text(cell: Cell) -> str:
    text = cell if isinstance(cell, str) else cell[0]
    return text if text.isprintable() else one_line(text)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _fit(columns: Sequence[Column], natural: list[int], room: int | None) -> dict[int, int]:
    """The width of each column that is shown."""
    widths = {index: width for index, width in enumerate(natural) if width}
    if room is None:
        return widths
    least = {index: min(width, columns[index].least or width) for index, width in widths.items()}
    used = -_GAP
    for index in sorted(widths, key=lambda index: columns[index].spare):
        if columns[index].spare and used + _GAP + least[index] > room:
            del widths[index]
        else:
            used += _GAP + least[index]
    for _ in range(sum(widths.values()) + _GAP * (len(widths) - 1) - room):
        widest = max(widths, key=lambda index: (widths[index] > least[index], widths[index]))
        if widths[widest] > least[widest]:
            widths[widest] -= 1
    return widths


def _cut(text: str, width: int, mark: str) -> str:
    if _width(text) <= width:
        return text
    from rich.cells import set_cell_size

    return set_cell_size(text, max(width - len(mark), 0)) + mark


def print_table(terminal: Terminal, columns: Sequence[Column], rows: Iterable[Sequence[Cell] | None]) -> None:
    """Fitted to a terminal; in a pipe nothing is cut and each row is one line. No rows, no table.

    A None among the rows has those before it printed without waiting for more.
    """
    room = terminal.size[0]
    natural = [0 if column.optional else len(column.title) for column in columns]
    shown: list[int] = []
    for page in _pages(rows):
        texts = [[_text(cell) for cell in row] for row in page]
        for index, cells in enumerate(zip(*texts, strict=True)):
            if widest := max(map(_width, cells)):
                natural[index] = max(natural[index], widest, len(columns[index].title))
        widths = _fit(columns, natural, room)
        mark = "…" if terminal.unicode else "..."
        fitted = [
            [(_cut(line[i], widths[i], mark), "" if isinstance(row[i], str) else row[i][1]) for i in widths]
            for row, line in zip(page, texts, strict=True)
        ]
        layout = [(columns[index], width) for index, width in widths.items()]
        # Rich needs half a millisecond a row, so it draws the top of the table and the rest follows its layout.
        top = 0 if shown == list(widths) else _TOP
        lines = [*(_drawn(terminal, layout, fitted[:top]) if top else ()), *_following(terminal, layout, fitted[top:])]
        terminal.line("\n".join(line.rstrip() for line in lines))
        terminal.flush()
        shown = list(widths)


def _pages(rows: Iterable[Sequence[Cell] | None]) -> Iterator[list[Sequence[Cell]]]:
    page: list[Sequence[Cell]] = []
    for row in chain(rows, [None]):
        page += [] if row is None else [row]
        if page and (row is None or len(page) == _PAGE):
            yield page
            page = []


Rows = list[list[tuple[str, str]]]


def _drawn(terminal: Terminal, layout: list[tuple[Column, int]], rows: Rows) -> list[str]:
    width = sum(width + _GAP for _, width in layout)
    if not terminal.interactive:  # importing Rich would take an eighth of the time of `stats`
        titles, *body = _following(terminal, layout, [[(column.title, "") for column, _ in layout], *rows])
        return [titles, ("─" if terminal.unicode else "-") * (width - _GAP), *body]
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    rule = box.SIMPLE_HEAD if terminal.unicode else box.Box(_PLAIN_RULE, ascii=True)
    table = Table(box=rule, show_edge=False, pad_edge=False, padding=0, header_style="bold")
    for index, (column, room) in enumerate(layout):
        # The box draws one space between columns; the second is part of the next column.
        table.add_column(Text(_pad(column.title, column, room, index)), no_wrap=True)
    for row in rows:
        cells = zip(row, layout, strict=True)
        table.add_row(*(Text(_pad(text, *shape, index), style) for index, ((text, style), shape) in enumerate(cells)))
    out = io.StringIO()
    colours: Any = "standard" if terminal.colour else None
    Console(file=out, width=width, height=25, color_system=colours, force_terminal=True, no_color=False).print(table)
    return out.getvalue().split("\n")[:-1]


def _pad(text: str, column: Column, width: int, index: int) -> str:
    filler = " " * (width - _width(text))
    return " " * (index > 0) + (filler + text if column.right else text + filler)


def _following(terminal: Terminal, layout: list[tuple[Column, int]], rows: Rows) -> Iterator[str]:
    for row in rows:
        cells = enumerate(zip(row, layout, strict=True))
        yield " ".join([terminal.styled(_pad(text, *shape, index), style) for index, ((text, style), shape) in cells])


def _inert(cell: str) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    return f"'{cell}" if cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def _csv_cell(cell: Any) -> str:
    if not isinstance(cell, str):
        return "" if cell is None else str(cell)
    return '"{}"'.format(_inert(cell).replace('"', '""')) if _NEEDS_QUOTES.search(cell) else _inert(cell)


def _csv_column(cells: Sequence[Any]) -> Iterable[str]:
    """Most cells repeat, so each is spelled once. That is several times as fast as the csv module."""
    if len(set(map(type, cells)) - {str}) > 1:  # 1, 1.0 and True would share a key
        return map(_csv_cell, cells)
    return map({cell: _csv_cell(cell) for cell in set(cells)}.__getitem__, cells)


def csv_lines(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[bytes]:
    remaining = chain([header], rows)
    while page := list(islice(remaining, 2048)):
        columns = map(_csv_column, zip(*page, strict=True))
        yield "\n".join([*map(",".join, zip(*columns, strict=True)), ""]).encode()


def short_number(value: float | None, digits: int = 4) -> str:
    """A number for a table: integers in full, floats to a few digits."""
    if value is None:
        return "-"
    if isinstance(value, int):
        return str(value)
    return f"{value:.0f}" if 10**digits <= abs(value) + 0.5 < 1e6 else f"{value:.{digits}g}"


def percent(share: float) -> str:
    return "<0.01%" if 0 < share < 1e-4 else ">99.9%" if 0.999 < share < 1 else f"{100 * share:.3g}%"


def duration(us: float | None) -> str:
    if us is None:
        return "-"
    unit, size = ("s", 1e6) if abs(us) >= 1e6 else ("ms", 1e3) if abs(us) >= 1e3 else ("us", 1)
    return f"{short_number(us / size)} {unit}"


TIME_COLUMNS = (
    Column("count", True),
    Column("total", True),
    Column("mean", True, spare=2),
    Column("max", True, spare=3),
)


def time_cells(row: dict[str, Any]) -> list[Cell]:
    return [str(row["count"]), *(duration(row[f"{key}_us"]) for key in ("total", "mean", "max"))]
