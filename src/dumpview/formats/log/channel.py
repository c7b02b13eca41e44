"""One writer's lines, turned into records. Ranks that tag their lines, and the runtime's log, each have a channel."""

import re
from typing import Any, Protocol

from dumpview.formats.device import codes
from dumpview.formats.log import tensor as tensors
from dumpview.formats.log.broken import OpenAssert, OpenHead
from dumpview.formats.log.plain_text import PlainText
from dumpview.formats.log.prefix import shared_prefix
from dumpview.formats.log.runs import read_run
from dumpview.formats.log.tensor import OpenTensor
from dumpview.formats.log.values import read_values
from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.records import SIX_DIGITS, Head, Message, Notice, Record, Timestamp

MARKER = re.compile(
    r"DumpHead:|DumpTensor:(?= {0,9}(?:desc|addr|data_type|position|dump_size|label) ?=)|descId is \d|\[ASSERT\]"
    r"|\[AI[VC] Block \d{1,9}(?:/\d{1,9})?\]|CANN Version:|\[WARNING\]: CANN TimeStamp"
    r"|opType=[^\s,]{0,200},(?=\s*(?:$|DumpHead|Remain block|blockId=))"
    r"|Remain block space|blockId=\d{1,9}, threadId=\d{1,9}",
    re.ASCII | re.MULTILINE,
)
_CLEAN_HEADER = re.compile(
    r"(?:\[(AI[VC]) Block (0|[1-9]\d{0,8})\] )?DumpTensor: desc=(\d{1,10}), addr=(?:0x)?([0-9a-f]{1,15}), "
    r"data_type=(\w+), position=(\w+)(?:, dump_size=(\d{1,10}))?\n(\[+)",
    re.ASCII,
)
_STAMP = re.compile(
    r"descId is (\d{1,10}),(?: rsv is \d+,)? timeStamp is (\d{1,20})"
    r"(?:, pcPtr is (\d{1,20}))?(?:, entry is (\d{1,20}))?(?:\.|\s*$)",
    re.ASCII,
)
_OWN_CORE_PREFIX = re.compile(r"(AI[VC]-\d{1,9}|SIMT|-)(?:\((\d+),(\d+),(\d+)\)\((\d+),(\d+),(\d+)\))?: ", re.ASCII)
_MANGLED = re.compile(r"%[-+ #0-9.eEgGco]$")
_MANGLED_HINT = (
    "the runtime ends a printf at a width, a precision or %e and drops the rest; "
    "use plain %d and %f, or dump to a file, which keeps the arguments"
)


class Sink(Protocol):
    def starts_launch(self, channel: "Channel", head: Head) -> bool: ...
    def put(self, channel: "Channel", records: list[Record]) -> None: ...


class Channel:
    def __init__(self, sink: Sink, source: str, rank: str, process: str | None = None) -> None:
        self.rank, self.process = rank, process  # `process` is set for the runtime's log
        self.open: OpenTensor | OpenHead | OpenAssert | None = None
        self._sink, self._source = sink, source
        self._number = 0
        self._core: str | None = None
        self._thread: dict[str, Any] = {}
        self._plain: PlainText | None = None
        self._op_type: str | None = None
        self._overflowed = self._hinted = False
        self._prefix: re.Pattern[str] | None = None
        self._lead = ""  # what stood before the last line's record: a prefix, if this line starts alike

    @staticmethod
    def knows(text: str) -> bool:
        """Whether a line of the runtime's log is about a record at all."""
        return bool(MARKER.search(text)) or text.startswith("shape is")

    def _origin(self, core: str | None = None) -> dict[str, Any]:
        return {"source": self._source, "core": core or self._core, "line": self._number}

    def _put(self, records: list[Record]) -> None:
        if records:
            if self._plain and (held := self._plain.saw(records[0])):
                for line in held:
                    self._sink.put(self, [line])
            self._sink.put(self, records)

    def take_clean_tensor(self, text: str, at: int, number: int) -> int:
        """The quick way through a tensor that nothing has touched. Returns where it ends, or 0 if it is none."""
        header = None if self.open or self._lead else _CLEAN_HEADER.match(text, at)
        if not header or header[5] not in dtypes.KNOWN:
            return 0
        kind, block, desc, addr, name, position, size, brackets = header.groups()
        limit = text.find("D", header.end())
        end = text.find("]" * len(brackets) + "\n", header.end(), len(text) if limit < 0 else limit) + len(brackets)
        if end < header.end():
            return 0
        values = read_values(text[header.start(8) : end], dtypes.KNOWN[name], size is not None)
        if values.flaw or (size and (int(size) != len(values.raw) or values.rounding == SIX_DIGITS)):
            return 0
        self._number = number
        fields = {"desc": int(desc), "addr": int(addr, 16), "data_type": name, "position": position}
        fields["dump_size"] = len(values.raw)
        self._put(tensors.finished(self._origin(kind and f"{kind}-{block}"), fields, values))
        return end + 1

    def take_run(self, text: str, at: int, number: int) -> tuple[TensorRows, int] | None:
        """Only right after a clean tensor."""
        self._number = number
        if (run := read_run(text, at, self._origin())) and self._plain:
            self._plain.saw_tensors(len(run[0]), len(run[0].data))
        return run

    def feed(self, line: str, number: int, ending: str = "\n", printed: bool = False) -> None:
        """`printed` says that the line is known to be printf text."""
        self._number = number
        line = self._without_prefix(line)
        marker = MARKER.search(line)
        before = line[: marker.start()] if marker else line
        if marker and before and not self._prefix and (not self._plain or marker[0].endswith("Tensor:")):
            self._lead = before
        if before or not marker:
            self._text(before, "" if marker else ending, printed)
        while marker:
            marker = self._record(line, marker, ending)

    def feed_part(self, text: str) -> None:
        """Values that the runtime's log cut anywhere."""
        if isinstance(self.open, OpenTensor):
            self.open.append(text)
            if self.open.done:
                self.close()

    def _without_prefix(self, line: str) -> str:
        if self._lead and line.strip():
            prefix, self._lead = shared_prefix(self._lead, line), ""
            found = prefix and prefix.match(line)
            if found and (not isinstance(self.open, OpenTensor) or tensors.starts_values(line[found.end() :])):
                self._prefix = prefix
        if self._prefix and (found := self._prefix.match(line)):
            line = line[found.end() :]
        elif self._prefix and MARKER.search(line):
            self._prefix = None
        if own := _OWN_CORE_PREFIX.match(line):  # from `parse -H`
            core = None if own[1] == "-" else own[1]
            numbers = tuple(int(number[:10]) for number in own.groups()[1:] if number)
            if core != self._core or not self._plain:
                self.close()
                self._core, self._plain = core, PlainText(None)
            self._thread = {"block": numbers[:3], "thread": numbers[3:]} if numbers else {}
            line = line[own.end() :]
        return line

    def _text(self, text: str, ending: str, printed: bool = False) -> None:
        """Text with no marker in it: part of the open record, printf text, or the host's."""
        if self.open:
            rest = self.open.offer(text)
            still_open = not self.open.done
            if not still_open:
                self.close()
            if rest is not None or still_open:
                return  # what follows a record on its line is someone's remark
        if printed or (self._plain and self.process is None and not text.startswith("```")):
            line = Message(**self._origin(), **self._thread, type="print", text=text + ending)
            if printed or (self._plain and (text.strip() or ending) and self._plain.admits(line)):
                self._sink.put(self, [line])

    def close(self) -> None:
        record, self.open = self.open, None
        if not isinstance(record, OpenHead):
            self._put(record.finish() if record else [])
            return
        core, records = record.finish()
        head = next((head for head in records if isinstance(head, Head)), None)
        if head and self._sink.starts_launch(self, head):
            self._plain = None
        self._put(records)
        self._enter(core, record.thread(), head)

    def _enter(self, core: str | None, thread: dict[str, Any], head: Head | None = None) -> None:
        for line in self._plain.saw(None) if self._plain else ():
            self._sink.put(self, [line])
        self._core, self._thread, self._plain = core, thread, PlainText(head)
        self._op_type, self._overflowed = None, False

    def _record(self, line: str, marker: re.Match[str], ending: str) -> re.Match[str] | None:
        """Deal with the record at this marker, and return the next marker."""
        start, core, following = marker.start(), None, MARKER.search(line, marker.end())
        if " Block " in marker[0]:
            core = "{}-{}".format(marker[0][1:4], int(re.split("[ /\\]]", marker[0])[2]))
            wanted = "[ASSERT]" if "/" in marker[0] else "DumpTensor:"
            if following and following[0] == wanted and not line[marker.end() : following.start()].strip():
                marker, following = following, MARKER.search(line, following.end())
        end = following.start() if following else len(line)
        word, rest, ending = marker[0], line[marker.end() : end], "" if following else ending
        if line[start - 1 : start] in ('"', "`") and word != "DumpHead:" and not self.open:
            self._text(line[start:end], ending)  # quoted, as in source code
            return following
        interrupted = isinstance(self.open, OpenTensor) and not self.open.done
        self.close()
        if word == "DumpTensor:":
            self._tensor(core, rest, interrupted)
        elif word == "DumpHead:":
            self.open = OpenHead(self._origin(), self._op_type, self._overflowed)
            self._text(rest, ending)
        elif word == "[ASSERT]":
            self.open = OpenAssert({**self._origin(core), **self._thread}, sure=bool(core or self._plain))
            self._text(line[start:end].rstrip(" ") if following else line[start:end], ending)
        elif word.startswith("descId"):
            self._stamp(line[start:end])
        elif word.startswith("opType="):
            self._op_type = word[len("opType=") : -1] or None
        elif word.startswith("Remain"):
            self._overflowed = True
        elif word.startswith("blockId="):
            block, thread = map(int, re.findall(r"\d+", word))
            self._enter("SIMT", {"block": (block, 0, 0), "thread": (thread, 0, 0)})
        elif core is None or "/" in word:
            self._print(core, line[start:end], ending)
        return following

    def _tensor(self, core: str | None, text: str, interrupted: bool) -> None:
        written = tensors.FIELDS.match(text)
        fields = written and tensors.parse_fields(written[0])
        if written and fields:
            self.open = OpenTensor(self._origin(core), fields)
            if interrupted:
                message = "this header cut another tensor short, so the values after it may be that tensor's"
                self._sink.put(self, [Notice(**self._origin(core), type="warning", message=message)])
            self._text(text[written.end() :], "")

    def _stamp(self, text: str) -> None:
        found = _STAMP.match(text)
        numbers = [None if digits is None else int(digits) for digits in found.groups()] if found else []
        if not numbers or max(number or 0 for number in numbers) >> 64:
            self._put([Notice(**self._origin(), type="problem", message="a time stamp's line is cut; it is lost")])
            return
        fields: dict[str, Any] = dict(zip(("desc", "cycle", "pc", "entry"), numbers, strict=True))
        self._put([Timestamp(**self._origin(), **fields, name=codes.STAMP_NAMES.get(fields["desc"]))])

    def _print(self, core: str | None, text: str, ending: str) -> None:
        if core is None:  # the version line
            text, ending = text.rstrip(), "\n"
            if (
                self._plain and self._plain.counted and not self._plain.fresh
            ):  # of a launch that prints it before its heads, or has none
                self._plain = None
        origin = self._origin(core) if core or self._plain else {**self._origin(), "core": None}
        records: list[Record] = [Message(**origin, type="print", text=text + ending)]
        if not ending and not self._hinted and _MANGLED.search(text):
            self._hinted = True
            records.append(Notice(**self._origin(core), type="warning", message=_MANGLED_HINT))
        self._put(records)
