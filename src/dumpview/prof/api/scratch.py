"""How each capture gets exactly one whole export, however often its job is run.

Each attempt writes into a hidden folder of its own. Only the process that the user started moves files into place, and
only those of the attempt that it has heard from. So it makes no difference when a worker dies.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path
from uuid import uuid4

from dumpview.io.signals import HeldSignals
from dumpview.io.writing import OutputError
from dumpview.model.errors import DumpviewError
from dumpview.prof.api.messages import with_path_replaced

_STAMP = re.compile(r"(?<=_)[0-9]{14}(?=\.[a-z]+$)")
_STAMP_FORMAT = "%Y%m%d%H%M%S"
_WRITTEN_ONCE = "README.txt"


def _restamped(paths: list[Path]) -> list[Path]:
    """Moves the time in the files' names on to the next second that no earlier export has taken."""
    folders = {path.parent for path in paths if _STAMP.search(path.name) and os.access(path.parent, os.R_OK)}
    taken = {stamp for folder in folders for name in os.listdir(folder) for stamp in _STAMP.findall(name)}
    ours = {stamp for path in paths for stamp in _STAMP.findall(path.name)}
    if not ours & taken:
        return paths
    first = datetime.strptime(max(ours), _STAMP_FORMAT)
    stamps = ((first + timedelta(seconds=seconds)).strftime(_STAMP_FORMAT) for seconds in count())
    free = next(stamp for stamp in stamps if stamp not in taken)
    return [path.with_name(_STAMP.sub(free, path.name)) for path in paths]


class Scratch:
    """The hidden folder for the attempts at one capture. A copy of this object goes to the worker."""

    def __init__(self, destination: Path) -> None:
        self.destination = destination
        absolute = destination.absolute()
        self._folder = absolute / f".dumpview-{uuid4().hex}"
        self._wanted = self._folder / "wanted"  # is there as long as someone waits for the files
        self.new_folders = [folder for folder in (absolute, *absolute.parents) if not os.path.lexists(folder)]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            why = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror or error
            raise OutputError(f"{self.destination}: cannot write it ({why})") from None

    def create(self) -> None:
        with self._explained():
            self.destination.mkdir(parents=True, exist_ok=True)
            self._folder.mkdir()
            self._wanted.touch()

    @contextmanager
    def attempt(self) -> Iterator[Path]:
        """For the worker: an empty folder that stands for the destination."""
        folder = self._folder / uuid4().hex
        if not os.path.exists(self._wanted):
            raise OutputError(f"{self.destination}: the worker cannot see it; the cluster must share that folder too")
        try:
            with self._explained():
                folder.mkdir()
                yield folder
        except DumpviewError as error:
            raise type(error)(with_path_replaced(str(error), str(folder), str(self.destination))) from None
        finally:
            if not os.path.exists(self._wanted):  # a Dask worker cannot be stopped, and may outlast the command
                self.remove()
                remove_if_empty(self.new_folders)

    def publish(self, attempt: Path) -> dict[Path, Path]:
        """Moves all files of the attempt into place, or none. Gives where each went."""
        with HeldSignals(), self._explained():
            sources = sorted(path for path in attempt.rglob("*") if path.is_file())
            if not attempt.is_dir():
                raise OutputError(f"{self.destination}: the files that were written for it have gone")
            targets = _restamped([self.destination / path.relative_to(attempt) for path in sources])
            moves = {
                source: target
                for source, target in zip(sources, targets, strict=True)
                if not (target.name == _WRITTEN_ONCE and os.path.lexists(target))
            }
            if in_the_way := [target for target in moves.values() if os.path.lexists(target)]:
                raise OutputError(f"{in_the_way[0]}: it is already there")
            _move_all(moves)
        return moves

    def remove(self) -> None:
        with suppress(OSError):
            self._wanted.unlink()
        shutil.rmtree(self._folder, ignore_errors=True)


def _move_all(moves: dict[Path, Path]) -> None:
    new_folders = [folder for target in moves.values() for folder in target.parents if not os.path.lexists(folder)]
    try:
        for source, target in moves.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(source, target)
    except OSError:
        for target in moves.values():
            with suppress(OSError):
                target.unlink()
        remove_if_empty(new_folders)
        raise


def remove_if_empty(folders: list[Path]) -> None:
    for folder in sorted(set(folders), reverse=True):  # the inner ones first
        with suppress(OSError):
            folder.rmdir()
