"""Records as text: the layout of the vendor's manual (`text`), or the runtime's own bytes (`cann`)."""

import math
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, repeat
from typing import Any

import numpy as np

from dumpview.model import dtypes
from dumpview.model.batch import Batch, MessageRows, TensorRows
from dumpview.model.columns import Ints, group_rows, ints, rows_by_group
from dumpview.model.records import OVERFLOWED, Head, Message, Notice, Other, Tensor, Timestamp
from dumpview.numtext.numbers import Breaker, Piece, spell_tensors
from dumpview.output.terminal import Terminal, escape_controls, one_line
from dumpview.render.parse import brackets
from dumpview.render.parse.pieces import SKIP, each, fill_tensors, in_row_order, joined, literal
from dumpview.render.parse.runs import is_run, laid_out, spell_run

MAX_FILLERS = 1 << 16  # dashes for one tensor whose shape is larger than its data
_FILLER_ALLOWANCE = 1 << 24  # for all tensors, plus some for each value that is really there
_FILLERS_PER_VALUE = 512
_OVERFLOW = "Remain block space is not enough, printing information may be incomplete!\n"
_ASSERT_ONLY_SLOT = 1024
_NON_FINITE = re.compile(rb"-?(?:nan|inf)")
_HEAD_FIELDS = {
    "CoreType": "core_type",
    "block dim": "block_dim",
    **{name: name for name in ("total_block_num", "block_remain_len", "block_initial_space", "rsv", "magic")},
}


@dataclass
class TextPrinter:
    terminal: Terminal
    cann: bool = False
    floats: str = "fixed"
    core_on_each_line: bool = False
    heads: bool = True  # whether to say so when the core changes with no head record
    op_type: str | None = None

    def __post_init__(self) -> None:
        self._filler_allowance = _FILLER_ALLOWANCE
        self._core: str | None = None
        self._thread: Any = None
        self._mid_line = False

    def print(self, batch: Batch) -> None:
        others: list[Piece] = [self._other(record).encode() for _, record in batch.others]
        for block in self._blocks(batch, others):
            self.terminal.write(block)

    def _blocks(self, batch: Batch, others: list[Piece]) -> Iterable[Any]:
        if self._only_goes_on_printing(batch):
            text = "".join(batch.messages.texts)
            self._mid_line = not text.endswith("\n") if text else self._mid_line
            return [text.encode()]
        in_sequence, rows = self._needs_sequence(batch), batch.tensors
        shaped = {shared.shape is not None for shared in rows.shared_fields}
        whole = not in_sequence and not self.terminal.colour and len(shaped) == 1 and is_run(batch)
        templates, variant, shown = self._frames(rows)
        if whole and (shown == (rows.count if (tight := shaped.pop()) else -1)).all():
            speller = partial(laid_out, templates, self.floats, tight, self._breaker(tight))
            return chain(others, spell_run(speller, rows, variant, (rows.desc, rows.addr, rows.dump_size)))
        messages: list[Any] = self._messages(batch.messages)
        pieces = batch.interleave(self._tensors(rows, templates, variant, shown), messages, others)
        return joined(batch, list(self._in_sequence(batch, pieces)) if in_sequence else pieces)

    def _only_goes_on_printing(self, batch: Batch) -> bool:
        if self.terminal.interactive or self.core_on_each_line or self._thread or len(batch) != len(batch.messages):
            return False
        return all(
            (shared.type, shared.core, shared.thread) == ("print", self._core, None)
            for shared in batch.messages.shared_fields
        )

    def finish(self) -> None:
        self.terminal.write(b"\n" * (self._mid_line and not self.cann))

    def _safe(self, name: str) -> str:
        return name if name.isprintable() else one_line(name)

    def _other(self, record: Other) -> str:
        if isinstance(record, Notice):
            return ""
        if isinstance(record, Head):
            return "" if self.cann and record.physical_core is not None else self._head(record)
        text = f"descId is {record.desc}, rsv is 0, timeStamp is {record.cycle}"
        for name, value in (("pcPtr", record.pc), ("entry", record.entry)):
            text += "" if value is None else f", {name} is {value}"
        return f"{text}.\n"

    def _head(self, head: Head) -> str:
        named = head.op_type and not (self.cann and head.block_initial_space == _ASSERT_ONLY_SLOT)
        fields = [head.core] if head.core else []
        fields += [f"{key}={v}" for key, name in _HEAD_FIELDS.items() if (v := getattr(head, name)) is not None]
        fields = fields or [f"file={os.path.basename(head.source)}"]  # an operator dump's own head
        text = f"opType={self._safe(head.op_type or '')}, " if named else ""
        text += _OVERFLOW if self.cann and head.rsv == OVERFLOWED else ""
        return self.terminal.styled(f"{text}DumpHead: {self._safe(', '.join(fields))}", "bold") + "\n"

    def _messages(self, rows: MessageRows) -> list[bytes]:
        if not self.terminal.interactive:
            return list(map(str.encode, rows.texts))
        styles = (
            rows.shared_index.tolist(),
            ["bold red" if shared.type == "assert" else "" for shared in rows.shared_fields],
        )
        return [
            "\n".join(
                self.terminal.styled(line, styles[1][shared]) for line in escape_controls(text).split("\n")
            ).encode()
            for shared, text in zip(styles[0], rows.texts, strict=True)
        ]

    def _frames(self, rows: TensorRows) -> tuple[list[bytes], Ints, Ints]:
        """The templates; each tensor's; and how many of its values go inside a shape's brackets, or -1."""
        shaped = rows.broadcast([shared.shape is not None for shared in rows.shared_fields])
        firsts, variant = group_rows(rows.shared_index, rows.count * shaped, rows.dump_size * shaped)
        frames = [
            self._frame(
                rows.shared_fields[rows.shared_index[row]], int(rows.count[row]), int(rows.dump_size[row]), int(times)
            )
            for row, times in zip(firsts, np.bincount(variant), strict=True)
        ]
        return [template for template, _ in frames], variant, ints([count for _, count in frames])[variant]

    def _breaker(self, nested: bool) -> Breaker | None:
        return brackets.shape_breaks if nested else brackets.wrap_breaks if self.cann else None

    def _tensors(self, rows: TensorRows, templates: list[bytes], variant: Ints, shown: Ints) -> list[Piece]:
        if not len(rows):
            return []
        nested = shown >= 0
        rows = replace(rows, count=np.where(nested, shown, rows.count))
        parts = []
        for data_type, typed in rows.by_data_type():
            for chosen in (typed[some] for some in rows_by_group(nested[typed])):
                tight = bool(nested[chosen[0]])
                bodies = spell_tensors(rows.take(chosen), data_type, self.floats, tight, self._breaker(tight))
                parts.append((chosen, list(map(self._mark, bodies)) if self.terminal.colour else bodies))
        bodies = in_row_order(len(rows), parts)
        return fill_tensors(
            templates, replace(rows, shared_index=variant), bodies, rows.desc, rows.addr, rows.dump_size
        )

    def _mark(self, body: Piece) -> Piece:
        if not isinstance(body, bytes):
            return (part for text in body for part in each(self._mark(text)))
        loud = self.terminal.styled(r"\g<0>", "bold red reverse").encode()
        return _NON_FINITE.sub(loud, body) if b"n" in body else body

    def _frame(self, shared: Tensor, count: int, dump_size: int, times: int) -> tuple[bytes, int]:
        """A tensor's template, and how many values go inside its shape's brackets (-1: all, in a flat list)."""
        header = self.terminal.styled(self._header(shared), "cyan").encode() + b"\n"
        closing = b"]\n" if shared.complete or self.cann else b", ...]\n"
        if not shared.shape:
            return header + b"[%b" + closing, -1
        size = math.prod(shared.shape)
        missing = max(size - count, 0)
        self._filler_allowance += _FILLERS_PER_VALUE * count * times
        nested = size > 0 and missing <= MAX_FILLERS and missing * times <= self._filler_allowance
        nested &= shared.data_type in dtypes.KNOWN  # a shape counts elements, not bytes
        if size != dump_size or not nested:
            verdict = ", data is not enough" if dump_size < size else ""
            verdict = ", dumpSize is greater than shapeSize" if dump_size > size else verdict
            header += f"shape is {list(shared.shape)}, dumpSize is {dump_size}{verdict}.\n".encode()
        if not nested:
            return header + b"[%b" + closing, -1
        self._filler_allowance -= missing * times
        dashes = brackets.fillers(shared.shape, count) if missing else b""
        return header + b"[" * len(shared.shape) + b"%b" + dashes + b"]" * len(shared.shape) + b"\n", min(count, size)

    def _header(self, shared: Tensor) -> str:
        """Takes the desc, the address and the size."""
        skip, headless = SKIP.decode(), self.cann and shared.physical_core is not None
        kind, _, block = (shared.core or "").partition("-")
        names = {"label": shared.label if shared.desc is None or not self.cann else None}
        text = f"[{self._literal(kind)} Block {self._literal(block)}] " * headless + "DumpTensor: "
        text += skip if shared.desc is None else "desc=%d, "
        text += "".join(f"{key}={self._literal(name)}, " for key, name in names.items() if name)
        text += skip if shared.addr is None else "addr=0x%x, " if headless else "addr=%x, "
        text += f"data_type={self._literal(shared.data_type)}, "
        text += f"position={self._literal(shared.position)}, " if shared.position else ""
        if not self.cann and (layout := dict(shared.details).get("format")):
            text += f"format={self._literal(str(layout))}, "
        return text + "dump_size=%d"

    def _literal(self, name: str) -> str:
        return literal(self._safe(name).encode()).decode()

    def _needs_sequence(self, batch: Batch) -> bool:
        """Whether some record's text depends on the one before, which is the slow way."""
        if self.core_on_each_line or any(shared.thread for shared in batch.messages.shared_fields):
            return True
        if self.cann:
            return False
        if self._mid_line or not all(map(str.endswith, batch.messages.texts, repeat("\n"))):
            return True
        others = [(order, record) for order, record in batch.others if not isinstance(record, Notice)]
        cores = {
            record.core
            for record in (*batch.tensors.shared_fields, *batch.messages.shared_fields, *(r for _, r in others))
        }
        if len(cores) == 1 and others and isinstance(others[0][1], Head):
            firsts = (*batch.tensors.order[:1], *batch.messages.order[:1])
            if all(others[0][0] <= order for order in firsts):
                self._core = others[0][1].core
        return bool(cores - {self._core})

    def _in_sequence(self, batch: Batch, pieces: list[Piece]) -> Iterator[Piece]:
        tensors: list[Any] = [batch.tensors.shared_fields[shared] for shared in batch.tensors.shared_index.tolist()]
        messages: list[Any] = [batch.messages.shared_fields[shared] for shared in batch.messages.shared_index.tolist()]
        records: list[Any] = batch.interleave(tensors, messages, [record for _, record in batch.others])
        for record, piece in zip(records, pieces, strict=True):
            if piece == b"":
                continue
            thread = (record.block, record.thread) if isinstance(record, Message) and record.thread else None
            moved = record.core != self._core or thread != self._thread
            if self._mid_line and (moved or record.type != "print") and not self.cann:
                self._mid_line = False
                yield b"\n"
            if moved:
                self._core, self._thread = record.core, thread
                yield self._introduce(record).encode()
            if self.core_on_each_line:
                yield self._prefixed(piece, record, self._mid_line)
            else:
                yield piece
            self._mid_line = isinstance(piece, bytes) and piece[-1] != 10

    def _introduce(self, record: Head | Tensor | Message | Timestamp) -> str:
        if isinstance(record, Message) and record.block and record.thread:
            if not self.cann:
                text = f"DumpHead: SIMT, block={_triple(record.block)}, thread={_triple(record.thread)}"
                return self.terminal.styled(text, "bold") + "\n" if self.heads and not self.core_on_each_line else ""
            if record.physical_core is not None:
                return ""
            op_type = f"opType={self._safe(self.op_type)}, " if self.op_type else ""
            return f"{op_type}blockId={record.block[0]}, threadId={record.thread[0]}\n"
        if self.cann or self.core_on_each_line or not self.heads or isinstance(record, Head):
            return ""
        return self._head(Head(source=record.source, core=record.core or "unknown", op_type=self.op_type))

    def _prefixed(self, piece: Piece, record: Any, mid_line: bool) -> Piece:
        name = record.core or "-"
        if isinstance(record, Message) and record.block and record.thread:
            name += _triple(record.block) + _triple(record.thread)
        prefix = f"{self._safe(name)}: ".encode()

        def parts(mid_line: bool) -> Iterator[bytes]:
            for text in filter(None, each(piece)):
                yield prefix * (not mid_line) + text[:-1].replace(b"\n", b"\n" + prefix) + text[-1:]
                mid_line = text[-1] != 10

        return b"".join(parts(mid_line)) if isinstance(piece, bytes) else parts(mid_line)


def _triple(numbers: tuple[int, int, int]) -> str:
    return f"({','.join(map(str, numbers))})"
