"""Read a zip by the directory at its end."""

import os
import posixpath
import stat
import zipfile
from typing import IO

from construct import Const, ConstructError, Int16ul, Padding, Struct

from dumpview.io.archives.members import Members, OverLimit
from dumpview.io.archives.signatures import are_saved_arrays, opens_saved_arrays
from dumpview.io.stream import PIECE
from dumpview.messages import Text
from dumpview.model.errors import InputError, OptionError, UnopenedError

_END = b"PK\x05\x06"
_End = Struct(Const(_END), Padding(6), "members" / Int16ul, Padding(10))
_ENCRYPTED = 1  # a flag
_MANY = 0xFFFF  # stands for any larger count
_LONGEST_COMMENT = 0xFFFF
_LONGEST_NAME = 4096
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
    if archive := _directory(file):
        return are_saved_arrays(archive.namelist())
    file.seek(0)
    return opens_saved_arrays(file.read(_LONGEST_NAME))


def read_zip(file: IO[bytes], members: Members) -> None:
    """Raises once it has added all that can be read."""
    archive = _directory(file)
    if archive is None:
        raise InputError(Text("the zip archive is cut short, or its directory is damaged"))
    for entry in archive.infolist():
        members.count_entry()
        try:
            _add(entry, archive, members)
        except (OverLimit, OptionError, MemoryError):
            raise
        except Exception as error:  # zipfile and zlib have many ways to fail on a broken file
            cause = str(error) or Text("it is cut short")
            members.faults.append(
                Text("its member {name} is damaged or lost ({cause})", name=entry.filename, cause=cause)
            )
    if not _is_all_listed(file, len(archive.infolist())):
        raise InputError(Text("the zip archive's directory is damaged"))


def _is_all_listed(file: IO[bytes], listed: int) -> bool:
    """`zipfile` does not notice if a wrong length in the directory swallows the entries after it."""
    file.seek(max(file.seek(0, os.SEEK_END) - _LONGEST_COMMENT - _End.sizeof(), 0))
    tail = file.read()
    try:
        return _End.parse(tail[tail.rfind(_END) :]).members in (listed & _MANY, _MANY)
    except ConstructError:
        return False


def _add(entry: zipfile.ZipInfo, archive: zipfile.ZipFile, members: Members) -> None:
    name = entry.filename.replace("\\", "/")  # as PowerShell writes them
    if name.endswith("/") and not entry.file_size:
        return
    if entry.flag_bits & _ENCRYPTED:
        members.add_unread(name, UnopenedError(Text("it is encrypted; unpack it first")))
    elif entry.compress_type not in _METHODS:
        members.add_unread(name, UnopenedError(Text("it is packed with a method other than deflate; unpack it first")))
    elif stat.S_ISLNK(entry.external_attr >> 16):
        with archive.open(entry) as link:
            members.add_link(name, posixpath.join(posixpath.dirname(name), os.fsdecode(link.read(_LONGEST_NAME))))
    else:
        with archive.open(entry) as content:
            members.add_file(name, iter(lambda: content.read(PIECE), b""))
