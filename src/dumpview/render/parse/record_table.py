"""Records as a table: one row each, with a preview of a tensor's values."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from dumpview.messages import Text, translated
from dumpview.model.batch import Batch, MessageRows, TensorRows
from dumpview.model.columns import Ints, chunks
from dumpview.model.dtypes import Array, DataType
from dumpview.model.names import short_location
from dumpview.model.records import Record, Tensor
from dumpview.numtext.words import comma_separated
from dumpview.output.quantities import known, short_numbers, texts_of
from dumpview.output.tables import LAUNCH, LOCATION, Cell, Column, Page, print_pages
from dumpview.output.terminal import Terminal
from dumpview.render.parse.descriptions import DESCRIPTIONS

_Cells = dict[str, list[Any]]  # by their column's title
_LONGEST_CONTENT = 400
_PREVIEW = 8  # values
_CHUNK = 1 << 20  # values at a time
_COLUMNS = (
    LAUNCH,
    Column(Text("core")),
    Column(Text("type")),
    Column("desc", right=True, optional=True),
    Column(Text("label"), least=10, optional=True),
    LOCATION,
    Column(Text("loop"), right=True, optional=True),
    Column(Text("data type"), spare=1, optional=True),
    Column(Text("position"), spare=3, optional=True),
    Column(Text("size"), right=True, spare=2, optional=True),
    Column(Text("content"), least=20),
)


def print_records(terminal: Terminal, batches: Iterable[Batch], floats: str, live: bool) -> None:
    def pages() -> Iterator[Page | None]:
        for batch in batches:
            yield _page(batch, floats)
            if live:
                yield None

    print_pages(terminal, _COLUMNS, pages())


def _page(batch: Batch, floats: str) -> Page:
    others = [record for _, record in batch.others]
    kinds = (_tensor_cells(batch.tensors, floats), _message_cells(batch.messages), _other_cells(others))
    return [
        batch.interleave(*(cells.get(column.title) or [""] * len(cells["core"]) for cells in kinds))
        for column in _COLUMNS
    ]


def _shared_cells(records: Sequence[Record]) -> _Cells:
    return {
        "launch": [known(record.launch) for record in records],
        "core": [record.core or "-" for record in records],
        "type": [record.type if isinstance(record, Tensor) else _styled(record.type, record) for record in records],
    }


def _for_each_row(cells: _Cells, shared_index: Ints) -> _Cells:
    return {title: np.fromiter(column, object)[shared_index].tolist() for title, column in cells.items()}


def _styled(text: str, record: Record) -> Cell:
    text = text if len(text) <= _LONGEST_CONTENT else translated(text)[:_LONGEST_CONTENT] + "..."
    style = DESCRIPTIONS[record.type].style
    return (text, style) if style else text


def _other_cells(records: Sequence[Record]) -> _Cells:
    return _shared_cells(records) | {
        "desc": [str(getattr(record, "desc", "")) for record in records],
        "content": [_styled(DESCRIPTIONS[record.type].content(record), record) for record in records],
    }


def _message_cells(rows: MessageRows) -> _Cells:
    shared = map(rows.shared_fields.__getitem__, rows.shared_index.tolist())
    cells = _for_each_row(_shared_cells(rows.shared_fields), rows.shared_index)
    return cells | {"content": list(map(_styled, rows.texts, shared))}


def _tensor_cells(rows: TensorRows, floats: str) -> _Cells:
    shared = rows.shared_fields
    cells = _shared_cells(shared) | {
        "label": [one.label or "" for one in shared],
        "location": [short_location(one.location) for one in shared],
        "data type": [one.data_type for one in shared],
        "position": [one.position or "" for one in shared],
        "size": ["x".join(map(str, one.shape or ())) for one in shared],
    }
    cells = _for_each_row(cells, rows.shared_index)
    content = np.empty(len(rows), object)
    for data_type, typed in rows.by_data_type():
        for chunk in chunks(rows.count[typed], _CHUNK):
            content[typed[chunk]] = _contents(rows.take(typed[chunk]), data_type, floats)
    return cells | {
        "desc": texts_of(rows.desc, known),
        "loop": texts_of(rows.loop, str),
        "size": [shape or size for shape, size in zip(cells["size"], texts_of(rows.dump_size, str), strict=True)],
        "content": content.tolist(),
    }


def _contents(rows: TensorRows, data_type: DataType, floats: str) -> Array:
    """Return each tensor's first values, after a count of those in the whole tensor that are not finite."""
    contents = np.array(_previews(rows, data_type, floats), object)
    if data_type.kind == "float" and not np.isfinite(numbers := data_type.numbers(rows.raw(data_type))).all():
        owners = np.repeat(np.arange(len(rows)), rows.count)
        nan, inf = (np.bincount(owners[test(numbers)], minlength=len(rows)) for test in (np.isnan, np.isinf))
        for row in np.flatnonzero(nan + inf).tolist():
            counts = ", ".join(f"{count} {name}" for count, name in ((nan[row], "NaN"), (inf[row], "inf")) if count)
            contents[row] = f"({counts}) {contents[row]}", "bold red"
    return contents


def _previews(rows: TensorRows, data_type: DataType, floats: str) -> list[str]:
    shown = replace(rows, count=np.minimum(rows.count, _PREVIEW))
    words = _words(shown.raw(data_type), data_type, floats)
    goes_on = (rows.count > _PREVIEW) | rows.broadcast([not shared.complete for shared in rows.shared_fields])
    bounds = pairwise([0, *shown.count.cumsum().tolist()])
    previews = [", ".join(words[start:stop]) for start, stop in bounds]
    return [
        (f"{text}, ..." if text else "...") if more else text
        for text, more in zip(previews, goes_on.tolist(), strict=True)
    ]


def _words(raw: Array, data_type: DataType, floats: str) -> list[str]:
    if data_type.kind == "float" and floats != "fixed" and len(raw):
        return comma_separated(data_type, raw, floats).split(",")
    places: Array | slice = slice(None)
    if data_type.itemsize <= 2:  # so few values exist that most repeat
        patterns, places = np.unique(data_type.bits(raw), return_inverse=True)
        raw = patterns.view(raw.dtype)
    with np.errstate(invalid="ignore"):
        words = short_numbers(data_type.numbers(raw) + 0)  # adding 0 turns True into 1, and -0.0 into 0.0
    return list(np.array(words, object)[places].tolist())
