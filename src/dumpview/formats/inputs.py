"""From the paths that a user names to batches of records: folders, and which reader to use."""

import os
import re
from collections import Counter
from collections.abc import Generator, Iterator, Sequence

from dumpview.formats.base import FileGroup, OpenFile, Reader
from dumpview.formats.options import ReadOptions
from dumpview.formats.registry import looked_for
from dumpview.formats.sniff import Detection, sniff
from dumpview.io.paths import STDIN, File, list_files, open_stream
from dumpview.io.stream import Stream
from dumpview.model.batch import Batch
from dumpview.model.errors import InputError, NoDumpError
from dumpview.model.names import counted
from dumpview.model.records import Notice

# Names decide nothing but the hint for an input that held no dump.
_OTHER_COMMANDS = {
    r"host_start\.log$|\.slice_[0-9]+$": "this is from msprof; use `dumpview prof summary` or `dumpview prof export`",
    r"\.pti$": "this is a recording of msPTI; use `dumpview pti stats` or `dumpview pti parse`",
}


def _other_command_hint(files: list[File]) -> str | None:
    for pattern, hint in _OTHER_COMMANDS.items():
        if any(re.search(pattern, file.path) for file in files):
            return hint
    return None


def _why_no_dump(file: File, detection: Detection) -> str:
    hint = detection.format.hint_if_empty if detection.format else detection.why_no_dump
    return _other_command_hint([file]) or hint or f"no dump in it; {looked_for()}"


class Inputs:
    """Iterating gives the batches of every input in turn.

    An input that cannot be read becomes a problem record. If none can, `InputError` is raised instead.
    """

    def __init__(self, paths: Sequence[str], options: ReadOptions) -> None:
        self._options = options
        self._listing = [(path, list(list_files(path))) for path in paths]
        self._files_in_folder = Counter(os.path.dirname(file.path) for _, files in self._listing for file in files)
        self._groups: dict[str, FileGroup] = {}

    def total_bytes(self) -> int | None:
        paths = [file.path for _, files in self._listing for file in files]
        return sum(map(os.path.getsize, paths)) if all(map(os.path.isfile, paths)) else None

    def __iter__(self) -> Iterator[Batch]:
        failures: list[Notice] = []
        readable = False
        for item in self._read_all():
            if isinstance(item, Notice):
                failures.append(item)
            else:
                readable = True
            if readable and failures:
                yield Batch.of(failures)
                failures.clear()
            if isinstance(item, Batch):
                yield item
        if not readable:
            raise InputError("\n".join(f"{failure.source}: {failure.message}" for failure in failures))

    def _read_all(self) -> Iterator[Batch | Notice]:
        for path, files in self._listing:
            passed_over = 0
            for file in files:
                try:
                    yield from self.read_file(file)
                except InputError as error:
                    if file.in_folder and isinstance(error, NoDumpError):
                        passed_over += 1
                    else:
                        yield Notice(source=file.name, launch=None, type="problem", message=str(error))
            if passed_over == len(files):
                message = (
                    _other_command_hint(files) or f"no dump among its {counted(len(files), 'file')}; {looked_for()}"
                )
                yield Notice(source=File(path, in_folder=False).name, launch=None, type="problem", message=message)

    def _group_of(self, file: File) -> FileGroup:
        folder = os.path.dirname(file.path)
        if file.path == STDIN or (not file.in_folder and self._files_in_folder[folder] == 1):
            return FileGroup(file.name)
        return self._groups.setdefault(folder, FileGroup(os.path.dirname(file.name) or "."))

    def _open_reader(self, file: File, stream: Stream, detection: Detection) -> Reader:
        assert detection.format
        opened = OpenFile(
            file=file,
            group=self._group_of(file),
            stream=stream,
            options=self._options,
            wide_encoding=detection.wide_encoding,
            lines_before=detection.lines_before,
        )
        return detection.format.open_reader(opened)

    def read_file(self, file: File) -> Generator[Batch, None, None]:
        with open_stream(file, self._options.on_progress) as stream:
            detection = sniff(stream)
            if detection.unread_variant:
                raise InputError(detection.unread_variant)
            found = False
            if detection.format:
                for batch in self._open_reader(file, stream, detection).read():
                    found = True
                    yield batch
            if not found and stream.fault:
                raise InputError(stream.fault)
            if not found:
                raise NoDumpError(_why_no_dump(file, detection))
            if stream.fault:
                message = f"{stream.fault}; whatever followed is lost"
                yield Batch.of([Notice(source=file.name, offset=stream.offset, type="problem", message=message)])
