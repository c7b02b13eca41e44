"""From the paths that a user names to batches of records: folders, and which reader to use."""

import os
from collections import Counter, defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

from dumpview.formats.base import FileGroup, OpenFile, Reader
from dumpview.formats.golden.folders import is_array_file, is_container, opening_of
from dumpview.formats.golden.signatures import SAMPLE, is_text, opens_container
from dumpview.formats.golden.table import opens_table
from dumpview.formats.options import ReadOptions
from dumpview.formats.other_content import other_content, why_never_read
from dumpview.formats.passed_over import PassedOver, incomplete_notices
from dumpview.formats.record_limit import RecordLimit
from dumpview.formats.registry import ARRAYS, looked_for
from dumpview.formats.sniff import Detection, by_signature, sniff
from dumpview.formats.tree.names import Tree, files_outside, find_trees
from dumpview.io import recognise
from dumpview.io.archives.signatures import opens_archive
from dumpview.io.paths import STDIN, File, list_archive, list_files, open_stream, some_names
from dumpview.io.spool import Spool
from dumpview.io.stream import BytesSource, Stream
from dumpview.io.text import looks_like_text
from dumpview.model.batch import Batch
from dumpview.model.errors import InputError, NoDumpError, OtherContentError, UnopenedError
from dumpview.model.names import counted
from dumpview.model.records import Notice

_RAW_HINT = "For raw numbers, give their type with --as"


def _other_command_hint(kind: recognise.Kind | None) -> str | None:
    return None if kind is None or kind in recognise.DUMPS else kind.hint


def _hint_for_file(file: File, opening: bytes) -> str | None:
    return _other_command_hint(recognise.kind_of_file(file) or recognise.kind_of(opening))


def _no_dump_error(file: File, detection: Detection) -> NoDumpError:
    if why := why_never_read(detection.opening):
        return OtherContentError(why)
    if not file.in_folder and (command := _hint_for_file(file, detection.opening)):
        return OtherContentError(command)
    if not file.in_folder and (content := other_content(detection.opening)):
        return NoDumpError(f"no dump in it; it looks like {content}")
    hint = detection.format.hint_if_empty if detection.format else detection.why_no_dump
    return NoDumpError(hint or f"no dump in it; {looked_for()}")


def _problem(file: File, message: str) -> Notice:
    return Notice(source=file.name, launch=None, type="problem", message=message)


def _may_be_raw(file: File, opening: bytes) -> bool:
    """For a file that was named, and holds no dump."""
    return bool(opening) and not (is_text(opening) or opens_container(opening) or _hint_for_file(file, opening))


def _is_recipe_on_disk(file: File) -> bool:
    """It is read as labels."""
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
        self._archive_limits: dict[Spool, RecordLimit] = defaultdict(RecordLimit)

    def total_bytes(self) -> int | None:
        sizes = [file.stored_size for _, files in self._listing for file in files]
        return None if None in sizes else sum(filter(None, sizes))

    def __iter__(self) -> Iterator[Batch]:
        failures: list[Notice] = []
        readable = False
        for item in self._read_all():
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
            raise InputError("\n".join(f"{failure.source}: {failure.message}" for failure in failures))

    def _read_all(self) -> Iterator[Batch | Notice]:
        for path, files in self._listing:
            yield from self._read_listed(File(path, in_folder=False), files)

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
        if unread := [one.file for one in passed_over if not _is_recipe_on_disk(one.file)]:
            count, names = counted(len(unread), "file"), some_names(folder, unread)
            self._options.on_passed_over(f"{folder.name}: passed over {count} with no dump: {names}")

    def _read_tree(self, tree: Tree, named_folder: str) -> Iterator[Batch]:
        from dumpview.formats.tree.reader import TreeReader

        return TreeReader(tree, named_folder, self._options).read()

    def _read_folder_of_arrays(self, folder: File, passed_over: list[PassedOver]) -> Iterator[Batch | Notice]:
        files = [one.file for one in passed_over]
        no_dump = f"no dump among its {counted(len(files), 'file')}"
        kind, arrays = recognise.kind_among(files), list(filter(is_array_file, files))
        is_readable = bool(arrays) and bool(self._options.raw_type or any(map(is_container, arrays)))
        has_raw_records = kind in (recognise.CAPTURE, recognise.RECORDING)  # which would pass for arrays
        if (hint := _other_command_hint(kind)) and (has_raw_records or not is_readable):
            yield _problem(folder, hint)
            return
        if not is_readable:
            known = (
                f"{file.name}: {why}" for file, why in passed_over if isinstance(why, OtherContentError | UnopenedError)
            )
            yield _problem(folder, f"{no_dump}; {next(known, looked_for())}" + (f". {_RAW_HINT}" if arrays else ""))
            return
        message = f"{no_dump}, so it is read as {counted(len(arrays), 'file')} of arrays"
        unsaid = [Notice(source=folder.name, launch=None, type="warning", message=message)]
        for file in arrays:
            try:
                for batch in self._read_arrays(file, FileGroup(folder.name)):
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
        if ARRAYS.opens(opening) and not wraps_dump(file):
            yield from self._read_arrays(file, FileGroup(file.name))
            return
        try:
            yield from self.read_file(file)
        except NoDumpError as error:
            if isinstance(error, OtherContentError) or not opens_table(opening):
                self._require_raw(file, opening, error)
            yield from self._read_arrays(file, FileGroup(file.name))

    def _read_pipe(self, file: File) -> Iterator[Batch | Notice]:
        """The same for what can be read only once."""
        group = FileGroup(file.name)
        with open_stream(file, self._options.on_progress) as stream:
            if opens_archive(stream):
                yield from self._read_listed(file, list_archive(file, stream))
                return
            opening = stream.peek_some(1, SAMPLE)
            if ARRAYS.opens(opening) and not by_signature(opening):
                yield from self._arrays_in(file, group, stream)
                return
            passed = bytearray()
            detection = sniff(stream, passed if self._options.raw_type else None, may_be_endless=True)
            if detection.format:
                passed.clear()
            try:
                yield from self._read_dump(file, stream, detection)
            except NoDumpError as error:
                if detection.format:
                    raise
                self._require_raw(file, opening, error)
                passed += stream.read(1 << 62)
                yield from self._arrays_in(file, group, Stream(BytesSource(passed)))

    def _require_raw(self, file: File, opening: bytes, no_dump: NoDumpError) -> None:
        if isinstance(no_dump, OtherContentError) or not _may_be_raw(file, opening):
            raise no_dump
        if not self._options.raw_type:
            raise no_dump if other_content(opening) else NoDumpError(f"{no_dump}. {_RAW_HINT}")

    def _read_arrays(self, file: File, group: FileGroup) -> Iterator[Batch]:
        with open_stream(file) as stream:
            yield from self._arrays_in(file, group, stream)

    def _arrays_in(self, file: File, group: FileGroup, stream: Stream) -> Iterator[Batch]:
        return ARRAYS.open_reader(OpenFile(file=file, group=group, stream=stream, options=self._options)).read()

    def _group_of(self, file: File) -> FileGroup:
        folder = os.path.dirname(file.path)
        if file.path == STDIN or (not file.in_folder and self._files_in_folder[folder] == 1):
            return FileGroup(file.name)
        return self._groups.setdefault(folder, FileGroup(os.path.dirname(file.name) or "."))

    def _open_reader(self, file: File, stream: Stream, detection: Detection) -> Reader:
        assert detection.format
        opened = OpenFile(
            file=file,
            group=self._group_of(file),
            stream=stream,
            options=self._options,
            wide_encoding=detection.wide_encoding,
            lines_before=detection.lines_before,
            opening=detection.opening,
        )
        return detection.format.open_reader(opened)

    def read_file(self, file: File) -> Generator[Batch, None, None]:
        """As a dump, and never as plain arrays."""
        with open_stream(file, self._options.on_progress) as stream:
            yield from self._read_dump(file, stream, sniff(stream))

    def _read_dump(self, file: File, stream: Stream, detection: Detection) -> Iterator[Batch]:
        if detection.unread_variant:
            raise InputError(detection.unread_variant)
        found = False
        limit = self._archive_limits[file.content.spool] if file.content else RecordLimit()
        if detection.format:
            from_text = bool(detection.wide_encoding) or looks_like_text(stream.peek_some(1, SAMPLE))
            for batch in self._open_reader(file, stream, detection).read():
                found = True
                limit.count(batch, stream, from_text=from_text)
                yield batch
        if not found and stream.fault:
            raise InputError(stream.fault)
        if not found:
            raise _no_dump_error(file, detection)
        if stream.fault:
            message = f"{stream.fault}; whatever followed is lost"
            yield Batch.of([Notice(source=file.name, offset=stream.offset, type="problem", message=message)])


class Search(NamedTuple):
    found: bool
    first_notice: str | None = None


def search_for_records(file: File) -> Search:
    """Reads as far as the first record of a dump. Raises if the file does not even look like one."""
    first_notice = None
    with closing(Inputs([], ReadOptions()).read_file(file)) as batches:
        for batch in batches:
            if len(batch) > len(batch.notices()):
                return Search(found=True)
            first_notice = first_notice or next((notice.message for notice in batch.notices()), None)
    return Search(found=False, first_notice=first_notice)


def wraps_dump(file: File) -> bool:
    """For a file of arrays: a workspace may have been saved with `numpy.save` or `torch.save`."""
    try:
        return search_for_records(file).found
    except InputError:
        return False
