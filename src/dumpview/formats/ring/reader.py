"""Ring files of CANN 9: one per physical core, holding the laps of its ring buffer."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

import numpy as np

from dumpview.formats.device import codes
from dumpview.formats.device.decode import RING, Decoder, Origin, ordered_by_offset
from dumpview.formats.device.schemas import RECORD_ALIGNMENT, RING_MAGIC, RING_OVERHEAD, RecordHead, RingHead
from dumpview.formats.options import ReadOptions
from dumpview.formats.ring import MAX_RING_SIZE
from dumpview.formats.ring.finder import Piece, RecordFinder
from dumpview.formats.ring.heads import chip_of, core_type_in_head, core_type_in_records
from dumpview.io.stream import Stream
from dumpview.messages import Text
from dumpview.model.batch import Batch
from dumpview.model.chips import A2, ASCEND_950
from dumpview.model.records import Head, Notice, Timestamp, core_rank

_ANOTHER_PROCESS = Text(
    "another process wrote to this file: from here on, the loops of two processes are counted as one and their "
    "records may be mixed; give each rank its own dump path"
)
_TYPE_IS_A_GUESS = (
    "CANN 9.0 files vector cores as cube cores, and nothing here tells which this is; such cores are named AIC"
)
_RENAMED = "this core turns out to be a vector core that CANN 9.0 filed as a cube core; until here it was named AIC"
_OVERWRITTEN = (
    "the ring was overwritten before it was saved. Records are missing or out of order and loop numbers are wrong, "
    "so a comparison by loop cannot be trusted; raise simd_printf_fifo_size_per_core in acl.json"
)


@dataclass
class RingSource:
    """What the ring files of one folder share."""

    name: str
    loops: Counter[tuple[str | None, int]] = field(default_factory=Counter)
    first_files: dict[str, str] = field(default_factory=dict)  # by core
    warned_of_order: set[str] = field(default_factory=set)
    warned_of_type: bool = False


class RingReader:
    """Reads the part of each process that wrote to the file."""

    def __init__(self, stream: Stream, path: str, source: RingSource, options: ReadOptions) -> None:
        self._stream, self._path, self._source, self._options = stream, path, source, options
        self._part: _PartReader | None = None

    def read(self, growing: bool = False) -> Iterator[Batch]:
        """The records up to the file's end. If it is `growing`, a later call goes on from there."""
        while True:
            if self._part is None:
                if growing and len(self._stream.peek(RingHead.size)) < RingHead.size:
                    return
                self._part = _PartReader(self._stream, self._path, self._source, self._options)
                yield self._part.read_head()
            yield from self._part.read(growing)
            if not self._part.is_at_next_head():
                return
            self._part = None


class _PartReader:
    """Reads one head, and the records up to the next."""

    def __init__(self, stream: Stream, path: str, source: RingSource, options: ReadOptions) -> None:
        self._stream, self._path, self._source, self._options = stream, path, source, options
        self._head = RingHead.read(stream.peek(RingHead.size).ljust(RingHead.size, b"\0"))
        chip = options.chip or chip_of(self._head)
        known_type = core_type_in_head(self._head, chip)
        self._core_type, self._type_is_known = known_type or "AIC", known_type is not None
        self._origin = cache(self._origin_of)
        self._decoder = Decoder(RING, self._origin, source.loops, doubles=chip == ASCEND_950)
        self._cores: set[str] = set()

    def _origin_of(self, block: int | None) -> Origin:
        core = None if block is None else f"{self._core_type}-{block}"
        return {
            "source": self._source.name,
            "core": "SIMT" if self._core_type == "SIMT" else core,
            "physical_core": self._head.physical_core,
            "file": self._path,
        }

    def _notice(
        self, level: Literal["problem", "warning"], at: int, text: str, core: str | None = None, kind: str | None = None
    ) -> Notice:
        origin: Origin = {**self._origin(None), "core": core}
        return Notice(**origin, offset=at, type=level, message=text, kind=kind)

    def read_head(self) -> Batch:
        at = self._stream.offset
        ring_size, flaws = _ring_size_and_flaws(self._head)
        notices = [self._notice("problem", at, f"the ring file's head is impossible: it has {flaw}") for flaw in flaws]
        if len(self._stream.read(RingHead.size)) < RingHead.size:
            ring_size, notices = 0, [self._notice("problem", self._stream.offset, "the ring file ends inside its head")]
        self._finder = RecordFinder(self._stream, self._head, ring_size)
        batch = Batch.of([self._notice("warning", at, _ANOTHER_PROCESS, kind="mixed"), *notices] if at else notices)
        if not notices and chip_of(self._head) == A2:
            batch.chip = A2
        return batch

    def is_at_next_head(self) -> bool:
        return self._finder.is_at_next_head()

    def read(self, growing: bool) -> Iterator[Batch]:
        for piece in self._finder.pieces(growing):
            notices = list(self._settle_core_type(piece))
            notices += [self._notice(one.level, piece.base + one.at, one.text, kind=one.kind) for one in piece.remarks]
            batch = self._with_heads_and_notices(self._decoder.decode(piece.data, piece.base, piece.offsets), notices)
            if piece.overwritten:
                batch.others += self._overwritten(piece.overwritten, piece.base + piece.end)
            yield batch

    def _settle_core_type(self, piece: Piece) -> Iterator[Notice]:
        if self._type_is_known or not len(piece.offsets):
            return
        if proven := core_type_in_records(piece.data, piece.offsets):
            if proven != self._core_type and self._cores:
                yield self._notice("warning", piece.base, _RENAMED)
            self._core_type, self._type_is_known = proven, True
            self._origin.cache_clear()
        elif not self._source.warned_of_type:
            self._source.warned_of_type = True
            yield self._notice("warning", piece.base, _TYPE_IS_A_GUESS)

    def _overwritten(self, sign: str, at: int) -> Iterator[tuple[int, Notice]]:
        for core in sorted(self._cores, key=core_rank):
            yield at, self._notice("warning", at, f"{sign}: {_OVERWRITTEN}", core, kind="overflow")

    def _with_heads_and_notices(self, batch: Batch, notices: list[Notice]) -> Batch:
        """Add the notices, and a head in front of each block's first record."""
        others = [record for _, record in batch.others]
        sightings = [(record.offset or 0, record.core) for record in others if isinstance(record, Timestamp)]
        for rows in (batch.tensors, batch.messages):
            indices, first_rows = np.unique(rows.shared_index, return_index=True)
            for index, row in zip(indices, first_rows, strict=True):
                sightings.append((int(rows.order[row]), rows.shared_fields[index].core))
        heads: list[Head | Notice] = []
        for offset, core in sorted(sightings):  # no two records have the same offset
            if core and core != "SIMT" and core not in self._cores:
                self._cores.add(core)
                heads += self._open_core(core, offset)
        batch.others = ordered_by_offset([*heads, *notices, *others])
        return batch

    def _open_core(self, core: str, offset: int) -> Iterator[Head | Notice]:
        origin: Origin = {**self._origin(None), "core": core}
        yield Head(
            **origin,
            offset=offset,
            op_type=self._options.op_type,
            core_type=self._core_type,
            magic=f"{RING_MAGIC:x}",
        )
        first_file = self._source.first_files.setdefault(core, self._path)
        if first_file != self._path and core not in self._source.warned_of_order:
            self._source.warned_of_order.add(core)
            text = f"{core} is in {os.path.basename(first_file)} too; its loops go on in file order, which is a guess"
            yield self._notice("warning", offset, text, core, kind="misnumbered")


def _ring_size_and_flaws(head: Any) -> tuple[int, list[str]]:
    """The size is 0 if the head has none that can be believed."""
    flaws = []
    if head.magic != RING_MAGIC:
        flaws.append(f"the magic {head.magic:x}, not {RING_MAGIC:x}")
    if head.core_type not in codes.RING_CORE_TYPES:
        flaws.append(f"core type {head.core_type}; its cores are named as vector cores")
    sizes = (head.ring_size, head.block_size - RING_OVERHEAD)
    usable = [n for n in sizes if 2 * RecordHead.size <= n <= MAX_RING_SIZE and not n % RECORD_ALIGNMENT]
    if usable[:1] != [head.ring_size]:
        outcome = "the block size is believed instead" if usable else "the file is lost"
        flaws.append(f"a ring of {head.ring_size} bytes in a block of {head.block_size}; {outcome}")
    return usable[0] if usable else 0, flaws
