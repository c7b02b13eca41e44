"""Recordings that are still being written: each look at their files takes in what has been added."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import BinaryIO

from dumpview.io.paths import STDIN, File, natural_key
from dumpview.model.errors import InputError, OptionError
from dumpview.pti.formats import schemas
from dumpview.pti.formats.recording import RecordingReader

Report = Callable[[str, str], None]  # takes a level and a message
_PIECE = 8 << 20
_REMEMBERED = 64  # bytes of each end of what was read
_READ_IT_ONCE = "--follow takes uncompressed recordings and their folders; leave it out to read this once"


class GrowingFile:
    """A file that is, or may yet become, a recording. It is open only while it is read, as there can be many."""

    def __init__(self, path: str, now: float) -> None:
        self.path, self.name = path, File(path, in_folder=False).name
        self.reader = RecordingReader(self.name)
        self.last_growth = now
        self.fault: str | None = None  # why it cannot be read
        self._size = 0
        self._first_bytes = self._last_bytes = b""
        self._version: tuple[int, ...] = ()

    @property
    def is_foreign(self) -> bool:
        return not schemas.MAGIC.startswith(self._first_bytes[: len(schemas.MAGIC)])

    @property
    def is_recording(self) -> bool:
        """An empty file has only its name to go by."""
        if self.fault or self.is_foreign:
            return False
        return self._size > 0 or self.path.endswith(".pti")

    @property
    def has_head(self) -> bool:
        return self.is_recording and self._size >= schemas.FileHead.size

    @property
    def is_awaited(self) -> bool:
        return self.is_recording and not (self.reader.ended or self.reader.broken)

    def _still_holds_what_was_read(self, file: BinaryIO) -> bool:
        """A new file can have the old one's inode, and be longer."""
        first = file.read(len(self._first_bytes))
        file.seek(self._size - len(self._last_bytes))
        return (first, file.read(len(self._last_bytes))) == (self._first_bytes, self._last_bytes)

    def _take(self, data: bytes) -> None:
        self._size += len(data)
        self._first_bytes += data[: _REMEMBERED - len(self._first_bytes)]
        self._last_bytes = (self._last_bytes + data[-_REMEMBERED:])[-_REMEMBERED:]
        if self.is_recording:
            try:
                self.reader.feed(data)
            except InputError as error:
                self.fault = str(error)

    def read_on(self, now: float) -> bool:
        """False if the file is no longer the one that was read so far."""
        found = os.stat(self.path)
        version = (found.st_ino, found.st_size, found.st_mtime_ns)
        if version == self._version:
            return True
        with open(self.path, "rb", buffering=0) as file:
            is_another = self._version and self._version[0] != found.st_ino
            if self._size and (is_another or not self._still_holds_what_was_read(file)):
                return False
            self._version = version
            # Only up to the size seen above, or a quick writer could keep us here.
            while not (self.fault or self.is_foreign):
                wanted = _PIECE if self._size else len(schemas.MAGIC)
                if not (data := file.read(max(min(wanted, found.st_size - self._size), 0))):
                    break
                self._take(data)
                self.last_growth = now
        return True


def _files_below(folder: str, seen: set[str]) -> Iterator[str]:
    """In the order of `list_files`, which cannot serve here since it reads in every file each time."""
    if (real := os.path.realpath(folder)) in seen:
        return
    seen.add(real)
    try:
        names = sorted(os.listdir(folder), key=natural_key)
    except OSError:
        yield folder
        return
    for path in (os.path.join(folder, name) for name in names):
        if os.path.isdir(path):
            yield from _files_below(path, seen)
        else:
            yield path


class GrowingFiles:
    def __init__(self, paths: Sequence[str], report: Report) -> None:
        self._paths, self._report = paths, report
        self._files: dict[str, GrowingFile] = {}
        self.without_recording: list[str] = []  # of the paths
        for path in paths:
            if path == STDIN or (os.path.exists(path) and not os.path.isdir(path) and not os.path.isfile(path)):
                raise OptionError(f"{File(path, in_folder=False).name}: it is a pipe or a device; {_READ_IT_ONCE}")

    @property
    def recordings(self) -> list[GrowingFile]:
        return [file for file in self._files.values() if file.is_recording]

    @property
    def others(self) -> list[GrowingFile]:
        return [file for file in self._files.values() if not file.is_recording]

    def _read_on(self, path: str, now: float) -> GrowingFile:
        file = self._files.get(path) or GrowingFile(path, now)
        if not os.path.isfile(path):
            return file
        earlier_fault = file.fault
        try:
            while not file.read_on(now):
                if file.is_recording:
                    self._report("warning", f"{file.name}: it shrank or was replaced; only what it holds now counts")
                file = GrowingFile(path, now)
        except FileNotFoundError:
            pass  # the next look misses it
        except OSError as error:
            file.fault = error.strerror
        if file.fault and file.fault != earlier_fault:
            self._report("warning", f"{file.name}: it cannot be followed: {file.fault}")
        return file

    def _look_at(self, path: str, now: float) -> list[GrowingFile]:
        if os.path.isdir(path):
            return [self._read_on(inside, now) for inside in _files_below(path, set())]
        if not os.path.exists(path):
            return []
        file = self._read_on(path, now)
        if file.is_foreign:
            raise OptionError(f"{file.name}: it does not start as a recording does; {_READ_IT_ONCE}")
        if file.fault and len(self._paths) == 1:
            raise InputError(f"{file.name}: {file.fault}")
        return [file]

    def look(self, now: float) -> bool:
        """Whether any recording came, grew or went."""
        before = [(file, file.last_growth) for file in self.recordings]
        files: dict[str, GrowingFile] = {}
        self.without_recording = []
        for path in self._paths:
            found = {file.path: file for file in self._look_at(path, now)}
            files.update(found)
            self._files.update(found)  # so that a file that is named twice is read once
            if not any(file.is_recording for file in found.values()):
                self.without_recording.append(path)
        for file in self.recordings:
            if file.path not in files:
                self._report("warning", f"{file.name}: it was removed, and no longer counts")
        self._files = files
        return before != [(file, file.last_growth) for file in self.recordings]

    def forget(self) -> None:
        """Free the memory of all that was read."""
        self._files = {}
