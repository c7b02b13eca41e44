"""Read a file of arrays, whichever kind it is."""

import zipfile
from typing import IO

from dumpview.formats.golden.buffers import bytes_left, read_exactly, read_rest, seekable
from dumpview.formats.golden.folders import named_as_container
from dumpview.formats.golden.mapping import mapped
from dumpview.formats.golden.npy import read_npy
from dumpview.formats.golden.safetensors import read_safetensors
from dumpview.formats.golden.signatures import NPY, OLD_TORCH, SAMPLE, ZIP, opens_container
from dumpview.formats.golden.stored import Contents, NoNumbers, Stored, short_reason
from dumpview.formats.golden.table import opens_table, read_table
from dumpview.formats.golden.torch_file import read_old_torch, read_torch_archive
from dumpview.formats.golden.trace import INDEX, read_trace
from dumpview.io.packing import over_limit
from dumpview.io.paths import File
from dumpview.io.stream import Stream
from dumpview.messages import Text
from dumpview.model.errors import InputError


def read_contents(file: File, stream: Stream) -> Contents:
    """What has no signature and is no table of text is taken for raw numbers."""
    opening = stream.peek(SAMPLE)
    if not opening:
        raise InputError(stream.fault or Text("it is empty"))
    if not opens_container(opening):
        if file.in_folder and named_as_container(file):
            raise InputError(Text("its content does not match its file extension"))
        if opens_table(opening):
            return read_table(read_rest(stream))
        with seekable(file, stream) as opened:
            data = mapped(opened, size := bytes_left(opened))
            return Contents({None: Stored((read_exactly(opened, size, size) if data is None else data).data)})
    try:
        with seekable(file, stream) as opened:
            contents = _read_container(opened, opening)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # NumPy, zipfile, json and pickle each have their own ways to fail on a broken file
        raise InputError(Text("its arrays cannot be read ({why})", why=short_reason(error) or repr(error))) from None
    if not contents.tensors:
        raise InputError(Text("it holds no tensors"))
    return contents


def _read_container(file: IO[bytes], opening: bytes) -> Contents:
    if opening.startswith(NPY):
        return Contents({None: read_npy(file, bytes_left(file))})
    if opening.startswith(OLD_TORCH):
        return read_old_torch(file)
    return _read_archive(file) if opening.startswith(ZIP) else read_safetensors(file)


def _read_archive(file: IO[bytes]) -> Contents:
    packed_size = bytes_left(file)
    with zipfile.ZipFile(file) as archive:
        names = archive.namelist()
        if why := over_limit(sum(member.file_size for member in archive.infolist()), packed_size):
            raise InputError(Text("it {why}", why=why))
        if any(name.endswith("constants.pkl") for name in names):
            raise InputError(Text("it is a TorchScript program, which dumpview never loads"))
        if pickles := [name for name in names if name.endswith("data.pkl")]:
            return read_torch_archive(archive, pickles[0])
        if INDEX in names:
            return read_trace(archive)
        if not names or not all(name.endswith(".npy") for name in names):
            raise InputError(Text("it is a zip archive, but not a .npz or .pt file; unpack it first"))
        return _read_npz(archive)


def _read_npz(archive: zipfile.ZipFile) -> Contents:
    tensors: dict[str | None, Stored] = {}
    others: dict[str, NoNumbers] = {}
    for member in archive.infolist():
        key = member.filename.removesuffix(".npy")
        if key in tensors:
            raise InputError(Text("it has two arrays with the key {key!r}", key=key))
        with archive.open(member) as file:
            try:
                tensors[key] = read_npy(file, member.file_size)
            except NoNumbers as error:
                others[key] = error
            except InputError as error:
                raise InputError(Text("the array {key!r}: {why}", key=key, why=error)) from None
    if not tensors:
        key, why = others.popitem()
        raise InputError(Text("the array {key!r}: {why}", key=key, why=why))
    return Contents(tensors, list(others), unread=[key for key, why in others.items() if why.may_hold_values])
