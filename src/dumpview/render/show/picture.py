"""A matrix of values as a PNG heat map, alone or beside its golden and its errors. Its text is always English."""

import math
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dumpview.analysis.matrix import Matrix, SideBySide
from dumpview.messages import Text
from dumpview.model.dtypes import Array
from dumpview.model.errors import DumpviewError
from dumpview.output.terminal import one_line
from dumpview.render.show.heat_map import HOLE, ValueRange, shared_range, value_range

_MOST_CELLS = 512  # a side; at this size each cell still gets a pixel, so that no NaN is lost in scaling
_MOST_CELLS_OF_THREE = 256
_MOST_TICKS = 16
_MOST_RINGED = 64  # wrong cells; more are seen without help
_MARKS = (("NaN", np.isnan, (1, 0, 0, 1)), ("inf", np.isinf, (1, 0, 1, 1)))
_GREY, _BLACK = (0.6, 0.6, 0.6, 1), (0, 0, 0, 1)


class _Block(NamedTuple):
    """The values that one cell of the picture stands for."""

    down: int
    across: int

    @staticmethod
    def of(matrix: Matrix, most_cells: int) -> "_Block":
        return _Block(*(math.ceil(size / most_cells) for size in matrix.values.shape))

    def caption(self, figure: str) -> str:
        return f"{figure} of {self.down}x{self.across} values" if self.down * self.across > 1 else ""


class _Mark(NamedTuple):
    name: str
    cells: Array
    colour: tuple[float, ...]


def write_png(path: Path, matrix: Matrix) -> None:
    figure, block = _new_figure(width=10), _Block.of(matrix, _MOST_CELLS)
    axes, cells = figure.subplots(), matrix.reduced(*block)
    figure.colorbar(_draw(axes, cells, value_range(cells)), label=block.caption("mean"))
    marks = _marks_of(matrix, cells, block)
    _overlay(axes, marks)
    _label(axes, matrix, block, most_across=_MOST_TICKS)
    _save(figure, path, marks)


def write_png_against(path: Path, sides: SideBySide) -> None:
    figure, block = _new_figure(width=16), _Block.of(sides.actual, _MOST_CELLS_OF_THREE)
    left, middle, right = figure.subplots(1, 3, sharey=True)
    actual, expected = sides.actual.reduced(*block), sides.expected.reduced(*block)
    scale, errors = shared_range(actual, expected), sides.largest_wrong(*block)
    _draw(left, actual, scale)
    figure.colorbar(_draw(middle, expected, scale), ax=[left, middle], label=block.caption("mean"), extend="both")
    image = _draw(right, errors, ValueRange(0, value_range(errors).high or 1), colours="plasma_r")
    figure.colorbar(image, ax=right, label=f"{block.caption('largest') or 'error'}; white where none is wrong")
    ours, theirs = _marks_of(sides.actual, actual, block), _marks_of(sides.expected, expected, block)
    of_errors = [mark for mark in ours if mark.name == HOLE.name]
    of_errors = [mark._replace(cells=mark.cells & np.ma.getmaskarray(errors)) for mark in of_errors]
    if (not_finite := np.isinf(np.ma.filled(errors, 0))).any():
        of_errors.append(_Mark("a wrong NaN or infinity", not_finite, _BLACK))
    for axes, matrix, marks in (
        (left, sides.actual, ours),
        (middle, sides.expected, theirs),
        (right, sides.error, of_errors),
    ):
        _overlay(axes, marks)
        _label(axes, matrix, block, most_across=_MOST_TICKS // 2)
    rows, columns = np.nonzero(~np.ma.getmaskarray(errors))
    if 0 < len(rows) <= _MOST_RINGED:
        right.scatter(columns, rows, s=200, facecolors="none", edgecolors="red", clip_on=False)
    figure.suptitle(_in_english(sides.title), parse_math=False)
    _save(figure, path, [*ours, *(mark._replace(name=f"{mark.name} expected") for mark in theirs), *of_errors])


def _in_english(text: str) -> str:
    """Matplotlib's font has no Chinese. A plain copy of a message is not translated."""
    return one_line(str.__str__(text))


def _new_figure(*, width: float) -> Any:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise DumpviewError(Text("--png needs matplotlib: pip install matplotlib")) from None
    return Figure((width, 7.5), dpi=110, layout="constrained")


def _draw(axes: Any, cells: Array, scale: ValueRange, colours: str | None = None) -> Any:
    low, high = np.clip(scale, -1e300, 1e300)
    finite = np.ma.masked_invalid(cells)
    return axes.imshow(finite, aspect="auto", interpolation="nearest", vmin=low, vmax=high, cmap=colours)


def _marks_of(matrix: Matrix, cells: Array, block: _Block) -> list[_Mark]:
    marks = []
    if (holes := matrix.blocks_with_holes(*block)).any():
        marks.append(_Mark(HOLE.name, holes, _GREY))
    for name, test, colour in _MARKS:
        if count := matrix.non_finite[name]:
            marks.append(_Mark(f"{count:,} {name}", test(np.ma.filled(cells, 0)), colour))
    return marks


def _overlay(axes: Any, marks: list[_Mark]) -> None:
    if not marks:
        return
    colours = np.zeros((*marks[0].cells.shape, 4))
    for mark in marks:
        colours[mark.cells] = mark.colour
    axes.imshow(colours, aspect="auto", interpolation="nearest")


def _label(axes: Any, matrix: Matrix, block: _Block, *, most_across: int) -> None:
    height, width = (math.ceil(size / step) for size, step in zip(matrix.values.shape, block, strict=True))
    rows, columns = range(0, height, math.ceil(height / _MOST_TICKS)), range(0, width, math.ceil(width / most_across))
    # Dollar signs in a dump's text must not turn into formulas.
    axes.set_yticks(rows, [_in_english(matrix.row_name(row * block.down)) for row in rows], parse_math=False)
    axes.set_xticks(columns, [matrix.column_name(column * block.across) for column in columns])
    axes.set_title(_in_english(matrix.title), parse_math=False)


def _save(figure: Any, path: Path, marks: list[_Mark]) -> None:
    from matplotlib.patches import Patch

    if patches := {mark.name: Patch(color=mark.colour, label=mark.name) for mark in marks}:
        figure.legend(handles=list(patches.values()), loc="outside lower center", ncols=len(patches))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about glyphs that the font lacks
        figure.savefig(path, format="png")
