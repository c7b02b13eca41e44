"""Many records at once. Tensors and messages are columns, as a full workspace holds too many for an object each.

The fields that many rows have in common (source, core, type, shape and so on) stand once, as a record in
`shared_fields`. The column `shared_index` says which of these records each row has.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np

from dumpview.model import dtypes
from dumpview.model.chips import Chip
from dumpview.model.columns import Ints, index_of_each, ints, rows_by_group, starts_of, windows
from dumpview.model.dtypes import Array, DataType
from dumpview.model.records import Located, Message, Notice, Other, Record, Tensor

T = TypeVar("T")
ABSENT = -1  # in a column, for a field that is None
NO_VALUES = np.empty(0, "u1")
TENSOR_COLUMNS = ("shared_index", "order", "place", "desc", "loop", "addr", "dump_size", "start", "count")


def _place_field(shared: Located, place: int) -> dict[str, Any]:
    return {"offset" if shared.line is None else "line": None if place == ABSENT else place}


@dataclass(slots=True, kw_only=True)
class TensorRows:
    shared_fields: list[Tensor] = field(default_factory=list)
    data: bytes = b""
    shared_index: Ints = field(default_factory=ints)
    order: Ints = field(default_factory=ints)  # sorts the batch's records of all kinds into their sequence
    place: Ints = field(default_factory=ints)  # the offset or the line
    desc: Ints = field(default_factory=ints)
    loop: Ints = field(default_factory=ints)
    addr: Ints = field(default_factory=ints)
    dump_size: Ints = field(default_factory=ints)
    start: Ints = field(default_factory=ints)  # of the raw values, in `data`
    count: Ints = field(default_factory=ints)  # of the values present

    def __len__(self) -> int:
        return len(self.shared_index)

    def take(self, rows: Array | slice) -> "TensorRows":
        columns = {name: getattr(self, name)[rows] for name in TENSOR_COLUMNS}
        return TensorRows(shared_fields=self.shared_fields, data=self.data, **columns)

    def shared_of(self, row: int) -> Tensor:
        return self.shared_fields[self.shared_index[row]]

    def shared_in_use(self) -> list[Tensor]:
        """The shared fields that some row still has. `take` leaves the others in the list."""
        indices = self.shared_index if len(self) < 2 else np.unique(self.shared_index)
        return [self.shared_fields[index] for index in indices.tolist()]

    def broadcast(self, values: Sequence[Any]) -> Array:
        """Given one value for each of `shared_fields`, one for each row."""
        return np.asarray(values)[self.shared_index] if len(self) else np.zeros(0, bool)

    def grouped_by(self, key: Callable[[Tensor], T]) -> Iterator[tuple[T, Ints]]:
        """Each key that the shared fields give, with its rows in their order."""
        keys = [key(shared) for shared in self.shared_fields]
        groups = index_of_each(keys)
        for rows in rows_by_group(self.broadcast([groups[one] for one in keys])):
            yield keys[self.shared_index[rows[0]]], rows

    def by_data_type(self) -> Iterator[tuple[DataType, Ints]]:
        return self.grouped_by(lambda shared: dtypes.named(shared.data_type))

    def raw(self, data_type: DataType) -> Array:
        """The raw values of all rows, end to end. They must be of this one type."""
        if len(self) == 1:
            return np.frombuffer(self.data, data_type.storage, self.count[0], self.start[0])
        sizes = self.count * data_type.itemsize
        if len(self) > 1 and 0 < sizes[0] < 1 << 30 and (sizes == sizes[0]).all():
            return windows(self.data, int(sizes[0]))[self.start].view(data_type.storage)
        data = self.data
        spans = zip(self.start.tolist(), (self.start + sizes).tolist(), strict=True)
        return np.frombuffer(b"".join([data[start:end] for start, end in spans]), data_type.storage)

    def record(self, row: int) -> Tensor:
        shared = self.shared_of(row)
        storage = dtypes.named(shared.data_type).storage
        return replace(
            shared,
            **_place_field(shared, int(self.place[row])),
            desc=None if shared.desc is None else int(self.desc[row]),
            loop=int(self.loop[row]),
            addr=None if shared.addr is None else int(self.addr[row]),
            dump_size=int(self.dump_size[row]),
            _raw=np.frombuffer(self.data, storage, self.count[row], self.start[row]),
        )


@dataclass(eq=False)
class EncodedTexts(Sequence[str]):
    """Texts that lie in one buffer of UTF-8. Each becomes a string only when it is asked for."""

    data: bytes
    start: Ints
    size: Ints

    @staticmethod
    def of(texts: Sequence[str]) -> "EncodedTexts":
        if isinstance(texts, EncodedTexts):
            return texts
        encoded = list(map(str.encode, texts))
        size = ints(list(map(len, encoded)))
        return EncodedTexts(b"".join(encoded), starts_of(size), size)

    def __len__(self) -> int:
        return len(self.start)

    def __iter__(self) -> Iterator[str]:
        data, spans = self.data, zip(self.start.tolist(), (self.start + self.size).tolist(), strict=True)
        return iter([data[start:end].decode() for start, end in spans])

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return list(self.take(row))
        start = self.start.item(row)
        return self.data[start : start + self.size.item(row)].decode()

    def take(self, rows: Ints | slice) -> "EncodedTexts":
        return EncodedTexts(self.data, self.start[rows], self.size[rows])


@dataclass(slots=True, kw_only=True)
class MessageRows:
    shared_fields: list[Message] = field(default_factory=list)
    texts: list[str] | EncodedTexts = field(default_factory=list)
    shared_index: Ints = field(default_factory=ints)
    order: Ints = field(default_factory=ints)
    place: Ints = field(default_factory=ints)

    def __len__(self) -> int:
        return len(self.shared_index)

    def take(self, rows: Ints) -> "MessageRows":
        texts = self.texts
        return MessageRows(
            shared_fields=self.shared_fields,
            texts=texts.take(rows) if isinstance(texts, EncodedTexts) else [texts[row] for row in rows.tolist()],
            shared_index=self.shared_index[rows],
            order=self.order[rows],
            place=self.place[rows],
        )

    def where(self, test: Callable[[Message], bool]) -> Iterator[Message]:
        """`test` sees only the shared fields."""
        passing = np.array([test(shared) for shared in self.shared_fields], bool)
        return map(self.record, np.flatnonzero(passing[self.shared_index]).tolist())

    def record(self, row: int) -> Message:
        shared = self.shared_fields[self.shared_index[row]]
        return replace(shared, **_place_field(shared, int(self.place[row])), text=self.texts[row])


@dataclass(slots=True)
class Batch:
    """Consecutive records of one source. Sorting by `order` restores their sequence."""

    tensors: TensorRows = field(default_factory=TensorRows)
    messages: MessageRows = field(default_factory=MessageRows)
    others: list[tuple[int, Other]] = field(default_factory=list)  # each with its order
    chip: Chip | None = None  # if the bytes that were read give it away, whichever records were wanted
    checked_by: str | None = None  # a checker that ran, which leaves no record if it finds nothing

    def __len__(self) -> int:
        return len(self.tensors) + len(self.messages) + len(self.others)

    def sequence(self) -> Ints | slice:
        """The index that puts the other records, then the tensors, then the messages into the records' sequence."""
        order = np.concatenate([ints([at for at, _ in self.others]), self.tensors.order, self.messages.order])
        return slice(None) if (order[1:] >= order[:-1]).all() else np.argsort(order, kind="stable")

    def interleave(self, tensors: list[T], messages: list[T], others: list[T]) -> list[T]:
        """Put one item per record, given kind by kind, into the records' sequence."""
        items, sequence = others + tensors + messages, self.sequence()
        return items if isinstance(sequence, slice) else [items[index] for index in sequence.tolist()]

    def records(self) -> list[Record]:
        tensors: list[Record] = [self.tensors.record(row) for row in range(len(self.tensors))]
        messages: list[Record] = [self.messages.record(row) for row in range(len(self.messages))]
        return self.interleave(tensors, messages, [record for _, record in self.others])

    def notices(self) -> list[Notice]:
        return [record for _, record in self.others if isinstance(record, Notice)]

    @staticmethod
    def of(records: Iterable[Record]) -> "Batch":
        tensors: dict[int, Tensor] = {}  # by their order
        messages: dict[int, Message] = {}
        batch = Batch()
        for order, record in enumerate(records):
            if isinstance(record, Tensor):
                tensors[order] = record
            elif isinstance(record, Message):
                messages[order] = record
            else:
                batch.others.append((order, record))
        if tensors:
            batch.tensors = _tensor_rows(tensors)
        if messages:
            keys = ((_message_key(one), one.line is None, one.offset is None) for one in messages.values())
            batch.messages = MessageRows(texts=[one.text for one in messages.values()], **_located(messages, keys))
        return batch


_ORIGIN = ("source", "launch", "core", "physical_core", "file")
_NAMES = ("label", "expression", "location")
_tensor_key = attrgetter(*_ORIGIN, *_NAMES, "data_type", "position", "shape", "rounding", "complete", "details")
_message_key = attrgetter(*_ORIGIN, "type", "block", "thread", "details")


def _column(values: Iterable[int | None]) -> Ints:
    return ints([ABSENT if value is None else value for value in values])


def _located(by_order: Mapping[int, Located], keys: Iterable[Any]) -> dict[str, Any]:
    """The fields that both kinds of rows have. Records that have the same key share the fields of the first."""
    records = list(by_order.values())
    numbers: dict[Any, int] = {}
    index = ints([numbers.setdefault(key, len(numbers)) for key in keys])
    return {
        "shared_fields": [records[first] for first in np.unique(index, return_index=True)[1]],
        "shared_index": index,
        "order": ints(list(by_order)),
        "place": _column(record.offset if record.line is None else record.line for record in records),
    }


def _tensor_rows(by_order: dict[int, Tensor]) -> TensorRows:
    tensors = by_order.values()
    keys = ((_tensor_key(t), t.line is None, t.offset is None, t.desc is None, t.addr is None) for t in tensors)
    columns = _located(by_order, keys)
    columns |= {name: _column(map(attrgetter(name), tensors)) for name in ("desc", "loop", "addr", "dump_size")}
    columns["shared_fields"] = [replace(shared, _raw=NO_VALUES) for shared in columns["shared_fields"]]
    return TensorRows(
        **columns,
        data=b"".join([tensor._raw.tobytes() for tensor in tensors]),
        start=starts_of(ints([tensor._raw.nbytes for tensor in tensors])),
        count=ints([len(tensor._raw) for tensor in tensors]),
    )
