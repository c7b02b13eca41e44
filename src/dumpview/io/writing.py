"""The one way that files are written: whole or not at all, and over another only when asked."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dumpview.io.signals import HeldSignals
from dumpview.model.errors import DumpviewError


class OutputError(DumpviewError):
    """Output cannot be written where it was asked for."""


def _refuse_to_replace(path: Path, force: bool) -> None:
    if path.is_dir():
        raise OutputError(f"{path}: a folder is in the way")
    if os.path.lexists(path) and not force:
        raise OutputError(f"{path}: it is already there; --force replaces it")
    if path.exists() and not path.is_file():
        raise OutputError(f"{path}: it is no regular file")


@contextmanager
def _staging(folder: Path, name: Path) -> Iterator[Path]:
    """A scratch folder on the same disk, so that moving out of it cannot fail halfway through a file."""
    made = [parent for parent in (folder, *folder.parents) if not os.path.lexists(parent)]
    stage = None
    try:
        folder.mkdir(parents=True, exist_ok=True)
        stage = tempfile.mkdtemp(prefix=".dumpview-", dir=folder)
        yield Path(stage)
    except OSError as error:
        why = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror or error
        raise OutputError(f"{name}: cannot write it ({why})") from None
    finally:
        if stage:
            shutil.rmtree(stage, ignore_errors=True)
        for parent in made:
            with suppress(OSError):
                parent.rmdir()  # only goes if nothing came of it


def check_new_file(name: str | Path, force: bool) -> None:
    """Raises now what `new_file` would raise after a long piece of work."""
    path = Path(name)
    _refuse_to_replace(path, force)
    with HeldSignals(), _staging(path.parent, path):
        pass


@contextmanager
def new_file(name: str | Path, force: bool) -> Iterator[Path]:
    """Gives a path to write to, which takes its place when the block ends well."""
    path = Path(name)
    _refuse_to_replace(path, force)
    with HeldSignals() as signals, _staging(path.parent, path) as stage:
        with signals.interruptible():
            yield stage / path.name
        _refuse_to_replace(path, force)
        os.replace(stage / path.name, path)


@contextmanager
def new_files(name: str | Path, force: bool) -> Iterator[Path]:
    """Gives a folder to fill. Its files join the named one when the block ends well and none is in the way."""
    folder = Path(name)
    with HeldSignals() as signals, _staging(folder, folder) as stage:
        with signals.interruptible():
            yield stage
        moves = [(path, folder / path.relative_to(stage)) for path in sorted(stage.rglob("*")) if path.is_file()]
        for _, target in moves:
            _refuse_to_replace(target, force)
        for parent in {target.parent for _, target in moves}:
            parent.mkdir(parents=True, exist_ok=True)
        for path, target in moves:
            os.replace(path, target)
