"""Records as JSON Lines, or as one JSON array."""

from collections.abc import Iterable
from dataclasses import fields
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np
import orjson

from dumpview.model import dtypes
from dumpview.model.batch import Batch, MessageRows, TensorRows
from dumpview.model.columns import Ints, starts_of
from dumpview.model.dtypes import DataType
from dumpview.model.records import Located, Other, Tensor
from dumpview.numtext.digits import needs_care, shortest
from dumpview.numtext.numbers import HUGE, Piece, spell_tensors
from dumpview.output.json_out import dumps, write
from dumpview.output.terminal import Terminal
from dumpview.render.parse.pieces import SKIP, fill, fill_tensors, in_row_order, joined, literal
from dumpview.render.parse.runs import is_run, laid_out, spell_run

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


def _opening(shared: Located) -> bytes:
    """Takes the record's place."""
    place = _slot("offset", shared.offset is not None) if shared.line is None else _slot("line", True)
    return b"{" + _members(_origin(shared)) + place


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
            + _opening(shared)
            + _members({"block": shared.block, "thread": shared.thread} if shared.thread else {})
            + _members(dict(shared.details))
            + b'"text":%b}'
            + self._after
            for shared in rows.shared_fields
        ]
        return fill(templates, rows.shared_index, rows.place.tolist(), map(orjson.dumps, rows.texts))

    def _blocks(self, batch: Batch, others: list[Piece]) -> Iterable[Any]:
        rows = batch.tensors
        templates = [self._before + _tensor_template(shared) + self._after for shared in rows.shared_fields]
        columns = (rows.place, rows.desc, rows.loop, rows.addr, rows.dump_size)
        if is_run(batch):
            wide = _is_wide_float(dtypes.named(rows.shared_fields[0].data_type))
            speller = partial(_wide_floats, templates) if wide else partial(laid_out, templates, "json", True, None)
            return chain(others, spell_run(speller, rows, rows.shared_index, columns))
        parts = [(typed, _values(rows.take(typed), data_type)) for data_type, typed in rows.by_data_type()]
        tensors = fill_tensors(templates, rows, in_row_order(len(rows), parts), *columns)
        return joined(batch, batch.interleave(tensors, self._messages(batch.messages), others))


def _tensor_template(shared: Tensor) -> bytes:
    printed = (
        {"rounding": shared.rounding, "complete": shared.complete}
        if shared.line or shared.rounding or not shared.complete
        else {}
    )
    return b"".join(
        [
            _opening(shared),
            _slot("desc", shared.desc is not None),
            _slot("loop", True),
            _members({"label": shared.label}),
            _slot("addr", shared.addr is not None),
            _members({"data_type": shared.data_type, "position": shared.position}),
            _slot("dump_size", True),
            _members({"shape": shared.shape, **printed, **dict(shared.details)}),
            b'"values":[%b]}',
        ]
    )


def _is_wide_float(data_type: DataType) -> bool:
    return data_type.kind == "float" and data_type.itemsize >= 4


def _wide_floats(templates: list[bytes], rows: TensorRows, table: Ints) -> list[bytes]:
    bodies = _values(rows, dtypes.named(rows.shared_fields[0].data_type))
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
