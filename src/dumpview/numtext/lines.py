"""Tensors as lines of values between commas, with the digits of Python's `repr`."""

from collections.abc import Iterable, Iterator

import numpy as np

from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, chunks, ranks_within, starts_of
from dumpview.model.dtypes import Array, DataType
from dumpview.numtext.numbers import COMMA, Formatted, ValueFormat, format_values
from dumpview.numtext.reprs import python_reprs

_CHUNK = 1 << 14  # values at a time; with some twenty bytes each, more would not stay in the cache
_LINE_FEED = ord("\n")


def format_lines(rows: TensorRows, per_line: Ints, *, bool_as_number: bool) -> Iterator[Iterable[bytes]]:
    """For each tensor in turn, its text in parts. It has `per_line` values to a line, and every line ends."""
    of_type = {}
    for data_type, typed in rows.by_data_type():
        notation = "exact" if bool_as_number and data_type.kind == "bool" else "repr"
        of_type[data_type] = _lines_of_type(rows.take(typed), data_type, per_line[typed], notation)
    for index in rows.shared_index.tolist():
        yield next(of_type[dtypes.named(rows.shared_fields[index].data_type)])


def _lines_of_type(rows: TensorRows, data_type: DataType, per_line: Ints, notation: str) -> Iterator[Iterable[bytes]]:
    for chunk in chunks(rows.count, _CHUNK):
        counts, raw = rows.count[chunk], rows.take(chunk).raw(data_type)
        if len(counts) == 1:
            yield _lines_of_one(data_type, raw, int(per_line[chunk.start]), notation)
        elif not len(raw):
            yield from [()] * len(counts)
        else:
            text, ends = _with_commas(data_type, raw, notation)
            bounds = np.append(0, ends)
            text[bounds[_line_ends(counts, per_line[chunk])] - 1] = _LINE_FEED
            data, stops = text.tobytes(), bounds[np.cumsum(counts)].tolist()
            yield from [(data[start:stop],) for start, stop in zip([0, *stops], stops, strict=False)]


def _line_ends(counts: Ints, per_line: Ints) -> Ints:
    """For each line of some tensors that lie end to end, how many values there are up to its end."""
    lines = -(-counts // per_line)
    within = np.minimum((ranks_within(lines) + 1) * np.repeat(per_line, lines), np.repeat(counts, lines))
    return within + np.repeat(starts_of(counts), lines)


def _lines_of_one(data_type: DataType, raw: Array, per_line: int, notation: str) -> Iterator[bytes]:
    for first in range(0, len(raw), _CHUNK):
        text, ends = _with_commas(data_type, raw[first : first + _CHUNK], notation)
        text[ends[(-first - 1) % per_line :: per_line] - 1] = _LINE_FEED
        if first + _CHUNK >= len(raw):
            text[-1] = _LINE_FEED
        yield text.tobytes()


def _with_commas(data_type: DataType, raw: Array, notation: str) -> Formatted:
    if data_type.kind == "float" and data_type.itemsize > 2:  # too many patterns for a table of cells
        text = np.frombuffer(bytearray(python_reprs(raw)), "u1")
        return Formatted(text, np.flatnonzero(text == ord(COMMA)) + 1)
    return format_values(data_type, raw, ValueFormat(notation, COMMA), breaks=None)
