"""A batch of nothing but tensors, spelled with no step per record, and on two cores."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from dumpview.model import dtypes
from dumpview.model.batch import Batch, TensorRows
from dumpview.model.columns import Ints, chunks, ints
from dumpview.numtext.numbers import CHUNK, FEW, HUGE, Breaker, Breaks, spell

Speller = Callable[[TensorRows, Ints], Iterable[Any]]  # takes rows and, for each, its template and that one's arguments
_WORTH_SHARING = 2 * CHUNK
_LARGEST_SHARED = 8 << 20  # bytes of input


def is_run(batch: Batch) -> bool:
    """Whether the other records all come first, and the tensors are of one type, and none is empty or huge."""
    rows = batch.tensors
    if len(batch.messages) or not len(rows) or any(order > rows.order[0] for order, _ in batch.others):
        return False
    return (
        len({shared.data_type for shared in rows.shared_fields}) == 1
        and 0 < rows.count.min() <= rows.count.max() <= HUGE
    )


def spell_run(speller: Speller, rows: TensorRows, template: Ints, columns: Sequence[Ints]) -> Iterable[Any]:
    table, totals = np.column_stack([template, *columns]), rows.count.cumsum()
    if totals[-1] < _WORTH_SHARING or len(rows) == 1 or max(len(rows.data), 64 * len(rows)) > _LARGEST_SHARED:
        return speller(rows, table)
    from dumpview.render.parse.helper import side_by_side

    half = max(int(totals.searchsorted(totals[-1] // 2)), 1)
    return side_by_side(*(partial(speller, rows.take(some), table[some]) for some in (slice(half), slice(half, None))))


def laid_out(
    templates: Sequence[bytes], style: str, tight: bool, breaker: Breaker | None, rows: TensorRows, table: Ints
) -> Iterator[bytes | memoryview]:
    """A `Speller`, given the first four. NumPy lays out templates and values, and one `%` fills them all in."""
    data_type = dtypes.named(rows.shared_fields[0].data_type)
    openings, _, closings = zip(*(text.rpartition(b"%b") for text in templates), strict=True)
    openings = (*openings, b"")
    for some in chunks(rows.count, CHUNK):
        part, own, arguments = rows.take(some), table[some, 0], table[some, 1:]
        if few := len(part) <= FEW:  # then filling each in spares two copies of the whole text
            fillings = zip(own.tolist(), arguments.tolist(), strict=True)
            lead, *later = [openings[number] % tuple(values) for number, values in fillings]
            which = np.arange(len(part))
            texts = [closings[number] + text for number, text in zip(own.tolist(), [*later, b""], strict=True)]
        else:
            pairs, which = np.unique(own * len(openings) + np.append(own[1:], len(templates)), return_inverse=True)
            texts = [closings[pair // len(openings)] + openings[pair % len(openings)] for pair in pairs.tolist()]
            lead = openings[own[0]]
        breaks = Breaks(np.cumsum(part.count) - 1, ints(which), texts)
        if breaker:
            inner = breaker(part, 0, part.count)
            places = (np.append(breaks.after, inner.after), np.append(breaks.which, inner.which + len(texts)))
            breaks = Breaks(*places, [*texts, *inner.texts])
        text = spell(data_type, part.raw(data_type), style, tight, breaks, lead)[0]
        yield text.data if few else text.tobytes() % tuple(arguments.ravel().tolist())
