"""Build kernel dumps through dumpview's own schemas, for the samples, the tests and the benchmarks."""

import random
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from dumpview.formats.device import codes, schemas
from dumpview.io.layout import Layout

MIB = 1 << 20
FILLER = b"\xee"  # for padding and free space, which must never show
TYPE_CODES = {name: code for code, name in codes.DATA_TYPES.items()}
POSITION_CODES = {name: code for code, name in codes.POSITIONS.items()}


def padded(data: bytes, alignment: int) -> bytes:
    return data + FILLER * (-len(data) % alignment)


def record(layout: Layout, tag: int, tail: bytes = b"", **fields) -> bytes:
    return layout.build(tag=tag, length=layout.size - schemas.RecordHead.size + len(tail), **fields) + tail


def _shape_fields(shape: Sequence[int]) -> dict:
    return {"rank": len(shape), "sizes": [*shape, *[0xEEEE] * schemas.MAX_RANK][: schemas.MAX_RANK]}


@dataclass
class Dumped:
    """A `DumpTensor` call. `data_type` (a name or a code) defaults to that of the array."""

    desc: int
    values: np.ndarray
    data_type: str | int | None = None
    shape: Sequence[int] | None = None
    position: str = "UB"
    addr: int = 0

    def _record(self, layout: Layout, **fields) -> bytes:
        kind = self.data_type or self.values.dtype.name
        fields.update(desc=self.desc, addr=self.addr, position=POSITION_CODES[self.position])
        payload = padded(self.values.tobytes(), schemas.PAYLOAD_ALIGNMENT)
        return record(layout, codes.TENSOR, payload, data_type=TYPE_CODES.get(kind, kind), **fields)

    def in_workspace(self) -> bytes:
        shape = record(schemas.Shape, codes.SHAPE, **_shape_fields(self.shape)) if self.shape else b""
        return shape + self._record(schemas.DumpTensorHead, count=self.values.size)

    def in_ring(self, block: int) -> bytes:
        shape = _shape_fields(self.shape or ())
        return self._record(schemas.RingTensorHead, block=block, payload_size=self.values.nbytes, **shape)


@dataclass
class Printed:
    """A `printf` call, or with `failed` an `assert`."""

    text: str | bytes
    arguments: Sequence[int | float | str] = ()
    failed: bool = False

    def body(self) -> bytes:
        table = schemas.Cell.size * (1 + len(self.arguments))
        strings = (self.text.encode() if isinstance(self.text, str) else self.text) + b"\0"
        cells = [table]
        for argument in self.arguments:
            if isinstance(argument, str):
                cells.append(table + len(strings) - schemas.Cell.size * len(cells))
                strings += argument.encode() + b"\0"
            elif isinstance(argument, float):
                cells.append(int.from_bytes(struct.pack("<f", argument) + FILLER * 4, "little"))
            else:
                cells.append(argument % (1 << 64))
        return padded(b"".join(schemas.Cell.build(value=cell) for cell in cells) + strings, 8)

    def in_workspace(self) -> bytes:
        return record(schemas.RecordHead, codes.ASSERT if self.failed else codes.PRINT, self.body())

    def in_ring(self, block: int) -> bytes:
        return record(schemas.RingMessageHead, codes.ASSERT if self.failed else codes.PRINT, self.body(), block=block)


@dataclass
class Stamped:
    desc: int
    cycle: int
    entry: int = 0

    def in_workspace(self) -> bytes:
        return record(schemas.TimeStamp, codes.TIME_STAMP, desc=self.desc, cycle=self.cycle)

    def in_ring(self, block: int) -> bytes:
        fields = {"desc": self.desc, "cycle": self.cycle, "entry": self.entry}
        return record(schemas.RingTimeStamp, codes.TIME_STAMP, block=block, **fields)


Call = Dumped | Printed | Stamped | bytes


def slot(
    number: int, calls: Iterable[Call], size: int = MIB, kind: str = "", mix: bool = False, blocks: int = 1
) -> bytes:
    """One core's slot. As on the device, a record that does not fit is dropped and flagged."""
    core_type = 1 if (kind or ("AIV" if number < 50 else "AIC")) == "AIC" else 2
    body = bytearray(record(schemas.Meta, codes.META, block_dim=blocks, core_type=core_type, mix=int(mix)))
    room, rsv = size - schemas.DumpHead.size, 0
    for call in calls:
        data = call if isinstance(call, bytes) else call.in_workspace()
        if len(body) + len(data) > room:
            rsv = 7
        else:
            body += data
    return _head(number, size, len(body), rsv, blocks) + bytes(body).ljust(room, FILLER)


def _head(core: int, size: int, used: int, rsv: int = 0, blocks: int = 1) -> bytes:
    return schemas.DumpHead.build(
        block_initial_space=size,
        core=core,
        total_block_num=blocks,
        block_remain_len=size - schemas.DumpHead.size - used,
        magic=schemas.WORKSPACE_MAGIC,
        rsv=rsv,
    )


def workspace(cores: dict[int, Iterable[Call]], size: int = 4096, slots: int = 0, **options) -> bytes:
    """An image of the given slots, cut after the last used one unless `slots` asks for more."""
    return b"".join(
        slot(number, cores[number], size, blocks=len(cores), **options) if number in cores else FILLER * size
        for number in range(max(slots, max(cores) + 1))
    )


def thread_slot(block: int, thread: int, messages: Iterable[Printed]) -> bytes:
    body = record(schemas.SimtMeta, codes.META, thread=thread)
    body += b"".join(record(schemas.RecordHead, codes.THREAD_MESSAGE, message.body()) for message in messages)
    return (_head(block, 2048, len(body)) + body).ljust(2048, FILLER)


def ring_head(ring: int, physical: int = 0, kind: str = "AIV") -> bytes:
    return schemas.RingHead.build(
        block_size=ring + schemas.RING_OVERHEAD,
        physical_core=physical,
        physical_cores=75,
        ring_size=ring,
        magic=schemas.RING_MAGIC,
        core_type=["AIC", "AIV", "SIMT"].index(kind),
    )


class Ring:
    """A core's ring and the runtime that drains it, with (`stale`) or without its fault after a wrap."""

    def __init__(self, size: int = 32768 - schemas.RING_OVERHEAD, stale: bool = True, **head) -> None:
        self.file = bytearray(ring_head(size, **head))
        self._ring, self._stale = bytearray(FILLER * size), stale
        self._read = self._write = 0
        self._wrapped = False

    def drain(self) -> None:
        ring, read, write = self._ring, self._read, self._write
        self.file += ring[read:] + ring[: read if self._stale else write] if self._wrapped else ring[read:write]
        self._read, self._wrapped = write, False

    def write(self, data: bytes) -> None:
        left = len(self._ring) - self._write
        if len(data) > left:
            if self._wrapped or len(data) >= self._read:
                self.drain()
            if left > schemas.RecordHead.size:
                skip = schemas.RecordHead.build(tag=codes.SKIP, length=left - schemas.RecordHead.size)
                self._ring[self._write : self._write + len(skip)] = skip
            self._write, self._wrapped = 0, True
        if self._wrapped and self._write + len(data) >= self._read:
            self.drain()  # the device waits for the runtime to make room
        self._ring[self._write : self._write + len(data)] = data
        self._write += len(data)


def ring_file(calls: Iterable[Call], block: int = 0, seed: int = 0, drains: float = 0.1, **options) -> bytes:
    """A ring file whose runtime drains after a share `drains` of the records."""
    ring, chance = Ring(**options), random.Random(seed)
    for call in calls:
        ring.write(call if isinstance(call, bytes) else call.in_ring(block))
        if chance.random() < drains:
            ring.drain()
    ring.drain()
    return bytes(ring.file)
