"""Tensors as `.npy`, `.npz` or CSV files."""

import os
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from dumpview.model import dtypes
from dumpview.model.dtypes import Array
from dumpview.model.names import file_safe, tensor_key
from dumpview.model.records import Tensor

Named = Iterable[tuple[str, Array]]


def named_arrays(tensors: Iterable[Tensor], sole_source: str | None) -> Iterator[tuple[str, Array]]:
    """Each in a type that plain NumPy loads, under a name that no other has, also where letter case is ignored."""
    prefixes: dict[str, str] = {}
    taken: set[str] = set()

    def unused(name: str) -> str:
        names = (f"{name}~{number}" if number > 1 else name for number in range(1, len(taken) + 2))
        taken.add((name := next(name for name in names if name.casefold() not in taken)).casefold())
        return name

    for tensor in tensors:
        if tensor.source not in prefixes:
            path = os.path.normpath(tensor.source)
            alone = sole_source is not None and (sole_source == "-" or path == os.path.normpath(sole_source))
            prefixes[tensor.source] = "" if alone and not prefixes else unused(file_safe(os.path.basename(path))) + "_"
        values = dtypes.named(tensor.data_type).numbers(tensor._raw)
        yield (
            unused(prefixes[tensor.source] + tensor_key(tensor)),
            values.reshape(-1 if tensor.shape is None else tensor.shape),
        )


def write_npy(folder: Path, arrays: Named) -> None:
    for name, values in arrays:
        np.save(folder / f"{name}.npy", values, allow_pickle=False)


def write_npz(path: Path, arrays: Named) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, values in arrays:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, values, allow_pickle=False)


def write_csv(folder: Path, arrays: Named) -> None:
    """A line for each row, or for each value if there are no rows. The digits read back exactly, as float64 too."""
    for name, values in arrays:
        table = values.reshape(-1, values.shape[-1] if values.ndim > 1 and values.size else 1)
        with open(folder / f"{name}.csv", "w", newline="") as file:
            for top in range(0, len(table), 4096):
                part = table[top : top + 4096]
                rows = (part.view("u1") if part.dtype == bool else part).tolist()
                file.writelines(f"{','.join(map(repr, row))}\n" for row in rows)
