"""Read our own JSON and JSON Lines back, also after jq has filtered or reformatted them."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import fields
from functools import cache
from typing import Any

import orjson

from dumpview.io.text import MAX_LINE, Lines, LineTooLong
from dumpview.model import dtypes
from dumpview.model.batch import Batch
from dumpview.model.records import Head, Message, Notice, Record, Tensor, Timestamp
from dumpview.numtext.parsing import parse_numbers

_CLASSES: dict[str, Any] = {
    **{kind.type: kind for kind in (Head, Tensor, Timestamp)},
    **dict.fromkeys(("print", "assert"), Message),
    **dict.fromkeys(("problem", "warning"), Notice),
}
_BETWEEN = re.compile(r"[\s,\[\]]*")
_VALUES = re.compile(r'[{,]\s*"values"\s*:\s*\[')
_NEXT_OBJECT = re.compile(r"\n[ \t]{0,16}\{")
_BATCH = 20_000  # records
_MOST_RANK = 64


def _count(value: Any, bits: int = 63) -> bool:
    return type(value) is int and 0 <= value < 1 << bits


def _name(value: Any) -> bool:
    return isinstance(value, str) and len(value) <= 4096


def _counts(value: Any, least: int, most: int) -> bool:
    return isinstance(value, tuple) and least <= len(value) <= most and all(_count(item, 64) for item in value)


_CHECKS: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(("source", "file", "op_type", "core_type", "magic", "label", "position", "rounding"), _name),
    **dict.fromkeys(("type", "core", "data_type", "name", "kind"), _name),
    **dict.fromkeys(("text", "message"), lambda value: isinstance(value, str)),
    **dict.fromkeys(("cycle", "pc", "entry"), lambda value: _count(value, 64)),
    **dict.fromkeys(("block", "thread"), lambda value: _counts(value, 3, 3)),
    "shape": lambda value: _counts(value, 0, _MOST_RANK),
    "complete": lambda value: isinstance(value, bool),
}


@cache
def _keys(kind: Any) -> frozenset[str]:
    return frozenset(field.name for field in fields(kind)) - {"details", "_raw"}


def _frozen(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def _is_plain(value: Any) -> bool:
    items = value if isinstance(value, tuple) else (value,)
    return not any(isinstance(item, list | dict) for item in items)


class JsonReader:
    def __init__(self, lines: Lines, source: str) -> None:
        self._lines, self._source = lines, source
        self._waiting: list[str] = []  # the start of an object that has not ended yet
        self._line = 1
        self._records: list[Record] = []

    def read(self, growing: bool = False) -> Iterator[Batch]:
        for text in self._lines.chunks(growing):
            if isinstance(text, LineTooLong) or sum(map(len, self._waiting)) > MAX_LINE:
                self._problem(f"an object is longer than {MAX_LINE >> 20} MiB")
                self._line += sum(part.count("\n") for part in self._waiting)
                self._waiting.clear()
            self._waiting.append(text)
            if "}" in text or len(self._waiting) == 1:
                yield from self._scan(last=False)
        if not growing:
            yield from self._scan(last=True)

    def _problem(self, why: str) -> None:
        message = f"{why}; the record is lost"
        self._records.append(Notice(source=self._source, line=self._line, type="problem", message=message))

    def _scan(self, last: bool) -> Iterator[Batch]:
        text, done, self._waiting = "".join(self._waiting), 0, []
        while (at := _BETWEEN.match(text, done).end()) < len(text):  # type: ignore[union-attr]
            self._line += text.count("\n", done, at)
            done = self._object(text, at, last)
            if done == at:
                self._waiting = [text[at:]]
                break
            self._line += text.count("\n", at, done)
            if len(self._records) >= _BATCH:
                yield self._batch()
        else:
            self._line += text.count("\n", done)
        yield self._batch()

    def _batch(self) -> Batch:
        batch, self._records = Batch.of(self._records), []
        return batch

    def _object(self, text: str, at: int, last: bool) -> int:
        """Read the object at `at` and return its end, or `at` if the rest of it has yet to come."""
        try:
            found, values, end = _parse_object(text, at)
        except (ValueError, RecursionError):
            following = _NEXT_OBJECT.search(text, at)
            if not following and not last and text[at] == "{":
                return at
            self._problem("this is no whole JSON object")
            return following.start() if following else len(text)
        try:
            self._records.append(self._record(found, values))
        except ValueError as error:
            self._problem(str(error))
        return end

    def _record(self, found: dict[str, Any], values: str | None) -> Record:
        name = found.get("type")
        kind = _CLASSES.get(name) if isinstance(name, str) else None
        if kind is None:
            raise ValueError(f"{name!r:.40} is no type of record")
        given, details = {"source": self._source}, []
        for key, value in found.items():
            value = _frozen(value)
            if key not in _keys(kind):
                details += [(key, value)] if key not in ("type", "values") and _is_plain(value) else []
            elif value is not None and not _CHECKS.get(key, _count)(value):
                raise ValueError(f"its {key} cannot be {found[key]!r:.40}")
            elif value is not None or key == "launch":
                given[key] = value
        more: dict[str, Any] = {"details": tuple(details)} if kind in (Tensor, Message) else {}
        for key in {Tensor: ["data_type"], Timestamp: ["desc", "cycle"], Notice: ["message"]}.get(kind, []):
            if key not in given:
                raise ValueError(f"a {name} has no {key}")
        if kind is Tensor:
            more.update(_tensor_values(given, values))
        record: Record = kind(**{**given, **more})
        return record


def _tensor_values(given: dict[str, Any], text: str | None) -> dict[str, Any]:
    if text is None:
        raise ValueError("a tensor has no values")
    data_type = dtypes.named(given["data_type"])
    text = text.replace("true", "1").replace("false", "0") if data_type.kind == "bool" else text.replace('"', "")
    raw, wrong = parse_numbers(text, data_type)
    if wrong is not None:
        raise ValueError(f"{wrong[:24]!r} is no {data_type.name} value")
    size = given.get("dump_size", len(raw))
    return {"_raw": raw, "dump_size": size, "complete": given.get("complete", True) and size == len(raw)}


def _parse_object(text: str, at: int) -> tuple[dict[str, Any], str | None, int]:
    """The object without its values, their text, and its end. Values as Python objects would take too much room."""
    if text[at] != "{":
        raise ValueError
    end = at
    # Records hold no inner objects, so the first brace is the end, unless it stands in a string.
    for _ in range(2):
        if not (end := text.find("}", end) + 1):
            break
        values = _VALUES.search(text, at, end)
        stop = text.find("]", values.end(), end) if values else -1
        rest = text[at : values.end()] + text[stop:end] if values and stop >= 0 else text[at:end]
        try:
            return orjson.loads(rest), text[values.end() : stop] if values and stop >= 0 else None, end
        except orjson.JSONDecodeError:
            continue
    # A failure's message costs time in step with all the text before it, so hand over this object only.
    following = _NEXT_OBJECT.search(text, at)
    found, size = json.JSONDecoder().raw_decode(text[at : following.start() if following else len(text)])
    found = orjson.loads(json.dumps(found))  # refuses lone surrogates and numbers that JSON lacks
    listed = found.get("values")
    return found, json.dumps(listed)[1:-1] if isinstance(listed, list) else None, at + size
