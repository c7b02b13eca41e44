"""Tensors as `.npy`, `.npz` or CSV files."""

import os
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from dumpview.analysis.select import Filtered
from dumpview.model import dtypes
from dumpview.model.dtypes import Array
from dumpview.model.names import cut_to_bytes, file_safe, tensor_key

NamedArrays = Iterable[tuple[str, Array]]
_LONGEST_STEM = 240  # bytes; a file system allows 255, and a number and a suffix may follow
_SHORTENED_SOURCE = 40


class _Names:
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


def named_arrays(batches: Iterable[Filtered], sole_source: str | None) -> Iterator[tuple[str, Array]]:
    """Each kept tensor in a type that plain NumPy loads, under a name of its own."""
    names = _Names(sole_source)
    for batch in batches:
        for shared in batch.whole.tensors.shared_fields:
            names.prefix(shared.source)  # a source takes its prefix even if none of its tensors is kept
        rows = batch.kept.tensors
        for tensor in map(rows.record, range(len(rows))):
            values = dtypes.named(tensor.data_type).numbers(tensor._raw)
            name = names.of(tensor.source, tensor_key(tensor))
            yield name, values.reshape(-1 if tensor.shape is None else tensor.shape)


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


def write_csv(folder: Path, arrays: NamedArrays) -> None:
    """A line for each row, or for each value if there are no rows. The digits read back exactly, as float64 too."""
    for name, values in arrays:
        table = values.reshape(-1, values.shape[-1] if values.ndim > 1 and values.size else 1)
        with open(folder / f"{name}.csv", "w", newline="") as file:
            for top in range(0, len(table), 4096):
                part = table[top : top + 4096]
                rows = (part.view("u1") if part.dtype == bool else part).tolist()
                file.writelines(f"{','.join(map(repr, row))}\n" for row in rows)
