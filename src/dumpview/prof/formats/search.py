"""Finding the captures and their exports below a folder, at any depth."""

import re
from typing import NamedTuple

from dumpview.io.paths import natural_key
from dumpview.model.errors import InputError
from dumpview.prof.formats.capture import DEVICE_FOLDER
from dumpview.prof.formats.exported.finding import OUTPUT_FOLDERS, PYTORCH_OUTPUT, exports_among, exports_of, files_in
from dumpview.prof.formats.packed import CapturePath, Walk, as_file, entries_of

_PASSED_OVER = ("lost+found", ".dumpview-")
_RANK_FOLDER_ENDINGS = ("_ascend_pt", "_ascend_ms")


def _has_raw_data(part: CapturePath) -> bool:
    try:
        return any(inner.name in ("data", "sample.json") for inner in part.iterdir())
    except OSError:
        return False


def _has_records(part: CapturePath) -> bool:
    slices = (file for file in files_in(part / "data") if re.search(r"\.slice_[0-9]+$", file.name))
    return any(as_file(file).stored_size for file in slices)


def _only_exports_are_left(folder: CapturePath, parts: list[CapturePath]) -> bool:
    devices = [part for part in parts if part.name != "host"]
    if any(map(_has_records, devices)):
        return False
    exports = exports_of(folder)
    is_of_host_alone = not devices and any(map(_has_records, parts))
    return bool(exports.tables or (exports.databases and not is_of_host_alone))


class Hit(NamedTuple):
    path: CapturePath
    is_export: bool = False  # a table of operators, a database, or the folder of one capture's exports


class Search:
    """`hits` are in natural order. `problems` name the places that may hide more."""

    def __init__(self, top: CapturePath, *, loose_files: bool) -> None:
        """`loose_files` also looks for exports among the files of any other folder."""
        self._loose_files = loose_files
        self.problems: list[str] = []
        self.kernel_profiles: list[CapturePath] = []  # folders of `msprof op` that were passed on the way
        self._walk = Walk(top)
        self.hits = self._captures_at(top, depth=0)

    def _captures_at(self, folder: CapturePath, depth: int) -> list[Hit]:
        _, inside = entries_of(folder)
        self.kernel_profiles += [inner for inner in inside if inner.name.startswith("OPPROF_")]
        parts = [inner for inner in inside if inner.name == "host" or DEVICE_FOLDER.fullmatch(inner.name)]
        has_name = folder.name.startswith("PROF_")
        if parts and (has_name or any(map(_has_raw_data, parts))):
            return [Hit(folder, is_export=_only_exports_are_left(folder, parts))]
        others = [inner for inner in inside if inner.name not in OUTPUT_FOLDERS]
        below = [hit for inner in others for hit in self._enter(inner, depth + 1)]
        if found := self._with_exports(folder, below, has_outputs=len(others) < len(inside)):
            return found
        # Reading it will tell what it lacks. Far below the top, a folder called host is more likely something else.
        if (has_name and depth > 0) or (parts and depth <= 1):
            return [Hit(folder)]
        if depth > 0 and folder.name.endswith(_RANK_FOLDER_ENDINGS):
            self.problems.append(f"{folder}: this rank's folder holds no PROF_* capture")
        return []

    def _with_exports(self, folder: CapturePath, below: list[Hit], *, has_outputs: bool) -> list[Hit]:
        captures = [hit for hit in below if hit.path.parent == folder and hit.path.name.startswith("PROF_")]
        if (folder / PYTORCH_OUTPUT).is_dir() and captures:
            return below  # PyTorch exports beside the capture
        is_capture = folder.name.startswith("PROF_") and not captures
        if (has_outputs or is_capture or folder.name in OUTPUT_FOLDERS) and exports_of(folder).files:
            return [Hit(folder, is_export=True), *([] if is_capture else below)]
        loose = exports_among(files_in(folder)).files if self._loose_files else []
        return [Hit(file, is_export=True) for file in sorted(loose, key=lambda file: natural_key(file.name))] + below

    def _enter(self, folder: CapturePath, depth: int) -> list[Hit]:
        if folder.name.startswith(_PASSED_OVER):
            return []
        try:
            return self._captures_at(folder, depth) if self._walk.enters(folder, depth) else []
        except InputError as error:
            if folder.name.startswith("PROF_"):
                return [Hit(folder)]  # counts as a capture that failed
            self.problems.append(f"{error}, so any captures in it are left out")
            return []
