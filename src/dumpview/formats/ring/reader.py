"""Ring files of CANN 9: one per physical core, holding the laps of its ring buffer."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

from dumpview.formats.device.decode import RING, Decoder, Origin, ordered_by_offset
from dumpview.formats.device.schemas import RING_MAGIC, RingHead
from dumpview.formats.options import ReadOptions
from dumpview.formats.ring.finder import Piece, RecordFinder
from dumpview.formats.ring.heads import (
    chip_of,
    core_type_in_head,
    core_type_in_records,
    read_head,
    ring_size_and_errors,
)
from dumpview.io.stream import Stream
from dumpview.messages import COLON, Text
from dumpview.model.batch import Batch
from dumpview.model.chips import A2, ASCEND_950
from dumpview.model.columns import group_rows
from dumpview.model.records import Head, Notice, Timestamp, core_rank

_MAGIC = f"{RING_MAGIC:x}"
_ANOTHER_PROCESS = Text(
    "another process wrote to this file: from here on, the loops of two processes are counted as one and their "
    "records may be mixed; give each rank its own dump path"
)
_TYPE_IS_A_GUESS = Text(
    "CANN 9.0 marks vector cores as cube cores, and the records do not show the type of this core; "
    "such cores are named AIC"
)
_RENAMED = Text(
    "this is a vector core that CANN 9.0 marked as a cube core; its records before this point are named AIC"
)
_OVERWRITTEN = Text(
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
    """Reads one file. Each process that wrote to it has put a head there, and its records after that."""

    def __init__(self, stream: Stream, path: str, source: RingSource, options: ReadOptions) -> None:
        self._stream, self._path, self._source, self._options = stream, path, source, options
        self._finder: RecordFinder | None = None  # of the records after the latest head

    def read(self, growing: bool = False) -> Iterator[Batch]:
        """The records up to the file's end. If it is `growing`, a later call goes on from there."""
        while True:
            if self._finder is None:
                if growing and len(self._stream.peek(RingHead.size)) < RingHead.size:
                    return
                self._finder, batch = self._read_head()
                yield batch
            yield from map(self._batch_of, self._finder.pieces(growing))
            if not self._finder.is_at_next_head():
                return
            self._finder = None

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

    def _read_head(self) -> tuple[RecordFinder, Batch]:
        at, opening = self._stream.offset, self._stream.read(RingHead.size)
        self._head = read_head(opening)
        chip = self._options.chip or chip_of(self._head)
        known_type = core_type_in_head(self._head, chip)
        self._core_type, self._type_is_known = known_type or "AIC", known_type is not None
        self._origin = cache(self._origin_of)
        self._decoder = Decoder(RING, self._origin, self._source.loops, doubles=chip == ASCEND_950)
        self._cores: set[str] = set()
        ring_size, errors = ring_size_and_errors(self._head)
        template = "the ring file's head is damaged: {cause}"
        notices = [self._notice("problem", at, Text(template, cause=error)) for error in errors]
        if len(opening) < RingHead.size:
            ring_size = 0
            notices = [self._notice("problem", self._stream.offset, Text("the ring file ends inside its head"))]
        batch = Batch.of([self._notice("warning", at, _ANOTHER_PROCESS, kind="mixed"), *notices] if at else notices)
        if not notices and chip_of(self._head) == A2:
            batch.chip = A2
        return RecordFinder(self._stream, self._head, ring_size), batch

    def _batch_of(self, piece: Piece) -> Batch:
        notices = list(self._settle_core_type(piece))
        notices += [self._notice(one.level, piece.base + one.at, one.text, kind=one.kind) for one in piece.remarks]
        batch = self._decoder.decode(piece.data, piece.base, piece.offsets)
        batch.others = ordered_by_offset([*self._heads(batch), *notices, *(record for _, record in batch.others)])
        if piece.overwritten:
            at, text = piece.base + piece.end, piece.overwritten + COLON + _OVERWRITTEN
            for core in sorted(self._cores, key=core_rank):
                batch.others.append((at, self._notice("warning", at, text, core, kind="overflow")))
        return batch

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

    def _heads(self, batch: Batch) -> Iterator[Head | Notice]:
        """A head for each block's first record."""
        sightings = [(offset, record.core) for offset, record in batch.others if isinstance(record, Timestamp)]
        for rows in (batch.tensors, batch.messages):
            for row in group_rows(rows.shared_index)[0].tolist():
                sightings.append((int(rows.order[row]), rows.shared_fields[rows.shared_index[row]].core))
        for offset, core in sorted(sightings):  # no two records have the same offset
            if core and core != "SIMT" and core not in self._cores:
                self._cores.add(core)
                yield from self._open_core(core, offset)

    def _open_core(self, core: str, offset: int) -> Iterator[Head | Notice]:
        origin: Origin = {**self._origin(None), "core": core}
        yield Head(**origin, offset=offset, op_type=self._options.op_type, core_type=self._core_type, magic=_MAGIC)
        first_file = self._source.first_files.setdefault(core, self._path)
        if first_file != self._path and core not in self._source.warned_of_order:
            self._source.warned_of_order.add(core)
            template = "{core} is also in {file}; its loops are numbered in the order of the files, which is a guess"
            text = Text(template, core=core, file=os.path.basename(first_file))
            yield self._notice("warning", offset, text, core, kind="misnumbered")
