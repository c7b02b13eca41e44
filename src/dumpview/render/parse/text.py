"""Records as text: the layout of the vendor's manual (`text`), or the runtime's own bytes (`cann`)."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, repeat
from typing import NamedTuple

from dumpview.model.batch import Batch, MessageRows
from dumpview.model.records import Fault, Head, Message, Notice, Other, Record, Triple
from dumpview.numtext.rows import Piece, Rows, parts_of
from dumpview.output.ordered import OrderedWriter
from dumpview.output.terminal import Terminal, escape_controls
from dumpview.render.parse.descriptions import DESCRIPTIONS, printable
from dumpview.render.parse.tensor_text import TensorFormatter

_WORTH_A_WRITE = 1 << 16  # bytes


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
        self.writer = OrderedWriter(self.terminal.write)
        self._tensors = TensorFormatter(self.terminal, cann=self.cann, floats=self.floats)
        # Who printed last, and whether that left a line open.
        self._core: str | None = None
        self._thread: _SimtThread | None = None
        self._mid_line = False

    def print(self, batch: Batch) -> None:
        if self._continues_printf_output(batch):
            if text := "".join(batch.messages.texts):
                self._mid_line = not text.endswith("\n")
                self.writer.write(text.encode())
            return
        others = Rows.of_texts([self._line(record).encode() for _, record in batch.others])
        messages = Rows.of_texts(self._messages(batch.messages))
        rows = Rows.merged([others, self._tensors.rows(batch.tensors), messages], batch.orders())
        if self._needs_transitions(batch):
            for block in _gathered(self._with_transitions(batch, rows.pieces())):
                self.writer.write(block)
        else:
            self.writer.add(rows.makers(), on_threads=rows.suits_threads)

    def finish(self) -> None:
        self.writer.write(b"\n" if self._mid_line and not self.cann else b"")

    def _continues_printf_output(self, batch: Batch) -> bool:
        """Whether the batch holds only more `printf`s of the same core, which are written as they are."""
        if self.terminal.interactive or self.core_on_each_line or self._thread or len(batch) != len(batch.messages):
            return False
        return all(
            shared.type == "print" and shared.core == self._core and shared.thread is None
            for shared in batch.messages.shared_fields
        )

    def _line(self, record: Other) -> str:
        description = DESCRIPTIONS[record.type]
        line = description.line(record, self.cann)
        return self.terminal.styled(line, description.style) + "\n" if line else ""

    def _messages(self, rows: MessageRows) -> list[bytes]:
        if not self.terminal.interactive:
            return list(map(str.encode, rows.texts))
        styles = [DESCRIPTIONS[shared.type].style for shared in rows.shared_fields]
        pieces = []
        for shared_index, text in zip(rows.shared_index.tolist(), rows.texts, strict=True):
            lines = escape_controls(text).split("\n")
            pieces.append("\n".join(self.terminal.styled(line, styles[shared_index]) for line in lines).encode())
        return pieces

    def _needs_transitions(self, batch: Batch) -> bool:
        """Whether some record's text depends on the one before, so that they must be gone through one by one."""
        if self.core_on_each_line or any(shared.thread for shared in batch.messages.shared_fields):
            return True
        if self.cann:
            return False
        if self._mid_line or not all(map(str.endswith, batch.messages.texts, repeat("\n"))):
            return True
        others = [record for _, record in batch.others if not isinstance(record, Notice)]
        cores = {record.core for record in chain(batch.tensors.shared_fields, batch.messages.shared_fields, others)}
        if len(cores) == 1 and _opens_with_head(batch):
            (self._core,) = cores  # the head itself announces the change of core
        return bool(cores - {self._core})

    def _with_transitions(self, batch: Batch, pieces: Iterable[Piece]) -> Iterator[Piece]:
        """The pieces, with an open line ended and a new core or thread announced wherever that is due."""
        for record, piece in zip(_shared_fields_in_order(batch), pieces, strict=True):
            if piece == b"":
                continue
            thread = _simt_thread(record)
            moved = record.core != self._core or thread != self._thread
            if self._mid_line and (moved or record.type != "print") and not self.cann:
                self._mid_line = False
                yield b"\n"
            if moved:
                self._core, self._thread = record.core, thread
                yield self._announcement(record, thread).encode()
            if self.core_on_each_line:
                yield _prefixed(piece, _core_prefix(record, thread), mid_line=self._mid_line)
            else:
                yield piece
            self._mid_line = isinstance(piece, bytes) and not piece.endswith(b"\n")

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


def _gathered(pieces: Iterable[Piece]) -> Iterator[bytes]:
    """The pieces as blocks worth a write each."""
    block = bytearray()
    for part in chain.from_iterable(map(parts_of, pieces)):
        block += part
        if len(block) >= _WORTH_A_WRITE:
            yield bytes(block)
            block.clear()
    yield bytes(block)


def _opens_with_head(batch: Batch) -> bool:
    for order, record in batch.others:
        if not isinstance(record, Notice):
            first_rows = (*batch.tensors.order[:1], *batch.messages.order[:1])
            return isinstance(record, Head) and all(order <= row_order for row_order in first_rows)
    return False


def _shared_fields_in_order(batch: Batch) -> list[Record]:
    """Like `batch.records()`, but without the cost of an object for each tensor and message."""
    tensors: list[Record] = [batch.tensors.shared_fields[index] for index in batch.tensors.shared_index.tolist()]
    messages: list[Record] = [batch.messages.shared_fields[index] for index in batch.messages.shared_index.tolist()]
    return batch.interleave(tensors, messages, [record for _, record in batch.others])


def _simt_thread(record: Record) -> _SimtThread | None:
    if isinstance(record, Message) and record.block and record.thread:
        return _SimtThread(record.block, record.thread)
    return None


def _triple(numbers: Triple) -> str:
    return f"({','.join(map(str, numbers))})"


def _core_prefix(record: Record, thread: _SimtThread | None) -> bytes:
    name = record.core or "-"
    if thread:
        name += _triple(thread.block) + _triple(thread.thread)
    return f"{printable(name)}: ".encode()


def _prefixed(piece: Piece, prefix: bytes, *, mid_line: bool) -> Piece:
    """The piece with the prefix at the start of each line."""
    if isinstance(piece, bytes):
        return b"".join(_prefixed_parts([piece], prefix, mid_line))
    return _prefixed_parts(piece, prefix, mid_line)


def _prefixed_parts(parts: Iterable[bytes], prefix: bytes, mid_line: bool) -> Iterator[bytes]:
    for part in filter(None, parts):
        text = part[:-1].replace(b"\n", b"\n" + prefix) + part[-1:]
        yield text if mid_line else prefix + text
        mid_line = not part.endswith(b"\n")
