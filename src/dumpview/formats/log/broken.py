"""Heads and asserts, which pasting can break over several lines."""

import re
from typing import Any

from dumpview.formats.workspace.reader import OVERFLOW
from dumpview.model.records import OVERFLOWED, Head, Message, Notice, Record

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
_MOST_LINES = 12
_ONLY_A_TIME = re.compile(r"[\W\dTZ]*\d:\d\d[\W\dTZ]*")


class OpenHead:
    def __init__(self, origin: dict[str, Any], op_type: str | None, overflowed: bool) -> None:
        self.done = False
        self._origin, self._op_type, self._overflowed = origin, op_type, overflowed
        self._text, self._lines = "", 0

    def offer(self, text: str) -> str | None:
        """Take what belongs to the head and return the rest, or None if the text is someone else's."""
        self._lines += 1
        if self._lines > 1 and not _HEAD_GOES_ON.search(text[:300]):
            self.done = self._lines > _MOST_LINES or not (text.isspace() or _ONLY_A_TIME.fullmatch(text[:99]))
            return None if self.done else ""
        # A terminal wraps inside words and an editor between them; the keys read the same either way.
        text = self._text + text.lstrip() if self._text else text
        known = _HEAD_TEXT.match(text)[0]  # type: ignore[index]
        rest = text[len(known) :]
        self.done = self._lines > _MOST_LINES or bool(
            re.search(r"magic ?= ?(?:[0-9a-f]{8}|ae86)|thread=|unknown|file=", known)
        )
        self.done |= len(rest.strip()) > 24
        self._text = known if self.done else text.rstrip()
        return rest if self.done else ""

    def thread(self) -> dict[str, Any]:
        found = {key: re.search(key + _TRIPLE, self._text) for key in ("block", "thread")}
        return {key: tuple(map(int, match.groups())) for key, match in found.items() if match}

    def finish(self) -> tuple[str | None, list[Record]]:
        """The core, and the records; none if the head only names its core, as ours do when the core changes."""
        text = "".join(self._text.split())
        if text.startswith("file="):  # our own head of an operator dump
            return None, [Head(source=self._origin["source"], line=self._origin["line"], op_type=self._op_type)]
        named = re.search(r"(AI[VC])-(\d{1,9})|block_id=(\d{1,9})", text)
        core = f"{named[1] or 'AIV'}-{int(named[2] or named[3])}" if named else "SIMT" if "SIMT" in text else None
        fields: dict[str, Any] = {
            name: int(found[1])
            for key, name in _HEAD_NUMBERS.items()
            if (found := re.search(key + r"=(\d{1,12})", text))
        }
        for name, pattern in (("core_type", "CoreType=(AI[VC]|MIX)"), ("magic", "magic=([0-9a-f]{1,8})")):
            if found := re.search(pattern, text):
                fields[name] = found[1]
        if self._overflowed:
            fields.setdefault("rsv", OVERFLOWED)
        if not fields:
            return core, []
        origin = {**self._origin, "core": core}
        records: list[Record] = [Head(**origin, op_type=self._op_type, **fields)]
        if fields.get("rsv") == OVERFLOWED:
            records.append(Notice(**origin, type="warning", message=OVERFLOW, kind="overflow"))
        return core, records


class OpenAssert:
    def __init__(self, origin: dict[str, Any], sure: bool) -> None:
        self.done = False
        self._origin, self._sure = origin, sure
        self._text, self._lines = "", 0

    def offer(self, text: str) -> str | None:
        self._lines += 1
        if self._lines > 1 and (not text.strip() or _ONLY_A_TIME.fullmatch(text[:99])):
            self.done = self._lines > _MOST_LINES
            return ""
        if self._lines > 1 and "`" not in self._text and not re.search("`|Assertion", text):
            self.done = True
            return None
        self._text = f"{self._text.rstrip()} {text.lstrip()}" if self._text else text
        self.done = self._lines > _MOST_LINES or "'" in self._text.partition("`")[2]
        return ""

    def finish(self) -> list[Record]:
        """Nothing, if it turns out to be some host program's own use of the word."""
        ours = self._sure or re.search(r"`|CANN_VERSION|\w:\d+", self._text)
        return [Message(**self._origin, type="assert", text=f"{self._text}\n")] if ours else []
