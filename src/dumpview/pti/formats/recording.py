"""A recording of `pti record`, read as its bytes arrive."""

import json
import struct
from typing import Any

from dumpview.model.errors import InputError
from dumpview.model.names import counted
from dumpview.pti.formats import schemas
from dumpview.pti.formats.process import Process, Settings
from dumpview.pti.formats.schemas import ChunkHead, FileHead, StringHead

_CHUNK_HEAD, _STRING_HEAD = (struct.Struct(layout.format) for layout in (ChunkHead, StringHead))
_LAST_CHUNK_TYPE = {1: schemas.END, 2: schemas.ALIVE}  # by version
_LONGEST_FLUSH_MS = 1 << 40


def _parse_settings(data: bytes) -> Settings:
    """Raises ValueError if a key that we know holds something else than it should."""
    given = json.loads(data.decode(errors="backslashreplace"))
    if not isinstance(given, dict):
        raise ValueError("they are no JSON object")

    def value_of(key: str, expected: type) -> Any:
        if given.get(key) is not None and type(given[key]) is not expected:
            raise ValueError(f"`{key}` has the wrong type")
        return given.get(key)

    kinds, callbacks, flush_ms = value_of("kinds", list), value_of("callbacks", list), value_of("flush_ms", int)
    if flush_ms is not None and not 0 < flush_ms < _LONGEST_FLUSH_MS:
        raise ValueError("`flush_ms` is out of range")
    if kinds is not None:
        kinds = [code for kind in kinds if (code := schemas.CODES_BY_WORD.get(str(kind).lower()))]
    if callbacks is not None:
        callbacks = [str(word) for word in callbacks]
    return Settings(kinds=kinds, callbacks=callbacks, program=value_of("program", str), flush_ms=flush_ms)


class RecordingReader:
    """`feed` it the file in pieces of any size. Take a `snapshot` at any time, and `finish` once."""

    def __init__(self, source: str) -> None:
        self.ended = False  # the last chunk so far is the end of a clean recording
        self.broken = False  # nothing that follows can be read
        self._process = Process(source)
        self._version = 0  # until the head has come
        self._waiting, self._offset = bytearray(), 0  # the start of a chunk, and its place in the file

    def feed(self, data: bytes) -> None:
        """Raises InputError if the head is not that of a recording that we can read."""
        if self.broken:
            return
        self._waiting += data
        if not self._version:
            self._read_head()
        while self._version and not self.broken and len(self._waiting) >= ChunkHead.size:
            chunk_type, length = _CHUNK_HEAD.unpack_from(self._waiting)
            if len(self._waiting) < ChunkHead.size + length:
                break
            self._read_chunk(chunk_type, memoryview(self._waiting)[ChunkHead.size : ChunkHead.size + length])
            self._drop(ChunkHead.size + length)

    def snapshot(self) -> Process:
        """The whole chunks so far. It is no fault here that the recording has no end yet."""
        self._process.ended = self.ended
        return self._process.snapshot()

    def finish(self) -> Process:
        """No more will come, so a chunk that still waits is cut."""
        if not self._version:
            raise InputError("the recording is cut inside its head")
        if self._waiting and not self.broken:
            self._read_cut_chunk()
        elif not self.ended and not self.broken:
            self._process.report(
                "warning",
                "it has no end, so the process crashed, was killed or still runs; its last records are missing",
            )
        self._waiting = bytearray()
        self._process.ended = self.ended
        self._process.finish()
        return self._process

    def _drop(self, count: int) -> None:
        del self._waiting[:count]
        self._offset += count

    def _problem(self, message: str) -> None:
        self._process.report("problem", message, offset=self._offset)

    def _read_head(self) -> None:
        if len(self._waiting) < FileHead.size:
            return
        if not self._waiting.startswith(schemas.MAGIC):
            raise InputError("it is no recording of `dumpview pti record`")
        head = FileHead.read(bytes(self._waiting[: FileHead.size]))
        if head.version not in _LAST_CHUNK_TYPE:
            raise InputError(
                f"the recording has version {head.version}, and this dumpview reads up to {schemas.VERSION}; upgrade it"
            )
        self._version, self._process.pid = head.version, head.pid
        self._drop(FileHead.size)

    def _read_cut_chunk(self) -> None:
        chunk_type = _CHUNK_HEAD.unpack_from(self._waiting)[0] if len(self._waiting) >= ChunkHead.size else None
        if chunk_type == schemas.BUFFER or (chunk_type == schemas.CALLBACKS and self._version > 1):
            self._read_chunk(chunk_type, memoryview(self._waiting)[ChunkHead.size :])
        self.ended, self._process.rest_is_lost = False, True
        self._problem("the recording is cut here, or a length is wrong; the rest is lost")

    def _read_chunk(self, chunk_type: int, data: memoryview) -> None:
        process, self.ended = self._process, chunk_type == schemas.END
        if not schemas.STRINGS <= chunk_type <= _LAST_CHUNK_TYPE[self._version]:
            self._problem(f"the chunk type {chunk_type} is unknown; the rest is lost")
            self.broken = process.rest_is_lost = True
        elif chunk_type == schemas.STRINGS:
            self._read_strings(bytes(data))
        elif chunk_type == schemas.BUFFER:
            process.add_buffer(data, process.source, len(process.buffers))
        elif chunk_type == schemas.CALLBACKS:
            if not process.add_callbacks(data, process.source, len(process.buffers)):
                process.callbacks_lost_at = process.size
        elif chunk_type == schemas.SETTINGS:
            self._read_settings(bytes(data))
        elif chunk_type == schemas.ALIVE:
            self._read_alive(bytes(data))
        else:
            self._read_end(bytes(data))

    def _read_strings(self, data: bytes) -> None:
        at = 0
        while at + StringHead.size <= len(data):
            address, length = _STRING_HEAD.unpack_from(data, at)
            if (at := at + StringHead.size + length) <= len(data) and address:
                self._process.add_string(address, data[at - length : at])
        if at != len(data):
            self._problem("a string runs past its chunk, so some names are lost")

    def _read_settings(self, data: bytes) -> None:
        try:
            self._process.settings = _parse_settings(data)
        except (ValueError, RecursionError) as error:
            self._problem(f"the settings cannot be read ({error}), so it is unknown what was recorded")

    def _read_alive(self, data: bytes) -> None:
        if len(data) == schemas.Alive.size:
            self._process.alive = schemas.Alive.read(data).time
        else:
            self._problem(f"a sign of life has {counted(len(data), 'byte')}, not {schemas.Alive.size}; it is left out")
            self._process.callbacks_lost_at = self._process.size  # a wrong length can swallow other chunks

    def _read_end(self, data: bytes) -> None:
        if len(data) >= schemas.End.size and (refused := schemas.End.read(data).refused):
            self._process.report(
                "problem", f"memory ran out {counted(refused, 'time')} while recording, and records were lost"
            )
            self._process.callbacks_lost_at = self._process.size
