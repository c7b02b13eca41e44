"""Many records at once, tensors and messages as columns: a full workspace holds too many for objects.

What rows have in common (source, core, type, shape ...) stands once, in a prototype record: their *form*.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np

from dumpview import dtypes
from dumpview.columns import Ints, ints, members, starts_of, windows
from dumpview.dtypes import Array, DataType
from dumpview.records import Head, Located, Message, Notice, Record, Tensor, Timestamp

T = TypeVar("T")
Other = Head | Timestamp | Notice
ABSENT = -1  # in a column, for a field that is None
NO_VALUES = np.empty(0, "u1")


def _place_of(record: Located) -> int:
    place = record.offset if record.line is None else record.line
    return ABSENT if place is None else place


def _place_field(form: Located, place: int) -> dict[str, Any]:
    return {"offset" if form.line is None else "line": None if place == ABSENT else place}


@dataclass(slots=True)
class TensorRows:
    forms: list[Tensor] = field(default_factory=list)
    data: bytes = b""
    form: Ints = field(default_factory=ints)
    order: Ints = field(default_factory=ints)
    place: Ints = field(default_factory=ints)
    desc: Ints = field(default_factory=ints)
    loop: Ints = field(default_factory=ints)
    addr: Ints = field(default_factory=ints)
    dump_size: Ints = field(default_factory=ints)
    start: Ints = field(default_factory=ints)  # of the raw values, in `data`
    count: Ints = field(default_factory=ints)  # of the values present

    def __len__(self) -> int:
        return len(self.form)

    def take(self, rows: Array | slice) -> "TensorRows":
        columns = (getattr(self, column.name)[rows] for column in fields(self)[2:])
        return TensorRows(self.forms, self.data, *columns)

    def per_form(self, values: Sequence[Any]) -> Array:
        """Spread one value per form over the rows."""
        return np.asarray(values)[self.form] if len(self) else np.zeros(0, bool)

    def by_form(self, key: Callable[[Tensor], T]) -> Iterator[tuple[T, Ints]]:
        """The rows that share each key, in their order."""
        numbers: dict[T, int] = {}
        groups = [numbers.setdefault(key(form), len(numbers)) for form in self.forms]
        for rows in members(self.per_form(groups)):
            yield key(self.forms[self.form[rows[0]]]), rows

    def by_data_type(self) -> Iterator[tuple[DataType, Ints]]:
        return self.by_form(lambda form: dtypes.named(form.data_type))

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
        form = self.forms[self.form[row]]
        storage = dtypes.named(form.data_type).storage
        return replace(
            form,
            **_place_field(form, int(self.place[row])),
            desc=None if form.desc is None else int(self.desc[row]),
            loop=int(self.loop[row]),
            addr=None if form.addr is None else int(self.addr[row]),
            dump_size=int(self.dump_size[row]),
            _raw=np.frombuffer(self.data, storage, self.count[row], self.start[row]),
        )


@dataclass(slots=True)
class MessageRows:
    forms: list[Message] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    form: Ints = field(default_factory=ints)
    order: Ints = field(default_factory=ints)
    place: Ints = field(default_factory=ints)

    def __len__(self) -> int:
        return len(self.form)

    def take(self, rows: Ints) -> "MessageRows":
        texts = [self.texts[row] for row in rows.tolist()]
        return MessageRows(self.forms, texts, self.form[rows], self.order[rows], self.place[rows])

    def record(self, row: int) -> Message:
        form = self.forms[self.form[row]]
        return replace(form, **_place_field(form, int(self.place[row])), text=self.texts[row])


@dataclass(slots=True)
class Batch:
    """Consecutive records of one source. Sorting by `order` restores their sequence."""

    tensors: TensorRows = field(default_factory=TensorRows)
    messages: MessageRows = field(default_factory=MessageRows)
    others: list[tuple[int, Other]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.tensors) + len(self.messages) + len(self.others)

    def interleave(self, tensors: list[T], messages: list[T], others: list[T]) -> list[T]:
        """Put one item per record, given kind by kind, into the records' sequence."""
        items = others + tensors + messages
        order = np.concatenate([ints([at for at, _ in self.others]), self.tensors.order, self.messages.order])
        if (order[1:] >= order[:-1]).all():
            return items
        return [items[index] for index in np.argsort(order, kind="stable").tolist()]

    def records(self) -> list[Record]:
        tensors: list[Record] = [self.tensors.record(row) for row in range(len(self.tensors))]
        messages: list[Record] = [self.messages.record(row) for row in range(len(self.messages))]
        return self.interleave(tensors, messages, [record for _, record in self.others])

    def notices(self) -> list[Notice]:
        return [record for _, record in self.others if isinstance(record, Notice)]

    @staticmethod
    def of(records: Iterable[Record]) -> "Batch":
        tensors: list[tuple[int, Tensor]] = []
        messages: list[tuple[int, Message]] = []
        others: list[tuple[int, Other]] = []
        for order, record in enumerate(records):
            if isinstance(record, Tensor):
                tensors.append((order, record))
            elif isinstance(record, Message):
                messages.append((order, record))
            else:
                others.append((order, record))
        return Batch(_tensor_rows(tensors), _message_rows(messages), others)


_ORIGIN = ("source", "launch", "core", "physical_core", "file")
_tensor_form = attrgetter(*_ORIGIN, "label", "data_type", "position", "shape", "rounding", "complete", "details")
_message_form = attrgetter(*_ORIGIN, "type", "block", "thread", "details")


def _intern(keys: list[Any], records: list[T]) -> tuple[list[T], Ints]:
    numbers: dict[Any, int] = {}
    form = ints([numbers.setdefault(key, len(numbers)) for key in keys])
    return [records[first] for first in np.unique(form, return_index=True)[1]], form


def _tensor_rows(numbered: list[tuple[int, Tensor]]) -> TensorRows:
    if not numbered:
        return TensorRows()
    tensors = [tensor for _, tensor in numbered]
    keys = [(_tensor_form(t), t.line is None, t.offset is None, t.desc is None, t.addr is None) for t in tensors]
    forms, form = _intern(keys, tensors)
    return TensorRows(
        [replace(prototype, _raw=NO_VALUES) for prototype in forms],
        b"".join([tensor._raw.tobytes() for tensor in tensors]),
        form=form,
        order=ints([order for order, _ in numbered]),
        place=ints([_place_of(tensor) for tensor in tensors]),
        desc=ints([ABSENT if tensor.desc is None else tensor.desc for tensor in tensors]),
        loop=ints([tensor.loop for tensor in tensors]),
        addr=ints([ABSENT if tensor.addr is None else tensor.addr for tensor in tensors]),
        dump_size=ints([tensor.dump_size for tensor in tensors]),
        start=starts_of(ints([tensor._raw.nbytes for tensor in tensors])),
        count=ints([len(tensor._raw) for tensor in tensors]),
    )


def _message_rows(numbered: list[tuple[int, Message]]) -> MessageRows:
    if not numbered:
        return MessageRows()
    messages = [message for _, message in numbered]
    forms, form = _intern([(_message_form(m), m.line is None, m.offset is None) for m in messages], messages)
    order, place = ints([order for order, _ in numbered]), ints([_place_of(m) for m in messages])
    return MessageRows(forms, [message.text for message in messages], form, order, place)
