"""Where a line of many megabytes can be cut, so that it need not be held whole."""

import re

from dumpview.formats.log import FORMAT

_MARGIN = 4096  # bytes on each side of a cut; more than any header takes
_VALUE_BYTES = b"-+0123456789abcdefxin., "
_CHARACTER_START = re.compile(rb"[^\x80-\xbf]")


def find_cut(line: bytes) -> int:
    """Between two values, or in text that is far from any record. 0 if there is no such place."""
    if b'"' in line:  # it may be a log collector's entry, which is read whole
        return 0
    end = line[-2 * _MARGIN :]
    if b"," in end and not end.translate(None, _VALUE_BYTES):
        return line.rfind(b",") + 1
    if b"," in end or FORMAT.occurs_in_text(end):
        return 0
    start = _CHARACTER_START.search(line, len(line) - _MARGIN)
    return start.start() if start else 0
