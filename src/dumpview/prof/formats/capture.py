"""One capture, and the folders in it."""

import re
from functools import cached_property
from pathlib import Path

from dumpview.model.errors import InputError
from dumpview.prof.formats.folder import Folder
from dumpview.prof.formats.notices import Notices
from dumpview.prof.formats.packed import CapturePath, entries_of

DEVICE_FOLDER = re.compile(r"device_([0-9]{1,4})")
_RANK_FILE = re.compile(r"profiler_info_([0-9]{1,9})\.json")


def rank_beside(path: CapturePath) -> int | None:
    """PyTorch's profiler puts the rank in the name of a file next to the capture."""
    parent = path.resolve().parent if isinstance(path, Path) else path.parent
    try:
        ranks = {int(match[1]) for file in parent.iterdir() if (match := _RANK_FILE.fullmatch(file.name))}
    except OSError:
        return None
    return ranks.pop() if len(ranks) == 1 else None


class Capture:
    def __init__(self, path: CapturePath, name: str | None = None) -> None:
        self.path = path
        self.name = name or path.name  # tells it from the others that are read with it
        self.notices = Notices()
        self.report = self.notices.report
        _, inside = entries_of(path)
        numbered = sorted((int(match[1]), inner) for inner in inside if (match := DEVICE_FOLDER.fullmatch(inner.name)))
        self.device_numbers = {number for number, _ in numbered}
        hosts = [Folder(inner, None, self.report) for inner in inside if inner.name == "host"]
        devices = [Folder(inner, number, self.report) for number, inner in numbered]
        self._report_missing_folders(hosts, devices)
        self.folders = [folder for folder in hosts + devices if folder.set_clock()]
        if not self.folders:
            raise InputError("\n".join(notice.text for notice in self.notices))
        self.main = self.folders[0]  # the host's, if there is one
        self.host = self.main if self.main.device is None else None
        self.devices = [folder for folder in self.folders if folder.device is not None]

    @cached_property
    def rank(self) -> int | None:
        """Its place in a distributed run, if that is known."""
        stated = (folder.info.integer("rank_id", -1) for folder in self.folders)
        rank = next((rank for rank in stated if rank >= 0), None)
        return rank_beside(self.path) if rank is None else rank

    def _report_missing_folders(self, hosts: list[Folder], devices: list[Folder]) -> None:
        if not devices:
            self.report("problem", self.path, "it has no device_N folder, so nothing that ran on a device is known")
        if not hosts:
            has_tasks = any(device.has("stars_soc.data") or device.has("hwts.data") for device in devices)
            level = "problem" if has_tasks else "note"
            self.report(level, self.path, "it has no host folder, so calls and names are unknown")
