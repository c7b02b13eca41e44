"""What to say of the files in a folder or an archive that were not read."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dumpview.formats.golden.signatures import opens_arrays
from dumpview.io.compression import compression_of, without_compression_suffix
from dumpview.io.paths import File, open_stored, opening_of
from dumpview.io.text import is_text
from dumpview.messages import Text
from dumpview.model.errors import InputError, NoDumpError, UnopenedError
from dumpview.model.records import Notice

_PACKED_NAME = re.compile(r".*\.(?:gz|xz|bz2|zst|tar|tgz|txz|tbz2?|tzst|zip|7z|rar|lz4|lzma|lz|br|z|z[0-9]{2})")
_DUMP_NAME = re.compile(
    r"(?:.*[-_.])?(?:dump|workspace)(?:[-_.]?[0-9]+)*\.bin|asc_kernel_data_.*\.bin|exception_info\..*"
)


class PassedOver(NamedTuple):
    file: File
    why: NoDumpError


def _name_pattern(file: File) -> tuple[str, str]:
    folder, name = os.path.split(without_compression_suffix(file.path))
    return folder, re.sub("[0-9]+", "0", name)


def _doubt(passed: PassedOver, dump_patterns: set[tuple[str, str]]) -> str | None:
    """Why the file may hold a part of the run. Its content has told nothing, so its name has to help."""
    file, name = passed.file, os.path.basename(passed.file.name).lower()
    if isinstance(passed.why, UnopenedError):
        return str(passed.why)
    packed, like_dump = _PACKED_NAME.fullmatch(name), _DUMP_NAME.fullmatch(without_compression_suffix(name))
    if file.error or name.startswith("._") or not (packed or like_dump or _name_pattern(file) in dump_patterns):
        return None
    try:
        opening = opening_of(file)
    except InputError as error:
        return str(error)
    if is_text(opening) or opens_arrays(opening):
        return None
    if like_dump or _name_pattern(file) in dump_patterns:
        return Text(
            "it is named like a dump, but holds no dump" if opening else "it is named like a dump, but is empty"
        )
    with open_stored(file) as stored:
        is_packed = compression_of(stored.read(64))
    return None if is_packed else Text("it is named like a packed file, but cannot be unpacked")


def incomplete_notices(passed_over: Sequence[PassedOver], files: Sequence[File]) -> Iterator[Notice]:
    unread = {one.file for one in passed_over}
    dump_patterns = {_name_pattern(file) for file in files if file not in unread} if unread else set()
    for one in passed_over:
        if doubt := _doubt(one, dump_patterns):
            message = Text("{name} was not read: {cause}", name=os.path.basename(one.file.name), cause=doubt)
            yield Notice(source=one.file.name, launch=None, type="warning", kind="incomplete", message=message)
