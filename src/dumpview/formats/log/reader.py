"""Hand each line of a log to the parser of the process that printed it."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from dumpview.formats.log import hard_wraps, printers
from dumpview.formats.log.chunk import Chunk, Shares, Step
from dumpview.formats.log.collector import Collector, Process
from dumpview.formats.log.envelopes import Envelopes
from dumpview.formats.log.faults.scanner import WORTH_READING, FaultScanner
from dumpview.formats.log.line_parser import NEEDS_PARSING, LineParser
from dumpview.formats.log.plog import PLOG_PREFIX, PlogEntries
from dumpview.formats.log.signs import TAKEN_LINE, may_hold_records
from dumpview.formats.options import ReadOptions
from dumpview.io.text import MAX_LINE, LinePart, Lines, LineTooLong, without_colour
from dumpview.messages import Text
from dumpview.model.batch import Batch
from dumpview.model.errors import OtherContentError
from dumpview.model.records import Notice

if TYPE_CHECKING:
    from dumpview.formats.log.printers.parser import PrinterParser

# What `script` writes around a session. The words depend on the locale, and the part in brackets on the version.
_SCRIPT_LINE = re.compile(
    r'^(?:Script started on |(\n)?Script done on |(\n)?.{0,80} \[COMMAND_EXIT_CODE="\d+"\]$).*', re.MULTILINE
)
_NEEDS_ROUTING = f"{NEEDS_PARSING}|{PLOG_PREFIX.pattern}|{TAKEN_LINE}"
_MAX_PARSERS = 1024
_MARGIN = 4096  # bytes on each side of a cut in a long line; more than any header takes
_VALUE_BYTES = b"-+0123456789abcdefxin., "
_CHARACTER_START = re.compile(rb"[^\x80-\xbf]")


def _taken_lines(found: re.Match[str]) -> str:
    return "\n".join(TAKEN_LINE for _ in found[0].split("\n"))


class LogReader:
    def __init__(self, lines: Lines, source: str, options: ReadOptions, lines_before: int = 0) -> None:
        self._lines = lines
        self._lines_read = lines_before
        self._collector = Collector(source, options.op_type)
        self._untagged = LineParser(self._collector, Process())
        self._parsers: dict[tuple[str, str | None], LineParser] = {Process(): self._untagged}
        self._plog = PlogEntries()
        self._printers: dict[LineParser, PrinterParser] = {}
        self._expects_printers = False
        self._faults = FaultScanner(self._collector)
        self._envelopes = Envelopes()
        # A launcher can have put its prefix on the lines after they were wrapped, or before.
        self._wraps = [hard_wraps.HardWraps(hard_wraps.PREFIX), hard_wraps.HardWraps(re.compile(""))]
        self._postponed: Shares = {}  # the starts of tensors that the last chunk's end cut
        self._has_records = False
        self._last_parser = self._untagged
        self._is_within_line = False

    def read(self, growing: bool = False) -> Iterator[Batch]:
        """The records up to the end. If the log is `growing`, a later call goes on from there."""
        for batch in self._read_records(growing):
            self._has_records = True
            yield batch
        unread = self._envelopes.take_problems(self._collector.source)
        if unread and not self._has_records and not growing:
            template = "no record was read; from line {line} on, {problem}"
            raise OtherContentError(Text(template, line=unread[0].line, problem=unread[0].message))
        if unread:
            yield Batch.of(unread)
        if not self._has_records and not growing and any(printer.saw_frame for printer in self._printers.values()):
            raise OtherContentError(printers.EMPTY_FRAME)

    def _read_records(self, growing: bool) -> Iterator[Batch]:
        for text in self._lines.chunks(growing, self._find_cut):
            if isinstance(text, LineTooLong):
                message = Text("a line is longer than {size} MiB; it was skipped", size=MAX_LINE >> 20)
                problem = Notice(
                    source=self._collector.source, line=self._lines_read + 1, type="problem", message=message
                )
                self._collector.add_as_is(problem)
            self._take_chunk(text)
            yield from self._collector.flush()
        if not growing:
            self._scan(self._envelopes.rest(), is_last=True)
            self._plog.end_print()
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
        """Return where a long line can be cut: between two values, or in text far from any record. 0 for nowhere."""
        if self._expects_printers or b'"' in line:  # it may be a log collector's entry, which is read whole
            return 0
        end = line[-2 * _MARGIN :]
        if b"," in end and not end.translate(None, _VALUE_BYTES):
            return line.rfind(b",") + 1
        if b"," in end or may_hold_records(end):
            return 0
        start = _CHARACTER_START.search(line, len(line) - _MARGIN)
        return start.start() if start else 0

    def _take_chunk(self, chunk: str) -> None:
        text = without_colour(chunk)
        if self._is_within_line:
            line, newline, following = text.partition("\n")
            rest = self._last_parser.continue_values(line)
            if rest:
                self._lines_read -= 1
            text = self._last_parser.last_prefix + rest + newline + following if rest else following
        self._scan(self._envelopes.unwrap(text, self._lines_read), is_last=False)
        self._is_within_line = isinstance(chunk, LinePart)

    def _scan(self, text: str, is_last: bool) -> None:
        text = without_colour(text)
        if "\0" in text or "\xa0" in text:  # much quicker than a `replace` that finds nothing
            text = text.replace("\0", "").replace("\xa0", " ")
        chunk = self._chunk_of(text, is_last)
        other_text = chunk.other_text
        mended = _SCRIPT_LINE.sub(_taken_lines, text) if "Script " in other_text or "_EXIT_" in other_text else text
        if any(wraps.widths for wraps in self._wraps) or hard_wraps.breaks_wording(other_text):
            for wraps in self._wraps:
                mended = wraps.join(mended, is_last)
        if mended != text:
            text, chunk = mended, self._chunk_of(mended, is_last)
        is_busy = not all(printer.is_idle for printer in self._printers.values())
        self._expects_printers = is_busy or printers.may_occur_in(chunk.other_text)
        self._faults.look_ahead(chunk.other_text)
        self._collector.missing.look_ahead(text)
        for step in chunk.steps(self._lines_to_route()):
            if step.rows:
                self._take_tensors(chunk, step)
            else:
                self._take_lines(chunk, step)
        self._postponed = chunk.postponed
        self._lines_read += chunk.line_count
        self._collector.line_number = self._lines_read

    def _chunk_of(self, text: str, is_last: bool) -> Chunk:
        return Chunk(text, self._lines_read + 1, self._parser_of, self._postponed, is_last)

    def _lines_to_route(self) -> str:
        """Return a pattern that matches in each line that `_route` could take for more than plain text."""
        if self._expects_printers:
            return ""
        return f"{_NEEDS_ROUTING}|{WORTH_READING.pattern}" if self._faults.is_watching else _NEEDS_ROUTING

    def _is_ready(self, chunk: Chunk, parser: LineParser) -> bool:
        """Return whether the parser's next lines are what the chunk takes them for, whatever came before them."""
        return parser.is_between_records and parser.prefix == chunk.prefixes[parser] and not self._plog.awaits_row

    def _take_tensors(self, chunk: Chunk, step: Step) -> None:
        parser, rows = step.parser, step.rows
        while rows and not self._is_ready(chunk, parser):
            for line in chunk.lines_of_first(rows):
                self._route(parser, *line)
            rows = rows[1:]
        if rows:
            self._collector.line_number = chunk.first_line_of(rows)
            parser.take_clean_tensors(chunk.tensors, rows, chunk.lines_between(rows))

    def _take_lines(self, chunk: Chunk, step: Step) -> None:
        parser, lines = step.parser, step.lines
        for index in lines:
            if step.is_plain and self._is_ready(chunk, parser):
                parser.take_plain_lines(chunk.plain.part(index, lines.stop))
                return
            self._route(parser, *chunk.other_line(index))

    def _parser_of(self, rank: str, plog_pid: str | None = None) -> LineParser:
        if (rank, plog_pid) not in self._parsers and len(self._parsers) < _MAX_PARSERS:
            self._parsers[rank, plog_pid] = LineParser(self._collector, Process(rank, plog_pid))
        return self._parsers.get((rank, plog_pid), self._untagged)

    def _route(self, parser: LineParser, number: int, line: str, ending: str) -> None:
        if line == TAKEN_LINE:
            return
        self._last_parser, self._collector.line_number = parser, number
        printer = self._printer_of(parser) if self._expects_printers else None
        if printer:
            line = printer.take_glued_assert(line)
        if (self._faults.is_watching and self._took_fault(parser, line)) or (
            printer and printer.take_line(line, ending)
        ):
            parser.missing.add_text(line + ending)  # it may be a kernel's printf all the same
        elif "):" in line and (prefix := PLOG_PREFIX.search(line)):
            if prefix.start():
                parser.parse_line(line[: prefix.start()], ending="")
            self._plog.take_entry(self._parser_of(parser.process.rank, prefix["pid"]), line[prefix.end() :])
        elif parser.open_record or not self._plog.take_row(line):
            parser.parse_line(line, ending)

    def _printer_of(self, parser: LineParser) -> "PrinterParser":
        if parser not in self._printers:
            from dumpview.formats.log.printers.parser import PrinterParser  # most logs never need its patterns

            self._printers[parser] = PrinterParser(parser)
        return self._printers[parser]

    def _took_fault(self, parser: LineParser, line: str) -> bool:
        """Whether the line is a report's. A kernel's last printf may stand in front of it, if that had no newline."""
        prefix = PLOG_PREFIX.search(line) if "):" in line else None
        process = Process(parser.process.rank, prefix["pid"] if prefix else None)
        kernels_part = self._faults.take(line[prefix.end() :] if prefix else line, process)
        if kernels_part is None:
            return False
        if prefix:
            kernels_part = line[: prefix.start()]
        if kernels_part:
            parser.parse_line(kernels_part, ending="")
        return True
