"""The work of `pti stats --follow`: what has been recorded so far, and when there is no more to wait for."""

import os
from collections.abc import Mapping, Sequence

from dumpview.io.paths import File
from dumpview.model.names import counted
from dumpview.pti import api
from dumpview.pti.analysis.activity import Activity
from dumpview.pti.analysis.select import Selection
from dumpview.pti.formats.growing import GrowingFiles, Report
from dumpview.pti.render.following import Progress

_GRACE_SECONDS = 2  # for a script to start its next program


def records_in(activity: Activity) -> int:
    """Before any filter."""
    return sum(len(table["at"]) for process in activity.processes for table in process.tables.values())


class Following:
    """Times are seconds on any clock that never goes back."""

    def __init__(
        self, paths: Sequence[str], report: Report, *, strings: Sequence[str], filters: Mapping[str, Sequence[str]]
    ) -> None:
        self._paths, self._strings, self._filters = paths, strings, filters
        self._selection = Selection(filters)
        self._files = GrowingFiles(paths, report)
        self._last_change: float | None = None
        self._records = 0

    def look(self, now: float) -> bool:
        """Read what is new, and say whether there was any."""
        if changed := self._files.look(now):
            self._last_change = now
        return changed

    def is_over(self, now: float) -> bool:
        if self._files.without_recording or any(file.is_awaited for file in self._files.recordings):
            return False
        return self._last_change is not None and now - self._last_change >= _GRACE_SECONDS

    @property
    def has_files(self) -> bool:
        return bool(self._files.recordings or self._files.others)

    def so_far(self) -> Activity:
        processes = [file.reader.snapshot() for file in self._files.recordings if file.has_head]
        activity = Activity([self._selection.apply(process) for process in processes])
        self._records = records_in(activity)
        return activity

    def _waits(self) -> list[str]:
        waits = []
        for path in self._files.without_recording:
            name = File(path, in_folder=False).name
            if os.path.isdir(path):
                waits.append(f"waiting for a recording in {name}")
            elif os.path.exists(path):
                waits.append(f"waiting for {name} to hold a recording")
            else:
                waits.append(f"waiting for {name}, which does not exist yet")
        if waits and (others := self._files.others):
            waits.append(f"{counted(len(others), 'other file')} cannot be followed, and will be read at the end")
        return waits

    def progress(self, now: float) -> Progress:
        """The records are those of the last `so_far`."""
        recordings = self._files.recordings
        return Progress(
            processes=len(recordings),
            records=self._records,
            quiet=0 if self._last_change is None else now - self._last_change,
            quiet_by_awaited={file.name: now - file.last_growth for file in recordings if file.is_awaited},
            waits=self._waits(),
        )

    def finish(self) -> Activity:
        """What `api.read` gives for the same bytes."""
        files = self._files
        if files.others or files.without_recording or not all(file.has_head for file in files.recordings):
            # Only a reading of the whole can tell what the other files are, and which of them belong together.
            files.forget()
            return api.read(self._paths, strings=self._strings, filters=self._filters)
        processes = [file.reader.finish() for file in files.recordings]
        for process in processes:
            if process.unresolved:
                process.report("warning", f"the texts of {counted(len(process.unresolved), 'pointer')} are unknown")
        return Activity([self._selection.apply(process) for process in processes])
