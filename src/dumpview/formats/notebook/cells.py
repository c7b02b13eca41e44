"""Find the outputs of each code cell, in a notebook that may be cut or damaged."""

import json
import re
from bisect import bisect
from typing import Any, NamedTuple

from dumpview.messages import Text

_DECODER = json.JSONDecoder()
_OUTPUTS = re.compile(r'"outputs"\s*:\s*(?=\[)')
_CELL_TYPE = re.compile(r'"cell_type"\s*:')
_SEPARATOR = re.compile(r"\s*,?\s*")
_KEY = re.compile(r'"(\w+)"\s*:\s*')
_STRING_START = re.compile(r'"(?:[^"\\\x00-\x1f]+|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*')
_DEPTH_OF_TEXT = 3  # the outputs, one output, and its lines


class Cell(NamedTuple):
    number: int  # from 1, counting cells of every type
    outputs: list[Any]


class Notebook(NamedTuple):
    cells: list[Cell]
    damage: str | None = None


class _Value(NamedTuple):
    value: Any
    end: int | None  # None if it breaks off


def parse_notebook(text: str) -> Notebook:
    try:
        whole = json.loads(text)
    except json.JSONDecodeError as error:
        template = "its JSON is cut short or broken at line {line}, column {column}"
        return Notebook(_salvaged_cells(text), Text(template, line=error.lineno, column=error.colno))
    except (ValueError, RecursionError):
        return Notebook(_salvaged_cells(text), Text("its JSON cannot be read"))
    cells = whole.get("cells") if isinstance(whole, dict) else None
    if not isinstance(cells, list):
        return Notebook([], Text("it has no list of cells, which version 4 of the notebook format requires"))
    found, damage = [], None
    for number, cell in enumerate(cells, 1):
        if isinstance(cell, dict) and cell.get("cell_type") in ("markdown", "raw"):
            continue
        if isinstance(cell, dict) and isinstance(cell.get("outputs"), list):
            found.append(Cell(number, cell["outputs"]))
        else:
            damage = damage or Text("cell {number} has no list of outputs", number=number)
    return Notebook(found, damage)


def _salvaged_cells(text: str) -> list[Cell]:
    starts = [match.start() for match in _CELL_TYPE.finditer(text)]
    cells = []
    for match in _OUTPUTS.finditer(text):
        number = bisect(starts, match.start())
        stop = starts[number] if number < len(starts) else len(text)
        cells.append(Cell(max(number, 1), _read_value(text[match.end() : stop], 0, _DEPTH_OF_TEXT).value))
    return cells


def _read_value(text: str, at: int, depth: int) -> _Value:
    """As much of the value as comes before the first fault in it."""
    try:
        return _Value(*_DECODER.raw_decode(text, at))
    except (ValueError, RecursionError):
        pass
    if string := _STRING_START.match(text, at):
        return _Value(json.loads(string[0] + '"'), None)
    if depth and text.startswith("[", at):
        return _Value(_list_start(text, at + 1, depth - 1), None)
    if depth and text.startswith("{", at):
        return _Value(_object_start(text, at + 1, depth - 1), None)
    return _Value(None, None)


def _next_item(text: str, at: int) -> int:
    separator = _SEPARATOR.match(text, at)
    return separator.end() if separator else at


def _list_start(text: str, at: int | None, depth: int) -> list[Any]:
    items = []
    while at is not None:
        item, at = _read_value(text, _next_item(text, at), depth)
        if item is not None:
            items.append(item)
    return items


def _object_start(text: str, at: int | None, depth: int) -> dict[str, Any]:
    members = {}
    while at is not None and (key := _KEY.match(text, _next_item(text, at))):
        members[key[1]], at = _read_value(text, key.end(), depth)
    return members
