"""Fill one template per record and join the results: what the text and JSON printers share."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from dumpview.model.batch import Batch, TensorRows
from dumpview.model.columns import Ints
from dumpview.numtext.numbers import HUGE, Piece

SKIP = b"%.0a"  # takes a template's argument and prints nothing
_WORTH_A_WRITE = 2048  # values to a record, on average
_VALUES_HERE = b"\0values\0"


def literal(text: bytes) -> bytes:
    return text.replace(b"%", b"%%")


def fill(templates: Sequence[bytes], shared: Ints, *columns: Iterable[Any]) -> list[Any]:
    arguments = zip(*columns, strict=True)
    if len(templates) == 1:
        return list(map(templates[0].__mod__, arguments))
    return [templates[number] % values for number, values in zip(shared.tolist(), arguments, strict=True)]


def fill_tensors(templates: Sequence[bytes], rows: TensorRows, bodies: list[Piece], *columns: Ints) -> list[Piece]:
    """Each template takes the columns, then the tensor's values."""
    huge = {row: bodies[row] for row in np.flatnonzero(rows.count > HUGE).tolist()}
    for row in huge:
        bodies[row] = _VALUES_HERE
    pieces = fill(templates, rows.shared_index, *(column.tolist() for column in columns), bodies)
    for row, body in huge.items():
        before, _, after = pieces[row].rpartition(_VALUES_HERE)
        pieces[row] = chain([before], each(body), [after])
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


def each(piece: Piece) -> Iterable[bytes]:
    return [piece] if isinstance(piece, bytes) else piece


def joined(batch: Batch, pieces: list[Any]) -> Iterator[bytes]:
    """The pieces as blocks worth a write each. A huge tensor's come one by one."""
    if not (batch.tensors.count > HUGE).any() and batch.tensors.count.sum() < _WORTH_A_WRITE * len(pieces):
        yield b"".join(pieces)
        return
    for piece in pieces:
        yield from each(piece)
