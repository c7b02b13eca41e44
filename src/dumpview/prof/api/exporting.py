"""`prof export`: each capture gets exactly one whole export, however often its job is run.

Each attempt writes into a hidden folder of its own. Only the process that the user started moves files into place, and
only those of the attempt that it has heard from. So it makes no difference when a worker dies.
"""

import os
import shutil
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from dumpview.io.signals import HeldSignals
from dumpview.io.writing import OutputError, Stage, explained, move_all
from dumpview.model.errors import OptionError
from dumpview.model.names import counted
from dumpview.prof.analysis.steps import IterationId
from dumpview.prof.api.batch import FEW_CAPTURES, Batching, Outcome, Work, run_batch
from dumpview.prof.api.inputs import Found, Inputs, find_inputs
from dumpview.prof.api.jobs import Result
from dumpview.prof.api.runs import without_repeats
from dumpview.prof.formats.capture import Capture
from dumpview.prof.formats.notices import FileReport, Notice, Report
from dumpview.prof.formats.packed import CapturePath, PackedPath
from dumpview.prof.formats.reports import read_reports
from dumpview.prof.render import export as files

_PARQUET_TABLES = ("operators", "tasks", "calls", "communication")
_WANTED = "wanted"  # a file that is in the stage as long as someone waits for the export


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    into: str | None  # None writes into each capture
    type: str  # text, db or parquet
    reports: str | None  # the file that picks the timeline's layers
    iteration: IterationId | None
    summary_format: str
    clear: bool
    relative_time: bool  # timelines count from the capture's start, and not from 1970


@contextmanager
def _explained(destination: Path, options: ExportOptions) -> Iterator[None]:
    try:
        with explained(destination):
            yield
    except OutputError as error:
        hint = "" if options.into else "; --into DIR writes elsewhere"
        raise OutputError(f"{error}{hint}") from None


def _read_for_parquet(path: CapturePath, report: FileReport) -> Any:
    """An export, with all that it can give to the tables. These imports load Polars, which takes long."""
    from dumpview.prof.formats.exported.details import read_detailed
    from dumpview.prof.render.parquet_tables import SCHEMAS

    export = read_detailed(path, report, columns=[name for schema in SCHEMAS.values() for name in schema])
    if empty := [table for table in ("tasks", "calls") if table not in dict(export.tables)]:
        report("note", path, f"it has no list of {' or '.join(empty)}, so Parquet gets none")
    return export


def _write(
    read: Any, *, stage: Stage, destination: Path, name: str, options: ExportOptions, switches: Collection[str]
) -> Path:
    """Run in the worker, and return the folder of this attempt."""
    folder = stage.path / os.urandom(8).hex()
    if not os.path.exists(stage.path / _WANTED):
        raise OutputError(f"{destination}: the worker cannot see it; the cluster must share that folder too")
    try:
        with _explained(destination, options):
            folder.mkdir()
            if options.type == "parquet":
                from dumpview.prof.render.parquet import export_parquet

                export_parquet(read, folder, name)
            elif options.type == "db":
                files.export_database(read, folder)
            else:
                files.export_text(read, folder, switches, options.summary_format, relative_time=options.relative_time)
    finally:
        if not os.path.exists(stage.path / _WANTED):  # a Dask worker cannot be stopped, and may outlast the command
            stage.remove()
    return folder


def _unused_stamp(*folders: Path) -> str:
    """Return the time now, or the next second that no earlier export has taken."""
    readable = [folder for folder in folders if os.access(folder, os.R_OK) and folder.is_dir()]
    names = [name for folder in readable for name in os.listdir(folder)]
    stamps = (time.strftime("_%Y%m%d%H%M%S.", time.localtime(second)) for second in count(int(time.time())))
    return next(stamp for stamp in stamps if not any(stamp in name for name in names))


def _stamped_moves(attempt: Path, destination: Path) -> dict[Path, Path]:
    stamp = _unused_stamp(destination, destination / files.TEXT_FOLDER)
    sources = sorted(path for path in attempt.rglob("*") if path.is_file())
    moves = {path: destination / str(path.relative_to(attempt)).replace(files.STAMP, stamp) for path in sources}
    return {path: target for path, target in moves.items() if path.name != files.README or not os.path.lexists(target)}


def _partitions(folder: Path, capture: Found) -> list[Path]:
    return [folder / table / files.partition_name(capture.name) for table in _PARQUET_TABLES]


def _refuse_to_replace(targets: Iterable[Path]) -> None:
    for target in filter(os.path.lexists, targets):
        raise OutputError(f"{target}: it is already there, and an export replaces nothing")


def _clear(capture: Capture) -> None:
    """Remove the scratch databases that the vendor's exporter leaves. We leave none."""
    for scratch in (folder.path / "sqlite" for folder in capture.folders if isinstance(folder.path, Path)):
        try:
            if scratch.is_dir() and not scratch.is_symlink():
                shutil.rmtree(scratch)
        except OSError as error:
            raise OutputError(f"{scratch}: cannot remove it ({error.strerror})") from None


def _withdraw(stage: Stage) -> None:
    with suppress(OSError):
        (stage.path / _WANTED).unlink()
    stage.remove()


class _Exporting:
    def __init__(self, options: ExportOptions, switches: Collection[str], *, by_name: bool, tell_each: bool) -> None:
        """`by_name` puts each capture under its name in `into`, and not under its path below the named folder."""
        self._options, self._switches, self._by_name, self._tell_each = options, switches, by_name, tell_each
        self._stages: dict[str, Stage] = {}  # by the capture's name

    def _destination(self, capture: Found) -> Path:
        if not self._options.into:
            return Path(str(capture.path))
        into = Path(self._options.into)
        if self._options.type == "parquet":
            return into
        return into / (capture.name if self._by_name else capture.below_top)

    def prepare(self, capture: Found) -> Callable[[Any], Path]:
        options, destination = self._options, self._destination(capture)
        if capture.read and options.iteration:
            raise OptionError("--iteration-id needs a raw capture; export all of it, and filter the column step")
        if options.type == "parquet":
            _refuse_to_replace(_partitions(destination, capture))
        stage = self._stages[capture.name] = Stage(destination)
        with _explained(destination, options):
            stage.create()
            (stage.path / _WANTED).touch()
        return partial(
            _write, stage=stage, destination=destination, name=capture.name, options=options, switches=self._switches
        )

    def _publish(self, capture: Found, attempt: Path) -> Path:
        """Move all of the attempt into place, or nothing. Return the file or folder to tell the user of."""
        destination = self._destination(capture)
        with HeldSignals(), _explained(destination, self._options):
            if not attempt.is_dir():
                raise OutputError(f"{destination}: the files that were written for it have gone")
            if self._options.type == "parquet":
                # A folder cannot be renamed over one with files, so only one of two rivals gets the first table.
                moves = dict(zip(_partitions(attempt, capture), _partitions(destination, capture), strict=True))
                written = destination / "*" / files.partition_name(capture.name)
            else:
                moves = _stamped_moves(attempt, destination)
                written = destination / files.TEXT_FOLDER if self._options.type == "text" else min(moves.values())
            _refuse_to_replace(moves.values())
            move_all(moves)
        return written

    def finish(self, capture: Found, result: Result) -> None:
        try:
            if result.failed:
                return
            written = self._publish(capture, result.value)
        finally:
            _withdraw(self._stages[capture.name])
        if self._tell_each:
            result.notices.append(Notice("note", None, f"wrote {written}"))
        if self._options.clear and not capture.read:
            _clear(Capture(capture.path))

    def close(self) -> None:
        for stage in reversed(self._stages.values()):  # the first has made the folders that they share
            _withdraw(stage)


def _check(options: ExportOptions, report: Report) -> None:
    if options.type == "parquet" and not options.into:
        raise OptionError("--type=parquet gathers all captures in one folder; --into DIR says which")
    if output := {"db": "a database", "parquet": "Parquet tables"}.get(options.type):
        if options.reports:
            report("warning", f"--reports picks the layers of a timeline, and has no effect on {output}")
        if not options.relative_time:
            report("warning", f"--absolute-time is for timelines, and has no effect on {output}")


def _for_parquet(paths: Sequence[str], batching: Batching) -> Inputs:
    """Exports count too, but a run must not be in the tables twice."""
    inputs = find_inputs(paths, exports=True)
    kept = without_repeats(inputs.captures, batching)
    return inputs._replace(captures=[one._replace(read=_read_for_parquet) if one.read else one for one in kept])


def export(paths: Sequence[str], options: ExportOptions, batching: Batching) -> Outcome:
    report = batching.report
    switches = files.SWITCHES if options.reports is None else read_reports(options.reports, files.SWITCHES, report)
    _check(options, report)
    inputs = _for_parquet(paths, batching) if options.type == "parquet" else find_inputs(paths)
    for capture in inputs.captures:
        if not options.into and isinstance(capture.top, PackedPath):
            raise OptionError(f"{capture.top}: nothing is written into an archive; --into DIR says where to write")
    total = len(inputs.captures)
    work = _Exporting(options, switches, by_name=len(paths) > 1, tell_each=total <= FEW_CAPTURES)
    with HeldSignals() as signals, closing(work), signals.interruptible():
        outcome = run_batch(inputs, Work(work.prepare, work.finish, options.iteration), batching)
    if total > FEW_CAPTURES and outcome.done:
        place = options.into or "their own folders"
        report("note", f"wrote {len(outcome.done):,} of {counted(total, 'capture')} into {place}")
    return outcome
