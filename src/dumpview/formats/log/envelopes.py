"""Take a program's output out of a log collector's entries: Docker's, Kubernetes', journald's, or any in JSON."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from dumpview.formats.log.signs import OWN_JSON, RECORD, TAKEN_LINE
from dumpview.io.text import MAX_LINE
from dumpview.messages import Text, plural
from dumpview.model.records import Notice

_CRI = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]{8,20}(?:Z|[-+]\d\d:\d\d) (std(?:out|err)) ([PF])(?: |$)", re.MULTILINE)
_JSON_START = re.compile(r'\{\s*"|^\[\d+\.\d+, ?"o", ?"')
_TEXT_KEYS = ("log", "MESSAGE", "message", "msg", "textPayload", "line", "text", "content", "body")
_CUT_ENTRY = re.compile(r'\{"log":"|"(?:__CURSOR|__REALTIME_TIMESTAMP)" ?: ?".*"MESSAGE"|"stream":"std(?:out|err)"')
# A string of JSON or CSV, or a value after `key=`, that is still open where a record starts.
_OPEN_STRING = re.compile(r'(?:^\s*|[,;\t]|"\s*:\s*|[{\[]|\w=)"(?:[^"\\]|\\.|"")*$')
# Several lines in one string, as Python's `repr` shows the output of a process.
_ESCAPED_LINES = re.compile(r"\\n(?:DumpTensor: desc=\d|\[ASSERT\] /|\[AI[VC] Block \d)|(?:bccd|_size=\d+)(?:\\r)?\\n")
_ESCAPE = re.compile(r"""\\(?:[nrt"'\\]|x1b|u001b)""")
_UNESCAPED = {r"\n": "\n", r"\r": "", r"\t": "\t", r"\x1b": "\x1b", r"\u001b": "\x1b"}
_LONGEST_PREFIX = 200  # characters in front of an entry
_MAX_DEPTH = 4  # of entries within entries
_MAX_STREAMS = 1024

_DAMAGED = Text("a log collector's entry is cut short or damaged")
_LEFT_OUT = Text("journalctl left out a long message; run it with --all to keep such messages")
_QUOTED = Text("a kernel's output is inside a quoted string; save the program's output as plain text")
_OWN_JSON = Text("dumpview's own JSON is inside a log; keep the log and the JSON in separate files")


class _Entry(NamedTuple):
    stream: str
    text: str  # ends with a newline, unless the stream's next entry goes on with the line


class Envelopes:
    """Other lines pass through, and each line keeps its number unless an entry holds several."""

    def __init__(self) -> None:
        self._unread: Counter[str] = Counter()  # lines, by the reason
        self._first_unread: dict[str, int] = {}
        self._unfinished: dict[str, list[str]] = {}  # by stream
        self._unfinished_size = 0
        self._line_number = 0
        self._has_entries = False

    def unwrap(self, text: str, lines_before: int) -> str:
        is_cri = _has_cri_entries(text)
        parts, done = [], 0
        self._line_number = lines_before + 1
        for start, end in _lines_with(text, " " if is_cri else '"\\'):
            line = text[start:end]
            if is_cri or _may_be_wrapped(line):
                self._line_number += text.count("\n", done, start)
                parts += [text[done:start], self._unwrap_line(line)]
                self._line_number, done = self._line_number + 1, end
        return "".join([*parts, text[done:]])

    def rest(self) -> str:
        """The lines that never ended."""
        lines, self._unfinished = list(map("".join, self._unfinished.values())), {}
        self._unfinished_size = 0
        return "\n".join(lines)

    def take_problems(self, source: str) -> list[Notice]:
        """Return a problem for each reason why lines were passed over since the last call."""
        problems = []
        for reason, line in self._first_unread.items():
            lines = plural(self._unread.pop(reason), "1 line", "{count:,} lines")
            message = Text("{lines} not read: {cause}", lines=lines, cause=reason)
            problems.append(Notice(source=source, launch=None, line=line, type="problem", message=message))
        self._first_unread.clear()
        return problems

    def _unwrap_line(self, line: str, depth: int = 0) -> str:
        if " std" in line and (cri := _CRI.search(line, 0, _LONGEST_PREFIX)):
            text = line[cri.end() :]
            return self._join(_Entry(cri[1], text.removesuffix("\n") if cri[2] == "P" else text), depth)
        if '"' not in line and "\\" not in line:
            return line
        if OWN_JSON.search(line[:2000].encode(errors="replace")):
            return self._pass_over(_OWN_JSON)
        start = _JSON_START.search(line, 0, _LONGEST_PREFIX)
        if start and depth < _MAX_DEPTH and not RECORD.search(line, 0, start.start()):
            found = _parsed(line[start.start() :])
            if isinstance(found, dict) and found.get("MESSAGE", "") is None:
                return self._pass_over(_LEFT_OUT)
            if entry := _entry_in(found):
                self._has_entries = True
                return self._join(entry, depth)
            if found is None and self._has_entries and not depth:
                return self._pass_over(_DAMAGED)
        return self._without_quoted_records(line)

    def _without_quoted_records(self, line: str) -> str:
        if _CUT_ENTRY.search(line[:8000]):
            return self._pass_over(_DAMAGED)
        record = RECORD.search(line)
        if record and "\\n" in line and _ESCAPED_LINES.search(line):
            line = re.sub(r"""["'](?=\[A|DumpTensor)""", "\n", line)
            return _ESCAPE.sub(lambda escape: _UNESCAPED.get(escape[0], escape[0][1]), line)
        if record and _OPEN_STRING.search(line[: record.start()][-1000:]):
            return line if record["crash"] and "msg=" in line else self._pass_over(_QUOTED)  # `faults` reads that one
        return line

    def _join(self, entry: _Entry, depth: int) -> str:
        """The lines that this entry completes. Streams are kept apart, as one may write amid a line of the other."""
        stream = f"{depth} {entry.stream}"
        whole, newline, rest = entry.text.rpartition("\n")
        if newline:
            before = "".join(self._unfinished.pop(stream, ()))
            self._unfinished_size -= len(before)
            whole = before + whole
        if rest:
            self._unfinished.setdefault(stream, []).append(rest)
            self._unfinished_size += len(rest)
        if self._unfinished_size > MAX_LINE or len(self._unfinished) > _MAX_STREAMS:
            return f"{whole}{newline}{self.rest()}\n"
        if not newline:
            return TAKEN_LINE + "\n"
        return "".join([self._unwrap_line(line.rstrip("\r") + "\n", depth + 1) for line in whole.split("\n")])

    def _pass_over(self, reason: str) -> str:
        self._first_unread.setdefault(reason, self._line_number)
        self._unread[reason] += 1
        return TAKEN_LINE + "\n"


def _lines_with(text: str, characters: str) -> list[tuple[int, int]]:
    """The start and end of each line with one of them. A search for one character is by far the quickest."""
    spans = set()
    for character in characters:
        end = 0
        while (at := text.find(character, end)) >= 0:
            end = text.find("\n", at) + 1 or len(text)
            spans.add((text.rfind("\n", 0, at) + 1, end))
    return sorted(spans)


def _may_be_wrapped(line: str) -> bool:
    return "{" in line or "\\" in line or "Dump" in line or "[A" in line or "core id" in line or '"o"' in line


def _has_cri_entries(text: str) -> bool:
    """All lines of such a log are entries, so a few tell."""
    return any(" std" in part and _CRI.search(part) for part in (text[:4096], text[-20_000:]))


def _parsed(text: str) -> Any:
    try:
        return json.loads(text.rstrip().removesuffix(","), strict=False)
    except (ValueError, RecursionError):
        return None


def _entry_in(found: Any) -> _Entry | None:
    if isinstance(found, list) and len(found) == 3 and isinstance(found[2], str):  # asciinema: time, "o", output
        return _Entry("terminal", _valid(found[2]))
    if not isinstance(found, dict):
        return None
    key = next((key for key in _TEXT_KEYS if _text_of(found.get(key)) is not None), None)
    text = _text_of(found[key]) if key else None
    others = [one for one in _strings_in({**found, key: None}) if RECORD.search(one)]
    if others:
        return _Entry("", "".join(_valid(one).removesuffix("\n") + "\n" for one in [*others, text or ""] if one))
    if text is None:
        return None
    is_dockers = key == "log" and found.keys() <= {"log", "stream", "time", "attrs"} and "time" in found
    goes_on = is_dockers or found.get("CONTAINER_PARTIAL_MESSAGE") == "true" or found.get("_LINE_BREAK") == "line-max"
    stream = f"{found.get('stream')} {found.get('_PID')} {found.get('PRIORITY')}"
    return _Entry(stream, text if goes_on else text.removesuffix("\n") + "\n")


def _text_of(value: Any) -> str | None:
    """journald lists the bytes of a message that has a control character, such as a colour code."""
    if isinstance(value, list) and all(type(byte) is int and 0 <= byte < 256 for byte in value):
        return bytes(value).decode(errors="backslashreplace")
    return _valid(value) if isinstance(value, str) else None


def _valid(text: str) -> str:
    """JSON can spell half a surrogate pair, which no output can encode."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _strings_in(value: Any) -> Iterator[str]:
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list):
            waiting += reversed(value.values() if isinstance(value, dict) else value)
