"""From the paths that a user names to batches of records: folders, gzip, and which reader to use."""

import os
import re
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from typing import Protocol

from dumpview.formats import opdump
from dumpview.formats.log import CHECKLIST
from dumpview.formats.options import ReadOptions
from dumpview.formats.ring.reader import RingReader, RingSource
from dumpview.formats.sniff import Kind, sniff
from dumpview.formats.workspace.reader import WorkspaceReader
from dumpview.io.paths import STDIN, File, list_files, open_stream
from dumpview.io.stream import Stream
from dumpview.io.text import Lines
from dumpview.model.batch import Batch
from dumpview.model.errors import InputError, NoDumpError
from dumpview.model.names import counted
from dumpview.model.records import Notice

LOOKED_FOR = (
    "looked for a workspace (magic 5aa5bccd), a ring file (magic ae86), an operator dump, a console log "
    "and dumpview's own JSON, each plain or in gzip"
)
# Names decide nothing but the hint for an input that held no dump.
_OTHER_COMMANDS = {
    r"host_start\.log$|\.slice_[0-9]+$": "this is from msprof; use `dumpview prof summary` or `dumpview prof export`",
    r"\.pti$": "this is a recording of msPTI; use `dumpview pti stats` or `dumpview pti parse`",
}
_WHY_NOT = {"empty": "it is empty", "text": CHECKLIST, "log": CHECKLIST}


class Growing(Protocol):
    def read(self, growing: bool = False) -> Iterator[Batch]: ...


def _elsewhere(files: list[File]) -> str | None:
    return next((hint for name, hint in _OTHER_COMMANDS.items() if any(re.search(name, f.path) for f in files)), None)


class Inputs:
    """Iterating gives the batches of every input in turn.

    An input that cannot be read becomes a problem record. If none can, `InputError` is raised instead.
    """

    def __init__(self, paths: Sequence[str], options: ReadOptions) -> None:
        self._options = options
        self._listing = [(path, list(list_files(path))) for path in paths]
        self._neighbours = Counter(os.path.dirname(file.path) for _, files in self._listing for file in files)
        self._rings: dict[str, RingSource] = {}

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
                message = _elsewhere(files) or f"no dump among its {counted(len(files), 'file')}; {LOOKED_FOR}"
                yield Notice(source=File(path, False).name, launch=None, type="problem", message=message)

    def _ring_source(self, file: File) -> RingSource:
        folder = os.path.dirname(file.path)
        if file.path == STDIN or (not file.in_folder and self._neighbours[folder] == 1):
            return RingSource(file.name)
        return self._rings.setdefault(folder, RingSource(os.path.dirname(file.name) or "."))

    def growing_reader(self, file: File, stream: Stream, kind: Kind) -> Growing | None:
        """The reader for a kind of input that can be read while it is written."""
        if kind.name == "ring":
            return RingReader(stream, file.name, self._ring_source(file), self._options)
        if kind.name == "json":
            from dumpview.formats.own_json.reader import JsonReader

            return JsonReader(Lines(stream, kind.detail), file.name)
        if kind.name == "log":
            from dumpview.formats.log.reader import LogReader  # its patterns take long to compile

            return LogReader(Lines(stream, kind.detail), file.name, self._options, kind.lines_before)
        return None

    def read_file(self, file: File) -> Generator[Batch, None, None]:
        with open_stream(file, self._options.on_progress) as stream:
            kind, found = sniff(stream), False
            for batch in self._batches(file, stream, kind):
                found = True
                yield batch
            if not found and stream.fault:
                raise InputError(stream.fault)
            if not found:
                raise NoDumpError(_elsewhere([file]) or _WHY_NOT.get(kind.name, f"no dump in it; {LOOKED_FOR}"))
            if stream.fault:
                message = f"{stream.fault}; whatever followed is lost"
                yield Batch.of([Notice(source=file.name, offset=stream.offset, type="problem", message=message)])

    def _batches(self, file: File, stream: Stream, kind: Kind) -> Iterator[Batch]:
        """At least one batch if the file is one of ours, be it an empty one."""
        if reader := self.growing_reader(file, stream, kind):
            yield from reader.read()
        elif kind.name == "opdump":
            yield from opdump.read_container(stream, file.name, file.path, self._options)
            yield Batch()
        elif kind.name == "unread":
            raise InputError(kind.detail)
        elif kind.name == "workspace":
            workspace = WorkspaceReader(stream, file.name, self._options, start=0)
            yield from workspace
            yield from [Batch()] * workspace.found
