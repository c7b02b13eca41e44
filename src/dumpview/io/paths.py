"""From the paths that a user names to streams of bytes. An archive counts as a folder."""

import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import IO, NamedTuple

from dumpview.io import limits
from dumpview.io.archives.members import Members
from dumpview.io.archives.signatures import DOCUMENT_SUFFIXES, opens_archive, opens_tar
from dumpview.io.compression import unpacked
from dumpview.io.os_errors import reason_of
from dumpview.io.packing import SETTING
from dumpview.io.spool import Content, ContentSource, Spool
from dumpview.io.stream import PIECE, FileSource, Stream
from dumpview.messages import Text, joined
from dumpview.model.errors import InputError, NoDumpError, UnopenedError

STDIN = "-"
_MOST_NAMED = 5
OPENING = 4096  # bytes of a file that are enough to tell arrays from text


class File(NamedTuple):
    path: str  # of an archive's member: the archive's path and then its own, which is not on the disk
    in_folder: bool
    error: InputError | None = None  # why it cannot be opened, if the listing has shown that
    content: Content | None = None  # of an archive's member, or of a pipe that had to be copied

    @property
    def name(self) -> str:
        return "<stdin>" if self.path == STDIN else os.fsencode(self.path).decode("utf-8", "backslashreplace")

    @property
    def can_reopen(self) -> bool:
        """On macOS, opening a descriptor's path does not start again from the beginning."""
        if self.content:
            return True
        return self.path != STDIN and os.path.isfile(self.path) and not self.path.startswith(("/dev/stdin", "/dev/fd/"))

    @property
    def stored_size(self) -> int | None:
        """None for a pipe, and for what is missing."""
        if self.error:
            return 0
        if self.content:
            return self.content.size
        return os.path.getsize(self.path) if os.path.isfile(self.path) else None


def natural_key(name: str) -> list[str | int]:
    parts = re.split(r"([0-9]{1,255})", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def list_files(path: str) -> Iterator[File]:
    """The file itself, or every file below a folder or in an archive, in natural order. A pipe is not looked into."""
    if path != STDIN and os.path.isdir(path):
        return (member for file in walk(path) for member in _file_or_members(file))
    return iter(_file_or_members(File(path, in_folder=False)))


def files_beside(file: File) -> list[File]:
    """The files in the same folder, be it on the disk or in an archive. A pipe has none."""
    folder = os.path.dirname(file.path)
    if file.content:
        archive = folder
        while archive != os.path.dirname(archive) and not os.path.exists(archive):
            archive = os.path.dirname(archive)
        members = list_files(archive) if os.path.isfile(archive) else ()
        return [member for member in members if os.path.dirname(member.path) == folder]
    found = walk(folder or os.curdir, enters=lambda inner: False) if file.can_reopen else ()
    return [File(os.path.join(folder, os.path.basename(one.path)), in_folder=True) for one in found if not one.error]


def is_archive(path: str) -> bool:
    return os.path.isfile(path) and all(file.in_folder for file in list_files(path))


def walk(
    folder: str, enters: Callable[[os.DirEntry[str]], bool] = lambda folder: True, seen: set[str] | None = None
) -> Iterator[File]:
    """Every file below a folder, in natural order. None is opened, so an archive stays a file."""
    seen = seen or set()
    if (real := os.path.realpath(folder)) in seen:
        return
    seen.add(real)
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: natural_key(entry.name))
    except OSError as error:
        yield File(folder, in_folder=True, error=InputError(reason_of(error)))
        return
    for entry in entries:
        if os.path.isfile(entry):
            yield File(entry.path, in_folder=True)
        elif os.path.isdir(entry):
            yield from walk(entry.path, enters, seen) if enters(entry) else ()
        elif os.path.exists(entry):
            yield File(entry.path, in_folder=True, error=NoDumpError(Text("it is a device or a pipe")))
        else:
            yield File(entry.path, in_folder=True, error=UnopenedError(Text("it is a link to a file that is missing")))


def _file_or_members(file: File) -> list[File]:
    if not file.can_reopen or (file.in_folder and file.path.endswith(DOCUMENT_SUFFIXES)):
        return [file]
    try:
        with open_stream(file) as stream:
            if not opens_archive(stream):
                return [file]
        now = os.stat(file.path)
        version = now.st_dev, now.st_ino, now.st_size, now.st_mtime_ns, now.st_ctime_ns
        return _list_stored_archive(file, version, os.environ.get(SETTING))
    except (InputError, OSError):
        return [file]  # reading it tells what is wrong


@lru_cache(maxsize=4)  # a command may list its inputs several times
def _list_stored_archive(file: File, version: tuple[int, ...], limit: str | None) -> list[File]:
    with open_stream(file) as stream:
        return list_archive(file, stream)


def list_archive(file: File, stream: Stream) -> list[File]:
    """For a stream that `opens_archive`. Damage comes last, as a file with an error. An `.npz` stays one file."""
    from dumpview.io.archives import tar, zip  # their libraries slow every start

    members = Members(lambda: stream.packed_size or stream.offset or file.stored_size or 0)
    try:
        if opens_tar(stream):
            tar.read_tar(stream, members)
        else:
            whole = seekable_file(file, stream)
            with open_stored(whole) as opened:
                if zip.is_saved_arrays(opened):
                    return [file if file.can_reopen else whole]
                members.faults += filter(None, [stream.fault])
                zip.read_zip(opened, members)
    except InputError as error:
        template = "{cause}; the data after that point is lost" if members.by_name else "{cause}; no member was read"
        members.faults.append(Text(template, cause=str(error)))
    except OSError as error:
        template = "unpacking it into a temporary file failed ({cause}); set TMPDIR to a folder with free space"
        return [file._replace(error=InputError(Text(template, cause=reason_of(error))))]
    members.resolve_links()
    top = file.name if file.path == STDIN else file.path
    files = []
    for name in sorted(members.by_name, key=lambda name: list(map(natural_key, name.split("/")))):
        content, why = members.by_name[name]
        member = File(os.path.join(top, *name.split("/")), in_folder=True, error=why, content=content)
        if content and not name.endswith(DOCUMENT_SUFFIXES) and _is_inner_archive(member):
            why = UnopenedError(Text("it is an archive in an archive; unpack the outer one"))
            member = File(member.path, in_folder=True, error=why)
        files.append(member)
    return files + [File(top, in_folder=True, error=InputError(fault)) for fault in members.faults]


def _is_inner_archive(member: File) -> bool:
    from dumpview.io.archives.zip import is_saved_arrays

    with suppress(InputError), open_stream(member) as stream:  # reading the member tells what is wrong with it
        if opens_tar(stream) or not opens_archive(stream):
            return opens_tar(stream)
        return not is_saved_arrays(open_stored(seekable_file(member, stream)))
    return False


def seekable_file(file: File, stream: Stream) -> File:
    """Return a file whose stored bytes are those of the stream. It is a copy for a pipe or for compressed data."""
    return file if file.can_reopen and stream.packed_size is None else _copied(file, stream)


def _copied(file: File, stream: Stream, most: float = math.inf) -> File:
    spool = Spool()
    while spool.size <= most and (piece := stream.read(PIECE)):
        spool.append(piece)
    return file._replace(content=Content(spool, 0, spool.size, stream.fault))


def copy_of_pipe(file: File, stream: Stream) -> File:
    """Return a file that can be opened again, with the rest of the stream in it."""
    try:
        copy = _copied(file, stream, limits.MOST_PIPED_BYTES)
    except OSError as error:
        template = "copying it into a temporary file failed ({cause}); set TMPDIR to a folder with free space"
        raise InputError(Text(template, cause=reason_of(error))) from None
    if stream.offset > limits.MOST_PIPED_BYTES:
        template = "it has over {size} GiB, the limit for arrays from a pipe or a device; save it as a file first"
        raise InputError(Text(template, size=limits.MOST_PIPED_BYTES >> 30))
    return copy


def opening_of(file: File) -> bytes:
    with open_stream(file) as stream:
        return stream.peek(OPENING)


def open_stored(file: File) -> IO[bytes]:
    """The bytes as they are, even if they are compressed. Not for a pipe."""
    _raise_its_error(file)
    try:
        return file.content.open() if file.content else open(file.path, "rb")
    except OSError as error:
        raise InputError(reason_of(error)) from None


def _raise_its_error(file: File) -> None:
    if file.error:
        raise type(file.error)(*file.error.args)


@contextmanager
def open_stream(file: File, on_progress: Callable[[int], None] = lambda count: None) -> Iterator[Stream]:
    _raise_its_error(file)
    if file.content:
        yield unpacked(Stream(ContentSource(file.content, on_progress)))
        return
    try:
        descriptor = os.dup(0) if file.path == STDIN else os.open(file.path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    except OSError as error:
        raise InputError(reason_of(error)) from None
    try:
        yield unpacked(Stream(FileSource(descriptor, on_progress)))
    finally:
        os.close(descriptor)


def some_names(folder: File, files: Sequence[File]) -> str:
    """The first few paths below the folder, and how many more there are."""
    names = [file.name.removeprefix(os.path.join(folder.name, "")) for file in files[:_MOST_NAMED]]
    shown, more = joined(names), len(files) - len(names)
    return Text("{names} and {count:,} more", names=shown, count=more) if more else shown
