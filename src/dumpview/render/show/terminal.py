"""A sheet of values as a labelled grid, or as a heat map that fits the window."""

import math

import numpy as np

from dumpview.analysis.matrix import Matrix
from dumpview.model.dtypes import Array
from dumpview.output.tables import short_number
from dumpview.output.terminal import Terminal, one_line

_RAMP = (17, 18, 25, 31, 37, 72, 114, 149, 185, 226)  # of the 256 colours: dark blue, through green, to yellow
_PLAIN_RAMP = ".:-=+*#%@"
_MARKS = {"nan": ("N", "NaN", 196), "inf": ("I", "inf", 201)}
_SPARE_LINES = 6  # the title, the ruler, the legend and the prompt
_UNBOUNDED = (80, 40)


def _spell(values: Array) -> list[str]:
    """With the fewest digits that give the same number again."""
    return [str(value).removesuffix(".0") for value in values]


def _grid_cells(sheet: Matrix, short: bool) -> list[list[str]]:
    spell = (lambda row: [short_number(value) for value in row.tolist()]) if short else _spell
    cells = [spell(row) for row in sheet.values]
    for row, column in np.argwhere(~sheet.present).tolist() if sheet.present is not None else ():
        cells[row][column] = ""
    return [[sheet.column_name(column) for column in range(sheet.values.shape[1])], *cells]


def fits_as_grid(terminal: Terminal, sheet: Matrix) -> bool:
    (columns, lines), (height, width) = terminal.size, sheet.values.shape
    if not terminal.interactive or not columns:
        return True
    if height > (lines or 24) * 2 or width > columns:
        return False
    room = columns - max(len(sheet.row_name(row)) for row in range(height))
    needed = sum(max(map(len, column)) + 1 for column in zip(*_grid_cells(sheet, True), strict=True))
    return needed <= room or -(-needed // max(room, 1)) * (height + 2) <= (lines or 24) // 2


def print_grid(terminal: Terminal, sheet: Matrix) -> None:
    """On a terminal with four digits, and in as many bands of columns as it takes; in a pipe exactly."""
    terminal.paragraph(sheet.title)
    cells = _grid_cells(sheet, terminal.interactive)
    names = ["", *(one_line(sheet.row_name(row)) for row in range(len(sheet.values)))]
    margin, widths = max(map(len, names)), [max(map(len, column)) for column in zip(*cells, strict=True)]
    room, start = (terminal.size[0] or math.inf) - margin, 0
    while start < len(widths):
        stop = start + max(int(np.searchsorted(np.cumsum(np.add(widths[start:], 1)), room, "right")), 1)
        for number, (name, row) in enumerate(zip(names, cells, strict=True)):
            texts = [text.rjust(width) for text, width in zip(row[start:stop], widths[start:stop], strict=True)]
            texts = [terminal.styled(text, "bold red" * ("n" in text) if number else "dim") for text in texts]
            terminal.line(" ".join([terminal.styled(name.rjust(margin), "dim"), *texts]).rstrip())
        start = stop
        if start < len(widths):
            terminal.line()


def value_range(cells: Array) -> tuple[float, float]:
    finite = cells.compressed()[np.isfinite(cells.compressed())]  # type: ignore[attr-defined]
    return (float(finite.min()), float(finite.max())) if len(finite) else (0, 0)


def _paint(terminal: Terminal, level: int | str, width: int) -> str:
    if isinstance(level, str):
        text, _, colour = _MARKS[level]
        return f"\x1b[1;97;48;5;{colour}m{text:{width}}\x1b[0m" if terminal.colour else text * width
    return f"\x1b[48;5;{_RAMP[level]}m{' ' * width}\x1b[0m" if terminal.colour else _PLAIN_RAMP[level] * width


def print_heat_map(terminal: Terminal, sheet: Matrix) -> None:
    columns, lines = (size or default for size, default in zip(terminal.size, _UNBOUNDED, strict=True))
    height, width = sheet.values.shape
    down = -(-height // max(lines - _SPARE_LINES, 4))
    names = [one_line(sheet.row_name(row))[-columns // 2 :] for row in range(0, height, down)]
    margin = max(map(len, names))
    room = max(columns - margin - 1, 8)
    across = -(-width // room)
    cells = sheet.reduced(down, across)
    cell_width = min(room // cells.shape[1], 4)
    (low, high), steps = value_range(cells), len(_RAMP if terminal.colour else _PLAIN_RAMP)

    def painted(value: float | None) -> str:
        if value is None:
            return " " * cell_width
        if not math.isfinite(value):
            return _paint(terminal, "nan" if math.isnan(value) else "inf", cell_width)
        share = (value / 2 - low / 2) / (high / 2 - low / 2) if high / 2 > low / 2 else 0
        return _paint(terminal, min(int(share * steps), steps - 1), cell_width)

    terminal.paragraph(sheet.title)
    every = 1 << ((len(sheet.column_name(width - 1)) + 1) // cell_width).bit_length()
    ruler = ""
    for at in range(0, cells.shape[1], every):
        if at * cell_width + len(name := sheet.column_name(at * across)) <= room:
            ruler = ruler.ljust(at * cell_width) + name
    terminal.line(f"{'':{margin}} {terminal.styled(ruler, 'dim')}")
    for name, row in zip(names, cells.tolist(), strict=True):
        terminal.line(f"{terminal.styled(name.rjust(margin), 'dim')} {''.join(map(painted, row))}".rstrip())
    legend = f"{short_number(low)} {''.join(_paint(terminal, level, 2) for level in range(steps))} {short_number(high)}"
    for key, test in (("nan", np.isnan), ("inf", np.isinf)):
        if count := np.count_nonzero(test(sheet.values)):
            legend += f"  {_paint(terminal, key, 1)} {count:,} {_MARKS[key][1]}"
    terminal.line(legend)
    if down * across > 1:
        terminal.paragraph(f"A cell is the mean of {down}x{across} values; --slice zooms in.")
    else:
        terminal.paragraph("-f grid shows the values.")
