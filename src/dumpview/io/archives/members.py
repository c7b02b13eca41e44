"""What an archive holds, collected within the limit on unpacking."""

import posixpath
from collections.abc import Callable, Iterable
from typing import NamedTuple

from dumpview.io.packing import over_limit
from dumpview.io.spool import Content, Spool
from dumpview.messages import Text
from dumpview.model.errors import InputError, NoDumpError, UnopenedError

_APPLE_DOUBLE = b"\0\x05\x16\x07"  # macOS packs a file's attributes as a member `._name`
_LEAST_SIZE = 4096  # what even an empty member counts for, as it would on a disk


class Member(NamedTuple):
    content: Content | None = None
    error: InputError | None = None  # why it has no content


class OverLimit(InputError):
    """The rest of the archive is not unpacked."""


class Members:
    def __init__(self, packed_size: Callable[[], int]) -> None:
        self.by_name: dict[str, Member] = {}
        self.faults: list[str] = []  # what is wrong with the archive
        self._packed_size = packed_size
        self._spool = Spool()
        self._links: dict[str, str] = {}
        self._entries = 0

    def count_entry(self) -> None:
        self._entries += 1
        self._check_size()

    def add_file(self, name: str, pieces: Iterable[bytes]) -> None:
        """What comes before a failure of `pieces` is kept."""
        start = self._spool.size
        try:
            for piece in pieces:
                self._spool.append(piece)
                self._check_size()
        finally:
            is_attributes = posixpath.basename(name).startswith("._")
            if not (is_attributes and self._spool.read_at(start, len(_APPLE_DOUBLE)) == _APPLE_DOUBLE):
                self._add(name, Member(Content(self._spool, start, self._spool.size - start)))

    def add_unread(self, name: str, error: InputError) -> None:
        self._add(name, Member(error=error))

    def add_link(self, name: str, target: str) -> None:
        """`target` counts from the top of the archive."""
        self._links[self._add(name, Member())] = posixpath.normpath(target)

    def resolve_links(self) -> None:
        folders = {"."}
        for name in self.by_name if self._links else ():
            while (name := posixpath.dirname(name)) and name not in folders:
                folders.add(name)
        missing = Member(error=UnopenedError(Text("it is a link to a file that is not in the archive")))
        for name, target in self._links.items():
            if target in folders or target in self._links:
                self.by_name[name] = Member(error=NoDumpError(Text("it is a link within the archive")))
            else:
                self.by_name[name] = self.by_name.get(target, missing)

    def _add(self, name: str, member: Member) -> str:
        # It lies below the archive, whatever its name says.
        name = "/".join("__" if part == ".." else part for part in name.split("/") if part not in ("", ".")) or "_"
        if name in self.by_name:  # as after `tar --append`; both are read
            name = f"{name} (entry {self._entries})"
        self.by_name[name] = member
        return name

    def _check_size(self) -> None:
        if excess := over_limit(self._spool.size + _LEAST_SIZE * self._entries, self._packed_size()):
            raise OverLimit(Text("the archive {excess}", excess=excess))
