"""The fast path for a batch of tensors of one type, which takes no step in Python for each record."""

from collections.abc import Iterator

import numpy as np

from dumpview.model import dtypes
from dumpview.model.batch import Batch, TensorRows
from dumpview.model.columns import Ints, chunks, ints
from dumpview.numtext.numbers import CHUNK, FEW, HUGE, Breaks, ValueFormat, format_values
from dumpview.render.parse.pieces import TensorTemplates


def is_uniform(batch: Batch) -> bool:
    """Whether the other records all come first, and the tensors are of one type, and none is empty or huge."""
    rows = batch.tensors
    if len(batch.messages) or not len(rows) or any(order > rows.order[0] for order, _ in batch.others):
        return False
    data_types = {shared.data_type for shared in rows.shared_fields}
    return len(data_types) == 1 and 0 < rows.count.min() <= rows.count.max() <= HUGE


def format_uniform(
    templates: TensorTemplates, rows: TensorRows, value_format: ValueFormat
) -> Iterator[bytes | memoryview]:
    """The text between two tensors' values is treated as one more break, so NumPy puts it in its place."""
    data_type = dtypes.named(rows.shared_of(0).data_type)
    openings, _, closings = zip(*(text.rpartition(b"%b") for text in templates.texts), strict=True)
    all_arguments = np.column_stack(templates.columns)
    for chunk in chunks(rows.count, CHUNK):
        part, template_index, arguments = rows.take(chunk), templates.of_row[chunk], all_arguments[chunk]
        # Filling in a few templates beforehand spares two copies of the whole text; many are filled by one `%` after.
        fill_first = len(part) <= FEW
        if fill_first:
            indices = template_index.tolist()
            filled = [openings[index] % tuple(row) for index, row in zip(indices, arguments.tolist(), strict=True)]
            prefix, which = filled[0], np.arange(len(part))
            between = [closings[index] + opening for index, opening in zip(indices, [*filled[1:], b""], strict=True)]
        else:
            prefix = openings[template_index[0]]
            between, which = _texts_between(openings, closings, template_index)
        breaks = _merged(Breaks(np.cumsum(part.count) - 1, which, between), value_format.breaks(part, 0, part.count))
        text = format_values(data_type, part.raw(data_type), value_format, breaks=breaks, prefix=prefix).text
        yield text.data if fill_first else text.tobytes() % tuple(arguments.ravel().tolist())


def _texts_between(
    openings: tuple[bytes, ...], closings: tuple[bytes, ...], template_index: Ints
) -> tuple[list[bytes], Ints]:
    """The distinct texts that close one tensor and open the next, and which of them follows each tensor."""
    openings = (*openings, b"")  # nothing opens after the last tensor
    next_index = np.append(template_index[1:], len(openings) - 1)
    pairs, which = np.unique(template_index * len(openings) + next_index, return_inverse=True)
    return [closings[pair // len(openings)] + openings[pair % len(openings)] for pair in pairs.tolist()], ints(which)


def _merged(outer: Breaks, inner: Breaks | None) -> Breaks:
    if inner is None:
        return outer
    return Breaks(
        after=np.append(outer.after, inner.after),
        which=np.append(outer.which, inner.which + len(outer.texts)),
        texts=[*outer.texts, *inner.texts],
    )
