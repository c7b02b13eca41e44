"""A matrix of values as a PNG heat map."""

import math
import warnings
from pathlib import Path

import numpy as np

from dumpview.analysis.matrix import Matrix
from dumpview.model.errors import DumpviewError
from dumpview.output.terminal import one_line
from dumpview.render.show.heat_map import value_range

_MOST_CELLS = 512  # a side; at this size each cell still gets a pixel, so that no NaN is lost in scaling
_MOST_TICKS = 16
_MARKS = (("NaN", np.isnan, (1, 0, 0, 1)), ("inf", np.isinf, (1, 0, 1, 1)))


def write_png(path: Path, matrix: Matrix) -> None:
    try:
        from matplotlib.figure import Figure
        from matplotlib.patches import Patch
    except ImportError:
        raise DumpviewError("--png needs matplotlib: pip install matplotlib") from None
    down, across = (math.ceil(size / _MOST_CELLS) for size in matrix.values.shape)
    cells = matrix.reduced(down, across)
    figure = Figure((10, 7.5), dpi=110, layout="constrained")
    axes = figure.subplots()
    low, high = np.clip(value_range(cells), -1e300, 1e300)
    image = axes.imshow(np.ma.masked_invalid(cells), aspect="auto", interpolation="nearest", vmin=low, vmax=high)
    figure.colorbar(image, label=f"mean of {down}x{across} values" if down * across > 1 else "")
    marks, patches = np.zeros((*cells.shape, 4)), []
    for name, test, colour in _MARKS:
        if count := np.count_nonzero(test(matrix.values)):
            marks[test(np.ma.filled(cells, 0))] = colour
            patches.append(Patch(color=colour, label=f"{count:,} {name}"))
    if patches:
        axes.imshow(marks, aspect="auto", interpolation="nearest")
        figure.legend(handles=patches, loc="outside lower center", ncols=2)
    rows, columns = (range(0, size, math.ceil(size / _MOST_TICKS)) for size in cells.shape)
    # Dollar signs in a dump's text must not turn into formulas.
    axes.set_yticks(rows, [one_line(matrix.row_name(row * down)) for row in rows], parse_math=False)
    axes.set_xticks(columns, [matrix.column_name(column * across) for column in columns])
    axes.set_title(one_line(matrix.title), parse_math=False)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about glyphs that the font lacks
        figure.savefig(path, format="png")
