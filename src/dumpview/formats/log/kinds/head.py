"""Heads, which say whose output follows. Pasting can break one over several lines."""

import re
from typing import TYPE_CHECKING, Any

from dumpview.formats.log.kinds.base import MAX_LINES, RecordKind, RecordStart, is_only_a_time
from dumpview.model.records import OVERFLOW_WARNING, OVERFLOWED, Head, Notice, Record

if TYPE_CHECKING:
    from dumpview.formats.log.line_parser import LineParser

_HEAD_NUMBERS = {
    "blockdim": "block_dim",
    **{name: name for name in ("total_block_num", "block_remain_len", "block_initial_space", "rsv")},
}
_HEAD_KEYS = "|".join(["CoreType", "block_id", r"block\s?dim", "magic", "block", "thread", *list(_HEAD_NUMBERS)[1:]])
_HEAD_TEXT = re.compile(
    rf"(?:[\s,]*(?:AI[VC]-\d{{1,9}}|SIMT|unknown|file=[^\n]{{0,300}}|\.\.\.|magic ?= ?[0-9a-f]{{0,8}}"
    rf"|(?:{_HEAD_KEYS}) ?= ?(?:\([\d,]*\)|\w*))){{0,12}}",
    re.ASCII,
)
_HEAD_GOES_ON = re.compile(rf"^\W*AI[VC]-\d|(?:{_HEAD_KEYS}|dim) ?=|bccd\s*$")
_TRIPLE = r"=\((\d{1,10}),(\d{1,10}),(\d{1,10})\)"
_HEAD_ENDS = re.compile(r"magic ?= ?(?:[0-9a-f]{8}|ae86)|thread=|unknown|file=")


class OpenHead:
    def __init__(self, origin: dict[str, Any], op_type: str | None, overflowed: bool) -> None:
        self.done = False
        self._origin, self._op_type, self._overflowed = origin, op_type, overflowed
        self._text, self._lines = "", 0

    def take_line(self, text: str) -> str | None:
        self._lines += 1
        if self._lines > 1 and not _HEAD_GOES_ON.search(text[:300]):
            self.done = self._lines > MAX_LINES or not (text.isspace() or is_only_a_time(text))
            return None if self.done else ""
        # A terminal wraps inside words and an editor between them; the keys read the same either way.
        text = self._text + text.lstrip() if self._text else text
        known = _HEAD_TEXT.match(text)[0]  # type: ignore[index]
        rest = text[len(known) :]
        self.done = self._lines > MAX_LINES or bool(_HEAD_ENDS.search(known)) or len(rest.strip()) > 24
        self._text = known if self.done else text.rstrip()
        return rest if self.done else ""

    def close(self, parser: "LineParser") -> None:
        text = "".join(self._text.split())
        if text.startswith("file="):  # our own head of an operator dump
            core, head = None, Head(source=self._origin["source"], line=self._origin["line"], op_type=self._op_type)
        else:
            core, fields = _core_in(text), self._fields_in(text)
            if not fields:  # it only names its core, as ours do when the core changes
                parser.enter_core(core, self._thread())
                return
            head = Head(**{**self._origin, "core": core}, op_type=self._op_type, **fields)
        if parser.collector.starts_launch(parser.process, head):
            parser.end_printf_text()
        records: list[Record] = [head]
        if head.rsv == OVERFLOWED:
            origin = {**self._origin, "core": core}
            records.append(Notice(**origin, type="warning", message=OVERFLOW_WARNING, kind="overflow"))
        parser.emit(records)
        parser.enter_core(core, self._thread(), head)

    def _thread(self) -> dict[str, Any]:
        found = {key: re.search(key + _TRIPLE, self._text) for key in ("block", "thread")}
        return {key: tuple(map(int, match.groups())) for key, match in found.items() if match}

    def _fields_in(self, text: str) -> dict[str, Any]:
        fields: dict[str, Any] = {"rsv": OVERFLOWED} if self._overflowed else {}
        for key, name in _HEAD_NUMBERS.items():
            if found := re.search(key + r"=(\d{1,12})", text):
                fields[name] = int(found[1])
        for name, pattern in (("core_type", "CoreType=(AI[VC]|MIX)"), ("magic", "magic=([0-9a-f]{1,8})")):
            if found := re.search(pattern, text):
                fields[name] = found[1]
        return fields


def _core_in(text: str) -> str | None:
    if named := re.search(r"(?:(?P<type>AI[VC])-|block_id=)(?P<number>\d{1,9})", text):
        return f"{named['type'] or 'AIV'}-{int(named['number'])}"
    return "SIMT" if "SIMT" in text else None


def _read_head(parser: "LineParser", start: RecordStart) -> None:
    parser.open_record = OpenHead(parser.origin(), parser.next_op_type, parser.next_overflowed)
    parser.take_text(start.rest, start.ending)


def _read_op_type(parser: "LineParser", start: RecordStart) -> None:
    parser.next_op_type = start.marker.removeprefix("opType=").removesuffix(",") or None


def _read_overflow_line(parser: "LineParser", start: RecordStart) -> None:
    parser.next_overflowed = True


def _read_thread_head(parser: "LineParser", start: RecordStart) -> None:
    block, thread = map(int, re.findall(r"\d+", start.marker))
    parser.enter_core("SIMT", {"block": (block, 0, 0), "thread": (thread, 0, 0)})


HEAD = RecordKind(marker="DumpHead:", keywords=(b"Dump",), read=_read_head, counts_in_quotes=True)
OP_TYPE = RecordKind(
    marker=r"opType=[^\s,]{0,200},(?=\s*(?:$|DumpHead|Remain block|blockId=))", keywords=(), read=_read_op_type
)
OVERFLOW_LINE = RecordKind(marker="Remain block space", keywords=(), read=_read_overflow_line)
THREAD_HEAD = RecordKind(marker=r"blockId=\d{1,9}, threadId=\d{1,9}", keywords=(b"threadId=",), read=_read_thread_head)
