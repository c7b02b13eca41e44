"""Actual, expected and error on a terminal: as three grids, or as three heat maps side by side."""

import math

import numpy as np

from dumpview.analysis.matrix import SideBySide
from dumpview.messages import SEMICOLON, Text, joined, translated
from dumpview.model.dtypes import Array
from dumpview.output.quantities import short_number
from dumpview.output.terminal import Terminal
from dumpview.output.terminal import cell_width as width_of
from dumpview.render.show import grid, heat_map
from dumpview.render.show.heat_map import HOLE, ValueRange, value_range
from dumpview.render.show.row_names import row_names

_SPARE_LINES = 10  # the titles, the ruler, the legends and the prompt
_GAP = " | "
_HEADS = Text("actual"), Text("expected"), Text("abs error")
_LEVELS = 9
_NOT_FINITE, _RIGHT = "X", "."


def fits_as_grids(terminal: Terminal, sides: SideBySide) -> bool:
    if terminal.interactive and len(sides.actual.values) > heat_map.window_size(terminal)[1] // 2:
        return False
    return all(grid.fits_as_grid(terminal, one) for one in (sides.actual, sides.expected, sides.error))


def print_grids(terminal: Terminal, sides: SideBySide) -> None:
    terminal.paragraph(Text("{title}; * marks a wrong value", title=sides.title))
    for matrix in (sides.actual, sides.expected, sides.error):
        terminal.line()
        grid.print_grid(terminal, matrix)


def print_heat_maps(terminal: Terminal, sides: SideBySide) -> None:
    columns, lines = heat_map.window_size(terminal)
    height, width = sides.actual.values.shape
    down = math.ceil(height / max(lines - _SPARE_LINES, 4))
    names = row_names(sides.actual, down, widest=math.ceil(columns / 4))
    margin = width_of(names[0])
    room = max((columns - margin - 1 - 2 * len(_GAP)) // 3, 8)
    across = math.ceil(width / room)
    actual, expected = sides.actual.reduced(down, across), sides.expected.reduced(down, across)
    cell_width = min(room // actual.shape[1], 4)
    scale, errors = heat_map.shared_range(actual, expected), sides.largest_wrong(down, across)
    holes, largest = sides.actual.blocks_with_holes(down, across), value_range(errors).high
    panels = [
        heat_map.shaded_rows(terminal, actual, holes=holes, scale=scale, cell_width=cell_width),
        heat_map.shaded_rows(terminal, expected, holes=np.zeros_like(holes), scale=scale, cell_width=cell_width),
        _error_rows(terminal, errors, holes=holes, empty=np.ma.getmaskarray(expected), cell_width=cell_width),
    ]
    used = actual.shape[1] * cell_width
    titles = [translated(head) for head in _HEADS]
    panel_width = max(used, *map(width_of, titles[:-1]))  # nothing stands to the right of the last
    ruler = heat_map.ruler(sides.actual, across=across, cell_width=cell_width, room=panel_width)

    terminal.paragraph(sides.title)
    for heads in (titles, [ruler] * 3):
        padded = _GAP.join(head + " " * (panel_width - width_of(head)) for head in heads)
        terminal.line(f"{'':{margin}} {padded}".rstrip())
    for name, *rows in zip(names, *panels, strict=True):
        padded = _GAP.join(row + " " * (panel_width - used) for row in rows)
        terminal.line(f"{terminal.styled(name, 'dim')} {padded}".rstrip())
    terminal.line(heat_map.legend(terminal, sides.actual, scale))
    terminal.paragraph(_error_legend(errors, largest))
    if down * across > 1:
        template = "A cell is the mean of {down}x{across} values, or their largest error; --slice zooms in."
        terminal.paragraph(Text(template, down=down, across=across))
    else:
        terminal.paragraph(heat_map.GRID_HINT)


def _error_rows(terminal: Terminal, errors: Array, *, holes: Array, empty: Array, cell_width: int) -> list[str]:
    scale = value_range(errors)
    marks = np.where(holes, HOLE.letter, np.where(empty, " ", _RIGHT))
    for place in map(tuple, np.argwhere(~np.ma.getmaskarray(errors))):
        marks[place] = _level(float(errors[place]), scale)
    styles = {_RIGHT: "dim", " ": "", HOLE.letter: "bold"}
    return [
        "".join(terminal.styled(mark * cell_width, styles.get(mark, "bold bright_white on red")) for mark in row)
        for row in marks.tolist()
    ]


def _level(error: float, scale: ValueRange) -> str:
    if not math.isfinite(error):
        return _NOT_FINITE
    return str(max(math.ceil(error / scale.high * _LEVELS), 1)) if scale.high else "1"


def _error_legend(errors: Array, largest: float) -> str:
    wrong, parts = np.ma.compressed(errors), [Text("{mark} none wrong", mark=_RIGHT)]
    if np.isfinite(wrong).any():
        template = "1 to {levels} wrong, where {levels} is an error of up to {largest}"
        parts.append(Text(template, levels=_LEVELS, largest=short_number(largest, 3)))
    if not np.isfinite(wrong).all():
        parts.append(Text("{mark} a wrong NaN or infinity", mark=_NOT_FINITE))
    return Text("abs error: {marks}", marks=joined(parts, SEMICOLON))
