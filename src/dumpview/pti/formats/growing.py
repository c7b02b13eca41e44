"""Recordings that are still being written: each look at their files takes in what has been added."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import BinaryIO, NamedTuple

from dumpview.io.paths import STDIN, File, natural_key
from dumpview.model.errors import InputError, OptionError
from dumpview.model.names import counted
from dumpview.pti.formats import schemas
from dumpview.pti.formats.inputs import read_processes
from dumpview.pti.formats.process import Process
from dumpview.pti.formats.recording import RecordingReader

Report = Callable[[str, str], None]  # takes a level and a message
_GRACE_SECONDS = 2  # for a script to start its next program
_SILENT_SECONDS = 5  # several of the recorder's usual flushes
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


class Progress(NamedTuple):
    processes: int
    records: int
    quiet: float  # seconds since any data came
    quiet_by_awaited: dict[str, float]  # the same for each recording that has no end, by its name
    waits: list[str]  # for paths that hold no recording, in words

    @property
    def counts(self) -> str:
        processes = "1 process" if self.processes == 1 else f"{self.processes:,} processes"
        if ended := self.processes - len(self.quiet_by_awaited):
            processes += f" ({ended:,} ended)"
        return f"{processes}, {counted(self.records, 'record')}"

    @property
    def silences(self) -> dict[str, str]:
        """By recording, the longest first. Its process may be idle, hung, dead or on another machine."""
        longest_first = sorted(self.quiet_by_awaited.items(), key=lambda item: -item[1])
        return {
            name: f"{name}: no data has come for {quiet:.0f} s"
            for name, quiet in longest_first
            if quiet >= _SILENT_SECONDS
        }


class GrowingFiles:
    """Times are seconds on any clock that never goes back."""

    def __init__(self, paths: Sequence[str], report: Report) -> None:
        self._paths, self._report = paths, report
        self._files: dict[str, GrowingFile] = {}
        self._without_recording: list[str] = []  # of the paths
        self._last_change: float | None = None
        self._records = 0  # in the last snapshots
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
        self._without_recording = []
        for path in self._paths:
            found = {file.path: file for file in self._look_at(path, now)}
            files.update(found)
            self._files.update(found)  # so that a file that is named twice is read once
            if not any(file.is_recording for file in found.values()):
                self._without_recording.append(path)
        for file in self.recordings:
            if file.path not in files:
                self._report("warning", f"{file.name}: it was removed, and no longer counts")
        self._files = files
        if changed := before != [(file, file.last_growth) for file in self.recordings]:
            self._last_change = now
        return changed

    def have_ended(self, now: float) -> bool:
        if self._without_recording or any(file.is_awaited for file in self.recordings):
            return False
        return self._last_change is not None and now - self._last_change >= _GRACE_SECONDS

    def snapshots(self) -> list[Process]:
        processes = [file.reader.snapshot() for file in self.recordings if file.has_head]
        self._records = sum(process.record_count for process in processes)
        return processes

    def progress(self, now: float) -> Progress:
        waits = list(map(_wait_in_words, self._without_recording))
        if waits and (others := self.others):
            waits.append(f"{counted(len(others), 'other file')} cannot be followed, and will be read at the end")
        return Progress(
            processes=len(self.recordings),
            records=self._records,
            quiet=0 if self._last_change is None else now - self._last_change,
            quiet_by_awaited={file.name: now - file.last_growth for file in self.recordings if file.is_awaited},
            waits=waits,
        )

    def finish(self, strings: Sequence[str]) -> list[Process]:
        """Return what `read_processes` gives for the same bytes."""
        if self._without_recording or not all(file.has_head for file in self._files.values()):
            # Only a reading of the whole can tell what the other files are, and which of them belong together.
            self._files = {}
            return read_processes(self._paths, strings)
        processes = [file.reader.finish() for file in self.recordings]
        for process in processes:
            process.report_unresolved()
        return processes


def _wait_in_words(path: str) -> str:
    name = File(path, in_folder=False).name
    if os.path.isdir(path):
        return f"waiting for a recording in {name}"
    if os.path.exists(path):
        return f"waiting for {name} to hold a recording"
    return f"waiting for {name}, which does not exist yet"
