"""The lines of `PrintTimeStamp`."""

import re
from typing import TYPE_CHECKING, Any

from dumpview.formats.device import codes
from dumpview.formats.log.kinds.base import RecordKind, RecordStart
from dumpview.model.records import Notice, Timestamp

if TYPE_CHECKING:
    from dumpview.formats.log.line_parser import LineParser

_LINE = re.compile(
    r"descId is (?P<desc>\d{1,10}),(?: rsv is \d+,)? timeStamp is (?P<cycle>\d{1,20})"
    r"(?:, pcPtr is (?P<pc>\d{1,20}))?(?:, entry is (?P<entry>\d{1,20}))?(?:\.|\s*$)",
    re.ASCII,
)


def _read_timestamp(parser: "LineParser", start: RecordStart) -> None:
    found = _LINE.match(start.text)
    fields: dict[str, Any] = {key: int(digits) for key, digits in found.groupdict().items() if digits} if found else {}
    if found and max(fields.values()) < 1 << 64:
        if found.end() < len(start.text):  # pasting has joined the lines
            parser.missing.add_text(start.text[found.end() :])
        parser.emit([Timestamp(**parser.origin(), **fields, name=codes.STAMP_NAMES.get(fields["desc"]))])
    else:
        parser.emit([Notice(**parser.origin(), type="problem", message="a time stamp's line is cut; it is lost")])


TIMESTAMP = RecordKind(marker=r"descId is \d", keywords=(b"descId is",), read=_read_timestamp)
