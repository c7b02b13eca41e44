"""Tables of any length, fitted to the window and printed a page at a time."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple

from dumpview.messages import Text, language, translated
from dumpview.output.terminal import Terminal, cell_width, one_line

Cell = str | tuple[str, str]  # text, or text and its style
Page = Sequence[Sequence[Cell]]  # the cells of some rows, column by column
_PAGE = 300  # rows whose widths are measured together, so that a table of any length streams
_GAP = 2
_PLAIN = re.compile("[ -~▁-█]*")  # each of these characters is harmless, and one cell wide


class Column(NamedTuple):
    title: str
    right: bool = False
    spare: int = 0  # on a narrow terminal the columns with the highest number go first; 0 never goes
    least: int | None = None  # it may be cut down to this width
    keeps_end: bool = False  # whether it is cut at its start, as a `file:line` must be
    optional: bool = False  # left out while it is empty
    usual: str = ""  # an optional column is also left out while it holds nothing but this


LAUNCH = Column("launch", right=True, optional=True, usual="0")
LOCATION = Column(Text("location"), least=14, keeps_end=True, optional=True)


class _Cells:
    """One column of a page, safe to print."""

    def __init__(self, cells: Sequence[Any]) -> None:
        self._rows = len(cells)
        if cells[0] is cells[-1] and cells.count(cells[0]) == len(cells):
            cells = cells[:1]  # most columns hold one text, which is then worked on once
        self.styles: dict[int, str] = {}
        self.texts: Sequence[str] = cells
        try:
            joined = "".join(cells)
        except TypeError:  # some cells have a style
            self.styles = {row: cell[1] for row, cell in enumerate(cells) if not isinstance(cell, str)}
            self.texts = [cell if isinstance(cell, str) else cell[0] for cell in cells]
            joined = "".join(self.texts)
        if language() != "en" and Text in set(map(type, self.texts)):
            self.texts = list(map(translated, self.texts))
            joined = "".join(self.texts)
        self._is_plain = bool(_PLAIN.fullmatch(joined))
        if not self._is_plain:
            self.texts = [text if text.isprintable() else one_line(text) for text in self.texts]
        self.width = max(map(len if self._is_plain else cell_width, self.texts))

    def aligned(self, terminal: Terminal, column: Column, width: int) -> Iterator[str]:
        """Return the cells, cut or padded to this width."""
        fitted = self._fitted(terminal, column, width)
        return repeat(next(fitted), self._rows) if len(self.texts) == 1 else fitted

    def _fitted(self, terminal: Terminal, column: Column, width: int) -> Iterator[str]:
        texts, measure = self.texts, len if self._is_plain else cell_width
        if self.width > width:
            ellipsis = "…" if terminal.unicode else "..."
            texts = [_cut(text, width, ellipsis, column.keeps_end) if measure(text) > width else text for text in texts]
        pad = str.rjust if column.right else str.ljust
        if self._is_plain and not (self.styles and terminal.colour):
            return map(pad, texts, repeat(width))
        # Python pads to a number of characters, of which a wide one fills two cells and an escape code none.
        styled = [
            terminal.styled(text, self.styles[row]) if row in self.styles else text for row, text in enumerate(texts)
        ]
        return (pad(shown, width + len(shown) - measure(text)) for text, shown in zip(texts, styled, strict=True))


def print_table(terminal: Terminal, columns: Sequence[Column], rows: Iterable[Sequence[Cell] | None]) -> None:
    """Fitted to a terminal; in a pipe nothing is cut and each row is one line. No rows, no table.

    A None among the rows has those before it printed without waiting for more.
    """
    print_pages(terminal, columns, _pages(rows))


def print_pages(terminal: Terminal, columns: Sequence[Column], pages: Iterable[Page | None]) -> None:
    """The same for a caller that has its cells by column."""
    room = terminal.size.columns
    columns = [column._replace(title=translated(column.title), usual=translated(column.usual)) for column in columns]
    natural = [0 if column.optional else cell_width(column.title) for column in columns]
    widths: dict[int, int] = {}
    for page in _joined(pages):
        body = [_Cells(cells) for cells in page]
        for index, (column, cells) in enumerate(zip(columns, body, strict=True)):
            if cells.width and not (column.usual and set(cells.texts) <= {"", column.usual}):
                natural[index] = max(natural[index], cells.width, cell_width(column.title))
        earlier, widths = widths, _fit(columns, natural, room)
        if widths.keys() != earlier.keys():  # the first page, or one on which an optional column appears
            _print_lines(terminal, columns, widths, [_Cells([(column.title, "bold")]) for column in columns])
            terminal.line(("─" if terminal.unicode else "-") * (sum(widths.values()) + _GAP * (len(widths) - 1)))
        _print_lines(terminal, columns, widths, body)
        terminal.flush()


def _print_lines(terminal: Terminal, columns: Sequence[Column], widths: dict[int, int], body: list[_Cells]) -> None:
    shown = [body[index].aligned(terminal, columns[index], width) for index, width in widths.items()]
    lines = map((" " * _GAP).join, zip(*shown, strict=True))
    terminal.line("\n".join(map(str.rstrip, lines)))


def _pages(rows: Iterable[Sequence[Cell] | None]) -> Iterator[Page | None]:
    page: list[Sequence[Cell]] = []
    for row in chain(rows, [None]):
        if row is not None:
            page.append(row)
        if page and (row is None or len(page) == _PAGE):
            yield from (list(zip(*page, strict=True)), None)
            page = []


def _joined(pages: Iterable[Page | None]) -> Iterator[Page]:
    """Short pages wait for the next ones, unless a None follows."""
    held: Page = []
    for page in chain(pages, [None]):
        if page is not None:
            held = [[*first, *second] for first, second in zip(held, page, strict=True)] if held else page
        if held and held[0] and (page is None or len(held[0]) >= _PAGE):
            yield held
            held = []


def _cut(text: str, width: int, ellipsis: str, keeps_end: bool) -> str:
    from rich.cells import set_cell_size

    room = max(width - len(ellipsis), 0)
    return ellipsis + set_cell_size(text[::-1], room)[::-1] if keeps_end else set_cell_size(text, room) + ellipsis


def _fit(columns: Sequence[Column], natural: list[int], room: int | None) -> dict[int, int]:
    """The width of each column that is shown, by its index."""
    widths = {index: width for index, width in enumerate(natural) if width}
    if room is None:
        return widths
    least = {index: min(width, _least_width(columns[index]) or width) for index, width in widths.items()}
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


def _least_width(column: Column) -> int | None:
    """A title is never cut."""
    return column.least and max(column.least, cell_width(column.title))
