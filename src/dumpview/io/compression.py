"""Unpack compressed input on the fly. A new compression is a `Decompressor` and an entry in `COMPRESSIONS`."""

import re
import sys
import zlib
from collections.abc import Callable
from typing import NamedTuple, Protocol

from dumpview.io.packing import over_limit
from dumpview.io.stream import PIECE, Source, Stream
from dumpview.messages import Text
from dumpview.model.errors import InputError, UnopenedError

SUFFIXES = (".gz", ".xz", ".bz2", ".zst")
_GZIP_WINDOW_BITS = 16 + zlib.MAX_WBITS  # how zlib is told to expect gzip's header
_XZ_MEMORY = 512 << 20  # `xz -9` needs 65 MiB
_PACKED_PIECE = 1 << 14  # small, since a decompressor drops all the output of a call that fails
_SHORTEST_MAGIC, _LONGEST_MAGIC = 3, 10


class Decompressor(Protocol):
    """What `lzma`, `bz2` and `zstd` have in common."""

    @property
    def eof(self) -> bool: ...

    @property
    def needs_input(self) -> bool: ...

    @property
    def unused_data(self) -> bytes: ...

    def decompress(self, data: bytes, max_length: int) -> bytes: ...


class _Inflater:
    """zlib as a `Decompressor`."""

    def __init__(self) -> None:
        self.eof, self.needs_input, self.unused_data = False, True, b""
        self._zlib = zlib.decompressobj(_GZIP_WINDOW_BITS)

    def decompress(self, data: bytes, max_length: int) -> bytes:
        content = self._zlib.decompress(self._zlib.unconsumed_tail + data, max_length)
        self.eof, self.unused_data = self._zlib.eof, self._zlib.unused_data
        self.needs_input = not self._zlib.unconsumed_tail and len(content) < max_length
        return content


def _xz() -> Decompressor:
    import lzma

    return lzma.LZMADecompressor(lzma.FORMAT_XZ, memlimit=_XZ_MEMORY)


def _bz2() -> Decompressor:
    import bz2

    return bz2.BZ2Decompressor()


def _zstd() -> Decompressor:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return zstd.ZstdDecompressor()


class Compression(NamedTuple):
    name: str
    magic: bytes  # a regular expression
    new_decompressor: Callable[[], Decompressor]


COMPRESSIONS = (
    Compression("gzip", rb"\x1f\x8b\x08", _Inflater),
    Compression("xz", rb"\xfd7zXZ\0", _xz),
    Compression("bz2", rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)", _bz2),
    Compression("zstd", rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", _zstd),  # `pzstd` starts with a skippable frame
)
_UNOPENED = {
    "7z": rb"7z\xbc\xaf\x27\x1c",
    "rar": rb"Rar!\x1a\x07",
    "lz4": rb"\x04\x22\x4d\x18|\x02\x21\x4c\x18",
    "lzip": rb"LZIP\x01",
    "lzop": rb"\x89LZO\0",
}
_ANY_MAGIC = re.compile(b"|".join([*(one.magic for one in COMPRESSIONS), *_UNOPENED.values()]))


class _UnpackingSource(Source):
    """Unlike `gzip.open` and its kin, hands out everything before a cut, and never waits for more."""

    def __init__(self, packed: Stream, compression: Compression) -> None:
        self._packed = packed
        self._compression = compression
        self._decompressor = compression.new_decompressor()
        self._given = 0  # bytes that the decompressor has, and that `packed` has not passed yet
        self._size = 0

    def is_ready(self, deadline: float) -> bool:
        return self._packed.source.is_ready(deadline)

    def read(self, most: int) -> bytes:
        while not self.fault and self._in_member():
            data = self._decompress(min(most, PIECE))
            self._size += len(data)
            self.packed_size = self._packed.offset + self._given
            if excess := over_limit(self._size, self.packed_size):
                self._fail(Text("the {format} data {excess}", format=self._compression.name, excess=excess))
            elif data:
                return data
        return b""

    def _fail(self, cause: str) -> None:
        self.fault = self._packed.fault or cause

    def _in_member(self) -> bool:
        """Compressed files may be joined, with zeros between them."""
        if not self._decompressor.eof:
            return True
        self._packed.skip(max(self._given - len(self._decompressor.unused_data), 0))
        self._given = 0
        while (following := self._packed.peek_some(1, _PACKED_PIECE)).startswith(b"\0"):
            self._packed.skip(len(following) - len(following.lstrip(b"\0")))
        if re.match(self._compression.magic, self._packed.peek(_LONGEST_MAGIC)):
            self._decompressor = self._compression.new_decompressor()
        elif following or self._packed.fault:
            self._fail(Text("the {format} data is followed by other bytes", format=self._compression.name))
        return not self._decompressor.eof

    def _decompress(self, most: int) -> bytes:
        packed, hungry = b"", self._decompressor.needs_input
        if hungry:
            self._packed.skip(self._given)
            packed = self._packed.peek_some(1, _PACKED_PIECE)
            self._given = len(packed)
        try:
            data = self._decompressor.decompress(packed, most)
        except MemoryError:
            raise
        except Exception as error:  # each library has its own
            cause = str(error).rpartition(": ")[2]
            self._fail(Text("the {format} data is corrupt ({cause})", format=self._compression.name, cause=cause))
            return b""
        if hungry and not packed and not data and not self._decompressor.eof:
            self._fail(Text("the {format} data is cut short", format=self._compression.name))
        return data


def compression_of(opening: bytes) -> Compression | None:
    return next((one for one in COMPRESSIONS if re.match(one.magic, opening)), None)


def _opening(stream: Stream) -> bytes:
    """A short line from a live pipe must not wait for more."""
    opening = stream.peek_some(_SHORTEST_MAGIC, _LONGEST_MAGIC)
    return opening if b"\n" in opening else stream.peek(_LONGEST_MAGIC)


def unpacked(stream: Stream) -> Stream:
    """The stream itself, unless it is compressed."""
    if not _ANY_MAGIC.match(_opening(stream)):
        return stream
    if outer := compression_of(_opening(stream)):
        try:
            stream = Stream(_UnpackingSource(stream, outer))
        except ImportError as error:
            template = "it is packed with {format}, and this Python lacks the module {module}; unpack it first"
            raise UnopenedError(Text(template, format=outer.name, module=error.name)) from None
        if inner := compression_of(_opening(stream)):
            template = "it is packed twice, {inner} inside {outer}; unpack the outer layer first"
            raise InputError(Text(template, inner=inner.name, outer=outer.name))
    opening = _opening(stream)
    for name, magic in _UNOPENED.items():
        if re.match(magic, opening):
            template = "it is packed with {format}, which dumpview cannot open; unpack it first"
            raise UnopenedError(Text(template, format=name))
    return stream


def without_compression_suffix(name: str) -> str:
    return name.rpartition(".")[0] if name.endswith(SUFFIXES) else name
