"""`export`: tensors as files."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from dumpview.analysis.check.failures import Failures
from dumpview.analysis.select import Filtered
from dumpview.api.source import Filters, Listener, Reading, Source
from dumpview.formats.tree.names import RECORDS_FILE
from dumpview.io.paths import list_files
from dumpview.io.writing import new_file, new_files
from dumpview.messages import Text
from dumpview.model.errors import InputError
from dumpview.model.records import Timestamp
from dumpview.render.export import arrays
from dumpview.render.export.vendor_tree import write_tree
from dumpview.tensors.shapes import parse_shape
from dumpview.tensors.view import View

_ARRAY_WRITERS = {"npy": arrays.write_npy, "npz": arrays.write_npz}
_PLAIN_TREE = Text(
    "a tree holds only values and time stamps; "
    "it has no printf text, shapes or positions, and no logical block numbers of a ring buffer"
)
_TREE_WITH_LIST = Text(
    "a tree cannot hold everything that a verdict on this run needs, so keep {file} with it", file=RECORDS_FILE
)


def default_format(output: str) -> str:
    return "npz" if output.lower().endswith(".npz") else "npy"


@contextmanager
def new_output(output: str, to: str, force: bool) -> Iterator[Path]:
    """Give the file or the folder to fill. A new folder takes its place in one move, however many files it has."""
    is_one_move = to == "npz" or not os.path.lexists(output)
    with (new_file if is_one_move else new_files)(output, force) as path:
        if to != "npz":
            path.mkdir(exist_ok=True)
        yield path


def export_tensors(
    source: Source,
    filters: Filters,
    listener: Listener,
    *,
    output: str,
    to: str | None = None,
    force: bool = False,
    shape: str | None = None,
    layout: str | None = None,
) -> int:
    """Write all files or none, and return the number of tensors. Filters change no file's name."""
    to = to or default_format(output)
    view = View(parse_shape(shape), layout, source.labels)
    every_core = bool(filters.get("core")) and _numbers_inputs(source, to)
    reading = Reading(source, filters, listener, must_match=True, every_core=every_core)
    shaped = _Shaped(reading.before_and_after(), view)
    sole_source = source.paths[0] if len(source.paths) == 1 else None
    with new_output(output, to, force) as path:
        if to == "tree":
            with_list = write_tree(path, shaped, Path(output))
        elif to == "csv":
            arrays.write_csv(path, shaped, sole_source)
        else:
            _ARRAY_WRITERS[to](path, arrays.npy_files(shaped, sole_source))
        if not shaped.tensors and not (shaped.any_timestamp and to == "tree"):
            raise InputError(Text("there are no tensors to export"))
        for warning in view.warnings():
            listener.say("warning", warning)
    if to == "tree":
        listener.say("note", _TREE_WITH_LIST if with_list else _PLAIN_TREE)
    elif any(found.severity == "error" for found in shaped.failures.findings()):
        listener.say(
            "warning", Text("the run failed, but these files do not show it; dumpview check gives the details")
        )
    return shaped.tensors


def _numbers_inputs(source: Source, to: str) -> bool:
    """Whether a name may depend on the inputs before it. One that has no selected core must then be seen too."""
    names = [os.path.basename(file.path).casefold() for path in source.paths for file in list_files(path)]
    return len(names) > 1 if to == "tree" else len(set(names)) < len(names)


class _Shaped:
    """The batches, with `--shape` and `--layout` applied to what they keep. Counts what passes."""

    def __init__(self, batches: Iterable[Filtered], view: View) -> None:
        self.tensors = 0
        self.any_timestamp = False
        self.failures = Failures(whatever_the_type=True)
        self._batches, self._view = batches, view

    def __iter__(self) -> Iterator[Filtered]:
        for batch in self._batches:
            self.failures.add(batch)
            self.tensors += len(batch.kept.tensors)
            self.any_timestamp |= any(isinstance(record, Timestamp) for _, record in batch.kept.others)
            tensors = self._view.apply(batch.kept.tensors)
            yield replace(batch, kept=replace(batch.kept, tensors=tensors))
