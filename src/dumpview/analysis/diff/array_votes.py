"""The outputs of several runs of one kernel: for each value, what most of them hold is what is expected."""

from collections.abc import Sequence

import numpy as np

from dumpview.formats.golden.reader import Golden, Stored
from dumpview.model import dtypes
from dumpview.model.dtypes import DataType


def are_runs(files: Sequence[Golden]) -> bool:
    """Return whether these are three or more files with the same keys. A single array has none."""
    return len(files) > 2 and all(file.tensors.keys() == files[0].tensors.keys() for file in files)


def majority(runs: Sequence[Golden], as_type: DataType | None) -> Golden:
    """Where there is no majority, the earliest of the most common values stands in."""
    tensors = {key: _most_common([run.tensors[key] for run in runs], as_type) for key in runs[0].tensors}
    return Golden("the majority", tensors)


def _most_common(versions: list[Stored], as_type: DataType | None) -> Stored:
    sizes = [len(one.data) for one in versions]
    size = max(sizes, key=sizes.count)
    versions = [one for one in versions if len(one.data) == size]
    width = (as_type or versions[0].data_type or dtypes.BYTES).itemsize
    columns = [np.frombuffer(one.data, f"u{width}" if size % width == 0 else "u1") for one in versions]
    differ = np.flatnonzero(np.logical_or.reduce([column != columns[0] for column in columns]))
    table = np.stack([column[differ] for column in columns])
    votes = np.stack([(table == row).sum(axis=0) for row in table])
    common = columns[0].copy()
    common[differ] = table[votes.argmax(axis=0), np.arange(len(differ))]
    return versions[0]._replace(data=common.view("u1").data)
