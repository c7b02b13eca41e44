"""One traced process's records, a table of columns for each kind."""

from array import array
from bisect import bisect_right
from collections import defaultdict
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from dumpview.model.columns import Ints, ints
from dumpview.model.dtypes import Array
from dumpview.model.names import counted
from dumpview.pti.formats.schemas import KINDS, POINTERS

Table = dict[str, Any]  # a pointer's column has numbers in `texts`, and "at" is the place in the process's data
NULL = 0  # the text of a null pointer
_AFTER_ALL = 1 << 62
_WORDS = {code: kind.layout.size // 4 for code, kind in KINDS.items()}


class Buffer(NamedTuple):
    at: int
    source: str
    name: str | int  # a raw file's, or its number in a recording


class Notice(NamedTuple):
    at: int
    type: str  # problem or warning
    source: str
    buffer: str | int | None
    offset: int | None
    message: str

    @property
    def place(self) -> str:
        parts = [self.source]
        if isinstance(self.buffer, int):  # a raw buffer is its source
            parts.append(f"buffer {self.buffer}")
        if self.offset is not None:
            parts.append(f"offset {self.offset}")
        return ", ".join(parts)


def _decoded(text: bytes | int | None) -> str:
    """An address stands in for a text that is unknown."""
    if isinstance(text, bytes):
        return text.decode(errors="backslashreplace")
    return hex(text) if text else ""


class Process:
    """Add its buffers, then `finish`."""

    def __init__(self, source: str, pid: int | None = None) -> None:
        self.source, self.pid = source, pid
        self.buffers: list[Buffer] = []
        self.notices: list[Notice] = []
        self.passed_over: list[str] = []  # what folders held that was not read, in words
        self.tables: dict[int, Table] = {}
        self.texts: list[str] = []
        self.unresolved: set[int] = set()  # the texts that are only addresses
        self._data, self._starts = bytearray(), array("q")
        self._numbers: dict[bytes | int | None, int] = defaultdict(count(1).__next__, {None: NULL})
        self._strings: list[tuple[int, int, int]] = []  # the first buffer for which it holds, address, and text

    def report(self, level: str, message: str, *, source: str | None = None, offset: int | None = None) -> None:
        self.notices.append(
            Notice(at=_AFTER_ALL, type=level, source=source or self.source, buffer=None, offset=offset, message=message)
        )

    def add_string(self, address: int, text: bytes) -> None:
        """It holds for the buffers that follow, until the address is given again."""
        self._strings.append((len(self.buffers), address, self._numbers[text]))

    def add_buffer(self, data: bytes, source: str, name: str | int) -> None:
        words, base = memoryview(data)[: len(data) & ~3].cast("I"), len(self._data) // 4
        at, end = 0, len(words)
        add_start, size_of_kind = self._starts.append, _WORDS.get  # looked up once, as the loop is hot
        while at < end and (size := size_of_kind(words[at])) and at + size <= end:
            add_start(base + at)
            at += size
        self.buffers.append(Buffer(len(self._data), source, name))
        self._data += data[: 4 * at]
        if lost := len(data) - 4 * at:
            unknown = at < end and words[at] not in KINDS
            cause = f"the kind {words[at]} is unknown, and so is its size" if unknown else "it is cut inside a record"
            message = f"{cause}; the last {counted(lost, 'byte')} of this buffer are lost"
            self.notices.append(
                Notice(at=len(self._data), type="problem", source=source, buffer=name, offset=4 * at, message=message)
            )

    def buffer_at(self, at: int) -> Buffer:
        return self.buffers[bisect_right(self.buffers, at, key=lambda buffer: buffer.at) - 1]

    def finish(self) -> None:
        starts = np.frombuffer(self._starts, np.int64) * 4
        kinds, resolve = np.frombuffer(self._data, "<u4")[starts // 4], self._resolver()
        for code, kind in KINDS.items():
            at = starts[kinds == code]
            records = kind.layout.gather(self._data, at)  # type: ignore[arg-type]
            columns = ((name, records[name]) for name in kind.layout.names)
            self.tables[code] = {"at": at, **{n: resolve(c, at) if n in POINTERS else c.copy() for n, c in columns}}
        self.texts = [_decoded(text) for text in self._numbers]
        self.unresolved = {number for text, number in self._numbers.items() if isinstance(text, int)}
        self._data, self._starts, self._strings = bytearray(), array("q"), []

    def _resolver(self) -> Any:
        """A function from pointers, and the places of their records, to the numbers of the texts they had there."""
        since, addresses, numbers = np.array([(0, 0, NULL), *self._strings], "u8").T
        known, bounds = np.unique(addresses), ints([buffer.at for buffer in self.buffers])
        keys = known.searchsorted(addresses) * (len(bounds) + 1) + ints(since)
        order = np.argsort(keys, kind="stable")

        def resolve(pointers: Array, at: Ints) -> Ints:
            asked = known.searchsorted(pointers) * (len(bounds) + 1) + bounds.searchsorted(at, "right") - 1
            entry = order[keys[order].searchsorted(asked, "right") - 1]
            found, unknown = ints(numbers[entry]), addresses[entry] != pointers
            others, which = np.unique(pointers[unknown], return_inverse=True)
            found[unknown] = ints([self._numbers[address] for address in others.tolist()])[which]
            return found

        return resolve
