"""From the paths that a user names to captures, each once and with a name of its own."""

import os
import re
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dumpview.formats import other_content
from dumpview.io.paths import File
from dumpview.model.errors import InputError
from dumpview.model.names import counted, cut_to_bytes
from dumpview.prof.analysis.kernel.run import run_of_launches
from dumpview.prof.formats.exported.finding import slices_of
from dumpview.prof.formats.notices import FileReport, Notice
from dumpview.prof.formats.opprof import find_launches
from dumpview.prof.formats.packed import CapturePath, NoFolderError, open_folder, real_path
from dumpview.prof.formats.search import Search
from dumpview.prof.runs import Run

Reader = Callable[[CapturePath, FileReport], Any]
_FROM_AN_EXPORT = f"{other_content.EXPORT.hint}, or --type=parquet"
_LONGEST_NAME = 200  # bytes


class Found(NamedTuple):
    path: CapturePath
    top: CapturePath  # the folder or archive that was named
    name: str  # for labels and for folders
    read: Reader | None = None  # for what is no raw capture

    @property
    def below_top(self) -> Path:
        return Path(str(self.path)).relative_to(str(self.top))


class Inputs(NamedTuple):
    captures: list[Found]
    notices: list[Notice]  # about what may have held more


def _name(path: Path, parts: int) -> str:
    return cut_to_bytes(re.sub(r"[^\w.+-]|^[.-]|\.$", "_", "_".join(path.parts[1:][-parts:])) or "_", _LONGEST_NAME)


def _clashing(names: dict[Path, str]) -> list[Path]:
    counts = Counter(name.casefold() for name in names.values())  # some file systems ignore case
    return [path for path, name in names.items() if counts[name.casefold()] > 1]


def unique_names(paths: Sequence[Path]) -> dict[Path, str]:
    """Each folder's name, with as many of its parents in front as tell it from the others. Order plays no part."""
    names = {path: _name(path, 1) for path in paths}
    for parts in range(2, max((len(path.parts) for path in paths), default=0)):
        names.update({path: _name(path, parts) for path in _clashing(names)})
    while clashing := _clashing(names):
        for number, path in enumerate(sorted(clashing)):
            names[path] = f"{_name(path, 1)}-{zlib.crc32(os.fsencode(path) + names[path].encode(), number):08x}"
    return names


def _read_export(path: CapturePath, report: FileReport) -> Run:
    from dumpview.prof.formats.exported.reading import read_export  # with Polars, which takes long to import

    return read_export(path, report)


def _read_kernel_profile(path: CapturePath, report: FileReport) -> Run:
    def report_on_file(level: str, text: str) -> None:
        report(level, path, text.removeprefix(f"{path}: "))

    if not (launches := find_launches(path, report_on_file)):
        raise InputError(f"{path}: no launch can be read from this profile")
    return run_of_launches(launches, str(path))


class _Finder:
    def __init__(self, *, exports: bool, kernel_profiles: bool) -> None:
        self._exports, self._kernel_profiles = exports, kernel_profiles
        self.notices: list[Notice] = []

    def _otherwise(self, path: str, top: CapturePath, fault: str) -> list[Found]:
        """For a path with no capture below it."""
        kind = other_content.kind_at(path)
        if self._kernel_profiles and kind in other_content.KERNEL_PROFILES:
            return [Found(top, top, top.name, _read_kernel_profile)]
        if self._exports and kind in (other_content.OPERATORS, other_content.DATABASE):
            return [Found(slices_of(top)[0], top, top.name, _read_export)]
        if kind in (other_content.OPERATORS, other_content.DATABASE, other_content.EXPORT) and not self._exports:
            raise InputError(f"{top}: no capture here; {kind.hint}, or --type=parquet")
        if kind == other_content.CAPTURE:
            kind = other_content.CAPTURE_FILE
        raise InputError(f"{top}: no capture here; {kind.hint}" if kind else fault)

    def _in_file(self, path: str, fault: str) -> list[Found]:
        if self._exports and not File(path, in_folder=False).can_reopen:
            raise InputError(f"{fault}; a table or a database is read only from a file")
        if self._exports:
            fault += ", nor a table of operators (op_summary) or a database of msprof's"
        return self._otherwise(path, Path(path), fault)

    def at(self, path: str) -> list[Found]:
        try:
            top, losses = open_folder(path)
        except NoFolderError as error:
            return self._in_file(path, str(error))
        search = Search(top, loose_files=self._exports)
        self.notices += [Notice("problem", None, text) for text in losses + search.problems]
        if not search.hits:
            sought = "host/ or device_N/, op_summary_*.csv or msprof_*.db" if self._exports else "host/ or device_N/"
            fault = f"{top}: no capture here; looked for {sought} in it, and in all folders below"
            return self._otherwise(path, top, fault)
        if self._kernel_profiles and (profiles := search.kernel_profiles):
            text = f"only its captures count, and not its {counted(len(profiles), 'folder')} from `msprof op`"
            self.notices.append(Notice("note", top, f"{text}; to compare those, name them alone, as in {profiles[0]}"))
        found = [Found(hit.path, top, hit.path.name, _read_export if hit.is_export else None) for hit in search.hits]
        return found if self._exports else self._raw_among(found)

    def _raw_among(self, found: list[Found]) -> list[Found]:
        """An export that lies beside the captures is most likely an earlier one of them."""
        raw = [one for one in found if not one.read]
        names = {one.name for one in raw}
        for one in found:
            if one.read and (not raw or (one.name.startswith("PROF_") and one.name not in names)):
                self.notices.append(Notice("error", one.path, f"no raw data here; {_FROM_AN_EXPORT}"))
        return raw


def find_inputs(paths: Sequence[str], *, exports: bool = False, kernel_profiles: bool = False) -> Inputs:
    """Raw captures, and what else is asked for, in the order of `paths`. One that fails does not stop the others."""
    found: dict[Path, Found] = {}
    finder = _Finder(exports=exports, kernel_profiles=kernel_profiles)
    for path in dict.fromkeys(paths):
        try:
            for capture in finder.at(path):
                found.setdefault(real_path(capture.path), capture)
        except InputError as error:
            finder.notices.append(Notice("error", None, str(error)))
    names = unique_names(list(found))
    captures = [capture._replace(name=names[real]) for real, capture in found.items()]
    return Inputs(captures, list(dict.fromkeys(finder.notices)))
