"""Turn the lines of one process into records. Each rank that tags its lines has a parser, and so has its plog."""

import re
from itertools import groupby

from dumpview.formats.log.collector import Collector, PlainLines, Process
from dumpview.formats.log.kinds import BLOCK_MARKER, KINDS, RecordStart, watch_for_lost_header
from dumpview.formats.log.open_tensor import OpenTensor, starts_values
from dumpview.formats.log.prefixes import shared_prefix
from dumpview.formats.log.printf_text import PrintfText
from dumpview.formats.log.process import CODE_FENCE, ProcessState

# One pattern without groups finds any marker several times faster than one with a group per kind.
MARKER = re.compile("|".join(KINDS), re.ASCII | re.MULTILINE)
CALL = r"\[AI[VC] Block \d{1,9}/\d{1,9}\]"  # CANN 9 puts it in front of each printf
# A line with no match is plain: text, with at most a `CALL` at its start. The last three start `_OWN_CORE_PREFIX`.
NEEDS_PARSING = "|".join(
    [
        *(marker for marker in KINDS if marker != BLOCK_MARKER),
        r"\[AI[VC] Block (?:\d+\]|(?<=.{12}))",
        rf"DumpTensor|{CODE_FENCE}|AI[VC]-\d|SIMT|-[:(]",
    ]
)
_CALL = re.compile(CALL, re.ASCII)
_READERS = [(re.compile(marker, MARKER.flags), read) for marker, read in KINDS.items()]
_BLOCK_PREFIX = re.compile(r"\[(?P<type>AI[VC]) Block (?P<block>\d+)(?P<of_blocks>/)?", re.ASCII)
# What `parse -H` writes: the core, and for SIMT the block and the thread.
_OWN_CORE_PREFIX = re.compile(r"(AI[VC]-\d{1,9}|SIMT|-)(?:\((\d+),(\d+),(\d+)\)\((\d+),(\d+),(\d+)\))?: ", re.ASCII)
_ONLY_NUMBERS = re.compile(r"[-0-9., \[\]]*")  # many times quicker than a search for markers


def _core_of(block: re.Match[str]) -> str:
    return f"{block['type']}-{int(block['block'])}"


def _belongs_to(block: re.Match[str], marker: re.Match[str], between: str) -> bool:
    """Whether the core's prefix is that of the record at the next marker."""
    if block["of_blocks"]:
        return marker[0] == "[ASSERT]" and not between.strip()
    return marker[0] == "desc=" or (marker[0] == "DumpTensor:" and not between.strip())


class LineParser(ProcessState):
    def __init__(self, collector: Collector, process: Process) -> None:
        super().__init__(collector, process)
        self.prefix: re.Pattern[str] | None = None  # what stands in front of each line, after any rank's tag
        self.last_prefix = process.rank  # all that stood in front of the last line
        self._possible_prefix = ""  # what stood before the last line's record: a prefix, if this line starts alike

    def parse_line(self, line: str, ending: str = "\n", is_printf: bool = False) -> None:
        """`is_printf` says that the line is known to be printf text."""
        line = self._without_prefix(line)
        numbers = _ONLY_NUMBERS.match(line)  # `fullmatch` would go back over a long line that ends in a word
        marker = None if numbers and numbers.end() == len(line) else MARKER.search(line)
        if not marker:
            self.take_text(line, ending, is_printf)
            if "DumpTensor:" in line:
                watch_for_lost_header(self, line, ending)
        elif before := line[: marker.start()]:
            if not self.prefix and (not self.printf_text or marker[0] == "DumpTensor:"):
                self._possible_prefix = before
            self.take_text(before, "", is_printf)
        while marker:
            marker = self._read_record(line, marker, ending)

    def take_plain_lines(self, lines: PlainLines) -> None:
        """Take whole lines that need no parsing, while no record is open."""
        self.missing.add_text("".join(lines.texts))
        end = 0
        for call, alike in groupby(map(_CALL.match, lines.texts), key=lambda call: call[0] if call else ""):
            start, end = end, end + len(list(alike))
            if block := _BLOCK_PREFIX.match(call):
                self.take_calls(_core_of(block), lines.part(start, end))
            else:
                self.take_unmarked(lines.part(start, end))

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

    def _without_prefix(self, line: str) -> str:
        if self._possible_prefix and line.strip():
            self._learn_prefix(line)
        if self.prefix and (found := self.prefix.match(line)):
            self.last_prefix, line = f"{self.process.rank} {found[0]}".removeprefix(" "), line[found.end() :]
        elif self.prefix and MARKER.search(line):
            self.last_prefix, self.prefix = self.process.rank, None
        if own := _OWN_CORE_PREFIX.match(line):
            self._follow_own_prefix(own)
            line = line[own.end() :]
        return line

    def _learn_prefix(self, line: str) -> None:
        prefix = shared_prefix(self._possible_prefix, line)
        found = prefix.match(line) if prefix else None
        tensor = self.open_record if isinstance(self.open_record, OpenTensor) else None
        if found and (not tensor or starts_values(line[found.end() :])):
            self.prefix, self._possible_prefix = prefix, ""
        elif not tensor or tensor.pieces or starts_values(line):  # else another's line may stand before the values
            self._possible_prefix = ""

    def _follow_own_prefix(self, prefix: re.Match[str]) -> None:
        name, *coordinates = prefix.groups()
        core = None if name == "-" else name
        if core != self.core or not self.printf_text:
            self.close()
            self._release_held_lines()
            self.core, self.printf_text = core, PrintfText(None)
        numbers = tuple(int(digits[:10]) for digits in coordinates if digits)
        self.thread = {"block": numbers[:3], "thread": numbers[3:]} if numbers else {}

    def _read_record(self, line: str, marker: re.Match[str], ending: str) -> re.Match[str] | None:
        """Deal with the record at this marker, and return the next marker."""
        start, core = marker.start(), None
        following = MARKER.search(line, marker.end())
        if block := _BLOCK_PREFIX.match(line, start, marker.end()):
            core = _core_of(block)
            if following and _belongs_to(block, following, between=line[marker.end() : following.start()]):
                marker, following = following, MARKER.search(line, following.end())
        if following and following[0] == "desc=" and line[marker.start() : following.start()].strip() == "DumpTensor:":
            following = MARKER.search(line, following.end())  # those are the header's own fields
        end = len(line)
        if following:
            end, ending = following.start(), ""
        text = line[start:end]
        if line[start - 1 : start] in ('"', "`") and marker[0] != "DumpHead:" and not self.open_record:
            self.take_text(text, ending)  # it is source code
            return following
        cut_tensor_short = False
        if self.open_record:
            cut_tensor_short = isinstance(self.open_record, OpenTensor) and not self.open_record.done
            self.close()
        rest, ends_line = line[marker.end() : end], not following
        read = next(read for pattern, read in _READERS if pattern.match(line, marker.start()))
        read(self, RecordStart(marker[0], rest, text, core, ending, ends_line, cut_tensor_short))
        return following
