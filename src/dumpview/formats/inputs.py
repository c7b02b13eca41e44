"""From the paths that a user names to batches of records: folders, and which reader to use."""

import os
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import chain

from dumpview.formats import log, other_content
from dumpview.formats.base import FileGroup, OpenFile, Reader, in_batches
from dumpview.formats.golden.folders import is_array_file, is_container
from dumpview.formats.golden.signatures import opens_arrays, opens_container
from dumpview.formats.golden.table import opens_table
from dumpview.formats.identify import LOOKED_FOR, Identity, binary_format, identify, text_format, why_never_read
from dumpview.formats.options import ReadOptions
from dumpview.formats.passed_over import PassedOver, incomplete_notices
from dumpview.formats.tree.names import Tree, files_outside, find_trees
from dumpview.io.archives.signatures import opens_archive
from dumpview.io.paths import (
    OPENING,
    STDIN,
    File,
    copy_of_pipe,
    list_archive,
    list_files,
    open_stream,
    opening_of,
    some_names,
)
from dumpview.io.stream import Stream
from dumpview.io.text import is_text, looks_like_text
from dumpview.messages import COLON, PERIOD, SEMICOLON, Text, joined, plural
from dumpview.model.batch import Batch
from dumpview.model.errors import InputError, NoDumpError, OtherContentError, UnopenedError
from dumpview.model.records import Notice

_NO_DUMP = Text("no dump in it")
_RAW_HINT = Text("To read raw numbers, give their data type with --as")


def _other_command_hint(kind: other_content.Kind | None) -> str | None:
    return None if kind is None or kind in other_content.DUMPS else kind.hint


def _no_dump_error(file: File, opening: bytes) -> NoDumpError:
    if why := why_never_read(opening):
        return OtherContentError(why)
    if file.in_folder:  # it is passed over, so the reason is not worth its time
        return NoDumpError(_NO_DUMP)
    if hint := _other_command_hint(other_content.kind_of_file(file) or other_content.kind_of(opening)):
        return OtherContentError(hint)
    if content := other_content.looks_like(opening):
        return NoDumpError(_NO_DUMP + SEMICOLON + content)
    if not opening:
        return NoDumpError(Text("it is empty"))
    why = _NO_DUMP + SEMICOLON + LOOKED_FOR
    if looks_like_text(opening) and (b"\n" in opening or opening.isascii()):
        why = log.FORMAT.hint_if_empty or why
    return NoDumpError(why + PERIOD + _RAW_HINT if _may_be_raw(opening) else why)


def _files(count: int) -> Text:
    return plural(count, "1 file", "{count:,} files")


def _problem(file: File, message: str) -> Notice:
    return Notice(source=file.name, launch=None, type="problem", message=message)


def _may_be_raw(opening: bytes) -> bool:
    return bool(opening) and not (is_text(opening[:OPENING]) or opens_container(opening))


def _is_labels_file(file: File) -> bool:
    """One on the disk is read as labels. One in an archive is not."""
    return os.path.basename(file.path) == "dumpview.toml" and not file.content


class Inputs:
    """Iterating gives the batches of every input in turn.

    An input that cannot be read becomes a problem record. If none can, `InputError` is raised instead.
    """

    def __init__(self, paths: Sequence[str], options: ReadOptions) -> None:
        self._options = options
        self._listing = [(path, list(list_files(path))) for path in paths]
        self._files_in_folder = Counter(os.path.dirname(file.path) for _, files in self._listing for file in files)
        self._groups: dict[str, FileGroup] = {}

    def total_bytes(self) -> int | None:
        sizes = [file.stored_size for _, files in self._listing for file in files]
        return None if None in sizes else sum(filter(None, sizes))

    def __iter__(self) -> Iterator[Batch]:
        failures: list[Notice] = []
        readable = False
        for item in chain.from_iterable(self._read_listed(File(path, False), files) for path, files in self._listing):
            if isinstance(item, Notice):
                failures.append(item)
            else:
                readable = True
            if readable and failures:
                yield Batch.of(failures)
                failures.clear()
            if isinstance(item, Batch):
                yield item
        if not readable:
            raise InputError(joined((failure.source + COLON + failure.message for failure in failures), "\n"))

    def _read_listed(self, named: File, files: list[File]) -> Iterator[Batch | Notice]:
        passed_over: list[PassedOver] = []
        trees = find_trees(files)
        for tree in trees:
            yield from self._read_tree(tree, named.name if named.path == STDIN else named.path)
        for file in files_outside(trees, files):
            try:
                yield from self.read_file(file) if file.in_folder else self._read_named(file)
            except InputError as error:
                if file.in_folder and isinstance(error, NoDumpError):
                    passed_over.append(PassedOver(file, error))
                else:
                    yield _problem(file, str(error))
        if len(passed_over) == len(files):
            yield from self._read_folder_of_arrays(named, passed_over)
        else:
            yield from self._tell_passed_over(named, passed_over, files)

    def _tell_passed_over(self, folder: File, passed_over: list[PassedOver], files: list[File]) -> Iterator[Notice]:
        yield from incomplete_notices(passed_over, files)
        if unread := [one.file for one in passed_over if not _is_labels_file(one.file)]:
            count, names = _files(len(unread)), some_names(folder, unread)
            template = "{folder}: skipped {files} with no dump: {names}"
            self._options.on_passed_over(Text(template, folder=folder.name, files=count, names=names))

    def _read_tree(self, tree: Tree, named_folder: str) -> Iterator[Batch]:
        from dumpview.formats.tree.reader import TreeReader

        return TreeReader(tree, named_folder, self._options).read()

    def _read_folder_of_arrays(self, folder: File, passed_over: list[PassedOver]) -> Iterator[Batch | Notice]:
        files = [one.file for one in passed_over]
        no_dump = Text("no dump among its {files}", files=_files(len(files)))
        kind, arrays = other_content.kind_among(files), list(filter(is_array_file, files))
        is_readable = bool(arrays) and bool(self._options.raw_type or any(map(is_container, arrays)))
        has_raw_records = kind in (other_content.CAPTURE, other_content.RECORDING)  # which would pass for arrays
        if (hint := _other_command_hint(kind)) and (has_raw_records or not is_readable):
            yield _problem(folder, hint)
            return
        if not is_readable:
            known = (
                file.name + COLON + str(why)
                for file, why in passed_over
                if isinstance(why, OtherContentError | UnopenedError)
            )
            message = no_dump + SEMICOLON + next(known, LOOKED_FOR)
            yield _problem(folder, message + PERIOD + _RAW_HINT if arrays else message)
            return
        message = Text("{no_dump}, so it is read as {files} of arrays", no_dump=no_dump, files=_files(len(arrays)))
        unsaid = [Notice(source=folder.name, launch=None, type="warning", message=message)]
        for file in arrays:
            try:
                for batch in self._read_arrays(file, folder.name):
                    if unsaid:  # only now, since any batch counts as readable input
                        yield Batch.of([unsaid.pop()])
                    yield batch
            except InputError as error:
                yield _problem(file, str(error))
        read = set(arrays)
        yield from self._tell_passed_over(folder, [one for one in passed_over if one.file not in read], [])

    def _read_named(self, file: File) -> Iterator[Batch | Notice]:
        """A dump, or else plain arrays."""
        if not file.can_reopen:
            yield from self._read_pipe(file)
            return
        opening = opening_of(file)
        if not opens_arrays(opening) or wraps_dump(file):
            try:
                yield from self.read_file(file)
                return
            except NoDumpError as error:
                is_raw = self._options.raw_type and _may_be_raw(opening)
                if isinstance(error, OtherContentError) or not (is_raw or opens_table(opening)):
                    raise
        yield from self._read_arrays(file)

    def _read_pipe(self, file: File) -> Iterator[Batch | Notice]:
        """A dump is read as it comes. Anything else is copied first."""
        with open_stream(file, self._options.on_progress) as stream:
            if opens_archive(stream):
                yield from self._read_listed(file, list_archive(file, stream))
                return
            opening = stream.peek_some(1, OPENING)
            is_raw = self._options.raw_type and _may_be_raw(opening) and not text_format(opening)
            if (is_raw or opens_arrays(opening)) and not binary_format(opening):
                yield from self._read_named(copy_of_pipe(file, stream))
            else:
                yield from self._read_dump(file, stream)

    def _read_arrays(self, file: File, folder: str | None = None) -> Iterator[Batch]:
        from dumpview.formats.golden.records import array_records

        return in_batches(array_records(file, folder, self._options.raw_type))

    def _group_of(self, file: File) -> FileGroup:
        folder = os.path.dirname(file.path)
        if file.path == STDIN or (not file.in_folder and self._files_in_folder[folder] == 1):
            return FileGroup(file.name)
        return self._groups.setdefault(folder, FileGroup(os.path.dirname(file.name) or "."))

    def _open_reader(self, file: File, stream: Stream, identity: Identity) -> Reader:
        assert identity.format
        opened = OpenFile(
            file=file,
            group=self._group_of(file),
            stream=stream,
            options=self._options,
            wide_encoding=identity.wide_encoding,
            lines_before=identity.lines_before,
            opening=identity.opening,
        )
        return identity.format.open_reader(opened)

    def read_file(self, file: File) -> Generator[Batch, None, None]:
        """As a dump, and never as plain arrays."""
        with open_stream(file, self._options.on_progress) as stream:
            yield from self._read_dump(file, stream)

    def _read_dump(self, file: File, stream: Stream) -> Iterator[Batch]:
        identity, found = identify(stream, may_be_endless=not file.can_reopen), False
        for batch in self._open_reader(file, stream, identity).read() if identity.format else ():
            found = True
            yield batch
        if not found:
            raise InputError(stream.fault) if stream.fault else _no_dump_error(file, identity.opening)
        if stream.fault:
            message = Text("{cause}; the data after that point is lost", cause=stream.fault)
            yield Batch.of([Notice(source=file.name, offset=stream.offset, type="problem", message=message)])


def why_no_records(file: File) -> str | None:
    """Read as far as the first record of a dump, and return None then. Raises if it does not even look like one."""
    first_notice = None
    with closing(Inputs([], ReadOptions()).read_file(file)) as batches:
        for batch in batches:
            if len(batch) > len(batch.notices()):
                return None
            first_notice = first_notice or next((notice.message for notice in batch.notices()), None)
    return first_notice or Text("it holds no records")


def wraps_dump(file: File) -> bool:
    """For a file of arrays: a workspace may have been saved with `numpy.save` or `torch.save`."""
    try:
        return not why_no_records(file)
    except InputError:
        return False
