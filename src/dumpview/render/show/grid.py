"""A matrix of values as a labelled grid, formatted a block at a time so that it can be of any size."""

import math
from collections.abc import Iterator

import numpy as np

from dumpview.analysis.matrix import Matrix
from dumpview.model.columns import Ints, chunks
from dumpview.numtext.words import numpy_strs
from dumpview.output.quantities import short_number
from dumpview.output.terminal import Terminal, cell_width
from dumpview.render.show.row_names import row_names

_USUAL_LINES = 24  # of a terminal that does not tell
_BLOCK = 1 << 14  # values


def _split(span: slice, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, span.stop)) for start in range(span.start, span.stop, size))


def _row_blocks(matrix: Matrix, columns: slice) -> Iterator[slice]:
    return _split(slice(0, len(matrix.values)), max(_BLOCK // (columns.stop - columns.start), 1))


def _column_names(matrix: Matrix, columns: slice) -> list[str]:
    return [matrix.column_name(column) for column in range(columns.start, columns.stop)]


def _value_texts(matrix: Matrix, rows: slice, columns: slice, *, short: bool) -> list[str]:
    """Row after row."""
    values = matrix.values.read(rows, columns).ravel()
    if short:
        texts = [short_number(value) for value in values.tolist()]
    else:  # the fewest digits that give the same number again
        texts = [word.removesuffix(".0") for word in numpy_strs(values)]
    if matrix.present is not None:
        for absent in np.flatnonzero(~matrix.present.read(rows, columns)).tolist():
            texts[absent] = ""
    if matrix.holes is not None:
        for hole in np.flatnonzero(matrix.holes.read(rows, columns)).tolist():
            texts[hole] = "--"
    if matrix.wrong is not None:
        for wrong in np.flatnonzero(matrix.wrong.read(rows, columns)).tolist():
            texts[wrong] = f"*{texts[wrong]}"
    return texts


def _lengths(texts: list[str]) -> Ints:
    return np.fromiter(map(len, texts), np.int64, len(texts))


def _column_widths(matrix: Matrix, *, short: bool) -> Ints:
    widths = np.empty(matrix.values.shape[1], np.int64)
    for columns in _split(slice(0, len(widths)), _BLOCK):
        widest = _lengths(_column_names(matrix, columns))
        for rows in _row_blocks(matrix, columns):
            lengths = _lengths(_value_texts(matrix, rows, columns, short=short))
            widest = np.maximum(widest, lengths.reshape(-1, len(widest)).max(axis=0))
        widths[columns] = widest
    return widths


def fits_as_grid(terminal: Terminal, matrix: Matrix) -> bool:
    columns, lines = terminal.size.columns, terminal.size.lines or _USUAL_LINES
    height, width = matrix.values.shape
    if not terminal.interactive or not columns:
        return True
    if height > lines * 2 or width > columns:
        return False
    room = columns - cell_width(row_names(matrix)[0])
    needed = int(_column_widths(matrix, short=True).sum()) + width
    bands = math.ceil(needed / max(room, 1))
    return needed <= room or bands * (height + 2) <= lines // 2


def _aligned_rows(terminal: Terminal, texts: list[str], widths: Ints, *, are_names: bool = False) -> list[str]:
    """The texts of whole rows, each row as one string."""
    across = len(widths)
    cells = list(map(str.rjust, texts, widths.tolist() * (len(texts) // across)))
    if terminal.colour:
        cells = [terminal.styled(cell, _style(cell, are_names)) for cell in cells]
    return [" ".join(cells[start : start + across]) for start in range(0, len(cells), across)]


def _style(text: str, is_name: bool) -> str:
    if is_name:
        return "dim"
    return "bold red" if "n" in text or "*" in text else ""  # only nan and inf have an n


def _print_lines(terminal: Terminal, names: list[str], blocks: list[list[str]]) -> None:
    """The blocks stand side by side, and each has a string for every name."""
    names = [terminal.styled(name, "dim") for name in names]
    terminal.line("\n".join([" ".join(parts).rstrip() for parts in zip(names, *blocks, strict=True)]))


def print_grid(terminal: Terminal, matrix: Matrix) -> None:
    """On a terminal with four digits, and in as many bands of columns as it takes; in a pipe exactly."""
    terminal.paragraph(matrix.title)
    short, window = terminal.interactive, terminal.size.columns
    names = row_names(matrix)
    margin, widths = cell_width(names[0]), _column_widths(matrix, short=short)
    for band in chunks(widths + 1, window - margin) if window else [slice(0, len(widths))]:
        if band.start:
            terminal.line()
        parts = list(_split(band, _BLOCK))
        blocks = [_aligned_rows(terminal, _column_names(matrix, part), widths[part], are_names=True) for part in parts]
        _print_lines(terminal, [" " * margin], blocks)
        for rows in _row_blocks(matrix, band):
            blocks = [
                _aligned_rows(terminal, _value_texts(matrix, rows, part, short=short), widths[part]) for part in parts
            ]
            _print_lines(terminal, names[rows], blocks)
