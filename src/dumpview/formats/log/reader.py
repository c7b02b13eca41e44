"""Hand each line of a log to the parser of the process that printed it."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from dumpview.formats.log.clean_tensors import CleanTensors
from dumpview.formats.log.collector import Collector, Process
from dumpview.formats.log.envelopes import Envelopes
from dumpview.formats.log.faults.scanner import FaultScanner
from dumpview.formats.log.hard_wraps import HardWraps, breaks_wording
from dumpview.formats.log.kinds import device_assert
from dumpview.formats.log.line_parser import LineParser
from dumpview.formats.log.long_lines import find_cut
from dumpview.formats.log.plain_gaps import PlainGaps
from dumpview.formats.log.plog import PLOG_PREFIX, PlogEntries
from dumpview.formats.log.printers import may_occur_in
from dumpview.formats.log.printers.frame import EMPTY_FRAME
from dumpview.formats.log.signs import RANK_TAG, TAKEN_LINE
from dumpview.formats.options import ReadOptions
from dumpview.io.text import MAX_LINE, LinePart, Lines, LineTooLong, without_colour
from dumpview.model.batch import Batch
from dumpview.model.errors import OtherContentError
from dumpview.model.names import counted
from dumpview.model.records import Notice

if TYPE_CHECKING:
    from dumpview.formats.log.printers.parser import PrinterParser

# What `script` writes around a session. The words depend on the locale, and the part in brackets on the version.
_SCRIPT_LINE = re.compile(
    r'^(?:Script started on |(\n)?Script done on |(\n)?.{0,80} \[COMMAND_EXIT_CODE="\d+"\]$).*', re.MULTILINE
)
_RECORD_TEXT = re.compile(r"Dump|Block|\d, ?-?\d+\.")
_MAX_PARSERS = 1024


def _taken_lines(found: re.Match[str]) -> str:
    return "\n".join(TAKEN_LINE for _ in found[0].split("\n"))


class LogReader:
    def __init__(self, lines: Lines, source: str, options: ReadOptions, lines_before: int = 0) -> None:
        self._lines, self._source = lines, source
        self._line_number = lines_before
        self._collector = Collector(source, options.op_type)
        self._untagged = LineParser(self._collector, source, Process())
        self._parsers: dict[tuple[str, str | None], LineParser] = {Process(): self._untagged}
        self._plog = PlogEntries()
        self._printers: dict[LineParser, PrinterParser] = {}
        self._expects_printers = False
        self._faults = FaultScanner(self._collector, source)
        self._envelopes, self._wraps = Envelopes(), HardWraps()
        self._has_records = False
        self._last_parser = self._untagged
        self._is_within_line = False

    def read(self, growing: bool = False) -> Iterator[Batch]:
        """The records up to the end. If the log is `growing`, a later call goes on from there."""
        for batch in self._read_records(growing):
            self._has_records = True
            yield batch
        unread = [
            Notice(
                source=self._source,
                launch=None,
                line=lost.first_line,
                type="problem",
                message=f"{counted(lost.lines, 'line')} not read: {reason}",
            )
            for reason, lost in self._envelopes.unread.items()
        ]
        self._envelopes.unread.clear()
        if unread and not self._has_records and not growing:
            raise OtherContentError(f"no record was read; from line {unread[0].line} on, {unread[0].message}")
        if unread:
            yield Batch.of(unread)
        if not self._has_records and not growing and any(printer.saw_frame for printer in self._printers.values()):
            raise OtherContentError(EMPTY_FRAME)

    def _read_records(self, growing: bool) -> Iterator[Batch]:
        for text in self._lines.chunks(growing, self._find_cut):
            if isinstance(text, LineTooLong):
                message = f"a line is longer than {MAX_LINE >> 20} MiB; it was skipped"
                notice = Notice(source=self._source, line=self._line_number + 1, type="problem", message=message)
                self._collector.add_problem_of_file(notice)
            self._take_chunk(text)
            yield from self._collector.flush()
        if not growing:
            self._scan(self._envelopes.rest(), is_last=True)
            self._plog.end_print(self._line_number)
            for printer in self._printers.values():
                printer.close()
            for parser in self._parsers.values():
                parser.close()
                parser.end_printf_text()
        self._faults.finish(growing)
        yield from self._collector.flush()
        if not growing and (notices := list(self._collector.missing.notices())):
            yield Batch.of(notices)
        if self._faults.knows_the_run:
            yield Batch(checked_by=self._faults.checked_by)  # a clean run has no records, and is valid input

    def _find_cut(self, line: bytes) -> int:
        return 0 if self._expects_printers else find_cut(line)

    def _take_chunk(self, chunk: str) -> None:
        text = without_colour(chunk)
        if self._is_within_line:
            line, newline, following = text.partition("\n")
            rest = self._last_parser.continue_values(line)
            if rest:
                self._line_number -= 1
            text = self._last_parser.last_prefix + rest + newline + following if rest else following
        self._scan(self._envelopes.unwrap(text, self._line_number), is_last=False)
        self._is_within_line = isinstance(chunk, LinePart)

    def _scan(self, text: str, is_last: bool) -> None:
        text = without_colour(text)
        if "\0" in text or "\xa0" in text:  # much quicker than a `replace` that finds nothing
            text = text.replace("\0", "").replace("\xa0", " ")
        clean = CleanTensors(text, self._line_number + 1)
        other_text = clean.other_text
        mended = _SCRIPT_LINE.sub(_taken_lines, text) if "Script " in other_text or "_EXIT_" in other_text else text
        if self._wraps.is_active or breaks_wording(other_text):
            mended = self._wraps.join(mended, is_last)
        if mended != text:
            text, clean = mended, CleanTensors(mended, self._line_number + 1)
            other_text = clean.other_text
        is_busy = not all(printer.is_idle for printer in self._printers.values())
        self._expects_printers = is_busy or may_occur_in(other_text.encode(errors="replace"))
        self._faults.look_ahead(other_text)
        self._collector.missing.look_ahead(text)
        self._take_lines(text, clean)

    def _take_lines(self, text: str, clean: CleanTensors) -> None:
        others_read_lines = self._expects_printers or self._faults.is_watching
        gaps = PlainGaps(clean) if clean.gaps and not others_read_lines else None
        at, size = 0, len(text)
        while at < size:
            if at in clean.row_at and self._untagged.is_between_records:
                rows = self._take_clean_tensors(clean, clean.row_at[at], gaps)
                self._line_number = clean.last_line_of(rows)
                at = clean.end_of(rows)
                continue
            self._line_number += 1
            end = text.find("\n", at)
            if end < 0:
                self._route(text[at:], ending="")
                return
            self._route(text[at:end], ending="\n")
            at = end + 1

    def _take_clean_tensors(self, clean: CleanTensors, first: int, gaps: PlainGaps | None) -> range:
        """Take as many as can be taken at once, and return their rows."""
        rows = clean.adjacent_rows(first)
        self._untagged.take_clean_tensors(clean, rows)
        following = gaps.after(rows) if gaps and self._untagged.takes_plain_lines else None
        if not following or self._plog.awaits_row:
            return rows
        more_rows, lines = following
        self._last_parser = self._untagged
        self._untagged.take_clean_tensors(clean, more_rows, lines)
        return range(first, more_rows.stop)

    def _parser_of(self, rank: str, plog_pid: str | None = None) -> LineParser:
        if (rank, plog_pid) not in self._parsers and len(self._parsers) < _MAX_PARSERS:
            self._parsers[rank, plog_pid] = LineParser(self._collector, self._source, Process(rank, plog_pid))
        return self._parsers.get((rank, plog_pid), self._untagged)

    def _printer_of(self, parser: LineParser) -> "PrinterParser":
        if parser not in self._printers:
            from dumpview.formats.log.printers.parser import PrinterParser  # most logs never need its patterns

            self._printers[parser] = PrinterParser(parser, self._source)
        return self._printers[parser]

    def _route(self, line: str, ending: str) -> None:
        if line == TAKEN_LINE:
            return
        rank, parser = "", self._untagged
        tag = RANK_TAG.search(line, 0, 120) if "]:" in line or ">:" in line or "pid=" in line else None
        if tag and not _RECORD_TEXT.search(line, 0, tag.start()):  # else another process is cutting in
            rank, line = tag[0], line[tag.end() :].removeprefix(" ")
            parser = self._parser_of(rank)
        self._last_parser = parser
        if self._expects_printers and device_assert.KEYWORD in line and (end := device_assert.end_of_assert(line)):
            parser.parse_line(line[:end], self._line_number)
            line = line[end:]
        if (self._faults.is_watching and self._took_fault(parser, line)) or (
            self._expects_printers and self._printer_of(parser).take_line(line, self._line_number, ending)
        ):
            parser.missing.add_text(line + ending)  # it may be a kernel's printf all the same
            return
        if "):" in line and (prefix := PLOG_PREFIX.search(line)):
            if prefix.start():
                parser.parse_line(line[: prefix.start()], self._line_number, ending="")
            self._plog.take_entry(self._parser_of(rank, prefix["pid"]), line[prefix.end() :], self._line_number)
        elif parser.open_record or not self._plog.take_row(line):
            parser.parse_line(line, self._line_number, ending)

    def _took_fault(self, parser: LineParser, line: str) -> bool:
        """Whether the line is a report's. A kernel's last printf may stand in front of it, if that had no newline."""
        prefix = PLOG_PREFIX.search(line) if "):" in line else None
        process = Process(parser.process.rank, prefix["pid"] if prefix else None)
        kernels_part = self._faults.take(line[prefix.end() :] if prefix else line, self._line_number, process)
        if kernels_part is None:
            return False
        if prefix:
            kernels_part = line[: prefix.start()]
        if kernels_part:
            parser.parse_line(kernels_part, self._line_number, ending="")
        return True
