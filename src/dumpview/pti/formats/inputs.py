"""From the paths that a user names to processes: a recording is one, and so are the raw buffers of a folder."""

import json
import os
import re
from collections.abc import Sequence

from dumpview.formats import other_content
from dumpview.io.archives.signatures import opens_archive
from dumpview.io.limits import read_settings
from dumpview.io.paths import File, list_archive, list_files, open_stream, some_names
from dumpview.io.stream import PIECE, Stream
from dumpview.model.errors import InputError, NoDumpError, OptionError, UnopenedError
from dumpview.model.names import counted
from dumpview.pti.formats import schemas
from dumpview.pti.formats.process import Process
from dumpview.pti.formats.recording import RecordingReader

_LOOKED_FOR = "looked for a recording of `dumpview pti record`, and for raw msPTI activity buffers"
_OWN = (None, other_content.RECORDING)
_LAST_LIKELY_KIND = 255
_WHOLE_FILE = 1 << 40
_LEAVES_NO_FILE = (
    "`pti record` leaves no file for a program that opens no device, that is linked statically, "
    "or that subscribes to msPTI itself"
)


def _read_strings(path: str) -> dict[int, bytes]:
    try:
        table = json.loads(read_settings(path, "--strings"))
        strings = {int(address, 16): text.encode(errors="backslashreplace") for address, text in table.items()}
        return {address: text for address, text in strings.items() if 0 < address < 1 << 64}
    except OptionError:
        raise
    except OSError as error:
        raise OptionError(f"{path}: {error.strerror}") from None
    except (ValueError, AttributeError, RecursionError) as error:
        cause = "it is no object of texts" if isinstance(error, AttributeError) else error
        raise OptionError(f'{path}: {cause}; write {{"0x55ed5eb02180": "name"}}') from None


def _read_recording(stream: Stream, source: str) -> Process:
    reader = RecordingReader(source)
    while not reader.broken and (data := stream.read(PIECE)):
        reader.feed(data)
    return reader.finish()


def _name_pattern(file: File) -> tuple[str, str]:
    folder, name = os.path.split(file.path)
    return folder, re.sub("[0-9]+", "0", name)


def _other_command_hint(file: File, stream: Stream) -> str | None:
    kind = other_content.kind_of_file(file) or other_content.kind_of(stream.peek(other_content.OPENING))
    return kind.hint if kind and kind not in _OWN else None


class _Reader:
    def __init__(self, strings: Sequence[str]) -> None:
        self._strings = [(os.path.dirname(os.path.abspath(path)), _read_strings(path)) for path in strings]
        self._string_files = set(map(os.path.abspath, strings))
        self.passed_over: list[str] = []
        self._folders: dict[str, Process] = {}
        self.processes: list[Process] = []
        self.failures: list[tuple[str, str]] = []  # the source and the message
        self.name_patterns: set[tuple[str, str]] = set()

    def _of_folder(self, file: File) -> Process:
        if (folder := os.path.dirname(os.path.abspath(file.path))) not in self._folders:
            self._folders[folder] = process = Process(os.path.dirname(file.name) or file.name)
            self.processes.append(process)
            beside = [table for home, table in self._strings if home == folder]
            for table in beside or (table for _, table in self._strings):
                for address, text in table.items():
                    process.add_string(address, text)
        return self._folders[folder]

    def _read_file(self, file: File) -> None:
        with open_stream(file) as stream:
            if not file.can_reopen and opens_archive(stream):
                self.read_listed(file.path, list_archive(file, stream))
                return
            start = stream.peek(len(schemas.MAGIC))
            if start == schemas.MAGIC:
                process = _read_recording(stream, file.name)
                self.processes.append(process)
            elif hint := _other_command_hint(file, stream):
                raise NoDumpError(hint)
            elif len(start) >= 4 and 0 < int.from_bytes(start[:4], "little") <= _LAST_LIKELY_KIND:
                process = self._of_folder(file)
                process.add_buffer(stream.read(_WHOLE_FILE), file.name, os.path.basename(file.name))
            else:
                raise NoDumpError(stream.fault or (f"no activity in it; {_LOOKED_FOR}" if start else "it is empty"))
            self.name_patterns.add(_name_pattern(file))
            if stream.fault:
                process.report("problem", f"{stream.fault}; whatever followed is lost", source=file.name)

    def read_listed(self, path: str, files: list[File]) -> None:
        passed_over = []
        for file in files:
            try:
                self._read_file(file)
            except InputError as error:
                if file.in_folder and isinstance(error, NoDumpError) and not isinstance(error, UnopenedError):
                    passed_over.append(file)
                else:
                    self.failures.append((file.name, str(error)))
        for file in passed_over:
            if _name_pattern(file) in self.name_patterns and file.stored_size:
                self.failures.append(
                    (file.name, "it is named like the files beside it, but its first bytes are no activity")
                )
        if not files:
            self.failures.append((path, f"the folder is empty; {_LEAVES_NO_FILE}"))
        elif len(passed_over) == len(files):
            kind = other_content.kind_among(files)
            hint = kind.hint if kind and kind not in _OWN else _LOOKED_FOR
            self.failures.append(
                (File(path, False).name, f"no activity among its {counted(len(files), 'file')}; {hint}")
            )
        elif unread := [file for file in passed_over if os.path.abspath(file.path) not in self._string_files]:
            folder = File(path, in_folder=False)
            count, names = counted(len(unread), "file"), some_names(folder, unread)
            self.passed_over.append(f"{folder.name}: passed over {count} with no activity: {names}")


def read_processes(paths: Sequence[str], strings: Sequence[str] = ()) -> list[Process]:
    """A table of strings serves the raw buffers in its own folder, and those that have no table beside them."""
    reader = _Reader(strings)
    for path in paths:
        reader.read_listed(path, list(list_files(path)))
    if not reader.processes:
        raise InputError("\n".join(f"{source}: {message}" for source, message in reader.failures))
    for process in reader.processes:
        process.finish()
        hint = "; the file of --strings lacks them" if strings else "; --strings FILE gives them"
        process.report_unresolved(hint if process.pid is None else "")
    for source, message in reader.failures:
        reader.processes[0].report("problem", message, source=source)
    reader.processes[0].passed_over = reader.passed_over
    return reader.processes
