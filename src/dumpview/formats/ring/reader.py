"""Ring files of CANN 9: one per physical core, holding the laps of its ring buffer."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

import numpy as np

from dumpview.formats.device import codes
from dumpview.formats.device.decode import RING, Decoder, Origin, ordered_by_offset
from dumpview.formats.device.framing import walk
from dumpview.formats.device.schemas import RECORD_ALIGNMENT, RING_MAGIC, RING_OVERHEAD, RecordHead, RingHead
from dumpview.formats.options import ReadOptions
from dumpview.formats.ring.laps import Lap, LapReader
from dumpview.io.stream import PIECE, Stream
from dumpview.model.batch import Batch
from dumpview.model.chips import A2
from dumpview.model.columns import Ints, ints
from dumpview.model.records import Head, Notice, Timestamp

MAX_RING_SIZE = 256 << 20
_A2_PHYSICAL_CORES = (72, 75)
_AMBIGUOUS = (
    "records here repeat the ring's previous lap byte for byte, so stale copies cannot be told from "
    "new ones for sure; some may be missing or doubled"
)


@dataclass
class RingSource:
    """What the ring files of one folder share."""

    name: str
    loops: Counter[tuple[str | None, int]] = field(default_factory=Counter)
    first_files: dict[str, str] = field(default_factory=dict)  # by core
    warned_of_order: set[str] = field(default_factory=set)


class RingReader:
    def __init__(self, stream: Stream, path: str, source: RingSource, options: ReadOptions) -> None:
        self._stream, self._path, self._source, self._options = stream, path, source, options
        self._head = RingHead.read(stream.peek(RingHead.size).ljust(RingHead.size, b"\0"))
        self._core_type = codes.RING_CORE_TYPES.get(self._head.core_type, "AIV")
        self._origin = cache(self._origin_of)
        self._decoder = Decoder(RING, self._origin, source.loops)
        self._laps = LapReader(self._head.ring_size)
        self._cores: set[str] = set()
        self._yielded = 0  # records of the unfinished lap that are out already

    def _origin_of(self, block: int | None) -> Origin:
        core = None if block is None else f"{self._core_type}-{block}"
        return {
            "source": self._source.name,
            "core": "SIMT" if self._core_type == "SIMT" else core,
            "physical_core": self._head.physical_core,
            "file": self._path,
        }

    def _notice(self, level: Literal["problem", "warning"], at: int, text: str, core: str | None = None) -> Notice:
        origin: Origin = {**self._origin(None), "core": core}
        return Notice(**origin, offset=at, type=level, message=text)

    def read(self, growing: bool = False) -> Iterator[Batch]:
        """The records up to the file's end. If it is `growing`, a later call goes on from there."""
        if self._stream.offset == 0:
            if growing and len(self._stream.peek(RingHead.size)) < RingHead.size:
                return
            notices = self._check_head(len(self._stream.read(RingHead.size)))
            batch = Batch.of(notices)
            if not notices and self._head.physical_cores in _A2_PHYSICAL_CORES:
                batch.chip = A2
            yield batch
        if self._laps.ring_size == 0:
            self._stream.skip_rest()
        elif self._core_type == "SIMT":
            yield from self._read_simt(growing)
        else:
            yield from self._read_laps(growing)

    def _check_head(self, size: int) -> list[Notice]:
        head, flaws = self._head, []
        if size < RingHead.size:
            self._laps = LapReader(0)
            return [self._notice("problem", size, "the ring file ends inside its head")]
        if head.core_type not in codes.RING_CORE_TYPES:
            flaws.append(f"core type {head.core_type}; its cores are named as vector cores")
        sizes = (head.ring_size, head.block_size - RING_OVERHEAD)
        usable = [n for n in sizes if 2 * RecordHead.size <= n <= MAX_RING_SIZE and not n % RECORD_ALIGNMENT]
        if usable[:1] != [head.ring_size]:
            self._laps = LapReader(usable[0] if usable else 0)
            outcome = "the block size is believed instead" if usable else "the file is lost"
            flaws.append(f"a ring of {head.ring_size} bytes in a block of {head.block_size}; {outcome}")
        return [self._notice("problem", 0, f"the ring file's head is impossible: it has {flaw}") for flaw in flaws]

    def _read_laps(self, growing: bool) -> Iterator[Batch]:
        window, more = self._laps.window, True
        while more and (data := self._stream.peek(PIECE + window)):
            base, at = self._stream.offset, 0
            offsets: list[Ints] = []
            notices: list[Notice] = []
            while more and at < min(PIECE, len(data)):
                lap = self._laps.read(data, at)
                unsettled = growing and not lap.closed and lap.broken_at is not None  # caught in mid-write
                lap = lap._replace(offsets=[]) if unsettled else lap
                offsets.append(at + ints(lap.offsets[self._yielded :]))
                more = lap.closed
                if growing and not lap.closed:
                    self._yielded = max(self._yielded, len(lap.offsets))
                    break
                notices += self._lap_notices(lap, data, at)
                self._yielded = 0
                at += lap.size
            yield self._with_heads_and_notices(self._decoder.decode(data, base, np.concatenate(offsets)), notices)
            self._stream.skip(at)

    def _lap_notices(self, lap: Lap, data: bytes, at: int) -> Iterator[Notice]:
        base = self._stream.offset + at
        if lap.doubt_at is not None:
            yield self._notice("warning", base + lap.doubt_at, _AMBIGUOUS)
        if lap.broken_at is not None:
            yield self._damage(data, at + lap.broken_at, lap.size - lap.broken_at, "lap")

    def _damage(self, data: bytes, at: int, lost: int, what: str) -> Notice:
        length = RecordHead.read(data, at).length if at + RecordHead.size <= len(data) else 0
        cut = at + RecordHead.size + length > len(data) and length < self._laps.ring_size
        why = "the file ends inside a record" if cut else f"a record's head (length {length}) cannot be right"
        text = f"{why}; the rest of the {what} ({lost} bytes) is lost"
        return self._notice("problem", self._stream.offset + at, text)

    def _read_simt(self, growing: bool) -> Iterator[Batch]:
        """SIMT rings have neither skip records nor stale runs."""
        while data := self._stream.peek(PIECE + self._laps.ring_size):
            bounds = walk(data, 0, len(data))
            if len(bounds) == 1:
                if not growing:
                    notice = self._damage(data, 0, len(data), "file")
                    yield Batch.of([notice])
                    self._stream.skip_rest()
                return
            yield self._decoder.decode(data, self._stream.offset, bounds[:-1])
            self._stream.skip(int(bounds[-1]))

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
            yield self._notice("warning", offset, text, core)
