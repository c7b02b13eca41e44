"""Read a zip by the directory at its end, or from its start if that directory is lost."""

import os
import posixpath
import re
import stat
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

from construct import ConstructError

from dumpview.io.archives.members import Members, OverLimit
from dumpview.io.archives.signatures import ZIP_END, ZipEnd, ZipMemberHead
from dumpview.io.compression import Inflater
from dumpview.io.stream import PIECE
from dumpview.model.errors import InputError, UnopenedError

_ENCRYPTED, _SIZES_FOLLOW = 1, 8  # flags
_MANY = 0xFFFF  # stands for any larger count
_LONGEST_COMMENT = 0xFFFF
_LONGEST_SIZES = 24  # bytes after a member, if its sizes follow it
_LONGEST_LINK = 4096
_TORCH_PICKLE = re.compile(r"(?:[^/]*/)?(?:data|constants)\.pkl")
_TORCH_VERSION = re.compile(r"(?:[^/]*/)?(?:\.data/)?version")
# `zipfile` unpacks the other methods without a bound on memory.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def _directory(file: IO[bytes]) -> zipfile.ZipFile | None:
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError, OverflowError):
        return None
    # A zip that is cut may end in the directory of an `.npz` that it holds.
    return archive if min((entry.header_offset for entry in archive.infolist()), default=0) == 0 else None


def is_saved_arrays(file: IO[bytes]) -> bool:
    """An `.npz` or a `.pt` is a zip too, but it is one file to its user."""
    if archive := _directory(file):
        names = archive.namelist()
        is_torch = any(map(_TORCH_PICKLE.fullmatch, names)) and any(map(_TORCH_VERSION.fullmatch, names))
        only_torch = all(re.search(r"\.pkl$|(?:^|/)data/|byteorder$", name) for name in names)
        is_npz = all(name.endswith(".npy") and not name.startswith("__MACOSX/") for name in names)
        return bool(names) and (is_npz or is_torch or (only_torch and any(map(_TORCH_PICKLE.fullmatch, names))))
    file.seek(0)
    try:
        return ZipMemberHead.parse_stream(file).name.endswith((b".npy", b"/data.pkl", b"/version"))
    except ConstructError:
        return False


def read_zip(file: IO[bytes], members: Members) -> None:
    """Raises once it has added all that can be read."""
    archive = _directory(file)
    if archive is None:
        _read_from_start(file, members)
        raise InputError("the zip archive is cut short, or its directory is damaged")
    for entry in archive.infolist():
        members.count_entry()
        try:
            _add(entry, archive, members)
        except (OverLimit, MemoryError):
            raise
        except Exception as error:  # zipfile and zlib have many ways to fail on a broken file
            members.faults.append(f"its member {entry.filename} is damaged or lost ({error or 'it is cut short'})")
    if not _is_all_listed(file, len(archive.infolist())):
        raise InputError("the zip archive's directory is damaged")


def _is_all_listed(file: IO[bytes], listed: int) -> bool:
    """`zipfile` does not notice if a wrong length in the directory swallows the entries after it."""
    file.seek(max(file.seek(0, os.SEEK_END) - _LONGEST_COMMENT - ZipEnd.sizeof(), 0))
    tail = file.read()
    try:
        return ZipEnd.parse(tail[tail.rfind(ZIP_END) :]).members in (listed & _MANY, _MANY)
    except ConstructError:
        return False


def _add(entry: zipfile.ZipInfo, archive: zipfile.ZipFile, members: Members) -> None:
    name = entry.filename.replace("\\", "/")  # as PowerShell writes them
    if name.endswith("/") and not entry.file_size:
        return
    if entry.flag_bits & _ENCRYPTED:
        members.add_unread(name, UnopenedError("it is encrypted; unpack it first"))
    elif entry.compress_type not in _METHODS:
        members.add_unread(name, UnopenedError("it is packed by another method than deflate; unpack it first"))
    elif stat.S_ISLNK(entry.external_attr >> 16):
        with archive.open(entry) as link:
            members.add_link(name, posixpath.join(posixpath.dirname(name), os.fsdecode(link.read(_LONGEST_LINK))))
    else:
        with archive.open(entry) as content:
            members.add_file(name, iter(lambda: content.read(PIECE), b""))


def _read_from_start(file: IO[bytes], members: Members) -> None:
    file.seek(0)
    while True:
        try:
            head = ZipMemberHead.parse_stream(file)
            if head.flags & _ENCRYPTED or head.method not in _METHODS:
                return
            members.count_entry()
            pieces = _stored(file, head.packed_size) if head.method == zipfile.ZIP_STORED else _inflated(file)
            if head.name.endswith(b"/"):
                file.seek(head.packed_size, os.SEEK_CUR)
            else:
                members.add_file(os.fsdecode(head.name), pieces)
        except (ConstructError, zlib.error):
            return
        if head.flags & _SIZES_FOLLOW:
            here = file.tell()
            file.seek(here + max(file.read(_LONGEST_SIZES + 8).find(b"PK\x03\x04"), 0))


def _stored(file: IO[bytes], size: int) -> Iterator[bytes]:
    while piece := file.read(min(size, PIECE)):
        size -= len(piece)
        yield piece


def _inflated(file: IO[bytes]) -> Iterator[bytes]:
    inflater = Inflater(-zlib.MAX_WBITS)
    while not inflater.eof:
        packed = file.read(1 << 14) if inflater.needs_input else b""
        if inflater.needs_input and not packed:
            return
        yield inflater.decompress(packed, PIECE)
    file.seek(-len(inflater.unused_data), os.SEEK_CUR)
