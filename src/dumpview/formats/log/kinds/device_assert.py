"""Triton's `device_assert`. Its line names the core, and no newline need follow it."""

import re
from typing import TYPE_CHECKING

from dumpview.formats.log.kinds.base import RecordKind, RecordStart
from dumpview.model.records import Message

if TYPE_CHECKING:
    from dumpview.formats.log.line_parser import LineParser

KEYWORD = "*** Assertion Failure"
_OPENING = re.compile(r"\*\*\* Assertion Failure \((Vec|Cube), Block ID = (\d{1,9})(?:, SubBlock ID = (\d{1,9}))?\)")
# What the printer can write next on the same line: another core's opening, a new frame, or a `device_print`'s name.
_GLUED = re.compile(r"(?:=?=> (?:(?:Vec|Cube|Logical Block) \d+|Physical Block)\s*|-{77}\s*|(?<=[^):]) \S{1,200}: )$")


def end_of_assert(line: str) -> int | None:
    """Where the printer's next output starts, if that is glued to an assert."""
    opening = _OPENING.search(line)
    glued = _GLUED.search(line, opening.end()) if opening else None
    return glued.start() if glued else None


def _read_assert(parser: "LineParser", start: RecordStart) -> None:
    core = None
    if opening := _OPENING.match(start.text):  # else the line is cut, and the assert has failed all the same
        kind, block, sub_block = opening.groups()
        number = 2 * int(block) + int(sub_block) if kind == "Vec" and sub_block else int(block)
        core = f"{'AIV' if kind == 'Vec' else 'AIC'}-{number}"
    parser.emit([Message(**parser.origin(core), type="assert", text=start.text.rstrip() + "\n")])


DEVICE_ASSERT = RecordKind(
    marker=r"\*\*\* Assertion Failure \((?:Vec|Cube)", keywords=(KEYWORD.encode(),), read=_read_assert
)
