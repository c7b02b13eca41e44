"""Turn the records found in a slot or a lap into a batch, a column at a time."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Any, Literal

import numpy as np

from dumpview.formats.device import codes, schemas
from dumpview.formats.device.framing import heads_at
from dumpview.formats.device.printf import Messages
from dumpview.io.layout import Layout
from dumpview.messages import Text, plural
from dumpview.model import dtypes
from dumpview.model.batch import NO_VALUES, Batch, MessageRows, TensorRows
from dumpview.model.columns import Ints, continue_ranks, group_rows, ints
from dumpview.model.dtypes import Array
from dumpview.model.records import Message, Notice, Other, Tensor, Timestamp

Origin = dict[str, Any]  # the fields of `Located` that many records share


@dataclass
class RecordLayouts:
    """How records differ between workspaces and ring files."""

    tensor: Layout
    stamp: Layout
    messages: dict[int, Layout]  # what comes before the argument table, by tag
    bookkeeping_tags: tuple[int, ...]  # tags that are no record of the user's

    @cached_property
    def least_sizes(self) -> dict[int, int]:
        return {
            codes.TENSOR: self.tensor.size,
            codes.SHAPE: schemas.Shape.size,
            codes.TIME_STAMP: self.stamp.size,
            **{tag: head.size + schemas.Cell.size for tag, head in self.messages.items()},
            **dict.fromkeys(self.bookkeeping_tags, schemas.RecordHead.size),
        }

    def rows_by_tag(self, tags: Array, sizes: Ints) -> dict[int, Ints]:
        """For each known tag, the records that have it and are long enough for it."""
        return {
            tag: np.flatnonzero(has_tag & (sizes >= least)) if (has_tag := tags == tag).any() else ints()
            for tag, least in self.least_sizes.items()
        }


WORKSPACE = RecordLayouts(
    tensor=schemas.DumpTensorHead,
    stamp=schemas.TimeStamp,
    messages=dict.fromkeys((codes.PRINT, codes.ASSERT, codes.THREAD_MESSAGE), schemas.RecordHead),
    bookkeeping_tags=(codes.META,),
)
RING = RecordLayouts(
    tensor=schemas.RingTensorHead,
    stamp=schemas.RingTimeStamp,
    messages={
        **dict.fromkeys((codes.PRINT, codes.ASSERT), schemas.RingMessageHead),
        **dict.fromkeys((codes.SIMT_PRINT, codes.SIMT_ASSERT), schemas.SimtMessageHead),
    },
    bookkeeping_tags=(codes.SKIP, codes.SIMT_UNFINISHED),
)
# Bytes per unit of a tensor's count, by type code; 0 for a type that we do not know.
_ITEM_SIZES = np.zeros(max(codes.DATA_TYPES) + 2, np.int64)  # the last stands for all larger codes
_ITEM_SIZES[list(codes.DATA_TYPES)] = [dtypes.KNOWN[name].itemsize for name in codes.DATA_TYPES.values()]


def _item_sizes(heads: Array) -> Ints:
    return ints(_ITEM_SIZES.take(heads["data_type"], mode="clip"))


def payload_sizes(layouts: RecordLayouts, heads: Array) -> tuple[Ints, Ints]:
    """For tensor heads: the bytes that each says are data, and the bytes that its record has for them."""
    available = ints(heads["length"]) + schemas.RecordHead.size - layouts.tensor.size
    claimed = ints(heads["count"]) * _item_sizes(heads) if layouts is WORKSPACE else ints(heads["payload_size"])
    return np.where(claimed == 0, available, claimed), available


def disagrees(claimed: Ints, available: Ints) -> Array:
    return (claimed > available) | (available - claimed >= schemas.PAYLOAD_ALIGNMENT)


def ordered_by_offset(records: list[Other]) -> list[tuple[int, Other]]:
    """As `Batch.others` holds them. Records at the same offset keep their order."""
    return [(record.offset or 0, record) for record in sorted(records, key=attrgetter("offset"))]


@dataclass
class Decoder:
    """Decodes one core's buffer, piece by piece. `origin` names the core of a ring record's block."""

    layouts: RecordLayouts
    origin: Callable[[int | None], Origin]
    loops: Counter[tuple[str | None, int]] = field(default_factory=Counter)
    doubles: bool = False  # whether the chip can print them
    _shape: Array = field(default_factory=lambda: np.zeros(1, schemas.Shape.dtype))
    _unknown_types: set[str] = field(default_factory=set)

    def decode(self, data: bytes, base: int, offsets: Ints) -> Batch:
        """The records at `offsets` of `data`, which starts at file offset `base`."""
        self._base = base
        self._others: list[Other] = []
        heads = heads_at(data, offsets)
        tags, sizes = heads["tag"].copy(), np.add(heads["length"], schemas.RecordHead.size, dtype=np.int64)
        rows = self.layouts.rows_by_tag(tags, sizes)
        if sum(map(len, rows.values())) < len(tags):
            self._report_unreadable(offsets, tags, sizes, np.concatenate(list(rows.values())))
        self._report_surplus(offsets, sizes, rows)
        for at in offsets[rows.get(codes.SIMT_UNFINISHED, ints())].tolist():
            self._notice("warning", at, Text("a SIMT message was still being written, so it has no text"))
        self._stamps(data, offsets[rows[codes.TIME_STAMP]])
        tensors = self._tensors(data, offsets[rows[codes.TENSOR]], offsets[rows[codes.SHAPE]])
        chosen = np.sort(np.concatenate([rows[tag] for tag in self.layouts.messages]), kind="stable")
        are_adjacent = len(chosen) and chosen[-1] - chosen[0] < len(chosen)
        some = slice(chosen[0], chosen[-1] + 1) if are_adjacent else chosen  # a slice copies nothing
        messages = self._messages(data, offsets[some], sizes[some], tags[some])
        return Batch(tensors, messages, ordered_by_offset(self._others))

    def _notice(self, level: Literal["problem", "warning"], at: int, text: str, block: int | None = None) -> Notice:
        notice = Notice(**self.origin(block), offset=self._base + int(at), type=level, message=text)
        self._others.append(notice)
        return notice

    def _report_unreadable(self, offsets: Ints, tags: Array, sizes: Ints, readable: Ints) -> None:
        """Once for each run of such records."""
        edges = np.flatnonzero(np.diff(np.bincount(readable, minlength=len(tags)) == 0, prepend=False, append=False))
        for first, stop in edges.reshape(-1, 2).tolist():
            tag, more = int(tags[first]), stop - first - 1
            is_known = tag in self.layouts.least_sizes
            what = Text("a record with tag {tag} is too short" if is_known else "unknown record tag {tag}", tag=tag)
            template = (
                "{what}; it and {more} more like it were skipped ({size} bytes)"
                if more
                else "{what}; the record was skipped ({size} bytes)"
            )
            self._notice(
                "problem", offsets[first], Text(template, what=what, more=more, size=int(sizes[first:stop].sum()))
            )

    def _report_surplus(self, offsets: Ints, sizes: Ints, rows_by_tag: dict[int, Ints]) -> None:
        """A record of a fixed size that is too long has swallowed the next, or was of another type."""
        fixed = {codes.SHAPE: schemas.Shape, codes.TIME_STAMP: self.layouts.stamp}
        if self.layouts is WORKSPACE:
            fixed[codes.META] = schemas.Meta
        for tag, layout in fixed.items():
            rows = rows_by_tag[tag][sizes[rows_by_tag[tag]] > layout.size]
            if len(rows):
                surplus = plural(int((sizes[rows] - layout.size).sum()), "1 byte", "{count:,} bytes")
                template = "{surplus} not read: a record with tag {tag} is longer than the expected {size} bytes"
                text = Text(template, surplus=surplus, tag=tag, size=layout.size)
                self._notice("warning", offsets[rows[0]], text).kind = "incomplete"

    def _stamps(self, data: bytes, offsets: Ints) -> None:
        heads, names = self.layouts.stamp.gather(data, offsets), codes.STAMP_NAMES
        columns = [
            heads[name].tolist() if name in self.layouts.stamp.names else [None] * len(heads)
            for name in ("block", "desc", "cycle", "pc", "entry")
        ]
        self._others += [
            Timestamp(**self.origin(block), offset=at, desc=desc, name=names.get(desc), cycle=cycle, pc=pc, entry=entry)
            for at, block, desc, cycle, pc, entry in zip((offsets + self._base).tolist(), *columns, strict=True)
        ]

    def _shapes(self, data: bytes, tensors: Ints, heads: Array, shapes: Ints) -> Ints:
        """A row per tensor: its rank, then its sizes. A shape record counts for the next tensor only."""
        known = np.concatenate([self._shape, schemas.Shape.gather(data, shapes)])
        latest = np.searchsorted(shapes, tensors)
        is_pending = not len(tensors) or latest[-1] < len(shapes)
        self._shape = known[-1:] if is_pending else np.zeros_like(self._shape)
        has_own = heads["rank"] != 0 if self.layouts is RING else np.False_
        if not (known["rank"].any() or has_own.any()):
            return np.zeros((len(tensors), 1), np.int64)
        follows_shape = np.diff(latest, prepend=-1) != 0
        rank, sizes = np.where(follows_shape, known["rank"][latest], 0), known["sizes"][latest]
        if has_own.any():
            rank[has_own], sizes[has_own] = heads["rank"][has_own], heads["sizes"][has_own]
        for row in np.flatnonzero(rank > schemas.MAX_RANK):
            template = "a shape has an invalid number of dimensions ({rank}); the tensor is read without its shape"
            self._notice("problem", tensors[row], Text(template, rank=int(rank[row])))
            rank[row] = 0
        sizes = np.where(np.arange(schemas.MAX_RANK) < rank[:, None], sizes, 0)
        return ints(np.column_stack([rank, sizes[:, : rank.max(initial=0)]]))

    def _tensors(self, data: bytes, offsets: Ints, shape_offsets: Ints) -> TensorRows:
        if not (len(offsets) or len(shape_offsets)):
            return TensorRows()
        heads = self.layouts.tensor.gather(data, offsets)
        shapes = self._shapes(data, offsets, heads, shape_offsets)
        item_sizes, none = _item_sizes(heads), np.zeros(len(heads), "u1")
        blocks = heads["block"] if self.layouts is RING else none
        # An unknown type's padding cannot be told from its data, so its count is kept for `--as`.
        elements = none if self.layouts is RING else np.where(item_sizes == 0, heads["count"], 0)
        columns = (blocks, heads["data_type"], heads["position"], elements, *shapes.T)
        firsts, shared_index = group_rows(*columns)
        shared_fields = list(map(self._shared_tensor_fields, *(one[firsts].tolist() for one in (offsets, *columns))))
        claimed, available = payload_sizes(self.layouts, heads)
        count = np.minimum(claimed, available) // np.maximum(item_sizes, 1)
        place = offsets + self._base
        rows = TensorRows(
            shared_fields=shared_fields,
            data=data,
            shared_index=shared_index,
            order=place,
            place=place,
            desc=ints(heads["desc"]),
            loop=self._number_loops(blocks, heads["desc"]),
            addr=ints(heads["addr"]),
            dump_size=count,
            start=offsets + self.layouts.tensor.size,
            count=count,
        )
        for row in np.flatnonzero(disagrees(claimed, available)).tolist():
            template = (
                "a tensor of {size} bytes is in a record with space for only {space}; the tensor is lost"
                if claimed[row] > available[row]
                else "a tensor of {size} bytes is in a record with space for {space}; the extra bytes were skipped"
            )
            text = Text(template, size=int(claimed[row]), space=int(available[row]))
            self._notice("problem", offsets[row], text, int(blocks[row]))
        return _unpack_nibbles(rows.take(claimed <= available) if (claimed > available).any() else rows)

    def _shared_tensor_fields(
        self, at: int, block: int, code: int, position: int, elements: int, rank: int, *sizes: int
    ) -> Tensor:
        name = codes.DATA_TYPES.get(code, f"unknown({code})")
        if code not in codes.DATA_TYPES and name not in self._unknown_types:
            self._unknown_types.add(name)
            template = (
                "data type {code} is unknown, so such tensors are shown as bytes, padding included. "
                "Give their type with --as TYPE"
                if self.layouts is WORKSPACE
                else "data type {code} is unknown, so such tensors are shown as bytes. Give their type with --as TYPE"
            )
            self._notice("warning", at, Text(template, code=code), block).kind = "untyped"
        return Tensor(
            **self.origin(block),
            offset=0,
            desc=0,
            addr=0,
            data_type=name,
            position=codes.POSITIONS.get(position, str(position)),
            shape=sizes[:rank] or None,
            details=(("elements", elements),) if elements else (),
            _raw=NO_VALUES,
        )

    def _number_loops(self, blocks: Array, descs: Array) -> Ints:
        firsts, group = group_rows(blocks, descs)
        cores = (self.origin(block)["core"] for block in blocks[firsts].tolist())
        return continue_ranks(group, zip(cores, descs[firsts].tolist(), strict=True), self.loops)

    def _messages(self, data: bytes, offsets: Ints, sizes: Ints, tags: Array) -> MessageRows:
        if not len(offsets):
            return MessageRows()
        starts = offsets + self.layouts.messages[codes.PRINT].size
        simt_rows = np.flatnonzero((tags == codes.SIMT_PRINT) | (tags == codes.SIMT_ASSERT))
        starts[simt_rows] = offsets[simt_rows] + schemas.SimtMessageHead.size
        messages = Messages(data, starts, offsets + sizes, doubles=self.doubles)
        for row, why in messages.lost.items():
            self._notice("problem", offsets[row], why)
        for row, size in messages.swallowed():
            text = Text("a message's length also covers the records after it; they are lost ({size} bytes)", size=size)
            self._notice("problem", offsets[row], text)
        for row, why in list(messages.warnings.items())[:1]:
            self._notice("warning", offsets[row], why)
        owners = [tags]
        if self.layouts is RING:
            if codes.ASSERT_MARK.encode() in messages.texts.data:  # CANN 9.0 gives a failed assert the tag of a printf
                tags[(tags == codes.PRINT) & [codes.ASSERT_MARK in text for text in messages.texts]] = codes.ASSERT
            owners.append(schemas.RingMessageHead.gather(data, offsets)["block"])
        if len(simt_rows):
            heads = np.zeros(len(tags), schemas.SimtMessageHead.dtype)
            heads[simt_rows] = schemas.SimtMessageHead.gather(data, offsets[simt_rows])
            owners += [*heads["block"].T, *heads["thread"].T]
        return messages.rows(offsets + self._base, self._shared_message_fields, *owners)

    def _shared_message_fields(self, tag: int, block: int | None = None, *simt: int) -> Message:
        origin = self.origin(block)
        if tag in (codes.SIMT_PRINT, codes.SIMT_ASSERT):
            origin = {**origin, "core": "SIMT", "block": simt[:3], "thread": simt[3:]}
        return Message(**origin, offset=0, type="assert" if tag in (codes.ASSERT, codes.SIMT_ASSERT) else "print")


def _unpack_nibbles(rows: TensorRows) -> TensorRows:
    """Append the data once more at one value to a byte, and point the tensors of packed types there."""
    data_types = [dtypes.named(shared.data_type) for shared in rows.shared_fields]
    packed = rows.broadcast([data_type.packed for data_type in data_types])
    if packed.any():
        packed_type = next(data_type for data_type in data_types if data_type.packed)  # the float4s, all alike
        rows.start = np.where(packed, len(rows.data) + 2 * rows.start, rows.start)
        rows.count = rows.dump_size = np.where(packed, 2 * rows.count, rows.count)
        rows.data += packed_type.from_bytes(rows.data).tobytes()
    return rows
