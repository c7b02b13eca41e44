"""Printed text that the runtime marks: with a core's prefix, or as its version line."""

import re
from typing import TYPE_CHECKING

from dumpview.formats.log.kinds.base import RecordKind, RecordStart
from dumpview.model.records import Message, Notice, Record

if TYPE_CHECKING:
    from dumpview.formats.log.line_parser import LineParser

_MANGLED = re.compile(r"%[-+ #0-9.eEgGco]$")
_MANGLED_HINT = (
    "the runtime ends a printf at a width, a precision or %e and drops the rest; "
    "use plain %d and %f, or dump to a file, which keeps the arguments"
)


def _read_prefixed_print(parser: "LineParser", start: RecordStart) -> None:
    if "/" not in start.marker:  # `[AIV Block 3]` is a tensor's prefix; a print has `[AIV Block 3/8]`
        parser.watch_for_lost_header(start.rest, start.ending)
        return
    origin = parser.origin(start.core)
    records: list[Record] = [Message(**origin, type="print", text=start.text + start.ending)]
    if not start.ending and _MANGLED_HINT not in parser.hints_given and _MANGLED.search(start.text):
        parser.hints_given.add(_MANGLED_HINT)
        records.append(Notice(**origin, type="warning", message=_MANGLED_HINT))
    parser.emit(records)


def _read_version_line(parser: "LineParser", start: RecordStart) -> None:
    if parser.printf_text and parser.printf_text.has_byte_count and not parser.printf_text.at_start:
        parser.end_printf_text()  # the line is of a new launch, which prints it before its heads or has none
    origin = parser.origin()
    if not parser.printf_text:
        origin["core"] = None
    parser.emit([Message(**origin, type="print", text=start.text.rstrip() + "\n")])


PREFIXED_PRINT = RecordKind(
    marker=r"\[AI[VC] Block \d{1,9}(?:/\d{1,9})?\]", keywords=(b" Block ", b"PrintInfo"), read=_read_prefixed_print
)
VERSION_LINE = RecordKind(
    marker=r"CANN Version:|\[WARNING\]: CANN TimeStamp", keywords=(b"CANN Version",), read=_read_version_line
)
