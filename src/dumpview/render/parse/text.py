"""Records as text: the layout of the vendor's manual (`text`), or the runtime's own bytes (`cann`)."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dumpview.model.batch import Batch, EncodedTexts, MessageRows
from dumpview.model.columns import Ints, index_of_each, ints
from dumpview.model.records import Fault, Head, Message, Other, Record, Triple
from dumpview.numtext.rows import Rows
from dumpview.output.terminal import Terminal, escape_controls
from dumpview.render.parse.descriptions import DESCRIPTIONS, has_line, printable
from dumpview.render.parse.tensor_text import TensorFormatter


class _SimtThread(NamedTuple):
    block: Triple
    thread: Triple


@dataclass
class TextPrinter:
    terminal: Terminal
    cann: bool = False
    floats: str = "fixed"
    core_on_each_line: bool = False
    heads: bool = True  # whether to say so when the core changes with no head record
    op_type: str | None = None

    def __post_init__(self) -> None:
        self.writer = self
        self._tensors = TensorFormatter(self.terminal, cann=self.cann, floats=self.floats)
        # Who printed last, and whether that left a line open.
        self._core: str | None = None
        self._thread: _SimtThread | None = None
        self._mid_line = False

    def print(self, batch: Batch) -> None:
        batch = self._without_empty_texts(batch)
        others, texts = [record for _, record in batch.others], self._texts(batch.messages)
        lines = EncodedTexts.of([self._line(record) for record in others])
        sequence = batch.sequence()
        rows = Rows.merged([Rows.of_texts(lines), self._tensors.rows(batch.tensors), Rows.of_texts(texts)], sequence)
        first_rows, records = _sections(batch, texts, sequence)
        current = None
        for section, text in rows.sections(first_rows):
            if section != current:
                current = section
                self._begin(records[section])
            self._write(text)

    def drain(self) -> None:
        """Nothing is held back."""

    def finish(self) -> None:
        self._end_line()

    def _without_empty_texts(self, batch: Batch) -> Batch:
        """Such a record must neither end a line nor announce its core."""
        texts = EncodedTexts.of(batch.messages.texts)
        messages = replace(batch.messages, texts=texts)
        others = [(order, record) for order, record in batch.others if has_line(record, self.cann)]
        return Batch(batch.tensors, messages if texts.size.all() else messages.take(np.flatnonzero(texts.size)), others)

    def _line(self, record: Other) -> str:
        description = DESCRIPTIONS[record.type]
        return self.terminal.styled(description.line(record, self.cann), description.style) + "\n"

    def _texts(self, rows: MessageRows) -> EncodedTexts:
        if not self.terminal.interactive:
            return EncodedTexts.of(rows.texts)
        styles = [DESCRIPTIONS[shared.type].style for shared in rows.shared_fields]
        texts = []
        for shared_index, text in zip(rows.shared_index.tolist(), rows.texts, strict=True):
            lines = escape_controls(text).split("\n")
            texts.append("\n".join(self.terminal.styled(line, styles[shared_index]) for line in lines))
        return EncodedTexts.of(texts)

    def _end_line(self) -> None:
        if self._mid_line and not self.cann:
            self._mid_line = False
            self.terminal.write(b"\n")

    def _begin(self, record: Record) -> None:
        """End an open line, and announce a new core or thread, if that is due before this record."""
        thread = _simt_thread(record)
        moved = record.core != self._core or thread != self._thread
        if moved or record.type != "print":
            self._end_line()
        if moved:
            self._core, self._thread = record.core, thread
            self.terminal.write(self._announcement(record, thread).encode())

    def _write(self, text: bytes) -> None:
        if self.core_on_each_line:
            name = (self._core or "-") + "".join(map(_triple, self._thread or ()))
            prefix = f"{printable(name)}: ".encode()
            text = (b"" if self._mid_line else prefix) + text[:-1].replace(b"\n", b"\n" + prefix) + text[-1:]
        self.terminal.write(text)
        self._mid_line = not text.endswith(b"\n")

    def _announcement(self, record: Record, thread: _SimtThread | None) -> str:
        """The line that says who prints from here on."""
        if self.cann:
            if thread is None or record.physical_core is not None:
                return ""
            op_type = f"opType={printable(self.op_type)}, " if self.op_type else ""
            return f"{op_type}blockId={thread.block[0]}, threadId={thread.thread[0]}\n"
        if self.core_on_each_line or not self.heads or isinstance(record, Head | Fault):
            return ""
        if thread:
            line = f"DumpHead: SIMT, block={_triple(thread.block)}, thread={_triple(thread.thread)}"
            return self.terminal.styled(line, DESCRIPTIONS["head"].style) + "\n"
        return self._line(Head(source=record.source, core=record.core or "unknown", op_type=self.op_type))


def _sections(batch: Batch, texts: EncodedTexts, sequence: Ints | slice) -> tuple[Ints, list[Record]]:
    """The rows before which a line may have to be ended or a core announced, and the shared fields of each."""
    others, tensors, messages = batch.others, batch.tensors, batch.messages
    records: list[Record] = [*(record for _, record in others), *tensors.shared_fields]
    indices = [np.arange(len(others)), len(others) + tensors.shared_index, len(records) + messages.shared_index]
    records += messages.shared_fields
    index = np.concatenate(indices)[sequence]
    keys = [(record.core, _simt_thread(record)) for record in records]
    numbers = index_of_each(keys)
    speaker = ints([numbers[key] for key in keys]).take(index)
    is_print = np.array([record.type == "print" for record in records], bool).take(index)
    is_open = np.frombuffer(texts.data, "u1").take(texts.start + texts.size - 1) != ord("\n")
    is_open = np.append(np.zeros(len(index) - len(texts), bool), is_open)[sequence]
    is_first = np.ones(len(index), bool)
    is_first[1:] = (speaker[1:] != speaker[:-1]) | (is_open[:-1] & ~is_print[1:])
    return np.flatnonzero(is_first), [records[number] for number in index[is_first].tolist()]


def _simt_thread(record: Record) -> _SimtThread | None:
    if isinstance(record, Message) and record.block and record.thread:
        return _SimtThread(record.block, record.thread)
    return None


def _triple(numbers: Triple) -> str:
    return f"({','.join(map(str, numbers))})"
