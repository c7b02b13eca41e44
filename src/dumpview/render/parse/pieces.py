"""Fill one template per record and join the results: what the text and JSON printers share."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from dumpview.model.batch import Batch, TensorRows
from dumpview.model.columns import Ints
from dumpview.numtext.numbers import HUGE, Piece

SKIP = b"%.0a"  # takes a template's argument and prints nothing
_WORTH_A_WRITE = 2048  # values to a record, on average
_VALUES_HERE = b"\0values\0"


class TensorTemplates(NamedTuple):
    """Each text takes a row's item of every column, and then the tensor's values."""

    texts: Sequence[bytes]
    of_row: Ints  # an index into `texts`
    columns: Sequence[Ints]


def literal(text: bytes) -> bytes:
    return text.replace(b"%", b"%%")


def fill(templates: Sequence[bytes], template_index: Ints, *columns: Iterable[Any]) -> list[Any]:
    """For each row, its template filled with its item of each column."""
    arguments = zip(*columns, strict=True)
    if len(templates) == 1:
        return list(map(templates[0].__mod__, arguments))
    return [templates[index] % values for index, values in zip(template_index.tolist(), arguments, strict=True)]


def fill_tensors(templates: TensorTemplates, rows: TensorRows, bodies: list[Piece]) -> list[Piece]:
    """Each tensor's whole text, given the text of its values."""
    huge = {row: bodies[row] for row in np.flatnonzero(rows.count > HUGE).tolist()}
    for row in huge:
        bodies[row] = _VALUES_HERE
    pieces = fill(templates.texts, templates.of_row, *(column.tolist() for column in templates.columns), bodies)
    for row, body in huge.items():
        before, _, after = pieces[row].rpartition(_VALUES_HERE)
        pieces[row] = chain([before], parts_of(body), [after])
    return pieces


def in_row_order(count: int, parts: list[tuple[Ints, list[Piece]]]) -> list[Piece]:
    """Merge the pieces made for several sets of rows."""
    if len(parts) == 1:
        return parts[0][1]
    merged: list[Piece] = [b""] * count
    for rows, pieces in parts:
        for row, piece in zip(rows.tolist(), pieces, strict=True):
            merged[row] = piece
    return merged


def parts_of(piece: Piece) -> Iterable[bytes]:
    return [piece] if isinstance(piece, bytes) else piece


def blocks_to_write(batch: Batch, pieces: list[Any]) -> Iterator[bytes]:
    """The pieces as blocks worth a write each. A huge tensor's come one by one."""
    if not (batch.tensors.count > HUGE).any() and batch.tensors.count.sum() < _WORTH_A_WRITE * len(pieces):
        yield b"".join(pieces)
        return
    for piece in pieces:
        yield from parts_of(piece)
