"""plog, the runtime's own log. It has a prefix on each entry, and cuts long values and texts into parts."""

import re

from dumpview.formats.log.line_parser import MARKER, LineParser
from dumpview.formats.log.open_tensor import OpenTensor

PLOG_PREFIX = re.compile(
    r"\[(?:DEBUG|INFO|WARNING|ERROR|EVENT)\] \w{1,20}\((?P<pid>\d{1,9}),[^)\n]{0,99}\):[\d\-:.]{1,40} ?"
    r"\[[^\]\n]{1,99}\] ?(?:\[tid: ?\d+\] ?|\d+ ?(?:(?!DumpTensor|DumpHead|PrintInfo)\w+: ?)?)?",
    re.ASCII,
)
_VALUES = re.compile(r"DumpTensor ?(?P<part>\(Part ?\d+\))?: ?(?!\s*[a-z_]+=)")
_ROW = re.compile(r"\[[-+0-9.,\[\]enaif]*")
_PRINT = "PrintInfo: "
_PART_BYTES = 255  # a printf's text goes on in the next entry after this many
_MAX_PRINT = 1 << 16


class PlogEntries:
    def __init__(self) -> None:
        self._last_parser: LineParser | None = None
        self._print = ""  # printf text that the next entry will go on with

    def take_entry(self, parser: LineParser, text: str) -> None:
        """`text` is what follows the prefix."""
        if parser is not self._last_parser or not text.startswith(_PRINT):
            self.end_print()
        if text.startswith(_PRINT):
            self._last_parser, part = parser, text.removeprefix(_PRINT)
            self._print += part
            if not _PART_BYTES <= len(part.encode()) <= _PART_BYTES + 1 or len(self._print) > _MAX_PRINT:
                self.end_print()
        elif values := _VALUES.match(text):
            self._last_parser = parser
            if values["part"]:
                parser.append_values(text[values.end() :])
            else:
                parser.parse_line(text[values.end() :])
        elif MARKER.search(text) or text.startswith("shape is"):
            parser.parse_line(text)

    @property
    def awaits_row(self) -> bool:
        record = self._last_parser.open_record if self._last_parser else None
        return isinstance(record, OpenTensor) and bool(record.pieces)

    def take_row(self, line: str) -> bool:
        """Take a further row of a shaped tensor, if the line is one. Only the first row has plog's prefix."""
        if self._last_parser and self.awaits_row and _ROW.fullmatch(line):
            self._last_parser.append_values(line)
            return True
        return False

    def end_print(self) -> None:
        if self._print and self._last_parser:
            text, self._print = self._print, ""
            self._last_parser.parse_line(text, is_printf=True)
