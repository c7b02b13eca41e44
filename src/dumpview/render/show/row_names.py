"""The names to the left of a grid or a heat map."""

from dumpview.analysis.matrix import Matrix
from dumpview.output.terminal import cell_width, one_line


def row_names(matrix: Matrix, down: int = 1, *, widest: int | None = None) -> list[str]:
    """Return the name of every `down`th row, right-aligned so that all fill the same number of a terminal's cells."""
    names = [one_line(matrix.row_name(row)) for row in range(0, len(matrix.values), down)]
    if widest:
        names = [_end_of(name, widest) for name in names]
    margin = max(map(cell_width, names))
    return [" " * (margin - cell_width(name)) + name for name in names]


def _end_of(name: str, cells: int) -> str:
    name = name[-cells:]
    while cell_width(name) > cells:
        name = name[1:]
    return name
