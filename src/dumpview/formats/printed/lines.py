"""Join each core's printf calls into lines."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from dumpview.formats.log.printf_text import MAY_BE_HOSTS
from dumpview.model.batch import MessageRows
from dumpview.model.records import CoreLaunch, Message, Triple
from dumpview.model.specifiers import CALL_PREFIX, unsupported_in


class Call(NamedTuple):
    """Where a message is."""

    batch: int
    row: int


class _Printer(NamedTuple):
    core_launch: CoreLaunch
    block: Triple | None
    thread: Triple | None


@dataclass(slots=True)
class Line:
    core_launch: CoreLaunch
    first: Call
    last: Call
    pieces: list[str] = field(default_factory=list)
    specifiers: list[str] = field(default_factory=list)  # the unsupported ones

    def append(self, text: str, call: Call) -> None:
        # Two calls never print one number or one word, so a tab keeps theirs apart.
        if self.pieces and text and (self.pieces[-1][-1].isdigit() or text[0].isalpha()):
            self.pieces.append("\t")
        if text:
            self.pieces.append(text)
        self.last = call


class LineJoiner:
    def __init__(self) -> None:
        self._unfinished: dict[_Printer, Line] = {}

    def add(self, messages: MessageRows, batch: int) -> Iterator[Line]:
        """The lines that these messages finish."""
        printers = [_printer_of(shared) for shared in messages.shared_fields]
        for row, (index, text) in enumerate(zip(messages.shared_index.tolist(), messages.texts, strict=True)):
            if printer := printers[index]:
                yield from self._add_text(printer, text, Call(batch, row))

    def finish(self) -> list[Line]:
        return list(self._unfinished.values())

    def _add_text(self, printer: _Printer, text: str, call: Call) -> Iterator[Line]:
        specifiers = unsupported_in(text)
        if prefix := CALL_PREFIX.match(text):
            text = text[prefix.end() :]
            if specifiers and not text.endswith("\n"):  # the newline was dropped with the rest of the message
                text += "\n"
        *finished, rest = text.split("\n")
        for part in finished:
            line = self._unfinished.pop(printer, None) or Line(printer.core_launch, call, call)
            line.append(part, call)
            line.specifiers += specifiers
            yield line
        if rest:
            line = self._unfinished.setdefault(printer, Line(printer.core_launch, call, call))
            line.append(rest, call)
            line.specifiers += specifiers


def _printer_of(shared: Message) -> _Printer | None:
    is_kernels = shared.type == "print" and shared.details != MAY_BE_HOSTS
    return _Printer(shared._core_launch, shared.block, shared.thread) if is_kernels else None
