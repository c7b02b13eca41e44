"""Keep reading logs and ring files as they grow."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

from dumpview.formats.base import Reader
from dumpview.formats.identify import identify
from dumpview.formats.inputs import Inputs
from dumpview.formats.tree.names import find_trees
from dumpview.io.paths import File, is_archive, list_files, open_stream
from dumpview.io.stream import Stream
from dumpview.messages import Text
from dumpview.model.batch import Batch
from dumpview.model.errors import InputError, NoDumpError
from dumpview.model.records import Notice

_POLL_SECONDS = 0.2


@dataclass
class _Watched:
    size: int = 0
    inode: int = 0
    finished: bool = False  # whether there is no more to do until it grows
    stream: Stream | None = None
    reader: Reader | None = None
    cleanup: ExitStack = field(default_factory=ExitStack)

    def close(self) -> None:
        self.cleanup.close()
        self.size, self.finished = 0, False
        self.stream = self.reader = None


class Following(Inputs):
    """Ends only when it is interrupted. New files in the folders are picked up."""

    def __iter__(self) -> Iterator[Batch]:
        # A pipe is live by nature, and a missing path is an error. Trees and archives are written after the run.
        if any(
            not (os.path.isfile(path) or os.path.isdir(path)) or find_trees(files) or is_archive(path)
            for path, files in self._listing
        ):
            yield from super().__iter__()
            return
        watched: dict[str, _Watched] = {}
        while True:
            for file in (file for path, _ in self._listing for file in list_files(path)):
                state = watched.setdefault(file.path, _Watched())
                try:
                    yield from self._poll(file, state)
                except FileNotFoundError:
                    watched.pop(file.path).close()
                except InputError as error:
                    yield Batch.of([Notice(source=file.name, launch=None, type="problem", message=str(error))])
            time.sleep(_POLL_SECONDS)

    def _poll(self, file: File, state: _Watched) -> Iterator[Batch]:
        if file.content or file.error:  # of an archive in the folder, which is read once
            if not state.finished:
                state.finished = True
                with suppress(NoDumpError):
                    yield from self.read_file(file)
            return
        now = os.stat(file.path)
        if state.size and (now.st_size < state.size or now.st_ino != state.inode):
            message = Text("the file was replaced or truncated, so it is read again from its start")
            yield Batch.of([Notice(source=file.name, type="warning", message=message)])
            state.close()
        grew = now.st_size > state.size
        state.size, state.inode = now.st_size, now.st_ino
        if not state.reader and grew:
            self._start_following(file, state)
        elif not state.reader and not state.finished and state.size:
            state.finished = True  # other formats are read once, when they have stopped growing
            with suppress(NoDumpError):
                yield from self.read_file(file)
        if state.stream and state.reader and grew:
            state.stream.resume()
            yield from state.reader.read(growing=True)

    def _start_following(self, file: File, state: _Watched) -> None:
        state.finished = True  # if it cannot be opened, that is told once
        stream = state.cleanup.enter_context(open_stream(file, self._options.on_progress))
        identity = identify(stream)
        if identity.format and identity.format.can_follow:
            state.stream, state.reader = stream, self._open_reader(file, stream, identity)
        else:
            state.cleanup.close()
            state.finished = False
