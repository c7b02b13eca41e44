"""Records as JSON Lines, or as one JSON array. The keys are the fields of the records' dataclasses."""

from dataclasses import fields
from functools import cache
from typing import Any

import numpy as np
import orjson

from dumpview.model import dtypes
from dumpview.model.batch import Batch, EncodedTexts, MessageRows, TensorRows
from dumpview.model.records import Head, Located, Message, Notice, Other, Record, Tensor
from dumpview.numtext.rows import Rows
from dumpview.numtext.templates import SKIP, Breaks, Template, literal, value_format
from dumpview.output import json_out
from dumpview.output.terminal import Terminal

_ONLY_IF_KNOWN = {(Head, "slot"), (Notice, "kind"), (Message, "block"), (Message, "thread")}  # other keys are null
_ESCAPE_GROWTH = np.array([len(orjson.dumps(chr(code))) - len('"x"') for code in range(128)])
_ONLY_FROM_LOGS = ("rounding", "complete")
_TENSOR_COLUMNS = ("desc", "loop", "addr", "dump_size")  # they differ from row to row; in the order of the fields


class JsonPrinter:
    def __init__(self, terminal: Terminal, as_array: bool, *, started: bool = False) -> None:
        self.writer = self
        self._terminal = terminal
        self._as_array = as_array
        self._started = started
        self._before, self._after = (b",\n", b"") if as_array else (b"", b"\n")  # each object

    def print(self, batch: Batch) -> None:
        others = [(self._before + _other_object(record) + self._after).decode() for _, record in batch.others]
        parts = [Rows.of_texts(EncodedTexts.of(others)), self._tensors(batch.tensors), self._messages(batch.messages)]
        for block in Rows.merged(parts, batch.sequence()).blocks():
            opens_array = self._as_array and not self._started  # its bracket takes the place of the first comma
            json_out.write(self._terminal, [b"[" + block[1:] if opens_array else block])
            self._started = True

    def drain(self) -> None:
        """Nothing is held back."""

    def finish(self) -> None:
        if self._as_array:
            self._terminal.write(b"\n]\n" if self._started else b"[]\n")

    def _tensors(self, rows: TensorRows) -> Rows:
        templates = [
            Template(
                opening=self._before + _tensor_opening(shared),
                closing=b"]}" + self._after,
                data=rows.data,
                values=value_format(dtypes.named(shared.data_type), "json"),
                breaks=Breaks(b","),
            )
            for shared in rows.shared_fields
        ]
        columns = [rows.place, *(getattr(rows, name) for name in _TENSOR_COLUMNS)]
        return Rows.of(templates, rows.shared_index, start=rows.start, count=rows.count, fields=columns)

    def _messages(self, rows: MessageRows) -> Rows:
        texts = _escaped(EncodedTexts.of(rows.texts))
        templates = [
            Template(opening=self._before + _message_opening(shared), closing=b'"}' + self._after, data=texts.data)
            for shared in rows.shared_fields
        ]
        return Rows.of(templates, rows.shared_index, start=texts.start, count=texts.size, fields=[rows.place])


def _escaped(texts: EncodedTexts) -> EncodedTexts:
    """The texts as they stand between JSON's quotes. All are escaped at once, which moves the later ones."""
    data = np.frombuffer(texts.data, "u1")
    escapes = np.flatnonzero((data < ord(" ")) | (data == ord('"')) | (data == ord("\\")))
    growth = np.append(0, _ESCAPE_GROWTH.take(data.take(escapes)).cumsum())
    start, end = (at + growth.take(escapes.searchsorted(at)) for at in (texts.start, texts.start + texts.size))
    return EncodedTexts(orjson.dumps(texts.data.decode()), start + len('"'), end - start)


def _origin(record: Record) -> dict[str, Any]:
    origin = {"type": record.type, "source": record.source, "launch": record.launch, "core": record.core}
    if record.physical_core is not None:
        origin.update(physical_core=record.physical_core, file=record.file)
    elif record.file is not None:
        origin.update(file=record.file)
    return origin


def _place_key(record: Record) -> str:
    return "offset" if record.line is None else "line"


@cache
def _own_field_names(record_class: Any) -> list[str]:
    elsewhere = {"type", "details", *(field.name for field in fields(Located))}
    return [field.name for field in fields(record_class) if field.name not in elsewhere and field.name[0] != "_"]


def _own_fields(record: Record) -> dict[str, Any]:
    record_class: Any = type(record)
    return {
        name: getattr(record, name)
        for name in _own_field_names(record_class)
        if getattr(record, name) is not None or (record_class, name) not in _ONLY_IF_KNOWN
    }


def _other_object(record: Other) -> bytes:
    place = _place_key(record)
    details = dict(getattr(record, "details", ()))
    return json_out.dumps({**_origin(record), place: getattr(record, place), **_own_fields(record), **details})


def _members(values: dict[str, Any]) -> bytes:
    """The part of a template that is the same for all its rows."""
    return literal(json_out.dumps(values)[1:-1]) + b"," if values else b""


def _column_member(shared: Record, key: str) -> bytes:
    """The part of a template that takes a row's integer."""
    placeholder = b"null" + SKIP if getattr(shared, key) is None else b"%d"
    return b'"%b":%b,' % (key.encode(), placeholder)


def _opening(shared: Record) -> bytes:
    return b"{" + _members(_origin(shared)) + _column_member(shared, _place_key(shared))


def _message_opening(shared: Message) -> bytes:
    """Takes the place."""
    own = {key: value for key, value in _own_fields(shared).items() if key != "text"}
    return _opening(shared) + _members(own) + _members(dict(shared.details)) + b'"text":"'


def _tensor_opening(shared: Tensor) -> bytes:
    """Takes the place and the `_TENSOR_COLUMNS`."""
    from_log = shared.line or shared.rounding or not shared.complete
    parts = [_opening(shared)]
    for key, value in _own_fields(shared).items():
        if key in _TENSOR_COLUMNS:
            parts.append(_column_member(shared, key))
        elif from_log or key not in _ONLY_FROM_LOGS:
            parts.append(_members({key: value}))
    return b"".join([*parts, _members(dict(shared.details)), b'"values":['])
