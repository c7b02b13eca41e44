"""Read a tar in one pass, so that it may be compressed or come through a pipe."""

import posixpath
import tarfile
from collections.abc import Iterator
from typing import IO, cast

from dumpview.io.archives.members import Members
from dumpview.io.archives.signatures import TAR_BLOCK
from dumpview.io.stream import PIECE, Stream
from dumpview.messages import Text
from dumpview.model.errors import InputError, NoDumpError, OptionError

_CUT = Text("the tar archive is cut short")


class _ForwardFile:
    """What `tarfile` needs of a file. It takes a cut or a bad header for the end, so the last read is kept."""

    def __init__(self, stream: Stream) -> None:
        self.last_read = b""
        self._stream = stream

    def read(self, count: int) -> bytes:
        if not 0 <= count <= 4 * PIECE:
            raise tarfile.ReadError(Text("a header has an invalid length"))
        self.last_read = self._stream.read(count)
        return self.last_read

    def tell(self) -> int:
        return self._stream.offset

    def seek(self, offset: int) -> None:
        if offset < self._stream.offset:
            raise tarfile.ReadError(Text("a member has an invalid length"))
        self._stream.skip(offset - self._stream.offset)


def read_tar(stream: Stream, members: Members) -> None:
    """Raises once it has added all that can be read."""
    file = _ForwardFile(stream)
    try:
        with tarfile.TarFile(fileobj=cast(IO[bytes], file)) as archive:
            while entry := archive.next():
                members.count_entry()
                _add(entry, archive, stream, members)
    except OptionError:
        raise
    except (tarfile.TarError, ValueError, IndexError, OverflowError, RecursionError) as error:
        template = "the tar archive is damaged before offset {offset} ({cause})"
        damage = Text(template, offset=stream.offset, cause=str(error))
        raise InputError(damage if stream.peek(1) else stream.fault or _CUT) from None
    if len(file.last_read) < TAR_BLOCK:
        raise InputError(stream.fault or _CUT)
    if any(file.last_read):
        raise InputError(
            Text("the tar archive has a damaged header at offset {offset}", offset=stream.offset - TAR_BLOCK)
        )
    while rest := stream.read(PIECE):  # a compression's checksum comes last
        if rest.strip(b"\0"):
            raise InputError(Text("the tar archive is followed by other bytes"))
    if stream.fault:
        raise InputError(stream.fault)


def _add(entry: tarfile.TarInfo, archive: tarfile.TarFile, stream: Stream, members: Members) -> None:
    if entry.issym():
        members.add_link(entry.name, posixpath.join(posixpath.dirname(entry.name), entry.linkname))
    elif entry.islnk():
        members.add_link(entry.name, entry.linkname)
    elif entry.isdev():
        members.add_unread(entry.name, NoDumpError(Text("it is a device or a pipe")))
    elif entry.issparse() and (sparse := archive.extractfile(entry)):
        members.add_file(entry.name, iter(lambda: sparse.read(PIECE), b""))
    elif not entry.isdir():
        members.add_file(entry.name, _pieces(stream, entry))


def _pieces(stream: Stream, entry: tarfile.TarInfo) -> Iterator[bytes]:
    left = entry.size
    while left > 0:
        if not (piece := stream.read(min(left, PIECE))):
            raise InputError(stream.fault or _CUT)
        left -= len(piece)
        yield piece
