"""What is known of one process while its lines are read: the open record, the core, and whose unmarked text it is."""

from typing import Any, Protocol

from dumpview.formats.log.clean_tensors import CleanTensors, TakenRows
from dumpview.formats.log.collector import Collector, PlainLines, Process
from dumpview.formats.log.missing import MissingRecords
from dumpview.formats.log.printf_text import HOST_LINE, PrintfText, of_unknown_writer
from dumpview.model.records import Head, Message, Record

CODE_FENCE = "```"
_LONGEST_CALL = 32 << 10  # characters, which is the default size of a ring


class OpenRecord(Protocol):
    """A record that may go on over the next lines."""

    done: bool

    def take_line(self, text: str) -> str | None:
        """Take what belongs to the record and return the rest, or None if the text is someone else's."""

    def close(self, state: "ProcessState") -> None:
        """Emit the record as far as it came."""


class ProcessState:
    def __init__(self, collector: Collector, process: Process) -> None:
        self.collector, self.process = collector, process
        # What plog has depends on its level, and may be a copy, so it is kept out of the count.
        self.missing = MissingRecords(collector.source) if process.is_plog else collector.missing
        self.open_record: OpenRecord | None = None
        self.core: str | None = None
        self.thread: dict[str, Any] = {}  # the `block` and `thread` of a SIMT message
        self.printf_text: PrintfText | None = None  # set while unmarked lines can be a core's
        self.next_op_type: str | None = None  # this and the next are printed in front of a head
        self.next_overflowed = False
        self.hints_given: set[str] = set()
        self._call_characters_left = (
            0  # for more lines of the last printf with a block's prefix, which marks only the first
        )

    def origin(self, core: str | None = None) -> dict[str, Any]:
        return {"source": self.collector.source, "core": core or self.core, "line": self.collector.line_number}

    def add(self, records: list[Record]) -> None:
        """Hand on a record, with any notices about it."""
        self.collector.add(self.process, records)

    def add_messages(self, messages: list[Message]) -> None:
        for message in messages:
            self.add([message])

    def emit(self, records: list[Record]) -> None:
        """Hand on one of the runtime's records, and count it against its core's head."""
        if self.printf_text:
            self.printf_text.count_record(records[0])
            self._release_held_lines()
        first = records[0]
        is_call = isinstance(first, Message) and first.type == "print" and first.core and not self.process.is_plog
        self._call_characters_left = _LONGEST_CALL if is_call else 0
        self.add(records)
        self.missing.add_records(records)

    def enter_core(self, core: str | None, thread: dict[str, Any], head: Head | None = None) -> None:
        """What follows is this core's output."""
        self._release_held_lines()
        if not head:
            self.missing.add_unknown()
        self.core, self.thread, self.printf_text = core, thread, PrintfText(head, self.printf_text)
        self.next_op_type, self.next_overflowed = None, False

    def end_printf_text(self) -> None:
        """The launch's output is over."""
        self.add_messages(self.printf_text.last_messages() if self.printf_text else [])
        self.printf_text, self._call_characters_left = None, 0

    def close(self) -> None:
        record, self.open_record = self.open_record, None
        if record:
            record.close(self)

    def take_text(self, text: str, ending: str, is_printf: bool = False) -> None:
        """Text with no marker in it: part of the open record, printf text, or the host's."""
        rest = self.open_record.take_line(text) if self.open_record else None
        goes_on = self.open_record and not self.open_record.done
        if self.open_record and not goes_on:
            self.close()
        self.missing.add_text(text + ending if rest is None else rest)
        if goes_on or rest is not None:
            return  # what follows a record on its line is someone's remark
        line = PlainLines([text + ending], [self.collector.line_number])
        if is_printf:
            self._add_prints(line)
        elif (ending or text.strip()) and not (self.printf_text and text.startswith(CODE_FENCE)):
            self.take_unmarked(line)

    def take_unmarked(self, lines: PlainLines) -> None:
        """Take lines that are a core's printf text, or the host's."""
        if self.printf_text and not self.process.is_plog:
            self._take_printf_text(self.printf_text, lines)
        elif lines.texts[-1].endswith("\n"):
            self._take_rest_of_call(lines)

    def take_calls(self, core: str, lines: PlainLines) -> None:
        """Take lines that each open with this core's prefix."""
        self._release_held_lines()
        self._call_characters_left, self.collector.line_number = _LONGEST_CALL, lines.numbers[0]
        self.collector.add_lines(self.process, Message(**self.origin(core), type="print", text=lines.texts[0]), lines)

    def take_clean_tensors(self, tensors: CleanTensors, rows: range, between: PlainLines) -> None:
        """The tensor after a plain line shows that the output goes on, so the line is the core's, if there is one."""
        self._call_characters_left = 0
        payload_bytes, record_bytes, shapes, gaps = tensors.totals(rows)
        self.missing.add_sizes(len(rows), record_bytes, shapes)
        if self.printf_text:
            self.printf_text.count_tensors(len(rows), payload_bytes)
            self._release_held_lines()
        if between.texts:
            self.missing.add_text("".join(between.texts))
        if between.texts and self.printf_text:
            self.printf_text.count_calls(between.texts, calls=gaps)
            self._add_prints(between)
        launch = self.collector.launch_number(self.process)
        self.collector.add_clean_tensors(self.process, TakenRows(tensors, rows, self.core, launch))

    def _take_printf_text(self, printf_text: PrintfText, lines: PlainLines) -> None:
        texts, start = lines.texts, 0
        while start < len(texts):
            end = printf_text.admit(texts, start)
            if end > start:
                self._add_prints(lines.part(start, end))
            if end < len(texts) and not printf_text.would_drop(texts[end]):
                printf_text.hold(self._print_at(texts[end], lines.numbers[end]))
                self.add_messages(printf_text.held.surplus())
            start = end + 1

    def _take_rest_of_call(self, lines: PlainLines) -> None:
        for text, number in zip(*lines, strict=True):
            if self._call_characters_left > 0:
                self._call_characters_left = 0 if HOST_LINE.match(text) else self._call_characters_left - len(text)
            if self._call_characters_left <= 0:
                return
            if text.strip():
                self.add([of_unknown_writer(self._print_at(text, number))])

    def _add_prints(self, lines: PlainLines) -> None:
        self.collector.add_lines(self.process, self._print_at(lines.texts[0], lines.numbers[0]), lines)

    def _print_at(self, text: str, number: int) -> Message:
        """Move on to this line, and return it as a message."""
        self.collector.line_number = number
        return Message(**self.origin(), **self.thread, type="print", text=text)

    def _release_held_lines(self) -> None:
        if self.printf_text:
            self.add_messages(self.printf_text.release())
