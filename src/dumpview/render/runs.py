"""A batch of nothing but tensors, spelled with no step per record, and on two cores."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from dumpview import dtypes
from dumpview.batch import Batch, TensorRows
from dumpview.columns import Ints, chunks, ints
from dumpview.render.numbers import CHUNK, FEW, HUGE, Breaker, Breaks, spell

_WORTH_A_THREAD = 2 * CHUNK


def is_run(batch: Batch) -> bool:
    """Whether the other records all come first, and the tensors are of one type, and none is empty or huge."""
    rows = batch.tensors
    if len(batch.messages) or not len(rows) or any(order > rows.order[0] for order, _ in batch.others):
        return False
    return len({form.data_type for form in rows.forms}) == 1 and 0 < rows.count.min() <= rows.count.max() <= HUGE


@cache
def _pool() -> Any:
    from concurrent.futures import ThreadPoolExecutor

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return ThreadPoolExecutor(2) if cores > 1 else None


def spell_run(
    rows: TensorRows,
    templates: Sequence[bytes],
    template: Ints,
    columns: Sequence[Ints],
    style: str,
    tight: bool,
    breaker: Breaker | None = None,
) -> Iterator[bytes | memoryview]:
    """Each row's template takes the columns, then the values. NumPy lays both out, and one `%` fills them all in."""
    data_type = dtypes.named(rows.forms[0].data_type)
    openings, _, closings = zip(*(text.rpartition(b"%b") for text in templates), strict=True)
    openings, arguments = (*openings, b""), np.column_stack(columns)

    def spelled(some: slice) -> Any:
        part, own = rows.take(some), template[some]
        if few := len(part) <= FEW:  # then filling each in spares two copies of the whole text
            fillings = zip(own.tolist(), arguments[some].tolist(), strict=True)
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
        return text.data if few else text.tobytes() % tuple(arguments[some].ravel().tolist())

    pool = _pool() if rows.count.sum() > _WORTH_A_THREAD else None
    return (pool.map if pool else map)(spelled, chunks(rows.count, CHUNK))
