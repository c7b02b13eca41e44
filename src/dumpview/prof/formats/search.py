"""Finding the captures below a folder, at any depth."""

import os
from pathlib import Path

from dumpview.model.errors import InputError
from dumpview.prof.formats.capture import DEVICE_FOLDER, folders_in
from dumpview.prof.formats.packed import CapturePath

_DEEPEST = 200  # well within Python's limit on recursion
_PASSED_OVER = ("lost+found", ".dumpview-")
_RANK_FOLDER_ENDINGS = ("_ascend_pt", "_ascend_ms")


def real_path(path: CapturePath) -> Path:
    """The same for every way to reach it."""
    return Path(os.path.realpath(str(path)))


def _has_raw_data(part: CapturePath) -> bool:
    try:
        return any(inner.name in ("data", "sample.json") for inner in part.iterdir())
    except OSError:
        return False


class Search:
    """`captures` are in natural order. `problems` name the places that may hide more."""

    def __init__(self, top: CapturePath) -> None:
        self.problems: list[str] = []
        self._real_top = real_path(top)
        self._seen: set[Path] = set()
        self.captures = self._captures_at(top, depth=0)

    def _captures_at(self, folder: CapturePath, depth: int) -> list[CapturePath]:
        inside = folders_in(folder)
        parts = [inner for inner in inside if inner.name == "host" or DEVICE_FOLDER.fullmatch(inner.name)]
        has_name = folder.name.startswith("PROF_")
        if parts and (has_name or any(map(_has_raw_data, parts))):
            return [folder]
        if found := [capture for inner in inside for capture in self._enter(inner, depth + 1)]:
            return found
        # Reading it will tell what it lacks. Far below the top, a folder called host is more likely something else.
        if (has_name and depth > 0) or (parts and depth <= 1):
            return [folder]
        if depth > 0 and folder.name.endswith(_RANK_FOLDER_ENDINGS):
            self.problems.append(f"{folder}: this rank's folder holds no PROF_* capture")
        return []

    def _enter(self, folder: CapturePath, depth: int) -> list[CapturePath]:
        if folder.name.startswith(_PASSED_OVER) or self._is_detour(folder):
            return []
        try:
            if depth > _DEEPEST:
                raise InputError(f"{folder}: it lies over {_DEEPEST} folders deep")
            return self._captures_at(folder, depth)
        except InputError as error:
            if folder.name.startswith("PROF_"):
                return [folder]  # counts as a capture that failed
            self.problems.append(f"{error}, so any captures in it are left out")
            return []

    def _is_detour(self, folder: CapturePath) -> bool:
        """Whether it leads back up, or to what is searched under another name."""
        if not isinstance(folder, Path):
            return False
        real = real_path(folder)
        stays_inside = real.is_relative_to(self._real_top)
        leads_up = self._real_top.is_relative_to(real) or real_path(folder.parent).is_relative_to(real)
        if real in self._seen or (os.path.islink(folder) and (stays_inside or leads_up)):
            return True
        self._seen.add(real)
        return False
