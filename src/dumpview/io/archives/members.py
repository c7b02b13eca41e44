"""What an archive holds, collected within the limits."""

import posixpath
from collections.abc import Callable, Iterable
from typing import NamedTuple

from dumpview.io.compression import compression_of, unpacked
from dumpview.io.packing import IF_MEANT, Unpacked
from dumpview.io.spool import Content, ContentSource, Spool
from dumpview.io.stream import PIECE, Stream
from dumpview.model.errors import InputError, NoDumpError, UnopenedError

MAX_MEMBERS = 200_000
_APPLE_DOUBLE = b"\0\x05\x16\x07"  # macOS packs a file's attributes as a member `._name`


class Member(NamedTuple):
    content: Content | None = None
    error: InputError | None = None  # why it has no content


class OverLimit(InputError):
    """The rest of the archive is not unpacked."""


def _plain_name(name: str) -> str:
    """Below the archive, whatever the name says."""
    return "/".join("__" if part == ".." else part for part in name.split("/") if part not in ("", ".")) or "_"


class Members:
    def __init__(self, packed_size: Callable[[], int]) -> None:
        self.by_name: dict[str, Member] = {}
        self.faults: list[str] = []  # what is wrong with the archive
        self._packed_size = packed_size
        self._spool = Spool()
        self._unpacked = Unpacked()
        self._links: dict[str, str] = {}
        self._entries = 0

    def count_entry(self) -> None:
        self._entries += 1
        if self._entries > MAX_MEMBERS:
            raise OverLimit(f"the archive has over {MAX_MEMBERS:,} members; {IF_MEANT}")

    def add_file(self, name: str, pieces: Iterable[bytes]) -> None:
        """What comes before a failure of `pieces` is kept."""
        start = self._spool.size
        try:
            for piece in pieces:
                self._count(piece)
                self._spool.append(piece)
        finally:
            content = Content(self._spool, start, self._spool.size - start)
            is_attributes = posixpath.basename(name).startswith("._")
            if not (is_attributes and self._spool.read_at(start, len(_APPLE_DOUBLE)) == _APPLE_DOUBLE):
                self._add(name, Member(content))
        self._count_compressed(name, content)

    def add_unread(self, name: str, error: InputError) -> None:
        self._add(name, Member(error=error))

    def add_link(self, name: str, target: str) -> None:
        """`target` counts from the top of the archive."""
        self._links[self._add(name, Member())] = posixpath.normpath(target)

    def finish(self) -> None:
        folders = {"."}
        for name in self.by_name if self._links else ():
            while (name := posixpath.dirname(name)) and name not in folders:
                folders.add(name)
        for name, target in self._links.items():
            self.by_name[name] = self._linked(target, folders)
        self._spool.packed_size = self._packed_size()
        self._spool.finish()

    def _linked(self, target: str, folders: set[str]) -> Member:
        if target in folders or target in self._links:
            return Member(error=NoDumpError("it is a link within the archive"))
        if target not in self.by_name:
            return Member(error=UnopenedError("it is a link to something that the archive does not hold"))
        member = self.by_name[target]
        try:
            if member.content:
                self._count_all(unpacked(Stream(ContentSource(member.content))))
        except InputError as error:
            return Member(error=error)
        return member

    def _add(self, name: str, member: Member) -> str:
        name = _plain_name(name)
        if name in self.by_name:  # as after `tar --append`; both are read
            name = f"{name} (entry {self._entries})"
        self.by_name[name] = member
        return name

    def _count(self, piece: bytes) -> None:
        self._unpacked.add(piece)
        if excess := self._unpacked.excess(self._packed_size()):
            raise OverLimit(f"the archive {excess}")

    def _count_all(self, stream: Stream) -> None:
        while piece := stream.read(PIECE):
            self._count(piece)

    def _count_compressed(self, name: str, content: Content) -> None:
        """Compressed members share the archive's limits, or else each would multiply them."""
        stream = Stream(ContentSource(content))
        if not compression_of(stream):
            return
        self._spool.packed_size = self._spool.size
        try:
            self._count_all(unpacked(stream))
        except OverLimit:
            self.by_name.pop(_plain_name(name), None)
            raise
        except InputError:
            pass  # reading the member tells what is wrong with it
