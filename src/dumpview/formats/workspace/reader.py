"""Workspace dumps: find each slot's head, name its core, and read its records."""

from collections.abc import Generator, Iterator
from types import SimpleNamespace
from typing import Literal

import numpy as np

from dumpview.formats.device import codes
from dumpview.formats.device.decode import WORKSPACE, Decoder, Origin, disagrees, ordered_by_offset, payload_sizes
from dumpview.formats.device.framing import head_at, heads_at, walk
from dumpview.formats.device.schemas import RECORD_ALIGNMENT, DumpHead, Meta, RecordHead
from dumpview.formats.golden.signatures import SAMPLE, opens_arrays
from dumpview.formats.options import ReadOptions
from dumpview.formats.workspace.cores import core_name, proven_chip
from dumpview.formats.workspace.heads import MAGIC_AT, find_damaged_head, find_head
from dumpview.formats.workspace.missing import HeadCount
from dumpview.formats.workspace.simt import opens_thread, read_threads
from dumpview.io.stream import PIECE, Stream
from dumpview.messages import Text, plural
from dumpview.model.batch import Batch
from dumpview.model.chips import A2, ASCEND_950, Chip
from dumpview.model.columns import Ints
from dumpview.model.records import OVERFLOW_WARNING, OVERFLOWED, Head, Notice, Other

MAX_SLOT_SIZE = 256 << 20
_OPENING = DumpHead.size + Meta.size
_SMALLEST_USUAL_SLOT = 1024
_MAX_BAD_HEADS = 1000


def _head_error(head: SimpleNamespace) -> str | None:
    size, free = head.block_initial_space, head.block_remain_len
    if not DumpHead.size <= size <= MAX_SLOT_SIZE or size % RECORD_ALIGNMENT:
        return Text("it gives a slot size of {size} bytes", size=size)
    if free > size - DumpHead.size or free % RECORD_ALIGNMENT:
        return Text("it gives {free} free bytes in a slot of {size}", free=free, size=size)
    return Text("it gives the slot number {slot}", slot=head.core) if head.core >= ASCEND_950.slots else None


def _meta_after_head(opening: bytes) -> SimpleNamespace | None:
    if len(opening) < _OPENING:
        return None
    meta = Meta.read(opening, DumpHead.size)
    return meta if meta.tag == codes.META else None


def _core_type(meta: SimpleNamespace | None) -> str | None:
    return codes.META_CORE_TYPES.get(meta.core_type) if meta else None


class WorkspaceReader:
    """Reads to the stream's end, or to `end`. `start` is where the area began, if unused slots have been passed,
    and `opening` then holds its first bytes.

    An *image* is one launch's array of slots.
    """

    def __init__(
        self,
        stream: Stream,
        source: str,
        options: ReadOptions,
        *,
        end: int | None = None,
        start: int | None = None,
        opening: bytes = b"",
    ) -> None:
        self.found = False
        self._stream, self._source, self._options = stream, source, options
        self._start, self._end = stream.offset if start is None else start, end
        self._opening = opening or self._peek(SAMPLE)
        self._image_start = self._slot_size = 0
        self._used_end = 0  # where the last slot's records ended
        self._launch = -1
        self._chip: Chip | None = None  # by which this image's cores are named
        self._proven_chip: Chip | None = None
        self._bad_heads: list[tuple[int, str]] = []  # the offset and the error of each impossible head
        self._count = HeadCount()

    def read(self, growing: bool = False) -> Iterator[Batch]:
        yield from self
        if self.found:
            yield Batch()  # it is a dump, even if every slot is idle

    def __iter__(self) -> Iterator[Batch]:
        while (yield from self._seek_head()):
            yield from self._at_magic()
        yield from self._leave_image(self._stream.offset)
        if not self.found:
            yield from self._report_bad_heads(self._start, _SMALLEST_USUAL_SLOT)

    @property
    def _likely_chip(self) -> Chip:
        return self._options.chip or self._chip or A2

    def _peek(self, count: int) -> bytes:
        return self._stream.peek(count if self._end is None else min(count, self._end - self._stream.offset))

    def _skip_to(self, offset: int) -> None:
        self._stream.skip((offset if self._end is None else min(offset, self._end)) - self._stream.offset)

    def _seek_head(self) -> Generator[Batch, None, bool]:
        """Move on to the next magic, and report the damaged heads on the way. Returns False at the end."""
        most = 2 * _OPENING  # mostly the next slot follows at once, and may be one to skip unread
        while True:
            found = find_head(data := self._peek(most))
            meta_at = find_damaged_head(data if found < 0 else data[: found + Meta.size])
            if meta_at >= 0:
                at = max(self._stream.offset + meta_at - DumpHead.size, self._start)
                yield self._lost_slot(at, Text("its magic is wrong or misplaced"))
                self._stream.skip(meta_at + Meta.size)
            elif found >= 0:
                self._stream.skip(found)
                return True
            elif len(data) < most:
                self._stream.skip(len(data))
                return False
            else:
                self._stream.skip(most - _OPENING)
                most = min(8 * most, PIECE)

    def _notice(
        self, level: Literal["problem", "warning"], at: int, text: str, core: str | None = None, kind: str | None = None
    ) -> Batch:
        return Batch.of([Notice(**self._origin(core), offset=at, type=level, message=text, kind=kind)])

    def _lost_slot(self, at: int, cause: str | None) -> Batch:
        self.found = True
        self._count.add()
        return self._notice("problem", at, Text("a DumpHead is damaged: {cause}; its slot is lost", cause=cause))

    def _slot_at(self, offset: int) -> int | None:
        """The number of the current image's slot that starts at this offset."""
        if self._launch < 0 or (offset - self._image_start) % self._slot_size:
            return None
        slot = (offset - self._image_start) // self._slot_size
        return slot if slot < ASCEND_950.slots else None

    def _at_magic(self) -> Iterator[Batch]:
        at, opening = self._stream.offset, self._peek(_OPENING)
        expected = self._slot_at(at)
        if len(opening) < DumpHead.size:
            yield from self._pass_over_magic(at, expected, Text("the input ends inside it"))
            return
        head, meta = DumpHead.read(opening), _meta_after_head(opening)
        if meta and expected is None and opens_thread(head, meta):
            self.found = True
            yield from read_threads(self._stream, self._peek(PIECE), self._origin("SIMT"))
            return
        error = _head_error(head) or self._size_error(head, expected)
        in_place = expected is not None or at - self._start == head.core * head.block_initial_space
        if not error and (meta or in_place):
            yield from self._enter_image(at, head)
            self._count.add(head, meta)
            yield from self._slot(at, head, meta)
        elif meta and meta.core_type in codes.META_CORE_TYPES:  # too much for chance, wherever it is
            yield self._lost_slot(at, error)
            self._stream.skip(_OPENING)
        else:
            yield from self._pass_over_magic(at, expected, error)

    def _size_error(self, head: SimpleNamespace, expected: int | None) -> str | None:
        # Slot 0 can open a new launch, whose slots may be of another size.
        if expected and head.core == expected and head.block_initial_space != self._slot_size:
            template = "it gives a slot size of {size} bytes, but the other slots have {usual}"
            return Text(template, size=head.block_initial_space, usual=self._slot_size)
        return None

    def _pass_over_magic(self, at: int, expected: int | None, error: str | None) -> Iterator[Batch]:
        """The magic can turn up by chance in scratch memory; it is damage only where a slot starts."""
        if error and len(self._bad_heads) < _MAX_BAD_HEADS:
            self._bad_heads.append((at, error))
        if expected is not None:
            yield from self._report_bad_heads(self._image_start, self._slot_size)
        self._stream.skip(MAGIC_AT)

    def _report_bad_heads(self, image_start: int, slot_size: int) -> Iterator[Batch]:
        for at, error in self._bad_heads:
            if at == self._start or (at >= image_start and (at - image_start) % slot_size == 0):
                yield self._lost_slot(at, error)
        self._bad_heads.clear()

    def _enter_image(self, at: int, head: SimpleNamespace) -> Iterator[Batch]:
        start = at - head.core * head.block_initial_space
        if self._launch < 0 or (start, head.block_initial_space) != (self._image_start, self._slot_size):
            overlaps = self._launch >= 0 and start < self._used_end
            if self._launch < 0:
                yield from self._report_lead(start - self._start, head.block_initial_space)
            else:
                yield from self._leave_image(start)
            self._launch += 1
            self._image_start, self._slot_size = start, head.block_initial_space
            self._chip = self._proven_chip = None
            if overlaps:
                text = Text("slot {slot} is not at its expected offset, so it is read as a new launch", slot=head.core)
                yield self._notice("warning", at, text)
        self.found = True
        yield from self._report_bad_heads(self._image_start, self._slot_size)

    def _report_lead(self, size: int, slot_size: int) -> Iterator[Batch]:
        """Of the bytes before the first slot. Scratch memory can follow an image, but never comes first."""
        is_blank = size <= len(self._opening) and len(set(self._opening[:size])) == 1
        if size > 0 and size % slot_size and not is_blank and not opens_arrays(self._opening):
            template = (
                "{size} not read: the data before the first slot is not part of the workspace, "
                "and may be a damaged dump of another format"
            )
            text = Text(template, size=plural(size, "1 byte", "{count:,} bytes"))
            yield self._notice("warning", self._start, text, kind="incomplete")

    def _leave_image(self, end: int) -> Iterator[Batch]:
        if self._launch < 0:
            return
        slots_begun = -((self._image_start - end) // self._slot_size)
        for text, kind in self._count.shortfalls(self._likely_chip, slots_begun):
            yield self._notice("warning", min(self._used_end, self._stream.offset), text, kind=kind)
        self._count = HeadCount()

    def _origin(self, core: str | None) -> Origin:
        return {"source": self._source, "launch": max(self._launch, 0), "core": core}

    def _identify_chip(self, slot: int, core_type: str | None) -> Iterator[Batch]:
        """Settle which chip names the image's cores, and announce one that this slot proves."""
        proven = proven_chip(slot, core_type)
        if self._chip is None and slot >= A2.first_cube_slot:
            if proven is None and self._opens_950_cube_slots(slot):
                proven = ASCEND_950
            self._chip = proven or A2
        if proven and self._proven_chip is None:
            self._proven_chip = proven
            yield Batch(chip=proven)

    def _opens_950_cube_slots(self, slot: int) -> bool:
        """For the image's first cube core, in one of the few slots where both chips have cube cores."""
        if slot == ASCEND_950.first_cube_slot:
            return True
        if slot < ASCEND_950.first_cube_slot or self._slot_size > 4 * PIECE:
            return False
        ahead = (A2.slots - slot) * self._slot_size
        beyond = self._peek(ahead + DumpHead.size)[ahead:]
        return len(beyond) == DumpHead.size and find_head(beyond) == 0 and DumpHead.read(beyond).core == A2.slots

    def _head_record(self, at: int, head: SimpleNamespace, meta: SimpleNamespace | None, origin: Origin) -> Head:
        return Head(
            **origin,
            offset=at,
            op_type=self._options.op_type,
            core_type="MIX" if meta and meta.mix else _core_type(meta),
            block_dim=meta.block_dim if meta else None,
            total_block_num=head.total_block_num,
            block_remain_len=head.block_remain_len,
            block_initial_space=head.block_initial_space,
            rsv=head.rsv,
            magic=f"{head.magic:x}",
            slot=head.core,
        )

    def _slot(self, at: int, head: SimpleNamespace, meta: SimpleNamespace | None) -> Iterator[Batch]:
        yield from self._identify_chip(head.core, _core_type(meta))
        core = core_name(head.core, _core_type(meta), self._likely_chip)
        used = head.block_initial_space - head.block_remain_len
        has_records = used > (_OPENING if meta else DumpHead.size)
        overflowed = head.rsv == OVERFLOWED
        intact = True
        self._used_end = at + used
        if (has_records or overflowed) and self._options.wants_core(core):
            origin = self._origin(core)
            opening: list[Other] = [self._head_record(at, head, meta, origin)] if has_records else []
            if overflowed:
                opening.append(Notice(**origin, offset=at, type="warning", message=OVERFLOW_WARNING, kind="overflow"))
            self._stream.skip(DumpHead.size)
            intact = yield from self._records(at + used, origin, opening)
        if intact:
            self._skip_to(at + used)
            # A file that was cut right after its last record can have the next launch appended there.
            if not self._opens_image(self._peek(_OPENING)):
                self._skip_to(at + head.block_initial_space)

    @staticmethod
    def _opens_image(opening: bytes) -> bool:
        if len(opening) < _OPENING or find_head(opening) != 0:
            return False
        head = DumpHead.read(opening)
        return not _head_error(head) and head.core == 0 and Meta.read(opening, DumpHead.size).tag == codes.META

    def _records(self, end: int, origin: Origin, opening: list[Other]) -> Generator[Batch, None, bool]:
        """Yield `opening` and the records up to `end`. Returns False after damage, when the head may be wrong too."""
        decoder, want = Decoder(WORKSPACE, lambda block: origin, doubles=self._likely_chip == ASCEND_950), PIECE
        while True:
            left = end - (base := self._stream.offset)
            data = self._peek(min(left, want))
            bounds = walk(data, 0, len(data))
            good = _count_sound_records(data, bounds, left)
            if good or opening:
                batch = decoder.decode(data, base, bounds[:good])
                batch.others[:0], opening = ordered_by_offset(opening), []
                yield batch
            stop = int(bounds[good])
            self._stream.skip(stop)
            if stop == left:
                return True
            size = RecordHead.size + head_at(data, stop)[1]
            if good < len(bounds) - 1 or size % RECORD_ALIGNMENT or stop + size > left:
                why = Text("a record's length ({length}) is invalid", length=size - RecordHead.size)
            elif len(data) < min(left, want):
                why = Text("the input ends here, in the middle of a slot")
            else:
                want = max(PIECE, size)
                continue
            text = Text("{cause}; the rest of the slot ({size} bytes) is lost", cause=why, size=left - stop)
            yield self._notice("problem", base + stop, text, origin["core"])
            return False


def _count_sound_records(data: bytes, bounds: Ints, end: int) -> int:
    """How many of the records come before one whose length looks sound but leads astray."""
    offsets = bounds[:-1]
    tags = heads_at(data, offsets)["tag"].copy()
    known = np.logical_or.reduce([tags == tag for tag in WORKSPACE.least_sizes])
    if known.all() and (bounds[-1] == end or len(data) < end):
        return len(offsets)
    # A tensor's count vouches for its length; when it does not, and nothing sensible follows, the length is wrong.
    tensors = np.flatnonzero((tags == codes.TENSOR) & (np.diff(bounds) >= WORKSPACE.tensor.size))
    mismatched = tensors[disagrees(*payload_sizes(WORKSPACE, WORKSPACE.tensor.gather(data, offsets[tensors])))]
    astray = mismatched[~np.append(known, bounds[-1] == end)[mismatched + 1]]
    return int(astray[0]) if len(astray) else len(offsets)
