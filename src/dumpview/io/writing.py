"""The one way that files are written: whole or not at all, and over another only when asked."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from dumpview.io.os_errors import reason_of
from dumpview.io.signals import HeldSignals
from dumpview.messages import Text
from dumpview.model.errors import DumpviewError


class OutputError(DumpviewError):
    """Output cannot be written where it was asked for."""


def _refuse_to_replace(path: Path, force: bool) -> None:
    if path.is_dir():
        raise OutputError(Text("{path}: a folder has this name; choose another name", path=path))
    if os.path.lexists(path) and not force:
        raise OutputError(Text("{path}: it is already there; add --force to replace it", path=path))
    if path.exists() and not path.is_file():
        raise OutputError(Text("{path}: it is not a regular file; choose another name", path=path))


def _missing(folder: Path) -> list[Path]:
    return [parent for parent in (folder, *folder.parents) if not os.path.lexists(parent)]


def _remove_if_empty(folders: list[Path]) -> None:
    for folder in sorted(folders, reverse=True):  # the inner ones first
        with suppress(OSError):
            folder.rmdir()


@contextmanager
def explained(name: Path) -> Iterator[None]:
    """Turn an OSError into an error about the output of this name."""
    try:
        yield
    except OSError as error:
        is_blocked = isinstance(error, FileExistsError)
        cause = Text("a file has the name of a folder that is needed") if is_blocked else reason_of(error)
        raise OutputError(Text("{path}: cannot write it ({cause})", path=name, cause=cause)) from None


class Stage:
    """A hidden folder in the destination, and so on its disk: moving out of it cannot fail halfway through a file."""

    def __init__(self, destination: Path) -> None:
        self.path = destination.absolute() / f".dumpview-{os.urandom(8).hex()}"
        self._new_folders = _missing(self.path.parent)

    def create(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.mkdir()

    def remove(self) -> None:
        """Also remove the folders that were made for it, if nothing came of them."""
        shutil.rmtree(self.path, ignore_errors=True)
        _remove_if_empty(self._new_folders)


def _move(source: Path, target: Path) -> None:
    try:
        os.replace(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:  # a link in the destination can lead to another disk
            raise
        shutil.move(source, target)


def move_all(moves: dict[Path, Path]) -> None:
    """Move each file or folder to its target. If one fails, those that have replaced nothing go back."""
    parents = {target.parent for target in moves.values()}
    new_folders, added = [folder for parent in parents for folder in _missing(parent)], []
    try:
        for parent in parents:
            parent.mkdir(parents=True, exist_ok=True)
        for source, target in moves.items():
            is_new = not os.path.lexists(target)
            _move(source, target)
            if is_new:
                added.append(source)
    except OSError:
        for source in added:
            with suppress(OSError):
                _move(moves[source], source)
        _remove_if_empty(new_folders)
        raise


def _planned_moves(source: Path, target: Path, force: bool) -> Iterator[tuple[Path, Path]]:
    """A folder that is new moves as a whole, however many files it has."""
    for name in sorted(os.listdir(source)):
        inner, outer = source / name, target / name
        if not os.path.lexists(outer):
            yield inner, outer
        elif not inner.is_dir():
            _refuse_to_replace(outer, force)
            yield inner, outer
        elif outer.is_dir():
            yield from _planned_moves(inner, outer, force)
        else:
            raise FileExistsError


@contextmanager
def _staged(folder: Path, name: Path, force: bool) -> Iterator[Path]:
    stage = Stage(folder)
    with HeldSignals() as signals, explained(name):
        try:
            stage.create()
            with signals.interruptible():
                yield stage.path
            move_all(dict(_planned_moves(stage.path, folder, force)))
        finally:
            stage.remove()


@contextmanager
def new_file(name: str | Path, force: bool) -> Iterator[Path]:
    """Give a path to write to, which takes its place when the block ends well."""
    path = Path(name)
    _refuse_to_replace(path, force)
    with _staged(path.parent, path, force) as stage:
        yield stage / path.name


def check_new_file(name: str | Path, force: bool) -> None:
    """Raise now what `new_file` would raise after a long piece of work."""
    with new_file(name, force):
        pass


def new_files(name: str | Path, force: bool) -> AbstractContextManager[Path]:
    """Give a folder to fill. Its files join the named one when the block ends well and none is in the way."""
    return _staged(Path(name), Path(name), force)
