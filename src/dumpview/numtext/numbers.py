"""Lay spelled numbers end to end, with line breaks and brackets between them."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, chunks, ints, rows_by_group, starts_of, windows
from dumpview.model.dtypes import Array, DataType
from dumpview.numtext.digits import SEPARATOR, cells_of, spell_one

CHUNK = 1 << 16  # values at a time: enough to pay for the calls, few enough to stay in the cache
FEW = 64  # so many steps in Python cost less than the NumPy calls that would replace them
HUGE = 1 << 19  # a tensor with more values is spelled and written piece by piece


class Breaks(NamedTuple):
    """After value `after[i]` stands `texts[which[i]]` in place of the separator."""

    after: Ints
    which: Ints
    texts: Sequence[bytes]


# Given tensors and the stretch (first, counts) of each that is being spelled, where the breaks go.
Breaker = Callable[[TensorRows, int, Ints], Breaks]
Piece = bytes | Iterator[bytes]


@cache
def _assigns_in_order() -> bool:
    """NumPy stores through an index array item by item, but does not promise to."""
    out = np.zeros(8, "u1")
    windows(out, 4)[np.arange(5)[::-1]] = np.repeat(np.arange(5, dtype="u1"), 4).view("V4")[::-1]
    return out.tolist() == [0, 0, 0, 0, 1, 2, 3, 4]


def _overlay(out: Array, ends: Ints, block: Array, width: int) -> None:
    """Store the first `width` bytes of each cell so that they end at `width + ends`.

    Going from last to first, each cell covers the unused left part of the one after it.
    """
    cells = np.ndarray(block.shape, f"V{width}", block, strides=block.strides)
    if _assigns_in_order():
        windows(out, width)[ends[::-1]] = cells[::-1]
        return
    columns = block.view("u1").reshape(len(block), -1)
    for column in range(width):
        out[ends + column] = columns[:, column]


def _patch(out: Array, starts: Ints, texts: Sequence[bytes], which: Ints) -> None:
    if len(starts) <= FEW:
        view = out.data
        for start, number in zip(starts.tolist(), which.tolist(), strict=True):
            view[start : start + len(texts[number])] = texts[number]
        return
    sizes = ints([len(text) for text in texts])
    table = np.array(texts, bytes)
    for rows in rows_by_group(sizes[which]):
        size = int(sizes[which[rows[0]]])
        windows(out, size)[starts[rows]] = table[which[rows]].astype(f"S{size}").view(f"V{size}")


def spell(
    data_type: DataType, raw: Array, style: str, tight: bool, breaks: Breaks | None, lead: bytes = b""
) -> tuple[Array, Ints]:
    """`lead` and the values, each followed by `,` if `tight` and else by `, `; and where each separator ends."""
    block, lengths, negative = cells_of(data_type, raw, style)
    separator = SEPARATOR[:1] if tight else SEPARATOR
    unfit = None if lengths.all() else np.flatnonzero(lengths == 0)
    if unfit is not None:
        patterns, which = np.unique(data_type.bits(raw)[unfit], return_inverse=True)
        texts = [text + separator for text in spell_one(data_type, patterns.view(raw.dtype), style)]
        lengths[unfit] = ints([len(text) + tight for text in texts])[which]
    if tight:
        lengths -= 1
    steps = lengths
    if breaks is not None:
        steps = np.append(lengths, 0)
        steps[breaks.after + 1] += ints([len(text) - len(separator) for text in breaks.texts])[breaks.which]
    ends = np.cumsum(steps)
    width = block.itemsize - tight
    padded = np.empty(len(lead) + width + ends[-1], "u1")
    _overlay(padded[len(lead) :], ends[: len(raw)], block, width)
    padded[width : width + len(lead)] = np.frombuffer(lead, "u1")
    out = padded[width + len(lead) :]
    if negative is not None:
        out[ends.take(negative) - lengths.take(negative)] = ord("-")
    if unfit is not None:
        _patch(out, ends[unfit] - lengths[unfit], texts, which)
    if breaks is not None:
        _patch(out, ends[breaks.after] - len(separator), breaks.texts, breaks.which)
    return padded[width:], ends


def spell_tensors(
    rows: TensorRows, data_type: DataType, style: str, tight: bool, breaker: Breaker | None = None
) -> list[Piece]:
    """Each tensor's values, without the outer brackets. A huge tensor gives an iterator."""
    bodies: list[Piece] = []
    for some in chunks(rows.count, CHUNK):
        part = rows.take(some)
        total = int(part.count.sum())
        if total > HUGE:
            bodies.append(_spell_huge(part, data_type, style, tight, breaker))
        elif not total:
            bodies += [b""] * len(part)
        else:
            breaks = breaker(part, 0, part.count) if breaker else None
            spelled, ends = spell(data_type, part.raw(data_type), style, tight, breaks)
            text = spelled.tobytes()
            bounds = np.append(starts_of(part.count), total)
            bounds = np.where(bounds > 0, ends[bounds - 1], 0)
            stops = np.maximum(bounds[1:] - (len(SEPARATOR) - tight), 0)
            bodies += [text[start:stop] for start, stop in zip(bounds.tolist(), stops.tolist(), strict=False)]
    return bodies


def _spell_huge(
    row: TensorRows, data_type: DataType, style: str, tight: bool, breaker: Breaker | None
) -> Iterator[bytes]:
    raw = row.raw(data_type)
    for first in range(0, len(raw), CHUNK):
        part = raw[first : first + CHUNK]
        breaks = breaker(row, first, ints([len(part)])) if breaker else None
        text = spell(data_type, part, style, tight, breaks)[0].tobytes()
        yield text if first + CHUNK < len(raw) else text[: tight - len(SEPARATOR)]
