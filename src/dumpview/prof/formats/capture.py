"""Finding captures, and the folders in one."""

import re
from typing import NamedTuple

from dumpview.model.errors import InputError
from dumpview.prof.formats.folder import Folder
from dumpview.prof.formats.packed import CapturePath, PackedPath

_DEVICE = re.compile(r"device_([0-9]{1,4})")


class Notice(NamedTuple):
    level: str  # problem, warning or note
    path: CapturePath
    message: str


def _folders(path: CapturePath) -> list[CapturePath]:
    try:
        return sorted((inner for inner in path.iterdir() if inner.is_dir()), key=str)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _is_capture(path: CapturePath) -> bool:
    return any(inner.name == "host" or _DEVICE.fullmatch(inner.name) for inner in _folders(path))


def find_captures(path: CapturePath) -> list[CapturePath]:
    """The folder itself, or the captures in it."""
    if _is_capture(path):
        return [path]
    if found := [inner for inner in _folders(path) if inner.name.startswith("PROF_") or _holds_capture(inner)]:
        return found
    if isinstance(path, PackedPath) and len(inside := _folders(path)) == 1:
        return find_captures(inside[0])  # an archive often holds the whole path to what was packed
    raise InputError(f"{path}: no capture here; looked for host/ or device_N/ in it, and in the folders directly below")


def _holds_capture(path: CapturePath) -> bool:
    try:
        return _is_capture(path)
    except InputError:
        return False


class Capture:
    def __init__(self, path: CapturePath) -> None:
        self.path = path
        self.notices: list[Notice] = []
        inside = _folders(path)
        numbered = sorted((int(match[1]), inner) for inner in inside if (match := _DEVICE.fullmatch(inner.name)))
        self.device_numbers = {number for number, _ in numbered}
        hosts = [Folder(inner, None, self.report) for inner in inside if inner.name == "host"]
        devices = [Folder(inner, number, self.report) for number, inner in numbered]
        self._report_missing_folders(hosts, devices)
        self.folders = [folder for folder in hosts + devices if folder.set_clock()]
        if not self.folders:
            raise InputError("\n".join(f"{notice.path}: {notice.message}" for notice in self.notices))
        self.main = self.folders[0]  # the host's, if there is one
        self.host = self.main if self.main.device is None else None
        self.devices = [folder for folder in self.folders if folder.device is not None]

    def _report_missing_folders(self, hosts: list[Folder], devices: list[Folder]) -> None:
        if not devices:
            self.report("problem", self.path, "it has no device_N folder, so nothing that ran on a device is known")
        if not hosts:
            has_tasks = any(device.has("stars_soc.data") or device.has("hwts.data") for device in devices)
            level = "problem" if has_tasks else "note"
            self.report(level, self.path, "it has no host folder, so calls and names are unknown")

    def report(self, level: str, path: CapturePath, message: str) -> None:
        self.notices.append(Notice(level, path, message))
