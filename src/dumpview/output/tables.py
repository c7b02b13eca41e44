"""Tables of any length, fitted to the window and printed as their rows arrive."""

import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from dumpview.output.terminal import Terminal, one_line

Cell = str | tuple[str, str]  # text, or text and its style
_PAGE = 300  # rows whose widths are measured together, so that a table of any length streams
_RICH_ROWS = 10
_GAP = 2
_PLAIN_RULE = "    \n    \n -- \n    \n    \n    \n    \n    \n"


class Column(NamedTuple):
    title: str
    right: bool = False
    spare: int = 0  # on a narrow terminal the columns with the highest number go first; 0 never goes
    least: int | None = None  # it may be cut down to this width
    keeps_end: bool = False  # whether it is cut at its start, as a `file:line` must be
    optional: bool = False  # left out while it is empty
    usual: str = ""  # an optional column is also left out while it holds nothing but this


class _Text(NamedTuple):
    """A cell that is safe to print."""

    text: str
    style: str = ""


def print_table(terminal: Terminal, columns: Sequence[Column], rows: Iterable[Sequence[Cell] | None]) -> None:
    """Fitted to a terminal; in a pipe nothing is cut and each row is one line. No rows, no table.

    A None among the rows has those before it printed without waiting for more.
    """
    room = terminal.size.columns
    ellipsis = "…" if terminal.unicode else "..."
    natural = [0 if column.optional else len(column.title) for column in columns]
    shown: list[int] = []
    for page in _pages(rows):
        for index, cells in enumerate(zip(*page, strict=True)):
            widest, usual = max(_width(cell.text) for cell in cells), columns[index].usual
            if widest and not (usual and all(cell.text in ("", usual) for cell in cells)):
                natural[index] = max(natural[index], widest, len(columns[index].title))
        widths = _fit(columns, natural, room)
        body = [_aligned(row, columns, widths, ellipsis) for row in page]
        if list(widths) == shown:
            lines = _plain_lines(terminal, body)
        else:  # the first page, or one on which an optional column appears
            titles = _aligned([_Text(column.title) for column in columns], columns, widths, ellipsis=None)
            lines = _titled_lines(terminal, titles, body, width=sum(widths.values()) + _GAP * (len(widths) - 1))
        terminal.line("\n".join(line.rstrip() for line in lines))
        terminal.flush()
        shown = list(widths)


def _pages(rows: Iterable[Sequence[Cell] | None]) -> Iterator[list[list[_Text]]]:
    page: list[list[_Text]] = []
    for row in chain(rows, [None]):
        if row is not None:
            page.append([_printable(cell) for cell in row])
        if page and (row is None or len(page) == _PAGE):
            yield page
            page = []


def _printable(cell: Cell) -> _Text:
    text, style = (cell, "") if isinstance(cell, str) else cell
    return _Text(text if text.isprintable() else one_line(text), style)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _fit(columns: Sequence[Column], natural: list[int], room: int | None) -> dict[int, int]:
    """The width of each column that is shown, by its index."""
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
    excess = sum(widths.values()) + _GAP * (len(widths) - 1) - room
    for _ in range(excess):
        if shrinkable := [index for index in widths if widths[index] > least[index]]:
            widths[max(shrinkable, key=lambda index: widths[index])] -= 1
    return widths


def _aligned(row: list[_Text], columns: Sequence[Column], widths: dict[int, int], ellipsis: str | None) -> list[_Text]:
    """The cells that are shown, each padded to its width and, given an ellipsis, cut to it."""
    cells: list[_Text] = []
    for index, width in widths.items():
        text, style = row[index]
        if ellipsis and _width(text) > width:
            from rich.cells import set_cell_size

            room = max(width - len(ellipsis), 0)
            if columns[index].keeps_end:
                text = ellipsis + set_cell_size(text[::-1], room)[::-1]
            else:
                text = set_cell_size(text, room) + ellipsis
        filler = " " * (width - _width(text))
        text = filler + text if columns[index].right else text + filler
        # One space of the gap comes from whatever draws the row; the other belongs to the cell after it.
        cells.append(_Text(f" {text}" if cells else text, style))
    return cells


def _plain_lines(terminal: Terminal, rows: list[list[_Text]]) -> list[str]:
    return [" ".join([terminal.styled(cell.text, cell.style) for cell in row]) for row in rows]


def _titled_lines(terminal: Terminal, titles: list[_Text], rows: list[list[_Text]], *, width: int) -> list[str]:
    # Measured: Rich's tables take 55 ms to import, a seventh of `stats` on a small dump, and 1.4 ms a row against
    # 0.03 ms here. So Rich draws only the top of a table on a terminal, and the other rows follow its layout.
    if terminal.interactive:
        return _rich_lines(terminal, titles, rows[:_RICH_ROWS], width) + _plain_lines(terminal, rows[_RICH_ROWS:])
    rule = "─" if terminal.unicode else "-"
    return [*_plain_lines(terminal, [titles]), rule * width, *_plain_lines(terminal, rows)]


def _rich_lines(terminal: Terminal, titles: list[_Text], rows: list[list[_Text]], width: int) -> list[str]:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    rule = box.SIMPLE_HEAD if terminal.unicode else box.Box(_PLAIN_RULE, ascii=True)
    table = Table(box=rule, show_edge=False, pad_edge=False, padding=0, header_style="bold")
    for title in titles:
        table.add_column(Text(title.text), no_wrap=True)
    for row in rows:
        table.add_row(*(Text(cell.text, cell.style) for cell in row))
    out = io.StringIO()
    colours: Any = "standard" if terminal.colour else None
    console = Console(
        file=out, width=width + _GAP, height=25, color_system=colours, force_terminal=True, no_color=False
    )
    console.print(table)
    return out.getvalue().split("\n")[:-1]
