"""Rows of text and numbers, written a chunk at a time. Every tensor that is printed or exported as text passes here."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dumpview.model.batch import EncodedTexts
from dumpview.model.columns import Ints, chunks, ints
from dumpview.numtext import loops
from dumpview.numtext.templates import Template

CHUNK = 1 << 16  # values at a time: enough to pay for the call, few enough for their text to stay in the cache
_BYTES_A_VALUE = 8  # roughly; it weighs fixed text against values
_INDEX, _START, _COUNT, _FIELDS = range(4)  # the columns of a table


class Rows(NamedTuple):
    templates: tuple[Template, ...]
    table: Ints

    @staticmethod
    def of(
        templates: Iterable[Template], index: Ints, *, start: Ints | int, count: Ints | int, fields: Sequence[Ints] = ()
    ) -> "Rows":
        """Each row has the template at its `index`, and `count` values from the byte `start` of that one's data."""
        table = np.empty((len(index), _FIELDS + len(fields)), np.int64)
        for column, items in enumerate((index, start, count, *fields)):
            table[:, column] = items
        return Rows(tuple(templates), table)

    @staticmethod
    def of_texts(texts: EncodedTexts) -> "Rows":
        return Rows.of([Template(data=texts.data)], np.zeros_like(texts.size), start=texts.start, count=texts.size)

    @staticmethod
    def merged(parts: Sequence["Rows"], order: Ints | slice) -> "Rows":
        """The rows of all parts, end to end, and then indexed by `order`."""
        parts = [part for part in parts if len(part.table)] or parts[:1]
        if len(parts) == 1:
            return Rows(parts[0].templates, parts[0].table[order])
        templates: tuple[Template, ...] = ()
        lengths, widths = zip(*(part.table.shape for part in parts), strict=True)
        table, at = np.zeros((sum(lengths), max(widths)), np.int64), 0
        for part, length, width in zip(parts, lengths, widths, strict=True):
            table[at : at + length, :width] = part.table
            table[at : at + length, _INDEX] += len(templates)
            templates += part.templates
            at += length
        return Rows(templates, table[order] if isinstance(order, slice) else table.take(order, axis=0))

    def whole(self) -> tuple[bytes, Ints]:
        """The text of all rows at once, and where each ends in it."""
        return self._format(self.table)

    def blocks(self) -> Iterator[bytes]:
        """The text of all rows."""
        return (text for _, text in self.sections(ints([0])))

    def each(self) -> Iterator[Iterable[bytes]]:
        """The text of each row of numbers, which has several parts only if it is huge."""
        is_huge = self.table[:, _COUNT] > CHUNK
        usual = self._replace(table=self.table[~is_huge]).sections(np.arange(len(is_huge)))
        for row, huge in enumerate(is_huge.tolist()):
            yield self._replace(table=self.table[row : row + 1]).blocks() if huge else [next(usual)[1]]

    def sections(self, first_rows: Ints) -> Iterator[tuple[int, bytes]]:
        """The text in parts, each with the number of its section. The sections start at these rows, from 0 up."""
        fixed = ints([1 + (len(one.opening) + len(one.closing)) // _BYTES_A_VALUE for one in self.templates])
        for chunk in chunks(self.table[:, _COUNT] + fixed.take(self.table[:, _INDEX]), CHUNK):
            table = self.table[chunk]
            section, stop = first_rows.searchsorted([chunk.start, chunk.stop - 1], "right").tolist()
            index, _, count = table[0, :_FIELDS].tolist()
            # Such a row is a chunk of its own. Text stays whole, as a cut could fall inside a character.
            if count > CHUNK and self.templates[index].values.kind != "t":
                for first in range(0, count, CHUNK):
                    yield section - 1, self._format(table, first, first + CHUNK)[0]
            else:
                text, ends = self._format(table)
                cuts = ends[first_rows[section:stop] - chunk.start - 1].tolist()
                parts = (text[start:end] for start, end in pairwise([0, *cuts, len(text)]))
                yield from enumerate(parts, section - 1)

    def _format(self, table: Ints, first: int = 0, stop: int = sys.maxsize) -> tuple[bytes, Ints]:
        text, ends = loops.format_rows(self.templates, table.ravel(), table.shape[1], first, stop)
        return text, np.frombuffer(ends, np.int64)
