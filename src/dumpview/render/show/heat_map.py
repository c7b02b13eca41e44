"""A matrix of values as a heat map that fits the window."""

import math
from typing import NamedTuple

import numpy as np

from dumpview.analysis.matrix import Matrix
from dumpview.messages import Text, translated
from dumpview.model.dtypes import Array
from dumpview.output.quantities import short_number
from dumpview.output.terminal import Terminal
from dumpview.output.terminal import cell_width as width_of
from dumpview.render.show.row_names import row_names

_RAMP = (17, 18, 25, 31, 37, 72, 114, 149, 185, 226)  # of the 256 colours: dark blue, through green, to yellow
_PLAIN_RAMP = ".:-=+*#%@"
_SPARE_LINES = 6  # the title, the ruler, the legend and the prompt
_UNBOUNDED_COLUMNS, _UNBOUNDED_LINES = 80, 40
GRID_HINT = Text("-f grid shows the values.")


class _Mark(NamedTuple):
    """How the heat map shows what is no finite value."""

    letter: str
    name: str
    colour: int


_NAN = _Mark("N", "NaN", colour=196)
_INF = _Mark("I", "inf", colour=201)
HOLE = _Mark("?", Text("not covered"), colour=240)


class ValueRange(NamedTuple):
    low: float
    high: float


def value_range(cells: Array) -> ValueRange:
    """Of the finite values of a masked array."""
    present = np.ma.compressed(cells)
    finite = present[np.isfinite(present)]
    return ValueRange(float(finite.min()), float(finite.max())) if len(finite) else ValueRange(0, 0)


def shared_range(actual: Array, expected: Array) -> ValueRange:
    """That of the expected values, unless they are all alike: one wild value must not flatten both pictures."""
    scale = value_range(expected)
    return scale if scale.low < scale.high else value_range(np.ma.stack([actual, expected]))


def _shade_count(terminal: Terminal) -> int:
    return len(_RAMP if terminal.colour else _PLAIN_RAMP)


def _shade(terminal: Terminal, level: int, width: int) -> str:
    if terminal.colour:
        return terminal.styled(" " * width, f"on color({_RAMP[level]})")
    return _PLAIN_RAMP[level] * width


def _marked(terminal: Terminal, mark: _Mark, width: int) -> str:
    if terminal.colour:
        return terminal.styled(mark.letter.ljust(width), f"bold bright_white on color({mark.colour})")
    return mark.letter * width


def _heat_cell(terminal: Terminal, value: float | None, scale: ValueRange, width: int) -> str:
    if value is None:
        return " " * width
    if not math.isfinite(value):
        return _marked(terminal, _NAN if math.isnan(value) else _INF, width)
    half_span = scale.high / 2 - scale.low / 2  # in halves, as the whole span can overflow
    share = (value / 2 - scale.low / 2) / half_span if half_span > 0 else 0
    shades = _shade_count(terminal)
    return _shade(terminal, min(int(min(max(share, 0), 1) * shades), shades - 1), width)


def shaded_rows(terminal: Terminal, cells: Array, *, holes: Array, scale: ValueRange, cell_width: int) -> list[str]:
    def shade(value: float | None, has_hole: bool) -> str:
        if has_hole and (value is None or math.isfinite(value)):
            return _marked(terminal, HOLE, cell_width)
        return _heat_cell(terminal, value, scale, cell_width)

    return ["".join(map(shade, *row)) for row in zip(cells.tolist(), holes.tolist(), strict=True)]


def window_size(terminal: Terminal) -> tuple[int, int]:
    """Columns and lines."""
    return terminal.size.columns or _UNBOUNDED_COLUMNS, terminal.size.lines or _UNBOUNDED_LINES


def ruler(matrix: Matrix, *, across: int, cell_width: int, room: int) -> str:
    """The names of some columns, a power of two of cells apart."""
    width = matrix.values.shape[1]
    every = 1 << ((len(matrix.column_name(width - 1)) + 1) // cell_width).bit_length()
    names = ""
    for cell in range(0, math.ceil(width / across), every):
        name = matrix.column_name(cell * across)
        if cell * cell_width + len(name) <= room:
            names = names.ljust(cell * cell_width) + name
    return names


def legend(terminal: Terminal, matrix: Matrix, scale: ValueRange) -> str:
    ramp = "".join(_shade(terminal, level, width=2) for level in range(_shade_count(terminal)))
    text = f"{short_number(scale.low)} {ramp} {short_number(scale.high)}"
    for mark in (_NAN, _INF):
        if count := matrix.non_finite[mark.name]:
            text += f"  {_marked(terminal, mark, width=1)} {count:,} {mark.name}"
    if matrix.holes is not None and matrix.holes.count():
        text += f"  {_marked(terminal, HOLE, width=1)} {translated(HOLE.name)}"
    return text


def print_heat_map(terminal: Terminal, matrix: Matrix) -> None:
    columns, lines = window_size(terminal)
    height, width = matrix.values.shape
    down = math.ceil(height / max(lines - _SPARE_LINES, 4))
    names = row_names(matrix, down, widest=math.ceil(columns / 2))
    margin = width_of(names[0])
    room = max(columns - margin - 1, 8)
    across = math.ceil(width / room)
    cells = matrix.reduced(down, across)
    cell_width = min(room // cells.shape[1], 4)
    scale = value_range(cells)

    terminal.paragraph(matrix.title)
    column_names = ruler(matrix, across=across, cell_width=cell_width, room=room)
    terminal.line(f"{'':{margin}} {terminal.styled(column_names, 'dim')}")
    rows = shaded_rows(
        terminal, cells, holes=matrix.blocks_with_holes(down, across), scale=scale, cell_width=cell_width
    )
    for name, shades in zip(names, rows, strict=True):
        terminal.line(f"{terminal.styled(name, 'dim')} {shades}".rstrip())
    terminal.line(legend(terminal, matrix, scale))
    if down * across > 1:
        template = "A cell is the mean of {down}x{across} values; --slice zooms in."
        terminal.paragraph(Text(template, down=down, across=across))
    else:
        terminal.paragraph(GRID_HINT)
