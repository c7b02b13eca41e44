"""Which files of a folder are exports, and which of them belong together."""

import re
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from dumpview.formats import other_content
from dumpview.model.errors import InputError
from dumpview.prof.formats.packed import CapturePath, as_file, entries_of

PYTORCH_OUTPUT = "ASCEND_PROFILER_OUTPUT"
OUTPUT_FOLDERS = ("mindstudio_profiler_output", PYTORCH_OUTPUT)
_SLICE = re.compile(r"_slice_([0-9]{1,9})")
_STAMP = re.compile(r"_([0-9]{14})(?![0-9])")
_ONE_EXPORT_SECONDS = 60  # between the stamps of files that may otherwise be of different captures


class Exports(NamedTuple):
    """Newest first."""

    tables: list[CapturePath]  # of operators; of one in slices, the first
    databases: list[CapturePath]

    @property
    def files(self) -> list[CapturePath]:
        return self.tables + self.databases


def files_in(folder: CapturePath) -> list[CapturePath]:
    try:
        return [file for file in entries_of(folder)[0] if not file.name.startswith("._")]
    except InputError:
        return []


def _stamp(file: CapturePath) -> datetime | None:
    try:
        return datetime.strptime(_STAMP.findall(file.name)[0], "%Y%m%d%H%M%S")
    except (IndexError, ValueError):
        return None


def _seconds_apart(file: CapturePath, other: CapturePath) -> float:
    one, two = _stamp(file), _stamp(other)
    return abs((one - two).total_seconds()) if one and two else float("inf")


def slice_number(file: CapturePath) -> int | None:
    return int(match[1]) if (match := _SLICE.search(file.name)) else None


def _series(file: CapturePath) -> str:
    return _STAMP.sub("", _SLICE.sub("", file.name))


def slices_of(file: CapturePath) -> list[CapturePath]:
    """All parts of the table that it is a part of, in order. A later export starts again at the lowest number."""
    if slice_number(file) is None:
        return [file]
    parts = [one for one in files_in(file.parent) if slice_number(one) is not None and _series(one) == _series(file)]
    tables: list[list[CapturePath]] = []
    for part in sorted(parts, key=lambda one: (_stamp(one) or datetime.min, slice_number(one))):
        if not tables or (slice_number(part) or 0) <= (slice_number(tables[-1][-1]) or 0):
            tables.append([])
        tables[-1].append(part)
    return next((table for table in tables if file in table), [file])


def exports_among(files: list[CapturePath]) -> Exports:
    newest_first = sorted(files, key=lambda file: _stamp(file) or datetime.min, reverse=True)
    kinds = [(file, other_content.kind_of_file(as_file(file))) for file in newest_first]
    tables = [slices_of(file)[0] for file, kind in kinds if kind == other_content.OPERATORS]
    return Exports(list(dict.fromkeys(tables)), [file for file, kind in kinds if kind == other_content.DATABASE])


def exports_of(capture: CapturePath) -> Exports:
    """In a capture's folder, or in its folder of outputs."""
    folders = [capture / name for name in OUTPUT_FOLDERS] + [capture]
    return exports_among([file for folder in folders for file in files_in(folder)])


def pytorch_output_beside(capture: CapturePath) -> CapturePath | None:
    folder = (capture.resolve() if isinstance(capture, Path) else capture).parent / PYTORCH_OUTPUT
    return folder if folder.is_dir() else None


def sibling(table: CapturePath, name: str, *, of_one_capture: bool) -> CapturePath | None:
    """The file beside it, such as task_time, that the same export wrote. Of one in slices, the first."""
    pattern = re.compile(rf"{name}(?:_slice_[0-9]+|_[0-9]+)*\.(csv|json)(?:\.[a-z0-9]+)?")
    named = [file for file in files_in(table.parent) if pattern.fullmatch(file.name)]
    tables = [file for file in named if other_content.kind_of_file(as_file(file)) != other_content.TIMELINE]
    nearest = min(tables, key=lambda file: (_seconds_apart(file, table), ".json" in file.name), default=None)
    if nearest is None or not (of_one_capture or _seconds_apart(nearest, table) <= _ONE_EXPORT_SECONDS):
        return None
    return slices_of(nearest)[0]
