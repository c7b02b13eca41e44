"""Records as JSON Lines, or as one JSON array. The keys are the fields of the records' dataclasses."""

from collections.abc import Iterable
from dataclasses import fields
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import orjson

from dumpview.model import dtypes
from dumpview.model.batch import Batch, MessageRows, TensorRows
from dumpview.model.columns import starts_of
from dumpview.model.dtypes import DataType
from dumpview.model.records import Head, Located, Message, Notice, Other, Record, Tensor
from dumpview.numtext.digits import orjson_gets_wrong, shortest_digits
from dumpview.numtext.numbers import COMMA, HUGE, Piece, ValueFormat, format_tensors
from dumpview.output import json_out
from dumpview.output.terminal import Terminal
from dumpview.render.parse.pieces import (
    SKIP,
    TensorTemplates,
    blocks_to_write,
    fill,
    fill_tensors,
    in_row_order,
    literal,
)
from dumpview.render.parse.uniform import format_uniform, is_uniform

_JSON_VALUES = ValueFormat("json", separator=COMMA)
_ONLY_IF_KNOWN = {(Head, "slot"), (Notice, "kind"), (Message, "block"), (Message, "thread")}  # other keys are null
_ONLY_FROM_LOGS = ("rounding", "complete")
_TENSOR_COLUMNS = ("desc", "loop", "addr", "dump_size")  # they differ from row to row; in the order of the fields


class JsonPrinter:
    def __init__(self, terminal: Terminal, as_array: bool, *, started: bool = False) -> None:
        self._terminal = terminal
        self._as_array = as_array
        self._started = started

    def print(self, batch: Batch) -> None:
        if not len(batch):
            return
        for block in filter(None, self._blocks(batch)):
            if self._as_array and not self._started:
                block = b"[" + block[1:]  # in place of the first comma
            json_out.write(self._terminal, [block])
            self._started = True

    def finish(self) -> None:
        if self._as_array:
            self._terminal.write(b"\n]\n" if self._started else b"[]\n")

    def _delimited(self, text: bytes) -> bytes:
        return b",\n" + text if self._as_array else text + b"\n"

    def _blocks(self, batch: Batch) -> Iterable[Any]:
        others: list[Piece] = [self._delimited(_other_object(record)) for _, record in batch.others]
        rows = batch.tensors
        templates = TensorTemplates(
            texts=[self._delimited(_tensor_template(shared)) for shared in rows.shared_fields],
            of_row=rows.shared_index,
            columns=[rows.place, *(getattr(rows, name) for name in _TENSOR_COLUMNS)],
        )
        if is_uniform(batch) and not _is_wide_float(dtypes.named(rows.shared_of(0).data_type)):
            return chain(others, format_uniform(templates, rows, _JSON_VALUES))
        parts = [(typed, _values(rows.take(typed), data_type)) for data_type, typed in rows.by_data_type()]
        tensors = fill_tensors(templates, rows, in_row_order(len(rows), parts))
        return blocks_to_write(batch, batch.interleave(tensors, self._messages(batch.messages), others))

    def _messages(self, rows: MessageRows) -> list[Piece]:
        templates = [self._delimited(_message_template(shared)) for shared in rows.shared_fields]
        return fill(templates, rows.shared_index, rows.place.tolist(), map(orjson.dumps, rows.texts))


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


def _message_template(shared: Message) -> bytes:
    """Takes the place and the text."""
    own = {key: value for key, value in _own_fields(shared).items() if key != "text"}
    return _opening(shared) + _members(own) + _members(dict(shared.details)) + b'"text":%b}'


def _tensor_template(shared: Tensor) -> bytes:
    """Takes the place, the `_TENSOR_COLUMNS` and the values."""
    from_log = shared.line or shared.rounding or not shared.complete
    parts = [_opening(shared)]
    for key, value in _own_fields(shared).items():
        if key in _TENSOR_COLUMNS:
            parts.append(_column_member(shared, key))
        elif from_log or key not in _ONLY_FROM_LOGS:
            parts.append(_members({key: value}))
    return b"".join([*parts, _members(dict(shared.details)), b'"values":[%b]}'])


def _is_wide_float(data_type: DataType) -> bool:
    return data_type.kind == "float" and data_type.itemsize >= 4


def _values(rows: TensorRows, data_type: DataType) -> list[Piece]:
    if not _is_wide_float(data_type) or (rows.count > HUGE).any():
        return format_tensors(rows, data_type, _JSON_VALUES)
    # Here orjson's own text is the result, so it need not be cut into cells.
    numbers = np.require(rows.raw(data_type), requirements="A")
    starts = starts_of(rows.count)
    tensors = [numbers[start:stop] for start, stop in zip(starts.tolist(), (starts + rows.count).tolist(), strict=True)]
    bodies: list[Any] = [memoryview(orjson.dumps(one, option=orjson.OPT_SERIALIZE_NUMPY))[1:-1] for one in tensors]
    wrong_values = np.flatnonzero(orjson_gets_wrong(numbers))
    for row in np.unique(np.searchsorted(starts, wrong_values, "right") - 1).tolist():
        bodies[row] = shortest_digits(tensors[row], quoted=True)
    return bodies
