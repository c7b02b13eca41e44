"""Folders on the disk or in an archive, which gets as much of `pathlib.Path` as reading a capture takes."""

import errno
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BufferedReader
from pathlib import Path, PurePath
from typing import Literal, NamedTuple, cast

from dumpview.io.archives.signatures import opens_archive
from dumpview.io.paths import STDIN, File, list_archive, list_files, natural_key, open_stored, open_stream
from dumpview.model.errors import InputError

_DEEPEST = 200  # folders; well within Python's limit on recursion


class _Index(NamedTuple):
    files: dict[PurePath, File]
    children: dict[PurePath, set[PurePath]]


@dataclass(frozen=True, order=True)
class PackedPath:
    _path: PurePath
    _index: _Index = field(compare=False)

    def __str__(self) -> str:
        return str(self._path)

    def __truediv__(self, name: str) -> "PackedPath":
        return PackedPath(self._path / name, self._index)

    @property
    def name(self) -> str:
        return self._path.name

    @property
    def parent(self) -> "PackedPath":
        return PackedPath(self._path.parent, self._index)

    def with_name(self, name: str) -> "PackedPath":
        return PackedPath(self._path.with_name(name), self._index)

    def is_dir(self) -> bool:
        return self._path in self._index.children

    def is_file(self) -> bool:
        return self._path in self._index.files

    def iterdir(self) -> Iterator["PackedPath"]:
        if not self.is_dir():
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
        return (PackedPath(child, self._index) for child in sorted(self._index.children[self._path]))

    def open(self, mode: Literal["rb"]) -> BufferedReader:
        """A member has been unpacked into a temporary file, so seeking in it costs nothing."""
        try:
            return cast(BufferedReader, open_stored(self._index.files[self._path]))
        except InputError as error:
            raise OSError(errno.EIO, str(error)) from None

    def read_bytes(self) -> bytes:
        with self.open("rb") as stored:
            return stored.read()


CapturePath = Path | PackedPath


def as_file(path: CapturePath) -> File:
    return path._index.files[path._path] if isinstance(path, PackedPath) else File(str(path), in_folder=False)


class NoFolderError(InputError):
    """A path names a file that is no archive."""


class Opened(NamedTuple):
    top: CapturePath
    losses: list[str]  # what an archive held that cannot be read


def open_folder(path: str) -> Opened:
    """A folder, or an archive that stands for one."""
    named = File(path, in_folder=False)
    if os.path.isdir(path) or not (path == STDIN or os.path.exists(path)):
        return Opened(Path(path), [])
    try:
        with open_stream(named) as stream:
            if not opens_archive(stream):
                raise NoFolderError(stream.fault or "it is neither a folder nor a tar or zip archive")
            files = list(list_files(path)) if named.can_reopen else list_archive(named, stream)
    except InputError as error:
        raise type(error)(f"{named.name}: {error}") from None
    top = PurePath(named.name if path == STDIN else path)
    index = _Index({PurePath(file.path): file for file in files}, defaultdict(set, {top: set()}))
    for inner in index.files:
        while top in inner.parents and inner not in index.children[inner.parent]:
            index.children[inner.parent].add(inner)
            inner = inner.parent
    return Opened(PackedPath(top, index), [f"{file.name}: {file.error}" for file in files if file.error])


def real_path(path: CapturePath) -> Path:
    """The same for every way to reach it."""
    return Path(os.path.realpath(str(path)))


def entries_of(folder: CapturePath) -> tuple[list[CapturePath], list[CapturePath]]:
    """Return its files and its folders, in natural order."""
    try:
        entries: list[CapturePath] = list(folder.iterdir())
        entries.sort(key=lambda entry: (natural_key(entry.name), entry.name))
        return [entry for entry in entries if entry.is_file()], [entry for entry in entries if entry.is_dir()]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None


class Walk:
    """Decides which of the folders below one are searched. A link may lead out of it, but not up."""

    def __init__(self, top: CapturePath) -> None:
        self._real_top = real_path(top)
        self._seen: set[Path] = set()

    def enters(self, folder: CapturePath, depth: int) -> bool:
        if depth > _DEEPEST:
            raise InputError(f"{folder}: it lies over {_DEEPEST} folders deep")
        if not isinstance(folder, Path):
            return True
        real = real_path(folder)
        if real in self._seen or (os.path.islink(folder) and self._is_detour(folder, real)):
            return False
        self._seen.add(real)
        return True

    def _is_detour(self, link: Path, real: Path) -> bool:
        leads_up = self._real_top.is_relative_to(real) or real_path(link.parent).is_relative_to(real)
        return leads_up or real.is_relative_to(self._real_top)  # then it is searched under its own name
