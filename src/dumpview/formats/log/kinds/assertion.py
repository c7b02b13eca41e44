"""Failed asserts, which pasting can break over several lines."""

import re
from typing import TYPE_CHECKING, Any

from dumpview.formats.log.kinds.base import MAX_LINES, RecordKind, RecordStart, is_only_a_time
from dumpview.model.records import Message

if TYPE_CHECKING:
    from dumpview.formats.log.line_parser import LineParser


class OpenAssert:
    def __init__(self, origin: dict[str, Any], from_a_core: bool) -> None:
        self.done = False
        self._origin, self._from_a_core = origin, from_a_core
        self._text, self._lines = "", 0

    def take_line(self, text: str) -> str | None:
        self._lines += 1
        if self._lines > 1 and (not text.strip() or is_only_a_time(text)):
            self.done = self._lines > MAX_LINES
            return ""
        if self._lines > 1 and "`" not in self._text and not re.search("`|Assertion", text):
            self.done = True
            return None
        self._text = f"{self._text.rstrip()} {text.lstrip()}" if self._text else text
        _, _, condition = self._text.partition("`")
        self.done = self._lines > MAX_LINES or "'" in condition
        return ""

    def close(self, parser: "LineParser") -> None:
        # Otherwise it is some host program's own use of the word.
        if self._from_a_core or re.search(r"`|CANN_VERSION|\w:\d+", self._text):
            parser.emit([Message(**self._origin, type="assert", text=f"{self._text}\n")])


def _read_assert(parser: "LineParser", start: RecordStart) -> None:
    origin = {**parser.origin(start.core), **parser.thread}
    parser.open_record = OpenAssert(origin, from_a_core=bool(start.core or parser.printf_text))
    parser.take_text(start.text if start.ends_line else start.text.rstrip(" "), start.ending)


ASSERT = RecordKind(marker=r"\[ASSERT\]", keywords=(b"[ASSERT]",), read=_read_assert)
