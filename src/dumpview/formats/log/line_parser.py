"""Turn the lines of one process into records. Each rank that tags its lines has a parser, and so has its plog."""

import re
from dataclasses import replace
from typing import Any

from dumpview.formats.log.clean_tensors import CleanTensors, GapLines, TakenRows
from dumpview.formats.log.collector import Collector, Process
from dumpview.formats.log.held_lines import HOST_LINE, of_unknown_writer
from dumpview.formats.log.kinds import KINDS
from dumpview.formats.log.kinds.base import OpenRecord, RecordKind, RecordStart
from dumpview.formats.log.kinds.tensor import LostHeader, OpenTensor, starts_values
from dumpview.formats.log.missing import MissingRecords
from dumpview.formats.log.prefix import shared_prefix
from dumpview.formats.log.printf_text import PrintfText
from dumpview.model.records import Head, Message, Record

# One pattern without groups finds any marker several times faster than one with a group per kind.
MARKER = re.compile("|".join(kind.marker for kind in KINDS), re.ASCII | re.MULTILINE)
_KIND_PATTERNS = [(re.compile(kind.marker, MARKER.flags), kind) for kind in KINDS]
_BLOCK_PREFIX = re.compile(r"\[(?P<type>AI[VC]) Block (?P<block>\d+)(?P<of_blocks>/)?", re.ASCII)
# What `parse -H` writes: the core, and for SIMT the block and the thread.
OWN_CORE_PREFIX = re.compile(r"(AI[VC]-\d{1,9}|SIMT|-)(?:\((\d+),(\d+),(\d+)\)\((\d+),(\d+),(\d+)\))?: ", re.ASCII)
CODE_FENCE = "```"
_LONGEST_CALL = 32 << 10  # characters, which is the default size of a ring
_ONLY_NUMBERS = re.compile(r"[-0-9., \[\]]*")  # many times quicker than a search for markers
_NO_FIELDS = re.compile(r"""(?<!["'`])DumpTensor:(?! call=| block=)""")


def _kind_of(marker: re.Match[str]) -> RecordKind:
    line, at = marker.string, marker.start()
    for pattern, kind in _KIND_PATTERNS:
        if pattern.match(line, at):
            return kind
    raise AssertionError(marker[0])


def _belongs_to(block: re.Match[str], marker: re.Match[str], between: str) -> bool:
    """Whether the core's prefix is that of the record at the next marker."""
    if block["of_blocks"]:
        return marker[0] == "[ASSERT]" and not between.strip()
    return marker[0] == "desc=" or (marker[0] == "DumpTensor:" and not between.strip())


class LineParser:
    def __init__(self, collector: Collector, source: str, process: Process) -> None:
        self.collector, self.process = collector, process
        # What plog has depends on its level, and may be a copy, so it is kept out of the count.
        self.missing = MissingRecords(source) if process.is_plog else collector.missing
        self.open_record: OpenRecord | None = None
        self.thread: dict[str, Any] = {}  # the `block` and `thread` of a SIMT message
        self.printf_text: PrintfText | None = None  # set while unmarked lines can be a core's
        self.next_op_type: str | None = None  # this and the next are printed in front of a head
        self.next_overflowed = False
        self.hints_given: set[str] = set()
        self.last_prefix = process.rank  # what stood in front of the last line
        self._source = source
        self._line_number = 0
        self._call_room = 0  # for more lines of the last printf with a block's prefix, which marks only the first
        self._core: str | None = None
        self._prefix: re.Pattern[str] | None = None
        self._possible_prefix = ""  # what stood before the last line's record: a prefix, if this line starts alike

    # For the kinds of record

    def origin(self, core: str | None = None) -> dict[str, Any]:
        return {"source": self._source, "core": core or self._core, "line": self._line_number}

    def emit(self, records: list[Record]) -> None:
        """Hand on a record, with any notices about it."""
        if self.printf_text:
            self.printf_text.count_record(records[0])
            self._release_held_lines()
        first = records[0]
        is_call = isinstance(first, Message) and first.type == "print" and first.core and not self.process.is_plog
        self._call_room = _LONGEST_CALL if is_call else 0
        self.collector.add(self.process, records)
        self.missing.add_records(records)

    def enter_core(self, core: str | None, thread: dict[str, Any], head: Head | None = None) -> None:
        """What follows is this core's output."""
        self._release_held_lines()
        if not head:
            self.missing.add_unknown()
        self._core, self.thread, self.printf_text = core, thread, PrintfText(head, self.printf_text)
        self.next_op_type, self.next_overflowed = None, False

    def end_printf_text(self) -> None:
        """The launch's output is over."""
        self._add_lines(self.printf_text.last_messages() if self.printf_text else [])
        self.printf_text, self._call_room = None, 0

    def watch_for_lost_header(self, text: str, ending: str) -> None:
        if not self.open_record and (found := _NO_FIELDS.search(text)):
            is_cut = not ending and " desc=".startswith(text[found.end() :])
            self.open_record = LostHeader(self.origin(), is_cut)

    def take_text(self, text: str, ending: str, is_printf: bool = False) -> None:
        """Text with no marker in it: part of the open record, printf text, or the host's."""
        rest = self.open_record.take_line(text) if self.open_record else None
        goes_on = self.open_record and not self.open_record.done
        if self.open_record and not goes_on:
            self.close()
        self.missing.add_text(text + ending if rest is None else rest)
        if goes_on or rest is not None:
            return  # what follows a record on its line is someone's remark
        if is_printf:
            self.collector.add(self.process, [self._printed(text + ending)])
        elif self.printf_text and not self.process.is_plog and not text.startswith(CODE_FENCE):
            if (not ending and not text.strip()) or self.printf_text.would_drop(text):
                return
            line = self._printed(text + ending)
            self._add_lines([line] if self.printf_text.admits(line) else self.printf_text.held.surplus())
        elif self._call_room > 0 and ending:
            self._call_room = 0 if HOST_LINE.match(text) else self._call_room - len(text) - 1
            if self._call_room > 0 and text.strip():
                self._add_lines([of_unknown_writer(self._printed(text + ending))])

    # For the reader

    def parse_line(self, line: str, number: int, ending: str = "\n", is_printf: bool = False) -> None:
        """`is_printf` says that the line is known to be printf text."""
        self._line_number = number
        line = self._without_prefix(line)
        numbers = _ONLY_NUMBERS.match(line)  # `fullmatch` would go back over a long line that ends in a word
        marker = None if numbers and numbers.end() == len(line) else MARKER.search(line)
        if not marker:
            self.take_text(line, ending, is_printf)
            if "DumpTensor:" in line:
                self.watch_for_lost_header(line, ending)
        elif before := line[: marker.start()]:
            if not self._prefix and (not self.printf_text or marker[0] == "DumpTensor:"):
                self._possible_prefix = before
            self.take_text(before, "", is_printf)
        while marker:
            marker = self._read_record(line, marker, ending)

    def append_values(self, text: str) -> None:
        """Values that plog cut anywhere."""
        if isinstance(self.open_record, OpenTensor):
            self.open_record.append(text)
            if self.open_record.done:
                self.close()

    def continue_values(self, text: str) -> str:
        """Give a later part of a long line to the tensor whose values it holds. Returns what is not the tensor's."""
        if not isinstance(self.open_record, OpenTensor) or not self.open_record.pieces:
            return text
        rest = self.open_record.take_line(text)
        if self.open_record.done:
            self.close()
        return text if rest is None else rest

    @property
    def is_between_records(self) -> bool:
        return not self.open_record and not self._possible_prefix

    @property
    def takes_plain_lines(self) -> bool:
        """Whether lines that look plain are so: none can have a prefix to take off, or be the copy of plog's."""
        return not self._prefix and not self.collector.awaits_copy

    def take_clean_tensors(self, tensors: CleanTensors, rows: range, lines: GapLines | None = None) -> None:
        """Has the effect of parsing their lines, and the plain `lines` that stand before and between them."""
        taken = TakenRows(rows, self._source, self._core, self.collector.launch_number(self.process))
        self._call_room = 0
        self.missing.add_sizes(len(rows), tensors.record_bytes(rows), tensors.shape_count(rows))
        if lines:
            self.missing.add_text("".join(lines.texts))
        if self.printf_text:
            self.printf_text.count_tensors(len(rows), tensors.payload_bytes(rows))
            self._release_held_lines()
        if self.printf_text and lines:
            self.printf_text.count_lines(lines.texts, calls=lines.gap_count)
            self._line_number = int(lines.numbers[0])
            self.collector.add(self.process, [self._printed(lines.texts[0])])
            self.collector.add_clean_tensors(self.process, tensors, taken, lines.without_first())
        else:
            self.collector.add_clean_tensors(self.process, tensors, taken)

    def close(self) -> None:
        record, self.open_record = self.open_record, None
        if record:
            record.close(self)

    def _printed(self, text: str) -> Message:
        message = Message(source=self._source, core=self._core, line=self._line_number, type="print", text=text)
        return replace(message, **self.thread) if self.thread else message

    def _release_held_lines(self) -> None:
        if self.printf_text:
            self._add_lines(self.printf_text.release())

    def _add_lines(self, lines: list[Message]) -> None:
        for line in lines:
            self.collector.add(self.process, [line])

    def _without_prefix(self, line: str) -> str:
        if self._possible_prefix and line.strip():
            self._learn_prefix(line)
        if self._prefix and (found := self._prefix.match(line)):
            self.last_prefix, line = f"{self.process.rank} {found[0]}".removeprefix(" "), line[found.end() :]
        elif self._prefix and MARKER.search(line):
            self.last_prefix, self._prefix = self.process.rank, None
        if own := OWN_CORE_PREFIX.match(line):
            self._follow_own_prefix(own)
            line = line[own.end() :]
        return line

    def _learn_prefix(self, line: str) -> None:
        prefix = shared_prefix(self._possible_prefix, line)
        found = prefix.match(line) if prefix else None
        tensor = self.open_record if isinstance(self.open_record, OpenTensor) else None
        if found and (not tensor or starts_values(line[found.end() :])):
            self._prefix, self._possible_prefix = prefix, ""
        elif not tensor or tensor.pieces or starts_values(line):  # else another's line may stand before the values
            self._possible_prefix = ""

    def _follow_own_prefix(self, prefix: re.Match[str]) -> None:
        name, *coordinates = prefix.groups()
        core = None if name == "-" else name
        if core != self._core or not self.printf_text:
            self.close()
            self._release_held_lines()
            self._core, self.printf_text = core, PrintfText(None)
        numbers = tuple(int(digits[:10]) for digits in coordinates if digits)
        self.thread = {"block": numbers[:3], "thread": numbers[3:]} if numbers else {}

    def _read_record(self, line: str, marker: re.Match[str], ending: str) -> re.Match[str] | None:
        """Deal with the record at this marker, and return the next marker."""
        start, core = marker.start(), None
        following = MARKER.search(line, marker.end())
        if block := _BLOCK_PREFIX.match(line, start, marker.end()):
            core = f"{block['type']}-{int(block['block'])}"
            if following and _belongs_to(block, following, between=line[marker.end() : following.start()]):
                marker, following = following, MARKER.search(line, following.end())
        if following and following[0] == "desc=" and line[marker.start() : following.start()].strip() == "DumpTensor:":
            following = MARKER.search(line, following.end())  # those are the header's own fields
        end = len(line)
        if following:
            end, ending = following.start(), ""
        kind, text = _kind_of(marker), line[start:end]
        if line[start - 1 : start] in ('"', "`") and not kind.counts_in_quotes and not self.open_record:
            self.take_text(text, ending)
            return following
        cut_tensor_short = False
        if self.open_record:
            cut_tensor_short = isinstance(self.open_record, OpenTensor) and not self.open_record.done
            self.close()
        rest, ends_line = line[marker.end() : end], not following
        kind.read(self, RecordStart(marker[0], rest, text, core, ending, ends_line, cut_tensor_short))
        return following
