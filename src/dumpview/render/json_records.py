"""Records as JSON Lines, or as one JSON array."""

from collections.abc import Iterable
from dataclasses import fields
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np
import orjson

from dumpview import dtypes
from dumpview.batch import Batch, MessageRows, Other, TensorRows
from dumpview.columns import Ints, starts_of
from dumpview.dtypes import DataType
from dumpview.records import Located, Tensor
from dumpview.render.digits import needs_care, shortest
from dumpview.render.json_out import dumps, write
from dumpview.render.numbers import HUGE, Piece, spell_tensors
from dumpview.render.pieces import SKIP, fill, fill_tensors, in_row_order, joined, literal
from dumpview.render.runs import is_run, laid_out, spell_run
from dumpview.render.terminal import Terminal

_ONLY_IF_KNOWN = ("slot", "kind")


def _members(values: dict[str, Any]) -> bytes:
    return literal(dumps(values)[1:-1]) + b"," * bool(values)


def _slot(key: str, known: bool) -> bytes:
    return b'"%b":%b,' % (key.encode(), b"%d" if known else b"null" + SKIP)


def _origin(record: Any) -> dict[str, Any]:
    origin = {"type": record.type, "source": record.source, "launch": record.launch, "core": record.core}
    if record.physical_core is not None:
        origin.update(physical_core=record.physical_core, file=record.file)
    return origin


def _opening(form: Located) -> bytes:
    """Takes the record's place."""
    place = _slot("offset", form.offset is not None) if form.line is None else _slot("line", True)
    return b"{" + _members(_origin(form)) + place


@cache
def _own_fields(kind: type) -> list[str]:
    return [field.name for field in fields(kind)[len(fields(Located)) :] if field.name != "type"]


class JsonPrinter:
    def __init__(self, terminal: Terminal, as_array: bool) -> None:
        self._terminal, self._as_array = terminal, as_array
        self._before, self._after = (b",\n", b"") if as_array else (b"", b"\n")
        self._started = False

    def print(self, batch: Batch) -> None:
        if not len(batch):
            return
        others: list[Piece] = [self._other(record) for _, record in batch.others]
        for block in filter(None, self._blocks(batch, others)):
            write(self._terminal, [b"[" + block[1:] if self._as_array and not self._started else block])
            self._started = True

    def finish(self) -> None:
        self._terminal.write((b"\n]\n" if self._started else b"[]\n") * self._as_array)

    def _other(self, record: Other) -> bytes:
        values = _origin(record)
        values.update({"offset": record.offset} if record.line is None else {"line": record.line})
        for name in _own_fields(type(record)):  # type: ignore[arg-type]
            if (value := getattr(record, name)) is not None or name not in _ONLY_IF_KNOWN:
                values[name] = value
        return self._before + dumps(values) + self._after

    def _messages(self, rows: MessageRows) -> list[Piece]:
        templates = [
            self._before
            + _opening(form)
            + _members({"block": form.block, "thread": form.thread} if form.thread else {})
            + _members(dict(form.details))
            + b'"text":%b}'
            + self._after
            for form in rows.forms
        ]
        return fill(templates, rows.form, rows.place.tolist(), map(orjson.dumps, rows.texts))

    def _blocks(self, batch: Batch, others: list[Piece]) -> Iterable[Any]:
        rows = batch.tensors
        templates = [self._before + _tensor_template(form) + self._after for form in rows.forms]
        columns = (rows.place, rows.desc, rows.loop, rows.addr, rows.dump_size)
        if is_run(batch):
            wide = _is_wide_float(dtypes.named(rows.forms[0].data_type))
            speller = partial(_wide_floats, templates) if wide else partial(laid_out, templates, "json", True, None)
            return chain(others, spell_run(speller, rows, rows.form, columns))
        parts = [(typed, _values(rows.take(typed), data_type)) for data_type, typed in rows.by_data_type()]
        tensors = fill_tensors(templates, rows, in_row_order(len(rows), parts), *columns)
        return joined(batch, batch.interleave(tensors, self._messages(batch.messages), others))


def _tensor_template(form: Tensor) -> bytes:
    printed = (
        {"rounding": form.rounding, "complete": form.complete}
        if form.line or form.rounding or not form.complete
        else {}
    )
    return b"".join(
        [
            _opening(form),
            _slot("desc", form.desc is not None),
            _slot("loop", True),
            _members({"label": form.label}),
            _slot("addr", form.addr is not None),
            _members({"data_type": form.data_type, "position": form.position}),
            _slot("dump_size", True),
            _members({"shape": form.shape, **printed, **dict(form.details)}),
            b'"values":[%b]}',
        ]
    )


def _is_wide_float(data_type: DataType) -> bool:
    return data_type.kind == "float" and data_type.itemsize >= 4


def _wide_floats(templates: list[bytes], rows: TensorRows, table: Ints) -> list[bytes]:
    bodies = _values(rows, dtypes.named(rows.forms[0].data_type))
    return [b"".join(fill(templates, table[:, 0], *table[:, 1:].T.tolist(), bodies))]


def _values(rows: TensorRows, data_type: DataType) -> list[Piece]:
    if not _is_wide_float(data_type) or (rows.count > HUGE).any():
        return spell_tensors(rows, data_type, "json", tight=True)
    # Here orjson's own text is the result, so nothing needs laying out.
    numbers = np.require(rows.raw(data_type), requirements="A")
    starts = starts_of(rows.count)
    tensors = [numbers[start:stop] for start, stop in zip(starts.tolist(), (starts + rows.count).tolist(), strict=True)]
    bodies: list[Any] = [memoryview(orjson.dumps(one, option=orjson.OPT_SERIALIZE_NUMPY))[1:-1] for one in tensors]
    for row in np.unique(np.searchsorted(starts, np.flatnonzero(needs_care(numbers)), "right") - 1).tolist():
        bodies[row] = shortest(tensors[row], quoted=True)
    return bodies
