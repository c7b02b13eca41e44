"""From a stream that opens as an archive does to its members."""

import os
from contextlib import suppress
from typing import IO

from dumpview.io.archives.members import Member, Members
from dumpview.io.archives.signatures import DOCUMENT_SUFFIXES, opens_tar, opens_zip
from dumpview.io.archives.tar import read_tar
from dumpview.io.archives.zip import is_saved_arrays, read_zip
from dumpview.io.compression import unpacked
from dumpview.io.spool import Content, ContentSource, Spool
from dumpview.io.stream import PIECE, Stream
from dumpview.model.errors import InputError, UnopenedError


def copy_of(stream: Stream) -> Content:
    """A zip has its directory at the end, so it cannot be read in one pass."""
    spool = Spool()
    while piece := stream.read(PIECE):
        spool.append(piece)
    spool.packed_size = stream.packed_size or spool.size
    return Content(spool, 0, spool.size)


def members_of_tar(stream: Stream) -> Members:
    members = Members(lambda: stream.packed_size or stream.offset)
    try:
        read_tar(stream, members)
    except InputError as error:
        members.faults.append(f"{error}; whatever followed is lost")
    return _finished(members)


def members_of_zip(file: IO[bytes], packed_size: int | None = None) -> Members | None:
    """None for an `.npz` or a `.pt`. `packed_size` is for a zip that was compressed once more."""
    if is_saved_arrays(file):
        return None
    size = file.seek(0, os.SEEK_END)
    members = Members(lambda: packed_size or size)
    try:
        read_zip(file, members)
    except InputError as error:
        members.faults.append(f"{error}; members may be lost")
    return _finished(members)


def _finished(members: Members) -> Members:
    members.finish()
    for name, member in members.by_name.items():
        if member.content and not name.endswith(DOCUMENT_SUFFIXES) and _is_archive(member.content):
            members.by_name[name] = Member(error=UnopenedError("it is an archive in an archive; unpack the outer one"))
    return members


def _is_archive(content: Content) -> bool:
    with suppress(InputError):  # reading the member tells what is wrong with it
        plain = Stream(ContentSource(content))
        stream = unpacked(plain)
        if opens_zip(stream):
            return not is_saved_arrays((content if stream is plain else copy_of(stream)).open())
        return opens_tar(stream)
    return False
