"""Find a kernel's ELF file: on its own, embedded in a library, or anywhere in a build folder."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from construct import Bytes, Int16ul, Int64ul, Padding

from dumpview.io.layout import Layout
from dumpview.io.paths import STDIN, File, files_beside, list_files, open_stored
from dumpview.messages import Text
from dumpview.model.errors import InputError, OptionError

_ELF, _ELF_64_LITTLE = b"\x7fELF", b"\x7fELF\x02\x01"
_ASCEND, _RELOCATABLE = 0x1029, 1  # an `e_machine`, and an `e_type`
_CRASH_FOLDER = os.path.join("extra-info", "data-dump")
_MOST_BYTES = 1 << 30
_Header = Layout(
    "ident" / Bytes(16),
    "type" / Int16ul,
    "machine" / Int16ul,
    Padding(20),
    "sections_at" / Int64ul,
    Padding(10),
    "section_size" / Int16ul,
    "sections" / Int16ul,
    Padding(2),
)


class UnusableBinaryError(Exception):
    """Its text says why, as a sentence about "it"."""


class Image(NamedTuple):
    """One linked device ELF. A folder can hold thousands, so the bytes stay on the disk."""

    file: File
    start: int
    size: int

    def read(self) -> bytes:
        return _bytes_of(self.file, self.start, self.size)


def images_named(path: str) -> list[Image]:
    """For a path that the user gave, which must hold some kernel."""
    if not os.path.exists(path):
        raise OptionError(Text("--binary {path}: No such file or directory", path=path))
    files = list(list_files(path))
    images, refusals = images_among(files)
    if images:
        return images
    if len(files) == 1 and not files[0].in_folder:
        why = refusals[0][1] if refusals else Text("it is not a kernel for an Ascend device, and embeds none")
    elif refusals:
        why = Text("no usable kernel is in it. {file}: {why}", file=refusals[0][0].name, why=refusals[0][1])
    else:
        why = Text("no file in it is a kernel for an Ascend device, or embeds one")
    raise OptionError(Text("--binary {path}: {why}", path=path, why=why))


def saved_kernels(paths: Sequence[str]) -> list[File]:
    """Return the kernels that the runtime saved in a crash folder, which may be an input or lie beside one."""
    files: list[File] = []
    for path in paths:
        if path == STDIN or not (os.path.isfile(path) or os.path.isdir(path)):
            continue
        files += list_files(path)
        if os.path.isfile(path):
            files += files_beside(File(path, in_folder=False))
            if os.path.isdir(folder := os.path.join(os.path.dirname(path), _CRASH_FOLDER)):
                files += list_files(folder)
    # An object elsewhere may be of any build.
    with_dumps = {os.path.dirname(file.path) for file in files if "exception_info." in os.path.basename(file.path)}
    saved = {
        os.path.abspath(file.path): file
        for file in files
        if file.path.endswith(".o")
        and (_CRASH_FOLDER in os.path.abspath(file.path) or os.path.dirname(file.path) in with_dumps)
    }
    return list(saved.values())


def images_among(files: Iterable[File]) -> tuple[list[Image], list[tuple[File, str]]]:
    """Return the images, and the files that were refused, each with the reason."""
    images, refusals = [], []
    for file in files:
        try:
            images += _images_in(file)
        except UnusableBinaryError as error:
            refusals.append((file, str(error)))
    return images, refusals


def _images_in(file: File) -> list[Image]:
    if not file.can_reopen:
        raise UnusableBinaryError(Text("it is not a regular file"))
    if _bytes_of(file, 0, len(_ELF)) != _ELF:
        return []
    if (size := file.stored_size or 0) > _MOST_BYTES:
        raise UnusableBinaryError(Text("it has over {limit} GiB; name the kernel's own .o", limit=_MOST_BYTES >> 30))
    data = _bytes_of(file, 0, size)
    if size < _Header.size:
        raise UnusableBinaryError(Text("it is cut off within its ELF header"))
    found = list(_device_files(data))
    linked = [Image(file, start, end - start) for start, end, is_linked in found if is_linked and end <= size]
    if found and not linked:
        template = "it is not linked, so its addresses are not final; give build/*_merge_obj_dir/device.o or the .so"
        raise UnusableBinaryError(Text("it is cut off or damaged" if found[0][2] else template))
    return linked


def _device_files(data: bytes) -> Iterator[tuple[int, int, bool]]:
    """Yield the start and the end of each, and whether it is linked. The table of sections comes last in them."""
    at = 0
    while 0 <= (start := data.find(_ELF_64_LITTLE, at)) <= len(data) - _Header.size:
        header, at = _Header.read(data[start : start + _Header.size]), start + _Header.size
        if header.machine == _ASCEND:
            end = max(start + header.sections_at + header.sections * header.section_size, at if start else len(data))
            yield start, end, header.type != _RELOCATABLE
            at = end if end <= len(data) else at


def _bytes_of(file: File, start: int, size: int) -> bytes:
    try:
        with open_stored(file) as opened:
            opened.seek(start)
            return opened.read(size)
    except (InputError, OSError) as error:
        raise UnusableBinaryError(str(error)) from None
