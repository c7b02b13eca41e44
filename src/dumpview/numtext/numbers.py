"""Lay formatted numbers end to end, with line breaks and brackets between them."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, chunks, ints, rows_by_group, starts_of, windows
from dumpview.model.dtypes import Array, DataType
from dumpview.numtext.digits import SEPARATOR, cells_of, format_each

COMMA = b","
CHUNK = 1 << 16  # values at a time: enough to pay for the calls, few enough to stay in the cache
FEW = 64  # so many steps in Python cost less than the NumPy calls that would replace them
HUGE = 1 << 19  # a tensor with more values is formatted and written piece by piece


class Breaks(NamedTuple):
    """After value `after[i]` stands `texts[which[i]]` in place of the separator."""

    after: Ints
    which: Ints
    texts: Sequence[bytes]


# Where the breaks go in some tensors, of each of which `counts` values are being formatted from the index `first` on.
BreakFinder = Callable[[TensorRows, int, Ints], Breaks]
Piece = bytes | Iterator[bytes]  # one record's text; a huge tensor's comes in parts


class ValueFormat(NamedTuple):
    notation: str  # `fixed` (C's `%f`), `exact`, `hex`, `json` or `repr` (Python's)
    separator: bytes = SEPARATOR  # or COMMA
    find_breaks: BreakFinder | None = None

    def breaks(self, rows: TensorRows, first: int, counts: Ints) -> Breaks | None:
        return self.find_breaks(rows, first, counts) if self.find_breaks else None


class Formatted(NamedTuple):
    text: Array  # of bytes
    ends: Ints  # where each value's separator ends, not counting the prefix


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
    for rows in rows_by_group(sizes[which]):
        size = int(sizes[which[rows[0]]])
        # Only the texts of this size: one long text must not widen a copy that is made for every place.
        same_size = np.flatnonzero(sizes == size)
        table = np.frombuffer(b"".join([texts[index] for index in same_size.tolist()]), f"V{size}")
        windows(out, size)[starts[rows]] = table[same_size.searchsorted(which[rows])]


def format_values(
    data_type: DataType, raw: Array, value_format: ValueFormat, *, breaks: Breaks | None, prefix: bytes = b""
) -> Formatted:
    """The prefix and the values, each followed by the separator or by a break."""
    block, lengths, negative = cells_of(data_type, raw, value_format.notation)
    separator = value_format.separator
    trimmed = len(SEPARATOR) - len(separator)  # bytes at the end of each cell that are not wanted
    unfit = None if lengths.all() else np.flatnonzero(lengths == 0)
    if unfit is not None:
        patterns, which = np.unique(data_type.bits(raw)[unfit], return_inverse=True)
        texts = [text + separator for text in format_each(data_type, patterns.view(raw.dtype), value_format.notation)]
        lengths[unfit] = ints([len(text) + trimmed for text in texts])[which]
    if trimmed:
        lengths -= trimmed
    steps = lengths
    if breaks is not None:
        steps = np.append(lengths, 0)
        steps[breaks.after + 1] += ints([len(text) - len(separator) for text in breaks.texts])[breaks.which]
    ends = np.cumsum(steps)
    width = block.itemsize - trimmed
    padded = np.empty(len(prefix) + width + ends[-1], "u1")
    _overlay(padded[len(prefix) :], ends[: len(raw)], block, width)
    padded[width : width + len(prefix)] = np.frombuffer(prefix, "u1")
    out = padded[width + len(prefix) :]
    if negative is not None:
        out[ends.take(negative) - lengths.take(negative)] = ord("-")
    if unfit is not None:
        _patch(out, ends[unfit] - lengths[unfit], texts, which)
    if breaks is not None:
        _patch(out, ends[breaks.after] - len(separator), breaks.texts, breaks.which)
    return Formatted(padded[width:], ends)


def format_tensors(rows: TensorRows, data_type: DataType, value_format: ValueFormat) -> list[Piece]:
    """Each tensor's values, without the outer brackets. A huge tensor gives an iterator."""
    bodies: list[Piece] = []
    for chunk in chunks(rows.count, CHUNK):
        part = rows.take(chunk)
        total = int(part.count.sum())
        if total > HUGE:
            bodies.append(_format_huge(part, data_type, value_format))
        elif not total:
            bodies += [b""] * len(part)
        else:
            breaks = value_format.breaks(part, 0, part.count)
            formatted = format_values(data_type, part.raw(data_type), value_format, breaks=breaks)
            text = formatted.text.tobytes()
            bounds = np.append(starts_of(part.count), total)
            bounds = np.where(bounds > 0, formatted.ends[bounds - 1], 0)
            stops = np.maximum(bounds[1:] - len(value_format.separator), 0)
            bodies += [text[start:stop] for start, stop in zip(bounds.tolist(), stops.tolist(), strict=False)]
    return bodies


def _format_huge(row: TensorRows, data_type: DataType, value_format: ValueFormat) -> Iterator[bytes]:
    raw = row.raw(data_type)
    for first in range(0, len(raw), CHUNK):
        part = raw[first : first + CHUNK]
        breaks = value_format.breaks(row, first, ints([len(part)]))
        text = format_values(data_type, part, value_format, breaks=breaks).text.tobytes()
        yield text if first + CHUNK < len(raw) else text[: -len(value_format.separator)]
