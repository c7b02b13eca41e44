"""One traced process's records, a table of columns for each kind."""

import copy
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal, NamedTuple

import numpy as np

from dumpview.model import records
from dumpview.model.columns import GrowingColumn, Ints, ints
from dumpview.model.dtypes import Array
from dumpview.model.names import counted
from dumpview.pti.formats import schemas
from dumpview.pti.formats.schemas import ALL_KINDS, KINDS, POINTERS

Table = dict[str, Any]  # a pointer's column has numbers in `texts`, and "at" is the place in the process's data
NULL = 0  # the text of a null pointer
BEFORE_ALL, _AFTER_ALL = -1, 1 << 62  # places of notices
_USUAL_FLUSH_MS = 1000
_WORDS = {code: kind.layout.size // 4 for code, kind in KINDS.items()}
_TIMES = ("start", "end", "timestamp")  # they always have eight bytes, and other numbers as few as they need
_BATCH = 2 << 20  # bytes of records that become columns at once


class Buffer(NamedTuple):
    at: int
    source: str
    name: str | int  # a raw file's, or its number in a recording


class Settings(NamedTuple):
    """What the recorder was asked for. None is unknown, as for version 1 and raw buffers."""

    kinds: list[int] | None = None
    callbacks: list[str] | None = None
    program: str | None = None
    flush_ms: int | None = None


class _String(NamedTuple):
    number: int  # in `texts`
    since: int  # the place in the process's data from which it holds


@dataclass(kw_only=True, slots=True)
class Notice(records.Notice):
    at: int = _AFTER_ALL  # its place in the process's data
    buffer: str | int | None = None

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
    """Add its buffers, then `finish`, or take a `snapshot` and go on."""

    def __init__(self, source: str, pid: int | None = None) -> None:
        self.source, self.pid = source, pid
        self.settings = Settings()
        self.ended = True  # False for a recording that has no end
        self.rest_is_lost = False  # the recording is cut, or cannot be read to its end
        self.alive = 0  # the last time up to which all callback records are known to be there
        self.callbacks_lost_at = 0  # callback records may be missing up to this place
        self.buffers: list[Buffer] = []
        self.notices: list[Notice] = []
        self.passed_over: list[str] = []  # what folders held that was not read, in words
        self.tables: dict[int, Table] = {}
        self.texts: list[str] = []
        self.unresolved: set[int] = set()  # the texts that are only addresses
        self._columns = {
            code: {
                name: GrowingColumn("u8" if name in _TIMES else "u1")
                for name in ("at", *kind.layout.names)
                if name != "kind"
            }
            for code, kind in ALL_KINDS.items()
        }
        self._batch, self._batch_at = bytearray(), 0  # the records that are not in the columns yet
        self._starts = array("q")  # of those records, in words of four bytes
        self._numbers: dict[bytes | int | None, int] = defaultdict(count(1).__next__, {None: NULL})
        self._strings = {0: _String(NULL, 0)}  # by address

    @property
    def size(self) -> int:
        """The bytes of all records so far, and so the place of the next."""
        return self._batch_at + len(self._batch)

    @property
    def flush_ns(self) -> int:
        return (self.settings.flush_ms or _USUAL_FLUSH_MS) * 10**6

    @property
    def record_count(self) -> int:
        return sum(map(len, self.columns("at")))

    def columns(self, *names: str) -> Iterator[Array]:
        """Return the columns of these names, from all kinds that have them."""
        return (table[name] for table in self.tables.values() for name in names if name in table)

    def report(self, level: Literal["problem", "warning"], message: str, **place: Any) -> None:
        """`place` has fields of `Notice`."""
        self.notices.append(Notice(type=level, message=message, **{"source": self.source, **place}))

    def report_unresolved(self, hint: str = "") -> None:
        if self.unresolved:
            self.report("warning", f"the texts of {counted(len(self.unresolved), 'pointer')} are unknown{hint}")

    def add_string(self, address: int, text: bytes) -> None:
        """It holds for the buffers that follow, until the address is given again."""
        number, earlier = self._numbers[text], self._strings.get(address)
        if earlier and earlier.number == number:
            return
        if earlier:
            self._store_batch()
        self._strings[address] = _String(number, self.size)

    def add_buffer(self, data: bytes | memoryview, source: str, name: str | int) -> None:
        self.buffers.append(Buffer(self.size, source, name))
        words, at = memoryview(data)[: len(data) & ~3].cast("I"), 0
        while walked := self._add_records(words[at : at + _BATCH // 4]):
            at += walked
        if 4 * at < len(data):
            unknown = at < len(words) and words[at] not in KINDS
            cause = f"the kind {words[at]} is unknown, and so is its size" if unknown else "it is cut inside a record"
            self._report_rest(cause, 4 * at, len(data))

    def add_callbacks(self, data: bytes | memoryview, source: str, name: int) -> bool:
        """Returns whether they were all sound."""
        self.buffers.append(Buffer(self.size, source, name))
        size = schemas.Callback.size
        calls = np.frombuffer(data, schemas.Callback.dtype, len(data) // size)
        damaged = (calls["kind"] != schemas.CALLBACK) | (calls["callbackSite"] > schemas.EXIT)
        sound = size * int(damaged.argmax() if damaged.any() else len(calls))
        step = _BATCH // size * size
        for first in range(0, sound, step):
            some, base = data[first : min(first + step, sound)], len(self._batch) // 4
            self._starts.frombytes(np.arange(base, base + len(some) // 4, size // 4, dtype=np.int64).tobytes())
            self._extend_batch(some)
        if sound < len(data):
            cause = "a callback record is damaged" if damaged.any() else "it is cut inside a record"
            self._report_rest(cause, sound, len(data))
        return sound == len(data)

    def finish(self) -> None:
        """Bring `tables` and `texts` up to date."""
        self._store_batch()
        self.tables = {
            code: {name: column.values for name, column in columns.items()} for code, columns in self._columns.items()
        }
        self.texts = [_decoded(text) for text in self._numbers]
        self.unresolved = {number for text, number in self._numbers.items() if isinstance(text, int)}

    def snapshot(self) -> "Process":
        """What has come so far, for reading only. It shares the columns' memory, and has notices of its own."""
        self.finish()
        taken = copy.copy(self)
        taken.buffers, taken.notices = list(self.buffers), list(self.notices)
        return taken

    def _report_rest(self, cause: str, offset: int, length: int) -> None:
        message = f"{cause}; the last {counted(length - offset, 'byte')} of this buffer are lost"
        _, source, name = self.buffers[-1]
        self.report("problem", message, at=self.size, source=source, buffer=name, offset=offset)

    def _add_records(self, words: memoryview) -> int:
        """Returns how many words were whole records of known kinds."""
        at, end, base = 0, len(words), len(self._batch) // 4
        add_start, size_of_kind = self._starts.append, _WORDS.get  # looked up once, as the loop is hot
        while at < end and (size := size_of_kind(words[at])) and at + size <= end:
            add_start(base + at)
            at += size
        self._extend_batch(words[:at])
        return at

    def _extend_batch(self, data: bytes | memoryview) -> None:
        self._batch += data
        if len(self._batch) >= _BATCH // 2:
            self._store_batch()

    def _store_batch(self) -> None:
        starts = np.frombuffer(self._starts, np.int64)
        kinds = np.frombuffer(self._batch, "<u4")[starts]
        for code in np.flatnonzero(np.bincount(kinds)).tolist():
            offsets = 4 * starts[kinds == code]
            fields = ALL_KINDS[code].layout.gather(self._batch, offsets)  # type: ignore[arg-type]
            at = offsets + self._batch_at
            for name, column in self._columns[code].items():
                if name == "at":
                    values = at
                elif name == "domain" and code == schemas.CALLBACK:
                    values = self._domain_texts(fields[name])
                else:
                    values = self._pointer_texts(fields[name], at) if name in POINTERS else fields[name]
                column.extend(values if values.dtype.kind == "f" else values.astype(np.min_scalar_type(values.max())))
        self._batch, self._batch_at, self._starts = bytearray(), self.size, array("q")

    def _domain_texts(self, domains: Array) -> Ints:
        """A callback's domain becomes a text, as a marker's is."""
        distinct = np.unique(domains)
        texts = (schemas.CALLBACK_DOMAINS.get(domain, str(domain)).encode() for domain in distinct.tolist())
        return ints([self._numbers[text] for text in texts])[distinct.searchsorted(domains)]

    def _pointer_texts(self, pointers: Array, at: Ints) -> Ints:
        """The numbers of the texts that the pointers had at these places."""
        distinct, missing = np.unique(pointers), _String(NULL, _AFTER_ALL)
        numbers, since = ints([self._strings.get(address, missing) for address in distinct.tolist()]).T
        which = distinct.searchsorted(pointers)
        found, unknown = numbers[which], at < since[which]
        others, which = np.unique(pointers[unknown], return_inverse=True)
        found[unknown] = ints([self._numbers[address] for address in others.tolist()])[which]
        return found
