"""The work of `prof export`: where each capture's files go, and which writer makes them."""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from dumpview.io.writing import OutputError
from dumpview.model.errors import OptionError
from dumpview.prof.analysis.profile import Profile
from dumpview.prof.analysis.steps import IterationId
from dumpview.prof.api.batch import Work
from dumpview.prof.api.inputs import Found
from dumpview.prof.api.jobs import Result
from dumpview.prof.api.messages import Message
from dumpview.prof.api.scratch import Scratch, remove_if_empty
from dumpview.prof.formats.capture import Capture
from dumpview.prof.formats.packed import CapturePath
from dumpview.prof.formats.slices import Report
from dumpview.prof.render import export as files

_PARQUET_TABLES = ("operators", "tasks", "calls", "communication")


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    into: str | None  # None writes into each capture
    database: bool
    reports: str | None  # the file that picks the timeline's layers
    iteration: IterationId | None
    summary_format: str
    clear: bool
    parquet: bool = False
    relative_time: bool = True  # timelines count from the capture's start, and not from 1970


class _Written(NamedTuple):
    attempt: Path
    main_path: Path  # the file or folder to tell the user of


@contextmanager
def _with_hint(options: ExportOptions) -> Iterator[None]:
    try:
        yield
    except OutputError as error:
        hint = "" if options.into else "; --into DIR writes elsewhere"
        raise OutputError(f"{error}{hint}") from None


def read_for_parquet(path: CapturePath, report: Report) -> Any:
    """An export, with all that it can give to the tables. These imports load Polars, which takes long."""
    from dumpview.prof.formats.details import read_detailed
    from dumpview.prof.render.parquet_tables import SCHEMAS

    export = read_detailed(path, report, columns=[name for schema in SCHEMAS.values() for name in schema])
    if empty := [table for table in ("tasks", "calls") if table not in dict(export.tables)]:
        report("note", path, f"it has no list of {' or '.join(empty)}, so Parquet gets none")
    return export


def _write_parquet(read: Any, *, scratch: Scratch, name: str) -> _Written:
    from dumpview.prof.render.parquet import export_parquet

    with scratch.attempt() as folder:
        export_parquet(read, folder, name)
        return _Written(folder, folder / "*" / files.partition_name(name))


def _write(profile: Profile, *, scratch: Scratch, options: ExportOptions, switches: Collection[str]) -> _Written:
    with _with_hint(options), scratch.attempt() as folder:
        if options.database:
            return _Written(folder, files.export_database(profile, folder))
        return _Written(
            folder,
            files.export_text(profile, folder, switches, options.summary_format, relative_time=options.relative_time),
        )


class Exporting(Work):
    def __init__(self, options: ExportOptions, switches: Collection[str], *, by_name: bool, tell_each: bool) -> None:
        """`by_name` puts each capture under its name in `into`, and not under its path below the named folder."""
        self.iteration = options.iteration
        self._options, self._switches, self._by_name, self._tell_each = options, switches, by_name, tell_each
        self._scratches: dict[str, Scratch] = {}  # by the capture's name
        self._new_folders: list[Path] = []

    def _destination(self, capture: Found) -> Path:
        if not self._options.into:
            return Path(str(capture.path))
        into = Path(self._options.into)
        if not self._options.parquet:
            return into / (capture.name if self._by_name else capture.below_top)
        for partition in (into / table / files.partition_name(capture.name) for table in _PARQUET_TABLES):
            if os.path.lexists(partition):
                raise OutputError(f"{partition}: it is already there, and an export replaces nothing")
        return into

    def prepare(self, capture: Found) -> Callable[[Profile], _Written]:
        if capture.read and self.iteration:
            raise OptionError("--iteration-id needs a raw capture; export all of it, and filter the column step")
        scratch = self._scratches[capture.name] = Scratch(self._destination(capture))
        self._new_folders += scratch.new_folders
        with _with_hint(self._options):
            scratch.create()
        if self._options.parquet:
            return partial(_write_parquet, scratch=scratch, name=capture.name)
        return partial(_write, scratch=scratch, options=self._options, switches=self._switches)

    def finish(self, capture: Found, result: Result) -> Result:
        scratch = self._scratches[capture.name]
        try:
            if result.failed:
                return result
            attempt, main_path = result.value
            with _with_hint(self._options):
                moves = scratch.publish(attempt)
        finally:
            scratch.remove()
        if self._tell_each:
            written = moves.get(main_path, scratch.destination / main_path.relative_to(attempt))
            result.messages.append(Message("note", f"wrote {written}"))
        if self._options.clear and not capture.read:
            files.clear(Capture(capture.path))
        return result

    def close(self) -> None:
        for scratch in self._scratches.values():
            scratch.remove()
        remove_if_empty(self._new_folders)
