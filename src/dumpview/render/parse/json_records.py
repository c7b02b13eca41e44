"""Records as JSON Lines, or as one JSON array. The keys are the fields of the records' dataclasses."""

from dataclasses import fields
from functools import cache
from typing import Any

import numpy as np
import orjson

from dumpview.model import dtypes
from dumpview.model.batch import Batch, EncodedTexts, MessageRows, TensorRows
from dumpview.model.records import Head, Located, Message, Notice, Record, Tensor
from dumpview.numtext.rows import Rows
from dumpview.numtext.templates import SKIP, Breaks, Template, literal, value_format
from dumpview.output import json_out
from dumpview.output.terminal import Terminal

_ONLY_IF_KNOWN = {Head: ["slot"], Notice: ["kind"], Message: ["block", "thread"]}  # other keys are null
_ESCAPE_GROWTH = np.array([len(orjson.dumps(chr(code))) - len('"x"') for code in range(128)])
_TENSOR_COLUMNS = ("desc", "loop", "addr", "dump_size")  # they differ from row to row; in the order of the fields


class JsonPrinter:
    def __init__(self, terminal: Terminal, as_array: bool, *, started: bool = False) -> None:
        self._terminal = terminal
        self._as_array = as_array
        self._started = started
        self._before, self._after = (b",\n", b"") if as_array else (b"", b"\n")  # each object

    def print(self, batch: Batch) -> None:
        objects = (json_out.dumps(_members(record)) for _, record in batch.others)
        others = [(self._before + text + self._after).decode() for text in objects]
        parts = [Rows.of_texts(EncodedTexts.of(others)), self._tensors(batch.tensors), self._messages(batch.messages)]
        for block in Rows.merged(parts, batch.sequence()).blocks():
            opens_array = self._as_array and not self._started  # its bracket takes the place of the first comma
            json_out.write(self._terminal, [b"[" + block[1:] if opens_array else block])
            self._started = True

    def finish(self) -> None:
        if self._as_array:
            self._terminal.write(b"\n]\n" if self._started else b"[]\n")

    def _tensors(self, rows: TensorRows) -> Rows:
        templates = [
            Template(
                opening=self._before + _opening(shared),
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
            Template(opening=self._before + _opening(shared), closing=b'"}' + self._after, data=texts.data)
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


@cache
def _own_field_names(record_class: Any) -> list[str]:
    elsewhere = {"type", "details", *(field.name for field in fields(Located))}
    return [field.name for field in fields(record_class) if field.name not in elsewhere and field.name[0] != "_"]


def _members(record: Record) -> dict[str, Any]:
    record_class: Any = type(record)
    names = ["type", "source", "launch", "core"]
    if record.physical_core is not None:
        names += ["physical_core", "file"]
    elif record.file is not None:
        names.append("file")
    names += ["offset" if record.line is None else "line", *_own_field_names(record_class)]
    members = {name: getattr(record, name) for name in names}
    for name in _ONLY_IF_KNOWN.get(record_class, ()):
        if members[name] is None:
            del members[name]
    return members


def _opening(shared: Tensor | Message) -> bytes:
    """The object up to its values or its text, as a template that takes the place and then any `_TENSOR_COLUMNS`."""
    members = _members(shared)
    if isinstance(shared, Message):
        del members["text"]
    elif not (shared.line or shared.rounding or not shared.complete):  # only a log gives these two
        del members["rounding"], members["complete"]
    parts = [b"{"]
    for key, value in members.items():
        text = json_out.dumps(value)
        if key in ("offset", "line", *_TENSOR_COLUMNS):
            parts.append(b'"%b":%b,' % (key.encode(), text + SKIP if value is None else b"%d"))
        else:
            parts.append(b'"%b":%b,' % (key.encode(), literal(text)))
    if shared.details:
        parts.append(literal(json_out.dumps(dict(shared.details))[1:-1]) + b",")
    return b"".join(parts) + (b'"text":"' if isinstance(shared, Message) else b'"values":[')
