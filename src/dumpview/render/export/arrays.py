"""Tensors as `.npy`, `.npz` or CSV files."""

import io
import os
import zipfile
from collections.abc import Iterable, Iterator
from copy import copy
from functools import lru_cache
from pathlib import Path

import numpy as np

from dumpview.analysis.select import Filtered
from dumpview.model import dtypes
from dumpview.model.batch import ABSENT, TensorRows
from dumpview.model.dtypes import Array, DataType
from dumpview.model.names import cut_to_bytes, file_safe, tensor_key
from dumpview.model.records import Tensor
from dumpview.numtext.lines import format_lines
from dumpview.tensors.shapes import Shape

NpyFiles = Iterable[tuple[str, Iterable[bytes | memoryview]]]  # the name and the parts of each
_LONGEST_STEM = 240  # bytes; a file system allows 255, and a number and a suffix may follow
_SHORTENED_SOURCE = 40
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0)


class Names:
    """Hands out names that differ from each other, also where letter case is ignored."""

    def __init__(self, sole_source: str | None) -> None:
        self._sole_source = sole_source
        self._prefixes: dict[str, str] = {}
        self._taken: set[str] = set()

    def unused(self, wanted: str) -> str:
        name, number = wanted, 1
        while name.casefold() in self._taken:
            number += 1
            name = f"{wanted}~{number}"
        self._taken.add(name.casefold())
        return name

    def prefix(self, source: str) -> str:
        if source not in self._prefixes:
            path, sole = os.path.normpath(source), self._sole_source
            if not self._prefixes and sole is not None and (sole == "-" or path == os.path.normpath(sole)):
                self._prefixes[source] = ""
            else:
                self._prefixes[source] = self.unused(file_safe(os.path.basename(path))) + "_"
        return self._prefixes[source]

    def of(self, source: str, key: str) -> str:
        """The source's part is cut first, as it is the key that tells tensors apart."""
        prefix = self.prefix(source)
        if len((prefix + key).encode()) <= _LONGEST_STEM:
            return self.unused(prefix + key)
        if prefix:
            prefix = cut_to_bytes(prefix.removesuffix("_"), _SHORTENED_SOURCE) + "_"
        return self.unused(cut_to_bytes(prefix + key, _LONGEST_STEM))


def _named_rows(batches: Iterable[Filtered], sole_source: str | None) -> Iterator[tuple[list[str], TensorRows]]:
    """The kept tensors of each batch, each with a name of its own."""
    names = Names(sole_source)
    for batch in batches:
        for shared in batch.whole.tensors.shared_fields:
            names.prefix(shared.source)  # a source takes its prefix even if none of its tensors is kept
        rows = batch.kept.tensors
        yield [names.of(source, key) for source, key in _keys(rows)], rows


def _keys(rows: TensorRows) -> Iterator[tuple[str, str]]:
    """Yield each tensor's source and key. One record serves many rows, as making each its own is slow."""
    tensors = list(map(copy, rows.shared_fields))
    for index, desc, loop in zip(rows.shared_index.tolist(), rows.desc.tolist(), rows.loop.tolist(), strict=True):
        tensor = tensors[index]
        tensor.desc, tensor.loop = None if desc == ABSENT else desc, loop
        yield tensor.source, tensor_key(tensor)


def raw_values(rows: TensorRows) -> Iterator[tuple[Tensor, DataType, Array]]:
    """Yield each tensor's shared fields, type and raw values."""
    data_types = [dtypes.named(shared.data_type) for shared in rows.shared_fields]
    for index, start, count in zip(rows.shared_index.tolist(), rows.start.tolist(), rows.count.tolist(), strict=True):
        data_type = data_types[index]
        yield rows.shared_fields[index], data_type, np.frombuffer(rows.data, data_type.storage, count, start)


def npy_files(batches: Iterable[Filtered], sole_source: str | None) -> NpyFiles:
    """Each kept tensor in a type that plain NumPy loads."""
    for names, rows in _named_rows(batches, sole_source):
        for name, (shared, data_type, raw) in zip(names, raw_values(rows), strict=True):
            yield name, npy_parts(raw.shape if shared.shape is None else shared.shape, [data_type.numbers(raw)])


def write_file(path: str, parts: Iterable[bytes | memoryview]) -> None:
    """A file object would ask the system three more things for each file, which doubles the time of a small one."""
    descriptor = os.open(path, _NEW_FILE, 0o666)
    try:
        for part in parts:
            while part:
                part = part[os.write(descriptor, part) :]
    finally:
        os.close(descriptor)


@lru_cache(256)
def _npy_header(dtype: np.dtype, shape: Shape) -> bytes:
    fields = {"descr": np.lib.format.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header := io.BytesIO(), fields)
    return header.getvalue()


def npy_parts(shape: Shape, parts: Iterable[Array]) -> Iterator[bytes]:
    """`parts` are the flat values. `np.save` is slow for a small array, and can miss that the disk is full."""
    for number, values in enumerate(parts):
        yield (b"" if number else _npy_header(values.dtype, shape)) + values.tobytes()


def write_npy(folder: Path, files: NpyFiles) -> None:
    for name, parts in files:
        write_file(f"{folder}/{name}.npy", parts)


def write_npz(path: Path, files: NpyFiles) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, parts in files:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                member.writelines(parts)


def write_csv(folder: Path, batches: Iterable[Filtered], sole_source: str | None) -> None:
    """A line for each row, or for each value if there are no rows. The digits read back exactly, as float64 too."""
    for names, rows in _named_rows(batches, sole_source):
        per_line = rows.broadcast([_values_to_a_line(shared.shape) for shared in rows.shared_fields])
        for name, text in zip(names, format_lines(rows, per_line, bool_as_number=True), strict=True):
            write_file(f"{folder}/{name}.csv", text)


def _values_to_a_line(shape: Shape | None) -> int:
    return shape[-1] if shape and len(shape) > 1 and all(shape) else 1
