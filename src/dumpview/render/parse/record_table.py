"""Records as a table: one row each, with a preview of a tensor's values."""

from collections.abc import Iterable, Iterator

from dumpview.model.batch import Batch
from dumpview.model.names import short_location
from dumpview.model.records import Record, Tensor
from dumpview.output.tables import Cell, Column, print_table
from dumpview.output.terminal import Terminal
from dumpview.render.parse.descriptions import DESCRIPTIONS, tensor_content

_LONGEST_CONTENT = 400
_COLUMNS = (
    Column("launch", right=True, optional=True, usual="0"),
    Column("core"),
    Column("type"),
    Column("desc", right=True, optional=True),
    Column("label", least=10, optional=True),
    Column("location", least=14, keeps_end=True, optional=True),
    Column("loop", right=True, optional=True),
    Column("data type", spare=1, optional=True),
    Column("at", spare=3, optional=True),
    Column("size", right=True, spare=2, optional=True),
    Column("content", least=20),
)


def print_records(terminal: Terminal, batches: Iterable[Batch], floats: str, live: bool) -> None:
    def rows() -> Iterator[list[Cell] | None]:
        for batch in batches:
            for record in batch.records():
                cells = _cells(record, floats)
                yield [cells.get(column.title, "") for column in _COLUMNS]
            if live:
                yield None

    print_table(terminal, _COLUMNS, rows())


def _cells(record: Record, floats: str) -> dict[str, Cell]:
    """The cells that the record has, by their column's title."""
    cells: dict[str, Cell] = {"core": record.core or "-"}
    if record.launch is not None:
        cells["launch"] = str(record.launch)
    if (desc := getattr(record, "desc", None)) is not None:
        cells["desc"] = str(desc)
    if isinstance(record, Tensor):
        return cells | _tensor_cells(record, floats)
    description = DESCRIPTIONS[record.type]
    content = description.content(record)
    if len(content) > _LONGEST_CONTENT:
        content = content[:_LONGEST_CONTENT] + "..."
    return cells | {"type": (record.type, description.style), "content": (content, description.style)}


def _tensor_cells(tensor: Tensor, floats: str) -> dict[str, Cell]:
    return {
        "type": tensor.type,
        "label": tensor.label or "",
        "location": short_location(tensor.location),
        "loop": str(tensor.loop),
        "data type": tensor.data_type,
        "at": tensor.position or "",
        "size": "x".join(map(str, tensor.shape)) if tensor.shape else str(tensor.dump_size),
        "content": tensor_content(tensor, floats),
    }
