"""Read our own JSON and JSON Lines back, also after jq has filtered or reformatted them."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import orjson

from dumpview.formats.log import faults
from dumpview.formats.log.faults.registers import upgrade
from dumpview.formats.log.signs import RECORD
from dumpview.formats.log.values import wrong_value
from dumpview.formats.own_json.fields import fields_of
from dumpview.io.text import MAX_LINE, Lines, LineTooLong, without_colour
from dumpview.messages import Text, plural
from dumpview.model import dtypes
from dumpview.model.batch import Batch
from dumpview.model.records import RECORD_CLASSES, Fault, Notice, Record, Tensor
from dumpview.numtext.parsing import parse_numbers

_BETWEEN = re.compile(r"[\s,\[\]]*")
_VALUES = re.compile(r'[{,]\s*"values"\s*:\s*\[')
_NEXT_OBJECT = re.compile(r"\n[ \t]{0,16}\{")
_OTHER_TEXT = re.compile(r'(?:[^{\n]+|\{(?!\s*(?:"|$)))*')  # up to the line's end, or to an object in it
_PART_OF_OBJECT = re.compile(r'"\s*:|^["\d.,\s-]*(?:NaN|Infinity)?["\d.,\s-]*[,\]}]\s*$|[\]"\de]\},?\s*$')
_OWN_MESSAGE = re.compile(r"dumpview: ")
_REMARK = re.compile(rf"#|//|```|~~~|{_OWN_MESSAGE.pattern}")
_BATCH = 20_000  # records


class _Parsed(NamedTuple):
    keys: dict[str, Any]
    values: str | None  # left as text, since Python objects would take too much room
    end: int


def _is_plain(value: Any) -> bool:
    items = value if isinstance(value, tuple) else (value,)
    return not any(isinstance(item, list | dict) for item in items)


class JsonReader:
    def __init__(self, lines: Lines, source: str, lines_before: int = 0) -> None:
        self._lines, self._source = lines, source
        self._unfinished: list[str] = []  # the start of an object that has not ended yet
        self._line = lines_before + 1
        self._other_lines, self._first_other_line = lines_before, 1
        self._has_objects = False
        self._records: list[Record] = []

    def read(self, growing: bool = False) -> Iterator[Batch]:
        for text in self._lines.chunks(growing):
            if isinstance(text, LineTooLong) or sum(map(len, self._unfinished)) > MAX_LINE:
                self._problem(Text("an object is longer than {size} MiB", size=MAX_LINE >> 20))
                self._line += sum(part.count("\n") for part in self._unfinished)
                self._unfinished.clear()
            self._unfinished.append(without_colour(text))
            if "}" in text or len(self._unfinished) == 1:
                yield from self._scan(last=False)
        if not growing:
            yield from self._scan(last=True)
        if self._other_lines:
            message = plural(
                self._other_lines,
                "skipped this line, which is not JSON",
                "skipped {count:,} lines that are not JSON; this is the first",
            )
            self._other_lines = 0
            yield Batch.of([Notice(source=self._source, line=self._first_other_line, type="warning", message=message)])

    def _problem(self, why: str) -> None:
        message = Text("{cause}; the record is lost", cause=why)
        self._records.append(Notice(source=self._source, line=self._line, type="problem", message=message))

    def _scan(self, last: bool) -> Iterator[Batch]:
        text, done, self._unfinished = "".join(self._unfinished), 0, []
        while (at := _BETWEEN.match(text, done).end()) < len(text):  # type: ignore[union-attr]
            self._line += text.count("\n", done, at)
            done = self._read_object(text, at, last)
            if done == at:
                self._unfinished = [text[at:]]
                break
            self._line += text.count("\n", at, done)
            if len(self._records) >= _BATCH:
                yield self._take_batch()
        else:
            self._line += text.count("\n", done)
        yield self._take_batch()

    def _take_batch(self) -> Batch:
        batch, self._records = Batch.of(self._records), []
        return batch

    def _read_object(self, text: str, at: int, last: bool) -> int:
        """Read the object at `at` and return its end, or `at` if the rest of it has yet to come."""
        other = _OTHER_TEXT.match(text, at)[0]  # type: ignore[index]
        if other and self._is_no_record(other, precedes_object=text.startswith("{", at + len(other))):
            self._pass_over(other)
            return at + len(other)
        try:
            found, values, end = _parse_object(text, at)
        except (ValueError, RecursionError):
            following = _NEXT_OBJECT.search(text, at)
            if not following and not last and text[at] == "{":
                return at
            self._problem(Text("this is not a complete JSON object"))
            return following.start() if following else len(text)
        self._has_objects = True
        try:
            self._records.append(self._record(found, values))
        except ValueError as error:
            self._problem(str(error))
        return end

    def _is_no_record(self, text: str, precedes_object: bool) -> bool:
        """Once the objects have begun, a line of unknown text may be what is left of one."""
        if _REMARK.match(text) or RECORD.search(text):
            return True
        return (precedes_object or not self._has_objects) and not _PART_OF_OBJECT.search(text[-200:])

    def _pass_over(self, text: str) -> None:
        """A comment, a Markdown fence, or a message that came through `2>&1`."""
        if not _OWN_MESSAGE.match(text) and (RECORD.search(text) or faults.may_occur_in(text)):
            self._problem(Text("this is a line of a log inside JSON; keep the log and the JSON in separate files"))
            return
        if not self._other_lines:
            self._first_other_line = self._line
        self._other_lines += 1

    def _record(self, found: dict[str, Any], values: str | None) -> Record:
        name = found.get("type")
        record_class = RECORD_CLASSES.get(name) if isinstance(name, str) else None
        if record_class is None:
            raise ValueError(Text("{name!r:.40} is not a record type", name=name))
        given = {"source": self._source, **_checked_fields(record_class, found)}
        for key in fields_of(cast(type, record_class)).required:
            if key not in given:
                raise ValueError(Text('a record of type "{type}" has no "{key}"', type=name, key=key))
        if record_class is Tensor:
            given.update(_tensor_values(given, values))
        record = record_class(**given)
        if isinstance(record, Fault) and "stop_offset" not in found:
            upgrade(record)
        return record


def _checked_fields(record_class: type, found: dict[str, Any]) -> dict[str, Any]:
    """Keys that are no field of the class become its details, if it has any."""
    known = fields_of(record_class)
    given: dict[str, Any] = {}
    details = []
    for key, written in found.items():
        value = tuple(written) if type(written) is list else written
        if key not in known.checks:
            if key not in ("type", "values") and _is_plain(value):
                details.append((key, value))
        elif value is None:
            if key in known.null_overrides_default:
                given[key] = None
        elif known.checks[key](value):
            given[key] = value
        else:
            raise ValueError(Text('"{key}" cannot be {value!r:.40}', key=key, value=written))
    if known.has_details:
        given["details"] = tuple(details)
    return given


def _tensor_values(given: dict[str, Any], text: str | None) -> dict[str, Any]:
    if text is None:
        raise ValueError(Text("a tensor has no values"))
    data_type = dtypes.named(given["data_type"])
    text = text.replace("true", "1").replace("false", "0") if data_type.kind == "bool" else text.replace('"', "")
    raw, wrong = parse_numbers(text, data_type)
    if wrong is not None:
        raise ValueError(wrong_value(wrong, data_type))
    size = given.get("dump_size", len(raw))
    return {"_raw": raw, "dump_size": size, "complete": given.get("complete", True) and size == len(raw)}


def _parse_object(text: str, at: int) -> _Parsed:
    if text[at] != "{":
        raise ValueError
    end = at
    # Records hold no inner objects, so the first brace is the end, unless it stands in a string.
    for _ in range(2):
        if not (end := text.find("}", end) + 1):
            break
        values = _VALUES.search(text, at, end)
        stop = text.find("]", values.end(), end) if values else -1
        try:
            if values and stop >= 0:
                return _Parsed(orjson.loads(text[at : values.end()] + text[stop:end]), text[values.end() : stop], end)
            return _Parsed(orjson.loads(text[at:end]), None, end)
        except orjson.JSONDecodeError:
            continue
    # A failure's message costs time in step with all the text before it, so hand over this object only.
    following = _NEXT_OBJECT.search(text, at)
    found, size = json.JSONDecoder(parse_constant=str).raw_decode(
        text[at : following.start() if following else len(text)]
    )
    found = orjson.loads(json.dumps(found))  # refuses lone surrogates and numbers that JSON lacks
    listed = found.get("values")
    return _Parsed(found, json.dumps(listed)[1:-1] if isinstance(listed, list) else None, at + size)
