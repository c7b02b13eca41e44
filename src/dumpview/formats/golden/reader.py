"""Open what a user names as a golden: a file or a folder of arrays, unless it is a dump. Nothing in it is ever run."""

import os
import zipfile

from dumpview.formats import other_content
from dumpview.formats.golden import signatures
from dumpview.formats.golden.buffers import fitting_into_memory
from dumpview.formats.golden.containers import read_contents
from dumpview.formats.golden.folders import is_array_file, is_container, is_table_file, may_hold_values
from dumpview.formats.golden.golden import Golden, joined, merged
from dumpview.formats.golden.memory import from_memory
from dumpview.formats.golden.stored import Stored
from dumpview.formats.golden.table import TableError, opens_table
from dumpview.formats.identify import why_never_read
from dumpview.formats.inputs import why_no_records, wraps_dump
from dumpview.formats.tree.names import find_trees
from dumpview.io.archives.signatures import opens_archive
from dumpview.io.paths import File, copy_of_pipe, list_archive, list_files, open_stream, opening_of
from dumpview.io.text import is_text
from dumpview.messages import COLON, Text
from dumpview.model.dtypes import DataType
from dumpview.model.errors import InputError, NoDumpError, OtherContentError, UnopenedError

__all__ = ["DumpWithoutRecords", "Golden", "Stored", "from_memory", "merged", "open_golden"]


class DumpWithoutRecords(InputError):
    """A file opens as a dump does, and then has nothing that can be read as a record."""


def open_golden(path: str, forced: DataType | None) -> Golden | None:
    """None if the path holds a dump instead. A pipe is looked into only if a type is `forced`."""
    files = list(list_files(path))
    # Raw numbers may start as an archive does, and then give nothing but an error.
    if os.path.isdir(path) or any(file.in_folder and file.path != path for file in files):
        return _open_folder(path, files, forced)
    if not forced and not os.path.isfile(path):
        return None
    file = File(path, in_folder=False)
    try:
        if files != [file]:
            raise InputError(str(files[0].error) if files else Text("the archive is empty"))
        if not file.can_reopen and forced:
            return _read_pipe(file, forced)
        return None if not forced and _holds_dump(file) else _read_golden(file, forced)
    except InputError as error:
        doubt = type(error)(file.name + COLON + str(error))
    if isinstance(doubt, OtherContentError | TableError):
        raise doubt
    if not (os.path.isfile(path) and os.access(path, os.R_OK) and os.path.getsize(path)):
        raise doubt
    with open(path, "rb") as plain:
        if signatures.surely_opens_arrays(plain.read(signatures.SAMPLE)) or zipfile.is_zipfile(plain):
            raise doubt
        plain.seek(0)
        return Golden(file.name, {None: Stored(plain.read())}, forced, doubt)


def _read_pipe(file: File, forced: DataType) -> Golden:
    with open_stream(file) as stream:
        files = list_archive(file, stream) if opens_archive(stream) else [copy_of_pipe(file, stream)]
    if files and not files[0].in_folder:
        return _read_golden(files[0], forced)
    if golden := _open_folder(file.path, files, forced):
        return golden
    raise InputError(Text("the archive holds a dump, or no arrays"))


def _read_golden(file: File, forced: DataType | None) -> Golden:
    with fitting_into_memory(file), open_stream(file) as stream:
        if why := why_never_read(stream.peek(signatures.SAMPLE)):
            raise OtherContentError(why)
        contents = read_contents(file, stream)
    names = {key: Text("{key} in {file}", key=key, file=os.path.basename(file.name)) for key in contents.passed_over}
    unread = tuple(names[key] for key in contents.unread)
    return Golden(file.name, contents.tensors, forced, None, [*names.values()], unread, contents.notes)


def _holds_dump(file: File) -> bool:
    """Raises if the file looks like a log or a dump, but no record can be read from it."""
    opening = opening_of(file)
    if signatures.opens_container(opening):
        return file.in_folder and wraps_dump(file)
    try:
        why = why_no_records(file)
    except NoDumpError as error:
        is_log = is_text(opening) and ".bin" not in file.name and not opens_table(opening)
        if not file.in_folder and (is_log or isinstance(error, OtherContentError)):
            raise
        return False
    if why:
        raise DumpWithoutRecords(why)
    return True


def _open_folder(path: str, files: list[File], forced: DataType | None) -> Golden | None:
    if find_trees(files) or any(_makes_folder_a_dump(file, forced) for file in files):
        return None
    if not forced and _is_a_profile(files):
        return None
    name = File(path, in_folder=False).name
    top = name if os.path.isdir(path) else _packed_folder(name, files)
    goldens: dict[str, Golden] = {}
    passed_over, unread = [], []
    # Beside binary arrays, text is often a copy of them or a list of shapes.
    holds_values = is_array_file if any(map(is_array_file, files)) else is_table_file
    for file in files:
        below = os.path.relpath(file.name, top).replace(os.sep, "/")
        try:
            if isinstance(file.error, UnopenedError):
                raise InputError(str(file.error))
            if holds_values(file):
                goldens[below] = _read_golden(file, forced)
            else:
                passed_over.append(below)
                unread += [below] if may_hold_values(file) else []
        except InputError as error:
            raise InputError(file.name + COLON + str(error)) from None
    if not goldens:
        return None
    golden = joined(name, goldens)
    return golden._replace(passed_over=passed_over + golden.passed_over, unread=(*unread, *golden.unread))


def _is_a_profile(files: list[File]) -> bool:
    """Whether all that would pass for arrays is a profiler's. `msprof op` keeps its raw data in `dump/`."""
    arrays = (file for file in files if is_array_file(file))
    raw = (file for file in arrays if other_content.kind_of_file(file) in (None, *other_content.DUMPS))
    if not all(os.path.basename(os.path.dirname(file.path)) == "dump" and not is_container(file) for file in raw):
        return False
    kind = other_content.kind_among(files)
    return kind in (
        other_content.CAPTURE,
        other_content.KERNEL_PROFILE,
        other_content.EXPORT,
    )


def _packed_folder(archive: str, files: list[File]) -> str:
    """`tar cf golden.tar golden` gives the keys that the folder gives."""
    firsts = {os.path.dirname(os.path.relpath(file.name, archive)).split(os.sep)[0] for file in files}
    return os.path.join(archive, firsts.pop()) if len(firsts) == 1 else archive


def _makes_folder_a_dump(file: File, forced: DataType | None) -> bool:
    try:
        return not file.error and _holds_dump(file)
    except UnopenedError:
        return False
    except InputError:
        # A dump that is broken, or that we do not read. A type says that raw numbers look like one by chance.
        return not forced and not is_container(file)
