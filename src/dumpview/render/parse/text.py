"""Records as text: the layout of the vendor's manual (`text`), or the runtime's own bytes (`cann`)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from dumpview.model.batch import Batch, EncodedTexts, MessageRows
from dumpview.model.columns import Ints, index_of_each, ints
from dumpview.model.records import Fault, Head, Message, Other, Record, Triple
from dumpview.numtext.rows import Rows
from dumpview.output.terminal import Terminal, escape_controls
from dumpview.render.parse.descriptions import DESCRIPTIONS, printable
from dumpview.render.parse.tensor_text import TensorFormatter

_WORTH_A_WRITE = 1 << 14  # bytes
_MOST_WAITING = 256  # parts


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
        self._tensors = TensorFormatter(self.terminal, cann=self.cann, floats=self.floats)
        # Who printed last, and whether that left a line open.
        self._core: str | None = None
        self._thread: _SimtThread | None = None
        self._mid_line = False

    def print(self, batch: Batch) -> None:
        waiting: list[bytes] = []  # small parts, which are not worth a write each
        for text in self._parts(batch):
            waiting.append(text)
            if len(text) >= _WORTH_A_WRITE or len(waiting) >= _MOST_WAITING:
                self.terminal.write(b"".join(waiting[:-1]))
                self.terminal.write(text)
                waiting.clear()
        self.terminal.write(b"".join(waiting))

    def finish(self) -> None:
        self.terminal.write(self._line_end())

    def _parts(self, batch: Batch) -> Iterator[bytes]:
        # A record with no text must neither end a line nor announce its core.
        all_lines = [self._line(record) for _, record in batch.others]
        batch = Batch(batch.tensors, _joined_prints(batch), list(compress(batch.others, all_lines)))
        lines = EncodedTexts.of(list(filter(None, all_lines)))
        texts, sequence = self._texts(batch.messages), batch.sequence()
        rows = Rows.merged([Rows.of_texts(lines), self._tensors.rows(batch.tensors), Rows.of_texts(texts)], sequence)
        first_rows, records = _sections(batch, texts, sequence)
        current = None
        for section, text in rows.sections(first_rows):
            if section != current:
                current = section
                yield self._transition(records[section])
            yield self._with_core(text) if self.core_on_each_line else text
            self._mid_line = not text.endswith(b"\n")

    def _line(self, record: Other) -> str:
        description = DESCRIPTIONS[record.type]
        line = description.line(record, self.cann)
        return self.terminal.styled(line, description.style) + "\n" if line else ""

    def _texts(self, rows: MessageRows) -> EncodedTexts:
        if not self.terminal.interactive:
            return EncodedTexts.of(rows.texts)
        styles = [DESCRIPTIONS[shared.type].style for shared in rows.shared_fields]
        texts = []
        for shared_index, text in zip(rows.shared_index.tolist(), rows.texts, strict=True):
            lines = escape_controls(text).split("\n")
            texts.append("\n".join(self.terminal.styled(line, styles[shared_index]) for line in lines))
        return EncodedTexts.of(texts)

    def _line_end(self) -> bytes:
        if self.cann or not self._mid_line:
            return b""
        self._mid_line = False
        return b"\n"

    def _transition(self, record: Record) -> bytes:
        """The end of an open line and the announcement of a new core or thread, if they are due before this record."""
        thread = _simt_thread(record)
        if (record.core, thread) == (self._core, self._thread):
            return b"" if record.type == "print" else self._line_end()
        self._core, self._thread = record.core, thread
        return self._line_end() + self._announcement(record, thread).encode()

    def _with_core(self, text: bytes) -> bytes:
        name = (self._core or "-") + "".join(map(_triple, self._thread or ()))
        prefix = f"{printable(name)}: ".encode()
        return (b"" if self._mid_line else prefix) + text[:-1].replace(b"\n", b"\n" + prefix) + text[-1:]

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


def _joined_prints(batch: Batch) -> MessageRows:
    """The messages that have any text, with one row for each run of `printf`s that nothing interrupts."""
    rows, texts = batch.messages, EncodedTexts.of(batch.messages.texts)
    is_print = np.array([shared.type == "print" for shared in rows.shared_fields], bool)
    index, end = rows.shared_index, texts.start + texts.size
    opens = np.ones(len(rows) + 1, bool)
    opens[1:-1] = (index[1:] != index[:-1]) | (texts.start[1:] != end[:-1])
    if not is_print.all():
        opens[:-1] |= ~is_print[index]
    opens[rows.order.searchsorted(np.append(batch.tensors.order, ints([order for order, _ in batch.others])))] = True
    bounds = np.flatnonzero(opens)
    firsts, size = bounds[:-1], end[bounds[1:] - 1] - texts.start[bounds[:-1]]
    joined = replace(rows, texts=texts).take(firsts)
    joined.texts = EncodedTexts(texts.data, texts.start[firsts], size)
    return joined.take(np.flatnonzero(size))


def _sections(batch: Batch, texts: EncodedTexts, sequence: Ints | slice) -> tuple[Ints, list[Record]]:
    """The rows before which a line may have to be ended or a core announced, and the shared fields of each."""
    others, tensors, messages = batch.others, batch.tensors, batch.messages
    records: list[Record] = [*(record for _, record in others), *tensors.shared_fields]
    indices = [np.arange(len(others)), len(others) + tensors.shared_index, len(records) + messages.shared_index]
    index = np.concatenate(indices)[sequence]
    speakers: list[object] = [record.core for record in records]
    speakers += [(one.core, _simt_thread(one)) if one.thread else one.core for one in messages.shared_fields]
    speaker = ints(list(map(index_of_each(speakers).get, speakers))).take(index)
    is_print = np.array([False] * len(records) + [one.type == "print" for one in messages.shared_fields], bool)[index]
    records += messages.shared_fields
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
