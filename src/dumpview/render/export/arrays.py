"""Tensors as `.npy`, `.npz` or CSV files."""

import os
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from dumpview.analysis.select import Filtered
from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.dtypes import Array
from dumpview.model.names import cut_to_bytes, file_safe, tensor_key
from dumpview.numtext.lines import format_lines
from dumpview.tensors.shapes import Shape

NamedArrays = Iterable[tuple[str, Array]]
_LONGEST_STEM = 240  # bytes; a file system allows 255, and a number and a suffix may follow
_SHORTENED_SOURCE = 40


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
        if len((prefix + key).encode()) > _LONGEST_STEM and prefix:
            prefix = cut_to_bytes(prefix.removesuffix("_"), _SHORTENED_SOURCE) + "_"
        return self.unused(cut_to_bytes(prefix + key, _LONGEST_STEM))


def _named_rows(batches: Iterable[Filtered], sole_source: str | None) -> Iterator[tuple[list[str], TensorRows]]:
    """The kept tensors of each batch, each with a name of its own."""
    names = Names(sole_source)
    for batch in batches:
        for shared in batch.whole.tensors.shared_fields:
            names.prefix(shared.source)  # a source takes its prefix even if none of its tensors is kept
        rows = batch.kept.tensors
        tensors = map(rows.record, range(len(rows)))
        yield [names.of(tensor.source, tensor_key(tensor)) for tensor in tensors], rows


def named_arrays(batches: Iterable[Filtered], sole_source: str | None) -> Iterator[tuple[str, Array]]:
    """Each kept tensor in a type that plain NumPy loads."""
    for names, rows in _named_rows(batches, sole_source):
        for row, name in enumerate(names):
            shared = rows.shared_of(row)
            data_type = dtypes.named(shared.data_type)
            raw = np.frombuffer(rows.data, data_type.storage, rows.count[row], rows.start[row])
            yield name, data_type.numbers(raw).reshape(-1 if shared.shape is None else shared.shape)


def write_npy(folder: Path, arrays: NamedArrays) -> None:
    for name, values in arrays:
        # `np.save` writes through a C buffer, and does not notice if the disk refuses the last of it.
        in_order = np.asarray(values, order="C")
        with open(folder / f"{name}.npy", "wb") as file:
            np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(in_order))
            file.write(in_order.reshape(-1).data)


def write_npz(path: Path, arrays: NamedArrays) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, values in arrays:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, values, allow_pickle=False)


def write_csv(folder: Path, batches: Iterable[Filtered], sole_source: str | None) -> None:
    """A line for each row, or for each value if there are no rows. The digits read back exactly, as float64 too."""
    for names, rows in _named_rows(batches, sole_source):
        per_line = rows.broadcast([_values_to_a_line(shared.shape) for shared in rows.shared_fields])
        for name, text in zip(names, format_lines(rows, per_line, bool_as_number=True), strict=True):
            with open(f"{folder}/{name}.csv", "wb") as file:
                file.writelines(text)


def _values_to_a_line(shape: Shape | None) -> int:
    return shape[-1] if shape and len(shape) > 1 and all(shape) else 1
