"""Open what a user names as a golden: a file or a folder of arrays, unless it is a dump. Nothing in it is ever run."""

import os
import zipfile
from contextlib import closing

from dumpview.formats.golden import signatures
from dumpview.formats.golden.buffers import read_rest
from dumpview.formats.golden.containers import read_container
from dumpview.formats.golden.golden import Golden, joined, merged
from dumpview.formats.golden.memory import from_memory
from dumpview.formats.golden.stored import Contents, Stored
from dumpview.formats.inputs import Inputs
from dumpview.formats.options import ReadOptions
from dumpview.io.paths import File, list_files, open_stream
from dumpview.io.text import looks_like_text
from dumpview.model.dtypes import DataType
from dumpview.model.errors import InputError, NoDumpError

__all__ = ["DumpWithoutRecords", "Golden", "Stored", "from_memory", "merged", "open_golden"]


class DumpWithoutRecords(InputError):
    """A file opens as a dump does, and then has nothing that can be read as a record."""


def open_golden(path: str, forced: DataType | None) -> Golden | None:
    """None if the path holds a dump instead. A pipe is looked into only if a type is `forced`."""
    if os.path.isdir(path):
        return _open_folder(path, forced)
    if not forced and not os.path.isfile(path):
        return None
    file = File(path, in_folder=False)
    try:
        return None if not forced and _holds_dump(file) else _read_golden(file, forced)
    except InputError as error:
        doubt = type(error)(f"{file.name}: {error}")
    if not (os.path.isfile(path) and os.access(path, os.R_OK) and os.path.getsize(path)):
        raise doubt
    with open(path, "rb") as plain:
        if plain.read(len(signatures.OLD_TORCH)).startswith((signatures.NPY, signatures.OLD_TORCH)):
            raise doubt
        if zipfile.is_zipfile(plain):
            raise doubt
        plain.seek(0)
        return Golden(file.name, {None: Stored(plain.read())}, forced, doubt)


def _read_golden(file: File, forced: DataType | None) -> Golden:
    with open_stream(file) as stream:
        opening = stream.peek(signatures.SAMPLE)
        if not opening:
            raise InputError(stream.fault or "it is empty")
        if signatures.opens_container(opening):
            contents = read_container(file, stream)
        elif file.in_folder and signatures.named_as_container(file.name):
            raise InputError("it does not start as a file of that kind does")
        else:
            contents = Contents({None: Stored(read_rest(stream))})
    passed_over = [f"{key} in {os.path.basename(file.name)}" for key in contents.passed_over]
    return Golden(file.name, contents.tensors, forced, passed_over=passed_over)


def _opening_of(file: File) -> bytes:
    with open_stream(file) as stream:
        return stream.peek(signatures.SAMPLE)


def _holds_dump(file: File) -> bool:
    """Raises if the file looks like a log or a dump, but no record can be read from it."""
    opening = _opening_of(file)
    if signatures.opens_container(opening):
        return False
    problems: list[str] = []
    try:
        with closing(Inputs([], ReadOptions()).read_file(file)) as batches:
            for batch in batches:
                if len(batch) > len(batch.notices()):
                    return True
                problems += [notice.message for notice in batch.notices()]
    except NoDumpError:
        start = opening[:64]
        is_text = b"\0" not in start and looks_like_text(start) and start.isascii()
        if is_text and not file.in_folder and ".bin" not in file.name:
            raise
        return False
    raise DumpWithoutRecords(problems[0] if problems else "it holds no records")


def _open_folder(path: str, forced: DataType | None) -> Golden | None:
    files = list(list_files(path))
    if any(_makes_folder_a_dump(file, forced) for file in files):
        return None
    name = File(path, in_folder=False).name
    goldens: dict[str, Golden] = {}
    passed_over = []
    for file in files:
        below = os.path.relpath(file.name, name).replace(os.sep, "/")
        try:
            if _is_array_file(file):
                goldens[below] = _read_golden(file, forced)
            else:
                passed_over.append(below)
        except InputError as error:
            raise InputError(f"{file.name}: {error}") from None
    if not goldens:
        return None
    golden = joined(name, goldens)
    return golden._replace(passed_over=passed_over + golden.passed_over)


def _makes_folder_a_dump(file: File, forced: DataType | None) -> bool:
    try:
        return _holds_dump(file)
    except DumpWithoutRecords:
        return not forced  # a type says that these are raw numbers which look like a dump by chance
    except InputError:
        return False  # if it is named as arrays, reading it tells what is wrong


def _is_array_file(file: File) -> bool:
    if signatures.is_hidden(file.name):
        return False
    if file.fault or signatures.named_as_container(file.name):
        return True
    try:
        opening = _opening_of(file)
    except InputError:
        if signatures.named_as_arrays(file.name):
            raise
        return False
    if opening.startswith(signatures.ZIP):
        return signatures.named_as_arrays(file.name)  # a wheel or a spreadsheet is a zip archive too
    return signatures.opens_container(opening) or signatures.may_be_raw(file.name, opening)
