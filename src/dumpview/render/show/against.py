"""Actual, expected and error on a terminal: as three grids, or as three heat maps side by side."""

import math

import numpy as np

from dumpview.analysis.matrix import SideBySide
from dumpview.model.dtypes import Array
from dumpview.output.quantities import short_number
from dumpview.output.terminal import Terminal, one_line
from dumpview.render.show import grid, heat_map
from dumpview.render.show.heat_map import HOLE, ValueRange, value_range

_SPARE_LINES = 10  # the titles, the ruler, the legends and the prompt
_GAP = " | "
_LEVELS = 9
_NOT_FINITE, _RIGHT = "X", "."


def fits_as_grids(terminal: Terminal, sides: SideBySide) -> bool:
    if terminal.interactive and len(sides.actual.values) > heat_map.window_size(terminal)[1] // 2:
        return False
    return all(grid.fits_as_grid(terminal, one) for one in (sides.actual, sides.expected, sides.error))


def print_grids(terminal: Terminal, sides: SideBySide) -> None:
    terminal.paragraph(f"{sides.title}; * is wrong")
    for matrix in (sides.actual, sides.expected, sides.error):
        terminal.line()
        grid.print_grid(terminal, matrix)


def print_heat_maps(terminal: Terminal, sides: SideBySide) -> None:
    columns, lines = heat_map.window_size(terminal)
    height, width = sides.actual.values.shape
    down = math.ceil(height / max(lines - _SPARE_LINES, 4))
    names = [one_line(sides.actual.row_name(row))[-columns // 4 :] for row in range(0, height, down)]
    margin = max(map(len, names))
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
    panel_width = max(used, len("expected"))
    ruler = heat_map.ruler(sides.actual, across=across, cell_width=cell_width, room=panel_width)

    terminal.paragraph(sides.title)
    for heads in (["actual", "expected", "error"], [ruler] * 3):
        terminal.line(f"{'':{margin}} {_GAP.join(head.ljust(panel_width) for head in heads)}".rstrip())
    for name, *rows in zip(names, *panels, strict=True):
        padded = _GAP.join(row + " " * (panel_width - used) for row in rows)
        terminal.line(f"{terminal.styled(name.rjust(margin), 'dim')} {padded}".rstrip())
    terminal.line(heat_map.legend(terminal, sides.actual, scale))
    terminal.paragraph(_error_legend(errors, largest))
    if down * across > 1:
        terminal.paragraph(f"A cell is the mean of {down}x{across} values, or their largest error; --slice zooms in.")
    else:
        terminal.paragraph("-f grid shows the values.")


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
    wrong, parts = np.ma.compressed(errors), [f"{_RIGHT} none wrong"]
    if np.isfinite(wrong).any():
        parts.append(f"1 to {_LEVELS} wrong, in ninths of {short_number(largest, 3)}")
    if not np.isfinite(wrong).all():
        parts.append(f"{_NOT_FINITE} a wrong NaN or infinity")
    return f"error: {'; '.join(parts)}"
