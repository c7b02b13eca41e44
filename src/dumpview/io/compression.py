"""Unpack compressed input on the fly. A new compression is a `Source` and an entry in `COMPRESSIONS`."""

import zlib
from collections.abc import Callable
from typing import NamedTuple

from dumpview.io.stream import Source, Stream
from dumpview.model.errors import InputError

_GZIP_WINDOW_BITS = 16 + zlib.MAX_WBITS  # how zlib is told to expect gzip's header
# A sparse workspace packs 1000 to 1, so the ratio alone says nothing; it counts only past this size.
GZIP_FREE_BYTES = 2 << 30
GZIP_MAX_RATIO = 200


class GzipSource:
    """Unlike `gzip.open`, hands out everything before a cut or a bad block, and never waits for more."""

    MAGIC = b"\x1f\x8b\x08"

    def __init__(self, packed: Stream) -> None:
        self.fault: str | None = None
        self._packed = packed
        self._inflater = zlib.decompressobj(_GZIP_WINDOW_BITS)
        self._unpacked = 0

    def jump(self, count: int) -> int:
        return 0

    def read(self, most: int) -> bytes:
        while not self.fault and self._in_member():
            if self._unpacked > max(GZIP_FREE_BYTES, GZIP_MAX_RATIO * self._packed.offset):
                self.fault = (
                    f"the gzip data unpacks to over {GZIP_FREE_BYTES >> 30} GiB at more than "
                    f"{GZIP_MAX_RATIO} to 1; if that is meant, unpack it first"
                )
            elif data := self._inflate(most):
                self._unpacked += len(data)
                return data
        return b""

    def _in_member(self) -> bool:
        if not self._inflater.eof:
            return True
        following = self._packed.peek(len(self.MAGIC))
        if following == self.MAGIC:
            self._inflater = zlib.decompressobj(_GZIP_WINDOW_BITS)
        elif following.strip(b"\0"):
            self.fault = "the gzip data is followed by other bytes"
        return following == self.MAGIC

    def _inflate(self, most: int) -> bytes:
        packed = self._packed.peek_some(1, 1 << 16)
        before = self._inflater.copy()
        try:
            data = self._inflater.decompress(packed, most)
        except zlib.error as error:
            self.fault = f"the gzip data is corrupt ({str(error).rpartition(': ')[2]})"
            return _salvage(before, packed)
        unused = self._inflater.unused_data if self._inflater.eof else self._inflater.unconsumed_tail
        self._packed.skip(len(packed) - len(unused))
        if not packed and not data and not self._inflater.eof:
            self.fault = self._packed.fault or "the gzip data is cut short"
        return data


def _salvage(inflater: "zlib._Decompress", packed: bytes) -> bytes:
    """zlib drops the output of a call that fails, so go over that stretch again byte by byte."""
    pieces = []
    try:
        for at in range(len(packed)):
            pieces.append(inflater.decompress(packed[at : at + 1]))
    except zlib.error:
        pass
    return b"".join(pieces)


class Compression(NamedTuple):
    name: str
    magic: bytes
    open_source: Callable[[Stream], Source]


COMPRESSIONS = (Compression("gzip", GzipSource.MAGIC, GzipSource),)


def _compression_of(stream: Stream) -> Compression | None:
    return next((one for one in COMPRESSIONS if stream.peek(len(one.magic)) == one.magic), None)


def unpacked(stream: Stream) -> Stream:
    """The stream itself, unless it is compressed."""
    outer = _compression_of(stream)
    if outer is None:
        return stream
    content = Stream(outer.open_source(stream))
    if inner := _compression_of(content):
        raise InputError(f"it is {inner.name} inside {outer.name}; unpack it once")
    return content
