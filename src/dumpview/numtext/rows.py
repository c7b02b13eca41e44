"""Rows of text and numbers, written a chunk at a time. Every tensor that is printed or exported as text passes here."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dumpview.model.columns import Ints, chunks, ints, starts_of
from dumpview.numtext import loops
from dumpview.numtext.templates import Template

CHUNK = 1 << 16  # values at a time: enough to pay for the call, few enough for their text to stay in the cache
_BYTES_A_VALUE = 8  # roughly; it weighs fixed text against values
_INDEX, _START, _COUNT, _FIELDS = range(4)  # the columns of a table

Piece = bytes | Iterator[bytes]  # one row's text, which comes in parts if it has more than a chunk of values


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
    def of_texts(texts: Sequence[bytes]) -> "Rows":
        sizes = ints(list(map(len, texts)))
        return Rows.of([Template(data=b"".join(texts))], np.zeros_like(sizes), start=starts_of(sizes), count=sizes)

    @staticmethod
    def merged(parts: Sequence["Rows"], order: Ints) -> "Rows":
        """The rows of all parts, sorted by `order`."""
        in_order = (order[1:] >= order[:-1]).all()
        if in_order and (whole := [part for part in parts if len(part.table) == len(order)]):
            return whole[0]
        templates: tuple[Template, ...] = ()
        table, at = np.zeros((len(order), max(part.table.shape[1] for part in parts)), np.int64), 0
        for part in parts:
            length, width = part.table.shape
            table[at : at + length, :width] = part.table
            table[at : at + length, _INDEX] += len(templates)
            templates += part.templates
            at += length
        return Rows(templates, table if in_order else table[np.argsort(order, kind="stable")])

    def blocks(self) -> Iterator[bytes]:
        """The text of all rows."""
        return (make() for make in self.makers())

    @property
    def suits_threads(self) -> bool:
        """Only wide values take long enough. Narrow ones are copied from cells, which two threads must not fill."""
        sizes = {template.values.itemsize for template in self.templates if template.values.kind != "t"}
        return min(sizes, default=0) > 2

    def makers(self) -> Iterator[Callable[[], bytes]]:
        """A function for each block of that text."""
        for table in self._chunks():
            yield from self._makers(table)

    def pieces(self) -> Iterator[Piece]:
        """The text of each row."""
        for table in self._chunks():
            if self._is_huge(table):
                yield (make() for make in self._makers(table))
            else:
                text, ends = self._format(table)
                bounds = [0, *np.frombuffer(ends, np.int64).tolist()]
                yield from [text[start:end] for start, end in pairwise(bounds)]

    def _chunks(self) -> Iterator[Ints]:
        fixed = ints([1 + (len(one.opening) + len(one.closing)) // _BYTES_A_VALUE for one in self.templates])
        for chunk in chunks(self.table[:, _COUNT] + fixed[self.table[:, _INDEX]], CHUNK):
            yield self.table[chunk]

    def _is_huge(self, table: Ints) -> bool:
        """Such a row is a chunk of its own. Text stays whole, as a cut could fall inside a character."""
        return bool(table[0, _COUNT] > CHUNK) and self.templates[table[0, _INDEX]].values.kind != "t"

    def _makers(self, table: Ints) -> Iterator[Callable[[], bytes]]:
        if self._is_huge(table):
            for first in range(0, table[0, _COUNT], CHUNK):
                yield partial(self._text, table, first, first + CHUNK)
        else:
            yield partial(self._text, table)

    def _text(self, table: Ints, first: int = 0, stop: int = sys.maxsize) -> bytes:
        return self._format(table, first, stop)[0]

    def _format(self, table: Ints, first: int = 0, stop: int = sys.maxsize) -> tuple[bytes, bytes]:
        return loops.format_rows(self.templates, table.tobytes(), table.shape[1], first, stop)


def parts_of(piece: Piece) -> Iterable[bytes]:
    return [piece] if isinstance(piece, bytes) else piece
