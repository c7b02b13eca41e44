"""The outputs of several runs of one kernel: for each value, what most of them hold is what is expected."""

from collections.abc import Sequence

import numpy as np

from dumpview.formats.golden.reader import Golden, Stored
from dumpview.messages import Text, values
from dumpview.model import dtypes
from dumpview.model.dtypes import DataType


def are_runs(files: Sequence[Golden]) -> bool:
    """Return whether these are three or more files with the same keys. A single array has none."""
    return len(files) > 2 and all(file.tensors.keys() == files[0].tensors.keys() for file in files)


def majority(runs: Sequence[Golden], as_type: DataType | None) -> Golden:
    """Where there is no majority, the earliest of the most common values stands in, and a note says so."""
    voted = {key: _most_common([run.tensors[key] for run in runs], as_type) for key in runs[0].tensors}
    notes = [Text("the {runs} runs vote on each value, and the most common one is expected", runs=len(runs))]
    if ties := sum(count for _, count in voted.values()):
        template = "there is no majority for {values}. There the earliest run merely stands in as expected"
        notes.append(Text(template, values=values(ties)))
    return Golden("the majority", {key: stored for key, (stored, _) in voted.items()}, notes=tuple(notes))


def _most_common(versions: list[Stored], as_type: DataType | None) -> tuple[Stored, int]:
    """Also return for how many values there is a tie."""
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
    is_tied = ((votes == votes.max(axis=0)) & (table != common[differ])).any(axis=0)
    return versions[0]._replace(data=common.view("u1").data), int(is_tied.sum())
